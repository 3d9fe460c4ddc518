/* gradient.c: the ops that TensorFlow's automatic differentiation adds to a graph. */
#include "ops/elementwise.h"

/* A product and not a choice, so that a gradient of NaN or infinity is never hidden. */
WEIR_ELEMENTWISE(weir_relu_gradient, 2, WIDE, SAME, WEIR_LIGHT, (y > 0) * x);
WEIR_ELEMENTWISE(weir_tanh_gradient, 2, FLOAT, SAME, WEIR_LIGHT, (1 - x * x) * y);
WEIR_ELEMENTWISE(weir_sigmoid_gradient, 2, FLOAT, SAME, WEIR_LIGHT, (1 - x) * (x * y));

/* As in TensorFlow, a dy that is no scalar need only have as many elements as y. */
static weir_status activation_shape(const weir_call *call, int output, weir_shape *shape) {
  const weir_shape *y = &call->inputs[0]->shape, *dy = &call->inputs[1]->shape;
  if (!weir_dims_compatible(weir_shape_count(y), weir_shape_count(dy)) || !y->rank != !dy->rank)
    return WEIR_INVALID(
        "The two arguments to a cwise op must have same number of elements, got %s and %s",
        WEIR_SHAPE_TEXT(y), WEIR_SHAPE_TEXT(dy));
  return weir_shape_of_input(call, output, shape);
}

static weir_status read_shape(const weir_tensor *tensor, weir_shape *shape) {
  shape->rank = 0;
  for (int64_t i = 0; i < tensor->count; i++) {
    const int64_t size = weir_load_integer(tensor->dtype, tensor->data, i);
    if (size < 0) return WEIR_INVALID("a dimension cannot be negative, but one is %" PRId64, size);
    WEIR_TRY(weir_shape_append(shape, size));
  }
  return WEIR_OK;
}

/* Lists, as the dimensions of `axes`, those along which one of the two inputs was broadcast. */
static weir_status broadcast_axes(const weir_call *call, int input, weir_shape *axes) {
  weir_shape shapes[2];
  for (int i = 0; i < 2; i++) WEIR_TRY(read_shape(call->inputs[i], &shapes[i]));
  weir_shape whole = shapes[0];
  if (!weir_shape_broadcast(&whole, &shapes[1]))
    return WEIR_INVALID("Incompatible shapes: %s vs. %s", WEIR_SHAPE_TEXT(&shapes[0]),
                        WEIR_SHAPE_TEXT(&shapes[1]));
  axes->rank = 0;
  if (weir_shape_equal(&shapes[0], &shapes[1])) return WEIR_OK;
  const int missing = whole.rank - shapes[input].rank;
  for (int axis = 0; axis < whole.rank; axis++)
    if (axis < missing || shapes[input].dims[axis - missing] == 1) axes->dims[axes->rank++] = axis;
  return WEIR_OK;
}

static weir_status axes_shape(const weir_call *call, int output, weir_shape *shape) {
  for (int i = 0; i < 2; i++)
    if (call->inputs[i]->shape.rank != 1)
      return WEIR_INVALID("In[%d] must be a vector, but it has shape %s", i,
                          WEIR_SHAPE_TEXT(&call->inputs[i]->shape));
  weir_shape axes = {WEIR_UNKNOWN};
  if (call->inputs[0]->data && call->inputs[1]->data) WEIR_TRY(broadcast_axes(call, output, &axes));
  *shape = (weir_shape){1, {axes.rank}};
  return WEIR_OK;
}

static weir_status axes_kernel(weir_call *call) {
  for (int output = 0; output < 2; output++) {
    weir_shape axes = {};
    WEIR_TRY(weir_call_output(call, output));
    WEIR_TRY(broadcast_axes(call, output, &axes));
    for (int i = 0; i < axes.rank; i++)
      weir_store_integer(call->node->dtypes[output], call->outputs[output]->data, i, axes.dims[i]);
  }
  return WEIR_OK;
}

#define ACTIVATION_GRADIENT(op_name, formulas, text) \
  {.name = (op_name),                                \
   .doc = (text),                                    \
   .inputs = {{"y", "T"}, {"dy", "T"}},              \
   .outputs = {{"z", "T"}},                          \
   .attrs = {WEIR_TYPE_ATTR("T", WEIR_FLOATS)},      \
   WEIR_COMPUTED_BY(formulas, activation_shape, weir_elementwise_kernel)}

const weir_op weir_gradient_ops[] = {
    {.name = "BroadcastGradientArgs",
     .doc = "Given two shapes, lists for each the axes to sum over to undo their broadcasting.",
     .inputs = {{"s0", "T"}, {"s1", "T"}},
     .outputs = {{"r0", "T"}, {"r1", "T"}},
     .attrs = {WEIR_INDEX_ATTR("T")},
     .shape = axes_shape,
     .kernel = axes_kernel,
     .flags = WEIR_OP_CHEAP},
    {.name = "ReluGrad",
     .doc = "Multiplies the gradients by 1 where the features are positive, and by 0 elsewhere.",
     .inputs = {{"gradients", "T"}, {"features", "T"}},
     .outputs = {{"backprops", "T"}},
     .attrs = {WEIR_TYPE_ATTR("T", WEIR_NUMBERS)},
     WEIR_COMPUTED_BY(weir_relu_gradient, weir_same_shape, weir_elementwise_kernel)},
    ACTIVATION_GRADIENT("TanhGrad", weir_tanh_gradient,
                        "Gives dy * (1 - y * y), where y is the result of a Tanh."),
    ACTIVATION_GRADIENT("SigmoidGrad", weir_sigmoid_gradient,
                        "Gives dy * y * (1 - y), where y is the result of a Sigmoid."),
    {},
};
