/* load.c: reads a graph's file, tells its form from its content, and hands it to that reader. */
#include <errno.h>
#include <sys/stat.h>

#include "graph/graphdef.h"
#include "graph/stages.h"

enum { LARGEST_FILE = 1 << 30 };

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
  *out_graph = NULL;
  return make_graph(NULL, text, strlen(text), folder, out_graph);
}

static weir_status cannot_read(const char *path) {
  if (errno == EISDIR)
    return WEIR_INVALID(
        "%s is a folder; name the JSON file in it, such as model.json. A SavedModel must first be "
        "frozen, and saved as a GraphDef in JSON",
        path);
  return weir_fail(errno == ENOENT ? WEIR_NOT_FOUND : WEIR_INVALID_ARGUMENT, "cannot read %s: %s",
                   path, strerror(errno));
}

static weir_status read_stream(FILE *stream, const char *name, char **out_text, size_t *length) {
  struct stat file;
  size_t room = !fstat(fileno(stream), &file) && file.st_size > 0 ? file.st_size : 1 << 16;
  for (*length = 0; room <= LARGEST_FILE; room *= 4) {
    char *larger;
    WEIR_TRY(WEIR_NEW(&larger, room + 2));
    if (*length) memcpy(larger, *out_text, *length);
    weir_free(*out_text);
    *out_text = larger;
    *length += fread(larger + *length, 1, room + 1 - *length, stream);
    if (*length <= room) return ferror(stream) ? cannot_read(name) : WEIR_OK;
  }
  return weir_fail(WEIR_RESOURCE_EXHAUSTED,
                   "%s is past the limit of 1 GiB for a file; put large tensors in .npy files",
                   name);
}

weir_status weir_graph_load(const char *path, weir_graph **out_graph) {
  const bool piped = !strcmp(path, "-");
  const char *name = piped ? "standard input" : path, *slash = strrchr(path, '/'), *folder = NULL;
  FILE *stream = piped ? stdin : fopen(path, "rbe");
  *out_graph = NULL;
  if (!stream) return cannot_read(path);
  char *text = NULL;
  size_t length;
  weir_arena arena = {0};
  weir_status status = read_stream(stream, name, &text, &length);
  if (!piped) fclose(stream);
  if (!status && slash) status = weir_arena_copy(&arena, path, slash - path, &folder);
  if (!status && text) status = make_graph(name, text, length, folder, out_graph);
  weir_arena_free(&arena);
  weir_free(text);
  return status;
}
