"""`weir why`: each kind of answer."""

import os
import re
import unittest

import numpy as np
from support import WeirTest, counting_loop, node


def const(name, value):
    return node(name, "Const", value=value)


def carried(name, start, update, frame="loop", condition="more"):
    """A loop variable: `update` may read NAME_gate:true, and NAME_out gives its last value."""
    return [
        node(f"{name}_in", "Enter", start, frame_name=frame),
        node(name, "Merge", f"{name}_in", f"{name}_next"),
        node(f"{name}_gate", "Switch", name, condition),
        node(f"{name}_next", "NextIteration", update),
        node(f"{name}_out", "Exit", f"{name}_gate:false"),
    ]


def invariant(name, source, frame="loop"):
    return node(name, "Enter", source, frame_name=frame, is_constant=True)


def nested_loops():
    """In iteration i of "loop", "inner" counts j up to i."""
    return [
        *counting_loop(3),
        invariant("limit", "gate:true", "inner"),
        node("zero", "Mul", "gate:true", 0),
        *carried("j", "zero", "j_step", "inner", "j_more"),
        node("j_more", "Less", "j", "limit"),
        node("j_step", "Add", "j_gate:true", 1),
        *carried("sum", {"dtype": "int64", "values": 0}, "added"),
        node("added", "Add", "sum_gate:true", "j_out"),
    ]


BRANCHES = [
    node("x", "Placeholder"), node("ok", "Greater", "x", 0), node("gate", "Switch", "x", "ok"),
    node("log", "Log", "gate:true"), node("twice", "Mul", "log", 2),
    node("minus", "Neg", "gate:false"), node("join", "Merge", "twice", "minus"),
    node("spare", "Abs", "x"),
]
# A NaN in element 0, and -inf in element 1.
TWO_ORIGINS = [node("root", "Sqrt", [-1.0, 1]), node("log", "Log", [1.0, 0]),
               node("both", "Add", "root", "log")]


class WhyTest(WeirTest):
    def why(self, *arguments, status=0):
        done = self.weir("why", "graph.json", *arguments, status=status)
        return done.stdout + done.stderr

    def assert_says(self, answer, *phrases, without=()):
        """The phrases come in this order."""
        rest = answer
        for phrase in phrases:
            self.assertIn(phrase, rest, answer)
            rest = rest.partition(phrase)[2]
        for phrase in without:
            self.assertNotIn(phrase, answer)


class States(WhyTest):
    def setUp(self):
        super().setUp()
        self.graph(*BRANCHES, feed={"x": -3}, fetch=["join"])

    def test_dead_goes_back_to_the_switch_and_its_predicate(self):
        self.assertEqual(self.why("twice"), """\
'twice' is dead, because its input 'log' is dead, so its Mul never runs.
It goes back to 'gate':
  'gate' (Switch) sends dead to its true output, because its predicate 'ok' is false.
  So 'log' (Log) is dead.
""")

    def test_one_output_of_a_live_switch_is_dead(self):
        self.assert_says(self.why("gate:true"), "'gate:true' is dead", "'ok' is false")
        self.assert_says(self.why("gate"), "'gate' is live")

    def test_a_dead_merge_accounts_for_each_input(self):
        self.assert_says(self.why("join", "--feed", "x=dead"), "'join' is dead", "'x' is fed dead",
                         "'twice'", "Another input", "'minus'")

    def test_a_merge_names_the_input_that_won(self):
        self.assert_says(self.why("join"), "takes 3 from 'minus'", "Input 0, 'twice', is dead")

    def test_live_lists_the_inputs(self):
        self.assert_says(self.why("ok"), "'ok' is live", "Greater(-3, 0) = false", "is fed -3")

    def test_not_run_names_the_fetches_and_a_feed_that_cut_it_off(self):
        self.assert_says(self.why("spare"), "nothing fetched needs it", "'join'", without=["fed"])
        self.assert_says(self.why("log", "--feed", "twice=1"), "not run",
                         "'twice', but that is fed")

    def test_fed(self):
        self.assert_says(self.why("x"), "'x' is fed: it is -3", "does not run")
        self.assert_says(self.why("gate:true", "--feed", "gate:true=1"), "is fed", "still runs")

    def test_a_node_of_init_is_not_said_never_to_run(self):
        self.graph(node("v", "VariableV2", dtype="float32"), const("one", 1),
                   node("set", "Assign", "v", "one"), init=["set"], fetch=["v"])
        self.assert_says(self.why("one"), 'part of "init"')

    def test_an_index_out_of_range_picks_the_last_output(self):
        self.graph(const("k", 9), node("s", "_SwitchN", 1.0, "k", num_outs=3),
                   node("a", "Neg", "s:0"))
        self.assert_says(self.why("a"), "every output but 2", "index 'k' is 9")

    def test_failed_and_not_reached(self):
        self.graph(node("guard", "Assert", False, message="no"), node("late", "Neg", 1, "^guard"),
                   node("early", "Neg", 1), node("last", "Neg", "early", "^late"))
        self.assert_says(self.why("guard", status=1), "'guard' fails", "[no]")
        self.assert_says(self.why("late", status=1), "not reached", "at node 'guard'")

    def test_a_long_path_is_shortened(self):
        ops = ["Neg"] * 5000 + ["Identity"] * 5000
        self.graph(node("gate", "Switch", 1.0, False), node("n0", "Neg", "gate:true"),
                   *(node(f"n{i + 1}", op, f"n{i}") for i, op in enumerate(ops)))
        answer = self.why("n10000")
        self.assert_says(answer, "'gate' (Switch)", "... 4991 more steps ...",
                         "4995 more and 'n9999'")
        self.assertLess(len(answer.splitlines()), 20)

    def test_names_stay_text(self):
        self.graph(node("$N\033[2J", "Switch", 1.0, False), node("a", "Neg", "$N\033[2J:true"))
        self.assert_says(self.why("a"), "'$N\\x1b[2J' (Switch)", without=["\033"])

    def test_an_unknown_node_is_wrong_usage(self):
        self.assert_says(self.why("twise", status=2), "twise")


class Iterations(WhyTest):
    def test_the_default_is_the_last_live_one(self):
        self.graph(*counting_loop(3))
        self.assert_says(self.why("step"), "3 live, 1 dead", "iteration 2:", "Add(2, 1) = 3")
        self.assert_says(self.why("step", "--iteration", 3), "is dead", "'more' is false")

    def test_nested_loops_take_one_number_each_or_a_prefix(self):
        self.graph(*nested_loops(), fetch=["sum_out"])
        for asked, outer, inner in ("2,0", 2, 0), ("2", 2, 1), ("1, 1", 1, 1):
            self.assert_says(self.why("j_step", "--iteration", asked),
                             f"'loop' iteration {outer}, frame 'inner' iteration {inner}:")
        self.assert_says(self.why("j_step", "-i", "3,0"), "In frame 'loop' iteration 3:",
                         "'gate' (Switch)", "'j_in'", "In frame 'loop' iteration 3, frame 'inner'")

    def test_an_iteration_that_does_not_exist_is_refused(self):
        self.graph(*nested_loops(), fetch=["sum_out"])
        for name, asked, cause in [("j_step", "7", "last is 3"), ("j_step", "1,5", "last is 1"),
                                   ("j_step", "1,1,1", "at most 2"), ("enter", "1", "in no loop"),
                                   ("step", "-1", "-1"), ("step", "1,", "expected")]:
            self.assert_says(self.why(name, "--iteration", asked, status=2), cause)


class Stalls(WhyTest):
    FORGOTTEN = [*(n for n in counting_loop("limit") if n["name"] != "more"),
                 node("more", "Less", "i", "limit"), node("limit", "Enter", 3, frame_name="loop")]

    def test_an_enter_without_is_constant(self):
        self.graph(*self.FORGOTTEN, node("after", "Neg", "done"))
        self.assert_says(self.why("after", status=1), "is stalled", "waits for 'done'",
                         "iteration 1:", "'more' (Less) waits for 'limit'", "is_constant")
        self.assert_says(self.why("step", status=1), "1 live, 1 stalled", "waits for 'limit'")

    def test_a_variable_that_died_while_another_went_on(self):
        self.graph(*counting_loop(1000), *carried("y", 1.0, "early:true"),
                   node("soon", "Less", "i", 2), node("early", "Switch", "y_gate:true", "soon"))
        self.assert_says(self.why("y_out", "-i", 1000, status=1), "'y' (Merge) waits for 'y_next'",
                         "was dead in iteration 2", "predicate 'soon' is false")

    def test_a_stall_is_followed_through_later_iterations(self):
        self.graph(*counting_loop(1000), *carried("y", 1.0, "grown"),
                   node("rate", "Enter", 2.0, frame_name="loop"),
                   node("grown", "Mul", "y_gate:true", "rate"))
        answer = self.why("y_out", "-i", 1000, status=1)
        self.assert_says(answer, "round the loop", "iteration 1:", "waits for 'rate'",
                         "is_constant")
        self.assertLess(len(answer.splitlines()), 25)

    def test_a_frame_that_is_never_entered_or_never_ends(self):
        second = [*carried("y", "done", "y_gate:true", "second", "y_more"),
                  node("y_more", "Less", "y", 0), node("after", "Neg", "y_out")]
        self.graph(*self.FORGOTTEN, *second)
        self.assert_says(self.why("y_more", status=1), "never entered", "'y_in'",
                         "is_constant")
        self.assert_says(self.why("after", status=1), "waits for an Enter", "'y_in'",
                         "is_constant")
        self.graph(*self.FORGOTTEN, *second, *carried("z", 0.0, "z_gate:true", "second", "y_more"))
        self.assert_says(self.why("z_gate", status=1), "waits for 'y_more'", "'y_in'",
                         "is_constant")


class BadValues(WhyTest):
    def test_a_failed_guard_goes_back_to_the_birth(self):
        self.graph(node("big", "Exp", [1.0, 100]), node("ratio", "Div", "big", "big"),
                   node("scaled", "Mul", "ratio", 2), node("guard", "CheckNumerics", "scaled"))
        self.assert_says(self.why("guard", status=1), "Its input has 1 NaN. It was born at 'big'",
                         "exp(100) at [1] is inf", "'ratio' (Div) turns it into NaN", "'scaled'")

    def test_every_origin_that_reaches_it_is_named(self):
        self.graph(*TWO_ORIGINS)
        self.assert_says(self.why("both"), "1 NaN, 1 -Inf", "sqrt(-1) at [0]", "log(0) at [1]")

    def test_an_origin_that_does_not_reach_it_is_left_out(self):
        def index(values):
            return {"dtype": "int32", "values": values}
        for picker in [node("pick", "Slice", "both", index([1]), index([1])),
                       node("pick", "GatherV2", "both", index([1, 1]), index(0)),
                       node("pick", "SelectV2", [False, True], "both", 0),
                       node("pick", "SelectV2", False, "root", "log"),
                       node("pick", "Mul", "log", "absorbed")]:
            self.graph(*TWO_ORIGINS, node("lost", "Log", 0.0), node("absorbed", "Sigmoid", "up"),
                       node("up", "Neg", "lost"), picker, node("out", "Neg", "pick"))
            self.assert_says(self.why("out"), "born at 'log'", without=["'root'", "'lost'", "More"])

    def test_a_birth_beside_a_mask_is_found(self):
        self.graph(const("mask", ["-inf", 0]), node("masked", "Add", "mask", [1, 100]),
                   node("square", "Pow", "masked", 40))
        self.assert_says(self.why("square"), "born at 'mask'", "written in the graph",
                         "More was born at 'square'", "pow(100, 40) at [1]")

    def test_the_element_that_is_quoted_reached_the_node(self):
        """Each element is born of another number, so NumPy can say which one arrives."""
        random = np.random.default_rng(3)
        for dtype in ["float16", "float32", "float64"] * 8:
            x = -np.arange(1.0, 17).reshape(4, 4)
            nodes = [node("n0", "Log", {"dtype": dtype, "values": x.tolist()})]
            for i in range(4):
                last, rows = f"n{i}", random.permutation(4).tolist()
                x, op, inputs = [
                    (x.T, "Transpose", [last, [1, 0]]), (x[rows], "GatherV2", [last, rows, 0]),
                    (x, "Mul", [last, 2]), (x[:, rows], "GatherV2", [last, rows, 1]),
                ][random.integers(4)]
                nodes.append(node(f"n{i + 1}", op, *inputs))
            at = random.integers(4, size=2).tolist()
            self.graph(*nodes, node("out", "Slice", "n4", at, [1, 1]))
            self.assertEqual(re.findall(r"log\((.*?)\)", self.why("out")), [f"{x[*at]:g}"])

    def test_a_kernel_large_enough_to_split_can_run_again(self):
        self.graph(node("zeros", "Fill", [700, 700], 0.0), node("log", "Log", "zeros"),
                   node("turned", "Transpose", "log", [1, 0]), node("twice", "Mul", "turned", 2),
                   node("out", "Slice", "twice", [3, 600], [1, 1]))
        self.assert_says(self.why("out"), "log(0) at [600, 3]")

    def test_float16_has_room_for_any_position(self):
        self.graph(node("zeros", "Fill", [70000], {"dtype": "float16", "values": 0}),
                   node("log", "Log", "zeros"), node("out", "GatherV2", "log", 69999, 0))
        self.assert_says(self.why("out"), "log(0) at [69999]")

    def test_the_route_that_is_told_is_the_one_it_took(self):
        self.graph(node("log", "Log", [-1.0, -2]), node("left", "GatherV2", "log", 0, 0),
                   node("right", "GatherV2", "log", 1, 0), node("pair", "Pack", "left", "right"),
                   node("out", "GatherV2", "pair", 1, 0))
        self.assert_says(self.why("out"), "log(-2)", "'right'", without=["'left'"])

    def test_the_element_that_is_quoted_explains_the_kind(self):
        log = node("log", "Log", [0.0, 1, -1])
        for out, quoted, other in (
                (node("out", "Max", "log"), "log(-1)", "log(0)"),
                (node("out", "SelectV2", [False, True, True], "log", 0), "log(-1)", "log(0)"),
                (node("out", "Softmax", [[0, "-inf"], ["-inf", "-inf"]]), "-inf at [1, 0]",
                 "[0, 1]")):
            self.graph(log, out)
            self.assert_says(self.why("out"), quoted, without=[other])
        self.graph(node("out", "Div", [[1.0], [0]], [1, 0]))
        self.assert_says(self.why("out"), "0 / 0 at [1, 1]", "1 / 0 at [0, 1]")

    def test_only_an_infinity_is_turned_into_nan(self):
        self.graph(const("mask", [0, "-inf"]), node("root", "Sqrt", [1.0, -1]),
                   node("out", "Add", "root", "mask"))
        self.assert_says(self.why("out"), "born at 'root'", without=["turns", "born at 'mask'"])
        self.graph(node("log", "Log", [0.0, 0]), node("zeroed", "Mul", "log", 0),
                   node("out", "GatherV2", "zeroed", 1, 0))
        self.assert_says(self.why("out"), "log(0) at [1]", "-inf * 0 at [1]")

    def test_what_is_a_guess_is_called_one(self):
        self.graph(node("log", "Log", [-1.0, -2]), node("list", "TensorListFromTensor", "log", -1),
                   node("item", "TensorListGetItem", "list", 1, -1, element_dtype="float32"))
        self.assert_says(self.why("item"), "one of 2 bad elements", "not known")

    def test_a_number_that_is_too_large_is_not_called_an_infinity(self):
        self.graph(node("out", "Mul", {"dtype": "float16", "values": 1}, 100000))
        self.assert_says(self.why("out"), "100000, which is too large for float16",
                         without=["has it written", "inf, written"])

    def test_a_node_that_fails_the_check_is_failed(self):
        self.graph(node("out", "Mul", ["-inf"], 0))
        self.assert_says(self.why("out", "--check-numerics", status=1), "'out' fails",
                         "Its value has 1 NaN", without=["is live"])
        for verb in ["trace"], ["dot", "--run"]:
            shown = self.weir(*verb, "graph.json", "--check-numerics", status=1).stdout
            self.assert_says(shown, "failed", without=["live"])

    def test_a_call_is_known_by_its_name_and_its_nodes_by_theirs(self):
        self.graph(node("call", "PartitionedCall", 1.0, f="f"), fetch=["call:1"], functions={
            "f": {"inputs": ["x"], "outputs": ["minus", "twice"],
                  "nodes": [node("minus", "Neg", "x"), node("twice", "Mul", "x", 2)]}})
        self.assert_says(self.why("call"), "'call:1'", "is live", without=["not run"])
        self.assert_says(self.why("twice", status=2), "did you mean 'call/twice'?")

    def test_a_bad_feed_is_blamed(self):
        self.graph(node("x", "Placeholder"), node("y", "Neg", "x"), feed={"x": [1, "nan"]})
        self.assert_says(self.why("y"), "'x' is fed with it: nan at [1]")

    def test_every_float_dtype(self):
        for dtype in "float16", "bfloat16", "float64":
            self.graph(node("log", "Log", {"dtype": dtype, "values": [0, 1]}),
                       node("ratio", "Div", "log", [1, 0]))
            self.assert_says(self.why("ratio"), "born at 'log'", "More was born at 'ratio'",
                             "0 / 0")

    def growing(self, trips):
        self.graph(*counting_loop(trips), *carried("y", 1.0, "grown"),
                   node("grown", "Mul", "y_gate:true", 1e10), fetch=["y_out"])

    def test_through_a_loop(self):
        self.growing(1000)
        answer = self.why("y_out")
        self.assert_says(answer, "born at 'grown', in frame 'loop' iteration 3", "round the loop",
                         "on to iteration 1000")
        self.assertLess(len(answer.splitlines()), 20)
        self.assert_says(self.why("grown"), "3 live, 997 not finite", "iteration 3:")

    def assert_flat_memory(self, build, *sizes):
        peaks = []
        for trips in sizes:
            build(trips)
            process = self.start("why", "graph.json", "y_out",
                                 env={**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=1"})
            self.assertIn("born at 'grown'", process.stdout.read())
            peaks.append(os.wait4(process.pid, 0)[2].ru_maxrss)
        self.assertLess(peaks[1] - peaks[0], 2000)  # Kilobytes.

    def test_memory_does_not_grow_with_the_iterations(self):
        self.assert_flat_memory(self.growing, 20000, 100000)

    def test_nor_when_each_trip_goes_through_many_frames(self):
        def build(trips):
            row, last = [], "y_gate:true"
            for i in range(50):
                row += [*carried(f"k{i}", last, f"k{i}_gate:true", f"f{i}", f"again{i}"),
                        node(f"again{i}", "Equal", f"k{i}:1", 0)]
                last = f"k{i}_out"
            self.graph(*counting_loop(trips), *carried("y", 1.0, "grown"), *row,
                       node("grown", "Mul", last, 1e10), fetch=["y_out"])
        self.assert_flat_memory(build, 200, 2000)

    def test_a_value_that_lags_many_iterations_behind_keeps_its_cause(self):
        nodes = [*counting_loop(500), *carried("y", "late", "added"),
                 node("late", "Neg", "k_out"), *carried("k", 0.0, "k_step", "slow", "k_more"),
                 node("k_more", "Less", "k", 5000), node("k_step", "Add", "k_gate:true", 1),
                 node("gap", "Sub", "gate:true", 321), node("real", "Cast", "gap", DstT="float32"),
                 node("inverse", "Div", 1.0, "real"),
                 node("added", "Add", "y_gate:true", "inverse")]
        for one in nodes:
            if one["op"] == "Enter":
                one["attrs"]["parallel_iterations"] = 1000
        self.graph(*nodes, fetch=["y_out"])
        for schedule in ["auto"], ["pool"], ["random", "--seed", 1]:
            self.assert_says(self.why("y_out", "--schedule", *schedule),
                             "born at 'inverse', in frame 'loop' iteration 321")

    def test_each_output_of_one_kernel_has_its_own_origin(self):
        self.graph(*TWO_ORIGINS, node("parts", "Unpack", "both", num=2))
        self.assert_says(self.why("parts:0"), "born at 'root'", without=["'log'"])
        self.assert_says(self.why("parts:1"), "born at 'log'", without=["'root'"])

    def test_through_variables_of_both_kinds(self):
        for make, assign, add, read in [
                ("VariableV2", "Assign", "AssignAdd", "Neg"),
                ("VarHandleOp", "AssignVariableOp", "AssignAddVariableOp", "ReadVariableOp")]:
            def given(start, *writes):
                self.graph(node("v", make, dtype="float32"), node("set", assign, "v", start),
                           node("log", "Log", 0.0), node("root", "Sqrt", -1.0), *writes,
                           node("read", read, "v", "^write", **{"dtype": "float32"} if
                                read == "ReadVariableOp" else {}), init=["set"], fetch=["read"])
                return self.why("read")
            self.assert_says(given(1.0, node("write", add, "v", "log")), "born at 'log'", "'write'")
            self.assert_says(given(3e38, node("write", add, "v", 3e38)), "3e+38 + 3e+38 is inf")
            self.assert_says(given({"values": "nan", "dtype": "float32"},
                                   node("write", add, "v", 1.0)),
                             "born at 'v'", '"init"')
            self.assert_says(given(1.0, node("first", assign, "v", "root"),
                                   node("write", assign, "v", "log", "^first")),
                             "born at 'log'", without=["'root'"])
            self.assert_says(self.why("write"), "born at 'log'")

    def test_through_lists_and_stacks(self):
        self.graph(node("log", "Log", 0.0), node("stack", "StackV2", -1, elem_type="float32"),
                   node("push", "StackPushV2", "stack", "log"),
                   node("pop", "StackPopV2", "stack", "^push", elem_type="float32"),
                   node("empty", "EmptyTensorList", -1, -1, element_dtype="float32"),
                   node("list", "TensorListPushBack", "empty", "pop"),
                   node("item", "TensorListGetItem", "list", 0, -1, element_dtype="float32"))
        self.assert_says(self.why("item"), "born at 'log'", "'push'", "'pop'", "'list'", "'item'")


if __name__ == "__main__":
    unittest.main()
