"""Writes workloads in every side's format, and prints the folders that hold them."""

from __future__ import annotations

import argparse
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import emit_c
import emit_graph
import emit_onnx
import emit_tasks
import home
from workloads import WORKLOADS, Workload

KEPT_FOLDERS = 45
SOURCES = [
    "program.py",
    "workloads.py",
    "models.py",
    "emit_*.py",
    "drivers/limit.h",
    "drivers/harness.*",
]
LIMIT_FLAGS = "-O3 -march=native -mprefer-vector-width=512 -fno-math-errno -fopenmp".split()


def digest(patterns: list[str]) -> str:
    files = sorted(file for pattern in patterns for file in home.BENCH.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:10]


def write(workload: Workload, seed: int, scale: float, folder: Path) -> None:
    program = workload.program(seed, scale)
    main = program.main
    for name, data in program.feeds.items():
        np.save(folder / f"{name}.npy", data)
    for weight in program.weights:
        np.save(folder / f"{weight.name}.npy", np.asarray(weight.constant))
    np.savez(folder / "expected.npz", allow_pickle=False, **program.evaluate())
    rows = [(len(main.params), len(main.results))] + [
        (x.name, x.dtype, x.nbytes, len(x.shape), *x.shape) for x in main.params + main.results
    ]
    (folder / "job.txt").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))

    (folder / "graph.json").write_text(emit_graph.native(program))
    (folder / "graph.pb").write_bytes(emit_graph.switch_merge(program))
    (folder / "model.onnx").write_bytes(emit_onnx.model(program))
    if main.has_control_flow():
        (folder / "functional.pb").write_bytes(emit_graph.functional(program))
    if main.has_guard() and workload.threaded:
        (folder / "split.onnx").write_bytes(emit_onnx.model(program, split_sums=True))
    if "xla" in workload.peers:
        (folder / "compiled.pb").write_bytes(emit_graph.compiled(program))
    if "taskflow" in workload.peers:
        (folder / "tasks.txt").write_text(emit_tasks.task_list(program))
    if "limit" in workload.peers:
        (folder / "limit.c").write_text(emit_c.source(program))


def folder_of(workload: Workload, seed: int, scale: float) -> Path:
    """From the cache, which keeps the most recently used folders."""
    root = home.CACHE / "models"
    folder = root / f"{workload.name}-{seed}-{scale:g}-{digest(SOURCES)}"
    if not folder.exists():
        root.mkdir(parents=True, exist_ok=True)
        for old in sorted(root.iterdir(), key=os.path.getmtime)[:-KEPT_FOLDERS]:
            shutil.rmtree(old)
        draft = Path(tempfile.mkdtemp(dir=root))
        write(workload, seed, scale, draft)
        draft.rename(folder)
    folder.touch()
    return folder


def limit_of(folder: Path) -> Path:
    """Compiled on first use, which takes seconds for the long programs."""
    if not (folder / "limit").exists():
        link = [str(home.BIN / "harness.o"), "-Wl,--as-needed", "-lmvec", "-lm"]
        include = f"-I{home.BENCH / 'drivers'}"
        subprocess.run(
            ["gcc", *LIMIT_FLAGS, include, "-o", "limit", "limit.c", *link], cwd=folder, check=True
        )
    return folder / "limit"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def workloads(text: str) -> list[Workload]:
        if unknown := set(text.split(",")) - set(WORKLOADS):
            raise argparse.ArgumentTypeError(f"no workload {', '.join(sorted(unknown))}")
        return [WORKLOADS[name] for name in text.split(",")]

    def positive(text: str) -> float:
        if not 0 < float(text) < float("inf"):
            raise ValueError(text)
        return float(text)

    everything = list(WORKLOADS.values())
    parser.add_argument(
        "--only", type=workloads, default=everything, metavar="NAME,...", help=" ".join(WORKLOADS)
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="picks data, constants and wiring"
    )
    parser.add_argument(
        "--scale", type=positive, default=1.0, metavar="X", help="multiplies each workload's work"
    )


def main() -> None:
    parser = argparse.ArgumentParser("tools/dev bench models", description=__doc__)
    add_arguments(parser)
    args = parser.parse_args()
    for workload in args.only:
        print(folder_of(workload, args.seed, args.scale), flush=True)


if __name__ == "__main__":
    main()
