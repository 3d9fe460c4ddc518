/* transcendental.c: the formulas that call the mathematical library.
 *
 * On x86-64, tensors go to glibc's libmvec, a whole vector at a time. The last vector is padded, so
 * every element of a tensor takes the same path. Scalars, and other processors, use libm. */
#include <math.h>

#include "ops/formula.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */
#ifdef __x86_64__

#define PARAMETERS_1(V) V
#define PARAMETERS_2(V) V, V
#define LETTERS_1 "v"
#define LETTERS_2 "vv"

/* `prefix` names the instruction set and the lanes, as the x86-64 vector function ABI has it. */
#define VECTOR_LOOP(name, target, bytes, prefix, T, arity, function, formula)                   \
  typedef T name##_vector __attribute__((vector_size(bytes)));                                  \
  target name##_vector name##_library(PARAMETERS_##arity(name##_vector)) __asm__(               \
      "_ZGV" prefix LETTERS_##arity "_" #function);                                             \
  target WEIR_INLINE void name##_part(T *out, const T *xs, const T *ys, size_t size) {          \
    name##_vector x = (name##_vector){0} + 1, y = x;                                            \
    memcpy(&x, xs, size);                                                                       \
    if (arity == 2) memcpy(&y, ys, size);                                                       \
    x = formula(name##_library);                                                                \
    memcpy(out, &x, size);                                                                      \
  }                                                                                             \
  target static int name(void *out, const void *xs, const void *ys, const void *zs,             \
                         int64_t count) {                                                       \
    (void)zs;                                                                                   \
    const int64_t lanes = bytes / sizeof(T);                                                    \
    int64_t i = 0;                                                                              \
    for (; i + lanes <= count; i += lanes)                                                      \
      name##_part((T *)out + i, (const T *)xs + i, (const T *)ys + i, bytes);                   \
    if (i < count)                                                                              \
      name##_part((T *)out + i, (const T *)xs + i, (const T *)ys + i, (count - i) * sizeof(T)); \
    return false;                                                                               \
  }

#define LOOPS(name, T, narrow, middle, wide, ...)                             \
  VECTOR_LOOP(name##_baseline, , 16, "bN" #narrow, T, __VA_ARGS__)            \
  VECTOR_LOOP(name##_avx2, WEIR_FOR_AVX2, 32, "dN" #middle, T, __VA_ARGS__)   \
  VECTOR_LOOP(name##_avx512, WEIR_FOR_AVX512, 64, "eN" #wide, T, __VA_ARGS__) \
  static weir_loop *const name[] = {name##_baseline, name##_avx2, name##_avx512};

#else

#define LOOPS(name, T, narrow, middle, wide, arity, function, formula) \
  WEIR_LOOP(name, T, T, T, formula(function), false)

#endif

#define FORMULAS(name, arity, function, formula)                                      \
  LOOPS(name##_FLOAT32, float, 4, 8, 16, arity, function##f, formula)                 \
  LOOPS(name##_FLOAT64, double, 2, 4, 8, arity, function, formula)                    \
  WEIR_QUICK(name##_FLOAT32, arity, float, float, float, formula(function##f), false) \
  WEIR_QUICK(name##_FLOAT64, arity, double, double, double, formula(function), false)

#define TRANSCENDENTAL(name, ns, function, formula) \
  FORMULAS(name, 1, function, formula)              \
  const weir_elementwise name = {{WEIR_ENTRIES(name, FLOAT)}, ns}

/* A formula here is given the library's function for the type of x: a number or a vector. */
#define OF_X(function) function(x)
#define OF_X_AND_Y(function) function(x, y)
#define LOGISTIC(exponential) 1 / (1 + exponential(-x))
/* NOLINTEND(bugprone-macro-parentheses) */

TRANSCENDENTAL(weir_exp, 0.2, exp, OF_X);
TRANSCENDENTAL(weir_log, 0.2, log, OF_X);
TRANSCENDENTAL(weir_log1p, 0.3, log1p, OF_X);
TRANSCENDENTAL(weir_sin, 0.2, sin, OF_X);
TRANSCENDENTAL(weir_cos, 0.2, cos, OF_X);
TRANSCENDENTAL(weir_tanh, 0.2, tanh, OF_X);
TRANSCENDENTAL(weir_sigmoid, 0.3, exp, LOGISTIC);

static uint64_t integer_power(uint64_t base, int64_t exponent) {
  uint64_t result = 1;
  for (; exponent > 0; exponent >>= 1, base *= base) result *= exponent & 1 ? base : 1;
  return result;
}

#define INTEGER_POWER(dtype, T, name)                            \
  WEIR_LOOP(name##_##dtype, T, T, T, integer_power(x, y), y < 0) \
  WEIR_QUICK(name##_##dtype, 2, T, T, T, integer_power(x, y), y < 0)

WEIR_EACH_WIDE_INTEGER(INTEGER_POWER, weir_power)
FORMULAS(weir_power, 2, pow, OF_X_AND_Y)
const weir_elementwise weir_power = {
    {WEIR_ENTRIES(weir_power, WIDE)}, 1, "Integers to negative integer powers are not allowed"};
