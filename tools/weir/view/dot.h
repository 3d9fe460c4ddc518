/* dot.h: the part of a graph that is drawn, and its description for Graphviz. */
#ifndef WEIR_TOOLS_DOT_H
#define WEIR_TOOLS_DOT_H

#include "job.h"

enum { NO_PLACE = -1 };

/* The root is frame 0. A frame comes after its parent. */
typedef struct drawn_frame {
  const char *name;
  int parent, first_child, next_sibling, first_node; /* Each may be NO_PLACE. */
} drawn_frame;

typedef struct drawn_node {
  int frame, next_in_frame;
  bool shown;
  bool in_init; /* The graph's "init" names it, or needs it. */
} drawn_node;

typedef struct drawing {
  const weir_graph *graph;
  const weir_node *nodes;
  drawn_node *places; /* One for each node. */
  drawn_frame *frames;
  int node_count, port_count, frame_count, shown_count;
  bool is_whole;
  void *frames_by_name;
} drawing;

/* Starts with no node shown. Close it even after a failure. */
weir_status drawing_open(drawing *picture, const weir_graph *graph);
void drawing_close(drawing *picture);
int drawing_find_frame(const drawing *picture, const char *name); /* Or NO_PLACE. */
/* All but the nodes that only keep the name of a lowered call, and which no run can take. */
void drawing_show_all(drawing *picture);
/* Shows what the job's latest request feeds, and what its plan takes. */
void drawing_show_plan(drawing *picture, const struct job *job);
/* Whether the input comes from a node that is shown. */
bool drawing_has_edge(const drawing *picture, const weir_edge *edge);
/* Whether it leads from a NextIteration up to its Merge. */
bool is_back_edge(const weir_node *node, const weir_edge *edge);
/* The output that the job's latest request feeds in this place. */
weir_edge fed_edge(const struct job *job, int feed);

/* Text in memory. It must not move while it is open. */
typedef struct text_buffer {
  FILE *stream;
  char *text; /* With `length`, as of the latest flush. */
  size_t length;
} text_buffer;

weir_status buffer_open(text_buffer *buffer);
weir_status buffer_flush(text_buffer *buffer);
weir_status buffer_close(text_buffer *buffer, weir_status status); /* Returns `status`. */

/* A line that is short enough for a box, and escaped as by put_text. */
typedef struct caption {
  char text[128];
  int columns;
} caption;

weir_status caption_name(const char *name, caption *line);
weir_status caption_op(const weir_node *node, caption *line); /* "Less(·, 3)" */

/* Each callback writes attributes. Nodes are called nINDEX and frames clusterINDEX. */
typedef struct dot_style {
  weir_status (*frame)(FILE *stream, const drawn_frame *frame);
  weir_status (*node)(FILE *stream, const weir_node *node, const void *context);
  void (*edge)(FILE *stream, const weir_node *node, int input, const void *context);
  const void *context;
  bool has_ports; /* Whether `node` gives a Switch a port pOUTPUT for each output. */
} dot_style;

/* Writes the statements between a digraph's braces. */
weir_status put_dot(FILE *stream, const drawing *picture, const dot_style *style);

#endif
