/* elementwise.h: what the definition of an elementwise op is made of.
 *
 * Such an op has one output, and its first attribute, if it has any, is the dtype of its last
 * input. Without one, that is bool. */
#ifndef WEIR_OPS_ELEMENTWISE_H
#define WEIR_OPS_ELEMENTWISE_H

#include "ops/formula.h"
#include "ops/op.h"

/* NumPy's broadcasting, which `shape` joins with `other`. False if they do not fit. */
bool weir_shape_broadcast(weir_shape *shape, const weir_shape *other);

/* Shape functions, for inputs that broadcast and for inputs that must be alike. */
weir_status weir_broadcast_shape(const weir_call *call, int output, weir_shape *shape);
weir_status weir_same_shape(const weir_call *call, int output, weir_shape *shape);
/* And for BiasAdd, the one such op that takes neither scalars nor inputs that are alike. */
weir_status weir_bias_shape(const weir_call *call, int output, weir_shape *shape);

weir_status weir_elementwise_kernel(weir_call *call);
/* The same, with one input taken as a vector that lies along an axis of the result. */
weir_status weir_elementwise_along(weir_call *call, int input, int axis);
int64_t weir_elementwise_cost(const weir_call *call);

/* ToBool is not elementwise, but of a scalar it is a Cast, whose quick functions it shares. */
weir_status weir_to_bool_kernel(weir_call *call);

/* The formulas of a Cast, which follow from its attributes. */
const weir_elementwise *weir_cast_of(const weir_node *node);

#define WEIR_COMPUTED_BY(formulas, shape_function, kernel_function)                   \
  .elementwise = &(formulas), .shape = (shape_function), .kernel = (kernel_function), \
  .cost = weir_elementwise_cost

#define WEIR_UNARY_OP(op_name, formulas, dtypes, result, text) \
  {.name = (op_name),                                          \
   .doc = (text),                                              \
   .inputs = {{"x", "T"}},                                     \
   .outputs = {{"y", result}},                                 \
   .attrs = {WEIR_TYPE_ATTR("T", dtypes)},                     \
   WEIR_COMPUTED_BY(formulas, weir_shape_of_input, weir_elementwise_kernel)}

#define WEIR_BINARY_OP(op_name, formulas, dtypes, result, text) \
  {.name = (op_name),                                           \
   .doc = (text),                                               \
   .inputs = {{"x", "T"}, {"y", "T"}},                          \
   .outputs = {{"z", result}},                                  \
   .attrs = {WEIR_TYPE_ATTR("T", dtypes)},                      \
   WEIR_COMPUTED_BY(formulas, weir_broadcast_shape, weir_elementwise_kernel)}

#endif
