"""weir bench."""

import json

from support import ROOT, WeirTest, node

SAFE_LOG = ROOT / "examples/safe_log.json"


class Bench(WeirTest):
    def test_it_makes_the_runs_that_it_reports_and_one_before(self):
        graph = self.graph(node("p", "Print", 1, 2))
        for runs in (1, 2, 1001):
            done = self.weir("bench", graph, "--runs", runs, "--json")
            figures = json.loads(done.stdout)
            self.assertEqual(list(figures), ["runs", "median_ns", "min_ns", "load_ns"])
            self.assertEqual((figures["runs"], done.stderr.count("\n")), (runs, runs + 1))
            self.assertTrue(0 < figures["min_ns"] <= figures["median_ns"])

    def test_people_get_units(self):
        self.assertRegex(self.weir("bench", SAFE_LOG).stdout,
                         r"^runs +\d+\n((median|min|load) +[\d.]+ [num]?s\n){3}$")

    def test_a_run_that_fails_late_gives_no_figures(self):
        graph = ROOT / "examples/running_total.json"
        counter = json.loads(graph.read_text())
        counter["nodes"].append(node("guard", "CheckNumerics", "total"))
        result = self.weir_json("bench", self.write("g.json", counter), "--feed", "x=1e37",
                                "--fetch", "guard", "--runs", 100, status=1)
        self.assertEqual(list(result), ["error"])
