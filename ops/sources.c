/* sources.c: where values come from. A fed Placeholder never runs. */
#include "ops/control.h"

static weir_status declared_shape(const weir_call *call, int, weir_shape *shape) {
  weir_shape_copy(shape, weir_call_attr(call, "shape")->shape);
  return WEIR_OK;
}

static weir_status placeholder_kernel(weir_call *call) {
  const weir_shape *shape = weir_call_attr(call, "shape")->shape;
  return WEIR_INVALID("You must feed a value for placeholder tensor '%s' with dtype %s%s%s",
                      call->node->name, weir_dtypes[call->node->dtypes[0]].tensorflow_name,
                      shape->rank > 0 ? " and shape " : "",
                      shape->rank > 0 ? WEIR_SHAPE_TEXT(shape) : "");
}

enum { CONST, PLACEHOLDER, PLACEHOLDER_WITH_DEFAULT };

const weir_op weir_source_ops[] = {
    [CONST] = {.name = "Const",
               .doc = "Gives the tensor in its value attribute.",
               .outputs = {{"output", "dtype"}},
               .attrs = {{"value", WEIR_ATTR_TENSOR}, WEIR_ANY_TYPE_ATTR("dtype")},
               .role = WEIR_ROLE_CONST},
    [PLACEHOLDER] = {.name = "Placeholder",
                     .doc = "Stands for a value that must be fed.",
                     .outputs = {{"output", "dtype"}},
                     .attrs = {WEIR_ANY_TYPE_ATTR("dtype"), {"shape", WEIR_ATTR_SHAPE, "null"}},
                     .shape = declared_shape,
                     .kernel = placeholder_kernel,
                     .flags = WEIR_OP_CHEAP},
    [PLACEHOLDER_WITH_DEFAULT] = {.name = "PlaceholderWithDefault",
                                  .doc = "Passes its input on, unless it is fed.",
                                  .inputs = {{"input", "dtype"}},
                                  .outputs = {{"output", "dtype"}},
                                  .attrs = {WEIR_ANY_TYPE_ATTR("dtype"),
                                            {"shape", WEIR_ATTR_SHAPE, "null"}},
                                  .role = WEIR_ROLE_FORWARD},
    {},
};

weir_tensor *weir_const_value(const weir_node *node) { return node->attrs[0].tensor; }

bool weir_is_placeholder(const weir_node *node) {
  return node->op == &weir_source_ops[PLACEHOLDER];
}

const weir_shape *weir_shape_to_feed(const weir_node *node) {
  if (!weir_is_placeholder(node) && node->op != &weir_source_ops[PLACEHOLDER_WITH_DEFAULT])
    return nullptr;
  return weir_node_attr(node, "shape")->shape;
}
