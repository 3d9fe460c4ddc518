/* task.c: runs tasks, here or on libuv's pool.
 *
 * libuv's callbacks only move a task to the run's `finished` queue. The walk takes it from there,
 * so it is never entered twice at once. */
#include "runtime/task.h"

#include <unistd.h>

enum { USUAL_TENSORS = 8 }; /* Tasks with room for this many are kept for reuse. */

void weir_task_push(weir_task_queue *queue, weir_task *task) {
  task->next = nullptr;
  *(queue->first ? &queue->last->next : &queue->first) = task;
  queue->last = task;
}

weir_task *weir_task_pop(weir_task_queue *queue) {
  weir_task *task = queue->first;
  if (task) queue->first = task->next;
  return task;
}

weir_status weir_task_create(weir_run *run, const weir_node *node, int inputs, int outputs,
                             weir_task **out_task) {
  const size_t room = WEIR_MAX(inputs + outputs, USUAL_TENSORS);
  weir_task *task = run->spare_tasks;
  if (task && room == USUAL_TENSORS)
    run->spare_tasks = task->next;
  else
    WEIR_TRY(weir_allocate(1, sizeof *task + room * sizeof(weir_tensor *), &task));
  task->call = (weir_call){node, task->tensors, task->tensors + inputs, .services = &run->services,
                           .spare_inputs = UINT64_MAX};
  task->run = run;
  task->input_count = inputs;
  task->output_count = outputs;
  task->status = WEIR_OK;
  task->fusion = nullptr;
  *out_task = task;
  return WEIR_OK;
}

void weir_task_destroy(weir_task *task) {
  weir_run *run = task->run;
  const int count = task->input_count + task->output_count;
  for (int i = 0; i < count; i++) {
    weir_tensor_recycle(run->services.recycler, task->tensors[i]);
    task->tensors[i] = nullptr;
  }
  if (task->status) weir_status_free(task->status);
  weir_free(task->fusion);
  if (count > USUAL_TENSORS) {
    weir_free(task);
    return;
  }
  task->next = run->spare_tasks;
  run->spare_tasks = task;
}

void weir_tasks_free(weir_run *run) {
  for (weir_task *task = run->spare_tasks, *next; task; task = next) {
    next = task->next;
    weir_free(task);
  }
}

weir_status weir_task_read_references(weir_task *task) {
  for (int i = 0; i < task->input_count; i++) {
    weir_tensor *reference = task->call.inputs[i], *value;
    if (!reference->is_reference || weir_input_argument(task->call.node, i)->reference) continue;
    WEIR_TRY(weir_reference_read(reference, &value));
    task->call.inputs[i] = weir_tensor_retain(value);
    weir_tensor_release(reference);
  }
  return WEIR_OK;
}

void weir_task_run(weir_task *task, const weir_services *services) {
  weir_call *call = &task->call;
  const bool observed = services->options->observe;
  call->services = services;
  if (observed) {
    task->thread = services->recycler ? 0 : (uint64_t)gettid();
    task->started_ns = uv_hrtime();
  }
  if (task->fusion) {
    task->status = weir_fusion_run(call, task->fusion, task->fused_shape);
  } else {
    task->status = call->node->op->kernel(call);
    if (!task->status) task->status = weir_check_outputs(call);
  }
  if (observed) task->ended_ns = uv_hrtime();
}

static void run_on_worker(weir_task *task) {
  weir_task_run(task,
                &(weir_services){.options = &task->run->plan->options, .split = weir_split_alone});
}

static void finish(weir_task *task) {
  weir_run *run = task->run;
  run->unfinished--;
  weir_task_push(&run->finished, task);
  if (run->host) weir_host_wake(run->host);
}

static uv_loop_t *loop_of(const weir_run *run) {
  return run->host ? weir_host_loop(run->host) : &run->plan->session->loop;
}

static void work(uv_work_t *request) { run_on_worker(request->data); }
static void fill_pool(weir_run *run);

static void after_work(uv_work_t *request, int) {
  weir_task *task = request->data;
  task->run->working--;
  finish(task);
  fill_pool(task->run);
}

/* The pool is the whole process's and cannot be resized, so a run limits what it has in it. */
static void fill_pool(weir_run *run) {
  while (run->backlog.first && run->working < run->plan->options.threads) {
    weir_task *task = weir_task_pop(&run->backlog);
    task->work.data = task;
    run->working++;
    uv_queue_work(loop_of(run), &task->work, work, after_work);
  }
}

void weir_task_submit(weir_task *task) {
  weir_run *run = task->run;
  const weir_op *op = task->call.node->op;
  uv_loop_t *loop;
  run->unfinished++;
  if (!run->host && (task->status = weir_session_loop(run->plan->session, &loop))) {
    finish(task);
  } else if (op->flags & WEIR_OP_ASYNC) {
    task->next = run->asynchronous;
    run->asynchronous = task;
    task->thread = 0;
    task->started_ns = uv_hrtime();
    weir_status status = op->kernel(&task->call);
    if (status) weir_call_finish(&task->call, status);
  } else {
    weir_task_push(&run->backlog, task);
    fill_pool(run);
  }
}

uv_loop_t *weir_call_loop(const weir_call *call) { return loop_of(((const weir_task *)call)->run); }

void weir_call_finish(weir_call *call, weir_status status) {
  weir_task *task = (weir_task *)call, **link = &task->run->asynchronous;
  while (*link != task) link = &(*link)->next;
  *link = task->next;
  task->ended_ns = uv_hrtime();
  task->status = status ? status : weir_check_outputs(call);
  finish(task);
}

static void run_shared(void *tasks, int64_t begin, int64_t end) {
  for (int64_t i = begin; i < end; i++) {
    weir_task *task = ((weir_task **)tasks)[i];
    const uv_thread_t self = uv_thread_self();
    if (uv_thread_equal(&self, &task->run->owner))
      weir_task_run(task, &task->run->services);
    else
      run_on_worker(task);
  }
}

weir_status weir_tasks_share(weir_run *run, weir_task **tasks, int count) {
  /* The cost given keeps each task an item of its own. */
  run->owner = uv_thread_self();
  return weir_split(&(weir_call){.services = &run->services}, count, 1e9, run_shared, tasks);
}

void weir_tasks_stop(weir_run *run) {
  for (weir_task *task; (task = weir_task_pop(&run->backlog));) finish(task);
  /* An op that is stopped may finish itself, or others, at once: so start again after each. */
  for (weir_task *task = run->asynchronous; task;) {
    void (*stop)(weir_call *) = task->call.stop;
    task->call.stop = nullptr;
    if (stop) stop(&task->call);
    task = stop ? run->asynchronous : task->next;
  }
}
