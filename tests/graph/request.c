#include "tests/graph/graphs.h"

static const char inputs[] =
    "{`nodes`: [{`name`: `x`, `op`: `Placeholder`},"
    " {`name`: `n`, `op`: `Placeholder`, `attrs`: {`dtype`: `int64`}}],"
    " `feed`: {`x`: 1, `n`: 2}, `fetch`: [`n`]}";

TEST(a_line_is_laid_over_the_sample_feed_output_by_output) {
  weir_graph *graph = load(inputs);
  weir_request *line, *both;
  expect_ok(weir_request_parse(
      graph, quoted("{`id`: [12345678901234567890], `feed`: {`x:0`: `dead`}}\r\n"), &line));
  expect_ok(weir_request_overlay(graph, weir_graph_request(graph), line, &both));
  weir_request_destroy(line);
  ck_assert_str_eq(both->id, "[12345678901234567890]");
  ck_assert(both->feed_count == 2 && both->fetch_count == 1 && !both->feeds[0]);
  ck_assert_str_eq(both->feed_names[0], "x:0");
  expect_tensor(both->feeds[1], "int64 2");
  weir_request_destroy(both);
  weir_graph_destroy(graph);
}

static const char *const bad_lines[][2] = {
    {"{`feeds`: {}, `id`: 7}", "did you mean 'feed'?"},
    {"{`feed`: {`x`: 1, `n`: 0.5}, `id`: 7}", "feed 'n': expected an integer"},
    {"{`feed`: {`n`: null}, `id`: 7}", "but got null"},
    {"{`feed`: {`^x`: 1}, `id`: 7}", "only an output can be fed"},
    {"{`feed`: {`x`: `live`}, `id`: 7}", "is no value"},
    {"{`feed`: [1], `id`: 7}", "an object of names and values"},
    {"{`fetch`: `x`, `id`: 7}", "a list of names"},
    {"{`id`: 7, `fetch`: [`x`", "column 24"},
    {"{`id`: 7} 8", "nothing after"},
};

TEST_EACH(a_bad_line_keeps_only_its_id, WEIR_LENGTH(bad_lines)) {
  weir_graph *graph = load(inputs);
  weir_request *line;
  expect_status(weir_request_parse(graph, quoted(bad_lines[_i][0]), &line), WEIR_INVALID_ARGUMENT,
                bad_lines[_i][1]);
  ck_assert_str_eq(line->id, "7");
  ck_assert(!line->feed_count && !line->fetch_count);
  weir_request_destroy(line);
  weir_graph_destroy(graph);
}
