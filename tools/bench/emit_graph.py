"""Writes a Program as weir's native graph and as TensorFlow GraphDefs.

The native graph and the Switch/Merge GraphDef come from one lowering, and differ only in that
TensorFlow needs Const nodes for immediates. Protobuf is written directly, as importing
TensorFlow would take longer than most workloads do.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from program import Array, Block, Cond, Loop, Op, Program, Value

INLINE_FEED_LIMIT = 64
ZERO = Value("zero", "int64", (), np.asarray(0, "int64"))
ONE = Value("one", "int64", (), np.asarray(1, "int64"))
AXIS = Value("axis", "int32", (), np.asarray(0, "int32"))


class Dtype(str):
    """An attribute that is a type."""


class Function(str):
    """An attribute that names a function."""


@dataclass
class Node:
    name: str
    op: str
    inputs: list[Any]  # Names, and in a native graph immediates too.
    attrs: dict[str, Any] = field(default_factory=dict)  # Written to every graph.
    implied: dict[str, Any] = field(default_factory=dict)  # Left out of the native graph.


def typed(value: Value) -> dict[str, Any]:
    return {"T": Dtype(value.dtype)}


def placeholder(value: Value) -> Node:
    return Node(value.name, "Placeholder", [], {"dtype": Dtype(value.dtype), "shape": value.shape})


def const(value: Value) -> Node:
    return Node(value.name, "Const", [], {"dtype": Dtype(value.dtype), "value": value.constant})


def operands(op: Op) -> list[Value]:
    return [*op.inputs, AXIS] if op.kind in ("All", "GatherV2") else op.inputs


def op_node(op: Op, inputs: list[Any]) -> Node:
    node = Node(op.output.name, op.kind, inputs, implied=typed(op.inputs[-1]))
    if op.kind == "All":
        node.implied = {"Tidx": Dtype("int32")}
    elif op.kind == "GatherV2":
        node.implied = {
            "Tparams": Dtype(op.output.dtype),
            "Tindices": Dtype("int64"),
            "Taxis": Dtype("int32"),
        }
    elif op.kind == "AddN":
        node.implied["N"] = len(inputs)
    elif op.kind == "CheckNumerics":
        node.attrs["message"] = "guard"
    elif op.kind == "EnsureShape":
        node.attrs["shape"] = op.output.shape
    return node


class Lowering:
    """Turns Cond into Switch and Merge, and Loop (not nested) into a frame."""

    def __init__(self, program: Program, immediates: bool) -> None:
        self.nodes = [placeholder(x) for x in program.main.params]
        self._immediates = immediates
        self._refs = {x: x.name for x in program.main.params}
        self._constants: dict[tuple[Value, str | None], str] = {}
        self._frame: str | None = None
        self._block(program.main)

    def _add(self, name: str, op: str, inputs: list[Any], like: Value, **implied: Any) -> str:
        self.nodes.append(Node(name, op, inputs, implied=typed(like) | implied))
        return name

    def _enter(self, name: str, source: Any, like: Value, invariant: bool) -> str:
        attrs = {"frame_name": self._frame} | ({"is_constant": True} if invariant else {})
        self.nodes.append(Node(name, "Enter", [source], attrs, typed(like)))
        return name

    def _const(self, value: Value, frame: str | None) -> str:
        if (value, frame) not in self._constants:
            if frame:
                name = self._enter(
                    f"{frame}/{value.name}", self._const(value, None), value, invariant=True
                )
            else:
                name = value.name
                self.nodes.append(const(value))
            self._constants[value, frame] = name
        return self._constants[value, frame]

    def _ref(self, value: Value) -> Any:
        if value.constant is None:
            return self._refs[value]
        if self._immediates and not value.shape:
            return plain(value.constant)
        return self._const(value, self._frame)

    def _block(self, block: Block, arguments: Sequence[str] = ()) -> list[str]:
        self._refs.update(zip(block.params, arguments))
        for step in block.steps:
            if isinstance(step, Op):
                self.nodes.append(op_node(step, [self._ref(x) for x in operands(step)]))
                self._refs[step.output] = step.output.name
            elif isinstance(step, Cond):
                self._cond(step)
            else:
                self._loop(step)
        return [self._refs[x] for x in block.results]

    def _cond(self, cond: Cond) -> None:
        inputs = [self._ref(cond.operand), self._ref(cond.predicate)]
        switch = self._add(f"{cond.output.name}/switch", "Switch", inputs, cond.operand)
        branches = self._block(cond.otherwise, [f"{switch}:0"]) + self._block(
            cond.then, [f"{switch}:1"]
        )
        self._refs[cond.output] = self._add(cond.output.name, "Merge", branches, cond.output, N=2)

    def _loop(self, loop: Loop) -> None:
        name, carried = loop.name, [ZERO, *loop.carried]
        starts = [self._const(ZERO, None), *map(self._ref, loop.carried)]
        self._frame = name
        count, *invariants = [
            self._enter(f"{name}/invariant{i}", self._ref(x), x, invariant=True)
            for i, x in enumerate([loop.count, *loop.invariants])
        ]
        for i, (x, start) in enumerate(zip(carried, starts)):
            entered = self._enter(f"{name}/enter{i}", start, x, invariant=False)
            self._add(f"{name}/merge{i}", "Merge", [entered, f"{name}/next{i}"], x, N=2)
        less = self._add(f"{name}/less", "Less", [f"{name}/merge0", count], ZERO)
        self.nodes.append(Node(f"{name}/cond", "LoopCond", [less]))
        switches = [
            self._add(f"{name}/switch{i}", "Switch", [f"{name}/merge{i}", f"{name}/cond"], x)
            for i, x in enumerate(carried)
        ]
        index = self._add(f"{name}/index", "AddV2", [f"{switches[0]}:1", self._ref(ONE)], ZERO)
        results = self._block(loop.body, [*(f"{s}:1" for s in switches), *invariants])
        for i, (x, result) in enumerate(zip(carried, [index, *results])):
            self._add(f"{name}/next{i}", "NextIteration", [result], x)
        for output, switch in zip(loop.outputs, switches[1:]):
            self._refs[output] = self._add(output.name, "Exit", [f"{switch}:0"], output)
        self._frame = None


def plain(data: Array) -> Any:
    """As nested lists, with each float in the fewest digits that give it back."""
    return (data.astype(str).astype(float) if data.dtype.kind == "f" else data).tolist()


def native(program: Program) -> str:
    """Weights and large feeds are read from NAME.npy beside the graph."""
    lines = []
    for node in Lowering(program, immediates=True).nodes:
        attrs = dict(node.attrs)
        if node.op == "Const":
            attrs["value"] = (
                {"file": f"{node.name}.npy"} if attrs["value"].shape else plain(attrs["value"])
            )
        entry = {"name": node.name, "op": node.op, "inputs": node.inputs, "attrs": attrs}
        lines.append(json.dumps({key: x for key, x in entry.items() if x}))
    feed = {
        name: plain(data) if data.size <= INLINE_FEED_LIMIT else {"file": f"{name}.npy"}
        for name, data in program.feeds.items()
    }
    nodes, fetch = ",\n".join(lines), [x.name for x in program.main.results]
    return (
        f'{{"nodes": [\n{nodes}\n],\n"feed": {json.dumps(feed)},\n"fetch": {json.dumps(fetch)}}}\n'
    )


# Protobuf. The numbers are those of the fields in TensorFlow's .proto files.

DTYPE_CODES = {"float32": 1, "int32": 3, "int64": 9, "bool": 10}
GRAPH_VERSION = 1205


def varint(number: int) -> bytes:
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes(out) + bytes([number])


def put(number: int, *items: int | str | bytes) -> bytes:
    parts = []
    for item in items:
        if isinstance(item, int):
            parts += [varint(number << 3), varint(item)]
        else:
            data = item.encode() if isinstance(item, str) else item
            parts += [varint(number << 3 | 2), varint(len(data)), data]
    return b"".join(parts)


def shape_proto(shape: Sequence[int]) -> bytes:
    return put(2, *(put(1, size) for size in shape))


def attr_proto(x: Any) -> bytes:
    if isinstance(x, Dtype):
        return put(6, DTYPE_CODES[x])
    if isinstance(x, Function):
        return put(10, put(1, x))
    if isinstance(x, np.ndarray):
        return put(
            8,
            put(1, DTYPE_CODES[x.dtype.name]) + put(2, shape_proto(x.shape)) + put(4, x.tobytes()),
        )
    if isinstance(x, tuple):
        return put(7, shape_proto(x))
    if isinstance(x, list):
        # A list of types or shapes reuses their field numbers.
        return put(1, b"".join(map(attr_proto, x)))
    return put({str: 2, int: 3, bool: 5}[type(x)], x)


def attrs_proto(attrs: dict[str, Any]) -> bytes:
    return put(5, *(put(1, key) + put(2, attr_proto(x)) for key, x in attrs.items()))


def node_proto(node: Node) -> bytes:
    return (
        put(1, node.name)
        + put(2, node.op)
        + put(3, *node.inputs)
        + attrs_proto(node.attrs | node.implied)
    )


def graph_proto(nodes: Sequence[Node], functions: Sequence[bytes] = ()) -> bytes:
    return (
        put(1, *map(node_proto, nodes)) + put(2, put(1, *functions)) + put(4, put(1, GRAPH_VERSION))
    )


def switch_merge(program: Program) -> bytes:
    return graph_proto(Lowering(program, immediates=False).nodes)


# Inside a function, an input is spelled with the name of the producing op's output.
OUTPUT_NAMES = {
    **dict.fromkeys("Abs Exp IsFinite Log Sigmoid Sqrt Tanh ZerosLike".split(), "y"),
    **dict.fromkeys(
        "AddV2 Equal FloorDiv FloorMod Less Maximum Minimum Mul RealDiv Sub".split(), "z"
    ),
    "AddN": "sum",
    "MatMul": "product",
}


def dtypes(values: Sequence[Value]) -> list[Dtype]:
    return [Dtype(x.dtype) for x in values]


class Functional:
    """One block with Cond as If and Loop as While, which is what the single-threaded executor
    and XLA take. Its inner blocks are appended to `library`."""

    def __init__(self, block: Block, library: list[bytes], in_function: bool) -> None:
        self.nodes: list[Node] = []
        self._library, self._in_function = library, in_function
        self._refs = {x: x.name for x in block.params}
        for step in block.steps:
            if isinstance(step, Op):
                self._add(op_node(step, [self._ref(x) for x in operands(step)]), [step.output])
            elif isinstance(step, Cond):
                self._cond(step)
            else:
                self._loop(step)
        self.results = [self._ref(x) for x in block.results]

    def _add(self, node: Node, outputs: Sequence[Value]) -> None:
        self.nodes.append(node)
        stem = (
            f"{node.name}:{OUTPUT_NAMES.get(node.op, 'output')}" if self._in_function else node.name
        )
        self._refs.update((x, f"{stem}:{i}") for i, x in enumerate(outputs))

    def _ref(self, value: Value) -> str:
        if value not in self._refs:
            self._add(const(value), [value])
        return self._refs[value]

    def _cond(self, cond: Cond) -> None:
        attrs = {
            "Tcond": Dtype("bool"),
            "Tin": dtypes([cond.operand]),
            "Tout": dtypes([cond.output]),
            "output_shapes": [cond.output.shape],
            "then_branch": define(cond.then, self._library),
            "else_branch": define(cond.otherwise, self._library),
        }
        inputs = [self._ref(cond.predicate), self._ref(cond.operand)]
        self._add(Node(cond.output.name, "StatelessIf", inputs, attrs), [cond.output])

    def _loop(self, loop: Loop) -> None:
        index, count = loop.body.params[0], Value("limit", "int64", ())
        following, more = Value("following", "int64", ()), Value("more", "bool", ())
        params = [*loop.body.params, count]
        changing = 1 + len(loop.carried)
        results = [following, *loop.body.results, *params[changing:]]
        body = Block(params, [Op("AddV2", [index, ONE], following), *loop.body.steps], results)
        test = Block(params, [Op("Less", [index, count], more)], [more])
        attrs = {
            "T": dtypes(params),
            "output_shapes": [x.shape for x in params],
            "cond": define(test, self._library),
            "body": define(body, self._library),
        }
        inputs = [self._ref(x) for x in [ZERO, *loop.carried, *loop.invariants, loop.count]]
        self._add(
            Node(loop.name, "While" if body.has_guard() else "StatelessWhile", inputs, attrs),
            [index, *loop.outputs],
        )


def define(block: Block, library: list[bytes], **attrs: Any) -> Function:
    body = Functional(block, library, in_function=True)
    name = f"function{len(library)}"
    signature = (
        put(1, name)
        + put(2, *(put(1, x.name) + put(3, DTYPE_CODES[x.dtype]) for x in block.params))
        + put(
            3,
            *(
                put(1, f"result{i}") + put(3, DTYPE_CODES[x.dtype])
                for i, x in enumerate(block.results)
            ),
        )
        + put(17, block.has_guard())
    )
    returns = put(4, *(put(1, f"result{i}") + put(2, ref) for i, ref in enumerate(body.results)))
    library.append(
        put(1, signature) + put(3, *map(node_proto, body.nodes)) + returns + attrs_proto(attrs)
    )
    return Function(name)


def _with_interface(
    main: Block, nodes: list[Node], results: list[str], library: list[bytes]
) -> bytes:
    fetched = [
        Node(x.name, "Identity", [ref], typed(x))
        for x, ref in zip(main.results, results)
        if ref != f"{x.name}:0"
    ]
    return graph_proto([*map(placeholder, main.params), *nodes, *fetched], library)


def functional(program: Program) -> bytes:
    library: list[bytes] = []
    body = Functional(program.main, library, in_function=False)
    return _with_interface(program.main, body.nodes, body.results, library)


def compiled(program: Program) -> bytes:
    """The whole program as one call that XLA must compile, as jit_compile=True makes it."""
    main, library = program.main, list[bytes]()
    marks = {"_XlaMustCompile": True, "_noinline": True}
    attrs = {
        "f": define(main, library, **marks),
        "Tin": dtypes(main.params),
        "Tout": dtypes(main.results),
    }
    call = Node("call", "PartitionedCall", [x.name for x in main.params], attrs | marks)
    return _with_interface(main, [call], [f"call:{i}" for i in range(len(main.results))], library)
