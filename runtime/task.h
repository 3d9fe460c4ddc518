/* task.h: a kernel call that holds its own inputs, so that it can run later or on another thread.
 */
#ifndef WEIR_RUNTIME_TASK_H
#define WEIR_RUNTIME_TASK_H

#include "ops/fusion.h"
#include "runtime/run.h"

/* Below this, a trip to the pool and back costs more than it saves. */
enum { WEIR_COSTLY_NS = 30000 };

struct weir_task {
  weir_call call; /* First, so that a call leads back to its task. */
  weir_run *run;
  weir_task *next;
  int input_count, output_count;
  int64_t cost;
  weir_status status;
  weir_fusion *fusion; /* Done in place of the node's kernel, if set. The task frees it. */
  const weir_shape *fused_shape;
  void *iteration; /* These three are the walk's. */
  int position;
  uint64_t serial;
  uint64_t started_ns, ended_ns, thread; /* Kept for an observer. */
  uv_work_t work;
  weir_tensor *tensors[];
};

/* The task takes a reference to each input that you put in `call.inputs`. */
weir_status weir_task_create(weir_run *run, const weir_node *node, int inputs, int outputs,
                             weir_task **out_task);
void weir_task_destroy(weir_task *task);
/* Replaces each reference that the op does not want with its variable's value as it is now. */
weir_status weir_task_read_references(weir_task *task);

/* Runs it here and now. */
void weir_task_run(weir_task *task, const weir_services *services);
/* Hands it to the pool, or starts an asynchronous op. It comes back in the run's `finished`. */
void weir_task_submit(weir_task *task);
/* Runs several at once, this thread taking its share, and returns when all are done. */
weir_status weir_tasks_share(weir_run *run, weir_task **tasks, int count);

/* After an error: drops what has not started, and asks asynchronous ops to stop. */
void weir_tasks_stop(weir_run *run);
void weir_tasks_free(weir_run *run);

void weir_task_push(weir_task_queue *queue, weir_task *task);
weir_task *weir_task_pop(weir_task_queue *queue); /* nullptr when it is empty. */

/* weir_call_split, for the run's own thread and for any other. */
weir_status weir_split(const weir_call *call, int64_t count, double item_ns,
                       weir_range_function *function, void *context);
weir_status weir_split_alone(const weir_call *call, int64_t count, double item_ns,
                             weir_range_function *function, void *context);

/* After a kernel has succeeded: holds it to its definition. */
static inline weir_status weir_check_outputs(const weir_call *call) {
  const weir_node *node = call->node;
  for (int i = 0; i < node->output_count; i++) {
    weir_tensor *output = call->outputs[i];
    if (!output || (output->dtype != node->dtypes[i] && !output->is_reference))
      return weir_fail(WEIR_INTERNAL, "the kernel of %s left no %s tensor in output %d",
                       node->op->name, weir_dtype_name(node->dtypes[i]), i);
    if (output->dtype == WEIR_STRING) weir_tensor_hold_strings(output);
  }
  return WEIR_OK;
}

#endif
