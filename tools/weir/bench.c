/* bench.c: `weir bench`: times weir_plan_run and the release of its results.
 *
 * A run may be shorter than a reading of the clock, so runs are timed in groups that last a few
 * microseconds, and each group's mean is one sample. */
#include <inttypes.h>
#include <stdlib.h>

#include "job.h"

enum { SHORTEST_GROUP_NS = 2000, MAX_SAMPLES = 1 << 20, DEFAULT_NS = 1000000000 };

static int64_t wanted_runs; /* 0 for as many as fit in DEFAULT_NS. */

typedef struct timing {
  double *samples;
  int sample_count;
  int64_t runs;
} timing;

static weir_status run_group(struct job *job, int64_t runs) {
  if (job->watcher_count) { /* They must hear of each run's beginning and end. */
    while (runs--) WEIR_TRY(job_run(job, nullptr));
    return WEIR_OK;
  }
  weir_tensor *const *feeds = job->request->feeds;
  const int fetch_count = job->request->fetch_count;
  while (runs--) {
    WEIR_TRY(weir_plan_run(job->plan, feeds, job->results));
    for (int i = 0; i < fetch_count; i++) weir_tensor_release(job->results[i].tensor);
  }
  return WEIR_OK;
}

static weir_status measure(struct job *job, timing *times) {
  const uint64_t began = clock_ns();
  uint64_t shown = began;
  int64_t group = wanted_runs / MAX_SAMPLES + 1;
  while (times->sample_count < MAX_SAMPLES) {
    if (wanted_runs && group > wanted_runs - times->runs) group = wanted_runs - times->runs;
    const uint64_t start = clock_ns();
    WEIR_TRY(run_group(job, group));
    const uint64_t end = clock_ns();
    times->samples[times->sample_count++] = (double)(end - start) / (double)group;
    times->runs += group;
    if (wanted_runs ? times->runs == wanted_runs : end - began >= DEFAULT_NS) break;
    if (end - start < SHORTEST_GROUP_NS) group *= 2;
    if (end - shown < DEFAULT_NS / 10) continue;
    shown = end;
    if (wanted_runs) progress_show("run %" PRId64 " of %" PRId64, times->runs, wanted_runs);
    WEIR_TRY(check_stop());
  }
  return WEIR_OK;
}

static int compare_samples(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void put_duration(const char *label, double ns) {
  static const char *const units[] = {"ns", "us", "ms", "s"};
  int unit = 0;
  for (; unit < 3 && ns >= 1000; unit++) ns /= 1000;
  printf("%-8s%.*f %s\n", label, ns < 10 ? 2 : ns < 100, ns, units[unit]);
}

static void put_timing(const struct job *job, const timing *times, uint64_t load_ns) {
  const int count = times->sample_count;
  qsort(times->samples, count, sizeof *times->samples, compare_samples);
  const double median = (times->samples[(count - 1) / 2] + times->samples[count / 2]) / 2;
  if (settings.json) {
    printf("{\"runs\": %" PRId64 ", \"median_ns\": %.1f, \"min_ns\": %.1f, \"load_ns\": %" PRIu64,
           times->runs, median, times->samples[0], load_ns);
  } else {
    printf("runs    %" PRId64 "\n", times->runs);
    put_duration("median", median);
    put_duration("min", times->samples[0]);
    put_duration("load", (double)load_ns);
  }
  job_report_stats(job);
  if (settings.json) puts("}");
}

/* The first run sets variables up and warms caches, so it is not timed. */
static weir_status warm_and_measure(struct job *job, timing *times) {
  WEIR_TRY(job_run(job, nullptr));
  WEIR_TRY(job_save(job, 0));
  WEIR_TRY(job_prepare(job, nullptr)); /* Gives the results back. */
  if (!(times->samples = malloc(MAX_SAMPLES * sizeof *times->samples))) return out_of_memory();
  job->quiet = true;
  interruptible++;
  weir_status status = measure(job, times);
  interruptible--;
  progress_clear();
  return status;
}

static int bench(char **arguments) {
  struct job job;
  const uint64_t began = clock_ns();
  weir_status status = job_open(&job, arguments[0]);
  if (status) return report(status, EXIT_USAGE);
  status = job_prepare(&job, nullptr);
  const uint64_t load_ns = clock_ns() - began;
  timing times = {};
  if (!status) status = warm_and_measure(&job, &times);
  if (!status) put_timing(&job, &times, load_ns);
  free(times.samples);
  return job_finish(&job, report(status, EXIT_FAILED));
}

VERB(bench, .arguments = "GRAPH", .summary = "Time a graph's runs",
     .details =
         "A run is what a program pays through the C API: feeding, running and releasing "
         "the results. One run comes first and is not timed. The load is the time to read "
         "the graph and its feeds and to prepare the plan.",
     .takes = TAKES_RUN | TAKES_JSON | TAKES_RESULTS, .main = bench,
     .options = OPTIONS({"runs", "N", "Time N runs (default: as many as fit in a second)",
                         .integer = &wanted_runs, .minimum = 1}))
