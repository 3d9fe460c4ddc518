/* tell.c: a trail as sentences, one a line, shortened so that it can be taken in at a glance. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "narrate.h"
#include "why/history.h"

enum { LINES_AT_EACH_END = 6, MOST_NAMES = 5, MOST_ORIGINS = 4 };

static void tell_edge(const weir_edge *edge) {
  const char *quote = edge->output == WEIR_IMMEDIATE ? "" : "'";
  printf("%s%s", quote, paint(stdout, BOLD));
  put_source(stdout, edge);
  printf("%s%s", paint(stdout, PLAIN), quote);
}

static void tell_node(const weir_node *node, bool with_op) {
  printf("'%s", paint(stdout, BOLD));
  put_text(stdout, node->name);
  printf(with_op ? "%s' (%s)" : "%s'", paint(stdout, PLAIN), node->op->name);
}

void tell(const char *words, ...) {
  va_list items;
  va_start(items, words);
  for (; *words; words++) {
    switch (*words == '$' ? *++words : 0) {
      case 'N':
      case 'O': tell_node(va_arg(items, const weir_node *), *words == 'O'); break;
      case 'E': tell_edge(va_arg(items, const weir_edge *)); break;
      case 'W': put_iteration(stdout, va_arg(items, const place *)); break;
      case 'V': put_value(stdout, va_arg(items, const weir_token *)); break;
      case 't': put_text(stdout, va_arg(items, const char *)); break;
      case 'n': printf("%" PRId64, va_arg(items, int64_t)); break;
      default: putchar(*words);
    }
  }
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

static void tell_carried(const hop *at) {
  const weir_node *node = at->node;
  const char *kinds = name_kinds(at->kinds);
  if (at->words)
    tell("$O turns it into NaN: $t", node, at->words);
  else if (node->op->role == WEIR_ROLE_NEXT_ITERATION)
    tell("$O carries it on to iteration $n", node, at->where.index + 1);
  else if (at->kinds != at->previous->kinds)
    tell("$O passes it on as $t", node, kinds);
  else
    tell("$O passes it on", node);
}

static void tell_hop(const hop *at) {
  const weir_node *node = at->node;
  const weir_edge fed = {.node = node, .output = (int)at->detail};
  const char *words = at->words ? at->words : name_kinds(at->kinds);
  switch (at->kind) {
    case HOP_SWITCHED: tell_switch(at); break;
    case HOP_FED: tell(at->kinds ? "$E is fed with it: $t" : "$E is fed dead", &fed, words); break;
    case HOP_WRITTEN: tell("$O has it written in the graph: $t", node, words); break;
    case HOP_HELD:
      tell("$O holds it from before the run, through \"init\": $t", node, words);
      break;
    case HOP_MADE: tell("$O makes it: $t", node, words); break;
    case HOP_CARRIED: tell_carried(at); break;
    case HOP_WAITS: tell("$O waits for $E", node, &node->inputs[at->detail]); break;
    case HOP_UNENTERED: tell("$O waits for its loop, which waits for an Enter", node); break;
    case HOP_DIED:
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
static void tell_line(const hop *const *hops, int count, place *from) {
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
    tell_hop(first);
  tell(".\n");
}

void tell_trail(const hop *trail, place from) {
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
    tell_line(hops + i, length, &from);
    told = i + length;
  }
  free(hops);
}

void tell_stain(const stain *spots) {
  const weir_node *told[MAX_TRAILS];
  int count = 0;
  for (int i = 0; i < spots->count; i++) {
    const hop *origin = spots->trails[i]->origin;
    int earlier = 0;
    while (earlier < count && told[earlier] != origin->node) earlier++;
    if (earlier < count) continue;
    told[count++] = origin->node;
    tell(count == 1 ? "It was born at $N" : "More was born at $N", origin->node);
    tell(origin->where.parent ? ", in $W" : "", &origin->where);
    tell(count > MOST_ORIGINS ? ".\n" : ":\n");
    if (count <= MOST_ORIGINS) tell_trail(spots->trails[i], origin->where);
  }
  if (spots->vague)
    tell(
        "On the way it was kept with other bad values, which could not all be told apart. So it\n"
        "may come from only some of these places, or from a later birth.\n");
}
