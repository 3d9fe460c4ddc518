/* shape.h: shapes, which may be partly unknown. */
#ifndef WEIR_CORE_SHAPE_H
#define WEIR_CORE_SHAPE_H

#include "weir.h"

extern const weir_shape weir_scalar_shape, weir_unknown_shape;

/* Copies no more than the rank needs. */
static inline void weir_shape_copy(weir_shape *to, const weir_shape *from) {
  to->rank = from->rank;
  to->dims[0] = from->dims[0];
  to->dims[1] = from->dims[1];
  for (int i = 2; i < from->rank; i++) to->dims[i] = from->dims[i];
}

static inline bool weir_shape_equal(const weir_shape *a, const weir_shape *b) {
  if (a->rank != b->rank) return false;
  for (int i = 0; i < a->rank; i++)
    if (a->dims[i] != b->dims[i]) return false;
  return true;
}

static inline bool weir_dims_compatible(int64_t a, int64_t b) { return a == b || a < 0 || b < 0; }

/* Whether one tensor could have both. */
bool weir_shape_compatible(const weir_shape *a, const weir_shape *b);
/* Adds what `other` knows to `shape`. False, with `shape` untouched, if they disagree. */
bool weir_shape_refine(weir_shape *shape, const weir_shape *other);
/* Keeps in `shape` only what is also true of `other`. */
void weir_shape_relax(weir_shape *shape, const weir_shape *other);
/* Adds a last dimension, or fails at WEIR_MAX_RANK. */
weir_status weir_shape_append(weir_shape *shape, int64_t size);
/* The elements, or WEIR_UNKNOWN. INT64_MAX stands for more than can be counted. */
int64_t weir_shape_count(const weir_shape *shape);

/* "[2,?]", "[]" or "<unknown>", as TensorFlow's messages have it. Lasts to the end of the block. */
#define WEIR_SHAPE_TEXT(shape) weir_shape_text(shape, (char[WEIR_MAX_RANK * 21 + 3]){})
const char *weir_shape_text(const weir_shape *shape, char *buffer);

#endif
