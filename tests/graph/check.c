/* weir_graph_check against the runs of generated graphs, and without enough memory. The kinds of
 * finding are shown one by one in tests/cli/test_check.py. */
#include <stdlib.h>
#include <string.h>

#include "graph/graph.h"
#include "tests/runtime/generate.h"
#include "tests/runtime/scene.h"

static bool has(const weir_findings *findings, const char *kind, const weir_node *node) {
  for (int i = 0; i < findings->count; i++)
    if (!strcmp(findings->items[i].kind, kind) && (!node || findings->items[i].node == node))
      return true;
  return false;
}

static weir_findings *findings_of(const weir_graph *graph) {
  weir_findings *findings;
  expect_ok(weir_graph_check(graph, nullptr, &findings));
  ck_assert_ptr_null(findings->unfinished);
  return findings;
}

TEST(a_generated_graph_without_races_or_endless_loops_is_said_to_have_none) {
  for (recipe made = {1, 4}; made.seed <= 500; made.seed++) {
    char *json = generate_graph(made);
    weir_graph *graph = given_graph(json);
    weir_findings *findings = findings_of(graph);
    ck_assert_msg(!has(findings, "merge-race", nullptr) &&
                      !has(findings, "variable-race", nullptr) &&
                      !has(findings, "endless-loop", nullptr),
                  "seed %u", made.seed);
    weir_findings_destroy(findings);
    weir_graph_destroy(graph);
    free(json);
  }
}

enum { MOST_PORTS = 20000 };

/* Keeps, by port, the latest iteration in which it was live. */
static weir_status note_live(weir_run *, const weir_event *event, void *context) {
  for (int i = 0; event->kind == WEIR_EVENT_FIRED && i < event->node->output_count; i++)
    if (event->outputs[i].state == WEIR_LIVE && event->node->op->role != WEIR_ROLE_NEXT_ITERATION)
      ((uint64_t *)context)[event->node->port + 1 + i] = event->iteration->serial + 1;
  return WEIR_OK;
}

TEST(every_merge_that_a_run_gives_two_live_inputs_is_found) {
  static uint64_t live_in[MOST_PORTS];
  int races = 0;
  for (recipe made = {1, 4, true}; made.seed <= 500; made.seed++) {
    char *json = generate_graph(made);
    scene played =
        given_scene(given_graph(json), &(weir_options){.observe = note_live, .context = live_in});
    ck_assert_int_le(played.graph->port_count, MOST_PORTS);
    memset(live_in, 0, sizeof live_in);
    weir_status_free(run_scene(&played));
    weir_findings *findings = findings_of(played.graph);
    for (int i = 0; i < played.graph->node_count; i++) {
      const weir_node *node = &played.graph->nodes[i];
      if (node->op->role != WEIR_ROLE_MERGE) continue;
      const uint64_t first = live_in[node->inputs[0].port];
      if (!first || first != live_in[node->inputs[1].port]) continue;
      ck_assert_msg(has(findings, "merge-race", node), "seed %u: %s", made.seed, node->name);
      races++;
    }
    weir_findings_destroy(findings);
    end_scene(&played);
    free(json);
  }
  ck_assert_int_gt(races, 20);
}

/* The check does not follow a reference through a Merge that may also give something else. */
static bool merges_a_reference(const weir_graph *graph) {
  for (const weir_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
    for (int i = 0; node->op->role == WEIR_ROLE_MERGE && i < node->input_count; i++) {
      const weir_node *source = node->inputs[i].node;
      while (source->op->role != WEIR_ROLE_COMPUTE && source->op->role != WEIR_ROLE_MERGE &&
             source->input_count && source->inputs[0].output != WEIR_IMMEDIATE)
        source = source->inputs[0].node;
      if (source->op->outputs[0].reference) return true;
    }
  return false;
}

TEST(a_graph_whose_values_depend_on_the_order_is_said_to_have_a_race) {
  int racy = 0;
  for (unsigned seed = 1; seed <= seeds_to_try(600); seed++) {
    char *json = seed % 4 ? generate_small_graph(seed) : generate_graph((recipe){seed, 4, true});
    weir_graph *graph = given_graph(json);
    weir_exploration *found;
    expect_ok(weir_explore(graph, &(weir_options){}, &graph->request, 50, &found));
    int successes = 0;
    for (int i = 0; i < found->count; i++) successes += !found->outcomes[i].error;
    weir_findings *findings = findings_of(graph);
    if (successes > 1 && !merges_a_reference(graph) && !has(findings, "merge-race", nullptr) &&
        !has(findings, "variable-race", nullptr))
      ck_abort_msg("seed %u: %s", seed, json);
    racy += successes > 1 && !merges_a_reference(graph);
    weir_findings_destroy(findings);
    weir_exploration_destroy(found);
    weir_graph_destroy(graph);
    free(json);
  }
  ck_assert_int_gt(racy, 50);
}

TEST_EACH(too_little_memory_is_a_clean_error_and_never_a_wrong_answer, 8) {
  char *json = generate_graph((recipe){_i + 1, 4, true});
  weir_graph *graph = given_graph(json);
  weir_findings *wanted = findings_of(graph), *got = nullptr;
  for (size_t limit = 1; !got; limit += 256) {
    weir_set_memory_limit(limit);
    weir_status status = weir_graph_check(graph, nullptr, &got);
    if (status) expect_status(status, WEIR_RESOURCE_EXHAUSTED, "");
  }
  weir_set_memory_limit(0);
  ck_assert_int_eq(got->count, wanted->count);
  for (int i = 0; i < got->count; i++)
    ck_assert_str_eq(got->items[i].message, wanted->items[i].message);
  weir_findings_destroy(got);
  weir_findings_destroy(wanted);
  weir_graph_destroy(graph);
  free(json);
}
