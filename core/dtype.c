#include "core/dtype.h"

const weir_dtype_traits weir_dtypes[WEIR_DTYPE_COUNT] = {
    [WEIR_NO_DTYPE] = {"unknown", "invalid", 0, 0, 0},
    [WEIR_BOOL] = {"bool", "bool", 1, 0, 1},
    [WEIR_INT8] = {"int8", "int8", 1, INT8_MIN, INT8_MAX},
    [WEIR_INT16] = {"int16", "int16", 2, INT16_MIN, INT16_MAX},
    [WEIR_INT32] = {"int32", "int32", 4, INT32_MIN, INT32_MAX},
    [WEIR_INT64] = {"int64", "int64", 8, INT64_MIN, INT64_MAX},
    [WEIR_UINT8] = {"uint8", "uint8", 1, 0, UINT8_MAX},
    [WEIR_FLOAT16] = {"float16", "half", 2, 0, 0},
    [WEIR_BFLOAT16] = {"bfloat16", "bfloat16", 2, 0, 0},
    [WEIR_FLOAT32] = {"float32", "float", 4, 0, 0},
    [WEIR_FLOAT64] = {"float64", "double", 8, 0, 0},
    [WEIR_STRING] = {"string", "string", sizeof(void *), 0, 0},
    [WEIR_RESOURCE] = {"resource", "resource", 0, 0, 0},
    [WEIR_VARIANT] = {"variant", "variant", 0, 0, 0},
};

const char *weir_dtype_name(weir_dtype dtype) { return weir_dtypes[dtype].name; }
size_t weir_dtype_size(weir_dtype dtype) { return weir_dtypes[dtype].size; }

/* Not strcasecmp, for which "I" is no capital "i" in Turkish. */
static bool in_capitals(const char *capitals, const char *name) {
  for (; *name; name++, capitals++)
    if (*capitals != (*name >= 'a' ? *name - ('a' - 'A') : *name)) return false;
  return !*capitals;
}

weir_dtype weir_dtype_named(const char *name) {
  const bool prefixed = !strncmp(name, "DT_", 3);
  for (weir_dtype dtype = WEIR_BOOL; dtype < WEIR_DTYPE_COUNT; dtype++) {
    const weir_dtype_traits *traits = &weir_dtypes[dtype];
    if (prefixed ? in_capitals(name + 3, traits->tensorflow_name)
                 : !strcmp(name, traits->name) || !strcmp(name, traits->tensorflow_name))
      return dtype;
  }
  return WEIR_NO_DTYPE;
}

double weir_load_number(weir_dtype dtype, const void *data, int64_t index) {
  switch (dtype) {
    case WEIR_FLOAT16: return weir_widen_float16(((const uint16_t *)data)[index]);
    case WEIR_BFLOAT16: return weir_widen_bfloat16(((const uint16_t *)data)[index]);
    case WEIR_FLOAT32: return ((const float *)data)[index];
    case WEIR_FLOAT64: return ((const double *)data)[index];
    default: return (double)weir_load_integer(dtype, data, index);
  }
}

void weir_store_float(weir_dtype dtype, void *data, int64_t index, double value) {
  switch (dtype) {
    case WEIR_FLOAT16: ((uint16_t *)data)[index] = weir_narrow_float16((float)value); break;
    case WEIR_BFLOAT16: ((uint16_t *)data)[index] = weir_narrow_bfloat16((float)value); break;
    case WEIR_FLOAT32: ((float *)data)[index] = (float)value; break;
    default: ((double *)data)[index] = value;
  }
}

int64_t weir_load_integer(weir_dtype dtype, const void *data, int64_t index) {
  switch (dtype) {
    case WEIR_INT8: return ((const int8_t *)data)[index];
    case WEIR_INT16: return ((const int16_t *)data)[index];
    case WEIR_INT32: return ((const int32_t *)data)[index];
    case WEIR_INT64: return ((const int64_t *)data)[index];
    default: return ((const uint8_t *)data)[index];
  }
}

void weir_store_integer(weir_dtype dtype, void *data, int64_t index, int64_t value) {
  switch (dtype) {
    case WEIR_INT16: ((int16_t *)data)[index] = (int16_t)value; break;
    case WEIR_INT32: ((int32_t *)data)[index] = (int32_t)value; break;
    case WEIR_INT64: ((int64_t *)data)[index] = value; break;
    default: ((uint8_t *)data)[index] = (uint8_t)value;
  }
}
