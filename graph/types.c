/* types.c: infers dtypes across the whole graph, and then makes its constants.
 *
 * Each type attribute of each node is a variable, and an edge joins the variables at its ends into
 * one set (union-find). Nodes are visited after their inputs, so a conflict is found at the first
 * node that it reaches. What the edges leave open is settled by weir_choose_dtype. */
#include "graph/stages.h"

typedef struct {
  int parent;
  int element; /* For a resource or a variant: the variable of what it holds, or -1. */
  weir_clues clues;
} variable;

typedef struct {
  weir_draft *draft;
  WEIR_LIST(variable) variables;
  int *of_port;
  weir_table scalars; /* From a dtype and a value to a place in `shared`. */
  WEIR_LIST(weir_edge) shared;
} inference;

/* Until the end, the `count` of a type attribute, or of an item of one, is its variable. */
static weir_attr *type_at(const weir_draft_node *node, int attr, int64_t item) {
  return node->base.op->attrs[attr].list ? (weir_attr *)&node->attrs[attr].items[item]
                                         : &node->attrs[attr];
}

static int type_count(const weir_draft_node *node, int attr) {
  const weir_attr_definition *definition = &node->base.op->attrs[attr];
  return definition->kind != WEIR_ATTR_TYPE ? 0 : definition->list ? node->attrs[attr].count : 1;
}

static variable *root(const inference *state, int index) {
  variable *all = state->variables.items;
  while (all[index].parent != index) index = all[index].parent = all[all[index].parent].parent;
  return &all[index];
}

static weir_status add_variable(inference *state, weir_clues clues, int *index) {
  *index = state->variables.count;
  WEIR_PUSH(&state->variables, (variable){*index, -1, clues});
  return WEIR_OK;
}

/* Both are false, and change nothing, if no dtype would be left. */

static bool learn(weir_clues *clues, const weir_clues *more) {
  if (!(clues->allowed & more->allowed)) return false;
  clues->allowed &= more->allowed;
  clues->misfits |= more->misfits;
  clues->written =
      WEIR_MAX(clues->written, more->written); /* The wider, and floats over integers. */
  if (!clues->preferred) clues->preferred = more->preferred;
  return true;
}

static bool join(variable *older, variable *newer) {
  if (!learn(&older->clues, &newer->clues)) return false;
  newer->parent = older->parent;
  return true;
}

#define SET_TEXT(set) set_text(set, (char[160]){})
static const char *set_text(unsigned set, char *buffer) {
  for (char *end = buffer; set; set &= set - 1) {
    const char *separator = end == buffer ? "" : set & (set - 1) ? ", " : " or ";
    end = stpcpy(stpcpy(end, separator), weir_dtype_name(__builtin_ctz(set)));
  }
  return buffer;
}

/* ---- Variables ---- */

static weir_status declare_attr(inference *state, const weir_draft_node *node, int attr) {
  const weir_attr_definition *definition = &node->base.op->attrs[attr];
  const unsigned allowed = definition->allowed ? definition->allowed : WEIR_ANY_DTYPE;
  for (int i = 0; i < type_count(node, attr); i++) {
    weir_attr *type = type_at(node, attr, i);
    weir_clues clues = {.allowed = type->dtype ? allowed & WEIR_TYPE(type->dtype) : allowed};
    if (!clues.allowed)
      return WEIR_INVALID("attribute '%s' of %s must be %s, but is %s", definition->name,
                          node->base.op->name, SET_TEXT(allowed), weir_dtype_name(type->dtype));
    if (!definition->list) clues.preferred = node->signature->defaults[attr].dtype;
    WEIR_TRY(add_variable(state, clues, &type->count));
  }
  return WEIR_OK;
}

static weir_status declare(inference *state, const weir_draft_node *node, const weir_node *made) {
  const weir_signature *signature = node->signature;
  for (int i = 0; i < signature->attr_count; i++) WEIR_TRY(declare_attr(state, node, i));
  int *output = &state->of_port[made->port + 1];
  for (int i = 0; signature->op->outputs[i].name; i++) {
    const struct weir_parameter *parameter = &signature->outputs[i];
    for (int64_t j = 0; j < weir_parameter_length(node, parameter); j++, output++) {
      if (parameter->type >= 0)
        *output = type_at(node, parameter->type, j)->count;
      else
        WEIR_TRY(add_variable(state, (weir_clues){WEIR_TYPE(parameter->dtype)}, output));
    }
  }
  if (!node->value) return WEIR_OK;
  weir_clues *clues = &root(state, output[-1])->clues;
  if (learn(clues, &node->value->clues)) return WEIR_OK;
  return WEIR_INVALID("attribute 'dtype' is %s, but the value is %s", SET_TEXT(clues->allowed),
                      SET_TEXT(node->value->clues.allowed));
}

/* ---- Edges ---- */

/* One input of a node, as its definition sees it. Start with `index` at -1. */
typedef struct {
  int index, argument;
  int64_t item;
  weir_attr *type; /* nullptr if the definition gives the dtype. */
  weir_dtype dtype;
} place;

static bool next_input(const weir_draft_node *node, place *at) {
  if (++at->index == node->base.input_count) return false;
  const struct weir_parameter *parameters = node->signature->inputs;
  for (at->item += at->index > 0;
       at->item >= weir_parameter_length(node, &parameters[at->argument]);) {
    at->argument++;
    at->item = 0;
  }
  const struct weir_parameter *parameter = &parameters[at->argument];
  at->type = parameter->type < 0 ? nullptr : type_at(node, parameter->type, at->item);
  at->dtype = parameter->dtype;
  return true;
}

static weir_status describe_input(weir_status status, const weir_node *node, int input) {
  const weir_edge *edge = &node->inputs[input];
  if (edge->output == WEIR_IMMEDIATE) return weir_status_suffix(status, "input %d", input);
  if (!edge->output) return weir_status_suffix(status, "input '%s'", edge->node->name);
  return weir_status_suffix(status, "input '%s:%d'", edge->node->name, edge->output);
}

static weir_status conflict(const weir_draft_node *node, const weir_node *made, const place *at,
                            unsigned wanted, unsigned got) {
  const weir_op *op = made->op;
  weir_status status = describe_input(WEIR_INVALID("%s", ""), made, at->index);
  status = weir_status_suffix(status, " is %s, but %s needs its '%s' to be %s", SET_TEXT(got),
                              op->name, op->inputs[at->argument].name, SET_TEXT(wanted));
  place first = {.index = -1};
  while (next_input(node, &first) && first.type != at->type) continue;
  if (at->type && at->type->dtype)
    status = weir_status_suffix(status, ", as attribute '%s' says", op->inputs[at->argument].type);
  else if (at->type && first.index < at->index)
    status = describe_input(weir_status_suffix(status, ", like "), made, first.index);
  if (op->role == WEIR_ROLE_SWITCH && wanted == WEIR_TYPE(WEIR_BOOL))
    return weir_status_suffix(status,
                              "; its inputs are (data, pred), and a comparison gives a bool");
  const unsigned castable = WEIR_NUMBERS | WEIR_TYPE(WEIR_BOOL);
  return wanted & castable && got & castable ? weir_status_suffix(status, "; a Cast converts")
                                             : status;
}

static weir_status connect(inference *state, const weir_draft_node *node, const weir_node *made) {
  for (place at = {.index = -1}; next_input(node, &at);) {
    const weir_edge *edge = &made->inputs[at.index];
    variable fixed = {.clues.allowed = WEIR_TYPE(at.dtype)};
    variable *wanted = at.type ? root(state, at.type->count) : &fixed;
    variable *from =
        edge->output == WEIR_IMMEDIATE ? nullptr : root(state, state->of_port[edge->port]);
    const weir_clues *got = from ? &from->clues : &node->inputs[at.index].literal->clues;
    if (!(from ? join(from, wanted) : learn(&wanted->clues, got)))
      return conflict(node, made, &at, wanted->clues.allowed, got->allowed);
  }
  return WEIR_OK;
}

/* The ops that share a handle most likely agree on what it holds, which is their first type
 * attribute that is not for indices. If they do not, that is for the run to find. */
static void connect_elements(inference *state, const weir_draft_node *node, const weir_node *made) {
  const weir_op *op = made->op;
  int attr = 0;
  while (op->attrs[attr].name && (op->attrs[attr].kind != WEIR_ATTR_TYPE || op->attrs[attr].list ||
                                  op->attrs[attr].allowed == WEIR_INDICES))
    attr++;
  const bool takes = weir_dtype_in(node->signature->inputs[0].dtype, WEIR_OPAQUE) &&
                     made->input_count && made->inputs[0].output >= 0;
  const bool gives =
      weir_dtype_in(node->signature->outputs[0].dtype, WEIR_OPAQUE) && made->output_count;
  const int ports[] = {takes ? made->inputs[0].port : -1, gives ? made->port + 1 : -1};
  for (int i = 0; i < WEIR_LENGTH(ports) && op->attrs[attr].name; i++) {
    if (ports[i] < 0) continue;
    variable *handle = root(state, state->of_port[ports[i]]);
    if (handle->element < 0) handle->element = node->attrs[attr].count;
    join(root(state, handle->element), root(state, node->attrs[attr].count));
  }
}

/* ---- Results ---- */

static weir_dtype dtype_of(const inference *state, int index, bool *guessed) {
  return weir_choose_dtype(&root(state, index)->clues, guessed);
}

/* Gives the literal a tensor of this dtype, unless it has one. */
static weir_status realize(const weir_draft *draft, weir_literal *literal, weir_reading how) {
  if (!literal->json ||
      (literal->tensor && literal->tensor->dtype == how.dtype && literal->guessed >= how.guessed))
    return WEIR_OK;
  weir_tensor_release(literal->tensor);
  literal->guessed = how.guessed;
  literal->port = 0;
  how.folder = draft->folder;
  return weir_read_tensor(literal->json, how, &literal->tensor);
}

static weir_status hold(weir_graph *graph, weir_tensor *tensor) {
  WEIR_PUSH(&graph->tensors, weir_tensor_retain(tensor));
  return WEIR_OK;
}

/* Gives the literal's tensor a port. Equal scalars share one, and one tensor. */
static weir_status place_immediate(inference *state, weir_literal *literal) {
  weir_graph *graph = state->draft->graph;
  weir_tensor *tensor = literal->tensor;
  int index = state->shared.count;
  if (!tensor->shape.rank && tensor->dtype < WEIR_STRING) {
    char *key;
    WEIR_TRY(WEIR_TAKE(&state->draft->arena, &key, 1 + weir_tensor_bytes(tensor)));
    *key = (char)tensor->dtype;
    memcpy(key + 1, tensor->data, weir_tensor_bytes(tensor));
    WEIR_TRY(weir_table_add(&state->scalars, key, 1 + weir_tensor_bytes(tensor), &index));
  }
  if (index == state->shared.count) {
    WEIR_TRY(hold(graph, tensor));
    WEIR_PUSH(&state->shared, (weir_edge){.immediate = tensor, .port = graph->port_count++});
  }
  literal->tensor = weir_tensor_retain(state->shared.items[index].immediate);
  literal->port = state->shared.items[index].port;
  weir_tensor_release(tensor);
  return WEIR_OK;
}

static weir_status settle(inference *state, const weir_draft_node *node, weir_node *made) {
  weir_graph *graph = state->draft->graph;
  weir_reading how = {};
  for (int i = 0; i < made->output_count; i++)
    how.dtype = ((weir_dtype *)made->dtypes)[i] =
        dtype_of(state, state->of_port[made->port + 1 + i], &how.guessed);
  if (node->value) {
    WEIR_TRY(weir_status_prefix(realize(state->draft, node->value, how), "attribute 'value': "));
    WEIR_TRY(hold(graph, node->value->tensor));
    node->attrs[weir_attr_index(made->op, "value")].tensor = node->value->tensor;
  }
  for (place at = {.index = -1}; next_input(node, &at);) {
    if (made->inputs[at.index].output != WEIR_IMMEDIATE) continue;
    weir_literal *literal = node->inputs[at.index].literal;
    how = (weir_reading){.dtype = at.dtype};
    if (at.type) how.dtype = dtype_of(state, at.type->count, &how.guessed);
    WEIR_TRY(weir_status_prefix(realize(state->draft, literal, how), "input %d: ", at.index));
    if (!literal->port) WEIR_TRY(place_immediate(state, literal));
    ((weir_edge *)made->inputs)[at.index] =
        (weir_edge){.immediate = literal->tensor, .output = WEIR_IMMEDIATE, .port = literal->port};
  }
  for (int i = 0; i < node->signature->attr_count; i++)
    for (int j = 0; j < type_count(node, i); j++) {
      weir_attr *type = type_at(node, i, j);
      *type = (weir_attr){.dtype = dtype_of(state, type->count, &how.guessed)};
    }
  return WEIR_OK;
}

static weir_status infer(inference *state, const int *order) {
  const weir_draft *draft = state->draft;
  const weir_draft_node *nodes = draft->main.nodes.items;
  weir_node *made = draft->graph->nodes;
  const int count = draft->graph->node_count;
  WEIR_TRY(WEIR_NEW(&state->of_port, draft->graph->port_count));
  for (int i = 0; i < count; i++)
    WEIR_TRY(weir_draft_blame(draft, &nodes[i], declare(state, &nodes[i], &made[i])));
  for (const int *at = order; at < order + count; at++)
    WEIR_TRY(weir_draft_blame(draft, &nodes[*at], connect(state, &nodes[*at], &made[*at])));
  for (int i = 0; i < count; i++) connect_elements(state, &nodes[i], &made[i]);
  for (int i = 0; i < count; i++)
    WEIR_TRY(weir_draft_blame(draft, &nodes[i], settle(state, &nodes[i], &made[i])));
  return WEIR_OK;
}

weir_status weir_infer_types(weir_draft *draft, const int *order) {
  inference state = {.draft = draft};
  weir_status status = infer(&state, order);
  weir_free(state.variables.items);
  weir_free(state.of_port);
  weir_free(state.shared.items);
  weir_table_free(&state.scalars);
  return status;
}
