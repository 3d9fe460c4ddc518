"""The sweep's cases: one op each, with its operands and what NumPy would do instead."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from program import Array

FLOATS = ("float32", "float64", "float16", "bfloat16")
MAIN = ("float32", "int32")
EVERY = (*MAIN, "float64", "int64", "float16", "bfloat16", "uint8")
FLOAT32, INT32, BOOL = ("float32",), ("int32",), ("bool",)


@dataclass(frozen=True)
class Data:
    """A fed operand, uniform in a range. Without a dtype it has the case's."""

    shape: tuple[int, ...]
    low: float = 1
    high: float = 100
    dtype: str = ""

    def draw(self, rng: np.random.Generator, dtype: str) -> Array:
        values = np.asarray(rng.uniform(self.low, self.high, self.shape))
        dtype = self.dtype or dtype
        return np.asarray(values > (self.low + self.high) / 2 if dtype == "bool" else values, dtype)


@dataclass(frozen=True)
class Case:
    op: str
    detail: str
    dtypes: tuple[str, ...]
    operands: list[Any]  # Data, a tuple of them for an input that is a list, or int32 constants.
    numpy: Callable[..., Any]  # Takes the Data alone.
    attrs: dict[str, Any] = field(default_factory=dict)


def total(axis: int, x: Array) -> Any:
    return np.add.reduce(x, axis, x.dtype)


def softmax(x: Array) -> Any:
    y = x - x.max(-1, keepdims=True)
    np.exp(y, out=y)
    y /= y.sum(-1, keepdims=True)
    return y


def log_softmax(x: Array) -> Any:
    y = x - x.max(-1, keepdims=True)
    y -= np.log(np.exp(y).sum(-1, keepdims=True))
    return y


# Each family is given the side of a square that has as many elements as its cases should.


def arithmetic(side: int) -> Iterator[Case]:
    x, scalar = Data((side * side,)), Data((), 7, 8)
    yield Case("AddV2", "", EVERY, [x, x], np.add)
    yield Case("Mul", "", (*MAIN, "float16"), [x, x], np.multiply)
    yield Case("Maximum", "", MAIN, [x, x], np.maximum)
    yield Case("AddN", "of three", FLOAT32, [(x, x, x)], lambda a, b, c: a + b + c)
    yield Case("RealDiv", "", FLOATS, [x, x], np.divide)
    wide = Data(x.shape, -1e9, 1e9)
    divisions: dict[str, Any] = {"FloorDiv": np.floor_divide, "FloorMod": np.mod}
    for op, function in divisions.items():
        yield Case(op, "", ("int32", "int64"), [wide, x], function)
        yield Case(op, "by a scalar", ("int32", "int64"), [wide, scalar], function)
    yield Case("FloorMod", "", FLOAT32, [x, x], np.mod)
    yield Case("Pow", "", INT32, [x, Data(x.shape, 0, 5)], np.power)
    yield Case("Abs", "", MAIN, [wide], np.abs)
    yield Case("Relu", "", FLOAT32, [wide], lambda a: np.maximum(a, 0))
    yield Case("Round", "", FLOAT32, [x], np.rint)
    yield Case("Sqrt", "", FLOAT32, [x], np.sqrt)
    yield Case("Rsqrt", "", FLOAT32, [x], lambda a: 1 / np.sqrt(a))


def transcendentals(side: int) -> Iterator[Case]:
    x, positive = Data((side * side,), -5, 5), Data((side * side,), 0.1, 10)
    yield Case("Exp", "", FLOATS, [x], np.exp)
    yield Case("Log", "", ("float32", "float64"), [positive], np.log)
    yield Case("Log1p", "", FLOAT32, [positive], np.log1p)
    yield Case("Tanh", "", FLOATS, [x], np.tanh)
    yield Case("Sigmoid", "", FLOAT32, [x], lambda a: 1 / (1 + np.exp(-a)))
    yield Case("Sin", "", ("float32", "float64"), [x], np.sin)
    yield Case("Cos", "", FLOAT32, [x], np.cos)
    for high in (1e5, 1e9):
        yield Case("Sin", f"up to {high:.0e}", FLOAT32, [Data(x.shape, 0, high)], np.sin)
    yield Case("Pow", "", ("float32", "float64"), [positive, x], np.power)
    yield Case("Pow", "by a scalar", FLOAT32, [positive, Data((), 1, 2)], np.power)


def logic(side: int) -> Iterator[Case]:
    x, mask = Data((side * side,)), Data((side * side,), dtype="bool")
    yield Case("Less", "", (*MAIN, "float16"), [x, x], np.less)
    yield Case("Equal", "", MAIN, [x, x], np.equal)
    yield Case("LogicalAnd", "", BOOL, [x, x], np.logical_and)
    yield Case("SelectV2", "", MAIN, [mask, x, x], np.where)
    yield Case("IsFinite", "", FLOATS, [x], np.isfinite)
    yield Case("Where", "of a vector", BOOL, [x], lambda a: np.flatnonzero(a)[:, None])
    yield Case("Where", "of a matrix", BOOL, [Data((side, side))], np.argwhere)


def broadcasts(side: int) -> Iterator[Case]:
    square, rows = (side, side), side * side // 4
    pairs = {
        "a scalar": (square, ()),
        "a row": (square, (side,)),
        "a column": (square, (side, 1)),
        "a row and a column": ((1, side), (side, 1)),
        "a short row": ((rows, 4), (4,)),
        "a column to short rows": ((rows, 4), (rows, 1)),
    }
    for detail, (x, y) in pairs.items():
        yield Case("AddV2", detail, MAIN, [Data(x), Data(y)], np.add)


def reductions(side: int) -> Iterator[Case]:
    square, tall = Data((side, side)), Data((side * side // 8, 8))
    layouts: dict[str, tuple[Data, int]] = {
        "of a vector": (Data((side * side,)), 0),
        "of columns": (square, 0),
        "of rows": (square, 1),
        "of long columns": (tall, 0),
        "of short rows": (tall, 1),
        "of the middle axis": (Data((side // 2, side, 2)), 1),
    }
    for detail, (x, axis) in layouts.items():
        dtypes = (*MAIN, "float64", "bfloat16") if x is square else MAIN
        yield Case("Sum", detail, dtypes, [x, axis], partial(total, axis))
        yield Case("Max", detail, MAIN, [x, axis], partial(np.maximum.reduce, axis=axis))
        yield Case("ArgMax", detail, MAIN, [x, axis], partial(np.ndarray.argmax, axis=axis))
    yield Case("Mean", "of rows", ("float32", "float16"), [square, 1], lambda a: a.mean(1))
    yield Case("Prod", "of rows", FLOAT32, [Data(square.shape, 0.9, 1.1), 1], lambda a: a.prod(1))
    for detail, x in (("of rows", square), ("of short rows", tall)):
        logits = Data(x.shape, -5, 5)
        yield Case("Softmax", detail, ("float32", "float16"), [logits], softmax)
        yield Case("LogSoftmax", detail, FLOAT32, [logits], log_softmax)


def transposes(side: int) -> Iterator[Case]:
    def case(detail: str, dtypes: tuple[str, ...], x: Data, order: list[int]) -> Case:
        return Case("Transpose", detail, dtypes, [x, order], lambda a: a.transpose(order).copy())

    yield case("of a square", ("float32", "float64", "float16"), Data((side, side)), [1, 0])
    yield case("of short rows", FLOAT32, Data((side * side // 4, 4)), [1, 0])
    for order in ([0, 2, 1], [1, 0, 2], [2, 1, 0]):
        yield case(f"by {order}", FLOAT32, Data((side // 2, side // 2, 4)), order)


def gathers(side: int) -> Iterator[Case]:
    square, vector = Data((side, side)), Data((side * side,))
    for detail, x, axis in (("elements", vector, 0), ("rows", square, 0), ("columns", square, 1)):
        indices = Data(x.shape[:1], 0, x.shape[0], "int64")
        take = partial(np.ndarray.take, axis=axis)
        yield Case("GatherV2", f"of {detail}", ("float32", "float16"), [x, indices, axis], take)


def copies(side: int) -> Iterator[Case]:
    x, half = Data((side, side)), Data((side, side // 2))
    yield Case("ConcatV2", "of rows", MAIN, [(half, half), 0], lambda *a: np.concatenate(a))
    yield Case("ConcatV2", "of columns", MAIN, [(half, half), 1], lambda *a: np.concatenate(a, 1))
    yield Case("Pack", "last", FLOAT32, [(half, half)], lambda *a: np.stack(a, 2), {"axis": 2})
    yield Case("Tile", "", FLOAT32, [half, [1, 2]], lambda a: np.tile(a, (1, 2)))
    yield Case("Slice", "", FLOAT32, [x, [1, 1], [-1, -1]], lambda a: a[1:, 1:].copy())
    every_other = [x, [0, 0], [side, side], [1, 2]]
    yield Case("StridedSlice", "by 2", FLOAT32, every_other, lambda a: a[:, ::2].copy())
    yield Case("Fill", "", MAIN, [[side, side], Data(())], partial(np.full, (side, side)))
    yield Case("Range", "", INT32, [0, side * side, 1], lambda: np.arange(side * side, dtype="i4"))


def casts(side: int) -> Iterator[Case]:
    others = ("int32", "float64", "float16", "bfloat16", "uint8", "bool")
    pairs = [("float32", other) for other in others] + [(other, "float32") for other in others]
    for source, to in [*pairs, ("int32", "int64"), ("int64", "int32")]:
        convert = partial(np.ndarray.astype, dtype=to)
        yield Case("Cast", f"to {to}", (source,), [Data((side * side,))], convert, {"DstT": to})


def products(side: int) -> Iterator[Case]:
    x, row, column = Data((side, side), 0, 2), Data((1, side), 0, 2), Data((side, 1), 0, 2)
    few = Data((max(side // 8, 2), side), 0, 2)
    yield Case("MatMul", "", FLOAT32, [x, x], np.matmul)
    yield Case("MatMul", "of an eighth as many rows", (*MAIN, "float64"), [few, x], np.matmul)
    yield Case("MatMul", "of a row", ("float32", "float64"), [row, x], np.matmul)
    yield Case("MatMul", "by a column", ("float32", "float64"), [x, column], np.matmul)
    turned = {"transpose_b": True}
    yield Case("MatMul", "transposed", FLOAT32, [few, x], lambda a, b: a @ b.T, turned)


FAMILIES = {
    family.__name__: family
    for family in (arithmetic, transcendentals, logic, broadcasts, reductions)
    + (transposes, gathers, copies, casts, products)
}
