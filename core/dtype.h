/* dtype.h: what each dtype is, and the conversions of the 16-bit floats. */
#ifndef WEIR_CORE_DTYPE_H
#define WEIR_CORE_DTYPE_H

#include <string.h>

#include "weir.h"

#define WEIR_OPAQUE (WEIR_TYPE(WEIR_RESOURCE) | WEIR_TYPE(WEIR_VARIANT))

typedef struct weir_dtype_traits {
  const char *name;
  const char *tensorflow_name; /* As its messages have it; in capitals after "DT_" in its files. */
  size_t size;
  int64_t lowest, highest; /* Of an integer or a bool. */
} weir_dtype_traits;

extern const weir_dtype_traits weir_dtypes[WEIR_DTYPE_COUNT];

static inline bool weir_dtype_in(weir_dtype dtype, unsigned set) { return WEIR_TYPE(dtype) & set; }

/* Takes "float32", "float" and "DT_FLOAT" alike. WEIR_NO_DTYPE for any other name. */
weir_dtype weir_dtype_named(const char *name);

static inline uint32_t weir_bits_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float weir_float_of(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* These four round to nearest, ties to even, and have no branches, so that loops vectorise. */

static inline float weir_widen_bfloat16(uint16_t bits) {
  return weir_float_of((uint32_t)bits << 16);
}

static inline uint16_t weir_narrow_bfloat16(float value) {
  const uint32_t bits = weir_bits_of(value);
  const bool nan = (bits & 0x7FFFFFFF) > 0x7F800000;
  return (uint16_t)((nan ? bits | 0x400000 : bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

static inline float weir_widen_float16(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7FFFU;
  const uint32_t subnormal = weir_bits_of((float)(int32_t)magnitude * 0x1p-24F);
  const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 224U << 23 : 112U << 23);
  const uint32_t tiny = -(uint32_t)(magnitude < 0x400);
  return weir_float_of((bits & 0x8000U) << 16 | (subnormal & tiny) | (normal & ~tiny));
}

static inline uint16_t weir_narrow_float16(float value) {
  const uint32_t bits = weir_bits_of(value), magnitude = bits & 0x7FFFFFFF;
  /* Adding a half leaves exactly the bits that a subnormal keeps, rounded by the hardware. */
  const uint32_t subnormal = weir_bits_of(weir_float_of(magnitude) + 0.5F) - weir_bits_of(0.5F);
  const uint32_t rounded = (magnitude - (112U << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  const uint32_t normal = magnitude > 0x7F800000 ? 0x7E00 : rounded < 0x7C00 ? rounded : 0x7C00;
  const uint32_t tiny = -(uint32_t)(magnitude < 113U << 23);
  return (uint16_t)((bits >> 16 & 0x8000) | (subnormal & tiny) | (normal & ~tiny));
}

/* One element of an array of numbers or bools. Integers are exact only through the last two. */
double weir_load_number(weir_dtype dtype, const void *data, int64_t index);
void weir_store_float(weir_dtype dtype, void *data, int64_t index, double value);
int64_t weir_load_integer(weir_dtype dtype, const void *data, int64_t index);
void weir_store_integer(weir_dtype dtype, void *data, int64_t index, int64_t value); /* Wraps. */

#endif
