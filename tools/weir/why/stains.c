/* stains.c: follows NaNs and infinities along edges, and into and out of variables and stacks. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "why/blame.h"

static bool is_handle(const weir_tensor *tensor) {
  return has_dtype(tensor, WEIR_TYPE(WEIR_RESOURCE));
}

stain *stain_of_feed(const weir_edge *edge, weir_tensor *tensor) {
  return stain_given(tensor, (hop){HOP_FED, edge->node, .detail = edge->output});
}

/* ---- Variables, stacks and arrays ---- */

typedef struct {
  const void *object;
  stain *spots;
} holding;

static int compare_holdings(const void *a, const void *b) {
  return memcmp(a, b, sizeof(const void *));
}

static void free_holding(void *held) {
  stain_release(((holding *)held)->spots);
  free(held);
}

static holding *find_holding(const history *past, const weir_tensor *handle) {
  holding **found = tfind(&(holding){weir_tensor_data(handle)}, &past->objects, compare_holdings);
  return found ? *found : nullptr;
}

/* Takes the stain over. */
static void store(history *past, const weir_tensor *handle, stain *spots) {
  holding *held = find_holding(past, handle);
  if (held) {
    tdelete(held, &past->objects, compare_holdings);
    free_holding(held);
  }
  if (!spots) return;
  held = allocate(1, sizeof *held);
  *held = (holding){weir_tensor_data(handle), spots};
  plant(&past->objects, held, compare_holdings);
}

static stain *stain_held(const history *past, const weir_tensor *handle) {
  const holding *held = find_holding(past, handle);
  return held ? stain_retain(held->spots) : nullptr;
}

/* A handle that is made may have the address of one that has gone. */
static void see_new_handle(history *past, const weir_event *event, place where) {
  weir_tensor *handle = event->outputs[0].tensor, *value = weir_tensor_variable(handle);
  if (!value || !find_holding(past, handle))
    store(past, handle, stain_given(value, (hop){HOP_HELD, event->node, where}));
}

void stains_close(history *past) {
  tdestroy(past->objects, free_holding);
  weir_tensor_release(past->before);
}

/* ---- Tokens ---- */

static stain *stain_marked(const mark *found, int index) {
  return found && index < found->stain_count ? stain_retain(found->stains[index]) : nullptr;
}

stain *stain_of_input(history *past, const weir_event *event, place where, int input) {
  const weir_token *token = &event->inputs[input];
  const weir_edge *edge = &event->node->inputs[input];
  if (!token->tensor) return nullptr;
  if (is_handle(token->tensor)) return stain_held(past, token->tensor);
  if (edge->output == WEIR_IMMEDIATE)
    return stain_given(token->tensor, (hop){HOP_WRITTEN, event->node, where, .detail = input});
  if (!token->source) return stain_of_feed(edge, token->tensor);
  stain *read =
      stain_marked(mark_find(past, event->node, WEIR_EVENT_STARTING, event->serial), input);
  if (read) return read;
  return stain_marked(mark_find(past, edge->node, WEIR_EVENT_FIRED, token->source), edge->output);
}

stain *stain_of_output(const history *past, const weir_event *event, int output) {
  const weir_tensor *tensor = event->outputs[output].tensor;
  if (is_handle(tensor)) return stain_held(past, tensor);
  return stain_marked(mark_find(past, event->node, WEIR_EVENT_FIRED, event->serial), output);
}

/* ---- From inputs to an output ---- */

static inquiry inquire(const weir_event *event, place where, const weir_tensor *output,
                       method how) {
  return (inquiry){{event->node, event->inputs, output},
                   {HOP_CARRIED, event->node, where, event->serial},
                   .how = how};
}

/* The input that an output merely repeats, or -1. A read gives its variable's own tensor. */
static int repeated_input(const weir_event *event, int output) {
  const weir_role role = event->node->op->role;
  if (role == WEIR_ROLE_MERGE) return (int)weir_tensor_number(event->outputs[1].tensor, 0);
  if (role != WEIR_ROLE_COMPUTE)
    return role == WEIR_ROLE_CONST ? -1 : role == WEIR_ROLE_FORWARD ? output : 0;
  for (int i = 0; i < event->node->input_count; i++) {
    weir_tensor *input = event->inputs[i].tensor;
    if (event->outputs[output].tensor == (is_handle(input) ? weir_tensor_variable(input) : input))
      return i;
  }
  return -1;
}

static void suspect_inputs(history *past, const weir_event *event, place where, inquiry *asked) {
  const weir_node *node = event->node;
  *asked = inquire(event, where, nullptr, BY_EXPERIMENT);
  for (int i = 0; i < node->input_count; i++) {
    if (node->op->flags & (WEIR_OP_STATEFUL | WEIR_OP_ASYNC) ||
        has_dtype(event->inputs[i].tensor, WEIR_TYPE(WEIR_VARIANT)))
      asked->how = BY_ANY_ROUTE;
    add_suspects(asked, i, stain_of_input(past, event, where, i));
  }
}

/* The outputs that the kernel computed share one inquiry, which the first bad one opens. */
static stain *follow_output(history *past, const weir_event *event, place where, int output,
                            inquiry *shared) {
  const weir_node *node = event->node;
  const weir_tensor *tensor = event->outputs[output].tensor;
  if (!has_dtype(tensor, WEIR_FLOATS | WEIR_TYPE(WEIR_VARIANT))) return nullptr;
  const bool opaque = !has_dtype(tensor, WEIR_FLOATS);
  /* A list may be changed in place, so its address says nothing. */
  const int repeated =
      opaque && node->op->role == WEIR_ROLE_COMPUTE ? -1 : repeated_input(event, output);
  if (repeated < 0) {
    if (!opaque && !is_bad(tensor)) return nullptr;
    if (!shared->made.node) suspect_inputs(past, event, where, shared);
    shared->made.output = tensor;
    shared->output = output;
    return conclude(shared);
  }
  stain *spots = stain_of_input(past, event, where, repeated);
  if (!spots) return nullptr;
  inquiry asked = inquire(event, where, tensor, BY_POSITION);
  add_suspects(&asked, repeated, spots);
  spots = conclude(&asked);
  inquiry_close(&asked);
  return spots;
}

/* A stateful op whose first input is a handle puts its other inputs there. */
static void follow_write(history *past, const weir_event *event, place where) {
  const weir_node *node = event->node;
  weir_tensor *handle = event->inputs[0].tensor, *value = weir_tensor_variable(handle);
  inquiry asked = inquire(event, where, value ? value : handle, BY_POSITION);
  const weir_token operands[] = {{past->before}, event->inputs[1]};
  if (value) asked.made.inputs = operands;
  asked.updates = past->before;
  for (int i = 1; i < node->input_count; i++)
    add_suspects(&asked, i, stain_of_input(past, event, where, i));
  if (!value && !asked.count) return;
  if (!value || past->before) add_suspects(&asked, 0, stain_held(past, handle));
  store(past, handle, asked.count || is_bad(value) ? conclude(&asked) : nullptr);
  inquiry_close(&asked);
}

static bool writes(const weir_event *event) {
  const weir_node *node = event->node;
  return node->op->flags & WEIR_OP_STATEFUL && node->input_count > 1 &&
         is_handle(event->inputs[0].tensor) &&
         (node->op->inputs[0].reference || !strcmp(node->op->inputs[0].type, "resource"));
}

/* A kernel reads a reference now, and the variable may have changed by the time that it ends. */
static void see_starting(history *past, const weir_event *event, place where) {
  const weir_node *node = event->node;
  if (node->op->role != WEIR_ROLE_COMPUTE) return;
  mark *own = nullptr;
  for (int i = 0; past->objects && i < node->input_count; i++) {
    if (!is_handle(event->inputs[i].tensor) || !find_holding(past, event->inputs[i].tensor))
      continue;
    if (!own) own = mark_add(past, event, where, node->input_count);
    own->stains[i] = stain_held(past, event->inputs[i].tensor);
  }
  if (updates_variable(node)) {
    weir_tensor_release(past->before);
    past->before = weir_tensor_retain(weir_tensor_variable(event->inputs[0].tensor));
  }
}

void stains_see(history *past, const weir_event *event, place where) {
  const weir_node *node = event->node;
  if (event->kind == WEIR_EVENT_STARTING) {
    see_starting(past, event, where);
    return;
  }
  mark *own = nullptr;
  inquiry shared = {};
  for (int i = 0; i < node->output_count; i++) {
    stain *spots = follow_output(past, event, where, i, &shared);
    if (spots && !own) own = mark_add(past, event, where, node->output_count);
    if (spots) own->stains[i] = spots;
  }
  inquiry_close(&shared);
  if (writes(event)) {
    follow_write(past, event, where);
    weir_tensor_release(past->before);
    past->before = nullptr;
  } else if (node->op->flags & WEIR_OP_STATEFUL && node->output_count &&
             is_handle(event->outputs[0].tensor)) {
    see_new_handle(past, event, where);
  }
}
