/* Fails the library's allocations in turn. Each call must then give ResourceExhausted, or else just
 * what it gives when nothing fails, and must keep no memory. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "tests/faults/inject.h"
#include "tests/fuzz/uses.h"
#include "tests/test.h"

enum { NEAREST_CALLERS = 4 };

typedef struct {
  const char *path;
  int depth;
  graph_use *use; /* nullptr loads the file. */
  const weir_graph *graph;
  const weir_request *request;
} trial;

static int faults_tried;

/* A refusal says how much is in use. What the limit does not count is left to LeakSanitizer. */
static size_t memory_in_use() {
  weir_set_memory_limit(1);
  weir_status refusal = weir_allocate(2, 1, &(char *){});
  weir_set_memory_limit(0);
  const size_t used = strtoull(strstr(refusal->message, "with ") + strlen("with "), nullptr, 10);
  weir_status_free(refusal);
  return used;
}

static void log_error(weir_status status, FILE *log) {
  if (status) fprintf(log, "%s: %s\n", weir_code_name(status->code), status->message);
}

static weir_status log_step(const weir_case_step *step, FILE *log) {
  log_error(step->refusal, log);
  for (int i = 0; i < step->claim_count; i++) log_error(step->claims[i].fault, log);
  weir_answer *answer;
  WEIR_TRY(
      weir_answer_parse(step, "{\"error\": {\"code\": \"NotFound\"}, \"fired\": {}}", &answer));
  weir_answer_destroy(answer);
  return WEIR_OK;
}

static weir_status load(const char *path, FILE *log) {
  weir_cases *cases;
  WEIR_TRY(weir_cases_load(path, &cases));
  log_error(cases->load_error, log);
  weir_status status = cases->graph ? write_native(cases->graph, nullptr, log) : WEIR_OK;
  for (int i = 0; i < cases->count && !status; i++) {
    log_error(cases->items[i].fault, log);
    if (cases->items[i].step_count) status = log_step(cases->items[i].steps, log);
  }
  if (!status) status = rewrite_cases(cases, log);
  weir_cases_destroy(cases);
  return status;
}

static weir_status read_line(const weir_graph *graph, const weir_request *request, FILE *log) {
  char line[512];
  weir_request *read;
  const char *name = request->feed_count ? request->feed_names[0] : "";
  snprintf(line, sizeof line, "{\"id\": 1, \"feed\": {\"%s\": [1]}, \"fetch\": [\"%s\"]}", name,
           name);
  weir_status status = weir_request_parse(graph, line, &read);
  if (!status) status = show_tensor(read->feeds[0], log);
  weir_request_destroy(read);
  return status;
}

/* With `chosen`, injects it; without, fills `faults`. Gives the code of the error, or 0. */
static weir_code attempt(const trial *what, const fault *chosen, fault_list *faults,
                         char **out_log) {
  size_t size;
  FILE *log = open_memstream(out_log, &size);
  if (chosen)
    faults_inject(*chosen);
  else
    faults_survey(faults, what->depth);
  weir_status status =
      what->use ? what->use(what->graph, what->request, log) : load(what->path, log);
  faults_stop();
  const weir_code code = status ? status->code : 0;
  log_error(status, log);
  weir_status_free(status);
  fclose(log);
  return code;
}

/* Gives the code of the error that comes when nothing fails, or 0. */
static weir_code sweep(const trial *what, const char *name) {
  static fault_list faults;
  char *wanted, *got;
  const size_t before = memory_in_use();
  const weir_code usual = attempt(what, nullptr, &faults, &wanted);
  for (const fault *one = faults.items; one < faults.items + faults.count; one++, faults_tried++) {
    const bool clean = attempt(what, one, nullptr, &got) == WEIR_RESOURCE_EXHAUSTED ||
                       !strcmp(got, wanted) || what->use == run_on_pool; /* Its races are real. */
    if (!clean || memory_in_use() != before)
      ck_abort_msg("%s, %s: failing allocation %d%s %s\n%.1500s\nand not\n%.1500s", what->path,
                   name, one->allocation, one->for_good ? " for good" : "",
                   clean ? "leaks" : "gives", got, wanted);
    free(got);
  }
  free(wanted);
  return usual;
}

static void sweep_uses(trial what) {
#define USE(name) \
  {               \
    name, #name   \
  }
  static const struct {
    graph_use *use;
    const char *name;
  } uses[] = {USE(read_line),     USE(write_graphdef), USE(ask_shapes),  USE(check_graph),
              USE(run_observed),  USE(run_plainly),    USE(run_on_pool), USE(run_on_loop),
              USE(run_at_random), USE(explore_graph)};
  for (int i = 0; i < WEIR_LENGTH(uses); i++) {
    what.use = uses[i].use;
    if (sweep(&what, uses[i].name) == WEIR_CANCELLED) return;
  }
}

/* The first and the last case of a file stand for the rest. */
static void sweep_files(const char *pattern, int depth) {
  glob_t found;
  ck_assert(!glob(pattern, GLOB_BRACE, nullptr, &found));
  for (size_t i = 0; i < found.gl_pathc; i++) {
    trial what = {found.gl_pathv[i], depth};
    weir_cases *cases;
    sweep(&what, "load");
    expect_ok(weir_cases_load(what.path, &cases));
    what.graph = cases->graph;
    for (int j = 0; what.graph && j < cases->count; j += WEIR_MAX(cases->count - 1, 1)) {
      what.request = cases->items[j].steps->request;
      sweep_uses(what);
    }
    weir_cases_destroy(cases);
  }
  globfree(&found);
  ck_assert_int_gt(faults_tried, 1000);
}

TEST(every_allocation_for_an_example_can_fail) {
  sweep_files("examples/{safe_log,square_root}.json", EVERY_ALLOCATION);
}

/* The small files come first, since they are the quickest way to any place that they reach. */
TEST(every_place_that_allocates_for_a_case_can_fail) {
  sweep_files("{examples{,/*},tests/cases/{[!e]*,extra,exported/*}}/*.json", NEAREST_CALLERS);
}
