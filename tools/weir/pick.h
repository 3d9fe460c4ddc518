/* pick.h: the nodes that a user means by a name or a pattern. */
#ifndef WEIR_TOOLS_PICK_H
#define WEIR_TOOLS_PICK_H

#include "weir.h"

/* Sets `picked`, by node, for the one that `name` or its output names, or else for all that match
 * it as a shell pattern. It is an error if there is none. */
weir_status pick_nodes(const weir_graph *graph, const char *name, bool *picked);
/* For a call, an If or a loop that `name` names: also picks the nodes that it was lowered to. */
void pick_within(const weir_graph *graph, const char *name, bool *picked);
/* As weir_graph_find, but the bare name of a node without outputs gives its control edge. */
weir_status pick_edge(const weir_graph *graph, const char *name, weir_edge *edge);

#endif
