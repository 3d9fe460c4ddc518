"""--dump."""

import numpy as np
from support import WeirTest, counting_loop, node


class Dump(WeirTest):
    def dumped(self, folder="out"):
        return {path.stem: np.load(path).tolist() for path in (self.folder / folder).glob("*.npy")}

    def test_each_visit_has_a_file_from_1(self):
        graph = self.graph(*counting_loop(2), fetch=["^done"])
        self.weir("run", graph, "--dump", "step", "--dump", "step", "--dump", "i", "--out", "out")
        self.assertEqual(self.dumped(), {"step_1": 1, "step_2": 2, "i_1": 0, "i_2": 1, "i_3": 2})

    def test_a_switch_gives_its_live_output_or_the_named_one(self):
        graph = self.graph(*counting_loop(1), fetch=["^done"])
        self.weir("run", graph, "--dump", "gate", "--dump", "gate:false")
        self.assertEqual(self.dumped("."), {"gate_1": 0, "gate_2": 1, "gate%3Afalse_2": 1})

    def test_the_value_that_fails_a_check_is_saved(self):
        graph = self.graph(node("x", "Placeholder"), node("../log", "Log", "x"), feed={"x": [0]})
        self.weir("run", graph, "--check-numerics", "--dump", "../log", "--dump", "x",
                  "--out", "out", status=1)
        self.assertEqual(self.dumped(), {"%2E.%2Flog_1": [-np.inf], "x_1": [0]})

    def test_a_reference_gives_its_value_and_a_batch_counts_on(self):
        graph = self.graph(node("v", "VariableV2", dtype="float32"), node("set", "Assign", "v", 0),
                           node("add", "AssignAdd", "v", 2), init=["set"], fetch=["^add"])
        self.weir("run", graph, "--batch", "-", "--dump", "add", "--out", "out", input="{}\n{}\n")
        self.assertEqual(self.dumped(), {"add_1": 2, "add_2": 4})

    def test_a_node_that_never_ran_is_mentioned(self):
        done = self.weir("run", self.graph(*counting_loop(0)), "--dump", "step")
        self.assertIn("nothing was dumped for 'step', which never had a value", done.stderr)
        done = self.weir("run", self.graph(node("a", "Neg", 1), node("b", "Neg", 1), fetch=["a"]),
                         "--dump", "b")
        self.assertIn("nothing fetched needs it", done.stderr)

    def test_what_cannot_be_saved_is_refused_before_the_run(self):
        graph = self.graph(node("h", "VarHandleOp", dtype="float32"), node("n", "NoOp"))
        for name, cause in (("h", "no elements"), ("^n", "no value"), ("n", "no value"),
                            ("z", "no node")):
            self.assertIn(cause, self.weir("run", graph, "--dump", name, status=2).stderr)
