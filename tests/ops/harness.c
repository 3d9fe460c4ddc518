/* harness.c: stands in for the runtime around one kernel. */
#include "tests/ops/harness.h"

#include <stdlib.h>

#include "core/convert.h"

static WEIR_LIST(weir_tensor *) kept;
static int pieces;

[[gnu::destructor]] static void release_kept() {
  while (kept.count) weir_tensor_release(kept.items[--kept.count]);
  weir_free(kept.items);
}

static weir_tensor *keep(weir_tensor *tensor) {
  expect_ok(WEIR_ROOM(&kept));
  return kept.items[kept.count++] = tensor;
}

/* Backwards, so that no range can rely on the one before it. */
static weir_status split(const weir_call *, int64_t count, double, weir_range_function *function,
                         void *context) {
  for (int piece = pieces; piece > 0; piece--) {
    const int64_t begin = count * (piece - 1) / pieces, end = count * piece / pieces;
    if (begin < end) function(context, begin, end);
  }
  return WEIR_OK;
}

/* Valid until the next. */
static weir_call *call_of(trial *test) {
  static const weir_services services = {.split = split};
  static weir_attr attrs[WEIR_MAX_ATTRS];
  static weir_dtype dtypes[WEIR_LENGTH(test->outputs)];
  static weir_node node;
  static weir_call call;
  node = (weir_node){.name = "trial", .attrs = attrs, .dtypes = dtypes};
  node.output_count = WEIR_MAX(test->output_count, 1);
  expect_ok(weir_op_find(test->op, &node.op));
  while (test->inputs[node.input_count]) node.input_count++;
  for (int i = 0; i < WEIR_LENGTH(dtypes); i++)
    dtypes[i] = test->dtype ? test->dtype : test->inputs[0]->dtype;
  memset(attrs, 0, sizeof attrs);
  for (int i = 0; i < WEIR_LENGTH(test->attrs) && test->attrs[i].name; i++) {
    const ptrdiff_t index = weir_node_attr(&node, test->attrs[i].name) - attrs;
    if (node.op->attrs[index].kind == WEIR_ATTR_BOOL)
      attrs[index].flag = test->attrs[i].value;
    else
      attrs[index].integer = test->attrs[i].value;
  }
  pieces = test->pieces ? test->pieces : 3;
  call = (weir_call){&node, test->inputs, test->outputs, .services = &services};
  return &call;
}

weir_status trial_run(trial *test) {
  weir_call *call = call_of(test);
  weir_call_cost(call); /* As the runtime does, before anything has checked the inputs. */
  weir_status status = call->node->op->kernel(call);
  for (int i = 0; i < call->node->output_count; i++) keep(test->outputs[i]);
  return status;
}

weir_tensor *trial_output(trial test) {
  expect_ok(trial_run(&test));
  return test.outputs[0];
}

int64_t trial_cost(trial test) { return weir_call_cost(call_of(&test)); }

const char *trial_shape(trial test) {
  static char text[512];
  const weir_call *call = call_of(&test);
  weir_shape shape = weir_unknown_shape;
  weir_status status = call->node->op->shape(call, 0, &shape);
  snprintf(text, sizeof text, "%s", status ? status->message : WEIR_SHAPE_TEXT(&shape));
  weir_status_free(status);
  return text;
}

int64_t random_below(int64_t limit) {
  static unsigned short state[3];
  return nrand48(state) % limit;
}

weir_tensor *zeros_of(weir_dtype dtype, const weir_shape *shape) {
  weir_tensor *tensor;
  expect_ok(weir_tensor_create(dtype, shape, &tensor));
  return keep(tensor);
}

weir_tensor *random_tensor(weir_dtype dtype, const weir_shape *shape) {
  weir_tensor *tensor = zeros_of(dtype, shape);
  const int64_t lowest = dtype == WEIR_BOOL || dtype == WEIR_UINT8 ? 0 : -100;
  for (int64_t i = 0; i < tensor->count; i++) {
    const int64_t value = lowest + random_below(dtype == WEIR_BOOL ? 2 : 201);
    weir_status status = weir_convert_integer(dtype, tensor->data, i, value);
    if (status) expect_ok(status);
  }
  return tensor;
}

weir_shape random_shape() {
  static const int64_t sizes[] = {1, 1, 2, 2, 3, 4, 5, 8, 17, 32, 33, 70, 131, 1100, 17000};
  weir_shape shape;
  do {
    shape.rank = 1 + (int)random_below(5);
    for (int i = 0; i < shape.rank; i++) shape.dims[i] = sizes[random_below(WEIR_LENGTH(sizes))];
  } while (weir_shape_count(&shape) > 60000);
  return shape;
}

weir_tensor *index_vector(const int64_t *values, int count) {
  weir_tensor *tensor = zeros_of(WEIR_INT64, DIMS(count));
  memcpy(tensor->data, values, weir_tensor_bytes(tensor));
  return tensor;
}

weir_tensor *index_scalar(int64_t value) {
  weir_tensor *tensor = zeros_of(WEIR_INT32, nullptr);
  weir_store_integer(WEIR_INT32, tensor->data, 0, value);
  return tensor;
}

weir_tensor *unknown_tensor(weir_dtype dtype, const weir_shape *shape) {
  weir_tensor *tensor = zeros_of(dtype, nullptr);
  tensor->shape = *shape;
  tensor->count = weir_shape_count(shape);
  tensor->data = nullptr;
  return tensor;
}
