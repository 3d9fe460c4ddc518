/* program.h: a plan as straight-line code, for the cursor.
 *
 * Where the liveness analysis is exact, no dead token need travel: a node runs when its formula
 * holds, and a jump passes it otherwise. Identity, Switch and Enter become other names for a slot,
 * a Merge becomes moves into one, and a NextIteration a move and a jump back. */
#ifndef WEIR_RUNTIME_PROGRAM_H
#define WEIR_RUNTIME_PROGRAM_H

#include "graph/outline.h"
#include "ops/quick.h"

typedef enum weir_action {
  WEIR_DO_KERNEL,
  WEIR_DO_MOVE,
  WEIR_DO_SET,             /* Puts the number inputs[0] in a slot. */
  WEIR_DO_TEST,            /* Jumps unless a predicate has a value, or unless it has not. */
  WEIR_DO_TEST_FORMULA,    /* Jumps unless formula `number` holds. */
  WEIR_DO_REPEAT,          /* Counts an iteration and jumps back. */
  WEIR_DO_CHECK_PREDICATE, /* Fails unless it is a scalar. */
  WEIR_DO_CHECK_VARIABLE,  /* Fails unless it is set. */
  WEIR_DO_COUNT,
  WEIR_DO_FETCH, /* Into result `number`. */
  WEIR_DO_FINISH
} weir_action;

/* What is needed to do an instruction when its quick function gives way. */
typedef struct weir_detail {
  const weir_node *node;
  int operands; /* Where its input slots, then its output slots, are in the program's list. */
  union {
    int number;
    bool checks; /* For a test: it also stands for a WEIR_DO_CHECK_PREDICATE. */
  };
  uint32_t last_uses; /* A bit for each input that nothing later in the iteration can read. */
  weir_action action;
} weir_detail;

/* The slot whose `tensor` is set while tasks are outstanding, which keeps a loop from repeating. */
enum { WEIR_BUSY_SLOT = 0 };

typedef struct weir_slot_use {
  weir_dtype dtype;
  int frame;        /* In whose iterations it gets a new value. */
  int last_read;    /* Past this instruction it is not read before it is written again. */
  bool is_carried;  /* From one iteration to the next. */
  bool is_borrowed; /* A constant or a feed, which the slot holds no reference to. */
  weir_tensor *constant;
} weir_slot_use;

typedef struct weir_program {
  WEIR_LIST(weir_instruction) instructions;
  WEIR_LIST(weir_detail) details; /* One for each instruction. */
  weir_int_list operands;
  WEIR_LIST(weir_slot_use) slots;
  int *feed_slots;
  int *counter_slots;   /* By frame: the index of its iteration. */
  int *predicate_slots; /* By symbol. */
  int most_operands;
} weir_program;

/* Gives nullptr, and no error, for the rare plan whose code would grow out of proportion. */
weir_status weir_compile(weir_outline *outline, bool count, weir_program **out_program);
void weir_program_destroy(weir_program *program);

/* A jump keeps its distance, in bytes, in the instruction's `output`. */
static inline const weir_instruction *weir_jump_from(const weir_instruction *at) {
  return (const weir_instruction *)((const char *)at + (int32_t)at->output);
}

/* The quick functions of the instructions that are no ops (steering.c). */
weir_quick weir_quick_give_way, weir_quick_check, weir_quick_repeat;
weir_quick *weir_quick_move(weir_dtype dtype);
weir_quick *weir_quick_set(weir_dtype dtype);
/* A test has the predicate in inputs[0], and in inputs[1] the value that it must, or must not,
 * have. */
weir_quick *weir_quick_test(weir_dtype dtype, bool must_equal);

#endif
