#include "tests/runtime/scene.h"

#include <stdlib.h>
#include <string.h>

weir_graph *given_graph(const char *json) {
  char *text = strdup(json);
  for (char *quote = text; (quote = strchr(quote, '\''));) *quote = '"';
  weir_graph *graph;
  expect_ok(weir_graph_parse(text, nullptr, &graph));
  free(text);
  return graph;
}

scene given_scene(weir_graph *graph, const weir_options *options) {
  scene made = {graph};
  expect_ok(weir_session_create(graph, options, &made.session));
  expect_ok(weir_session_prepare(made.session, weir_graph_request(graph), &made.plan));
  return made;
}

static void drop_results(scene *self) {
  for (int i = 0; i < MOST_FETCHES; i++) weir_tensor_release(self->results[i].tensor);
  memset(self->results, 0, sizeof self->results);
}

weir_status run_scene(scene *self) {
  drop_results(self);
  return weir_plan_run(self->plan, weir_graph_request(self->graph)->feeds, self->results);
}

double result_number(const scene *self, int index) {
  ck_assert_ptr_nonnull(self->results[index].tensor);
  return weir_tensor_number(self->results[index].tensor, 0);
}

const weir_node *node_named(const scene *self, const char *name) {
  weir_edge edge;
  expect_ok(weir_graph_find(self->graph, name, &edge));
  return edge.node;
}

void end_session(scene *self) {
  drop_results(self);
  weir_plan_release(self->plan);
  weir_session_destroy(self->session);
  *self = (scene){self->graph};
}

void end_scene(scene *self) {
  end_session(self);
  weir_graph_destroy(self->graph);
}
