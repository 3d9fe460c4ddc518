/* check_branches.c: Merges with two live inputs, and nodes that are never live. */
#include "graph/check.h"

/* When a Merge's input comes. Two back edges are compared in the iteration that sends them. */
static weir_formula offered(const weir_check *check, const weir_node *merge, int input, bool back) {
  const weir_edge *edge = &merge->inputs[input];
  if (weir_is_back_edge(merge, edge) != back) return WEIR_NEVER;
  return back ? check->outline.liveness.nodes[edge->node->index]
              : weir_live_when(&check->outline, edge);
}

/* A node a little way up from an edge that waits for a Switch as a whole, and that Switch. */
static const weir_node *waits_for_switch(const weir_check *check, const weir_edge *edge,
                                         const weir_node **gate) {
  enum { FARTHEST = 16 };
  const weir_node *node = weir_producer(&check->outline, edge);
  for (int step = 0; node && step < FARTHEST; step++) {
    const weir_node *next = nullptr;
    for (int i = 0; i < weir_edge_count(node); i++) {
      *gate = weir_producer(&check->outline, &node->inputs[i]);
      if (*gate && !weir_has_role(*gate, WEIR_ROLE_SWITCH) && !next) next = *gate;
      if (*gate && weir_is_op(*gate, "Switch") && node->inputs[i].output == WEIR_NODE_ITSELF)
        return node;
    }
    node = next;
  }
  return nullptr;
}

/* Reports the first input that can be live beside `later`. */
static weir_status report_race(weir_check *check, const weir_node *merge, int later, bool back) {
  for (int i = 0; i < later; i++) {
    const char *when;
    WEIR_TRY(weir_check_witness(check,
                                weir_formula_and(check->formulas, offered(check, merge, i, back),
                                                 offered(check, merge, later, back)),
                                &when));
    if (!when) continue;
    weir_status fault = WEIR_INVALID(
        "Inputs %d ('%s') and %d ('%s') are both live%s, so the schedule decides which one this "
        "Merge passes on. ",
        i, WEIR_EDGE_TEXT(&merge->inputs[i]), later, WEIR_EDGE_TEXT(&merge->inputs[later]),
        *when ? when : " in every run");
    const weir_node *gate, *waiter = waits_for_switch(check, &merge->inputs[i], &gate);
    if (!waiter) waiter = waits_for_switch(check, &merge->inputs[later], &gate);
    fault = waiter ? weir_status_suffix(fault,
                                        "The input \"^%s\" of '%s' is live whichever side that "
                                        "Switch takes: write \"^%s:true\" or \"^%s:false\"",
                                        gate->name, waiter->name, gate->name, gate->name)
                   : weir_status_suffix(fault,
                                        "Put them on opposite sides of one Switch (a control input "
                                        "such as \"^s:true\" does that), or choose with Select");
    return weir_check_report(check, "merge-race", merge, fault);
  }
  return WEIR_OK;
}

static weir_status check_merge(weir_check *check, const weir_node *merge, bool back) {
  weir_formula earlier = WEIR_NEVER;
  for (int i = 0; i < merge->input_count; i++) {
    const weir_formula live = offered(check, merge, i, back);
    weir_verdict verdict;
    WEIR_TRY(weir_check_can(check, weir_formula_and(check->formulas, earlier, live), &verdict));
    if (verdict == WEIR_CAN) return report_race(check, merge, i, back);
    earlier = weir_formula_or(check->formulas, earlier, live);
  }
  return WEIR_OK;
}

/* ---- Never live ---- */

/* Whether a formula can hold: by the outline alone if `plainly`, or else by all that is known. */
static weir_status judge(weir_check *check, weir_formula formula, bool plainly,
                         weir_verdict *verdict) {
  if (plainly && formula != WEIR_NEVER) formula = WEIR_ALWAYS;
  return weir_check_can(check, formula, verdict);
}

/* For a node whose inputs can each be live, but not all at once. */
static weir_status report_conflict(weir_check *check, const weir_node *node, bool plainly) {
  const weir_outline *outline = &check->outline;
  weir_verdict verdict = WEIR_CAN;
  int last = -1, other = 0;
  for (weir_formula all = WEIR_ALWAYS; verdict == WEIR_CAN && last + 1 < weir_edge_count(node);) {
    all = weir_formula_and(check->formulas, all, weir_live_when(outline, &node->inputs[++last]));
    WEIR_TRY(judge(check, all, plainly, &verdict));
  }
  const weir_formula live = weir_live_when(outline, &node->inputs[last]);
  for (verdict = WEIR_CAN; other < last; other++) {
    const weir_formula beside = weir_live_when(outline, &node->inputs[other]);
    WEIR_TRY(judge(check, weir_formula_and(check->formulas, live, beside), plainly, &verdict));
    if (verdict == WEIR_CANNOT) break;
  }
  weir_status fault = WEIR_INVALID("This %s can never run: ", node->op->name);
  const int named[] = {other < last ? other : last, last};
  for (int i = other == last; i < 2; i++) {
    const weir_edge *edge = &node->inputs[named[i]];
    const char *when;
    weir_status status = weir_check_witness(check, weir_live_when(outline, edge), &when);
    if (status) return weir_status_first(status, fault);
    fault = weir_status_suffix(fault, "'%s' is live%s, %s", WEIR_EDGE_TEXT(edge),
                               when ? when : " in another branch", i ? "" : "and ");
  }
  return weir_check_report(
      check, "never-live", node,
      weir_status_suffix(fault,
                         "but %s, and one dead input makes a node dead. Join branches with "
                         "a Merge, or take every input from the same side",
                         other < last ? "never both" : "never with all the inputs before it"));
}

/* For the first node on a side of a Switch that is never taken. `told` has the sides reported so
 * far, since a conditional has a Switch for each of its arguments. */
static weir_status report_side(weir_check *check, const weir_node *node, const weir_edge *side,
                               weir_table *told) {
  const weir_outline *outline = &check->outline;
  const weir_edge predicate = weir_origin_of(outline, &side->node->inputs[1]);
  const weir_formula reached = outline->liveness.nodes[side->node->index];
  int *key, first = node->index;
  WEIR_TRY(weir_arena_copy(&check->scratch, (int[]){predicate.port, side->output, reached},
                           3 * sizeof *key, &key));
  WEIR_TRY(weir_table_add(told, key, 3 * sizeof *key, &first));
  if (first != node->index) return WEIR_OK;
  if (weir_constant_at(outline, &predicate))
    return WEIR_REPORT(
        check, "never-live", node,
        "This %s can never run: '%s' is always dead, as the predicate of that Switch "
        "is a constant. Remove the branch, or make the predicate a Placeholder",
        node->op->name, WEIR_EDGE_TEXT(side));
  const char *when;
  WEIR_TRY(weir_check_witness(check, reached, &when));
  return WEIR_REPORT(check, "never-live", node,
                     "This %s can never run: '%s' is always dead. That Switch is reached%s, where "
                     "its predicate '%s' is already decided. Remove the branch, or test another "
                     "predicate",
                     node->op->name, WEIR_EDGE_TEXT(side), when ? when : " in a branch",
                     WEIR_EDGE_TEXT(&predicate));
}

/* A node that is dead because an input is dead is no cause, unless that comes from a Switch. */
static weir_status check_life(weir_check *check, const weir_node *node, weir_table *told) {
  const weir_outline *outline = &check->outline;
  const weir_formula live = outline->liveness.nodes[node->index];
  const bool plainly = live == WEIR_NEVER;
  bool joins = true;
  for (int i = 0; i < weir_edge_count(node); i++)
    joins &= weir_live_when(outline, &node->inputs[i]) != live;
  if (!plainly && !joins) return WEIR_OK;
  weir_verdict verdict;
  WEIR_TRY(judge(check, live, plainly, &verdict));
  if (verdict != WEIR_CANNOT) return WEIR_OK;
  const weir_edge *side = nullptr;
  for (int i = 0; i < weir_edge_count(node); i++) {
    const weir_edge *edge = &node->inputs[i];
    const weir_node *producer = weir_producer(outline, edge);
    WEIR_TRY(judge(check, weir_live_when(outline, edge), plainly, &verdict));
    if (verdict == WEIR_CAN) continue;
    if (!plainly || !producer || !weir_has_role(producer, WEIR_ROLE_SWITCH) ||
        outline->liveness.nodes[producer->index] == WEIR_NEVER)
      return WEIR_OK;
    side = edge;
  }
  return side ? report_side(check, node, side, told) : report_conflict(check, node, plainly);
}

static weir_status check_nodes(weir_check *check, weir_table *told) {
  for (int index = 0; index < check->outline.graph->node_count; index++) {
    const weir_node *node = weir_check_node(check, index);
    if (!check->outline.taken[index]) continue;
    if (weir_has_role(node, WEIR_ROLE_MERGE))
      for (int back = 0; back < 2; back++) WEIR_TRY(check_merge(check, node, back));
    else
      WEIR_TRY(check_life(check, node, told));
  }
  return WEIR_OK;
}

weir_status weir_check_branches(weir_check *check) {
  weir_table told = {};
  weir_status status = check_nodes(check, &told);
  weir_table_free(&told);
  return status;
}
