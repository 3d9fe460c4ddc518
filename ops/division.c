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

/* Vectors cannot divide integers, but a double holds enough of the quotient of two int32s. */

WEIR_INLINE int32_t divide32(int32_t x, int32_t y) {
  const double quotient = (double)x / y;
  return (int32_t)(fabs(quotient) < 0x1p31 ? quotient : -0x1p31);
}

WEIR_INLINE int32_t modulo32(int32_t x, int32_t y) {
  return (int32_t)(WEIR_WRAPS(x) - (uint32_t)divide32(x, y) * WEIR_WRAPS(y));
}

WEIR_INLINE int32_t floor_divide32(int32_t x, int32_t y) {
  const int32_t remainder = modulo32(x, y);
  return (int32_t)((uint32_t)divide32(x, y) - IS_ACROSS(remainder, y));
}

WEIR_INLINE int32_t floor_modulo32(int32_t x, int32_t y) {
  const int32_t remainder = modulo32(x, y);
  return remainder + (IS_ACROSS(remainder, y) ? y : 0);
}

/* libm's fmod takes a step for each bit of the quotient. For a short one, doubles are exact. */
WEIR_INLINE float modulo_float(float x, float y) {
  const double quotient = (double)x / y;
  if (!(fabs(quotient) < 0x1p24) || isinf(y)) return fmod(x, y);
  return copysign((float)(x - (double)(int32_t)quotient * y), x);
}

#define MODULO(x, y) _Generic(x, float : modulo_float((float)(x), (float)(y)), default : fmod(x, y))
#define FLOOR_MODULO(name, T)                                   \
  WEIR_INLINE T name(T x, T y) {                                \
    const T remainder = MODULO(x, y);                           \
    return IS_ACROSS(remainder, y) ? remainder + y : remainder; \
  }
FLOOR_MODULO(floor_modulo_float, float)
FLOOR_MODULO(floor_modulo_double, double)

/* TensorFlow rounds a 16-bit quotient before it takes the floor, which can move it by a whole 1. */
#define FLOOR_DIVIDE_16(dtype, kind)                        \
  WEIR_FORMULA(dtype, uint16_t, floor_divide, 2, SAME,      \
               weir_narrow_##kind(floorf(weir_widen_##kind( \
                   weir_narrow_##kind(weir_widen_##kind(x) / weir_widen_##kind(y))))))
FLOOR_DIVIDE_16(FLOAT16, float16)
FLOOR_DIVIDE_16(BFLOAT16, bfloat16)

#define DIVISION(name, ns, float_formula, more_entries)                          \
  WEIR_LOOP(name##_INT32, int32_t, int32_t, int32_t, name##32(x, y), y == 0)     \
  WEIR_LOOP(name##_INT64, int64_t, int64_t, int64_t, name##64(x, y), y == 0)     \
  WEIR_QUICK(name##_INT32, 2, int32_t, int32_t, int32_t, name##64(x, y), y == 0) \
  WEIR_QUICK(name##_INT64, 2, int64_t, int64_t, int64_t, name##64(x, y), y == 0) \
  WEIR_FORMULAS(name, 2, FLOAT, SAME, float_formula)                             \
  const weir_elementwise weir_##name = {                                         \
      {WEIR_ENTRIES(name, WIDE) more_entries}, ns, "Integer division by zero"}

DIVISION(divide, 0.2, x / y, );
DIVISION(floor_divide, 0.3, floor(x / y),
         WEIR_ENTRY(FLOAT16, , floor_divide) WEIR_ENTRY(BFLOAT16, , floor_divide));
DIVISION(modulo, 1, MODULO(x, y), );
DIVISION(floor_modulo, 1,
         _Generic(x, float
                  : floor_modulo_float, default
                  : floor_modulo_double)(x, y), );
