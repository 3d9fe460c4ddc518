/* drawing.c: which nodes are drawn, in which boxes, and with what words.
 *
 * A plan knows the frames of only the nodes that it takes, and there is no plan for a graph whose
 * frames are wrong, which is one worth drawing. So a node is boxed by its first input alone. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "dot.h"
#include "narrate.h"

enum { MOST_COLUMNS = 32 };

static int compare_frames(const void *a, const void *b) {
  return strcmp(((const drawn_frame *)a)->name, ((const drawn_frame *)b)->name);
}

int drawing_find_frame(const drawing *picture, const char *name) {
  drawn_frame **found = tfind(&(drawn_frame){name}, &picture->frames_by_name, compare_frames);
  return found ? (int)(*found - picture->frames) : NO_PLACE;
}

static weir_status find_or_add_frame(drawing *picture, const char *name, int parent, int *index) {
  if ((*index = drawing_find_frame(picture, name)) != NO_PLACE) return WEIR_OK;
  drawn_frame *frame = &picture->frames[ *index = picture->frame_count++];
  *frame = (drawn_frame){name, parent, NO_PLACE, NO_PLACE, NO_PLACE};
  return tsearch(frame, &picture->frames_by_name, compare_frames) ? WEIR_OK : out_of_memory();
}

bool is_back_edge(const weir_node *node, const weir_edge *edge) {
  return node->op->role == WEIR_ROLE_MERGE && edge->node->op->role == WEIR_ROLE_NEXT_ITERATION;
}

static const weir_node *first_source(const weir_node *node) {
  for (int i = 0; i < node->input_count + node->control_count; i++)
    if (node->inputs[i].output != WEIR_IMMEDIATE && !is_back_edge(node, &node->inputs[i]))
      return node->inputs[i].node;
  return nullptr;
}

/* Its first source must have its frame already. */
static weir_status place(drawing *picture, const weir_node *node) {
  const weir_node *source = first_source(node);
  int *frame = &picture->places[node->index].frame;
  *frame = source ? picture->places[source->index].frame : 0;
  if (source && source->op->role == WEIR_ROLE_ENTER)
    return find_or_add_frame(picture, weir_node_attr(source, "frame_name")->text, *frame, frame);
  if (source && source->op->role == WEIR_ROLE_EXIT && *frame)
    *frame = picture->frames[*frame].parent;
  return WEIR_OK;
}

static weir_status place_all(drawing *picture) {
  drawn_node *places = picture->places;
  for (int i = 0; i < picture->node_count; i++) places[i].frame = NO_PLACE;
  for (int i = 0; i < picture->node_count; i++) {
    int waiting = NO_PLACE; /* A stack, linked through next_in_frame. */
    for (const weir_node *node = &picture->nodes[i]; node && places[node->index].frame == NO_PLACE;
         node = first_source(node)) {
      places[node->index].next_in_frame = waiting;
      waiting = node->index;
    }
    for (; waiting != NO_PLACE; waiting = places[waiting].next_in_frame)
      WEIR_TRY(place(picture, &picture->nodes[waiting]));
  }
  for (int i = picture->node_count - 1; i >= 0; i--) {
    places[i].next_in_frame = picture->frames[places[i].frame].first_node;
    picture->frames[places[i].frame].first_node = i;
  }
  for (int i = picture->frame_count - 1; i > 0; i--) {
    drawn_frame *parent = &picture->frames[picture->frames[i].parent];
    picture->frames[i].next_sibling = parent->first_child;
    parent->first_child = i;
  }
  return WEIR_OK;
}

static void mark_init(drawing *picture, const weir_edge *edges, int count, int *waiting) {
  for (const weir_edge *edge = edges; count--; edge++) {
    if (edge->output == WEIR_IMMEDIATE || picture->places[edge->node->index].in_init) continue;
    picture->places[edge->node->index] = (drawn_node){.next_in_frame = *waiting, .in_init = true};
    *waiting = edge->node->index;
  }
}

static void find_init(drawing *picture) {
  int count, waiting = NO_PLACE; /* A stack, as in place_all. */
  const weir_edge *init = weir_graph_init(picture->graph, &count);
  mark_init(picture, init, count, &waiting);
  while (waiting != NO_PLACE) {
    const weir_node *node = &picture->nodes[waiting];
    waiting = picture->places[waiting].next_in_frame;
    mark_init(picture, node->inputs, node->input_count + node->control_count, &waiting);
  }
}

weir_status drawing_open(drawing *picture, const weir_graph *graph) {
  *picture = (drawing){graph};
  picture->nodes = weir_graph_nodes(graph, &picture->node_count);
  for (int i = 0; i < picture->node_count; i++)
    picture->port_count += 1 + picture->nodes[i].output_count;
  picture->places = calloc(picture->node_count + 1, sizeof *picture->places);
  picture->frames = calloc(picture->node_count + 1, sizeof *picture->frames);
  if (!picture->places || !picture->frames) return out_of_memory();
  WEIR_TRY(find_or_add_frame(picture, "", NO_PLACE, &(int){0}));
  find_init(picture);
  return place_all(picture);
}

void drawing_close(drawing *picture) {
  for (int i = 0; i < picture->frame_count; i++)
    tdelete(&picture->frames[i], &picture->frames_by_name, compare_frames);
  free(picture->places);
  free(picture->frames);
}

static void show(drawing *picture, int node) {
  picture->shown_count += !picture->places[node].shown;
  picture->places[node].shown = true;
}

/* The name of a call with several results leads past its own node, to the results. */
static bool is_stand_in(const drawing *picture, const weir_node *node) {
  weir_edge edge = {.node = node};
  weir_status_free(weir_graph_find(picture->graph, node->name, &edge));
  return edge.node != node;
}

void drawing_show_all(drawing *picture) {
  picture->is_whole = true;
  for (int i = 0; i < picture->node_count; i++)
    if (!is_stand_in(picture, &picture->nodes[i])) show(picture, i);
}

weir_edge fed_edge(const struct job *job, int feed) {
  weir_edge edge = {};
  /* A request holds only names that its graph has. */
  weir_status_free(weir_graph_find(job->graph, job->request->feed_names[feed], &edge));
  return edge;
}

void drawing_show_plan(drawing *picture, const struct job *job) {
  for (int i = 0; job->plan && i < picture->node_count; i++)
    if (weir_plan_frame(job->plan, &picture->nodes[i])) show(picture, i);
  for (int i = 0; i < job->request->feed_count; i++) show(picture, fed_edge(job, i).node->index);
}

bool drawing_has_edge(const drawing *picture, const weir_edge *edge) {
  return edge->output != WEIR_IMMEDIATE && picture->places[edge->node->index].shown;
}

/* ---- Captions ---- */

weir_status buffer_open(text_buffer *buffer) {
  *buffer = (text_buffer){};
  buffer->stream = open_memstream(&buffer->text, &buffer->length);
  return buffer->stream ? WEIR_OK : out_of_memory();
}

weir_status buffer_flush(text_buffer *buffer) {
  return fflush(buffer->stream) || ferror(buffer->stream) ? out_of_memory() : WEIR_OK;
}

weir_status buffer_close(text_buffer *buffer, weir_status status) {
  if (buffer->stream) fclose(buffer->stream);
  free(buffer->text);
  return status;
}

static void put_op(FILE *stream, const weir_node *node) {
  put_text(stream, node->op->name);
  if (node->op->role == WEIR_ROLE_ENTER && weir_node_attr(node, "is_constant")->flag)
    fputs(" constant", stream);
  bool has_immediate = false;
  for (int i = 0; i < node->input_count; i++)
    has_immediate |= node->inputs[i].output == WEIR_IMMEDIATE;
  for (int i = 0; has_immediate && i < node->input_count; i++) {
    fputs(i ? ", " : "(", stream);
    if (node->inputs[i].output == WEIR_IMMEDIATE)
      put_source(stream, &node->inputs[i]);
    else
      fputs("·", stream);
  }
  if (has_immediate) fputc(')', stream);
}

/* Keeps the end of a name, which is what tells "a/b/Add" from its neighbours, and the start of an
 * op. A character of three bytes or more is taken to be wide. */
static void shorten(const char *text, bool keep_end, caption *line) {
  const int length = (int)strlen(text);
  int bytes = 0, columns = 0;
  while (bytes < length && columns < MOST_COLUMNS) {
    const int before = bytes;
    do bytes++;
    while (bytes < length && (text[keep_end ? length - bytes : bytes] & 0xC0) == 0x80);
    columns += bytes - before > 2 ? 2 : 1;
  }
  const bool cut = bytes < length;
  snprintf(line->text, sizeof line->text, "%s%.*s%s", cut && keep_end ? "…" : "", bytes,
           keep_end ? text + length - bytes : text, cut && !keep_end ? "…" : "");
  line->columns = columns + cut;
}

/* Of a name, or else of the node's op. */
static weir_status make_caption(const char *name, const weir_node *node, caption *line) {
  text_buffer whole;
  WEIR_TRY(buffer_open(&whole));
  if (node)
    put_op(whole.stream, node);
  else
    put_text(whole.stream, name);
  weir_status status = buffer_flush(&whole);
  if (!status) shorten(whole.text, !node, line);
  return buffer_close(&whole, status);
}

weir_status caption_name(const char *name, caption *line) {
  return make_caption(name, nullptr, line);
}

weir_status caption_op(const weir_node *node, caption *line) {
  return make_caption(nullptr, node, line);
}

/* ---- DOT ---- */

/* Graphviz leaves out a cluster that has no nodes. */
static weir_status put_frames(FILE *stream, const drawing *picture, const dot_style *style) {
  const drawn_frame *frames = picture->frames;
  for (int at = 0;;) {
    for (int i = frames[at].first_node; i != NO_PLACE; i = picture->places[i].next_in_frame) {
      if (!picture->places[i].shown) continue;
      fprintf(stream, "  n%d [", i);
      WEIR_TRY(style->node(stream, &picture->nodes[i], style->context));
      fputs("];\n", stream);
    }
    int next = frames[at].first_child;
    for (; next == NO_PLACE && at; at = frames[at].parent) {
      fputs("  }\n", stream);
      next = frames[at].next_sibling;
    }
    if ((at = next) == NO_PLACE) return WEIR_OK;
    fprintf(stream, "  subgraph cluster%d { graph [", at);
    WEIR_TRY(style->frame(stream, &frames[at]));
    fputs("];\n", stream);
  }
}

static void put_edge(FILE *stream, const weir_node *node, int input, bool has_ports) {
  const weir_edge *edge = &node->inputs[input];
  if (is_back_edge(node, edge)) /* Turned round, so that it is the one edge that points up. */
    fprintf(stream, "  n%d:se -> n%d [dir=back, ", node->index, edge->node->index);
  else if (edge->node->op->role != WEIR_ROLE_SWITCH)
    fprintf(stream, "  n%d -> n%d [", edge->node->index, node->index);
  else if (has_ports && edge->output >= 0)
    fprintf(stream, "  n%d:p%d:s -> n%d [", edge->node->index, edge->output, node->index);
  else
    fprintf(stream, "  n%d:s -> n%d [", edge->node->index, node->index);
}

weir_status put_dot(FILE *stream, const drawing *picture, const dot_style *style) {
  WEIR_TRY(put_frames(stream, picture, style));
  for (const weir_node *node = picture->nodes; node < picture->nodes + picture->node_count; node++)
    for (int i = 0; i < node->input_count + node->control_count; i++) {
      if (!picture->places[node->index].shown || !drawing_has_edge(picture, &node->inputs[i]))
        continue;
      put_edge(stream, node, i, style->has_ports);
      style->edge(stream, node, i, style->context);
      fputs("];\n", stream);
    }
  return WEIR_OK;
}
