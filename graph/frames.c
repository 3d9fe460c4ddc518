/* frames.c: gives each node its frame, and refuses edges, feeds and fetches that cross one. */
#include "graph/outline.h"

int weir_frame_of_edge(const weir_outline *outline, const weir_edge *edge) {
  const weir_node *producer = weir_producer(outline, edge);
  if (!producer) return WEIR_ROOT_FRAME;
  const int frame = outline->frame_of[producer->index];
  if (weir_has_role(producer, WEIR_ROLE_ENTER)) return outline->child_of[producer->index];
  return weir_has_role(producer, WEIR_ROLE_EXIT) ? outline->frames.items[frame].parent : frame;
}

static const weir_frame *frame_at(const weir_outline *outline, const weir_edge *edge) {
  return &outline->frames.items[weir_frame_of_edge(outline, edge)];
}

static weir_status refuse_crossing(const weir_outline *outline, const weir_node *node,
                                   const weir_edge *one, const weir_edge *other) {
  return WEIR_INVALID(
      "node '%s' has inputs from different frames. The input %s is in frame '%s'. The input %s is "
      "in frame '%s'. An edge goes into a frame only through an Enter (with is_constant, if every "
      "iteration needs it) and out only through an Exit",
      node->name, WEIR_EDGE_TEXT(one), frame_at(outline, one)->name, WEIR_EDGE_TEXT(other),
      frame_at(outline, other)->name);
}

/* The first input that is neither an immediate nor a back edge: the node's frame is its frame. */
static const weir_edge *leading_input(const weir_node *node) {
  for (int i = 0; i < weir_edge_count(node); i++)
    if (node->inputs[i].output != WEIR_IMMEDIATE && !weir_is_back_edge(node, &node->inputs[i]))
      return &node->inputs[i];
  return nullptr;
}

static weir_status check_inputs(const weir_outline *outline, const weir_node *node,
                                bool back_edges) {
  for (int i = 0; i < weir_edge_count(node); i++) {
    const weir_edge *edge = &node->inputs[i];
    if (edge->output != WEIR_IMMEDIATE && weir_is_back_edge(node, edge) == back_edges &&
        weir_frame_of_edge(outline, edge) != outline->frame_of[node->index])
      return refuse_crossing(outline, node, leading_input(node), edge);
  }
  return WEIR_OK;
}

static weir_status enter(weir_outline *outline, const weir_node *node, int parent) {
  const char *name = weir_node_attr(node, "frame_name")->text;
  if (!*name) return WEIR_INVALID("frame_name is empty; name the loop that this Enter leads to");
  int index = outline->frames.count;
  WEIR_TRY(weir_table_add(&outline->frame_names, name, strlen(name), &index));
  if (index == outline->frames.count) {
    const int depth = outline->frames.items[parent].depth + 1;
    if (depth > WEIR_MAX_FRAME_DEPTH)
      return WEIR_INVALID("frames are nested past the limit of %d deep", WEIR_MAX_FRAME_DEPTH);
    WEIR_PUSH(
        &outline->frames,
        (weir_frame){name, parent, depth,
                     .parallel_iterations = weir_node_attr(node, "parallel_iterations")->integer});
    outline->frames.items[parent].step_count++;
  }
  weir_frame *frames = outline->frames.items;
  if (frames[index].parent != parent)
    return WEIR_INVALID(
        "frame '%s' is entered from two different frames, '%s' and '%s'. All Enters of a frame "
        "must be in one frame; one whose input is an immediate or a Const is in the root frame "
        "until it has a control input from inside the outer loop",
        name, frames[frames[index].parent].name, frames[parent].name);
  frames[index].enter_count++;
  outline->child_of[node->index] = index;
  return WEIR_OK;
}

static weir_status place(weir_outline *outline, const weir_node *node) {
  const weir_edge *leader = leading_input(node);
  const int frame = leader ? weir_frame_of_edge(outline, leader) : WEIR_ROOT_FRAME;
  outline->frame_of[node->index] = frame;
  outline->frames.items[frame].step_count++;
  WEIR_TRY(check_inputs(outline, node, false));
  if (weir_has_role(node, WEIR_ROLE_ENTER)) return enter(outline, node, frame);
  const bool repeats = weir_has_role(node, WEIR_ROLE_NEXT_ITERATION);
  if (frame == WEIR_ROOT_FRAME && (repeats || weir_has_role(node, WEIR_ROLE_EXIT)))
    return WEIR_INVALID(
        "%s '%s' is in the root frame: its input must come from inside a loop, by "
        "way of an Enter",
        node->op->name, node->name);
  outline->frames.items[frame].repeats |= repeats;
  return WEIR_OK;
}

/* What can be checked only once every node has its frame. */
static weir_status check_loops(weir_outline *outline, const weir_node *node,
                               const weir_node **conditions) {
  const int frame = outline->frame_of[node->index];
  if (frame == WEIR_ROOT_FRAME && !weir_has_role(node, WEIR_ROLE_MERGE)) return WEIR_OK;
  WEIR_TRY(check_inputs(outline, node, true));
  /* TensorFlow's gradients add a second LoopCond, under this name. */
  if (strcmp(node->op->name, "LoopCond") != 0 || strstr(node->name, "LoopCounter")) return WEIR_OK;
  if (conditions[frame])
    return WEIR_INVALID("frame '%s' has more than one LoopCond: '%s' and '%s'",
                        outline->frames.items[frame].name, conditions[frame]->name, node->name);
  conditions[frame] = node;
  return WEIR_OK;
}

/* How many frames deep a node's outputs are, whether or not it was pruned. `depths` remembers
 * each answer plus one, and `path` has room for every node. */
static int depth_after(const weir_node *node, int *depths, const weir_node **path) {
  int length = 0;
  for (const weir_edge *leader; node && !depths[node->index];
       node = leader ? leader->node : nullptr)
    leader = leading_input(path[length++] = node);
  int depth = node ? depths[node->index] - 1 : 0;
  while (length--) {
    depth += weir_has_role(path[length], WEIR_ROLE_ENTER);
    depth -= depth && weir_has_role(path[length], WEIR_ROLE_EXIT);
    depths[path[length]->index] = depth + 1;
  }
  return depth;
}

static weir_status check_feeds(weir_outline *outline) {
  int *depths = nullptr;
  const weir_node **path = nullptr;
  for (int i = 0; i < outline->feed_count; i++) {
    const weir_edge *feed = &outline->feeds[i];
    if (!weir_edge_count(feed->node)) continue;
    if (!path) {
      WEIR_TRY(WEIR_TAKE(&outline->arena, &depths, outline->graph->node_count));
      WEIR_TRY(WEIR_TAKE(&outline->arena, &path, outline->graph->node_count));
    }
    if (depth_after(feed->node, depths, path))
      return weir_status_at(WEIR_INVALID("'%s' cannot be fed: it is inside a loop and a feed is "
                                         "outside, in different frames. Feed the input of an Enter",
                                         WEIR_EDGE_TEXT(feed)),
                            feed->node->name);
  }
  return WEIR_OK;
}

static weir_status check_target(const weir_outline *outline, const weir_edge *target) {
  if (weir_frame_of_edge(outline, target) == WEIR_ROOT_FRAME) return WEIR_OK;
  return weir_status_at(WEIR_INVALID("'%s' cannot be fetched: it is inside frame '%s', where it "
                                     "has one value for each iteration. Fetch an Exit",
                                     WEIR_EDGE_TEXT(target), frame_at(outline, target)->name),
                        target->node->name);
}

weir_status weir_find_frames(weir_outline *outline) {
  const weir_graph *graph = outline->graph;
  WEIR_TRY(check_feeds(outline));
  WEIR_TRY(WEIR_TAKE(&outline->arena, &outline->frame_of, graph->node_count));
  WEIR_TRY(WEIR_TAKE(&outline->arena, &outline->child_of, graph->node_count));
  WEIR_PUSH(&outline->frames, (weir_frame){.name = "", .parallel_iterations = 1});
  for (int i = 0; i < outline->nodes.count; i++) {
    const weir_node *node = &graph->nodes[outline->nodes.items[i]];
    WEIR_TRY(weir_status_at(place(outline, node), node->name));
  }
  const weir_node **conditions;
  WEIR_TRY(WEIR_TAKE(&outline->arena, &conditions, outline->frames.count));
  for (int i = 0; i < outline->nodes.count; i++) {
    const weir_node *node = &graph->nodes[outline->nodes.items[i]];
    WEIR_TRY(weir_status_at(check_loops(outline, node, conditions), node->name));
  }
  for (int i = 0; i < outline->target_count; i++)
    WEIR_TRY(check_target(outline, &outline->targets[i]));
  return WEIR_OK;
}
