/* product.h: multiplies matrices of int32, int64, float32 or float64. */
#ifndef WEIR_OPS_PRODUCT_H
#define WEIR_OPS_PRODUCT_H

#include "ops/op.h"

/* A factor, as lines that run along the dimension that is summed over: the rows of the left one,
 * the columns of the right. Distances are in elements. */
typedef struct weir_factor {
  const char *data;
  int64_t lines;
  int64_t across; /* From a line to the next. */
  int64_t along;  /* From an element of a line to the next. */
} weir_factor;

typedef struct weir_product {
  weir_factor left, right;
  int64_t depth; /* The length of a line. */
  weir_dtype dtype;
  char *out;
  int64_t pitch; /* From a row of `out` to the next. */
} weir_product;

weir_status weir_product_run(const weir_call *call, const weir_product *product);
/* Roughly its nanoseconds. */
double weir_product_ns(const weir_product *product);

#endif
