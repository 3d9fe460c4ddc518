/* local.c: runs a case in this process. Only a case that needs an observer gets one, so that the
 * others test the path that unobserved runs take. */
#include <stdlib.h>
#include <string.h>

#include "test.h"

enum { SURPLUS = 100000 }; /* How much longer than expected a history may grow. */

typedef struct sighting {
  weir_token token;
  int depth;
  int64_t path[]; /* The iteration's index in each frame, from the root inwards. */
} sighting;

typedef struct recorder {
  const weir_case_step *step;
  history *histories;
  sighting ***sightings; /* For each claim, as many as its history counts. */
} recorder;

static sighting *sight(const weir_event *event, int output) {
  int depth = 0;
  for (const weir_iteration *at = event->iteration; at; at = at->parent) depth++;
  sighting *seen = needed(malloc(sizeof *seen + depth * sizeof *seen->path));
  seen->depth = depth;
  for (const weir_iteration *at = event->iteration; at; at = at->parent)
    seen->path[--depth] = at->index;
  seen->token = (weir_token){.state = event->kind == WEIR_EVENT_DEAD ? WEIR_DEAD : WEIR_LIVE};
  if (output >= 0) seen->token = event->outputs[output];
  weir_tensor *tensor = seen->token.tensor;
  const bool shown = tensor && weir_tensor_dtype(tensor) < WEIR_RESOURCE;
  seen->token.tensor = shown ? weir_tensor_retain(tensor) : nullptr;
  return seen;
}

static weir_status record(weir_run *, const weir_event *event, void *context) {
  const recorder *self = context;
  if (event->kind != WEIR_EVENT_FIRED && event->kind != WEIR_EVENT_DEAD) return WEIR_OK;
  for (int i = 0; self->histories && i < self->step->claim_count; i++) {
    const weir_claim *claim = &self->step->claims[i];
    history *past = &self->histories[i];
    if (claim->kind != WEIR_CLAIM_HISTORY || claim->edge.node != event->node) continue;
    if (past->count >= claim->count + SURPLUS) {
      past->dropped++;
      continue;
    }
    if (!(past->count & (past->count - 1)))
      self->sightings[i] =
          needed(reallocarray(self->sightings[i], 2 * past->count + 1, sizeof(sighting *)));
    self->sightings[i][past->count++] = sight(event, claim->edge.output);
  }
  return WEIR_OK;
}

static int compare_sightings(const void *left, const void *right) {
  const sighting *a = *(sighting *const *)left, *b = *(sighting *const *)right;
  for (int i = 0; i < a->depth && i < b->depth; i++)
    if (a->path[i] != b->path[i]) return a->path[i] < b->path[i] ? -1 : 1;
  return 0;
}

/* Iterations overlap, so their events come in any order. */
static void put_in_order(sighting **sightings, history *past) {
  if (!sightings) return;
  qsort(sightings, past->count, sizeof *sightings, compare_sightings);
  past->tokens = needed(calloc(past->count, sizeof *past->tokens));
  for (int64_t i = 0; i < past->count; i++) {
    past->tokens[i] = sightings[i]->token;
    free(sightings[i]);
  }
  free(sightings);
}

static weir_error_text text_of(weir_status status) {
  if (!status) return (weir_error_text){};
  return (weir_error_text){weir_code_name(status->code), status->node, status->message};
}

static bool run_step(struct job *job, recorder *self, outcome_taker *take, void *context) {
  const weir_case_step *step = self->step;
  const int count = step->claim_count;
  int64_t *fired = needed(calloc(count + 1, sizeof *fired));
  self->histories = needed(calloc(count + 1, sizeof *self->histories));
  self->sightings = needed(calloc(count + 1, sizeof *self->sightings));
  weir_status status = step->refusal ? WEIR_OK : job_run(job, step->request);
  for (int i = 0; i < count; i++) {
    if (step->claims[i].kind == WEIR_CLAIM_FIRED && !step->refusal && job->plan)
      fired[i] = weir_plan_fired(job->plan, step->claims[i].edge.node);
    put_in_order(self->sightings[i], &self->histories[i]);
  }
  const outcome got = {{text_of(status ? status : step->refusal), job->results, fired},
                       .histories = self->histories};
  const bool go_on = take(step, &got, context);
  for (history *past = self->histories; past < self->histories + count; past++) {
    for (int64_t i = 0; i < past->count; i++) weir_tensor_release(past->tokens[i].tensor);
    free(past->tokens);
  }
  weir_status_free(status);
  free(self->histories);
  free(self->sightings);
  free(fired);
  *self = (recorder){};
  return go_on;
}

static bool claims_any(const weir_case *one, unsigned kind) {
  for (const weir_case_step *step = one->steps; step < one->steps + one->step_count; step++)
    for (int i = 0; i < step->claim_count; i++)
      if (step->claims[i].kind == kind) return true;
  return false;
}

void run_here(struct job *job, weir_status load_error, const weir_case *one, watcher also,
              outcome_taker *take, void *context) {
  recorder self = {};
  const int watcher_count = job->watcher_count;
  job->options.count = claims_any(one, WEIR_CLAIM_FIRED);
  if (also.observe) job_watch(job, also);
  if (claims_any(one, WEIR_CLAIM_HISTORY))
    job_watch(job, (watcher){.observe = record, .context = &self});
  const outcome unloaded = {{text_of(load_error)}, .at_load = true};
  for (int i = 0; i < one->step_count; i++) {
    self.step = &one->steps[i];
    if (!(load_error ? take(self.step, &unloaded, context) : run_step(job, &self, take, context)))
      break;
  }
  job_reset(job);
  job->watcher_count = watcher_count;
}
