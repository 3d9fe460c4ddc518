"""weir dot, judged by what Graphviz makes of it."""

import json
import subprocess
from xml.etree import ElementTree

from support import ROOT, WeirTest, counting_loop, node

LESSONS = ROOT / "examples/lessons"


class Dot(WeirTest):
    def render(self, form, *arguments, **options):
        done = subprocess.run(["dot", f"-T{form}"], input=self.weir("dot", *arguments, **options)
                              .stdout, capture_output=True, encoding="utf-8", check=True)
        self.assertEqual(done.stderr, "")
        return done.stdout

    def boxes(self, *arguments, **options):
        """The lines of text in each node, by the first."""
        svg = ElementTree.fromstring(self.render("svg", *arguments, **options))
        texts = [[text.text.replace("\xa0", " ") for text in group.findall("{*}text")]
                 for group in svg.findall(".//{*}g[@class='node']")]
        return {lines[0]: lines[1:] for lines in texts}

    def frames(self, *arguments):
        objects = json.loads(self.render("json0", *arguments))["objects"]
        return {box["label"]: {objects[i]["label"][1:].split("\\n")[0] for i in box["nodes"]}
                for box in objects if "nodes" in box}

    def test_a_switch_has_marked_ports_and_control_edges_are_dashed(self):
        path = LESSONS / "04-control-edges.json"
        self.assertEqual(self.boxes(path)["gate"], ["Switch", "false", "true"])
        edges = json.loads(self.render("json0", path))["edges"]
        self.assertCountEqual([(edge.get("tailport"), edge["style"]) for edge in edges
                               if edge["tail"] == 1],
                              [("p1:s", "solid"), ("p0:s", "dashed"), ("s", "dashed")])

    def test_frames_are_nested_boxes(self):
        inner = {"j", "small", "fork", "twice", "again", "out"}
        self.assertEqual(self.frames(LESSONS / "07-nested-frames.json"), {
            "frame inner": inner,
            "frame outer": inner | {"i", "more", "gate", "done", "in", "step", "next"}})

    def test_a_graph_whose_frames_are_wrong_is_still_drawn(self):
        graph = self.graph(node("limit", "Const", value=3), *counting_loop("limit"))
        self.assertIn("more", self.frames(graph)["frame loop"])
        self.assertIn("different frames", self.weir("dot", graph, "--run", status=1).stderr)

    def test_a_run_is_told_in_words_as_well_as_colours(self):
        boxes = self.boxes(LESSONS / "02-switch-and-merge.json", "--feed", "x=-8")
        self.assertEqual([boxes[name][1] for name in ("x", "half", "root")],
                         ["fed", "live", "dead"])
        self.assertEqual(self.boxes(LESSONS / "06-loop.json", "--run")["more"][1],
                         "live, ran 3 times")
        boxes = self.boxes(LESSONS / "05-guards.json", "--run", status=1)
        self.assertEqual([boxes[name][1] for name in ("guard", "root", "careless")],
                         ["failed", "not reached", "not needed"])

    def test_stalled_means_what_it_does_to_why(self):
        lesson = json.loads((LESSONS / "11-stall.json").read_text())
        graph = self.graph(*lesson["nodes"], node("after", "Neg", "done"), feed={"n": 2})
        boxes = self.boxes(graph, "--run", status=1)
        stalled = {name for name, lines in boxes.items() if lines[1].startswith("stalled")}
        self.assertEqual(stalled, {"more", "gate", "done", "step", "next", "after"})
        for name in stalled:
            self.assertIn(f"'{name}' is stalled", self.weir("why", graph, name, status=1).stdout)

    def test_what_init_needs_is_not_called_needless(self):
        boxes = self.boxes(self.graph(
            node("v", "VarHandleOp", dtype="float32", shape=[]), node("one", "Const", value=1),
            node("set", "AssignVariableOp", "v", "one"), node("spare", "Neg", "one"),
            node("read", "ReadVariableOp", "v"), init=["set"], fetch=["read"]), "--run")
        self.assertEqual([boxes[name][1] for name in ("v", "one", "set", "spare")],
                         ["live", "init", "init", "not needed"])

    def test_text_does_not_pass_for_a_picture(self):
        said = self.weir("dot", LESSONS / "06-loop.json", "-o", "x.svg", status=2).stderr
        self.assertIn("| dot -Tsvg -o x.svg", said)
        self.weir("dot", LESSONS / "06-loop.json", "-o", "svg.dot")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["svg.dot"])

    def test_fetch_narrows_the_picture(self):
        self.assertEqual(set(self.boxes(LESSONS / "01-firing.json", "--fetch", "sum")),
                         {"a", "b", "sum"})

    def test_names_stay_text(self):
        names = ['"]; evil [label="', "a\\", "\\N \\G \\l", "{a|<p0>b}", "&amp; &#60;", "<b>x</b>",
                 "ñ 图", "node", "a  b"]
        graph = self.graph(*(node(name, "NoOp") for name in [*names, "a\nb\x1b", "x" * 10**5]))
        self.assertEqual(set(self.boxes(graph)), {*names, "a\\nb\\x1b", "…" + "x" * 32})
        loop = counting_loop(1)
        loop[0]["attrs"]["frame_name"] = '"} \\N <&'
        self.assertIn(">frame &quot;} \\N &lt;&amp;<", self.render("svg", self.graph(*loop)))

    def test_a_long_chain_listed_backwards(self):
        chain = [node(f"n{i}", "Neg", f"n{i + 1}") for i in range(10**5)]
        text = self.weir("dot", self.graph(*chain, node("n100000", "Const", value=1))).stdout
        self.assertEqual(text.count(" -> "), 10**5)

    def test_the_graph_is_not_overwritten(self):
        graph = self.graph(node("a", "NoOp"))
        self.assertIn("is an input", self.weir("dot", graph, "-o", graph, status=2).stderr)
