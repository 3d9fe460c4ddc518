/* cast.c: conversions between dtypes, for Cast and for the ops that widen their operands.
 *
 * The wide dtypes and bool convert to each other directly. A narrow dtype converts only to and
 * from its widened one, and reaches the rest through that. */
#include <math.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "ops/elementwise.h"

#define CAST(name, R, T, formula) \
  WEIR_LOOP(name, R, T, T, formula, false) WEIR_QUICK(name, 1, R, T, T, formula, false)
#define CAST_FROM(dtype, T, name, R, formula) CAST(name##_##dtype, R, T, formula)
#define CASTS_TO(name, R, of_integer, of_float)          \
  CAST_FROM(BOOL, uint8_t, name, R, x != 0)              \
  WEIR_EACH_WIDE_INTEGER(CAST_FROM, name, R, of_integer) \
  WEIR_EACH_FLOAT(CAST_FROM, name, R, of_float)

CASTS_TO(to_bool, uint8_t, x != 0, x != 0)
/* As on x86, and so in TensorFlow, NaN and all that is out of range give the lowest integer. */
CASTS_TO(to_int32, int32_t, x, x > -0x1p31F && x < 0x1p31F ? x : -0x1p31F)
CASTS_TO(to_int64, int64_t, x, x > -0x1p63F && x < 0x1p63F ? x : -0x1p63F)
CASTS_TO(to_float32, float, x, x)
CASTS_TO(to_float64, double, x, x)

/* NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers, not characters. */
CAST(to_int32_INT8, int32_t, int8_t, x)
CAST(to_int32_UINT8, int32_t, uint8_t, x)
CAST(to_int32_INT16, int32_t, int16_t, x)
CAST(to_byte_INT32, uint8_t, int32_t, x)
CAST(to_int16_INT32, int16_t, int32_t, x)
CAST(to_float32_BFLOAT16, float, uint16_t, weir_widen_bfloat16(x))
CAST(to_bfloat16_FLOAT32, uint16_t, float, weir_narrow_bfloat16(x))

#ifdef __x86_64__
/* Both of the higher levels have instructions for float16, which compilers do not find. */
#define FLOAT16_LOOP(name, target, R, T, lanes, many, one)                                      \
  target static int name WEIR_LOOP_PARAMETERS {                                                 \
    (void)ys, (void)zs;                                                                         \
    int64_t i = 0;                                                                              \
    for (; i + (lanes) <= count; i += (lanes)) many##_##lanes((R *)out + i, (const T *)xs + i); \
    for (; i < count; i++) ((R *)out)[i] = one(((const T *)xs)[i]);                             \
    return false;                                                                               \
  }
#define FLOAT16_CAST(name, R, T, formula, many, one)                                 \
  static int name##_baseline WEIR_LOOP_PARAMETERS {                                  \
    (void)ys, (void)zs;                                                              \
    for (int64_t i = 0; i < count; i++) ((R *)out)[i] = formula(((const T *)xs)[i]); \
    return false;                                                                    \
  }                                                                                  \
  FLOAT16_LOOP(name##_avx2, WEIR_FOR_AVX2, R, T, 8, many, one)                       \
  FLOAT16_LOOP(name##_avx512, WEIR_FOR_AVX512, R, T, 16, many, one)                  \
  static weir_loop *const name[] = {name##_baseline, name##_avx2, name##_avx512};    \
  WEIR_QUICK(name, 1, R, T, T, formula(x), false)
#define WIDEN_8(out, in) _mm256_storeu_ps(out, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(in))))
#define WIDEN_16(out, in) \
  _mm512_storeu_ps(out, _mm512_cvtph_ps(_mm256_loadu_si256((const void *)(in))))
#define NARROW_8(out, in) _mm_storeu_si128((void *)(out), _mm256_cvtps_ph(_mm256_loadu_ps(in), 0))
#define NARROW_16(out, in) \
  _mm256_storeu_si256((void *)(out), _mm512_maskz_cvtps_ph(0xFFFF, _mm512_loadu_ps(in), 0))
#define NARROW_1(x) _mm_extract_epi16(_mm_cvtps_ph(_mm_set_ss(x), 0), 0)
#else
#define FLOAT16_CAST(name, R, T, formula, many, one) CAST(name, R, T, formula(x))
#endif
FLOAT16_CAST(to_float32_FLOAT16, float, uint16_t, weir_widen_float16, WIDEN, _cvtsh_ss)
FLOAT16_CAST(to_float16_FLOAT32, uint16_t, float, weir_narrow_float16, NARROW, NARROW_1)

#define FROM(dtype, name) WEIR_ENTRY(dtype, , name)
#define FROM_WIDE(name) WEIR_ENTRIES(name, WIDE) FROM(BOOL, name)

const weir_elementwise weir_casts[WEIR_DTYPE_COUNT] = {
    [WEIR_BOOL] = {{FROM_WIDE(to_bool)}, WEIR_LIGHT},
    [WEIR_INT8] = {{FROM(INT32, to_byte)}, WEIR_LIGHT},
    [WEIR_UINT8] = {{FROM(INT32, to_byte)}, WEIR_LIGHT},
    [WEIR_INT16] = {{FROM(INT32, to_int16)}, WEIR_LIGHT},
    [WEIR_INT32] = {{FROM_WIDE(to_int32) FROM(INT8, to_int32) FROM(UINT8, to_int32)
                         FROM(INT16, to_int32)},
                    WEIR_LIGHT},
    [WEIR_INT64] = {{FROM_WIDE(to_int64)}, WEIR_LIGHT},
    [WEIR_FLOAT16] = {{FROM(FLOAT32, to_float16)}, WEIR_LIGHT},
    [WEIR_BFLOAT16] = {{FROM(FLOAT32, to_bfloat16)}, WEIR_LIGHT},
    [WEIR_FLOAT32] = {{FROM_WIDE(to_float32) FROM(FLOAT16, to_float32) FROM(BFLOAT16, to_float32)},
                      WEIR_LIGHT},
    [WEIR_FLOAT64] = {{FROM_WIDE(to_float64)}, WEIR_LIGHT},
};

/* Clears all but the first `kept` bits of the fraction, so that narrowing has nothing to round. */
WEIR_INLINE float shortened(double x, int kept) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  bits &= isnan(x) ? UINT64_MAX : UINT64_MAX << (52 - kept);
  memcpy(&x, &bits, sizeof bits);
  return (float)x;
}

WEIR_EACH_FLOAT(CAST_FROM, cut_to_float16, uint16_t, weir_narrow_float16(shortened(x, 10)))
CAST(cut_to_bfloat16_FLOAT32, uint16_t, float, weir_narrow_bfloat16(shortened(x, 7)))
CAST(cut_to_float32_FLOAT64, float, double, shortened(x, 23))

/* The conversions in which TensorFlow heeds Truncate. */
static const weir_elementwise truncating_casts[WEIR_DTYPE_COUNT] = {
    [WEIR_FLOAT16] = {{WEIR_ENTRIES(cut_to_float16, FLOAT)}, 0.2},
    [WEIR_BFLOAT16] = {{FROM(FLOAT32, cut_to_bfloat16)}, 0.2},
    [WEIR_FLOAT32] = {{FROM(FLOAT64, cut_to_float32)}, WEIR_LIGHT},
};

enum { SOURCE, DESTINATION, TRUNCATE }; /* The attributes. */

const weir_elementwise *weir_cast_of(const weir_node *node) {
  const weir_dtype from = node->attrs[SOURCE].dtype, to = node->attrs[DESTINATION].dtype;
  const bool truncates = node->attrs[TRUNCATE].flag && truncating_casts[to].formulas[from].loops;
  return truncates ? &truncating_casts[to] : &weir_casts[to];
}

static weir_status cast_kernel(weir_call *call) {
  const weir_dtype from = call->inputs[0]->dtype, to = call->node->dtypes[0];
  if (from == to) {
    weir_call_forward(call, 0, 0);
    return WEIR_OK;
  }
  if (from >= WEIR_STRING || to >= WEIR_STRING)
    return weir_fail(WEIR_UNIMPLEMENTED, "Cast %s to %s is not supported",
                     weir_dtypes[from].tensorflow_name, weir_dtypes[to].tensorflow_name);
  return weir_elementwise_kernel(call);
}

const weir_op weir_cast_ops[] = {
    {.name = "Cast",
     .doc = "Converts to DstT. Floats become integers by dropping the fraction, and integers wrap.",
     .inputs = {{"x", "SrcT"}},
     .outputs = {{"y", "DstT"}},
     .attrs = {[SOURCE] = WEIR_ANY_TYPE_ATTR("SrcT"),
               [DESTINATION] = WEIR_ANY_TYPE_ATTR("DstT"),
               [TRUNCATE] = {"Truncate", WEIR_ATTR_BOOL, "false"}},
     WEIR_COMPUTED_BY(weir_casts[0], weir_shape_of_input, cast_kernel)},
    {},
};
