/* scene.h: a graph, a session and a plan, set up in one call. In its JSON, ' stands for ". */
#ifndef WEIR_TESTS_RUNTIME_SCENE_H
#define WEIR_TESTS_RUNTIME_SCENE_H

#include "tests/test.h"

enum { MOST_FETCHES = 16 };

typedef struct scene {
  weir_graph *graph;
  weir_session *session;
  weir_plan *plan;
  weir_token results[MOST_FETCHES];
} scene;

weir_graph *given_graph(const char *json);
/* Prepares the file's own feed and fetch. The scene takes the graph. */
scene given_scene(weir_graph *graph, const weir_options *options);
weir_status run_scene(scene *self);
double result_number(const scene *self, int index); /* Its first element. */
const weir_node *node_named(const scene *self, const char *name);
void end_session(scene *self); /* Leaves the graph. */
void end_scene(scene *self);

/* The nodes of a loop that counts 'i' from 0 while it is under `limit`, and gives 'count'. */
#define COUNTING_LOOP(limit, more_attrs)                                          \
  "{'name': 'start', 'op': 'Enter', 'inputs': [{'dtype': 'int64', 'values': 0}]," \
  " 'attrs': {'frame_name': 'loop'" more_attrs                                    \
  "}},"                                                                           \
  "{'name': 'i', 'op': 'Merge', 'inputs': ['start', 'next']},"                    \
  "{'name': 'less', 'op': 'Less', 'inputs': ['i', " limit                         \
  "]},"                                                                           \
  "{'name': 'gate', 'op': 'Switch', 'inputs': ['i', 'less']},"                    \
  "{'name': 'step', 'op': 'Add', 'inputs': ['gate:true', 1]},"                    \
  "{'name': 'next', 'op': 'NextIteration', 'inputs': ['step']},"                  \
  "{'name': 'count', 'op': 'Exit', 'inputs': ['gate:false']}"

#endif
