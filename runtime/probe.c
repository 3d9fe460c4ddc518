/* probe.c: what may be asked of a graph outside any run. */
#include "runtime/task.h"

const weir_edge *weir_graph_init(const weir_graph *graph, int *count) {
  *count = graph->init.count;
  return graph->init.items;
}

/* There is no run to share the work with, or to be stopped by. */
static weir_status do_whole(const weir_call *, int64_t count, double, weir_range_function *function,
                            void *context) {
  function(context, 0, count);
  return WEIR_OK;
}

weir_status weir_node_compute(const weir_node *node, weir_tensor **inputs,
                              weir_tensor **out_outputs) {
  for (int i = 0; i < node->output_count; i++) out_outputs[i] = nullptr;
  if (node->op->role != WEIR_ROLE_COMPUTE || node->op->flags & (WEIR_OP_STATEFUL | WEIR_OP_ASYNC))
    return WEIR_INVALID("%s has no pure kernel, so only a run can compute it", node->op->name);
  const weir_services services = {.options = &(weir_options){}, .split = do_whole};
  weir_call call = {node, inputs, out_outputs, .services = &services};
  weir_status status = node->op->kernel(&call);
  if (!status) status = weir_check_outputs(&call);
  for (int i = 0; status && i < node->output_count; i++) {
    weir_tensor_release(out_outputs[i]);
    out_outputs[i] = nullptr;
  }
  return status;
}
