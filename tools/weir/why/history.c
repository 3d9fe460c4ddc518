/* history.c: places, trails and marks, and the trails of dead tokens.
 *
 * A token names the firing that sent it. That firing leaves a mark if there is something to tell,
 * and the mark goes once the iteration that got the token has ended. */
#include "why/history.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "narrate.h"

enum { NEAR_JUNCTIONS = 32 };

void *allocate(size_t count, size_t size) { return needed(calloc(count ? count : 1, size)); }

void plant(void **tree, void *item, int (*compare)(const void *, const void *)) {
  needed(tsearch(item, tree, compare));
}

/* ---- Places ---- */

instance *instance_of(history *past, place where) {
  return where.parent ? (instance *)where.parent : &past->root;
}

place place_in(const instance *entered, int64_t index) {
  return (place){&entered->outer, entered->frame, index};
}

bool same_place(place a, place b) { return a.parent == b.parent && a.index == b.index; }

place place_retain(place where) {
  if (where.parent) ((instance *)where.parent)->references++;
  return where;
}

void place_release(place where) {
  for (instance *entered; (entered = (instance *)where.parent) && !--entered->references;) {
    where = entered->outer;
    free(entered);
  }
}

static int compare_instances(const void *left, const void *right) {
  const instance *a = left, *b = right;
  if (a->outer.parent != b->outer.parent)
    return ORDER((uintptr_t)a->outer.parent, (uintptr_t)b->outer.parent);
  if (a->outer.index != b->outer.index) return ORDER(a->outer.index, b->outer.index);
  return a->frame == b->frame ? 0 : strcmp(a->frame, b->frame);
}

instance *instance_find(const history *past, place outer, const char *frame) {
  instance **found = tfind(&(instance){outer, frame}, &past->instances, compare_instances);
  return found ? *found : nullptr;
}

static void instance_release(void *entered) { place_release(place_in(entered, 0)); }

/* Makes the instance when it first comes up. The library limits how deep frames nest. */
static place locate(history *past, const weir_iteration *iteration) {
  if (!iteration->parent) return *iteration;
  if (iteration->serial == past->latest_serial) return past->latest;
  const place outer = locate(past, iteration->parent);
  instance *around = instance_of(past, outer);
  instance *entered = instance_find(past, outer, iteration->frame);
  if (!entered) {
    entered = allocate(1, sizeof *entered);
    *entered = (instance){place_retain(outer), iteration->frame, 1, .next = around->open};
    plant(&past->instances, around->open = entered, compare_instances);
    around->patience--;
  }
  past->latest_serial = iteration->serial;
  return past->latest = place_in(entered, iteration->index);
}

/* In a sound loop every node fires in every iteration, live or dead. */
static void end_iteration(history *past, instance *outer) {
  if (++outer->ended < outer->begun && outer->patience >= 0) return;
  outer->patience = 0;
  for (instance **link = &outer->open, *inner; (inner = *link);) {
    if (inner->outer.index >= outer->ended || inner->ended < inner->begun) {
      link = &inner->next;
      outer->patience++;
      continue;
    }
    *link = inner->next;
    if (inner->troubled || inner->firings != inner->begun * inner->first_firings) {
      outer->troubled = true;
    } else {
      tdelete(inner, &past->instances, compare_instances);
      instance_release(inner);
    }
  }
}

/* ---- Trails ---- */

static hop *hop_retain(hop *trail) {
  if (trail) trail->references++;
  return trail;
}

void hop_release(hop *trail) {
  for (hop *previous; trail && !--trail->references; trail = previous) {
    previous = trail->previous;
    place_release(trail->where);
    evidence_free(trail->shown);
    free(trail);
  }
}

/* Every cycle has a NextIteration or a stateful op. */
static bool is_junction(const weir_node *node) {
  return node->op->role == WEIR_ROLE_NEXT_ITERATION || node->op->flags & WEIR_OP_STATEFUL;
}

/* At a junction a trail goes back to its earlier visit. It looks far back only each time that it
 * has doubled, or else a long row of junctions would take quadratic time. */
static hop *cut_cycle(hop *trail, const weir_node *node) {
  if (!trail || !is_junction(node)) return trail;
  int64_t left = trail->junctions & (trail->junctions - 1) ? NEAR_JUNCTIONS : trail->junctions;
  for (hop *visit = trail->junction; visit && left--;
       visit = visit->previous ? visit->previous->junction : nullptr)
    if (visit->node == node)
      return visit->previous && visit->previous->node == node ? visit->previous : visit;
  return trail;
}

hop *hop_after(hop *previous, hop added) {
  hop *last = allocate(1, sizeof *last);
  *last = added;
  place_retain(last->where);
  last->references = 1;
  last->origin = previous ? previous->origin : last;
  last->steps = previous ? previous->steps + 1 : 0;
  last->previous = hop_retain(added.kind == HOP_DIED ? previous : cut_cycle(previous, added.node));
  if (!added.where.parent) return last;
  const bool joins = is_junction(added.node);
  last->junction = joins ? last : previous ? last->previous->junction : nullptr;
  last->junctions = joins + (previous ? last->previous->junctions : 0);
  return last;
}

/* ---- Marks ---- */

static int compare_marks(const void *left, const void *right) {
  const mark *a = left, *b = right;
  return a->serial == b->serial ? ORDER(a->kind, b->kind) : ORDER(a->serial, b->serial);
}

static void mark_free(void *freed) {
  mark *old = freed;
  for (int i = 0; i < old->stain_count; i++) stain_release(old->stains[i]);
  hop_release(old->death);
  place_release(old->where);
  free(old);
}

static bool is_spent(history *past, const weir_node *node, const mark *old) {
  const instance *entered = instance_of(past, old->where);
  const bool live = old->kind == WEIR_EVENT_FIRED, last = entered->begun == old->where.index + 1;
  if (node->op->role == WEIR_ROLE_EXIT && (live || last))
    return instance_of(past, entered->outer)->ended > entered->outer.index;
  return entered->ended > old->where.index + (live && node->op->role == WEIR_ROLE_NEXT_ITERATION);
}

/* A NextIteration that was dead while its loop went on is the cause of a stall. */
static void sweep(history *past, const weir_node *node) {
  for (mark **link = &past->marks[node->index], *old; (old = *link);) {
    if (!is_spent(past, node, old)) {
      link = &old->next;
      past->patience[node->index]++;
      continue;
    }
    *link = old->next;
    tdelete(old, &past->firings, compare_marks);
    const mark *latest = past->stalls[node->index];
    if (node->op->role == WEIR_ROLE_NEXT_ITERATION && old->death &&
        instance_of(past, old->where)->begun > old->where.index + 1 &&
        !(latest && latest->death && latest->where.parent == old->where.parent)) {
      old->next = past->stalls[node->index];
      past->stalls[node->index] = old;
    } else {
      mark_free(old);
    }
  }
}

mark *mark_add(history *past, const weir_event *event, place where, int stain_count) {
  mark **first =
      &(event->kind == WEIR_EVENT_STALLED ? past->stalls : past->marks)[event->node->index];
  if (past->patience[event->node->index])
    past->patience[event->node->index]--;
  else
    sweep(past, event->node);
  mark *added = allocate(1, sizeof *added + stain_count * sizeof(stain *));
  *added = (mark){event->kind, place_retain(where), event->serial,
                  where.index, .next = *first,      .stain_count = stain_count};
  if (event->kind != WEIR_EVENT_STALLED) plant(&past->firings, added, compare_marks);
  return *first = added;
}

mark *mark_find(const history *past, const weir_node *node, weir_event_kind kind, uint64_t serial) {
  mark *latest = past->marks[node->index];
  if (!latest || (latest->serial == serial && latest->kind == kind)) return latest;
  mark **found = tfind(&(mark){kind, .serial = serial}, &past->firings, compare_marks);
  return found ? *found : nullptr;
}

/* ---- Dead tokens ---- */

hop *death_of(const history *past, const weir_event *event, place where, int input) {
  const weir_edge *edge = &event->node->inputs[input];
  const uint64_t source = event->inputs[input].source;
  if (!source) return hop_after(nullptr, (hop){HOP_FED, edge->node, where, .detail = edge->output});
  const mark *sender = mark_find(past, edge->node, WEIR_EVENT_DEAD, source);
  if (!sender) sender = mark_find(past, edge->node, WEIR_EVENT_FIRED, source);
  return hop_retain(sender->death);
}

static void see_dead(history *past, const weir_event *event, place where) {
  int input = 0;
  while (event->inputs[input].state != WEIR_DEAD) input++;
  hop *cause = death_of(past, event, where, input);
  mark_add(past, event, where, 0)->death = hop_after(cause, (hop){HOP_DIED, event->node, where});
  hop_release(cause);
}

static void see_fired(history *past, const weir_event *event, place where) {
  const weir_node *node = event->node;
  stains_see(past, event, where);
  /* An Enter leaves a mark so that the one that a frame lacks can be found. */
  if (node->op->role != WEIR_ROLE_SWITCH && node->op->role != WEIR_ROLE_ENTER) return;
  mark *own = mark_find(past, node, event->kind, event->serial);
  if (!own) own = mark_add(past, event, where, 0);
  if (node->op->role == WEIR_ROLE_ENTER) return;
  const int64_t value = (int64_t)weir_tensor_number(value_behind(event->inputs[1].tensor), 0);
  own->death = hop_after(nullptr, (hop){HOP_SWITCHED, node, where, .detail = value});
}

/* A watcher may have refused what it made. */
static void see_failed(history *past, weir_event event, place where) {
  event.kind = WEIR_EVENT_FIRED;
  if (event.outputs) stains_see(past, &event, where);
}

place history_see(history *past, const weir_event *event) {
  const place where = locate(past, event->iteration);
  instance *entered = instance_of(past, where);
  if (event->kind == WEIR_EVENT_FIRED || event->kind == WEIR_EVENT_DEAD) {
    entered->firings++;
    entered->first_firings += !where.index;
  }
  switch (event->kind) {
    case WEIR_EVENT_ITERATION_BEGUN: entered->begun++; break;
    case WEIR_EVENT_ITERATION_ENDED: end_iteration(past, entered); break;
    case WEIR_EVENT_STARTING: stains_see(past, event, where); break;
    case WEIR_EVENT_FIRED: see_fired(past, event, where); break;
    case WEIR_EVENT_FAILED: see_failed(past, *event, where); break;
    case WEIR_EVENT_DEAD: see_dead(past, event, where); break;
    case WEIR_EVENT_STALLED: stalls_see(past, event, where); break;
    default: break;
  }
  return where;
}

void history_open(history *past, const struct job *job) {
  int count;
  weir_graph_nodes(job->graph, &count);
  *past = (history){job, .marks = allocate(2 * (size_t)count, sizeof *past->marks)};
  past->stalls = past->marks + count;
  past->patience = allocate(count, sizeof *past->patience);
}

void history_close(history *past) {
  for (ptrdiff_t i = 0; i < past->stalls - past->marks; i++) {
    for (mark *old = past->stalls[i], *next; old; old = next) {
      next = old->next;
      mark_free(old);
    }
  }
  tdestroy(past->firings, mark_free);
  stains_close(past);
  tdestroy(past->instances, instance_release);
  free(past->marks);
  free(past->patience);
  free(past->enters);
}
