/* transcendental.c: the formulas that call the mathematical library.
 *
 * On x86-64, tensors go to glibc's libmvec, a whole vector at a time. The last vector is padded, so
 * every element of a tensor takes the same path. Scalars, and other processors, use libm.
 *
 * libmvec is thirty times slower at an argument outside a function's usual range, so most formulas
 * look over a stretch of elements first, and keep such arguments from it. */
#include <tgmath.h>

#include "ops/formula.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */
#define WITH_1(x, y) x
#define WITH_2(x, y) x, y

#ifdef __x86_64__

#define LETTERS_1 "v"
#define LETTERS_2 "vv"

/* `prefix` names the instruction set and the lanes, as the x86-64 vector function ABI has it. */
#define VECTOR_LOOP(name, target, bytes, prefix, T, arity, function)                            \
  typedef T name##_vector __attribute__((vector_size(bytes)));                                  \
  target name##_vector name##_call(WITH_##arity(name##_vector, name##_vector)) __asm__(         \
      "_ZGV" prefix LETTERS_##arity "_" #function);                                             \
  target WEIR_INLINE void name##_part(T *out, const T *xs, const T *ys, size_t size) {          \
    name##_vector x = (name##_vector){} + 1, y = x;                                             \
    memcpy(&x, xs, size);                                                                       \
    if (arity == 2) memcpy(&y, ys, size);                                                       \
    x = name##_call(WITH_##arity(x, y));                                                        \
    memcpy(out, &x, size);                                                                      \
  }                                                                                             \
  target static int name WEIR_LOOP_PARAMETERS {                                                 \
    (void)zs;                                                                                   \
    const int64_t lanes = bytes / sizeof(T);                                                    \
    int64_t i = 0;                                                                              \
    for (; i + lanes <= count; i += lanes)                                                      \
      name##_part((T *)out + i, (const T *)xs + i, (const T *)ys + i, bytes);                   \
    if (i < count)                                                                              \
      name##_part((T *)out + i, (const T *)xs + i, (const T *)ys + i, (count - i) * sizeof(T)); \
    return false;                                                                               \
  }

/* Clang would pass the wider vectors on the stack, whatever the function's target. */
#ifdef __clang__
#define LIBRARY(name, T, narrow, middle, wide, arity, function)        \
  VECTOR_LOOP(name##_baseline, , 16, "bN" #narrow, T, arity, function) \
  static weir_loop *const name[] = {name##_baseline, name##_baseline, name##_baseline};
#else
#define LIBRARY(name, T, narrow, middle, wide, arity, function)                   \
  VECTOR_LOOP(name##_baseline, , 16, "bN" #narrow, T, arity, function)            \
  VECTOR_LOOP(name##_avx2, WEIR_FOR_AVX2, 32, "dN" #middle, T, arity, function)   \
  VECTOR_LOOP(name##_avx512, WEIR_FOR_AVX512, 64, "eN" #wide, T, arity, function) \
  static weir_loop *const name[] = {name##_baseline, name##_avx2, name##_avx512};
#endif

#else

#define LIBRARY(name, T, narrow, middle, wide, arity, function) \
  WEIR_LOOP(name, T, T, T, (function)(WITH_##arity(x, y)), false)

#endif

/* Makes the loop library_NAME_DTYPE, which only calls the library. */
#define OF_DOUBLES(name, arity) LIBRARY(library_##name##_FLOAT64, double, 2, 4, 8, arity, name)
#define OF_FLOATS(name) \
  LIBRARY(library_##name##_FLOAT32, float, 4, 8, 16, 1, name##f) OF_DOUBLES(name, 1)
OF_FLOATS(exp)
OF_FLOATS(log)
OF_FLOATS(log1p)
OF_FLOATS(sin)
OF_FLOATS(cos)
OF_FLOATS(tanh)
OF_DOUBLES(exp2, 1)
OF_DOUBLES(log2, 1)
OF_DOUBLES(pow, 2)

enum { STRETCH = 128 };
#define EACH_STRETCH \
  for (int64_t first = 0, length; (length = WEIR_MIN(STRETCH, count - first)) > 0; first += STRETCH)
/* Does a statement for each element `i` of a stretch, whose operands are x and y. */
#define EACH(T, statement)                                                  \
  _Pragma("omp simd") for (int64_t i = 0; i < length; i++) {                \
    const T x = ((const T *)xs)[first + i], y = ((const T *)ys)[first + i]; \
    (void)x, (void)y;                                                       \
    statement;                                                              \
  }
#define CALL(library, out, in, T) \
  library[weir_vector_level()](out, in, (const T *)ys + first, zs, length)

/* Whether any element of a stretch is `unusual`. */
#define LOOK_FOR(T, unusual)                                \
  int found = 0;                                            \
  for (int64_t i = first; i < first + length; i++) {        \
    const T x = ((const T *)xs)[i], y = ((const T *)ys)[i]; \
    (void)x, (void)y;                                       \
    found |= (unusual);                                     \
  }
/* Goes on to the next stretch, if the library can do this one as it is. */
#define UNLESS_USUAL(T, library, unusual)                      \
  LOOK_FOR(T, unusual)                                         \
  if (!found) {                                                \
    CALL(library, (T *)out + first, (const T *)xs + first, T); \
    continue;                                                  \
  }

/* The library is given the `argument`, which is harmless where the answer is plain. The `result` is
 * made from its `answer`. Both change nothing unless an element is `unusual`. */
#define GUARDED_LOOP(name, T, library, unusual, argument, result)              \
  WEIR_VECTORIZED(int, name, WEIR_LOOP_PARAMETERS, (out, xs, ys, zs, count)) { \
    alignas(64) T values[STRETCH];                                             \
    EACH_STRETCH {                                                             \
      UNLESS_USUAL(T, library, unusual)                                        \
      EACH(T, values[i] = (argument))                                          \
      CALL(library, values, values, T);                                        \
      EACH(T, const T answer = values[i]; ((T *)out)[first + i] = (result))    \
    }                                                                          \
    return false;                                                              \
  }
#define GUARDED(dtype, T, name, function, unusual, argument, result)                       \
  GUARDED_LOOP(name##_##dtype, T, library_##function##_##dtype, unusual, argument, result) \
  WEIR_INLINE T name##_##dtype##_one(T x) {                                                \
    const T answer = function((T)(argument));                                              \
    return result;                                                                         \
  }                                                                                        \
  WEIR_QUICK(name##_##dtype, 1, T, T, T, name##_##dtype##_one(x), false)
#define TRANSCENDENTAL(name, ns, function, unusual, argument, result) \
  WEIR_EACH_FLOAT(GUARDED, name, function, unusual, argument, result) \
  const weir_elementwise name = {{WEIR_ENTRIES(name, FLOAT)}, ns}

#define QUICK(dtype, T, function) WEIR_QUICK(function##_##dtype, 1, T, T, T, function(x), false)
#define UNGUARDED(name, ns, function, of_floats)                                   \
  WEIR_EACH_FLOAT(QUICK, function)                                                 \
  const weir_elementwise name = {                                                  \
      {[WEIR_FLOAT32] = {of_floats, function##_FLOAT32_quick},                     \
       [WEIR_FLOAT64] = {library_##function##_FLOAT64, function##_FLOAT64_quick}}, \
      ns}
/* NOLINTEND(bugprone-macro-parentheses) */

/* Past this size, an exponential is 0 or infinite. */
#define IS_FAR(x) (fabs(x) > (sizeof(x) == sizeof(float) ? 104 : 746))
#define LOGARITHM(edge) (x < (edge) ? NAN : x == (edge) ? -INFINITY : answer)

TRANSCENDENTAL(weir_exp, 0.2, exp, IS_FAR(x), IS_FAR(x) ? 0 : x,
               IS_FAR(x) ? x < 0 ? 0 : INFINITY : answer);
TRANSCENDENTAL(weir_sigmoid, 0.2, exp, true, IS_FAR(x) ? 0 : -x,
               IS_FAR(x) ? x < 0 ? 0.0F : 1.0F : 1 / (1 + answer));
TRANSCENDENTAL(weir_log, 0.2, log, x <= 0, x <= 0 ? 1 : x, LOGARITHM(0));
TRANSCENDENTAL(weir_log1p, 0.25, log1p, x <= -1, x <= -1 ? 1 : x, LOGARITHM(-1));
UNGUARDED(weir_exp_in_range, 0.15, exp, library_exp_FLOAT32);
UNGUARDED(weir_tanh, 0.2, tanh, library_tanh_FLOAT32);

/* ---- Angles ---- */

#define IS_WIDE(angle) (fabsf(angle) > 8192)

/* The angle, less whole turns. A float times a piece of 1 / 2 pi is exact in a double. */
WEIR_INLINE double unwound(float angle) {
  static const double pieces[] = {0x145F306Dp-31,  0x19391054p-60, 0x14FE13ABp-89, 0x1D1F534Dp-118,
                                  0x1B81B6C5p-147, 0x5664F10p-176, 0x1C820FF2p-205};
  double turns = 0;
#pragma GCC unroll 7
  for (int i = 0; i < WEIR_LENGTH(pieces); i++)
    turns += angle * pieces[i] - rint(angle * pieces[i]);
  return 2 * M_PI * turns;
}

#define PERIODIC(name, function)                                                         \
  WEIR_VECTORIZED(int, name##_FLOAT32, WEIR_LOOP_PARAMETERS, (out, xs, ys, zs, count)) { \
    alignas(64) float narrow[STRETCH];                                                   \
    alignas(64) double wide[STRETCH];                                                    \
    EACH_STRETCH {                                                                       \
      UNLESS_USUAL(float, library_##function##_FLOAT32, IS_WIDE(x))                      \
      EACH(float, narrow[i] = IS_WIDE(x) ? 0 : x; wide[i] = unwound(x))                  \
      CALL(library_##function##_FLOAT32, narrow, narrow, float);                         \
      CALL(library_##function##_FLOAT64, wide, wide, float);                             \
      EACH(float, const float a = (float)wide[i]; const float b = narrow[i];             \
           ((float *)out)[first + i] = IS_WIDE(x) ? a : b)                               \
    }                                                                                    \
    return false;                                                                        \
  }                                                                                      \
  UNGUARDED(name, 0.15, function, name##_FLOAT32)
PERIODIC(weir_sin, sin);
PERIODIC(weir_cos, cos);

/* ---- Powers ---- */

#define IS_WHOLE(y) (int)(trunc(y) == (y))
#define IS_COMPLEX ((x < 0) & (x > -INFINITY) & (1 - IS_WHOLE(y)))
#define IS_ODD (IS_WHOLE(y) - IS_WHOLE((y) / 2) == 1)
/* From the power of the base without its sign. */
#define POWER(size) (y == 2 ? x * x : IS_COMPLEX ? NAN : IS_ODD ? copysign(size, x) : (size))

#define VANISHES ((x == 0) & (y > 0))
GUARDED_LOOP(power_FLOAT64, double, library_pow_FLOAT64, (x <= 0) | (y == 2),
             VANISHES ? 1 : fabs(x), POWER(VANISHES ? 0 : answer))

/* A logarithm and an exponential in doubles are quicker than the library's power of floats. */
WEIR_VECTORIZED(int, power_FLOAT32, WEIR_LOOP_PARAMETERS, (out, xs, ys, zs, count)) {
  alignas(64) double values[STRETCH];
  EACH_STRETCH {
    LOOK_FOR(float, (x <= 0) | (y == 2) | !isfinite(x + y))
    EACH(float, values[i] = x == 0 ? 1 : fabs(x))
    CALL(library_log2_FLOAT64, values, values, float);
    if (found) EACH(float, values[i] = x == 0 ? -INFINITY : values[i])
    /* Beyond 200, nothing makes a difference to a float. */
    EACH(float, const double power = y * values[i]; values[i] = power < -200  ? -200
                                                                : power > 200 ? 200
                                                                              : power)
    CALL(library_exp2_FLOAT64, values, values, float);
    if (found)
      EACH(float, const float answer = (float)values[i];
           const float size = ((y == 0) | (fabs(x) == 1)) ? 1 : answer;
           ((float *)out)[first + i] = POWER(size))
    else
      EACH(float, ((float *)out)[first + i] = (float)values[i])
  }
  return false;
}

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
  WEIR_QUICK(name##_##dtype, 2, T, T, T, y == 2 ? x * x : pow(x, y), false)

/* Squares and multiplies a stretch of elements in step, for as many bits as their exponents have,
 * so that vectors can do it. The quick function's stretch is one element. */
#define INTEGER_POWER(dtype, T, name)                                                      \
  WEIR_VECTORIZED(int, name##_##dtype, WEIR_LOOP_PARAMETERS, (out, xs, ys, zs, count)) {   \
    (void)zs;                                                                              \
    EACH_STRETCH {                                                                         \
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
