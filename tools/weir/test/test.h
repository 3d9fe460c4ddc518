/* test.h: the parts of `weir test`.
 *
 *   case -> local.c or runner.c -> an outcome for each step -> judge.c, or update.c
 */
#ifndef WEIR_TOOLS_TEST_H
#define WEIR_TOOLS_TEST_H

#include "job.h"
#include "weir.h"

/* Text that is gathered in memory. It must not move while it is open. */
typedef struct draft {
  FILE *stream;
  char *text;
  size_t length;
} draft;

/* Both end the program if memory runs out. */
FILE *draft_open(draft *one);
char *draft_close(draft *one); /* Gives the text, for you to free. */

/* What an output carried, in the order of its iterations. */
typedef struct history {
  weir_token *tokens;
  int64_t count;
  int64_t dropped; /* How many more there were, past a limit. */
} history;

typedef struct outcome {
  weir_answer answer;
  bool at_load;             /* Whether the error is that the graph does not load. */
  const history *histories; /* One for each claim, or nullptr if they cannot be had. */
} outcome;

/* Takes the outcome of a step, and says whether to go on to the next. */
typedef bool outcome_taker(const weir_case_step *step, const outcome *got, void *context);

/* ---- Running. Each gives `take` the steps of a case, from fresh state. ---- */

/* `job` is unused if the graph does not load. `also` watches the runs, if it has an observer. */
void run_here(struct job *job, weir_status load_error, const weir_case *one, watcher also,
              outcome_taker *take, void *context);
/* Fails if the other runtime does not keep to the protocol. */
weir_status run_elsewhere(const char *command, const weir_cases *cases, const weir_case *one,
                          outcome_taker *take, void *context);

/* ---- Judging (judge.c) ---- */

bool error_holds(const weir_case_step *step, const outcome *got);
bool claim_holds(const weir_case_step *step, int claim, const outcome *got);
/* Whether the run was cut short, which says nothing about the graph's answer. */
bool timed_out(const outcome *got);
/* Writes a few lines for each thing that is not as the step says, and returns whether all is. */
bool judge(const weir_case_step *step, const outcome *got, FILE *why);

/* Runs a case again up to `last`, and writes a line for each of its fetches that `asked` marks and
 * that is dead, with the Switch that made it so (cause.c). */
void explain_dead(struct job *job, const weir_case *one, const weir_case_step *last,
                  const bool *asked, FILE *why);

/* ---- Recording (update.c). `graph` is nullptr if it does not load. ---- */

/* Why the step cannot be made to say what happened, and what to do; or nullptr if it can. */
const char *update_obstacle(const weir_graph *graph, const weir_case_step *step,
                            const outcome *got);
/* Makes such a step say what happened, where it does not. Sets `*changed` if it did. */
weir_status update_step(weir_cases *cases, const weir_graph *graph, const weir_case_step *step,
                        const outcome *got, bool *changed);

/* ---- Coverage (coverage.c) ---- */

/* Files that name the same graph add to the same figures. */
watcher coverage_watcher(const char *path, const weir_graph *graph);
void coverage_report();

/* ---- JUnit's XML (junit.c) ---- */

typedef enum verdict { PASSED, FAILED, SKIPPED, VERDICTS } verdict;

/* Those of one file must come together. */
void junit_add(const char *path, const weir_case *one, double seconds, verdict found,
               const char *why);
weir_status junit_write(const char *path);

#endif
