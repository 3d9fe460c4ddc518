/* check_variables.c: which variable each edge stands for, by reference or as a handle. */
#include "graph/check.h"
#include "ops/control.h"

#define UNSHARED "cd2c89b7-88b7-44c8-ad83-06c2a9158347" /* TensorFlow's shared_name for none. */

static bool is_variable(const weir_node *node) {
  return weir_is_op(node, "VariableV2") || weir_is_op(node, "VarHandleOp");
}

/* A Merge stands for a variable if all that enters it does. */
static int variable_passed(const weir_check *check, const weir_node *node, int output) {
  if (weir_has_role(node, WEIR_ROLE_COMPUTE))
    return node->op->outputs[0].reference && node->input_count
               ? weir_check_variable(check, node->inputs)
               : 0;
  if (!weir_has_role(node, WEIR_ROLE_MERGE)) {
    const int input = weir_has_role(node, WEIR_ROLE_SWITCH) ? 0 : output;
    return weir_passes_on(node, input, output) ? weir_check_variable(check, &node->inputs[input])
                                               : 0;
  }
  int variable = -1;
  for (int i = 0; !output && i < node->input_count; i++) {
    if (weir_is_back_edge(node, &node->inputs[i])) continue;
    const int own = weir_check_variable(check, &node->inputs[i]);
    variable = variable < 0 || variable == own ? own : 0;
  }
  /* A loop's Merge of a reference starts as one, and mostly goes on as a value. */
  return weir_is_loop_merge(node) && node->dtypes[0] != WEIR_RESOURCE ? 0 : WEIR_MAX(variable, 0);
}

static weir_status name_variables(weir_check *check, weir_table *names) {
  const weir_outline *outline = &check->outline;
  WEIR_TRY(WEIR_TAKE(&check->scratch, &check->variable_of, outline->graph->port_count));
  for (int i = 0; i < outline->nodes.count; i++) {
    const weir_node *node = weir_check_node(check, outline->nodes.items[i]);
    int first = node->index;
    if (!node->input_count && is_variable(node)) {
      const char *container = weir_node_attr(node, "container")->text, *key;
      const char *name = weir_node_attr(node, "shared_name")->text;
      if (!*name || !strcmp(name, UNSHARED)) name = node->name;
      WEIR_TRY(weir_arena_format(&check->scratch, &key, "%s:%s:%s", node->op->name, name,
                                 *container ? container : "localhost"));
      WEIR_TRY(weir_table_add(names, key, strlen(key), &first));
      if (!outline->fed[node->port + 1]) check->variable_of[node->port + 1] = first + 1;
    }
    for (int output = 0; node->input_count && output < node->output_count; output++)
      if (!outline->fed[node->port + 1 + output])
        check->variable_of[node->port + 1 + output] = variable_passed(check, node, output);
  }
  return WEIR_OK;
}

weir_status weir_check_find_variables(weir_check *check) {
  weir_table names = {};
  weir_status status = name_variables(check, &names);
  weir_table_free(&names);
  return status;
}
