"""The workloads. The seed picks their data, constants and wiring; the scale multiplies their work.

Every op depends on a feed, and no two neighbours can be merged by algebra. The arithmetic is
exact or keeps rounding errors small, so that the sides' answers can be compared.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from program import MEANING, Program, Value


def scaled(size: int, scale: float, multiple: int = 1) -> int:
    return max(1, round(size * scale / multiple)) * multiple


def pick(rng: Generator, choices: list[float]) -> float:
    return choices[rng.integers(len(choices))]


def folds(p: Program, rng: Generator, x: Value, length: int) -> Value:
    """`length` ops of x <- |m x - c| - d. The constants come from a small pool, because
    TensorFlow runs each distinct one as a node."""
    gains = rng.uniform(1.01, 1.03, 2)
    factors = [*gains.tolist(), *(1 / gains).tolist()]
    offsets = rng.uniform(0.2, 0.8, 4).tolist()
    for i in range(length):
        if i % 4 == 0:
            x = p.op("Mul", x, pick(rng, factors))
        elif i % 4 == 2:
            x = p.op("Abs", x)
        else:
            x = p.op("Sub", x, pick(rng, offsets))
    return x


def tiny(p: Program, rng: Generator, scale: float) -> None:
    x = p.feed("x", rng.uniform(0.5, 4, scaled(16, scale)))
    finite = p.op("All", p.op("IsFinite", x))
    y = p.cond(finite, x, partial(p.op, "Log"), partial(p.op, "ZerosLike"))
    p.fetch(out=p.op("EnsureShape", p.op("CheckNumerics", y)))


def chain(p: Program, rng: Generator, scale: float) -> None:
    p.fetch(out=folds(p, rng, p.feed("x", rng.uniform(0, 1)), scaled(1000, scale)))


def dag(nodes: int, p: Program, rng: Generator, scale: float) -> None:
    """Square layers. A node reads one node of the layer above, so that all are needed, and
    usually one more from the three above. Its op is a random one among those that keep its
    value near 1 and a bound on its rounding error (in units of the last place) small."""

    @dataclass
    class Node:
        value: Value
        number: float
        error: float

    def error_of(kind: str, a: Node, b: Node, number: float) -> float:
        if kind in ("AddV2", "Sub"):
            return (a.number * a.error + b.number * b.error) / number + 1
        return a.error + b.error + 1 if kind in ("Mul", "RealDiv") else max(a.error, b.error)

    kinds = ["AddV2", "Sub", "Mul", "RealDiv", "Maximum", "Minimum", "Sqrt"]
    seen: set[tuple[str, frozenset[Value]]] = set()

    def combine(a: Node, b: Node) -> Node:
        for kind in (kinds[i] for i in rng.permutation(len(kinds))):
            if kind == "Sqrt":
                break
            number, key = float(MEANING[kind](a.number, b.number)), (
                kind,
                frozenset((a.value, b.value)),
            )
            if (
                a is not b
                and key not in seen
                and 0.1 < number < 10
                and error_of(kind, a, b, number) < 500
            ):
                seen.add(key)
                return Node(p.op(kind, a.value, b.value), number, error_of(kind, a, b, number))
        return Node(p.op("Sqrt", a.value), math.sqrt(a.number), a.error / 2 + 1)

    width = max(2, round(math.sqrt(nodes * scale)))
    start = rng.uniform(0.2, 1)
    x = p.feed("x", start)
    recent = [Node(p.op("AddV2", x, c), start + c, 1) for c in rng.uniform(0.1, 2, width).tolist()]
    for _ in range(width - 2):
        others = rng.integers(len(recent), size=width)
        recent = (
            recent[:-width][-width:]
            + recent[-width:]
            + [combine(a, recent[i]) for a, i in zip(recent[-width:], others)]
        )
    terms = [node.value for node in recent[-width:]]
    while len(terms) > 1:
        terms = [*terms[2:], p.op("AddV2", terms[0], terms[1])]
    p.fetch(out=terms[0])


def conds(p: Program, rng: Generator, scale: float) -> None:
    """Steps towards a threshold and overshoots. Sixty-fourths add exactly."""
    strides = (rng.choice(np.arange(1, 256), 8, replace=False) / 64).tolist()
    x, threshold = p.feed("x", rng.integers(256) / 64), p.feed("threshold", rng.integers(256) / 64)
    for _ in range(scaled(1000, scale)):
        x = p.cond(
            p.op("Less", x, threshold),
            x,
            lambda v: p.op("AddV2", v, pick(rng, strides)),
            lambda v: p.op("Sub", v, pick(rng, strides)),
        )
    p.fetch(out=x)


def dead(p: Program, rng: Generator, scale: float) -> None:
    x = p.feed("x", rng.uniform(0, 1))
    below = p.op("Less", x, p.feed("threshold", rng.uniform(2, 3)))
    p.fetch(
        out=p.cond(
            below,
            x,
            lambda v: folds(p, rng, v, 3),
            lambda v: folds(p, rng, v, scaled(10_000, scale)),
        )
    )


def loop(p: Program, rng: Generator, scale: float) -> None:
    """A congruential generator, whose answer is wrong if one iteration is missed."""
    factor, offset = rng.integers(1000, 1_000_000, 2).tolist()

    def body(_: Value, x: Value, modulus: Value) -> list[Value]:
        return [p.op("FloorMod", p.op("AddV2", p.op("Mul", x, factor), offset), modulus)]

    x, modulus = p.feed("x", rng.integers(1, 1_000_000), "int64"), p.feed(
        "modulus", 2**31 - 1, "int64"
    )
    (out,) = p.loop(p.feed("count", scaled(100_000, scale), "int64"), [x], [modulus], body)
    p.fetch(out=out)


def collatz(p: Program, rng: Generator, scale: float) -> None:
    """Follows the Collatz sequence, and on reaching 1 begins again from the next number."""

    def body(_: Value, n: Value, origin: Value) -> list[Value]:
        even = p.op("Equal", p.op("FloorMod", n, 2), 0)
        n = p.cond(
            even, n, lambda v: p.op("FloorDiv", v, 2), lambda v: p.op("AddV2", p.op("Mul", v, 3), 1)
        )
        done = p.op("Equal", n, 1)
        origin = p.op("SelectV2", done, p.op("AddV2", origin, 1), origin)
        return [p.op("SelectV2", done, origin, n), origin]

    first = p.feed("first", rng.integers(1000, 100_000), "int64")
    n, origin = p.loop(p.feed("count", scaled(50_000, scale), "int64"), [first, first], [], body)
    p.fetch(out=n, origin=origin)


def check(size: int, p: Program, rng: Generator, scale: float) -> None:
    """Fetches one element of the checked tensor, so that no side has to copy it out."""
    x = p.feed("x", rng.standard_normal(scaled(size, scale), np.float32))
    index = p.feed("index", rng.integers(x.size), "int64")
    p.fetch(out=p.op("GatherV2", p.op("CheckNumerics", x), index))


def isfinite(p: Program, rng: Generator, scale: float) -> None:
    data = rng.standard_normal(scaled(1 << 20, scale), np.float32)
    spoiled = rng.random(data.size) < 0.01
    data[spoiled] = rng.choice([np.nan, np.inf, -np.inf], spoiled.sum())
    p.fetch(out=p.op("IsFinite", p.feed("x", data)))


def elementwise(p: Program, rng: Generator, scale: float) -> None:
    a, b, c = rng.uniform(0.5, 1.5, 3).tolist()
    x = p.feed("x", rng.standard_normal(scaled(1 << 20, scale), np.float32))
    y = p.op("Tanh", p.op("AddV2", p.op("Mul", x, a), b))
    y = p.op("Log", p.op("AddV2", p.op("Abs", p.op("Mul", y, x)), c))
    p.fetch(out=p.op("Exp", p.op("Sigmoid", p.op("Sub", y, x))))


def towers(p: Program, rng: Generator, scale: float) -> None:
    n = scaled(256, scale ** (1 / 3), multiple=16)
    x = p.feed("x", rng.standard_normal((n, n)))
    weights = [p.weight(rng.standard_normal((n, n)) / math.sqrt(n)) for _ in range(8)]
    p.fetch(out=p.op("AddN", *(p.op("Tanh", p.op("MatMul", x, w)) for w in weights)))


def rnn(p: Program, rng: Generator, scale: float) -> None:
    steps, hidden = scaled(200, scale ** (1 / 2)), scaled(64, scale ** (1 / 4), multiple=16)
    w = p.weight(0.9 * rng.standard_normal((hidden, hidden)) / math.sqrt(hidden))

    def body(index: Value, h: Value, xs: Value) -> list[Value]:
        total = p.op("AddV2", p.op("MatMul", h, w), p.op("GatherV2", xs, index))
        return [p.op("CheckNumerics", p.op("Tanh", total))]

    xs = p.feed("xs", 0.3 * rng.standard_normal((steps, 1, hidden)))
    h = p.feed("h", rng.uniform(-1, 1, (1, hidden)))
    (out,) = p.loop(p.feed("count", steps, "int64"), [h], [xs], body)
    p.fetch(out=out)


@dataclass(frozen=True)
class Workload:
    name: str
    write: Callable[[Program, Generator, float], None]
    peers: tuple[str, ...]
    poison: float | None = None  # As the last element of the first feed, this has to fail the run.
    threaded: bool = False  # Its ops are large enough to be split across threads.
    whole_process: bool = False

    def program(self, seed: int, scale: float) -> Program:
        p = Program()
        self.write(p, np.random.default_rng(seed), scale)
        return p


GUARDED = ("tf", "ort", "limit")  # XLA compiles CheckNumerics to nothing.
UNGUARDED = (*GUARDED, "xla")

WORKLOADS = {
    w.name: w
    for w in [
        Workload("tiny", tiny, GUARDED, poison=0.0),
        Workload("chain", chain, (*UNGUARDED, "taskflow", "tbb")),
        # XLA compiles this for over 25 s.
        Workload("dag", partial(dag, 10_000), (*GUARDED, "taskflow", "tbb")),
        Workload("conds", conds, (*UNGUARDED, "taskflow")),
        Workload("dead", dead, GUARDED),  # XLA crashes on it.
        Workload("loop", loop, (*UNGUARDED, "taskflow")),
        Workload("collatz", collatz, UNGUARDED),
        Workload("check-64k", partial(check, 1 << 16), GUARDED, poison=math.inf, threaded=True),
        Workload("check-16m", partial(check, 1 << 24), GUARDED, poison=math.nan, threaded=True),
        Workload("isfinite-1m", isfinite, UNGUARDED, threaded=True),
        Workload("elementwise", elementwise, UNGUARDED, threaded=True),
        Workload("towers", towers, UNGUARDED, threaded=True),
        Workload("rnn", rnn, GUARDED, poison=math.nan),
        Workload("cold", tiny, GUARDED, whole_process=True),
        Workload("load", partial(dag, 100_000), ("tf", "ort"), whole_process=True),
    ]
}
