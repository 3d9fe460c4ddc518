/* assembler.h: writes a program: its slots, its instructions and the blocks around them. What to
 * write for each node is compile.c's business.
 *
 * A block is a stretch of code that runs only when a formula holds. The newest symbol of a formula
 * is on top, so "this predicate, and the rest" is a block with one test inside the block of the
 * rest: the diagram of the formulas is the nesting of the code. */
#ifndef WEIR_RUNTIME_ASSEMBLER_H
#define WEIR_RUNTIME_ASSEMBLER_H

#include "runtime/program.h"

typedef struct weir_block {
  weir_formula formula;
  int test; /* The instruction that jumps past it. */
} weir_block;

/* One reading of a slot. */
typedef struct weir_read {
  int slot, instruction, operand, frame;
  weir_formula when;
} weir_read;

typedef struct weir_assembler {
  weir_outline *outline;
  weir_program *program;
  const weir_node *node; /* These three are the context of what is written next. */
  int frame;
  weir_formula when;

  WEIR_LIST(weir_block) blocks; /* Those that are open, the innermost last. */
  int fixed_blocks;             /* Those around the current loop, which cannot close inside it. */
  int *depth_of;                /* By formula: one more than its index in `blocks`, or 0. */
  weir_int_list path;
  weir_block just_closed;
  int landing; /* The latest instruction that a jump leads to. */
  WEIR_LIST(weir_read) reads;
  int *frame_ends; /* By frame: the instruction after its code. */
} weir_assembler;

weir_status weir_add_slot(weir_assembler *code, weir_dtype dtype, int frame, int *slot);
/* Closes and opens blocks, so that what is written next runs just when `formula` holds. */
weir_status weir_code_when(weir_assembler *code, weir_formula formula);
void weir_close_blocks(weir_assembler *code, int keep);
/* Adds an instruction. Its operands are the last `inputs + outputs` in the program's list. */
weir_status weir_emit(weir_assembler *code, weir_action action, weir_quick *quick, int inputs,
                      int outputs);
void weir_aim_jump(weir_assembler *code, int jump, int target);
/* When all is written: finds the last reading of each slot. */
weir_status weir_find_lifetimes(weir_assembler *code);

#endif
