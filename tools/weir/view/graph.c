/* graph.c: describes the graph for the page, and has Graphviz place its boxes and edges.
 *
 * Graphviz gets sizes and no words: the page draws those itself, in a font of fixed width. So no
 * name can upset it, and the layout does not depend on the fonts of this machine. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "narrate.h"
#include "view.h"

enum { MOST_NODES = 1000, MOST_EDGES = 3000, MOST_EDGES_WITH_CARE = 150, MOST_CURVED_EDGES = 800 };
enum { MOST_RANKS_PASSED = 10000 };

static int count_edges(const drawing *picture, bool all) {
  int count = 0;
  for (const weir_node *node = picture->nodes; node < picture->nodes + picture->node_count; node++)
    for (int i = 0; i < node->input_count + node->control_count; i++)
      count +=
          all ? node->inputs[i].output != WEIR_IMMEDIATE
              : picture->places[node->index].shown && drawing_has_edge(picture, &node->inputs[i]);
  return count;
}

bool all_can_be_drawn(const drawing *picture) {
  return picture->node_count <= MOST_NODES && count_edges(picture, true) <= MOST_EDGES;
}

weir_status check_size(const drawing *picture) {
  const int edges = count_edges(picture, false);
  if (picture->shown_count <= MOST_NODES && edges <= MOST_EDGES) return WEIR_OK;
  return weir_fail(WEIR_RESOURCE_EXHAUSTED,
                   "too large to draw: %d nodes and %d edges, but a page holds %d and %d. Narrow "
                   "it with --fetch NODE, which keeps only what that node needs, and cut off what "
                   "comes before with --feed NODE=VALUE",
                   picture->shown_count, edges, MOST_NODES, MOST_EDGES);
}

/* ---- The layout. Sizes are in the page's pixels, which Graphviz takes as points. ---- */

static void put_blank_label(FILE *stream, int width, int height) {
  fprintf(stream,
          "label=<<table border=\"0\" cellspacing=\"0\" cellpadding=\"0\"><tr>"
          "<td width=\"%d\" height=\"%d\"></td></tr></table>>",
          width, height);
}

static weir_status size_frame(FILE *stream, const drawn_frame *frame) {
  caption name;
  WEIR_TRY(caption_name(frame->name, &name));
  put_blank_label(stream, 8 * name.columns + 130, 14);
  fputs(", labeljust=l, margin=14", stream);
  return WEIR_OK;
}

static weir_status size_node(FILE *stream, const weir_node *node, const void *) {
  caption name, op;
  WEIR_TRY(caption_name(node->name, &name));
  WEIR_TRY(caption_op(node, &op));
  const int ports = node->op->role == WEIR_ROLE_SWITCH ? node->output_count : 0;
  const double width = fmax(fmax(9.1 * name.columns, 7.3 * op.columns) + 42, 48 * ports);
  fprintf(stream, "width=%.3f, height=%.3f", width / 72, (ports ? 56 : 38) / 72.0);
  return WEIR_OK;
}

static int value_columns(const recorder *notes, const weir_node *node, int input) {
  const bool has_value = input < node->input_count && node->inputs[input].output >= 0;
  return has_value ? notes->value_columns[node->inputs[input].port] : 0;
}

/* `context` is the recorder, or nullptr to leave no room for values. */
static void size_edge(FILE *stream, const weir_node *node, int input, const void *context) {
  fprintf(stream, "id=\"%d_%d\", ", node->index, input);
  if (context)
    put_blank_label(stream, (int)(7.3 * fmax(value_columns(context, node, input), 3)) + 6, 14);
}

/* Graphviz puts an unseen node wherever an edge passes a rank, and those take most of its time.
 * This guesses their number, with each node just above the first that uses it. */
static weir_status count_ranks_passed(const drawing *picture, int *passed) {
  struct {
    int from, to;
  } edges[MOST_EDGES];
  struct {
    int rank, first_use;
  } *nodes = calloc(picture->node_count + 1, sizeof *nodes);
  if (!nodes) return out_of_memory();
  int count = 0;
  for (const weir_node *node = picture->nodes; node < picture->nodes + picture->node_count; node++)
    for (int i = 0; i < node->input_count + node->control_count && count < MOST_EDGES; i++)
      if (picture->places[node->index].shown && drawing_has_edge(picture, &node->inputs[i]) &&
          !is_back_edge(node, &node->inputs[i])) {
        edges[count].from = node->inputs[i].node->index;
        edges[count++].to = node->index;
      }
  for (int round = 0; round < picture->shown_count; round++)
    for (int i = 0; i < count; i++)
      if (nodes[edges[i].to].rank <= nodes[edges[i].from].rank)
        nodes[edges[i].to].rank = nodes[edges[i].from].rank + 1;
  for (int i = 0; i < count; i++) {
    int *first_use = &nodes[edges[i].from].first_use;
    if (!*first_use || nodes[edges[i].to].rank < *first_use) *first_use = nodes[edges[i].to].rank;
  }
  *passed = 0;
  for (int i = 0; i < count; i++)
    *passed += nodes[edges[i].to].rank - nodes[edges[i].from].first_use;
  free(nodes);
  return WEIR_OK;
}

static weir_status ask_graphviz(const recorder *notes, FILE *stream) {
  /* Room for values doubles the ranks, and the best layout of a large graph takes minutes. */
  const int edges = count_edges(notes->picture, false);
  int passed = 0;
  WEIR_TRY(count_ranks_passed(notes->picture, &passed));
  const bool with_care = edges <= MOST_EDGES_WITH_CARE, in_haste = passed > MOST_RANKS_PASSED;
  fprintf(stream,
          "digraph { graph [%s, splines=%s];\n  node [shape=box, fixedsize=true, label=\"\"];\n"
          "  edge [arrowsize=0.7];\n",
          with_care ? "ranksep=0.34" : "ranksep=0.6, nodesep=0.7, nslimit1=2, mclimit=0.1",
          edges <= MOST_CURVED_EDGES && !in_haste ? "spline" : "line");
  /* Straightening a sparse graph pays for itself, because crooked edges are slow to route. */
  if (in_haste)
    fputs("  nslimit=0;\n", stream);
  else if (!with_care)
    fprintf(stream, "  nslimit=%s;\n", 2 * edges <= 3 * notes->picture->shown_count ? "1" : "0.2");
  const dot_style sizes = {size_frame, size_node, size_edge, with_care ? notes : nullptr};
  WEIR_TRY(put_dot(stream, notes->picture, &sizes));
  fputs("}\n", stream);
  return fflush(stream) ? system_failure("cannot write for Graphviz") : WEIR_OK;
}

/* `files` become its standard input, output and error. */
static weir_status run_graphviz(FILE *const files[3]) {
  WEIR_TRY(go_to_start(files[0]));
  posix_spawn_file_actions_t actions;
  if (posix_spawn_file_actions_init(&actions)) return out_of_memory();
  int error = 0, ending;
  for (int i = 0; i < 3 && !error; i++)
    error = posix_spawn_file_actions_adddup2(&actions, fileno(files[i]), i);
  pid_t child;
  char *const command[] = {"dot", "-Tjson0", nullptr};
  if (!error) error = posix_spawnp(&child, *command, &actions, nullptr, command, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT)
    return weir_fail(WEIR_NOT_FOUND,
                     "Graphviz lays out the page, but its program 'dot' is not on the PATH. On "
                     "Debian: apt-get install graphviz");
  if ((errno = error) || TEMP_FAILURE_RETRY(waitpid(child, &ending, 0)) < 0)
    return system_failure("cannot run Graphviz's 'dot'");
  WEIR_TRY(go_to_start(files[1]));
  WEIR_TRY(go_to_start(files[2]));
  if (!ending && ungetc(fgetc(files[1]), files[1]) == '{') return WEIR_OK;
  char said[200] = "";
  if (fgets(said, sizeof said, files[2])) said[strcspn(said, "\n")] = 0;
  return weir_fail(WEIR_INTERNAL,
                   "Graphviz's 'dot' gave no layout (%s); try a part of the graph, with --fetch",
                   *said                 ? said
                   : WIFSIGNALED(ending) ? strsignal(WTERMSIG(ending))
                                         : "it did not say why");
}

/* Leaves the files that it made for the caller to close. */
static weir_status relay_layout(const recorder *notes, FILE *files[3]) {
  for (int i = 0; i < 3; i++)
    if (!(files[i] = fdopen(memfd_create("graphviz", MFD_CLOEXEC), "w+")))
      return system_failure("cannot make a file for Graphviz");
  WEIR_TRY(ask_graphviz(notes, files[0]));
  WEIR_TRY(run_graphviz(files));
  for (int byte; (byte = fgetc(files[1])) != EOF;) fputc(byte, notes->stream);
  return WEIR_OK;
}

static weir_status put_layout(const recorder *notes) {
  FILE *files[3] = {};
  weir_status status = relay_layout(notes, files);
  for (int i = 0; i < 3 && files[i]; i++) fclose(files[i]);
  return status;
}

/* ---- The nodes ---- */

static void put_attr(FILE *stream, weir_attr_kind kind, const weir_attr *attr) {
  switch (kind) {
    case WEIR_ATTR_BOOL: fputs(attr->flag ? "true" : "false", stream); break;
    case WEIR_ATTR_INT: fprintf(stream, "%" PRId64, attr->integer); break;
    case WEIR_ATTR_FLOAT: fprintf(stream, "%g", attr->real); break;
    case WEIR_ATTR_TYPE: fputs(weir_dtype_name(attr->dtype), stream); break;
    case WEIR_ATTR_TENSOR: put_value(stream, &(weir_token){attr->tensor}); break;
    case WEIR_ATTR_SHAPE:
      fputs(attr->shape->rank < 0 ? "any" : "[", stream);
      for (int i = 0; i < attr->shape->rank; i++)
        fprintf(stream, attr->shape->dims[i] < 0 ? "%s?" : "%s%" PRId64, i ? ", " : "",
                attr->shape->dims[i]);
      if (attr->shape->rank >= 0) fputc(']', stream);
      break;
    default: put_json_string(stream, attr->text ? attr->text : "");
  }
}

static weir_status put_attrs(recorder *notes, const weir_node *node) {
  FILE *phrase = notes->phrase.stream;
  for (int i = 0; node->op->attrs[i].name; i++) {
    const weir_attr_definition *definition = &node->op->attrs[i];
    fprintf(notes->stream, "%s[\"%s\",", i ? "," : "", definition->name);
    if (definition->list) {
      fputc('[', phrase);
      for (int item = 0; item < node->attrs[i].count; item++) {
        if (item) fputs(", ", phrase);
        put_attr(phrase, definition->kind, &node->attrs[i].items[item]);
      }
      fputc(']', phrase);
    } else {
      put_attr(phrase, definition->kind, &node->attrs[i]);
    }
    WEIR_TRY(put_phrase(notes, notes->stream));
    fputc(']', notes->stream);
  }
  return WEIR_OK;
}

static weir_status put_inputs(recorder *notes, const weir_node *node) {
  for (int i = 0; i < node->input_count + node->control_count; i++) {
    const weir_edge *edge = &node->inputs[i];
    fprintf(notes->stream, "%s{\"node\":%d,\"output\":%d,\"control\":%s,\"name\":", i ? "," : "",
            drawing_has_edge(notes->picture, edge) ? edge->node->index : NO_PLACE, edge->output,
            i < node->input_count ? "false" : "true");
    put_input(notes->phrase.stream, node, i);
    WEIR_TRY(put_phrase(notes, notes->stream));
    fprintf(notes->stream, ",\"columns\":%d}", value_columns(notes, node, i));
  }
  return WEIR_OK;
}

void put_member(FILE *stream, const char *key, const char *text) {
  fprintf(stream, "\"%s\":", key);
  put_json_string(stream, text ? text : "");
  fputc(',', stream);
}

static weir_status put_node(recorder *notes, const weir_node *node) {
  static const char *const roles[WEIR_ROLE_CALL + 1] = {[WEIR_ROLE_SWITCH] = "switch",
                                                        [WEIR_ROLE_MERGE] = "merge",
                                                        [WEIR_ROLE_ENTER] = "enter",
                                                        [WEIR_ROLE_EXIT] = "exit",
                                                        [WEIR_ROLE_NEXT_ITERATION] = "next"};
  FILE *stream = notes->stream;
  const drawn_node *place = &notes->picture->places[node->index];
  caption name, op;
  WEIR_TRY(caption_name(node->name, &name));
  WEIR_TRY(caption_op(node, &op));
  fprintf(stream, "{\"id\":%d,\"frame\":%d,\"init\":%s,", node->index, place->frame,
          place->in_init ? "true" : "false");
  put_member(stream, "name", node->name);
  put_member(stream, "doc", node->doc);
  put_member(stream, "op", node->op->name);
  put_member(stream, "opDoc", node->op->doc);
  put_member(stream, "role", roles[node->op->role]);
  put_member(stream, "caption", name.text);
  put_member(stream, "opCaption", op.text);
  fputs("\"attrs\":[", stream);
  WEIR_TRY(put_attrs(notes, node));
  fputs("],\"inputs\":[", stream);
  WEIR_TRY(put_inputs(notes, node));
  fputs("],\"outputs\":[", stream);
  for (int i = 0; i < node->output_count; i++) {
    const char *side = switch_side(node, i);
    if (i) fputc(',', stream);
    put_json_string(stream, side ? side : weir_node_output_name(node, i));
  }
  fputs("]}", stream);
  return WEIR_OK;
}

weir_status put_graph(recorder *notes) {
  const drawing *picture = notes->picture;
  FILE *stream = notes->stream;
  fputs("\"frames\":[", stream);
  for (int i = 0; i < picture->frame_count; i++) {
    caption name;
    WEIR_TRY(caption_name(picture->frames[i].name, &name));
    fputs(i ? ",{" : "{", stream);
    put_member(stream, "name", name.text);
    fprintf(stream, "\"parent\":%d}", picture->frames[i].parent);
  }
  fputs("],\"nodes\":[", stream);
  for (int i = 0, said = 0; i < picture->node_count; i++) {
    if (!picture->places[i].shown) continue;
    fputs(said++ ? ",\n" : "\n", stream);
    WEIR_TRY(put_node(notes, &picture->nodes[i]));
  }
  fprintf(stream, "],\"hidden\":%d,\"layout\":",
          picture->is_whole ? 0 : picture->node_count - picture->shown_count);
  return put_layout(notes);
}
