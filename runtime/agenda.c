/* agenda.c: the ready nodes, and the policies that pick the next.
 *
 * The default picks the earliest, which is the order of the cursor: so what an observer sees is
 * what an unobserved run does. For that the agenda is a heap. For a chooser or a replay it is
 * sorted, and for the random schedule it has no order. */
#include "runtime/ready.h"

/* A step inside a frame stands where that frame does in its parent. */
static bool is_earlier(const weir_walker *walker, weir_item a, weir_item b) {
  while (a.round->instance != b.round->instance) {
    const weir_frame *a_frame = weir_frame_of_round(walker, a.round);
    const weir_frame *b_frame = weir_frame_of_round(walker, b.round);
    if (a_frame->depth >= b_frame->depth)
      a = (weir_item){a.round->instance->parent, a_frame->position};
    else
      b = (weir_item){b.round->instance->parent, b_frame->position};
  }
  if (a.round != b.round) return a.round->iteration.index < b.round->iteration.index;
  return a.position < b.position;
}

static weir_item item_of(const weir_walker *walker, const weir_event *ready) {
  return (weir_item){(weir_round *)ready->iteration,
                     walker->outline->position_of[ready->node->index]};
}

static weir_event *first_choice(const weir_walker *walker) {
  return walker->choices.items + walker->choices.count - walker->ready_count;
}

/* Nodes are mostly taken from the front, which leaves room there for those that come next. */
static weir_status add_choice(weir_walker *walker, weir_item item) {
  const int count = walker->ready_count;
  WEIR_TRY(WEIR_ROOM(&walker->choices));
  weir_event *choices = first_choice(walker);
  int at = 0;
  for (int end = count; at < end;) {
    const int middle = at + (end - at) / 2;
    if (is_earlier(walker, item, item_of(walker, &choices[middle])))
      end = middle;
    else
      at = middle + 1;
  }
  if (choices > walker->choices.items && at <= count / 2) {
    memmove(choices - 1, choices, at * sizeof *choices);
    choices--;
  } else {
    memmove(choices + at + 1, choices + at, (count - at) * sizeof *choices);
    walker->choices.count++;
  }
  choices[at] =
      weir_event_of(walker, WEIR_EVENT_READY, item.round, weir_node_of_item(walker, item));
  walker->ready_count++;
  return WEIR_OK;
}

weir_status weir_agenda_add(weir_walker *walker, weir_item item) {
  if (weir_is_steered(walker->options)) return add_choice(walker, item);
  WEIR_PUSH(&walker->agenda, item);
  int at = walker->ready_count++;
  if (walker->options->schedule == WEIR_SCHEDULE_RANDOM) return WEIR_OK;
  weir_item *items = walker->agenda.items;
  for (; at && is_earlier(walker, item, items[(at - 1) / 2]); at = (at - 1) / 2)
    items[at] = items[(at - 1) / 2];
  items[at] = item;
  return WEIR_OK;
}

static weir_item take_earliest(weir_walker *walker) {
  weir_item *items = walker->agenda.items;
  const int count = --walker->agenda.count;
  const weir_item earliest = items[0], last = items[count];
  int at = 0;
  for (int below; (below = 2 * at + 1) < count; at = below) {
    below += below + 1 < count && is_earlier(walker, items[below + 1], items[below]);
    if (!is_earlier(walker, items[below], last)) break;
    items[at] = items[below];
  }
  items[at] = last;
  return earliest;
}

static weir_item take_random(weir_walker *walker) {
  /* SplitMix64, so that a seed means the same on every machine. */
  uint64_t bits = walker->random += 0x9E3779B97F4A7C15U;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
  weir_item *place = &walker->agenda.items[(bits ^ bits >> 31) % walker->agenda.count];
  const weir_item item = *place;
  *place = walker->agenda.items[--walker->agenda.count];
  return item;
}

static weir_status take_chosen(weir_walker *walker, weir_item *item) {
  const weir_options *options = walker->options;
  weir_event *choices = first_choice(walker);
  const int count = walker->ready_count;
  weir_move move = {};
  WEIR_TRY(options->replay ? weir_replay_next(&walker->replay, count, &move)
                           : options->choose(choices, count, &move.choice, options->context));
  if (move.choice < 0 || move.choice >= count)
    return WEIR_INVALID("choice %d is not among the %d ready nodes", move.choice, count);
  *item = move.sets_aside ? (weir_item){} : item_of(walker, &choices[move.choice]);
  walker->abandoned |= move.sets_aside;
  memmove(choices + 1, choices, move.choice * sizeof *choices);
  walker->ready_count--;
  /* Keeps a long run from creeping through memory. */
  if (walker->choices.count > 2 * walker->ready_count + 1024) {
    memmove(walker->choices.items, choices + 1, walker->ready_count * sizeof *choices);
    walker->choices.count = walker->ready_count;
  }
  return WEIR_OK;
}

weir_status weir_agenda_take(weir_walker *walker, weir_item *item) {
  if (weir_is_steered(walker->options)) return take_chosen(walker, item);
  const bool random = walker->options->schedule == WEIR_SCHEDULE_RANDOM;
  *item = random ? take_random(walker) : take_earliest(walker);
  walker->ready_count--;
  return WEIR_OK;
}
