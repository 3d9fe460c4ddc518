"""A small structured form in which each workload is written once, and its meaning in NumPy.

Ops carry TensorFlow's names. The emit_* modules turn a Program into each side's input.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Shape = tuple[int, ...]

MEANING: dict[str, Callable[..., Any]] = {
    "Abs": np.abs,
    "AddN": lambda *terms: sum(terms),
    "AddV2": np.add,
    "All": np.all,
    "CheckNumerics": lambda x: x,
    "EnsureShape": lambda x: x,
    "Equal": np.equal,
    "Exp": np.exp,
    "FloorDiv": np.floor_divide,
    "FloorMod": np.mod,
    "GatherV2": lambda x, index: x[index],
    "IsFinite": np.isfinite,
    "Less": np.less,
    "Log": np.log,
    "MatMul": np.matmul,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "Mul": np.multiply,
    "RealDiv": np.divide,
    "SelectV2": np.where,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Sqrt": np.sqrt,
    "Sub": np.subtract,
    "Tanh": np.tanh,
    "ZerosLike": np.zeros_like,
}


@dataclass(eq=False)
class Value:
    name: str
    dtype: str
    shape: Shape
    constant: Array | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * np.dtype(self.dtype).itemsize


@dataclass
class Op:
    kind: str
    inputs: list[Value]
    output: Value


@dataclass
class Block:
    """Sees its parameters and the constants, and nothing else from outside."""

    params: list[Value]
    steps: list[Step] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)

    def walk(self) -> Iterator[Step]:
        for step in self.steps:
            yield step
            if isinstance(step, Cond):
                yield from step.then.walk()
                yield from step.otherwise.walk()
            elif isinstance(step, Loop):
                yield from step.body.walk()

    def has_guard(self) -> bool:
        return any(isinstance(step, Op) and step.kind == "CheckNumerics" for step in self.walk())

    def has_control_flow(self) -> bool:
        return any(not isinstance(step, Op) for step in self.steps)


@dataclass
class Cond:
    predicate: Value
    operand: Value
    then: Block
    otherwise: Block
    output: Value


@dataclass
class Loop:
    """Runs body(index, *carried, *invariants) `count` times."""

    name: str
    count: Value
    carried: list[Value]
    invariants: list[Value]
    body: Block
    outputs: list[Value]


Step = Op | Cond | Loop
Operand = Value | float


class Program:
    def __init__(self) -> None:
        self.main = Block([])
        self.feeds: dict[str, Array] = {}
        self.weights: list[Value] = []
        self._block = self.main
        self._scalars: dict[tuple[str, float], Value] = {}
        self._count = 0

    def _value(self, dtype: str, shape: Shape, constant: Array | None = None) -> Value:
        self._count += 1
        return Value(f"{'n' if constant is None else 'c'}{self._count}", dtype, shape, constant)

    def _like(self, value: Value) -> Value:
        return self._value(value.dtype, value.shape)

    def feed(self, name: str, data: npt.ArrayLike, dtype: str = "float32") -> Value:
        self.feeds[name] = np.asarray(data, dtype)
        self.main.params.append(Value(name, dtype, self.feeds[name].shape))
        return self.main.params[-1]

    def fetch(self, **results: Value) -> None:
        for name, value in results.items():
            value.name = name
            self.main.results.append(value)

    def scalar(self, number: float, dtype: str) -> Value:
        if (dtype, number) not in self._scalars:
            self._scalars[dtype, number] = self._value(dtype, (), np.asarray(number, dtype))
        return self._scalars[dtype, number]

    def weight(self, data: Array) -> Value:
        self.weights.append(self._value("float32", data.shape, data.astype("float32")))
        return self.weights[-1]

    def op(self, kind: str, *operands: Operand) -> Value:
        """Adds an op. A bare number takes the dtype of the last Value among the operands."""
        dtype = [x for x in operands if isinstance(x, Value)][-1].dtype
        inputs = [x if isinstance(x, Value) else self.scalar(x, dtype) for x in operands]
        shape = max((x.shape for x in inputs), key=len)
        if kind == "MatMul":
            shape = (inputs[0].shape[0], inputs[1].shape[1])
        elif kind == "GatherV2":
            dtype, shape = inputs[0].dtype, inputs[0].shape[1:]
        elif kind == "All":
            shape = ()
        elif kind in ("Equal", "IsFinite", "Less"):
            dtype = "bool"
        output = self._value(dtype, shape)
        self._block.steps.append(Op(kind, inputs, output))
        return output

    def _trace(
        self, function: Callable[..., Value | Sequence[Value]], like: Sequence[Value]
    ) -> Block:
        outer, block = self._block, Block([self._like(x) for x in like])
        self._block = block
        results = function(*block.params)
        block.results = [results] if isinstance(results, Value) else list(results)
        self._block = outer
        return block

    def cond(
        self,
        predicate: Value,
        operand: Value,
        then: Callable[[Value], Value],
        otherwise: Callable[[Value], Value],
    ) -> Value:
        first, second = self._trace(then, [operand]), self._trace(otherwise, [operand])
        output = self._like(first.results[0])
        self._block.steps.append(Cond(predicate, operand, first, second, output))
        return output

    def loop(
        self,
        count: Value,
        carried: list[Value],
        invariants: list[Value],
        body: Callable[..., Sequence[Value]],
    ) -> list[Value]:
        block = self._trace(body, [count, *carried, *invariants])
        outputs = [self._like(x) for x in carried]
        self._block.steps.append(
            Loop(f"loop{self._count}", count, carried, invariants, block, outputs)
        )
        return outputs

    def evaluate(self) -> dict[str, Array]:
        """The answer that every side has to give."""
        results = _evaluate(self.main, list(self.feeds.values()))
        return {
            value.name: np.asarray(x, value.dtype) for value, x in zip(self.main.results, results)
        }


def _evaluate(block: Block, arguments: Sequence[Any]) -> list[Any]:
    known = dict(zip(block.params, arguments))

    def get(values: Sequence[Value]) -> list[Any]:
        return [known.get(x, x.constant) for x in values]

    for step in block.steps:
        if isinstance(step, Op):
            known[step.output] = MEANING[step.kind](*get(step.inputs))
        elif isinstance(step, Cond):
            branch = step.then if known[step.predicate] else step.otherwise
            known[step.output] = _evaluate(branch, get([step.operand]))[0]
        else:
            state, invariants = get(step.carried), get(step.invariants)
            for index in range(int(known[step.count])):
                state = _evaluate(step.body, [index, *state, *invariants])
            known.update(zip(step.outputs, state))
    return get(block.results)
