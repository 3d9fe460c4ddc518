/* check.c: sets a check up, and finds the faults that need no formula: shapes and unused guards. */
#include "graph/check.h"

#include <stdlib.h>

#include "ops/control.h"

weir_status weir_check_report(weir_check *check, const char *kind, const weir_node *node,
                              weir_status fault) {
  if (fault->code != WEIR_INVALID_ARGUMENT) return fault;
  weir_finding finding = {kind, node};
  weir_status status = weir_arena_format(&check->texts, &finding.message, "%s", fault->message);
  weir_status_free(fault);
  WEIR_TRY(status);
  WEIR_PUSH(&check->found, finding);
  return WEIR_OK;
}

weir_status weir_check_advise_edge(weir_check *check, weir_status fault, const weir_node *awaited,
                                   weir_formula waiter) {
  weir_verdict kills = WEIR_UNDECIDED;
  if (check->liveness_known && check->outline.taken[awaited->index]) {
    const weir_formula live = check->outline.liveness.nodes[awaited->index];
    weir_status status =
        weir_check_can(check, weir_formula_but_not(check->formulas, waiter, live), &kills);
    if (status) return weir_status_first(status, fault);
  }
  if (kills == WEIR_CANNOT)
    return weir_status_suffix(fault, "add \"^%s\" to the inputs of", awaited->name);
  return weir_status_suffix(fault,
                            "give \"^%s\" to a new ControlTrigger, since a dead '%s' would kill "
                            "what waits for it directly, and add that as a control input of",
                            awaited->name, awaited->name);
}

/* ---- What is checked ---- */

/* A default outside any branch or loop is an input like any other: it is there to be fed. */
static bool is_open_input(const weir_node *node) {
  if (!weir_shape_to_feed(node) || weir_edge_count(node) != 1 || !node->input_count) return false;
  return node->inputs[0].output == WEIR_IMMEDIATE || !weir_edge_count(node->inputs[0].node);
}

/* The given feeds, the file's, and the open inputs. Only the given ones have `values`. */
static weir_status choose_feeds(weir_check *check, const weir_graph *graph,
                                const weir_request *given, weir_request *request,
                                weir_tensor ***values) {
  static weir_tensor any;
  const int most = given->feed_count + graph->request.feed_count + graph->node_count;
  const char **names;
  weir_tensor **feeds;
  bool *fed;
  WEIR_TRY(WEIR_TAKE(&check->scratch, &names, most));
  WEIR_TRY(WEIR_TAKE(&check->scratch, &feeds, most));
  WEIR_TRY(WEIR_TAKE(&check->scratch, values, most));
  WEIR_TRY(WEIR_TAKE(&check->scratch, &fed, graph->port_count));
  int count = 0;
  for (int layer = 0; layer < 2; layer++) {
    const weir_request *from = layer ? &graph->request : given;
    for (int i = 0; i < from->feed_count; i++) {
      weir_edge edge;
      WEIR_TRY(weir_status_prefix(weir_graph_find(graph, from->feed_names[i], &edge), "feed: "));
      if (layer && fed[edge.port]) continue;
      fed[edge.port] = true;
      names[count] = from->feed_names[i];
      feeds[count] = from->feeds ? from->feeds[i] : &any;
      (*values)[count++] = !layer && from->feeds ? from->feeds[i] : nullptr;
    }
  }
  for (const weir_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
    if (!is_open_input(node) || fed[node->port + 1]) continue;
    names[count] = node->name;
    feeds[count++] = &any;
  }
  *request = (weir_request){count, names, feeds};
  return WEIR_OK;
}

/* Marks what the edges reach, going backwards. `waiting` has room for every node. */
static void mark_ancestors(const weir_outline *outline, weir_edges from, bool *marks,
                           int *waiting) {
  for (int count = 0;;) {
    for (int i = 0; i < from.count; i++) {
      const weir_node *producer = weir_producer(outline, &from.items[i]);
      if (producer && !marks[producer->index]) marks[waiting[count++] = producer->index] = true;
    }
    if (!count) return;
    const weir_node *node = &outline->graph->nodes[waiting[--count]];
    from = (weir_edges){node->inputs, weir_edge_count(node)};
  }
}

/* ---- Findings ---- */

static bool is_guard(const weir_node *node) {
  static const char *const guards[] = {"Assert", "CheckNumerics", "CheckNumericsV2", "EnsureShape"};
  for (int i = 0; i < WEIR_LENGTH(guards); i++)
    if (weir_is_op(node, guards[i])) return true;
  return false;
}

static weir_status report_guard(weir_check *check, const weir_node *guard) {
  const weir_outline *outline = &check->outline;
  const weir_frame *frame =
      &outline->frames.items[outline->taken[guard->index] ? outline->frame_of[guard->index] : 0];
  weir_status fault = WEIR_INVALID(
      "This %s never runs, for any feed: no fetch or effect depends on it. To make it run, %s%s",
      guard->op->name, guard->output_count ? "use its output, or " : "",
      frame->depth ? "" : "list it in \"effects\", or ");
  fault =
      weir_check_advise_edge(check, fault, guard, frame->repeats ? frame->continues : WEIR_ALWAYS);
  return weir_check_report(
      check, "unused-guard", guard,
      weir_status_suffix(fault, frame->repeats ? " a NextIteration of its loop that is needed"
                                               : " a later node that is needed"));
}

/* Also sets `needed`. */
static weir_status check_guards(weir_check *check) {
  const weir_outline *outline = &check->outline;
  const weir_graph *graph = outline->graph;
  int *waiting;
  bool *set_up;
  WEIR_TRY(WEIR_TAKE(&check->scratch, &waiting, graph->node_count));
  WEIR_TRY(WEIR_TAKE(&check->scratch, &set_up, graph->node_count));
  WEIR_TRY(WEIR_TAKE(&check->scratch, &check->needed, graph->node_count));
  mark_ancestors(outline, (weir_edges){outline->targets, outline->target_count}, check->needed,
                 waiting);
  mark_ancestors(outline, graph->init, set_up, waiting);
  for (const weir_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
    if (!check->needed[node->index] && !set_up[node->index] && is_guard(node))
      WEIR_TRY(report_guard(check, node));
  return WEIR_OK;
}

static weir_status report_mismatch(weir_check *check, const weir_node *node, const char *message) {
  enum { MOST_LISTED = 4 };
  const char *when = "";
  if (check->liveness_known) {
    const weir_formula live = check->outline.liveness.nodes[node->index];
    WEIR_TRY(weir_check_witness(check, live, &when));
    /* A branch that known shapes or values rule out is how graphs deal with several ranks. */
    if (!when && live != WEIR_NEVER && !check->findings.unfinished) return WEIR_OK;
  }
  const size_t length = strlen(message);
  weir_status fault = WEIR_INVALID(
      "This %s fails%s: %.*s. Change the node, or reshape what it is given:", node->op->name,
      when && *when ? when : " whenever it runs",
      (int)(length - (length && message[length - 1] == '.')), message);
  for (int i = 0; i < WEIR_MIN(node->input_count, MOST_LISTED); i++)
    fault = weir_status_suffix(
        fault, "%s %s of shape %s", i ? "," : "", WEIR_EDGE_TEXT(&node->inputs[i]),
        WEIR_SHAPE_TEXT(&weir_shapes_at(check->shapes, &node->inputs[i])->shape));
  if (node->input_count > MOST_LISTED) fault = weir_status_suffix(fault, " and more");
  return weir_check_report(check, "shape-mismatch", node, fault);
}

static weir_status check_shapes(weir_check *check) {
  const weir_outline *outline = &check->outline;
  for (int i = 0; i < outline->feed_count; i++) {
    const weir_edge *feed = &outline->feeds[i];
    const weir_shape *declared = weir_shape_to_feed(feed->node);
    const weir_shape *shape = &weir_shapes_at(check->shapes, feed)->shape;
    if (declared && !weir_shape_compatible(declared, shape))
      WEIR_TRY(WEIR_REPORT(check, "shape-mismatch", feed->node,
                           "The feed has shape %s, but this %s declares %s. Change one of them",
                           WEIR_SHAPE_TEXT(shape), feed->node->op->name,
                           WEIR_SHAPE_TEXT(declared)));
  }
  for (int i = 0; i < outline->nodes.count; i++) {
    const weir_node *node = weir_check_node(check, outline->nodes.items[i]);
    const char *message = weir_shapes_mismatch(check->shapes, node);
    if (message) WEIR_TRY(report_mismatch(check, node, message));
  }
  return WEIR_OK;
}

static weir_status examine(weir_check *check, const weir_graph *graph, const weir_request *given) {
  weir_request request;
  weir_tensor **values;
  WEIR_TRY(choose_feeds(check, graph, given, &request, &values));
  const weir_request *fetching = given->fetch_count ? given : &graph->request;
  request.fetch_count = fetching->fetch_count;
  request.fetches = fetching->fetches;
  check->fetched_at_once = given->fetch_count || !graph->fetches_chosen;
  WEIR_TRY(
      weir_outline_survey(&check->outline, graph, &request, graph->effects, !given->fetch_count));
  check->formulas = &check->outline.liveness.formulas;
  check->liveness_known = !check->formulas->spent;
  check->formulas->budget = 2000000 + 32 * (int64_t)graph->port_count;
  WEIR_TRY(weir_formulas_init(&check->meanings.formulas, check->formulas->budget));
  WEIR_TRY(weir_shapes_create(&check->outline, values, &check->shapes));
  WEIR_TRY(weir_check_find_variables(check));
  WEIR_TRY(check_guards(check));
  WEIR_TRY(check_shapes(check));
  if (!check->liveness_known) {
    check->findings.unfinished =
        "the conditions under which nodes are live are too intricate, so only shapes and guards "
        "were checked";
    return WEIR_OK;
  }
  WEIR_TRY(weir_check_branches(check));
  WEIR_TRY(weir_check_loops(check));
  return weir_check_races(check);
}

static int compare_findings(const void *left, const void *right) {
  const weir_finding *a = left, *b = right;
  if (a->node != b->node) return a->node->index - b->node->index;
  return a->kind != b->kind ? strcmp(a->kind, b->kind) : strcmp(a->message, b->message);
}

weir_status weir_graph_check(const weir_graph *graph, const weir_request *given,
                             weir_findings **out_findings) {
  weir_check *check;
  *out_findings = nullptr;
  WEIR_TRY(WEIR_NEW(&check, 1));
  weir_status status = examine(check, graph, given ? given : &(weir_request){});
  weir_finding *found = check->found.items;
  if (found) qsort(found, check->found.count, sizeof *found, compare_findings);
  check->findings.items = found;
  check->findings.count = check->found.count;
  weir_meanings_free(&check->meanings);
  weir_shapes_destroy(check->shapes);
  weir_outline_free(&check->outline);
  weir_arena_free(&check->scratch);
  if (status)
    weir_findings_destroy(&check->findings);
  else
    *out_findings = &check->findings;
  return status;
}

void weir_findings_destroy(weir_findings *findings) {
  weir_check *check = (weir_check *)findings;
  if (!check) return;
  weir_free(check->found.items);
  weir_arena_free(&check->texts);
  weir_free(check);
}
