"""Usage: seeds.py WEIR FOLDER

Makes each fuzz target's seeds from the project's cases and examples, and a dictionary of their
words. targets.c says what an input is.
"""

import hashlib
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy

ROOT = Path(__file__).resolve().parents[2]
WEIR, FOLDER = sys.argv[1], Path(sys.argv[2])
LARGEST = 40000  # Larger seeds are slow, and hold little that is new.
kinds = set()
words = {"NaN", "-Infinity", "\\u0000", "\\ud83d\\ude00", "1e999", "9223372036854775808", "True",
         "False", "<f2", ">i8", "|b1", "<U1", "|S1", "|V2", "<u8", "(0, 2)"}


def encode(part):
    return part if isinstance(part, bytes) else json.dumps(part, separators=(",", ":")).encode()


def add(target, *parts):
    seed = b"\0".join(map(encode, parts))
    words.update(word.decode() for word in re.findall(rb'"(\w{1,24})":', seed))
    if len(seed) <= LARGEST:
        (FOLDER / target).mkdir(parents=True, exist_ok=True)
        (FOLDER / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def npy(array):
    stream = io.BytesIO()
    numpy.save(stream, array)
    return stream.getvalue()


def add_lone_nodes(nodes, feed):
    """Each node that takes only feeds, with their values in place: the quickest way to a kernel."""
    values = {node["name"]: {"dtype": node.get("attrs", {}).get("dtype", "float32"), **value}
              for node in nodes if node.get("op") == "Placeholder" and node["name"] in feed
              for given in [feed[node["name"]]]
              for value in [given if isinstance(given, dict) else {"values": given}]}
    for node in nodes:
        inputs = [values.get(one) if isinstance(one, str) else one
                  for one in node.get("inputs", [])]
        kind = node.get("op"), len(inputs), *node.get("attrs", {})
        if inputs and None not in inputs and kind not in kinds:
            kinds.add(kind)
            add("graph", [{**node, "inputs": inputs}])


def add_native(document, steps):
    graph = {key: value for key, value in document.items() if key not in ("doc", "cases")}
    for step in steps:
        add_lone_nodes(graph.get("nodes", []), step.get("feed", {}))
    for step in steps[:2]:
        line = {"feed": {**graph.get("feed", {}), **step.get("feed", {})},
                "fetch": list(step.get("expect", graph.get("fetch", [])))}
        add("batch", {**line, "id": 1}, graph)
        if step is not steps[0]:
            continue
        add("graph", {**graph, **line}, npy(numpy.arange(2, dtype="int32")))
        converted = subprocess.run([WEIR, "convert", "-", "--to", "graphdef"],
                                   input=encode({**graph, **line}), capture_output=True)
        if not converted.returncode:
            add("graphdef", json.loads(converted.stdout))


def add_model(model, folder):
    group, = model["weightsManifest"]
    weights = b"".join((folder / name).read_bytes() for name in group["paths"])
    group["paths"] = ["tail"]
    add("tfjs", model, weights)
    # Each weight alone, since a change to a whole model seldom lands on one.
    for weight in group["weights"]:
        nodes = [node for node in model["modelTopology"]["node"] if node["name"] == weight["name"]]
        stored = weight.get("quantization", weight)["dtype"]
        size = int(numpy.prod(weight["shape"])) * numpy.dtype(stored).itemsize
        add("tfjs", {"modelTopology": {"node": nodes},
                     "signature": {"outputs": {"y": {"name": weight["name"] + ":0"}}},
                     "weightsManifest": [{"paths": ["tail"], "weights": [weight]}]}, weights[:size])


def add_file(path):
    document = json.loads(path.read_bytes())
    cases = document.get("cases", [])
    steps = [step for case in cases for step in case.get("steps", [case])]
    if "modelTopology" in document:
        add_model(document, path.parent)
    elif "node" in document:
        add("graphdef", document)
    elif "graph" in document:
        add("cases", {**document, "graph": "tail"}, (path.parent / document["graph"]).read_bytes())
    else:
        add_native(document, steps or [{}])
        answer = {"outputs": steps[0].get("expect", {}), "fired": {}} if steps else {}
        add("cases", {**document, "cases": cases[:3]}, answer)


for found in sorted([*ROOT.glob("tests/cases/**/*.json"), *ROOT.glob("examples/**/*.json")]):
    add_file(found)
for dtype in "? i1 u1 >i2 u2 i4 u4 i8 >u8 f2 >f4 f4 f8 S3 U2 >U2".split():
    values = numpy.arange(6).reshape(2, 3).astype(dtype)
    for sample in values, values.T, values[:0], values[1, 2]:
        add("npy", npy(sample))
for dtype, values in ("string", b"\1\0\0\0a"), ("bool", b"\2"), ("float32", b"\1"):
    weight = {"name": "w", "dtype": dtype, "shape": [1]}
    if dtype == "float32":
        weight["quantization"] = {"dtype": "uint8", "min": -1, "scale": 0.5}
    kind = {"type": "DT_" + dtype.upper().rstrip("32")}
    const = {"name": "w", "op": "Const", "attr": {"dtype": kind, "value": {"tensor": {}}}}
    add("tfjs", {"modelTopology": {"node": [const]},
                 "weightsManifest": [{"paths": ["tail"], "weights": [weight]}]}, values)
(FOLDER / "dictionary").write_text("".join(json.dumps(word) + "\n" for word in sorted(words)))
