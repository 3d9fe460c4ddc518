/* trace.c: `weir trace`: a line for each node as it fires or dies. Nothing is kept of the run. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "inspect.h"
#include "job.h"
#include "narrate.h"
#include "pick.h"

enum { MOST_OUTPUTS = 4, MOST_ELEMENTS = 8 };

static text_list patterns;
static bool *chosen; /* By node; nullptr for all. */

static weir_status choose_nodes(const weir_graph *graph) {
  if (!patterns.count) return WEIR_OK;
  int count;
  weir_graph_nodes(graph, &count);
  if (!(chosen = calloc(count + 1, sizeof *chosen))) return out_of_memory();
  for (int i = 0; i < patterns.count; i++)
    WEIR_TRY(weir_status_prefix(pick_nodes(graph, patterns.items[i], chosen), "--node: "));
  return WEIR_OK;
}

static void put(const char *text) { fputs_unlocked(text, stdout); }

/* ---- For people ---- */

static void put_state(const char *padded_word, colour shade) {
  put(paint(stdout, shade));
  put(padded_word);
  put(paint(stdout, PLAIN));
}

static void put_frames(const weir_iteration *where) {
  if (where->parent->parent) put_frames(where->parent);
  put(where->parent->parent ? ", " : "[");
  put_text(stdout, where->frame);
  printf(" %" PRId64, where->index);
}

static void put_token(weir_token token) {
  weir_tensor *value = value_behind(token.tensor);
  if (value != token.tensor) put("variable ");
  token.tensor = value;
  put_value(stdout, &token);
  if (!token.tensor || weir_tensor_count(token.tensor) <= MOST_ELEMENTS ||
      weir_tensor_find_first(token.tensor, WEIR_CHECK_ABNORMAL) < 0)
    return;
  put(" with ");
  put_abnormal(stdout, token.tensor);
}

/* A Switch has one live output, and a Merge's second says which input won. */
static void put_outputs(const weir_event *event) {
  const weir_node *node = event->node;
  const weir_role role = node->op->role;
  for (int i = 0, shown = 0; i < (role == WEIR_ROLE_MERGE ? 1 : node->output_count); i++) {
    if (event->outputs[i].state != WEIR_LIVE) continue;
    if (shown == MOST_OUTPUTS) {
      printf(" and %d more", node->output_count - shown);
      break;
    }
    put(shown++ ? ", " : " = ");
    put_token(event->outputs[i]);
    if (role != WEIR_ROLE_SWITCH) continue;
    put(" to ");
    put_source(stdout, &(weir_edge){.node = node, .output = i});
  }
  if (role != WEIR_ROLE_MERGE) return;
  put(" from ");
  put_source(stdout, &node->inputs[(int)weir_tensor_number(event->outputs[1].tensor, 0)]);
}

static void put_line(const weir_event *event) {
  switch (event->kind) {
    case WEIR_EVENT_FIRED: put_state("live    ", GREEN); break;
    case WEIR_EVENT_DEAD: put_state("dead    ", DIM); break;
    case WEIR_EVENT_FAILED: put_state("failed  ", RED); break;
    default: put_state("stalled ", YELLOW);
  }
  for (const weir_iteration *at = event->iteration; at->parent; at = at->parent) put("  ");
  if (event->iteration->parent) {
    put(paint(stdout, CYAN));
    put_frames(event->iteration);
    put("] ");
  }
  put(paint(stdout, PLAIN));
  put(paint(stdout, event->kind == WEIR_EVENT_DEAD ? DIM : BOLD));
  put_text(stdout, event->node->name);
  put(paint(stdout, PLAIN));
  put(" (");
  put(event->node->op->name);
  put(")");
  if (event->kind == WEIR_EVENT_FIRED) put_outputs(event);
  put("\n");
}

static weir_status put_feeds(struct job *job, void *) {
  for (int i = 0; i < job->request->feed_count && !settings.json; i++) {
    weir_edge edge;
    WEIR_TRY(weir_graph_find(job->graph, job->request->feed_names[i], &edge));
    if (chosen && !chosen[edge.node->index]) continue;
    put_state("fed     ", BLUE);
    put_source(stdout, &edge);
    put(" = ");
    put_token((weir_token){job->request->feeds[i], WEIR_DEAD});
    put("\n");
  }
  return WEIR_OK;
}

/* ---- For programs ---- */

static void put_indices(const weir_iteration *where) {
  if (!where->parent) return;
  put_indices(where->parent);
  printf(where->parent->parent ? ", %" PRId64 : "%" PRId64, where->index);
}

static void put_json_output(const weir_token *token) {
  if (!token->tensor || weir_tensor_count(token->tensor) <= MOST_ELEMENTS) {
    put_json_token(stdout, token);
    return;
  }
  inspect_open_json(token->tensor);
  put("}");
}

static void put_json_line(const weir_event *event) {
  const bool failed = event->kind == WEIR_EVENT_FAILED;
  put("{\"node\": ");
  put_json_string(stdout, event->node->name);
  put(", \"frame\": ");
  put_json_string(stdout, event->iteration->frame);
  printf(", \"iteration\": %" PRId64, event->iteration->index);
  put(", \"state\": \"");
  put(failed ? "failed" : event->kind == WEIR_EVENT_DEAD ? "dead" : "live");
  put("\", \"op\": ");
  put_json_string(stdout, event->node->op->name);
  put(", \"iterations\": [");
  put_indices(event->iteration);
  put(failed ? "], " : "], \"outputs\": [");
  if (failed) put_json_error(stdout, event->error);
  for (int i = 0; !failed && i < event->node->output_count; i++) {
    if (i) put(", ");
    put_json_output(&event->outputs[i]);
  }
  put(failed ? "}\n" : "]}\n");
}

static weir_status see(weir_run *, const weir_event *event, void *) {
  if (event->kind < WEIR_EVENT_FIRED || !event->node || (chosen && !chosen[event->node->index]))
    return WEIR_OK;
  if (!settings.json)
    put_line(event);
  else if (event->kind != WEIR_EVENT_STALLED)
    put_json_line(event);
  return WEIR_OK;
}

/* So that the reader of a pipe does not wait for a buffer to fill. */
static weir_status flush(const weir_node *, const weir_iteration *, void *) {
  fflush(stdout);
  return WEIR_OK;
}

static int trace(char **arguments) {
  struct job job;
  weir_status status = job_open(&job, arguments[0]);
  if (status) return report(status, EXIT_USAGE);
  if ((status = choose_nodes(job.graph))) return job_finish(&job, report(status, EXIT_USAGE));
  job.quiet = isatty(STDOUT_FILENO);
  job_watch(&job, (watcher){.begin = put_feeds, .observe = see, .heartbeat = flush});
  status = job_run(&job, nullptr);
  free(chosen);
  if (!settings.json) return job_finish(&job, job_report(&job, status));
  settings.json = false; /* Standard output holds events alone. */
  return job_finish(&job, report(status, EXIT_FAILED));
}

VERB(trace, .arguments = "GRAPH", .summary = "Run a graph and show each node as it fires or dies",
     .details =
         "A line has the node's state, its frames and iterations, its name and op, and its values "
         "in short. With --json each is an object, and an error that ends the run goes to standard "
         "error.",
     .takes = TAKES_RUN | TAKES_JSON, .main = trace,
     .options = OPTIONS({"node", "NAME",
                         "Show only this node, or those that match a pattern such as 'body/*' "
                         "(repeatable)",
                         .list = &patterns}))
