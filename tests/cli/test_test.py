"""weir test: verdicts, the words of a failure, and each option."""

import json
import signal
import sys
import xml.etree.ElementTree as ElementTree

import numpy

from support import WEIR, WeirTest, counting_loop, node

BRANCH = [
    node("x", "Placeholder"),
    node("p", "Placeholder", dtype="bool"),
    node("gate", "Switch", "x", "p"),
    node("checked", "CheckNumerics", "gate:true"),
    node("out", "Neg", "checked"),
    node("join", "Merge", "gate:false", "out"),
]
LOOP = [
    node("n", "Placeholder"),
    node("limit", "Enter", "n", frame_name="loop", is_constant=True),
    *counting_loop("limit"),
]
TAKEN = {"x": 1, "p": True}

# dtype, what is fed, what is expected, the tolerances, and whether they match.
COMPARISONS = [
    ("float32", 1.5, 1.50002, {}, True),
    ("float32", 1.5, 1.50003, {}, False),
    ("float32", 200001, 200000, {}, False),
    ("float32", 200001, 200000, {"atol": 0}, True),
    ("float32", 2**20 + 1, 2**20, {}, True),
    ("float32", 9, 10, {"rtol": 0.1, "atol": 0}, True),
    ("float32", 10, 9, {"rtol": 0.1, "atol": 0}, False),
    ("float32", 0.1, 0.1, {"rtol": 0, "atol": 0}, True),
    ("float64", 1.5, 1.5 + 1e-11, {}, False),
    ("float16", 1.5, 1.52, {}, True),
    ("float32", "nan", "NaN", {}, True),
    ("float32", "nan", 0, {"atol": 1e30}, False),
    ("float32", "-inf", "inf", {}, False),
    ("float32", 0, -0.0, {}, False),
    ("float32", -0.0, 0, {}, True),
    ("float32", 1, [1], {}, False),
    ("float32", [], [[]], {}, False),
    ("float32", [1, 1], {"shape": [2], "values": 1}, {}, True),
    ("float32", 1, {"dtype": "float64", "values": 1}, {}, False),
    ("float32", 1, "live", {}, True),
    ("float32", 1, "dead", {}, False),
    ("float32", "dead", "live", {}, False),
    ("float32", 1, {"one_of": ["dead", 1]}, {}, True),
    ("float32", 1, {"one_of": ["dead", 2]}, {}, False),
    ("float32", 1, {"one_of": []}, {}, False),
    ("int64", 2**53 + 1, 2**53, {"atol": 5}, False),
    ("int32", 1, 1.5, {}, False),
    ("bool", True, 1, {}, False),
    ("string", "a\0b", "a\0c", {}, False),
    ("string", {"values": "dead"}, {"values": "dead"}, {}, True),
    ("string", {"values": "dead"}, "dead", {}, False),
]


class CaseTest(WeirTest):
    def failure(self, nodes, case, *options):
        """Returns the lines between the heading of a case's failure and the summary."""
        done = self.weir("test", self.graph(*nodes, cases=[case]), *options, status=1)
        heading, *lines, summary = done.stdout.splitlines()
        self.assertRegex(heading, r"^FAIL graph.json:1: ")
        self.assertEqual(summary, "0 passed, 1 failed")
        return "\n".join(line[2:] for line in lines)


class Verdicts(CaseTest):
    def test_values_are_compared_as_the_manual_says_here_and_through_a_runner(self):
        nodes = [node(name, "Placeholder", dtype=name) for name in {row[0] for row in COMPARISONS}]
        path = self.graph(*nodes, cases=[{"feed": {name: fed}, "expect": {name: wanted}, **keys}
                                         for name, fed, wanted, keys, _ in COMPARISONS])
        failing = [f"FAIL graph.json:1: case {number}"
                   for number, row in enumerate(COMPARISONS, 1) if not row[-1]]
        for options in ([], ["--runner", WEIR]):
            lines = self.weir("test", path, *options, status=1).stdout.splitlines()
            self.assertEqual([line for line in lines if line.startswith("FAIL")], failing)

    def test_the_first_differing_element_is_named(self):
        case = {"feed": {"x": [[1, 2], [3, 4]]}, "expect": {"x": [[1, 2], [5, 6]]}}
        self.assertEqual(self.failure(BRANCH, case),
                         "x: element [1, 0] is 3, not 5 (2 of 4 differ)\n"
                         "  wanted float32[2,2] [[1, 2], [5, 6]]\n"
                         "  got    float32[2,2] [[1, 2], [3, 4]]")

    def test_a_dead_value_comes_with_its_cause(self):
        for nodes, feed, name, cause in [
            (BRANCH, {"x": 1, "p": False}, "^out",
             "Switch 'gate' did not take 'gate:true': its predicate 'p' was false"),
            (BRANCH, {**TAKEN, "gate:1": "dead"}, "out", "'gate:true' was fed dead"),
            (BRANCH, {"x": "dead", "p": True}, "join",
             "every input of Merge 'join' is, the first because 'x' was fed dead"),
            ([*LOOP, node("leak", "Exit", "step")], {"n": 0}, "leak",
             "Switch 'gate' did not take 'gate:true': its predicate 'more' was false"
             " in frame 'loop', iteration 0"),
        ]:
            lines = self.failure(nodes, {"feed": feed, "expect": {name: "live"}}).splitlines()
            self.assertEqual(lines[-1], f"{name} is dead because {cause}")

    def test_each_part_of_an_error_is_checked(self):
        for keys, words in [
            ({}, "wanted no error"),
            ({"error": {"code": "NotFound"}}, "wanted NotFound"),
            ({"error": {"node": "out"}}, "wanted an error at node 'out'"),
            ({"error": {"contains": "Inf"}}, "with the words: Inf"),
            ({"error": {}, "feed": TAKEN}, "the run did not fail"),
            ({"error": {}, "fired": {"gate": 0}}, "gate: fired 1 time, not 0"),
            ({"load_error": {}}, "the graph loads"),
        ]:
            self.assertIn(words, self.failure(BRANCH, {"feed": {"x": "nan", "p": True}, **keys}))
        self.assertIn("the graph does not load", self.failure([node("a", "Nope")], {"error": {}}))

    def test_what_cannot_be_checked_beside_an_error_is_refused(self):
        self.assertIn('in "fetch"', self.failure(BRANCH, {"error": {}, "expect": {"x": 1}}))
        self.assertIn("cannot both hold",
                      self.failure([node("a", "Nope")], {"load_error": {}, "fired": {"a": 1}}))

    def test_a_feed_that_cannot_be_read_passes_only_for_an_error_that_names_it(self):
        case = {"feed": {"x": "nann", "p": True}, "error": {"code": "InvalidArgument"}}
        self.assertIn("a feed cannot be read", self.failure(BRANCH, case))
        self.weir("test", self.graph(*BRANCH, cases=[{**case, "error": {"node": "x"}}]))

    def test_a_history_is_checked_in_every_entry_and_in_length(self):
        for wanted, words in [([1, 3, "dead"], "in entry 1 of its history, it is 2, not 3"),
                              ([1, 2], "has 3 entries, not 2; the first surplus one is dead"),
                              ([1, 2, "dead", 4], "the first missing one is int64 4")]:
            case = {"feed": {"n": 2}, "history": {"step": wanted}}
            self.assertIn(words, self.failure(LOOP, case))

    def test_steps_share_variables_and_cases_do_not(self):
        def steps(*totals):
            return {"steps": [{"expect": {"add": total}} for total in totals]}
        path = self.graph(node("v", "VariableV2", dtype="int32", shape=[]),
                          node("set", "Assign", "v", 0), node("add", "AssignAdd", "v", 1),
                          init=["set"], cases=[steps(1, 2), steps(1, 2, 4)])
        output = self.weir("test", path, status=1).stdout
        self.assertRegex(output, r"(?s)^FAIL graph.json:1: case 2, step 3\n.*1 passed, 1 failed\n$")

    def test_an_endless_loop_fails_and_the_rest_go_on(self):
        endless = {"n": 2**62}
        path = self.graph(*LOOP, cases=[
            {"feed": endless, "history": {"i": [0]}}, {"feed": endless, "error": {}},
            {"feed": endless, "error": {"code": "DeadlineExceeded"}}, {"feed": {"n": 1}}])
        output = self.weir("test", path, "--timeout", 0.3, status=1).stdout
        self.assertEqual(output.count("the run did not end"), 2)
        self.assertTrue(output.endswith("2 passed, 2 failed\n"))

    def test_ctrl_c_ends_it_without_a_verdict_on_the_case_in_hand(self):
        cases = [{"feed": {"n": 1}, "error": {}}, *[{"feed": {"n": 2**62}}] * 2]
        process = self.start("test", self.graph(*LOOP, cases=cases), "--timeout", 1000)
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        self.assertTrue(process.stdout.read().endswith("0 passed, 1 failed\n"))
        self.assertIn("interrupted", process.stderr.read())


class Files(CaseTest):
    def test_paths_are_relative_to_the_file_that_names_them(self):
        self.write("a/graph.json", {"nodes": BRANCH, "feed": {"p": True}})
        self.write("a/notes.json", "not JSON, and not a test")
        self.write("a/b/t.json", b"\xef\xbb\xbf" + json.dumps({
            "graph": "../graph.json", "feed": {"x": {"file": "x.npy"}},
            "cases": [{"expect": {"checked": {"file": "x.npy"}}}]}).encode())
        numpy.save(self.folder / "a/b/x.npy", numpy.float32([1, 2]))
        self.assertEqual(self.weir("test", ".").stdout, "1 passed, 0 failed\n")

    def test_finding_nothing_is_a_failure(self):
        self.graph(*BRANCH)
        self.assertIn("found no cases", self.weir("test", ".", status=1).stderr)
        self.assertIn("'nowhere'", self.weir("test", "nowhere", status=2).stderr)

    def test_a_named_file_without_cases_is_never_passed_over_in_silence(self):
        good = self.write("good.json", {"graph": self.graph(*BRANCH, feed=TAKEN), "cases": [{}]})
        self.assertIn("skipped graph.json", self.weir("test", good, "graph.json").stdout)
        slip = self.write("slip.json", {"graph": "graph.json", "case": [{}]})
        for paths in [good, slip], ["."]:
            self.assertIn('slip.json: the file\n  it has a "graph" key, but no "cases" key\n',
                          self.weir("test", *paths, status=1).stdout)

    def test_a_case_file_that_cannot_be_read_is_a_failure(self):
        for content, words in [
            ('{"cases": [{},]}', "trailing comma"),
            ('{"cases": []}'.encode("utf-16"), "UTF-16"),
            ('{"nodes": [], "cases": {}}', "expected a list"),
            ('{"graph": "g.json", "fetches": [], "cases": []}', "unknown key 'fetches'"),
            ('{"graph": "g.json", "cases": [{"load_error": {}}]}', "cannot read ./g.json"),
        ]:
            self.write("t.json", content)
            self.assertIn(words, self.weir("test", ".", status=1).stdout)

    def test_junit_keeps_any_name_as_text(self):
        path = self.graph(*BRANCH, feed=TAKEN, cases=[
            {"name": '<a & "b">\x1b\uffff', "error": {"contains": "]]>\x01"}}, {"name": "fine"}])
        self.assertNotIn("\x1b", self.weir("test", path, "--junit", "r.xml", status=1).stdout)
        suites = ElementTree.parse(self.folder / "r.xml").getroot()
        bad, good = suites.find("testsuite")
        self.assertEqual((suites.get("tests"), suites.get("failures"), len(good)), ("2", "1", 0))
        self.assertTrue(bad.get("name").startswith('<a & "b">'))
        self.assertIn("]]>", bad.find("failure").text)
        self.assertIn("is an input", self.weir("test", path, "--junit", path, status=1).stderr)


class Update(CaseTest):
    def updated(self, nodes, before, *options, status=0):
        """Returns the text of the case, having checked that what is around it has not changed."""
        head = f'\ufeff{{"nodes":\r\n{json.dumps(nodes)} ,\t"cases": [ '
        path = self.write("t.json", f"{head}{before} ]}}")
        self.weir("test", path, "--update", *options, status=status)
        text = (self.folder / path).read_bytes().decode()
        self.assertEqual((text[:len(head)], text[-3:]), (head, " ]}"))
        return text[len(head):-3]

    def test_only_what_fails_or_is_missing_is_written(self):
        feed = '{"feed": {"x": 1.50, "p": true}, '
        nan = '{"feed": {"x": NaN, "p": true}, '
        error = '"error": {"code": "InvalidArgument", "node": "checked"}'
        for before, after in [
            (feed + '"fetch": ["out", "gate:0"]}',
             feed + '"fetch": ["out", "gate:0"], "expect": {"out": -1.5, "gate:0": "dead"}}'),
            (feed + '"expect": {"x":1.500001,"out":null,"join":"live"}, "fired": {"out": 7}}',
             feed + '"expect": {"x":1.500001,"out":-1.5,"join":"live"}, "fired": {"out": 1}}'),
            (feed + '"expect": {"x": {"dtype": "int8", "values": 1}}}',
             feed + '"expect": {"x": {"dtype": "float32", "shape": [], "values": [1.5]}}}'),
            (feed + error + "}", feed + '"expect": {"join": -1.5}}'),
            (nan + '"fetch": ["out"]}', nan + '"fetch": ["out"], ' + error + "}"),
            (feed + '"steps": [{}, {"fetch": ["p"]}]}',
             feed + '"steps": [{"expect": {"join": -1.5}}, '
                    '{"fetch": ["p"], "expect": {"p": true}}]}'),
        ]:
            self.assertEqual(self.updated(BRANCH, before), after)
            self.assertEqual(self.updated(BRANCH, before, "--runner", WEIR), after)
            self.assertEqual(self.updated(BRANCH, after), after)

    def test_what_is_recorded_reads_back(self):
        nodes = [node("word", "Const", value={"values": "dead"}),
                 node("empty", "Const", value={"shape": [0, 3], "values": []}),
                 node("large", "Const", value={"dtype": "int64", "values": 2**62 + 1})]
        self.assertEqual(len(json.loads(self.updated(nodes, "{}"))["expect"]), 3)
        case = self.updated(LOOP, '{"feed": {"n": 2}, "history": {"step": []}}')
        self.assertEqual(json.loads(case)["history"], {"step": [1, 2, "dead"]})

    def test_a_slip_or_a_timeout_costs_no_expectation(self):
        for nodes, limit in [(LOOP[1:], 1), (LOOP, 0.5), (LOOP, 2**62)]:
            case = json.dumps({"feed": {"n": limit}, "expect": {"done": 1}})
            self.assertEqual(self.updated(nodes, case, "--timeout", 0.1, status=1), case)

    def test_no_error_takes_the_place_of_an_expectation_and_no_one_of_is_lost(self):
        large = [node("all", "Fill", [1000, 1000], 1.5)]
        for nodes, case in [
            (BRANCH, {"feed": {"x": "nan", "p": True}, "expect": {"out": 1}}),
            (BRANCH, {"feed": {"x": 1}, "error": {"node": "checked"}}),
            (BRANCH, {"feed": {"x": 1}}),
            (BRANCH, {"feed": TAKEN, "expect": {"out": {"one_of": [7, 8]}}}),
            (LOOP, {"feed": {"n": 1}, "expect": {"i": 1}}),
            (large, {}),
        ]:
            text = json.dumps(case)
            self.assertEqual(self.updated(nodes, text, "--max-memory", "1M", status=1), text)
            said = self.weir("test", "t.json", "--update", "--max-memory", "1M", status=1).stdout
            self.assertIn("not updated: ", said)

    def test_another_dtype_from_a_runner_is_recorded_with_it(self):
        answer = {"x": {"dtype": "float64", "shape": [], "values": [1]}}
        self.write("runner.sh", f"echo '{json.dumps({'outputs': answer})}'")
        case = self.updated(BRANCH, '{"expect": {"x": 1}}', "--runner", "sh runner.sh")
        self.assertEqual(json.loads(case), {"expect": answer})


class Coverage(CaseTest):
    def test_files_that_share_a_graph_add_up(self):
        self.graph(*BRANCH, cases=[{"feed": {"x": 1, "p": False}}])
        self.write("more/t.json", {"graph": "../graph.json",
                                   "cases": [{"feed": {"x": "nan", "p": True}, "error": {}}]})
        self.assertEqual(self.weir("test", ".", "--coverage").stdout.splitlines(), [
            "./graph.json:",
            "  Merge 'join' never passed on its input 1, 'out'",
            "covered: 2/2 Switch sides, 1/2 Merge inputs, 0/0 loop trip counts, 1/1 guard failures",
            "2 passed, 0 failed"])

    def test_what_lowering_adds_counts_only_if_a_run_takes_it(self):
        def coverage(*cases):
            path = self.graph(
                *BRANCH[:2], node("if", "If", "p", "x", "x", then_branch="f", else_branch="f"),
                functions={"f": {"inputs": ["a", "unused"], "outputs": ["a", "a"], "nodes": []}},
                feed=TAKEN, cases=cases)
            return self.weir("test", path, "--coverage").stdout
        self.assertNotIn("never", coverage({}, {"feed": {"p": False}}))
        self.assertIn("Switch 'if/switch_0' never took", coverage({}))
        self.assertIn("Merge 'if/done' never", coverage({"fetch": ["^if"]}))

    def test_a_loop_counts_its_trips_only_when_it_exits(self):
        counts = ["zero times", "just once", "more than once"]
        for limit, met in [("dead", None), (0, counts[0]), (1, counts[1]), (5, counts[2])]:
            path = self.graph(*LOOP, cases=[{"feed": {"n": limit}}])
            lines = self.weir("test", path, "--coverage").stdout.splitlines()
            self.assertEqual([line for line in lines if line.startswith("  loop")],
                             [f"  loop 'loop' never ran {it}" for it in counts if it != met])


class Runner(CaseTest):
    def test_it_gets_the_whole_request_with_dtypes(self):
        self.write("echo.py", "import json, sys\nprint(json.dumps({'error': {'code': 'Aborted', "
                   "'message': ' '.join([*sys.argv[1:], input()])}}))\nsys.exit(1)")
        heard = ('run a $b.json --batch - --stats --seed 7 {"feed": {"x": "dead", '
                 '"p": {"dtype": "bool", "shape": [], "values": [true]}}, "fetch": ["join"]}')
        path = self.write("a $b.json", {"nodes": BRANCH, "feed": TAKEN, "cases": [
            {"feed": {"x": "dead"}, "error": {"code": "Aborted", "contains": heard}}]})
        self.weir("test", path, "--seed", 7, "--runner", f"{sys.executable} echo.py")

    def test_a_breach_of_the_protocol_fails_the_case(self):
        answer = """echo '{"outputs": {"join": "live"}}'"""
        for script, words in [
            ("true", "gave 0 answers, not 1"),
            (f"{answer}; {answer}", "gave 2 answers, not 1"),
            (f"{answer}; exit 1", "status 1 after no error"),
            ("echo hello", "answer 1 cannot be read"),
            ("echo broken >&2; exit 9", "status 9\n  broken"),
            ("kill -KILL $$", "crashed with signal 9"),
        ]:
            self.write("runner.sh", script)
            self.assertIn(words, self.failure(BRANCH, {}, "--runner", "sh runner.sh"))
        self.write("runner.sh", "sleep 1000")
        self.assertIn("did not end in 0.1 s",
                      self.failure(BRANCH, {}, "--runner", "sh runner.sh", "--timeout", 0.1))

    def test_a_runner_that_never_ends_passes_for_an_endless_loop(self):
        path = self.graph(*LOOP, cases=[
            {"feed": {"n": 2**62}, "error": {"code": "DeadlineExceeded"}}])
        self.weir("test", path, "--runner", WEIR, "--timeout", 0.1)

    def test_what_it_cannot_show_is_said(self):
        path = self.graph(*LOOP, cases=[{"feed": {"n": 1}, "history": {"i": [9]}}])
        self.assertIn("went unchecked",
                      self.weir("test", path, "--runner", WEIR, "--junit", "r.xml").stdout)
        self.assertIsNotNone(ElementTree.parse(self.folder / "r.xml").find(".//skipped"))
        self.weir("test", path, "--runner", WEIR, "--coverage", status=2)

    def test_a_graph_that_does_not_load_answers_once(self):
        path = self.graph(node("a", "Nope"), cases=[{"steps": [{"load_error": {}}] * 2}])
        self.weir("test", path, "--runner", WEIR)
