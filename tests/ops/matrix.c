#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "tests/ops/harness.h"

/* Of an element of a matrix that may be stored transposed. */
static int64_t element(const weir_tensor *matrix, bool transposed, int64_t row, int64_t column) {
  const int64_t width = matrix->shape.dims[1];
  return (int64_t)weir_tensor_number(matrix,
                                     transposed ? column * width + row : row * width + column);
}

/* Sums of these whole numbers are exact in each of the dtypes, in any order. */
TEST_EACH(a_product_is_right_on_both_sides_of_every_tile_and_panel, 16) {
  static const int64_t sizes[] = {0, 1, 1, 2, 3, 4, 7, 13, 16, 33, 64, 70, 129, 270, 530};
  const weir_dtype dtype =
      (weir_dtype[]){WEIR_INT32, WEIR_INT64, WEIR_FLOAT32, WEIR_FLOAT64}[_i / 4];
  const bool flip_a = _i & 1, flip_b = _i & 2;
  for (int round = 0; round < 80; round++) {
    const int64_t rows = sizes[random_below(WEIR_LENGTH(sizes))];
    const int64_t depth = sizes[random_below(WEIR_LENGTH(sizes))];
    const int64_t columns = sizes[random_below(WEIR_LENGTH(sizes))];
    if (rows * depth * columns > 2500000) continue;
    weir_tensor *a = random_tensor(dtype, flip_a ? DIMS(depth, rows) : DIMS(rows, depth));
    weir_tensor *b = random_tensor(dtype, flip_b ? DIMS(columns, depth) : DIMS(depth, columns));
    const weir_tensor *product =
        trial_output((trial){"MatMul", {a, b}, {{"transpose_a", flip_a}, {"transpose_b", flip_b}}});
    ck_assert(weir_shape_equal(&product->shape, DIMS(rows, columns)));
    for (int64_t at = 0; at < product->count; at++) {
      int64_t sum = 0;
      for (int64_t k = 0; k < depth; k++)
        sum += element(a, flip_a, at / columns, k) * element(b, flip_b, k, at % columns);
      if (weir_tensor_number(product, at) != (double)sum)
        ck_abort_msg("element %" PRId64 " of %s", at, WEIR_SHAPE_TEXT(DIMS(rows, depth, columns)));
    }
  }
}

TEST(a_product_does_not_depend_on_how_it_is_split) {
  weir_tensor *a = random_tensor(WEIR_FLOAT32, DIMS(301, 301));
  for (int64_t i = 0; i < a->count; i++) ((float *)a->data)[i] /= 7;
  const weir_tensor *whole = trial_output((trial){"MatMul", {a, a}, .pieces = 1});
  const weir_tensor *split = trial_output((trial){"MatMul", {a, a}, .pieces = 7});
  ck_assert(!memcmp(whole->data, split->data, weir_tensor_bytes(whole)));
}

/* A library may take shortcuts at zeros, and has other routines for thin factors. */
TEST_EACH(infinity_times_zero_is_nan_in_a_product_of_any_size, 20) {
  static const int64_t sizes[][3] = {
      {5, 7, 3}, {130, 70, 260}, {1, 1100, 1100}, {1100, 1100, 1}, {1100, 1, 1100}};
  const int64_t rows = sizes[_i / 4][0], depth = sizes[_i / 4][1], columns = sizes[_i / 4][2];
  const bool flip_a = _i & 1, flip_b = _i & 2;
  weir_tensor *a = zeros_of(WEIR_FLOAT32, flip_a ? DIMS(depth, rows) : DIMS(rows, depth));
  weir_tensor *b = zeros_of(WEIR_FLOAT32, flip_b ? DIMS(columns, depth) : DIMS(depth, columns));
  ((float *)a->data)[a->count - 1] = INFINITY;
  ((float *)b->data)[0] = columns > 1 ? NAN : 0;
  const weir_tensor *product =
      trial_output((trial){"MatMul", {a, b}, {{"transpose_a", flip_a}, {"transpose_b", flip_b}}});
  for (int64_t at = 0; at < product->count; at++) {
    const float got = ((const float *)product->data)[at];
    const bool spoiled = at / columns == rows - 1 || (columns > 1 && at % columns == 0);
    if (spoiled ? !isnan(got) : got != 0) ck_abort_msg("element %" PRId64 " is %g", at, got);
  }
}

static int thread_count() {
  struct stat folder;
  ck_assert_int_eq(stat("/proc/self/task", &folder), 0);
  return (int)folder.st_nlink - 2;
}

TEST(a_large_product_starts_no_threads) {
  setenv("OMP_NUM_THREADS", "4", true);
  const int before = thread_count();
  weir_tensor *a = zeros_of(WEIR_FLOAT32, DIMS(600, 600));
  trial_output((trial){"MatMul", {a, a}});
  ck_assert_int_eq(thread_count(), before);
}

static volatile sig_atomic_t alarms;
static void on_alarm(int) {
  volatile char frame[16384]; /* Reaches well past the start of any block that it lands in. */
  for (size_t i = 0; i < sizeof frame; i++) frame[i] = -1;
  alarms++;
}

TEST(signals_do_not_disturb_a_deep_product) {
  weir_tensor *a = zeros_of(WEIR_FLOAT32, DIMS(200, 3000));
  for (int64_t i = 0; i < a->count; i++) ((float *)a->data)[i] = 1;
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, nullptr);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, nullptr);
  for (int round = 0; round < 10 || !alarms; round++) {
    const weir_tensor *product = trial_output((trial){"MatMul", {a, a}, {{"transpose_b", true}}});
    for (int64_t i = 0; i < product->count; i++)
      if (((const float *)product->data)[i] != 3000) ck_abort_msg("element %" PRId64, i);
  }
  setitimer(ITIMER_REAL, &(struct itimerval){}, nullptr);
}

TEST(costs_follow_the_work_and_not_the_size_of_the_inputs) {
  weir_tensor *column = zeros_of(WEIR_FLOAT32, DIMS(2000, 1));
  weir_tensor *row = zeros_of(WEIR_FLOAT32, DIMS(1, 2000));
  ck_assert_int_lt(trial_cost((trial){"MatMul", {row, column}}), WEIR_WORTH_SPLITTING_NS);
  ck_assert_int_gt(trial_cost((trial){"MatMul", {column, row}}), WEIR_WORTH_SPLITTING_NS);
  ck_assert_int_gt(trial_cost((trial){"Mul", {column, row}, {{"T", WEIR_FLOAT32}}}),
                   WEIR_WORTH_SPLITTING_NS);
}
