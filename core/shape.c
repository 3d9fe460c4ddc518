#include "core/shape.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <string.h>

#include "core/status.h"

const weir_shape weir_scalar_shape = {.rank = 0}, weir_unknown_shape = {.rank = WEIR_UNKNOWN};

bool weir_shape_compatible(const weir_shape *a, const weir_shape *b) {
  if (a->rank < 0 || b->rank < 0) return true;
  if (a->rank != b->rank) return false;
  for (int i = 0; i < a->rank; i++)
    if (!weir_dims_compatible(a->dims[i], b->dims[i])) return false;
  return true;
}

bool weir_shape_refine(weir_shape *shape, const weir_shape *other) {
  if (!weir_shape_compatible(shape, other)) return false;
  if (shape->rank < 0) weir_shape_copy(shape, other);
  for (int i = 0; i < other->rank; i++)
    if (shape->dims[i] < 0) shape->dims[i] = other->dims[i];
  return true;
}

void weir_shape_relax(weir_shape *shape, const weir_shape *other) {
  if (shape->rank != other->rank) shape->rank = WEIR_UNKNOWN;
  for (int i = 0; i < shape->rank; i++)
    if (shape->dims[i] != other->dims[i]) shape->dims[i] = WEIR_UNKNOWN;
}

weir_status weir_shape_append(weir_shape *shape, int64_t size) {
  if (shape->rank == WEIR_MAX_RANK)
    return WEIR_INVALID("the rank would pass the limit of %d dimensions", WEIR_MAX_RANK);
  shape->dims[shape->rank++] = size;
  return WEIR_OK;
}

int64_t weir_shape_count(const weir_shape *shape) {
  if (shape->rank < 0) return WEIR_UNKNOWN;
  /* The other dimensions of an empty tensor must have a product too: strides are made of them. */
  int64_t product = 1;
  bool empty = false;
  for (int i = 0; i < shape->rank; i++) {
    if (shape->dims[i] < 0) return WEIR_UNKNOWN;
    if (!shape->dims[i])
      empty = true;
    else if (ckd_mul(&product, product, shape->dims[i]))
      return INT64_MAX;
  }
  return empty ? 0 : product;
}

const char *weir_shape_text(const weir_shape *shape, char *buffer) {
  if (shape->rank < 0) return "<unknown>";
  char *end = stpcpy(buffer, "[");
  for (int i = 0; i < shape->rank; i++) {
    if (i) end = stpcpy(end, ",");
    end = shape->dims[i] < 0 ? stpcpy(end, "?") : end + sprintf(end, "%" PRId64, shape->dims[i]);
  }
  stpcpy(end, "]");
  return buffer;
}
