"""--check-numerics, --allow and --keep-going."""

import json

import numpy as np
from support import ROOT, WeirTest, node

SOFTMAX = ROOT / "examples/softmax_overflow.json"
BIG = 3e38


def const(name, value):
    return node(name, "Const", value=value)


def resource(name, start):
    return [node(name, "VarHandleOp", dtype="float32"),
            node("start", "AssignVariableOp", name, start)]


class Numerics(WeirTest):
    def fault(self, *nodes, options=(), **keys):
        error = self.weir_json("run", self.graph(*nodes, **keys), "--check-numerics", *options,
                               status=1)["error"]
        self.assertEqual(error["code"], "InvalidArgument")
        return f"{error['node']}: {error['message']}"

    def passes(self, *nodes, options=(), **keys):
        self.weir("run", self.graph(*nodes, **keys), "--check-numerics", *options)

    def origins(self, *nodes, options=(), **keys):
        result = self.weir_json("run", self.graph(*nodes, **keys), "--keep-going", *options,
                                status=1)
        self.assertIn("outputs", result)
        return sorted(origin["node"] for origin in result["origins"])

    def test_the_message_has_the_input_elements(self):
        for op, inputs, attrs, message in (
                ("Log", [[[1, 1], [1, 1], [1, 0]]], {},
                 "log(0) at [2, 1] gave -inf, from a[2, 1]"),
                ("Sqrt", [-1], {}, "sqrt(-1) gave nan, from a"),
                ("Div", [[[1], [2]], [1, 0]], {},
                 "1 / 0 at [0, 1] gave inf, from a[0, 0] and b[1]"),
                ("Cast", [{"dtype": "int32", "values": 70000}], {"dtype": "float16"},
                 "float16(70000) gave inf, from a"),
                ("Sum", [[[1, BIG], [2, BIG]], -2], {},
                 "sum([3e+38, 3e+38]) at [1] gave inf, from a[:, 1]"),
                ("Prod", [[[1] * 5, [1, 2, BIG, 4, 5]], 1], {"keep_dims": True},
                 "prod(5 values from 1 to 3e+38) at [1, 0] gave inf, from a[1, :]"),
                ("Mean", [[]], {}, "mean([]) gave nan, from a[:]"),
                ("MatMul", [[[1, 2], [0, 1]], [[1, 1], [BIG, 1], [1, 1]]],
                 {"transpose_a": True, "transpose_b": True},
                 "matmul([2, 1], [3e+38, 1]) at [1, 1] gave inf, from a[:, 1] and b[1, :]"),
                ("BiasAdd", [[[[0, 0], [BIG, 0]]], [1, BIG]], {"data_format": "NCHW"},
                 "3e+38 + 3e+38 at [0, 1, 0] gave inf, from a[0, 1, 0] and b[1]"),
                ("Softmax", [[[1, "-inf"], ["-inf", "-inf"]]], {},
                 "softmax([-inf, -inf]) at [1, 0] gave nan, from a[1, :]")):
            names = "ab"[:len(inputs)]
            self.assertEqual(self.fault(*map(const, names, inputs), node("n", op, *names, **attrs)),
                             f"n: {message}")

    def test_it_names_the_iteration_under_every_schedule(self):
        for schedule in "auto", "pool", "random":
            origins = self.weir_json("run", SOFTMAX, "--keep-going", "--schedule", schedule,
                                     status=1)["origins"]
            self.assertEqual(sorted((o["node"], o["frame"], o["iteration"], o["element"])
                                    for o in origins),
                             [("exp", "sharpen", 6, [1, 1]), ("exp", "sharpen", 7, [1, 1])])

    def test_a_dead_branch_is_silent(self):
        self.passes(node("gate", "Switch", 0.0, False), node("log", "Log", "gate:true"))

    def test_a_large_tensor_is_scanned_to_its_end(self):
        values = np.ones(1_000_003, "float32")
        values[-1] = 0
        np.save(self.folder / "x.npy", values)
        self.assertIn("log(0) at [1000002]", self.fault(
            node("log", "Log", {"file": "x.npy"}), options=("--threads", 3)))

    def test_a_shift_may_overflow_float16(self):
        most = {"dtype": "float16", "values": 65504}
        self.passes(const("a", most), node("n", "Add", "a", 15.99))
        self.assertIn("gave inf", self.fault(const("a", most), node("n", "Add", "a", 16)))

    def test_a_bad_feed_is_blamed_unless_allowed(self):
        nodes = node("x", "Placeholder"), node("y", "Exp", "x")
        self.assertEqual(self.fault(*nodes, feed={"x": [1, "nan"]}), "x: the feed has nan at [1]")
        self.passes(*nodes, feed={"x": [1, "nan"]}, options=("--allow", "x"))
        self.assertEqual(self.origins(*nodes, node("z", "Sub", "x", "x"), feed={"x": "inf"}), ["x"])

    def test_constants_and_immediates_are_exempt_and_so_is_what_carries_them(self):
        self.passes(const("mask", [0, "-inf", "nan"]), node("a", "Add", "mask", [1, 2, 3]),
                    node("b", "Mul", "a", [1, "inf", 1]), node("c", "Sum", "b"),
                    node("d", "LogSoftmax", [0, "-inf"]))

    def test_an_exempt_value_hides_no_origin_beside_it(self):
        self.assertIn("at [1]", self.fault(node("n", "Mul", ["-inf", BIG], 2)))
        self.assertIn("at [1]", self.fault(node("n", "Sum", [["nan", 1], [BIG, BIG]], 1)))
        self.assertIn("at [1, 0]",
                      self.fault(node("n", "MatMul", [["inf", 1], [BIG, BIG]], [[1], [1]])))

    def test_a_nan_from_an_allowed_infinity_is_caught(self):
        nodes = node("masks/log", "Log", [1, 0]), node("sum", "Add", "masks/log", [1, 1])
        allow = "--allow", "masks/*"
        self.passes(*nodes, options=allow)
        self.assertEqual(self.fault(*nodes, node("n", "Mul", "sum", 0), options=allow),
                         "n: -inf * 0 at [1] gave nan, from sum[1]")

    def test_a_pattern_must_match(self):
        for name, complaint in ("msk*", "matches no node"), ("msk", "did you mean 'mask'"):
            self.assertIn(complaint, self.weir("run", SOFTMAX, "--allow", name, status=2).stderr)

    def test_keep_going_lists_origins_and_not_what_follows_from_them(self):
        self.assertEqual(self.origins(
            node("log", "Log", [0.0]), node("copy", "Identity", "log"),
            node("follows", "Sub", "copy", "copy"), node("root", "Sqrt", -1.0),
            node("clean", "Maximum", "log", 0), node("again", "Mul", "clean", ["inf"]),
        ), ["again", "log", "root"])

    def test_keep_going_tells_a_mask_from_a_known_value_beside_it(self):
        mixed = (node("log", "Log", [0.0]), node("both", "ConcatV2", "log", ["-inf"], 0),
                 node("copy", "Identity", "both"), node("minus", "Neg", "copy"))
        self.assertEqual(self.origins(*mixed, node("n", "Mul", "minus", [1, 0])), ["log", "n"])
        self.assertEqual(self.origins(*mixed, node("n", "Mul", "minus", [0, 1])), ["log"])
        beside = node("big", "Mul", ["-inf", BIG], 2)
        self.assertEqual(self.origins(beside, node("n", "Mul", "big", [0, 1])), ["big", "n"])
        self.assertEqual(self.origins(beside, node("n", "Mul", "big", [1, 0])), ["big"])
        for index, origins in (0, ["log", "n"]), (1, ["log"]):
            self.assertEqual(self.origins(
                mixed[0], node("empty", "EmptyTensorList", -1, -1, element_dtype="float32"),
                node("one", "TensorListPushBack", "empty", ["-inf"]),
                node("two", "TensorListPushBack", "one", "log"),
                node("item", "TensorListGetItem", "two", index, -1, element_dtype="float32"),
                node("n", "Mul", "item", 0)), origins)

    def test_a_number_that_is_too_large_for_its_dtype_is_no_mask(self):
        def half(values, **keys):
            return {"dtype": "float16", "values": values, **keys}
        large = ", which is too large for float16 and becomes inf"
        np.save(self.folder / "x.npy", [1, 7e4])
        for value in half(["-inf", 7e4]), {"dtype": "float16", "file": "x.npy"}:
            self.assertEqual(self.fault(const("c", value)), "c: the graph has 70000 at [1]" + large)
        self.assertEqual(self.fault(node("n", "Mul", half(1), 1e5)),
                         "n: the graph has 100000" + large)
        self.assertEqual(self.fault(node("x", "Placeholder", dtype="float16"), feed={"x": 70000}),
                         "x: the feed has 70000" + large)
        nodes = const("c", half(7e4, shape=[2])), node("n", "Mul", "c", [1, 0])
        self.assertEqual(self.origins(*nodes), ["c"])
        self.assertEqual(self.origins(*nodes, options=("--allow", "c")), ["n"])
        self.passes(const("c", half(65519)))

    def test_allowing_a_call_allows_its_nodes(self):
        functions = {"f": {"inputs": ["x"], "outputs": ["r"], "nodes": [node("r", "Sqrt", "x")]}}
        self.assertEqual(self.origins(
            node("call", "PartitionedCall", -1.0, f="f"), node("log", "Log", 0.0),
            node("log/other", "Log", 0.0), functions=functions,
            options=("--allow", "call", "--allow", "log")), ["log/other"])

    def test_keep_going_counts_what_it_does_not_list(self):
        graph = json.loads(SOFTMAX.read_text().replace('["i", 8]', '["i", 26]'))
        result = self.weir_json("run", self.write("g.json", graph), "--keep-going", status=1)
        self.assertEqual((len(result["origins"]), result["origin_count"]), (10, 20))

    def test_values_keep_their_standing_through_lists_and_arrays(self):
        for carrier in (
                [node("list", "TensorListFromTensor", "log", -1),
                 node("got", "TensorListGetItem", "list", 0, -1, element_dtype="float32")],
                [node("array", "TensorArrayV3", 1, dtype="float32"),
                 node("put", "TensorArrayWriteV3", "array", 0, "log", "array:1"),
                 node("got", "TensorArrayReadV3", "array", 0, "put", dtype="float32")],
                [node("v", "VarHandleOp", dtype="float32"),
                 node("put", "AssignVariableOp", "v", "log"),
                 node("got", "ReadVariableOp", "v", "^put", dtype="float32")],
                [node("v", "VariableV2", dtype="float32"), node("got", "Assign", "v", "log")]):
            nodes = node("log", "Log", [0.0]), *carrier, node("n", "Sub", "got", "got")
            self.assertEqual(self.origins(*nodes, fetch=["n"]), ["log"])
            self.assertEqual(self.origins(*nodes, fetch=["n"], options=("--allow", "log")), ["n"])

    def test_an_update_that_overflows_a_variable_is_the_origin(self):
        for nodes in ([*resource("v", [1, BIG]), node("n", "AssignAddVariableOp", "v", [1, BIG])],
                      [node("v", "VariableV2", dtype="float32"),
                       node("start", "Assign", "v", [1, BIG]),
                       node("n", "AssignAdd", "v", [1, BIG])]):
            self.assertEqual(self.fault(*nodes, init=["start"], fetch=["^n"]),
                             "n: 3e+38 + 3e+38 at [1] gave inf, from v[1]")

    def test_what_init_computed_is_caught_when_it_is_read(self):
        keys = {"init": ["start"], "fetch": ["read"]}
        nodes = node("log", "Log", [0.0]), node("read", "ReadVariableOp", "v", dtype="float32")
        self.assertEqual(self.fault(*nodes, *resource("v", "log"), **keys),
                         "read: the variable 'v' holds -inf at [0], from init or an earlier run")
        self.passes(*nodes, *resource("v", "log"), options=("--allow", "v"), **keys)
        self.passes(*nodes, *resource("v", ["-inf"]), **keys)

    def test_a_batch_judges_each_line(self):
        graph = self.graph(
            *resource("v", 0.0), node("x", "Placeholder", dtype="float32"),
            node("add", "AssignAddVariableOp", "v", "x"),
            node("read", "ReadVariableOp", "v", dtype="float32"), init=["start"])
        add, read = {"feed": {"x": BIG}, "fetch": ["^add"]}, {"fetch": ["read"]}
        lines = "\n".join(map(json.dumps, (add, add, read, {"fetch": ["^start"]}, read)))
        done = self.weir("run", graph, "--batch", "-", "--check-numerics", input=lines, status=1)
        self.assertEqual([json.loads(line).get("error", {}).get("node")
                          for line in done.stdout.splitlines()], [None, "add", "read", None, None])
