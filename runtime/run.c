/* run.c: a run from its feeds to its results, and the driver that waits for it on this thread. */
#include "runtime/task.h"

static weir_status check_feed(const weir_plan *plan, int index, const weir_tensor *tensor) {
  const weir_edge *feed = &plan->outline.feeds[index];
  const char *name = plan->request.feed_names[index];
  const weir_shape *shape = plan->feed_shapes[index];
  if (!tensor != (plan->outline.fed[feed->port] == WEIR_DEAD))
    return WEIR_INVALID("the plan was prepared with '%s' fed %s", name, tensor ? "dead" : "live");
  if (tensor && tensor->dtype != weir_edge_dtype(feed))
    return WEIR_INVALID("the feed for '%s' is %s, but must be %s", name,
                        weir_dtype_name(tensor->dtype), weir_dtype_name(weir_edge_dtype(feed)));
  if (tensor && shape && !weir_shape_compatible(shape, &tensor->shape))
    return WEIR_INVALID("the feed for '%s' has shape %s, but must have shape %s", name,
                        WEIR_SHAPE_TEXT(&tensor->shape), WEIR_SHAPE_TEXT(shape));
  return WEIR_OK;
}

void weir_run_destroy(weir_run *run) {
  if (run->state) run->plan->walk->destroy(run);
  weir_tasks_free(run);
  weir_free(run->results);
  weir_free(run);
}

static weir_status create(weir_plan *plan, weir_run **out_run) {
  weir_session *session = plan->session;
  weir_run *run;
  WEIR_TRY(WEIR_NEW(&run, 1));
  run->services = (weir_services){&session->recycler, &session->store, &plan->options, weir_split};
  run->plan = plan;
  weir_status status = WEIR_NEW(&run->results, plan->outline.fetch_count);
  if (!status) status = plan->walk->create(run);
  if (status) weir_run_destroy(run);
  *out_run = status ? nullptr : run;
  return status;
}

weir_status weir_run_begin(weir_plan *plan, weir_tensor *const *feeds, double timeout,
                           weir_run **out_run) {
  const weir_outline *outline = &plan->outline;
  if (plan->fired) memset(plan->fired, 0, outline->graph->node_count * sizeof *plan->fired);
  if (outline->feed_count && !feeds) return WEIR_INVALID("the plan has feeds, but none is given");
  for (int i = 0; i < outline->feed_count; i++) {
    weir_status status = check_feed(plan, i, feeds[i]);
    if (status) return weir_status_at(status, outline->feeds[i].node->name);
  }
  if (!plan->session->initialised) WEIR_TRY(weir_session_initialise(plan->session));
  if (!plan->spare_runs) WEIR_TRY(create(plan, &plan->spare_runs));
  weir_run *run = *out_run = plan->spare_runs;
  plan->spare_runs = run->next_spare;
  run->timeout = timeout > 0 ? timeout : plan->options.timeout;
  run->deadline = weir_deadline(run->timeout);
  run->next_heartbeat = 0;
  for (int i = 0; i < outline->fetch_count; i++) run->results[i] = (weir_token){.state = WEIR_DEAD};
  weir_status status = plan->walk->begin(run, feeds);
  if (status) weir_run_fail(run, status);
  return WEIR_OK;
}

weir_progress weir_run_advance(weir_run *run) {
  weir_progress progress = WEIR_FINISHED;
  if (!run->error) {
    weir_status status = run->plan->walk->advance(run, &progress);
    if (status) weir_run_fail(run, status);
  }
  if (progress != WEIR_FINISHED) weir_run_poll(run);
  if (!run->error) return progress;
  weir_tasks_stop(run);
  return run->unfinished ? WEIR_WAITING : WEIR_FINISHED;
}

weir_status weir_run_end(weir_run *run, weir_token *out_results) {
  weir_plan *plan = run->plan;
  weir_status status = run->error;
  plan->walk->end(run);
  for (int i = 0; i < plan->outline.fetch_count; i++) {
    if (status) weir_tensor_release(run->results[i].tensor);
    out_results[i] = status ? (weir_token){} : run->results[i];
  }
  run->error = WEIR_OK;
  atomic_store_explicit(&run->stopping, false, memory_order_relaxed);
  run->host = nullptr;
  run->next_spare = plan->spare_runs;
  plan->spare_runs = run;
  return status;
}

void weir_run_fail(weir_run *run, weir_status status) {
  run->error = weir_status_first(run->error, status);
  run->stopping = true;
}

void weir_run_poll(weir_run *run) {
  const weir_options *options = &run->plan->options;
  if (run->error || !(run->deadline || options->heartbeat)) return;
  const uint64_t now = uv_hrtime();
  const bool late = run->deadline && now >= run->deadline;
  const bool beats = options->heartbeat && run->next_heartbeat && now >= run->next_heartbeat;
  if (beats || !run->next_heartbeat) run->next_heartbeat = now + WEIR_HEARTBEAT_MS * 1000000ULL;
  if (!late && !beats) return;
  const weir_node *node;
  const weir_iteration *where = run->plan->walk->locate(run, &node);
  weir_status status =
      late ? weir_fail(WEIR_DEADLINE_EXCEEDED, "the run passed its time limit of %" PRId64 " ms",
                       (int64_t)(run->timeout * 1000 + 0.5))
           : options->heartbeat(node, where, options->context);
  if (status) weir_run_fail(run, weir_status_in(status, node, where));
}

weir_status weir_run_fetch(weir_run *run, int index, weir_tensor *tensor) {
  const weir_edge *target = &run->plan->outline.targets[index];
  const bool shown = run->plan->request.fetches[index][0] != '^' &&
                     !weir_dtype_in(weir_edge_dtype(target), WEIR_OPAQUE);
  weir_token *result = &run->results[index];
  *result = (weir_token){tensor, WEIR_LIVE};
  if (shown && !tensor->is_reference) return WEIR_OK;
  weir_tensor *value = nullptr;
  weir_status status = shown ? weir_reference_read(tensor, &value) : WEIR_OK;
  result->tensor = weir_tensor_retain(value);
  weir_tensor_release(tensor);
  return weir_status_at(status, target->node->name);
}

weir_status weir_status_in(weir_status status, const weir_node *node, const weir_iteration *where) {
  if (!status || status->node) return status;
  const char *opening = " (in";
  for (; where && where->parent; where = where->parent, opening = ", within")
    status = weir_status_suffix(status, "%s frame '%s', iteration %" PRId64 "%s", opening,
                                where->frame, where->index, where->parent->parent ? "" : ")");
  return node ? weir_status_at(status, node->name) : status;
}

static void wake_up(uv_timer_t *) {}

/* Until a task finishes, or it is time to look at the clock. Starting a task made the loop. */
static void await_task(weir_session *session) {
  uv_update_time(&session->loop);
  uv_timer_start(&session->heartbeat, wake_up, WEIR_HEARTBEAT_MS, WEIR_HEARTBEAT_MS);
  uv_run(&session->loop, UV_RUN_ONCE);
  uv_timer_stop(&session->heartbeat);
}

weir_status weir_plan_run(weir_plan *plan, weir_tensor *const *feeds, weir_token *out_results) {
  weir_run *run = nullptr;
  weir_status status = weir_run_begin(plan, feeds, 0, &run);
  if (!run) {
    for (int i = 0; i < plan->outline.fetch_count; i++) out_results[i] = (weir_token){};
    return status;
  }
  for (weir_progress progress; (progress = weir_run_advance(run)) != WEIR_FINISHED;)
    if (progress == WEIR_WAITING) await_task(plan->session);
  return weir_run_end(run, out_results);
}
