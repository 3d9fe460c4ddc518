/* job.h: one graph, run as the command line asks. Every verb that runs a graph does it so:
 *
 *   struct job job;
 *   weir_status status = job_open(&job, path);
 *   if (status) return report(status, EXIT_USAGE);
 *   job_watch(&job, (watcher){.observe = see, .context = &seen});
 *   status = job_run(&job, nullptr);
 *   ...
 *   return report(job_close(&job, status), EXIT_FAILED);
 */
#ifndef WEIR_TOOLS_JOB_H
#define WEIR_TOOLS_JOB_H

#include "command.h"
#include "files.h"
#include "terminal.h"

struct job;

/* Whoever wants to see or steer the job's runs. Each member is optional, and gets `context`. */
typedef struct watcher {
  /* Before each run, with the plan ready. An error fails the run. */
  weir_status (*begin)(struct job *job, void *context);
  weir_observer *observe;
  /* As in weir_options. The last watcher that has one chooses. */
  weir_status (*choose)(const weir_event *ready, int count, int *choice, void *context);
  weir_status (*heartbeat)(const weir_node *node, const weir_iteration *where, void *context);
  /* After each run for which `begin` was due. Returns the outcome, or frees it for another. */
  weir_status (*end)(struct job *job, weir_status outcome, void *context);
  /* Adds to the result that job_report shows: `, "key": value` with --json, or else lines. */
  void (*report)(struct job *job, void *context);
  weir_status (*close)(void *context); /* Once, with the graph still there. */
  void *context;
} watcher;

enum { MAX_WATCHERS = 8 };

/* It must not move while it is open. */
struct job {
  const char *path;
  weir_graph *graph;
  weir_request *given;    /* --feed and --fetch alone. */
  weir_request *standard; /* Those, laid over the file's feed and fetch. */
  weir_options options;   /* May be changed while there is no session, but for the callbacks. */
  bool quiet;             /* Set it to show no progress line, or one of your own. */
  bool mute;              /* Set it to drop the lines of Print. */
  bool pauses;            /* Set it to answer Ctrl-C yourself, while the run goes on. */
  watcher watchers[MAX_WATCHERS];
  int watcher_count;

  weir_session *session;
  const weir_request *request; /* The latest, which is borrowed. */
  weir_plan *plan;             /* For `request`; nullptr if it could not be prepared. */
  weir_token *results;         /* One for each fetch, after a run that succeeded. */
  int result_count, result_capacity;
  int64_t runs; /* How many were asked for. */
};

/* Loads a graph, reads --feed and --fetch, and attaches the option groups that the verb takes.
 * After a failure there is nothing to close. */
weir_status job_open(struct job *job, const char *path);
/* The same for a graph that is loaded already, which the job takes over even if it fails. */
weir_status job_adopt(struct job *job, const char *path, weir_graph *graph);
/* Watchers are called in the order in which they came. Add them while there is no session. */
void job_watch(struct job *job, watcher added);
/* Shows an event to each, even after one has refused it, and returns the first error. If that
 * blames the node, the rest see it as FAILED, with its outputs if it had fired. */
weir_status watchers_observe(const watcher *watchers, int count, weir_run *run,
                             const weir_event *event);
/* Makes the session if need be, and the plan for a request; nullptr means the standard one. */
weir_status job_prepare(struct job *job, const weir_request *request);
/* Prepares and runs. Ctrl-C gives Cancelled. The results last until the next call. */
weir_status job_run(struct job *job, const weir_request *request);
/* Drops the results, the plan and the session, so the next run starts with fresh variables. */
void job_reset(struct job *job);
/* Returns `status`, or else the first error in closing. */
weir_status job_close(struct job *job, weir_status status);
/* Closes a job whose result has been shown, and returns the exit status. An error in closing goes
 * to standard error, so that --json still gives one line. */
int job_finish(struct job *job, int exit_status);

/* ---- Results (results.c) ---- */

/* With --out: saves the results as .npy files, numbered if `number` is above 0. */
weir_status job_save(const struct job *job, int64_t number);
/* Shows how the latest run ended as `weir run` does, frees `outcome`, and returns the exit status.
 */
int job_report(struct job *job, weir_status outcome);

/* Its parts. A token as JSON, as --plain asks; "outputs": {...}; one result for people. */
void put_json_token(FILE *stream, const weir_token *token);
void put_json_outputs(FILE *stream, const weir_request *request, const weir_token *results);
void put_result(FILE *stream, const char *name, const weir_token *token);
/* With --stats: how often each node ran, as `, "fired": {...}` or as lines. */
void job_report_stats(const struct job *job);

#endif
