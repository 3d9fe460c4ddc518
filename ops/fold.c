/* fold.c: one definition of the reductions' loops, expanded for each operation and dtype. */
#include "ops/fold.h"

#include <math.h>

#include "ops/strided.h"

enum { LANES = 32 }; /* Running totals for a long row: enough to hide an addition's latency. */

#define ADD(a, b) ((a) + (b))
#define MULTIPLY(a, b) ((a) * (b))
#define LARGER(a, b) ((b) > (a) ? (b) : (a))
#define SMALLER(a, b) ((b) < (a) ? (b) : (a))
/* Adding -0 changes nothing, and is quicker than a second choice that waits for the first. */
#define LARGER_OR_NAN(a, b) (LARGER(a, b) + (isnan(b) ? (b) : -0.0F))
#define SMALLER_OR_NAN(a, b) (SMALLER(a, b) + (isnan(b) ? (b) : -0.0F))

#define AS_IS(x) (x)
#define SQUARE(x) ((double)(x) * (x))
#define SQUARE_BFLOAT16(x) SQUARE(weir_widen_bfloat16(x))

#define SIMD _Pragma("omp simd")
#define HALVE(half, combine) \
  SIMD for (int j = 0; j < (half); j++) lanes[j] = combine(lanes[j], lanes[j + (half)])

/* NOLINTBEGIN(bugprone-macro-parentheses): T and Total are types. */
#define FOLD(name, dtype, T, load, total_dtype, Total, identity, combine)                         \
  WEIR_INLINE Total name##_step(Total total, T element) {                                         \
    const Total value = (Total)load(element);                                                     \
    return combine(total, value);                                                                 \
  }                                                                                               \
  WEIR_VECTORIZED(void, name##_rows,                                                              \
                  (void *totals, const void *data, int64_t count, int64_t length),                \
                  (totals, data, count, length)) {                                                \
    const T *in = data;                                                                           \
    for (int64_t row = 0; row < count; row++, in += length) {                                     \
      Total total = identity;                                                                     \
      if (length >= LANES) {                                                                      \
        Total lanes[LANES];                                                                       \
        SIMD for (int j = 0; j < LANES; j++) lanes[j] = identity;                                 \
        for (int64_t i = 0; i + LANES <= length; i += LANES) {                                    \
          SIMD for (int j = 0; j < LANES; j++) lanes[j] = name##_step(lanes[j], in[i + j]);       \
        }                                                                                         \
        const int done = LANES - (int)(length % LANES); /* Of the last LANES elements. */         \
        SIMD for (int j = 0; j < LANES; j++) {                                                    \
          const Total next = name##_step(lanes[j], in[length - LANES + j]);                       \
          lanes[j] = j < done ? lanes[j] : next;                                                  \
        }                                                                                         \
        HALVE(16, combine);                                                                       \
        HALVE(8, combine);                                                                        \
        HALVE(4, combine);                                                                        \
        HALVE(2, combine);                                                                        \
        total = combine(lanes[0], lanes[1]);                                                      \
      } else {                                                                                    \
        for (int64_t i = 0; i < length; i++) total = name##_step(total, in[i]);                   \
      }                                                                                           \
      ((Total *)totals)[row] = total;                                                             \
    }                                                                                             \
  }                                                                                               \
  WEIR_VECTORIZED(                                                                                \
      void, name##_columns,                                                                       \
      (void *totals, const void *data, int64_t count, int64_t stride, int64_t width, bool fresh), \
      (totals, data, count, stride, width, fresh)) {                                              \
    Total *out = totals;                                                                          \
    int64_t row = 0;                                                                              \
    for (; row + 4 <= count; row += 4, fresh = false) {                                           \
      const T *in = (const T *)data + row * stride;                                               \
      SIMD for (int64_t j = 0; j < width; j++) {                                                  \
        Total total = fresh ? (Total)(identity) : out[j];                                         \
        total = name##_step(name##_step(total, in[j]), in[stride + j]);                           \
        out[j] = name##_step(name##_step(total, in[2 * stride + j]), in[3 * stride + j]);         \
      }                                                                                           \
    }                                                                                             \
    for (; row < count; row++, fresh = false) {                                                   \
      const T *in = (const T *)data + row * stride;                                               \
      SIMD for (int64_t j = 0; j < width; j++) out[j] =                                           \
          name##_step(fresh ? (Total)(identity) : out[j], in[j]);                                 \
    }                                                                                             \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

#define ENTRY(name, dtype, T, load, total_dtype, ...) \
  [WEIR_##dtype] = {WEIR_##total_dtype, name##_rows, name##_columns},

/* Integers total as unsigned, which wraps. Their sums are wide for the sake of Mean. */
#define SUMS(X)                                                                     \
  X(sum_int8, INT8, int8_t, AS_IS, INT64, uint64_t, 0, ADD)                         \
  X(sum_int16, INT16, int16_t, AS_IS, INT64, uint64_t, 0, ADD)                      \
  X(sum_int32, INT32, int32_t, AS_IS, INT64, uint64_t, 0, ADD)                      \
  X(sum_int64, INT64, int64_t, AS_IS, INT64, uint64_t, 0, ADD)                      \
  X(sum_uint8, UINT8, uint8_t, AS_IS, INT64, uint64_t, 0, ADD)                      \
  X(sum_bfloat16, BFLOAT16, uint16_t, weir_widen_bfloat16, FLOAT64, double, 0, ADD) \
  X(sum_float32, FLOAT32, float, AS_IS, FLOAT64, double, 0, ADD)                    \
  X(sum_float64, FLOAT64, double, AS_IS, FLOAT64, double, 0, ADD)

#define SQUARES(X)                                                                  \
  X(squares_bfloat16, BFLOAT16, uint16_t, SQUARE_BFLOAT16, FLOAT64, double, 0, ADD) \
  X(squares_float32, FLOAT32, float, SQUARE, FLOAT64, double, 0, ADD)               \
  X(squares_float64, FLOAT64, double, SQUARE, FLOAT64, double, 0, ADD)

#define PRODUCTS(X)                                                                         \
  X(product_int16, INT16, uint16_t, AS_IS, INT32, uint32_t, 1, MULTIPLY)                    \
  X(product_int32, INT32, uint32_t, AS_IS, INT32, uint32_t, 1, MULTIPLY)                    \
  X(product_int64, INT64, uint64_t, AS_IS, INT64, uint64_t, 1, MULTIPLY)                    \
  X(product_uint8, UINT8, uint8_t, AS_IS, INT32, uint32_t, 1, MULTIPLY)                     \
  X(product_bfloat16, BFLOAT16, uint16_t, weir_widen_bfloat16, FLOAT32, float, 1, MULTIPLY) \
  X(product_float32, FLOAT32, float, AS_IS, FLOAT32, float, 1, MULTIPLY)                    \
  X(product_float64, FLOAT64, double, AS_IS, FLOAT64, double, 1, MULTIPLY)

/* `end` is the end of each type's range that everything beats. */
#define EXTREMES(X, name, end, combine)                                                   \
  X(name##_bool, BOOL, uint8_t, AS_IS, BOOL, uint8_t, BOOL_##end, combine)                \
  X(name##_int8, INT8, int8_t, AS_IS, INT8, int8_t, INT8_##end, combine)                  \
  X(name##_int16, INT16, int16_t, AS_IS, INT16, int16_t, INT16_##end, combine)            \
  X(name##_int32, INT32, int32_t, AS_IS, INT32, int32_t, INT32_##end, combine)            \
  X(name##_int64, INT64, int64_t, AS_IS, INT64, int64_t, INT64_##end, combine)            \
  X(name##_uint8, UINT8, uint8_t, AS_IS, UINT8, uint8_t, BYTE_##end, combine)             \
  X(name##_bfloat16, BFLOAT16, uint16_t, weir_widen_bfloat16, FLOAT32, float, REAL_##end, \
    combine##_OR_NAN)                                                                     \
  X(name##_float32, FLOAT32, float, AS_IS, FLOAT32, float, REAL_##end, combine##_OR_NAN)  \
  X(name##_float64, FLOAT64, double, AS_IS, FLOAT64, double, REAL_##end, combine##_OR_NAN)
enum { BOOL_MIN = 0, BOOL_MAX = 1, BYTE_MIN = 0, BYTE_MAX = UINT8_MAX };
#define REAL_MIN (-INFINITY)
#define REAL_MAX INFINITY

SUMS(FOLD)
SQUARES(FOLD)
PRODUCTS(FOLD)
EXTREMES(FOLD, maximum, MIN, LARGER)
EXTREMES(FOLD, minimum, MAX, SMALLER)

const weir_fold weir_sum_folds[WEIR_DTYPE_COUNT] = {SUMS(ENTRY)};
const weir_fold weir_square_folds[WEIR_DTYPE_COUNT] = {SQUARES(ENTRY)};
/* The low bits of a product do not depend on the signs. */
const weir_fold weir_product_folds[WEIR_DTYPE_COUNT] = {
    PRODUCTS(ENTRY) ENTRY(product_uint8, INT8, uint8_t, AS_IS, INT32, uint32_t)};
const weir_fold weir_maximum_folds[WEIR_DTYPE_COUNT] = {EXTREMES(ENTRY, maximum, MIN, LARGER)};
const weir_fold weir_minimum_folds[WEIR_DTYPE_COUNT] = {EXTREMES(ENTRY, minimum, MAX, SMALLER)};

void weir_fold_rows(const weir_fold *fold, weir_dtype dtype, void *totals, const void *data,
                    int64_t count, int64_t length) {
  enum { FEWEST_TURNED = 8 };
  const int level = weir_vector_level();
  if (!length || length >= LANES || count < FEWEST_TURNED) {
    fold->rows[level](totals, data, count, length);
    return;
  }
  /* Short rows fill the vectors only as columns. The order of each total is the same. */
  alignas(64) char turned[16384];
  const size_t size = weir_dtypes[dtype].size, total_size = weir_dtypes[fold->total_dtype].size;
  const int64_t most = (int64_t)(sizeof turned / size / length) & -64;
  for (int64_t row = 0; row < count; row += most) {
    const int64_t width = WEIR_MIN(most, count - row);
    weir_turn(turned, (const char *)data + row * length * size, width, length, size);
    fold->columns[level]((char *)totals + row * total_size, turned, length, width, width, true);
  }
}
