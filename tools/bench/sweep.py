"""Times single ops against the faster of TensorFlow and NumPy, and checks weir's answers."""

from __future__ import annotations

import argparse
import ctypes
import inspect
import json
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf  # type: ignore[import]
from tensorflow.core.protobuf import config_pb2  # type: ignore[import]

from display import duration, figure, print_markdown
from home import CORES
from program import Array
from sweep_cases import FAMILIES, Case, Data
from sweep_paths import Weir, print_paths, typical

SIDES = (4, 1000)
TURNS, TURN_SECONDS = 3, 0.06  # A new process takes some 20 ms to reach its speed.
TOLERANCES = {"float64": 1e-12, "float32": 1e-5, "float16": 2e-3, "bfloat16": 2e-2}
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3

Timer = Callable[[], float]


@dataclass
class Row:
    family: str
    name: str
    elements: int
    weir_ns: float
    peers_ns: dict[str, float]

    @property
    def ratio(self) -> float:
        return min(self.peers_ns.values()) / self.weir_ns


def timed(function: Callable[[], object], best: bool) -> float:
    """Nanoseconds a call. Short calls are timed in batches, to leave the clock out."""
    samples: list[float] = []
    batch, deadline = 1, time.monotonic() + TURN_SECONDS
    while len(samples) < 2 or time.monotonic() < deadline:
        start = time.perf_counter_ns()
        for _ in range(batch):
            function()
        elapsed = time.perf_counter_ns() - start
        if elapsed < 10_000:
            batch, samples = 2 * batch, []
        else:
            samples.append(elapsed / batch)
    return typical(samples, best)


def flattened(case: Case) -> list[Any]:
    return [x for each in case.operands for x in (each if isinstance(each, tuple) else [each])]


@contextmanager
def tensorflow_timer(case: Case, arrays: list[Array], threads: int, best: bool) -> Iterator[Timer]:
    """The operands are variables and the result is not fetched, so nothing is copied."""
    v1, unused, values = tf.compat.v1, iter(arrays), {}

    def operand(x: Any) -> Any:
        if not isinstance(x, Data):
            return [operand(each) for each in x] if isinstance(x, tuple) else x
        array = next(unused)
        source = v1.placeholder(array.dtype, array.shape)
        values[source] = array
        return v1.Variable(source, use_resource=False)

    config = v1.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=-1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        op = getattr(tf.raw_ops, case.op)
        named = dict(zip(inspect.signature(op).parameters, map(operand, case.operands)))
        node, nothing = op(**named, **case.attrs).op, tf.no_op()
        session.run(v1.global_variables_initializer(), values)
        run, idle = (
            session._make_callable_from_options(config_pb2.CallableOptions(target=[target.name]))
            for target in (node, nothing)
        )

        def timer() -> float:
            """Python's share of a call is taken off, up to half of the whole."""
            whole = timed(run, best)
            return max(whole - timed(idle, best), whole / 2)

        yield timer


def write_graph(case: Case, arrays: list[Array], folder: Path) -> None:
    nodes: list[dict[str, Any]] = []
    inputs, feed, unused = [], {}, iter(arrays)
    for x in flattened(case):
        if isinstance(x, Data):
            name, array = f"x{len(nodes)}", next(unused)
            dtype = array.dtype.name
            np.save(folder / name, array.astype("float32") if dtype == "bfloat16" else array)
            nodes.append({"name": name, "op": "Placeholder", "attrs": {"dtype": dtype}})
            feed[name] = {"file": f"{name}.npy", "dtype": dtype}
        inputs.append(name if isinstance(x, Data) else x)
    nodes.append({"name": "out", "op": case.op, "inputs": inputs, "attrs": case.attrs})
    (folder / "graph.json").write_text(json.dumps({"nodes": nodes, "feed": feed}))


def check(case: Case, arrays: list[Array], got: Array) -> None:
    """Floats are held to NumPy's answer in float64."""
    like = np.asarray(case.numpy(*arrays))
    if like.dtype.name == "bfloat16" and got.dtype.kind == "V":
        got = got.view(like.dtype)
    want, tolerance = like, TOLERANCES.get(like.dtype.name, 0)
    if tolerance:
        want = case.numpy(*(x.astype(float) if x.dtype.name in TOLERANCES else x for x in arrays))
    if got.shape != like.shape or got.dtype != like.dtype:
        sys.exit(f"{case} gave {got.dtype} {got.shape}, not {like.dtype} {like.shape}")
    if not np.allclose(got.astype(float), np.asarray(want, float), tolerance, tolerance / 10):
        sys.exit(f"{case} gave a wrong answer in {like.dtype}")


def compare(case: Case, dtype: str, args: argparse.Namespace) -> tuple[float, dict[str, float]]:
    rng = np.random.default_rng(args.seed)
    arrays = [x.draw(rng, dtype) for x in flattened(case) if isinstance(x, Data)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        weir = Weir(args, folder)
        write_graph(case, arrays, folder)
        weir.call("run", "--out", ".")
        check(case, arrays, np.load(folder / "out.npy"))
        runs = max(5, round(TURN_SECONDS * 1e9 / weir.bench(3)))
        timers: list[Timer] = [
            lambda: weir.bench(runs),
            lambda: timed(lambda: case.numpy(*arrays), args.best),
        ]
        # Threads are no use to a run of microseconds.
        for threads in {1, args.threads if runs < 1000 else 1}:
            timers.append(stack.enter_context(tensorflow_timer(case, arrays, threads, args.best)))
        turns = zip(*([timer() for timer in timers] for _ in range(TURNS)))
        own, numpy, *tensorflow = (typical(x, args.best) for x in turns)
    return own, {"NumPy": numpy, "TensorFlow": min(tensorflow)}


def print_rows(rows: list[Row]) -> None:
    table = [["Op", "Elements", "weir", "TensorFlow", "NumPy", "Ratio"]]
    for row in rows:
        times = (row.weir_ns, row.peers_ns["TensorFlow"], row.peers_ns["NumPy"])
        table.append([row.name, f"{row.elements:,}", *map(duration, times), figure(row.ratio)])
    print_markdown(table)
    table = [["Family", "Elements", "Cases", "Median ratio", "Worst ratio", "Worst case"]]
    for family, elements in dict.fromkeys((row.family, row.elements) for row in rows):
        own = [row for row in rows if (row.family, row.elements) == (family, elements)]
        worst = min(own, key=lambda row: row.ratio)
        ratios = map(figure, (statistics.median(row.ratio for row in own), worst.ratio))
        table.append([family, f"{elements:,}", str(len(own)), *ratios, worst.name])
    print_markdown(table)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/dev bench sweep", description=__doc__)
    parser.add_argument("--weir", type=Path, required=True, metavar="PROGRAM")
    parser.add_argument(
        "--only",
        default="",
        metavar="REGEX",
        help="matched with text like 'reductions Sum of rows, int32, 1000000', and with 'paths'",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="picks the data")
    parser.add_argument("--threads", type=int, default=CORES, metavar="N")
    parser.add_argument("--best", action="store_true", help="fastest runs, for a busy machine")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    # Freed arrays stay in the heap, so that no peer pays for page faults on every run.
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 1 << 30)
    tf.get_logger().setLevel("ERROR")
    rows = []
    for family, cases in FAMILIES.items():
        for side, case in ((side, case) for side in SIDES for case in cases(side)):
            for dtype in case.dtypes:
                name = f"{case.op} {case.detail}".strip() + f", {dtype}"
                if re.search(args.only, f"{family} {name}, {side * side}"):
                    rows.append(Row(family, name, side * side, *compare(case, dtype, args)))
    if rows:
        print_rows(rows)
    if re.search(args.only, "paths"):
        print_paths(args)
    elif not rows:
        sys.exit(f"no case matches '{args.only}'")


if __name__ == "__main__":
    main()
