#include <math.h>

#include "tests/core/tensors.h"

static const double unusual[] = {1.5, -0.0, NAN, -INFINITY, 100, 0.25};

TEST(json_spells_out_what_it_has_no_number_for) {
  expect_text(tensor_of(WEIR_FLOAT32, SHAPE(2, 3), unusual), WEIR_STYLE_JSON,
              "{\"dtype\": \"float32\", \"shape\": [2, 3], "
              "\"values\": [1.5, -0.0, \"nan\", \"-inf\", 100, 0.25]}");
  expect_text(tensor_of(WEIR_INT64, SHAPE(2), (double[]){0x1p53 - 1, -0x1p63}), WEIR_STYLE_PLAIN,
              "[9007199254740991, \"-9223372036854775808\"]");
  expect_text(tensor_of(WEIR_BOOL, nullptr, nullptr), WEIR_STYLE_PLAIN, "false");
}

TEST(rows_line_up_on_the_point) {
  expect_text(tensor_of(WEIR_FLOAT32, SHAPE(2, 3), unusual), WEIR_STYLE_ROWS,
              "[[  1.5   -0.      nan]\n"
              " [  -inf 100.     0.25]]");
  expect_text(tensor_of(WEIR_INT32, SHAPE(2, 2, 3), nullptr), WEIR_STYLE_ROWS,
              "[[[ 0  1  2]\n  [ 3  4  5]]\n\n [[ 6  7  8]\n  [ 9 10 11]]]");
  expect_text(tensor_of(WEIR_FLOAT64, nullptr, nullptr), WEIR_STYLE_ROWS, "0.0");
}

TEST(long_rows_wrap_and_large_tensors_are_shortened) {
  expect_text(tensor_of(WEIR_INT32, SHAPE(26), nullptr), WEIR_STYLE_ROWS,
              "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]");
  expect_text(tensor_of(WEIR_INT32, SHAPE(2, 1000), nullptr), WEIR_STYLE_ROWS,
              "[[   0    1    2 ...  997  998  999]\n [1000 1001 1002 ... 1997 1998 1999]]");
  expect_text(tensor_of(WEIR_INT32, SHAPE(1001, 1), nullptr), WEIR_STYLE_ROWS,
              "[[   0]\n [   1]\n [   2]\n ...\n [ 998]\n [ 999]\n [1000]]");
}

TEST(the_brief_style_is_one_short_line) {
  expect_text(tensor_of(WEIR_FLOAT32, SHAPE(2, 2), unusual), WEIR_STYLE_BRIEF,
              "[[1.5, -0.0], [nan, -inf]]");
  expect_text(tensor_of(WEIR_INT32, SHAPE(9, 9), nullptr), WEIR_STYLE_BRIEF,
              "[0, 1, 2, ...] of shape [9,9]");
}

TEST(an_empty_tensor_is_short_whatever_its_shape) {
  expect_text(tensor_of(WEIR_INT32, SHAPE(2, 0), nullptr), WEIR_STYLE_PLAIN, "[[], []]");
  expect_text(tensor_of(WEIR_INT32, SHAPE(1LL << 60, 0), nullptr), WEIR_STYLE_PLAIN, "[]");
  expect_text(tensor_of(WEIR_INT32, SHAPE(1LL << 60, 0), nullptr), WEIR_STYLE_ROWS, "[]");
  expect_text(tensor_of(WEIR_INT32, SHAPE(99, 0), nullptr), WEIR_STYLE_BRIEF, "[] of shape [99,0]");
}

TEST_EACH(strings_never_carry_control_characters_or_invalid_utf8, 2) {
  static const char bytes[] = "\"é\n\0\x1B\x7F\xC2\x9B\xC0\x80\xED\xA0\x80😀\xF0\x9F";
  weir_tensor *tensor;
  expect_ok(weir_tensor_create(WEIR_STRING, nullptr, &tensor));
  expect_ok(weir_tensor_set_string(tensor, 0, bytes, sizeof bytes - 1));
  expect_text(tensor, _i ? WEIR_STYLE_ROWS : WEIR_STYLE_PLAIN,
              "\"\\\"é\\n\\u0000\\u001b\\u007f\\u009b\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd😀"
              "\\ufffd\\ufffd\"");
}
