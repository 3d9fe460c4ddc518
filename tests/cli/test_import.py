"""Reading GraphDefs in JSON, and TensorFlow.js models with their weight files."""

import base64
import struct

from support import WeirTest


def b64(data):
    return base64.b64encode(data).decode()


def proto(name, op, *inputs, **attrs):
    return {"name": name, "op": op, "input": list(inputs), "attr": attrs}


def shape(*sizes):
    return {"dim": [{"size": str(size)} if size else {} for size in sizes]}


def const(name, dtype, *sizes, **values):
    tensor = {"dtype": dtype, "tensorShape": shape(*sizes), **values}
    return proto(name, "Const", dtype={"type": dtype}, value={"tensor": tensor})


def weight(name, dtype, *sizes, **more):
    return {"name": name, "dtype": dtype, "shape": sizes, **more}


class ImportTest(WeirTest):
    def outputs(self, graph, *options):
        return self.weir_json("run", graph, "--plain", *options)["outputs"]

    def refusal(self, graph, *options, status=2):
        return self.weir_json("run", graph, *options, status=status)["error"]["message"]


class GraphDef(ImportTest):
    def graphdef(self, *nodes, **keys):
        return self.write("graph.json", {"node": nodes, **keys})

    def test_each_way_to_hold_a_tensor(self):
        rows = [
            ("DT_FLOAT", [3], {"floatVal": [1.5, "-Infinity"]}, [1.5, "-inf", "-inf"]),
            ("DT_FLOAT", [2], {"tensor_content": b64(struct.pack("<2f", 1, -2))}, [1, -2]),
            ("DT_DOUBLE", [2], {"doubleVal": [], "tensorContent": "", "intVal": None}, [0, 0]),
            ("DT_HALF", [], {"halfVal": [0x3E00]}, 1.5),
            ("DT_BFLOAT16", [], {"half_val": [0xBFC0]}, -1.5),
            ("DT_INT64", [2], {"int64_val": ["9007199254740993", 2]}, ["9007199254740993", 2]),
            (6, [2, 0], {}, [[], []]),
            ("DT_UINT8", [2], {"tensorContent": "-_8"}, [251, 255]),
            ("DT_BOOL", [2], {"tensorContent": b64(b"\0\7")}, [False, True]),
            ("DT_STRING", [3], {"stringVal": [[104, 105], b64(b"a\0b")]}, ["hi", "a\0b", "a\0b"]),
            ("DT_STRING", [2], {"tensorContent": b64(b"\1\x82\1a" + b"b" * 130)}, ["a", "b" * 130]),
        ]
        graph = self.graphdef(*[const(f"n{i}", dtype, *sizes, **values)
                                for i, (dtype, sizes, values, _) in enumerate(rows)])
        self.assertEqual(list(self.outputs(graph).values()), [row[-1] for row in rows])

    def test_a_malformed_node_is_refused_with_the_cause(self):
        for bad, words in [
                (const("n", "DT_FLOAT", 2, tensorContent="AAAA"), "but float32 [2] takes 8"),
                (const("n", "DT_FLOAT", 1, tensorContent="A A="), "expected base64"),
                (const("n", "DT_FLOAT", 1, intVal=[1]), 'belong in "floatVal"'),
                (const("n", "DT_INT8", intVal=[200]), "200"),
                (const("n", "DT_FLOAT", -1), "a known shape"),
                (const("n", "DT_FLOAT", 2**40, 2**40), "too large"),
                (const("n", "DT_FLOAT", *[1] * 17), "16"),
                (const("n", "DT_STRING", 1, tensorContent=b64(b"\5ab")), "does not hold 1 strings"),
                (const("n", "float32"), 'such as "DT_FLOAT"'),
                (proto("n", "Placeholder", shape=[2]), 'with the key "shape"'),
                ({"name": "n", "op": "Neg", "inputs": ["x"]}, "did you mean 'input'"),
                ({"name": "n"}, '"op": expected a string')]:
            with self.subTest(words):
                error = self.weir_json("run", self.graphdef(bad), status=2)["error"]
                self.assertIn(words, error["message"])
                self.assertEqual(error["node"], "n")

    def test_an_empty_placeholder_shape_meant_any_in_old_versions(self):
        x = proto("x", "Placeholder", dtype={"type": "DT_FLOAT"}, shape={"shape": {}})
        old = self.graphdef(x, versions={"producer": 21})
        self.assertEqual(self.outputs(old, "--feed", "x=[1, 2]"), {"x": [1, 2]})
        new = self.graphdef(x, versions={"producer": 22})
        self.assertIn("shape", self.refusal(new, "--feed", "x=[1, 2]", status=1))

    def test_a_function_gives_results_in_the_order_of_its_signature_and_runs_its_guards(self):
        function = {
            "node_def": [proto("n", "Neg", "a", T={"placeholder": "T"}),
                         proto("guard", "CheckNumerics", "a", message={"s": b64(b"bad a")})],
            "ret": {"same": "a", "negated": "n:y:0"}, "control_ret": {"g": "guard"},
            "signature": {"name": "f", "input_arg": [{"name": "a", "type_attr": "T"}],
                          "output_arg": [{"name": "negated"}, {"name": "same"}]}}
        graph = self.graphdef(proto("x", "Placeholder", dtype={"type": "DT_FLOAT"}),
                              proto("call", "f", "x"), library={"function": [function]})
        self.assertEqual(self.outputs(graph, "--feed", "x=2"), {"call": -2, "call:1": 2})
        self.assertIn("bad a", self.refusal(graph, "--feed", "x=NaN", status=1))

    def test_what_weir_lacks_matters_only_to_a_run_that_needs_it(self):
        wide = {"type": "DT_UINT32"}
        graph = self.graphdef(
            const("one", "DT_FLOAT", floatVal=[1]), const("z", "DT_COMPLEX64", scomplexVal=[1, 2]),
            proto("size", "ComplexAbs", "z"), proto("sum", "AddV2", "one", "size"),
            proto("save", "SaveV2", "sum"), const("u", "DT_UINT32"),
            proto("enter", "Enter", "u", T=wide, frame_name={"s": b64(b"f")}),
            proto("merge", "RefMerge", "enter", "next", T=wide),
            proto("next", "RefNextIteration", "merge", T=wide))
        self.assertEqual(self.outputs(graph, "--fetch", "one"), {"one": 1})
        self.assertEqual(self.outputs(graph, "--fetch", "sum", "--feed", "size=2"), {"sum": 3})
        message = self.weir_json("run", graph, "--fetch", "save", status=None)["error"]["message"]
        self.assertIn("Const on complex64 (node 'z'), ComplexAbs (node 'size'), SaveV2", message)

    def test_other_model_files_are_told_how_to_become_json(self):
        for content, words in [
                (b"\n\x09\n\x01x\x12\x04NoOp", "GraphDef.FromString"),
                ('# A comment\nnode {\n  name: "x"\n}', "text_format.Parse"),
                (b"\x08\x01\x12\x00", "a SavedModel"),
                ("saved_model_schema_version: 1", "a SavedModel"),
                ({"metaInfoDef": {}, "graphDef": {"node": []}}, "a MetaGraph"),
                (b"\x89HDF\r\n\x1a\n\0", "a Keras model"),
                (b"PK\3\4\0", "a Keras model"),
                ({"module": "keras", "class_name": "Sequential"}, "a Keras model"),
                (b"\x1c\0\0\0TFL3\0\0", "TensorFlow Lite"),
                ({"modelTopology": {"model_config": {}}}, "tfjs_graph_model")]:
            with self.subTest(words):
                self.assertIn(words, self.refusal(self.write("model", content)))


class TensorFlowJs(ImportTest):
    def model(self, nodes, weights, paths, **keys):
        return self.write("model/model.json", {
            "modelTopology": {"node": nodes},
            "weightsManifest": [{"paths": paths, "weights": weights}], **keys})

    def one_float(self, *paths):
        return self.model([const("w", "DT_FLOAT")], [weight("w", "float32")], paths)

    def test_weights_of_each_kind_cross_from_shard_to_shard(self):
        def scaled(dtype):
            return {"quantization": {"dtype": dtype, "min": -1, "scale": 0.4}}
        rows = [
            ("DT_FLOAT", "float32", {}, struct.pack("<2f", 1.5, -2), [1.5, -2]),
            ("DT_INT64", "int32", {}, struct.pack("<2i", -7, 8), [-7, 8]),
            ("DT_BOOL", "bool", {}, b"\2\0", [True, False]),
            ("DT_COMPLEX64", "complex64", {}, bytes(16), None),
            ("DT_STRING", "string", {}, b"\2\0\0\0hi\0\0\0\0", ["hi", ""]),
            ("DT_FLOAT", "float32", {"quantization": {"dtype": "float16"}},
             struct.pack("<2e", 0.5, -3), [0.5, -3]),
            ("DT_FLOAT", "float32", scaled("uint8"), b"\0\xff", [-1, 101]),
            ("DT_INT32", "int32", scaled("uint16"), struct.pack("<2H", 4, 65535), [1, 26213])]
        data = b"".join(row[3] for row in rows)
        paths = [f"shards/{at}.bin" for at in range(0, len(data), 5)]
        for number, path in enumerate(paths):
            self.write(f"model/{path}", data[5 * number:][:5])
        wanted = {f"w{i}:0": row[4] for i, row in enumerate(rows) if row[4]}
        signature = {"outputs": {f"to {name}": {"name": name} for name in wanted}}
        for keys in {"signature": signature}, {"userDefinedMetadata": {"signature": signature}}:
            model = self.model([const(f"w{i}", row[0], 2) for i, row in enumerate(rows)],
                               [weight(f"w{i}", row[1], 2, **row[2]) for i, row in enumerate(rows)],
                               paths, **keys)
            self.assertEqual(self.outputs(model), wanted)

    def test_weights_that_do_not_match_the_manifest_are_refused(self):
        self.assertIn("cannot read model/w.bin", self.refusal(self.one_float("w.bin")))
        for size, words in (3, "fewer bytes"), (5, "more bytes"):
            self.write("model/w.bin", bytes(size))
            self.assertIn(words, self.refusal(self.one_float("w.bin")))
        self.assertIn("no weight named 'w'", self.refusal(self.model([const("w", 1)], [], [])))
        self.write("model/w.bin", bytes(4))
        longer = self.model([const("w", "DT_FLOAT", 2)], [weight("w", "float32")], ["w.bin"])
        self.assertIn("the shape [2], but its weight has []", self.refusal(longer))

    def test_weight_files_must_lie_in_the_folder_of_the_model(self):
        for path in "model2/w.bin", "model/inner/w.bin":
            self.write(path, struct.pack("<f", 3))
        for link, target in [("model/out.bin", "../model2/w.bin"), ("model/away", "../model2"),
                             ("model/in.bin", "inner/w.bin"), ("alias", "model")]:
            (self.folder / link).symlink_to(target)
        for path in "../model2/w.bin", "out.bin", "away/w.bin", str(self.folder / "model2/w.bin"):
            self.assertIn("the model's folder", self.refusal(self.one_float(path)))
        self.assertIn("not a regular file", self.refusal(self.one_float("inner")))
        self.one_float("in.bin")
        self.assertEqual(self.outputs("alias/model.json"), {"w": 3})

    def test_a_weight_file_is_not_overwritten_by_accident(self):
        shard = self.write("model/w.bin", bytes(4))
        self.weir("convert", self.one_float("w.bin"), "-o", shard, status=2)
        self.assertEqual((self.folder / shard).read_bytes(), bytes(4))

    def test_weights_load_in_less_than_twice_their_size(self):
        count = 5_000_000
        self.write("model/w.bin", bytes(4 * count))
        model = self.model([const("w", "DT_FLOAT", count), proto("size", "Size", "w")],
                           [weight("w", "float32", count)], ["w.bin"])
        self.assertEqual(self.outputs(model, "--max-memory", 8 * count), {"size": count})
