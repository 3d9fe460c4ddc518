/* vector.h: one loop, compiled for each width of vector and chosen when the program runs.
 *
 *   WEIR_VECTORIZED(void, negate, (float *out, const float *in, size_t count), (out, in, count)) {
 *     for (size_t i = 0; i < count; i++) out[i] = -in[i];
 *   }
 *   negate[weir_vector_level()](out, in, count);
 *
 * GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F,-AVX2 limits a process to the baseline. */
#ifndef WEIR_CORE_VECTOR_H
#define WEIR_CORE_VECTOR_H

#define WEIR_INLINE [[gnu::always_inline]] static inline

/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#ifdef __x86_64__

enum { WEIR_BASELINE, WEIR_AVX2, WEIR_AVX512, WEIR_VECTOR_LEVELS };

extern int weir_detected_vector_level; /* Set before main. */
static inline int weir_vector_level() { return weir_detected_vector_level; }

#define WEIR_FOR_AVX2 [[gnu::target("avx2,fma,f16c,bmi2")]]
#define WEIR_FOR_AVX512 [[gnu::target("avx2,fma,f16c,bmi2,avx512f,avx512vl,avx512bw,avx512dq")]]

/* For a loop that must know the width: a suffix, an attribute and the bytes in a vector. */
#define WEIR_EACH_LEVEL(X, ...)   \
  X(_baseline, , 16, __VA_ARGS__) \
  X(_avx2, WEIR_FOR_AVX2, 32, __VA_ARGS__) X(_avx512, WEIR_FOR_AVX512, 64, __VA_ARGS__)

#define WEIR_VECTORIZED(result, name, parameters, arguments)                               \
  WEIR_INLINE result name##_body parameters;                                               \
  static result name##_baseline parameters { WEIR_RETURN_##result name##_body arguments; } \
  WEIR_FOR_AVX2 static result name##_avx2 parameters {                                     \
    WEIR_RETURN_##result name##_body arguments;                                            \
  }                                                                                        \
  WEIR_FOR_AVX512 static result name##_avx512 parameters {                                 \
    WEIR_RETURN_##result name##_body arguments;                                            \
  }                                                                                        \
  static result(*const name[]) parameters = {name##_baseline, name##_avx2, name##_avx512}; \
  WEIR_INLINE result name##_body parameters

#else

enum { WEIR_BASELINE, WEIR_VECTOR_LEVELS };

static inline int weir_vector_level() { return WEIR_BASELINE; }

#define WEIR_EACH_LEVEL(X, ...) X(_baseline, , 16, __VA_ARGS__)

#define WEIR_VECTORIZED(result, name, parameters, arguments) \
  static result name##_body parameters;                      \
  static result(*const name[]) parameters = {name##_body};   \
  static result name##_body parameters

#endif
/* NOLINTEND(bugprone-macro-parentheses) */

/* The types that such a loop may return. ISO C has no `return` of a void call. */
#define WEIR_RETURN_void
#define WEIR_RETURN_int return
#define WEIR_RETURN_unsigned return
#define WEIR_RETURN_int64_t return
#define WEIR_RETURN_double return

#endif
