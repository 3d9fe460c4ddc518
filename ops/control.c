/* control.c: the ops that steer values and compute nothing. They have roles and no kernels: what
 * each role does is the scheduler's business (runtime/ready.c). */
#include "ops/control.h"

weir_status weir_switch_choose(const weir_node *node, const weir_tensor *predicate, int *output) {
  if (predicate->shape.rank)
    return WEIR_INVALID(
        "The second input must be a scalar, but it has shape %s%s",
        WEIR_SHAPE_TEXT(&predicate->shape),
        predicate->dtype == WEIR_BOOL
            ? "; reduce the condition with All or Any, or choose by element with Select"
            : "");
  const int64_t index = weir_load_integer(predicate->dtype, predicate->data, 0);
  *output = index >= 0 && index < node->output_count ? (int)index : node->output_count - 1;
  return WEIR_OK;
}

bool weir_passes_on(const weir_node *node, int input, int output) {
  if (input >= node->input_count) return false;
  switch (node->op->role) {
    case WEIR_ROLE_COMPUTE: return false;
    case WEIR_ROLE_SWITCH: return input == 0;
    case WEIR_ROLE_MERGE: return output == 0;
    default: return input == output;
  }
}

bool weir_enter_is_constant(const weir_node *node) {
  return weir_node_attr(node, "is_constant")->flag;
}

static weir_status switch_shape(const weir_call *call, int output, weir_shape *shape) {
  int unused;
  if (call->inputs[1]->shape.rank > 0)
    WEIR_TRY(weir_switch_choose(call->node, call->inputs[1], &unused));
  return weir_shape_of_input(call, output, shape);
}

#define SWITCH(op_name, other_name, by_reference, text)                      \
  {.name = (op_name),                                                        \
   .alias = (other_name),                                                    \
   .doc = (text),                                                            \
   .inputs = {{"data", "T", .reference = (by_reference)}, {"pred", "bool"}}, \
   .outputs = {{"output_false", "T", .reference = (by_reference)},           \
               {"output_true", "T", .reference = (by_reference)}},           \
   .attrs = {WEIR_ANY_TYPE_ATTR("T")},                                       \
   .shape = switch_shape,                                                    \
   .flags = WEIR_OP_ANY_RANK,                                                \
   .role = WEIR_ROLE_SWITCH}

#define ENTER(op_name, by_reference, text)                    \
  {.name = (op_name),                                         \
   .doc = (text),                                             \
   .inputs = {{"data", "T", .reference = (by_reference)}},    \
   .outputs = {{"output", "T", .reference = (by_reference)}}, \
   .attrs = {WEIR_ANY_TYPE_ATTR("T"),                         \
             {"frame_name", WEIR_ATTR_STRING},                \
             {"is_constant", WEIR_ATTR_BOOL, "false"},        \
             {"parallel_iterations", WEIR_ATTR_INT, "10"}},   \
   .role = WEIR_ROLE_ENTER}

#define PASS_ON(op_name, op_role, input, by_reference, text)  \
  {.name = (op_name),                                         \
   .doc = (text),                                             \
   .inputs = {{input, "T", .reference = (by_reference)}},     \
   .outputs = {{"output", "T", .reference = (by_reference)}}, \
   .attrs = {WEIR_ANY_TYPE_ATTR("T")},                        \
   .role = (op_role)}

const weir_op weir_control_ops[] = {
    SWITCH("Switch", "SwitchCond", false,
           "Sends its data to the output that the predicate picks, and makes the other dead."),
    {.name = "Merge",
     .doc = "Passes on the first input that is live, with its index. Dead when all of them are.",
     .inputs = {{"inputs", "T", "N"}},
     .outputs = {{"output", "T"}, {"value_index", "int32"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("T"), {"N", WEIR_ATTR_INT}},
     .role = WEIR_ROLE_MERGE},
    {.name = "ControlTrigger",
     .doc = "Waits for its control inputs, and is live even when they are dead.",
     .role = WEIR_ROLE_TRIGGER},
    {.name = "NoOp",
     .doc = "Does nothing. It gathers control edges, and is dead if one of them is.",
     .role = WEIR_ROLE_FORWARD},
    PASS_ON("Identity", WEIR_ROLE_FORWARD, "input", false, "Passes its input on."),
    {.name = "IdentityN",
     .doc = "Passes each input on. One dead input makes every output dead.",
     .inputs = {{"input", "T"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_TYPE_LIST_ATTR("T")},
     .role = WEIR_ROLE_FORWARD},
    PASS_ON("StopGradient", WEIR_ROLE_FORWARD, "input", false, "Passes its input on."),
    SWITCH("RefSwitch", nullptr, true, "A Switch for a reference to a variable, set or not."),
    PASS_ON("RefIdentity", WEIR_ROLE_FORWARD, "input", true,
            "Passes on a reference to a variable, set or not."),
    {},
};

const weir_op weir_loop_ops[] = {
    ENTER("Enter", false,
          "Takes a value into a frame: into iteration 0, or with is_constant into every one."),
    PASS_ON("Exit", WEIR_ROLE_EXIT, "data", false, "Takes a value out of a frame, to its parent."),
    PASS_ON("NextIteration", WEIR_ROLE_NEXT_ITERATION, "data", false,
            "Takes a live value to the next iteration, which it begins. A dead one goes nowhere."),
    {.name = "LoopCond",
     .doc = "Passes on the predicate that says whether a loop goes on.",
     .inputs = {{"input", "bool"}},
     .outputs = {{"output", "bool"}},
     .role = WEIR_ROLE_FORWARD},
    {.name = "_SwitchN",
     .doc = "Sends its data to one of num_outs outputs. An index out of range picks the last.",
     .inputs = {{"data", "T"}, {"output_index", "int32"}},
     .outputs = {{"outputs", "T", "num_outs"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("T"), {"num_outs", WEIR_ATTR_INT}},
     .shape = switch_shape,
     .flags = WEIR_OP_ANY_RANK,
     .role = WEIR_ROLE_SWITCH},
    ENTER("RefEnter", true, "An Enter for a reference to a variable, set or not."),
    {},
};
