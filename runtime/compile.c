/* compile.c: turns an outline whose liveness is exact into a program for the cursor.
 *
 * It does ahead of time what ready.c does token by token, in the same order. The tests hold the two
 * to the same answers, errors and counts. */
#include "runtime/assembler.h"

typedef struct {
  weir_assembler code;
  weir_outline *outline;
  const weir_liveness *liveness;
  bool counts;
  int *slot_of;          /* By port, for those that are their own origin. 0 until it has one. */
  weir_formula *checked; /* By port: where it has been checked as a predicate. */
  bool *wanted;          /* By port: something reads or fetches it. */
  int most_instructions;
  weir_arena scratch;
} compiler;

static weir_status slot_of(compiler *self, const weir_edge *edge, int *slot) {
  const weir_edge origin = weir_origin_of(self->outline, edge);
  if (!self->slot_of[origin.port]) {
    WEIR_TRY(weir_add_slot(&self->code, weir_edge_dtype(&origin),
                           weir_frame_of_edge(self->outline, &origin), slot));
    weir_slot_use *use = &self->code.program->slots.items[*slot];
    use->constant = weir_constant_at(self->outline, &origin);
    use->is_borrowed = use->constant || self->outline->fed[origin.port];
    self->slot_of[origin.port] = *slot;
  }
  *slot = self->slot_of[origin.port];
  return WEIR_OK;
}

/* Where a node puts an output. If that is fed, its readers get the feed and this goes unread. */
static weir_status output_slot(compiler *self, const weir_node *node, int output, int *slot) {
  const weir_edge edge = weir_edge_from(node, output);
  if (!self->outline->fed[edge.port]) return slot_of(self, &edge, slot);
  return weir_add_slot(&self->code, node->dtypes[output], WEIR_ROOT_FRAME, slot);
}

static weir_status add_operand(compiler *self, const weir_edge *edge) {
  int slot;
  WEIR_TRY(slot_of(self, edge, &slot));
  WEIR_PUSH(&self->code.program->operands, slot);
  return WEIR_OK;
}

static weir_status emit_move(compiler *self, weir_formula when, int from, int to) {
  weir_program *program = self->code.program;
  if (from == to || when == WEIR_NEVER) return WEIR_OK;
  WEIR_TRY(weir_code_when(&self->code, when));
  WEIR_PUSH(&program->operands, from);
  WEIR_PUSH(&program->operands, to);
  return weir_emit(&self->code, WEIR_DO_MOVE, weir_quick_move(program->slots.items[to].dtype), 1,
                   1);
}

static weir_status emit_number(compiler *self, weir_formula when, int number, int to) {
  weir_program *program = self->code.program;
  if (when == WEIR_NEVER) return WEIR_OK;
  WEIR_TRY(weir_code_when(&self->code, when));
  WEIR_PUSH(&program->operands, to);
  WEIR_TRY(
      weir_emit(&self->code, WEIR_DO_SET, weir_quick_set(program->slots.items[to].dtype), 0, 1));
  program->instructions.items[program->instructions.count - 1].inputs[0] = number;
  return WEIR_OK;
}

/* Once a variable is set it stays set, so only the first plain op to pass it on need look. */
static weir_status check_variable(compiler *self, weir_formula when, const weir_edge *edge) {
  if (!weir_is_reference_edge(self->outline, edge) || self->code.node->op->inputs[0].reference ||
      when == WEIR_NEVER)
    return WEIR_OK;
  WEIR_TRY(weir_code_when(&self->code, when));
  WEIR_TRY(add_operand(self, edge));
  return weir_emit(&self->code, WEIR_DO_CHECK_VARIABLE, nullptr, 1, 0);
}

static weir_status check_predicate(compiler *self, weir_formula when, const weir_edge *edge) {
  const weir_edge origin = weir_origin_of(self->outline, edge);
  const weir_tensor *constant = weir_constant_at(self->outline, &origin);
  weir_formula *checked = &self->checked[origin.port];
  if (*checked == when || *checked == WEIR_ALWAYS || (constant && !constant->shape.rank))
    return WEIR_OK;
  *checked = when;
  WEIR_TRY(weir_code_when(&self->code, when));
  WEIR_TRY(add_operand(self, edge));
  return weir_emit(&self->code, WEIR_DO_CHECK_PREDICATE, weir_quick_check, 1, 0);
}

static weir_status emit_kernel(compiler *self, weir_formula when, const weir_node *node) {
  WEIR_TRY(weir_code_when(&self->code, when));
  for (int i = 0; i < node->input_count; i++) WEIR_TRY(add_operand(self, &node->inputs[i]));
  for (int i = 0, slot; i < node->output_count; i++) {
    WEIR_TRY(output_slot(self, node, i, &slot));
    WEIR_PUSH(&self->code.program->operands, slot);
  }
  return weir_emit(&self->code, WEIR_DO_KERNEL, weir_quick_of(node), node->input_count,
                   node->output_count);
}

/* Makes one input the Merge's value, taking it from the slot `from`. */
static weir_status emit_merge_input(compiler *self, weir_formula when, const weir_node *merge,
                                    int input, int from) {
  int to;
  WEIR_TRY(output_slot(self, merge, 0, &to));
  WEIR_TRY(emit_move(self, when, from, to));
  if (!self->wanted[merge->port + 2]) return WEIR_OK;
  WEIR_TRY(output_slot(self, merge, 1, &to));
  return emit_number(self, when, input, to);
}

/* The lowest live input goes last, and so wins. */
static weir_status emit_merge(compiler *self, const weir_node *node) {
  for (int i = node->input_count - 1, from; i >= 0; i--) {
    const weir_formula when = weir_live_when(self->outline, &node->inputs[i]);
    if (when == WEIR_NEVER) continue;
    WEIR_TRY(slot_of(self, &node->inputs[i], &from));
    WEIR_TRY(emit_merge_input(self, when, node, i, from));
  }
  return WEIR_OK;
}

/* If a Merge's inputs are never live together, their producers write straight into its slot. */
static weir_status share_slot(compiler *self, const weir_node *merge) {
  weir_outline *outline = self->outline;
  weir_formulas *formulas = &outline->liveness.formulas;
  weir_formula earlier = WEIR_NEVER;
  for (int i = 0; i < merge->input_count; i++) {
    if (weir_formula_and(formulas, earlier, weir_live_when(self->outline, &merge->inputs[i])))
      return WEIR_OK;
    earlier = weir_formula_or(formulas, earlier, weir_live_when(self->outline, &merge->inputs[i]));
  }
  int slot;
  WEIR_TRY(output_slot(self, merge, 0, &slot));
  for (int i = 0; i < merge->input_count; i++) {
    const weir_edge origin = weir_origin_of(self->outline, &merge->inputs[i]);
    const weir_node *producer = weir_producer(outline, &origin);
    if (producer && !self->slot_of[origin.port] && !weir_constant_at(outline, &origin) &&
        !weir_is_loop_merge(producer) &&
        weir_frame_of_edge(outline, &origin) == outline->frame_of[merge->index] &&
        weir_live_when(self->outline, &origin) == weir_live_when(self->outline, &merge->inputs[i]))
      self->slot_of[origin.port] = slot;
  }
  return WEIR_OK;
}

static weir_status emit_node(compiler *self, const weir_node *node) {
  const weir_formula when = self->liveness->nodes[node->index];
  const weir_role role = node->op->role;
  if (when == WEIR_NEVER) return WEIR_OK;
  self->code.node = node;
  if (role == WEIR_ROLE_COMPUTE) WEIR_TRY(emit_kernel(self, when, node));
  if (role == WEIR_ROLE_SWITCH) WEIR_TRY(check_predicate(self, when, &node->inputs[1]));
  for (int i = 0; role != WEIR_ROLE_COMPUTE && i < node->input_count; i++)
    WEIR_TRY(check_variable(self, when, &node->inputs[i]));
  if (role == WEIR_ROLE_MERGE && !weir_is_loop_merge(node)) WEIR_TRY(emit_merge(self, node));
  if (!self->counts) return WEIR_OK;
  WEIR_TRY(weir_code_when(&self->code, when));
  return weir_emit(&self->code, WEIR_DO_COUNT, nullptr, 0, 0);
}

/* The node at a position in a frame, if there is one and it can be live. */
static const weir_node *node_at(const compiler *self, const weir_frame *frame, int position) {
  const int step = frame->steps[position];
  if (step < 0 || self->liveness->nodes[step] == WEIR_NEVER) return nullptr;
  return &self->outline->graph->nodes[step];
}

static const weir_node *variable_at(const compiler *self, const weir_frame *frame, int position) {
  const weir_node *node = node_at(self, frame, position);
  return node && weir_is_loop_merge(node) ? node : nullptr;
}

static int back_input_of(const weir_node *merge) {
  return weir_is_back_edge(merge, &merge->inputs[1]);
}

/* The back edges move all at once, so a value that is itself a loop variable is first set aside. */
static weir_status emit_back_edges(compiler *self, const weir_frame *frame) {
  int *sources;
  WEIR_TRY(WEIR_TAKE(&self->scratch, &sources, frame->step_count));
  for (int i = 0; i < frame->step_count; i++) {
    const weir_node *merge = variable_at(self, frame, i);
    if (!merge) continue;
    const weir_edge origin =
        weir_origin_of(self->outline, &merge->inputs[back_input_of(merge)].node->inputs[0]);
    const weir_node *producer = weir_producer(self->outline, &origin);
    WEIR_TRY(slot_of(self, &origin, &sources[i]));
    if (!producer || !weir_is_loop_merge(producer) || (producer == merge && !origin.output))
      continue;
    const int variable = sources[i];
    WEIR_TRY(weir_add_slot(&self->code, merge->dtypes[0], self->code.frame, &sources[i]));
    WEIR_TRY(emit_move(self, frame->continues, variable, sources[i]));
  }
  for (int i = 0; i < frame->step_count; i++) {
    const weir_node *merge = variable_at(self, frame, i);
    if (!merge) continue;
    WEIR_TRY(emit_merge_input(self, frame->continues, merge, back_input_of(merge), sources[i]));
    /* Its value must last to the jump back and, if it goes round unchanged, through the loop. */
    weir_slot_use *slot = &self->code.program->slots.items[self->slot_of[merge->port + 1]];
    slot->is_carried = true;
    if (sources[i] == self->slot_of[merge->port + 1]) slot->frame = frame->parent;
  }
  return WEIR_OK;
}

static weir_status emit_steps(compiler *self, int index);

static weir_status emit_iterations(compiler *self, int index) {
  weir_assembler *code = &self->code;
  weir_program *program = code->program;
  const weir_frame *frame = &self->outline->frames.items[index];
  const int top = code->landing = program->instructions.count;
  code->just_closed.formula = WEIR_NEVER;
  WEIR_TRY(emit_steps(self, index));
  if (frame->continues == WEIR_NEVER) return WEIR_OK;
  /* Opened before the moves, which may write over the very predicate that it tests. */
  WEIR_TRY(weir_code_when(code, frame->continues));
  WEIR_TRY(emit_back_edges(self, frame));
  WEIR_PUSH(&program->operands, program->counter_slots[index]);
  WEIR_TRY(weir_emit(code, WEIR_DO_REPEAT, weir_quick_repeat, 1, 0));
  weir_aim_jump(code, program->instructions.count - 1, top);
  return WEIR_OK;
}

/* An exact Exit is live in the last iteration alone, so its value is still there after the loop. */
static weir_status emit_exit(compiler *self, const weir_node *exit) {
  weir_assembler *code = &self->code;
  const weir_formula inside = self->liveness->nodes[exit->index];
  int from, to;
  WEIR_TRY(slot_of(self, &exit->inputs[0], &from));
  WEIR_TRY(output_slot(self, exit, 0, &to));
  const int reads = code->reads.count;
  WEIR_TRY(emit_move(self, self->liveness->ports[exit->port], from, to));
  /* As a reading, it belongs to the last iteration: the body may then use the value up. */
  if (code->reads.count > reads && code->reads.items[code->reads.count - 1].slot == from)
    code->reads.items[code->reads.count - 1].when = inside;
  return WEIR_OK;
}

static weir_status emit_frame(compiler *self, int index) {
  weir_assembler *code = &self->code;
  const weir_frame *frame = &self->outline->frames.items[index];
  if (frame->entered == WEIR_NEVER) return WEIR_OK;
  for (int i = 0, from; i < frame->step_count; i++) {
    const weir_node *merge = variable_at(self, frame, i);
    if (!merge) continue;
    const int input = !back_input_of(merge);
    WEIR_TRY(slot_of(self, &merge->inputs[input], &from));
    WEIR_TRY(emit_merge_input(self, self->liveness->nodes[merge->index], merge, input, from));
  }
  WEIR_TRY(emit_number(self, frame->entered, 0, code->program->counter_slots[index]));

  const int fixed_blocks = code->fixed_blocks;
  code->fixed_blocks = code->blocks.count;
  code->frame = index;
  WEIR_TRY(emit_iterations(self, index));
  weir_close_blocks(code, code->fixed_blocks);
  for (int i = 0; i < frame->step_count; i++) {
    const weir_node *node = node_at(self, frame, i);
    if (node && weir_has_role(node, WEIR_ROLE_EXIT)) WEIR_TRY(emit_exit(self, node));
  }
  code->frame_ends[index] = code->program->instructions.count;
  code->frame = frame->parent;
  code->fixed_blocks = fixed_blocks;
  return WEIR_OK;
}

static bool is_too_long(const compiler *self) {
  return self->code.program->instructions.count > self->most_instructions;
}

static weir_status emit_steps(compiler *self, int index) {
  const weir_frame *frame = &self->outline->frames.items[index];
  for (int i = 0; i < frame->step_count && !is_too_long(self); i++) {
    const int step = frame->steps[i];
    weir_look_ahead(self->outline, frame, i);
    WEIR_TRY(step < 0 ? emit_frame(self, ~step)
                      : emit_node(self, &self->outline->graph->nodes[step]));
  }
  return WEIR_OK;
}

static weir_status emit_fetches(compiler *self) {
  weir_program *program = self->code.program;
  for (int i = 0; i < self->outline->fetch_count && !is_too_long(self); i++) {
    const weir_edge *target = &self->outline->targets[i];
    if (weir_live_when(self->outline, target) == WEIR_NEVER) continue;
    WEIR_TRY(weir_code_when(&self->code, weir_live_when(self->outline, target)));
    if (target->output >= 0) WEIR_TRY(add_operand(self, target));
    WEIR_TRY(weir_emit(&self->code, WEIR_DO_FETCH, nullptr, target->output >= 0, 0));
    program->details.items[program->details.count - 1].number = i;
  }
  weir_close_blocks(&self->code, 0);
  return weir_emit(&self->code, WEIR_DO_FINISH, nullptr, 0, 0);
}

static weir_status assign_slots(compiler *self) {
  weir_outline *outline = self->outline;
  weir_program *program = self->code.program;
  const weir_liveness *liveness = self->liveness;
  WEIR_TRY(weir_add_slot(&self->code, WEIR_NO_DTYPE, WEIR_ROOT_FRAME, &(int){WEIR_BUSY_SLOT}));
  /* Consumers first, so that nested Merges all share the outermost one's slot. */
  for (int i = outline->nodes.count - 1; i >= 0; i--) {
    const weir_node *node = &outline->graph->nodes[outline->nodes.items[i]];
    if (weir_has_role(node, WEIR_ROLE_MERGE) && !weir_is_loop_merge(node))
      WEIR_TRY(share_slot(self, node));
  }
  WEIR_TRY(WEIR_TAKE(&outline->arena, &program->feed_slots, outline->feed_count));
  for (int i = 0; i < outline->feed_count; i++)
    WEIR_TRY(slot_of(self, &outline->feeds[i], &program->feed_slots[i]));
  WEIR_TRY(WEIR_TAKE(&outline->arena, &program->counter_slots, outline->frames.count));
  for (int i = 1; i < outline->frames.count; i++)
    WEIR_TRY(weir_add_slot(&self->code, WEIR_INT64, i, &program->counter_slots[i]));
  WEIR_TRY(WEIR_TAKE(&outline->arena, &program->predicate_slots, liveness->symbols.count));
  for (int i = 0; i < liveness->symbols.count; i++)
    if (liveness->symbols.items[i].kind == WEIR_SYMBOL_PREDICATE)
      WEIR_TRY(slot_of(self, &liveness->symbols.items[i].source, &program->predicate_slots[i]));
  return WEIR_OK;
}

static weir_status compile(compiler *self) {
  weir_outline *outline = self->outline;
  const int ports = outline->graph->port_count;
  WEIR_TRY(WEIR_TAKE(&self->scratch, &self->slot_of, ports));
  WEIR_TRY(WEIR_TAKE(&self->scratch, &self->checked, ports));
  WEIR_TRY(WEIR_TAKE(&self->scratch, &self->wanted, ports));
  WEIR_TRY(WEIR_TAKE(&self->scratch, &self->code.frame_ends, outline->frames.count));
  WEIR_TRY(
      WEIR_TAKE(&self->scratch, &self->code.depth_of, self->liveness->formulas.decisions.count));
  for (int port = 0; port < ports; port++) self->wanted[port] = weir_is_used(outline, port);
  for (int i = 0; i < outline->fetch_count; i++) self->wanted[outline->targets[i].port] = true;
  self->most_instructions =
      (int)WEIR_MIN(10000 + 8 * ((int64_t)ports + outline->first_use[ports]), 1 << 26);
  WEIR_TRY(assign_slots(self));
  WEIR_TRY(emit_steps(self, WEIR_ROOT_FRAME));
  WEIR_TRY(emit_fetches(self));
  return weir_find_lifetimes(&self->code);
}

weir_status weir_compile(weir_outline *outline, bool count, weir_program **out_program) {
  WEIR_TRY(WEIR_NEW(out_program, 1));
  compiler self = {{outline, *out_program}, outline, &outline->liveness, count};
  weir_status status = compile(&self);
  if (status || is_too_long(&self) || outline->liveness.formulas.spent) {
    weir_program_destroy(*out_program);
    *out_program = nullptr;
  }
  weir_free(self.code.blocks.items);
  weir_free(self.code.path.items);
  weir_free(self.code.reads.items);
  weir_arena_free(&self.scratch);
  return status;
}

void weir_program_destroy(weir_program *program) {
  if (!program) return;
  weir_free(program->instructions.items);
  weir_free(program->details.items);
  weir_free(program->operands.items);
  weir_free(program->slots.items);
  weir_free(program);
}
