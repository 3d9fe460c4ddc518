#include <float.h>
#include <math.h>

#include "core/scan.h"
#include "tests/core/tensors.h"

static const double kinds[] = {-2, 0, -0.0, 3, NAN, -NAN, -INFINITY, INFINITY};

TEST_EACH(each_checker_finds_its_kinds_in_every_float_dtype, 4) {
  static const char *const expected[][2] = {
      {"negative", "[[0], [6]]"},
      {"positive", "[[3], [7]]"},
      {"zero", "[[1], [2]]"},
      {"nan", "[[4], [5]]"},
      {"inf", "[[6], [7]]"},
      {"positive-inf", "[[7]]"},
      {"negative-inf", "[[6]]"},
      {"finite", "[[0], [1], [2], [3]]"},
      {"normal", "[[0], [1], [2], [3]]"},
      {"abnormal", "[[4], [5], [6], [7]]"},
  };
  weir_tensor *tensor = tensor_of(WEIR_FLOAT16 + _i, SHAPE(8), kinds), *found;
  for (int i = 0; i < WEIR_LENGTH(expected); i++) {
    weir_checker checker;
    expect_ok(weir_checker_parse(expected[i][0], &checker));
    expect_ok(weir_tensor_find(tensor, checker, &found));
    ck_assert_int_eq(weir_scan(tensor, checker, 0, 8), found->count);
    expect_text(found, WEIR_STYLE_PLAIN, expected[i][1]);
  }
  weir_tensor_release(tensor);
}

TEST_EACH(integers_have_signs_and_are_always_finite, 6) {
  const weir_dtype dtype = WEIR_BOOL + _i;
  weir_tensor *tensor = tensor_of(dtype, SHAPE(3), nullptr);
  weir_store_integer(dtype, tensor->data, 1, weir_dtypes[dtype].highest);
  weir_store_integer(dtype, tensor->data, 2, weir_dtypes[dtype].lowest);
  ck_assert_int_eq(weir_scan(tensor, WEIR_CHECK_FINITE, 0, 3), 3);
  ck_assert_int_eq(weir_scan(tensor, WEIR_CHECK_POSITIVE, 0, 3), 1);
  ck_assert_int_eq(weir_tensor_find_first(tensor, WEIR_CHECK_ABNORMAL), -1);
  ck_assert_int_eq(weir_tensor_find_first(tensor, WEIR_CHECK_NEGATIVE),
                   weir_dtypes[dtype].lowest ? 2 : -1);
  weir_tensor_release(tensor);
}

TEST_EACH(a_lone_nan_is_found_at_every_position, 4) {
  enum { COUNT = 2048 + 387 }; /* Past a block, with a tail for every width of vector. */
  weir_tensor *tensor = tensor_of(WEIR_FLOAT16 + _i, SHAPE(COUNT), nullptr), *found;
  for (int64_t i = 0; i < COUNT; i++) {
    set_number(tensor, i, NAN);
    weir_status status = weir_tensor_find(tensor, WEIR_CHECK_NAN, &found);
    if (status || found->count != 1 || *(int64_t *)found->data != i ||
        weir_scan(tensor, WEIR_CHECK_ABNORMAL, 0, COUNT) != 1 ||
        weir_tensor_find_first(tensor, WEIR_CHECK_NAN) != i)
      ck_abort_msg("missed at %d", (int)i);
    weir_tensor_release(found);
    set_number(tensor, i, 1);
  }
  weir_tensor_release(tensor);
}

static bool is_above(double value, void *bound) { return value > *(double *)bound; }

TEST(a_predicate_of_ones_own_gives_coordinates) {
  weir_tensor *tensor = tensor_of(WEIR_INT16, SHAPE(2, 1, 3), nullptr), *found;
  expect_ok(weir_tensor_find_if(tensor, is_above, &(double){3}, &found));
  expect_text(found, WEIR_STYLE_PLAIN, "[[1, 0, 1], [1, 0, 2]]");
  weir_tensor_release(tensor);
}

TEST(a_misspelt_checker_gets_a_suggestion) {
  weir_checker checker;
  expect_status(weir_checker_parse("positive_inf", &checker), WEIR_INVALID_ARGUMENT,
                "did you mean 'positive-inf'");
}

static weir_summary summary_of(weir_tensor *tensor) {
  weir_summary summary;
  expect_ok(weir_tensor_summarize(tensor, &summary));
  weir_tensor_release(tensor);
  return summary;
}

TEST(the_summary_is_of_the_finite_elements) {
  weir_summary got = summary_of(tensor_of(WEIR_FLOAT32, SHAPE(8), kinds));
  ck_assert(got.minimum == -2 && got.maximum == 3 && got.mean == 0.25 && got.zeros == 2);
  ck_assert(got.nans == 2 && got.negative_infinities == 1 && got.positive_infinities == 1);
  got = summary_of(tensor_of(WEIR_FLOAT32, SHAPE(4), kinds + 4));
  ck_assert(isnan(got.minimum) && isnan(got.maximum) && isnan(got.mean));
  got = summary_of(tensor_of(WEIR_INT32, SHAPE(10001), nullptr));
  ck_assert(got.minimum == 0 && got.maximum == 10000 && got.mean == 5000);
}

TEST(huge_doubles_have_a_mean) {
  const double values[32] = {[0] = DBL_MAX, [16] = DBL_MAX};
  ck_assert(summary_of(tensor_of(WEIR_FLOAT64, SHAPE(32), values)).mean == DBL_MAX / 16);
}

TEST(a_part_is_picked_by_leading_coordinates) {
  weir_tensor *tensor = tensor_of(WEIR_INT32, SHAPE(2, 3, 2), nullptr), *part;
  expect_ok(weir_tensor_at(tensor, (int64_t[]){-1, 1}, 2, &part));
  expect_text(part, WEIR_STYLE_PLAIN, "[8, 9]");
  expect_status(weir_tensor_at(tensor, (int64_t[]){0, 3}, 2, &part), WEIR_OUT_OF_RANGE,
                "index 3 is outside dimension 1 of shape [2,3,2]");
  expect_status(weir_tensor_at(tensor, (int64_t[4]){}, 4, &part), WEIR_INVALID_ARGUMENT,
                "at most 3");
  weir_tensor_release(tensor);
}
