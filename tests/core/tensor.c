#include "core/tensor.h"

#include <math.h>

#include "tests/test.h"

static void count_release(void *count) { ++*(int *)count; }

TEST(only_an_empty_tensor_can_wrap_null) {
  weir_tensor *tensor;
  weir_status status = weir_tensor_wrap(WEIR_FLOAT32, nullptr, nullptr, nullptr, nullptr, &tensor);
  ck_assert(status && !tensor);
  weir_status_free(status);
  expect_ok(
      weir_tensor_wrap(WEIR_FLOAT32, &(weir_shape){2, {3, 0}}, nullptr, nullptr, nullptr, &tensor));
  ck_assert_ptr_nonnull(tensor->data);
  weir_tensor_release(tensor);
}

TEST(wrapped_memory_is_released_once_with_the_last_view_of_it) {
  const float values[] = {1, 2, 3, 4};
  int released = 0;
  weir_tensor *whole, *half, *last;
  expect_ok(weir_tensor_wrap(WEIR_FLOAT32, &(weir_shape){1, {4}}, values, count_release, &released,
                             &whole));
  expect_ok(weir_tensor_view(nullptr, whole, 2, &(weir_shape){1, {2}}, &half));
  expect_ok(weir_tensor_view(nullptr, half, 1, nullptr, &last));
  ck_assert(!weir_tensor_unshared(last));
  weir_tensor_release(whole);
  weir_tensor_release(half);
  ck_assert_int_eq(released, 0);
  ck_assert_ptr_eq(weir_tensor_data(last), &values[3]);
  weir_tensor_release(last);
  ck_assert_int_eq(released, 1);
}

TEST(a_tensor_past_the_memory_limit_is_refused) {
  weir_tensor *tensor;
  weir_set_memory_limit(1 << 20);
  expect_status(weir_tensor_create(WEIR_INT8, &(weir_shape){1, {2 << 20}}, &tensor),
                WEIR_RESOURCE_EXHAUSTED, "memory limit");
  expect_status(weir_tensor_create(WEIR_INT8, &(weir_shape){2, {1LL << 40, 1LL << 40}}, &tensor),
                WEIR_RESOURCE_EXHAUSTED, "too large");
  ck_assert_ptr_null(tensor);
}

TEST(every_float16_survives_widening_and_its_midpoints_round_to_even) {
  for (uint16_t bits = 0; bits < 0x7C00; bits++) {
    const float value = weir_widen_float16(bits);
    const float above = bits == 0x7BFF ? 65536 : weir_widen_float16(bits + 1);
    if (weir_narrow_float16(value) != bits || weir_narrow_float16(-value) != (bits | 0x8000) ||
        weir_narrow_float16((value + above) / 2) != bits + bits % 2)
      ck_abort_msg("bits %x", bits);
  }
  ck_assert(weir_widen_float16(0x3C00) == 1 && weir_widen_float16(1) == 0x1p-24F);
  ck_assert(isinf(weir_widen_float16(weir_narrow_float16(1e30F))));
  ck_assert(isnan(weir_widen_float16(weir_narrow_float16(NAN))));
}
