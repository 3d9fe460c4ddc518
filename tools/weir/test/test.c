/* test.c: `weir test`: finds case files, has each case run and judged, and counts the verdicts. */
#include "test.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 10, DEFAULT_RUNNER_SECONDS = 30 }; /* A runner also has to start. */

static struct {
  bool coverage, update;
  const char *junit, *runner;
} asked;
static int counts[VERDICTS], unchecked;

FILE *draft_open(draft *one) {
  return one->stream = needed(open_memstream(&one->text, &one->length));
}

char *draft_close(draft *one) {
  const bool damaged = ferror(one->stream);
  return needed(fclose(one->stream) || damaged ? nullptr : one->text);
}

/* One case, on its way to a verdict. */
typedef struct trial {
  const char *path;
  bool named; /* On the command line, and not found in a folder. */
  weir_cases *cases;
  struct job *job;
  watcher coverage;
  const weir_case *one;
  const weir_case_step *failing;
  bool *dead; /* Which fetches of that step are dead against its word, or nullptr if none is. */
  draft why;
  bool changed; /* By --update, as is the next. */
  weir_status status;
} trial;

/* Whether all that a case claims is histories, which a runner cannot give. */
static bool is_beyond_runner(const weir_case *one) {
  int histories = 0;
  for (const weir_case_step *step = one->steps; step < one->steps + one->step_count; step++) {
    if (step->ending != WEIR_TO_SUCCEED) return false;
    for (int i = 0; i < step->claim_count; i++, histories++)
      if (step->claims[i].kind != WEIR_CLAIM_HISTORY) return false;
  }
  return histories;
}

/* Counts a verdict, which is no failure if `why` is empty. `step` counts from 1; 0 names none. */
static void conclude(const char *path, const weir_case *one, int step, uint64_t began_ns,
                     const char *why) {
  const double seconds = (double)(clock_ns() - began_ns) / 1e9;
  const verdict found = *why ? FAILED : asked.runner && is_beyond_runner(one) ? SKIPPED : PASSED;
  if (asked.junit) junit_add(path, one, seconds, found, why);
  counts[found]++;
  if (!*why) return;
  progress_clear();
  printf("%sFAIL%s ", paint(stdout, RED), paint(stdout, PLAIN));
  put_text(stdout, path);
  if (one->line) printf(":%d", one->line);
  fputs(": ", stdout);
  put_text(stdout, one->name);
  if (step) printf(", step %d", step);
  putchar('\n');
  for (size_t length; *why; why += length + 1) {
    length = strcspn(why, "\n");
    printf("  %.*s\n", (int)length, why);
  }
  fflush(stdout);
}

static void put_fault(FILE *why, weir_status status) {
  put_lines(why, status->message, "  ");
  fputc('\n', why);
}

/* For what keeps a whole file from being tested. Takes `status` over. */
static void fail_file(const char *path, const char *what, weir_status status) {
  draft why;
  put_fault(draft_open(&why), status);
  conclude(path, &(weir_case){what}, 0, clock_ns(), draft_close(&why));
  free(why.text);
  weir_status_free(status);
}

static weir_status run_case(trial *self, watcher also, outcome_taker *take) {
  if (asked.runner) return run_elsewhere(asked.runner, self->cases, self->one, take, self);
  run_here(self->job, self->cases->load_error, self->one, also, take, self);
  return WEIR_OK;
}

static bool judge_step(const weir_case_step *step, const outcome *got, void *context) {
  trial *self = context;
  for (int i = 0; i < step->claim_count; i++)
    unchecked += asked.runner && step->claims[i].kind == WEIR_CLAIM_HISTORY;
  if (judge(step, got, self->why.stream)) return true;
  self->failing = step;
  const char *obstacle = asked.update ? update_obstacle(self->job->graph, step, got) : nullptr;
  if (obstacle) fprintf(self->why.stream, "not updated: %s\n", obstacle);
  for (int i = 0; i < step->claim_count && !asked.runner && !got->answer.error.code; i++) {
    if (step->claims[i].kind != WEIR_CLAIM_EXPECT || got->answer.outputs[i].state != WEIR_DEAD ||
        claim_holds(step, i, got))
      continue;
    if (!self->dead) self->dead = needed(calloc(step->request->fetch_count, sizeof *self->dead));
    self->dead[i] = true;
  }
  return false;
}

static void test_case(trial self) {
  const uint64_t began_ns = clock_ns();
  const weir_case *one = self.one;
  FILE *why = draft_open(&self.why);
  weir_status status = one->fault ? WEIR_OK : run_case(&self, self.coverage, judge_step);
  if (status || one->fault) put_fault(why, status ? status : one->fault);
  if (self.dead) explain_dead(self.job, one, self.failing, self.dead, why);
  const int step = self.failing && one->step_count > 1 ? (int)(self.failing - one->steps) + 1 : 0;
  draft_close(&self.why);
  if (!interrupted) conclude(self.path, one, step, began_ns, self.why.text);
  weir_status_free(status);
  free(self.why.text);
  free(self.dead);
}

static bool record_step(const weir_case_step *step, const outcome *got, void *context) {
  trial *self = context;
  if (interrupted || update_obstacle(self->job->graph, step, got)) return false;
  self->status = update_step(self->cases, self->job->graph, step, got, &self->changed);
  return !self->status;
}

/* A case that cannot be recorded is left alone, for the test that follows to show why. */
static weir_status update_file(trial *self) {
  int count = 0;
  for (int i = 0; i < self->cases->count && !self->status && !interrupted; i++) {
    self->one = &self->cases->items[i];
    self->changed = false;
    if (!self->one->fault) weir_status_free(run_case(self, (watcher){}, record_step));
    count += self->changed;
  }
  if (self->status || !count || interrupted) return self->status;
  output_file file;
  WEIR_TRY(output_open_over_input(&file, self->path));
  weir_cases_write(self->cases, file.stream);
  WEIR_TRY(output_close(&file, WEIR_OK));
  progress_clear();
  printf("updated %d case%s in ", count, count == 1 ? "" : "s");
  put_text(stdout, self->path);
  putchar('\n');
  return WEIR_OK;
}

/* A graph may be among the files that a pattern names, but a slip such as "case" must not pass. */
static weir_status skip_file(const trial *self) {
  weir_graph *graph = nullptr;
  weir_status status = self->job->graph ? WEIR_OK : weir_graph_load(self->path, &graph);
  WEIR_TRY(weir_status_prefix(status, "it has no \"cases\", and does not load as a graph: "));
  weir_graph_destroy(graph);
  progress_clear();
  fputs("skipped ", stdout);
  put_text(stdout, self->path);
  puts(": it has no cases");
  return WEIR_OK;
}

static weir_status test_cases(trial *self) {
  if (self->named && !self->cases->count) return skip_file(self);
  if (asked.coverage && self->job->graph)
    self->coverage = coverage_watcher(self->cases->graph_path, self->job->graph);
  for (int i = 0; i < self->cases->count && !interrupted; i++) {
    self->one = &self->cases->items[i];
    progress_show("%d passed, %d failed; at %s", counts[PASSED], counts[FAILED], self->path);
    test_case(*self);
  }
  return WEIR_OK;
}

static weir_status with_cases(const char *path, bool named, weir_status (*act)(trial *self)) {
  struct job job = {};
  trial self = {path, named, .job = &job};
  WEIR_TRY(protect_input(path));
  WEIR_TRY(weir_cases_load(path, &self.cases));
  weir_graph *graph = self.cases->graph;
  self.cases->graph = nullptr;
  weir_status status = graph ? job_adopt(&job, self.cases->graph_path, graph) : WEIR_OK;
  if (self.cases->load_error) status = protect_input(self.cases->graph_path);
  job.quiet = job.mute = true;
  if (!status) status = act(&self);
  status = job_close(&job, status);
  weir_cases_destroy(self.cases);
  return status;
}

/* What was recorded is then tested like anything else, which shows up a graph that races. */
static void test_file(const char *path, bool named) {
  weir_status status = asked.update ? with_cases(path, named, update_file) : WEIR_OK;
  if (!status) status = with_cases(path, named, test_cases);
  if (status) fail_file(path, "the file", status);
}

static int compare_entries(const FTSENT **a, const FTSENT **b) {
  return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void test_path(char *path) {
  FTS *tree = needed(fts_open((char *[]){path, nullptr}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
                              compare_entries));
  for (const FTSENT *entry; !interrupted && !ferror(stdout) && (entry = fts_read(tree));) {
    const char *extension = strrchr(entry->fts_name, '.');
    const int kind = entry->fts_info;
    if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) {
      errno = entry->fts_errno;
      fail_file(entry->fts_path, "the folder", system_failure("cannot read it"));
    } else if (kind != FTS_D && kind != FTS_DP && kind != FTS_DC &&
               (!entry->fts_level || (extension && !strcasecmp(extension, ".json")))) {
      test_file(entry->fts_path, !entry->fts_level);
    }
  }
  fts_close(tree);
}

static weir_status check_usage(char **paths) {
  if (asked.coverage && asked.runner)
    return weir_fail(WEIR_INVALID_ARGUMENT,
                     "--coverage watches weir's own runs, so it cannot go with --runner");
  for (; *paths; paths++)
    if (access(*paths, F_OK)) return system_failure("cannot read '%s'", *paths);
  return WEIR_OK;
}

static int test(char **paths) {
  weir_status status = check_usage(paths);
  if (status) return report(status, EXIT_USAGE);
  if (settings.session.timeout <= 0)
    settings.session.timeout = asked.runner ? DEFAULT_RUNNER_SECONDS : DEFAULT_SECONDS;
  interruptible++;
  for (; *paths; paths++) test_path(*paths);
  interruptible--;
  progress_clear();
  if (asked.coverage) coverage_report();
  if (unchecked)
    printf("%d %s went unchecked, as a runner gives none; cases skipped for that: %d\n", unchecked,
           unchecked == 1 ? "history" : "histories", counts[SKIPPED]);
  status = check_stop();
  if (!status && !counts[PASSED] && !counts[FAILED] && !counts[SKIPPED])
    status = weir_fail(WEIR_NOT_FOUND, "found no cases; a case file is JSON with a \"cases\" list");
  if (asked.junit) status = weir_status_first(status, junit_write(asked.junit));
  const int exit_status = report(status, EXIT_FAILED);
  printf("%d passed, %d failed\n", counts[PASSED], counts[FAILED]);
  return counts[FAILED] ? EXIT_FAILED : exit_status;
}

VERB(test, .arguments = "PATH...", .summary = "Run the cases in files and folders",
     .details =
         "A case file is a graph with \"cases\", or {\"graph\": FILE, \"cases\": [...]}. A "
         "folder is searched for them. Each case starts from fresh state, and each run "
         "has 10 seconds unless --timeout gives another limit.",
     .takes = TAKES_SESSION | TAKES_MEMORY | TAKES_WATCHERS, .main = test,
     .options = OPTIONS({"coverage", nullptr,
                         "List the branches, trip counts and guard failures that no case reaches",
                         .flag = &asked.coverage},
                        {"junit", "FILE", "Also write the results as JUnit XML",
                         .text = &asked.junit},
                        {"update", nullptr, "Record what happens as the cases' expectations",
                         .flag = &asked.update},
                        {"runner", "COMMAND",
                         "Put the cases to another runtime: COMMAND run GRAPH --batch - --stats",
                         .text = &asked.runner}))
