#include "core/number.h"

#include <float.h>
#include <math.h>

#include "core/convert.h"
#include "tests/core/tensors.h"

TEST(floats_are_written_in_the_fewest_digits) {
  static const struct {
    weir_dtype dtype;
    double value;
    const char *text;
  } samples[] = {
      {WEIR_FLOAT32, 0.1F, "0.1"},
      {WEIR_FLOAT32, -1.0F / 3, "-0.33333334"},
      {WEIR_FLOAT32, FLT_MAX, "3.4028235e+38"},
      {WEIR_FLOAT32, 0x1p-149, "1e-45"},
      {WEIR_FLOAT32, 1e10F, "10000000000"},
      {WEIR_FLOAT32, 0.0001F, "0.0001"},
      {WEIR_FLOAT32, 0.00001F, "1e-05"},
      {WEIR_FLOAT64, 0.1 + 0.2, "0.30000000000000004"},
      {WEIR_FLOAT64, 0x1p-44, "5.684341886080802e-14"},
      {WEIR_FLOAT64, 0x1p-1074, "5e-324"},
      {WEIR_FLOAT64, DBL_MAX, "1.7976931348623157e+308"},
      {WEIR_FLOAT64, 1e23, "1e+23"},
      {WEIR_FLOAT64, -0.0, "-0.0"},
      {WEIR_FLOAT16, 0.0999755859375, "0.1"},
      {WEIR_FLOAT16, 65504, "65504"},
      {WEIR_BFLOAT16, 3.140625, "3.14"},
  };
  for (int i = 0; i < WEIR_LENGTH(samples); i++) {
    char text[WEIR_NUMBER_SIZE];
    const int length = weir_float_text(samples[i].dtype, samples[i].value, text);
    ck_assert_str_eq(text, samples[i].text);
    ck_assert_int_eq(length, strlen(text));
  }
}

TEST_EACH(floats_read_back_to_the_same_bits, 4) {
  const weir_dtype dtype = WEIR_FLOAT16 + _i;
  weir_tensor *pair = tensor_of(dtype, SHAPE(2), nullptr);
  const size_t size = weir_dtype_size(dtype);
  /* An odd step visits every 16-bit pattern. */
  for (uint64_t i = 0, bits = 0; i < 0x10000; i++, bits += 0x9E3779B97F4A7C15) {
    char text[WEIR_NUMBER_SIZE];
    memcpy(pair->data, &bits, size);
    weir_element_text(pair, 0, text);
    set_number(pair, 1, strtod(text, nullptr));
    if (strcmp(text, "nan") != 0 && memcmp(pair->data, (char *)pair->data + size, size) != 0)
      ck_abort_msg("%a was written as %s", weir_tensor_number(pair, 0), text);
  }
  weir_tensor_release(pair);
}

TEST(conversion_rounds_floats_but_never_changes_an_integer) {
  int64_t element;
  expect_ok(weir_convert_float(WEIR_INT64, &element, 0, -0x1p63));
  ck_assert_int_eq(element, INT64_MIN);
  expect_status(weir_convert_float(WEIR_INT64, &element, 0, 0x1p63), WEIR_INVALID_ARGUMENT, "fit");
  expect_status(weir_convert_float(WEIR_INT32, &element, 0, NAN), WEIR_INVALID_ARGUMENT, "nan");
  expect_status(weir_convert_integer(WEIR_BOOL, &element, 0, 2), WEIR_INVALID_ARGUMENT, "0 to 1");
  expect_status(weir_convert_integer(WEIR_FLOAT64, &element, 0, INT64_MAX), WEIR_INVALID_ARGUMENT,
                "exactly");
  weir_tensor *source = tensor_of(WEIR_FLOAT64, SHAPE(2, 2), (double[]){1, 2, 0.1, 4}), *result;
  expect_status(weir_tensor_convert(source, WEIR_INT8, &result), WEIR_INVALID_ARGUMENT,
                "element [1, 0]: 0.1 does not fit in int8");
  expect_status(weir_tensor_convert(source, WEIR_STRING, &result), WEIR_INVALID_ARGUMENT,
                "expected string");
  expect_ok(weir_tensor_convert(source, WEIR_FLOAT16, &result));
  expect_text(result, WEIR_STYLE_PLAIN, "[[1, 2], [0.1, 4]]");
  weir_tensor_release(source);
}
