#include "core/convert.h"

#include <inttypes.h>
#include <math.h>

#include "core/number.h"
#include "core/tensor.h"

static weir_status refuse(const char *number, weir_dtype dtype) {
  const weir_dtype_traits *traits = &weir_dtypes[dtype];
  return WEIR_INVALID("%s does not fit in %s, which holds whole numbers from %" PRId64
                      " to %" PRId64,
                      number, traits->name, traits->lowest, traits->highest);
}

weir_status weir_convert_float(weir_dtype dtype, void *data, int64_t index, double value) {
  if (weir_dtype_in(dtype, WEIR_FLOATS)) {
    weir_store_float(dtype, data, index, value);
    return WEIR_OK;
  }
  if (value >= -0x1p63 && value < 0x1p63 && value == (double)(int64_t)value)
    return weir_convert_integer(dtype, data, index, (int64_t)value);
  char text[WEIR_NUMBER_SIZE];
  weir_float_text(WEIR_FLOAT64, value, text);
  return refuse(text, dtype);
}

weir_status weir_convert_integer(weir_dtype dtype, void *data, int64_t index, int64_t value) {
  if (weir_dtype_in(dtype, WEIR_FLOATS)) {
    weir_store_float(dtype, data, index, (double)value);
    if (fabs((double)value) < 0x1p53) return WEIR_OK;
    const double stored = weir_load_number(dtype, data, index);
    if (fabs(stored) <= 0x1p63 && stored != 0x1p63 && (int64_t)stored == value) return WEIR_OK;
    return WEIR_INVALID("%s cannot hold the integer %" PRId64 " exactly; use int64, or a float",
                        weir_dtype_name(dtype), value);
  }
  if (value >= weir_dtypes[dtype].lowest && value <= weir_dtypes[dtype].highest) {
    weir_store_integer(dtype, data, index, value);
    return WEIR_OK;
  }
  char text[WEIR_NUMBER_SIZE];
  weir_integer_text(value, text);
  return refuse(text, dtype);
}

weir_status weir_check_convertible(weir_dtype from, weir_dtype to) {
  if (from == to || (from < WEIR_STRING && to < WEIR_STRING)) return WEIR_OK;
  return WEIR_INVALID("expected %s values, but these are %s", weir_dtype_name(to),
                      weir_dtype_name(from));
}

static weir_status convert_elements(const weir_tensor *from, weir_tensor *to) {
  for (int64_t i = 0; i < from->count; i++) {
    weir_status status =
        weir_dtype_in(from->dtype, WEIR_FLOATS)
            ? weir_convert_float(to->dtype, to->data, i, weir_tensor_number(from, i))
            : weir_convert_integer(to->dtype, to->data, i,
                                   weir_load_integer(from->dtype, from->data, i));
    if (status)
      return weir_status_prefix(status, "element %s: ", WEIR_POSITION_TEXT(&from->shape, i));
  }
  return WEIR_OK;
}

weir_status weir_tensor_convert(weir_tensor *tensor, weir_dtype dtype, weir_tensor **out_tensor) {
  *out_tensor = !dtype || dtype == tensor->dtype ? weir_tensor_retain(tensor) : nullptr;
  if (*out_tensor) return WEIR_OK;
  weir_tensor *result;
  WEIR_TRY(weir_check_convertible(tensor->dtype, dtype));
  WEIR_TRY(weir_tensor_allocate(nullptr, dtype, &tensor->shape, &result));
  weir_status status = convert_elements(tensor, result);
  if (status)
    weir_tensor_release(result);
  else
    *out_tensor = result;
  return status;
}
