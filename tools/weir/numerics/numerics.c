/* numerics.c: --check-numerics: watches a run for where a NaN or an infinity first comes from. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "checker.h"
#include "pick.h"

static bool checking, keep_going;
static text_list allowed;

static weir_status observe(weir_run *run, const weir_event *event, void *context) {
  ((checker *)context)->run = run;
  if (event->kind == WEIR_EVENT_ITERATION_BEGUN && !event->iteration->parent)
    return examine_feeds(context);
  if (event->kind == WEIR_EVENT_STARTING) return examine_inputs(context, event);
  return event->kind == WEIR_EVENT_FIRED ? examine_outputs(context, event) : WEIR_OK;
}

static void forget_run(checker *check) {
  if (check->origins) fclose(check->origins);
  free(check->origins_text);
  free(check->known);
  shadows_clear(&check->shades);
  check->found = check->listed = 0;
  check->known = nullptr;
  check->known_size = 0;
  check->origins = nullptr;
  check->origins_text = nullptr;
}

static weir_status begin(struct job *, void *context) {
  checker *check = context;
  forget_run(check);
  check->origins = open_memstream(&check->origins_text, &check->origins_size);
  return check->origins ? WEIR_OK : out_of_memory();
}

static weir_status finish(void *context) {
  checker *check = context;
  const int64_t total = check->total;
  forget_run(check);
  forget_tensors(check);
  weir_tensor_release(check->before);
  free(check->allowed);
  free(check->rules);
  free(check);
  if (!keep_going || !total) return WEIR_OK;
  return weir_fail(WEIR_INVALID_ARGUMENT, "found %" PRId64 " origin%s of NaN or infinity", total,
                   total > 1 ? "s" : "");
}

/* Adding less than half the gap between the largest numbers, 32 in float16, cannot overflow. */
static bool is_small_shift(const weir_node *node) {
  const char *op = node->op->name;
  if (strcmp(op, "Add") != 0 && strcmp(op, "AddV2") != 0 && strcmp(op, "Sub") != 0) return false;
  for (const weir_edge *edge = node->inputs; edge < node->inputs + 2; edge++)
    if (edge->output == WEIR_IMMEDIATE && weir_tensor_count(edge->immediate) == 1 &&
        node->dtypes[0] < WEIR_STRING && fabs(weir_tensor_number(edge->immediate, 0)) < 16)
      return true;
  return false;
}

static bool has_overflow(const weir_node *node) {
  for (const weir_edge *edge = node->inputs; edge < node->inputs + node->input_count; edge++)
    if (edge->output == WEIR_IMMEDIATE && weir_tensor_provenance(edge->immediate)->overflows)
      return true;
  return node->op->role == WEIR_ROLE_CONST &&
         weir_tensor_provenance(weir_node_attr(node, "value")->tensor)->overflows;
}

static weir_status attach(struct job *job) {
  if (!checking && !keep_going && !allowed.count) return WEIR_OK;
  int count;
  const weir_node *nodes = weir_graph_nodes(job->graph, &count);
  checker *check = calloc(1, sizeof *check);
  if (!check) return out_of_memory();
  job_watch(job, (watcher){begin, observe, .report = report_origins, .close = finish, check});
  node_rules *rules = calloc(count + 1, sizeof *rules);
  *check = (checker){job, rules, calloc(count + 1, sizeof(bool)), keep_going};
  if (!rules || !check->allowed) return out_of_memory();
  for (int i = 0; i < allowed.count; i++) {
    WEIR_TRY(
        weir_status_prefix(pick_nodes(job->graph, allowed.items[i], check->allowed), "--allow: "));
    pick_within(job->graph, allowed.items[i], check->allowed);
  }
  for (int i = 0; i < count; i++) {
    const char *op = nodes[i].op->name;
    rules[i].computes =
        !check->allowed[i] && origin_is_possible(&nodes[i]) && !is_small_shift(&nodes[i]);
    rules[i].overflows = !check->allowed[i] && has_overflow(&nodes[i]);
    rules[i].sets = !strcmp(op, "Assign") || !strcmp(op, "AssignVariableOp");
    rules[i].updates = updates_variable(&nodes[i]);
  }
  return WEIR_OK;
}

OPTION_GROUP(numerics, TAKES_WATCHERS,
             OPTIONS({"check-numerics", nullptr, "Fail where a NaN or an infinity is first made",
                      .flag = &checking},
                     {"allow", "PATTERN",
                      "Check numerics, but let these nodes make them, such as 'mask*' (repeatable)",
                      .list = &allowed},
                     {"keep-going", nullptr,
                      "Check numerics, and list each origin without stopping",
                      .flag = &keep_going}),
             attach)
