/* What the shape functions of the array ops and the reductions can tell ahead of a run. */
#include "tests/ops/harness.h"

#define FLOATS(...) unknown_tensor(WEIR_FLOAT32, DIMS(__VA_ARGS__))
#define SOME_INDICES(...) unknown_tensor(WEIR_INT32, DIMS(__VA_ARGS__))
#define EXPECT(text, ...) ck_assert_str_eq(trial_shape((trial){__VA_ARGS__}), text)
#define EXPECT_ERROR(text, ...) \
  ck_assert_ptr_nonnull(strstr(trial_shape((trial){__VA_ARGS__}), text))

TEST(unknown_dimensions_are_carried_through) {
  weir_tensor *x = FLOATS(-1, 4), *zero = index_scalar(0), *one = index_scalar(1);
  EXPECT("[?]", "Sum", {x, one});
  EXPECT("[1,4]", "Max", {x, zero}, {{"keep_dims", true}});
  EXPECT("[4]", "ArgMax", {x, zero});
  EXPECT("[?,2]", "Reshape", {x, INDICES(-1, 2)});
  EXPECT("[?,1,4]", "ExpandDims", {x, one});
  EXPECT("<unknown>", "Squeeze", {x});
  EXPECT("[4,?]", "Transpose", {x, INDICES(1, 0)});
  EXPECT("[3,9]", "ConcatV2", {x, FLOATS(3, 5), one});
  EXPECT("[?,4]", "ConcatV2", {x, FLOATS(3, -1), zero});
  EXPECT("[2,3,4]", "Pack", {x, FLOATS(3, -1)});
  EXPECT("[?,2]", "Split", {one, x}, .output_count = 2);
  EXPECT("[4]", "Unpack", {x}, .output_count = 5);
  EXPECT("[0,8]", "Tile", {x, INDICES(0, 2)});
  EXPECT("[?,3]", "Slice", {x, INDICES(7, 1), INDICES(-1, -1)});
  EXPECT("[?,2]", "StridedSlice", {x, INDICES(0, 0), INDICES(9, 9), INDICES(1, 2)});
  EXPECT("[5,?,4]", "GatherV2", {x, SOME_INDICES(5, -1), zero});
  EXPECT("[?,2]", "Where", {x});
}

TEST(unknown_values_still_give_a_rank) {
  weir_tensor *x = FLOATS(3, 4), *axis = unknown_tensor(WEIR_INT32, &weir_scalar_shape);
  weir_tensor *one = SOME_INDICES(1), *two = SOME_INDICES(2), *some = SOME_INDICES(-1);
  EXPECT("[?]", "Sum", {x, axis});
  EXPECT("<unknown>", "Sum", {x, some});
  EXPECT("[]", "All", {unknown_tensor(WEIR_BOOL, &weir_unknown_shape)});
  EXPECT("[?,?]", "Reshape", {unknown_tensor(WEIR_BOOL, &weir_unknown_shape), two});
  EXPECT("<unknown>", "Reshape", {x, some});
  EXPECT("[?,?]", "Transpose", {x, some});
  EXPECT("[?,3,4]", "BroadcastTo", {x, SOME_INDICES(3)});
  EXPECT("[2,?]", "Slice", {x, two, INDICES(2, -1)});
  EXPECT("[4]", "StridedSlice", {x, one, one, one}, {{"shrink_axis_mask", 1}});
  EXPECT("[?,?]", "GatherV2", {x, two, axis});
  EXPECT("[?,?]", "Fill", {two, axis});
  EXPECT("[?]", "Range", {index_scalar(0), axis, index_scalar(1)});
}

TEST(what_is_sure_to_fail_fails_ahead) {
  weir_tensor *x = FLOATS(-1, 4), *zero = index_scalar(0);
  EXPECT_ERROR("axis 2 is out of range", "Sum", {x, index_scalar(2)});
  EXPECT_ERROR("input 0 has [?,4] and input 1 has [3,5]", "ConcatV2", {x, FLOATS(3, 5), zero});
  EXPECT_ERROR("'perm' must have shape [2]", "Transpose", {x, SOME_INDICES(3)});
  EXPECT_ERROR("cannot broadcast shape [?,4]", "BroadcastTo", {x, INDICES(2, 3)});
  EXPECT_ERROR("does not lie within axis 1", "Slice", {x, SOME_INDICES(2), INDICES(9, 5)});
  EXPECT_ERROR("limit of 16 dimensions", "Fill", {SOME_INDICES(17), zero});
}
