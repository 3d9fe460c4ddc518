/* The ops that move elements, against definitions that take one element at a time. */
#include "core/number.h"
#include "tests/ops/harness.h"

static const weir_dtype dtypes[] = {WEIR_INT8, WEIR_FLOAT16, WEIR_FLOAT32, WEIR_INT64};
#define FOR_EACH_WIDTH(name) TEST_EACH(name, WEIR_LENGTH(dtypes))
enum { ROUNDS = 60 };

/* Along axis `from`, position p of the result reads position (begin + p * step) modulo the size. */
typedef struct {
  int from;
  int64_t begin, step;
} source;

static void expect_taken(const weir_tensor *result, const weir_tensor *input, const source *axes) {
  for (int64_t i = 0; i < result->count; i++) {
    int64_t position[WEIR_MAX_RANK], origin[WEIR_MAX_RANK] = {}, index = 0;
    weir_position_of(&result->shape, i, position);
    for (int axis = 0; axis < result->shape.rank; axis++)
      origin[axes[axis].from] = axes[axis].begin + position[axis] * axes[axis].step;
    for (int axis = 0; axis < input->shape.rank; axis++)
      index = index * input->shape.dims[axis] + origin[axis] % input->shape.dims[axis];
    if (weir_tensor_number(result, i) != weir_tensor_number(input, index))
      ck_abort_msg("element %" PRId64 " of %s from %s is wrong", i, WEIR_SHAPE_TEXT(&result->shape),
                   WEIR_SHAPE_TEXT(&input->shape));
  }
}

static weir_tensor *random_input(weir_dtype dtype, source *axes) {
  const weir_shape shape = random_shape();
  for (int i = 0; i < WEIR_MAX_RANK; i++) axes[i] = (source){i, 0, 1};
  return random_tensor(dtype, &shape);
}

FOR_EACH_WIDTH(transpose_moves_every_element) {
  for (int round = 0; round < 2 * ROUNDS; round++) {
    source axes[WEIR_MAX_RANK];
    int64_t order[WEIR_MAX_RANK] = {};
    weir_tensor *x = random_input(dtypes[_i], axes);
    for (int i = 0; i < x->shape.rank; i++) {
      const int64_t other = random_below(i + 1);
      order[i] = order[other];
      order[other] = i;
    }
    for (int i = 0; i < x->shape.rank; i++) axes[i].from = (int)order[i];
    expect_taken(trial_output((trial){"Transpose", {x, index_vector(order, x->shape.rank)}}), x,
                 axes);
  }
}

FOR_EACH_WIDTH(strided_slice_steps_both_ways) {
  for (int round = 0; round < ROUNDS; round++) {
    static const int64_t choices[] = {1, 1, 1, -1, 2, -3};
    source axes[WEIR_MAX_RANK];
    int64_t begins[WEIR_MAX_RANK], steps[WEIR_MAX_RANK];
    weir_tensor *x = random_input(dtypes[_i], axes);
    const int rank = x->shape.rank;
    for (int i = 0; i < rank; i++) {
      axes[i].begin = begins[i] = random_below(2) * random_below(x->shape.dims[i]);
      axes[i].step = steps[i] = choices[random_below(WEIR_LENGTH(choices))];
    }
    weir_tensor *begin = index_vector(begins, rank), *strides = index_vector(steps, rank);
    const trial slice = {"StridedSlice", {x, begin, begin, strides}, {{"end_mask", -1}}};
    expect_taken(trial_output(slice), x, axes);
  }
}

FOR_EACH_WIDTH(tile_repeats_each_axis) {
  for (int round = 0; round < ROUNDS / 2; round++) {
    source axes[WEIR_MAX_RANK];
    int64_t times[] = {1, 1, 1, 1, 1};
    weir_tensor *x = random_input(dtypes[_i], axes);
    times[random_below(x->shape.rank)] = x->count < 1000 ? 71 : 2;
    times[random_below(x->shape.rank)] *= 1 + random_below(3);
    expect_taken(trial_output((trial){"Tile", {x, index_vector(times, x->shape.rank)}}), x, axes);
  }
}

FOR_EACH_WIDTH(concat_and_split_undo_each_other) {
  for (int round = 0; round < ROUNDS / 2; round++) {
    source axes[WEIR_MAX_RANK];
    weir_tensor *x = random_input(dtypes[_i], axes), *y = random_tensor(x->dtype, &x->shape);
    weir_tensor *axis = index_scalar(random_below(x->shape.rank));
    weir_tensor *joined = trial_output((trial){"ConcatV2", {x, y, axis}});
    trial split = {"Split", {axis, joined}, .dtype = x->dtype, .output_count = 2};
    expect_ok(trial_run(&split));
    expect_taken(split.outputs[0], x, axes);
    expect_taken(split.outputs[1], y, axes);
    axes[(int)weir_tensor_number(axis, 0)].begin = x->shape.dims[(int)weir_tensor_number(axis, 0)];
    expect_taken(y, joined, axes);
  }
}

FOR_EACH_WIDTH(gather_takes_the_rows_that_it_is_told) {
  for (int round = 0; round < ROUNDS; round++) {
    source axes[WEIR_MAX_RANK];
    weir_tensor *x = random_input(dtypes[_i], axes);
    const int64_t axis = random_below(x->shape.rank);
    weir_tensor *indices = zeros_of(WEIR_INT16 + round % 3, DIMS(x->shape.dims[axis]));
    for (int64_t i = 0; i < indices->count; i++)
      weir_store_integer(indices->dtype, indices->data, i, (1 + 7 * i) % indices->count);
    axes[axis] = (source){(int)axis, 1, 7};
    expect_taken(trial_output((trial){"GatherV2", {x, indices, index_scalar(axis)}}), x, axes);
  }
}

TEST(gather_names_the_first_bad_index_whichever_thread_met_one) {
  weir_tensor *indices = zeros_of(WEIR_INT32, DIMS(300, 400));
  ((int32_t *)indices->data)[401] = -1;
  ((int32_t *)indices->data)[119999] = 9;
  trial gather = {"GatherV2", {zeros_of(WEIR_FLOAT32, DIMS(9)), indices, index_scalar(0)}};
  expect_status(trial_run(&gather), WEIR_INVALID_ARGUMENT, "indices[1,1] = -1 is not in [0, 9)");
}

TEST(where_lists_matches_across_blocks) {
  weir_tensor *x = zeros_of(WEIR_FLOAT32, DIMS(7, 300, 11)), *wanted;
  for (int i = 0; i < 40; i++) ((float *)x->data)[random_below(x->count)] = i % 2 ? 1.0F : -0.0F;
  const weir_tensor *found = trial_output((trial){"Where", {x}, .dtype = WEIR_INT64});
  expect_ok(weir_tensor_find(x, WEIR_CHECK_POSITIVE, &wanted));
  ck_assert(weir_shape_equal(&found->shape, &wanted->shape));
  ck_assert_mem_eq(found->data, wanted->data, weir_tensor_bytes(wanted));
  weir_tensor_release(wanted);
}

TEST(contiguous_results_are_views_and_cost_nothing) {
  weir_tensor *x = zeros_of(WEIR_FLOAT32, DIMS(1000, 1, 1000));
  const trial views[] = {
      {"Reshape", {x, INDICES(-1)}},
      {"ExpandDims", {x, index_scalar(0)}},
      {"Squeeze", {x}},
      {"Transpose", {x, INDICES(1, 0, 2)}},
      {"Slice", {x, INDICES(0, 0, 0), INDICES(500, -1, -1)}},
  };
  for (int i = 0; i < WEIR_LENGTH(views); i++) {
    ck_assert_ptr_eq(trial_output(views[i])->data, x->data);
    ck_assert_int_eq(trial_cost(views[i]), 0);
  }
}

TEST(a_small_slice_does_not_keep_a_large_tensor_alive) {
  weir_tensor *x = zeros_of(WEIR_FLOAT32, DIMS(1000, 1000));
  trial_output((trial){"Slice", {x, INDICES(5, 0), INDICES(1, -1)}});
  ck_assert(weir_tensor_unshared(x));
}

TEST(cost_follows_what_is_written) {
  weir_tensor *x = zeros_of(WEIR_FLOAT32, DIMS(1000, 1000)), *zero = index_scalar(0);
  ck_assert_int_lt(trial_cost((trial){"GatherV2", {x, zero, zero}}), 1000);
  ck_assert_int_gt(trial_cost((trial){"Fill", {INDICES(1000, 1000), zero}}), 50000);
  ck_assert_int_gt(trial_cost((trial){"BroadcastTo", {zero, INDICES(1000, 1000)}}), 50000);
}

TEST(sizes_that_cannot_be_counted_are_errors) {
  const int64_t huge = INT64_MAX / 2;
  weir_tensor *x = zeros_of(WEIR_INT32, DIMS(2, 2)),
              *empty = zeros_of(WEIR_INT32, DIMS(0, huge / 16));
  trial trials[] = {
      {"Tile", {x, INDICES(huge, huge)}},
      {"Tile", {x, INDICES(1, INT64_MAX)}},
      {"Tile", {empty, INDICES(1, 64)}},
      {"BroadcastTo", {x, INDICES(huge, huge, 2, 2)}},
      {"Fill", {INDICES(huge, 8), INDICES(1)}},
      {"Reshape", {x, INDICES(huge, huge, -1)}},
      {"Reshape", {empty, INDICES(huge, huge, 0, -1)}},
      {"Slice", {x, INDICES(1, 1), INDICES(INT64_MAX, 1)}},
      {"Range", {INDICES(INT64_MIN), INDICES(INT64_MAX), INDICES(1)}},
      {"Shape", {empty}},
  };
  for (int i = 0; i < WEIR_LENGTH(trials); i++) {
    weir_status status = trial_run(&trials[i]);
    ck_assert_msg(status, "trial %d succeeded", i);
    weir_status_free(status);
  }
}

TEST(a_stride_may_be_any_integer) {
  weir_tensor *x = random_tensor(WEIR_INT32, DIMS(3, 3));
  weir_tensor *far = INDICES(INT64_MAX, INT64_MIN), *near = INDICES(INT64_MIN, INT64_MAX);
  const weir_tensor *corner = trial_output((trial){"StridedSlice", {x, near, far, far}});
  ck_assert_int_eq(corner->count, 1);
  ck_assert(weir_tensor_number(corner, 0) == weir_tensor_number(x, 2));
}
