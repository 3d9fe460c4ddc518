/* bulk.h: conversions and exponentials of plain arrays, an element at a time. */
#ifndef WEIR_OPS_BULK_H
#define WEIR_OPS_BULK_H

#include <math.h>

#include "core/dtype.h"

/* Both dtypes are floats, or neither is. */
static inline void weir_cast_elements(weir_dtype to, void *out, weir_dtype from, const void *in,
                                      int64_t count) {
  for (int64_t i = 0; i < count; i++)
    if (weir_dtype_in(to, WEIR_FLOATS))
      weir_store_float(to, out, i, weir_load_number(from, in, i));
    else
      weir_store_integer(to, out, i, weir_load_integer(from, in, i));
}

static inline void weir_exp_elements(weir_dtype dtype, void *data, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    weir_store_float(dtype, data, i, exp(weir_load_number(dtype, data, i)));
}

#endif
