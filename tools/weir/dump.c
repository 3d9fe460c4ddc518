/* dump.c: --dump: saves what a node gives, each time that it runs. */
#include <stdlib.h>
#include <string.h>

#include "job.h"
#include "origin.h"
#include "pick.h"

static text_list names;

typedef struct dumped {
  const char *name; /* nullptr ends the list. */
  weir_edge edge;
  bool any_output;      /* For a bare name: the first that is live, which suits a Switch. */
  bool planned, pruned; /* In some run. */
  int64_t visits, saved;
} dumped;

static weir_status save(dumped *one, const weir_tensor *tensor) {
  const weir_tensor *value = weir_tensor_variable(tensor);
  one->visits++;
  if (!tensor || (!value && weir_tensor_dtype(tensor) == WEIR_RESOURCE)) return WEIR_OK;
  one->saved++;
  return save_tensor(value ? value : tensor, settings.folder ? settings.folder : ".", one->name,
                     one->visits, nullptr);
}

/* A fed output has its value from the feed, once in each run. */
static weir_status save_feeds(struct job *job, void *context) {
  for (dumped *one = context; one->name; one++)
    *(weir_plan_frame(job->plan, one->edge.node) ? &one->planned : &one->pruned) = true;
  for (int i = 0; i < job->request->feed_count; i++) {
    weir_edge fed;
    WEIR_TRY(weir_graph_find(job->graph, job->request->feed_names[i], &fed));
    for (dumped *one = context; one->name; one++) {
      if (one->edge.port != fed.port) continue;
      one->planned = true;
      if (fed.node->output_count == 1 && job->request->feeds[i])
        WEIR_TRY(save(one, job->request->feeds[i]));
    }
  }
  return WEIR_OK;
}

static weir_status observe(weir_run *, const weir_event *event, void *context) {
  for (dumped *one = context; one->name && event->kind == WEIR_EVENT_FIRED; one++) {
    if (one->edge.node != event->node) continue;
    int output = one->edge.output;
    while (one->any_output && !event->outputs[output].tensor) output++;
    WEIR_TRY(save(one, event->outputs[output].tensor));
  }
  return WEIR_OK;
}

static weir_status finish(void *context) {
  for (const dumped *one = context; one->name; one++) {
    if (one->saved) continue;
    fputs("weir: nothing was dumped for '", stderr);
    put_text(stderr, one->name);
    fputs(one->pruned && !one->planned ? "', because nothing fetched needs it; --fetch it too\n"
                                       : "', which never had a value\n",
          stderr);
  }
  free(context);
  return WEIR_OK;
}

static weir_status resolve(const weir_graph *graph, const char *name, dumped *one) {
  WEIR_TRY(pick_edge(graph, name, &one->edge));
  if (one->edge.output < 0 || !one->edge.node->output_count)
    return weir_fail(
        WEIR_INVALID_ARGUMENT, "expected an output, but this has no value to save%s",
        updates_variable(one->edge.node) ? "; dump a node that reads the variable" : "");
  const weir_dtype dtype = one->edge.node->dtypes[one->edge.output];
  if (dtype > WEIR_STRING)
    return weir_fail(WEIR_INVALID_ARGUMENT,
                     "a %s has no elements to save; dump a node that reads from it",
                     weir_dtype_name(dtype));
  one->name = name;
  one->any_output = !strcmp(name, one->edge.node->name);
  return WEIR_OK;
}

static weir_status attach(struct job *job) {
  if (!names.count) return WEIR_OK;
  dumped *all = calloc(names.count + 1, sizeof *all), *next = all;
  if (!all) return out_of_memory();
  for (int i = 0; i < names.count; i++) {
    const dumped *same = all;
    while (same->name && strcmp(same->name, names.items[i]) != 0) same++;
    weir_status status = same->name ? WEIR_OK : resolve(job->graph, names.items[i], next++);
    if (!status) continue;
    free(all);
    return weir_status_prefix(status, "--dump %s: ", names.items[i]);
  }
  /* Iterations that overlap on the pool may end in any order, and files are numbered as they do. */
  if (!job->options.threads) job->options.threads = 1;
  job_watch(job, (watcher){save_feeds, observe, .close = finish, all});
  return WEIR_OK;
}

OPTION_GROUP(dump, TAKES_WATCHERS,
             OPTIONS({"dump", "NODE",
                      "Save NODE_1.npy, NODE_2.npy... each time that it runs, here or in the "
                      "folder of --out (repeatable)",
                      .list = &names}),
             attach)
