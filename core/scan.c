/* scan.c: counts elements by their bits. Each checker is a range of bit patterns, with or without
 * the sign, so one loop for each size of element serves every dtype. */
#include "core/scan.h"

#include "core/tensor.h"
#include "core/vector.h"

enum { STRIDE = 256 }; /* Bytes: four of the widest vectors. */

/* An element matches when (bits & mask) - first <= span, without sign. The first pass only asks
 * whether any does, in independent lanes, which keeps up with the cache. */
/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */
#define COUNT_IN_RANGE(name, T)                                                                   \
  typedef T __attribute__((may_alias)) name##_bits;                                               \
  WEIR_VECTORIZED(int64_t, name,                                                                  \
                  (const void *data, size_t count, uint64_t mask, uint64_t first, uint64_t span), \
                  (data, count, mask, first, span)) {                                             \
    enum { LANES = STRIDE / sizeof(T) };                                                          \
    const name##_bits *bits = data;                                                               \
    const T keep = (T)mask, start = (T)first;                                                     \
    T least = (T) - 1;                                                                            \
    size_t i = 0;                                                                                 \
    if (count >= 2 * LANES) {                                                                     \
      T lanes[LANES];                                                                             \
      memset(lanes, -1, sizeof lanes);                                                            \
      for (; i + LANES <= count; i += LANES)                                                      \
        for (size_t j = 0; j < LANES; j++)                                                        \
          lanes[j] = WEIR_MIN(lanes[j], (T)((bits[i + j] & keep) - start));                       \
      for (size_t j = 0; j < LANES; j++) least = WEIR_MIN(least, lanes[j]);                       \
    }                                                                                             \
    for (; i < count; i++) least = WEIR_MIN(least, (T)((bits[i] & keep) - start));                \
    if (least > (T)span) return 0;                                                                \
    int64_t matches = 0;                                                                          \
    for (i = 0; i < count; i++) matches += (T)((bits[i] & keep) - start) <= (T)span;              \
    return matches;                                                                               \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

COUNT_IN_RANGE(count_8, uint8_t)
COUNT_IN_RANGE(count_16, uint16_t)
COUNT_IN_RANGE(count_32, uint32_t)
COUNT_IN_RANGE(count_64, uint64_t)

typedef struct {
  const void *data;
  size_t count, size;
} elements;

WEIR_INLINE int64_t count_between(elements all, uint64_t mask, uint64_t first, uint64_t last) {
  return (all.size == 4   ? count_32
          : all.size == 8 ? count_64
          : all.size == 2
              ? count_16
              : count_8)[weir_vector_level()](all.data, all.count, mask, first, last - first);
}

static const uint64_t infinities[WEIR_DTYPE_COUNT] = {
    [WEIR_FLOAT16] = 0x7C00,
    [WEIR_BFLOAT16] = 0x7F80,
    [WEIR_FLOAT32] = 0x7F800000,
    [WEIR_FLOAT64] = 0x7FF0000000000000,
};

/* Those of one sign: the finite ones, the infinite ones, or both. */
static int64_t count_signed(elements all, uint64_t sign, uint64_t infinity, bool finite,
                            bool infinite) {
  if (!finite && !infinite) return 0;
  return count_between(all, UINT64_MAX, sign + (finite ? 1 : infinity),
                       sign + infinity - !infinite);
}

static int64_t count_floats(elements all, uint64_t sign, uint64_t infinity, unsigned kinds) {
  if (kinds == WEIR_CHECK_FINITE) return count_between(all, sign - 1, 0, infinity - 1);
  return count_signed(all, sign, infinity, kinds & WEIR_BELOW_ZERO,
                      kinds & WEIR_CHECK_NEGATIVE_INF) +
         count_signed(all, 0, infinity, kinds & WEIR_ABOVE_ZERO, kinds & WEIR_CHECK_POSITIVE_INF) +
         (kinds & WEIR_CHECK_ZERO ? count_between(all, sign - 1, 0, 0) : 0) +
         (kinds & WEIR_CHECK_NAN ? count_between(all, sign - 1, infinity + 1, sign - 1) : 0);
}

static int64_t count_integers(elements all, const weir_dtype_traits *traits, unsigned kinds) {
  const uint64_t any = UINT64_MAX;
  return (kinds & WEIR_BELOW_ZERO && traits->lowest ? count_between(all, any, traits->lowest, any)
                                                    : 0) +
         (kinds & WEIR_ABOVE_ZERO ? count_between(all, any, 1, traits->highest) : 0) +
         (kinds & WEIR_CHECK_ZERO ? count_between(all, any, 0, 0) : 0);
}

int64_t weir_scan(const weir_tensor *tensor, weir_checker checker, int64_t begin, int64_t end) {
  if (tensor->dtype >= WEIR_STRING || begin == end) return 0;
  const size_t size = weir_dtypes[tensor->dtype].size;
  const elements all = {(const char *)tensor->data + begin * size, end - begin, size};
  const uint64_t infinity = infinities[tensor->dtype], sign = UINT64_C(1) << (8 * size - 1);
  if (!infinity) return count_integers(all, &weir_dtypes[tensor->dtype], checker);
  if (checker == WEIR_CHECK_ABNORMAL) return count_between(all, sign - 1, infinity, sign - 1);
  return count_floats(all, sign, infinity, checker);
}
