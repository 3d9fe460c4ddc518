/* logic.c: comparisons, logic and selection. A comparison with NaN is false, but for NotEqual. */
#include "ops/elementwise.h"

WEIR_ELEMENTWISE(weir_less, 2, NUMBER, BOOL, WEIR_LIGHT, x < y);
WEIR_ELEMENTWISE(weir_less_equal, 2, NUMBER, BOOL, WEIR_LIGHT, x <= y);
WEIR_ELEMENTWISE(weir_greater, 2, NUMBER, BOOL, WEIR_LIGHT, x > y);
WEIR_ELEMENTWISE(weir_greater_equal, 2, NUMBER, BOOL, WEIR_LIGHT, x >= y);
WEIR_ELEMENTWISE(weir_and, 2, BOOL, BOOL, WEIR_LIGHT, (x != 0) & (y != 0));
WEIR_ELEMENTWISE(weir_or, 2, BOOL, BOOL, WEIR_LIGHT, (x | y) != 0);
WEIR_ELEMENTWISE(weir_not, 1, BOOL, BOOL, WEIR_LIGHT, !x);

/* ---- Equality ---- */

typedef void *string; /* An element of a string tensor. */

static bool same_string(string x, string y) {
  const weir_tensor both = {.data = (string[]){x, y}};
  size_t x_length, y_length;
  const char *x_bytes = weir_tensor_string(&both, 0, &x_length);
  const char *y_bytes = weir_tensor_string(&both, 1, &y_length);
  return x_length == y_length && !memcmp(x_bytes, y_bytes, x_length);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `is` is an operator. */
#define EQUALITY(name, is)                                                                   \
  WEIR_FORMULAS(name, 2, NUMBER, BOOL, x is y)                                               \
  WEIR_FORMULAS(name, 2, BOOL, BOOL, !x is !y)                                               \
  WEIR_LOOP(name##_strings, uint8_t, string, string, same_string(x, y) is true, false)       \
  static const weir_elementwise name = {                                                     \
      {WEIR_ENTRIES(name, NUMBER) WEIR_ENTRIES(name, BOOL)[WEIR_STRING] = {name##_strings}}, \
      WEIR_LIGHT}
/* NOLINTEND(bugprone-macro-parentheses) */

EQUALITY(equal, ==);
EQUALITY(not_equal, !=);

/* Whether the answer is one bool, because the shapes differ and the node allows that. */
static bool shapes_settle_it(const weir_call *call) {
  if (weir_call_attr(call, "incompatible_shape_error")->flag) return false;
  weir_shape shape = call->inputs[0]->shape;
  return !weir_shape_broadcast(&shape, &call->inputs[1]->shape);
}

static weir_status equality_shape(const weir_call *call, int output, weir_shape *shape) {
  if (shapes_settle_it(call)) return weir_shape_of_scalar(call, output, shape);
  WEIR_TRY(weir_broadcast_shape(call, output, shape));
  /* An unknown dimension may yet turn out not to fit. */
  const weir_shape *x = &call->inputs[0]->shape, *y = &call->inputs[1]->shape;
  if (weir_call_attr(call, "incompatible_shape_error")->flag) return WEIR_OK;
  for (int i = 1; i <= WEIR_MIN(x->rank, y->rank); i++)
    if (x->dims[x->rank - i] < 0 || y->dims[y->rank - i] < 0) shape->rank = WEIR_UNKNOWN;
  return WEIR_OK;
}

static weir_status equality_kernel(weir_call *call) {
  if (!shapes_settle_it(call)) return weir_elementwise_kernel(call);
  WEIR_TRY(weir_call_output(call, 0));
  *(bool *)call->outputs[0]->data = call->node->op->elementwise == &not_equal;
  return WEIR_OK;
}

/* ---- Selection ---- */

/* It only moves bits, so dtypes of one size share a formula. */
#define SELECTION(name, T)                         \
  WEIR_LOOP(name, T, uint8_t, T, x ? y : z, false) \
  WEIR_QUICK(name, 3, T, uint8_t, T, x ? y : z, false)
SELECTION(select8, uint8_t)
SELECTION(select16, uint16_t)
SELECTION(select32, uint32_t)
SELECTION(select64, uint64_t)
WEIR_LOOP(select_strings, string, uint8_t, string, x ? y : z, false)

#define BY(name) {name, name##_quick}
static const weir_elementwise selection = {{[WEIR_BOOL] = BY(select8),
                                            [WEIR_INT8] = BY(select8),
                                            [WEIR_UINT8] = BY(select8),
                                            [WEIR_INT16] = BY(select16),
                                            [WEIR_FLOAT16] = BY(select16),
                                            [WEIR_BFLOAT16] = BY(select16),
                                            [WEIR_INT32] = BY(select32),
                                            [WEIR_FLOAT32] = BY(select32),
                                            [WEIR_INT64] = BY(select64),
                                            [WEIR_FLOAT64] = BY(select64),
                                            [WEIR_STRING] = {select_strings}},
                                           WEIR_LIGHT};

static bool selects_rows(const weir_call *call) {
  return call->inputs[0]->shape.rank == 1 && call->inputs[1]->shape.rank > 1;
}

static weir_status select_shape(const weir_call *call, int, weir_shape *shape) {
  const weir_shape *condition = &call->inputs[0]->shape, *other = &call->inputs[2]->shape;
  weir_shape_copy(shape, &call->inputs[1]->shape);
  if (!weir_shape_refine(shape, other))
    return WEIR_INVALID(
        "'then' and 'else' must have the same size.  but received: %s vs. %s; SelectV2 broadcasts",
        WEIR_SHAPE_TEXT(shape), WEIR_SHAPE_TEXT(other));
  if (selects_rows(call)) {
    if (!weir_dims_compatible(shape->dims[0], condition->dims[0]))
      return WEIR_INVALID("Number of batches of 'then' must match size of 'cond', but saw: %" PRId64
                          " vs. %" PRId64 "; SelectV2 broadcasts along the last axis",
                          shape->dims[0], condition->dims[0]);
    shape->dims[0] = WEIR_MAX(shape->dims[0], condition->dims[0]);
  } else if (condition->rank && !weir_shape_refine(shape, condition)) {
    return WEIR_INVALID(
        "the condition must be a scalar, a vector with an element for each row, or of the same "
        "size and shape as 'then', but it is %s and 'then' is %s; SelectV2 broadcasts",
        WEIR_SHAPE_TEXT(condition), WEIR_SHAPE_TEXT(shape));
  }
  return WEIR_OK;
}

/* A scalar condition picks a whole tensor, which needs no copy and may be opaque. */
static weir_status select_v2_kernel(weir_call *call) {
  weir_tensor **inputs = call->inputs;
  if (inputs[0]->shape.rank || !weir_shape_equal(&inputs[1]->shape, &inputs[2]->shape))
    return weir_elementwise_kernel(call);
  weir_call_forward(call, *(uint8_t *)inputs[0]->data ? 1 : 2, 0);
  return WEIR_OK;
}

static weir_status select_kernel(weir_call *call) {
  return selects_rows(call) ? weir_elementwise_along(call, 0, 0) : select_v2_kernel(call);
}

#define COMPARISON(name, formulas, doc) WEIR_BINARY_OP(name, formulas, WEIR_NUMBERS, "bool", doc)

#define EQUALITY_OP(op_name, formulas, text)                                                    \
  {.name = (op_name),                                                                           \
   .doc = (text),                                                                               \
   .inputs = {{"x", "T"}, {"y", "T"}},                                                          \
   .outputs = {{"z", "bool"}},                                                                  \
   .attrs = {WEIR_TYPE_ATTR("T", WEIR_NUMBERS | WEIR_TYPE(WEIR_BOOL) | WEIR_TYPE(WEIR_STRING)), \
             {"incompatible_shape_error", WEIR_ATTR_BOOL, "true"}},                             \
   WEIR_COMPUTED_BY(formulas, equality_shape, equality_kernel)}

#define CONNECTIVE(op_name, formulas, text)  \
  {.name = (op_name),                        \
   .doc = (text),                            \
   .inputs = {{"x", "bool"}, {"y", "bool"}}, \
   .outputs = {{"z", "bool"}},               \
   WEIR_COMPUTED_BY(formulas, weir_broadcast_shape, weir_elementwise_kernel)}

#define SELECT(op_name, shape_function, kernel_function, text) \
  {.name = (op_name),                                          \
   .doc = (text),                                              \
   .inputs = {{"condition", "bool"}, {"t", "T"}, {"e", "T"}},  \
   .outputs = {{"output", "T"}},                               \
   .attrs = {WEIR_ANY_TYPE_ATTR("T")},                         \
   WEIR_COMPUTED_BY(selection, shape_function, kernel_function)}

const weir_op weir_logic_ops[] = {
    COMPARISON("Less", weir_less, "Tells where x < y."),
    COMPARISON("LessEqual", weir_less_equal, "Tells where x <= y."),
    COMPARISON("Greater", weir_greater, "Tells where x > y."),
    COMPARISON("GreaterEqual", weir_greater_equal, "Tells where x >= y."),
    EQUALITY_OP("Equal", equal, "Tells where x equals y. NaN equals nothing."),
    EQUALITY_OP("NotEqual", not_equal,
                "Tells where x differs from y. NaN differs from everything."),
    CONNECTIVE("LogicalAnd", weir_and, "Tells where both x and y are true."),
    CONNECTIVE("LogicalOr", weir_or, "Tells where x or y is true."),
    {.name = "LogicalNot",
     .doc = "Tells where x is false.",
     .inputs = {{"x", "bool"}},
     .outputs = {{"y", "bool"}},
     WEIR_COMPUTED_BY(weir_not, weir_shape_of_input, weir_elementwise_kernel)},
    SELECT("Select", select_shape, select_kernel,
           "Takes t where the condition holds and e elsewhere: whole, by row or by element."),
    SELECT("SelectV2", weir_broadcast_shape, select_v2_kernel,
           "Takes t where the condition holds and e elsewhere. All three broadcast."),
    {},
};
