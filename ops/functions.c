/* functions.c: the ops that name functions. The loader replaces them (graph/lower.c), so only the
 * helper that they leave behind has a kernel. */
#include "ops/elementwise.h"

#define FUNCTION_ATTR(name) {name, WEIR_ATTR_FUNCTION}
#define UNUSED_TEXT_ATTR(name) {name, WEIR_ATTR_STRING, "\"\""}
#define OUTPUT_SHAPES_ATTR {"output_shapes", WEIR_ATTR_SHAPE, "[]", .list = true}

#define IF(op_name, text)                                                                          \
  {.name = (op_name),                                                                              \
   .doc = (text),                                                                                  \
   .inputs = {{"cond", "Tcond"}, {"input", "Tin"}},                                                \
   .outputs = {{"output", "Tout"}},                                                                \
   .attrs = {WEIR_ANY_TYPE_ATTR("Tcond"), WEIR_TYPE_LIST_ATTR("Tin"), WEIR_TYPE_LIST_ATTR("Tout"), \
             FUNCTION_ATTR("then_branch"), FUNCTION_ATTR("else_branch"), OUTPUT_SHAPES_ATTR},      \
   .role = WEIR_ROLE_CALL}

#define CASE(op_name, text)                                  \
  {.name = (op_name),                                        \
   .doc = (text),                                            \
   .inputs = {{"branch_index", "int32"}, {"input", "Tin"}},  \
   .outputs = {{"output", "Tout"}},                          \
   .attrs = {WEIR_TYPE_LIST_ATTR("Tin"),                     \
             WEIR_TYPE_LIST_ATTR("Tout"),                    \
             {"branches", WEIR_ATTR_FUNCTION, .list = true}, \
             OUTPUT_SHAPES_ATTR},                            \
   .role = WEIR_ROLE_CALL}

#define WHILE(op_name, text)                                \
  {.name = (op_name),                                       \
   .doc = (text),                                           \
   .inputs = {{"input", "T"}},                              \
   .outputs = {{"output", "T"}},                            \
   .attrs = {WEIR_TYPE_LIST_ATTR("T"),                      \
             FUNCTION_ATTR("cond"),                         \
             FUNCTION_ATTR("body"),                         \
             OUTPUT_SHAPES_ATTR,                            \
             {"parallel_iterations", WEIR_ATTR_INT, "10"}}, \
   .role = WEIR_ROLE_CALL}

#define CALL(op_name, text)                                                               \
  {.name = (op_name),                                                                     \
   .doc = (text),                                                                         \
   .inputs = {{"args", "Tin"}},                                                           \
   .outputs = {{"output", "Tout"}},                                                       \
   .attrs = {WEIR_TYPE_LIST_ATTR("Tin"), WEIR_TYPE_LIST_ATTR("Tout"), FUNCTION_ATTR("f"), \
             UNUSED_TEXT_ATTR("config"), UNUSED_TEXT_ATTR("config_proto"),                \
             UNUSED_TEXT_ATTR("executor_type")},                                          \
   .role = WEIR_ROLE_CALL}

weir_status weir_to_bool_kernel(weir_call *call) {
  const weir_tensor *input = call->inputs[0];
  size_t size = input->count;
  if (!input->shape.rank && input->dtype == WEIR_STRING)
    weir_tensor_string(input, 0, &size);
  else if (!input->shape.rank)
    size = weir_tensor_number(input, 0) != 0;
  WEIR_TRY(weir_call_output(call, 0));
  *(bool *)call->outputs[0]->data = size;
  return WEIR_OK;
}

const weir_op weir_function_ops[] = {
    IF("If", "Calls then_branch on its inputs if cond is true, and else_branch if not."),
    IF("StatelessIf", "An If whose branches have no effects."),
    WHILE("While", "Replaces its inputs by what body makes of them, for as long as cond is true."),
    WHILE("StatelessWhile", "A While whose functions have no effects."),
    CASE("Case", "Calls the branch that the index picks. An index out of range picks the last."),
    CASE("StatelessCase", "A Case whose branches have no effects."),
    CALL("PartitionedCall", "Calls the function f."),
    CALL("StatefulPartitionedCall", "Calls the function f, which may have effects."),
    {.name = "ToBool",
     .doc = "How If reads its cond: true for a scalar that is not zero or \"\", and for any other "
            "tensor that is not empty.",
     .inputs = {{"input", "T"}},
     .outputs = {{"output", "bool"}},
     .attrs = {{"T", WEIR_ATTR_TYPE, "\"bool\"",
                WEIR_NUMBERS | WEIR_TYPE(WEIR_BOOL) | WEIR_TYPE(WEIR_STRING)}},
     .shape = weir_shape_of_scalar,
     .kernel = weir_to_bool_kernel,
     .flags = WEIR_OP_CHEAP | WEIR_OP_ANY_RANK},
    {},
};
