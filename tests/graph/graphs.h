/* graphs.h: loads the graphs of these tests, in whose JSON a ` stands for a double quote. */
#ifndef WEIR_TESTS_GRAPH_GRAPHS_H
#define WEIR_TESTS_GRAPH_GRAPHS_H

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "tests/test.h"

/* Lasts until the next call. */
static inline const char *quoted(const char *text) {
  static char buffer[4096];
  ck_assert_uint_lt(strlen(text), sizeof buffer);
  for (char *out = buffer; (*out = *text == '`' ? '"' : *text); out++) text++;
  return buffer;
}

static inline weir_graph *load(const char *text) {
  weir_graph *graph;
  expect_ok(weir_graph_parse(quoted(text), nullptr, &graph));
  return graph;
}

static inline weir_edge find(const weir_graph *graph, const char *name) {
  weir_edge edge;
  expect_ok(weir_graph_find(graph, name, &edge));
  return edge;
}

static inline void expect_tensor(const weir_tensor *tensor, const char *json) {
  char text[512] = "";
  FILE *stream = fmemopen(text, sizeof text, "w");
  fprintf(stream, "%s ", weir_dtype_name(weir_tensor_dtype(tensor)));
  weir_tensor_format(tensor, WEIR_STYLE_PLAIN, stream);
  fclose(stream);
  ck_assert_str_eq(text, quoted(json));
}

#endif
