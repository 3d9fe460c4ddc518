/* formula.h: turns an elementwise op's formula into its loops and its quick functions.
 *
 *   WEIR_ELEMENTWISE(weir_subtract, 2, NUMBER, SAME, WEIR_LIGHT, WEIR_WRAPS(x) - WEIR_WRAPS(y));
 *
 * A formula is an expression in the operands x, y and z. An op needs one only for the dtypes that
 * fill a register: where it has none for a narrower dtype, it is done in int32 or float32. */
#ifndef WEIR_OPS_FORMULA_H
#define WEIR_OPS_FORMULA_H

#include "core/vector.h"
#include "ops/quick.h"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed" /* Not every formula can be vectorised. */
#endif

/* Does `count` adjacent elements, and returns whether any failed. `out` may be an operand of its
 * own width. An op with fewer than three operands is given its last one again. */
#define WEIR_LOOP_PARAMETERS \
  (void *out, const void *xs, const void *ys, const void *zs, int64_t count)
typedef int weir_loop WEIR_LOOP_PARAMETERS;

/* One op in one dtype. */
typedef struct weir_routine {
  weir_loop *const *loops; /* By vector level. */
  weir_quick *quick;
} weir_routine;

typedef struct weir_elementwise {
  weir_routine formulas[WEIR_DTYPE_COUNT]; /* By the dtype of the last operand. */
  double ns;                               /* For an element of four bytes. */
  const char *failure;                     /* The message, if an element can fail. */
} weir_elementwise;

#define WEIR_LIGHT 0.06 /* The time of an op that only waits for the cache. */

/* An integer as the unsigned one in which overflow wraps. A float stays as it is. */
#define WEIR_WRAPS(x) _Generic(+(x), int32_t: (uint32_t)(x), int64_t: (uint64_t)(x), default: (x))

/* Writes all eight bytes of a slot, as the processor stalls on a load that is wider than the store
 * before it. */
WEIR_INLINE void weir_slot_store(weir_slot *slot, const void *value, size_t size, bool is_float32) {
  if (is_float32) {
    const float pair __attribute__((vector_size(8))) = {*(const float *)value, 0};
    memcpy(slot->bytes, &pair, sizeof pair);
  } else {
    uint64_t bits = 0;
    memcpy(&bits, value, size);
    memcpy(slot->bytes, &bits, sizeof bits);
  }
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */

/* R is the type of the result, X that of x, and T that of y and z. `fails` looks at y. */
#define WEIR_LOOP(name, R, X, T, formula, fails)                               \
  WEIR_VECTORIZED(int, name, WEIR_LOOP_PARAMETERS, (out, xs, ys, zs, count)) { \
    int failed = 0;                                                            \
    for (int64_t i = 0; i < count; i++) {                                      \
      const T y = ((const T *)ys)[i];                                          \
      (void)y;                                                                 \
      failed |= (fails);                                                       \
    }                                                                          \
    _Pragma("omp simd") for (int64_t i = 0; i < count; i++) {                  \
      const X x = ((const X *)xs)[i];                                          \
      const T y = ((const T *)ys)[i], z = ((const T *)zs)[i];                  \
      (void)x, (void)y, (void)z;                                               \
      ((R *)out)[i] = (R)(formula);                                            \
    }                                                                          \
    return failed;                                                             \
  }

#define WEIR_QUICK(name, arity, R, X, T, formula, fails)                                           \
  static const weir_instruction *name##_quick(const weir_instruction *at, char *slots, int fuel) { \
    weir_slot *out = WEIR_SLOT(slots, at->output);                                                 \
    const weir_slot *a = WEIR_SLOT(slots, at->inputs[0]);                                          \
    const weir_slot *b = WEIR_SLOT(slots, at->inputs[(arity) / 2]);                                \
    const weir_slot *c = WEIR_SLOT(slots, at->inputs[(arity) - 1]);                                \
    X x;                                                                                           \
    T y, z;                                                                                        \
    if (__builtin_expect(!!((uintptr_t)out->tensor | (uintptr_t)a->tensor | (uintptr_t)b->tensor | \
                            (uintptr_t)c->tensor),                                                 \
                         0))                                                                       \
      return at;                                                                                   \
    memcpy(&x, a->bytes, sizeof x);                                                                \
    memcpy(&y, b->bytes, sizeof y);                                                                \
    memcpy(&z, c->bytes, sizeof z);                                                                \
    if (fails) return at;                                                                          \
    const R result = (R)(formula);                                                                 \
    weir_slot_store(out, &result, sizeof result, _Generic(result, float: true, default: false));   \
    return weir_quick_continue(at + 1, slots, fuel);                                               \
  }

/* Kinds of dtype. */
#define WEIR_EACH_BOOL(X, ...) X(BOOL, uint8_t, __VA_ARGS__)
#define WEIR_EACH_WIDE_INTEGER(X, ...) X(INT32, int32_t, __VA_ARGS__) X(INT64, int64_t, __VA_ARGS__)
#define WEIR_EACH_FLOAT(X, ...) X(FLOAT32, float, __VA_ARGS__) X(FLOAT64, double, __VA_ARGS__)
#define WEIR_EACH_WIDE(X, ...) \
  WEIR_EACH_WIDE_INTEGER(X, __VA_ARGS__) WEIR_EACH_FLOAT(X, __VA_ARGS__)
#define WEIR_EACH_SIGNED_INTEGER(X, ...) \
  X(INT8, int8_t, __VA_ARGS__) X(INT16, int16_t, __VA_ARGS__) WEIR_EACH_WIDE_INTEGER(X, __VA_ARGS__)
#define WEIR_EACH_SIGNED(X, ...) \
  WEIR_EACH_SIGNED_INTEGER(X, __VA_ARGS__) WEIR_EACH_FLOAT(X, __VA_ARGS__)
#define WEIR_EACH_NUMBER(X, ...) X(UINT8, uint8_t, __VA_ARGS__) WEIR_EACH_SIGNED(X, __VA_ARGS__)

/* Kinds of result. */
#define WEIR_GIVES_SAME(T) T
#define WEIR_GIVES_BOOL(T) uint8_t

#define WEIR_FORMULA(dtype, T, name, arity, gives, formula)              \
  WEIR_LOOP(name##_##dtype, WEIR_GIVES_##gives(T), T, T, formula, false) \
  WEIR_QUICK(name##_##dtype, arity, WEIR_GIVES_##gives(T), T, T, formula, false)
#define WEIR_ENTRY(dtype, T, name) [WEIR_##dtype] = {name##_##dtype, name##_##dtype##_quick},

/* These two are for an op whose formula differs from one kind of dtype to another. */
#define WEIR_FORMULAS(name, arity, kind, gives, formula) \
  WEIR_EACH_##kind(WEIR_FORMULA, name, arity, gives, formula)
#define WEIR_ENTRIES(name, kind) WEIR_EACH_##kind(WEIR_ENTRY, name)

#define WEIR_ELEMENTWISE(name, arity, kind, gives, ns, formula) \
  WEIR_FORMULAS(name, arity, kind, gives, formula)              \
  const weir_elementwise name = {{WEIR_ENTRIES(name, kind)}, ns}

/* NOLINTEND(bugprone-macro-parentheses) */

/* Those that are used outside their own files. */
extern const weir_elementwise weir_add, weir_relu, weir_square;
extern const weir_elementwise weir_divide, weir_floor_divide, weir_modulo, weir_floor_modulo;
extern const weir_elementwise weir_exp, weir_log, weir_log1p, weir_sin, weir_cos, weir_tanh;
extern const weir_elementwise weir_sigmoid, weir_power;
extern const weir_elementwise weir_exp_in_range; /* Slow where the result is 0 or infinite. */
extern const weir_elementwise weir_casts[WEIR_DTYPE_COUNT]; /* By the dtype of the result. */

/* For other kernels: an op of one operand that cannot fail, over an array of a wide dtype. */
static inline void weir_apply(const weir_elementwise *op, weir_dtype dtype, void *out,
                              const void *in, int64_t count) {
  op->formulas[dtype].loops[weir_vector_level()](out, in, in, in, count);
}

/* What Cast does, between arrays of numbers or bools that do not overlap. */
void weir_convert(weir_dtype to, void *out, weir_dtype from, const void *in, int64_t count);

/* The same between tensors of one size, on as many threads as it is worth. */
weir_status weir_call_convert(const weir_call *call, const weir_tensor *to,
                              const weir_tensor *from);

/* Copies a tensor into its weir_widened dtype. Release the copy even after a failure. */
weir_status weir_call_widen(const weir_call *call, const weir_tensor *narrow, weir_tensor **wide);

/* The dtype that stands in for one without a formula. */
static inline weir_dtype weir_widened(weir_dtype dtype) {
  if (dtype == WEIR_FLOAT16 || dtype == WEIR_BFLOAT16) return WEIR_FLOAT32;
  return dtype == WEIR_INT8 || dtype == WEIR_UINT8 || dtype == WEIR_INT16 ? WEIR_INT32 : dtype;
}

#endif
