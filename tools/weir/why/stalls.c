/* stalls.c: walks back from a node that never fired, to the reason why a token never came.
 *
 * A STALLED event says which input a node lacked. A node that neither fired nor had such an event
 * got nothing at all, so any of its inputs will do. */
#include <stdlib.h>
#include <string.h>

#include "narrate.h"
#include "why/history.h"

static bool has_role(const weir_node *node, weir_role role) { return node->op->role == role; }

/* `tokens` is nullptr if none came. A Merge needs its control inputs, and then a NextIteration in
 * every iteration but the first. */
static int awaited_input(const weir_node *node, const weir_token *tokens, int64_t index) {
  int best = 0, best_rank = 0;
  for (int i = 0; i < edge_count(node); i++) {
    const weir_edge *edge = &node->inputs[i];
    if (edge->output == WEIR_IMMEDIATE || (tokens && tokens[i].state != WEIR_ABSENT)) continue;
    const int rank = !has_role(node, WEIR_ROLE_MERGE) ? 1
                     : i >= node->input_count
                         ? 3
                         : 1 + (has_role(edge->node, WEIR_ROLE_NEXT_ITERATION) == (index > 0));
    if (rank > best_rank) best = i, best_rank = rank;
  }
  return best;
}

void stalls_see(history *past, const weir_event *event, place where) {
  const int awaited = awaited_input(event->node, event->inputs, where.index);
  mark *latest = past->stalls[event->node->index];
  instance_of(past, where)->troubled = true;
  if (latest && !latest->death && latest->where.parent == where.parent &&
      latest->last + 1 == where.index && latest->awaited == awaited)
    latest->last++;
  else
    mark_add(past, event, where, 0)->awaited = awaited;
}

static int awaited_in(const history *past, const weir_node *node, place where) {
  for (const mark *stall = past->stalls[node->index]; stall; stall = stall->next)
    if (!stall->death && stall->where.parent == where.parent && stall->where.index <= where.index &&
        where.index <= stall->last)
      return stall->awaited;
  return awaited_input(node, nullptr, where.index);
}

static const mark *dead_before(const mark *list, place where) {
  while (list &&
         !(list->death && list->where.parent == where.parent && list->where.index < where.index))
    list = list->next;
  return list;
}

static int compare_enters(const void *left, const void *right) {
  const weir_node *a = *(const weir_node *const *)left, *b = *(const weir_node *const *)right;
  const int order = strcmp(frame_entered(a), frame_entered(b));
  return order ? order : ORDER(a->index, b->index);
}

static void gather_enters(history *past) {
  int count;
  const weir_node *nodes = weir_graph_nodes(past->job->graph, &count);
  past->enters = allocate(count, sizeof *past->enters);
  for (const weir_node *node = nodes; node < nodes + count; node++)
    if (has_role(node, WEIR_ROLE_ENTER) && weir_plan_frame(past->job->plan, node))
      past->enters[past->enter_count++] = node;
  qsort(past->enters, past->enter_count, sizeof *past->enters, compare_enters);
}

static const weir_node *missing_enter(history *past, place outer, const char *frame) {
  if (!past->enters) gather_enters(past);
  int at = 0;
  for (int end = past->enter_count; at < end;) {
    const int middle = at + (end - at) / 2;
    if (strcmp(frame_entered(past->enters[middle]), frame) < 0)
      at = middle + 1;
    else
      end = middle;
  }
  for (; at < past->enter_count && !strcmp(frame_entered(past->enters[at]), frame); at++) {
    const weir_node *node = past->enters[at];
    const mark *fired = past->marks[node->index];
    while (fired && !same_place(fired->where, outer)) fired = fired->next;
    if (!fired) return node;
  }
  return nullptr;
}

/* The Enter for want of which a frame, or one within it, never ended. Moves `where` to it. */
static const weir_node *blocking_enter(history *past, place *where, const char *frame) {
  for (const weir_node *enter;;) {
    if ((enter = missing_enter(past, *where, frame))) return enter;
    const instance *entered = instance_find(past, *where, frame);
    const instance *inner = entered ? entered->open : nullptr;
    while (inner && inner->ended == inner->begun) inner = inner->next;
    if (!inner) return nullptr;
    *where = inner->outer;
    frame = inner->frame;
  }
}

static void extend(hop **trail, hop added) {
  hop *longer = hop_after(*trail, added);
  hop_release(*trail);
  *trail = longer;
}

/* Given a node whose token never reached `where`, finds one that never fired and moves `where` to
 * it. Gives nullptr if the walk ends here. */
static const weir_node *step_back(history *past, const weir_node *sender, place *where,
                                  hop **trail) {
  if (has_role(sender, WEIR_ROLE_ENTER)) {
    if (where->index && !weir_node_attr(sender, "is_constant")->flag) return nullptr;
    *where = instance_of(past, *where)->outer;
  } else if (has_role(sender, WEIR_ROLE_NEXT_ITERATION)) {
    if (!where->index || dead_before(past->marks[sender->index], *where) ||
        dead_before(past->stalls[sender->index], *where))
      return nullptr;
    where->index--;
  } else if (has_role(sender, WEIR_ROLE_EXIT)) {
    const char *frame = weir_plan_frame(past->job->plan, sender);
    const instance *entered = instance_find(past, *where, frame);
    if (!entered || entered->ended < entered->begun) {
      extend(trail, (hop){HOP_UNENTERED, sender, *where});
      return blocking_enter(past, where, frame);
    }
    *where = place_in(entered, entered->begun - 1);
  }
  return sender;
}

static void tell_cause(const history *past, const weir_node *sender, place where) {
  if (has_role(sender, WEIR_ROLE_ENTER)) {
    tell(
        "$N is an Enter, which delivers to iteration 0 only. To send its value to every "
        "iteration,\ngive it the attribute \"is_constant\": true.\n",
        sender);
    return;
  }
  const mark *dead = dead_before(past->marks[sender->index], where);
  if (!dead) dead = dead_before(past->stalls[sender->index], where);
  if (!dead) {
    tell("$N is a NextIteration, which has nothing for iteration 0.\n", sender);
    return;
  }
  tell(
      "$N was dead in iteration $n, and a dead NextIteration sends nothing. Another one was "
      "live,\nso the loop went on without this variable. It was dead for this reason:\n",
      sender, dead->where.index);
  tell_trail(dead->death, where);
}

void tell_stall(history *past, const weir_node *node, place where) {
  const place from = where;
  const weir_node *sender = nullptr;
  hop *trail = nullptr;
  while (node) {
    const int awaited = awaited_in(past, node, where);
    extend(&trail, (hop){HOP_WAITS, node, where, .detail = awaited});
    sender = node->inputs[awaited].node;
    node = step_back(past, sender, &where, &trail);
  }
  tell_trail(trail, from);
  if (sender && !has_role(sender, WEIR_ROLE_EXIT)) tell_cause(past, sender, where);
  hop_release(trail);
}

/* The first iteration of `frame`, or else where to look for the Enter that it lacks. */
static const weir_node *descend(history *past, const char *frame, place *where) {
  const char *outer = weir_plan_parent_frame(past->job->plan, frame);
  const weir_node *enter = *outer ? descend(past, outer, where) : nullptr;
  if (enter || strcmp(where->frame, outer) != 0) return enter;
  const instance *entered = instance_find(past, *where, frame);
  if (!entered) return missing_enter(past, *where, frame);
  *where = place_in(entered, 0);
  return nullptr;
}

void tell_unentered(history *past, const char *frame) {
  place where = {.frame = ""};
  const weir_node *enter = descend(past, frame, &where);
  if (enter) tell_stall(past, enter, where);
}
