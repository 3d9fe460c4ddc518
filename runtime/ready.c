/* ready.c: the firing rules. This file is the definition of what a graph does.
 *
 * 1. Every edge carries at most one token in an iteration: live, or dead.
 * 2. Dead tokens travel like live ones, so no node waits for a branch that is not taken.
 * 3. A node becomes ready at most once in an iteration. */
#include "runtime/ready.h"

#include "ops/control.h"

weir_status weir_make_ready(weir_walker *walker, weir_round *round, const weir_node *node) {
  const int position = walker->outline->position_of[node->index];
  weir_token *inputs = weir_tokens_of(walker, round, node);
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i].output == WEIR_IMMEDIATE)
      inputs[i] = (weir_token){weir_tensor_retain(node->inputs[i].immediate), WEIR_LIVE};
  round->steps[position].phase = WEIR_READY;
  round->busy++;
  WEIR_TRY(weir_agenda_add(walker, (weir_item){round, position}));
  return weir_announce(walker, WEIR_EVENT_READY, round, node);
}

/* An ordinary node waits for every input, and is dead if any is. A ControlTrigger is never dead. A
 * Merge waits for its control inputs, dead or not, and then for one live data input or for all of
 * them to be dead. */
static weir_status deliver(weir_walker *walker, weir_round *round, weir_use use, weir_token token) {
  const weir_node *node = &walker->outline->graph->nodes[use.node];
  weir_step *step = &round->steps[walker->outline->position_of[use.node]];
  const bool is_data = use.input < node->input_count, live = token.state == WEIR_LIVE;
  const bool merges = weir_has_role(node, WEIR_ROLE_MERGE);
  if (merges && is_data && live && !step->dead && walker->run->plan->contested)
    walker->run->plan->contested(node, walker->options->context);
  if (step->phase == WEIR_TAKEN) return WEIR_OK; /* Too late for a Merge. */
  token.tensor = is_data ? weir_tensor_retain(token.tensor) : nullptr;
  weir_tokens_of(walker, round, node)[use.input] = token;

  if (!merges || !is_data) {
    step->awaited--;
    step->dead |= !live && !merges && !weir_has_role(node, WEIR_ROLE_TRIGGER);
  } else if (live) {
    step->dead = false;
  } else if (!round->iteration.index || !weir_is_loop_merge(node)) {
    step->may_live--; /* After iteration 0 a back edge counts too, and it is never dead. */
  }
  if (step->phase == WEIR_READY || step->awaited || (step->dead && step->may_live)) return WEIR_OK;
  return weir_make_ready(walker, round, node);
}

weir_status weir_send_port(weir_walker *walker, weir_round *round, int port, weir_token token) {
  const weir_outline *outline = walker->outline;
  if (walker->arrival_of[port]) {
    walker->arrivals[walker->arrival_of[port]] = token;
    weir_tensor_retain(token.tensor);
  }
  for (int i = outline->first_use[port]; i < outline->first_use[port + 1]; i++)
    WEIR_TRY(deliver(walker, round, outline->uses[i], token));
  return WEIR_OK;
}

/* A fed port has had its token from the feed. */
static weir_status send_all(weir_walker *walker, weir_round *round, const weir_node *node,
                            weir_token control, const weir_token *outputs) {
  for (int i = 0; i < node->output_count; i++)
    if (!walker->outline->fed[node->port + 1 + i])
      WEIR_TRY(weir_send_port(walker, round, node->port + 1 + i, outputs[i]));
  return weir_send_port(walker, round, node->port, control);
}

weir_status weir_send(weir_walker *walker, weir_round *round, const weir_node *node,
                      weir_token token) {
  return send_all(walker, round, node, (weir_token){nullptr, token.state, token.source}, &token);
}

static weir_status route(weir_walker *walker, weir_round *round, const weir_node *node,
                         weir_token control) {
  const weir_token *outputs = walker->outputs;
  switch (node->op->role) {
    case WEIR_ROLE_ENTER: return weir_enter(walker, round, node, outputs[0]);
    case WEIR_ROLE_EXIT: return weir_exit(walker, round, node, outputs[0]);
    case WEIR_ROLE_NEXT_ITERATION: return weir_next_iteration(walker, round, node, outputs[0]);
    default: return send_all(walker, round, node, control, outputs);
  }
}

/* Ends a firing, whose outputs are in walker->outputs unless it failed with `status`. */
static weir_status conclude(weir_walker *walker, weir_round *round, weir_event *event,
                            weir_status status) {
  const weir_node *node = event->node;
  const weir_options *options = walker->options;
  const bool live = event->kind == WEIR_EVENT_FIRED;
  if (status) {
    event->kind = WEIR_EVENT_FAILED;
    event->error = status = weir_status_in(status, node, &round->iteration);
  } else {
    for (int i = 0; i < node->output_count; i++) walker->outputs[i].source = event->serial;
    event->outputs = walker->outputs;
    if (live && walker->run->plan->fired) walker->run->plan->fired[node->index]++;
  }
  if (options->observe)
    status = weir_status_first(status, options->observe(walker->run, event, options->context));
  if (status && walker->run->plan->contested) {
    walker->abandoned = true;
    weir_status_free(status);
    return WEIR_OK;
  }
  if (status) return status;
  WEIR_TRY(route(walker, round, node,
                 (weir_token){nullptr, live ? WEIR_LIVE : WEIR_DEAD, event->serial}));
  weir_token *inputs = weir_tokens_of(walker, round, node);
  for (int i = 0; i < node->input_count; i++) {
    weir_tensor_recycle(walker->run->services.recycler, inputs[i].tensor);
    inputs[i].tensor = nullptr;
  }
  return --round->busy ? WEIR_OK : weir_retire(walker, round->instance);
}

weir_status weir_complete(weir_walker *walker, weir_task *task) {
  weir_event event = weir_event_of(walker, WEIR_EVENT_FIRED, task->iteration, task->call.node);
  event.serial = task->serial;
  event.started_ns = task->started_ns;
  event.ended_ns = task->ended_ns;
  event.thread = task->thread;
  for (int i = 0; i < task->output_count; i++)
    walker->outputs[i] = (weir_token){task->call.outputs[i], WEIR_LIVE};
  weir_status status = task->status;
  task->status = WEIR_OK;
  status = conclude(walker, task->iteration, &event, status);
  weir_task_destroy(task);
  return status;
}

static bool goes_to_pool(const weir_walker *walker, const weir_task *task) {
  const weir_run *run = walker->run;
  const weir_options *options = walker->options;
  if (task->call.node->op->flags & WEIR_OP_STATEFUL || weir_is_steered(options)) return false;
  if (options->schedule != WEIR_SCHEDULE_AUTO) return options->schedule == WEIR_SCHEDULE_POOL;
  /* With nothing to run beside it, a kernel does better here, where it can be split. */
  const bool has_company = options->threads > 1 && (walker->ready_count || run->unfinished);
  return (has_company || run->host) && weir_call_cost(&task->call) >= WEIR_COSTLY_NS;
}

static weir_status compute(weir_walker *walker, weir_round *round, const weir_event *event) {
  const weir_node *node = event->node;
  weir_token *inputs = weir_tokens_of(walker, round, node);
  weir_task *task;
  WEIR_TRY(weir_task_create(walker->run, node, node->input_count, node->output_count, &task));
  task->iteration = round;
  task->serial = event->serial;
  for (int i = 0; i < node->input_count; i++) {
    task->call.inputs[i] = inputs[i].tensor;
    inputs[i].tensor = nullptr;
  }
  task->status = weir_task_read_references(task);
  /* An observer sees the inputs afterwards, which also keeps the kernel from writing over them. */
  for (int i = 0; walker->options->observe && i < node->input_count; i++)
    inputs[i].tensor = weir_tensor_retain(task->call.inputs[i]);
  if (!task->status && (node->op->flags & WEIR_OP_ASYNC || goes_to_pool(walker, task))) {
    weir_task_submit(task);
    return WEIR_OK;
  }
  if (!task->status) weir_task_run(task, &walker->run->services);
  return weir_complete(walker, task);
}

/* A plain op passes a reference on only if its variable is set. */
static weir_status pass_on(weir_walker *walker, const weir_node *node, weir_tensor *tensor,
                           int output) {
  weir_tensor *value;
  walker->outputs[output] = (weir_token){tensor, WEIR_LIVE};
  if (!tensor->is_reference || node->op->inputs[0].reference) return WEIR_OK;
  return weir_reference_read(tensor, &value);
}

/* Fills the live outputs of a node that computes nothing. `index` is for a Merge's second. */
static weir_status steer(weir_walker *walker, weir_round *round, const weir_node *node,
                         weir_tensor **out_index) {
  const weir_token *inputs = weir_tokens_of(walker, round, node);
  int chosen = 0;
  switch (node->op->role) {
    case WEIR_ROLE_CONST: return pass_on(walker, node, weir_const_value(node), 0);
    case WEIR_ROLE_SWITCH: {
      weir_tensor *predicate = inputs[1].tensor;
      if (predicate->is_reference) WEIR_TRY(weir_reference_read(predicate, &predicate));
      WEIR_TRY(weir_switch_choose(node, predicate, &chosen));
      return pass_on(walker, node, inputs[0].tensor, chosen);
    }
    case WEIR_ROLE_MERGE:
      while (inputs[chosen].state != WEIR_LIVE) chosen++;
      WEIR_TRY(
          weir_tensor_allocate(walker->run->services.recycler, WEIR_INT32, nullptr, out_index));
      *(int32_t *)(*out_index)->data = chosen;
      walker->outputs[1] = (weir_token){*out_index, WEIR_LIVE};
      return pass_on(walker, node, inputs[chosen].tensor, 0);
    default:
      if (weir_has_role(node, WEIR_ROLE_EXIT)) WEIR_TRY(weir_check_exit(walker, round, node));
      for (int i = 0; i < node->output_count; i++)
        WEIR_TRY(pass_on(walker, node, inputs[i].tensor, i));
      return WEIR_OK;
  }
}

weir_status weir_fire(weir_walker *walker, weir_item item) {
  const weir_node *node = walker->latest = weir_node_of_item(walker, item);
  const weir_options *options = walker->options;
  weir_round *round = item.round;
  const bool dead = round->steps[item.position].dead;
  round->steps[item.position].phase = WEIR_TAKEN;
  round->taken++;
  weir_event event = weir_event_of(walker, WEIR_EVENT_STARTING, round, node);
  event.serial = ++walker->firings;
  if (!dead && options->observe) WEIR_TRY(options->observe(walker->run, &event, options->context));
  if (!dead && weir_has_role(node, WEIR_ROLE_COMPUTE)) return compute(walker, round, &event);

  weir_tensor *index = nullptr;
  for (int i = 0; i < node->output_count; i++)
    walker->outputs[i] = (weir_token){nullptr, WEIR_DEAD};
  event.kind = dead ? WEIR_EVENT_DEAD : WEIR_EVENT_FIRED;
  if (options->observe) event.started_ns = event.ended_ns = uv_hrtime();
  weir_status status = dead ? WEIR_OK : steer(walker, round, node, &index);
  status = conclude(walker, round, &event, status);
  weir_tensor_recycle(walker->run->services.recycler, index);
  return status;
}
