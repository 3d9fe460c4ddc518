/* op.c: what every op's definition can rely on. */
#include "ops/op.h"

const weir_attr *weir_node_attr(const weir_node *node, const char *name) {
  for (int i = 0; node->op->attrs[i].name; i++)
    if (!strcmp(node->op->attrs[i].name, name)) return &node->attrs[i];
  return nullptr;
}

static const weir_argument *argument_at(const weir_node *node, const weir_argument *argument,
                                        int64_t index) {
  for (; argument[1].name; argument++) {
    const weir_attr *type = weir_node_attr(node, argument->type);
    if (argument->count)
      index -= weir_node_attr(node, argument->count)->integer;
    else /* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): `type` is one of `attrs`. */
      index -= type && node->op->attrs[type - node->attrs].list ? type->count : 1;
    if (index < 0) break;
  }
  return argument;
}

const weir_argument *weir_input_argument(const weir_node *node, int input) {
  return argument_at(node, node->op->inputs, input);
}

const weir_argument *weir_output_argument(const weir_node *node, int output) {
  return argument_at(node, node->op->outputs, output);
}

const char *weir_node_output_name(const weir_node *node, int output) {
  return weir_output_argument(node, output)->name;
}

weir_status weir_call_output(weir_call *call, int output) {
  const weir_op *op = call->node->op;
  if (!op->shape) return weir_fail(WEIR_INTERNAL, "op %s has no shape function", op->name);
  weir_shape shape;
  shape.rank = WEIR_UNKNOWN;
  WEIR_TRY(op->shape(call, output, &shape));
  return weir_call_allocate(call, output, &shape);
}

int64_t weir_call_cost(const weir_call *call) {
  const weir_op *op = call->node->op;
  if (op->flags & WEIR_OP_CHEAP) return 0;
  if (op->cost) return op->cost(call);
  int64_t elements = 0;
  for (int i = 0; i < call->node->input_count; i++) elements += call->inputs[i]->count;
  return elements / 8;
}

weir_status weir_shape_of_input(const weir_call *call, int, weir_shape *shape) {
  weir_shape_copy(shape, &call->inputs[0]->shape);
  return WEIR_OK;
}

weir_status weir_shape_of_scalar(const weir_call *, int, weir_shape *shape) {
  shape->rank = 0;
  return WEIR_OK;
}

weir_status weir_split_never(const weir_call *, int64_t count, double,
                             weir_range_function *function, void *context) {
  function(context, 0, count);
  return WEIR_OK;
}
