/* iterations.c: the life of frame instances and their iterations.
 *
 * 1. The first Enter to fire, live or dead, makes an instance. Only a live NextIteration begins
 *    another iteration, and at most parallel_iterations are open at once.
 * 2. Iterations end in order: each when nothing in it is ready or running, and the first not before
 *    every Enter has fired. Nodes that still wait do not count.
 * 3. An Exit speaks once for each instance: at once when live, and at the end when it was dead in
 *    the last iteration. */
#include "ops/control.h"
#include "runtime/ready.h"

static weir_status keep(weir_kept_list *list, const weir_node *node, weir_token token) {
  WEIR_PUSH(list, (weir_kept){node, token});
  weir_tensor_retain(token.tensor);
  return WEIR_OK;
}

static void forget(weir_kept_list *list) {
  while (list->count) weir_tensor_release(list->items[--list->count].token.tensor);
}

static weir_status send_kept(weir_walker *walker, weir_round *round, const weir_kept_list *list) {
  for (int i = 0; i < list->count; i++)
    WEIR_TRY(weir_send(walker, round, list->items[i].node, list->items[i].token));
  return WEIR_OK;
}

static weir_status begin_iteration(weir_walker *walker, weir_instance *instance) {
  const weir_frame *frame = &walker->outline->frames.items[instance->frame];
  const struct weir_frame_wiring *wiring = &walker->wiring->frames[instance->frame];
  const size_t token_bytes = wiring->input_count * sizeof(weir_token);
  const size_t step_bytes = frame->step_count * sizeof(weir_step);
  weir_round *round = walker->spare_rounds[instance->frame];
  if (round)
    walker->spare_rounds[instance->frame] = round->next;
  else
    WEIR_TRY(weir_arena_take(&walker->arena, 1, sizeof *round + token_bytes + step_bytes, &round));
  *round = (weir_round){
      {(weir_iteration *)instance->parent, frame->name, instance->begun++, walker->iterations++},
      instance,
      .steps = (weir_step *)(round->inputs + wiring->input_count)};
  memcpy(round->steps, wiring->fresh, step_bytes);
  *(instance->open++ ? &instance->newest->next : &instance->oldest) = round;
  instance->newest = round;

  WEIR_TRY(weir_announce(walker, WEIR_EVENT_ITERATION_BEGUN, round, nullptr));
  WEIR_TRY(send_kept(walker, round, &instance->constants));
  WEIR_TRY(send_kept(walker, round, &instance->parked));
  forget(&instance->parked);
  return WEIR_OK;
}

/* Leaves its tokens zeroed, as the next iteration to use it expects. */
static void drop_oldest(weir_walker *walker, weir_instance *instance) {
  weir_round *round = instance->oldest;
  const int input_count = walker->wiring->frames[instance->frame].input_count;
  for (int i = 0; i < input_count; i++) {
    if (round->inputs[i].tensor) weir_tensor_release(round->inputs[i].tensor);
    round->inputs[i] = (weir_token){};
  }
  instance->oldest = round->next;
  instance->open--;
  round->next = walker->spare_rounds[instance->frame];
  walker->spare_rounds[instance->frame] = round;
}

weir_status weir_instance_create(weir_walker *walker, int frame, weir_round *parent,
                                 weir_instance **instance) {
  const size_t exit_bytes = walker->wiring->frames[frame].exit_count * sizeof(struct weir_exit);
  WEIR_TRY(weir_allocate(1, sizeof **instance + exit_bytes, instance));
  (*instance)->frame = frame;
  (*instance)->parent = parent;
  (*instance)->enters_awaited = walker->outline->frames.items[frame].enter_count;
  if (parent) parent->busy++;
  return begin_iteration(walker, *instance);
}

void weir_instance_destroy(weir_walker *walker, weir_instance *instance) {
  if (!instance) return;
  const weir_frame *frame = &walker->outline->frames.items[instance->frame];
  while (instance->oldest) {
    for (int i = 0; instance->oldest->busy && i < frame->step_count; i++)
      if (frame->steps[i] < 0) weir_instance_destroy(walker, instance->oldest->steps[i].child);
    drop_oldest(walker, instance);
  }
  forget(&instance->constants);
  forget(&instance->parked);
  weir_free(instance->constants.items);
  weir_free(instance->parked.items);
  weir_free(instance);
}

weir_status weir_enter(weir_walker *walker, weir_round *round, const weir_node *node,
                       weir_token token) {
  const int frame = walker->outline->child_of[node->index];
  weir_instance **child = &round->steps[walker->outline->frames.items[frame].position].child;
  if (!*child) WEIR_TRY(weir_instance_create(walker, frame, round, child));
  weir_instance *instance = *child;
  /* The oldest is still iteration 0, since that waits for this Enter. */
  WEIR_TRY(weir_send(walker, instance->oldest, node, token));
  if (weir_enter_is_constant(node)) {
    WEIR_TRY(keep(&instance->constants, node, token));
    for (weir_round *later = instance->oldest->next; later; later = later->next)
      WEIR_TRY(weir_send(walker, later, node, token));
  }
  instance->enters_awaited--;
  /* The Enter itself keeps `round` open through this. */
  return weir_retire(walker, instance);
}

weir_status weir_check_exit(const weir_walker *walker, const weir_round *round,
                            const weir_node *node) {
  if (!round->instance->exits[walker->wiring->exit_number[node->index]].delivered) return WEIR_OK;
  return WEIR_INVALID(
      "Exit '%s' is live in more than one iteration. Feed it from the false output "
      "of a Switch on the loop's condition",
      node->name);
}

weir_status weir_exit(weir_walker *walker, weir_round *round, const weir_node *node,
                      weir_token token) {
  struct weir_exit *exit = &round->instance->exits[walker->wiring->exit_number[node->index]];
  if (token.state == WEIR_DEAD) {
    if (round == round->instance->newest)
      *exit = (struct weir_exit){exit->delivered, round->iteration.index + 1, token.source};
    return WEIR_OK;
  }
  exit->delivered = true;
  return weir_send(walker, round->instance->parent, node, token);
}

weir_status weir_next_iteration(weir_walker *walker, weir_round *round, const weir_node *node,
                                weir_token token) {
  weir_instance *instance = round->instance;
  if (token.state == WEIR_DEAD) return WEIR_OK;
  if (!round->next && instance->open < weir_frame_of_round(walker, round)->parallel_iterations)
    WEIR_TRY(begin_iteration(walker, instance));
  if (round->next) return weir_send(walker, round->next, node, token);
  return keep(&instance->parked, node, token);
}

static weir_status end_instance(weir_walker *walker, weir_instance *instance) {
  const struct weir_frame_wiring *wiring = &walker->wiring->frames[instance->frame];
  weir_round *parent = instance->parent;
  for (int i = 0; i < wiring->exit_count; i++) {
    const struct weir_exit *exit = &instance->exits[i];
    if (!exit->delivered && exit->dead_in == instance->begun)
      WEIR_TRY(weir_send(walker, parent, wiring->exits[i],
                         (weir_token){nullptr, WEIR_DEAD, exit->source}));
  }
  parent->steps[walker->outline->frames.items[instance->frame].position].child = nullptr;
  parent->busy--;
  weir_instance_destroy(walker, instance);
  return WEIR_OK;
}

weir_status weir_retire(weir_walker *walker, weir_instance *instance) {
  while (instance->parent && !instance->enters_awaited && !instance->oldest->busy) {
    WEIR_TRY(weir_note_stalls(walker, instance->oldest));
    WEIR_TRY(weir_announce(walker, WEIR_EVENT_ITERATION_ENDED, instance->oldest, nullptr));
    drop_oldest(walker, instance);
    if (instance->parked.count) WEIR_TRY(begin_iteration(walker, instance));
    if (instance->open) continue;
    weir_instance *outer = instance->parent->instance;
    WEIR_TRY(end_instance(walker, instance));
    instance = outer;
  }
  return WEIR_OK;
}
