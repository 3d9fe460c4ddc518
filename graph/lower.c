/* lower.c: replaces each call by a copy of its functions, steered by Switch, Merge and frames.
 *
 * 1. New nodes go at the end of the graph, where the same pass meets the calls among them.
 * 2. Every node of a copy depends on its `start`, which puts it in the right frame and branch.
 * 3. Each result waits for its function's effects, so no pruning can drop them.
 * 4. The call's node stays, as an IdentityN of the results, and so its name goes on working.
 * 5. The first failure is kept in the state, and after it the helpers do nothing. */
#include "graph/stages.h"

typedef struct {
  weir_draft *draft;
  weir_status status;
  weir_table frames;       /* The names in use. */
  int serial;              /* Tells equal names apart. */
  weir_source_list inputs; /* Of the next node. */

  weir_draft_node call;    /* The rest is for the call in hand. */
  bool whole;              /* It acts as one node, as in TensorFlow when that does not lower it. */
  weir_source_list finish; /* What "^call" waits for. */
} lowering;

static const weir_source none = {.node = -1, .output = WEIR_NODE_ITSELF};

static bool is_none(weir_source source) { return source.node < 0; }
static bool is_immediate(weir_source source) { return source.output == WEIR_IMMEDIATE; }
static weir_source output_of(int node, int output) {
  return (weir_source){.node = node, .output = output};
}
static weir_source after(int node) { return output_of(node, WEIR_NODE_ITSELF); }
static int next_index(const lowering *state) { return state->draft->main.nodes.count; }
static weir_draft_node *node_at(const lowering *state, int index) {
  return &state->draft->main.nodes.items[index];
}

/* ---- Adding nodes ---- */

#define STEP(state, call) ((state)->status || ((state)->status = (call)))

static void push(lowering *state, weir_source_list *list, weir_source source) {
  if (!is_none(source) && !STEP(state, WEIR_ROOM(list))) list->items[list->count++] = source;
}

static void input(lowering *state, weir_source source) { push(state, &state->inputs, source); }

/* Enters `*name` in a table, after adding a number to it if it is taken. */
static weir_status claim(lowering *state, weir_table *table, const char **name, int value) {
  const char *wanted = *name;
  while (weir_table_get(table, *name, strlen(*name)) >= 0)
    WEIR_TRY(
        weir_arena_format(&state->draft->graph->arena, name, "%s_%d", wanted, ++state->serial));
  return weir_table_add(table, *name, strlen(*name), &value);
}

static weir_status take_inputs(lowering *state, weir_draft_node *node, int data_count) {
  weir_source_list *inputs = &state->inputs;
  node->base.input_count = data_count;
  node->base.control_count = inputs->count - data_count;
  WEIR_TRY(WEIR_TAKE(&state->draft->arena, &node->inputs, inputs->count));
  if (inputs->count) memcpy(node->inputs, inputs->items, inputs->count * sizeof *node->inputs);
  inputs->count = 0;
  return WEIR_OK;
}

/* Adds a node under the call's name. Of the inputs gathered so far, `data_count` carry data. */
static weir_status append(lowering *state, weir_draft_node node, int data_count, const char *scope,
                          const char *name) {
  weir_draft *draft = state->draft;
  const char *call = state->call.base.name;
  char *joined;
  WEIR_TRY(
      WEIR_TAKE(&draft->graph->arena, &joined, strlen(call) + strlen(scope) + strlen(name) + 2));
  stpcpy(stpcpy(stpcpy(stpcpy(joined, call), "/"), scope), name);
  node.base.name = joined;
  if (!node.at) node.at = state->call.at;
  WEIR_TRY(claim(state, &draft->main.names, &node.base.name, next_index(state)));
  WEIR_TRY(take_inputs(state, &node, data_count));
  WEIR_PUSH(&draft->main.nodes, node);
  return WEIR_OK;
}

/* Adds a node that steers, named `name`, and then "_" and `number` unless that is negative. */
static int add(lowering *state, const char *op, int data_count, const char *scope, const char *name,
               int number) {
  char numbered[32];
  weir_draft_node node = {};
  snprintf(numbered, sizeof numbered, "%s_%d", name, number);
  if (STEP(state, weir_draft_set_op(state->draft, &node, op))) return 0;
  return STEP(state, append(state, node, data_count, scope, number < 0 ? name : numbered))
             ? 0
             : next_index(state) - 1;
}

static void set(lowering *state, int index, const char *name, weir_attr value) {
  if (state->status) return;
  weir_draft_node *node = node_at(state, index);
  weir_draft_set(node, weir_attr_index(node->base.op, name), value);
}

/* Passes on what the call's attributes say of the dtype of its argument `argument`. */
static void expect_argument(lowering *state, int index, int argument) {
  const weir_draft_node *call = &state->call;
  const int list = call->signature->inputs[call->base.op->inputs[1].name != nullptr].type;
  const weir_dtype stated = call->attrs[list].items[argument].dtype;
  if (state->status || !stated) return;
  const weir_dtype own = weir_node_attr(&node_at(state, index)->base, "T")->dtype;
  set(state, index, "T", (weir_attr){.dtype = stated});
  if (own && own != stated)
    state->status = WEIR_INVALID("argument %d is %s in attribute '%s', but %s in the function",
                                 argument, weir_dtype_name(stated), call->base.op->attrs[list].name,
                                 weir_dtype_name(own));
}

/* ---- Copying a function ---- */

static weir_source moved(weir_source source, int offset) {
  if (!is_immediate(source)) source.node += offset;
  return source;
}

/* Each copy has its own dtypes and its own frames. */
static weir_status copy_attrs(const lowering *state, weir_draft_node *node, const char *scope) {
  weir_arena *arena = &state->draft->graph->arena;
  const weir_op *op = node->base.op;
  WEIR_TRY(weir_arena_copy(arena, node->attrs, node->signature->attr_count * sizeof *node->attrs,
                           &node->attrs));
  node->base.attrs = node->attrs;
  for (int i = 0; op->attrs[i].name; i++) {
    weir_attr *attr = &node->attrs[i];
    if (op->attrs[i].kind == WEIR_ATTR_TYPE && op->attrs[i].list)
      WEIR_TRY(weir_arena_copy(arena, attr->items, attr->count * sizeof *attr, &attr->items));
    if (op->role == WEIR_ROLE_ENTER && op->attrs[i].kind == WEIR_ATTR_STRING && *attr->text)
      WEIR_TRY(weir_arena_format(arena, &attr->text, "%s/%s%s", state->call.base.name, scope,
                                 attr->text));
  }
  return WEIR_OK;
}

static void copy_node(lowering *state, weir_draft_node node, int offset, const char *scope,
                      weir_source start) {
  /* A call needs the start for the nodes inside it, unless it may be in another frame. */
  bool needs_start = node.base.op->role == WEIR_ROLE_CALL && !node.beside_loops, loose = true;
  const int data_count = state->inputs.count + node.base.input_count;
  for (int i = 0; i < weir_edge_count(&node.base); i++) {
    input(state, moved(node.inputs[i], offset));
    loose &= is_immediate(node.inputs[i]);
  }
  if (loose || needs_start) input(state, start);
  if (!STEP(state, copy_attrs(state, &node, scope)))
    state->status = append(state, node, data_count, scope, node.base.name);
}

static bool has_effects(const weir_op *op) {
  return op->flags & WEIR_OP_STATEFUL ||
         (op->role == WEIR_ROLE_CALL && !strstr(op->name, "Stateless") &&
          strcmp(op->name, "PartitionedCall") != 0);
}

/* Gives what the results must wait for. A dead effect does not kill them. */
static weir_source await_effects(lowering *state, const weir_body *function, int offset,
                                 const char *scope) {
  for (int i = 0; i < function->effects.count; i++)
    input(state, moved(function->effects.items[i], offset));
  /* TensorFlow runs every stateful node of a function that it does not inline. */
  for (int i = 0; state->whole && i < function->nodes.count; i++)
    if (has_effects(function->nodes.items[i].base.op) && !function->nodes.items[i].beside_loops)
      input(state, after(offset + i));
  for (int i = 0; i < state->inputs.count; i++) push(state, &state->finish, state->inputs.items[i]);
  return state->inputs.count ? after(add(state, "ControlTrigger", 0, scope, "effects", -1)) : none;
}

/* Gives the index of the first result's node. The others follow it. */
static int inline_function(lowering *state, int which, const char *scope,
                           const weir_source *arguments, weir_source start) {
  weir_body *function;
  if (STEP(state, weir_callee(state->draft, &state->call, which, &function))) return 0;
  const int offset = next_index(state);
  for (int i = 0; i < function->nodes.count; i++) {
    if (i < function->argument_count) input(state, arguments[i]);
    copy_node(state, function->nodes.items[i], offset, scope, start);
    if (i < function->argument_count) expect_argument(state, offset + i, i);
  }
  const weir_source effects = await_effects(state, function, offset, scope);
  const int first = next_index(state);
  for (int i = 0; i < function->results.count; i++) {
    input(state, moved(function->results.items[i], offset));
    input(state, effects);
    if (is_immediate(function->results.items[i])) input(state, start);
    const int result = add(state, "Identity", 1, scope, "output", i);
    if (is_none(effects)) push(state, &state->finish, after(result));
  }
  return first;
}

/* ---- The three kinds of call ---- */

/* Gives a control edge that stands for the call's own. */
static weir_source begin(lowering *state, bool has_loose_nodes) {
  const weir_draft_node *call = &state->call;
  const int data_count = call->base.input_count;
  for (int i = 0; i < data_count; i++) has_loose_nodes |= is_immediate(call->inputs[i]);
  /* Inside a loop of Enters, only the arguments may tell which frame the call is in. */
  const bool all =
      state->whole || (has_loose_nodes && call->beside_loops && !call->base.control_count);
  for (int i = all ? 0 : data_count; i < weir_edge_count(&call->base); i++)
    if (!is_immediate(call->inputs[i])) input(state, call->inputs[i]);
  return state->inputs.count ? after(add(state, "NoOp", 0, "", "start", -1)) : none;
}

static int predicate(lowering *state, const char *op, weir_source value, weir_source start,
                     const char *name) {
  input(state, value);
  input(state, start);
  return add(state, op, 1, "", name, -1);
}

static int add_switch(lowering *state, weir_source data, int choice, int ways, const char *name,
                      int number) {
  input(state, data);
  input(state, output_of(choice, 0));
  const int node = add(state, ways ? "_SwitchN" : "Switch", 2, "", name, number);
  if (ways) set(state, node, "num_outs", (weir_attr){.integer = ways});
  if (!state->status) node_at(state, node)->base.spare = true;
  return node;
}

/* Each of these fills `results`, and adds to `state->finish`. */

static void lower_call(lowering *state, weir_source *results) {
  const weir_source start = begin(state, true);
  const int first = inline_function(state, 0, "", state->call.inputs, start);
  for (int i = 0; i < state->call.base.output_count; i++) results[i] = output_of(first + i, 0);
  push(state, &state->finish, start);
}

/* Gives the number of pivots, which it leaves at the start of `state->finish`. */
static int lower_branches(lowering *state, weir_source *results) {
  const weir_draft_node *call = &state->call;
  const weir_attr *cases = weir_node_attr(&call->base, "branches");
  const int ways = cases ? cases->count : 0, branches = cases ? ways : 2,
            count = call->base.input_count - 1;
  weir_source *arguments;
  int *firsts;
  if (STEP(state, WEIR_TAKE(&state->draft->arena, &arguments, count)) ||
      STEP(state, WEIR_TAKE(&state->draft->arena, &firsts, branches)))
    return 0;
  const bool any_cond = !cases && !weir_noted(call->notes, "_lower_using_switch_merge");
  const int choice = predicate(state, any_cond ? "ToBool" : "Identity", call->inputs[0],
                               begin(state, false), cases ? "index" : "cond");
  if (!cases) set(state, choice, "T", *weir_node_attr(&call->base, "Tcond"));
  const int gate = add_switch(state, output_of(choice, 0), choice, ways, "switch", -1);
  for (int i = 0; i < count; i++) add_switch(state, call->inputs[1 + i], choice, ways, "switch", i);
  const int pivots = next_index(state);
  for (int branch = 0; branch < branches; branch++) {
    input(state, output_of(gate, cases ? branch : !branch));
    const char *name = cases ? "pivot" : branch ? "pivot_else" : "pivot_then";
    push(state, &state->finish,
         output_of(add(state, "Identity", 1, "", name, cases ? branch : -1), 0));
  }
  for (int branch = 0; branch < branches; branch++) {
    char numbered[32];
    snprintf(numbered, sizeof numbered, "branch_%d/", branch);
    for (int i = 0; i < count; i++)
      arguments[i] = output_of(gate + 1 + i, cases ? branch : !branch);
    firsts[branch] = inline_function(state, branch,
                                     cases    ? numbered
                                     : branch ? "else/"
                                              : "then/",
                                     arguments, after(pivots + branch));
  }
  for (int i = 0; i < call->base.output_count; i++) {
    for (int branch = 0; branch < branches; branch++)
      input(state, output_of(firsts[branch] + i, 0));
    results[i] = output_of(add(state, "Merge", branches, "", "merge", i), 0);
  }
  return branches;
}

/* What the body returns unchanged enters as a constant. The first variable drives the loop. */
static bool is_invariant(const weir_body *body, int index) {
  const weir_source result = body->results.items[index];
  return index && !is_immediate(result) && result.node == index;
}

/* Fills `values` with what each iteration starts from: a Merge, or a constant Enter. */
static void enter_loop(lowering *state, const weir_body *body, weir_source *values) {
  const weir_draft_node *call = &state->call;
  const weir_source start = begin(state, false);
  const char *frame = call->base.name;
  if (STEP(state, claim(state, &state->frames, &frame, 0))) return;
  for (int i = 0; i < call->base.input_count; i++) {
    input(state, call->inputs[i]);
    input(state, start);
    const int enter = add(state, "Enter", 1, "", "enter", i);
    set(state, enter, "frame_name", (weir_attr){.text = frame});
    set(state, enter, "is_constant", (weir_attr){.flag = is_invariant(body, i)});
    set(state, enter, "parallel_iterations", *weir_node_attr(&call->base, "parallel_iterations"));
    values[i] = output_of(enter, 0);
    if (is_invariant(body, i)) continue;
    input(state, values[i]);
    input(state, values[i]); /* Until there is a NextIteration. */
    values[i].node = add(state, "Merge", 2, "", "merge", i);
  }
}

static void lower_loop(lowering *state, weir_source *results) {
  const weir_draft_node *call = &state->call;
  const int count = call->base.input_count;
  weir_source *values, *arguments;
  weir_body *body;
  if (STEP(state, weir_callee(state->draft, call, 1, &body)) ||
      STEP(state, WEIR_TAKE(&state->draft->arena, &values, 2 * (size_t)count)))
    return;
  arguments = values + count;
  enter_loop(state, body, values);
  int test = inline_function(state, 0, "cond/", values, after(values[0].node));
  if (state->whole) test = predicate(state, "ToBool", output_of(test, 0), none, "to_bool");
  test = predicate(state, "LoopCond", output_of(test, 0), none, "loop_cond");
  for (int i = 0; i < count; i++)
    arguments[i] = is_invariant(body, i)
                       ? values[i]
                       : output_of(add_switch(state, values[i], test, 0, "switch", i), 1);
  const int pivot = predicate(state, "Identity", arguments[0], none, "pivot");
  const int first = inline_function(state, 1, "body/", arguments, after(pivot));
  state->finish.count = 0;
  for (int i = 0; i < count; i++) {
    if (is_invariant(body, i)) {
      input(state, call->inputs[i]);
      input(state, after(results[0].node));
    } else {
      input(state, output_of(first + i, 0));
      const int next = add(state, "NextIteration", 1, "", "next", i);
      if (!state->status) node_at(state, values[i].node)->inputs[1].node = next;
      input(state, output_of(arguments[i].node, 0));
    }
    results[i] =
        output_of(add(state, is_invariant(body, i) ? "Identity" : "Exit", 1, "", "exit", i), 0);
    push(state, &state->finish, after(results[i].node));
  }
}

/* ---- The pass ---- */

/* Turns the call's own node into the one that gives its results. */
static weir_status replace(lowering *state, weir_draft_node *node, bool stands_in) {
  const weir_draft_node *call = &state->call;
  const int count = call->base.output_count;
  WEIR_TRY(weir_draft_set_op(state->draft, node, count ? "IdentityN" : "NoOp"));
  WEIR_TRY(take_inputs(state, node, count));
  if (count) weir_draft_set(node, 0, call->attrs[call->signature->outputs[0].type]);
  node->notes = nullptr;
  if (stands_in) WEIR_TRY(weir_draft_note(state->draft, node, WEIR_STAND_IN, "true"));
  return weir_bind_node(state->draft, node);
}

static weir_status lower(lowering *state, int index) {
  const weir_draft_node *call = &state->call;
  const int count = call->base.output_count, first = next_index(state);
  const bool plain = weir_node_attr(&call->base, "f");
  weir_source *results;
  int pivots = 0;
  WEIR_TRY(WEIR_TAKE(&state->draft->arena, &results, count));
  state->finish.count = 0;
  state->whole =
      state->draft->imported && !weir_noted(call->notes, plain ? "_lower_as_multi_device_function"
                                                               : "_lower_using_switch_merge");
  if (plain)
    lower_call(state, results);
  else if (weir_node_attr(&call->base, "body"))
    lower_loop(state, results);
  else
    pivots = lower_branches(state, results);
  const bool stands_in = count > 1 && !state->whole;
  weir_source done = none;
  if (stands_in || !count) {
    for (int i = 0; i < state->finish.count; i++) input(state, state->finish.items[i]);
    done = after(add(state, pivots ? "Merge" : "NoOp", pivots, "", "done", -1));
  }
  for (int i = 0; i < count; i++) input(state, results[i]);
  input(state, done);
  WEIR_TRY(state->status);
  for (int i = first; i < next_index(state); i++)
    WEIR_TRY(weir_bind_node(state->draft, node_at(state, i)));
  return replace(state, node_at(state, index), stands_in);
}

static weir_status lower_all(lowering *state) {
  for (int i = 0; i < next_index(state); i++) {
    const weir_node *node = &node_at(state, i)->base;
    if (node->op->role != WEIR_ROLE_ENTER) continue;
    const char *frame = weir_node_attr(node, "frame_name")->text;
    WEIR_TRY(weir_table_add(&state->frames, frame, strlen(frame), &(int){0}));
  }
  for (int i = 0; i < next_index(state); i++) {
    if (node_at(state, i)->base.op->role != WEIR_ROLE_CALL) continue;
    state->call = *node_at(state, i);
    WEIR_TRY(weir_draft_blame(state->draft, &state->call, lower(state, i)));
  }
  return WEIR_OK;
}

weir_status weir_lower(weir_draft *draft) {
  if (!draft->functions.count) return WEIR_OK;
  lowering state = {.draft = draft};
  weir_status status = lower_all(&state);
  weir_table_free(&state.frames);
  weir_free(state.inputs.items);
  weir_free(state.finish.items);
  return status;
}
