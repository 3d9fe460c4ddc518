/* Every kind of graph that does not load, with the words that must explain it. */
#include "tests/graph/graphs.h"

typedef struct {
  const char *graph, *words, *node;
  weir_code code;
} refusal;

static void expect_refusal(const refusal *row) {
  weir_graph *graph;
  weir_status status = weir_graph_parse(quoted(row->graph), nullptr, &graph);
  ck_assert_msg(status && !graph, "loaded: %s", row->graph);
  if (row->node) ck_assert_pstr_eq(status->node, row->node);
  expect_status(status, row->code ? row->code : WEIR_INVALID_ARGUMENT, quoted(row->words));
}

#define X "{`name`: `x`, `op`: `Placeholder`}"
#define NODE(op, inputs, attrs) \
  "{`name`: `n`, `op`: `" op "`, `inputs`: [" inputs "], `attrs`: {" attrs "}}"
#define GRAPH(op, inputs, attrs) "[" X ", " NODE(op, inputs, attrs) "]"
#define CONST(value) GRAPH("Const", "", "`value`: " value)
#define AFTER(node, inputs) "[" X ", " node ", {`name`: `m`, `op`: `Neg`, `inputs`: [" inputs "]}]"

static const refusal bad_text[] = {
    {"", "column 1: expected an object, in { }, but got the end of the text"},
    {"{`nodes`: [\r\n  " X ",\r\n]}", "line 2, column 37: a trailing comma"},
    {"{`nodes`: [],}", "a trailing comma"},
    {"{`doc`: `\u00E9\u00E9` // why\n}",
     "line 1, column 14: expected ',' or '}', but got a comment"},
    {"/* why */ []", "a comment"},
    {"[" X "\n" X "]", "line 2, column 1: expected ',' or ']', but got '{'"},
    {"{'nodes': []}", "a single quote"},
    {"{\u201Cnodes\u201D: []}", "a curly quote"},
    {"{nodes: []}", "expected a key in double quotes, but got 'nodes'"},
    {"{`nodes` []}", "expected ':'"},
    {"[" X, "but got the end of the text"},
    {"[] []", "expected nothing after the value"},
    {"{`doc`: `one\ntwo`}", "no closing quote"},
    {"{`doc`: `one\ttwo`}", "needs an escape"},
    {"{`doc`: `C:\\users`}", "a malformed escape"},
    {"{`doc`: `\\ud800`}", "a malformed escape"},
    {"{`doc`: `caf\xE9`}", "not UTF-8"},
    {"{`doc`: `\xED\xA0\x80`}", "not UTF-8"},
    {"\xFF\xFE{", "UTF-16"},
    {CONST("True"), "JSON spells it true"},
    {CONST("nan"), "write NaN"},
    {CONST(".5"), "a malformed number"},
    {GRAPH("Placeholder", "", "`dtype`: `int`"), "did you mean 'int32'?"},
    {GRAPH("Enter", "`x`", "`frame`: `f`"), "did you mean 'frame_name'?"},
    {"[{`name`: `x`, `op`: `Neg`, `inputs`: [1]}, " NODE("Switch", "true, `x`", "") "]",
     "its inputs are (data, pred)"},
    {"[{`name`: `c`, `op`: `Const`, `value`: 1}]", "attributes go inside `attrs`"},
    {CONST("01"), "a malformed number"},
    {CONST("1e"), "a malformed number"},
    {"node {\n  name: `x`\n}", "is a protobuf"},
    {"\n\x10\n\x01x\x12\x0bPlaceholder", "MessageToJson"},
    {"{`nodes`: [], `cases`: [1,]}", "a trailing comma"},
};
TEST_EACH(bad_json_is_refused_with_its_place_and_cause, WEIR_LENGTH(bad_text)) {
  expect_refusal(&bad_text[_i]);
}

static const refusal bad_files[] = {
    {"{}", "a graph needs the key `nodes`"},
    {"{`nodes`: [], `fetches`: []}", "unknown key 'fetches'; did you mean 'fetch'?"},
    {"{`nodes`: [], `nodes`: []}", "the key 'nodes' is given twice"},
    {"{`nodes`: {}}", "expected a list"},
    {"{`nodes`: [], `version`: 2}", "`version`: expected 1"},
    {"{`graph`: `g.json`, `cases`: []}", "weir test"},
    {"{`nodes`: [" X "], `fetch`: `x`}", "expected a list of names"},
    {"{`nodes`: [" X "], `fetch`: [`y`]}", "fetch 'y': there is no node", .code = WEIR_NOT_FOUND},
    {"{`nodes`: [" X "], `init`: [`xx`]}", "init: there is no node named 'xx'; did you mean 'x'?"},
    {"{`nodes`: [" X "], `effects`: [1]}", "expected a name, but got 1"},
    {"{`nodes`: [" X "], `feed`: {`x`: 1, `x:0`: 2}}", "fed twice"},
    {"{`nodes`: [" X "], `feed`: {`x`: true}}", "feed 'x': expected a number, but got true", "x"},
    {"[3]", "expected an object, but got 3"},
    {"[{`op`: `NoOp`}]", "a node's `name`: expected a string, but got nothing"},
    {"[{`input`: [], `name`: `n`, `op`: `NoOp`}]", "did you mean 'inputs'?", "n"},
    {"[{`name`: `n`, `op`: `NoOp`, `shape`: []}]", "the keys here are name, op, inputs", "n"},
    {"[{`name`: `n`, `op`: `Neg`, `inputs`: `x`}]", "expected a list as `inputs`", "n"},
    {"[{`name`: `a:b`, `op`: `NoOp`}]", "has a ':'"},
    {"[{`name`: `a\\u0000b`, `op`: `NoOp`}]", "\\u0000"},
    {"[" X ",\n " X "]", "line 2, column 2: the name 'x' is used twice", "x"},
};
TEST_EACH(a_file_of_the_wrong_structure_is_refused, WEIR_LENGTH(bad_files)) {
  expect_refusal(&bad_files[_i]);
}

static const refusal bad_nodes[] = {
    {GRAPH("matmul", "", ""), "did you mean 'MatMul'?", "n", WEIR_NOT_FOUND},
    {GRAPH("Concat", "", ""), "use ConcatV2", "n", WEIR_NOT_FOUND},
    {"[{`name`: `a`, `op`: `Conv2D`}, {`name`: `b`, `op`: `Conv2D`}, {`name`: `c`, `op`: "
     "`Einsum`}]",
     "unknown op 'Conv2D'\nunknown op 'Einsum'", "a", WEIR_NOT_FOUND},
    {GRAPH("Add", "`x`", ""), "Add takes the inputs [x, y], but got 1", "n"},
    {GRAPH("Sum", "", ""), "(optional)], but got 0", "n"},
    {GRAPH("Merge", "", ""), "[inputs...], but got 0", "n"},
    {GRAPH("NoOp", "`x`", ""), "write `^name`", "n"},
    {GRAPH("Where", "true, 1, 2", ""), "use SelectV2", "n"},
    {GRAPH("Merge", "`x`, 1", ""), "`^switch:true`", "n"},
    {GRAPH("Neg", "`xx`", ""), "input 'xx': there is no node named 'xx'; did you mean 'x'?", "n"},
    {GRAPH("Neg", "`inf`", ""), "write {`values`: `inf`}", "n"},
    {GRAPH("Neg", "`1.5`", ""), "leave out the quotes", "n"},
    {GRAPH("Neg", "`x:1`", ""), "'x' has no output '1'; it has 1", "n"},
    {GRAPH("Neg", "`x:99999999999`", ""), "has no output", "n"},
    {AFTER(NODE("Switch", "1, true", ""), "`n`"), "say which output: `n:true` or `n:false`", "m"},
    {AFTER(NODE("Switch", "1, true", ""), "`n:ture`"), "did you mean 'true'?", "m"},
    {AFTER(NODE("NoOp", "", ""), "`n`"), "write `^n`", "m"},
    {GRAPH("Sum", "`x`", "`keepdims`: true"), "did you mean 'keep_dims'?", "n"},
    {GRAPH("Sum", "`x`", "`axis`: 0"), "that is its input 1", "n"},
    {GRAPH("Sum", "`x`", "`keep_dims`: 1"), "attribute 'keep_dims': expected true or false", "n"},
    {GRAPH("Cast", "`x`", "`dtype`: `bool`, `DstT`: `bool`"), "'DstT' is given twice", "n"},
    {GRAPH("Neg", "`x`", "`_a`: 1, `_a`: 2"), "'_a' is given twice", "n"},
    {GRAPH("Cast", "`x`", ""), "needs the attribute 'dtype'", "n"},
    {GRAPH("Cast", "`x`", "`dtype`: `flaot32`"), "did you mean 'float32'?", "n"},
    {GRAPH("Enter", "`x`", ""), "Enter needs the attribute 'frame_name'", "n"},
    {GRAPH("Const", "", ""), "needs the attribute 'value'", "n"},
    {GRAPH("Enter", "`x`", "`frame_name`: `f`, `parallel_iterations`: -1"), "at least 1", "n"},
    {GRAPH("AddN", "`x`, `x`", "`N`: 3"), "'N' stands for 3 tensors, but there are 2", "n"},
    {GRAPH("_SwitchN", "`x`, 0", "`num_outs`: 0"), "'num_outs' must give from 1", "n"},
    {GRAPH("Unpack", "`x`", "`num`: 4000000000"), "the limit of 1000000 outputs", "n"},
    {GRAPH("EnsureShape", "`x`", "`shape`: [-2]"), "a size of 0 or more", "n"},
    {GRAPH("Neg", "`x`", "`_stands_for_call`: true"), "belongs on an IdentityN", "n"},
    {GRAPH("Neg", "`n`", ""), "1 node in a cycle: n -> n", "n"},
    {"[{`name`: `a`, `op`: `NoOp`, `inputs`: [`^c`]}, {`name`: `b`, `op`: `NoOp`, `inputs`: "
     "[`^a`]},"
     " {`name`: `c`, `op`: `NoOp`, `inputs`: [`^b`]}]",
     "3 nodes in a cycle: a -> b -> c -> a", "a"},
};
TEST_EACH(a_bad_node_is_named, WEIR_LENGTH(bad_nodes)) { expect_refusal(&bad_nodes[_i]); }

#define INT "{`dtype`: `int32`, `values`: 1}"
static const refusal bad_values[] = {
    {GRAPH("Add", INT ", {`dtype`: `half`, `values`: 1}", ""),
     "input 1 is float16, but Add needs its 'y' to be int32, like input 0; a Cast converts", "n"},
    {GRAPH("Neg", INT, "`T`: `float`"), "to be float32, as attribute 'T' says", "n"},
    {GRAPH("Log", INT, ""), "to be float16, bfloat16, float32 or float64", "n"},
    {GRAPH("Log", "`x`", "`T`: `bool`"), "attribute 'T' of Log must be", "n"},
    {GRAPH("Add", INT ", [1, 2.5]", ""), "input 1: element [1]: expected an integer, but got 2.5",
     "n"},
    {GRAPH("Add", INT ", 2147483648", ""), "does not fit in int32", "n"},
    {GRAPH("Switch", "`x`, 1", ""), "expected true or false, but got 1", "n"},
    {CONST("16777217"), "would be rounded", "n"},
    {CONST("9007199254740993"), "would be rounded", "n"},
    {CONST("9007199254740993.0, `dtype`: `int64`"), "in plain digits", "n"},
    {CONST("9223372036854775808, `dtype`: `int64`"), "fits in 64 bits", "n"},
    {CONST("NaN, `dtype`: `int64`"), "expected an integer, but got NaN", "n"},
    {CONST("NaN, `dtype`: `string`"), "expected a string", "n"},
    {CONST("[null]"), "but got null", "n"},
    {CONST("[[1, 2], [3]]"), "ragged", "n"},
    {CONST("[1, [2]]"), "ragged", "n"},
    {CONST("[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]"), "16", "n"},
    {CONST("{`shape`: [3], `values`: [1, 2]}"), "takes 3 values, or one to fill it", "n"},
    {CONST("{`shape`: [null], `values`: 1}"), "a known shape", "n"},
    {CONST("{`value`: 1}"), "did you mean 'values'?", "n"},
    {CONST("{`dtype`: `int8`}"), "either `values` or `file`", "n"},
    {CONST(INT ", `dtype`: `int64`"), "expected the dtype int64, but the tensor has int32", "n"},
    {CONST("{`file`: `missing.npy`}"), "missing.npy", "n", WEIR_NOT_FOUND},
};
TEST_EACH(a_bad_dtype_or_value_is_explained, WEIR_LENGTH(bad_values)) {
  expect_refusal(&bad_values[_i]);
}

#define WITH(more, op, inputs, attrs)                               \
  "{`functions`: {`same`: {`inputs`: [`a`], `outputs`: [`a`]}" more \
  "}, `nodes`: " GRAPH(op, inputs, attrs) "}"
#define TWO ", `two`: {`inputs`: [`a`], `outputs`: [`a`, `a`]}"
static const refusal bad_calls[] = {
    {WITH("", "PartitionedCall", "1", "`f`: `sane`"), "did you mean 'same'?", "n", WEIR_NOT_FOUND},
    {WITH("", "same", "1", ""), "use PartitionedCall", "n", WEIR_NOT_FOUND},
    {WITH("", "PartitionedCall", "1, 2", "`f`: `same`"),
     "takes 1 inputs, but PartitionedCall passes it 2", "n"},
    {WITH("", "If", "true, 1", "`then_branch`: `same`"), "needs the attribute 'else_branch'", "n"},
    {WITH("", "If", "", "`then_branch`: `same`, `else_branch`: `same`"), "takes the inputs [cond",
     "n"},
    {WITH("", "Case", "0", "`branches`: []"), "names no function", "n"},
    {WITH(TWO, "Case", "0, 1", "`branches`: [`same`, `two`]"),
     "'two' has 2 outputs, but Case needs 1", "n"},
    {WITH(TWO, "While", "1", "`cond`: `two`, `body`: `same`"), "the condition", "n"},
    {WITH(TWO, "While", "1", "`cond`: `same`, `body`: `two`"), "one for each input", "n"},
    {WITH("", "While", INT, "`cond`: `same`, `body`: `same`"), "to be bool", "n/loop_cond"},
    {WITH("", "PartitionedCall", INT, "`f`: `same`, `Tin`: [`bool`]"), "to be bool", "n/a"},
    {WITH("", "PartitionedCall", INT, "`f`: `same`, `Tout`: [`bool`]"), "to be bool", "n"},
    {WITH(", `same`: {}", "NoOp", "", ""), "two functions are named 'same'"},
    {WITH(", `f`: {`output`: []}", "NoOp", "", ""), "did you mean 'outputs'?"},
    {WITH(", `f`: {`outputs`: [`y`]}", "NoOp", "", ""),
     "column 66: output 0 of function 'f': there is no node"},
    {WITH(", `f`: {`nodes`: [" NODE("Neg", "`x`", "") "]}", "NoOp", "", ""), "sees only its own",
     "n"},
    {WITH(", `f`: {`nodes`: [" NODE("PartitionedCall", "", "`f`: `f`") "]}", "NoOp", "", ""),
     "'f' -> 'f'", "n"},
};
TEST_EACH(a_bad_call_is_explained, WEIR_LENGTH(bad_calls)) { expect_refusal(&bad_calls[_i]); }
