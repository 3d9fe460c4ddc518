/* batch.c: one request a line in, one answer a line out.
 *
 * Answers are flushed just before more input is read, and at no other time: a client that waits for
 * each answer gets it, and one that streams pays for few writes. */
#include "batch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE = 1 << 30, BUFFER_SIZE = 1 << 16 };

typedef struct source {
  int descriptor;
  size_t pending; /* Bytes read for the line that is being gathered. */
} source;

static ssize_t flush_and_read(void *context, char *buffer, size_t size) {
  source *from = context;
  if (fflush(stdout)) return -1; /* Nobody is there to be answered. */
  errno = EMSGSIZE;
  const ssize_t count = from->pending > LONGEST_LINE ? -1 : read(from->descriptor, buffer, size);
  if (count > 0) from->pending += count;
  return count;
}

/* Answers a line that cannot be run. It still counts, so that saved files match their answers. */
static int refuse(struct job *job, const weir_request *asked, weir_status status) {
  job->runs++;
  putchar('{');
  if (asked && asked->id) printf("\"id\": %s, ", asked->id);
  put_json_error(stdout, status);
  puts("}");
  weir_status_free(status);
  return EXIT_FAILED;
}

/* Runs a line's request, with the command line's feed and fetch beneath it. */
static int answer_request(struct job *job, const weir_request *asked) {
  weir_request request = *asked, *overlaid = nullptr;
  weir_status status = WEIR_OK;
  if (job->given->feed_count)
    status = weir_request_overlay(job->graph, job->given, asked, &overlaid);
  if (status) return refuse(job, asked, status);
  if (overlaid) request = *overlaid;
  request.id = asked->id;
  if (!request.fetch_count) {
    request.fetch_count = job->standard->fetch_count;
    request.fetches = job->standard->fetches;
  }
  status = job_run(job, &request);
  if (!status) status = job_save(job, job->runs);
  const int exit_status = job_report(job, status);
  job->request = nullptr;
  weir_request_destroy(overlaid);
  return exit_status;
}

static int answer_line(struct job *job, const char *line, size_t length) {
  if (strlen(line) < length)
    return refuse(
        job, nullptr,
        weir_fail(WEIR_INVALID_ARGUMENT, "the line holds a zero byte, as UTF-16 does; use UTF-8"));
  weir_request *asked;
  weir_status status = weir_request_parse(job->graph, line, &asked);
  const int exit_status = status ? refuse(job, asked, status) : answer_request(job, asked);
  weir_request_destroy(asked);
  return exit_status;
}

static int answer_all(struct job *job, const char *path, source *from) {
  static char buffer[BUFFER_SIZE];
  FILE *stream = fopencookie(from, "r", (cookie_io_functions_t){.read = flush_and_read});
  if (!stream) return report(out_of_memory(), EXIT_FAILED);
  setvbuf(stream, buffer, _IOFBF, sizeof buffer);
  int exit_status = EXIT_OK;
  char *line = nullptr;
  size_t capacity = 0;
  ssize_t length;
  while (!interrupted && !ferror(stdout) && (length = getline(&line, &capacity, stream)) > 0 &&
         !ferror(stream)) {
    from->pending = 0;
    while (length && (line[length - 1] == '\n' || line[length - 1] == '\r')) line[--length] = 0;
    const int mark = strncmp(line, "\xef\xbb\xbf", 3) ? 0 : 3; /* A byte order mark. */
    if (mark + (ssize_t)strspn(line + mark, " \t\r") < length)
      exit_status |= answer_line(job, line + mark, length - mark);
  }
  if (from->pending > LONGEST_LINE)
    exit_status = report(
        weir_fail(WEIR_RESOURCE_EXHAUSTED, "a line of a batch is limited to 1 GiB"), EXIT_USAGE);
  else if (interrupted || ferror(stdout))
    exit_status = EXIT_FAILED;
  else if (!feof(stream))
    exit_status = report(system_failure("cannot read '%s'", path), EXIT_USAGE);
  free(line);
  fclose(stream);
  return exit_status;
}

int run_batch(const char *graph_path, const char *batch_path) {
  static char buffer[BUFFER_SIZE];
  if (!isatty(STDOUT_FILENO)) setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  settings.json = true;
  const bool piped = !strcmp(batch_path, "-");
  if (piped && !strcmp(graph_path, "-"))
    return report(weir_fail(WEIR_INVALID_ARGUMENT,
                            "the graph and the batch cannot both be on standard input"),
                  EXIT_USAGE);
  struct job job;
  weir_status status = protect_input(batch_path);
  if (!status) status = job_open(&job, graph_path);
  if (status) return report(status, EXIT_USAGE);
  source from = {piped ? STDIN_FILENO : open(batch_path, O_RDONLY | O_CLOEXEC)};
  if (from.descriptor < 0)
    return job_finish(&job, report(system_failure("cannot read '%s'", batch_path), EXIT_USAGE));
  const int exit_status = answer_all(&job, batch_path, &from);
  close(from.descriptor);
  return job_finish(&job, exit_status);
}
