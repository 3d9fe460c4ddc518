/* signature.c: checks one node against its op's definition, and fills in what follows from it. */
#include <inttypes.h>

#include "graph/stages.h"

static bool is_given(const weir_draft_node *node, int attr) { return node->given >> attr & 1; }

static weir_status missing_attr(const weir_op *op, int index) {
  return WEIR_INVALID("%s needs the attribute '%s'", op->name, op->attrs[index].name);
}

weir_status weir_set_length(weir_draft *draft, weir_draft_node *node, int index, int length) {
  const weir_attr_definition *definition = &node->base.op->attrs[index];
  weir_attr attr = {.integer = length};
  if (is_given(node, index)) {
    const int64_t stated = definition->list ? node->attrs[index].count : node->attrs[index].integer;
    return stated == length ? WEIR_OK
                            : WEIR_INVALID("attribute '%s' stands for %" PRId64
                                           " tensors, but "
                                           "there are %d",
                                           definition->name, stated, length);
  }
  if (definition->list) {
    WEIR_TRY(WEIR_TAKE(&draft->graph->arena, &attr.items, length));
    attr.count = length;
  }
  weir_draft_set(node, index, attr);
  return WEIR_OK;
}

static weir_status wrong_input_count(const weir_draft_node *node) {
  const weir_op *op = node->base.op;
  weir_status status =
      WEIR_INVALID("%s takes %s", op->name, op->inputs[0].name ? "the inputs" : "no inputs");
  for (int i = 0; op->inputs[i].name; i++)
    status = weir_status_suffix(status, "%s%s%s%s", i ? ", " : " [", op->inputs[i].name,
                                op->inputs[i].optional                   ? " (optional)"
                                : node->signature->inputs[i].length >= 0 ? "..."
                                                                         : "",
                                op->inputs[i + 1].name ? "" : "]");
  const bool select = !strcmp(op->name, "Where") && node->base.input_count == 3;
  return weir_status_suffix(status, ", but got %d%s", node->base.input_count,
                            select               ? "; to choose between two tensors, use SelectV2"
                            : op->inputs[0].name ? ""
                                                 : "; to wait for a node, write \"^name\"");
}

/* The inputs that are left over by the single ones go to those that stand for several. */
static weir_status count_inputs(weir_draft *draft, weir_draft_node *node) {
  const weir_argument *arguments = node->base.op->inputs;
  const struct weir_parameter *parameters = node->signature->inputs, *open = nullptr;
  int64_t left = node->base.input_count;
  int count = 0, shares = 0;
  for (; arguments[count].name; count++) {
    const int length = parameters[count].length;
    if (length >= 0 && (!open || (is_given(node, open->length) && !is_given(node, length))))
      open = &parameters[count];
  }
  for (int i = 0; i < count; i++) {
    const int length = parameters[i].length;
    if (open && length == open->length)
      shares++;
    else if (length >= 0 && !is_given(node, length))
      return missing_attr(node->base.op, length);
    else if (weir_parameter_length(node, &parameters[i]) < 0)
      return wrong_input_count(node);
    else
      left -= WEIR_MIN(weir_parameter_length(node, &parameters[i]), INT32_MAX);
  }
  if (!shares)
    return !left || (left == -1 && arguments[count - 1].optional) ? WEIR_OK
                                                                  : wrong_input_count(node);
  if (left < (open->count >= 0) || left % shares) return wrong_input_count(node);
  return weir_set_length(draft, node, open->length, (int)(left / shares));
}

static weir_status count_outputs(weir_draft_node *node) {
  const weir_op *op = node->base.op;
  node->base.output_count = 0;
  for (int i = 0; op->outputs[i].name; i++) {
    const struct weir_parameter *parameter = &node->signature->outputs[i];
    const int64_t length = weir_parameter_length(node, parameter);
    const int least = parameter->count >= 0 && op->role == WEIR_ROLE_SWITCH;
    if (length < least || length > WEIR_MOST_OUTPUTS)
      return WEIR_INVALID(
          "attribute '%s' must give from %d up to the limit of %d outputs, but "
          "gives %" PRId64,
          op->attrs[parameter->length].name, least, WEIR_MOST_OUTPUTS, length);
    node->base.output_count += (int)length;
  }
  return WEIR_OK;
}

static weir_status fill_defaults(weir_draft_node *node) {
  const weir_signature *signature = node->signature;
  for (int i = 0; i < signature->attr_count; i++) {
    const weir_attr_definition *definition = &signature->op->attrs[i];
    if (is_given(node, i)) continue;
    const bool inferred = definition->kind == WEIR_ATTR_TYPE && !definition->list &&
                          (!definition->fallback || signature->of_inputs >> i & 1);
    if (inferred || (node->value && definition->kind == WEIR_ATTR_TENSOR)) continue;
    if (!definition->fallback) return missing_attr(signature->op, i);
    weir_draft_set(node, i, signature->defaults[i]);
  }
  return WEIR_OK;
}

static weir_status check_control_flow(const weir_draft_node *node) {
  const weir_role role = node->base.op->role;
  const weir_attr *limit = role == WEIR_ROLE_ENTER || role == WEIR_ROLE_CALL
                               ? weir_node_attr(&node->base, "parallel_iterations")
                               : nullptr;
  if (limit && limit->integer < 1)
    return WEIR_INVALID("attribute 'parallel_iterations' must be at least 1, but is %" PRId64,
                        limit->integer);
  for (int i = 0; role == WEIR_ROLE_MERGE && i < node->base.input_count; i++)
    if (node->inputs[i].output == WEIR_IMMEDIATE)
      return WEIR_INVALID(
          "input %d is an immediate, which is never dead, so a Merge takes none; put a Const in "
          "the branch, by giving it the input \"^switch:true\" or \"^switch:false\"",
          i);
  return WEIR_OK;
}

weir_status weir_bind_node(weir_draft *draft, weir_draft_node *node) {
  WEIR_TRY(count_inputs(draft, node));
  WEIR_TRY(fill_defaults(node));
  WEIR_TRY(count_outputs(node));
  return check_control_flow(node);
}
