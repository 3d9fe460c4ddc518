/* build.c: takes a draft through its stages, lays the graph out, and refuses cycles. */
#include "graph/request.h"
#include "graph/stages.h"
#include "ops/control.h"

/* What is worked out about each node on the way. */
typedef struct {
  int next_input; /* Of the walk that sorts the nodes. */
  int depth;      /* How many loops its outputs are inside. */
  bool seen, sorted, consumed;
} mark;

/* ---- Nodes and edges ---- */

static weir_status place_nodes(weir_draft *draft) {
  weir_graph *graph = draft->graph;
  const int count = draft->main.nodes.count;
  for (int i = 0, ports = 0; i < count; i++)
    if ((ports += 1 + draft->main.nodes.items[i].base.output_count) > WEIR_MOST_PORTS)
      return weir_fail(WEIR_RESOURCE_EXHAUSTED,
                       "the graph is past the limit of %d nodes and outputs", WEIR_MOST_PORTS);
  WEIR_TRY(WEIR_TAKE(&graph->arena, &graph->nodes, count));
  graph->node_count = count;
  graph->names = draft->main.names;
  draft->main.names = (weir_table){};
  for (int i = 0; i < count; i++) {
    const weir_draft_node *from = &draft->main.nodes.items[i];
    weir_node *node = &graph->nodes[i];
    *node = from->base;
    node->index = i;
    node->port = graph->port_count;
    graph->port_count += 1 + node->output_count;
    WEIR_TRY(WEIR_TAKE(&graph->arena, &node->inputs, weir_edge_count(node)));
    WEIR_TRY(WEIR_TAKE(&graph->arena, &node->dtypes, node->output_count));
    if (from->notes && !graph->notes) WEIR_TRY(WEIR_TAKE(&graph->arena, &graph->notes, count));
    if (from->notes) graph->notes[i] = from->notes;
  }
  return WEIR_OK;
}

static bool can_stand_in(const weir_graph *graph, const weir_draft_node *node) {
  if (strcmp(node->base.op->name, "IdentityN") != 0 || node->base.control_count != 1) return false;
  for (const weir_source *input = node->inputs; input <= node->inputs + node->base.input_count;
       input++)
    if (input->output == WEIR_IMMEDIATE || weir_is_stand_in(graph, &graph->nodes[input->node]))
      return false;
  return node->inputs[node->base.input_count].output == WEIR_NODE_ITSELF;
}

static void place_inputs(const weir_graph *graph, const weir_draft_node *from,
                         const weir_node *node, mark *marks) {
  for (int i = 0; i < weir_edge_count(node); i++) {
    const weir_source *source = &from->inputs[i];
    weir_edge *edge = (weir_edge *)&node->inputs[i];
    edge->output = source->output;
    if (source->output == WEIR_IMMEDIATE) continue;
    *edge = weir_graph_edge(graph, &graph->nodes[source->node], source->output);
    marks[source->node].consumed = true;
  }
}

static weir_status place_edges(const weir_draft *draft, mark *marks) {
  const weir_graph *graph = draft->graph;
  const weir_draft_node *nodes = draft->main.nodes.items;
  for (int i = 0; i < graph->node_count; i++) { /* These first, since others look through them. */
    if (!weir_is_stand_in(graph, &graph->nodes[i])) continue;
    if (!can_stand_in(graph, &nodes[i]))
      return weir_draft_blame(
          draft, &nodes[i],
          WEIR_INVALID("'" WEIR_STAND_IN
                       "' belongs on an IdentityN of a call's results, with one control input"));
    place_inputs(graph, &nodes[i], &graph->nodes[i], marks);
    const int done = nodes[i].inputs[nodes[i].base.input_count].node;
    graph->nodes[i].spare = graph->nodes[done].spare = true;
  }
  for (int i = 0; i < graph->node_count; i++)
    place_inputs(graph, &nodes[i], &graph->nodes[i], marks);
  return WEIR_OK;
}

static weir_status place_targets(weir_graph *graph, const weir_source_list *list,
                                 weir_edges *edges) {
  weir_edge *items;
  WEIR_TRY(WEIR_TAKE(&graph->arena, &items, list->count));
  for (int i = 0; i < list->count; i++)
    items[i] = weir_edge_from(&graph->nodes[list->items[i].node], WEIR_NODE_ITSELF);
  *edges = (weir_edges){items, list->count};
  return WEIR_OK;
}

/* ---- Cycles ---- */

/* `path` starts at the newest node of the walk; each node on it is an input of the next. */
static weir_status cycle(const weir_graph *graph, const int *path, const weir_node *last) {
  enum { MOST_LISTED = 50 };
  int length = 1;
  while (path[length - 1] != last->index) length++;
  weir_status status =
      WEIR_INVALID("%d node%s in a cycle: %s", length, length > 1 ? "s" : "", last->name);
  for (int i = 0; i < length; i++)
    if (i <= MOST_LISTED || i == length - 1)
      status = weir_status_suffix(
          status, " -> %s",
          i == MOST_LISTED && i < length - 1 ? "..." : graph->nodes[path[i]].name);
  return weir_status_suffix(status, "; a loop must pass from a NextIteration to a Merge");
}

/* With all of its predecessors sorted. */
static weir_status find_depth(const weir_node *node, mark *marks) {
  const weir_role role = node->op->role;
  int input = 0;
  while (input < weir_edge_count(node) && !weir_predecessor(node, input)) input++;
  if (role == WEIR_ROLE_MERGE && input >= node->input_count)
    return WEIR_INVALID("this Merge is fed by NextIteration alone; it needs an Enter to start it");
  if (input < weir_edge_count(node))
    marks[node->index].depth = marks[weir_predecessor(node, input)->index].depth;
  marks[node->index].depth += (role == WEIR_ROLE_ENTER) - (role == WEIR_ROLE_EXIT);
  return WEIR_OK;
}

/* A depth-first walk. `order` fills from its start, and holds the walk's path at its end. */
static weir_status sort(const weir_draft *draft, mark *marks, int *order) {
  const weir_graph *graph = draft->graph;
  const weir_draft_node *drafts = draft->main.nodes.items;
  int *const end = order + graph->node_count, *path = end;
  for (int start = 0; start < graph->node_count; start++) {
    if (!marks[start].seen) *--path = start;
    while (path < end) {
      const weir_node *node = &graph->nodes[*path];
      mark *own = &marks[*path];
      own->seen = true;
      if (own->next_input == weir_edge_count(node)) {
        WEIR_TRY(weir_draft_blame(draft, &drafts[node->index], find_depth(node, marks)));
        own->sorted = true;
        *order++ = *path++;
        continue;
      }
      const weir_node *before = weir_predecessor(node, own->next_input++);
      if (!before || marks[before->index].sorted) continue;
      if (marks[before->index].seen)
        return weir_draft_blame(draft, &drafts[before->index], cycle(graph, path, before));
      *--path = before->index;
    }
  }
  return WEIR_OK;
}

/* ---- The default request ---- */

static weir_status fetch_outputs(weir_draft *draft, const weir_node *node) {
  const weir_role role = node->op->role;
  const bool branches = role == WEIR_ROLE_SWITCH && node->op->outputs[1].name;
  const int count = role == WEIR_ROLE_MERGE ? 1 : WEIR_MAX(node->output_count, 1);
  for (int i = 0; i < count; i++) {
    const char *name = node->name;
    if (!node->output_count)
      WEIR_TRY(weir_arena_format(&draft->arena, &name, "^%s", name));
    else if (branches)
      WEIR_TRY(weir_arena_format(&draft->arena, &name, "%s:%s", name, i ? "true" : "false"));
    else if (i)
      WEIR_TRY(weir_arena_format(&draft->arena, &name, "%s:%d", name, i));
    WEIR_PUSH(&draft->fetches, (weir_source){.name = name});
  }
  return WEIR_OK;
}

/* Freezing a graph in TensorFlow leaves Placeholders that nobody is meant to feed. */
static bool is_leftover(const weir_node *node) {
  return weir_is_placeholder(node) && strstr(node->name, "unused_control_flow_input");
}

/* The first `written` nodes are those of the file. One inside a loop cannot be fetched. */
static weir_status choose_fetches(weir_draft *draft, mark *marks, int written) {
  draft->graph->fetches_chosen = true;
  for (int i = 0; i < draft->init.count; i++) marks[draft->init.items[i].node].consumed = true;
  for (int i = 0; i < written; i++)
    if (!marks[i].consumed && marks[i].depth <= 0 && !is_leftover(&draft->graph->nodes[i]))
      WEIR_TRY(fetch_outputs(draft, &draft->graph->nodes[i]));
  return WEIR_OK;
}

static weir_status make_request(const weir_draft *draft) {
  weir_graph *graph = draft->graph;
  WEIR_TRY(weir_request_create(&graph->own_request));
  const weir_reading how = {draft->folder, .graph = graph};
  WEIR_TRY(weir_request_read_feed(graph->own_request, graph, draft->feed, how));
  for (int i = 0; i < draft->fetches.count; i++)
    WEIR_TRY(weir_request_fetch(graph->own_request, graph, draft->fetches.items[i].name));
  graph->request = *graph->own_request;
  return WEIR_OK;
}

weir_status weir_build(weir_draft *draft) {
  weir_graph *graph = draft->graph;
  const int written = draft->main.nodes.count;
  mark *marks;
  int *order;
  WEIR_TRY(weir_bind(draft));
  WEIR_TRY(weir_lower(draft));
  WEIR_TRY(place_nodes(draft));
  WEIR_TRY(WEIR_TAKE(&draft->arena, &marks, graph->node_count));
  WEIR_TRY(WEIR_TAKE(&draft->arena, &order, graph->node_count));
  WEIR_TRY(place_edges(draft, marks));
  WEIR_TRY(place_targets(graph, &draft->init, &graph->init));
  WEIR_TRY(place_targets(graph, &draft->main.effects, &graph->effects));
  WEIR_TRY(sort(draft, marks, order));
  WEIR_TRY(weir_infer_types(draft, order));
  if (!draft->fetches.count) WEIR_TRY(choose_fetches(draft, marks, written));
  return make_request(draft);
}
