/* pick.c: a name comes before a pattern, so that a node called "a[0]" can be picked alone. */
#include "pick.h"

#include <fnmatch.h>
#include <stdlib.h>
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

void pick_within(const weir_graph *graph, const char *name, bool *picked) {
  int count;
  const weir_node *nodes = weir_graph_nodes(graph, &count), *end = nodes + count, *call = nodes;
  while (call < end && strcmp(name, call->name) != 0) call++;
  /* One of these is left in a call's place. */
  if (call == end ||
      (strcmp(call->op->name, "IdentityN") != 0 && strcmp(call->op->name, "NoOp") != 0))
    return;
  const size_t length = strlen(name);
  for (int i = 0; i < count; i++)
    picked[i] |= !strncmp(nodes[i].name, name, length) && nodes[i].name[length] == '/';
}

weir_status pick_edge(const weir_graph *graph, const char *name, weir_edge *edge) {
  weir_status status = weir_graph_find(graph, name, edge);
  char *control;
  if (!status || strchr(name, ':') || asprintf(&control, "^%s", name) < 0) return status;
  weir_status_free(status);
  status = weir_graph_find(graph, control, edge);
  free(control);
  return status;
}
