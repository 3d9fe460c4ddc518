/* run.h: sessions, plans and runs, and the two ways to walk a plan.
 *
 * 1. One thread owns a run. Only kernels run elsewhere, on inputs that they hold references to and
 *    outputs that are theirs alone, so nothing else needs a lock.
 * 2. A run never writes to its plan, but for the counts. All that changes is in the weir_run.
 * 3. A walk never blocks on the pool. It returns, and the driver (run.c) waits and calls it again.
 */
#ifndef WEIR_RUNTIME_RUN_H
#define WEIR_RUNTIME_RUN_H

#include <uv.h>

#include "graph/outline.h"
#include "ops/op.h"
#include "ops/variable.h"

enum { WEIR_PLANS_KEPT = 16, WEIR_HEARTBEAT_MS = 20 };

struct weir_session {
  const weir_graph *graph;
  weir_options options;
  weir_store store;
  weir_recycler recycler;
  weir_plan *plans[WEIR_PLANS_KEPT]; /* The latest first. */
  bool initialised;                  /* The graph's `init` has run. */
  bool has_loop;                     /* Made at first use: a run without the pool needs none. */
  uv_loop_t loop;
  uv_timer_t heartbeat;
  atomic_int helpers; /* Pool threads that are lent to split kernels. */
  unsigned splits;
};

typedef enum weir_progress {
  WEIR_FINISHED,
  WEIR_PAUSED, /* So that the driver can look at the clock. */
  WEIR_WAITING /* For a task to finish. */
} weir_progress;

typedef struct weir_walk {
  /* Gives a new run its `state`, which later runs of the plan reuse. */
  weir_status (*create)(weir_run *run);
  weir_status (*begin)(weir_run *run, weir_tensor *const *feeds);
  /* Fills the run's `results` before it finishes. */
  weir_status (*advance)(weir_run *run, weir_progress *progress);
  /* Releases what the run holds, however far it got. No task is in flight. */
  void (*end)(weir_run *run);
  void (*destroy)(weir_run *run);
  /* About where the run is. The node may be nullptr. */
  const weir_iteration *(*locate)(weir_run *run, const weir_node **node);
} weir_walk;

extern const weir_walk weir_cursor_walk, weir_ready_walk;

struct weir_plan {
  weir_session *session;
  int references;
  weir_options options;
  weir_request request; /* Its names, to know it again. */
  weir_outline outline;
  const weir_shape **feed_shapes;
  const weir_walk *walk;
  struct weir_program *program; /* For the cursor. */
  struct weir_wiring *wiring;   /* For the ready list. */
  struct weir_shapes *shapes;   /* Inferred when first asked for. */
  int64_t *fired;               /* By node, with options.count. */
  weir_run *spare_runs;
  /* Set while exploring. It hears of each live input that a Merge gets after its first, and a node
   * that fails is then dropped while the rest go on. */
  void (*contested)(const weir_node *merge, void *context);
};

typedef struct weir_task weir_task;
typedef struct weir_task_queue {
  weir_task *first, *last;
} weir_task_queue;

struct weir_run {
  weir_services services; /* First, so that a call leads back to its run. */
  weir_plan *plan;
  void *state; /* The walk's. */
  weir_token *results;
  weir_status error;
  atomic_bool stopping; /* There is an error: workers give up at their next chance. */
  double timeout;
  uint64_t deadline, next_heartbeat;

  weir_task_queue backlog, finished;
  weir_task *spare_tasks, *asynchronous; /* The latter are those of asynchronous ops. */
  int working, unfinished;               /* Tasks on the pool; all that are not yet `finished`. */

  uv_thread_t owner; /* While tasks are shared. */

  struct weir_host *host; /* For a run on the host's loop. */
  weir_run *next_spare;
};

static inline bool weir_is_steered(const weir_options *options) {
  return options->choose || options->replay;
}

/* By uv_hrtime(); 0 for none. */
static inline uint64_t weir_deadline(double seconds) {
  return seconds > 0 ? uv_hrtime() + (uint64_t)(WEIR_MIN(seconds, 1e9) * 1e9) : 0;
}

weir_status weir_plan_create(weir_session *session, const weir_options *options,
                             const weir_request *request, weir_edges also, weir_plan **out_plan);
weir_status weir_session_initialise(weir_session *session);
weir_status weir_session_loop(weir_session *session, uv_loop_t **loop);

/* The parts of a run that both drivers share. The feeds are borrowed until it ends. */
weir_status weir_run_begin(weir_plan *plan, weir_tensor *const *feeds, double timeout,
                           weir_run **out_run);
weir_progress weir_run_advance(weir_run *run);
weir_status weir_run_end(weir_run *run, weir_token *out_results);
void weir_run_destroy(weir_run *run);

/* Ends the run with this error, unless it has one. */
void weir_run_fail(weir_run *run, weir_status status);
/* Looks at the clock: for the deadline, and for the heartbeat. */
void weir_run_poll(weir_run *run);
/* Fills one of the results, taking your reference. `tensor` is nullptr on a control edge. */
weir_status weir_run_fetch(weir_run *run, int index, weir_tensor *tensor);
/* Names the node, and its frame and iteration. */
weir_status weir_status_in(weir_status status, const weir_node *node, const weir_iteration *where);

uv_loop_t *weir_host_loop(const struct weir_host *host);
void weir_host_wake(struct weir_host *host);

#endif
