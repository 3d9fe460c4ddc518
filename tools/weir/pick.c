/* pick.c: a name comes before a pattern, so that a node called "a[0]" can be picked alone. */
#include "pick.h"

#include <fnmatch.h>
#include <string.h>

weir_status pick_nodes(const weir_graph *graph, const char *name, bool *picked) {
  int count, matches = 0;
  const weir_node *nodes = weir_graph_nodes(graph, &count);
  for (int i = 0; i < count; i++) {
    if (strcmp(name, nodes[i].name) != 0) continue;
    picked[i] = true;
    return WEIR_OK;
  }
  for (int i = 0; i < count; i++)
    if (!fnmatch(name, nodes[i].name, 0)) picked[i] = ++matches;
  if (matches) return WEIR_OK;
  if (strpbrk(name, "*?[")) return weir_fail(WEIR_NOT_FOUND, "'%s' matches no node", name);
  weir_edge edge; /* If it is no output either, the error suggests a near name. */
  WEIR_TRY(weir_graph_find(graph, name, &edge));
  picked[edge.node->index] = true;
  return WEIR_OK;
}
