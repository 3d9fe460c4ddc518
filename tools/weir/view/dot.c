/* dot.c: `weir dot`: a graph in Graphviz's language, coloured by a run if that is asked for. */
#include "dot.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "narrate.h"

static bool wants_run;

/* What became of a node. In a loop, the later of these outweighs the earlier. */
typedef enum { PRUNED, INIT, NOT_REACHED, DEAD, LIVE, FED, STALLED, FAILED } fate;

static const struct {
  const char *word, *attributes;
} fates[] = {
    [PRUNED] = {"not needed", "style=dotted, color=gray55, fontcolor=gray45"},
    [INIT] = {"init", "fillcolor=white, color=\"#0b7a53\""},
    [NOT_REACHED] = {"not reached", "fillcolor=white"},
    [DEAD] = {"dead", "fillcolor=gray90, color=gray60, fontcolor=gray40"},
    [LIVE] = {"live", "fillcolor=\"#d3f3e3\", color=\"#0b7a53\""},
    [FED] = {"fed", "fillcolor=\"#dbe9ff\", color=\"#1f5fc4\""},
    [STALLED] = {"stalled", "fillcolor=\"#ecdfff\", color=\"#7440c4\", penwidth=2"},
    [FAILED] = {"failed", "fillcolor=\"#ffdcd8\", color=\"#c4281c\", penwidth=2"},
};

typedef struct {
  const drawing *picture;
  struct {
    fate end;
    int64_t firings, deaths;
  } *nodes;
  int64_t *iterations; /* How many each frame has begun. */
  bool *live_ports;    /* Whether each ever carried a live token. */
} tally;

/* A node that got no input at all has no event. It is known by the turn that it missed. */
static void find_stalls(const tally *seen) {
  for (int i = 0; i < seen->picture->node_count; i++) {
    const int64_t turns = seen->nodes[i].firings + seen->nodes[i].deaths;
    if (seen->nodes[i].end == NOT_REACHED ||
        (turns && turns < seen->iterations[seen->picture->places[i].frame]))
      seen->nodes[i].end = STALLED;
  }
}

static weir_status count(weir_run *, const weir_event *event, void *context) {
  static const fate ends[WEIR_EVENT_ITERATION_ENDED + 1] = {[WEIR_EVENT_FIRED] = LIVE,
                                                            [WEIR_EVENT_DEAD] = DEAD,
                                                            [WEIR_EVENT_FAILED] = FAILED,
                                                            [WEIR_EVENT_STALLED] = STALLED};
  const tally *seen = context;
  const weir_node *node = event->node;
  if (!node) {
    const int frame = drawing_find_frame(seen->picture, event->iteration->frame);
    if (event->kind == WEIR_EVENT_ITERATION_BEGUN && frame != NO_PLACE) seen->iterations[frame]++;
    if (event->kind == WEIR_EVENT_ITERATION_ENDED && !event->iteration->parent) find_stalls(seen);
    return WEIR_OK;
  }
  seen->nodes[node->index].deaths += event->kind == WEIR_EVENT_DEAD;
  fate *end = &seen->nodes[node->index].end;
  if (ends[event->kind] > *end) *end = ends[event->kind];
  if (event->kind != WEIR_EVENT_FIRED) return WEIR_OK;
  seen->nodes[node->index].firings++;
  seen->live_ports[node->port] = true;
  for (int i = 0; i < node->output_count; i++)
    seen->live_ports[node->port + 1 + i] |= event->outputs[i].state == WEIR_LIVE;
  return WEIR_OK;
}

static weir_status start_count(struct job *job, void *context) {
  const tally *seen = context;
  int node_count;
  const weir_node *nodes = weir_graph_nodes(job->graph, &node_count);
  for (int i = 0; i < node_count; i++)
    if (weir_plan_frame(job->plan, &nodes[i]))
      seen->nodes[i].end = NOT_REACHED;
    else if (seen->picture->places[i].in_init)
      seen->nodes[i].end = INIT;
  for (int i = 0; i < job->request->feed_count; i++) {
    const weir_edge edge = fed_edge(job, i);
    seen->live_ports[edge.port] = job->request->feeds[i];
    if (seen->nodes[edge.node->index].end > INIT) continue;
    seen->nodes[edge.node->index].end = FED;
    seen->live_ports[edge.node->port] = true;
  }
  return WEIR_OK;
}

/* Graphviz reads escapes, entities and, in a record, fields out of a label. */
static void put_label(FILE *stream, const char *text) {
  for (; *text; text++) {
    if (strchr("\"\\{}|<> ", *text)) fputc('\\', stream);
    fputc(*text, stream);
    if (*text == '&') fputs("amp;", stream);
  }
}

static weir_status style_frame(FILE *stream, const drawn_frame *frame) {
  caption name;
  WEIR_TRY(caption_name(frame->name, &name));
  fputs("label=\"frame ", stream);
  put_label(stream, name.text);
  fputs("\", labeljust=l, style=rounded, color=gray50", stream);
  return WEIR_OK;
}

static weir_status style_node(FILE *stream, const weir_node *node, const void *context) {
  const tally *seen = context;
  caption name, op;
  WEIR_TRY(caption_name(node->name, &name));
  WEIR_TRY(caption_op(node, &op));
  fputs("label=\"{", stream);
  put_label(stream, name.text);
  fputs("\\n", stream);
  put_label(stream, op.text);
  if (seen->nodes) fprintf(stream, "\\n%s", fates[seen->nodes[node->index].end].word);
  if (seen->nodes && seen->nodes[node->index].firings > 1)
    fprintf(stream, ", ran %" PRId64 " times", seen->nodes[node->index].firings);
  for (int i = 0; node->op->role == WEIR_ROLE_SWITCH && i < node->output_count; i++) {
    fprintf(stream, "|%s<p%d>", i ? "" : "{", i);
    if (switch_side(node, i))
      fputs(switch_side(node, i), stream);
    else
      fprintf(stream, "%d", i);
  }
  fputs(node->op->role == WEIR_ROLE_SWITCH ? "}}\"" : "}\"", stream);
  if (seen->nodes) fprintf(stream, ", %s", fates[seen->nodes[node->index].end].attributes);
  return WEIR_OK;
}

static void style_edge(FILE *stream, const weir_node *node, int input, const void *context) {
  const tally *seen = context;
  const weir_edge *edge = &node->inputs[input];
  fputs(input < node->input_count ? "style=solid" : "style=dashed", stream);
  if (node->op->role == WEIR_ROLE_SWITCH && input == 1) fputs(", arrowhead=odiamond", stream);
  if (edge->output > 0 && edge->node->op->role != WEIR_ROLE_SWITCH)
    fprintf(stream, ", taillabel=\"%d\"", edge->output);
  if (seen->nodes && !seen->live_ports[edge->port]) fputs(", color=gray75", stream);
}

static weir_status draw(struct job *job, drawing *picture, tally *seen, weir_status *outcome) {
  WEIR_TRY(drawing_open(picture, job->graph));
  if (wants_run || settings.feeds.count) {
    seen->nodes = calloc(picture->node_count + 1, sizeof *seen->nodes);
    seen->live_ports = calloc(picture->port_count + 1, sizeof *seen->live_ports);
    seen->iterations = calloc(picture->frame_count, sizeof *seen->iterations);
    if (!seen->nodes || !seen->live_ports || !seen->iterations) return out_of_memory();
    job_watch(job, (watcher){.begin = start_count, .observe = count, .context = seen});
    *outcome = job_run(job, nullptr);
    if (!job->plan) { /* There was no run to colour it by. */
      free(seen->nodes);
      seen->nodes = nullptr;
    }
  }
  if (settings.fetches.count) {
    WEIR_TRY(job_prepare(job, nullptr));
    drawing_show_plan(picture, job);
  } else {
    drawing_show_all(picture);
  }
  output_file file;
  WEIR_TRY(output_open(&file, settings.output));
  fputs(
      "digraph weir {\n  graph [fontname=Helvetica, fontsize=11, ranksep=0.35];\n"
      "  node [shape=Mrecord, style=filled, fillcolor=white, fontname=Helvetica, fontsize=11];\n"
      "  edge [arrowsize=0.7, fontname=Helvetica, fontsize=9];\n",
      file.stream);
  weir_status status =
      put_dot(file.stream, picture, &(dot_style){style_frame, style_node, style_edge, seen, true});
  fputs("}\n", file.stream);
  return output_close(&file, status);
}

static int dot(char **arguments) {
  if (settings.output && !fnmatch("*.@(svg|png|pdf|jpg|jpeg|gif|webp|ps|eps)", settings.output,
                                  FNM_EXTMATCH | FNM_CASEFOLD))
    return report(
        weir_fail(
            WEIR_INVALID_ARGUMENT,
            "weir dot writes text, and Graphviz makes the picture: weir dot GRAPH | dot -T%s -o %s",
            strrchr(settings.output, '.') + 1, settings.output),
        EXIT_USAGE);
  struct job job;
  weir_status status = job_open(&job, arguments[0]), outcome = WEIR_OK;
  if (status) return report(status, EXIT_USAGE);
  drawing picture;
  tally seen = {&picture};
  status = draw(&job, &picture, &seen, &outcome);
  drawing_close(&picture);
  free(seen.nodes);
  free(seen.iterations);
  free(seen.live_ports);
  const int exit_status = status && !output_was_lost ? EXIT_USAGE : EXIT_FAILED;
  return report(job_close(&job, weir_status_first(status, outcome)), exit_status);
}

VERB(dot, .arguments = "GRAPH", .summary = "Describe a graph for Graphviz",
     .details =
         "Frames are boxes, control edges are dashed, and a Switch has a port for each side. "
         "With --fetch, only what that needs is drawn. A run that fails is drawn too.\n\n"
         "For a picture: weir dot GRAPH | dot -Tsvg -o graph.svg",
     .takes = TAKES_RUN | TAKES_OUTPUT, .main = dot,
     .options = OPTIONS({"run", nullptr, "Run the graph, and colour it by that (implied by --feed)",
                         .flag = &wants_run}))
