/* load.c: reads a graph's file, tells its form from its content, and hands it to that reader. */
#include "core/file.h"
#include "graph/graphdef.h"
#include "graph/stages.h"

typedef enum { UNKNOWN, NATIVE, GRAPHDEF, TENSORFLOW_JS, CASES } form;

static weir_status refuse(const weir_draft *draft, const char *cause) {
  return weir_json_locate(&draft->json, draft->json.text, WEIR_INVALID("%s", cause));
}

/* Stops the walk, with an error, at the first key that only one form has. */
static weir_status look_at_key(weir_json *json, const char *key, void *found) {
  static const char *const keys[] = {[NATIVE] = "nodes",
                                     [GRAPHDEF] = "node",
                                     [TENSORFLOW_JS] = "modelTopology",
                                     [CASES] = "graph"};
  const char *foreign = weir_foreign_key(key);
  if (foreign) return weir_json_locate(json, json->text, WEIR_INVALID("this is %s", foreign));
  for (form candidate = NATIVE; candidate <= CASES; candidate++)
    if (!strcmp(key, keys[candidate])) *(form *)found = candidate;
  return *(form *)found ? &weir_out_of_memory : weir_json_skip(json);
}

static weir_status read_any_form(weir_draft *draft) {
  weir_json json = draft->json;
  form found = UNKNOWN;
  if (weir_json_peek(&json) == '{') {
    weir_status status = weir_json_each(&json, '{', look_at_key, &found);
    if (!found) WEIR_TRY(status);
  }
  switch (found) {
    case GRAPHDEF: return weir_read_graphdef(draft);
    case TENSORFLOW_JS: return weir_read_tensorflow_js(draft);
    case CASES:
      return refuse(draft,
                    "this file holds cases for the graph that its \"graph\" key names; load "
                    "that file, or give this one to `weir test`");
    default: return weir_read_native(draft);
  }
}

static weir_status make_graph(const char *name, const char *text, size_t length, const char *folder,
                              weir_graph **out_graph) {
  weir_draft draft = {.folder = folder};
  const char *foreign = weir_foreign_content(text, length);
  if (foreign) return WEIR_INVALID("%s is %s", name ? name : "the text", foreign);
  WEIR_TRY(weir_json_open(&draft.json, name, text, length));
  WEIR_TRY(WEIR_NEW(&draft.graph, 1));
  weir_status status = read_any_form(&draft);
  if (!status) status = weir_build(&draft);
  weir_draft_free(&draft);
  if (status)
    weir_graph_destroy(draft.graph);
  else
    *out_graph = draft.graph;
  return status;
}

weir_status weir_graph_parse(const char *text, const char *folder, weir_graph **out_graph) {
  *out_graph = nullptr;
  return make_graph(nullptr, text, strlen(text), folder, out_graph);
}

weir_status weir_graph_load(const char *path, weir_graph **out_graph) {
  const bool piped = !strcmp(path, "-");
  const char *name = piped ? "standard input" : path, *slash = strrchr(path, '/'),
             *folder = nullptr;
  char *text;
  size_t length;
  weir_arena arena = {};
  *out_graph = nullptr;
  WEIR_TRY(weir_read_text(piped ? stdin : nullptr, name, &text, &length));
  weir_status status = slash ? weir_arena_copy(&arena, path, slash - path, &folder) : WEIR_OK;
  if (!status) status = make_graph(name, text, length, folder, out_graph);
  weir_arena_free(&arena);
  weir_free(text);
  return status;
}
