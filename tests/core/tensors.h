/* tensors.h: small tensors, and their text, for the tests of core. */
#ifndef WEIR_TESTS_CORE_TENSORS_H
#define WEIR_TESTS_CORE_TENSORS_H

#include <stdlib.h>

#include "core/tensor.h"
#include "tests/test.h"

#define SHAPE(...) \
  (&(weir_shape){(int)(sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t)), {__VA_ARGS__}})

static inline void set_number(weir_tensor *tensor, int64_t index, double value) {
  if (weir_dtype_in(tensor->dtype, WEIR_FLOATS))
    weir_store_float(tensor->dtype, tensor->data, index, value);
  else
    weir_store_integer(tensor->dtype, tensor->data, index, (int64_t)value);
}

/* With no values, the elements count from 0. */
static inline weir_tensor *tensor_of(weir_dtype dtype, const weir_shape *shape,
                                     const double *values) {
  weir_tensor *tensor;
  expect_ok(weir_tensor_create(dtype, shape, &tensor));
  for (int64_t i = 0; i < tensor->count; i++) set_number(tensor, i, values ? values[i] : (double)i);
  return tensor;
}

/* Releases the tensor. */
static inline void expect_text(weir_tensor *tensor, weir_style style, const char *expected) {
  char *text;
  size_t length;
  FILE *stream = open_memstream(&text, &length);
  weir_tensor_format(tensor, style, stream);
  fclose(stream);
  ck_assert_str_eq(text, expected);
  free(text);
  weir_tensor_release(tensor);
}

#endif
