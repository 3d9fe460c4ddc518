/* The reductions, at sizes that reach their chunks, tiles and vectors. */
#include <math.h>

#include "core/number.h"
#include "tests/ops/harness.h"

/* Which element of the result an element of the input goes to. */
static int64_t target_of(const weir_shape *shape, unsigned axes, const int64_t *position) {
  int64_t index = 0;
  for (int i = 0; i < shape->rank; i++)
    if (!(axes >> i & 1)) index = index * shape->dims[i] + position[i];
  return index;
}

static double add(double a, double b) { return a + b; }

static void expect_folded(const char *op, weir_tensor *x, unsigned axes, double identity,
                          double (*combine)(double, double)) {
  int64_t list[WEIR_MAX_RANK], position[WEIR_MAX_RANK];
  int count = 0;
  for (int i = 0; i < x->shape.rank; i++)
    if (axes >> i & 1) list[count++] = i;
  const weir_tensor *result = trial_output((trial){op, {x, index_vector(list, count)}});
  double *totals = zeros_of(WEIR_FLOAT64, &result->shape)->data;
  for (int64_t i = 0; i < result->count; i++) totals[i] = identity;
  for (int64_t i = 0; i < x->count; i++) {
    weir_position_of(&x->shape, i, position);
    double *total = &totals[target_of(&x->shape, axes, position)];
    *total = combine(*total, weir_tensor_number(x, i));
  }
  const weir_tensor *wanted = zeros_of(x->dtype, &result->shape);
  for (int64_t i = 0; i < result->count; i++)
    if (weir_dtype_in(x->dtype, WEIR_FLOATS))
      weir_store_float(x->dtype, wanted->data, i, totals[i]);
    else
      weir_store_integer(x->dtype, wanted->data, i, (int64_t)totals[i]);
  ck_assert_msg(!memcmp(result->data, wanted->data, weir_tensor_bytes(result)),
                "%s of %s over axes %#x is wrong", op, WEIR_SHAPE_TEXT(&x->shape), axes);
}

TEST_EACH(any_set_of_axes_folds_right, WEIR_FLOAT64) {
  for (int round = 0; round < 40; round++) {
    const weir_shape shape = random_shape();
    weir_tensor *x = random_tensor(WEIR_BOOL + _i, &shape);
    const unsigned axes = (unsigned)random_below(1 << shape.rank);
    const bool bools = x->dtype == WEIR_BOOL;
    if (!bools) expect_folded("Sum", x, axes, 0, add);
    expect_folded(bools ? "Any" : "Max", x, axes, -INFINITY, fmax);
    expect_folded(bools ? "All" : "Min", x, axes, INFINITY, fmin);
  }
}

TEST_EACH(the_first_extreme_is_found_along_any_axis, WEIR_FLOAT64) {
  for (int round = 0; round < 60; round++) {
    const weir_shape shape = random_shape();
    weir_tensor *x = random_tensor(WEIR_BOOL + _i, &shape);
    const int64_t axis = random_below(shape.rank), length = shape.dims[axis];
    const double sign = round % 2 ? 1 : -1;
    const weir_tensor *found = trial_output(
        (trial){sign > 0 ? "ArgMax" : "ArgMin", {x, index_scalar(axis)}, .dtype = WEIR_INT32});
    int64_t inner = 1;
    for (int i = shape.rank - 1; i > axis; i--) inner *= shape.dims[i];
    for (int64_t i = 0; i < found->count; i++) {
      const int64_t first = i / inner * inner * length + i % inner;
      int32_t best = 0;
      for (int32_t j = 1; j < length; j++)
        if (sign * weir_tensor_number(x, first + j * inner) >
            sign * weir_tensor_number(x, first + best * inner))
          best = j;
      if (((int32_t *)found->data)[i] != best)
        ck_abort_msg("wrong along axis %d of %s", (int)axis, WEIR_SHAPE_TEXT(&shape));
    }
  }
}

TEST_EACH(nan_anywhere_wins_a_maximum_and_loses_an_arg_max, 4) {
  const weir_dtype dtype = WEIR_FLOAT16 + _i;
  weir_tensor *x = zeros_of(dtype, DIMS(101, 101)), *zero = index_scalar(0), *one = index_scalar(1);
  for (int64_t i = 0; i < 101; i++) {
    weir_store_float(dtype, x->data, i * 101 + i, NAN);
    weir_store_float(dtype, x->data, i * 101 + (i + 1) % 101, 5);
  }
  const weir_tensor *results[] = {
      trial_output((trial){"Max", {x, zero}}), trial_output((trial){"Max", {x, one}}),
      trial_output((trial){"Min", {x, zero}}), trial_output((trial){"Min", {x, one}})};
  const weir_tensor *found = trial_output((trial){"ArgMax", {x, one}, .dtype = WEIR_INT64});
  for (int64_t i = 0; i < 101; i++) {
    for (int j = 0; j < WEIR_LENGTH(results); j++)
      ck_assert(isnan(weir_tensor_number(results[j], i)));
    ck_assert_int_eq(((int64_t *)found->data)[i], (i + 1) % 101);
  }
}

TEST_EACH(a_sum_of_ten_million_is_accurate_along_either_axis, 2) {
  enum { COUNT = 10000000 };
  weir_tensor *x = zeros_of(WEIR_FLOAT32, _i ? DIMS(1, COUNT) : DIMS(COUNT, 2));
  for (int64_t i = 0; i < x->count; i++) ((float *)x->data)[i] = 0.1F;
  const weir_tensor *sum = trial_output((trial){"Sum", {x, index_scalar(_i)}});
  ck_assert_float_eq(*(float *)sum->data, (float)(COUNT * (double)0.1F));
}

TEST(a_sum_does_not_depend_on_how_the_work_is_shared) {
  weir_tensor *x = zeros_of(WEIR_FLOAT64, DIMS(700, 3, 500));
  for (int64_t i = 0; i < x->count; i++)
    ((double *)x->data)[i] = 1 / (0.3 + (double)random_below(999));
  weir_tensor *axes[] = {INDICES(0), INDICES(2), INDICES(0, 2), INDICES(0, 1, 2)};
  for (int i = 0; i < WEIR_LENGTH(axes); i++) {
    const weir_tensor *alone = trial_output((trial){"Sum", {x, axes[i]}, .pieces = 1});
    const weir_tensor *shared = trial_output((trial){"Sum", {x, axes[i]}, .pieces = 7});
    ck_assert_mem_eq(alone->data, shared->data, weir_tensor_bytes(alone));
  }
}

TEST_EACH(softmax_normalizes_every_row_of_a_large_tensor, 4) {
  const weir_dtype dtype = WEIR_FLOAT16 + _i;
  const int64_t lengths[] = {3, 100, 5000};
  for (int i = 0; i < WEIR_LENGTH(lengths); i++) {
    weir_tensor *x = random_tensor(dtype, DIMS(60000 / lengths[i], lengths[i]));
    const weir_tensor *plain = trial_output((trial){"Softmax", {x}});
    const weir_tensor *logs = trial_output((trial){"LogSoftmax", {x}});
    const double tolerance = dtype < WEIR_FLOAT32 ? 1e-2 : 1e-6;
    for (int64_t first = 0; first < x->count; first += lengths[i]) {
      double sum = 0;
      for (int64_t j = first; j < first + lengths[i]; j++) sum += exp(weir_tensor_number(x, j));
      for (int64_t j = first; j < first + lengths[i]; j++) {
        const double wanted = weir_tensor_number(x, j) - log(sum);
        if (!(fabs(weir_tensor_number(logs, j) - wanted) <= tolerance * (1 - wanted) &&
              fabs(weir_tensor_number(plain, j) - exp(wanted)) <= tolerance))
          ck_abort_msg("element %" PRId64 " of %s is wrong", j, WEIR_SHAPE_TEXT(&x->shape));
      }
    }
  }
}
