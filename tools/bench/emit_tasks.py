"""Writes a scalar Program as the task list that drivers/tasks.h reads.

Without control flow, the edges are the data dependencies. With it, tasks follow one another in
program order and condition tasks choose the way, as Taskflow has no dead values.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from program import Block, Cond, Loop, Op, Program, Value

OPCODES = """Copy AddV2 Sub Mul RealDiv Maximum Minimum Abs Sqrt Less
    AddV2Int MulInt FloorModInt LessInt""".split()
PLAIN, BRANCH, JUMP = range(3)


@dataclass
class Task:
    opcode: str
    out: int
    inputs: list[int]
    flow: int = PLAIN
    successors: list[int] = field(default_factory=list)


class Writer:
    def __init__(self, main: Block) -> None:
        self.slots: list[int] = []  # Each slot's first bits.
        self.tasks: list[Task] = []
        self._slot_of = {x: self._new_slot() for x in main.params}
        self._in_order = main.has_control_flow()
        self._writers: dict[int, Task] = {}
        self._before: list[Task] = []  # The tasks that the next one follows.
        self._steps(main)

    def _new_slot(self, bits: int = 0) -> int:
        self.slots.append(bits)
        return len(self.slots) - 1

    def slot(self, value: Value) -> int:
        if value not in self._slot_of:
            data = b"" if value.constant is None else np.asarray(value.constant).tobytes()
            self._slot_of[value] = self._new_slot(int.from_bytes(data, "little", signed=True))
        return self._slot_of[value]

    def _add(self, opcode: str, out: int, *inputs: int) -> Task:
        task = Task(opcode, out, list(inputs))
        before = (
            self._before
            if self._in_order
            else [self._writers[x] for x in set(inputs) if x in self._writers]
        )
        for other in before:
            other.successors.append(len(self.tasks))
        self.tasks.append(task)
        self._writers[out], self._before = task, [task]
        return task

    def _steps(self, block: Block) -> None:
        for step in block.steps:
            if isinstance(step, Op):
                opcode = step.kind + ("Int" if step.inputs[0].dtype == "int64" else "")
                self._add(opcode, self.slot(step.output), *map(self.slot, step.inputs))
            elif isinstance(step, Cond):
                self._cond(step)
            else:
                self._loop(step)

    def _cond(self, cond: Cond) -> None:
        """The comparison just before becomes the condition task; both branches write one slot."""
        test, ends = self.tasks[-1], []
        assert test.out == self.slot(cond.predicate)
        test.flow = BRANCH
        for branch in (cond.then, cond.otherwise):
            self._slot_of[branch.params[0]] = self.slot(cond.operand)
            self._slot_of[branch.results[0]] = self.slot(cond.output)
            self._before = [test]
            self._steps(branch)
            self.tasks[-1].flow = JUMP
            ends.append(self.tasks[-1])
        self._before = ends

    def _loop(self, loop: Loop) -> None:
        """For one carried value, which the body's last op overwrites."""
        index, param, *invariants = loop.body.params
        (start,), (result,), (output,) = loop.carried, loop.body.results, loop.outputs
        self._slot_of[param] = self._slot_of[result] = self.slot(output)
        self._slot_of.update(zip(invariants, map(self.slot, loop.invariants)))
        self._add("Copy", self.slot(output), self.slot(start))
        self._add("Copy", self.slot(index), self._new_slot(0))
        head = len(self.tasks)
        test = self._add("LessInt", self._new_slot(), self.slot(index), self.slot(loop.count))
        test.flow = BRANCH
        self._steps(loop.body)
        back = self._add("AddV2Int", self.slot(index), self.slot(index), self._new_slot(1))
        back.flow, back.successors = JUMP, [head]
        self._before = [test]


def task_list(program: Program) -> str:
    writer = Writer(program.main)
    rows = [[len(writer.slots), *writer.slots], [len(writer.tasks)]]
    for t in writer.tasks:
        rows.append(
            [
                OPCODES.index(t.opcode),
                t.out,
                t.inputs[0],
                t.inputs[-1],
                t.flow,
                len(t.successors),
                *t.successors,
            ]
        )
    rows.append([writer.slot(x) for x in program.main.results])
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)
