"""Times what lies round the kernels: batches, printing, reading .npy, and filling containers."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from display import duration, print_markdown

REQUESTS, PRINTED, READ_SIDE, LENGTHS = 200_000, 1_000_000, 4096, (10_000, 100_000)

Timing = tuple[str, int, float]  # What was done, to how many items, in how many nanoseconds.


def typical(times: Sequence[float], best: bool) -> float:
    return min(times) if best else statistics.median(times)


@dataclass
class Weir:
    """The program, on the graph.json in a folder."""

    args: argparse.Namespace  # The sweep's.
    folder: Path

    def call(self, verb: str, *options: str) -> float:
        """Returns the process's nanoseconds, and leaves what it printed for `said`."""
        command = [self.args.weir.resolve(), verb, "graph.json", f"--threads={self.args.threads}"]
        with open(self.folder / "said", "wb") as out:
            start = time.perf_counter_ns()
            if subprocess.run([*command, *options], cwd=self.folder, stdout=out).returncode:
                graph = (self.folder / "graph.json").read_text()
                sys.exit(f"weir {verb} failed on {graph}: {Path(out.name).read_text()}")
            return time.perf_counter_ns() - start

    def said(self) -> list[Any]:
        return [json.loads(line) for line in (self.folder / "said").read_text().splitlines()]

    def bench(self, runs: int) -> float:
        self.call("bench", "--json", f"--runs={runs}")
        return float(self.said()[0]["min_ns" if self.args.best else "median_ns"])

    def run(self, nodes: list[dict[str, Any]], want: Any, *options: str) -> float:
        """Times whole processes, whose replies must have `want` as their outputs named out."""
        (self.folder / "graph.json").write_text(json.dumps({"nodes": nodes, "fetch": ["out"]}))
        times = [self.call("run", "--plain", *options) for _ in range(3)]
        got = [reply["outputs"]["out"] for reply in self.said()]
        if not np.array_equal(np.array(got, np.float32), want):
            sys.exit(f"weir gave a wrong answer on {json.dumps(nodes)}")
        return typical(times, self.args.best)


def node(name: str, op: str, *inputs: Any, **attrs: Any) -> dict[str, Any]:
    return {"name": name, "op": op, "inputs": inputs, "attrs": attrs}


FED = node("x", "Placeholder", dtype="float32")


def batch(weir: Weir) -> Iterator[Timing]:
    rows = np.arange(4 * REQUESTS).reshape(-1, 4) / 4
    lines = (json.dumps({"feed": {"x": row}}) + "\n" for row in rows.tolist())
    (weir.folder / "requests").write_text("".join(lines))
    nodes = [FED, node("y", "Mul", "x", 2), node("out", "CheckNumerics", "y")]
    yield "`--batch`, requests of 4 floats", REQUESTS, weir.run(nodes, 2 * rows, "--batch=requests")


def printing(weir: Weir) -> Iterator[Timing]:
    x = np.random.default_rng(0).standard_normal(PRINTED, np.float32)
    np.save(weir.folder / "x", x)
    nodes = [FED, node("out", "Identity", "x")]
    yield "Printing float32 as JSON", PRINTED, weir.run(nodes, [x], "--feed=x=@x.npy")


def reading(weir: Weir) -> Iterator[Timing]:
    x = np.random.default_rng(0).random((READ_SIDE, READ_SIDE), np.float32)
    forms = {"float32": x, "float64 as float32": x.astype(float), "Fortran order": x.T}
    for form, stored in forms.items():
        np.save(weir.folder / "x", stored)
        nodes = [FED, node("out", "Max", "x", 0)]
        nanoseconds = weir.run(nodes, [stored.max(0)], "--feed=x=@x.npy")
        yield f"Reading `.npy` and reducing it, {form}", x.size, nanoseconds


def filling_loop(length: int) -> list[dict[str, Any]]:
    """Carries `empty` round as `so_far` and `more`, to give `full`. The item is `item`."""
    nodes = [node("zero", "Const", dtype="int32", value=0)]
    for name, start, following in (("i", "zero", "i+1"), ("so_far", "empty", "more")):
        nodes += [
            node(f"{name}/enter", "Enter", start, frame_name="fill"),
            node(f"{name}/merge", "Merge", f"{name}/enter", f"{name}/next"),
            node(f"{name}/switch", "Switch", f"{name}/merge", "go"),
            node(name, "Identity", f"{name}/switch:true"),
            node(f"{name}/next", "NextIteration", following),
        ]
    return nodes + [
        node("less", "Less", "i/merge", length),
        node("go", "LoopCond", "less"),
        node("i+1", "AddV2", "i", 1),
        node("item", "Cast", "i", dtype="float32"),
        node("full", "Exit", "so_far/switch:false"),
    ]


def filling(weir: Weir) -> Iterator[Timing]:
    def containers(length: int) -> dict[str, list[dict[str, Any]]]:
        of_floats = {"element_dtype": "float32"}
        last = node("out", "TensorListGetItem", "full", length - 1, -1, **of_floats)
        return {
            "TensorListPushBack": [
                node("empty", "EmptyTensorList", -1, -1, **of_floats),
                node("more", "TensorListPushBack", "so_far", "item"),
                last,
            ],
            "TensorListSetItem": [
                node("empty", "TensorListReserve", -1, length, **of_floats),
                node("more", "TensorListSetItem", "so_far", "i", "item"),
                last,
            ],
            "TensorArrayWriteV3": [
                node("array", "TensorArrayV3", 0, dtype="float32", dynamic_size=True),
                node("empty", "Identity", "array:1"),
                node("handle", "Enter", "array", frame_name="fill", is_constant=True),
                node("more", "TensorArrayWriteV3", "handle", "i", "item", "so_far"),
                node("out", "TensorArrayReadV3", "array", length - 1, "full", dtype="float32"),
            ],
        }

    for op in containers(0):
        for length in LENGTHS:
            weir.run(filling_loop(length) + containers(length)[op], [length - 1])
            yield f"{op} in a loop", length, weir.bench(9)


def print_paths(args: argparse.Namespace) -> None:
    table = [["Path", "Items", "Time", "An item", "Items a second"]]
    with tempfile.TemporaryDirectory() as folder:
        weir = Weir(args, Path(folder))
        for path in (batch, printing, reading, filling):
            for name, count, ns in path(weir):
                rate = f"{float(f'{1e9 * count / ns:.2g}'):,.0f}"
                table.append([name, f"{count:,}", duration(ns), duration(ns / count), rate])
    print_markdown(table)
