/* classify.c: tells finite numbers, infinities and NaNs apart, by their bits. */
#include "ops/elementwise.h"

/* With its sign cleared, a float's bits are less than infinity's if it is finite, and more if it
 * is NaN. An integer is always finite. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `is` is an operator. */
#define CLASSIFIER(name, is)                                                               \
  WEIR_FORMULA(FLOAT16, int16_t, name, 1, BOOL, (x & INT16_MAX) is 0x7C00)                 \
  WEIR_FORMULA(BFLOAT16, int16_t, name, 1, BOOL, (x & INT16_MAX) is 0x7F80)                \
  WEIR_FORMULA(FLOAT32, int32_t, name, 1, BOOL, (x & INT32_MAX) is 0x7F800000)             \
  WEIR_FORMULA(FLOAT64, int64_t, name, 1, BOOL, (x & INT64_MAX) is 0x7FF0000000000000)     \
  WEIR_FORMULAS(name, 1, WIDE_INTEGER, BOOL, 0 is 1)                                       \
  static const weir_elementwise name = {                                                   \
      {WEIR_ENTRIES(name, WIDE) WEIR_ENTRY(FLOAT16, , name) WEIR_ENTRY(BFLOAT16, , name)}, \
      WEIR_LIGHT}
/* NOLINTEND(bugprone-macro-parentheses) */

CLASSIFIER(is_finite, <);
CLASSIFIER(is_infinite, ==);
CLASSIFIER(is_nan, >);

const weir_op weir_classify_ops[] = {
    WEIR_UNARY_OP("IsFinite", is_finite, WEIR_NUMBERS, "bool",
                  "Tells which elements are neither NaN nor infinite."),
    WEIR_UNARY_OP("IsNan", is_nan, WEIR_NUMBERS, "bool", "Tells which elements are NaN."),
    WEIR_UNARY_OP("IsInf", is_infinite, WEIR_NUMBERS, "bool", "Tells which elements are infinite."),
    {},
};
