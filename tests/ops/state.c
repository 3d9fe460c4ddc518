/* What case files cannot say about the guards and the ops that keep state. */
#include "tests/core/tensors.h"

#include <math.h>

static weir_graph *graph;
static weir_session *session;
static char printed[256];

static void keep_line(const char *line, void *) {
  const size_t used = strlen(printed);
  snprintf(printed + used, sizeof printed - used, "%s\n", line);
}

static void finish() {
  weir_session_destroy(session);
  weir_graph_destroy(graph);
  graph = nullptr;
  session = nullptr;
}

/* Takes JSON with single quotes. */
static void given_nodes(const char *nodes) {
  char *text = strdup(nodes);
  for (char *quote = text; (quote = strchr(quote, '\''));) *quote = '"';
  expect_ok(weir_graph_parse(text, nullptr, &graph));
  expect_ok(weir_session_create(graph, &(weir_options){.print = keep_line}, &session));
  free(text);
}

/* Feeds `x`, if given, and releases it. */
static weir_status run(weir_tensor *x, const char *fetch, weir_tensor **out_result) {
  weir_plan *plan;
  weir_token result = {};
  expect_ok(weir_session_prepare(
      session, &(weir_request){x != nullptr, (const char *[]){"x"}, nullptr, 1, &fetch}, &plan));
  weir_status status = weir_plan_run(plan, &x, &result);
  weir_plan_release(plan);
  weir_tensor_release(x);
  if (out_result)
    *out_result = result.tensor;
  else if (!status)
    weir_tensor_release(result.tensor);
  return status;
}

static void expect_fetch(const char *fetch, const char *text) {
  weir_tensor *result;
  expect_ok(run(nullptr, fetch, &result));
  expect_text(result, WEIR_STYLE_PLAIN, text);
}

TEST(check_numerics_counts_the_bad_values_of_a_split_tensor_and_never_copies) {
  given_nodes(
      "[{'name': 'x', 'op': 'Placeholder'},"
      " {'name': 'guard', 'op': 'CheckNumerics', 'inputs': ['x']}]");
  weir_tensor *x = tensor_of(WEIR_FLOAT32, SHAPE(2000, 1000), nullptr), *result;
  expect_ok(run(weir_tensor_retain(x), "guard", &result));
  ck_assert_ptr_eq(result->data, x->data);
  weir_tensor_release(result);
  set_number(x, 2001, -INFINITY);
  set_number(x, x->count - 1, NAN);
  expect_status(
      run(x, "guard", nullptr), WEIR_INVALID_ARGUMENT,
      "guard : Tensor had -Inf and NaN values (2 of 2000000; the first is -inf at [2, 1])");
  finish();
}

TEST(print_sends_its_first_n_lines_of_a_session_as_plain_text) {
  given_nodes(
      "[{'name': 'shown', 'op': 'Print', 'attrs': {'message': 'a\\u001b: ', 'first_n': 2},"
      "  'inputs': [7, [1, 2, 3, 4], ['b\\n']]}]");
  for (int i = 0; i < 3; i++) expect_fetch("shown", "7");
  ck_assert_str_eq(printed, "a\\033: [1 2 3...][b\\n]\na\\033: [1 2 3...][b\\n]\n");
  finish();
}

TEST(a_variable_does_not_follow_the_memory_that_was_fed_to_it) {
  given_nodes(
      "[{'name': 'x', 'op': 'Placeholder'}, {'name': 'v', 'op': 'VariableV2'},"
      " {'name': 'set', 'op': 'Assign', 'inputs': ['v', 'x']},"
      " {'name': 'add', 'op': 'AssignAdd', 'inputs': ['v', [10, 10]]}]");
  float memory[] = {1, 2};
  weir_tensor *x, *earlier;
  expect_ok(weir_tensor_wrap(WEIR_FLOAT32, SHAPE(2), memory, nullptr, nullptr, &x));
  expect_ok(run(x, "^set", nullptr));
  memory[0] = 5;
  expect_ok(run(nullptr, "add", &earlier));
  expect_fetch("add", "[21, 22]");
  expect_text(earlier, WEIR_STYLE_PLAIN, "[11, 12]");
  finish();
}

TEST(references_of_two_dtypes_cannot_share_a_name) {
  given_nodes(
      "[{'name': 'v', 'op': 'VariableV2', 'attrs': {'dtype': 'int8'}},"
      " {'name': 'w', 'op': 'VariableV2', 'attrs': {'shared_name': 'v'}}]");
  expect_ok(run(nullptr, "^v", nullptr));
  expect_status(run(nullptr, "^w", nullptr), WEIR_INVALID_ARGUMENT, "of int8, not of float32");
  finish();
}

TEST(a_stack_that_holds_itself_ends_with_the_session) {
  given_nodes(
      "[{'name': 's', 'op': 'StackV2', 'inputs': [-1], 'attrs': {'elem_type': 'resource'}},"
      " {'name': 'x', 'op': 'Placeholder', 'attrs': {'dtype': 'resource'}},"
      " {'name': 'knot', 'op': 'StackPushV2', 'inputs': ['s', 's']},"
      " {'name': 'push', 'op': 'StackPushV2', 'inputs': ['knot', 'x']}]");
  weir_tensor *x;
  expect_ok(weir_tensor_wrap(WEIR_RESOURCE, nullptr, "", nullptr, nullptr, &x));
  expect_ok(run(weir_tensor_retain(x), "^push", nullptr));
  finish();
  ck_assert_int_eq(x->references, 1);
  weir_tensor_release(x);
}

/* Each version stays alive inside the next, so copying whole lists would take 160 GB. */
TEST(a_list_of_all_its_older_versions_is_small_and_is_freed_without_recursion) {
  weir_set_memory_limit(256 << 20);
  given_nodes(
      "{'functions': {"
      "  'more': {'inputs': ['i', 'old'], 'outputs': ['less'], 'nodes': ["
      "    {'name': 'less', 'op': 'Less', 'inputs': ['i', 200000]}]},"
      "  'step': {'inputs': ['i', 'old'], 'outputs': ['next', 'new'], 'nodes': ["
      "    {'name': 'next', 'op': 'Add', 'inputs': ['i', 1]},"
      "    {'name': 'new', 'op': 'TensorListPushBack', 'inputs': ['old', 'old']}]}},"
      " 'nodes': ["
      "  {'name': 'empty', 'op': 'EmptyTensorList', 'inputs': [-1, -1],"
      "   'attrs': {'element_dtype': 'variant'}},"
      "  {'name': 'loop', 'op': 'While', 'inputs': [0, 'empty'],"
      "   'attrs': {'cond': 'more', 'body': 'step'}},"
      "  {'name': 'length', 'op': 'TensorListLength', 'inputs': ['loop:1']}]}");
  expect_fetch("length", "200000");
  finish();
}

TEST(reserving_a_huge_list_takes_no_memory) {
  weir_set_memory_limit(4 << 20);
  given_nodes(
      "[{'name': 'list', 'op': 'TensorListReserve', 'inputs': [-1, 2147483647]},"
      " {'name': 'set', 'op': 'TensorListSetItem', 'inputs': ['list', 2147483646, [1, 2]]},"
      " {'name': 'get', 'op': 'TensorListGetItem', 'inputs': ['set', 5, -1]}]");
  expect_fetch("get", "[0, 0]");
  finish();
}
