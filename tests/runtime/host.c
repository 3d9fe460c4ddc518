#include <pthread.h>
#include <stdlib.h>
#include <uv.h>

#include "tests/runtime/scene.h"

#define ENDLESS "[" COUNTING_LOOP("1000000000000000", "") "]"

typedef struct {
  weir_run *run; /* nullptr once it is done. */
  weir_code code;
  double number;
  int calls;
} flight;

static void landed(weir_status status, const weir_token *results, void *context) {
  flight *self = context;
  *self = (flight){nullptr, status ? status->code : 0,
                   status ? 0 : weir_tensor_number(results[0].tensor, 0), self->calls + 1};
  weir_status_free(status);
}

static void start(scene *played, uv_loop_t *loop, double timeout, flight *self) {
  expect_ok(weir_plan_start(played->plan, loop, weir_graph_request(played->graph)->feeds, timeout,
                            landed, self, &self->run));
}

static void drain(uv_loop_t *loop) {
  uv_run(loop, UV_RUN_DEFAULT);
  ck_assert_int_eq(uv_loop_close(loop), 0);
}

static void cancel_on_third_tick(uv_timer_t *timer) {
  static int ticks;
  if (++ticks < 3) return;
  weir_run_cancel(((flight *)timer->data)->run);
  uv_close((uv_handle_t *)timer, nullptr);
}

TEST_EACH(an_endless_loop_lets_the_hosts_timers_fire_and_can_be_cancelled, 3) {
  scene played = given_scene(given_graph(ENDLESS), &(weir_options){.schedule = _i});
  flight only = {};
  uv_timer_t timer = {.data = &only};
  uv_timer_init(uv_default_loop(), &timer);
  uv_timer_start(&timer, cancel_on_third_tick, 1, 1);
  start(&played, uv_default_loop(), 0, &only);
  drain(uv_default_loop());
  ck_assert(only.calls == 1 && only.code == WEIR_CANCELLED);
  end_scene(&played);
}

TEST_EACH(a_deadline_ends_an_endless_loop_and_says_where_it_was, 3) {
  scene played = given_scene(given_graph(ENDLESS), &(weir_options){_i, .timeout = 0.02});
  expect_status(run_scene(&played), WEIR_DEADLINE_EXCEEDED, "in frame 'loop', iteration ");
  flight only = {};
  start(&played, uv_default_loop(), 0.01, &only);
  drain(uv_default_loop());
  ck_assert_int_eq(only.code, WEIR_DEADLINE_EXCEEDED);
  end_scene(&played);
}

static void timer_closed(uv_handle_t *timer) { free(timer); }

static void end_delay(weir_call *call, weir_status status) {
  uv_close(call->data, timer_closed);
  call->outputs[0] = weir_tensor_retain(call->inputs[0]);
  weir_call_finish(call, status);
}

static void delay_over(uv_timer_t *timer) { end_delay(timer->data, WEIR_OK); }
static void stop_delay(weir_call *call) { end_delay(call, weir_fail(WEIR_CANCELLED, "stopped")); }

static weir_status delay(weir_call *call) {
  uv_timer_t *timer = call->data = malloc(sizeof *timer);
  uv_timer_init(weir_call_loop(call), timer);
  timer->data = call;
  call->stop = stop_delay;
  uv_timer_start(timer, delay_over, (uint64_t)weir_tensor_number(call->inputs[0], 0), 0);
  return WEIR_OK;
}

static const weir_op delay_op = {
    "Delay", "", {{"ms", "float32"}}, {{"y", "float32"}}, .kernel = delay, .flags = WEIR_OP_ASYNC};

TEST(an_asynchronous_op_finishes_from_a_timer_or_is_stopped_by_the_deadline) {
  expect_ok(weir_op_register(&delay_op));
  scene brief = given_scene(given_graph("[{'name': 'a', 'op': 'Delay', 'inputs': [2]}]"), nullptr);
  expect_ok(run_scene(&brief));
  ck_assert(result_number(&brief, 0) == 2);
  scene endless = given_scene(given_graph("[{'name': 'a', 'op': 'Delay', 'inputs': [1e9]}]"),
                              &(weir_options){.timeout = 0.01});
  expect_status(run_scene(&endless), WEIR_DEADLINE_EXCEEDED, "time limit");
  end_scene(&brief);
  end_scene(&endless);
}

/* A loop, two kernels for the pool, and `last`, which the result passes through. */
#define MIXED(last) \
  "{'fetch': ['out'], 'nodes': [" COUNTING_LOOP("300", "")                            \
  ",{'name': 'size', 'op': 'Mul', 'inputs': ['count', 500]},"                         \
  " {'name': 'whole', 'op': 'Range', 'inputs': [0, 'size', 1]},"                      \
  " {'name': 'ramp', 'op': 'Cast', 'inputs': ['whole'], 'attrs': {'dtype': 'float32'}}," \
  " {'name': 'a', 'op': 'Tanh', 'inputs': ['ramp']},"                                 \
  " {'name': 'b', 'op': 'Softmax', 'inputs': ['ramp']},"                              \
  " {'name': 'most', 'op': 'Maximum', 'inputs': ['a', 'b']},"                         \
  " {'name': 'top', 'op': 'Max', 'inputs': ['most']},"                                \
  " {'name': 'out', 'op': '" last "', 'inputs': ['top']}]}"

TEST_EACH(a_thousand_runs_cancelled_at_random_moments_each_end_once, 3) {
  enum { RUNS = 1000, AT_ONCE = 8 };
  expect_ok(weir_op_register(&delay_op));
  scene played = given_scene(given_graph(_i == 2 ? MIXED("Delay") : MIXED("Identity")),
                             &(weir_options){.schedule = _i == 1, .threads = 2});
  flight *flights = calloc(RUNS, sizeof *flights);
  unsigned seed = 1;
  for (int next = 0, oldest = 0; oldest < RUNS;) {
    while (next < RUNS && next - oldest < AT_ONCE)
      start(&played, uv_default_loop(), 0, &flights[next++]);
    /* Every fiftieth is left to finish. */
    const int victim = oldest + rand_r(&seed) % (next - oldest);
    if (victim % 50 && flights[victim].run) weir_run_cancel(flights[victim].run);
    uv_run(uv_default_loop(), UV_RUN_ONCE);
    while (oldest < next && flights[oldest].calls) oldest++;
  }
  drain(uv_default_loop());
  int cancelled = 0;
  for (int i = 0; i < RUNS; i++) {
    ck_assert_int_eq(flights[i].calls, 1);
    cancelled += flights[i].code == WEIR_CANCELLED;
    if (flights[i].code != WEIR_CANCELLED) ck_assert(!flights[i].code && flights[i].number == 1);
  }
  ck_assert(cancelled > 0 && cancelled <= RUNS - RUNS / 50);
  free(flights);
  end_scene(&played);
}

static void *run_shared_graph(void *graph) {
  static _Atomic int turn;
  scene played = given_scene(graph, &(weir_options){.schedule = turn++ % 3, .threads = 2});
  for (int i = 0; i < 10; i++) {
    expect_ok(run_scene(&played));
    ck_assert(result_number(&played, 0) == 1);
  }
  end_session(&played);
  return nullptr;
}

TEST(eight_threads_share_one_graph) {
  weir_graph *graph = given_graph(MIXED("Identity"));
  pthread_t threads[8];
  for (int i = 0; i < 8; i++) pthread_create(&threads[i], nullptr, run_shared_graph, graph);
  for (int i = 0; i < 8; i++) pthread_join(threads[i], nullptr);
  weir_graph_destroy(graph);
}
