/* The cursor and the ready list, held to each other on generated graphs. WEIR_SEEDS sets how many
 * each test tries. */
#include <stdlib.h>
#include <string.h>

#include "runtime/run.h"
#include "tests/runtime/generate.h"
#include "tests/runtime/scene.h"

static weir_status ignore(weir_run *, const weir_event *, void *) { return WEIR_OK; }

static void describe_result(FILE *out, const weir_token *result) {
  const weir_tensor *tensor = result->tensor;
  uint64_t digest = 0;
  for (int64_t i = 0; tensor && i < tensor->count; i++) {
    const float value = ((const float *)tensor->data)[i];
    digest = digest * 31 + (value == value ? weir_bits_of(value) : 1);
  }
  fprintf(out, "state %d, shape %s, digest %" PRIx64 "\n", result->state,
          tensor ? WEIR_SHAPE_TEXT(&tensor->shape) : "none", digest);
}

typedef struct {
  char *answers, *counts;
  bool compiled, failed;
} outcome;

/* Runs twice, since the second run reuses what the first left. */
static outcome outcome_of(const char *json, weir_options options) {
  scene played = given_scene(given_graph(json), &options);
  outcome seen = {.compiled = played.plan->walk == &weir_cursor_walk};
  FILE *answers = open_memstream(&seen.answers, &(size_t){0});
  FILE *counts = open_memstream(&seen.counts, &(size_t){0});
  for (int run = 0; run < 2; run++) {
    weir_status status = run_scene(&played);
    if (status) fprintf(answers, "%s: %s\n", status->node, status->message);
    for (int i = 0; !status && i < 3; i++) describe_result(answers, &played.results[i]);
    for (int i = 0; i < played.graph->node_count; i++)
      fprintf(counts, "%" PRId64 " ", weir_plan_fired(played.plan, &played.graph->nodes[i]));
    seen.failed |= status != WEIR_OK;
    weir_status_free(status);
  }
  fclose(answers);
  fclose(counts);
  end_scene(&played);
  return seen;
}

static void expect_same(const char *got, const char *want, recipe made, const char *json) {
  if (!strcmp(got, want)) return;
  fprintf(stderr, "%s\n", json);
  ck_abort_msg("seed %u:\n%.1500s\nis not\n%.1500s", made.seed, got, want);
}

static void forget(outcome seen) {
  free(seen.answers);
  free(seen.counts);
}

/* Narrow tensors, those that are fused, and those that go to the pool. */
static const struct {
  int width;
  unsigned seeds;
} sizes[] = {{4, 600}, {5000, 120}, {150000, 25}};

TEST_EACH(the_cursor_does_exactly_what_an_observer_sees_even_in_a_race, 3) {
  unsigned compiled = 0;
  for (recipe made = {1, sizes[_i].width, true}; made.seed <= seeds_to_try(sizes[_i].seeds);
       made.seed++) {
    char *json = generate_graph(made);
    const outcome want =
        outcome_of(json, (weir_options){.threads = 1, .count = true, .observe = ignore});
    const outcome counted = outcome_of(json, (weir_options){.threads = 1, .count = true});
    expect_same(counted.answers, want.answers, made, json);
    expect_same(counted.counts, want.counts, made, json);
    const outcome plain = outcome_of(json, (weir_options){.threads = counted.compiled ? 3 : 1});
    expect_same(plain.answers, want.answers, made, json);
    compiled += plain.compiled;
    forget(want), forget(counted), forget(plain);
    free(json);
  }
  ck_assert_uint_gt(compiled, seeds_to_try(sizes[_i].seeds) / 2);
}

TEST(without_a_race_every_schedule_gives_the_same_answers_and_counts) {
  for (recipe made = {1, 4}; made.seed <= seeds_to_try(200); made.seed++) {
    char *json = generate_graph(made);
    const outcome want = outcome_of(json, (weir_options){.count = true});
    for (weir_schedule schedule = WEIR_SCHEDULE_POOL; schedule <= WEIR_SCHEDULE_RANDOM;
         schedule++) {
      const outcome got = outcome_of(json, (weir_options){schedule, made.seed, 4, .count = true});
      /* Which of two failures is reported does depend on the schedule. */
      if (!want.failed || !got.failed) {
        expect_same(got.answers, want.answers, made, json);
        expect_same(got.counts, want.counts, made, json);
      }
      forget(got);
    }
    forget(want);
    free(json);
  }
}
