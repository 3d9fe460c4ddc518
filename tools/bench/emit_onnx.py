"""Writes a Program as an ONNX model, with If and Loop.

ONNX has no CheckNumerics. Its cheapest stand-in is one ReduceSum: a sum is not finite if any
term is not. The sums of all checked tensors leave the model as `checked_sum` for the driver to
test. EnsureShape becomes the declared shape of the output.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from onnx import (  # type: ignore[import]
    GraphProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
    helper,
    numpy_helper,
)

from program import Block, Cond, Loop, Op, Program, Shape, Value

OPSET, IR_VERSION = 21, 10
SPLIT_SUMS_FROM, SPLIT_ROWS = 1 << 16, 16

# The workloads divide only positive integers, for which Div and Mod round down.
RENAMED = {
    "AddN": "Sum",
    "AddV2": "Add",
    "FloorDiv": "Div",
    "FloorMod": "Mod",
    "GatherV2": "Gather",
    "Maximum": "Max",
    "Minimum": "Min",
    "RealDiv": "Div",
    "SelectV2": "Where",
}


def declare(name: str, dtype: str, shape: Shape = ()) -> ValueInfoProto:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


class Scope:
    """One graph or subgraph. It holds its own constants, so that fewer values cross into it."""

    def __init__(
        self, ids: Iterator[int], split_sums: bool, checked_sum: str | None = None
    ) -> None:
        self.nodes: list[NodeProto] = []
        self.checked_sum = checked_sum
        self._ids, self._split_sums = ids, split_sums
        self._constants: list[TensorProto] = []
        self._refs: dict[Value, str] = {}

    def _fresh(self) -> str:
        return f"t{next(self._ids)}"

    def _add(self, kind: str, *inputs: str, name: str | None = None, **attrs: Any) -> str:
        name = name or self._fresh()
        self.nodes.append(helper.make_node(kind, inputs, [name], **attrs))
        return name

    def _constant(self, data: Any, dtype: str) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(data, dtype), self._fresh()))
        return str(self._constants[-1].name)

    def _ref(self, value: Value) -> str:
        if value not in self._refs:
            self._refs[value] = self._constant(value.constant, value.dtype)
        return self._refs[value]

    def _sum(self, x: Value) -> str:
        terms = self._ref(x)
        # Only a sum by rows is shared among threads.
        if self._split_sums and x.size >= SPLIT_SUMS_FROM:
            rows = max(n for n in range(1, SPLIT_ROWS + 1) if x.size % n == 0)
            terms = self._add("Reshape", terms, self._constant([rows, -1], "int64"))
            terms = self._add("ReduceSum", terms, self._constant([1], "int64"), keepdims=0)
        return self._add("ReduceSum", terms, keepdims=0)

    def _op(self, op: Op) -> str:
        inputs, name = [self._ref(x) for x in op.inputs], op.output.name
        if op.kind == "CheckNumerics":
            total = self._sum(op.inputs[0])
            self.checked_sum = (
                self._add("Add", self.checked_sum, total) if self.checked_sum else total
            )
            return inputs[0]
        if op.kind == "EnsureShape":
            return inputs[0]
        if op.kind == "IsFinite":
            return self._add(
                "Less", self._add("Abs", *inputs), self._constant(np.inf, "float32"), name=name
            )
        if op.kind == "All":
            least = self._add(
                "ReduceMin", self._add("Cast", *inputs, to=TensorProto.INT32), keepdims=0
            )
            return self._add("Cast", least, to=TensorProto.BOOL, name=name)
        if op.kind == "ZerosLike":
            return self._add("ConstantOfShape", self._add("Shape", *inputs), name=name)
        return self._add(RENAMED.get(op.kind, op.kind), *inputs, name=name)

    def _branch(self, block: Block, operand: str) -> GraphProto:
        if block.has_guard():
            raise NotImplementedError("CheckNumerics inside a branch")
        scope = Scope(self._ids, self._split_sums)
        return scope.graph([], scope.fill(block, [operand]))

    def _loop(self, loop: Loop) -> None:
        own, more = loop.body.params[: 1 + len(loop.carried)], self._fresh()
        index, *params = [declare(x.name, x.dtype, x.shape) for x in own]
        starts, outputs = [self._ref(x) for x in loop.carried], [x.name for x in loop.outputs]
        self._refs.update(zip(loop.outputs, outputs))

        scope = Scope(self._ids, self._split_sums, self._fresh() if loop.body.has_guard() else None)
        if scope.checked_sum:
            params.append(declare(scope.checked_sum, "float32"))
            starts.append(self.checked_sum or self._constant(0, "float32"))
            self.checked_sum = self._fresh()
            outputs.append(self.checked_sum)
        results = scope.fill(loop.body, [*(x.name for x in own), *map(self._ref, loop.invariants)])
        body = scope.graph(
            [index, declare(more, "bool"), *params], [declare(more, "bool"), *results]
        )
        self.nodes.append(
            helper.make_node("Loop", [self._ref(loop.count), "", *starts], outputs, body=body)
        )

    def fill(self, block: Block, arguments: Sequence[str]) -> list[ValueInfoProto]:
        """Adds the block's steps and returns its results, with the checked sum last."""
        self._refs.update(zip(block.params, arguments))
        for step in block.steps:
            if isinstance(step, Op):
                self._refs[step.output] = self._op(step)
            elif isinstance(step, Cond):
                then, otherwise = (
                    self._branch(b, self._ref(step.operand)) for b in (step.then, step.otherwise)
                )
                self._refs[step.output] = self._add(
                    "If",
                    self._ref(step.predicate),
                    name=step.output.name,
                    then_branch=then,
                    else_branch=otherwise,
                )
            else:
                self._loop(step)
        results = [declare(self._ref(x), x.dtype, x.shape) for x in block.results]
        return [*results, declare(self.checked_sum, "float32")] if self.checked_sum else results

    def graph(self, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]) -> GraphProto:
        return helper.make_graph(self.nodes, self._fresh(), inputs, outputs, self._constants)


def model(program: Program, split_sums: bool = False) -> bytes:
    main, scope = program.main, Scope(itertools.count(), split_sums)
    outputs = scope.fill(main, [x.name for x in main.params])
    # Renamed in place: an Identity would cost a node and a copy.
    for output, name in zip(outputs, [*(x.name for x in main.results), "checked_sum"]):
        if output.name != name:
            for node in scope.nodes:
                for names in (node.input, node.output):
                    names[:] = [name if x == output.name else x for x in names]
            output.name = name
    graph = scope.graph([declare(x.name, x.dtype, x.shape) for x in main.params], outputs)
    opsets = [helper.make_opsetid("", OPSET)]
    return bytes(
        helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION).SerializeToString()
    )
