/* held.c: the cursor's large kernels: fusing them, holding them back, and running them together. */
#include "runtime/cursor.h"

/* The elementwise instructions from the cursor on that can go through one shape together. */
typedef struct {
  weir_fusion fusion;
  const weir_shape *shape;
  struct {
    int slot;
    bool last_use;
  } inputs[WEIR_MOST_FUSED_INPUTS];
  int result_slots[WEIR_MOST_FUSED];
} group;

static bool join(const weir_cursor *cursor, group *fused, int position) {
  const weir_detail *detail = &cursor->program->details.items[position];
  const int *operands = weir_operands_at(cursor, position);
  weir_fusion *fusion = &fused->fusion;
  if (detail->action != WEIR_DO_KERNEL || !weir_fusable(detail->node) ||
      fusion->step_count == WEIR_MOST_FUSED || fusion->input_count + 3 > WEIR_MOST_FUSED_INPUTS)
    return false;
  weir_fused_step step = {detail->node};
  int input_count = fusion->input_count;
  bool has_shape = false;
  for (int i = 0; i < detail->node->input_count; i++) {
    int maker = fusion->step_count - 1;
    while (maker >= 0 && fused->result_slots[maker] != operands[i]) maker--;
    const weir_tensor *tensor = cursor->slots[operands[i]].tensor;
    has_shape |= maker >= 0 || tensor;
    step.operands[i] = maker >= 0 ? ~maker : input_count;
    if (maker >= 0) continue;
    if (tensor && (tensor == WEIR_PENDING || tensor->is_reference)) return false;
    if (tensor && !fused->shape) fused->shape = &tensor->shape;
    if (tensor && !weir_shape_equal(fused->shape, &tensor->shape)) return false;
    fused->inputs[input_count].slot = operands[i];
    fused->inputs[input_count++].last_use = weir_is_last_use(detail, i);
  }
  if (!has_shape) return false;
  for (int i = 0; i < detail->node->input_count; i++)
    if (step.operands[i] < 0 && weir_is_last_use(detail, i))
      fusion->steps[~step.operands[i]].output = -1;
  fusion->input_count = input_count;
  fused->result_slots[fusion->step_count] = operands[detail->node->input_count];
  fusion->steps[fusion->step_count++] = step;
  return true;
}

static weir_status fill_fused(weir_cursor *cursor, const group *fused, weir_task *task) {
  WEIR_TRY(WEIR_NEW(&task->fusion, 1));
  *task->fusion = fused->fusion;
  for (int i = 0; i < task->input_count; i++)
    WEIR_TRY(weir_cursor_load(cursor, fused->inputs[i].slot, fused->inputs[i].last_use,
                              &task->call.inputs[i]));
  double element_ns = 0;
  for (int i = 0; i < fused->fusion.step_count; i++)
    element_ns += weir_fusable_cost(fused->fusion.steps[i].node);
  task->fused_shape = fused->shape;
  task->cost = (int64_t)(element_ns * (double)weir_shape_count(fused->shape));
  return WEIR_OK;
}

static weir_status fill(weir_cursor *cursor, weir_task *task) {
  const weir_detail *detail = &cursor->program->details.items[cursor->position];
  const int *operands = weir_operands_at(cursor, cursor->position);
  for (int i = 0; i < task->input_count; i++)
    WEIR_TRY(
        weir_cursor_load(cursor, operands[i], weir_is_last_use(detail, i), &task->call.inputs[i]));
  WEIR_TRY(weir_task_read_references(task));
  task->cost = weir_call_cost(&task->call);
  return WEIR_OK;
}

/* Makes a task of the instruction at the cursor. If filling it fails, that is its status. */
static weir_status make_task(weir_cursor *cursor, weir_task **out_task) {
  const weir_node *node = cursor->program->details.items[cursor->position].node;
  group fused;
  fused.shape = nullptr;
  fused.fusion.step_count = fused.fusion.input_count = 0;
  fused.fusion.failed = nullptr;
  while (join(cursor, &fused, cursor->position + fused.fusion.step_count)) continue;
  const bool fuses = fused.fusion.step_count > 1;
  int kept = 0;
  for (int i = 0; i < fused.fusion.step_count; i++)
    if (fused.fusion.steps[i].output >= 0) fused.fusion.steps[i].output = kept++;
  WEIR_TRY(weir_task_create(cursor->run, node, fuses ? fused.fusion.input_count : node->input_count,
                            fuses ? kept : node->output_count, out_task));
  (*out_task)->position = cursor->position;
  (*out_task)->status = fuses ? fill_fused(cursor, &fused, *out_task) : fill(cursor, *out_task);
  cursor->position += fuses ? fused.fusion.step_count : 1;
  return WEIR_OK;
}

static int output_slot(const weir_cursor *cursor, const weir_task *task, int output) {
  if (!task->fusion) return weir_operands_at(cursor, task->position)[task->input_count + output];
  int step = 0;
  while (task->fusion->steps[step].output != output) step++;
  return weir_operands_at(cursor,
                          task->position + step)[task->fusion->steps[step].node->input_count];
}

/* Stores what a task made, if it is `wanted` and succeeded, and destroys it. */
static weir_status collect(weir_cursor *cursor, weir_task *task, bool wanted) {
  weir_status status = task->status;
  task->status = WEIR_OK;
  for (int i = 0; i < task->output_count; i++) {
    const int slot = output_slot(cursor, task, i);
    if (cursor->slots[slot].tensor == WEIR_PENDING) cursor->slots[slot].tensor = nullptr;
    if (wanted && !status)
      weir_cursor_store(cursor, slot, weir_tensor_retain(task->call.outputs[i]));
  }
  const weir_node *node =
      task->fusion && task->fusion->failed ? task->fusion->failed : task->call.node;
  cursor->effort += task->cost;
  weir_task_destroy(task);
  return weir_cursor_blame(cursor, status, node);
}

weir_status weir_cursor_hold(weir_cursor *cursor) {
  weir_run *run = cursor->run;
  weir_task *task;
  WEIR_TRY(WEIR_ROOM(&cursor->held));
  WEIR_TRY(make_task(cursor, &task));
  if (task->status || task->cost < WEIR_COSTLY_NS ||
      task->call.node->op->flags & WEIR_OP_STATEFUL) {
    if (!task->status) weir_task_run(task, &run->services);
    return collect(cursor, task, true);
  }
  for (int i = 0; i < task->output_count; i++) {
    weir_slot *slot = &cursor->slots[output_slot(cursor, task, i)];
    weir_tensor_release(slot->tensor);
    slot->tensor = WEIR_PENDING;
  }
  cursor->slots[WEIR_BUSY_SLOT].tensor = WEIR_PENDING;
  cursor->held.items[cursor->held.count++] = task;
  return WEIR_OK;
}

/* A task that dwarfs the rest would leave threads idle, so it runs alone, split among them all.
 * The others run side by side. */
static weir_status run_held(weir_cursor *cursor) {
  weir_run *run = cursor->run;
  weir_task **tasks = cursor->held.items, **shared;
  double total = 0;
  int count = 0;
  WEIR_TRY(WEIR_NEW(&shared, cursor->held.count));
  for (int i = 0; i < cursor->held.count; i++) total += (double)tasks[i]->cost;
  for (int i = 0; i < cursor->held.count && !run->error; i++) {
    const double rest = total - (double)tasks[i]->cost;
    if ((double)tasks[i]->cost <= 2 * rest)
      shared[count++] = tasks[i];
    else
      weir_task_run(tasks[i], &run->services);
  }
  weir_status status = count ? weir_tasks_share(run, shared, count) : WEIR_OK;
  weir_free(shared);
  return status;
}

weir_status weir_cursor_settle(weir_cursor *cursor) {
  weir_run *run = cursor->run;
  weir_status status = WEIR_OK;
  if (!run->error && !run->host) status = run_held(cursor);
  for (int i = 0; !run->error && run->host && !cursor->submitted && i < cursor->held.count; i++)
    weir_task_submit(cursor->held.items[i]);
  if ((cursor->submitted = run->unfinished)) return WEIR_OK;
  run->finished.first = nullptr;
  for (int i = 0; i < cursor->held.count; i++)
    status =
        weir_status_first(status, collect(cursor, cursor->held.items[i], !status && !run->error));
  status = weir_status_first(status, cursor->deferred);
  cursor->deferred = WEIR_OK;
  cursor->held.count = 0;
  cursor->slots[WEIR_BUSY_SLOT].tensor = nullptr;
  return status;
}
