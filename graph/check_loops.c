/* check_loops.c: loops that cannot end, and values that only the first iteration gets. */
#include "graph/check.h"
#include "ops/control.h"
#include "ops/op.h"

/* ---- Endless loops ---- */

/* Whether an edge carries one value in all the iterations of a frame. Sets `*unchanged` to a loop
 * variable that it depends on, if there is one. */
static bool is_steady(const weir_check *check, const weir_edge *edge, int frame,
                      const weir_node **unchanged) {
  const weir_edge source = weir_origin_of(&check->outline, edge);
  if (source.output == WEIR_IMMEDIATE) return true;
  if (weir_check_is_reference(check, &source)) return false;
  if (weir_frame_of_edge(&check->outline, &source) != frame) return true;
  const weir_node *cause = check->steady[source.node->index];
  if (!cause || (source.output && weir_has_role(source.node, WEIR_ROLE_MERGE))) return false;
  if (weir_has_role(cause, WEIR_ROLE_MERGE)) *unchanged = cause;
  return true;
}

static void note_steadiness(weir_check *check, const weir_node *node) {
  const weir_node *cause = node;
  bool steady = weir_is_loop_merge(node) || weir_has_role(node, WEIR_ROLE_CONST) ||
                (weir_has_role(node, WEIR_ROLE_COMPUTE) && !weir_op_is_lacking(node->op) &&
                 !(node->op->flags & WEIR_OP_STATEFUL));
  for (int i = 0; steady && i < node->input_count; i++) {
    const weir_edge *edge = &node->inputs[i];
    if (weir_is_back_edge(node, edge)) {
      const weir_edge sent = weir_origin_of(&check->outline, edge->node->inputs);
      steady = !sent.output && sent.node == node;
    } else {
      steady = is_steady(check, edge, check->outline.frame_of[node->index], &cause);
    }
  }
  if (steady) check->steady[node->index] = cause;
}

typedef struct {
  weir_symbol_set set; /* First, so that it leads back here. */
  const weir_check *check;
  int frame;
} frame_symbols;

static bool is_unknown_merge(const weir_symbol_set *set, int index) {
  const frame_symbols *self = (const frame_symbols *)set;
  const weir_symbol *symbol = &self->check->outline.liveness.symbols.items[index];
  return symbol->frame == self->frame && symbol->kind == WEIR_SYMBOL_UNKNOWN &&
         weir_has_role(symbol->source.node, WEIR_ROLE_MERGE);
}

/* A predicate that is a variable can change, although it enters only once. */
static bool can_change(const weir_symbol_set *set, int index) {
  const frame_symbols *self = (const frame_symbols *)set;
  const weir_symbol *symbol = &self->check->outline.liveness.symbols.items[index];
  if (symbol->kind != WEIR_SYMBOL_PREDICATE) return symbol->frame == self->frame;
  return !is_steady(self->check, &symbol->source, self->frame, &(const weir_node *){});
}

/* When a node is live in every iteration, whatever happens in the loop. No symbol that can change
 * is older than `first`. */
static weir_formula regardless(weir_check *check, const weir_node *node, int first) {
  weir_formulas *formulas = check->formulas;
  const int frame = check->outline.frame_of[node->index], frames = check->outline.frames.count;
  const frame_symbols merges = {{frames + frame, first, is_unknown_merge}, check, frame};
  const frame_symbols changing = {{2 * frames + frame, first, can_change}, check, frame};
  const weir_formula live =
      weir_formula_exists(formulas, check->outline.liveness.nodes[node->index], &merges.set);
  const weir_formula can_stop = weir_formula_exists(
      formulas, weir_formula_but_not(formulas, WEIR_ALWAYS, live), &changing.set);
  return weir_formula_but_not(formulas, WEIR_ALWAYS, can_stop);
}

/* `gate` is a Switch that the node is behind, or nullptr. */
static weir_status check_next_iteration(weir_check *check, const weir_node *node,
                                        const weir_node *gate, int first, bool *reported) {
  const int frame = check->outline.frame_of[node->index];
  const char *when, *name = check->outline.frames.items[frame].name;
  const weir_node *unchanged = nullptr;
  WEIR_TRY(weir_check_witness(check, regardless(check, node, first), &when));
  if (!(*reported = when)) return WEIR_OK;
  if (gate && is_steady(check, &gate->inputs[1], frame, &unchanged)) {
    weir_status fault = WEIR_INVALID(
        "The predicate of Switch '%s' is the same in every iteration of frame '%s', so the loop "
        "never ends%s. ",
        gate->name, name, when);
    fault = unchanged ? weir_status_suffix(fault,
                                           "It depends on '%s', which goes round unchanged: give "
                                           "that Merge's NextIteration a new value",
                                           unchanged->name)
                      : weir_status_suffix(fault,
                                           "Compute the predicate inside the loop, from a value "
                                           "that each iteration changes");
    return weir_check_report(check, "endless-loop", node, fault);
  }
  return WEIR_REPORT(check, "endless-loop", node,
                     "Nothing that changes in frame '%s' can stop this NextIteration%s, so every "
                     "iteration begins another. Take its input from a Switch on the loop's "
                     "condition, or add a control input such as \"^s:true\"",
                     name, when);
}

static const weir_node *enter_at(const weir_check *check, const weir_edge *edge, bool constant) {
  const weir_node *producer = weir_producer(&check->outline, edge);
  return producer && weir_has_role(producer, WEIR_ROLE_ENTER) &&
                 weir_enter_is_constant(producer) == constant
             ? producer
             : nullptr;
}

static weir_status check_loop_merge(weir_check *check, const weir_node *merge) {
  for (int i = 0; i < merge->input_count; i++) {
    const weir_node *enter = enter_at(check, &merge->inputs[i], true);
    const char *when = nullptr;
    if (enter)
      WEIR_TRY(weir_check_witness(check, check->outline.liveness.nodes[enter->index], &when));
    if (when)
      return WEIR_REPORT(
          check, "endless-loop", merge,
          "'%s' is an Enter with is_constant, so%s every iteration offers this Merge "
          "the first value again, and the loop may never advance. Remove is_constant",
          enter->name, when);
  }
  return WEIR_OK;
}

/* ---- Values of the first iteration ---- */

/* In which iterations a step of a frame gets its inputs. */
typedef struct {
  const weir_node *once; /* The plain Enter that confines it to the first. */
  bool varies;           /* It has an input from the loop's variables. */
  const weir_node *gate; /* A Switch of the frame that it is behind, with no Merge between. */
} presence;

/* `steps` is indexed by step, so a child frame has a negative index. */
static presence presence_at(const weir_check *check, const presence *steps, const weir_edge *edge) {
  const weir_node *producer = weir_producer(&check->outline, edge);
  if (!producer || weir_has_role(producer, WEIR_ROLE_ENTER))
    return (presence){enter_at(check, edge, false)};
  if (weir_has_role(producer, WEIR_ROLE_NEXT_ITERATION)) return (presence){.varies = true};
  const bool left = weir_has_role(producer, WEIR_ROLE_EXIT);
  return steps[left ? ~check->outline.frame_of[producer->index] : producer->index];
}

static void add_input(presence *step, presence input) {
  if (!step->once) step->once = input.once;
  if (!step->gate) step->gate = input.gate;
  step->varies |= input.varies;
}

static bool is_first_iteration(const weir_symbol_set *set, int index) {
  return ((const weir_symbol *)set->context)[index].kind == WEIR_SYMBOL_FIRST_ITERATION;
}

static weir_status check_presence(weir_check *check, const weir_node *node, presence *steps,
                                  bool *blamed) {
  const weir_outline *outline = &check->outline;
  const weir_frame *frame = &outline->frames.items[outline->frame_of[node->index]];
  const bool enters = weir_has_role(node, WEIR_ROLE_ENTER);
  presence *own = &steps[enters ? ~outline->child_of[node->index] : node->index];
  bool later = false;
  for (int i = 0; i < weir_edge_count(node); i++) {
    const presence input = presence_at(check, steps, &node->inputs[i]);
    add_input(own, input);
    later |= !input.once;
    /* A Merge does not wait for all its data. */
    if (weir_has_role(node, WEIR_ROLE_MERGE) && i == node->input_count - 1 && later)
      own->once = nullptr;
  }
  if (weir_has_role(node, WEIR_ROLE_MERGE) || weir_has_role(node, WEIR_ROLE_TRIGGER))
    own->gate = nullptr;
  if (weir_has_role(node, WEIR_ROLE_SWITCH) && !own->gate) own->gate = node;
  if (!own->once || !own->varies || blamed[own->once->index]) return WEIR_OK;
  const char *when;
  const weir_symbol_set firsts = {3 * outline->frames.count, 0, is_first_iteration,
                                  outline->liveness.symbols.items};
  WEIR_TRY(weir_check_witness(
      check, weir_formula_exists(check->formulas, frame->continues, &firsts), &when));
  if (!(blamed[own->once->index] = when)) return WEIR_OK;
  return WEIR_REPORT(check, "first-iteration-only", own->once,
                     "This Enter delivers to iteration 0 of frame '%s' alone. If the loop goes "
                     "on%s%s, '%s' waits for it in vain, and what follows stalls. Set "
                     "\"is_constant\": true",
                     frame->name, *when ? ", as it does" : "", when, node->name);
}

static weir_status check_frame(weir_check *check, const weir_frame *frame, int first_symbol,
                               presence *steps, bool *blamed) {
  bool endless = false;
  for (int i = 0; i < frame->step_count; i++) {
    if (frame->steps[i] < 0) continue;
    const weir_node *node = weir_check_node(check, frame->steps[i]);
    WEIR_TRY(check_presence(check, node, steps, blamed));
    note_steadiness(check, node);
    if (weir_is_loop_merge(node)) WEIR_TRY(check_loop_merge(check, node));
    if (weir_has_role(node, WEIR_ROLE_NEXT_ITERATION) && !endless)
      WEIR_TRY(check_next_iteration(check, node, steps[node->index].gate, first_symbol, &endless));
  }
  return WEIR_OK;
}

weir_status weir_check_loops(weir_check *check) {
  const weir_outline *outline = &check->outline;
  const int frames = outline->frames.count, symbols = outline->liveness.symbols.count;
  presence *steps;
  bool *blamed;
  WEIR_TRY(WEIR_TAKE(&check->scratch, &steps, frames + outline->graph->node_count));
  WEIR_TRY(WEIR_TAKE(&check->scratch, &blamed, outline->graph->node_count));
  WEIR_TRY(WEIR_TAKE(&check->scratch, &check->steady, outline->graph->node_count));
  /* A frame that repeats has a symbol for its first iteration, which is its oldest. */
  for (int i = 0, first_variable = symbols; i < symbols; i++) {
    const weir_symbol *symbol = &outline->liveness.symbols.items[i];
    if (symbol->kind == WEIR_SYMBOL_PREDICATE && weir_check_is_reference(check, &symbol->source))
      first_variable = WEIR_MIN(first_variable, i);
    if (symbol->kind == WEIR_SYMBOL_FIRST_ITERATION)
      WEIR_TRY(check_frame(check, &outline->frames.items[symbol->frame],
                           WEIR_MIN(first_variable, i), steps + frames, blamed));
  }
  return WEIR_OK;
}
