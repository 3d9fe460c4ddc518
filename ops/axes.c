/* axes.c: checks on the axes and sizes that ops take as inputs, and shapes made from them. */
#include "ops/axes.h"

static const char *input_name(const weir_call *call, int input) {
  return weir_input_argument(call->node, input)->name;
}

weir_status weir_bad_input_shape(const weir_call *call, int input, const char *wanted) {
  return WEIR_INVALID("'%s' must be %s, but it has shape %s", input_name(call, input), wanted,
                      WEIR_SHAPE_TEXT(&call->inputs[input]->shape));
}

weir_status weir_expect_one_per_dimension(const weir_call *call, int input, int rank) {
  const weir_shape *shape = &call->inputs[input]->shape;
  if (shape->rank == 1 && weir_dims_compatible(shape->dims[0], rank)) return WEIR_OK;
  return WEIR_INVALID(
      "'%s' must have shape [%d], one element for each dimension of the input, but it has shape %s",
      input_name(call, input), rank, WEIR_SHAPE_TEXT(shape));
}

weir_status weir_shape_of_rank(weir_shape *shape, int64_t rank) {
  if (rank > WEIR_MAX_RANK)
    return WEIR_INVALID("rank %" PRId64 " is past the limit of %d dimensions", rank, WEIR_MAX_RANK);
  shape->rank = (int)rank;
  for (int i = 0; i < rank; i++) shape->dims[i] = WEIR_UNKNOWN;
  return WEIR_OK;
}

weir_status weir_shape_input(const weir_call *call, int input, int64_t lowest, weir_shape *shape) {
  const weir_tensor *sizes = call->inputs[input];
  if (sizes->shape.rank > 1) return weir_bad_input_shape(call, input, "a vector");
  const int64_t rank = weir_shape_count(&sizes->shape);
  if (!sizes->data || rank > WEIR_MAX_RANK) return weir_shape_of_rank(shape, rank);
  shape->rank = (int)rank;
  for (int i = 0; i < rank; i++)
    if ((shape->dims[i] = weir_index_at(sizes, i)) < lowest)
      return WEIR_INVALID("%s[%d] is %" PRId64 ", but a size must be at least %" PRId64,
                          input_name(call, input), i, shape->dims[i], lowest);
  return WEIR_OK;
}

weir_status weir_shape_insert(weir_shape *shape, int axis, int64_t size) {
  WEIR_TRY(weir_shape_append(shape, size));
  for (int i = shape->rank - 1; i > axis; i--) {
    shape->dims[i] = shape->dims[i - 1];
    shape->dims[i - 1] = size;
  }
  return WEIR_OK;
}

int64_t weir_cost_of_output(const weir_call *call) {
  weir_shape shape;
  shape.rank = WEIR_UNKNOWN;
  weir_status status = call->node->op->shape(call, 0, &shape);
  if (!status) return weir_shape_count(&shape) / 8;
  weir_status_free(status); /* The kernel will find it again, at once. */
  return 0;
}
