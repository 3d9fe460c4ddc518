/* job.c: makes a request of the command line, and a session whose callbacks serve every watcher. */
#include "job.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Such as -inf, or a string whose quotes the shell took. */
static bool is_bare_word(const char *text) {
  return isalpha((unsigned char)text[*text == '-']) && !strpbrk(text, "\"\\") &&
         strcmp(text, "true") != 0 && strcmp(text, "false") != 0 && strcmp(text, "null") != 0;
}

static weir_status read_feed_value(const char *text, weir_dtype dtype, weir_tensor **out_tensor) {
  if (!strcmp(text, "dead") || !strcmp(text, "\"dead\"")) return WEIR_OK;
  if (*text == '@') return weir_tensor_read_npy(text + 1, dtype, out_tensor);
  const char *extension = strrchr(text, '.');
  if (extension && !strcmp(extension, ".npy"))
    return weir_fail(WEIR_INVALID_ARGUMENT, "expected JSON; to feed a file, write @%s", text);
  if (!is_bare_word(text)) return weir_tensor_parse(text, dtype, out_tensor);
  char *quoted;
  if (asprintf(&quoted, "\"%s\"", text) < 0) return out_of_memory();
  weir_status status = weir_tensor_parse(quoted, dtype, out_tensor);
  free(quoted);
  return status;
}

static weir_status list_placeholders(const weir_graph *graph, weir_status status) {
  enum { MOST_LISTED = 8 };
  int count, listed = 0;
  const weir_node *nodes = weir_graph_nodes(graph, &count);
  for (int i = 0; i < count && listed <= MOST_LISTED; i++)
    if (!strcmp(nodes[i].op->name, "Placeholder")) {
      status = weir_status_suffix(status, "%s %s", listed ? "," : "; the placeholders are",
                                  listed < MOST_LISTED ? nodes[i].name : "...");
      listed++;
    }
  return status;
}

/* Reads NAME=VALUE, and cuts `feed` short at the end of the name, which may hold '=' itself. */
static weir_status read_feed(const weir_graph *graph, char *feed, weir_tensor **out_tensor) {
  weir_status unknown = WEIR_OK;
  for (char *sign = strchr(feed, '='); sign; sign = strchr(sign + 1, '=')) {
    weir_edge edge;
    *sign = 0;
    weir_status status = weir_graph_find(graph, feed, &edge);
    if (!status) {
      weir_status_free(unknown);
      if (edge.output < 0) return weir_fail(WEIR_INVALID_ARGUMENT, "only an output can be fed");
      return read_feed_value(sign + 1, edge.node->dtypes[edge.output], out_tensor);
    }
    unknown = weir_status_first(unknown, status);
    *sign = '=';
  }
  if (!unknown) return weir_fail(WEIR_INVALID_ARGUMENT, "expected NAME=JSON or NAME=@FILE.npy");
  return strchr(unknown->message, '?') ? unknown : list_placeholders(graph, unknown);
}

static weir_status read_feeds(const weir_graph *graph, char **names, weir_tensor **tensors) {
  for (int i = 0; i < settings.feeds.count; i++) {
    if (!(names[i] = strdup(settings.feeds.items[i]))) return out_of_memory();
    weir_status status = read_feed(graph, names[i], &tensors[i]);
    WEIR_TRY(weir_status_prefix(status, "--feed %.*s: ", (int)strcspn(names[i], "="), names[i]));
  }
  return WEIR_OK;
}

static weir_status read_request(struct job *job) {
  const int count = settings.feeds.count;
  char **names = calloc(count + 1, sizeof *names);
  weir_tensor **tensors = calloc(count + 1, sizeof *tensors);
  weir_status status = names && tensors ? read_feeds(job->graph, names, tensors) : out_of_memory();
  const weir_request given = {count, (const char *const *)names, tensors, settings.fetches.count,
                              settings.fetches.items};
  if (!status) status = weir_request_overlay(job->graph, &(weir_request){}, &given, &job->given);
  for (int i = 0; names && tensors && i < count; i++) {
    free(names[i]);
    weir_tensor_release(tensors[i]);
  }
  free(names);
  free(tensors);
  WEIR_TRY(status);
  return weir_request_overlay(job->graph, weir_graph_request(job->graph), job->given,
                              &job->standard);
}

static weir_status protect_feeds(const weir_request *request) {
  for (int i = 0; request->feeds && i < request->feed_count; i++) {
    const char *path =
        request->feeds[i] ? weir_tensor_provenance(request->feeds[i])->path : nullptr;
    if (path) WEIR_TRY(protect_input(path));
  }
  return WEIR_OK;
}

static weir_status protect_graph(const struct job *job) {
  int count;
  const char *const *files = weir_graph_files(job->graph, &count);
  for (int i = 0; i < count; i++) WEIR_TRY(protect_input(files[i]));
  return protect_input(job->path);
}

weir_status job_adopt(struct job *job, const char *path, weir_graph *graph) {
  *job = (struct job){.path = path, .graph = graph, .options = settings.session};
  job->options.count = settings.stats;
  weir_status status = protect_graph(job);
  if (!status) status = read_request(job);
  if (!status) status = protect_feeds(job->given);
  for (const option_group *group = option_groups; group && !status; group = group->next)
    if (group->attach && group->kind & settings.verb->takes) status = group->attach(job);
  return status ? job_close(job, status) : WEIR_OK;
}

weir_status job_open(struct job *job, const char *path) {
  weir_graph *graph;
  *job = (struct job){};
  WEIR_TRY(weir_graph_load(path, &graph));
  return job_adopt(job, path, graph);
}

void job_watch(struct job *job, watcher added) {
  assert(job->watcher_count < MAX_WATCHERS && !job->session);
  job->watchers[job->watcher_count++] = added;
}

weir_status watchers_observe(const watcher *watchers, int count, weir_run *run,
                             const weir_event *event) {
  weir_status status = WEIR_OK;
  weir_event failure;
  for (const watcher *one = watchers; one < watchers + count; one++) {
    weir_status its = one->observe ? one->observe(run, event, one->context) : WEIR_OK;
    if (!its) continue;
    status = weir_status_first(status, its);
    if (!status->node || (event->kind != WEIR_EVENT_FIRED && event->kind != WEIR_EVENT_STARTING))
      continue;
    failure = *event;
    failure.kind = WEIR_EVENT_FAILED;
    failure.error = status;
    event = &failure;
  }
  return status;
}

static weir_status observe(weir_run *run, const weir_event *event, void *context) {
  const struct job *job = context;
  return watchers_observe(job->watchers, job->watcher_count, run, event);
}

static weir_status choose(const weir_event *ready, int count, int *choice, void *context) {
  const struct job *job = context;
  const watcher *one = &job->watchers[job->watcher_count - 1];
  while (!one->choose) one--;
  return one->choose(ready, count, choice, one->context);
}

static weir_status heartbeat(const weir_node *node, const weir_iteration *where, void *context) {
  const struct job *job = context;
  for (const watcher *one = job->watchers; one < job->watchers + job->watcher_count; one++)
    if (one->heartbeat) WEIR_TRY(one->heartbeat(node, where, one->context));
  const char *name = node ? node->name : "";
  if (!job->quiet && where && where->parent)
    progress_show("frame '%s' iteration %lld, at %s", where->frame, (long long)where->index, name);
  else if (!job->quiet)
    progress_show("running %s", name);
  weir_status stop = check_stop();
  if (!job->pauses || !interrupted) return stop;
  weir_status_free(stop);
  return WEIR_OK;
}

static void print(const char *line, void *context) {
  if (((const struct job *)context)->mute) return;
  progress_clear();
  put_lines(stderr, line, "");
  fputc('\n', stderr);
}

static weir_status start_session(struct job *job) {
  weir_options options = job->options;
  options.heartbeat = heartbeat;
  options.print = print;
  options.context = job;
  for (int i = 0; i < job->watcher_count; i++) {
    if (job->watchers[i].observe) options.observe = observe;
    if (job->watchers[i].choose) options.choose = choose;
  }
  return weir_session_create(job->graph, &options, &job->session);
}

static void drop_plan(struct job *job) {
  while (job->result_count) weir_tensor_release(job->results[--job->result_count].tensor);
  weir_plan_release(job->plan);
  job->plan = nullptr;
}

weir_status job_prepare(struct job *job, const weir_request *request) {
  drop_plan(job);
  job->request = request ? request : job->standard;
  if (request) WEIR_TRY(protect_feeds(request));
  if (job->request->fetch_count >= job->result_capacity) {
    const int capacity = job->request->fetch_count + 1;
    weir_token *results = reallocarray(job->results, capacity, sizeof *results);
    if (!results) return out_of_memory();
    job->results = results;
    job->result_capacity = capacity;
  }
  if (!job->session) WEIR_TRY(start_session(job));
  return weir_session_prepare(job->session, job->request, &job->plan);
}

weir_status job_run(struct job *job, const weir_request *request) {
  job->runs++;
  WEIR_TRY(job_prepare(job, request));
  weir_status status = check_stop();
  int begun = 0;
  for (; begun < job->watcher_count && !status; begun++)
    if (job->watchers[begun].begin)
      status = job->watchers[begun].begin(job, job->watchers[begun].context);
  interruptible++;
  if (!status) status = weir_plan_run(job->plan, job->request->feeds, job->results);
  interruptible--;
  if (!status) job->result_count = job->request->fetch_count;
  if (!job->quiet) progress_clear();
  for (const watcher *one = job->watchers; one < job->watchers + begun; one++)
    if (one->end) status = one->end(job, status, one->context);
  return status;
}

void job_reset(struct job *job) {
  drop_plan(job);
  weir_session_destroy(job->session);
  job->session = nullptr;
}

weir_status job_close(struct job *job, weir_status status) {
  for (const watcher *one = job->watchers; one < job->watchers + job->watcher_count; one++)
    if (one->close) status = weir_status_first(status, one->close(one->context));
  job_reset(job);
  free(job->results);
  weir_request_destroy(job->given);
  weir_request_destroy(job->standard);
  weir_graph_destroy(job->graph);
  *job = (struct job){};
  return status;
}

int job_finish(struct job *job, int exit_status) {
  settings.json = false;
  const int closing = report(job_close(job, WEIR_OK), EXIT_FAILED);
  return exit_status ? exit_status : closing;
}
