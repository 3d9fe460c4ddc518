/* results.c: shows how a run ended, for people or as one line of JSON, and saves what it gave. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }
static void keep(void *) {}

/* Whether a fetch repeats an earlier one, asked in order. `seen` starts as nullptr, and is freed
 * with the last answer. */
static bool is_repeat(const weir_request *request, int fetch, void **seen) {
  if (request->fetch_count == 1) return false;
  const char *name = request->fetches[fetch];
  const bool repeat = tfind(name, seen, compare_names);
  if (fetch + 1 < request->fetch_count)
    tsearch(name, seen, compare_names);
  else
    tdestroy(*seen, keep);
  return repeat;
}

weir_status job_save(const struct job *job, int64_t number) {
  weir_status status = WEIR_OK;
  void *seen = nullptr;
  for (int i = 0; settings.folder && i < job->result_count; i++)
    if (!is_repeat(job->request, i, &seen) && !status && *job->request->fetches[i] != '^')
      status = save_tensor(job->results[i].tensor, settings.folder, job->request->fetches[i],
                           number, nullptr);
  return status;
}

void put_json_token(FILE *stream, const weir_token *token) {
  if (token->tensor)
    weir_tensor_format(token->tensor, settings.plain ? WEIR_STYLE_PLAIN : WEIR_STYLE_JSON, stream);
  else
    fputs(token->state == WEIR_LIVE ? "\"live\"" : settings.plain ? "null" : "\"dead\"", stream);
}

void put_json_outputs(FILE *stream, const weir_request *request, const weir_token *results) {
  void *seen = nullptr;
  fputs("\"outputs\": {", stream);
  for (int i = 0; i < request->fetch_count; i++) {
    if (is_repeat(request, i, &seen)) continue;
    if (i) fputs(", ", stream);
    put_json_string(stream, request->fetches[i]);
    fputs(": ", stream);
    put_json_token(stream, &results[i]);
  }
  fputc('}', stream);
}

void put_result(FILE *stream, const char *name, const weir_token *token) {
  fputs(paint(stream, BOLD), stream);
  put_text(stream, name);
  fprintf(stream, "%s: ", paint(stream, PLAIN));
  if (!token->tensor) {
    fputs(token->state == WEIR_LIVE ? "live\n" : "dead\n", stream);
    return;
  }
  /* Rows line up only if they all start at the margin. A short vector has just one. */
  const int rank = weir_tensor_shape(token->tensor)->rank;
  const bool one_row = rank < 2 && weir_tensor_count(token->tensor) <= 6;
  put_type(stream, token->tensor);
  fputs(one_row ? " = " : " =\n", stream);
  weir_tensor_format(token->tensor, WEIR_STYLE_ROWS, stream);
  fputc('\n', stream);
}

void job_report_stats(const struct job *job) {
  if (!settings.stats) return;
  int count;
  const weir_node *nodes = weir_graph_nodes(job->graph, &count);
  fputs(settings.json ? ", \"fired\": {" : "fired:\n", stdout);
  for (int i = 0; i < count; i++) {
    const int64_t fired = job->plan ? weir_plan_fired(job->plan, &nodes[i]) : 0;
    if (settings.json) {
      if (i) fputs(", ", stdout);
      put_json_string(stdout, nodes[i].name);
      printf(": %" PRId64, fired);
    } else {
      printf("%7" PRId64 "  ", fired);
      put_text(stdout, nodes[i].name);
      putchar('\n');
    }
  }
  if (settings.json) putchar('}');
}

static void report_extras(struct job *job) {
  job_report_stats(job);
  for (const watcher *one = job->watchers; one < job->watchers + job->watcher_count; one++)
    if (one->report && job->plan) one->report(job, one->context);
}

int job_report(struct job *job, weir_status outcome) {
  if (!settings.json) {
    void *seen = nullptr;
    for (int i = 0; !outcome && i < job->result_count; i++)
      if (!is_repeat(job->request, i, &seen))
        put_result(stdout, job->request->fetches[i], &job->results[i]);
    report_extras(job);
    return report(outcome, EXIT_FAILED);
  }
  putchar('{');
  if (job->request->id) printf("\"id\": %s, ", job->request->id);
  if (outcome)
    put_json_error(stdout, outcome);
  else
    put_json_outputs(stdout, job->request, job->results);
  report_extras(job);
  fputs("}\n", stdout);
  const int exit_status = outcome ? EXIT_FAILED : EXIT_OK;
  weir_status_free(outcome);
  return exit_status;
}
