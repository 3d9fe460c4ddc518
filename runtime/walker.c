/* walker.c: the ready-list walk. It runs any plan, under any schedule, and is what observers see.
 * The run ends when no node is ready or running, and not when the fetches have come. */
#include "runtime/ready.h"

enum { STEPS_PER_PAUSE = 64 };

static weir_step fresh_step(const weir_node *node) {
  const bool merges = weir_has_role(node, WEIR_ROLE_MERGE);
  weir_step step = {.dead = merges};
  for (int i = 0; i < weir_edge_count(node); i++) {
    if (merges && i < node->input_count)
      step.may_live += !weir_is_back_edge(node, &node->inputs[i]);
    else
      step.awaited += node->inputs[i].output != WEIR_IMMEDIATE;
  }
  return step;
}

static weir_status wire_frame(weir_outline *outline, weir_wiring *wiring, int index) {
  const weir_frame *frame = &outline->frames.items[index];
  struct weir_frame_wiring *wired = &wiring->frames[index];
  WEIR_TRY(WEIR_TAKE(&outline->arena, &wired->fresh, frame->step_count));
  WEIR_TRY(WEIR_TAKE(&outline->arena, frame->depth ? &wired->exits : &wired->sources,
                     frame->step_count));
  for (int i = 0; i < frame->step_count; i++) {
    if (frame->steps[i] < 0) continue;
    const weir_node *node = &outline->graph->nodes[frame->steps[i]];
    wired->fresh[i] = fresh_step(node);
    wired->node_count++;
    wiring->fingerprint = weir_fingerprint(wiring->fingerprint, node);
    wiring->first_input[node->index] = wired->input_count;
    wired->input_count += weir_edge_count(node);
    wiring->most_outputs = WEIR_MAX(wiring->most_outputs, node->output_count);
    if (!wired->fresh[i].awaited && !wired->fresh[i].may_live)
      wired->sources[wired->source_count++] = node;
    if (weir_has_role(node, WEIR_ROLE_EXIT))
      wired->exits[wiring->exit_number[node->index] = wired->exit_count++] = node;
  }
  return WEIR_OK;
}

weir_status weir_wire(weir_outline *outline, weir_wiring **wiring) {
  WEIR_TRY(WEIR_TAKE(&outline->arena, wiring, 1));
  WEIR_TRY(WEIR_TAKE(&outline->arena, &(*wiring)->first_input, outline->graph->node_count));
  WEIR_TRY(WEIR_TAKE(&outline->arena, &(*wiring)->exit_number, outline->graph->node_count));
  WEIR_TRY(WEIR_TAKE(&outline->arena, &(*wiring)->frames, outline->frames.count));
  for (int i = 0; i < outline->frames.count; i++) WEIR_TRY(wire_frame(outline, *wiring, i));
  return WEIR_OK;
}

static weir_status create(weir_run *run) {
  const weir_plan *plan = run->plan;
  const weir_outline *outline = &plan->outline;
  weir_walker *walker;
  WEIR_TRY(WEIR_NEW(&walker, 1));
  run->state = walker;
  *walker = (weir_walker){run, outline, plan->wiring, &plan->options};
  WEIR_TRY(WEIR_TAKE(&walker->arena, &walker->spare_rounds, outline->frames.count));
  WEIR_TRY(WEIR_TAKE(&walker->arena, &walker->stalls, outline->frames.count));
  WEIR_TRY(WEIR_TAKE(&walker->arena, &walker->outputs, plan->wiring->most_outputs));
  WEIR_TRY(WEIR_TAKE(&walker->arena, &walker->arrivals, outline->target_count + 1));
  WEIR_TRY(WEIR_TAKE(&walker->arena, &walker->arrival_of, outline->graph->port_count));
  for (int i = 0; i < outline->target_count; i++)
    walker->arrival_of[outline->targets[i].port] = i + 1;
  return WEIR_OK;
}

static void destroy(weir_run *run) {
  weir_walker *walker = run->state;
  weir_free(walker->agenda.items);
  weir_free(walker->choices.items);
  weir_arena_free(&walker->arena);
  weir_free(walker);
}

static weir_status begin(weir_run *run, weir_tensor *const *feeds) {
  weir_walker *walker = run->state;
  const weir_outline *outline = walker->outline;
  const struct weir_frame_wiring *wired = &walker->wiring->frames[WEIR_ROOT_FRAME];
  walker->firings = walker->iterations = 0;
  walker->random = walker->options->seed;
  walker->latest = nullptr;
  walker->abandoned = false;
  if (walker->options->replay)
    WEIR_TRY(
        weir_replay_begin(&walker->replay, walker->options->replay, walker->wiring->fingerprint));
  memset(walker->stalls, 0, outline->frames.count * sizeof *walker->stalls);
  WEIR_TRY(weir_instance_create(walker, WEIR_ROOT_FRAME, nullptr, &walker->root));
  weir_round *root = walker->root->oldest;
  for (int i = 0; i < wired->source_count; i++)
    WEIR_TRY(weir_make_ready(walker, root, wired->sources[i]));
  for (int i = 0; i < outline->feed_count; i++) {
    const weir_edge *feed = &outline->feeds[i];
    WEIR_TRY(
        weir_send_port(walker, root, feed->port, (weir_token){feeds[i], outline->fed[feed->port]}));
    if (outline->fed[feed->node->port])
      WEIR_TRY(weir_send_port(walker, root, feed->node->port, (weir_token){nullptr, WEIR_LIVE}));
  }
  return WEIR_OK;
}

static weir_status finish(weir_walker *walker) {
  const weir_outline *outline = walker->outline;
  if (walker->abandoned) return weir_replay_mismatch();
  WEIR_TRY(weir_note_stalls(walker, walker->root->oldest));
  WEIR_TRY(weir_announce(walker, WEIR_EVENT_ITERATION_ENDED, walker->root->oldest, nullptr));
  for (int i = 0; i < outline->target_count; i++) {
    const weir_token *token = &walker->arrivals[walker->arrival_of[outline->targets[i].port]];
    if (token->state == WEIR_ABSENT) return weir_explain_stall(walker, &outline->targets[i]);
    if (i >= outline->fetch_count) continue;
    if (token->state == WEIR_LIVE)
      WEIR_TRY(weir_run_fetch(walker->run, i, weir_tensor_retain(token->tensor)));
    walker->run->results[i].source = token->source;
  }
  return WEIR_OK;
}

static weir_status advance(weir_run *run, weir_progress *progress) {
  weir_walker *walker = run->state;
  *progress = WEIR_PAUSED;
  for (int steps = 0; steps < STEPS_PER_PAUSE && !run->error; steps++) {
    weir_item item;
    if (run->finished.first) {
      WEIR_TRY(weir_complete(walker, weir_task_pop(&run->finished)));
    } else if (walker->ready_count && !run->backlog.first) {
      WEIR_TRY(weir_agenda_take(walker, &item));
      if (item.round) WEIR_TRY(weir_fire(walker, item));
    } else {
      *progress = run->unfinished ? WEIR_WAITING : WEIR_FINISHED;
      return run->unfinished ? WEIR_OK : finish(walker);
    }
  }
  return WEIR_OK;
}

static void end(weir_run *run) {
  weir_walker *walker = run->state;
  for (weir_task *task; (task = weir_task_pop(&run->finished));) weir_task_destroy(task);
  weir_instance_destroy(walker, walker->root);
  walker->root = nullptr;
  walker->ready_count = walker->agenda.count = walker->choices.count = 0;
  for (int i = 1; i <= walker->outline->target_count; i++) {
    weir_tensor_release(walker->arrivals[i].tensor);
    walker->arrivals[i] = (weir_token){};
  }
}

/* The latest node to be taken, in the newest open iteration of its frame. */
static const weir_round *newest_of(const weir_walker *walker, int frame) {
  if (frame == WEIR_ROOT_FRAME) return walker->root->oldest;
  const weir_frame *own = &walker->outline->frames.items[frame];
  const weir_round *outer = newest_of(walker, own->parent);
  if (outer->instance->frame != own->parent) return outer;
  for (const weir_round *round = outer->instance->oldest; round; round = round->next)
    if (round->steps[own->position].child && round->steps[own->position].child->open)
      return round->steps[own->position].child->newest;
  return outer;
}

static const weir_iteration *locate(weir_run *run, const weir_node **node) {
  const weir_walker *walker = run->state;
  if (!(*node = walker->latest)) return nullptr;
  return &newest_of(walker, walker->outline->frame_of[(*node)->index])->iteration;
}

const weir_walk weir_ready_walk = {create, begin, advance, end, destroy, locate};
