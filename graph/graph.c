/* graph.c: what can be asked of a loaded graph. */
#include "graph/graph.h"

#include "graph/reference.h"

void weir_graph_destroy(weir_graph *graph) {
  if (!graph) return;
  weir_request_destroy(graph->own_request);
  for (int i = 0; i < graph->tensors.count; i++) weir_tensor_release(graph->tensors.items[i]);
  weir_free(graph->tensors.items);
  weir_free(graph->files.items);
  weir_table_free(&graph->names);
  weir_arena_free(&graph->arena);
  weir_free(graph);
}

const char *weir_graph_doc(const weir_graph *graph) { return graph->doc; }
const weir_request *weir_graph_request(const weir_graph *graph) { return &graph->request; }

const weir_node *weir_graph_nodes(const weir_graph *graph, int *count) {
  *count = graph->node_count;
  return graph->nodes;
}

const char *const *weir_graph_files(const weir_graph *graph, int *count) {
  *count = graph->files.count;
  return graph->files.items;
}

weir_status weir_graph_add_file(weir_graph *graph, const char *path) {
  WEIR_TRY(weir_arena_copy(&graph->arena, path, strlen(path), &path));
  WEIR_PUSH(&graph->files, path);
  return WEIR_OK;
}

bool weir_noted(const weir_note *notes, const char *name) {
  for (; notes; notes = notes->next)
    if (!strcmp(notes->name, name)) return !strcmp(notes->json, "true");
  return false;
}

weir_edge weir_graph_edge(const weir_graph *graph, const weir_node *node, int output) {
  if (!weir_is_stand_in(graph, node)) return weir_edge_from(node, output);
  return node->inputs[output == WEIR_NODE_ITSELF ? node->input_count : output];
}

weir_status weir_graph_node(const weir_graph *graph, const char *reference,
                            const weir_node **node) {
  const weir_reference parts = weir_reference_split(reference);
  const int index = weir_table_get(&graph->names, parts.name, parts.length);
  *node = index < 0 ? nullptr : &graph->nodes[index];
  return *node ? WEIR_OK
               : weir_reference_unknown(&parts, WEIR_NOT_FOUND, graph->nodes, graph->node_count,
                                        sizeof *graph->nodes);
}

weir_status weir_lacking_kernel(weir_call *call) {
  return weir_status_at(weir_fail(WEIR_NOT_FOUND, "weir lacks %s", call->node->op->doc),
                        call->node->name);
}

weir_status weir_graph_find(const weir_graph *graph, const char *name, weir_edge *edge) {
  const weir_reference parts = weir_reference_split(name);
  const weir_node *node;
  int output;
  weir_status status = weir_graph_node(graph, name, &node);
  if (!node) return status;
  status = weir_reference_output(&parts, node, &output);
  if (status && weir_op_is_lacking(node->op)) { /* Nobody knows how many outputs it has. */
    weir_status_free(status);
    return weir_lacking_kernel(&(weir_call){.node = node});
  }
  if (!status) *edge = weir_graph_edge(graph, node, output);
  return status;
}

weir_status weir_graph_check_ops(const weir_graph *graph, const bool *taken) {
  enum { MOST_LISTED = 100 };
  weir_table listed = {};
  weir_status status = WEIR_OK;
  for (int i = 0; i < graph->node_count && listed.count <= MOST_LISTED; i++) {
    const weir_node *node = &graph->nodes[i];
    if (!taken[i] || !weir_op_is_lacking(node->op)) continue;
    int first = i;
    weir_status added = weir_table_add(&listed, node->op->doc, strlen(node->op->doc), &first);
    if (added || first != i) {
      status = weir_status_first(added, status);
      continue;
    }
    status = status ? weir_status_suffix(status, ",")
                    : weir_status_at(weir_fail(WEIR_NOT_FOUND, "this run needs what weir lacks:"),
                                     node->name);
    status = listed.count > MOST_LISTED
                 ? weir_status_suffix(status, " and more")
                 : weir_status_suffix(status, " %s (node '%s')", node->op->doc, node->name);
  }
  weir_table_free(&listed);
  return status;
}
