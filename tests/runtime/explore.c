/* weir_explore, held to trying every order by brute force. WEIR_SEEDS sets on how many graphs. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "tests/runtime/generate.h"
#include "tests/runtime/scene.h"

enum { MOST_STEPS = 256, MOST_OUTCOMES = 512, MOST_ORDERS = 4000, TEXT_SIZE = 512 };

typedef struct {
  char texts[MOST_OUTCOMES][TEXT_SIZE];
  int count;
} outcome_set;

static void describe(char *text, weir_status error, const weir_token *results, int count) {
  FILE *stream = fmemopen(text, TEXT_SIZE - 1, "w");
  if (error) fprintf(stream, "%s: %s", error->node, error->message);
  for (int i = 0; !error && i < count; i++) {
    fprintf(stream, " %d ", results[i].state);
    if (results[i].tensor) weir_tensor_format(results[i].tensor, WEIR_STYLE_PLAIN, stream);
  }
  fclose(stream);
}

static bool has(const outcome_set *set, const char *text) {
  for (int i = 0; i < set->count; i++)
    if (!strcmp(set->texts[i], text)) return true;
  return false;
}

static void run_fresh(weir_graph *graph, const weir_options *options, char *text) {
  scene played = given_scene(graph, options);
  weir_status status = run_scene(&played);
  describe(text, status, played.results, weir_graph_request(graph)->fetch_count);
  weir_status_free(status);
  end_session(&played);
}

/* Counts through the orders like an odometer. */
typedef struct {
  int choices[MOST_STEPS], counts[MOST_STEPS], step;
} odometer;

static weir_status turn(const weir_event *, int count, int *choice, void *context) {
  odometer *order = context;
  if (order->step == MOST_STEPS) abort();
  order->counts[order->step] = count;
  *choice = order->choices[order->step++];
  return WEIR_OK;
}

/* False if there are too many orders. */
static bool try_every_order(weir_graph *graph, outcome_set *set) {
  odometer order = {};
  for (int tried = 0; tried < MOST_ORDERS; tried++) {
    order.step = 0;
    run_fresh(graph, &(weir_options){.threads = 1, .choose = turn, .context = &order},
              set->texts[set->count]);
    set->count += !has(set, set->texts[set->count]);
    while (order.step && ++order.choices[order.step - 1] == order.counts[order.step - 1])
      order.choices[--order.step] = 0;
    if (!order.step) return true;
  }
  return false;
}

static weir_exploration *explored(weir_graph *graph, int64_t budget) {
  weir_exploration *found;
  expect_ok(weir_explore(graph, &(weir_options){.threads = 1}, weir_graph_request(graph), budget,
                         &found));
  return found;
}

/* Also checks that each token gives its outcome again. */
static void list_outcomes(weir_graph *graph, const weir_exploration *found, outcome_set *set) {
  for (int i = 0; i < found->count && i < MOST_OUTCOMES; i++) {
    const weir_outcome *outcome = &found->outcomes[i];
    char again[TEXT_SIZE] = "";
    describe(set->texts[set->count++], outcome->error, outcome->results,
             weir_graph_request(graph)->fetch_count);
    run_fresh(graph, &(weir_options){.threads = 1, .replay = outcome->replay}, again);
    ck_assert_str_eq(again, set->texts[i]);
  }
}

TEST(explore_finds_exactly_the_outcomes_of_every_order_and_each_token_replays) {
  unsigned compared = 0, racy = 0;
  for (unsigned seed = 1; seed <= seeds_to_try(400); seed++) {
    char *json = generate_small_graph(seed);
    weir_graph *graph = given_graph(json);
    outcome_set *sets = calloc(2, sizeof *sets), *want = &sets[0], *got = &sets[1];
    const bool whole = try_every_order(graph, want);
    weir_exploration *found = explored(graph, 10000);
    ck_assert_msg(!found->incomplete, "seed %u is incomplete", seed);
    list_outcomes(graph, found, got);
    for (int i = 0; i < want->count; i++)
      if (!has(got, want->texts[i]))
        ck_abort_msg("seed %u: missed %s in %s", seed, want->texts[i], json);
    if (whole) ck_assert_int_eq(got->count, want->count);
    compared += whole;
    racy += whole && want->count > 1;
    weir_exploration_destroy(found);
    weir_graph_destroy(graph);
    free(sets);
    free(json);
  }
  ck_assert_uint_gt(compared, seeds_to_try(400) / 2);
  ck_assert_uint_gt(racy, compared / 5);
}

TEST(no_random_order_of_a_large_graph_has_an_outcome_that_a_complete_search_missed) {
  unsigned complete = 0;
  for (recipe made = {1, 4, true}; made.seed <= seeds_to_try(150); made.seed++) {
    char *json = generate_graph(made), text[TEXT_SIZE] = "";
    weir_graph *graph = given_graph(json);
    weir_exploration *found = explored(graph, 200);
    outcome_set *got = calloc(1, sizeof *got);
    list_outcomes(graph, found, got);
    for (uint64_t seed = 0; !found->incomplete && seed < 20; seed++) {
      run_fresh(graph, &(weir_options){WEIR_SCHEDULE_RANDOM, seed, 1}, text);
      if (!has(got, text)) ck_abort_msg("seed %u: missed %s", made.seed, text);
    }
    complete += !found->incomplete;
    weir_exploration_destroy(found);
    weir_graph_destroy(graph);
    free(got);
    free(json);
  }
  ck_assert_uint_gt(complete, seeds_to_try(150) / 2);
}

TEST(no_node_that_check_calls_never_live_ever_runs) {
  int reported = 0;
  for (unsigned seed = 1; seed <= seeds_to_try(600); seed++) {
    char *json = seed % 2 ? generate_small_graph(seed) : generate_graph((recipe){seed, 4, true});
    scene played = {given_graph(json)};
    weir_findings *findings;
    expect_ok(weir_graph_check(played.graph, nullptr, &findings));
    for (int trial = 0; trial < 8; trial++) {
      weir_tensor *x;
      expect_ok(weir_tensor_create(WEIR_FLOAT32, nullptr, &x));
      *(float *)weir_tensor_data(x) = (float)trial / 2 - 2;
      played =
          given_scene(played.graph, &(weir_options){WEIR_SCHEDULE_RANDOM, trial, 1, .count = true});
      weir_status_free(weir_plan_run(played.plan, &x, played.results));
      for (const weir_finding *found = findings->items; found < findings->items + findings->count;
           found++) {
        if (strcmp(found->kind, "never-live") != 0) continue;
        if (weir_plan_fired(played.plan, found->node))
          ck_abort_msg("seed %u: %s", seed, found->message);
        reported += !trial && weir_plan_frame(played.plan, found->node);
      }
      end_session(&played);
      weir_tensor_release(x);
    }
    weir_findings_destroy(findings);
    end_scene(&played);
    free(json);
  }
  ck_assert_int_gt(reported, 10);
}

static void expect_search(const char *json, int outcomes, int64_t most_schedules) {
  weir_graph *graph = given_graph(json);
  weir_exploration *found = explored(graph, 10000);
  ck_assert_ptr_null(found->incomplete);
  ck_assert_int_eq(found->count, outcomes);
  ck_assert_int_le(found->schedules, most_schedules);
  weir_exploration_destroy(found);
  weir_graph_destroy(graph);
}

#define VARIABLE                                               \
  "{'name': 'v', 'op': 'VariableV2', 'attrs': {'shape': []}}," \
  "{'name': 'clear', 'op': 'Assign', 'inputs': ['v', 1]},"
#define UPDATES_IN_A_LOOP(window)                                                           \
  "{'init': ['clear'], 'fetch': ['total'], 'nodes': [" VARIABLE                             \
  "{'name': 'w', 'op': 'RefEnter', 'inputs': ['v'],"                                        \
  " 'attrs': {'frame_name': 'loop', 'is_constant': true, 'parallel_iterations': " window    \
  "}},"                                                                                     \
  "{'name': 'real', 'op': 'Cast', 'inputs': ['gate:true'], 'attrs': {'dtype': 'float32'}}," \
  "{'name': 'set', 'op': 'Assign', 'inputs': ['w', 'real']},"                               \
  "{'name': 'seen', 'op': 'ControlTrigger', 'inputs': ['^set']},"                           \
  "{'name': 'out', 'op': 'Exit', 'inputs': ['gate:false', '^seen']},"                       \
  "{'name': 'total', 'op': 'Neg', 'inputs': ['v', '^out']}," COUNTING_LOOP(                 \
      "3", ", 'parallel_iterations': " window) "]}"

TEST(a_graph_without_a_race_takes_one_schedule) {
  expect_search("[" COUNTING_LOOP("1000", "") "]", 1, 1);
  expect_search(UPDATES_IN_A_LOOP("1"), 1, 1);
  expect_search(
      "[{'name': 'a', 'op': 'Assert', 'inputs': [false, 1]},"
      " {'name': 'b', 'op': 'Neg', 'inputs': [1]}]",
      1, 1);
}

TEST(overlapping_iterations_race_for_a_variable) { expect_search(UPDATES_IN_A_LOOP("10"), 3, 200); }

TEST(races_cost_few_schedules_beside_many_nodes_and_beside_each_other) {
  for (int races = 1; races <= 6; races += 5) {
    char *json;
    FILE *out = open_memstream(&json, &(size_t){0});
    fputs("[{'name': 'x', 'op': 'Neg', 'inputs': [1]}", out);
    for (int i = 0; i < 1000; i++)
      fprintf(out, ",{'name': 'n%d', 'op': 'Neg', 'inputs': ['x']}", i);
    for (int i = 0; i < races; i++)
      fprintf(out,
              ",{'name': 'a%d', 'op': 'Neg', 'inputs': ['x']}, {'name': 'b%d', 'op': 'Add', "
              "'inputs': ['x', 5]}, {'name': 'm%d', 'op': 'Merge', 'inputs': ['a%d', 'b%d']}",
              i, i, i, i, i);
    fputs("]", out);
    fclose(out);
    expect_search(json, 1 << races, 2 << races);
    free(json);
  }
}

TEST(a_search_that_spends_its_budget_says_that_it_is_incomplete) {
  weir_graph *graph = given_graph(UPDATES_IN_A_LOOP("10"));
  weir_exploration *found = explored(graph, 2);
  ck_assert_int_eq(found->schedules, 2);
  ck_assert(found->incomplete && strstr(found->incomplete->message, "budget"));
  weir_exploration_destroy(found);
  weir_graph_destroy(graph);
}

TEST(a_token_that_is_malformed_or_for_another_graph_is_refused) {
  static const char *const tokens[][2] = {{"", "not a replay token"},
                                          {"0000.x", "not a replay token"},
                                          {"0000.1x0", "not a replay token"},
                                          {"0000.1", "does not fit"}};
  for (int i = 0; i < WEIR_LENGTH(tokens); i++) {
    scene played =
        given_scene(given_graph(UPDATES_IN_A_LOOP("10")), &(weir_options){.replay = tokens[i][0]});
    expect_status(run_scene(&played), WEIR_INVALID_ARGUMENT, tokens[i][1]);
    end_scene(&played);
  }
}
