/* plan.c: a plan is an outline, and one of the two walks made ready for it. */
#include "graph/shapes.h"
#include "ops/control.h"
#include "runtime/program.h"
#include "runtime/ready.h"

static weir_status copy_names(weir_arena *arena, const char *const **names, int count) {
  const char **copies;
  WEIR_TRY(WEIR_TAKE(arena, &copies, count));
  for (int i = 0; i < count; i++)
    WEIR_TRY(weir_arena_copy(arena, (*names)[i], strlen((*names)[i]), &copies[i]));
  *names = copies;
  return WEIR_OK;
}

/* The cursor has one order, sends no tokens to observe, and cannot wait for the host. It also
 * overlaps only neighbouring kernels and splits the others, and a host's kernels cannot be split.
 */
static bool suits_cursor(const weir_plan *plan) {
  const weir_outline *outline = &plan->outline;
  const weir_options *options = &plan->options;
  if (options->schedule != WEIR_SCHEDULE_AUTO || options->observe || weir_is_steered(options))
    return false;
  for (int i = 0, costly_added = 0; i < outline->nodes.count; i++) {
    const weir_node *node = &outline->graph->nodes[outline->nodes.items[i]];
    costly_added += node->op->cost && !node->op->elementwise && weir_op_was_added(node->op);
    if (node->op->flags & WEIR_OP_ASYNC || costly_added > 1) return false;
    /* Whether such a Merge fails depends on which input wins, which is not a formula's to say. */
    for (int j = 0; weir_has_role(node, WEIR_ROLE_MERGE) && j < node->input_count; j++)
      if (weir_is_reference_edge(outline, &node->inputs[j])) return false;
  }
  return outline->liveness.exact;
}

static weir_status build(weir_plan *plan, const weir_request *request, weir_edges also) {
  weir_outline *outline = &plan->outline;
  WEIR_TRY(weir_outline_init(outline, plan->session->graph, request, also));
  plan->request = (weir_request){request->feed_count, request->feed_names, nullptr,
                                 request->fetch_count, request->fetches};
  WEIR_TRY(copy_names(&outline->arena, &plan->request.feed_names, request->feed_count));
  WEIR_TRY(copy_names(&outline->arena, &plan->request.fetches, request->fetch_count));
  WEIR_TRY(WEIR_TAKE(&outline->arena, &plan->feed_shapes, request->feed_count));
  for (int i = 0; i < request->feed_count; i++)
    plan->feed_shapes[i] = weir_shape_to_feed(outline->feeds[i].node);
  if (plan->options.count)
    WEIR_TRY(WEIR_TAKE(&outline->arena, &plan->fired, outline->graph->node_count));
  if (suits_cursor(plan)) WEIR_TRY(weir_compile(outline, plan->options.count, &plan->program));
  plan->walk = plan->program ? &weir_cursor_walk : &weir_ready_walk;
  return plan->program ? WEIR_OK : weir_wire(outline, &plan->wiring);
}

weir_status weir_plan_create(weir_session *session, const weir_options *options,
                             const weir_request *request, weir_edges also, weir_plan **out_plan) {
  WEIR_TRY(WEIR_NEW(out_plan, 1));
  **out_plan = (weir_plan){session, 1, *options};
  weir_status status = build(*out_plan, request, also);
  if (status) {
    weir_plan_release(*out_plan);
    *out_plan = nullptr;
  }
  return status;
}

void weir_plan_release(weir_plan *plan) {
  if (!plan || --plan->references) return;
  for (weir_run *run = plan->spare_runs, *next; run; run = next) {
    next = run->next_spare;
    weir_run_destroy(run);
  }
  weir_program_destroy(plan->program);
  weir_shapes_destroy(plan->shapes);
  weir_outline_free(&plan->outline);
  weir_free(plan);
}

const char *weir_plan_frame(const weir_plan *plan, const weir_node *node) {
  const weir_outline *outline = &plan->outline;
  if (!outline->taken[node->index]) return nullptr;
  return outline->frames.items[outline->frame_of[node->index]].name;
}

const char *weir_plan_parent_frame(const weir_plan *plan, const char *frame) {
  const weir_frame *frames = plan->outline.frames.items;
  const int index = weir_table_get(&plan->outline.frame_names, frame, strlen(frame));
  return index < 0 ? nullptr : frames[frames[index].parent].name;
}

weir_status weir_plan_shape(weir_plan *plan, const weir_node *node, int output, weir_shape *shape) {
  return weir_shapes_ask(&plan->shapes, &plan->outline, node, output, shape);
}

int64_t weir_plan_fired(const weir_plan *plan, const weir_node *node) {
  return plan->fired ? plan->fired[node->index] : 0;
}
