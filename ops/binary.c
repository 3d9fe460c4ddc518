/* binary.c: arithmetic on two or more tensors. Integer overflow wraps. */
#include "ops/elementwise.h"
#include "ops/tiles.h"
#include "ops/variant.h"

#define DIFFERENCE (WEIR_WRAPS(x) - WEIR_WRAPS(y))
#define IS_NAN(x) __builtin_isnan(_Generic(x, float: (x), double: (x), default: 0.0F))

WEIR_ELEMENTWISE(weir_add, 2, NUMBER, SAME, WEIR_LIGHT, WEIR_WRAPS(x) + WEIR_WRAPS(y));
WEIR_ELEMENTWISE(weir_subtract, 2, NUMBER, SAME, WEIR_LIGHT, DIFFERENCE);
WEIR_ELEMENTWISE(weir_multiply, 2, NUMBER, SAME, WEIR_LIGHT, WEIR_WRAPS(x) * WEIR_WRAPS(y));
WEIR_ELEMENTWISE(weir_squared_difference, 2, WIDE, SAME, WEIR_LIGHT, (DIFFERENCE) * (DIFFERENCE));
WEIR_ELEMENTWISE(weir_divide_no_nan, 2, FLOAT, SAME, 0.15, y == 0 ? 0 : x / y);
WEIR_ELEMENTWISE(weir_maximum, 2, NUMBER, SAME, WEIR_LIGHT, (x < y) | IS_NAN(y) ? y : x);
WEIR_ELEMENTWISE(weir_minimum, 2, NUMBER, SAME, WEIR_LIGHT, (y < x) | IS_NAN(y) ? y : x);
WEIR_ELEMENTWISE(weir_clip, 3, WIDE, SAME, WEIR_LIGHT, WEIR_MAX(y, WEIR_MIN(z, x)));

/* Adds up as many inputs as a program takes, from `first` on, to the sum so far. */
static weir_status add_some(weir_call *call, const weir_tensor *sum, int first) {
  const int count = WEIR_MIN(call->node->input_count - first, WEIR_MOST_FUSED);
  weir_tiles tiles;
  weir_tiles_begin(&tiles, &sum->shape);
  int total = weir_tiles_input(&tiles, sum, &sum->shape);
  for (int i = 0; i < count; i++) weir_tiles_input(&tiles, call->inputs[first + i], &sum->shape);
  for (int i = 1; i <= count; i++)
    total = weir_tiles_step(&tiles, &weir_add, (int[]){total, i}, 2, sum->dtype);
  weir_tiles_keep(&tiles, total, call->outputs[0]);
  return weir_tiles_run(&tiles, call);
}

static weir_status add_n_kernel(weir_call *call) {
  const int count = call->node->input_count;
  if (count == 1) {
    weir_call_forward(call, 0, 0);
    return WEIR_OK;
  }
  if (call->node->dtypes[0] == WEIR_VARIANT) return weir_variant_sum_kernel(call);
  if (count == 2) return weir_elementwise_kernel(call);
  WEIR_TRY(weir_call_output(call, 0));
  for (int first = 1; first < count; first += WEIR_MOST_FUSED)
    WEIR_TRY(add_some(call, first == 1 ? call->inputs[0] : call->outputs[0], first));
  return WEIR_OK;
}

static int64_t add_n_cost(const weir_call *call) {
  return weir_elementwise_cost(call) * (call->node->input_count - 1);
}

static weir_status clip_shape(const weir_call *call, int output, weir_shape *shape) {
  WEIR_TRY(weir_shape_of_input(call, output, shape));
  for (int i = 1; i < 3; i++) {
    const weir_shape *bound = &call->inputs[i]->shape;
    if (bound->rank && !weir_shape_refine(shape, bound))
      return WEIR_INVALID(
          "clip_value_min and clip_value_max must be either of the same shape as input, or a "
          "scalar. input shape: %s, %s shape: %s",
          WEIR_SHAPE_TEXT(shape), call->node->op->inputs[i].name, WEIR_SHAPE_TEXT(bound));
  }
  return WEIR_OK;
}

static int channel_axis(const weir_call *call) {
  const bool first = !strcmp(weir_call_attr(call, "data_format")->text, "NCHW");
  return first ? 1 : call->inputs[0]->shape.rank - 1;
}

weir_status weir_bias_shape(const weir_call *call, int output, weir_shape *shape) {
  const char *format = weir_call_attr(call, "data_format")->text;
  const weir_shape *bias = &call->inputs[1]->shape;
  if (strcmp(format, "NHWC") != 0 && strcmp(format, "NCHW") != 0)
    return WEIR_INVALID("data_format must be \"NHWC\" or \"NCHW\", but it is \"%s\"", format);
  WEIR_TRY(weir_shape_of_input(call, output, shape));
  if (shape->rank < 2)
    return WEIR_INVALID("Input tensor must be at least 2D: %s", WEIR_SHAPE_TEXT(shape));
  if (bias->rank != 1) return WEIR_INVALID("Biases must be 1D: %s", WEIR_SHAPE_TEXT(bias));
  const int axis = channel_axis(call);
  if (!weir_dims_compatible(shape->dims[axis], bias->dims[0]))
    return WEIR_INVALID(
        "Must provide as many biases as the %s dimension of the input tensor: %s vs. %s",
        axis == shape->rank - 1 ? "last" : "channel", WEIR_SHAPE_TEXT(bias),
        WEIR_SHAPE_TEXT(shape));
  shape->dims[axis] = WEIR_MAX(shape->dims[axis], bias->dims[0]);
  return WEIR_OK;
}

static weir_status bias_kernel(weir_call *call) {
  return weir_elementwise_along(call, 1, channel_axis(call));
}

#define BINARY(name, formulas, dtypes, doc) WEIR_BINARY_OP(name, formulas, dtypes, "T", doc)

const weir_op weir_binary_ops[] = {
    BINARY("Add", weir_add, WEIR_NUMBERS | WEIR_TYPE(WEIR_STRING), "Gives x + y, as AddV2 does."),
    BINARY("AddV2", weir_add, WEIR_NUMBERS, "Gives x + y."),
    {.name = "AddN",
     .doc = "Adds tensors of one shape, from the first to the last.",
     .inputs = {{"inputs", "T", "N"}},
     .outputs = {{"sum", "T"}},
     .attrs = {WEIR_TYPE_ATTR("T", WEIR_NUMBERS | WEIR_TYPE(WEIR_VARIANT)), {"N", WEIR_ATTR_INT}},
     .shape = weir_same_shape,
     .kernel = add_n_kernel,
     .cost = add_n_cost,
     .flags = WEIR_OP_ANY_RANK,
     .elementwise = &weir_add},
    BINARY("Sub", weir_subtract, WEIR_NUMBERS, "Gives x - y."),
    BINARY("Mul", weir_multiply, WEIR_NUMBERS, "Gives x * y."),
    BINARY("Div", weir_divide, WEIR_NUMBERS, "Gives x / y, rounded towards zero for integers."),
    BINARY("RealDiv", weir_divide, WEIR_FLOATS, "Gives x / y."),
    BINARY("DivNoNan", weir_divide_no_nan, WEIR_FLOATS, "Gives x / y, or 0 where y is 0."),
    BINARY("FloorDiv", weir_floor_divide, WEIR_NUMBERS, "Gives x / y, rounded down."),
    BINARY("FloorMod", weir_floor_modulo, WEIR_NUMBERS,
           "Gives the remainder of x / y with the sign of y, as Python's % does."),
    BINARY("Mod", weir_modulo, WEIR_INDICES | WEIR_FLOATS,
           "Gives the remainder of x / y with the sign of x, as C's % does."),
    BINARY("Pow", weir_power, WEIR_SIGNED | WEIR_FLOATS,
           "Raises x to the power y, which for integers must not be negative."),
    BINARY("Maximum", weir_maximum, WEIR_NUMBERS,
           "Gives the greater of x and y, or NaN if one is."),
    BINARY("Minimum", weir_minimum, WEIR_NUMBERS, "Gives the lesser of x and y, or NaN if one is."),
    {.name = "ClipByValue",
     .doc = "Keeps each element between two bounds, each a scalar or of the same shape.",
     .inputs = {{"t", "T"}, {"clip_value_min", "T"}, {"clip_value_max", "T"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_TYPE_ATTR("T", WEIR_NUMBERS)},
     WEIR_COMPUTED_BY(weir_clip, clip_shape, weir_elementwise_kernel)},
    BINARY("SquaredDifference", weir_squared_difference, WEIR_INDICES | WEIR_FLOATS,
           "Gives (x - y) * (x - y)."),
    {.name = "BiasAdd",
     .doc = "Adds a vector along the last axis, or along axis 1 if data_format is NCHW.",
     .inputs = {{"value", "T"}, {"bias", "T"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_TYPE_ATTR("T", WEIR_NUMBERS), {"data_format", WEIR_ATTR_STRING, "\"NHWC\""}},
     WEIR_COMPUTED_BY(weir_add, weir_bias_shape, bias_kernel)},
    {},
};
