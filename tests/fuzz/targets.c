/* targets.c: one libFuzzer target for each reader, chosen by --target=NAME.
 *
 * An input is a text and then, after a NUL, a tail, which the text can name as the file "tail".
 * Beyond what the sanitizers see, these are faults:
 * 1. An Internal error.
 * 2. A run whose results change when it is observed.
 * 3. A file that weir writes and then cannot read, or reads as something else. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/tensor.h"
#include "graph/json.h"
#include "tests/fuzz/uses.h"

enum { MEMORY_LIMIT = 8 << 20, MOST_FEEDS = 32, MOST_FETCHES = 32, MOST_STEPS = 3 };

typedef struct {
  const char *text, *tail; /* Each has a NUL after it. */
  size_t size, tail_size;  /* `size` is that of the whole. */
} input;

static char folder[] = "/tmp/weir-fuzz-XXXXXX", path[64], tail_path[64];
static FILE *nowhere;

static void require(bool holds, const char *what, const char *detail) {
  if (holds) return;
  fprintf(stderr, "fault: %s\n%s\n", what, detail);
  abort();
}

/* Frees the status, and gives its code or 0. */
static weir_code settle(weir_status status) {
  const weir_code code = status ? status->code : 0;
  if (status) require(code != WEIR_INTERNAL, "an internal error", status->message);
  weir_status_free(status);
  return code;
}

static bool was_cut_short(weir_code code) {
  return code == WEIR_RESOURCE_EXHAUSTED || code == WEIR_DEADLINE_EXCEEDED ||
         code == WEIR_CANCELLED;
}

/* Says whether it succeeded, which only a limit may keep it from. */
static bool must(weir_status status, const char *what) {
  if (status) require(was_cut_short(status->code), what, status->message);
  return !settle(status);
}

static void save(const char *to, const char *bytes, size_t size) {
  unlink(to); /* Some file systems flush a file that is written over. */
  FILE *stream = fopen(to, "wb");
  require(stream && fwrite(bytes, 1, size, stream) == size && !fclose(stream), "cannot write", to);
}

/* ---- What is done with a graph that loads ---- */

static weir_code capture(graph_use *use, const weir_graph *graph, const weir_request *request,
                         char **out_text) {
  size_t size;
  FILE *log = open_memstream(out_text, &size);
  const weir_code code = settle(use(graph, request, log));
  fclose(log);
  return code;
}

static void run_every_way(const weir_graph *graph, const weir_request *request) {
  char *observed, *plain = nullptr;
  const weir_code code = capture(run_observed, graph, request, &observed);
  if (!was_cut_short(code)) {
    const weir_code other = capture(run_plainly, graph, request, &plain);
    if (!was_cut_short(other))
      require(code == other && !strcmp(observed, plain), "observing changed a run", plain);
    if (!was_cut_short(settle(run_at_random(graph, request, nowhere))))
      settle(explore_graph(graph, request, nowhere));
  }
  free(observed);
  free(plain);
}

static void write_back(const weir_graph *graph, graph_use *write) {
  char *first, *second = nullptr;
  weir_graph *again = nullptr;
  if (!capture(write, graph, nullptr, &first) &&
      must(weir_graph_parse(first, folder, &again), "what was written does not load") &&
      write == write_native && !capture(write, again, nullptr, &second))
    require(!strcmp(first, second), "what was written reads as another graph", first);
  weir_graph_destroy(again);
  free(first);
  free(second);
}

/* A small tensor that suits a Placeholder, or nullptr. */
static weir_tensor *make_feed(const weir_node *node) {
  weir_shape shape = *weir_node_attr(node, "shape")->shape;
  weir_tensor *tensor;
  shape.rank = WEIR_MAX(shape.rank, 0);
  for (int i = 0; i < shape.rank; i++) shape.dims[i] = shape.dims[i] < 0 ? 2 : shape.dims[i];
  if (settle(weir_tensor_create(node->dtypes[0], &shape, &tensor))) return nullptr;
  if (tensor->dtype != WEIR_STRING && tensor->count) *(char *)tensor->data = 1;
  return tensor;
}

/* Beneath the file's own request, every Placeholder is fed and the last nodes are fetched. */
static void use_graph(const weir_graph *graph) {
  const char *names[MOST_FEEDS], *fetches[MOST_FETCHES];
  weir_tensor *feeds[MOST_FEEDS];
  weir_request base = {0, names, feeds, 0, fetches}, *request;
  int count;
  const weir_node *nodes = weir_graph_nodes(graph, &count);
  for (int i = count - 1; i >= 0; i--) {
    if (!strcmp(nodes[i].op->name, "Placeholder") && weir_node_attr(&nodes[i], "shape") &&
        base.feed_count < MOST_FEEDS) {
      names[base.feed_count] = nodes[i].name;
      feeds[base.feed_count++] = make_feed(&nodes[i]);
    }
    if (base.fetch_count <= count % 3) fetches[base.fetch_count++] = nodes[i].name;
  }
  if (!settle(weir_request_overlay(graph, &base, weir_graph_request(graph), &request))) {
    run_every_way(graph, request);
    settle(ask_shapes(graph, request, nowhere));
    settle(check_graph(graph, request, nowhere));
  }
  weir_request_destroy(request);
  for (int i = 0; i < base.feed_count; i++) weir_tensor_release(feeds[i]);
  write_back(graph, write_native);
  write_back(graph, write_graphdef);
}

/* ---- The targets ---- */

/* The three forms share an entrance, so only their seeds differ. */
static void read_graph(const input *given) {
  weir_graph *graph;
  if (!settle(weir_graph_parse(given->text, folder, &graph))) use_graph(graph);
  weir_graph_destroy(graph);
}

static void read_npy(const input *given) {
  weir_tensor *tensor;
  save(path, given->text, given->size);
  if (!settle(weir_tensor_map_npy(path, &tensor))) settle(show_tensor(tensor, nowhere));
  weir_tensor_release(tensor);
  if (settle(weir_tensor_read_npy(path, given->size % WEIR_DTYPE_COUNT, &tensor))) return;
  weir_tensor *again = nullptr;
  if (must(weir_tensor_write_npy(tensor, tail_path), "cannot write a tensor") &&
      must(weir_tensor_read_npy(tail_path, 0, &again), "what was written does not load"))
    require(again->dtype == tensor->dtype && weir_shape_equal(&again->shape, &tensor->shape) &&
                (again->dtype == WEIR_STRING || !again->count ||
                 !memcmp(again->data, tensor->data, weir_tensor_bytes(tensor))),
            "what was written reads as another tensor", "");
  weir_tensor_release(again);
  weir_tensor_release(tensor);
}

/* The tail is the graph, so this also gives each kernel odd inputs. */
static void read_batch_line(const input *given) {
  weir_graph *graph;
  weir_request *request;
  if (settle(weir_graph_parse(given->tail, folder, &graph))) return;
  if (!settle(weir_request_parse(graph, given->text, &request))) run_every_way(graph, request);
  weir_request_destroy(request);
  weir_graph_destroy(graph);
}

static void use_step(const weir_graph *graph, const weir_case_step *step, const char *answered) {
  weir_answer *answer;
  settle(weir_answer_parse(step, answered, &answer));
  weir_answer_destroy(answer);
  if (graph) settle(run_observed(graph, step->request, nowhere));
}

/* The tail is also read as another runtime's answer. */
static void read_cases(const input *given) {
  weir_cases *cases;
  save(path, given->text, strlen(given->text));
  if (settle(weir_cases_load(path, &cases))) return;
  for (int i = 0, steps = 0; i < cases->count; i++)
    for (int j = 0; j < cases->items[i].step_count && steps++ < MOST_STEPS; j++)
      use_step(cases->graph, &cases->items[i].steps[j], given->tail);
  char *text;
  size_t size;
  cJSON *tree = nullptr;
  FILE *log = open_memstream(&text, &size);
  const weir_code code = settle(rewrite_cases(cases, log));
  fclose(log);
  if (!code && cases->count) must(weir_json_parse(text, &tree), "what was written is not JSON");
  cJSON_Delete(tree);
  free(text);
  weir_cases_destroy(cases);
}

/* ---- libFuzzer's entrances ---- */

static const struct {
  const char *option;
  void (*read)(const input *);
} targets[] = {{"--target=graph", read_graph},      {"--target=graphdef", read_graph},
               {"--target=tfjs", read_graph},       {"--target=npy", read_npy},
               {"--target=batch", read_batch_line}, {"--target=cases", read_cases}};
static void (*chosen)(const input *);

static void remove_folder() {
  unlink(path);
  unlink(tail_path);
  rmdir(folder);
}

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer sets the signature.
int LLVMFuzzerInitialize(int *argc, char ***argv) {
  for (int i = 0; i < WEIR_LENGTH(targets); i++)
    if (*argc > 1 && !strcmp((*argv)[1], targets[i].option)) chosen = targets[i].read;
  require(chosen, "the first argument must be --target=NAME", "see tests/fuzz/targets.c");
  require(mkdtemp(folder) && (nowhere = fopen("/dev/null", "w")), "cannot make", folder);
  snprintf(path, sizeof path, "%s/text", folder);
  snprintf(tail_path, sizeof tail_path, "%s/tail", folder);
  atexit(remove_folder);
  weir_set_memory_limit(MEMORY_LIMIT);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = calloc(size + 2, 1);
  memcpy(text, data, size);
  const size_t start = strlen(text) + 1;
  const input given = {text, text + start, size, size - WEIR_MIN(start, size)};
  if (chosen == read_graph || chosen == read_cases) save(tail_path, given.tail, given.tail_size);
  chosen(&given);
  free(text);
  return 0;
}
