/* tell.c: a trail as sentences, one a line, shortened so that it can be taken in at a glance. */
#include <stdarg.h>
#include <stdlib.h>

#include "narrate.h"
#include "why/history.h"

enum { LINES_AT_EACH_END = 6, MOST_NAMES = 5, MOST_ORIGINS = 4 };

void tell(const char *words, ...) {
  va_list items;
  va_start(items, words);
  say_list(&(voice){stdout, '\'', .bold = true}, words, items);
  va_end(items);
}

static const char *name_kinds(unsigned kinds) {
  static const char *const names[] = {
      "",     "NaN",          "-Inf",          "NaN and -Inf",
      "+Inf", "NaN and +Inf", "-Inf and +Inf", "NaN, -Inf and +Inf"};
  return names[kinds / WEIR_CHECK_NAN];
}

static void tell_switch(const hop *at) {
  const weir_node *node = at->node;
  const weir_edge *predicate = &node->inputs[1];
  const char *side = switch_side(node, (int)at->detail);
  if (side)
    tell("$O sends dead to its $t output, because its predicate", node,
         switch_side(node, !at->detail));
  else
    tell("$O sends dead to every output but $n, because its index", node,
         at->detail < 0 || at->detail >= node->output_count ? node->output_count - 1 : at->detail);
  if (predicate->output != WEIR_IMMEDIATE) tell(" $E", predicate);
  if (side)
    tell(" is $t", side);
  else
    tell(" is $n", at->detail);
}

/* "log(0) at [2] is -inf", or without inputs "nan at [2]". */
static void tell_element(const evidence *shown, int64_t element) {
  if (shown->made.inputs) {
    put_origin(stdout, &shown->made, element);
    tell(" is ");
  }
  (shown->made.inputs ? put_element : put_given)(stdout, shown->made.output, element);
}

static void tell_carried(const hop *at, const lineage *past) {
  const weir_node *node = at->node;
  if (at->shown && past->turner == at->serial) {
    tell("$O turns it into NaN: ", node);
    tell_element(at->shown, past->turned);
  } else if (node->op->role == WEIR_ROLE_NEXT_ITERATION) {
    tell("$O carries it on to iteration $n", node, at->where.index + 1);
  } else {
    tell(!at->previous || at->kinds & at->previous->kinds ? "$O passes it on"
                                                          : "$O passes it on as $t",
         node, name_kinds(at->kinds));
  }
}

static void tell_birth(const hop *at, int64_t element) {
  const weir_edge fed = {.node = at->node, .output = (int)at->detail};
  const bool rounded = overflow_at(at->shown->made.output, element) != 0;
  if (at->kind == HOP_FED)
    tell(rounded ? "$E is fed " : "$E is fed with it: ", &fed);
  else if (at->kind == HOP_WRITTEN)
    tell(rounded ? "$O has " : "$O has it written in the graph: ", at->node);
  else if (at->kind == HOP_HELD)
    tell("$O holds it from before the run, through \"init\": ", at->node);
  else
    tell("$O makes it: ", at->node);
  tell_element(at->shown, element);
}

static void tell_hop(const hop *at, const lineage *past) {
  const weir_node *node = at->node;
  if (at->shown && !at->previous) {
    tell_birth(at, past->born);
    return;
  }
  switch (at->kind) {
    case HOP_SWITCHED: tell_switch(at); break;
    case HOP_FED:
      tell("$E is fed dead", &(weir_edge){.node = node, .output = (int)at->detail});
      break;
    case HOP_CARRIED: tell_carried(at, past); break;
    case HOP_WAITS: tell("$O waits for $E", node, &node->inputs[at->detail]); break;
    case HOP_UNENTERED: tell("$O waits for its loop, which waits for an Enter", node); break;
    default:
      tell(node->op->role == WEIR_ROLE_MERGE ? "So $O is dead, as it has no live input"
           : node->op->role == WEIR_ROLE_EXIT
               ? "So $O is dead, and its loop ends without a value for it"
               : "So $O is dead",
           node);
  }
}

static bool follows_gap(const hop *at) {
  return at->previous && at->steps > at->previous->steps + 1;
}

/* Whether a hop has nothing to say but its name. */
static bool only_forwards(const hop *at) {
  const weir_role role = at->node->op->role;
  if (at->kind == HOP_DIED) return role == WEIR_ROLE_FORWARD;
  return at->kind == HOP_CARRIED && role != WEIR_ROLE_COMPUTE && role != WEIR_ROLE_NEXT_ITERATION;
}

/* How many hops share the line that begins with the first. */
static int line_length(const hop *const *hops, int count) {
  int length = 1;
  while (length < count && only_forwards(*hops) && only_forwards(hops[length])) length++;
  return length;
}

static void tell_forwarders(const hop *const *hops, int count) {
  const int named = count > MOST_NAMES ? MOST_NAMES - 2 : count - 1;
  if (hops[0]->kind == HOP_DIED) tell("So ");
  for (int i = 0; i < named; i++) tell(i ? ", $N" : "$N", hops[i]->node);
  if (count > MOST_NAMES) tell(", $n more", (int64_t)count - named - 1);
  tell(hops[0]->kind == HOP_DIED ? " and $N are dead" : " and $N forward it",
       hops[count - 1]->node);
}

/* Names the iteration whenever the story comes to another. */
static void tell_line(const hop *const *hops, int count, place *from, const lineage *past) {
  const hop *first = hops[0];
  if (follows_gap(first))
    tell("  ... and so round the loop, for $n more steps ...\n",
         first->steps - first->previous->steps - 1);
  if (first->kind != HOP_FED && count == 1 && !same_place(first->where, *from)) {
    tell(first->where.parent ? "In $W:\n" : "Outside any loop:\n", &first->where);
    *from = first->where;
  }
  tell("  ");
  if (count > 1)
    tell_forwarders(hops, count);
  else
    tell_hop(first, past);
  tell(".\n");
}

/* `past` is that of the element to quote, if the trail is of bad ones. */
static void tell_path(const hop *trail, place from, const lineage *past) {
  int count = 0, lines = 0;
  for (const hop *at = trail; at; at = at->previous) count++;
  const hop **hops = allocate(count, sizeof *hops);
  for (int i = count; i--; trail = trail->previous) hops[i] = trail;
  for (int i = 0; i < count; i += line_length(hops + i, count - i)) lines++;
  const int resume = lines > 2 * LINES_AT_EACH_END + 1 ? lines - LINES_AT_EACH_END : 0;
  for (int i = 0, line = 0, length, told = 0; i < count; i += length, line++) {
    length = line_length(hops + i, count - i);
    if (line >= LINES_AT_EACH_END && line < resume) continue;
    if (told < i) tell("  ... $n more steps ...\n", hops[i - 1]->steps - hops[told - 1]->steps);
    tell_line(hops + i, length, &from, past);
    told = i + length;
  }
  free(hops);
}

void tell_trail(const hop *trail, place from) { tell_path(trail, from, &(lineage){}); }

/* Finds an element of this kind that came by this trail, and one whose birth is known if it can. */
static bool find_example(const stain *spots, int trail, const weir_tensor *tensor, unsigned kind,
                         lineage *past) {
  bool any = false;
  if (!(spots->trails[trail]->kinds & kind)) return false;
  for (int64_t i = 0; i < weir_tensor_count(tensor) && (!any || past->born < 0); i++) {
    if (kind_at(tensor, i) != kind || !stain_covers(spots, trail, i)) continue;
    *past = lineage_of(spots, trail, i);
    any = true;
  }
  return any;
}

/* Picks a likely birth for an element that was lost sight of. Returns whether there was a choice.
 */
static bool guess_birth(const hop *trail, unsigned kind, lineage *past) {
  const evidence *birth = trail->origin->shown;
  past->born = nearest_kind(birth->firsts, past->turner ? WEIR_CHECK_POSITIVE_INF : kind);
  if (kind == WEIR_CHECK_NAN && !past->turner && kind_at(birth->made.output, past->born) != kind)
    for (const hop *at = trail; at->previous; at = at->previous)
      if (at->shown)
        *past = (lineage){past->born, at->serial, nearest_kind(at->shown->firsts, kind)};
  return birth->count > 1;
}

void tell_stain(const stain *spots, const weir_tensor *tensor) {
  unsigned told[MAX_TRAILS] = {}, explained = 0; /* Kinds, by the first trail from each node. */
  int count = 0;
  for (int i = 0; i < spots->count; i++) {
    const hop *origin = spots->trails[i]->origin;
    int first = 0;
    while (spots->trails[first]->origin->node != origin->node) first++;
    for (unsigned kind = WEIR_CHECK_NAN; kind & WEIR_CHECK_ABNORMAL; kind <<= 1) {
      lineage past;
      if (told[first] & kind || !find_example(spots, i, tensor, kind, &past)) continue;
      const bool in_full = ++count <= MOST_ORIGINS || !(explained & kind);
      if (!in_full && told[first]) continue;
      const bool guessed = past.born < 0 && guess_birth(spots->trails[i], kind, &past);
      told[first] |= kind;
      explained |= kind;
      tell("$t $t born at $N", count == 1 ? "It" : "More", spots->vague ? "may have been" : "was",
           origin->node);
      tell(origin->where.parent ? ", in $W" : "", &origin->where);
      tell(in_full ? ":\n" : ".\n");
      if (in_full) tell_path(spots->trails[i], origin->where, &past);
      if (in_full && guessed)
        tell("  That is one of $n bad elements born there. Which of them came here is not known.\n",
             origin->shown->count);
    }
  }
  if (spots->vague)
    tell(
        "On the way it was kept with other bad values, which could not all be told apart. So it\n"
        "may come from only some of these places, or from a later birth.\n");
}
