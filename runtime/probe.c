/* probe.c: what may be asked of a graph outside any run. */
#include "runtime/task.h"

const weir_edge *weir_graph_init(const weir_graph *graph, int *count) {
  *count = graph->init.count;
  return graph->init.items;
}

weir_status weir_node_compute(const weir_node *node, weir_tensor **inputs,
                              weir_tensor **out_outputs) {
  for (int i = 0; i < node->output_count; i++) out_outputs[i] = nullptr;
  if (node->op->role != WEIR_ROLE_COMPUTE || node->op->flags & (WEIR_OP_STATEFUL | WEIR_OP_ASYNC))
    return WEIR_INVALID("%s has no pure kernel, so only a run can compute it", node->op->name);
  /* There is no run to share the work with, or to be stopped by. */
  const weir_services services = {.options = &(weir_options){}, .split = weir_split_never};
  weir_call call = {node, inputs, out_outputs, .services = &services};
  weir_status status = node->op->kernel(&call);
  if (!status) status = weir_check_outputs(&call);
  for (int i = 0; status && i < node->output_count; i++) {
    weir_tensor_release(out_outputs[i]);
    out_outputs[i] = nullptr;
  }
  return status;
}
