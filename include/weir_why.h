/* weir_why.h: what it takes to explain a run. */
#ifndef WEIR_WHY_H
#define WEIR_WHY_H

#include "weir.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The nodes under "init", which run once, unobserved, before a session's first run. */
const weir_edge *weir_graph_init(const weir_graph *graph, int *count);
/* Runs the kernel of a node that computes, and is neither stateful nor asynchronous, on inputs of
 * the node's dtypes. Fills one tensor for each output. */
weir_status weir_node_compute(const weir_node *node, weir_tensor **inputs,
                              weir_tensor **out_outputs);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
