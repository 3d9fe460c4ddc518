/* extreme.c: finds where along an axis the largest or the smallest element is.
 *
 * As in TensorFlow, the first of equals wins, NaN is passed over, and the answer is 0 when nothing
 * beats the far end of the dtype's finite range. Elements are compared as keys, which a sign or a
 * complement turns round for the smallest, so one loop serves both. */
#include "ops/extreme.h"

#include <float.h>

#include "core/vector.h"
#include "ops/formula.h"
#include "ops/strided.h"

enum {
  TILE = 512,           /* Lines that are searched side by side. */
  TILE_ELEMENTS = 2048, /* Roughly, in a tile of rows. */
  ABREAST = 16,         /* Stretches of a few long columns that count as lines of their own. */
  STRETCH = 1024, /* Of a long row. Only the one with the best maximum is searched for its place. */
  LANES = 32      /* Running maximums of a long row. */
};

/* Searches `count` lines of `length` elements that are `step` apart. The lines lie side by side,
 * unless they are rows: those have a `step` of 1 and at least LANES elements. */
typedef void finder(int64_t *found, const void *data, int64_t count, int64_t length, int64_t step,
                    bool smallest);

#define INTEGER_KEY(x, sign) ((x) ^ (sign))
#define FLOAT_KEY(x, sign) ((x) * (sign))
#define FLOAT16_KEY(x, sign) FLOAT_KEY(weir_widen_float16(x), sign)
#define BFLOAT16_KEY(x, sign) FLOAT_KEY(weir_widen_bfloat16(x), sign)

#define SIMD _Pragma("omp simd")
#define HALVE(half) \
  SIMD for (int j = 0; j < (half); j++) lanes[j] = WEIR_MAX(lanes[j + (half)], lanes[j])

/* `keep` is the sign that leaves a key as it is. Where a length is no multiple of a step, the last
 * step overlaps the one before it. NOLINTBEGIN(bugprone-macro-parentheses): T and Key are types. */
#define FINDER(name, T, Key, key_of, keep, lowest)                                                \
  WEIR_INLINE Key name##_top(const T *in, int64_t length, Key sign) {                             \
    Key lanes[LANES];                                                                             \
    SIMD for (int j = 0; j < LANES; j++) lanes[j] = lowest;                                       \
    for (int64_t i = 0;; i = WEIR_MIN(i + LANES, length - LANES)) {                               \
      SIMD for (int j = 0; j < LANES; j++) {                                                      \
        const Key key = (Key)key_of(in[i + j], sign), old = lanes[j];                             \
        lanes[j] = key > old ? key : old;                                                         \
      }                                                                                           \
      if (i == length - LANES) break;                                                             \
    }                                                                                             \
    HALVE(16);                                                                                    \
    HALVE(8);                                                                                     \
    HALVE(4);                                                                                     \
    HALVE(2);                                                                                     \
    return WEIR_MAX(lanes[1], lanes[0]);                                                          \
  }                                                                                               \
  WEIR_INLINE int64_t name##_row(const T *in, int64_t length, Key sign) {                         \
    Key best = lowest;                                                                            \
    int64_t place = -1;                                                                           \
    for (int64_t begin = 0; begin < length; begin += STRETCH) {                                   \
      const Key top = name##_top(in + begin, WEIR_MIN(STRETCH, length - begin), sign);            \
      if (top > best) best = top, place = begin;                                                  \
    }                                                                                             \
    if (place < 0) return 0;                                                                      \
    const int size = (int)WEIR_MIN(STRETCH, length - place);                                      \
    int first = size;                                                                             \
    for (int j = 0; j < size; j++)                                                                \
      first = WEIR_MIN(first, (Key)key_of(in[place + j], sign) == best ? j : size);               \
    return place + first;                                                                         \
  }                                                                                               \
  WEIR_INLINE void name##_columns(int64_t *found, const T *in, int64_t count, int64_t length,     \
                                  int64_t step, Key sign) {                                       \
    const int64_t abreast =                                                                       \
        count == step && count * ABREAST <= TILE && length >= 4 * ABREAST ? ABREAST : 1;          \
    Key best[TILE];                                                                               \
    for (int64_t j = 0; j < count * abreast; j++) best[j] = lowest, found[j] = 0;                 \
    for (int64_t i = 0; i < length; i += abreast) {                                               \
      const int64_t row = WEIR_MIN(i, length - abreast);                                          \
      SIMD for (int64_t j = 0; j < count * abreast; j++) {                                        \
        const Key key = (Key)key_of(in[row * step + j], sign), old = best[j];                     \
        const int64_t place = found[j];                                                           \
        found[j] = WEIR_MAX(place, -(int64_t)(key > old) & row); /* With no branch. */            \
        best[j] = key > old ? key : old;                                                          \
      }                                                                                           \
    }                                                                                             \
    for (int64_t other = count; other < count * abreast; other++) {                               \
      const int64_t j = other % count, place = found[other] + other / count;                      \
      if (best[other] > best[j] || (best[other] == best[j] && place < found[j]))                  \
        best[j] = best[other], found[j] = place;                                                  \
    }                                                                                             \
  }                                                                                               \
  WEIR_VECTORIZED(void, name,                                                                     \
                  (int64_t *found, const void *data, int64_t count, int64_t length, int64_t step, \
                   bool smallest),                                                                \
                  (found, data, count, length, step, smallest)) {                                 \
    const Key sign = smallest ? -1 : keep;                                                        \
    if (step > 1 || length < LANES)                                                               \
      name##_columns(found, data, count, length, step, sign);                                     \
    else                                                                                          \
      for (int64_t j = 0; j < count; j++)                                                         \
        found[j] = name##_row((const T *)data + j * length, length, sign);                        \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

#define UINT8_KEY(x, sign) INTEGER_KEY((x) ^ 0x80, sign)
FINDER(find_int8, int8_t, int8_t, INTEGER_KEY, 0, INT8_MIN)
FINDER(find_int16, int16_t, int16_t, INTEGER_KEY, 0, INT16_MIN)
FINDER(find_int32, int32_t, int32_t, INTEGER_KEY, 0, INT32_MIN)
FINDER(find_int64, int64_t, int64_t, INTEGER_KEY, 0, INT64_MIN)
FINDER(find_uint8, uint8_t, int8_t, UINT8_KEY, 0, INT8_MIN)
FINDER(find_float16, uint16_t, float, FLOAT16_KEY, 1, -65504.0F)
FINDER(find_bfloat16, uint16_t, float, BFLOAT16_KEY, 1, -0x1.FEp127F)
FINDER(find_float32, float, float, FLOAT_KEY, 1, -FLT_MAX)
FINDER(find_float64, double, double, FLOAT_KEY, 1, -DBL_MAX)

static finder *const *const finders[WEIR_DTYPE_COUNT] = {
    [WEIR_BOOL] = find_int8,       [WEIR_INT8] = find_int8,         [WEIR_INT16] = find_int16,
    [WEIR_INT32] = find_int32,     [WEIR_INT64] = find_int64,       [WEIR_UINT8] = find_uint8,
    [WEIR_FLOAT16] = find_float16, [WEIR_BFLOAT16] = find_bfloat16, [WEIR_FLOAT32] = find_float32,
    [WEIR_FLOAT64] = find_float64};

/* The input is [outer, length, inner]. An item is a tile of elements of the result. */
typedef struct {
  const weir_tensor *input, *result;
  int64_t length, inner;
  int64_t span, tile, tiles; /* No tile crosses the end of a span of results. */
  bool smallest;
} search;

static void search_tiles(void *context, int64_t begin, int64_t end) {
  const search *job = context;
  const weir_tensor *input = job->input, *result = job->result;
  for (int64_t item = begin; item < end; item++) {
    const int64_t outer = item / job->tiles, offset = item % job->tiles * job->tile;
    const int64_t count = WEIR_MIN(job->tile, job->span - offset);
    const int64_t first =
        job->inner == 1 ? offset * job->length : outer * job->length * job->inner + offset;
    const size_t size = weir_dtypes[input->dtype].size;
    const void *data = (const char *)input->data + first * size;
    int64_t found[TILE], step = job->inner;
    alignas(64) char turned[(TILE_ELEMENTS + LANES) * sizeof(int64_t)];
    if (step == 1 && job->length < LANES) { /* Short rows fill the vectors only as columns. */
      weir_turn(turned, data, count, job->length, size);
      data = turned;
      step = count;
    }
    finders[input->dtype][weir_vector_level()](found, data, count, job->length, step,
                                               job->smallest);
    weir_convert(
        result->dtype,
        (char *)result->data + (outer * job->span + offset) * weir_dtypes[result->dtype].size,
        WEIR_INT64, found, count);
  }
}

static weir_status extreme_layout(const weir_call *call, weir_shape *shape, int *axis) {
  const weir_shape *from = &call->inputs[0]->shape;
  if (!from->rank) return weir_bad_input_shape(call, 0, "at least a vector");
  WEIR_TRY(weir_axis_input(call, 1, 0, from->rank, axis));
  if (*axis < 0) return weir_shape_of_rank(shape, from->rank - 1);
  if (!from->dims[*axis])
    return WEIR_INVALID("Reduction axis %d is empty in shape %s", *axis, WEIR_SHAPE_TEXT(from));
  weir_shape_without(shape, from, 1U << *axis, false);
  return WEIR_OK;
}

weir_status weir_extreme_shape(const weir_call *call, int, weir_shape *shape) {
  int axis;
  return extreme_layout(call, shape, &axis);
}

static weir_status find_extremes(weir_call *call, bool smallest) {
  weir_shape shape;
  int axis = 0;
  WEIR_TRY(extreme_layout(call, &shape, &axis));
  WEIR_TRY(weir_call_allocate(call, 0, &shape));
  const weir_shape *from = &call->inputs[0]->shape;
  search job = {call->inputs[0], call->outputs[0], from->dims[axis],
                weir_dims_product(from, axis + 1, from->rank), .smallest = smallest};
  if (!job.result->count) return WEIR_OK;
  job.span = job.inner == 1 ? job.result->count : job.inner;
  job.tile = job.inner == 1 ? WEIR_MIN(TILE, TILE_ELEMENTS / WEIR_MAX(job.length, 1) + 1) : TILE;
  job.tiles = (job.span - 1) / job.tile + 1;
  const double tile_ns = (double)WEIR_MIN(job.tile, job.span) * (double)job.length / 8;
  return weir_call_split(call, job.result->count / job.span * job.tiles, tile_ns, search_tiles,
                         &job);
}

weir_status weir_arg_max_kernel(weir_call *call) { return find_extremes(call, false); }
weir_status weir_arg_min_kernel(weir_call *call) { return find_extremes(call, true); }
