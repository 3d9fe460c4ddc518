/* tensor.h: a tensor's layout, for the library's own code.
 *
 * 1. Only a tensor with one reference and storage of its own is written in place.
 * 2. An element of a string tensor is a pointer to a counted string, nullptr when empty. So code
 * that moves elements treats them as plain bytes, and weir_tensor_hold_strings counts them after.
 * 3. An opaque tensor is a scalar whose `data` is an object. Its `release` tells which kind. */
#ifndef WEIR_CORE_TENSOR_H
#define WEIR_CORE_TENSOR_H

#include <stdatomic.h>

#include "core/dtype.h"
#include "core/memory.h"
#include "core/shape.h"

struct weir_tensor {
  atomic_int references;
  weir_dtype dtype;
  int64_t count;
  void *data;
  size_t capacity; /* Bytes of storage after this header, unused if there is a `release`. */
  void (*release)(void *);
  void *context;
  weir_provenance *provenance; /* nullptr for most. */
  bool holds_strings;
  bool is_reference; /* Stands for the variable at `data`; see ops/variable.h. */
  weir_shape shape;
};

enum { WEIR_SMALL_CLASSES = 9 }; /* Of 16, 32, ... 4096 bytes. */

/* Small tensors that one thread has finished with, so that a steady run does not call malloc.
 * All zeros is an empty recycler. Every function here takes nullptr for none. */
typedef struct weir_recycler {
  weir_tensor *spare[WEIR_SMALL_CLASSES]; /* Chained through `context`. */
  int counts[WEIR_SMALL_CLASSES];
} weir_recycler;

/* Makes a tensor whose elements are not set. Storage over 16 bytes is aligned to 64. */
weir_status weir_tensor_allocate(weir_recycler *recycler, weir_dtype dtype, const weir_shape *shape,
                                 weir_tensor **out_tensor);
/* A tensor over the elements of `base` from `first` on, without a copy. */
weir_status weir_tensor_view(weir_recycler *recycler, weir_tensor *base, int64_t first,
                             const weir_shape *shape, weir_tensor **out_tensor);
void weir_tensor_recycle(weir_recycler *recycler, weir_tensor *tensor); /* Releases it. */
void weir_recycler_empty(weir_recycler *recycler);

void weir_provenance_free(weir_provenance *provenance);
weir_status weir_tensor_note_file(weir_tensor *tensor, const char *path, const char *widened_from);
/* After a number that was read has been stored: remembers it if it was too large for a float. */
weir_status weir_tensor_note_overflow(weir_tensor *tensor, int64_t index, double read);

/* For a string tensor that was filled by copying elements. Does nothing to any other. */
void weir_tensor_hold_strings(weir_tensor *tensor);

/* Whether the holder of the one reference may write the elements. */
static inline bool weir_tensor_unshared(const weir_tensor *tensor) {
  return !tensor->release && !tensor->holds_strings &&
         atomic_load_explicit(&tensor->references, memory_order_acquire) == 1;
}

static inline size_t weir_tensor_bytes(const weir_tensor *tensor) {
  return (size_t)tensor->count * weir_dtypes[tensor->dtype].size;
}

#endif
