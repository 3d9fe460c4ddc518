/* outline.c: resolves a request, and prunes the graph to the nodes that its targets reach. */
#include "graph/outline.h"

#include "ops/control.h"

const char *weir_edge_text(const weir_edge *edge, char *buffer) {
  if (edge->output == WEIR_IMMEDIATE) return "an immediate";
  if (edge->output == WEIR_NODE_ITSELF)
    snprintf(buffer, WEIR_EDGE_TEXT_SIZE, "^%s", edge->node->name);
  else if (edge->output == 0 && !weir_has_role(edge->node, WEIR_ROLE_SWITCH))
    return edge->node->name;
  else if (weir_has_role(edge->node, WEIR_ROLE_SWITCH) && !edge->node->op->outputs[0].count)
    snprintf(buffer, WEIR_EDGE_TEXT_SIZE, "%s:%s", edge->node->name,
             edge->output ? "true" : "false");
  else
    snprintf(buffer, WEIR_EDGE_TEXT_SIZE, "%s:%d", edge->node->name, edge->output);
  return buffer;
}

weir_tensor *weir_constant_at(const weir_outline *outline, const weir_edge *edge) {
  if (edge->output == WEIR_IMMEDIATE) return edge->immediate;
  const weir_node *producer = weir_producer(outline, edge);
  return producer && weir_has_role(producer, WEIR_ROLE_CONST) ? weir_const_value(producer)
                                                              : nullptr;
}

bool weir_is_reference_edge(const weir_outline *outline, const weir_edge *edge) {
  /* An op's outputs are all references or none is, so the usual answer takes no search. */
  const weir_node *producer = weir_producer(outline, edge);
  return producer && edge->output >= 0 && producer->op->outputs[0].reference;
}

static weir_status resolve_feeds(weir_outline *outline, const weir_request *request) {
  outline->feed_count = request->feed_count;
  WEIR_TRY(WEIR_TAKE(&outline->arena, &outline->feeds, request->feed_count));
  for (int i = 0; i < request->feed_count; i++) {
    const char *name = request->feed_names[i];
    weir_edge *feed = &outline->feeds[i];
    WEIR_TRY(weir_status_prefix(weir_graph_find(outline->graph, name, feed), "feed: "));
    if (feed->output < 0) return WEIR_INVALID("'%s' cannot be fed: only an output can", name);
    if (outline->fed[feed->port])
      return weir_status_at(WEIR_INVALID("'%s' is fed more than once", name), feed->node->name);
    outline->fed[feed->port] = request->feeds && !request->feeds[i] ? WEIR_DEAD : WEIR_LIVE;
    if (weir_is_placeholder(feed->node)) outline->fed[feed->node->port] = WEIR_LIVE;
  }
  return WEIR_OK;
}

static weir_status resolve_targets(weir_outline *outline, const weir_request *request,
                                   weir_edges also) {
  outline->fetch_count = request->fetch_count;
  outline->target_count = request->fetch_count + also.count;
  WEIR_TRY(WEIR_TAKE(&outline->arena, &outline->targets, outline->target_count));
  for (int i = 0; i < request->fetch_count; i++)
    WEIR_TRY(weir_status_prefix(
        weir_graph_find(outline->graph, request->fetches[i], &outline->targets[i]), "fetch: "));
  for (int i = 0; i < also.count; i++) outline->targets[request->fetch_count + i] = also.items[i];
  return WEIR_OK;
}

typedef WEIR_LIST(weir_use) use_list;

/* A search in depth from each root, which lists a node once its inputs are listed. The source of a
 * back edge becomes another root, so that the list is in topological order. */
static weir_status take_ancestors(weir_outline *outline, weir_int_list *roots, use_list *path) {
  for (int i = 0; i < outline->target_count; i++)
    if (weir_producer(outline, &outline->targets[i]))
      WEIR_PUSH(roots, outline->targets[i].node->index);
  for (int i = 0; i < roots->count; i++) {
    if (outline->taken[roots->items[i]]) continue;
    outline->taken[roots->items[i]] = true;
    WEIR_PUSH(path, (weir_use){roots->items[i], 0});
    while (path->count) {
      weir_use *next = &path->items[path->count - 1];
      const weir_node *node = &outline->graph->nodes[next->node];
      if (next->input == weir_edge_count(node)) {
        WEIR_PUSH(&outline->nodes, node->index);
        path->count--;
        continue;
      }
      const weir_edge *edge = &node->inputs[next->input++];
      const weir_node *producer = weir_producer(outline, edge);
      if (!producer || outline->taken[producer->index]) continue;
      if (weir_is_back_edge(node, edge)) {
        WEIR_PUSH(roots, producer->index);
      } else {
        outline->taken[producer->index] = true;
        WEIR_PUSH(path, (weir_use){producer->index, 0});
      }
    }
  }
  return WEIR_OK;
}

static weir_status add_every_node(const weir_outline *outline, weir_int_list *roots) {
  for (int i = 0; i < outline->graph->node_count; i++)
    if (!outline->graph->nodes[i].spare) WEIR_PUSH(roots, i);
  return WEIR_OK;
}

static weir_status prune(weir_outline *outline, bool whole) {
  weir_int_list roots = {};
  use_list path = {};
  weir_status status = whole ? add_every_node(outline, &roots) : WEIR_OK;
  if (!status) status = take_ancestors(outline, &roots, &path);
  weir_free(roots.items);
  weir_free(path.items);
  return status;
}

/* Sorts the edges by port, by counting. Immediates are left out: nothing waits for them. */
static weir_status index_uses(weir_outline *outline) {
  const weir_graph *graph = outline->graph;
  WEIR_TRY(WEIR_TAKE(&outline->arena, &outline->first_use, graph->port_count + 2));
  int *ends = outline->first_use + 1;
  for (int pass = 0; pass < 2; pass++) {
    for (int index = 0; index < graph->node_count; index++) {
      const weir_node *node = &graph->nodes[index];
      for (int i = 0; outline->taken[index] && i < weir_edge_count(node); i++) {
        const weir_edge *edge = &node->inputs[i];
        if (edge->output == WEIR_IMMEDIATE) continue;
        if (pass == 0)
          ends[edge->port + 1]++;
        else
          outline->uses[ends[edge->port]++] = (weir_use){index, i};
      }
    }
    if (pass) break;
    for (int port = 0; port < graph->port_count; port++) ends[port + 1] += ends[port];
    WEIR_TRY(WEIR_TAKE(&outline->arena, &outline->uses, ends[graph->port_count]));
  }
  return WEIR_OK;
}

static weir_status check_references(const weir_outline *outline, const weir_node *node) {
  for (int i = 0; i < node->input_count && node->op->inputs[0].reference; i++) {
    const weir_edge *edge = &node->inputs[i];
    if (!weir_input_argument(node, i)->reference || weir_is_reference_edge(outline, edge)) continue;
    const char *dtype = weir_dtypes[weir_edge_dtype(edge)].tensorflow_name;
    return weir_status_at(
        WEIR_INVALID("Input %d of node %s was passed %s from %s%s incompatible with expected "
                     "%s_ref. It needs a VariableV2, directly or through RefSwitch, RefEnter or "
                     "RefIdentity",
                     i, node->name, dtype, outline->fed[edge->port] ? "the feed of " : "",
                     WEIR_EDGE_TEXT(edge), dtype),
        node->name);
  }
  return WEIR_OK;
}

static weir_status take_nodes(weir_outline *outline, const weir_graph *graph,
                              const weir_request *request, weir_edges also, bool whole) {
  *outline = (weir_outline){.graph = graph};
  WEIR_TRY(WEIR_TAKE(&outline->arena, &outline->fed, graph->port_count));
  WEIR_TRY(WEIR_TAKE(&outline->arena, &outline->taken, graph->node_count));
  WEIR_TRY(resolve_feeds(outline, request));
  WEIR_TRY(resolve_targets(outline, request, also));
  return prune(outline, whole);
}

static weir_status study(weir_outline *outline) {
  const weir_graph *graph = outline->graph;
  for (int i = 0; i < outline->nodes.count; i++)
    WEIR_TRY(check_references(outline, &graph->nodes[outline->nodes.items[i]]));
  WEIR_TRY(index_uses(outline));
  WEIR_TRY(weir_find_frames(outline));
  WEIR_TRY(weir_order_steps(outline));
  WEIR_TRY(weir_find_liveness(outline));
  /* Liveness needed an order. Now it gives a better one, with each branch in one piece. */
  return outline->liveness.symbols.count ? weir_order_steps(outline) : WEIR_OK;
}

weir_status weir_outline_init(weir_outline *outline, const weir_graph *graph,
                              const weir_request *request, weir_edges also) {
  WEIR_TRY(take_nodes(outline, graph, request, also, false));
  WEIR_TRY(weir_graph_check_ops(graph, outline->taken));
  return study(outline);
}

weir_status weir_outline_survey(weir_outline *outline, const weir_graph *graph,
                                const weir_request *request, weir_edges also, bool whole) {
  WEIR_TRY(take_nodes(outline, graph, request, also, whole));
  return study(outline);
}

void weir_outline_free(weir_outline *outline) {
  weir_free(outline->nodes.items);
  weir_free(outline->frames.items);
  weir_table_free(&outline->frame_names);
  weir_formulas_free(&outline->liveness.formulas);
  weir_free(outline->liveness.symbols.items);
  weir_arena_free(&outline->arena);
}
