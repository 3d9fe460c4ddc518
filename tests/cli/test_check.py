"""weir check: each kind of finding, beside the graphs that look like it and are right."""

import json
import re

from support import ROOT, WeirTest, counting_loop, node

X = node("x", "Placeholder", dtype="float32")
P = node("p", "Placeholder", dtype="bool")
K = node("k", "Placeholder", dtype="int32")
GATE = node("s", "Switch", "x", "p")
HANDLE = node("v", "VarHandleOp", dtype="float32", shape=[])


def read(name, *inputs):
    return node(name, "ReadVariableOp", *inputs, dtype="float32")


def write(name, *inputs):
    return node(name, "AssignVariableOp", *inputs)


def loop(*changes, **attrs):
    """The counting loop, with nodes replaced or added, and `attrs` on every Enter."""
    nodes = {one["name"]: one for one in [*counting_loop(3), *changes]}
    for one in nodes.values():
        if one["op"].endswith("Enter"):
            one["attrs"] = {"frame_name": "loop", **attrs, **one["attrs"]}
    return list(nodes.values())


def either(first, second):
    """Merges x where one predicate is true with x where the other is."""
    return [X, P, K, first, second, node("sa", "Switch", "x", first["name"]),
            node("sb", "Switch", "x", second["name"]), node("m", "Merge", "sa:true", "sb:true")]


class CheckTest(WeirTest):
    def expect(self, nodes, *wanted, options=(), **keys):
        """Each of `wanted` is a kind, a node, and any parts of the message."""
        found = self.weir_json("check", self.graph(*nodes, **keys), *options,
                               status=1 if wanted else 0)
        self.assertEqual(list(found), ["findings"])
        self.assertEqual([(one["kind"], one["node"]) for one in found["findings"]],
                         [one[:2] for one in wanted])
        for finding, (_, _, *parts) in zip(found["findings"], wanted):
            for part in parts:
                self.assertIn(part, finding["message"])


class Branches(CheckTest):
    def test_a_race_names_the_values_of_the_predicates(self):
        self.expect([X, P, K, GATE, node("n", "_SwitchN", "x", "k", num_outs=4),
                     node("m", "Merge", "s:true", "n:2")],
                    ("merge-race", "m", "'p' is true", "'k' is 2 (if those can hold"))

    def test_an_edge_from_a_whole_switch_has_its_own_hint(self):
        self.expect([X, P, GATE, node("a", "Const", "^s", value=1.5), node("b", "Neg", "a"),
                     node("m", "Merge", "s:false", "b")],
                    ("merge-race", "m", "('s:false')", "is false, so", "\"^s\" of 'a'"))

    def test_predicates_that_exclude_each_other_do_not_race(self):
        for first, second in [
                (("Identity", "p"), ("LogicalNot", "p")),
                (("Less", "x", 0), ("GreaterEqual", "x", 0)),
                (("Less", "x", 0), ("Less", 0, "x")),
                (("Equal", "k", 1), ("Equal", "k", 2)),
                (("Equal", "k", 1), ("NotEqual", 1, "k")),
                (("LogicalNot", "p"), ("LogicalAnd", "p", "p"))]:
            with self.subTest(first=first, second=second):
                self.expect(either(node("a", *first), node("b", *second)))

    def test_predicates_that_overlap_race(self):
        for first, second in [
                (("LessEqual", "x", 0), ("GreaterEqual", "x", 0)),
                (("Less", "x", 0), ("Greater", 0, "x")),
                (("NotEqual", "k", 1), ("NotEqual", "k", 2))]:
            with self.subTest(first=first, second=second):
                self.expect(either(node("a", *first), node("b", *second)), ("merge-race", "m"))

    def test_nan_is_neither_less_nor_greater_or_equal(self):
        nodes = either(node("a", "Less", "x", 0), node("b", "GreaterEqual", "x", 0))
        self.expect([*nodes[:-1], node("m", "Merge", "sa:false", "sb:false")],
                    ("merge-race", "m", "'a' is false and 'b' is false"))

    def test_two_ways_out_of_a_loop_do_not_race(self):
        self.expect(loop(node("hit", "Equal", "gate:true", 2),
                         node("stop", "Switch", "gate:true", "hit"),
                         node("step", "Add", "stop:false", 1), node("early", "Exit", "stop:true"),
                         node("m", "Merge", "done", "early")))

    def test_only_the_cause_of_death_is_reported(self):
        self.expect([X, P, GATE, node("sum", "Add", "s:false", "s:true"), node("y", "Neg", "sum")],
                    ("never-live", "sum", "'p' is false", "'p' is true", "Merge"))

    def test_a_predicate_and_its_negation_are_never_both_true(self):
        nodes = either(node("a", "Identity", "p"), node("b", "LogicalNot", "p"))
        self.expect([*nodes[:-1], node("sum", "Add", "sa:true", "sb:true")], ("never-live", "sum"))

    def test_a_side_that_is_never_taken_is_reported_once(self):
        self.expect([X, P, GATE, node("t", "Switch", "s:true", "p"), node("a", "Neg", "t:false"),
                     node("b", "Abs", "t:false")], ("never-live", "a", "already decided"))
        self.expect([X, node("s", "Switch", "x", True), node("a", "Neg", "s:false")],
                    ("never-live", "a", "constant"))

    def test_a_sample_a_default_or_a_given_feed_kills_no_branch(self):
        rest = [X, GATE, node("a", "Neg", "s:false")]
        self.expect([P, *rest], feed={"p": True})
        self.expect([P, *rest], options=["--feed", "p=true"])
        self.expect([node("p", "PlaceholderWithDefault", True), *rest])

    def test_feeds_and_fetches_narrow_the_check(self):
        nodes = [X, P, GATE, node("m", "Merge", "s:true", "x"), node("y", "Neg", "x")]
        self.expect(nodes, ("merge-race", "m"), fetch=["y"], feed={"p": False})
        self.expect(nodes, options=["--fetch", "y"])
        self.expect(nodes, options=["--feed", "p=false"])

    def test_what_stands_in_for_a_call_is_at_fault_only_if_it_is_waited_for(self):
        functions = {"split": {"inputs": ["x", "p"], "outputs": ["s:false", "s:true"],
                               "nodes": [GATE]}}
        nodes = [X, P, node("call", "PartitionedCall", "x", "p", f="split"),
                 node("m", "Merge", "call:0", "call:1")]
        self.expect(nodes, functions=functions)
        self.weir("convert", "graph.json", "--to", "weir", "-o", "lowered.json")
        self.weir("check", "lowered.json")
        self.expect([*nodes, node("y", "Neg", "x", "^call")], ("never-live", "call/done"),
                    functions=functions)


class Loops(CheckTest):
    def test_a_next_iteration_that_nothing_guards(self):
        self.expect(loop())
        self.expect(loop(node("step", "Add", "i", 1)), ("endless-loop", "next"))
        self.expect(loop(node("again", "ControlTrigger", "^gate:true"),
                         node("step", "Add", "i", 1, "^again")), ("endless-loop", "next"))

    def test_a_loop_with_no_exit_is_checked_too(self):
        self.expect([X, node("e", "Enter", "x", frame_name="f"), node("m", "Merge", "e", "n"),
                     node("n", "NextIteration", "m")], ("endless-loop", "n"))

    def test_a_predicate_that_cannot_change(self):
        self.expect([P, *loop(node("more", "Enter", "p", is_constant=True))],
                    ("endless-loop", "next", "when 'p' is true", "Compute the predicate inside"))
        self.expect([node("p", "VariableV2", dtype="bool"),
                     *loop(node("more", "RefEnter", "p", is_constant=True))])

    def test_a_forgotten_increment(self):
        self.expect(loop(node("step", "Identity", "gate:true")),
                    ("endless-loop", "next", "Switch 'gate'", "'i', which goes round unchanged"))

    def test_a_constant_enter_into_the_merge(self):
        self.expect(loop(is_constant=True), ("endless-loop", "i", "is_constant"))

    def test_an_invariant_that_enters_once(self):
        def nodes(**attrs):
            return loop(node("size", "Enter", 1, **attrs), node("twice", "Add", "size", "size"),
                        node("step", "Add", "gate:true", "twice"))
        self.expect(nodes(), ("first-iteration-only", "size", "'step' waits", "'more' is true"))
        self.expect(nodes(is_constant=True))

    def test_a_first_value_may_be_computed_inside(self):
        self.expect(loop(node("start", "Neg", "enter"), node("i", "Merge", "start", "next")))


class Variables(CheckTest):
    def test_a_read_and_a_write_need_a_path(self):
        nodes = [HANDLE, write("w", "v", 1.5)]
        self.expect([*nodes, read("r", "v")], ("variable-race", "w", "'r' reads"),
                    fetch=["r", "^w"])
        self.expect([*nodes, read("r", "v")], ("variable-race", "w"), effects=["w"])
        self.expect([*nodes, read("r", "v", "^w")])
        self.expect([*nodes, read("r", "v"), read("q", "v")], fetch=["r", "q"])
        self.expect([*nodes, read("r", "v")], init=["w"])

    def test_with_no_fetch_in_the_file_one_node_must_need_both(self):
        nodes = [HANDLE, write("w", "v", 1.5), read("r", "v")]
        self.expect(nodes)
        self.expect([*nodes, node("y", "Identity", "r", "^w")], ("variable-race", "w"))

    def test_opposite_branches_do_not_race(self):
        nodes = [X, P, GATE, HANDLE, write("a", "v", "s:true")]
        self.expect([*nodes, write("b", "v", "s:false")], fetch=["^a", "^b"])
        self.expect([*nodes, read("b", "v")], ("variable-race", "a", "when 'p' is true"),
                    fetch=["^a", "b"])

    def test_the_edge_that_is_advised_cannot_kill_its_waiter(self):
        for side, advice in [("^t:1", "ControlTrigger"), ("^s:true", 'add "^a" to the inputs')]:
            self.expect([X, P, K, GATE, node("t", "_SwitchN", "x", "k", num_outs=2), HANDLE,
                         write("a", "v", "s:true"), read("b", "v", side)],
                        ("variable-race", "a", advice, "of 'b'"), fetch=["^a", "b"])
        self.expect([X, P, GATE, node("g", "Assert", "p", "s:true")],
                    ("unused-guard", "g", "ControlTrigger"), fetch=["x"])

    def test_a_shared_name_is_one_variable(self):
        self.expect([HANDLE, node("u", "VarHandleOp", dtype="float32", shared_name="v"),
                     write("w", "v", 1.5), read("r", "u")], ("variable-race", "w"),
                    fetch=["r", "^w"])

    def test_a_reference_is_read_by_the_op_that_computes_with_it(self):
        nodes = [node("v", "VariableV2", dtype="float32"), node("copy", "Identity", "v"),
                 node("w", "Assign", "v", 1, "^copy")]
        self.expect([*nodes, node("y", "Neg", "copy")], ("variable-race", "w", "'y' reads"),
                    fetch=["y", "w"])
        self.expect([*nodes, node("y", "Neg", "copy", "^w")], fetch=["y", "w"])

    def test_an_exit_follows_what_the_next_iteration_waits_for(self):
        nodes = [HANDLE, *loop(node("h", "Enter", "v", is_constant=True),
                               write("w", "h", 1.5, "^gate:true"),
                               node("next", "NextIteration", "step", "^w"))]
        self.expect([*nodes, read("r", "v", "^done")], fetch=["r"])
        self.expect([*nodes, read("r", "v")], ("variable-race", "w"), fetch=["r", "done"])

    def test_iterations_that_overlap(self):
        def nodes(*waits, **attrs):
            return [HANDLE, *loop(
                node("h", "Enter", "v", is_constant=True), read("r", "h", "^gate:true"),
                write("w", "h", "r"), node("next", "NextIteration", "step", *waits),
                node("e2", "Enter", 0.5), node("m2", "Merge", "e2", "n2"),
                node("s2", "Switch", "m2", "more"), node("n2", "NextIteration", "s2:true", "^w"),
                node("out", "Exit", "s2:false"), **attrs)]
        self.expect(nodes(), ("variable-race", "w", "next iteration"), fetch=["out"])
        self.expect(nodes("^w"), fetch=["out"])
        self.expect(nodes(parallel_iterations=1), fetch=["out"])

    def test_a_write_races_with_its_own_next_iteration_unless_it_adds(self):
        def nodes(op, *waits):
            return [HANDLE, *loop(
                node("h", "Enter", "v", is_constant=True),
                node("w", op, "h", 1.5, "^gate:true", *waits),
                node("e2", "Enter", 0.5), node("m2", "Merge", "e2", "n2"),
                node("s2", "Switch", "m2", "more"), node("n2", "NextIteration", "s2:true", "^w"),
                node("out", "Exit", "s2:false"))]
        self.expect(nodes("AssignVariableOp"), ("variable-race", "w", "next iteration"))
        self.expect(nodes("AssignVariableOp", "^m2"))
        adding = nodes("AssignAddVariableOp")
        self.expect([*adding, read("r", "v", "^out")], fetch=["r"])
        self.expect([*adding, read("r", "v", "^done")], ("variable-race", "w", "'r' reads"),
                    fetch=["r", "out"])

    def test_one_stray_read_in_a_long_chain(self):
        chain = [write(f"w{i}", "v", 1.5, f"^w{i - 1}" if i else "^v") for i in range(500)]
        self.expect([HANDLE, *chain], fetch=["^w499"])
        for at in 0, 62, 63, 64, 300, 498:
            with self.subTest(at=at):
                last = node("end", "NoOp", "^w499", "^r")
                found = self.weir_json("check", self.graph(
                    HANDLE, *chain, read("r", "v", f"^w{at}"), last, fetch=["^end"]), status=1)
                self.assertEqual([one["kind"] for one in found["findings"]], ["variable-race"])


class GuardsAndShapes(CheckTest):
    def test_a_guard_that_nothing_needs(self):
        nodes = [X, P, node("y", "Neg", "x"), node("g", "Assert", "p", "x")]
        self.expect(nodes, ("unused-guard", "g", "effects"), fetch=["y"])
        self.expect(nodes, fetch=["y"], effects=["g"])
        self.expect(nodes, fetch=["y"], init=["g"])
        self.expect(loop(node("g", "CheckNumerics", "i")), ("unused-guard", "g", "its loop"))

    def test_a_mismatch_is_reported_once_with_its_branch(self):
        self.expect([node("x", "Placeholder", shape=[None, 2]), P, GATE,
                     node("g", "EnsureShape", "s:true", shape=[None, 3]),
                     node("y", "Add", "g", [1, 2, 3, 4])],
                    ("shape-mismatch", "g", "when 'p' is true", "[?,2]", "[?,3]"))

    def test_a_mismatch_in_a_loop_and_in_ops_without_a_result(self):
        self.expect(loop(node("step", "Reshape", "gate:true", [2])), ("shape-mismatch", "step"))
        self.expect([node("g", "Assert", [True, True], 1)], ("shape-mismatch", "g", "scalar"))
        self.expect([node("v", "VariableV2", dtype="float32", shape=[2]),
                     node("w", "Assign", "v", [1, 2, 3])], ("shape-mismatch", "w"))

    def test_only_a_given_feed_has_its_own_shape(self):
        nodes = [X, node("y", "Add", "x", [1, 2])]
        self.expect(nodes, feed={"x": [1, 2, 3]})
        self.expect(nodes, ("shape-mismatch", "y"), options=["--feed", "x=[1,2,3]"])
        self.expect([node("x", "Placeholder", shape=[2])], ("shape-mismatch", "x"),
                    options=["--feed", "x=1"])

    def test_a_branch_for_another_rank_is_no_fault(self):
        self.expect([node("x", "Placeholder", shape=[2]), node("rank", "Rank", "x"),
                     node("p", "Equal", "rank", 2), GATE, node("y", "MatMul", "s:true", "s:true")])


class Manual(CheckTest):
    def test_each_example_has_the_finding_that_it_is_listed_for(self):
        rows = re.findall(r"^\| `([a-z-]+)` \|.*\| (\[.*)", (ROOT / "docs/checking.md").read_text(),
                          re.M)
        self.assertEqual(len(rows), 7)
        for kind, links in rows:
            for path in re.findall(r"\((.*?)\)", links):
                found = self.weir_json("check", ROOT / "docs" / path, status=1)["findings"]
                self.assertEqual({one["kind"] for one in found}, {kind}, path)


class Limits(CheckTest):
    def test_ordinary_graphs_raise_no_false_alarm(self):
        for folder in "random", "exported":
            paths = [path for path in (ROOT / "tests/cases" / folder).rglob("*.json")
                     if "graph" not in json.loads(path.read_text())]
            self.assertGreater(len(paths), 20)
            for path in paths:
                found = self.weir_json("check", path, status=None)
                self.assertEqual(list(found), ["findings"], path)
                self.assertLessEqual({one["kind"] for one in found["findings"]}, {"unused-guard"},
                                     path)

    def test_a_graph_that_cannot_be_planned_is_an_error(self):
        path = self.graph(X, *loop(node("step", "Add", "gate:true", 1, "^x")))
        self.assertIn("different frames",
                      self.weir_json("check", path, status=1)["error"]["message"])

    def test_ops_that_weir_lacks_are_passed_over(self):
        kind = {"T": {"type": "DT_FLOAT"}}
        path = self.write("graph.json", {"node": [
            {"name": "x", "op": "Placeholder", "attr": {"dtype": {"type": "DT_FLOAT"}}},
            {"name": "c", "op": "Cholesky", "input": ["x"], "attr": kind},
            {"name": "m", "op": "Merge", "input": ["x", "c"], "attr": {**kind, "N": {"i": "2"}}}]})
        finding, = self.weir_json("check", path, status=1)["findings"]
        self.assertEqual(finding["kind"], "merge-race")

    def test_what_cannot_be_decided_is_said(self):
        # "Some a[i] and b[i] are both true", with every a before every b, has no small diagram.
        nodes = [X]
        for name in [f"{letter}{i}" for letter in "ab" for i in range(30)]:
            nodes += [node(f"p{name}", "Placeholder"), node(name, "Switch", "x", f"p{name}")]
        nodes += [node(f"both{i}", "Add", f"a{i}:true", f"b{i}:true") for i in range(30)]
        path = self.graph(*nodes, node("m", "Merge", *[f"both{i}" for i in range(30)]))
        self.assertIn("intricate", self.weir_json("check", path, status=1)["unfinished"])
        self.assertIn("could not finish", self.weir("check", path, status=1).stdout)

    def test_names_cannot_steer_a_terminal(self):
        path = self.graph(X, node("\x1b[2J", "Neg", "x"), node("m\x1b", "Merge", "x", "\x1b[2J"))
        self.assertNotIn("\x1b", self.weir("check", path, status=1).stdout)
