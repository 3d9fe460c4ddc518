/* axes.h: reading the axes, sizes and indices that ops take as inputs.
 *
 * These serve shape functions, so a dimension may be unknown and an input's data may be nullptr. */
#ifndef WEIR_OPS_AXES_H
#define WEIR_OPS_AXES_H

#include "ops/op.h"

/* The dtypes whose elements can be moved as bytes. */
#define WEIR_MOVABLE (WEIR_NUMBERS | WEIR_TYPE(WEIR_BOOL) | WEIR_TYPE(WEIR_STRING))
#define WEIR_MOVABLE_ATTR(name) WEIR_TYPE_ATTR(name, WEIR_MOVABLE)

static inline int64_t weir_index_at(const weir_tensor *indices, int64_t at) {
  return indices->dtype == WEIR_INT32 ? ((const int32_t *)indices->data)[at]
                                      : weir_load_integer(indices->dtype, indices->data, at);
}

/* Whether the elements can be read, as they always can in a run. */
static inline bool weir_values_known(const weir_tensor *tensor) {
  return tensor->data || !weir_shape_count(&tensor->shape);
}

/* The product of the dimensions from `begin` up to `end`, of a tensor that exists. */
static inline int64_t weir_dims_product(const weir_shape *shape, int begin, int end) {
  int64_t product = 1;
  for (int i = begin; i < end; i++) product *= shape->dims[i];
  return product;
}

/* Turns an axis that may count from the end into one that does not. */
static inline weir_status weir_axis_resolve(int64_t given, int rank, int *axis) {
  *axis = 0;
  if (given < -rank || given >= rank)
    return WEIR_INVALID("axis %" PRId64 " is out of range: for rank %d it must be in [%d, %d)",
                        given, rank, -rank, rank);
  *axis = (int)(given < 0 ? given + rank : given);
  return WEIR_OK;
}

/* An error that says what the input must be, such as "a scalar", and what shape it has. */
[[gnu::returns_nonnull, gnu::cold]] weir_status weir_bad_input_shape(const weir_call *call,
                                                                     int input, const char *wanted);

/* Fails if the input is sure not to have one element, or has a rank over `most_rank`. */
static inline weir_status weir_expect_single(const weir_call *call, int input, int most_rank) {
  const weir_shape *shape = &call->inputs[input]->shape;
  if (shape->rank <= 0 ||
      (shape->rank <= most_rank && weir_dims_compatible(weir_shape_count(shape), 1)))
    return WEIR_OK;
  return weir_bad_input_shape(call, input, "a scalar");
}

/* Resolves an input that holds one axis. Gives WEIR_UNKNOWN if its value is not known. */
static inline weir_status weir_axis_input(const weir_call *call, int input, int most_rank, int rank,
                                          int *axis) {
  *axis = WEIR_UNKNOWN;
  WEIR_TRY(weir_expect_single(call, input, most_rank));
  if (!call->inputs[input]->data) return WEIR_OK;
  return weir_axis_resolve(weir_index_at(call->inputs[input], 0), rank, axis);
}

/* Fails unless the input can be a vector with one element for each of `rank` dimensions. */
weir_status weir_expect_one_per_dimension(const weir_call *call, int input, int rank);

/* Reads an input that spells a shape, where a scalar stands for a vector of one. Sizes below
 * `lowest` are refused. */
weir_status weir_shape_input(const weir_call *call, int input, int64_t lowest, weir_shape *shape);

/* Sets the rank, which may be unknown, and makes every dimension unknown. */
weir_status weir_shape_of_rank(weir_shape *shape, int64_t rank);
/* Adds a dimension before `axis`. */
weir_status weir_shape_insert(weir_shape *shape, int axis, int64_t size);

/* `from` less the dimensions in a set of axes, or with 1 for each if `keep`. */
static inline void weir_shape_without(weir_shape *shape, const weir_shape *from, unsigned axes,
                                      bool keep) {
  int rank = 0;
  for (int i = 0; i < from->rank; i++) {
    const bool chosen = axes >> i & 1;
    if (keep || !chosen) shape->dims[rank++] = chosen ? 1 : from->dims[i];
  }
  shape->rank = rank;
}

/* For an op whose work is to write its first output. */
int64_t weir_cost_of_output(const weir_call *call);

#endif
