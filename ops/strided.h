/* strided.h: the one routine that moves elements, behind every op that only rearranges them.
 *
 * An op describes its result as a walk over its input. Dimensions that line up are merged as they
 * are added, so a walk that proves contiguous needs no copy at all. */
#ifndef WEIR_OPS_STRIDED_H
#define WEIR_OPS_STRIDED_H

#include "core/vector.h"
#include "ops/axes.h"

/* One dimension of a walk, with its strides in the source and in the target. */
typedef struct weir_stride {
  int64_t size, from, to;
} weir_stride;

/* All in elements, with the innermost dimension first. */
typedef struct weir_walk {
  uint64_t first; /* In the source. It may wrap, as may `count`, only for a walk never taken. */
  uint64_t count;
  int rank;
  weir_stride dims[2 * WEIR_MAX_RANK];
} weir_walk;

static inline void weir_walk_begin(weir_walk *walk) {
  walk->first = 0;
  walk->count = 1;
  walk->rank = 0;
}

/* Adds a dimension outside those so far. The target is dense. */
static inline void weir_walk_add(weir_walk *walk, int64_t size, int64_t stride) {
  if (size == 1) return;
  weir_stride *last = &walk->dims[walk->rank ? walk->rank - 1 : 0];
  if (walk->rank && (uint64_t)stride == (uint64_t)last->size * (uint64_t)last->from)
    last->size = (int64_t)((uint64_t)last->size * (uint64_t)size);
  else
    walk->dims[walk->rank++] = (weir_stride){size, stride, (int64_t)walk->count};
  walk->count *= (uint64_t)size;
}

/* Copies elements of `size` bytes, and uses up the walk. */
weir_status weir_walk_copy(const weir_call *call, weir_walk *walk, size_t size, const void *from,
                           void *to);

/* Transposes a matrix that fits the cache. Its elements have 1, 2, 4 or 8 bytes. */
void weir_turn(void *to, const void *from, int64_t rows, int64_t columns, size_t size);

/* Makes an output of the elements of an input from `first` on. It is a view, unless so small that
 * a copy is quicker. With `first` 0 and every element, this is a reshape. */
weir_status weir_call_part(weir_call *call, int input, int64_t first, const weir_shape *shape,
                           int output);

/* Checks an op's inputs and gives the output's shape, like a shape function. In a run it is also
 * given a walk that has just begun, to describe the output with. Otherwise `walk` is nullptr. */
typedef weir_status weir_rearrangement(const weir_call *call, weir_shape *shape, weir_walk *walk);

weir_status weir_rearrange(weir_call *call, weir_rearrangement *describe);
int64_t weir_rearrangement_cost(const weir_call *call, weir_rearrangement *describe);

/* Makes the three functions of an op that rearranges its first input, and names them. Unless its
 * result may be larger than that input, a small input settles the cost. */
#define WEIR_REARRANGEMENT(describe, may_grow)                                                     \
  static weir_status describe##_shape(const weir_call *call, int output, weir_shape *shape) {      \
    (void)output;                                                                                  \
    return describe(call, shape, nullptr);                                                         \
  }                                                                                                \
  static weir_status describe##_kernel(weir_call *call) { return weir_rearrange(call, describe); } \
  static int64_t describe##_cost(const weir_call *call) {                                          \
    const int64_t count = call->inputs[0]->count;                                                  \
    return (may_grow) || count > 8192 ? weir_rearrangement_cost(call, describe) : count / 8;       \
  }
#define WEIR_REARRANGES(describe) \
  .shape = describe##_shape, .kernel = describe##_kernel, .cost = describe##_cost

/* memcpy, without the call for the short runs where that would be most of the cost. */
WEIR_INLINE void weir_copy_bytes(char *to, const char *from, size_t bytes) {
#define WEIR_COPY_BOTH_ENDS(n) \
  (memcpy(to, from, n), memcpy(to + bytes - (n), from + bytes - (n), n))
  if (bytes > 32)
    memcpy(to, from, bytes);
  else if (bytes >= 16)
    WEIR_COPY_BOTH_ENDS(16);
  else if (bytes >= 8)
    WEIR_COPY_BOTH_ENDS(8);
  else if (bytes >= 4)
    WEIR_COPY_BOTH_ENDS(4);
  else if (bytes >= 2)
    WEIR_COPY_BOTH_ENDS(2);
  else if (bytes)
    *to = *from;
#undef WEIR_COPY_BOTH_ENDS
}

#endif
