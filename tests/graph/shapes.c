/* What weir_plan_shape says, by example and against the runs of generated graphs. */
#include "core/shape.h"

#include <stdlib.h>
#include <string.h>

#include "tests/runtime/generate.h"
#include "tests/runtime/scene.h"

#define X "{'name': 'x', 'op': 'Placeholder', 'attrs': {'dtype': 'float32', 'shape': [2, 3]}},"
#define LOOP(body)                                                                 \
  X "{'name': 'e', 'op': 'Enter', 'inputs': ['x'], 'attrs': {'frame_name': 'f'}}," \
    "{'name': 'm', 'op': 'Merge', 'inputs': ['e', 'n']},"                          \
    "{'name': 'top', 'op': 'Max', 'inputs': ['m']},"                               \
    "{'name': 'p', 'op': 'Less', 'inputs': ['top', 9]},"                           \
    "{'name': 's', 'op': 'Switch', 'inputs': ['m', 'p']},"                         \
    "{'name': 'b', " body                                                          \
    "},"                                                                           \
    "{'name': 'n', 'op': 'NextIteration', 'inputs': ['b']},"                       \
    "{'name': 'y', 'op': 'Exit', 'inputs': ['s:false']}"
#define VARIABLE "{'name': 'v', 'op': 'VariableV2', 'attrs': {'dtype': 'float32', 'shape': [2]}},"

static const struct {
  const char *nodes, *shape;
} examples[] = {
    {X "{'name': 'y', 'op': 'Sum', 'inputs': ['x', 0]}", "[3]"},
    {X "{'name': 's', 'op': 'Shape', 'inputs': ['x']},"
       "{'name': 'u', 'op': 'Unpack', 'inputs': ['s'], 'attrs': {'num': 2}},"
       "{'name': 'n', 'op': 'Mul', 'inputs': ['u:1', 2]},"
       "{'name': 'p', 'op': 'Pack', 'inputs': ['n', 'u:0']},"
       "{'name': 'y', 'op': 'Fill', 'inputs': ['p', 1.5]}",
     "[6,2]"},
    {X "{'name': 'c', 'op': 'Const', 'attrs': {'value': [[1, 2, 3]]}},"
       "{'name': 'y', 'op': 'Merge', 'inputs': ['x', 'c']}",
     "[?,3]"},
    {LOOP("'op': 'Add', 'inputs': ['s:true', 1]"), "[2,3]"},
    {LOOP("'op': 'ConcatV2', 'inputs': ['s:true', 's:true', 0]"), "[?,3]"},
    {LOOP("'op': 'Sum', 'inputs': ['s:true', 0]"), "<unknown>"},
    {VARIABLE "{'name': 'y', 'op': 'Neg', 'inputs': ['v']}", "[2]"},
    {VARIABLE
     "{'name': 'y', 'op': 'Neg', 'inputs': ['v']},"
     "{'name': 'a', 'op': 'Assign', 'inputs': ['v', 1], 'attrs': {'validate_shape': false}}",
     "<unknown>"},
    {X "{'name': 'y', 'op': 'MatMul', 'inputs': ['x', 'x']}", "<unknown>"},
};

TEST_EACH(a_shape_is_as_much_as_holds_in_every_run, sizeof examples / sizeof *examples) {
  char json[2048];
  snprintf(json, sizeof json, "{'fetch': ['y'], 'nodes': [%s]}", examples[_i].nodes);
  scene played = given_scene(given_graph(json), &(weir_options){});
  weir_shape shape;
  expect_ok(weir_plan_shape(played.plan, node_named(&played, "y"), 0, &shape));
  ck_assert_str_eq(WEIR_SHAPE_TEXT(&shape), examples[_i].shape);
  expect_status(weir_plan_shape(played.plan, node_named(&played, "y"), 2, &shape),
                WEIR_INVALID_ARGUMENT, "has no output 2");
  end_scene(&played);
}

typedef struct {
  scene played;
  int known; /* Outputs of which the rank was foretold. */
} witness;

static weir_status compare(weir_run *, const weir_event *event, void *context) {
  witness *self = context;
  for (int i = 0; event->kind == WEIR_EVENT_FIRED && i < event->node->output_count; i++) {
    const weir_tensor *tensor = event->outputs[i].tensor;
    weir_shape shape;
    WEIR_TRY(weir_plan_shape(self->played.plan, event->node, i, &shape));
    if (!tensor || weir_tensor_dtype(tensor) == WEIR_RESOURCE) continue;
    if (!weir_shape_compatible(&shape, weir_tensor_shape(tensor)))
      ck_abort_msg("%s is not %s", event->node->name, WEIR_SHAPE_TEXT(&shape));
    self->known += shape.rank >= 0;
  }
  return WEIR_OK;
}

TEST(no_run_of_a_generated_graph_contradicts_a_shape) {
  witness seen = {};
  for (recipe made = {1, 4, true}; made.seed <= 300; made.seed++) {
    char *json = generate_graph(made);
    seen.played =
        given_scene(given_graph(json), &(weir_options){.observe = compare, .context = &seen});
    weir_status_free(run_scene(&seen.played));
    end_scene(&seen.played);
    free(json);
  }
  ck_assert_int_gt(seen.known, 1000);
}
