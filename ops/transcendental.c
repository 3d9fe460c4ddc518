/* transcendental.c: the formulas that call the mathematical library.
 *
 * On x86-64, tensors go to glibc's libmvec, a whole vector at a time. The last vector is padded, so
 * every element of a tensor takes the same path. Scalars, and other processors, use libm.
 *
 * libmvec is thirty times slower at an argument outside a function's usual range. So a formula has
 * two parts: the `argument` to give the library, which is harmless where the answer is plain, and
 * the `result`, made from the library's `answer`. */
#include <tgmath.h>

#include "ops/formula.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */
#define WITH_1(x, y) x
#define WITH_2(x, y) x, y

#ifdef __x86_64__

#define LETTERS_1 "v"
#define LETTERS_2 "vv"

/* `prefix` names the instruction set and the lanes, as the x86-64 vector function ABI has it. */
#define VECTOR_LOOP(name, level, target, bytes, prefix, T, arity, function)                   \
  typedef T name##level##_vector __attribute__((vector_size(bytes)));                         \
  target name##level##_vector name##level##_library(WITH_##arity(                             \
      name##level##_vector, name##level##_vector)) __asm__("_ZGV" prefix LETTERS_##arity      \
                                                           "_" #function);                    \
  target WEIR_INLINE void name##level##_part(T *out, const T *xs, const T *ys, size_t size) { \
    enum { LANES = bytes / sizeof(T) };                                                       \
    union {                                                                                   \
      name##level##_vector all;                                                               \
      T at[LANES];                                                                            \
    } x, y, value;                                                                            \
    x.all = y.all = (name##level##_vector){0} + 1;                                            \
    memcpy(&x, xs, size);                                                                     \
    if (arity == 2) memcpy(&y, ys, size);                                                     \
    _Pragma("omp simd") for (int i = 0; i < LANES; i++) value.at[i] =                         \
        name##_argument(x.at[i], y.at[i]);                                                    \
    value.all = name##level##_library(WITH_##arity(value.all, y.all));                        \
    _Pragma("omp simd") for (int i = 0; i < LANES; i++) value.at[i] =                         \
        name##_result(x.at[i], y.at[i], value.at[i]);                                         \
    memcpy(out, &value, size);                                                                \
  }                                                                                           \
  target static int name##level WEIR_LOOP_PARAMETERS {                                        \
    (void)zs;                                                                                 \
    const int64_t lanes = bytes / sizeof(T);                                                  \
    int64_t i = 0;                                                                            \
    for (; i + lanes <= count; i += lanes)                                                    \
      name##level##_part((T *)out + i, (const T *)xs + i, (const T *)ys + i, bytes);          \
    if (i < count)                                                                            \
      name##level##_part((T *)out + i, (const T *)xs + i, (const T *)ys + i,                  \
                         (count - i) * sizeof(T));                                            \
    return false;                                                                             \
  }

#define LOOPS(name, T, narrow, middle, wide, arity, function)                     \
  VECTOR_LOOP(name, _baseline, , 16, "bN" #narrow, T, arity, function)            \
  VECTOR_LOOP(name, _avx2, WEIR_FOR_AVX2, 32, "dN" #middle, T, arity, function)   \
  VECTOR_LOOP(name, _avx512, WEIR_FOR_AVX512, 64, "eN" #wide, T, arity, function) \
  static weir_loop *const name[] = {name##_baseline, name##_avx2, name##_avx512};

#else

#define LOOPS(name, T, narrow, middle, wide, arity, function) \
  WEIR_LOOP(name, T, T, T, name##_one(x, y), false)

#endif

#define FORMULA(name, T, narrow, middle, wide, arity, function, argument, result)      \
  WEIR_INLINE T name##_argument(T x, T y) { return (void)y, argument; }                \
  WEIR_INLINE T name##_result(T x, T y, T answer) { return (void)x, (void)y, result; } \
  WEIR_INLINE T name##_one(T x, T y) {                                                 \
    return name##_result(x, y, (function)(WITH_##arity(name##_argument(x, y), y)));    \
  }                                                                                    \
  LOOPS(name, T, narrow, middle, wide, arity, function)

#define FORMULAS(name, arity, function, argument, result)                        \
  FORMULA(name##_FLOAT32, float, 4, 8, 16, arity, function##f, argument, result) \
  FORMULA(name##_FLOAT64, double, 2, 4, 8, arity, function, argument, result)

#define QUICK(dtype, T, name) \
  WEIR_QUICK(name##_##dtype, 1, T, T, T, name##_##dtype##_one(x, y), false)
#define TRANSCENDENTAL(name, ns, function, argument, result) \
  FORMULAS(name, 1, function, argument, result)              \
  WEIR_EACH_FLOAT(QUICK, name)                               \
  const weir_elementwise name = {{WEIR_ENTRIES(name, FLOAT)}, ns}
/* NOLINTEND(bugprone-macro-parentheses) */

/* Past this size, an exponential is 0 or infinite. */
#define IS_FAR(x) (fabs(x) > (sizeof(x) == sizeof(float) ? 104 : 746))
#define LOGARITHM(edge) (x < (edge) ? NAN : x == (edge) ? -INFINITY : answer)

TRANSCENDENTAL(weir_exp, 0.2, exp, IS_FAR(x) ? 0 : x, IS_FAR(x) ? x < 0 ? 0 : INFINITY : answer);
TRANSCENDENTAL(weir_sigmoid, 0.2, exp, IS_FAR(x) ? 0 : -x,
               IS_FAR(x) ? x < 0 ? 0.0F : 1.0F : 1 / (1 + answer));
TRANSCENDENTAL(weir_log, 0.2, log, x <= 0 ? 1 : x, LOGARITHM(0));
TRANSCENDENTAL(weir_log1p, 0.25, log1p, x <= -1 ? 1 : x, LOGARITHM(-1));
TRANSCENDENTAL(weir_sin, 0.15, sin, x, answer);
TRANSCENDENTAL(weir_cos, 0.15, cos, x, answer);
TRANSCENDENTAL(weir_tanh, 0.2, tanh, x, answer);

/* ---- Powers ---- */

/* The library is given the base without its sign, and is spared a positive power of zero. */
#define VANISHES ((x == 0) & (y > 0))
#define MAGNITUDE (VANISHES ? 0 : answer)
#define IS_WHOLE(y) (int)(trunc(y) == (y))
#define IS_COMPLEX ((x < 0) & (x > -INFINITY) & (1 - IS_WHOLE(y)))
#define IS_ODD (IS_WHOLE(y) - IS_WHOLE(y / 2) == 1)
#define POWER (y == 2 ? x * x : IS_COMPLEX ? NAN : IS_ODD ? copysign(MAGNITUDE, x) : MAGNITUDE)
FORMULAS(power, 2, pow, VANISHES ? 1 : fabs(x), POWER)

/* Squares, the commonest powers by far, need no library at all. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */
#define FLOAT_POWER(dtype, T, name)                                                              \
  WEIR_VECTORIZED(int, name##_##dtype, WEIR_LOOP_PARAMETERS, (out, xs, ys, zs, count)) {         \
    int others = count && ((const T *)ys)[0] != 2;                                               \
    if (!others)                                                                                 \
      for (int64_t i = 0; i < count; i++) others |= ((const T *)ys)[i] != 2;                     \
    return (others ? power_##dtype                                                               \
                   : weir_square.formulas[WEIR_##dtype].loops)[weir_vector_level()](out, xs, ys, \
                                                                                    zs, count);  \
  }                                                                                              \
  WEIR_QUICK(name##_##dtype, 2, T, T, T, y == 2 ? x * x : power_##dtype##_one(x, y), false)

/* Squares and multiplies a stretch of elements in step, for as many bits as their exponents have,
 * so that vectors can do it. The quick function's stretch is one element. */
enum { STRETCH = 128 };

#define INTEGER_POWER(dtype, T, name)                                                      \
  WEIR_VECTORIZED(int, name##_##dtype, WEIR_LOOP_PARAMETERS, (out, xs, ys, zs, count)) {   \
    (void)zs;                                                                              \
    for (int64_t first = 0; first < count; first += STRETCH) {                             \
      const int64_t length = WEIR_MIN(STRETCH, count - first);                             \
      const T *x = (const T *)xs + first, *y = (const T *)ys + first;                      \
      u##T squares[STRETCH], powers[STRETCH];                                              \
      T bits = 0;                                                                          \
      for (int64_t i = 0; i < length; i++) squares[i] = x[i], powers[i] = 1, bits |= y[i]; \
      if (bits < 0) return true;                                                           \
      for (int bit = 0; bits >> bit; bit++)                                                \
        for (int64_t i = 0; i < length; i++) {                                             \
          powers[i] *= y[i] >> bit & 1 ? squares[i] : 1;                                   \
          squares[i] *= squares[i];                                                        \
        }                                                                                  \
      memcpy((T *)out + first, powers, length * sizeof(T));                                \
    }                                                                                      \
    return false;                                                                          \
  }                                                                                        \
  WEIR_INLINE T name##_##dtype##_one(T x, T y) {                                           \
    name##_##dtype##_body(&x, &x, &y, &y, 1);                                              \
    return x;                                                                              \
  }                                                                                        \
  WEIR_QUICK(name##_##dtype, 2, T, T, T, name##_##dtype##_one(x, y), y < 0)
/* NOLINTEND(bugprone-macro-parentheses) */

WEIR_EACH_WIDE_INTEGER(INTEGER_POWER, weir_power)
WEIR_EACH_FLOAT(FLOAT_POWER, weir_power)
const weir_elementwise weir_power = {
    {WEIR_ENTRIES(weir_power, WIDE)}, 1, "Integers to negative integer powers are not allowed"};
