/* add_op.c: adds an op, by the same kind of definition that the built-in ops have.
 *
 *   [-2, 0, 3] --> LeakyRelu(alpha = 0.25) --> y
 *
 *   cc add_op.c $(pkg-config --cflags --libs weir) */
#include <stdlib.h>
#include <weir.h>

static weir_status leaky_relu_shape(const weir_call *call, int, weir_shape *shape) {
  *shape = *weir_tensor_shape(call->inputs[0]);
  return WEIR_OK;
}

static weir_status leaky_relu_kernel(weir_call *call) {
  WEIR_TRY(weir_call_output(call, 0));
  const float alpha = (float)weir_node_attr(call->node, "alpha")->real;
  const float *in = weir_tensor_data(call->inputs[0]);
  float *out = weir_tensor_data(call->outputs[0]);
  const int64_t count = weir_tensor_count(call->inputs[0]);
  for (int64_t i = 0; i < count; i++) out[i] = in[i] < 0 ? alpha * in[i] : in[i];
  return WEIR_OK;
}

/* In nanoseconds. It decides whether the call is worth a trip to the pool. */
static int64_t leaky_relu_cost(const weir_call *call) {
  return weir_tensor_count(call->inputs[0]) / 4;
}

static const weir_op leaky_relu = {
    .name = "LeakyRelu",
    .doc = "Scales the negative elements by alpha.",
    .inputs = {{"features", "float32"}},
    .outputs = {{"activations", "float32"}},
    .attrs = {{"alpha", WEIR_ATTR_FLOAT, "0.2"}},
    .shape = leaky_relu_shape,
    .kernel = leaky_relu_kernel,
    .cost = leaky_relu_cost,
};

static void check(weir_status status) {
  if (!status) return;
  fprintf(stderr, "%s: %s\n", weir_code_name(status->code), status->message);
  exit(1);
}

int main() {
  weir_graph *graph;
  weir_session *session;
  weir_plan *plan;
  weir_token y;
  check(weir_op_register(&leaky_relu));
  check(
      weir_graph_parse("[{\"name\": \"y\", \"op\": \"LeakyRelu\", \"inputs\": [[-2, 0, 3]],"
                       "  \"attrs\": {\"alpha\": 0.25}}]",
                       nullptr, &graph));
  check(weir_session_create(graph, &(weir_options){}, &session));
  check(weir_session_prepare(session, weir_graph_request(graph), &plan));
  check(weir_plan_run(plan, nullptr, &y));
  weir_tensor_format(y.tensor, WEIR_STYLE_ROWS, stdout);
  putchar('\n');

  weir_tensor_release(y.tensor);
  weir_plan_release(plan);
  weir_session_destroy(session);
  weir_graph_destroy(graph);
  return 0;
}
