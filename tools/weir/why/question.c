/* question.c: watches a run for the node in question, and keeps the firing that has most to tell.
 */
#include "why/question.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "narrate.h"

static void forget(firing *old, const weir_node *node) {
  for (int i = 0; i < edge_count(node) + node->output_count; i++)
    weir_tensor_release(old->tokens[i].tensor);
  for (int i = 0; i < MOST_DEATHS; i++) hop_release(old->deaths[i]);
  stain_release(old->spots);
  weir_tensor_release(old->bad);
  place_release(old->where);
  memset(old->tokens, 0, (edge_count(node) + node->output_count) * sizeof *old->tokens);
  *old = (firing){.tokens = old->tokens};
}

/* Of firings that went well it keeps the last, and of the others the first. */
static bool choose(question *asked, fate end, place where) {
  asked->fates[end]++;
  if (end < asked->chosen.end || (end == asked->chosen.end && end > LIVE)) return false;
  forget(&asked->chosen, asked->node);
  asked->chosen.end = end;
  asked->chosen.where = place_retain(where);
  return true;
}

static void copy_event(question *asked, const weir_event *event) {
  firing *kept = &asked->chosen;
  const weir_node *node = asked->node;
  const int edges = edge_count(node), most = node->op->role == WEIR_ROLE_MERGE ? MOST_DEATHS : 1;
  kept->event = (weir_event){event->kind, &kept->where, node, kept->tokens, kept->tokens + edges};
  for (int i = 0; i < edges + (event->outputs ? node->output_count : 0); i++) {
    weir_token *token = &kept->tokens[i];
    *token = i < edges ? event->inputs[i] : event->outputs[i - edges];
    /* A kernel may have changed the variable that it was given. */
    if (i >= edges || node->op->role != WEIR_ROLE_COMPUTE)
      token->tensor = value_behind(token->tensor);
    weir_tensor_retain(token->tensor);
  }
  if (!event->outputs) kept->event.outputs = nullptr;
  const int causes = node->op->role == WEIR_ROLE_MERGE ? node->input_count : edges;
  for (int i = 0, count = 0; event->kind == WEIR_EVENT_DEAD && i < causes && count < most; i++)
    if (event->inputs[i].state == WEIR_DEAD)
      kept->deaths[count++] = death_of(&asked->past, event, kept->where, i);
}

/* The bad value that the question is about: what a guard refused, what the node gave, or else what
 * it left in a variable. */
static stain *find_stain(question *asked, const weir_event *event, place where, weir_tensor **bad) {
  const weir_node *node = asked->node;
  *bad = node->input_count ? value_behind(event->inputs[0].tensor) : nullptr;
  if (event->error && !event->outputs ? strstr(node->op->name, "CheckNumerics") != nullptr
                                      : event->kind != WEIR_EVENT_DEAD && !node->output_count &&
                                            *bad && *bad != event->inputs[0].tensor)
    return stain_of_input(&asked->past, event, where, 0);
  for (int i = 0; event->outputs && i < node->output_count; i++) {
    if ((!asked->whole && i != asked->edge.output) || !(WEIR_TYPE(node->dtypes[i]) & WEIR_FLOATS))
      continue;
    stain *spots = stain_of_output(&asked->past, event, i);
    *bad = value_behind(event->outputs[i].tensor);
    if (spots) return spots;
  }
  return nullptr;
}

static void consider(question *asked, const weir_event *event, place where) {
  weir_tensor *bad;
  stain *spots = find_stain(asked, event, where, &bad);
  const bool dead =
      event->kind == WEIR_EVENT_DEAD ||
      (event->outputs && !asked->whole && event->outputs[asked->edge.output].state == WEIR_DEAD);
  if (!choose(asked, event->error ? FAILED : dead ? DEAD : spots ? NOT_FINITE : LIVE, where)) {
    stain_release(spots);
    return;
  }
  copy_event(asked, event);
  asked->chosen.spots = spots;
  asked->chosen.bad = weir_tensor_retain(bad);
}

/* Gives the depth of an iteration, or -1 unless it agrees with --iteration. */
static int match(question *asked, const weir_iteration *where) {
  const int depth = where->parent ? match(asked, where->parent) : -1;
  if (!where->parent) return 0;
  if (depth < 0 || depth >= asked->wanted.count) return depth < 0 ? -1 : depth + 1;
  if (where->index >= asked->highest[depth]) asked->highest[depth] = where->index + 1;
  return where->index == asked->wanted.indices[depth] ? depth + 1 : -1;
}

/* An open iteration in which the node has yet to fire. */
typedef struct {
  uint64_t serial;
  place where;
} awaited;

static int compare_awaited(const void *a, const void *b) {
  return ORDER(((const awaited *)a)->serial, ((const awaited *)b)->serial);
}

static void await(question *asked, const weir_event *event, place where) {
  awaited *added = allocate(1, sizeof *added);
  *added = (awaited){event->iteration->serial, where};
  plant(&asked->unanswered, added, compare_awaited);
}

/* Whether the node had yet to fire in the event's iteration. */
static bool settle(question *asked, const weir_event *event) {
  const awaited key = {event->iteration->serial};
  awaited **found = tfind(&key, &asked->unanswered, compare_awaited),
          *old = found ? *found : nullptr;
  if (!old) return false;
  tdelete(&key, &asked->unanswered, compare_awaited);
  free(old);
  return true;
}

static void give_up(const void *found, VISIT visit, void *asked) {
  if (visit == postorder || visit == leaf)
    choose(asked, STALLED, (*(awaited *const *)found)->where);
}

weir_status question_see(weir_run *, const weir_event *event, void *context) {
  question *asked = context;
  if (event->kind == WEIR_EVENT_READY) return WEIR_OK;
  const place where = history_see(&asked->past, event);
  if (event->kind == WEIR_EVENT_ITERATION_BEGUN) {
    if (!strcmp(where.frame, asked->frame) && match(asked, &where) >= 0) await(asked, event, where);
  } else if (event->kind == WEIR_EVENT_ITERATION_ENDED) {
    if (settle(asked, event)) choose(asked, STALLED, where);
    if (!where.parent) twalk_r(asked->unanswered, give_up, asked); /* These could never end. */
  } else if (event->node == asked->node && event->kind != WEIR_EVENT_STARTING &&
             event->kind != WEIR_EVENT_STALLED && settle(asked, event)) {
    consider(asked, event, where);
  }
  return WEIR_OK;
}

void question_open(question *asked, const struct job *job) {
  history_open(&asked->past, job);
  asked->chosen.tokens =
      allocate(edge_count(asked->node) + asked->node->output_count, sizeof(weir_token));
}

void question_close(question *asked) {
  forget(&asked->chosen, asked->node);
  free(asked->chosen.tokens);
  tdestroy(asked->unanswered, free);
  history_close(&asked->past);
}
