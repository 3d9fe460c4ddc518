/* cursor.c: the walk through a program. The quick functions do all that they can, one calling the
 * next, and this file does each instruction at which they give way. */
#include "runtime/cursor.h"

#include "ops/control.h"

enum {
  FUEL = 2048,

  SMALL_ELEMENTS = 4096, /* Below this, fusing costs more than it saves. */
  STEP_NS = 400,         /* What an instruction counts as, at the least. */
  PAUSE_NS = 100000,
  SWEEP_ELEMENTS = 1 << 18,
};

weir_tensor weir_pending;

/* Releases the tensors whose last readers were jumped over, so that they do not pile up. */
static void sweep(weir_cursor *cursor, int position) {
  int kept = 0;
  for (int i = 0; i < cursor->occupied_count; i++) {
    const int index = cursor->occupied[i];
    weir_slot *slot = &cursor->slots[index];
    if (slot->tensor && slot->tensor != WEIR_PENDING &&
        cursor->program->slots.items[index].last_read < position) {
      weir_tensor_recycle(cursor->recycler, slot->tensor);
      slot->tensor = nullptr;
    }
    if ((cursor->is_occupied[index] = slot->tensor)) cursor->occupied[kept++] = index;
  }
  cursor->occupied_count = kept;
  cursor->stored = 0;
}

static inline void copy_scalar(void *to, const void *from, weir_dtype dtype) {
  switch (weir_dtypes[dtype].size) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    default: memcpy(to, from, 8);
  }
}

static inline void store(weir_cursor *cursor, int index, weir_tensor *tensor) {
  weir_slot *slot = &cursor->slots[index];
  if (slot->tensor && slot->tensor != WEIR_PENDING)
    weir_tensor_recycle(cursor->recycler, slot->tensor);
  if (weir_fits_in_slot(tensor)) {
    copy_scalar(slot->bytes, tensor->data, tensor->dtype);
    slot->tensor = nullptr;
    weir_tensor_recycle(cursor->recycler, tensor);
    return;
  }
  slot->tensor = tensor;
  cursor->stored += tensor->count;
  if (cursor->is_occupied[index]) return;
  cursor->is_occupied[index] = true;
  cursor->occupied[cursor->occupied_count++] = index;
}

void weir_cursor_store(weir_cursor *cursor, int slot, weir_tensor *tensor) {
  store(cursor, slot, tensor);
}

weir_status weir_cursor_load(weir_cursor *cursor, int slot, bool last_use,
                             weir_tensor **out_tensor) {
  weir_slot *from = &cursor->slots[slot];
  if (from->tensor) {
    *out_tensor = last_use ? from->tensor : weir_tensor_retain(from->tensor);
    if (last_use) from->tensor = nullptr;
    return WEIR_OK;
  }
  const weir_dtype dtype = cursor->program->slots.items[slot].dtype;
  WEIR_TRY(weir_tensor_allocate(cursor->recycler, dtype, nullptr, out_tensor));
  copy_scalar((*out_tensor)->data, from->bytes, dtype);
  return WEIR_OK;
}

static const weir_iteration *iteration_of(weir_cursor *cursor, int frame) {
  for (int at = frame; at != WEIR_ROOT_FRAME; at = cursor->outline->frames.items[at].parent)
    cursor->iterations[at].index = cursor->slots[cursor->program->counter_slots[at]].int64;
  return &cursor->iterations[frame];
}

weir_status weir_cursor_blame(weir_cursor *cursor, weir_status status, const weir_node *node) {
  if (!status) return WEIR_OK;
  return weir_status_in(status, node, iteration_of(cursor, cursor->outline->frame_of[node->index]));
}

/* Lends a scalar to a kernel as a tensor. The box is used again, unless the kernel kept it. */
static inline weir_status box(weir_cursor *cursor, int slot, weir_tensor **place) {
  if (!*place || !weir_tensor_unshared(*place)) {
    weir_tensor_recycle(cursor->recycler, *place);
    WEIR_TRY(weir_tensor_allocate(cursor->recycler, WEIR_INT64, nullptr, place));
  }
  (*place)->dtype = cursor->program->slots.items[slot].dtype;
  copy_scalar((*place)->data, cursor->slots[slot].bytes, (*place)->dtype);
  return WEIR_OK;
}

/* The usual kernel: small inputs, borrowed from their slots. Any other becomes a task. */
static inline weir_status call_kernel(weir_cursor *cursor, const weir_detail *detail,
                                      const int *operands) {
  const weir_node *node = detail->node;
  const int inputs = node->input_count, outputs = node->output_count;
  weir_call call = {node, cursor->arguments, cursor->arguments + inputs,
                    .services = &cursor->run->services, .spare_inputs = detail->last_uses};
  int64_t elements = 0;
  for (int i = 0; i < inputs; i++) {
    weir_tensor *input = cursor->slots[operands[i]].tensor;
    if (!input) {
      WEIR_TRY(box(cursor, operands[i], &cursor->boxes[i]));
      input = cursor->boxes[i];
      call.spare_inputs &= ~(1ULL << (i & 63));
    } else if (input->is_reference) {
      return weir_cursor_hold(cursor);
    }
    elements += (call.inputs[i] = input)->count;
  }
  /* Asking for the cost takes as long as a small kernel does, so inputs of the size that it had
   * last time are taken on trust. A wrong guess only loses overlap, unless the run must not block.
   */
  if (cursor->known_cheap[cursor->position] != elements + 1 || cursor->run->host) {
    const int64_t cost = weir_call_cost(&call);
    if (cost >= WEIR_COSTLY_NS || (elements >= SMALL_ELEMENTS && weir_fusable(node)))
      return weir_cursor_hold(cursor);
    cursor->effort += cost;
    if (cost < STEP_NS) cursor->known_cheap[cursor->position] = elements + 1;
  }

  call.outputs[0] = nullptr;
  for (int i = 1; i < outputs; i++) call.outputs[i] = nullptr;
  weir_status status = node->op->kernel(&call);
  if (!status) status = weir_check_outputs(&call);
  if (status) {
    for (int i = 0; i < outputs; i++) weir_tensor_release(call.outputs[i]);
    return weir_cursor_blame(cursor, status, node);
  }
  for (uint32_t spare = call.spare_inputs; spare; spare &= spare - 1) {
    const int input = __builtin_ctz(spare);
    weir_tensor *tensor = call.inputs[input];
    /* When both references are this thread's, the count needs no locked instruction. */
    if (tensor->references == 2 && tensor == call.outputs[0])
      atomic_store_explicit(&tensor->references, 1, memory_order_relaxed);
    else
      weir_tensor_recycle(cursor->recycler, tensor);
    cursor->slots[operands[input]].tensor = nullptr;
  }
  for (int i = 0; i < outputs; i++) store(cursor, operands[inputs + i], call.outputs[i]);
  cursor->position++;
  return WEIR_OK;
}

static bool predicate_holds(const weir_cursor *cursor, int symbol) {
  const int slot = cursor->program->predicate_slots[symbol];
  if (cursor->program->slots.items[slot].dtype == WEIR_BOOL) return cursor->slots[slot].bytes[0];
  return cursor->slots[slot].int32 == cursor->outline->liveness.symbols.items[symbol].value;
}

static bool formula_holds(const weir_cursor *cursor, weir_formula formula) {
  const weir_decision *decisions = cursor->outline->liveness.formulas.decisions.items;
  while (formula > WEIR_ALWAYS)
    formula = decisions[formula].sides[predicate_holds(cursor, decisions[formula].symbol)];
  return formula == WEIR_ALWAYS;
}

static weir_status check_predicate(weir_cursor *cursor, const weir_node *node, int slot) {
  const weir_tensor *predicate = cursor->slots[slot].tensor;
  if (!predicate) return WEIR_OK;
  return weir_cursor_blame(cursor, weir_switch_choose(node, predicate, &(int){0}), node);
}

static weir_status fetch(weir_cursor *cursor, const weir_detail *detail, const int *operands) {
  weir_tensor *tensor = nullptr;
  if (cursor->outline->targets[detail->number].output >= 0)
    WEIR_TRY(weir_cursor_load(cursor, operands[0], weir_is_last_use(detail, 0), &tensor));
  return weir_run_fetch(cursor->run, detail->number, tensor);
}

/* Does one instruction that is no kernel, and moves the cursor on. */
static weir_status steer(weir_cursor *cursor, const weir_detail *detail, const int *operands) {
  const weir_instruction *code = cursor->program->instructions.items;
  const weir_instruction *at = &code[cursor->position], *next = at + 1;
  weir_slot *slots = cursor->slots;
  weir_tensor *tensor;
  switch (detail->action) {
    case WEIR_DO_MOVE:
      WEIR_TRY(weir_cursor_load(cursor, operands[0], weir_is_last_use(detail, 0), &tensor));
      store(cursor, operands[1], tensor);
      break;
    case WEIR_DO_SET:
      weir_tensor_release(slots[operands[0]].tensor);
      slots[operands[0]].tensor = nullptr;
      next = at->quick(at, (char *)slots, 1);
      break;
    case WEIR_DO_TEST:
      if (detail->checks) WEIR_TRY(check_predicate(cursor, detail->node, operands[0]));
      /* A tensor here is left over from another time: the predicate is dead, and any value does. */
      tensor = slots[operands[0]].tensor;
      slots[operands[0]].tensor = nullptr;
      next = at->quick(at, (char *)slots, 1);
      slots[operands[0]].tensor = tensor;
      break;
    case WEIR_DO_TEST_FORMULA:
      if (!formula_holds(cursor, detail->number)) next = weir_jump_from(at);
      break;
    case WEIR_DO_REPEAT: next = at->quick(at, (char *)slots, 1); break;
    case WEIR_DO_CHECK_PREDICATE:
      WEIR_TRY(check_predicate(cursor, detail->node, operands[0]));
      break;
    case WEIR_DO_CHECK_VARIABLE:
      WEIR_TRY(weir_cursor_blame(cursor, weir_reference_read(slots[operands[0]].tensor, &tensor),
                                 detail->node));
      break;
    case WEIR_DO_COUNT: cursor->run->plan->fired[detail->node->index]++; break;
    default: WEIR_TRY(fetch(cursor, detail, operands));
  }
  cursor->position = (int)(next - code);
  return WEIR_OK;
}

/* Whether an instruction can go ahead of the tasks that are held. */
static bool can_overtake(const weir_cursor *cursor, const weir_detail *detail,
                         const int *operands) {
  int inputs = 1;
  switch (detail->action) {
    case WEIR_DO_KERNEL:
      if (detail->node->op->flags & WEIR_OP_STATEFUL) return false;
      inputs = detail->node->input_count;
      break;
    case WEIR_DO_MOVE:
    case WEIR_DO_TEST:
    case WEIR_DO_CHECK_PREDICATE: break;
    default: return false;
  }
  for (int i = 0; i < inputs; i++)
    if (cursor->slots[operands[i]].tensor == WEIR_PENDING) return false;
  return true;
}

static weir_status advance(weir_run *run, weir_progress *progress) {
  weir_cursor *cursor = run->state;
  const weir_program *program = cursor->program;
  const weir_instruction *code = program->instructions.items;
  bool settling = cursor->submitted || cursor->deferred;
  for (cursor->effort = 0; cursor->effort < PAUSE_NS;) {
    if (!settling) {
      const weir_instruction *at = &code[cursor->position];
      if (at->quick != weir_quick_give_way) at = at->quick(at, (char *)cursor->slots, FUEL);
      cursor->position = (int)(at - code);
      cursor->effort += STEP_NS;
    }
    const weir_detail *detail = &program->details.items[cursor->position];
    const int *operands = program->operands.items + detail->operands;
    if (cursor->held.count && (settling || !can_overtake(cursor, detail, operands))) {
      WEIR_TRY(weir_cursor_settle(cursor));
      *progress = cursor->held.count ? WEIR_WAITING : WEIR_PAUSED;
      return WEIR_OK;
    }
    if (detail->action == WEIR_DO_FINISH) {
      *progress = WEIR_FINISHED;
      return WEIR_OK;
    }
    if (cursor->stored > SWEEP_ELEMENTS + 16 * (int64_t)cursor->occupied_count)
      sweep(cursor, cursor->position);
    weir_status status = detail->action == WEIR_DO_KERNEL ? call_kernel(cursor, detail, operands)
                                                          : steer(cursor, detail, operands);
    if (!status) continue;
    if (!cursor->held.count) return status;
    cursor->deferred = status;
    settling = true;
  }
  *progress = WEIR_PAUSED;
  return WEIR_OK;
}

static void lend(weir_slot *slot, weir_tensor *tensor) {
  slot->tensor = weir_fits_in_slot(tensor) ? nullptr : tensor;
  if (!slot->tensor) copy_scalar(slot->bytes, tensor->data, tensor->dtype);
}

static weir_status create(weir_run *run) {
  const weir_program *program = run->plan->program;
  const weir_outline *outline = &run->plan->outline;
  weir_cursor *cursor;
  WEIR_TRY(WEIR_NEW(&cursor, 1));
  run->state = cursor;
  *cursor = (weir_cursor){run, program, outline, run->services.recycler};
  WEIR_TRY(WEIR_TAKE(&cursor->arena, &cursor->slots, program->slots.count));
  WEIR_TRY(WEIR_TAKE(&cursor->arena, &cursor->occupied, program->slots.count));
  WEIR_TRY(WEIR_TAKE(&cursor->arena, &cursor->is_occupied, program->slots.count));
  WEIR_TRY(WEIR_TAKE(&cursor->arena, &cursor->arguments, program->most_operands + 1));
  WEIR_TRY(WEIR_TAKE(&cursor->arena, &cursor->known_cheap, program->instructions.count));
  WEIR_TRY(WEIR_TAKE(&cursor->arena, &cursor->boxes, program->most_operands));
  WEIR_TRY(WEIR_TAKE(&cursor->arena, &cursor->iterations, outline->frames.count));
  for (int i = 0; i < outline->frames.count; i++) {
    const weir_frame *frame = &outline->frames.items[i];
    cursor->iterations[i] =
        (weir_iteration){frame->depth ? &cursor->iterations[frame->parent] : nullptr, frame->name};
  }
  for (int i = 0; i < program->slots.count; i++) {
    weir_tensor *constant = program->slots.items[i].constant;
    if (constant) lend(&cursor->slots[i], constant);
  }
  return WEIR_OK;
}

static void destroy(weir_run *run) {
  weir_cursor *cursor = run->state;
  for (int i = 0; cursor->boxes && i < cursor->program->most_operands; i++)
    weir_tensor_release(cursor->boxes[i]);
  weir_free(cursor->held.items);
  weir_arena_free(&cursor->arena);
  weir_free(cursor);
}

static weir_status begin(weir_run *run, weir_tensor *const *feeds) {
  weir_cursor *cursor = run->state;
  cursor->position = 0;
  for (int i = 0; i < cursor->outline->feed_count; i++)
    if (feeds[i]) lend(&cursor->slots[cursor->program->feed_slots[i]], feeds[i]);
  return WEIR_OK;
}

static void end(weir_run *run) {
  weir_cursor *cursor = run->state;
  if (cursor->held.count) weir_status_free(weir_cursor_settle(cursor));
  if (cursor->occupied_count) sweep(cursor, INT32_MAX);
}

static const weir_iteration *locate(weir_run *run, const weir_node **node) {
  weir_cursor *cursor = run->state;
  *node = cursor->held.count ? cursor->held.items[0]->call.node
                             : cursor->program->details.items[cursor->position].node;
  return iteration_of(cursor, *node ? cursor->outline->frame_of[(*node)->index] : WEIR_ROOT_FRAME);
}

const weir_walk weir_cursor_walk = {create, begin, advance, end, destroy, locate};
