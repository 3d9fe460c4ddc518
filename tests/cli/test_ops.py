"""weir ops, and the files that are generated from it."""

import json

import jsonschema

from support import ROOT, WeirTest, node


class Ops(WeirTest):
    def test_one_op_is_described_under_either_name(self):
        text = self.weir("ops", "SwitchCond").stdout
        self.assertIn("Switch(data: T, pred: bool) -> output_false: T, output_true: T", text)
        self.assertIn("- frame_name (string), required\n- is_constant (bool), default false",
                      self.weir("ops", "Enter").stdout)
        self.assertIn("did you mean 'Merge'", self.weir("ops", "merge", status=2).stderr)

    def test_the_committed_copies_are_fresh(self):
        for option, path in (("--markdown", "docs/ops.md"), ("--schema", "docs/graph.schema.json")):
            self.assertTrue(self.weir("ops", option).stdout == (ROOT / path).read_text(),
                            f"{path} is stale; run tools/dev generate")


class Schema(WeirTest):
    def setUp(self):
        super().setUp()
        schema = json.loads(self.weir("ops", "--schema").stdout)
        jsonschema.Draft7Validator.check_schema(schema)
        self.validator = jsonschema.Draft7Validator(schema)

    def test_it_takes_the_examples(self):
        paths = [*ROOT.glob("examples/*.json"), *ROOT.glob("examples/lessons/*.json")]
        self.assertTrue(paths)
        for path in paths:
            with self.subTest(path.name):
                self.validator.validate(json.loads(path.read_text()))

    def test_it_agrees_with_the_loader(self):
        good = [node("a", "Cast", 1, dtype="half"), node("a", "Assert", True, message="m"),
                node("a", "SwitchCond", 1, True, T="DT_FLOAT", _note=1),
                node("a", "Const", value={"shape": [2], "values": [1, "nan"]})]
        bad = [node("a", "Nope"), node("a:b", "NoOp"), node("^a", "NoOp"), {"op": "NoOp"},
               node("a", "NoOp", colour=1), node("a", "Enter", 1, frame_name=3),
               node("a", "Log", 1, T="bool"), node("a", "Const", value={"value": 1}),
               node("a", "Placeholder", shape="big"), {**node("a", "NoOp"), "input": []}]
        for one in good + bad:
            with self.subTest(one):
                self.assertEqual(self.validator.is_valid([one]), one in good)
                self.weir("run", self.graph(one), status=0 if one in good else 2)
        self.assertFalse(self.validator.is_valid({"nodes": [], "fetches": []}))
