/* session.c: a session holds the variables, the latest plans, and a loop to reach the pool by. */
#include "runtime/run.h"

weir_status weir_session_create(const weir_graph *graph, const weir_options *options,
                                weir_session **out_session) {
  *out_session = nullptr;
  if (options && (options->threads < 0 || !(options->timeout >= 0)))
    return WEIR_INVALID("threads and timeout cannot be negative");
  WEIR_TRY(WEIR_NEW(out_session, 1));
  weir_session *session = *out_session;
  session->graph = graph;
  if (options) session->options = *options;
  if (!session->options.threads) session->options.threads = (int)uv_available_parallelism();
  session->initialised = !graph->init.count;
  return WEIR_OK;
}

void weir_session_destroy(weir_session *session) {
  if (!session) return;
  for (int i = 0; i < WEIR_PLANS_KEPT; i++) weir_plan_release(session->plans[i]);
  if (session->has_loop) {
    uv_close((uv_handle_t *)&session->heartbeat, nullptr);
    uv_run(&session->loop, UV_RUN_DEFAULT);
    uv_loop_close(&session->loop);
  }
  weir_store_free(&session->store);
  weir_recycler_empty(&session->recycler);
  weir_block_trim();
  weir_free(session);
}

weir_status weir_session_loop(weir_session *session, uv_loop_t **loop) {
  *loop = &session->loop;
  if (session->has_loop) return WEIR_OK;
  const int error = uv_loop_init(*loop);
  if (error) return weir_fail(WEIR_RESOURCE_EXHAUSTED, "no event loop: %s", uv_strerror(error));
  uv_timer_init(*loop, &session->heartbeat);
  session->has_loop = true;
  return WEIR_OK;
}

weir_status weir_session_initialise(weir_session *session) {
  /* Setting up is no part of the run that is being watched or steered. */
  weir_options options = session->options;
  options.observe = nullptr;
  options.choose = nullptr;
  options.replay = nullptr;
  options.schedule = WEIR_SCHEDULE_AUTO;
  weir_plan *plan;
  weir_status status =
      weir_plan_create(session, &options, &(weir_request){}, session->graph->init, &plan);
  session->initialised = true;
  if (!status) status = weir_plan_run(plan, nullptr, nullptr);
  session->initialised = !status;
  weir_plan_release(plan);
  return weir_status_suffix(status, " (in init, which runs first and sees no feeds)");
}

static bool same_names(const char *const *a, const char *const *b, int count) {
  for (int i = 0; i < count; i++)
    if (strcmp(a[i], b[i]) != 0) return false;
  return true;
}

static bool serves(const weir_plan *plan, const weir_request *request) {
  const weir_request *own = &plan->request;
  if (own->feed_count != request->feed_count || own->fetch_count != request->fetch_count)
    return false;
  for (int i = 0; i < own->feed_count; i++)
    if ((plan->outline.fed[plan->outline.feeds[i].port] == WEIR_DEAD) !=
        (request->feeds && !request->feeds[i]))
      return false;
  return same_names(own->feed_names, request->feed_names, own->feed_count) &&
         same_names(own->fetches, request->fetches, own->fetch_count);
}

weir_status weir_session_prepare(weir_session *session, const weir_request *request,
                                 weir_plan **out_plan) {
  weir_plan **plans = session->plans;
  int at = 0;
  while (at < WEIR_PLANS_KEPT - 1 && plans[at] && !serves(plans[at], request)) at++;
  *out_plan = plans[at];
  if (!plans[at] || !serves(plans[at], request)) {
    WEIR_TRY(
        weir_plan_create(session, &session->options, request, session->graph->effects, out_plan));
    weir_plan_release(plans[at]);
  }
  memmove(plans + 1, plans, at * sizeof *plans);
  plans[0] = *out_plan;
  plans[0]->references++;
  return WEIR_OK;
}
