"""Fails each allocation of each verb in turn, by way of tests/faults/program.c."""

import os
import subprocess

import numpy

from support import PATIENCE, WEIR, WeirTest, counting_loop, node

# It has a loop, a dead branch, a race and, given x = [0, 1], a NaN.
NODES = [*counting_loop(1), node("x", "Placeholder"), node("ratio", "Div", "x", "x"),
         node("fork", "Switch", "ratio", True), node("dead", "Neg", "fork:false"),
         node("join", "Merge", "fork:true", "x", "dead")]
CASES = [{"name": "passes", "expect": {"done": 1}, "history": {"more": [True, False]}},
         {"name": "fails", "expect": {"dead": 1, "ratio": [1, 1]}, "fired": {"step": 2}}]


class FailedAllocationTest(WeirTest):
    def setUp(self):
        super().setUp()
        self.graph(*NODES, feed={"x": [0, 1]}, fetch=["done", "join", "dead"], cases=CASES)

    def sweep(self, command, status=0, typed=""):
        """Arguments are split at spaces. `status` is the exit status when nothing fails."""
        path = f"{self.folder}:{os.environ['PATH']}"
        with open(self.folder / self.write("typed", typed)) as stdin:
            done = subprocess.run([WEIR.with_name("weir-faults"), *command.split()], stdin=stdin,
                                  cwd=self.folder, env={**os.environ, "PATH": path},
                                  capture_output=True, text=True, timeout=5 * PATIENCE)
        self.assertEqual(done.returncode, 0, done.stderr)
        usual, faults = map(int, done.stdout.split())
        self.assertEqual(usual, status)
        self.assertGreater(faults, 0)
        self.assertEqual([*self.folder.rglob(".*"), *self.folder.rglob("*.tmp")], [])

    def test_run(self):
        self.sweep("run graph.json --feed x=[1] --stats --out saved --dump step --profile profile")

    def test_batch(self):
        self.sweep("run graph.json --batch - --feed x=1", 1, '{"id": 1}\n{"fetch": ["lost"]}\n')

    def test_check_numerics(self):
        self.sweep("run graph.json --check-numerics", 1)
        self.sweep("run graph.json --keep-going --allow x", 1)

    def test_trace(self):
        self.sweep("trace graph.json --node s*")

    def test_why(self):
        self.sweep("why graph.json dead")
        self.sweep("why graph.json fork:1")

    def test_view(self):
        (self.folder / self.write("dot", "#!/bin/sh\necho {}")).chmod(0o755)  # Graphviz is slow.
        self.sweep("view graph.json --shuffles 1")

    def test_dot(self):
        self.sweep("dot graph.json --run")

    def test_debug(self):
        self.sweep("debug graph.json", 0, "break ratio\ncontinue\nwhere\nready\nwaiting\ninputs\n"
                                          "print ratio 0\nsummary\nfind nan\ndump\ncontinue\n")

    def test_cases(self):
        self.sweep("test graph.json --coverage --junit junit.xml", 1)

    def test_check_explore_and_convert(self):
        self.sweep("check graph.json", 1)
        self.sweep("explore graph.json", 1)
        self.sweep("convert graph.json --to graphdef -o converted.json")

    def test_inspect(self):
        numpy.save(self.folder / "x.npy", [[0, numpy.nan]])
        self.sweep("inspect x.npy --at 0 --find nan")
