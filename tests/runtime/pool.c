#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/memory.h"
#include "tests/runtime/scene.h"

static pthread_barrier_t meeting;
static atomic_int inside, most_inside;

static weir_status pass_input(weir_call *call) {
  call->outputs[0] = weir_tensor_retain(call->inputs[0]);
  return WEIR_OK;
}

/* Returns only once another call has got here too. */
static weir_status meet(weir_call *call) {
  pthread_barrier_wait(&meeting);
  return pass_input(call);
}

static weir_status linger(weir_call *call) {
  const int now = ++inside;
  for (int most = most_inside;
       now > most && !atomic_compare_exchange_weak(&most_inside, &most, now);)
    continue;
  usleep(2000);
  inside--;
  return pass_input(call);
}

static weir_status refuse(weir_call *call) {
  return weir_fail(WEIR_OUT_OF_RANGE, "%s refuses", call->node->name);
}

static int64_t costly(const weir_call *) { return 1000000; }

#define COSTLY_OP(op_name, function) \
  {op_name, "", {{"x", "float32"}}, {{"y", "float32"}}, .kernel = (function), .cost = costly}

static void given_ops() {
  static const weir_op ops[] = {COSTLY_OP("Meet", meet), COSTLY_OP("Linger", linger),
                                COSTLY_OP("Refuse", refuse)};
  setenv("UV_THREADPOOL_SIZE", "4", true);
  pthread_barrier_init(&meeting, nullptr, 2);
  for (int i = 0; i < WEIR_LENGTH(ops); i++) expect_ok(weir_op_register(&ops[i]));
}

TEST_EACH(two_independent_costly_kernels_run_at_the_same_time, 2) {
  given_ops();
  scene played = given_scene(given_graph("[{'name': 'a', 'op': 'Meet', 'inputs': [1]},"
                                         " {'name': 'cheap', 'op': 'Neg', 'inputs': [4]},"
                                         " {'name': 'b', 'op': 'Meet', 'inputs': ['cheap']},"
                                         " {'name': 'sum', 'op': 'Add', 'inputs': ['a', 'b']}]"),
                             &(weir_options){.schedule = _i, .threads = 2});
  expect_ok(run_scene(&played));
  ck_assert(result_number(&played, 0) == -3);
  end_scene(&played);
}

TEST_EACH(costly_kernels_overlap_though_one_has_consumers_before_the_other_is_due, 2) {
  given_ops();
  scene played =
      given_scene(given_graph("[{'name': 'a', 'op': 'Meet', 'inputs': [1]},"
                              " {'name': 'after', 'op': 'Neg', 'inputs': ['a']},"
                              " {'name': 'one', 'op': 'Neg', 'inputs': [4]},"
                              " {'name': 'two', 'op': 'Neg', 'inputs': ['one']},"
                              " {'name': 'b', 'op': 'Meet', 'inputs': ['two']},"
                              " {'name': 'sum', 'op': 'Add', 'inputs': ['after', 'b']}]"),
                  &(weir_options){.schedule = _i, .threads = 2});
  expect_ok(run_scene(&played));
  ck_assert(result_number(&played, 0) == 3);
  end_scene(&played);
}

#define LOOP_WITH_WORK(op, window)                                                          \
  "{'fetch': ['count', 'last'], 'nodes': [" COUNTING_LOOP(                                  \
      "6", ", 'parallel_iterations': " window) ",{'name': 'work', 'op': '" op               \
                                               "', 'inputs': [1, '^gate:true']},"           \
                                               " {'name': 'seen', 'op': 'ControlTrigger', " \
                                               "'inputs': ['^work']},"                      \
                                               " {'name': 'last', 'op': 'Exit', 'inputs': " \
                                               "['gate:false', '^seen']}]}"

TEST(iterations_really_overlap) {
  given_ops();
  scene played = given_scene(given_graph(LOOP_WITH_WORK("Meet", "2")),
                             &(weir_options){WEIR_SCHEDULE_POOL, .threads = 4});
  expect_ok(run_scene(&played));
  ck_assert(result_number(&played, 0) == 6);
  end_scene(&played);
}

TEST(parallel_iterations_bounds_the_overlap) {
  given_ops();
  scene played = given_scene(given_graph(LOOP_WITH_WORK("Linger", "1")),
                             &(weir_options){WEIR_SCHEDULE_POOL, .threads = 4});
  expect_ok(run_scene(&played));
  ck_assert_int_eq(most_inside, 1);
  end_scene(&played);
}

TEST_EACH(threads_bounds_how_many_kernels_run_at_once, 2) {
  given_ops();
  scene played = given_scene(given_graph("[{'name': 'a', 'op': 'Linger', 'inputs': [1]},"
                                         " {'name': 'b', 'op': 'Linger', 'inputs': [1]},"
                                         " {'name': 'c', 'op': 'Linger', 'inputs': [1]},"
                                         " {'name': 'd', 'op': 'Linger', 'inputs': [1]}]"),
                             &(weir_options){.schedule = _i, .threads = 2});
  expect_ok(run_scene(&played));
  ck_assert_int_le(most_inside, 2);
  end_scene(&played);
}

TEST(a_costly_guard_fails_before_the_nodes_that_wait_for_it_have_any_effect) {
  given_ops();
  scene played = given_scene(
      given_graph("{'init': ['clear'], 'fetch': ['bump', '^bad'], 'nodes': ["
                  " {'name': 'v', 'op': 'VariableV2', 'attrs': {'shape': []}},"
                  " {'name': 'clear', 'op': 'Assign', 'inputs': ['v', 0]},"
                  " {'name': 'guard', 'op': 'Refuse', 'inputs': [1]},"
                  " {'name': 'bad', 'op': 'Assert', 'inputs': [false, 1, '^guard']},"
                  " {'name': 'bump', 'op': 'AssignAdd', 'inputs': ['v', 1, '^guard']}]}"),
      nullptr);
  expect_status(run_scene(&played), WEIR_OUT_OF_RANGE, "guard refuses");
  weir_plan_release(played.plan);
  expect_ok(weir_session_prepare(
      played.session, &(weir_request){.fetch_count = 1, .fetches = (const char *[]){"v"}},
      &played.plan));
  expect_ok(run_scene(&played));
  ck_assert(result_number(&played, 0) == 0);
  end_scene(&played);
}
