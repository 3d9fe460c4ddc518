"""What weir view writes. tests/viewer plays it in a browser."""

import json
import re

from support import ROOT, WeirTest, counting_loop, node

LESSONS = ROOT / "examples/lessons"
BRANCH = LESSONS / "02-switch-and-merge.json"
STEPS = ("live", "dead", "failed", "stalled")


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.DOTALL)[1])


def first_run(data, scene=0, order=0):
    return data["scenes"][scene]["orders"][order][0]


def steps_of(run):
    return [record for record in run["records"] if record[0] in STEPS]


class View(WeirTest):
    def data(self, *arguments, **options):
        return data_of(self.weir("view", *arguments, **options).stdout)

    def stories(self, path, scene=0):
        steps = steps_of(first_run(self.data(path), scene))
        return [step[5].replace("\x01", "'") for step in steps]

    def test_the_steps_are_those_that_trace_shows(self):
        for path in (BRANCH, LESSONS / "07-nested-frames.json"):
            data = self.data(path)
            traced = map(json.loads, self.weir("trace", path, "--json").stdout.splitlines())
            self.assertEqual([(data["nodes"][step[1]]["name"], step[0], [0, *step[2]][-1])
                              for step in steps_of(first_run(data))],
                             [(event["node"], event["state"], event["iteration"])
                              for event in traced if "state" in event])

    def test_each_step_says_what_happened_and_why(self):
        self.assertEqual(self.stories(BRANCH), [
            "'positive' runs Greater(9, 0) = true, because all its inputs are live.",
            "'gate' sends 9 to its true output and dead to the other, because 'positive' is true.",
            "'negated' is dead, because its input 'gate:false' is dead, so its Neg never runs.",
            "'half' is dead, because its input 'negated' is dead, so its Mul never runs.",
            "'root' runs Sqrt(9) = 3, because all its inputs are live.",
            "'join' takes 3 from 'root', its only live input."])
        for lesson, scene, story in (
                ("04-control-edges", 1, "'zero' is dead, because its control input '^gate:false'"),
                ("05-guards", 0, "'guard' fails, which ends the run: assertion failed"),
                ("06-loop", 0, "'limit' carries 2 into frame 'count', for every iteration."),
                ("06-loop", 0, "'step' is dead, so it sends nothing to iteration 3."),
                ("11-stall", 0, "because 'limit' never came in iteration 1.")):
            self.assertIn(story, "\n".join(self.stories(LESSONS / f"{lesson}.json", scene)))

    def test_every_case_is_offered_and_a_feed_adds_a_run(self):
        data = self.data(BRANCH, "--feed", "x=16")
        self.assertEqual([(scene["name"], scene["orders"][0][0]["fetches"][0]["token"])
                          for scene in data["scenes"]],
                         [("as given", ["4", "float32", ""]), ("x = 9", ["3", "float32", ""]),
                          ("x = -8", ["4", "float32", ""]), ("x is dead", False)])

    def test_the_files_own_feed_is_offered_unless_a_case_has_it(self):
        for feed, names in (({"y": 5}, ["as given", "c"]), ({"x": 5}, ["as given", "c"]),
                            ({"z": 5}, ["c"]), ({}, ["c"])):
            graph = self.graph(*(node(name, "Placeholder") for name in "zyx"), fetch=["x"],
                               feed={"x": 1, "y": "dead"}, cases=[{"name": "c", "feed": feed}])
            self.assertEqual([scene["name"] for scene in self.data(graph)["scenes"]], names)

    def test_cases_start_afresh_and_their_runs_share_variables(self):
        data = self.data(LESSONS / "10-variables.json")
        for runs in data["scenes"][1]["orders"]:
            self.assertEqual([run["fetches"][0]["token"][0] for run in runs], ["110", "120", "130"])
        peeked = {first_run(data, 0, order)["fetches"][0]["token"][0] for order in range(4)}
        self.assertEqual(peeked, {"100", "110"})

    def test_only_a_short_run_is_shuffled_unasked(self):
        for trips, options, orders in ((3, [], 4), (3, ["--shuffles", 0], 1), (99, [], 1),
                                       (99, ["--shuffles", 1], 2)):
            scene, = self.data(self.graph(*counting_loop(trips)), *options)["scenes"]
            self.assertEqual(len(scene["orders"]), orders)

    def test_a_case_brings_its_doc(self):
        data = self.data(self.graph(node("a", "NoOp"), cases=[{"doc": "Look."}]))
        self.assertEqual(data["scenes"][0]["doc"], "Look.")

    def test_a_call_with_several_results_is_drawn_as_those_results(self):
        pair = {"inputs": ["v"], "outputs": ["v", "r"], "nodes": [node("r", "Neg", "v")]}
        data = self.data(self.graph(node("call", "PartitionedCall", 1, f="pair"), fetch=["call:1"],
                                    functions={"pair": pair}))
        names = {drawn["id"]: drawn["name"] for drawn in data["nodes"]}
        self.assertNotIn("call", names.values())
        self.assertEqual(names[first_run(data)["fetches"][0]["node"]], "call/output_1")
        self.assertEqual(data["hidden"], 0)

    def test_a_case_file_may_name_its_graph_and_a_bad_case_is_left_out(self):
        cases = self.write("cases.json", {"graph": str(BRANCH), "cases": [
            {"name": "slip", "feed": {"y": 1}}, {"name": "fine", "feed": {"x": 1}}]})
        done = self.weir("view", cases)
        self.assertIn("leaving out the case 'slip'", done.stderr)
        self.assertEqual([scene["name"] for scene in data_of(done.stdout)["scenes"]],
                         ["as given", "fine"])

    def test_a_graph_from_standard_input(self):
        self.assertEqual(len(steps_of(first_run(self.data("-", input=BRANCH.read_text())))), 6)

    def test_a_long_run_keeps_its_first_and_last_steps(self):
        graph = self.graph(*counting_loop(100))
        whole = steps_of(first_run(self.data(graph)))
        for most in (2, 21, len(whole) - 1, len(whole)):
            run = first_run(self.data(graph, "--steps", most))
            self.assertEqual(steps_of(run), whole[:(most + 1) // 2] + whole[-(most // 2):])
            self.assertEqual(sum(record[1] for record in run["records"] if record[0] == "gap"),
                             len(whole) - most)

    def test_a_run_that_fails_or_never_ends_still_gets_its_page(self):
        graph = self.graph(*counting_loop(2**62))
        data = self.data(graph, "--timeout", 0.05, "--steps", 10, status=1)
        self.assertEqual(first_run(data)["error"]["code"], "DeadlineExceeded")
        data = self.data(self.graph(node("n", "Const", value=3), *counting_loop("n")), status=1)
        self.assertIn("different frames", first_run(data)["error"]["message"])

    def test_a_graph_that_is_too_large_says_how_to_narrow_it(self):
        graph = self.graph(node("n0", "Const", value=1),
                           *(node(f"n{i + 1}", "Neg", f"n{i}") for i in range(1000)))
        said = self.weir("view", graph, "-o", "page.html", status=2).stderr
        self.assertRegex(said, "too large to draw: 1001 nodes.*--fetch")
        self.assertEqual([path.name for path in self.folder.iterdir()], [graph])
        for options, drawn in ((["--fetch", "n9"], 10), (["--feed", "n996=1"], 5)):
            data = self.data(graph, *options)
            self.assertEqual((len(data["nodes"]), data["hidden"]), (drawn, 1001 - drawn))

    def test_only_a_graph_with_many_long_edges_is_laid_out_in_haste(self):
        for source, splines in ((lambda i: f"n{i // 2}", "line"), (lambda i: f"c{i}", "spline")):
            chain = [node(f"n{i + 1}", "Maximum", f"n{i}", source(i)) for i in range(300)]
            constants = [node(f"c{i}", "Const", value=1) for i in range(300)]
            graph = self.graph(*chain[::-1], *constants, node("n0", "Const", value=1))
            self.assertEqual(self.data(graph, "--fetch", "n300")["layout"]["splines"], splines)

    def test_graphviz_is_missing_or_broken(self):
        path = {"PATH": str(self.folder)}
        said = self.weir("view", BRANCH, "-o", "page.html", env=path, status=2).stderr
        self.assertIn("apt-get install graphviz", said)
        self.write("dot", "#!/bin/sh\necho no such format >&2; exit 1\n")
        (self.folder / "dot").chmod(0o755)
        said = self.weir("view", BRANCH, "-o", "page.html", env=path, status=2).stderr
        self.assertIn("no such format", said)
        self.assertFalse((self.folder / "page.html").exists())

    def test_a_page_goes_neither_over_its_graph_nor_to_a_terminal(self):
        graph = self.graph(node("a", "NoOp"), cases=[{}])
        self.assertIn("is an input", self.weir("view", graph, "-o", graph, status=2).stderr)
        self.assertIn("-o PAGE.html", self.start_on_terminal("view", graph).read_until())

    def test_several_graphs_make_a_folder(self):
        lessons = sorted(LESSONS.glob("*.json"))
        self.weir("view", *lessons, "-o", "a/course")
        self.assertEqual(sorted(path.stem for path in (self.folder / "a/course").iterdir()),
                         [*(path.stem for path in lessons), "index"])
        self.assertIn("-o DIR", self.weir("view", *lessons, status=2).stderr)
        self.assertIn("-o DIR", self.weir("view", *lessons, "-o", "two.html", status=2).stderr)
        self.assertIn("lessons/*.json", self.weir("view", LESSONS, "-o", "b", status=2).stderr)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["a"])
        for twin in (BRANCH, self.write("index.json", [node("a", "NoOp")])):
            self.assertIn("two pages", self.weir("view", BRANCH, twin, "-o", "b", status=2).stderr)

    def test_every_lesson_has_a_title_a_question_and_its_answer(self):
        for path in LESSONS.glob("*.json"):
            self.assertRegex(json.loads(path.read_text())["doc"],
                             r"^.{1,60}\n\n.+\n\nPredict: .+\n\nAnswer: .+$")
