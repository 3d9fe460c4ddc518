/* shape.c: the ops that read a tensor's shape or give it another, and never touch its elements. */
#include "ops/strided.h"

static weir_status vector_of_rank(const weir_call *call, int output, weir_shape *shape) {
  shape->rank = 1;
  shape->dims[0] = call->inputs[output]->shape.rank;
  return WEIR_OK;
}

static weir_status output_sizes(weir_call *call, int output, const int64_t *sizes) {
  WEIR_TRY(weir_call_output(call, output));
  weir_tensor *result = call->outputs[output];
  for (int i = 0; i < result->count; i++) {
    if (sizes[i] > weir_dtypes[result->dtype].highest)
      return WEIR_INVALID("the size %" PRId64 " does not fit int32; set out_type to int64",
                          sizes[i]);
    weir_store_integer(result->dtype, result->data, i, sizes[i]);
  }
  return WEIR_OK;
}

static weir_status shape_kernel(weir_call *call) {
  for (int i = 0; i < call->node->output_count; i++)
    WEIR_TRY(output_sizes(call, i, call->inputs[i]->shape.dims));
  return WEIR_OK;
}

static weir_status size_kernel(weir_call *call) {
  return output_sizes(call, 0, &call->inputs[0]->count);
}

static weir_status rank_kernel(weir_call *call) {
  return output_sizes(call, 0, &(int64_t){call->inputs[0]->shape.rank});
}

/* The product of the dimensions that are not zero, and that are not the one at `except`. */
static int64_t nonzero_product(const weir_shape *shape, int except) {
  weir_shape rest = {.rank = 0};
  for (int i = 0; i < shape->rank; i++)
    if (i != except && shape->dims[i]) rest.dims[rest.rank++] = shape->dims[i];
  return weir_shape_count(&rest);
}

static weir_status reshape_shape(const weir_call *call, int, weir_shape *shape) {
  WEIR_TRY(weir_shape_input(call, 1, WEIR_UNKNOWN, shape));
  if (!weir_values_known(call->inputs[1])) return WEIR_OK;
  int open = -1;
  for (int i = 0; i < shape->rank; i++) {
    if (shape->dims[i] >= 0) continue;
    if (open >= 0)
      return WEIR_INVALID("only one size may be -1, but shape[%d] and shape[%d] both are", open, i);
    open = i;
  }
  const weir_shape *from = &call->inputs[0]->shape;
  const int64_t count = weir_shape_count(from);
  if (count < 0) return WEIR_OK;
  if (open >= 0) {
    shape->dims[open] = 1;
    const int64_t rest = weir_shape_count(shape);
    /* When any size would do, TensorFlow leaves the zeros out on both sides. */
    shape->dims[open] =
        rest ? count / rest : nonzero_product(from, -1) / nonzero_product(shape, open);
  }
  if (weir_shape_count(shape) == count) return WEIR_OK;
  if (open >= 0) shape->dims[open] = WEIR_UNKNOWN;
  return WEIR_INVALID("cannot reshape the %" PRId64 " elements of shape %s into shape %s", count,
                      WEIR_SHAPE_TEXT(from), WEIR_SHAPE_TEXT(shape));
}

static weir_status expand_dims_shape(const weir_call *call, int output, weir_shape *shape) {
  const int rank = call->inputs[0]->shape.rank + 1;
  int axis;
  WEIR_TRY(weir_axis_input(call, 1, WEIR_MAX_RANK, rank, &axis));
  if (axis < 0) return weir_shape_of_rank(shape, rank);
  WEIR_TRY(weir_shape_of_input(call, output, shape));
  return weir_shape_insert(shape, axis, 1);
}

static weir_status squeeze_shape(const weir_call *call, int, weir_shape *shape) {
  const weir_shape *from = &call->inputs[0]->shape;
  const weir_attr *chosen = weir_call_attr(call, "squeeze_dims");
  unsigned axes = 0;
  for (int i = 0, axis; i < chosen->count; i++) {
    WEIR_TRY(weir_axis_resolve(chosen->items[i].integer, from->rank, &axis));
    if (!weir_dims_compatible(from->dims[axis], 1))
      return WEIR_INVALID("cannot squeeze axis %d of shape %s: its size is not 1", axis,
                          WEIR_SHAPE_TEXT(from));
    axes |= 1U << axis;
  }
  for (int i = 0; i < from->rank && !chosen->count; i++) {
    if (from->dims[i] < 0) return WEIR_OK;
    if (from->dims[i] == 1) axes |= 1U << i;
  }
  weir_shape_without(shape, from, axes, false);
  return WEIR_OK;
}

static weir_status reshape_kernel(weir_call *call) {
  weir_shape shape;
  WEIR_TRY(call->node->op->shape(call, 0, &shape));
  return weir_call_part(call, 0, 0, &shape, 0);
}

#define READS_SHAPE(shape_function, kernel_function) \
  .shape = (shape_function), .kernel = (kernel_function), .flags = WEIR_OP_CHEAP | WEIR_OP_ANY_RANK

const weir_op weir_shape_ops[] = {
    {.name = "Shape",
     .doc = "Gives the size of each dimension, as a vector.",
     .inputs = {{"input", "T"}},
     .outputs = {{"output", "out_type"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("T"), WEIR_INDEX_ATTR("out_type")},
     READS_SHAPE(vector_of_rank, shape_kernel)},
    {.name = "ShapeN",
     .doc = "Gives the shape of each input.",
     .inputs = {{"input", "T", "N"}},
     .outputs = {{"output", "out_type", "N"}},
     .attrs = {{"N", WEIR_ATTR_INT}, WEIR_ANY_TYPE_ATTR("T"), WEIR_INDEX_ATTR("out_type")},
     READS_SHAPE(vector_of_rank, shape_kernel)},
    {.name = "Size",
     .doc = "Gives the number of elements.",
     .inputs = {{"input", "T"}},
     .outputs = {{"output", "out_type"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("T"), WEIR_INDEX_ATTR("out_type")},
     READS_SHAPE(weir_shape_of_scalar, size_kernel)},
    {.name = "Rank",
     .doc = "Gives the number of dimensions.",
     .inputs = {{"input", "T"}},
     .outputs = {{"output", "int32"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("T")},
     READS_SHAPE(weir_shape_of_scalar, rank_kernel)},
    {.name = "Reshape",
     .doc = "Gives the same elements another shape. One size may be -1, for whatever is left.",
     .inputs = {{"tensor", "T"}, {"shape", "Tshape"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_MOVABLE_ATTR("T"), WEIR_INDEX_ATTR("Tshape")},
     .shape = reshape_shape,
     .kernel = reshape_kernel,
     .flags = WEIR_OP_CHEAP | WEIR_OP_ANY_RANK},
    {.name = "ExpandDims",
     .doc = "Adds a dimension of size 1, which becomes axis dim of the result.",
     .inputs = {{"input", "T"}, {"dim", "Tdim"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_MOVABLE_ATTR("T"), WEIR_INDEX_ATTR("Tdim")},
     .shape = expand_dims_shape,
     .kernel = reshape_kernel,
     .flags = WEIR_OP_CHEAP},
    {.name = "Squeeze",
     .doc = "Drops the dimensions in squeeze_dims or, if that is empty, all those of size 1.",
     .inputs = {{"input", "T"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_MOVABLE_ATTR("T"), {"squeeze_dims", WEIR_ATTR_INT, "[]", .list = true}},
     .shape = squeeze_shape,
     .kernel = reshape_kernel,
     .flags = WEIR_OP_CHEAP},
    {},
};
