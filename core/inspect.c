/* inspect.c: looking into a tensor: a part of it, a summary, and where certain numbers are. */
#include <inttypes.h>
#include <math.h>

#include "core/number.h"
#include "core/scan.h"
#include "core/suggest.h"
#include "core/tensor.h"
#include "core/vector.h"

enum { BLOCK = 2048 }; /* Elements that stay in the nearest cache for a second look. */

weir_status weir_tensor_at(weir_tensor *tensor, const int64_t *position, int length,
                           weir_tensor **out_part) {
  const weir_shape *whole = &tensor->shape;
  *out_part = length ? nullptr : weir_tensor_retain(tensor);
  if (!length) return WEIR_OK;
  if (length < 0 || length > whole->rank)
    return WEIR_INVALID("a position in a tensor of shape %s has at most %d coordinates, not %d",
                        WEIR_SHAPE_TEXT(whole), whole->rank, length);
  int64_t part = 0;
  for (int i = 0; i < length; i++) {
    const int64_t size = whole->dims[i];
    if (position[i] < -size || position[i] >= size)
      return weir_fail(WEIR_OUT_OF_RANGE, "index %" PRId64 " is outside dimension %d of shape %s",
                       position[i], i, WEIR_SHAPE_TEXT(whole));
    part = part * size + position[i] + (position[i] < 0 ? size : 0);
  }
  weir_shape shape = {.rank = whole->rank - length};
  memcpy(shape.dims, whole->dims + length, shape.rank * sizeof *shape.dims);
  return weir_tensor_view(nullptr, tensor, part * weir_shape_count(&shape), &shape, out_part);
}

static weir_status expect_numbers(const weir_tensor *tensor) {
  if (tensor->dtype < WEIR_STRING) return WEIR_OK;
  return WEIR_INVALID("expected numbers or bools, but this is a %s tensor",
                      weir_dtype_name(tensor->dtype));
}

/* ---- The summary ---- */

enum { LANES = 16 };

typedef struct {
  double minimum[LANES], maximum[LANES], sum[LANES];
} extremes;

/* Takes in the finite ones among BLOCK values, each times `weight` in the sum. */
WEIR_VECTORIZED(void, absorb,
                (extremes *restrict lanes, const double *restrict values, double weight),
                (lanes, values, weight)) {
  for (size_t i = 0; i < BLOCK; i += LANES) {
#pragma omp simd
    for (size_t j = 0; j < LANES; j++) {
      const double value = fabs(values[i + j]) < INFINITY ? values[i + j] : NAN;
      lanes->minimum[j] = value < lanes->minimum[j] ? value : lanes->minimum[j];
      lanes->maximum[j] = value > lanes->maximum[j] ? value : lanes->maximum[j];
      lanes->sum[j] += isnan(value) ? 0 : value * weight;
    }
  }
}

static void load_block(const weir_tensor *tensor, int64_t begin, int64_t count, double *values) {
  if (tensor->dtype == WEIR_FLOAT32)
    for (int64_t i = 0; i < count; i++) values[i] = ((const float *)tensor->data)[begin + i];
  else
    for (int64_t i = 0; i < count; i++) values[i] = weir_tensor_number(tensor, begin + i);
  for (int64_t i = count; i < BLOCK; i++) values[i] = NAN;
}

/* Adds a block to the summary's extremes, and returns the sum of its finite elements. */
static long double summarize_block(const double *values, double weight, weir_summary *summary) {
  extremes lanes = {};
  for (int j = 0; j < LANES; j++) lanes.maximum[j] = -(lanes.minimum[j] = INFINITY);
  absorb[weir_vector_level()](&lanes, values, weight);
  long double sum = 0;
  for (int j = 0; j < LANES; j++) {
    summary->minimum = WEIR_MIN(summary->minimum, lanes.minimum[j]);
    summary->maximum = WEIR_MAX(summary->maximum, lanes.maximum[j]);
    sum += lanes.sum[j];
  }
  /* Huge doubles have a mean even when their sum overflows. */
  return isfinite(sum) ? sum / weight : summarize_block(values, weight / BLOCK, summary);
}

weir_status weir_tensor_summarize(const weir_tensor *tensor, weir_summary *summary) {
  WEIR_TRY(expect_numbers(tensor));
  *summary = (weir_summary){.minimum = INFINITY, .maximum = -INFINITY};
  long double sum = 0;
  for (int64_t begin = 0; begin < tensor->count; begin += BLOCK) {
    const int64_t end = WEIR_MIN(begin + BLOCK, tensor->count);
    double values[BLOCK];
    load_block(tensor, begin, end - begin, values);
    sum += summarize_block(values, 1, summary);
    summary->zeros += weir_scan(tensor, WEIR_CHECK_ZERO, begin, end);
    if (!weir_scan(tensor, WEIR_CHECK_ABNORMAL, begin, end)) continue;
    summary->nans += weir_scan(tensor, WEIR_CHECK_NAN, begin, end);
    summary->negative_infinities += weir_scan(tensor, WEIR_CHECK_NEGATIVE_INF, begin, end);
    summary->positive_infinities += weir_scan(tensor, WEIR_CHECK_POSITIVE_INF, begin, end);
  }
  const int64_t finite =
      tensor->count - summary->nans - summary->negative_infinities - summary->positive_infinities;
  if (finite)
    summary->mean = (double)(sum / finite);
  else
    summary->minimum = summary->maximum = summary->mean = NAN;
  return WEIR_OK;
}

/* ---- Finding ---- */

weir_status weir_checker_parse(const char *name, weir_checker *checker) {
  static const struct {
    const char *name;
    weir_checker checker;
  } checkers[] = {
      {"negative", WEIR_CHECK_NEGATIVE},
      {"positive", WEIR_CHECK_POSITIVE},
      {"zero", WEIR_CHECK_ZERO},
      {"nan", WEIR_CHECK_NAN},
      {"inf", WEIR_CHECK_INF},
      {"positive-inf", WEIR_CHECK_POSITIVE_INF},
      {"negative-inf", WEIR_CHECK_NEGATIVE_INF},
      {"finite", WEIR_CHECK_FINITE},
      {"normal", WEIR_CHECK_NORMAL},
      {"abnormal", WEIR_CHECK_ABNORMAL},
  };
  weir_suggestion suggestion = {.wanted = name};
  for (int i = 0; i < WEIR_LENGTH(checkers); i++) {
    if (!strcmp(name, checkers[i].name)) {
      *checker = checkers[i].checker;
      return WEIR_OK;
    }
    weir_suggest(&suggestion, checkers[i].name);
  }
  weir_status status = WEIR_INVALID("'%s' is not one of the checkers", name);
  for (int i = 0; i < WEIR_LENGTH(checkers); i++)
    status = weir_status_suffix(status, "%s %s", i ? "," : ":", checkers[i].name);
  return weir_status_suggest(status, &suggestion);
}

static bool satisfies(double value, void *checker) {
  const unsigned kind = isnan(value) ? WEIR_CHECK_NAN
                        : value == 0 ? WEIR_CHECK_ZERO
                        : value < 0  ? (isinf(value) ? WEIR_CHECK_NEGATIVE_INF : WEIR_BELOW_ZERO)
                                     : (isinf(value) ? WEIR_CHECK_POSITIVE_INF : WEIR_ABOVE_ZERO);
  return kind & *(weir_checker *)checker;
}

int64_t weir_tensor_find_first(const weir_tensor *tensor, weir_checker checker) {
  for (int64_t begin = 0; begin < tensor->count; begin += BLOCK) {
    if (!weir_scan(tensor, checker, begin, WEIR_MIN(begin + BLOCK, tensor->count))) continue;
    while (!satisfies(weir_tensor_number(tensor, begin), &checker)) begin++;
    return begin;
  }
  return -1;
}

/* One search, which visits each element once and keeps a bit for it. */
typedef struct {
  const weir_tensor *tensor;
  bool (*matches)(double, void *);
  void *context;
  uint64_t *found;
  int64_t count;
} search;

/* With a checker, halves the range for as long as the scan can rule a part out. */
static void mark(search *state, int64_t begin, int64_t end) {
  if (state->matches == satisfies) {
    const int64_t count = weir_scan(state->tensor, *(weir_checker *)state->context, begin, end);
    if (!count) return;
    if (end - begin > 64 && count < (end - begin) / 32) {
      mark(state, begin, (begin + end) / 2);
      mark(state, (begin + end) / 2, end);
      return;
    }
  }
  for (int64_t i = begin; i < end; i++) {
    const bool match = state->matches(weir_tensor_number(state->tensor, i), state->context);
    state->found[i / 64] |= (uint64_t)match << i % 64;
    state->count += match;
  }
}

static void list_marked(const search *state, int64_t *coordinates) {
  const weir_shape *shape = &state->tensor->shape;
  for (int64_t word = 0, left = state->count; left; word++) {
    for (uint64_t bits = state->found[word]; bits; bits &= bits - 1, left--) {
      weir_position_of(shape, word * 64 + __builtin_ctzll(bits), coordinates);
      coordinates += shape->rank;
    }
  }
}

weir_status weir_tensor_find_if(const weir_tensor *tensor, bool (*matches)(double, void *),
                                void *context, weir_tensor **out_coordinates) {
  *out_coordinates = nullptr;
  search state = {tensor, matches, context};
  WEIR_TRY(expect_numbers(tensor));
  WEIR_TRY(WEIR_NEW(&state.found, tensor->count / 64 + 1));
  for (int64_t begin = 0; begin < tensor->count; begin += BLOCK)
    mark(&state, begin, WEIR_MIN(begin + BLOCK, tensor->count));
  const weir_shape shape = {2, {state.count, tensor->shape.rank}};
  weir_status status = weir_tensor_allocate(nullptr, WEIR_INT64, &shape, out_coordinates);
  if (!status) list_marked(&state, (*out_coordinates)->data);
  weir_free(state.found);
  return status;
}

weir_status weir_tensor_find(const weir_tensor *tensor, weir_checker checker,
                             weir_tensor **out_coordinates) {
  return weir_tensor_find_if(tensor, satisfies, &checker, out_coordinates);
}
