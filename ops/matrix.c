/* matrix.c: the matrix product as an op. Narrow dtypes are multiplied in their widened ones. */
#include "ops/product.h"
#include "ops/tiles.h"

enum { TRANSPOSE_A, TRANSPOSE_B }; /* The first attributes. */

/* Which axis of an input is summed over. */
static int inner_axis(const weir_call *call, int input) {
  return input ? call->node->attrs[TRANSPOSE_B].flag : !call->node->attrs[TRANSPOSE_A].flag;
}

static weir_status product_shape(const weir_call *call, int, weir_shape *shape) {
  int64_t inner[2];
  shape->rank = 2;
  for (int i = 0; i < 2; i++) {
    const weir_shape *factor = &call->inputs[i]->shape;
    const bool known = factor->rank != WEIR_UNKNOWN;
    if (known && factor->rank != 2)
      return WEIR_INVALID("In[%d] is not a matrix. Instead it has shape %s", i,
                          WEIR_SHAPE_TEXT(factor));
    inner[i] = known ? factor->dims[inner_axis(call, i)] : WEIR_UNKNOWN;
    shape->dims[i] = known ? factor->dims[!inner_axis(call, i)] : WEIR_UNKNOWN;
  }
  if (weir_dims_compatible(inner[0], inner[1])) return WEIR_OK;
  return WEIR_INVALID(
      "Matrix size-incompatible: In[0]: %s, In[1]: %s; the dimensions to sum over, "
      "%" PRId64 " and %" PRId64 ", must be equal",
      WEIR_SHAPE_TEXT(&call->inputs[0]->shape), WEIR_SHAPE_TEXT(&call->inputs[1]->shape), inner[0],
      inner[1]);
}

static inline weir_factor factor_of(const weir_tensor *matrix, int inner) {
  const int64_t *dims = matrix->shape.dims;
  return (weir_factor){matrix->data, dims[!inner], inner ? dims[1] : 1, inner ? 1 : dims[1]};
}

static inline weir_product product_of(const weir_call *call, weir_tensor *const *factors) {
  return (weir_product){.left = factor_of(factors[0], inner_axis(call, 0)),
                        .right = factor_of(factors[1], inner_axis(call, 1)),
                        .depth = factors[0]->shape.dims[inner_axis(call, 0)],
                        .dtype = weir_widened(factors[0]->dtype)};
}

static int64_t product_cost(const weir_call *call) {
  if (call->inputs[0]->shape.rank != 2 || call->inputs[1]->shape.rank != 2) return 0;
  const weir_product product = product_of(call, call->inputs);
  const double ns = weir_product_ns(&product);
  return (int64_t)WEIR_MIN(ns, 1e18);
}

static weir_status multiply(const weir_call *call, weir_tensor *const *factors, weir_tensor *out) {
  weir_product product = product_of(call, factors);
  product.out = out->data;
  product.pitch = product.right.lines;
  return weir_product_run(call, &product);
}

/* Leaves in `wide` the two factors and their product, for the caller to release. */
static weir_status multiply_widened(const weir_call *call, weir_tensor **wide) {
  for (int i = 0; i < 2; i++) WEIR_TRY(weir_call_widen(call, call->inputs[i], &wide[i]));
  WEIR_TRY(weir_tensor_allocate(call->services->recycler, wide[0]->dtype, &call->outputs[0]->shape,
                                &wide[2]));
  WEIR_TRY(multiply(call, wide, wide[2]));
  return weir_call_convert(call, call->outputs[0], wide[2]);
}

static weir_status product_kernel(weir_call *call) {
  weir_shape shape;
  WEIR_TRY(product_shape(call, 0, &shape));
  WEIR_TRY(weir_call_allocate(call, 0, &shape));
  const weir_dtype dtype = call->node->dtypes[0];
  if (weir_widened(dtype) == dtype) return multiply(call, call->inputs, call->outputs[0]);
  weir_tensor *wide[3] = {};
  weir_status status = multiply_widened(call, wide);
  for (int i = 0; i < 3; i++) weir_tensor_recycle(call->services->recycler, wide[i]);
  return status;
}

/* ---- With a bias and an activation ---- */

/* Sets `*activation` to nullptr if there is only the bias. */
static weir_status find_activation(const weir_call *call, const weir_elementwise **activation) {
  static const struct {
    const char *name;
    const weir_elementwise *formulas;
  } known[] = {{"Relu", &weir_relu}, {"Tanh", &weir_tanh}, {"Sigmoid", &weir_sigmoid}};
  const weir_attr *fused = weir_call_attr(call, "fused_ops");
  *activation = nullptr;
  if (!fused->count)
    return WEIR_INVALID("fused_ops must name at least one op, such as \"BiasAdd\"");
  for (int i = 0; fused->count > 1 && i < WEIR_LENGTH(known); i++)
    if (!strcmp(fused->items[1].text, known[i].name)) *activation = known[i].formulas;
  const int understood = strcmp(fused->items[0].text, "BiasAdd") ? 0 : *activation ? 2 : 1;
  if (understood == fused->count) return WEIR_OK;
  return weir_fail(WEIR_UNIMPLEMENTED,
                   "Fusion is not implemented: '%s' in fused_ops, which must be BiasAdd and then "
                   "at most one of Relu, Tanh and Sigmoid",
                   fused->items[understood].text);
}

static weir_status fused_shape(const weir_call *call, int output, weir_shape *shape) {
  WEIR_TRY(product_shape(call, output, shape));
  if (call->node->input_count != 3)
    return WEIR_INVALID("Fused MatMul must have one extra argument, the bias, but it has %d",
                        call->node->input_count - 2);
  const weir_shape *bias = &call->inputs[2]->shape;
  if (bias->rank == WEIR_UNKNOWN) return WEIR_OK;
  if (bias->rank != 1 || !weir_dims_compatible(bias->dims[0], shape->dims[1]))
    return WEIR_INVALID(
        "the bias must be a vector as long as a row of the product %s, but it is %s",
        WEIR_SHAPE_TEXT(shape), WEIR_SHAPE_TEXT(bias));
  return WEIR_OK;
}

static weir_status fused_kernel(weir_call *call) {
  const weir_elementwise *activation;
  WEIR_TRY(find_activation(call, &activation));
  WEIR_TRY(fused_shape(call, 0, &(weir_shape){}));
  WEIR_TRY(product_kernel(call));
  weir_tensor *out = call->outputs[0], *bias = call->inputs[2];
  weir_tiles tiles;
  weir_tiles_begin(&tiles, &out->shape);
  weir_tiles_input(&tiles, out, &out->shape);
  weir_tiles_input(&tiles, bias, &bias->shape);
  int result = weir_tiles_step(&tiles, &weir_add, (int[]){0, 1}, 2, out->dtype);
  if (activation) result = weir_tiles_step(&tiles, activation, &result, 1, out->dtype);
  weir_tiles_keep(&tiles, result, out);
  return weir_tiles_run(&tiles, call);
}

#define TRANSPOSES                                                                           \
  [TRANSPOSE_A] = {"transpose_a", WEIR_ATTR_BOOL, "false"}, [TRANSPOSE_B] = {"transpose_b",  \
                                                                             WEIR_ATTR_BOOL, \
                                                                             "false"}

const weir_op weir_matrix_ops[] = {
    {.name = "MatMul",
     .doc = "Multiplies two matrices, either of which may be transposed first.",
     .inputs = {{"a", "T"}, {"b", "T"}},
     .outputs = {{"product", "T"}},
     .attrs = {TRANSPOSES,
               WEIR_TYPE_ATTR("T", WEIR_NUMBERS),
               {"grad_a", WEIR_ATTR_BOOL, "false"},
               {"grad_b", WEIR_ATTR_BOOL, "false"}},
     .shape = product_shape,
     .kernel = product_kernel,
     .cost = product_cost,
     .flags = WEIR_OP_ANY_RANK},
    {.name = "_FusedMatMul",
     .doc = "A MatMul, then the fused_ops: BiasAdd, and perhaps Relu, Tanh or Sigmoid.",
     .inputs = {{"a", "T"}, {"b", "T"}, {"args", "T", "num_args"}},
     .outputs = {{"product", "T"}},
     .attrs = {TRANSPOSES,
               WEIR_TYPE_ATTR("T", WEIR_FLOATS),
               {"num_args", WEIR_ATTR_INT},
               {"fused_ops", WEIR_ATTR_STRING, "[]", .list = true},
               {"epsilon", WEIR_ATTR_FLOAT, "0.0001"},
               {"leakyrelu_alpha", WEIR_ATTR_FLOAT, "0.2"}},
     .shape = fused_shape,
     .kernel = fused_kernel,
     .cost = product_cost,
     .flags = WEIR_OP_ANY_RANK},
    {},
};
