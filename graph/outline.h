/* outline.h: the part of a graph that one set of feeds and fetches needs, and what is known of it
 * before a run: its frames, one order for each, and when each edge is live.
 *
 * 1. A node is in the frame where it takes its inputs: an Enter in the parent, an Exit in the
 * child.
 * 2. A frame's steps are in topological order, but for the back edges. A child frame is one step of
 *    its parent, after all its Enters.
 * 3. A fed port has no producer, even if its node runs for another reason. */
#ifndef WEIR_GRAPH_OUTLINE_H
#define WEIR_GRAPH_OUTLINE_H

#include "graph/formula.h"
#include "graph/graph.h"

enum { WEIR_ROOT_FRAME = 0, WEIR_MAX_FRAME_DEPTH = 256 };

typedef struct weir_frame {
  const char *name;
  int parent, depth;
  int position; /* Among its parent's steps. */
  int *steps;   /* A node's index, or ~n for child frame n. */
  int step_count, enter_count;
  int64_t parallel_iterations;
  bool repeats;           /* It has a NextIteration. */
  weir_formula entered;   /* Unless this holds, no node of the frame is live. */
  weir_formula continues; /* An iteration has a successor. */
} weir_frame;

typedef struct weir_use {
  int node, input;
} weir_use;

typedef enum weir_symbol_kind {
  WEIR_SYMBOL_PREDICATE,       /* The tensor at `source` equals `value`, which is 1 for a bool. */
  WEIR_SYMBOL_FIRST_ITERATION, /* Of `frame`. */
  WEIR_SYMBOL_UNKNOWN          /* The loop's Merge or the Exit at `source` is live. */
} weir_symbol_kind;

typedef struct weir_symbol {
  weir_symbol_kind kind;
  weir_edge source;
  int value;
  int frame; /* It keeps its value through one iteration of this frame. */
} weir_symbol;

/* When each node and edge is live, as a formula over the predicates. The formulas hold whatever
 * value is given to a predicate that is itself dead. */
typedef struct weir_liveness {
  weir_formulas formulas;
  WEIR_LIST(weir_symbol) symbols;
  weir_formula *nodes; /* In an iteration of the node's own frame. */
  weir_formula *ports; /* In an iteration of the frame that reads the port. */
  weir_edge *origins;  /* By port: the output whose value it passes on unchanged, or itself. */
  /* Always, live implies the formula, unless `formulas` is spent. When exact, the formula also
   * implies live, and nothing can stall. */
  bool exact;
} weir_liveness;

typedef struct weir_outline {
  const weir_graph *graph;
  weir_edge *feeds, *targets; /* The targets are the fetches, then the effects. */
  int feed_count, fetch_count, target_count;
  unsigned char *fed; /* By port: a weir_state, WEIR_ABSENT if it is not fed. */
  bool *taken;        /* By node, like the next three. */
  int *frame_of, *position_of;
  int *child_of;       /* The frame that an Enter leads to. */
  weir_int_list nodes; /* Those taken, each after its inputs but for the back edges. */
  weir_use *uses;      /* Those of a port are from first_use[port] up to first_use[port + 1]. */
  int *first_use;
  WEIR_LIST(weir_frame) frames; /* A parent comes before its children. */
  weir_table frame_names;
  weir_liveness liveness;
  weir_arena arena;
} weir_outline;

/* `also` is run besides the fetches. Free the outline whether or not this fails. */
weir_status weir_outline_init(weir_outline *outline, const weir_graph *graph,
                              const weir_request *request, weir_edges also);
/* The same, to be looked at and never run: it may have ops that weir lacks, and if `whole` it has
 * every node but the spare ones, needed or not. */
weir_status weir_outline_survey(weir_outline *outline, const weir_graph *graph,
                                const weir_request *request, weir_edges also, bool whole);
void weir_outline_free(weir_outline *outline);

/* The stages of weir_outline_init, after pruning. */
weir_status weir_find_frames(weir_outline *outline);
weir_status weir_order_steps(weir_outline *outline);
weir_status weir_find_liveness(weir_outline *outline);

static inline bool weir_has_role(const weir_node *node, weir_role role) {
  return node->op->role == role;
}

/* An op that weir lacks may have the name of one that it has, and is then not that one. */
static inline bool weir_is_op(const weir_node *node, const char *name) {
  return !strcmp(node->op->name, name) && !weir_op_is_lacking(node->op);
}

static inline weir_dtype weir_edge_dtype(const weir_edge *edge) {
  if (edge->output == WEIR_IMMEDIATE) return edge->immediate->dtype;
  return edge->output < 0 ? WEIR_NO_DTYPE : edge->node->dtypes[edge->output];
}

/* The node that an edge waits for, or nullptr for an immediate or a feed. */
static inline const weir_node *weir_producer(const weir_outline *outline, const weir_edge *edge) {
  return edge->output == WEIR_IMMEDIATE || outline->fed[edge->port] ? nullptr : edge->node;
}

static inline bool weir_is_back_edge(const weir_node *node, const weir_edge *edge) {
  return weir_has_role(node, WEIR_ROLE_MERGE) && edge->output != WEIR_IMMEDIATE &&
         weir_has_role(edge->node, WEIR_ROLE_NEXT_ITERATION);
}

static inline bool weir_is_loop_merge(const weir_node *node) {
  if (!weir_has_role(node, WEIR_ROLE_MERGE)) return false;
  for (int i = 0; i < node->input_count; i++)
    if (weir_is_back_edge(node, &node->inputs[i])) return true;
  return false;
}

static inline bool weir_is_used(const weir_outline *outline, int port) {
  return outline->first_use[port] < outline->first_use[port + 1];
}

static inline weir_edge weir_origin_of(const weir_outline *outline, const weir_edge *edge) {
  return weir_producer(outline, edge) ? outline->liveness.origins[edge->port] : *edge;
}

static inline weir_formula weir_live_when(const weir_outline *outline, const weir_edge *edge) {
  return edge->output == WEIR_IMMEDIATE ? WEIR_ALWAYS : outline->liveness.ports[edge->port];
}

/* For a pass over a frame's steps, which jumps about a large graph: starts to load those ahead. */
static inline void weir_look_ahead(const weir_outline *outline, const weir_frame *frame, int at) {
  enum { NEAR = 6, FAR = 12 };
  if (at + FAR >= frame->step_count) return;
  const int near = frame->steps[at + NEAR], far = frame->steps[at + FAR];
  if (near < 0 || far < 0) return;
  __builtin_prefetch(&outline->graph->nodes[far].op);
  __builtin_prefetch(&outline->graph->nodes[far].port);
  __builtin_prefetch(outline->graph->nodes[near].inputs);
  __builtin_prefetch(outline->graph->nodes[near].attrs);
}

/* The frame in which an edge's token is read. */
int weir_frame_of_edge(const weir_outline *outline, const weir_edge *edge);
/* The tensor that an edge carries in every run, or nullptr. */
weir_tensor *weir_constant_at(const weir_outline *outline, const weir_edge *edge);
/* Whether an edge comes straight from an output that is a reference to a variable. */
bool weir_is_reference_edge(const weir_outline *outline, const weir_edge *edge);

/* "n", "n:1", "s:true" or "^n", for messages. It lasts to the end of the block, and may be cut. */
#define WEIR_EDGE_TEXT(edge) weir_edge_text(edge, (char[WEIR_EDGE_TEXT_SIZE]){})
enum { WEIR_EDGE_TEXT_SIZE = 512 };
const char *weir_edge_text(const weir_edge *edge, char *buffer);

#endif
