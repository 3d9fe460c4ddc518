/* The limits of docs/limits.md. Those on rank are tested with the readers and the ops. */
#include <unistd.h>

#include "graph/draft.h"
#include "graph/outline.h"
#include "tests/fuzz/uses.h"
#include "tests/graph/graphs.h"

static weir_status run(const weir_graph *graph) {
  FILE *log = fopen("/dev/null", "w");
  ck_assert(log);
  weir_status status = run_plainly(graph, weir_graph_request(graph), log);
  fclose(log);
  return status;
}

/* Also runs it, if it fetches anything. */
static weir_status load_written(void (*write)(FILE *, int, int), int size, int width) {
  char *text;
  size_t length;
  weir_graph *graph;
  FILE *stream = open_memstream(&text, &length);
  write(stream, size, width);
  fclose(stream);
  weir_status status = weir_graph_parse(text, nullptr, &graph);
  if (!status && strstr(text, "\"fetch\"")) status = run(graph);
  weir_graph_destroy(graph);
  free(text);
  return status;
}

/* Each node comes before its input, which is the deepest way to walk it. */
static void write_chain(FILE *stream, int length, int closed) {
  for (int i = 0; i < length; i++)
    fprintf(stream, "%c{\"name\": \"%d\", \"op\": \"Neg\", \"inputs\": [\"%d\"]}", i ? ',' : '[', i,
            closed ? (i + 1) % length : i + 1);
  fprintf(stream, ", {\"name\": \"%d\", \"op\": \"Placeholder\"}]", length);
}

static void write_calls(FILE *stream, int depth, int width) {
  fputs(quoted("{`nodes`: [{`name`: `c`, `op`: `PartitionedCall`, `attrs`: {`f`: `0`}}], "
               "`functions`: {"),
        stream);
  for (int i = 0; i < depth; i++) {
    fprintf(stream, "%s\"%d\": {\"nodes\": [", i ? "," : "", i);
    for (int j = 0; j < width && i + 1 < depth; j++)
      fprintf(stream,
              "%s{\"name\": \"%d\", \"op\": \"PartitionedCall\", \"attrs\": {\"f\": \"%d\"}}",
              j ? "," : "", j, i + 1);
    fputs("]}", stream);
  }
  fputs("}}", stream);
}

/* Calls, `calls` times, a function whose one node has that many inputs. */
static void write_wide_calls(FILE *stream, int calls, int inputs) {
  fputs(quoted("{`functions`: {`f`: {`nodes`: [{`name`: `sum`, `op`: `AddN`, `inputs`: "), stream);
  for (int i = 0; i < inputs; i++) fputs(i ? ",1" : "[1", stream);
  fputs(quoted("]}]}}, `nodes`: "), stream);
  for (int i = 0; i < calls; i++)
    fprintf(stream, "%c{\"name\": \"%d\", \"op\": \"PartitionedCall\", \"attrs\": {\"f\": \"f\"}}",
            i ? ',' : '[', i);
  fputs("]}", stream);
}

static void write_brackets(FILE *stream, int depth, int bracket) {
  for (int i = 0; i < depth; i++) fputc(bracket, stream);
}

static void write_notes(FILE *stream, int count, int value) {
  fputs(quoted("[{`name`: `n`, `op`: `NoOp`, `attrs`: "), stream);
  for (int i = 0; i < count; i++) fprintf(stream, "%c\"_%d\": %d", i ? ',' : '{', i, value);
  fputs("}}]", stream);
}

static void write_unpacks(FILE *stream, int count, int outputs) {
  for (int i = 0; i < count; i++)
    fprintf(stream,
            "%c{\"name\": \"%d\", \"op\": \"Unpack\", \"inputs\": [[1]], \"attrs\": {\"num\": %d}}",
            i ? ',' : '[', i, outputs);
  fputc(']', stream);
}

/* Enters `depth` frames, one in another, and leaves them all. */
static void write_frames(FILE *stream, int depth, int value) {
  fprintf(stream, "{\"nodes\": [{\"name\": \"0\", \"op\": \"Neg\", \"inputs\": [%d]}", value);
  for (int i = 0; i < 2 * depth; i++) {
    fprintf(stream, ", {\"name\": \"%d\", \"inputs\": [\"%d\"], \"op\": ", i + 1, i);
    if (i < depth)
      fprintf(stream, "\"Enter\", \"attrs\": {\"frame_name\": \"%d\"}}", i);
    else
      fputs("\"Exit\"}", stream);
  }
  fprintf(stream, "], \"fetch\": [\"%d\"]}", 2 * depth);
}

TEST(a_long_chain_loads_and_a_long_cycle_is_shortened) {
  expect_ok(load_written(write_chain, 100000, false));
  expect_status(load_written(write_chain, 1000, true), WEIR_INVALID_ARGUMENT, "-> ... -> 0;");
}

TEST(nesting_and_inlining_have_limits) {
  weir_set_memory_limit(16 << 20); /* So they are found before the work is done. */
  expect_ok(load_written(write_calls, WEIR_DEEPEST_CALLS, 1));
  expect_status(load_written(write_calls, WEIR_DEEPEST_CALLS + 1, 1), WEIR_RESOURCE_EXHAUSTED,
                "limit of 100 levels");
  expect_status(load_written(write_calls, 80, 2), WEIR_RESOURCE_EXHAUSTED,
                "with its calls inlined");
  expect_status(load_written(write_wide_calls, 4001, 50000), WEIR_RESOURCE_EXHAUSTED,
                "limit of 200000000 edges");
  expect_status(load_written(write_brackets, 100000, '['), WEIR_INVALID_ARGUMENT, "limit of 200");
}

TEST(frames_notes_and_outputs_have_limits) {
  weir_set_memory_limit(16 << 20);
  expect_ok(load_written(write_frames, WEIR_MAX_FRAME_DEPTH, 1));
  expect_status(load_written(write_frames, WEIR_MAX_FRAME_DEPTH + 1, 1), WEIR_INVALID_ARGUMENT,
                "frames are nested past the limit of 256");
  expect_ok(load_written(write_notes, 1000, 1));
  expect_status(load_written(write_notes, 1001, 1), WEIR_INVALID_ARGUMENT, "limit of 1000 attr");
  expect_status(load_written(write_unpacks, 100, WEIR_MOST_OUTPUTS), WEIR_RESOURCE_EXHAUSTED,
                "limit of 100000000 nodes and outputs");
}

/* Without a file, since one with so many nodes takes gigabytes to read. */
TEST(nodes_have_a_limit) {
  weir_body full = {.nodes.count = WEIR_MOST_NODES};
  expect_status(weir_draft_add(&(weir_draft){}, &full, "n", "NoOp", 0, &(weir_draft_node *){}),
                WEIR_RESOURCE_EXHAUSTED, "limit of 20000000 nodes");
}

TEST(a_file_that_is_too_large_is_not_read) {
  char path[] = "/tmp/weir-test-XXXXXX";
  const int file = mkstemp(path);
  static const char start[] = "\x93NUMPY\2\0\1\0\x10"; /* Its header has 2^20 + 1 bytes. */
  ck_assert(write(file, start, sizeof start) == sizeof start);
  ck_assert(!ftruncate(file, (1 << 30) + 1) && !close(file));
  weir_set_memory_limit(1 << 20);
  expect_status(weir_graph_load(path, &(weir_graph *){}), WEIR_RESOURCE_EXHAUSTED, "of 1 GiB");
  expect_status(weir_cases_load(path, &(weir_cases *){}), WEIR_RESOURCE_EXHAUSTED, "of 1 GiB");
  expect_status(weir_tensor_read_npy(path, 0, &(weir_tensor *){}), WEIR_INVALID_ARGUMENT,
                "limit of 1048576");
  ck_assert(!unlink(path));
}

TEST(a_huge_fill_passes_the_default_memory_limit) {
  weir_graph *graph = load(
      "{`nodes`: [{`name`: `n`, `op`: `Fill`, `inputs`: [[16777216, 16777216], 1]}], `fetch`: "
      "[`n`]}");
  expect_status(run(graph), WEIR_RESOURCE_EXHAUSTED, "would pass the memory limit");
  weir_graph_destroy(graph);
}

TEST(a_tensor_that_doubles_for_ever_passes_the_memory_limit) {
  weir_graph *graph = load(
      "{`nodes`: [{`name`: `in`, `op`: `Enter`, `inputs`: [[1]], `attrs`: {`frame_name`: `f`}},"
      " {`name`: `x`, `op`: `Merge`, `inputs`: [`in`, `next`]},"
      " {`name`: `gate`, `op`: `Switch`, `inputs`: [`x`, true]},"
      " {`name`: `twice`, `op`: `ConcatV2`, `inputs`: [`gate:1`, `gate:1`, 0]},"
      " {`name`: `next`, `op`: `NextIteration`, `inputs`: [`twice`]},"
      " {`name`: `out`, `op`: `Exit`, `inputs`: [`gate:0`]}], `fetch`: [`out`]}");
  graph_use *const runs[] = {run_plainly, run_on_pool, run_at_random, run_on_loop};
  weir_set_memory_limit(4 << 20);
  for (int i = 0; i < WEIR_LENGTH(runs); i++)
    expect_status(runs[i](graph, weir_graph_request(graph), stdout), WEIR_RESOURCE_EXHAUSTED,
                  "would pass the memory limit");
  weir_graph_destroy(graph);
}

TEST(adding_lists_of_lists_has_a_limit) {
  weir_graph *graph = load(
      "{`functions`: {"
      "  `more`: {`inputs`: [`i`, `old`], `outputs`: [`less`], `nodes`: ["
      "    {`name`: `less`, `op`: `Less`, `inputs`: [`i`, 101]}]},"
      "  `nest`: {`inputs`: [`i`, `old`], `outputs`: [`next`, `new`], `nodes`: ["
      "    {`name`: `next`, `op`: `Add`, `inputs`: [`i`, 1]},"
      "    {`name`: `list`, `op`: `EmptyTensorList`, `inputs`: [-1, -1],"
      "     `attrs`: {`element_dtype`: `variant`}},"
      "    {`name`: `new`, `op`: `TensorListPushBack`, `inputs`: [`list`, `old`]}]}},"
      " `nodes`: [{`name`: `empty`, `op`: `EmptyTensorList`, `inputs`: [-1, -1],"
      "   `attrs`: {`element_dtype`: `variant`}},"
      "  {`name`: `loop`, `op`: `While`, `inputs`: [0, `empty`],"
      "   `attrs`: {`cond`: `more`, `body`: `nest`}},"
      "  {`name`: `sum`, `op`: `AddN`, `inputs`: [`loop:1`, `loop:1`]}], `fetch`: [`sum`]}");
  expect_status(run(graph), WEIR_INVALID_ARGUMENT, "nested past the limit of 100");
  weir_graph_destroy(graph);
}
