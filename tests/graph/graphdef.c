/* What the library adds to reading and writing TensorFlow's graphs. The formats are tested through
 * the program, in tests/cli. */
#include "tests/graph/graphs.h"

static const char *const calling =
    "{`node`: [{`name`: `x`, `op`: `Const`, `attr`: {`_weir.doc`: {`s`: `eA==`}, `value`: "
    "  {`tensor`: {`dtype`: 7, `stringVal`: [`eA==`]}}}},"
    " {`name`: `call`, `op`: `f`, `input`: [`x`]}],"
    " `library`: {`function`: [{`signature`: {`name`: `f`, `inputArg`: [{`name`: `a`}],"
    "  `outputArg`: [{`name`: `b`}]}, `ret`: {`b`: `a`}}]}}";

static weir_status export_and_load(const char *text) {
  static char written[8192];
  weir_graph *graph, *again = nullptr;
  WEIR_TRY(weir_graph_parse(text, nullptr, &graph));
  FILE *stream = fmemopen(written, sizeof written, "w");
  weir_status status = weir_graph_write(graph, WEIR_FORM_GRAPHDEF, stream);
  fclose(stream);
  if (!status) status = weir_graph_parse(written, nullptr, &again);
  if (!status) ck_assert_str_eq(find(again, "x").node->doc, "x");
  weir_graph_destroy(graph);
  weir_graph_destroy(again);
  return status;
}

TEST(too_little_memory_is_a_clean_error_at_any_point) {
  for (size_t limit = 1;; limit += 64) {
    weir_set_memory_limit(limit);
    weir_status status = export_and_load(quoted(calling));
    if (!status) break;
    expect_status(status, WEIR_RESOURCE_EXHAUSTED, "");
  }
}

TEST(an_early_placeholder_may_have_a_dtype_that_weir_lacks) {
  weir_graph *graph = load(
      "{`node`: [{`name`: `x`, `op`: `Placeholder`, `attr`: {`dtype`: {`type`: `DT_UINT32`}}}]}");
  expect_status(weir_graph_write(graph, WEIR_FORM_NATIVE, stdout), WEIR_NOT_FOUND, "uint32");
  weir_graph_destroy(graph);
}

/* Two frames could otherwise come out with one name. */
TEST(an_attribute_that_is_not_utf8_is_not_changed_by_writing) {
  weir_graph *graph = load(
      "{`node`: [{`name`: `x`, `op`: `Placeholder`, `attr`: {`dtype`: {`type`: 1}}},"
      " {`name`: `in`, `op`: `Enter`, `input`: [`x`], `attr`: {`frame_name`: {`s`: `/w==`}}}]}");
  FILE *stream = fopen("/dev/null", "w");
  ck_assert(stream);
  expect_status(weir_graph_write(graph, WEIR_FORM_NATIVE, stream), WEIR_INVALID_ARGUMENT, "UTF-8");
  expect_ok(weir_graph_write(graph, WEIR_FORM_GRAPHDEF, stream));
  fclose(stream);
  weir_graph_destroy(graph);
}

TEST(a_stream_that_fills_up_is_an_error) {
  weir_graph *graph = load(calling);
  for (weir_form form = WEIR_FORM_NATIVE; form <= WEIR_FORM_GRAPHDEF; form++) {
    FILE *stream = fmemopen(nullptr, 16, "w");
    weir_status status = weir_graph_write(graph, form, stream);
    ck_assert_ptr_nonnull(status);
    expect_status(status, status->code, "cannot write the graph");
    fclose(stream);
  }
  weir_graph_destroy(graph);
}
