"""`weir trace` and `--profile`."""

import json
import unittest

from support import WeirTest, counting_loop, node

ENDLESS = 2 ** 52


class Trace(WeirTest):
    def events(self, *arguments, **options):
        done = self.weir("trace", "graph.json", "--json", *arguments, **options)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def test_each_firing_has_a_line_indented_by_frame(self):
        self.assertEqual(self.weir("trace", self.graph(*counting_loop(0))).stdout, """\
live    enter (Enter) = 0
live      [loop 0] i (Merge) = 0 from enter
live      [loop 0] more (Less) = false
live      [loop 0] gate (Switch) = 0 to gate:false
live      [loop 0] done (Exit) = 0
dead      [loop 0] step (Add)
dead      [loop 0] next (NextIteration)
done: int64 = 0
""")

    def test_json_has_frame_iteration_and_state(self):
        self.graph(*counting_loop(1))
        common = {"node": "step", "frame": "loop", "op": "Add"}
        self.assertEqual(self.events("--node", "step"), [
            {**common, "iteration": 0, "iterations": [0], "state": "live",
             "outputs": [{"dtype": "int64", "shape": [], "values": [1]}]},
            {**common, "iteration": 1, "iterations": [1], "state": "dead", "outputs": ["dead"]}])

    def test_a_failure_is_the_last_event(self):
        self.graph(node("log", "Log", 0.0), node("guard", "CheckNumerics", "log"))
        last = self.events(status=1)[-1]
        self.assertEqual((last["node"], last["state"], last["error"]["code"]),
                         ("guard", "failed", "InvalidArgument"))

    def test_the_node_that_check_numerics_stops_at_is_shown(self):
        self.graph(node("log", "Log", 0.0), node("after", "Neg", "log"))
        events = self.events("--check-numerics", status=1)
        self.assertEqual([event["node"] for event in events], ["log"])

    def test_the_filter_takes_names_and_patterns(self):
        self.graph(node("a[0]", "NoOp"), node("a0", "Neg", 1), node("b/x", "Neg", 1),
                   node("b/y", "Neg", 1))
        names = {event["node"] for event in self.events("--node", "a[0]", "--node", "b/*")}
        self.assertEqual(names, {"a[0]", "b/x", "b/y"})
        self.assertIn("c*", self.weir("trace", "graph.json", "--node", "c*", status=2).stderr)

    def test_a_large_value_is_shortened_and_its_nans_are_counted(self):
        self.graph(node("big", "Sqrt", [1.0] * 99 + [-1]))
        self.assertIn("[1, 1, 1, ...] of shape [100] with 1 NaN",
                      self.weir("trace", "graph.json").stdout)
        self.assertEqual(self.events()[0]["outputs"], [{"dtype": "float32", "shape": [100]}])

    def test_a_stall_is_shown_but_is_no_json_event(self):
        self.graph(*counting_loop("limit"), node("limit", "Enter", 3, frame_name="loop"))
        self.assertIn("stalled   [loop 1] more", self.weir("trace", "graph.json", status=1).stdout)
        self.assertEqual({event["state"] for event in self.events(status=1)}, {"live", "dead"})

    def test_it_streams_and_stops_when_the_reader_does(self):
        process = self.start("trace", self.graph(*counting_loop(ENDLESS)), "--node", "enter",
                             "--node", "i")
        self.assertIn("enter", process.stdout.readline())
        process.stdout.close()
        self.assertNotEqual(process.wait(), 0)

    def test_colour_is_for_a_terminal_without_no_color(self):
        self.graph(node("\033[2J", "Neg", 1))
        coloured = self.start_on_terminal("trace", "graph.json").read_until()
        self.assertIn("\033[32mlive", coloured)
        self.assertNotIn("\033[2J", coloured)
        plain = self.start_on_terminal("trace", "graph.json", NO_COLOR="1").read_until()
        self.assertNotIn("\033", plain)


class Profile(WeirTest):
    def profile(self, *arguments, **options):
        self.weir("run", "graph.json", "--profile", "p.json", *arguments, **options)
        return json.loads((self.folder / "p.json").read_text())["traceEvents"]

    def test_kernels_lie_side_by_side_on_the_tracks_of_their_threads(self):
        self.graph(*(node(f'"n{i}"', "Exp", [0.5] * 1000) for i in range(50)))
        events = self.profile("--schedule", "pool", "--threads", 2)
        tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        slices = sorted((e["tid"], e["ts"], e["dur"]) for e in events if e["ph"] == "X")
        self.assertEqual(len(slices), 50)
        self.assertLessEqual({tracks[tid] for tid, _, _ in slices}, {"pool 1", "pool 2"})
        for (tid, start, length), (next_tid, next_start, _) in zip(slices, slices[1:]):
            self.assertTrue(tid != next_tid or start + length <= next_start + 1e-6)

    def test_iterations_pair_up_across_the_runs_of_a_batch(self):
        self.graph(*counting_loop(2))
        events = self.profile("--batch", "-", input="{}\n{}\n")
        begun, ended = ([e["id"] for e in events if e["ph"] == phase] for phase in "be")
        self.assertEqual((len(set(begun)), sorted(begun)), (6, sorted(ended)))

    def test_a_failed_run_leaves_its_profile(self):
        self.graph(node("guard", "Assert", False))
        self.assertEqual(self.profile(status=1)[-1]["cat"], "failed")

    def test_it_does_not_replace_the_graph(self):
        name = self.graph(node("a", "Neg", 1))
        self.weir("run", name, "--profile", name, status=1)
        self.assertIn("nodes", json.loads((self.folder / name).read_text()))


if __name__ == "__main__":
    unittest.main()
