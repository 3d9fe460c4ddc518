/* bind.c: resolves the names in each body, and checks calls against their functions.
 *
 * Only the walk from a function to those that it calls recurses, and WEIR_DEEPEST_CALLS bounds it.
 */
#include "graph/reference.h"
#include "graph/stages.h"

/* ---- Ops that weir lacks ---- */

static weir_status unknown_op(const weir_draft *draft, const char *name) {
  static const char *const hints[][2] = {
      {"Concat", "ConcatV2, with the axis as its last input"},
      {"Gather", "GatherV2, with the axis as its last input"},
      {"Variable", "VariableV2"},
      {"Constant", "Const"},
      {"Input", "Placeholder"},
      {"Subtract", "Sub"},
      {"Multiply", "Mul"},
      {"Divide", "RealDiv"},
      {"Stack", "Pack"},
      {"ReduceSum", "Sum"},
      {"ReduceMean", "Mean"},
      {"Cond", "If, or Switch and Merge"},
      {"And", "LogicalAnd"},
      {"Or", "LogicalOr"},
      {"Not", "LogicalNot"},
      {"Call", "PartitionedCall"},
  };
  for (int i = 0; i < WEIR_LENGTH(hints); i++)
    if (!strcmp(name, hints[i][0]))
      return weir_fail(WEIR_NOT_FOUND, "unknown op '%s'; use %s", name, hints[i][1]);
  if (weir_table_get(&draft->function_names, name, strlen(name)) >= 0)
    return weir_fail(WEIR_NOT_FOUND,
                     "unknown op '%s'; to call the function, use PartitionedCall "
                     "with \"attrs\": {\"f\": \"%s\"}",
                     name, name);
  const weir_op *op;
  weir_status status = weir_op_find(name, &op);
  return status ? status : weir_fail(WEIR_NOT_FOUND, "op '%s' was registered too late", name);
}

/* One error for all of them, which blames the first node that has one. */
static weir_status refuse_unknown_ops(const weir_draft *draft) {
  enum { MOST_LISTED = 100 };
  weir_status status = WEIR_OK;
  const weir_op *first = nullptr;
  for (int i = 0, listed = 0; i < draft->signatures.count && listed < MOST_LISTED; i++) {
    const weir_op *op = draft->signatures.items[i]->op;
    if (!weir_op_is_lacking(op)) continue;
    weir_status unknown = unknown_op(draft, op->name);
    if (!listed++) first = op;
    status = weir_status_first(weir_status_suffix(status, "\n%s", unknown->message), unknown);
  }
  for (int i = -1; status && i < draft->functions.count; i++) {
    const weir_body *body = i < 0 ? &draft->main : draft->functions.items[i];
    for (int j = 0; j < body->nodes.count; j++)
      if (body->nodes.items[j].base.op == first)
        return weir_draft_blame(draft, &body->nodes.items[j], status);
  }
  return status;
}

/* An imported node may name a function as its op, or have a dtype that weir's op does not take. */
static weir_status adopt(weir_draft *draft, weir_draft_node *node) {
  const weir_op *op = node->base.op;
  if (weir_op_is_lacking(op) &&
      weir_table_get(&draft->function_names, op->name, strlen(op->name)) >= 0) {
    WEIR_TRY(weir_draft_set_op(draft, node, "StatefulPartitionedCall"));
    weir_draft_set(node, weir_attr_index(node->base.op, "f"), (weir_attr){.text = op->name});
    return WEIR_OK;
  }
  for (int i = 0; op->attrs[i].name; i++) {
    const weir_attr *attr = &node->attrs[i];
    if (op->attrs[i].kind != WEIR_ATTR_TYPE || !op->attrs[i].allowed) continue;
    for (int j = 0; j < (op->attrs[i].list ? attr->count : 1); j++) {
      const weir_dtype dtype = op->attrs[i].list ? attr->items[j].dtype : attr->dtype;
      if (dtype && !weir_dtype_in(dtype, op->attrs[i].allowed))
        return weir_draft_lack(draft, node, weir_dtype_name(dtype));
    }
  }
  return WEIR_OK;
}

/* ---- Calls ---- */

weir_status weir_callee(const weir_draft *draft, const weir_draft_node *call, int index,
                        weir_body **function) {
  const weir_op *op = call->base.op;
  *function = nullptr;
  for (int i = 0; op->attrs[i].name; i++) {
    if (op->attrs[i].kind != WEIR_ATTR_FUNCTION) continue;
    if (!(call->given >> i & 1))
      return WEIR_INVALID("%s needs the attribute '%s'", op->name, op->attrs[i].name);
    const int count = op->attrs[i].list ? call->attrs[i].count : 1;
    if (!count) return WEIR_INVALID("attribute '%s' names no function", op->attrs[i].name);
    if (index >= count) {
      index -= count;
      continue;
    }
    const char *name = op->attrs[i].list ? call->attrs[i].items[index].text : call->attrs[i].text;
    const int found = weir_table_get(&draft->function_names, name, strlen(name));
    if (found >= 0) *function = draft->functions.items[found];
    weir_suggestion suggestion = {.wanted = name};
    for (int j = 0; found < 0 && j < draft->functions.count; j++)
      weir_suggest(&suggestion, draft->functions.items[j]->name);
    return found >= 0
               ? WEIR_OK
               : weir_status_suggest(
                     weir_fail(WEIR_NOT_FOUND, "attribute '%s': there is no function named '%s'",
                               op->attrs[i].name, name),
                     &suggestion);
  }
  return WEIR_OK;
}

static weir_status bind_call(weir_draft *draft, weir_draft_node *call) {
  const weir_op *op = call->base.op;
  const bool loop = weir_attr_index(op, "body") >= 0;
  const int arguments = call->base.input_count - (op->inputs[1].name != nullptr);
  weir_body *function;
  WEIR_TRY(weir_callee(draft, call, 0, &function));
  const int results = loop ? arguments : function->results.count;
  if (loop && !arguments) return WEIR_INVALID("%s needs at least one input", op->name);
  for (int i = 0; function && arguments >= 0;) {
    const int expected = loop && !i ? 1 : results;
    if (function->argument_count != arguments)
      return WEIR_INVALID("function '%s' takes %d inputs, but %s passes it %d", function->name,
                          function->argument_count, op->name, arguments);
    if (function->results.count != expected)
      return WEIR_INVALID("function '%s' has %d outputs, but %s needs %d: %s", function->name,
                          function->results.count, op->name, expected,
                          !loop ? "as many as the first branch has"
                          : i   ? "one for each input"
                                : "the condition");
    WEIR_TRY(weir_callee(draft, call, ++i, &function));
  }
  return weir_set_length(draft, call, call->signature->outputs[0].length, results);
}

/* ---- Names ---- */

static bool is_control(const weir_source *source) {
  return source->output != WEIR_IMMEDIATE && *source->name == '^';
}

static weir_status sort_inputs(weir_draft *draft, weir_draft_node *node) {
  const weir_source *inputs = node->inputs;
  const int count = node->base.input_count;
  int controls = 0;
  for (int i = 0; i < count; i++) controls += is_control(&inputs[i]);
  node->base.control_count = controls;
  node->base.input_count = count - controls;
  if (!controls) return WEIR_OK;
  WEIR_TRY(WEIR_TAKE(&draft->arena, &node->inputs, count));
  for (int i = 0, data = 0, control = count - controls; i < count; i++)
    node->inputs[is_control(&inputs[i]) ? control++ : data++] = inputs[i];
  return WEIR_OK;
}

static weir_status declare(weir_draft *draft, weir_body *body, int index) {
  weir_draft_node *node = &body->nodes.items[index];
  const char *name = node->base.name;
  const bool argument = index < body->argument_count;
  /* TensorFlow spells arguments and nodes differently, so they may share a name. */
  int first = index;
  WEIR_TRY(weir_table_add(argument && draft->imported ? &body->arguments : &body->names, name,
                          strlen(name), &first));
  if (first != index) return WEIR_INVALID("the name '%s' is used twice", name);
  if (argument) return WEIR_OK;
  WEIR_TRY(sort_inputs(draft, node));
  if (draft->imported) WEIR_TRY(adopt(draft, node));
  if (weir_op_is_lacking(node->base.op)) return WEIR_OK; /* Its consumers show its outputs. */
  if (node->base.op->role == WEIR_ROLE_CALL) WEIR_TRY(bind_call(draft, node));
  return weir_bind_node(draft, node);
}

static weir_status unknown_name(const weir_body *body, const weir_reference *reference) {
  weir_status status =
      weir_reference_unknown(reference, WEIR_INVALID_ARGUMENT, (weir_node *)body->nodes.items,
                             body->nodes.count, sizeof *body->nodes.items);
  const cJSON text = {.type = cJSON_String, .valuestring = (char *)reference->name};
  const char *name = reference->name;
  weir_status no_number = weir_json_real(&text, &(double){0});
  weir_status_free(no_number);
  if (no_number && (!*name || name[strspn(name, "-.0123456789")]))
    return body->name
               ? weir_status_suffix(status, " (function '%s' sees only its own inputs and nodes)",
                                    body->name)
               : status;
  return no_number || name[strspn(name, "-0123456789")] == 0
             ? weir_status_suffix(status, "; for the number, leave out the quotes")
             : weir_status_suffix(status,
                                  "; a string here is always a name, so for the number "
                                  "write {\"values\": \"%s\"}",
                                  name);
}

static weir_status find_node(const weir_body *body, const weir_reference *reference, int *node) {
  const int argument = weir_table_get(&body->arguments, reference->name, reference->length);
  *node = weir_table_get(&body->names, reference->name, reference->length);
  if (argument >= 0 && (*node < 0 || (!reference->output && !reference->control))) *node = argument;
  return *node < 0 ? unknown_name(body, reference) : WEIR_OK;
}

/* An op that weir lacks has whatever outputs are asked of it. One asked for by name is a new one.
 */
static weir_status invent_output(weir_node *node, const weir_reference *reference, int *output) {
  *output = reference->output ? weir_reference_index(reference->output) : 0;
  if (*output < 0) *output = node->output_count;
  if (*output >= WEIR_MOST_OUTPUTS)
    return WEIR_INVALID("it is past the limit of %d outputs", WEIR_MOST_OUTPUTS);
  node->output_count = WEIR_MAX(node->output_count, *output + 1);
  return WEIR_OK;
}

static weir_status resolve(const weir_draft *draft, weir_body *body, weir_source *source) {
  if (source->output == WEIR_IMMEDIATE) return WEIR_OK;
  const weir_reference reference = weir_reference_split(source->name);
  WEIR_TRY(find_node(body, &reference, &source->node));
  weir_node *node = &body->nodes.items[source->node].base;
  if (weir_op_is_lacking(node->op) && !reference.control)
    return invent_output(node, &reference, &source->output);
  if (!reference.output && !reference.control && !draft->imported &&
      node->op->role == WEIR_ROLE_SWITCH && node->op->outputs[1].name)
    return WEIR_INVALID("'%s' is a Switch, so say which output: \"%s:true\" or \"%s:false\"",
                        node->name, node->name, node->name);
  return weir_reference_output(&reference, node, &source->output);
}

static weir_status resolve_inputs(const weir_draft *draft, weir_body *body, weir_draft_node *node) {
  for (int i = 0; i < weir_edge_count(&node->base); i++) {
    weir_status status = resolve(draft, body, &node->inputs[i]);
    if (status) return weir_status_prefix(status, "input '%s': ", node->inputs[i].name);
  }
  return WEIR_OK;
}

static weir_status resolve_targets(const weir_body *body, weir_source_list *list, const char *key) {
  for (int i = 0; i < list->count; i++) {
    weir_reference reference = weir_reference_split(list->items[i].name);
    reference.control = true;
    WEIR_TRY(weir_status_prefix(find_node(body, &reference, &list->items[i].node), "%s: ", key));
    list->items[i].output = WEIR_NODE_ITSELF;
  }
  return WEIR_OK;
}

static weir_status resolve_results(const weir_draft *draft, weir_body *body) {
  for (int i = 0; i < body->results.count; i++) {
    weir_source *result = &body->results.items[i];
    weir_status status = is_control(result)
                             ? WEIR_INVALID("list '%s' under \"effects\"", result->name)
                             : resolve(draft, body, result);
    WEIR_TRY(weir_status_prefix(status, "output %d of function '%s': ", i, body->name));
  }
  return resolve_targets(body, &body->effects, "effects");
}

static weir_status bind_names(weir_draft *draft, weir_body *body) {
  weir_draft_node *nodes = body->nodes.items;
  bool has_loops = false;
  for (int i = 0; i < body->nodes.count; i++) {
    WEIR_TRY(weir_draft_blame(draft, &nodes[i], declare(draft, body, i)));
    has_loops |= nodes[i].base.op->role == WEIR_ROLE_ENTER;
  }
  for (int i = 0; i < body->nodes.count; i++)
    WEIR_TRY(weir_draft_blame(draft, &nodes[i], resolve_inputs(draft, body, &nodes[i])));
  weir_status status = resolve_results(draft, body);
  if (status) return body->at ? weir_json_locate(&draft->json, body->at, status) : status;
  for (weir_draft_node *node = nodes; node && node < nodes + body->nodes.count; node++) {
    node->beside_loops = has_loops;
    if (!weir_op_is_lacking(node->base.op)) continue;
    const int outputs = WEIR_MAX(node->base.output_count, 1); /* So that it can be fetched. */
    WEIR_TRY(weir_set_length(draft, node, node->signature->outputs[0].length, outputs));
    WEIR_TRY(weir_bind_node(draft, node));
  }
  return WEIR_OK;
}

/* ---- Bodies ---- */

typedef struct caller {
  const weir_body *body;
  const struct caller *outer;
  int depth;
} caller;

static weir_status recursion(const weir_body *function, const caller *from) {
  weir_status status = WEIR_INVALID("'%s'", function->name);
  for (const weir_body *last = nullptr; from && last != function;
       last = from->body, from = from->outer)
    status = weir_status_prefix(status, "'%s' -> ", from->body->name);
  return weir_status_prefix(
      status, "functions are inlined, so they cannot be recursive; use While in place of ");
}

static weir_status bind_body(weir_draft *draft, weir_body *body, const caller *outer);

/* Adds what inlining a call will cost to the size and height of its body. */
static weir_status measure_call(weir_draft *draft, weir_body *body, const weir_draft_node *call,
                                const caller *here) {
  /* At most this many nodes steer each input and output, and as many again the call. */
  enum { STEERING = 5 };
  weir_body *function;
  body->size += STEERING * (call->base.input_count + call->base.output_count + 1LL);
  for (int i = 0; body->size <= WEIR_MOST_NODES && body->edges <= WEIR_MOST_EDGES; i++) {
    WEIR_TRY(weir_callee(draft, call, i, &function));
    if (!function) return WEIR_OK;
    if (function->open) return weir_draft_blame(draft, call, recursion(function, here));
    if (here->depth + function->height >= WEIR_DEEPEST_CALLS)
      return weir_draft_blame(
          draft, call,
          weir_fail(WEIR_RESOURCE_EXHAUSTED, "calls are nested past the limit of %d levels",
                    WEIR_DEEPEST_CALLS));
    WEIR_TRY(bind_body(draft, function, here));
    body->size += function->size + function->results.count + 2;
    body->edges += function->edges;
    body->height = WEIR_MAX(body->height, function->height + 1);
  }
  const bool nodes = body->size > WEIR_MOST_NODES;
  return weir_draft_blame(
      draft, call,
      weir_fail(WEIR_RESOURCE_EXHAUSTED,
                "with its calls inlined, the graph would be past the limit of %d %s",
                nodes ? WEIR_MOST_NODES : WEIR_MOST_EDGES, nodes ? "nodes" : "edges"));
}

static weir_status bind_body(weir_draft *draft, weir_body *body, const caller *outer) {
  const caller here = {body, outer, outer ? outer->depth + 1 : 0};
  if (body->bound) return WEIR_OK;
  WEIR_TRY(bind_names(draft, body));
  body->bound = body->open = true;
  body->size = body->nodes.count;
  for (int i = 0; i < body->nodes.count; i++)
    body->edges += weir_edge_count(&body->nodes.items[i].base);
  for (int i = 0; i < body->nodes.count; i++)
    if (body->nodes.items[i].base.op->role == WEIR_ROLE_CALL)
      WEIR_TRY(measure_call(draft, body, &body->nodes.items[i], &here));
  body->open = false;
  return WEIR_OK;
}

weir_status weir_bind(weir_draft *draft) {
  if (!draft->imported) WEIR_TRY(refuse_unknown_ops(draft));
  WEIR_TRY(bind_body(draft, &draft->main, nullptr));
  for (int i = 0; i < draft->functions.count && !draft->imported; i++)
    WEIR_TRY(bind_body(draft, draft->functions.items[i], nullptr));
  return resolve_targets(&draft->main, &draft->init, "init");
}
