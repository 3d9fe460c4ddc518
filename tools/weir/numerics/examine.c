/* examine.c: looks for an origin in the feeds, and in a node before and after it fires. */
#include <stdlib.h>

#include "checker.h"

/* An overflow comes first, since an infinity beside it may be meant. */
static int64_t first_fault(const weir_tensor *tensor) {
  const double *overflows = weir_tensor_provenance(tensor)->overflows;
  for (int64_t i = 0; overflows && i < weir_tensor_count(tensor); i++)
    if (overflow_at(tensor, i)) return i;
  return weir_tensor_find_first(tensor, WEIR_CHECK_ABNORMAL);
}

/* A finite number that is too large for its dtype is no mask. It is an origin once in a run. */
static weir_status examine_constant(checker *check, const weir_event *event, weir_tensor *value) {
  if (!weir_tensor_provenance(value)->overflows || is_known(check, &(weir_token){value}))
    return WEIR_OK;
  WEIR_TRY(announce(
      check,
      &(finding){
          {event->node, nullptr, value}, first_fault(value), event->iteration, "the graph has "}));
  WEIR_TRY(note_holder(check, value, true));
  uint8_t *origins = calloc(weir_tensor_count(value), 1);
  if (!origins) return out_of_memory();
  for (int64_t i = 0; i < weir_tensor_count(value); i++) origins[i] = overflow_at(value, i) != 0;
  weir_status status = shadow_cast(&check->shades, value, value, origins);
  free(origins);
  return status;
}

/* No observer sees `init`, so a variable is examined when it is first read. */
static weir_status examine_variable(checker *check, const weir_event *event, int input) {
  const weir_token *handle = &event->inputs[input];
  const weir_tensor *value = weir_tensor_variable(handle->tensor);
  if (!value || is_settled(check, handle->tensor)) return WEIR_OK;
  const weir_node *variable = event->node->inputs[input].node;
  const finding found = {{event->node, nullptr, value},
                         first_fault(value),
                         event->iteration,
                         .variable = variable->name};
  bool fine =
      found.element < 0 || check->allowed[event->node->index] || check->allowed[variable->index];
  if (!fine && !weir_tensor_provenance(value)->overflows)
    WEIR_TRY(is_constant(check, value, &fine));
  WEIR_TRY(note_holder(check, handle->tensor, !fine));
  return fine ? WEIR_OK : announce(check, &found);
}

weir_status examine_inputs(checker *check, const weir_event *event) {
  const weir_node *node = event->node;
  node_rules *rules = &check->rules[node->index];
  for (int i = 0; rules->overflows && i < node->input_count; i++)
    if (node->inputs[i].output == WEIR_IMMEDIATE)
      WEIR_TRY(examine_constant(check, event, node->inputs[i].immediate));
  if (node->op->role != WEIR_ROLE_COMPUTE) return WEIR_OK;
  for (int i = 0; check->keep_going && i < node->input_count; i++) {
    const weir_token *input = &event->inputs[i];
    if (weir_tensor_variable(input->tensor)) rules->reads_known |= is_known(check, input);
    if (i && has_floats(input->tensor) && is_opaque(event->inputs[0].tensor) &&
        !is_known(check, input))
      shadow_vouch(&check->shades, input->tensor);
  }
  for (int i = rules->sets; i < node->input_count; i++) WEIR_TRY(examine_variable(check, event, i));
  /* FIRED will show the value behind a reference, so this is the time to tell whose it is. */
  if (takes_known(check, event)) WEIR_TRY(note_known(check, event->serial, true));
  if (!rules->updates) return WEIR_OK;
  weir_tensor_release(check->before);
  check->before = weir_tensor_retain(weir_tensor_variable(event->inputs[0].tensor));
  return WEIR_OK;
}

static weir_status examine(checker *check, const weir_event *event, computation made,
                           bool took_known) {
  finding found = {made, .where = event->iteration};
  if (!has_floats(made.output)) return WEIR_OK;
  bool any;
  WEIR_TRY(weir_run_scan(check->run, made.output, WEIR_CHECK_ABNORMAL, &any));
  if (!any) return WEIR_OK;
  WEIR_TRY(origin_find(&made, !took_known, &found.element, nullptr));
  return found.element < 0 ? WEIR_OK : announce(check, &found);
}

/* Whether a firing's exempt infinities may meet known values, in a kernel that can run again. */
static bool needs_shadows(const checker *check, const weir_event *event) {
  const weir_node *node = event->node;
  if (node->op->role != WEIR_ROLE_COMPUTE || node->op->flags & (WEIR_OP_STATEFUL | WEIR_OP_ASYNC) ||
      check->rules[node->index].reads_known)
    return false;
  bool any = false;
  for (int i = 0; i < node->input_count; i++) {
    const weir_tensor *input = event->inputs[i].tensor;
    if (is_opaque(input)) return false;
    any |= has_floats(input) && weir_tensor_find_first(input, WEIR_CHECK_INF) >= 0;
  }
  return any;
}

/* Finds an origin among the shadows of the inputs, and records the shadow of an output. */
static weir_status examine_shaded(checker *check, const weir_event *event, const weir_token *shaded,
                                  weir_tensor *output, const weir_tensor *traced, bool is_new) {
  if (!has_floats(output) || weir_tensor_count(output) != weir_tensor_count(traced)) return WEIR_OK;
  finding found = {{event->node, event->inputs, output}, -1, event->iteration};
  uint8_t *origins = calloc(weir_tensor_count(output) + 1, 1);
  weir_status status = origins ? WEIR_OK : out_of_memory();
  if (!status && check->rules[event->node->index].computes)
    status =
        origin_find(&(computation){event->node, shaded, output}, true, &found.element, origins);
  if (!status && is_new && found.element >= 0) status = announce(check, &found);
  if (!status) status = shadow_cast(&check->shades, output, traced, origins);
  free(origins);
  return status;
}

/* `is_new` unless the firing has been announced already. */
static weir_status examine_shadows(checker *check, const weir_event *event, bool is_new) {
  const weir_node *node = event->node;
  const int count = node->input_count + node->output_count;
  weir_token *shaded = calloc(count, sizeof *shaded);
  weir_tensor **tensors = calloc(count, sizeof *tensors); /* The inputs, then the outputs. */
  if (!shaded || !tensors) {
    free(shaded);
    free(tensors);
    return out_of_memory();
  }
  weir_status status = WEIR_OK;
  bool exempt = false;
  for (int i = 0; i < node->input_count && !status; i++) {
    weir_tensor *input = event->inputs[i].tensor;
    if (has_floats(input) && is_known(check, &event->inputs[i]))
      status = shadow_of(&check->shades, input, &tensors[i]);
    else
      tensors[i] = weir_tensor_retain(input);
    shaded[i].tensor = tensors[i];
    exempt |= has_floats(tensors[i]) && weir_tensor_find_first(tensors[i], WEIR_CHECK_INF) >= 0;
  }
  /* A kernel that refuses the shadows leaves no outputs, and so no records. */
  if (!status && exempt)
    weir_status_free(weir_node_compute(node, tensors, tensors + node->input_count));
  for (int i = node->input_count; i < count && !status && tensors[i]; i++)
    status = examine_shaded(check, event, shaded, event->outputs[i - node->input_count].tensor,
                            tensors[i], is_new);
  for (int i = 0; i < count; i++) weir_tensor_release(tensors[i]);
  free(tensors);
  free(shaded);
  return status;
}

weir_status examine_outputs(checker *check, const weir_event *event) {
  const weir_node *node = event->node;
  const node_rules *rules = &check->rules[node->index];
  const int64_t found_before = check->found;
  const bool took_known = node->op->role == WEIR_ROLE_COMPUTE ? gave_known(check, event->serial)
                                                              : takes_known(check, event);
  weir_status status = WEIR_OK;
  if (rules->updates && !check->allowed[node->index]) {
    const weir_token inputs[] = {{check->before}, event->inputs[1]};
    const computation update = {node, inputs, weir_tensor_variable(event->inputs[0].tensor)};
    status = examine(check, event, update, took_known);
  }
  if (rules->updates) {
    weir_tensor_release(check->before);
    check->before = nullptr;
  }
  for (int i = 0; rules->computes && i < node->output_count && !status; i++)
    status = examine(check, event, (computation){node, event->inputs, event->outputs[i].tensor},
                     took_known);
  if (rules->overflows && node->op->role == WEIR_ROLE_CONST) {
    WEIR_TRY(examine_constant(check, event, event->outputs[0].tensor));
    return note_known(check, event->serial, true);
  }
  const bool announced = check->found > found_before;
  if (!status && (took_known || announced) && needs_shadows(check, event))
    status = examine_shadows(check, event, !announced);
  return weir_status_first(status,
                           follow_known(check, event, took_known, check->found > found_before));
}

weir_status examine_feeds(checker *check) {
  const weir_request *request = check->job->request;
  for (int i = 0; i < request->feed_count; i++) {
    const weir_tensor *feed = request->feeds[i];
    bool any = false;
    if (feed) WEIR_TRY(weir_run_scan(check->run, feed, WEIR_CHECK_ABNORMAL, &any));
    if (!any) continue;
    weir_edge edge;
    WEIR_TRY(weir_graph_find(check->job->graph, request->feed_names[i], &edge));
    if (check->allowed[edge.node->index]) continue;
    const int64_t element = weir_tensor_find_first(feed, WEIR_CHECK_ABNORMAL);
    WEIR_TRY(announce(check,
                      &(finding){{edge.node, nullptr, feed}, element, .subject = "the feed has "}));
    WEIR_TRY(note_holder(check, feed, true));
  }
  return WEIR_OK;
}
