/* profile.c: --profile: streams a run as Chrome trace events, which Perfetto reads.
 *
 * Slices on one track must nest. So kernels lie on the track of their thread, while iterations and
 * asynchronous ops, which overlap, are pairs of events on tracks of their own. */
#include <inttypes.h>
#include <string.h>

#include "job.h"

enum { MAX_TRACKS = 1 + 1024 }; /* The run's own thread, and the largest pool. */

static const char *path;
static struct {
  output_file file;
  uint64_t zero_ns;
  int64_t run;
  uint64_t threads[MAX_TRACKS];
  int track_count;
} profile;

/* Tracks count from 1, as Perfetto takes thread 0 for the idle one. */
static int track_of(uint64_t thread) {
  for (int i = 0; i < profile.track_count; i++)
    if (profile.threads[i] == thread) return i + 1;
  if (profile.track_count == MAX_TRACKS) return MAX_TRACKS;
  const int number = profile.track_count++;
  profile.threads[number] = thread;
  fprintf(profile.file.stream,
          ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%d,\"name\":\"thread_name\","
          "\"args\":{\"name\":\"%s%.0d\"}}",
          number + 1, number ? "pool " : "scheduler", number);
  return number + 1;
}

static void put_time(const char *key, uint64_t ns) {
  fprintf(profile.file.stream, ",\"%s\":%" PRIu64 ".%03d", key, ns / 1000, (int)(ns % 1000));
}

/* Writes an event, up to its closing brace. */
static void open_event(char phase, const weir_event *event, const char *category, uint64_t ns) {
  FILE *stream = profile.file.stream;
  const int track = track_of(event->thread);
  fprintf(stream, ",\n{\"ph\":\"%c\",\"pid\":1,\"tid\":%d,\"cat\":", phase, track);
  put_json_string(stream, category);
  fputs(",\"name\":", stream);
  put_json_string(stream, event->node ? event->node->name : event->iteration->frame);
  put_time("ts", ns - profile.zero_ns);
  if (phase == 'b' || phase == 'e')
    fprintf(stream, ",\"id\":\"0x%" PRIx64 "\"",
            (uint64_t)profile.run << 40 | (event->node ? event->serial : event->iteration->serial));
}

static void close_event(const weir_event *event) {
  FILE *stream = profile.file.stream;
  fputs(",\"args\":{\"frame\":", stream);
  put_json_string(stream, event->iteration->frame);
  fprintf(stream, ",\"iteration\":%" PRId64 "}}", event->iteration->index);
}

static void put_event(char phase, const weir_event *event, const char *category, uint64_t ns) {
  open_event(phase, event, category, ns);
  if (phase == 'X') put_time("dur", event->ended_ns - ns);
  close_event(event);
}

static weir_status see(weir_run *, const weir_event *event, void *) {
  const weir_event_kind kind = event->kind;
  if (kind == WEIR_EVENT_FIRED && event->node->op->flags & WEIR_OP_ASYNC) {
    put_event('b', event, event->node->op->name, event->started_ns);
    put_event('e', event, event->node->op->name, event->ended_ns);
  } else if (kind == WEIR_EVENT_FIRED) {
    put_event('X', event, event->node->op->name, event->started_ns);
  } else if (kind == WEIR_EVENT_DEAD || kind == WEIR_EVENT_FAILED) {
    put_event('I', event, kind == WEIR_EVENT_DEAD ? "dead" : "failed", clock_ns());
  } else if (!event->node && event->iteration->parent) {
    put_event(kind == WEIR_EVENT_ITERATION_BEGUN ? 'b' : 'e', event, "iteration", clock_ns());
  }
  return ferror_unlocked(profile.file.stream) ? system_failure("cannot write %s", path) : WEIR_OK;
}

static weir_status begin(struct job *job, void *) {
  profile.run = job->runs;
  if (profile.zero_ns) return WEIR_OK;
  WEIR_TRY(output_open(&profile.file, path));
  profile.zero_ns = clock_ns();
  fputs("{\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":",
        profile.file.stream);
  put_json_string(profile.file.stream, job->path);
  fputs("}}", profile.file.stream);
  track_of(0);
  return WEIR_OK;
}

/* The profile of a run that failed is worth having too. */
static weir_status finish(void *) {
  if (!profile.zero_ns) return WEIR_OK;
  fputs("\n]}\n", profile.file.stream);
  weir_status status = output_close(&profile.file, WEIR_OK);
  memset(&profile, 0, sizeof profile);
  return status;
}

static weir_status attach(struct job *job) {
  if (path) job_watch(job, (watcher){.begin = begin, .observe = see, .close = finish});
  return WEIR_OK;
}

OPTION_GROUP(profile, TAKES_WATCHERS,
             OPTIONS({"profile", "FILE",
                      "Write when and on which thread each node ran, for Perfetto", .text = &path}),
             attach)
