/* host.c: the driver for a run on the host's own loop. The run advances in short turns, between
 * which the loop serves its other handles, and it never waits. */
#include "runtime/run.h"

enum { TURN_NS = 250000 };

typedef struct weir_host {
  weir_run *run;
  uv_idle_t turn;   /* Active while the run can advance. */
  uv_timer_t clock; /* Wakes a waiting run for its deadline and heartbeat. */
  int open_handles;
  weir_callback *done;
  void *context;
  weir_token tokens[]; /* The results, and then the feeds, which it holds references to. */
} weir_host;

static int token_count(const weir_plan *plan) {
  return plan->outline.fetch_count + plan->outline.feed_count;
}

static void closed(uv_handle_t *handle) {
  weir_host *host = handle->data;
  if (--host->open_handles) return;
  const int count = token_count(host->run->plan);
  weir_status status = weir_run_end(host->run, host->tokens);
  /* The callback may destroy the session, so nothing of it is touched afterwards. */
  host->done(status, host->tokens, host->context);
  for (int i = 0; i < count; i++) weir_tensor_release(host->tokens[i].tensor);
  weir_free(host);
}

static void take_turn(uv_idle_t *turn) {
  weir_host *host = turn->data;
  const uint64_t end = uv_hrtime() + TURN_NS;
  weir_progress progress;
  do {
    uv_idle_stop(turn);
    progress = weir_run_advance(host->run);
  } while (progress == WEIR_PAUSED && uv_hrtime() < end);
  if (progress == WEIR_PAUSED) weir_host_wake(host);
  if (progress != WEIR_FINISHED) return;
  uv_close((uv_handle_t *)&host->turn, closed);
  uv_close((uv_handle_t *)&host->clock, closed);
}

void weir_host_wake(weir_host *host) {
  if (!uv_is_closing((uv_handle_t *)&host->turn)) uv_idle_start(&host->turn, take_turn);
}

static void tick(uv_timer_t *clock) { weir_host_wake(clock->data); }

uv_loop_t *weir_host_loop(const weir_host *host) { return host->turn.loop; }

weir_status weir_plan_start(weir_plan *plan, uv_loop_t *loop, weir_tensor *const *feeds,
                            double timeout, weir_callback *done, void *context, weir_run **run) {
  weir_host *host;
  if (run) *run = nullptr;
  WEIR_TRY(weir_allocate(1, sizeof *host + token_count(plan) * sizeof(weir_token), &host));
  weir_status status = weir_run_begin(plan, feeds, timeout, &host->run);
  if (status) {
    weir_free(host);
    return status;
  }
  for (int i = 0; i < plan->outline.feed_count; i++)
    host->tokens[plan->outline.fetch_count + i].tensor = weir_tensor_retain(feeds[i]);
  host->run->host = host;
  host->done = done;
  host->context = context;
  host->open_handles = 2;
  uv_idle_init(loop, &host->turn);
  uv_timer_init(loop, &host->clock);
  host->turn.data = host->clock.data = host;
  if (host->run->deadline || plan->options.heartbeat)
    uv_timer_start(&host->clock, tick, WEIR_HEARTBEAT_MS / 4, WEIR_HEARTBEAT_MS / 4);
  weir_host_wake(host);
  if (run) *run = host->run;
  return WEIR_OK;
}

void weir_run_cancel(weir_run *run) {
  const weir_node *node;
  const weir_iteration *where = run->plan->walk->locate(run, &node);
  weir_run_fail(run,
                weir_status_in(weir_fail(WEIR_CANCELLED, "the run was cancelled"), node, where));
  if (run->host) weir_host_wake(run->host);
}
