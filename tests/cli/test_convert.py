"""`weir convert`: what it writes, and that every conformance graph survives it."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from support import ROOT, WeirTest, counting_loop, node

SUITES = [ROOT / "tests/cases", ROOT.parent / "shared/cases"]


def anchored(feed, folder):
    return {name: {**value, "file": str(folder / value["file"])}
            if isinstance(value, dict) and "file" in value else value
            for name, value in feed.items()}


def batch_of(case, document, folder):
    """The runs of a case, as the lines of a batch."""
    lines = []
    for step in case.get("steps", [case]):
        layers = [part.get("feed", {}) for part in (document, case, step)]
        feed = {name.removesuffix(":0"): value for layer in layers for name, value in layer.items()}
        fetch = list(dict.fromkeys([*step.get("fetch", []), *step.get("expect", {})]))
        lines.append(json.dumps({"feed": anchored(feed, folder), "fetch": fetch}))
    return "\n".join(lines)


def conformance_graphs():
    """Gives each graph that is meant to load, with one batch of its cases that have one answer."""
    for path in sorted(path for suite in SUITES for path in suite.rglob("*.json")):
        document = json.loads(path.read_text("utf-8"))
        cases = document.get("cases", []) if isinstance(document, dict) else []
        cases = [case for case in cases if not re.search('"(one_of|load_error)"', json.dumps(case))]
        if cases:
            yield (path.parent / document.get("graph", path.name),
                   "\n".join(batch_of(case, document, path.parent) for case in cases))


class Conversion(WeirTest):
    def convert(self, source, form, target):
        self.weir("convert", source, "--to", form, "-o", target)
        return target

    def text(self, name):
        return (self.folder / name).read_text("utf-8")

    def exported(self, *nodes, **keys):
        text = self.weir("convert", self.graph(*nodes, **keys), "--to", "graphdef").stdout
        return {made["name"]: made for made in json.loads(text)["node"]}

    def answers(self, graph, batch):
        """Outputs and firing counts, or the code of an error and the node that it blames."""
        done = self.weir("run", graph, "--batch", "-", "--stats", "--threads", 1, input=batch,
                         status=None)
        return [(result["error"]["code"], result["error"].get("node")) if "error" in result else
                (result["outputs"], {name: count for name, count in result["fired"].items()
                                     if not name.startswith("weir.")})
                for result in map(json.loads, done.stdout.splitlines())]

    def differences(self, number, graph, batch):
        native = self.convert(graph, "weir", f"{number}.json")
        graphdef = self.convert(graph, "graphdef", f"{number}.graphdef.json")
        back = self.convert(graphdef, "weir", f"{number}.back.json")
        found = []
        if self.weir("convert", native).stdout != self.text(native):
            found.append(f"{graph}: the native form changes when converted again")
        wanted = self.answers(graph, batch)
        self.assertEqual(len(wanted), len(batch.splitlines()), graph)
        for form in native, graphdef, back:
            if (got := self.answers(form, batch)) != wanted:
                found.append(f"{graph} as {form}: {got} != {wanted}")
        return found

    def test_every_conformance_graph_gives_the_same_answers_in_either_form(self):
        graphs = [(number, *pair) for number, pair in enumerate(conformance_graphs())]
        self.assertGreater(len(graphs), 100)
        with ThreadPoolExecutor(4) as pool:
            found = sum(pool.map(lambda job: self.differences(*job), graphs), [])
        self.assertFalse(found, "\n".join(line[:500] for line in found))

    def test_the_native_form_has_a_node_a_line_with_its_dtypes_and_no_defaults(self):
        graph = self.graph(node("x", "Placeholder", dtype="int32", shape=[None]),
                           node("gate", "Switch", "x", True),
                           node("sum", "Sum", "gate:1", "^gate:output_true", keep_dims=False))
        self.assertEqual(self.weir("convert", graph).stdout.splitlines(), [
            '{',
            '  "nodes": [',
            '    {"name": "x", "op": "Placeholder", "attrs": {"dtype": "int32", "shape": [null]}},',
            '    {"name": "gate", "op": "Switch", '
            '"inputs": ["x", {"dtype": "bool", "values": true}], "attrs": {"T": "int32"}},',
            '    {"name": "sum", "op": "Sum", "inputs": ["gate:true", "^gate:true"], '
            '"attrs": {"T": "int32", "Tidx": "int32"}}',
            '  ],',
            '  "fetch": ["sum"]',
            '}'])

    def test_all_that_was_written_comes_back_from_a_graphdef(self):
        names = ["größe", "two words", "_hidden", "weir.init", "weir.name/a.41", 'a"b\\', "a>b"]
        graph = self.graph(
            *[{**node(name, "Const", value=1, _colour={"rgb": [1, 2]}), "doc": "ü\n"}
              for name in names],
            node("sum", "AddN", *names, "^größe"),
            doc="About it.", init=["größe"], effects=["_hidden"], fetch=["sum", "^two words"],
            feed={"größe": [1, "nan"], "a>b": "dead"}, cases=[{"name": "é", "expect": {"sum": 7}}])
        export = self.convert(graph, "graphdef", "export.json")
        for made in json.loads(self.text(export))["node"]:
            self.assertTrue(re.fullmatch(r"[A-Za-z0-9.][\w./>-]*", made["name"], re.ASCII), made)
        native = self.weir("convert", graph).stdout
        self.assertEqual(self.weir("convert", export).stdout, native)
        self.assertEqual(json.loads(native).keys(), json.loads(self.text(graph)).keys())

    def test_values_are_exact_in_either_form(self):
        values = [("float32", [3.4028235e38, 1e-45, -0.0, "nan", "-inf"]), ("float32", -0.0),
                  ("float32", "inf"), ("float64", 0.1), ("float16", -0.333), ("bfloat16", [1, 3]),
                  ("int64", "-9223372036854775808"), ("int64", ["9007199254740993", 1]),
                  ("int8", [-128] * 20), ("uint8", 255), ("bool", [[True], [False]]),
                  ("int16", [[], []]), ("string", ["", "a\0b", "dead", "é"]), ("string", "nan")]
        graph = self.graph(*[node(f"n{i}", "Identity", {"dtype": dtype, "values": value})
                             for i, (dtype, value) in enumerate(values)])
        for form in "weir", "graphdef":
            self.assertEqual(self.weir("run", self.convert(graph, form, form), "--json").stdout,
                             self.weir("run", graph, "--json").stdout)

    def test_an_immediate_waits_for_its_frame_only_inside_a_loop(self):
        made = self.exported(*counting_loop(3), node("after", "Add", "done", 1))
        self.assertEqual(made["weir.input_1/step"]["input"], ["^gate"])
        self.assertNotIn("input", made["weir.input_0/enter"])
        self.assertNotIn("input", made["weir.input_1/after"])

    def test_what_tensorflow_refuses_is_spelt_another_way(self):
        made = self.exported(
            node("i", "Const", value=1, dtype="int32"), node("gate", "Switch", 1.0, True),
            node("whole", "CheckNumerics", "i"), node("finite", "IsFinite", "i"),
            node("real", "CheckNumerics", "^gate:true", 1.0), node("bare", "Assert", "finite"))
        self.assertEqual(made["whole"]["op"], "Identity")
        self.assertEqual((made["finite"]["op"], made["finite"]["input"]), ("Equal", ["i", "i"]))
        self.assertEqual(made["real"]["input"], ["weir.input_0/real", "^weir.pivot_1/gate"])
        self.assertEqual(made["real"]["attr"]["message"], {"s": "cmVhbA=="})
        self.assertEqual(made["bare"]["input"], ["finite", "finite"])

    def test_what_cannot_be_written_is_refused_and_leaves_no_file(self):
        binary = {"value": {"tensor": {"dtype": "DT_STRING", "stringVal": ["/w=="]}}}
        for nodes, words in [
                ([{"name": "a", "op": "SaveV2"}, {"name": "b", "op": "Conv2D"}],
                 "SaveV2 (node 'a'), Conv2D (node 'b')"),
                ([{"name": "c", "op": "Const", "attr": binary}], "not UTF-8")]:
            graph = self.write("in.json", {"node": nodes})
            done = self.weir("convert", graph, "-o", "out", status=1)
            self.assertIn(words, done.stderr)
            self.assertFalse((self.folder / "out").exists())

    def test_variables_mean_the_same_to_tensorflow(self):
        made = self.exported(
            node("h", "VarHandleOp", dtype="float32"), node("v", "VariableV2"),
            node("first", "Assign", "v", [1, 2]), node("later", "Assign", "v", [3, 4]),
            init=["first"])
        self.assertEqual(made["h"]["attr"]["shared_name"], {"s": "aA=="})
        self.assertEqual([made[name]["attr"]["validate_shape"]["b"] for name in ("first", "later")],
                         [False, True])
