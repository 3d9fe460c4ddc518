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

struct weir_graph {
  weir_node *nodes;
  int node_count, port_count;
  const char *doc;
  weir_request request;             /* The sample feed and the default fetches. */
  weir_edges init, effects;         /* Each is a "^node". */
  weir_table names;                 /* To a node's index. */
  WEIR_LIST(weir_tensor *) tensors; /* Those that the graph holds a reference to. */
  weir_arena arena;
};

static inline weir_edge weir_edge_from(const weir_node *node, int output) {
  return (weir_edge){.node = node, .output = output, .port = node->port + 1 + output};
}

static inline int weir_edge_count(const weir_node *node) {
  return node->input_count + node->control_count;
}

/* WEIR_OK, or for nodes of an imported graph whose ops weir lacks, one error that lists the ops.
 * `taken` has a flag for each node. */
weir_status weir_graph_check_ops(const weir_graph *graph, const bool *taken);

#endif
