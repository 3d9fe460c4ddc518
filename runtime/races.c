#include "runtime/races.h"

enum { PATIENCE_PER_FIRING = 200 };

typedef struct weir_firing {
  const weir_node *node;
  const weir_iteration *iteration; /* A copy that lasts, with its parents. */
  int first_cause, cause_count;
  int sought;   /* The firing that the latest search through here was for. */
  bool follows; /* Whether it found that this comes after it. */
} firing;

/* The latest write to one place, and the reads since. */
typedef struct weir_history {
  int write;
  weir_int_list reads;
} history;

static void mark(weir_races *races, const weir_node *a, const weir_node *b) {
  uint64_t *own = races->own, either = own[a->index] | own[b->index];
  if (own[a->index] & own[b->index]) return;
  /* Races that share a bit are explored together, which is slower but no less right. */
  const uint64_t bit = either ? either & -either : 1ULL << races->bits_used++ % 64;
  own[a->index] |= bit;
  own[b->index] |= bit;
  races->grew = true;
}

void weir_races_contest(weir_races *races, const weir_node *merge) {
  if (races->contested[merge->index]) return;
  races->contested[merge->index] = true;
  mark(races, merge, merge);
  for (int i = 0; i < merge->input_count; i++)
    if (weir_producer(races->outline, &merge->inputs[i])) mark(races, merge, merge->inputs[i].node);
}

/* Whether parallel_iterations alone ends one iteration before the other begins. */
static bool are_kept_apart(const weir_races *races, const weir_iteration *a,
                           const weir_iteration *b) {
  const weir_outline *outline = races->outline;
  for (; a->parent; a = a->parent)
    for (const weir_iteration *other = b; other->parent; other = other->parent) {
      if (other->parent != a->parent || other->frame != a->frame) continue;
      const int frame = weir_table_get(&outline->frame_names, a->frame, strlen(a->frame));
      if (other->index - a->index >= outline->frames.items[frame].parallel_iterations) return true;
    }
  return false;
}

/* Whether one firing must come after another. When in doubt it says no, which costs only runs. */
static weir_status follows(weir_races *races, int later, int earlier, bool *answer) {
  firing *all = races->firings.items;
  weir_int_list *stack = &races->stack;
  stack->count = 0;
  *answer = false;
  WEIR_PUSH(stack, later);
  while (stack->count && !*answer && --races->patience > 0) {
    firing *top = &all[stack->items[stack->count - 1]];
    top->sought = earlier;
    top->follows = false;
    *answer = are_kept_apart(races, all[earlier].iteration, top->iteration);
    int next = 0;
    for (int i = 0; i < top->cause_count; i++) {
      const int cause = races->causes.items[top->first_cause + i];
      *answer |= cause == earlier || (all[cause].sought == earlier && all[cause].follows);
      if (cause > earlier && all[cause].sought != earlier) next = cause;
    }
    races->patience -= top->cause_count / 16;
    if (!*answer && next) WEIR_PUSH(stack, next);
    if (!*answer && !next) stack->count--;
  }
  for (int i = 0; i < stack->count; i++) all[stack->items[i]].follows = *answer;
  return WEIR_OK;
}

static weir_status check_order(weir_races *races, int earlier) {
  const int latest = races->firings.count - 1;
  const weir_node *a = races->firings.items[latest].node, *b = races->firings.items[earlier].node;
  bool *shares = races->shares_state, ordered;
  if (!earlier || earlier == latest ||
      (shares[a->index] && shares[b->index] && races->own[a->index] & races->own[b->index]))
    return WEIR_OK;
  WEIR_TRY(follows(races, latest, earlier, &ordered));
  if (ordered) return WEIR_OK;
  races->grew = shares[a->index] = shares[b->index] = true;
  mark(races, a, b);
  return WEIR_OK;
}

/* Numbers keys in the order in which they are first seen. */
static weir_status number_of(weir_races *races, weir_table *table, const void *key, size_t size,
                             int *number) {
  if ((*number = weir_table_get(table, key, size)) >= 0) return WEIR_OK;
  *number = (int)table->count;
  WEIR_TRY(weir_arena_copy(&races->arena, key, size, &key));
  return weir_table_add(table, key, size, number);
}

static weir_status touch(weir_races *races, weir_place place, int64_t object, int64_t part,
                         bool writes) {
  const weir_access access = {{place, object, part}, writes};
  WEIR_PUSH(&races->footprint, access);
  if (place == WEIR_IN_MERGE) return WEIR_OK; /* The scheduler reports those races. */
  int number;
  WEIR_TRY(number_of(races, &races->history_numbers, &access.key, sizeof access.key, &number));
  if (number == races->histories.count) WEIR_PUSH(&races->histories, (history){});
  history *past = &races->histories.items[number];
  WEIR_TRY(check_order(races, past->write));
  if (!writes) WEIR_PUSH(&past->reads, races->firings.count - 1);
  if (!writes) return WEIR_OK;
  while (past->reads.count) WEIR_TRY(check_order(races, past->reads.items[--past->reads.count]));
  past->write = races->firings.count - 1;
  return WEIR_OK;
}

static weir_status number_object(weir_races *races, weir_tensor *handle, int *number) {
  WEIR_TRY(number_of(races, &races->object_numbers, &handle->data, sizeof handle->data, number));
  if (*number < races->objects.count) return WEIR_OK;
  WEIR_PUSH(&races->objects, handle);
  weir_tensor_retain(handle);
  return WEIR_OK;
}

static weir_status touch_input(weir_races *races, const weir_event *event, int input) {
  const weir_node *node = event->node;
  weir_tensor *handle = event->inputs[input].tensor;
  if (!handle || handle->dtype != WEIR_RESOURCE) return WEIR_OK;
  const bool computes = weir_has_role(node, WEIR_ROLE_COMPUTE);
  const bool is_predicate = weir_has_role(node, WEIR_ROLE_SWITCH) && input == 1;
  const unsigned flags = node->op->flags;
  int object;
  WEIR_TRY(number_object(races, handle, &object));
  if (handle->is_reference) {
    const bool wants_reference = weir_input_argument(node, input)->reference;
    if (!computes && !is_predicate)
      return wants_reference ? WEIR_OK : touch(races, WEIR_IN_BEING_SET, object, 0, false);
    if (wants_reference && !((const weir_variable *)handle->data)->value)
      WEIR_TRY(touch(races, WEIR_IN_BEING_SET, object, 0, true));
    return touch(races, WEIR_IN_OBJECT, object, 0, wants_reference);
  }
  if (!(flags & WEIR_OP_STATEFUL)) return WEIR_OK;
  const weir_tensor *index = node->input_count > 1 ? event->inputs[1].tensor : nullptr;
  const bool picks =
      flags & WEIR_OP_ONLY_READS && index && weir_edge_dtype(&node->inputs[1]) == WEIR_INT32;
  if (picks && index->dtype == WEIR_INT32 && index->count == 1)
    return weir_status_first(touch(races, WEIR_IN_ELEMENT, object, *(int32_t *)index->data, true),
                             touch(races, WEIR_IN_OBJECT, object, 0, false));
  return touch(races, WEIR_IN_OBJECT, object, 0, picks || !(flags & WEIR_OP_ONLY_READS));
}

/* The input that a live Merge takes. */
static int winner_of(const weir_token *inputs) {
  int winner = 0;
  while (inputs[winner].state != WEIR_LIVE) winner++;
  return winner;
}

static weir_status add_firing(weir_races *races, const weir_event *event, bool live) {
  const weir_node *node = event->node;
  firing added = {node, races->iterations.items[event->iteration->serial], races->causes.count};
  /* A Merge needed only the input that it took: the others might have come later. */
  const int winner = live && weir_has_role(node, WEIR_ROLE_MERGE) ? winner_of(event->inputs) : -1;
  for (int i = 0; i < weir_edge_count(node); i++)
    if (event->inputs[i].source && (winner < 0 || i == winner || i >= node->input_count))
      WEIR_PUSH(&races->causes, (int)event->inputs[i].source);
  added.cause_count = races->causes.count - added.first_cause;
  WEIR_PUSH(&races->firings, added);
  races->patience += PATIENCE_PER_FIRING;
  races->footprint.count = 0;
  return WEIR_OK;
}

static weir_status start(weir_races *races, const weir_event *event) {
  const weir_node *node = event->node;
  WEIR_TRY(add_firing(races, event, true));
  for (int i = 0; i < node->input_count; i++) WEIR_TRY(touch_input(races, event, i));
  if (node->op->flags & WEIR_OP_STATEFUL && weir_op_was_added(node->op))
    WEIR_TRY(touch(races, WEIR_IN_OBJECT, -1, 0, true));
  if (weir_has_role(node, WEIR_ROLE_EXIT))
    WEIR_TRY(
        touch(races, WEIR_IN_EXIT, node->index, (int64_t)event->iteration->parent->serial, true));
  if (weir_has_role(node, WEIR_ROLE_MERGE))
    WEIR_TRY(touch(races, WEIR_IN_MERGE, node->index, 0, true));
  return WEIR_OK;
}

static weir_status note_outputs(weir_races *races, const weir_event *event) {
  const weir_outline *outline = races->outline;
  const weir_node *node = event->node;
  for (int output = 0, unused; output < node->output_count; output++) {
    weir_tensor *tensor = event->outputs[output].tensor;
    if (tensor && tensor->dtype == WEIR_RESOURCE) WEIR_TRY(number_object(races, tensor, &unused));
    const int port = node->port + 1 + output;
    for (int i = outline->first_use[port]; tensor && i < outline->first_use[port + 1]; i++)
      if (weir_has_role(&outline->graph->nodes[outline->uses[i].node], WEIR_ROLE_MERGE))
        WEIR_TRY(touch(races, WEIR_IN_MERGE, outline->uses[i].node, 0, false));
  }
  return WEIR_OK;
}

static weir_status add_iteration(weir_races *races, const weir_iteration *begun) {
  weir_iteration *copy;
  WEIR_TRY(weir_arena_copy(&races->arena, begun, sizeof *begun, &copy));
  if (begun->parent) copy->parent = races->iterations.items[begun->parent->serial];
  WEIR_PUSH(&races->iterations, copy);
  return WEIR_OK;
}

weir_status weir_races_observe(weir_races *races, const weir_event *event) {
  switch (event->kind) {
    case WEIR_EVENT_STARTING: return start(races, event);
    case WEIR_EVENT_FIRED: return note_outputs(races, event);
    case WEIR_EVENT_DEAD: return add_firing(races, event, false);
    case WEIR_EVENT_ITERATION_BEGUN: return add_iteration(races, event->iteration);
    default: return WEIR_OK;
  }
}

/* Whether a token for this input could still be the one that a Merge takes. */
static bool could_win(const weir_walker *walker, const weir_event *ready, weir_use use) {
  const weir_node *merge = &walker->outline->graph->nodes[use.node];
  const weir_role role = ready->node->op->role;
  if (role == WEIR_ROLE_ENTER || role == WEIR_ROLE_EXIT || role == WEIR_ROLE_NEXT_ITERATION)
    return true;
  weir_round *round = (weir_round *)ready->iteration;
  const weir_step *step = &round->steps[walker->outline->position_of[use.node]];
  return step->phase != WEIR_TAKEN &&
         (step->dead || use.input < winner_of(weir_tokens_of(walker, round, merge)));
}

bool weir_races_involve(const weir_races *races, const weir_walker *walker,
                        const weir_event *ready) {
  const weir_outline *outline = races->outline;
  const weir_node *node = ready->node;
  const weir_round *round = (const weir_round *)ready->iteration;
  if (!races->own[node->index] || round->steps[outline->position_of[node->index]].dead)
    return false;
  if (races->shares_state[node->index] || weir_has_role(node, WEIR_ROLE_MERGE)) return true;
  const int end = outline->first_use[node->port + 1 + node->output_count];
  for (int i = outline->first_use[node->port + 1]; i < end; i++) {
    const weir_node *user = &outline->graph->nodes[outline->uses[i].node];
    if (weir_has_role(user, WEIR_ROLE_MERGE) && races->own[user->index] &&
        outline->uses[i].input < user->input_count && could_win(walker, ready, outline->uses[i]))
      return true;
  }
  return false;
}

bool weir_footprints_conflict(const weir_footprint *a, const weir_footprint *b) {
  for (int i = 0; i < a->count; i++)
    for (int j = 0; j < b->count; j++)
      if ((a->items[i].writes || b->items[j].writes) &&
          !memcmp(&a->items[i].key, &b->items[j].key, sizeof a->items[i].key))
        return true;
  return false;
}

/* Within a loop any node may hold up any other, so a loop of the root counts as one node. */
static uint64_t reach_of_step(weir_races *races, int step, uint64_t also) {
  const weir_outline *outline = races->outline;
  if (step < 0) {
    const weir_frame *frame = &outline->frames.items[~step];
    for (int i = 0; i < frame->step_count; i++) also |= reach_of_step(races, frame->steps[i], also);
    return also;
  }
  const weir_node *node = &outline->graph->nodes[step];
  also |= races->own[step];
  for (int i = outline->first_use[node->port];
       i < outline->first_use[node->port + 1 + node->output_count]; i++)
    also |= races->reaches[outline->uses[i].node];
  return races->reaches[step] = also;
}

static void forget_run(weir_races *races) {
  while (races->histories.count)
    weir_free(races->histories.items[--races->histories.count].reads.items);
  while (races->objects.count) weir_tensor_release(races->objects.items[--races->objects.count]);
  weir_table_free(&races->object_numbers);
  weir_table_free(&races->history_numbers);
  weir_arena_free(&races->arena);
  races->firings.count = races->causes.count = races->iterations.count = 0;
}

weir_status weir_races_begin(weir_races *races) {
  const weir_frame *root = &races->outline->frames.items[WEIR_ROOT_FRAME];
  /* The second pass through a loop gives all its nodes what the first found for any. */
  for (int i = root->step_count - 1; races->grew && i >= 0; i--)
    reach_of_step(races, root->steps[i], reach_of_step(races, root->steps[i], 0));
  forget_run(races);
  races->grew = false;
  races->patience = 1000000;
  WEIR_PUSH(&races->firings, (firing){});
  return WEIR_OK;
}

weir_status weir_races_init(weir_races *races, const weir_outline *outline) {
  *races = (weir_races){outline};
  WEIR_TRY(WEIR_NEW(&races->own, outline->graph->node_count));
  WEIR_TRY(WEIR_NEW(&races->shares_state, outline->graph->node_count));
  WEIR_TRY(WEIR_NEW(&races->contested, outline->graph->node_count));
  return WEIR_NEW(&races->reaches, outline->graph->node_count);
}

void weir_races_free(weir_races *races) {
  forget_run(races);
  void *const blocks[] = {
      races->own,           races->reaches,          races->shares_state, races->footprint.items,
      races->firings.items, races->causes.items,     races->stack.items,  races->histories.items,
      races->objects.items, races->iterations.items, races->contested};
  for (int i = 0; i < WEIR_LENGTH(blocks); i++) weir_free(blocks[i]);
}
