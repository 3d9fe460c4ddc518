/* division.c: the formulas of the quotients and remainders in binary.c.
 *
 * An integer divided by zero fails, though each function here returns something for it. The lowest
 * integer divided by -1 wraps. */
#include <tgmath.h>

#include "ops/formula.h"

/* Whether a remainder with the sign of x must move by y, to have the sign of y. */
#define IS_ACROSS(remainder, y) (((remainder) != 0) & (((remainder) < 0) != ((y) < 0)))

WEIR_INLINE bool is_power_of_two(int64_t y) { return y > 0 && !(y & (y - 1)); }

WEIR_INLINE int64_t divide64(int64_t x, int64_t y) {
  return y == 0 || y == -1 ? (int64_t)-WEIR_WRAPS(x) : x / y;
}

WEIR_INLINE int64_t modulo64(int64_t x, int64_t y) { return y == 0 || y == -1 ? 0 : x % y; }

WEIR_INLINE int64_t floor_divide64(int64_t x, int64_t y) {
  if (is_power_of_two(y)) return x >> __builtin_ctzll(y);
  const int64_t remainder = modulo64(x, y);
  return divide64(x, y) - IS_ACROSS(remainder, y);
}

WEIR_INLINE int64_t floor_modulo64(int64_t x, int64_t y) {
  if (is_power_of_two(y)) return x & (y - 1);
  const int64_t remainder = modulo64(x, y);
  return IS_ACROSS(remainder, y) ? remainder + y : remainder;
}

/* Vectors cannot divide integers, but a double holds enough of the quotient of two int32s. It
 * comes from a reciprocal, which one divisor needs only once. A nudge makes up for the rounding,
 * and is too small to reach the next integer. */

WEIR_INLINE int32_t whole32(double quotient, int32_t x, int32_t y) {
  return ((y == 0) | (y == -1)) ? (int32_t)-WEIR_WRAPS(x) : (int32_t)quotient;
}

WEIR_INLINE int32_t divide32(int32_t x, int32_t y) {
  return whole32(x * ((1 + 0x1p-40) / y), x, y);
}

WEIR_INLINE int32_t floor_divide32(int32_t x, int32_t y) {
  const double reciprocal = 1.0 / y;
  return whole32(floor(x * reciprocal + fabs(reciprocal) / 2), x, y);
}

WEIR_INLINE int32_t modulo32(int32_t x, int32_t y) {
  return (int32_t)(WEIR_WRAPS(x) - (uint32_t)divide32(x, y) * WEIR_WRAPS(y));
}

WEIR_INLINE int32_t floor_modulo32(int32_t x, int32_t y) {
  return (int32_t)(WEIR_WRAPS(x) - (uint32_t)floor_divide32(x, y) * WEIR_WRAPS(y));
}

#define FITS_INT32(x) (((x) > INT32_MIN) & ((x) <= INT32_MAX))

/* libm's fmod takes a step for each bit of the quotient. A short quotient is right or 1 too large
 * once it is truncated, and a fused multiplication then gives the same remainder at once. */
#define HAS_SHORT_QUOTIENT(x, y) ((int)(fabs(x) < fabs(y) * 0x1p22F) & (fabs(y) < INFINITY))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */
#define REMAINDERS(dtype, T, unused)                                     \
  WEIR_INLINE T short_modulo_##dtype(T x, T y) {                         \
    const T remainder = fma(-trunc(fabs(x / y)), fabs(y), fabs(x));      \
    return copysign(remainder < 0 ? remainder + fabs(y) : remainder, x); \
  }                                                                      \
  WEIR_INLINE T floored_##dtype(T remainder, T y) {                      \
    return IS_ACROSS(remainder, y) ? remainder + y : remainder;          \
  }
WEIR_EACH_FLOAT(REMAINDERS, )

/* For a formula that vectors cannot do, and one with the same answers that they can, where it is
 * `easy`. Each stretch of elements takes the second if it can. */
enum { STRETCH = 256 };
#define TWO_WAY_LOOP(name, T, formula, fails, easy, easy_formula)                        \
  WEIR_LOOP(name##_hard, T, T, T, formula, fails)                                        \
  WEIR_LOOP(name##_easy, T, T, T, easy_formula, fails)                                   \
  WEIR_VECTORIZED(int, name, WEIR_LOOP_PARAMETERS, (out, xs, ys, zs, count)) {           \
    int failed = 0;                                                                      \
    for (int64_t first = 0; first < count; first += STRETCH) {                           \
      const int64_t length = WEIR_MIN(STRETCH, count - first);                           \
      const T *a = (const T *)xs + first, *b = (const T *)ys + first;                    \
      int64_t easy_count = 0;                                                            \
      for (int64_t i = 0; i < length; i++) {                                             \
        const T x = a[i], y = b[i];                                                      \
        easy_count += (easy);                                                            \
      }                                                                                  \
      failed |= (easy_count == length ? name##_easy : name##_hard)[weir_vector_level()]( \
          (T *)out + first, a, b, (const T *)zs + first, length);                        \
    }                                                                                    \
    return failed;                                                                       \
  }

#define INTEGER_DIVISION(name)                                                               \
  WEIR_LOOP(name##_by_many, int32_t, int32_t, int32_t, name##32(x, y), y == 0)               \
  WEIR_VECTORIZED(int, name##_INT32, WEIR_LOOP_PARAMETERS, (out, xs, ys, zs, count)) {       \
    const int32_t y = count ? *(const int32_t *)ys : 0;                                      \
    if (!y || y == -1 || memcmp(ys, (const int32_t *)ys + 1, (count - 1) * sizeof y) != 0)   \
      return name##_by_many[weir_vector_level()](out, xs, ys, zs, count);                    \
    _Pragma("omp simd") for (int64_t i = 0; i < count; i++)((int32_t *)out)[i] =             \
        name##32(((const int32_t *)xs)[i], y);                                               \
    return false;                                                                            \
  }                                                                                          \
  TWO_WAY_LOOP(name##_INT64, int64_t, name##64(x, y), y == 0, FITS_INT32(x) & FITS_INT32(y), \
               name##32((int32_t)x, (int32_t)y))                                             \
  WEIR_QUICK(name##_INT32, 2, int32_t, int32_t, int32_t, name##64(x, y), y == 0)             \
  WEIR_QUICK(name##_INT64, 2, int64_t, int64_t, int64_t, name##64(x, y), y == 0)

#define FLOAT_REMAINDER(dtype, T, name, finish)                                               \
  TWO_WAY_LOOP(name##_##dtype, T, finish(dtype, fmod(x, y)), false, HAS_SHORT_QUOTIENT(x, y), \
               finish(dtype, short_modulo_##dtype(x, y)))                                     \
  WEIR_QUICK(name##_##dtype, 2, T, T, T, finish(dtype, fmod(x, y)), false)
#define TRUNCATED(dtype, remainder) remainder
#define FLOORED(dtype, remainder) floored_##dtype(remainder, y)
/* NOLINTEND(bugprone-macro-parentheses) */

/* TensorFlow rounds a 16-bit quotient before it takes the floor, which can move it by a whole 1. */
#define FLOOR_DIVIDE_16(dtype, kind)                        \
  WEIR_FORMULA(dtype, uint16_t, floor_divide, 2, SAME,      \
               weir_narrow_##kind(floorf(weir_widen_##kind( \
                   weir_narrow_##kind(weir_widen_##kind(x) / weir_widen_##kind(y))))))
FLOOR_DIVIDE_16(FLOAT16, float16)
FLOOR_DIVIDE_16(BFLOAT16, bfloat16)

WEIR_FORMULAS(divide, 2, FLOAT, SAME, x / y)
WEIR_FORMULAS(floor_divide, 2, FLOAT, SAME, floor(x / y))
WEIR_EACH_FLOAT(FLOAT_REMAINDER, modulo, TRUNCATED)
WEIR_EACH_FLOAT(FLOAT_REMAINDER, floor_modulo, FLOORED)

#define DIVISION(name, ns, ...)          \
  INTEGER_DIVISION(name)                 \
  const weir_elementwise weir_##name = { \
      {WEIR_ENTRIES(name, WIDE) __VA_ARGS__}, ns, "Integer division by zero"}

DIVISION(divide, 0.15, );
DIVISION(floor_divide, 0.2,
         WEIR_ENTRY(FLOAT16, , floor_divide) WEIR_ENTRY(BFLOAT16, , floor_divide));
DIVISION(modulo, 0.25, );
DIVISION(floor_modulo, 0.25, );
