/* graph.h: a loaded graph, which never changes.
 *
 * 1. Every name is resolved, every dtype and attribute is known, and no call is left.
 * 2. Every cycle passes through an edge from a NextIteration to a Merge.
 * 3. Nodes keep the file's order. Their ports come first, then those of the immediates. */
#ifndef WEIR_GRAPH_GRAPH_H
#define WEIR_GRAPH_GRAPH_H

#include "core/table.h"
#include "core/tensor.h"

typedef struct weir_edges {
  const weir_edge *items;
  int count;
} weir_edges;

/* An attribute whose name starts with "_". */
typedef struct weir_note {
  const char *name;
  const char *json; /* Its value, as the file spelled it. */
  struct weir_note *next;
} weir_note;

/* The note on the IdentityN that keeps the name of a call with several results. A reference to its
 * output n means its input n, and "^name" means its control input. So results die one by one. */
#define WEIR_STAND_IN "_stands_for_call"

bool weir_noted(const weir_note *notes, const char *name); /* Whether it is there, and true. */

struct weir_graph {
  weir_node *nodes;
  int node_count, port_count;
  const char *doc;
  const char *cases;                /* The text of the file's, unread, or nullptr. */
  weir_request request;             /* The sample feed and the default fetches. */
  bool fetches_chosen;              /* The file names none, so they are what nothing consumes. */
  weir_request *own_request;        /* What `request` is a copy of. */
  const weir_note **notes;          /* For each node; nullptr if none has any. */
  weir_edges init, effects;         /* Each is a "^node". */
  weir_table names;                 /* To a node's index. */
  WEIR_LIST(weir_tensor *) tensors; /* Those that the graph holds a reference to. */
  WEIR_LIST(const char *) files;    /* Those that its tensors were read from. */
  weir_arena arena;
};

/* For readers: adds a copy of `path` to `files`. */
weir_status weir_graph_add_file(weir_graph *graph, const char *path);

static inline weir_edge weir_edge_from(const weir_node *node, int output) {
  return (weir_edge){.node = node, .output = output, .port = node->port + 1 + output};
}

static inline int weir_edge_count(const weir_node *node) {
  return node->input_count + node->control_count;
}

/* The node that an input must come after: none for an immediate or a back edge. */
static inline const weir_node *weir_predecessor(const weir_node *node, int input) {
  const weir_edge *edge = &node->inputs[input];
  if (edge->output == WEIR_IMMEDIATE) return nullptr;
  const bool back = node->op->role == WEIR_ROLE_MERGE && input < node->input_count &&
                    edge->node->op->role == WEIR_ROLE_NEXT_ITERATION;
  return back ? nullptr : edge->node;
}

static inline bool weir_is_stand_in(const weir_graph *graph, const weir_node *node) {
  return graph->notes && weir_noted(graph->notes[node->index], WEIR_STAND_IN);
}

/* The edge that a reference to an output, or to "^node", means. */
weir_edge weir_graph_edge(const weir_graph *graph, const weir_node *node, int output);

/* The node that "n", "n:1" or "^n" names, even if it is a stand-in. */
weir_status weir_graph_node(const weir_graph *graph, const char *reference, const weir_node **node);

/* The kernel of every op that stands for one that weir lacks. The op's `doc` says what is lacking,
 * and its attributes are "Tin" and "Tout", the dtypes of its inputs and outputs. */
weir_status weir_lacking_kernel(weir_call *call);
static inline bool weir_op_is_lacking(const weir_op *op) {
  return op->kernel == weir_lacking_kernel;
}

/* WEIR_OK, or for nodes of an imported graph whose ops weir lacks, one error that lists the ops.
 * `taken` has a flag for each node. */
weir_status weir_graph_check_ops(const weir_graph *graph, const bool *taken);

#endif
