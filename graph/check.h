/* check.h: what the parts of weir_graph_check share.
 *
 * 1. The outline's formulas are the only account of when a node is live.
 * 2. A fault is reported once, at its cause.
 * 3. A question that costs too much claims nothing, and marks the findings as unfinished. */
#ifndef WEIR_GRAPH_CHECK_H
#define WEIR_GRAPH_CHECK_H

#include "graph/shapes.h"
#include "weir.h"

/* The outline's formulas over again, with what is known of how the predicates are related. */
typedef struct weir_meanings {
  weir_formulas formulas;
  weir_int_list of_formulas, of_symbols; /* By the outline's formula, -1 until asked, and symbol. */
  weir_int_list facts;                   /* Formulas about tensors, found through `places`. */
  weir_table places;
  weir_int_list path; /* The formulas that wait for the meaning of a part. */
  int atom_count;
} weir_meanings;

typedef struct weir_check {
  weir_findings findings; /* First, so that they lead back here. */
  WEIR_LIST(weir_finding) found;
  weir_arena texts;

  weir_outline outline;
  weir_formulas *formulas; /* The outline's. */
  bool liveness_known;     /* If not, no formula may be read. */
  weir_meanings meanings;
  weir_shapes *shapes;
  bool *needed;         /* By node: a fetch or an effect reaches it. */
  bool fetched_at_once; /* Or else each fetch is taken to be a run of its own. */
  int *variable_of;     /* By port: see weir_check_variable. */
  /* By node of a loop: nullptr if its value can change from one iteration to the next. Or else a
   * Merge that it depends on and that goes round unchanged, or failing that, itself. */
  const weir_node **steady;
  weir_arena scratch;
} weir_check;

/* Takes over `fault`, an error that carries the message, and records it. */
weir_status weir_check_report(weir_check *check, const char *kind, const weir_node *node,
                              weir_status fault);
#define WEIR_REPORT(check, kind, node, ...) \
  weir_check_report(check, kind, node, WEIR_INVALID(__VA_ARGS__))

/* Adds to `fault` the words "add ... to the inputs of", for a waiter that is live when `waiter`
 * holds. They name an edge from `awaited` that cannot kill it. */
weir_status weir_check_advise_edge(weir_check *check, weir_status fault, const weir_node *awaited,
                                   weir_formula waiter);

static inline const weir_node *weir_check_node(const weir_check *check, int index) {
  return &check->outline.graph->nodes[index];
}

/* ---- Variables (check_variables.c) ---- */

weir_status weir_check_find_variables(weir_check *check);

/* 1 + the index of the first node of the variable that an edge stands for, or 0. */
static inline int weir_check_variable(const weir_check *check, const weir_edge *edge) {
  return edge->output >= 0 ? check->variable_of[edge->port] : 0;
}

/* Whether what an edge carries is read anew by each node that takes it. */
static inline bool weir_check_is_reference(const weir_check *check, const weir_edge *edge) {
  return weir_check_variable(check, edge) && weir_edge_dtype(edge) != WEIR_RESOURCE;
}

/* ---- Conditions (check_conditions.c) ---- */

typedef enum weir_verdict { WEIR_CANNOT, WEIR_CAN, WEIR_UNDECIDED } weir_verdict;

/* Whether a formula can hold. UNDECIDED if that, or making the formula, cost too much. */
weir_status weir_check_can(weir_check *check, weir_formula formula, weir_verdict *verdict);
/* One way for it to hold, such as " when 'p' is true and 'k' is 2". The text is "" if it always
 * holds, and nullptr unless it is known that it can. Several predicates come with a reservation. */
weir_status weir_check_witness(weir_check *check, weir_formula formula, const char **text);
void weir_meanings_free(weir_meanings *meanings);

/* ---- The kinds of finding ---- */

weir_status weir_check_branches(weir_check *check); /* merge-race, never-live */
weir_status weir_check_loops(weir_check *check);    /* endless-loop, first-iteration-only */
weir_status weir_check_races(weir_check *check);    /* variable-race */

#endif
