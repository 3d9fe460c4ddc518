/* unary.c: arithmetic on one tensor. Integer overflow wraps. */
#include <tgmath.h>

#include "ops/elementwise.h"

WEIR_ELEMENTWISE(weir_negate, 1, NUMBER, SAME, WEIR_LIGHT, -WEIR_WRAPS(x));
WEIR_ELEMENTWISE(weir_square, 1, NUMBER, SAME, WEIR_LIGHT, WEIR_WRAPS(x) * WEIR_WRAPS(x));
WEIR_ELEMENTWISE(weir_relu, 1, SIGNED, SAME, WEIR_LIGHT, x < 0 ? 0 : x);
WEIR_ELEMENTWISE(weir_sign, 1, SIGNED, SAME, WEIR_LIGHT, x > 0 ? 1 : x < 0 ? -1 : x + 0);
WEIR_ELEMENTWISE(weir_sqrt, 1, FLOAT, SAME, 0.15, sqrt(x));
WEIR_ELEMENTWISE(weir_rsqrt, 1, FLOAT, SAME, 0.25, 1 / sqrt(x));
WEIR_ELEMENTWISE(weir_reciprocal, 1, FLOAT, SAME, 0.1, 1 / x);
WEIR_ELEMENTWISE(weir_floor, 1, FLOAT, SAME, WEIR_LIGHT, floor(x));
WEIR_ELEMENTWISE(weir_ceil, 1, FLOAT, SAME, WEIR_LIGHT, ceil(x));

WEIR_FORMULAS(absolute, 1, SIGNED_INTEGER, SAME, x < 0 ? -WEIR_WRAPS(x) : WEIR_WRAPS(x))
WEIR_FORMULAS(absolute, 1, FLOAT, SAME, fabs(x))
static const weir_elementwise absolute = {{WEIR_ENTRIES(absolute, SIGNED)}, WEIR_LIGHT};

WEIR_FORMULAS(nearest, 1, WIDE_INTEGER, SAME, x)
WEIR_FORMULAS(nearest, 1, FLOAT, SAME, rint(x))
static const weir_elementwise nearest = {{WEIR_ENTRIES(nearest, WIDE)}, WEIR_LIGHT};

#define UNARY(name, formulas, dtypes, doc) WEIR_UNARY_OP(name, formulas, dtypes, "T", doc)
#define SIGNED_NUMBERS (WEIR_SIGNED | WEIR_FLOATS)

const weir_op weir_unary_ops[] = {
    UNARY("Neg", weir_negate, SIGNED_NUMBERS, "Gives -x."),
    UNARY("Abs", absolute, SIGNED_NUMBERS, "Gives x without its sign."),
    UNARY("Sign", weir_sign, SIGNED_NUMBERS, "Gives -1, 0 or 1 by the sign of x, and NaN for NaN."),
    UNARY("Square", weir_square, WEIR_NUMBERS, "Gives x * x."),
    UNARY("Sqrt", weir_sqrt, WEIR_FLOATS, "Gives the square root of x."),
    UNARY("Rsqrt", weir_rsqrt, WEIR_FLOATS, "Gives 1 / sqrt(x)."),
    UNARY("Reciprocal", weir_reciprocal, WEIR_FLOATS, "Gives 1 / x."),
    UNARY("Exp", weir_exp, WEIR_FLOATS, "Raises e to the power x."),
    UNARY("Log", weir_log, WEIR_FLOATS, "Gives the natural logarithm of x."),
    UNARY("Log1p", weir_log1p, WEIR_FLOATS, "Gives log(1 + x), accurately when x is near 0."),
    UNARY("Sin", weir_sin, WEIR_FLOATS, "Gives the sine of x, an angle in radians."),
    UNARY("Cos", weir_cos, WEIR_FLOATS, "Gives the cosine of x, an angle in radians."),
    UNARY("Tanh", weir_tanh, WEIR_FLOATS, "Gives the hyperbolic tangent of x."),
    UNARY("Sigmoid", weir_sigmoid, WEIR_FLOATS, "Gives 1 / (1 + exp(-x))."),
    {.name = "Relu",
     .doc = "Replaces negative elements by 0.",
     .inputs = {{"features", "T"}},
     .outputs = {{"activations", "T"}},
     .attrs = {WEIR_TYPE_ATTR("T", WEIR_NUMBERS)},
     WEIR_COMPUTED_BY(weir_relu, weir_shape_of_input, weir_elementwise_kernel)},
    UNARY("Floor", weir_floor, WEIR_FLOATS, "Rounds down to a whole number."),
    UNARY("Ceil", weir_ceil, WEIR_FLOATS, "Rounds up to a whole number."),
    UNARY("Round", nearest, SIGNED_NUMBERS, "Rounds to the nearest whole number, ties to even."),
    {},
};
