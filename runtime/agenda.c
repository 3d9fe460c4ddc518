/* agenda.c: the ready nodes, and the policies that pick the next.
 *
 * The default picks the earliest, which is the order of the cursor: so what an observer sees is
 * what an unobserved run does. For that the agenda is a heap. For a host's `choose` it is sorted,
 * and for the random schedule it has no order. */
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

weir_status weir_agenda_add(weir_walker *walker, weir_item item) {
  const bool sorted = walker->options->choose;
  WEIR_PUSH(&walker->agenda, item);
  if (!sorted && walker->options->schedule == WEIR_SCHEDULE_RANDOM) return WEIR_OK;
  weir_item *items = walker->agenda.items;
  int at = walker->agenda.count - 1;
  for (int above; at; at = above) {
    above = sorted ? at - 1 : (at - 1) / 2;
    if (!is_earlier(walker, item, items[above])) break;
    items[at] = items[above];
  }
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
  weir_item *items = walker->agenda.items;
  const int count = walker->agenda.count;
  walker->choices.count = 0;
  for (int i = 0; i < count; i++)
    WEIR_PUSH(&walker->choices, weir_event_of(walker, WEIR_EVENT_READY, items[i].round,
                                              weir_node_of_item(walker, items[i])));
  int choice = 0;
  WEIR_TRY(
      walker->options->choose(walker->choices.items, count, &choice, walker->options->context));
  if (choice < 0 || choice >= count)
    return WEIR_INVALID("choice %d is not among the %d ready nodes", choice, count);
  *item = items[choice];
  memmove(items + choice, items + choice + 1, (--walker->agenda.count - choice) * sizeof *items);
  return WEIR_OK;
}

weir_status weir_agenda_take(weir_walker *walker, weir_item *item) {
  if (walker->options->choose) return take_chosen(walker, item);
  const bool random = walker->options->schedule == WEIR_SCHEDULE_RANDOM;
  *item = random ? take_random(walker) : take_earliest(walker);
  return WEIR_OK;
}
