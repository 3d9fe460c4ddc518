/* stalls.c: nodes that have some of their inputs and wait for the rest, and why it may never come.
 */
#include "ops/control.h"
#include "runtime/ready.h"

/* The first input that has not come, or nullptr. `started` tells whether any has. */
static const weir_edge *first_awaited(const weir_walker *walker, weir_round *round,
                                      const weir_node *node, bool *started) {
  const weir_token *tokens = weir_tokens_of(walker, round, node);
  const weir_edge *awaited = nullptr;
  *started = false;
  for (int i = weir_edge_count(node) - 1; i >= 0; i--) {
    if (tokens[i].state != WEIR_ABSENT)
      *started = true;
    else if (node->inputs[i].output != WEIR_IMMEDIATE)
      awaited = &node->inputs[i];
  }
  return awaited;
}

/* Shows `visit` the nodes of one iteration that are ready or partly supplied, and of those within.
 */
static weir_status visit_round(weir_walker *walker, weir_round *round, weir_observer *visit,
                               void *context) {
  const weir_frame *frame = weir_frame_of_round(walker, round);
  for (int i = 0; i < frame->step_count; i++) {
    const weir_step *step = &round->steps[i];
    if (frame->steps[i] < 0) {
      for (weir_round *inner = step->child ? step->child->oldest : nullptr; inner;
           inner = inner->next)
        WEIR_TRY(visit_round(walker, inner, visit, context));
      continue;
    }
    const weir_node *node = &walker->outline->graph->nodes[frame->steps[i]];
    bool started = step->phase == WEIR_READY;
    if (step->phase == WEIR_AWAITING) first_awaited(walker, round, node, &started);
    if (!started) continue;
    const weir_event event = weir_event_of(
        walker, step->phase == WEIR_READY ? WEIR_EVENT_READY : WEIR_EVENT_STALLED, round, node);
    WEIR_TRY(visit(walker->run, &event, context));
  }
  return WEIR_OK;
}

weir_status weir_run_visit(weir_run *run, weir_observer *visit, void *context) {
  if (run->plan->walk != &weir_ready_walk)
    return weir_fail(WEIR_FAILED_PRECONDITION, "only a run with an observer can be visited");
  weir_walker *walker = run->state;
  return visit_round(walker, walker->root->oldest, visit, context);
}

static weir_status note_stall(weir_run *run, const weir_event *event, void *context) {
  weir_walker *walker = context;
  weir_round *round = (weir_round *)event->iteration;
  weir_stall *stall = &walker->stalls[round->instance->frame];
  if (!stall->node)
    *stall = (weir_stall){event->node, first_awaited(walker, round, event->node, &(bool){false}),
                          event->iteration->index};
  const weir_options *options = walker->options;
  return options->observe ? options->observe(run, event, options->context) : WEIR_OK;
}

weir_status weir_note_stalls(weir_walker *walker, weir_round *round) {
  if (!round->busy && round->taken == walker->wiring->frames[round->instance->frame].node_count)
    return WEIR_OK;
  return visit_round(walker, round, note_stall, walker);
}

static const char *likely_cause(const weir_edge *edge) {
  if (edge->output == WEIR_IMMEDIATE) return "";
  const weir_node *awaited = edge->node;
  if (weir_has_role(awaited, WEIR_ROLE_ENTER) && !weir_enter_is_constant(awaited))
    return ". An Enter reaches only iteration 0, unless it has is_constant";
  if (weir_is_loop_merge(awaited))
    return ". That loop variable's NextIteration was dead while another's went on";
  return "";
}

weir_status weir_explain_stall(const weir_walker *walker, const weir_edge *target) {
  const weir_outline *outline = walker->outline;
  /* Whatever stalls in the root waits, in the end, for an Exit. */
  const weir_node *exit = target->node;
  while (!weir_has_role(exit, WEIR_ROLE_EXIT))
    exit = first_awaited(walker, walker->root->oldest, exit, &(bool){false})->node;
  weir_stall cause = {exit, &exit->inputs[0], -1};
  for (int hops = 0; hops < outline->frames.count && weir_has_role(exit, WEIR_ROLE_EXIT); hops++) {
    if (!walker->stalls[outline->frame_of[exit->index]].node) break;
    cause = walker->stalls[outline->frame_of[exit->index]];
    exit = cause.awaited->node;
  }
  weir_status status =
      weir_fail(WEIR_FAILED_PRECONDITION,
                "'%s' stalled, neither live nor dead: '%s' waits for '%s' in frame '%s'",
                WEIR_EDGE_TEXT(target), cause.node->name, WEIR_EDGE_TEXT(cause.awaited),
                outline->frames.items[outline->frame_of[cause.node->index]].name);
  if (cause.iteration >= 0)
    status = weir_status_suffix(status, ", iteration %" PRId64, cause.iteration);
  return weir_status_at(
      weir_status_suffix(status, ", which never comes%s", likely_cause(cause.awaited)),
      cause.node->name);
}
