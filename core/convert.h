/* convert.h: gives numbers from outside the dtype that is asked for. Unlike Cast it never changes
 * an integer: floats round, and anything else that would lose its value is an error. */
#ifndef WEIR_CORE_CONVERT_H
#define WEIR_CORE_CONVERT_H

#include "weir.h"

/* Both set one element of an array of numbers or bools. Their errors do not say which. */
weir_status weir_convert_float(weir_dtype dtype, void *data, int64_t index, double value);
weir_status weir_convert_integer(weir_dtype dtype, void *data, int64_t index, int64_t value);

/* Fails unless both dtypes are the same, or both are numbers or bools. */
weir_status weir_check_convertible(weir_dtype from, weir_dtype to);

/* Gives the tensor itself if it has the dtype, or if that is WEIR_NO_DTYPE. */
weir_status weir_tensor_convert(weir_tensor *tensor, weir_dtype dtype, weir_tensor **out_tensor);

#endif
