/* split.c: shares one piece of work between the run's own thread and the pool.
 *
 * Everyone claims ranges from one counter, the owner too, and the owner waits only for ranges that
 * are under way. So a busy pool cannot hold it up, and a helper that wakes too late finds nothing
 * left and touches nothing but the job, which outlives the call for that reason. */
#include <semaphore.h>
#include <time.h>

#include "runtime/task.h"

enum {
  SHORTEST_RANGE_NS = 4000,
  LONGEST_RANGE_NS = 1000000, /* Bounds how long a run takes to stop. */
  RANGES_PER_THREAD = 8,
  SPIN_NS = 100000, /* The last range usually ends sooner than a sleeping thread could wake. */
};

typedef struct {
  weir_range_function *function;
  void *context;
  int64_t count, range;
  /* Of ranges: those not claimed, those not done, and the last that a helper took. */
  _Atomic int64_t unclaimed, left, back;
  sem_t done; /* Posted when none is left. */
  atomic_int *helpers;
  int references; /* Touched by the owner alone. */
  uv_work_t requests[];
} job;

static weir_status stopped() { return weir_fail(WEIR_CANCELLED, "the run was stopped"); }

static int64_t items_in(double nanoseconds, double item_ns) {
  return nanoseconds > item_ns ? (int64_t)(nanoseconds / item_ns) : 1;
}

/* `owner` is the run, on its own thread, and otherwise nullptr. */
static weir_status do_serially(weir_run *run, weir_run *owner, int64_t count, double item_ns,
                               weir_range_function *function, void *context) {
  const int64_t range = items_in(LONGEST_RANGE_NS, item_ns);
  for (int64_t begin = 0; begin < count; begin += range) {
    if (begin && owner) weir_run_poll(owner);
    if (run->stopping) return stopped();
    function(context, begin, WEIR_MIN(begin + range, count));
  }
  return WEIR_OK;
}

weir_status weir_split_alone(const weir_call *call, int64_t count, double item_ns,
                             weir_range_function *function, void *context) {
  return do_serially(((const weir_task *)call)->run, nullptr, count, item_ns, function, context);
}

static void retire(job *shared, int64_t ranges) {
  if (atomic_fetch_sub(&shared->left, ranges) == ranges) sem_post(&shared->done);
}

/* The owner works from the `front` and helpers, with nullptr, from the back. So from one kernel to
 * the next, a thread meets the elements that it has in its cache. */
static bool do_next_range(job *shared, int64_t *front) {
  if (atomic_fetch_sub(&shared->unclaimed, 1) <= 0) return false;
  const int64_t begin = (front ? (*front)++ : --shared->back) * shared->range;
  const int64_t end = WEIR_MIN(begin + shared->range, shared->count);
  shared->function(shared->context, begin, end);
  retire(shared, 1);
  return true;
}

static void help(uv_work_t *request) {
  job *shared = request->data;
  while (do_next_range(shared, nullptr)) continue;
  atomic_fetch_sub(shared->helpers, 1);
}

static void release(job *shared) {
  if (--shared->references) return;
  sem_destroy(&shared->done);
  weir_free(shared);
}

static void after_help(uv_work_t *request, int) { release(request->data); }

static void await_helpers(weir_run *run, job *shared) {
  for (const uint64_t end = uv_hrtime() + SPIN_NS; shared->left && uv_hrtime() < end;) continue;
  while (shared->left) {
    const uint64_t wake = uv_hrtime() + WEIR_HEARTBEAT_MS * 1000000ULL;
    sem_clockwait(&shared->done, CLOCK_MONOTONIC,
                  &(struct timespec){(time_t)(wake / 1000000000), (long)(wake % 1000000000)});
    weir_run_poll(run);
  }
}

weir_status weir_split(const weir_call *call, int64_t count, double item_ns,
                       weir_range_function *function, void *context) {
  weir_run *run = (weir_run *)call->services;
  weir_session *session = run->plan->session;
  const int threads = run->plan->options.threads;
  const int helpers = (int)WEIR_MIN(threads - 1 - run->working - session->helpers, count - 1);
  if (helpers < 1 || run->host) return do_serially(run, run, count, item_ns, function, context);

  uv_loop_t *loop;
  job *shared;
  WEIR_TRY(weir_session_loop(session, &loop));
  WEIR_TRY(weir_allocate(1, sizeof *shared + helpers * sizeof(uv_work_t), &shared));
  const double share = (double)count * item_ns / (threads * RANGES_PER_THREAD);
  shared->function = function;
  shared->context = context;
  shared->count = count;
  shared->range = items_in(WEIR_MIN(WEIR_MAX(share, SHORTEST_RANGE_NS), LONGEST_RANGE_NS), item_ns);
  shared->unclaimed = shared->left = shared->back = (count - 1) / shared->range + 1;
  shared->helpers = &session->helpers;
  shared->references = 1 + helpers;
  sem_init(&shared->done, 0, 0);
  session->helpers += helpers;
  for (int i = 0; i < helpers; i++) {
    shared->requests[i].data = shared;
    uv_queue_work(loop, &shared->requests[i], help, after_help);
  }
  /* Frees the jobs of earlier calls, now and then. */
  if (++session->splits % 16 == 0) uv_run(loop, UV_RUN_NOWAIT);

  for (int64_t front = 0; !run->stopping && do_next_range(shared, &front);) weir_run_poll(run);
  const int64_t unclaimed = atomic_exchange(&shared->unclaimed, 0);
  if (unclaimed > 0) retire(shared, unclaimed);
  await_helpers(run, shared);
  release(shared);
  return run->stopping ? stopped() : WEIR_OK;
}
