/* explore.c: runs the real scheduler under every order that can matter.
 *
 * 1. A node that is in no race runs as soon as it is ready, and is never a choice. Which nodes race
 *    is learnt from the runs (races.h), and the search starts again whenever it learns of more. It
 *    is complete when a whole search has learnt of none.
 * 2. When only racing nodes are ready, it tries in turn each that could affect the earliest's race.
 * 3. A node that was tried at a fork sleeps in the later branches until something conflicts with
 *    it, since running it before then could only repeat the earlier branch.
 * 4. A node that fails changes nothing, so the run goes on without it. Each failure in a run is
 *    then an outcome, of the order that leaves the other failures for later. */
#include <stdlib.h>

#include "ops/control.h"
#include "runtime/races.h"

enum { MOST_FIRINGS = 5000000 }; /* In one run, whose history is kept. */

typedef struct {
  const weir_node *node;
  uint64_t iteration;
  int choice;
  weir_footprint footprint; /* Known once it has been tried. */
} candidate;

typedef struct {
  int current;
  WEIR_LIST(candidate) candidates;
} fork_point;

typedef struct {
  weir_exploration found; /* First: the caller sees this part. */
  WEIR_LIST(weir_outcome) outcomes;
  weir_int_list seen_in; /* By outcome: the latest search that reached it. */
  weir_table outcome_numbers;
  int fetch_count;
  weir_arena arena;

  const weir_options *host;
  weir_plan *plan;
  const weir_walker *walker;
  weir_races races;
  int search;
  uint64_t deadline;
  WEIR_LIST(fork_point) forks;

  /* The rest is about one run. */
  int forks_passed, forks_shared; /* The latter are those that the run before had too. */
  WEIR_LIST(weir_move) moves;
  WEIR_LIST(const candidate *) asleep;
  candidate *trying;
  weir_outcome difference; /* The first reversal since the run left the one before. */
  const weir_node *failed;
  const weir_iteration *failed_in;
  bool unfed;   /* It lacked a feed, as every run will. */
  bool repeats; /* It was cut short, as all that could follow has been tried. */
} explorer;

static weir_status copy_error(weir_status error) {
  return weir_status_at(weir_fail(error->code, "%s", error->message), error->node);
}

/* Replaces an iteration, and those around it, with copies that outlast the run. */
static weir_status keep_iteration(explorer *self, const weir_iteration **where) {
  for (weir_iteration *copy; *where; where = &copy->parent) {
    WEIR_TRY(weir_arena_copy(&self->arena, *where, sizeof *copy, &copy));
    WEIR_TRY(weir_arena_copy(&self->arena, copy->frame, strlen(copy->frame), &copy->frame));
    *where = copy;
  }
  return WEIR_OK;
}

static weir_status write_token(explorer *self, const char **token) {
  return weir_replay_write(&self->arena, self->plan->wiring->fingerprint, self->moves.items,
                           self->moves.count, token);
}

static weir_status add_outcome(explorer *self, weir_outcome outcome, const char *text,
                               size_t length) {
  int number = weir_table_get(&self->outcome_numbers, text, length);
  if (number < 0) {
    weir_token *results;
    const char *replay;
    number = self->outcomes.count;
    WEIR_TRY(write_token(self, &replay));
    WEIR_TRY(WEIR_TAKE(&self->arena, &results, self->fetch_count));
    WEIR_TRY(weir_arena_copy(&self->arena, text, length, &text));
    WEIR_TRY(weir_table_add(&self->outcome_numbers, text, length, &number));
    WEIR_PUSH(&self->seen_in, -1);
    WEIR_PUSH(&self->outcomes, (weir_outcome){.results = results});
    for (int i = 0; !outcome.error && i < self->fetch_count; i++)
      results[i] =
          (weir_token){weir_tensor_retain(outcome.results[i].tensor), outcome.results[i].state};
    weir_outcome *added = &self->outcomes.items[number];
    if (outcome.error) added->error = copy_error(outcome.error);
    if (outcome.error && added->error->code != outcome.error->code) { /* No memory for the copy. */
      self->outcomes.count--;
      return added->error;
    }
    added->replay = replay;
  }
  weir_outcome *known = &self->outcomes.items[number];
  if (self->seen_in.items[number] != self->search && outcome.first) {
    outcome.error = known->error;
    outcome.results = known->results;
    outcome.replay = known->replay;
    WEIR_TRY(keep_iteration(self, &outcome.first_in));
    WEIR_TRY(keep_iteration(self, &outcome.second_in));
    *known = outcome;
  }
  self->seen_in.items[number] = self->search;
  return WEIR_OK;
}

/* Two outcomes are the same if they read the same. */
static weir_status record(explorer *self, weir_outcome outcome) {
  char *text = nullptr;
  size_t length;
  FILE *stream = open_memstream(&text, &length);
  if (!stream) return &weir_out_of_memory;
  const weir_error *error = outcome.error;
  if (error)
    fprintf(stream, "%d %s: %s", error->code, error->node ? error->node : "", error->message);
  for (int i = 0; !error && i < self->fetch_count; i++) {
    fprintf(stream, " %d", outcome.results[i].state);
    if (outcome.results[i].tensor)
      weir_tensor_format(outcome.results[i].tensor, WEIR_STYLE_JSON, stream);
  }
  weir_status status = ferror(stream) | fclose(stream) || !text
                           ? &weir_out_of_memory
                           : add_outcome(self, outcome, text, length);
  free(text);
  return status;
}

/* These come from outside the graph, and so are no outcomes of it. */
static bool is_from_outside(weir_status status) {
  return status->code == WEIR_RESOURCE_EXHAUSTED || status->code == WEIR_CANCELLED ||
         status->code == WEIR_DEADLINE_EXCEEDED;
}

/* An iteration of this run, which lasts until the next run begins. */
static const weir_iteration *iteration_of(const explorer *self, uint64_t serial) {
  return self->races.iterations.items[serial];
}

static weir_status record_failure(explorer *self, const weir_event *event) {
  self->unfed = weir_is_placeholder(event->node) && !weir_edge_count(event->node);
  if (self->unfed || is_from_outside(event->error)) return copy_error(event->error);
  const weir_iteration *where = iteration_of(self, event->iteration->serial);
  weir_outcome outcome = self->difference;
  if (self->failed) {
    outcome = (weir_outcome){.first = event->node, self->failed, nullptr, where, self->failed_in};
  } else {
    self->failed = event->node;
    self->failed_in = where;
  }
  outcome.error = event->error;
  WEIR_TRY(record(self, outcome));
  self->moves.items[self->moves.count - 1].sets_aside = true;
  return WEIR_OK;
}

static bool is_same_firing(const candidate *known, const weir_event *event) {
  return known->node == event->node && known->iteration == event->iteration->serial;
}

static void note_reversal(explorer *self, const weir_event *event, const candidate *overtaken) {
  if (self->difference.first || self->forks_passed < self->forks_shared) return;
  self->difference = (weir_outcome){.first = event->node,
                                    .second = overtaken->node,
                                    .first_in = iteration_of(self, event->iteration->serial),
                                    .second_in = iteration_of(self, overtaken->iteration)};
  if (event->kind != WEIR_EVENT_FIRED || !weir_has_role(event->node, WEIR_ROLE_MERGE)) return;
  self->difference.winner = event->node->inputs[*(int32_t *)event->outputs[1].tensor->data].node;
}

static weir_status end_firing(explorer *self, const weir_event *event) {
  const weir_footprint *footprint = &self->races.footprint;
  for (int i = 0; self->trying && i < footprint->count; i++)
    WEIR_PUSH(&self->trying->footprint, footprint->items[i]);
  self->trying = nullptr;
  for (int i = self->asleep.count - 1; i >= 0; i--) {
    const candidate *sleeper = self->asleep.items[i];
    const bool ran = is_same_firing(sleeper, event);
    if (!ran && !weir_footprints_conflict(&sleeper->footprint, footprint)) continue;
    if (!ran) note_reversal(self, event, sleeper);
    self->asleep.items[i] = self->asleep.items[--self->asleep.count];
  }
  return event->kind == WEIR_EVENT_FAILED ? record_failure(self, event) : WEIR_OK;
}

static weir_status observe(weir_run *run, const weir_event *event, void *context) {
  explorer *self = context;
  const weir_event_kind kind = event->kind;
  self->walker = run->state;
  weir_status status = weir_races_observe(&self->races, event);
  if (!status && (kind == WEIR_EVENT_FIRED || kind == WEIR_EVENT_DEAD || kind == WEIR_EVENT_FAILED))
    status = end_firing(self, event);
  if (status) weir_run_fail(run, status);
  return WEIR_OK;
}

static void contested(const weir_node *merge, void *context) {
  weir_races_contest(&((explorer *)context)->races, merge);
}

static bool is_asleep(const explorer *self, const weir_event *ready) {
  for (int i = 0; i < self->asleep.count; i++)
    if (is_same_firing(self->asleep.items[i], ready)) return true;
  return false;
}

/* Lists the ready nodes that are awake, and are in the earliest one's race or could lead to it. */
static weir_status list_candidates(const explorer *self, const weir_event *ready, int count,
                                   fork_point *point) {
  const uint64_t *own = self->races.own, *reaches = self->races.reaches;
  uint64_t wanted = own[ready[0].node->index];
  for (uint64_t before = 0; wanted != before;) {
    before = wanted;
    for (int i = 0; i < count; i++)
      if (reaches[ready[i].node->index] & wanted) wanted |= own[ready[i].node->index];
  }
  for (int i = 0; i < count; i++)
    if (own[ready[i].node->index] & wanted && !is_asleep(self, &ready[i]))
      WEIR_PUSH(&point->candidates, (candidate){ready[i].node, ready[i].iteration->serial, i});
  return WEIR_OK;
}

static void drop_fork(explorer *self) {
  fork_point *point = &self->forks.items[--self->forks.count];
  for (int i = 0; i < point->candidates.count; i++)
    weir_free(point->candidates.items[i].footprint.items);
  weir_free(point->candidates.items);
}

static weir_status cut_short(explorer *self) {
  self->repeats = true;
  return weir_fail(WEIR_CANCELLED, "every order from here has been tried");
}

static weir_status branch(explorer *self, const weir_event *ready, int count, int *choice) {
  if (self->forks_passed == self->forks.count) {
    WEIR_PUSH(&self->forks, (fork_point){});
    WEIR_TRY(list_candidates(self, ready, count, &self->forks.items[self->forks_passed]));
  }
  fork_point *point = &self->forks.items[self->forks_passed++];
  if (!point->candidates.count) return cut_short(self);
  for (int i = 0; i < point->current; i++) WEIR_PUSH(&self->asleep, &point->candidates.items[i]);
  self->trying = &point->candidates.items[point->current];
  self->trying->footprint.count = 0;
  *choice = self->trying->choice;
  return WEIR_OK;
}

static weir_status choose(const weir_event *ready, int count, int *choice, void *context) {
  explorer *self = context;
  if (self->moves.count == MOST_FIRINGS)
    return weir_status_in(
        weir_fail(WEIR_RESOURCE_EXHAUSTED, "a run passed the limit of %d firings", MOST_FIRINGS),
        ready->node, ready->iteration);
  /* Once more races are known, the run is only finished for what else it can teach. */
  while (!self->races.grew && *choice < count &&
         weir_races_involve(&self->races, self->walker, &ready[*choice]))
    ++*choice;
  if (*choice == count) WEIR_TRY(branch(self, ready, count, choice));
  if (is_asleep(self, &ready[*choice])) return cut_short(self);
  WEIR_PUSH(&self->moves, (weir_move){*choice});
  return WEIR_OK;
}

static weir_status heartbeat(const weir_node *node, const weir_iteration *where, void *context) {
  const explorer *self = context;
  if (self->deadline && uv_hrtime() > self->deadline)
    return weir_fail(WEIR_DEADLINE_EXCEEDED, "the time limit was reached");
  return self->host->heartbeat ? self->host->heartbeat(node, where, self->host->context) : WEIR_OK;
}

/* Adds the order of the run in hand to the reason why it was stopped, if that can be typed. */
static weir_status with_token(explorer *self, weir_status stop) {
  enum { LONGEST_SHOWN = 200 };
  const char *token = nullptr;
  weir_status_free(write_token(self, &token));
  if (!token || strlen(token) > LONGEST_SHOWN) return stop;
  return weir_status_suffix(stop, "; that run's replay token is %s", token);
}

/* Fails with the reason why exploring cannot go on. */
static weir_status run_once(explorer *self, weir_tensor *const *feeds, weir_token *results) {
  weir_session *session = self->plan->session;
  weir_store_free(&session->store);
  session->store = (weir_store){};
  session->initialised = !session->graph->init.count;
  WEIR_TRY(weir_races_begin(&self->races));
  self->forks_shared = self->forks.count;
  self->forks_passed = self->moves.count = self->asleep.count = 0;
  self->difference = (weir_outcome){};
  self->failed = nullptr;
  self->walker = nullptr;
  self->repeats = false;
  self->found.schedules++;

  weir_status status = weir_plan_run(self->plan, feeds, results);
  if (self->unfed) return status;
  weir_outcome outcome = self->difference;
  outcome.error = status;
  outcome.results = results;
  if (self->repeats || (self->failed && status->code == WEIR_INVALID_ARGUMENT)) {
    weir_status_free(status);
    return WEIR_OK;
  }
  if (status && is_from_outside(status)) return with_token(self, status);
  weir_status recorded = record(self, outcome);
  weir_status_free(status);
  for (int i = 0; i < self->fetch_count; i++) weir_tensor_release(results[i].tensor);
  return recorded;
}

/* Sets up the next order to try. False if there is none. */
static bool backtrack(explorer *self) {
  self->search += self->races.grew;
  while (self->forks.count) {
    fork_point *last = &self->forks.items[self->forks.count - 1];
    if (!self->races.grew && ++last->current < last->candidates.count) return true;
    drop_fork(self);
  }
  return self->races.grew;
}

static weir_status search(explorer *self, const weir_request *request, int64_t budget) {
  weir_token *results;
  WEIR_TRY(WEIR_TAKE(&self->arena, &results, request->fetch_count));
  WEIR_TRY(weir_races_init(&self->races, &self->plan->outline));
  self->plan->contested = contested;
  for (int i = 0; i < self->plan->outline.nodes.count; i++)
    if (self->plan->session->graph->nodes[self->plan->outline.nodes.items[i]].op->flags &
        WEIR_OP_ASYNC)
      return weir_fail(WEIR_UNIMPLEMENTED, "the order of asynchronous ops cannot be explored");
  weir_status stop;
  while (!(stop = run_once(self, request->feeds, results)) && backtrack(self)) {
    stop =
        self->found.schedules < budget
            ? heartbeat(nullptr, nullptr, self)
            : weir_fail(WEIR_RESOURCE_EXHAUSTED, "the budget of %" PRId64 " schedule%s was spent",
                        budget, budget == 1 ? "" : "s");
    if (stop) break;
  }
  if (self->unfed) return stop;
  self->found.incomplete = stop;
  return WEIR_OK;
}

weir_status weir_explore(const weir_graph *graph, const weir_options *options,
                         const weir_request *request, int64_t budget,
                         weir_exploration **out_exploration) {
  static const weir_options defaults;
  explorer *self;
  weir_session *session;
  *out_exploration = nullptr;
  WEIR_TRY(WEIR_NEW(&self, 1));
  self->host = options ? options : &defaults;
  self->deadline = weir_deadline(self->host->timeout);
  self->fetch_count = request->fetch_count;
  weir_status status = weir_session_create(graph,
                                           &(weir_options){.threads = self->host->threads,
                                                           .observe = observe,
                                                           .choose = choose,
                                                           .heartbeat = heartbeat,
                                                           .context = self},
                                           &session);
  if (!status) status = weir_session_prepare(session, request, &self->plan);
  if (!status) status = search(self, request, budget);
  while (self->forks.count) drop_fork(self);
  weir_free(self->forks.items);
  weir_free(self->moves.items);
  weir_free(self->asleep.items);
  weir_free(self->seen_in.items);
  weir_table_free(&self->outcome_numbers);
  weir_races_free(&self->races);
  weir_plan_release(self->plan);
  weir_session_destroy(session);
  self->found.outcomes = self->outcomes.items;
  self->found.count = self->outcomes.count;
  if (status) weir_exploration_destroy(&self->found);
  if (!status) *out_exploration = &self->found;
  return status;
}

void weir_exploration_destroy(weir_exploration *exploration) {
  explorer *self = (explorer *)exploration;
  if (!self) return;
  for (int i = 0; i < self->outcomes.count; i++) {
    weir_status_free(self->outcomes.items[i].error);
    for (int j = 0; j < self->fetch_count; j++)
      weir_tensor_release(self->outcomes.items[i].results[j].tensor);
  }
  weir_status_free(self->found.incomplete);
  weir_free(self->outcomes.items);
  weir_arena_free(&self->arena);
  weir_free(self);
}
