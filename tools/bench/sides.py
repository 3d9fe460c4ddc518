"""The contestants: how each is started, checked and timed, and the peers' configurations."""

from __future__ import annotations

import json
import os
import select
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import home
import models
from home import CORES
from program import Array
from workloads import Workload

PEERS = ("tf", "ort", "xla", "taskflow", "tbb", "limit")
TOLERANCE = 2e-4


class Failure(Exception):
    """A side gave no usable answer."""


class TooSlow(Failure):
    pass


@dataclass
class Sample:
    median_ns: float
    min_ns: float
    rss_bytes: int | None = None


@dataclass
class Case:
    """A workload with its files."""

    workload: Workload
    folder: Path
    patience: float

    def expected(self) -> dict[str, Array]:
        return dict(np.load(self.folder / "expected.npz"))

    def verify(self, outputs: dict[str, Array]) -> None:
        for name, want in self.expected().items():
            got = outputs.get(name)
            if got is None or (got.dtype, got.size) != (want.dtype, want.size):
                raise Failure(f"wrong answer: {name} is not {want.dtype} {list(want.shape)}")
            got, want = got.ravel(), want.ravel()
            right = (
                np.isclose(got, want, TOLERANCE, TOLERANCE)
                if want.dtype.kind == "f"
                else got == want
            )
            if not right.all():
                i = int(right.argmin())
                raise Failure(f"wrong answer: {name}[{i}] is {got[i]}, not {want[i]}")

    def measure(
        self, command: Sequence[str], status: int = 0
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns the command's one line of JSON, and its wall time and peak memory."""
        with subprocess.Popen(
            [str(home.BIN / "measure"), *command],
            cwd=self.folder,
            env=environment(command),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                out, errors = process.communicate(timeout=self.patience)
            except subprocess.TimeoutExpired:
                raise TooSlow(f"no answer in {self.patience:g} s") from None
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        answer, _, usage = out.rstrip().rpartition("\n")
        if process.returncode != status:
            said = (answer + errors).strip()[-200:]
            raise Failure(f"exit status {process.returncode}, not {status}: {said}")
        try:
            return json.loads(answer), json.loads(usage)
        except ValueError:
            raise Failure(f"not one line of JSON: {answer[:200]!r}") from None


def configurations(peer: str, case: Case) -> list[str]:
    """Each is a model file and the driver's options."""

    def grid(model: str, **choices: Sequence[int]) -> list[str]:
        if model != "-" and not (case.folder / model).exists():
            return []
        rows = product(*(dict.fromkeys(values) for values in choices.values()))
        return [
            " ".join([model, *(f"{name}={x}" for name, x in zip(choices, row))]) for row in rows
        ]

    both, threads = (0, 1), (1, CORES)
    intra = threads if case.workload.threaded else (1,)
    if case.workload.whole_process:
        return {
            "tf": grid("graph.pb", grappler=[0], inter=[-1], extend=both, keep_heap=[0]),
            "ort": grid("model.onnx", optimize=[0], pattern=[0], arena=both, keep_heap=[0]),
            "limit": ["-"],
        }[peer]
    structured = "functional.pb" if (case.folder / "functional.pb").exists() else "graph.pb"
    return {
        "tf": grid("graph.pb", grappler=both, inter=(-1, *threads), intra=intra)
        + grid(structured, grappler=both, inter=[-1], intra=intra, single=[1]),
        "ort": grid("model.onnx", optimize=[1], intra=intra, pattern=both, arena=both)
        + grid("model.onnx", optimize=[0], intra=intra, arena=both)
        + grid("model.onnx", optimize=[1], intra=intra, inter=[CORES])
        + grid("split.onnx", optimize=[1], intra=intra, arena=both),
        "xla": grid("compiled.pb", thunks=both, grappler=[0], inter=[-1], intra=intra),
        "taskflow": grid("tasks.txt", threads=threads, corun=both),
        "tbb": grid("tasks.txt", threads=threads, lightweight=both),
        "limit": grid("-", threads=intra),
    }[peer]


def environment(command: Sequence[str]) -> dict[str, str]:
    env = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "2"}
    if "thunks=0" in command:  # XLA's older runtime, which compiles control flow too.
        env["XLA_FLAGS"] = "--xla_cpu_use_thunk_runtime=false"
    return env


class Side:
    def __init__(self, name: str, config: str, case: Case) -> None:
        self.name, self.config, self.case = name, config, case
        self.samples: list[Sample] = []
        self.load_ns: float | None = None

    @property
    def median_ns(self) -> float:
        return statistics.median(s.median_ns for s in self.samples)

    def start(self) -> None:
        """Gets ready to be timed."""

    def sample(self, seconds: float) -> Sample:
        raise NotImplementedError

    def finish(self) -> None:
        """The checks that come after timing."""

    def close(self) -> None:
        """Ends whatever is still running."""


class Peer(Side):
    def command(self) -> list[str]:
        if self.name == "limit":
            return [str(models.limit_of(self.case.folder)), *self.config.split()]
        return [str(home.BIN / ("tf" if self.name == "xla" else self.name)), *self.config.split()]

    def verify(self, reply: dict[str, Any]) -> None:
        expected, outputs = self.case.expected(), reply["outputs"]
        self.case.verify(
            {
                name: np.frombuffer(bytes.fromhex(x), expected[name].dtype)
                for name, x in outputs.items()
            }
        )


class PeerProcess(Peer):
    """Timed from the start of its process to the end."""

    def sample(self, seconds: float) -> Sample:
        reply, usage = self.case.measure(self.command())
        self.verify(reply)
        return Sample(usage["wall_ns"], usage["wall_ns"], usage["rss_bytes"])


class PeerSession(Peer):
    """Loaded once, and idle between its turns. drivers/harness.h has the commands."""

    _process: subprocess.Popen[bytes] | None = None

    def _ask(self, line: str | None = None) -> dict[str, Any]:
        process = self._process
        assert process and process.stdin and process.stdout
        if line and process.poll() is None:
            os.write(process.stdin.fileno(), f"{line}\n".encode())
        if not select.select([process.stdout], [], [], self.case.patience)[0]:
            raise TooSlow(f"no answer in {self.case.patience:g} s")
        if not (reply := process.stdout.readline()):
            self._errors.seek(0)
            raise Failure(f"exit status {process.wait()}: {self._errors.read().strip()[-300:]}")
        return dict(json.loads(reply))

    def start(self) -> None:
        command = self.command()
        self._errors = tempfile.TemporaryFile("w+")
        self._process = subprocess.Popen(
            command,
            cwd=self.case.folder,
            env=environment(command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )
        reply = self._ask()
        self.verify(reply)
        self.load_ns = reply["elapsed_ns"]

    def sample(self, seconds: float) -> Sample:
        sample = Sample(**self._ask(f"time {seconds}"))
        self._wait_until_idle()
        return sample

    def _wait_until_idle(self) -> None:
        """Worker threads spin for a while after a run, which would cost the next side a core."""
        assert self._process
        deadline = time.monotonic() + 0.5
        while time.monotonic() < deadline:
            with suppress(OSError):  # A thread may end while it is being looked at.
                threads = Path(f"/proc/{self._process.pid}/task").glob("*/stat")
                if all(stat.read_text().rpartition(") ")[2][0] != "R" for stat in threads):
                    return
            time.sleep(0.005)

    def finish(self) -> None:
        self.verify(self._ask("show"))
        poison = self.case.workload.poison
        if poison is not None and self._ask(f"poison {poison}")["passed"]:
            raise Failure(f"the guard let {poison} through")

    def close(self) -> None:
        if self._process:
            with self._process, self._errors:
                self._process.kill()
            self._process = None


def peer_side(name: str, config: str, case: Case) -> Side:
    return (PeerProcess if case.workload.whole_process else PeerSession)(name, config, case)


class WeirProcess(Side):
    """`weir run`, timed from the start of its process to the end."""

    def __init__(self, program: Path, case: Case) -> None:
        super().__init__("weir", "defaults", case)
        self._program = str(program)

    def _call(
        self, verb: str, *options: str, status: int = 0
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        return self.case.measure([self._program, verb, "graph.json", *options, "--json"], status)

    def _run(self) -> dict[str, Any]:
        reply, usage = self._call("run")
        try:
            outputs = {
                name: np.array(x["values"], x["dtype"]).reshape(x["shape"])
                for name, x in reply["outputs"].items()
            }
        except (KeyError, TypeError, ValueError):
            raise Failure(f"wrong answer: {json.dumps(reply)[:200]}") from None
        self.case.verify(outputs)
        return usage

    def sample(self, seconds: float) -> Sample:
        usage = self._run()
        return Sample(usage["wall_ns"], usage["wall_ns"], usage["rss_bytes"])


class WeirBench(WeirProcess):
    """`weir bench`, whose figures are held against the wall clock in both directions."""

    CLOCK_NS = 200  # Allowed per run for reading the clock and sorting the samples.

    def _bench(self, runs: int) -> tuple[Sample, float]:
        reply, usage = self._call("bench", "--runs", str(runs))
        if reply.get("runs") != runs or not 0 < reply.get("min_ns", 0) <= reply.get("median_ns", 0):
            raise Failure(f"asked for {runs} runs and got {json.dumps(reply)[:200]}")
        if usage["wall_ns"] < 0.9 * runs * reply["min_ns"]:
            raise Failure(
                f"{runs} runs of at least {reply['min_ns']} ns took only {usage['wall_ns']} ns"
            )
        self.load_ns = reply.get("load_ns")
        return Sample(reply["median_ns"], reply["min_ns"]), usage["wall_ns"]

    def start(self) -> None:
        self._run()
        self._overhead_ns = min(self._bench(1)[1] for _ in range(2))
        runs = 4
        while (spent := self._bench(runs)[1] - self._overhead_ns) < max(3e7, self._overhead_ns / 2):
            runs *= 4
        self._wall_per_run_ns = spent / runs
        self._credible = False

    def sample(self, seconds: float) -> Sample:
        runs = max(3, round(seconds * 1e9 / self._wall_per_run_ns))
        sample, wall_ns = self._bench(runs)
        self._credible |= (
            wall_ns - self._overhead_ns
        ) / runs < 1.5 * sample.median_ns + self.CLOCK_NS
        return sample

    def finish(self) -> None:
        if not self._credible:
            raise Failure(
                f"reports {self.median_ns:.0f} ns a run, "
                f"against {self._wall_per_run_ns:.0f} by the wall clock"
            )
        if (poison := self.case.workload.poison) is None:
            return
        name = (self.case.folder / "job.txt").read_text().split()[2]
        data = np.load(self.case.folder / f"{name}.npy")
        data.flat[-1] = poison
        with tempfile.NamedTemporaryFile(suffix=".npy") as file:
            np.save(file.name, data)
            try:
                reply, _ = self._call("run", "--feed", f"{name}=@{file.name}", status=1)
            except Failure as failure:
                raise Failure(f"fed {poison}: {failure}") from None
        if reply.get("error", {}).get("code") != "InvalidArgument":
            raise Failure(f"fed {poison}: {json.dumps(reply)[:200]}")


def weir_side(program: Path, case: Case) -> Side:
    return (WeirProcess if case.workload.whole_process else WeirBench)(program, case)
