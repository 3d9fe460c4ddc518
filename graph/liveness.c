/* liveness.c: works out when each node and edge is live.
 *
 * An ordinary node is live when all its inputs are, a Merge when any data input is, a Switch's
 * output when its predicate also picks it, and a ControlTrigger always.
 *
 * A loop's Merge is taken to be live in every iteration if it is in the first. That is checked
 * afterwards, and where it fails the analysis is repeated with an unknown for that Merge. */
#include "graph/outline.h"
#include "ops/control.h"

typedef struct {
  weir_outline *outline;
  weir_liveness *liveness;
  weir_formulas *formulas;
  weir_table predicates; /* From a port and a value to a symbol. */
  bool *doubted;         /* By frame: its Merges get unknowns. */
  bool *references;      /* By port: it may carry a reference to a variable. */
  bool again;
  weir_arena scratch;
} analysis;

/* One frame, while it is being analysed. */
typedef struct {
  weir_symbol_set inner; /* The symbols that change from one iteration to the next. */
  weir_formula first_iteration;
} scope;

static weir_status add_symbol(analysis *self, weir_symbol symbol, weir_formula *formula) {
  *formula = weir_formula_symbol(self->formulas, self->liveness->symbols.count);
  WEIR_PUSH(&self->liveness->symbols, symbol);
  return WEIR_OK;
}

/* The formula for "this tensor equals `value`". */
static weir_status predicate_is(analysis *self, const weir_edge *source, int value,
                                weir_formula *formula) {
  int *key, symbol = self->liveness->symbols.count;
  WEIR_TRY(weir_arena_copy(&self->scratch, (int[]){source->port, value}, 2 * sizeof *key, &key));
  WEIR_TRY(weir_table_add(&self->predicates, key, 2 * sizeof *key, &symbol));
  *formula = weir_formula_symbol(self->formulas, symbol);
  if (symbol < self->liveness->symbols.count) return WEIR_OK;
  const int frame = weir_frame_of_edge(self->outline, source);
  return add_symbol(self, (weir_symbol){WEIR_SYMBOL_PREDICATE, *source, value, frame}, formula);
}

static void set_port(analysis *self, int port, weir_formula formula) {
  if (!self->outline->fed[port]) self->liveness->ports[port] = formula;
}

static void set_ports(analysis *self, const weir_node *node, weir_formula formula) {
  for (int i = 0; i <= node->output_count; i++) set_port(self, node->port + i, formula);
}

/* Each output but the last takes one value of the predicate, and the last takes the rest. A bool
 * goes from the other end, so that its one symbol means "true". */
static weir_status divide(analysis *self, const weir_node *node, weir_formula rest) {
  const weir_edge source = weir_origin_of(self->outline, &node->inputs[1]);
  const weir_tensor *constant = weir_constant_at(self->outline, &source);
  const bool is_bool = weir_edge_dtype(&source) == WEIR_BOOL;
  int chosen = -1;
  if (constant && !constant->shape.rank) WEIR_TRY(weir_switch_choose(node, constant, &chosen));
  /* Two Switches that read one variable may see different values. */
  if (self->references[node->inputs[1].port]) self->liveness->exact = false;
  for (int i = 0; i < node->output_count - 1; i++) {
    const int output = is_bool ? 1 : i;
    weir_formula picked = output == chosen;
    if (chosen < 0) WEIR_TRY(predicate_is(self, &source, output, &picked));
    set_port(self, node->port + 1 + output, weir_formula_and(self->formulas, rest, picked));
    rest = weir_formula_but_not(self->formulas, rest, picked);
  }
  set_port(self, node->port + (is_bool ? 1 : node->output_count), rest);
  return WEIR_OK;
}

static weir_status merge(analysis *self, const scope *frame, const weir_node *node,
                         weir_formula *live) {
  *live = WEIR_NEVER;
  for (int i = 0; i < node->input_count; i++)
    if (!weir_is_back_edge(node, &node->inputs[i]))
      *live =
          weir_formula_or(self->formulas, *live, weir_live_when(self->outline, &node->inputs[i]));
  if (!weir_is_loop_merge(node)) return WEIR_OK;
  *live = weir_formula_exists(self->formulas, *live, &frame->inner);
  if (!self->doubted[frame->inner.key]) return WEIR_OK;
  return add_symbol(
      self, (weir_symbol){WEIR_SYMBOL_UNKNOWN, weir_edge_from(node, 0), 0, frame->inner.key}, live);
}

static weir_status analyse_node(analysis *self, const scope *frame, const weir_node *node) {
  const weir_role role = node->op->role;
  weir_formula live = WEIR_ALWAYS;
  if (role == WEIR_ROLE_MERGE)
    WEIR_TRY(merge(self, frame, node, &live));
  else if (role != WEIR_ROLE_TRIGGER)
    for (int i = 0; i < weir_edge_count(node); i++)
      live =
          weir_formula_and(self->formulas, live, weir_live_when(self->outline, &node->inputs[i]));
  self->liveness->nodes[node->index] = live;
  /* What a NextIteration sends is read an iteration later, when the symbols have new values. */
  if (role == WEIR_ROLE_NEXT_ITERATION)
    live = weir_formula_exists(self->formulas, live, &frame->inner);
  set_ports(self, node, live);
  const bool aliases =
      role == WEIR_ROLE_FORWARD || role == WEIR_ROLE_SWITCH || role == WEIR_ROLE_ENTER;
  for (int i = 0; i < node->output_count; i++)
    self->liveness->origins[node->port + 1 + i] =
        aliases ? weir_origin_of(self->outline, &node->inputs[role == WEIR_ROLE_FORWARD ? i : 0])
                : weir_edge_from(node, i);
  return role == WEIR_ROLE_SWITCH ? divide(self, node, live) : WEIR_OK;
}

/* Whether a token comes in only some iterations: the first, or all but the first. */
static bool comes_and_goes(const weir_outline *outline, const weir_edge *edge) {
  const weir_node *producer = weir_producer(outline, edge);
  if (!producer || weir_has_role(producer, WEIR_ROLE_NEXT_ITERATION)) return producer;
  return weir_has_role(producer, WEIR_ROLE_ENTER) && !weir_enter_is_constant(producer) &&
         outline->frames.items[outline->child_of[producer->index]].repeats;
}

/* Whether a node gets a full set of inputs in every iteration: such tokens go only to a Merge of
 * one Enter and one NextIteration. */
static bool is_regular(const weir_outline *outline, const weir_node *node) {
  const bool loops = weir_is_loop_merge(node);
  if (loops && (node->input_count != 2 || weir_is_back_edge(node, &node->inputs[0]) ==
                                              weir_is_back_edge(node, &node->inputs[1])))
    return false;
  for (int i = 0; i < weir_edge_count(node); i++)
    if (comes_and_goes(outline, &node->inputs[i]) != (loops && i < 2)) return false;
  return true;
}

/* An Exit that is live exactly in the last iteration is live outside whenever the loop ends. */
static weir_status leave(analysis *self, const scope *frame, const weir_node *node) {
  const weir_frame *loop = &self->outline->frames.items[frame->inner.key];
  const weir_formula inside = self->liveness->nodes[node->index];
  weir_formula outside = weir_formula_exists(self->formulas, inside, &frame->inner);
  if (inside != weir_formula_but_not(self->formulas, outside, loop->continues)) {
    weir_formula unknown;
    WEIR_TRY(add_symbol(
        self, (weir_symbol){WEIR_SYMBOL_UNKNOWN, weir_edge_from(node, 0), 0, loop->parent},
        &unknown));
    outside = weir_formula_and(self->formulas, outside, unknown);
    self->liveness->exact = false;
  }
  set_ports(self, node, outside);
  return WEIR_OK;
}

/* What can be said of a node only once its whole frame is known. */
static weir_status conclude(analysis *self, const scope *frame, const weir_node *node) {
  weir_liveness *liveness = self->liveness;
  const int index = frame->inner.key;
  if (!is_regular(self->outline, node) ||
      (weir_has_role(node, WEIR_ROLE_NEXT_ITERATION) &&
       liveness->nodes[node->index] != self->outline->frames.items[index].continues))
    liveness->exact = false;
  for (int i = 0; i < node->input_count && !self->doubted[index]; i++) {
    const weir_edge *edge = &node->inputs[i];
    if (weir_is_back_edge(node, edge) &&
        weir_formula_but_not(self->formulas, weir_live_when(self->outline, edge),
                             liveness->nodes[node->index]))
      self->doubted[index] = self->again = true;
  }
  return weir_has_role(node, WEIR_ROLE_EXIT) ? leave(self, frame, node) : WEIR_OK;
}

static bool is_inner(const weir_symbol_set *set, int symbol) {
  return ((const weir_liveness *)set->context)->symbols.items[symbol].frame == set->key;
}

/* Brings the Enters that a node reads into its frame. */
static void take_enters(analysis *self, const scope *frame, const weir_node *node) {
  weir_frame *loop = &self->outline->frames.items[frame->inner.key];
  for (int i = 0; i < weir_edge_count(node); i++) {
    const weir_node *enter = weir_producer(self->outline, &node->inputs[i]);
    if (!enter || !weir_has_role(enter, WEIR_ROLE_ENTER)) continue;
    const weir_formula live = self->liveness->nodes[enter->index];
    loop->entered = weir_formula_or(self->formulas, loop->entered, live);
    if (!weir_enter_is_constant(enter))
      set_ports(self, enter, weir_formula_and(self->formulas, live, frame->first_iteration));
  }
}

/* `triggers` is set if the frame holds a ControlTrigger, at any depth. */
static weir_status analyse_frame(analysis *self, int index, bool *triggers) {
  weir_frame *frame = &self->outline->frames.items[index];
  const weir_node *nodes = self->outline->graph->nodes;
  scope current = {{index, self->liveness->symbols.count, is_inner, self->liveness}, WEIR_ALWAYS};
  if (frame->repeats)
    WEIR_TRY(add_symbol(self, (weir_symbol){WEIR_SYMBOL_FIRST_ITERATION, .frame = index},
                        &current.first_iteration));
  if (self->doubted[index]) self->liveness->exact = false;
  frame->entered = frame->continues = WEIR_NEVER;
  for (int i = 0; i < frame->step_count; i++) {
    const int step = frame->steps[i];
    weir_look_ahead(self->outline, frame, i);
    bool triggered = step >= 0 && weir_has_role(&nodes[step], WEIR_ROLE_TRIGGER);
    if (step < 0) {
      WEIR_TRY(analyse_frame(self, ~step, &triggered));
    } else {
      if (index != WEIR_ROOT_FRAME) take_enters(self, &current, &nodes[step]);
      WEIR_TRY(analyse_node(self, &current, &nodes[step]));
      if (weir_has_role(&nodes[step], WEIR_ROLE_NEXT_ITERATION))
        frame->continues =
            weir_formula_or(self->formulas, frame->continues, self->liveness->nodes[step]);
    }
    *triggers |= triggered;
  }
  if (*triggers || index == WEIR_ROOT_FRAME) frame->entered = WEIR_ALWAYS;
  for (int i = 0; index != WEIR_ROOT_FRAME && i < frame->step_count; i++)
    if (frame->steps[i] >= 0) WEIR_TRY(conclude(self, &current, &nodes[frame->steps[i]]));
  return WEIR_OK;
}

/* Follows each reference through the nodes that pass values on. */
static weir_status find_references(analysis *self) {
  const weir_outline *outline = self->outline;
  const weir_graph *graph = outline->graph;
  int *found, count = 0;
  WEIR_TRY(WEIR_TAKE(&self->scratch, &self->references, graph->port_count));
  WEIR_TRY(WEIR_TAKE(&self->scratch, &found, graph->port_count));
  for (int i = 0; i < outline->nodes.count; i++) {
    const weir_edge edge = weir_edge_from(&graph->nodes[outline->nodes.items[i]], 0);
    if (edge.node->output_count && weir_is_reference_edge(outline, &edge))
      self->references[found[count++] = edge.port] = true;
  }
  while (count) {
    const int port = found[--count];
    for (int i = outline->first_use[port]; i < outline->first_use[port + 1]; i++) {
      const weir_node *node = &graph->nodes[outline->uses[i].node];
      for (int output = 0; output < node->output_count; output++) {
        const int next = node->port + 1 + output;
        if (!self->references[next] && weir_passes_on(node, outline->uses[i].input, output))
          self->references[found[count++] = next] = true;
      }
    }
  }
  return WEIR_OK;
}

static weir_status analyse(analysis *self) {
  weir_outline *outline = self->outline;
  const weir_graph *graph = outline->graph;
  weir_liveness *liveness = self->liveness;
  WEIR_TRY(WEIR_TAKE(&outline->arena, &liveness->nodes, graph->node_count));
  WEIR_TRY(WEIR_TAKE(&outline->arena, &liveness->ports, graph->port_count));
  WEIR_TRY(WEIR_TAKE(&outline->arena, &liveness->origins, graph->port_count));
  WEIR_TRY(WEIR_TAKE(&self->scratch, &self->doubted, outline->frames.count));
  WEIR_TRY(find_references(self));
  for (int port = 0; port < graph->port_count; port++)
    if (outline->fed[port] == WEIR_LIVE) liveness->ports[port] = WEIR_ALWAYS;
  for (int pass = 0; pass == 0 || self->again; pass++) {
    /* One frame's doubt can raise another's. Doubting all bounds the passes. */
    if (pass == 3) memset(self->doubted, true, outline->frames.count);
    weir_formulas_free(self->formulas);
    weir_table_free(&self->predicates);
    WEIR_TRY(weir_formulas_init(self->formulas, 500000 + 16 * (int64_t)graph->port_count));
    liveness->symbols.count = 0;
    liveness->exact = true;
    self->again = false;
    WEIR_TRY(analyse_frame(self, WEIR_ROOT_FRAME, &(bool){false}));
    if (self->formulas->spent) liveness->exact = self->again = false;
  }
  weir_status status = self->formulas->error;
  self->formulas->error = WEIR_OK;
  return status;
}

weir_status weir_find_liveness(weir_outline *outline) {
  analysis self = {outline, &outline->liveness, &outline->liveness.formulas};
  weir_status status = analyse(&self);
  weir_table_free(&self.predicates);
  weir_arena_free(&self.scratch);
  return status;
}
