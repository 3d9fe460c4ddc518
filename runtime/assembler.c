#include "runtime/assembler.h"

weir_status weir_add_slot(weir_assembler *code, weir_dtype dtype, int frame, int *slot) {
  *slot = code->program->slots.count;
  WEIR_PUSH(&code->program->slots, (weir_slot_use){dtype, frame});
  return WEIR_OK;
}

weir_status weir_emit(weir_assembler *code, weir_action action, weir_quick *quick, int inputs,
                      int outputs) {
  weir_program *program = code->program;
  const int first = program->operands.count - inputs - outputs;
  WEIR_TRY(WEIR_ROOM(&program->operands)); /* So that even an empty list has an address. */
  const int index = program->instructions.count;
  weir_instruction instruction = {quick ? quick : weir_quick_give_way};
  for (int i = 0; i < inputs + outputs; i++) {
    const int slot = program->operands.items[first + i];
    if (i < WEIR_MIN(inputs, WEIR_LENGTH(instruction.inputs)))
      instruction.inputs[i] = slot * sizeof(weir_slot);
    if (i == inputs) instruction.output = slot * sizeof(weir_slot);
    if (i >= inputs)
      program->slots.items[slot].last_read = index;
    else if (!program->slots.items[slot].is_borrowed)
      WEIR_PUSH(&code->reads, (weir_read){slot, index, i, code->frame, code->when});
  }
  program->most_operands = WEIR_MAX(program->most_operands, inputs + outputs);
  WEIR_PUSH(&program->instructions, instruction);
  WEIR_PUSH(&program->details, (weir_detail){code->node, first, .action = action});
  return WEIR_OK;
}

void weir_aim_jump(weir_assembler *code, int jump, int target) {
  code->program->instructions.items[jump].output = (target - jump) * (int)sizeof(weir_instruction);
}

void weir_close_blocks(weir_assembler *code, int keep) {
  while (code->blocks.count > keep) {
    code->just_closed = code->blocks.items[--code->blocks.count];
    code->depth_of[code->just_closed.formula] = 0;
    code->landing = code->program->instructions.count;
    weir_aim_jump(code, code->just_closed.test, code->landing);
  }
}

static const weir_decision *decision_of(const weir_assembler *code, weir_formula formula) {
  return &code->outline->liveness.formulas.decisions.items[formula];
}

/* Whether a formula is one test and the rest, as those of ordinary branches are. */
static bool is_simple(const weir_decision *decision) {
  return decision->sides[0] == WEIR_NEVER || decision->sides[1] == WEIR_NEVER;
}

static weir_formula rest_of(const weir_decision *decision) {
  return is_simple(decision) ? decision->sides[0] + decision->sides[1] : WEIR_ALWAYS;
}

static weir_status emit_test(weir_assembler *code, const weir_decision *decision) {
  weir_program *program = code->program;
  const int slot = program->predicate_slots[decision->symbol];
  const int here = program->instructions.count;
  /* A Switch's check of its predicate usually comes just before, and the test can do it. */
  const weir_detail *previous = here ? &program->details.items[here - 1] : nullptr;
  const weir_node *checker = nullptr;
  if (previous && previous->action == WEIR_DO_CHECK_PREDICATE && code->landing != here &&
      program->operands.items[previous->operands] == slot) {
    checker = previous->node;
    program->details.count = --program->instructions.count;
  }
  WEIR_PUSH(&program->operands, slot);
  WEIR_TRY(weir_emit(code, WEIR_DO_TEST,
                     weir_quick_test(program->slots.items[slot].dtype, decision->sides[1]), 1, 0));
  const int test = program->instructions.count - 1;
  program->instructions.items[test].inputs[1] =
      code->outline->liveness.symbols.items[decision->symbol].value;
  if (checker) {
    program->details.items[test].node = checker;
    program->details.items[test].checks = true;
  }
  /* Whoever has just jumped past the other side of this predicate need not test it again. */
  const weir_decision *other = decision_of(code, code->just_closed.formula);
  if (code->landing == test && other->symbol == decision->symbol &&
      other->sides[0] == decision->sides[1] && other->sides[1] == decision->sides[0])
    weir_aim_jump(code, code->just_closed.test, test + 1);
  return WEIR_OK;
}

static weir_status open_block(weir_assembler *code, weir_formula formula) {
  weir_program *program = code->program;
  if (is_simple(decision_of(code, formula))) {
    WEIR_TRY(emit_test(code, decision_of(code, formula)));
  } else {
    WEIR_TRY(weir_emit(code, WEIR_DO_TEST_FORMULA, nullptr, 0, 0));
    program->details.items[program->details.count - 1].number = formula;
  }
  WEIR_PUSH(&code->blocks, (weir_block){formula, program->instructions.count - 1});
  code->depth_of[formula] = code->blocks.count;
  return WEIR_OK;
}

weir_status weir_code_when(weir_assembler *code, weir_formula formula) {
  code->when = formula;
  for (; formula != WEIR_ALWAYS && !code->depth_of[formula];
       formula = rest_of(decision_of(code, formula)))
    WEIR_PUSH(&code->path, formula);
  weir_close_blocks(code, WEIR_MAX(code->depth_of[formula], code->fixed_blocks));
  while (code->path.count) WEIR_TRY(open_block(code, code->path.items[--code->path.count]));
  return WEIR_OK;
}

/* What is known of the readings of one slot that come after the one in hand. */
typedef struct {
  weir_formula when;
  int count, instruction, operand;
} later_reads;

/* A reading is the last if no later one can happen with it, so each branch may have its own. */
static void note_read(weir_assembler *code, const weir_read *read, later_reads *later) {
  weir_formulas *formulas = &code->outline->liveness.formulas;
  const weir_frame *frames = code->outline->frames.items;
  weir_slot_use *slot = &code->program->slots.items[read->slot];
  weir_detail *detail = &code->program->details.items[read->instruction];
  int end = read->instruction;
  /* A loop that is inside the slot's frame reads it again and again. */
  for (int frame = read->frame; frames[frame].depth > frames[slot->frame].depth;
       frame = frames[frame].parent)
    end = code->frame_ends[frame];
  if (slot->is_carried) end = WEIR_MAX(end, code->frame_ends[slot->frame]);
  slot->last_read = WEIR_MAX(slot->last_read, end);
  /* A kernel must not write over an input that it also has under another number. */
  if (later->count && later->instruction == read->instruction && later->operand < 32)
    detail->last_uses &= ~(1U << later->operand);
  else if (read->frame == slot->frame && read->operand < 32 &&
           !weir_formula_and(formulas, read->when, later->when))
    detail->last_uses |= 1U << read->operand;
  /* Giving up after a few readings keeps the formulas small. */
  const weir_formula when =
      later->count < 8 ? weir_formula_or(formulas, read->when, later->when) : WEIR_ALWAYS;
  *later = (later_reads){when, later->count + 1, read->instruction, read->operand};
}

weir_status weir_find_lifetimes(weir_assembler *code) {
  const weir_liveness *liveness = &code->outline->liveness;
  later_reads *later;
  WEIR_TRY(WEIR_NEW(&later, code->program->slots.count));
  /* Any test of a formula may read a predicate. */
  for (int i = 0; i < liveness->symbols.count; i++)
    later[code->program->predicate_slots[i]].when = WEIR_ALWAYS;
  for (int i = code->reads.count - 1; i >= 0; i--)
    note_read(code, &code->reads.items[i], &later[code->reads.items[i].slot]);
  weir_free(later);
  return WEIR_OK;
}
