/* host_loop.c: runs an endless loop on the program's own libuv loop. A timer keeps firing beside
 * it, and its third tick cancels the run.
 *
 *   Enter --> Merge --> Switch --true--> Add 1 --> NextIteration --+
 *               ^          +----false--> Exit                      |
 *               +--------------------------------------------------+
 *
 *   cc host_loop.c $(pkg-config --cflags --libs weir libuv) */
#include <stdlib.h>
#include <uv.h>
#include <weir.h>

static const char text[] =
    "[{\"name\": \"zero\", \"op\": \"Enter\", \"inputs\": [0], \"attrs\": {\"frame_name\": \"f\"}},"
    " {\"name\": \"i\",    \"op\": \"Merge\",         \"inputs\": [\"zero\", \"next\"]},"
    " {\"name\": \"gate\", \"op\": \"Switch\",        \"inputs\": [\"i\", true]},"
    " {\"name\": \"step\", \"op\": \"Add\",           \"inputs\": [\"gate:true\", 1]},"
    " {\"name\": \"next\", \"op\": \"NextIteration\", \"inputs\": [\"step\"]},"
    " {\"name\": \"done\", \"op\": \"Exit\",          \"inputs\": [\"gate:false\"]}]";

static void check(weir_status status) {
  if (!status) return;
  fprintf(stderr, "%s: %s\n", weir_code_name(status->code), status->message);
  exit(1);
}

static void on_tick(uv_timer_t *timer) {
  static int ticks;
  printf("tick %d\n", ++ticks);
  if (ticks < 3) return;
  uv_timer_stop(timer);
  weir_run_cancel(timer->data);
}

static void on_done(weir_status status, const weir_token *, void *timer) {
  puts(status ? weir_code_name(status->code) : "finished");
  weir_status_free(status);
  uv_close(timer, nullptr); /* The run is gone, so nothing may cancel it now. */
}

int main() {
  weir_graph *graph;
  weir_session *session;
  weir_plan *plan;
  check(weir_graph_parse(text, nullptr, &graph));
  check(weir_session_create(graph, &(weir_options){}, &session));
  check(weir_session_prepare(session, weir_graph_request(graph), &plan));

  uv_loop_t *loop = uv_default_loop();
  uv_timer_t timer;
  weir_run *run;
  const double deadline_seconds = 60;
  uv_timer_init(loop, &timer);
  check(weir_plan_start(plan, loop, nullptr, deadline_seconds, on_done, &timer, &run));
  timer.data = run;
  uv_timer_start(&timer, on_tick, 10, 10);
  uv_run(loop, UV_RUN_DEFAULT);

  weir_plan_release(plan);
  weir_session_destroy(session);
  weir_graph_destroy(graph);
  return uv_loop_close(loop) != 0;
}
