#include <unistd.h>

#include "graph/stages.h"
#include "tests/graph/graphs.h"

static const char *const tensors[][3] = {
    {"[[1, 2], [3, 4.5]]", "", "float32 [[1, 2], [3, 4.5]]"},
    {"[NaN, Infinity, -Infinity, `-INF`, null, -0.0]", "",
     "float32 [`nan`, `inf`, `-inf`, `-inf`, `nan`, -0.0]"},
    {"[2.0, 1e2, `-7`]", "int8", "int8 [2, 100, -7]"},
    {"[9007199254740993, `-9223372036854775808`]", "int64",
     "int64 [`9007199254740993`, `-9223372036854775808`]"},
    {"16777217", "float32", "float32 16777216"},
    {"[`NaN`, `a\\u0000\\ud83d\\ude00`]", "", "string [`NaN`, `a\\u0000\U0001F600`]"},
    {"{`dtype`: `DT_BOOL`, `shape`: [2.0], `values`: [true]}", "", "bool [true, true]"},
    {"{`shape`: [2], `values`: `a`}", "", "string [`a`, `a`]"},
    {"{`shape`: [2, 1], `values`: [1, 2]}", "uint8", "uint8 [[1], [2]]"},
    {"\uFEFF [[], []]\r\n", "double", "float64 [[], []]"},
};

TEST_EACH(tensors_are_read_as_people_write_them, WEIR_LENGTH(tensors)) {
  weir_tensor *tensor;
  expect_ok(weir_tensor_parse(quoted(tensors[_i][0]), weir_dtype_named(tensors[_i][1]), &tensor));
  expect_tensor(tensor, tensors[_i][2]);
  weir_tensor_release(tensor);
}

TEST(keys_and_inputs_may_come_in_any_order) {
  weir_graph *graph = load(
      "\uFEFF{`fetch`: [`\u548C`], `$schema`: `s`, `version`: 1.0, `doc`: `why`, `effects`: "
      "[`^s`],\r\n"
      " `nodes`: [{`inputs`: [`^s:true`, `s:false`, `^s`, Infinity], `op`: `Add`, `name`: "
      "`\\u548c`},\r\n"
      "  {`name`: `s`, `op`: `Switch`, `inputs`: [1, true], `attrs`: {`_mine`: [1.10,\n2]}}]}");
  const weir_node *sum = find(graph, "\u548C").node;
  ck_assert(sum->input_count == 2 && sum->control_count == 2);
  ck_assert(sum->inputs[0].output == 0 && sum->inputs[1].output == WEIR_IMMEDIATE);
  ck_assert(sum->inputs[2].output == 1 && sum->inputs[3].output == WEIR_NODE_ITSELF);
  ck_assert_int_eq(graph->effects.items[0].port, sum->inputs[3].port);
  ck_assert_str_eq(weir_graph_doc(graph), "why");
  ck_assert_str_eq(graph->notes[1]->json, "[1.10, 2]");
  weir_graph_destroy(graph);
}

TEST(equal_scalars_share_a_port_unless_their_bits_differ) {
  weir_graph *graph = load(
      "[{`name`: `n`, `op`: `IdentityN`, `inputs`: [0, 0.0, {`dtype`: `float`, `values`: 0}, -0.0,"
      " {`dtype`: `int32`, `values`: 0}]}]");
  const weir_edge *inputs = graph->nodes[0].inputs;
  ck_assert(inputs[0].port == inputs[1].port && inputs[0].port == inputs[2].port);
  ck_assert_ptr_eq(inputs[0].immediate, inputs[2].immediate);
  ck_assert_int_eq(graph->port_count, 1 + 5 + 3);
  weir_graph_destroy(graph);
}

TEST(the_default_fetches_are_what_nothing_consumes_outside_loops) {
  weir_graph *graph = load(
      "{`init`: [`setup`], `nodes`: [{`name`: `setup`, `op`: `NoOp`}, {`name`: `done`, `op`: "
      "`NoOp`},"
      " {`name`: `s`, `op`: `Switch`, `inputs`: [1, true]},"
      " {`name`: `parts`, `op`: `Unpack`, `inputs`: [[1, 2]], `attrs`: {`num`: 2}},"
      " {`name`: `in`, `op`: `Enter`, `inputs`: [1], `attrs`: {`frame_name`: `f`}},"
      " {`name`: `inside`, `op`: `Neg`, `inputs`: [`in`]}, {`name`: `out`, `op`: `Exit`, `inputs`: "
      "[`in`]},"
      " {`name`: `m`, `op`: `Merge`, `inputs`: [`out`]}]}");
  const char *expected[] = {"^done", "s:false", "s:true", "parts", "parts:1", "m"};
  const weir_request *request = weir_graph_request(graph);
  ck_assert_int_eq(request->fetch_count, WEIR_LENGTH(expected));
  for (int i = 0; i < WEIR_LENGTH(expected); i++)
    ck_assert_str_eq(request->fetches[i], expected[i]);
  weir_graph_destroy(graph);
}

TEST(a_file_is_found_beside_its_graph_and_takes_the_dtype_that_is_demanded) {
  char folder[] = "/tmp/weir-XXXXXX", weights[64], path[64];
  ck_assert_ptr_nonnull(mkdtemp(folder));
  sprintf(weights, "%s/w.npy", folder);
  sprintf(path, "%s/g.json", folder);
  weir_tensor *tensor;
  expect_ok(weir_tensor_parse("[0.5]", WEIR_FLOAT64, &tensor));
  expect_ok(weir_tensor_write_npy(tensor, weights));
  weir_tensor_release(tensor);
  FILE *file = fopen(path, "w");
  fputs(quoted("[{`name`: `own`, `op`: `Neg`, `inputs`: [{`file`: `w.npy`}]}, {`name`: `narrow`,"
               " `op`: `Neg`, `inputs`: [{`file`: `w.npy`}], `attrs`: {`T`: `float32`}}]"),
        file);
  fclose(file);
  weir_graph *graph;
  int count;
  expect_ok(weir_graph_load(path, &graph));
  expect_tensor(graph->nodes[0].inputs[0].immediate, "float64 [0.5]");
  expect_tensor(graph->nodes[1].inputs[0].immediate, "float32 [0.5]");
  ck_assert_str_eq(weir_graph_files(graph, &count)[0], weights);
  weir_graph_destroy(graph);
  expect_status(weir_graph_load(folder, &graph), WEIR_INVALID_ARGUMENT, "is a folder");
  ck_assert(!unlink(path) && !unlink(weights) && !rmdir(folder));
  expect_status(weir_graph_load(path, &graph), WEIR_NOT_FOUND, path);
}
