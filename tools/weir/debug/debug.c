/* debug.c: `weir debug`: watches a run, and stops it for commands.
 *
 * It stops after a node has fired and before its outputs are sent, so both its inputs and its
 * outputs are there to see. Only the first stop comes before a node. */
#include "debug.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "narrate.h"

void debug_put_place(FILE *stream, const debugger *debug, const weir_event *event) {
  const weir_node *node = event->node;
  fputs(paint(stream, BOLD), stream);
  put_text(stream, node->name);
  fprintf(stream, "%s (", paint(stream, PLAIN));
  put_text(stream, node->op->name);
  fputc(')', stream);
  if (event->kind == WEIR_EVENT_FIRED || event->kind == WEIR_EVENT_FAILED)
    fprintf(stream, ", visit %" PRId64, debug->visits[node->index]);
  if (event->kind == WEIR_EVENT_DEAD)
    fprintf(stream, ", dead (visits: %" PRId64 ")", debug->visits[node->index]);
  if (event->iteration->parent) fputs(", in ", stream);
  put_iteration(stream, event->iteration);
}

void debug_put_pending(FILE *stream, const debugger *debug, const weir_event *event) {
  const weir_node *node = event->node;
  debug_put_place(stream, debug, event);
  for (int i = 0, awaited = 0; i < node->input_count + node->control_count; i++) {
    if (event->kind == WEIR_EVENT_READY || event->inputs[i].state != WEIR_ABSENT ||
        node->inputs[i].output == WEIR_IMMEDIATE)
      continue;
    fputs(awaited++ ? ", " : ", waits for ", stream);
    put_input(stream, node, i);
  }
  fputc('\n', stream);
}

weir_tensor *debug_written(const weir_event *event) {
  const weir_node *node = event->node;
  if (event->kind != WEIR_EVENT_FIRED || node->output_count || !node->input_count) return nullptr;
  return weir_tensor_variable(event->inputs[0].tensor);
}

/* Takes commands until one resumes the run, or ends the program. */
static void converse(debugger *debug) {
  for (debug->resumed = false; !debug->resumed && !debug->quitting;) {
    char *line = prompt_read();
    if (!line) debug->quitting = true;
    weir_status status = line ? debug_obey(debug, line) : WEIR_OK;
    if (!status) continue;
    fflush(stdout);
    put_lines(stderr, status->message, "  ");
    fputc('\n', stderr);
    weir_status_free(status);
  }
}

static void put_stop(const debugger *debug, const weir_event *event, weir_status error) {
  if (debug->hit) printf("breakpoint %d: ", (int)(debug->hit - debug->breakpoints) + 1);
  if (error || event->kind == WEIR_EVENT_STARTING) fputs(error ? "failed: " : "next: ", stdout);
  debug_put_place(stdout, debug, event);
  putchar('\n');
  if (!error && event->kind == WEIR_EVENT_STARTING) return;
  fputs("  ", stdout);
  if (error) {
    put_error(stdout, error);
  } else {
    put_story(stdout, event, '\'');
    putchar('\n');
  }
}

static bool output_matches(const breakpoint *point, const weir_token *output) {
  if (!point->checker || !output->tensor) return !point->checker && output->state == WEIR_LIVE;
  return weir_tensor_find_first(value_behind(output->tensor), point->checker) >= 0;
}

static bool stops_at(const breakpoint *point, const weir_event *event) {
  if (point->skipped || !point->nodes[event->node->index]) return false;
  if (point->iteration >= 0 && point->iteration != event->iteration->index) return false;
  if (point->output >= 0) return output_matches(point, &event->outputs[point->output]);
  for (int i = 0; point->checker && i < event->node->output_count; i++)
    if (output_matches(point, &event->outputs[i])) return true;
  return !point->checker || output_matches(point, &(weir_token){debug_written(event)});
}

static void remember(sighting *latest, weir_token token, int64_t visit) {
  /* A feed stays. And a loop body's last value is of more use than the death that follows it. */
  if (latest->token.state && (!latest->token.source || !token.tensor)) return;
  weir_tensor_retain(token.tensor);
  weir_tensor_release(latest->token.tensor);
  *latest = (sighting){token, visit};
}

/* Keeps the books for a firing, and returns whether to stop at it. */
static bool record(debugger *debug, const weir_event *event) {
  const weir_node *node = event->node;
  debug->visits[node->index] += event->kind != WEIR_EVENT_DEAD;
  if (event->kind == WEIR_EVENT_FAILED) return true;
  for (int i = 0; i < node->output_count; i++)
    remember(&debug->latest[node->port + 1 + i], event->outputs[i], debug->visits[node->index]);
  for (int i = 0; event->kind == WEIR_EVENT_FIRED && !debug->hit && i < debug->breakpoint_count;
       i++)
    if (stops_at(&debug->breakpoints[i], event)) debug->hit = &debug->breakpoints[i];
  return debug->hit || interrupted || (debug->steps && !--debug->steps);
}

static weir_status observe(weir_run *run, const weir_event *event, void *context) {
  debugger *debug = context;
  weir_status status = watchers_observe(debug->others, debug->other_count, run, event);
  const bool fired = event->kind == WEIR_EVENT_FIRED || event->kind == WEIR_EVENT_DEAD ||
                     event->kind == WEIR_EVENT_FAILED;
  const bool is_first = !debug->begun && (fired || event->kind == WEIR_EVENT_STARTING);
  debug->hit = nullptr;
  if (event->kind == WEIR_EVENT_STALLED && !debug->stalled[event->node->index]) {
    debug->stalled[event->node->index] = true;
    debug_put_pending(debug->stalls, debug, event);
  }
  if (!(fired && record(debug, event)) && !is_first && !(status && event->node)) return status;
  weir_status error = event->error ? event->error : status;
  progress_clear();
  put_stop(debug, event, error);
  interrupted = false;
  debug->begun = true;
  debug->failed = error;
  debug->run = run;
  debug->event = event;
  converse(debug);
  debug->run = nullptr;
  debug->event = nullptr;
  debug->hit = nullptr;
  return status || !debug->quitting ? status : weir_fail(WEIR_CANCELLED, "quit");
}

static weir_status prepare(debugger *debug) {
  struct job *job = &debug->job;
  int count;
  const weir_node *nodes = weir_graph_nodes(job->graph, &count);
  for (int i = 0; i < count; i++)
    if (nodes[i].port + nodes[i].output_count >= debug->port_count)
      debug->port_count = nodes[i].port + nodes[i].output_count + 1;
  debug->visits = calloc(count + 1, sizeof *debug->visits);
  debug->latest = calloc(debug->port_count + 1, sizeof *debug->latest);
  debug->stalled = calloc(count + 1, sizeof *debug->stalled);
  debug->stalls = open_memstream(&debug->stalls_text, &debug->stalls_size);
  if (!debug->visits || !debug->latest || !debug->stalled || !debug->stalls) return out_of_memory();
  for (int i = 0; i < job->standard->feed_count; i++) {
    weir_edge edge;
    weir_tensor *feed = job->standard->feeds[i];
    WEIR_TRY(weir_graph_find(job->graph, job->standard->feed_names[i], &edge));
    remember(&debug->latest[edge.port], (weir_token){feed, feed ? WEIR_LIVE : WEIR_DEAD}, 0);
  }
  for (; debug->other_count < job->watcher_count; debug->other_count++) {
    debug->others[debug->other_count] = job->watchers[debug->other_count];
    job->watchers[debug->other_count].observe = nullptr;
  }
  job_watch(job, (watcher){.observe = observe, .context = debug});
  job->pauses = true;
  if (!job->options.threads) job->options.threads = 1; /* So that steps come in one order. */
  return prompt_open(job->graph);
}

/* The prompt stays after the run, with the latest values. */
static int run_and_linger(debugger *debug) {
  weir_status status = job_run(&debug->job, nullptr);
  if (debug->quitting) {
    weir_status_free(status);
    return debug->failed ? EXIT_FAILED : EXIT_OK;
  }
  debug->finished = !status;
  if (!status) status = job_save(&debug->job, 0);
  puts(status ? "the run failed" : "the run finished");
  const int exit_status = job_report(&debug->job, status);
  converse(debug);
  return exit_status;
}

static int debug(char **arguments) {
  debugger state = {};
  if (!strcmp(arguments[0], "-"))
    return report(weir_fail(WEIR_INVALID_ARGUMENT,
                            "commands come from standard input, so the graph must be a file"),
                  EXIT_USAGE);
  weir_status status = job_open(&state.job, arguments[0]);
  if (status) return report(status, EXIT_USAGE);
  status = prepare(&state);
  const int exit_status = status ? report(status, EXIT_USAGE) : run_and_linger(&state);
  prompt_close();
  for (int i = 0; state.latest && i < state.port_count; i++)
    weir_tensor_release(state.latest[i].token.tensor);
  for (int i = 0; i < state.breakpoint_count; i++) {
    free(state.breakpoints[i].name);
    free(state.breakpoints[i].nodes);
  }
  if (state.stalls) fclose(state.stalls);
  free(state.stalls_text);
  free(state.stalled);
  free(state.latest);
  free(state.visits);
  return job_finish(&state.job, exit_status);
}

VERB(debug, .arguments = "GRAPH", .summary = "Step through a run, and look at its tensors",
     .details =
         "Takes commands from a prompt or a pipe; 'help' lists them. It stops before the "
         "first node, at breakpoints, at a failure, and on Ctrl-C. With --check-numerics, "
         "it stops where a NaN or an infinity is first made.",
     .takes = TAKES_RUN, .main = debug,
     .options = OPTIONS({"out", "DIR", "Save dumped tensors and the results in DIR",
                         .text = &settings.folder}))
