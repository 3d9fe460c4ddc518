"""Writes a Program as plain C: the limit. Elementwise ops are fused into one loop."""

from __future__ import annotations

from collections.abc import Sequence

from program import Block, Cond, Loop, Op, Program, Value

TYPES = {"float32": "float", "int64": "int64_t", "bool": "unsigned char"}
WORTH_THREADS = 1 << 15

EXPRESSIONS = {
    "Abs": "__builtin_fabsf({})",
    "AddV2": "({} + {})",
    "Equal": "({} == {})",
    "Exp": "expf({})",
    "FloorDiv": "({} / {})",
    "FloorMod": "({} % {})",
    "IsFinite": "(__builtin_fabsf({}) < __builtin_inff())",
    "Less": "({} < {})",
    "Log": "logf({})",
    "Maximum": "larger({}, {})",
    "Minimum": "smaller({}, {})",
    "Mul": "({} * {})",
    "RealDiv": "({} / {})",
    "SelectV2": "({} ? {} : {})",
    "Sigmoid": "(1 / (1 + expf(-{})))",
    "Sqrt": "__builtin_sqrtf({})",
    "Sub": "({} - {})",
    "Tanh": "tanhf({})",
    "ZerosLike": "0",
}

TEMPLATE = """#include "limit.h"

{statics}

static bool run(Job *job) {{
{body}
return true;
}}

int main(int argc, char **argv) {{
Job *job = job_open(argc, argv);
threads = option("threads", 1);
{loads}
serve(job, run);
}}
"""


class Writer:
    def __init__(self) -> None:
        self.statics: list[str] = []
        self.lines: list[str] = []
        self._elements: dict[Value, str] = {}  # The value, or for a tensor its element i.
        self._arrays: dict[Value, str] = {}  # The tensors that are in memory.

    def bind(self, value: Value, name: str) -> None:
        self._elements[value] = f"{name}[i]" if value.shape else name
        if value.shape:
            self._arrays[value] = name

    def _element(self, value: Value) -> str:
        if value.constant is None or value.shape:
            return self._elements[value]
        return (
            f"{float(value.constant).hex()}f" if value.dtype == "float32" else str(value.constant)
        )

    def _alias(self, value: Value, source: Value) -> None:
        self.bind(value, self.array(source) if source.shape else self._element(source))

    def _declare(self, value: Value) -> str:
        name = f"v_{value.name}"
        if value.shape:
            self.statics.append(f"static _Alignas(64) {TYPES[value.dtype]} {name}[{value.size}];")
        else:
            self.lines.append(f"{TYPES[value.dtype]} {name};")
        return name

    def _store(self, name: str, value: Value) -> None:
        if not value.shape:
            self.lines.append(f"{name} = {self._element(value)};")
            return
        if value.size >= WORTH_THREADS:
            self.lines.append("#pragma omp parallel for simd num_threads(threads)")
        else:
            self.lines.append("#pragma omp simd")
        self.lines.append(
            f"for (long i = 0; i < {value.size}; i++) {name}[i] = {self._element(value)};"
        )

    def _materialise(self, value: Value) -> None:
        name = self._declare(value)
        self._store(name, value)
        self.bind(value, name)

    def array(self, value: Value) -> str:
        if value not in self._arrays:
            self._materialise(value)
        return self._arrays[value]

    def _op(self, op: Op) -> None:
        x, out = op.inputs[0], op.output
        if op.kind in ("CheckNumerics", "EnsureShape"):
            self._alias(out, x)
            if op.kind == "CheckNumerics":
                self.lines.append(f"if (!all_finite({self.array(x)}, {x.size})) return false;")
        elif op.kind == "MatMul":
            a, b = map(self.array, op.inputs)
            self.bind(out, self._declare(out))
            self.lines.append(
                f"MATMUL({self.array(out)}, {a}, {b}, {x.shape[0]}, {x.shape[1]}, {out.shape[1]})"
            )
        elif op.kind == "GatherV2":
            start = f"({self.array(x)} + {self._element(op.inputs[1])} * {out.size})"
            self.bind(out, start if out.shape else f"{start}[0]")
        else:
            if op.kind == "All":
                self._elements[out] = f"all_true({self.array(x)}, {x.size})"
            elif op.kind == "AddN":
                self._elements[out] = f"({' + '.join(map(self._element, op.inputs))})"
            else:
                self._elements[out] = EXPRESSIONS[op.kind].format(*map(self._element, op.inputs))
            if not out.shape:
                self._materialise(out)

    def _cond(self, cond: Cond) -> None:
        name = self._declare(cond.output)
        self._alias(cond.then.params[0], cond.operand)
        self._alias(cond.otherwise.params[0], cond.operand)
        for opening, branch in (
            (f"if ({self._element(cond.predicate)}) {{", cond.then),
            ("else {", cond.otherwise),
        ):
            self.lines.append(opening)
            self.steps(branch)
            self._store(name, branch.results[0])
            self.lines.append("}")
        self.bind(cond.output, name)

    def _loop(self, loop: Loop) -> None:
        index, *params = loop.body.params
        names = [self._declare(x) for x in loop.outputs]
        for name, start, param, output in zip(names, loop.carried, params, loop.outputs):
            self._store(name, start)
            self.bind(param, name)
            self.bind(output, name)
        changing = len(names)
        for param, invariant in zip(params[changing:], loop.invariants):
            self._alias(param, invariant)
        self.bind(index, "step")
        self.lines.append(f"for (int64_t step = 0; step < {self._element(loop.count)}; step++) {{")
        self.steps(loop.body)
        for name, result in zip(names, loop.body.results):
            self._store(name, result)
        self.lines.append("}")

    def steps(self, block: Block) -> None:
        for step in block.steps:
            if isinstance(step, Op):
                self._op(step)
            elif isinstance(step, Cond):
                self._cond(step)
            else:
                self._loop(step)

    def inputs(self, values: Sequence[Value]) -> None:
        for i, x in enumerate(values):
            kind, name, data = TYPES[x.dtype], f"in_{x.name}", f"job->inputs[{i}].data"
            self.lines.append(
                f"const {kind} *{name} = {data};"
                if x.shape
                else f"{kind} {name} = *({kind} *){data};"
            )
            self.bind(x, name)

    def outputs(self, values: Sequence[Value]) -> None:
        for i, x in enumerate(values):
            if not x.shape:
                self.statics.append(f"static {TYPES[x.dtype]} result{i};")
                self._store(f"result{i}", x)
            address = self.array(x) if x.shape else f"&result{i}"
            self.lines.append(f"job->outputs[{i}].data = {address};")


def source(program: Program) -> str:
    writer = Writer()
    for w in program.weights:
        writer.statics.append(f"static const float *{w.name};")
        writer.bind(w, w.name)
    writer.inputs(program.main.params)
    writer.steps(program.main)
    writer.outputs(program.main.results)
    loads = [f'{w.name} = read_npy("{w.name}.npy", {w.nbytes});' for w in program.weights]
    return TEMPLATE.format(
        statics="\n".join(writer.statics), body="\n".join(writer.lines), loads="\n".join(loads)
    )
