"""Times weir and its peers in turns on the same workloads, and checks every answer."""

from __future__ import annotations

import argparse
import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from itertools import takewhile
from pathlib import Path

import home
import models
from display import duration, figure, megabytes, print_rows
from home import CORES
from sides import PEERS, Case, Failure, Side, TooSlow, configurations, peer_side, weir_side

ROUNDS, ROUND_SECONDS = 7, 0.15
PROCESS_ROUNDS = 25
FEWEST_ROUNDS, WORKLOAD_SECONDS = 2, 24
TUNING_CUTS, TUNING_SECONDS = (2.5, 1.6, 1.3, 1.15), 0.05
QUICK_LOAD_NS, LONG_RUN_NS = 2e9, 2e8

INTERPRETERS = ("tf", "ort")
RIVALS = {
    "best": INTERPRETERS,
    "xla": ("xla",),
    "scheduler": ("taskflow", "tbb"),
    "limit": ("limit",),
}


@dataclass
class Result:
    config: str
    median_ns: float
    min_ns: float
    rounds: int
    load_ns: float | None  # From opening the model to the first answer, compiling included.
    rss_bytes: int | None


@dataclass
class Report:
    sides: dict[str, Result] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def best(self, names: Sequence[str], key: str) -> tuple[str, float] | None:
        figures = [(name, getattr(self.sides[name], key)) for name in names if name in self.sides]
        known: list[tuple[str, float]] = [pair for pair in figures if pair[1]]
        return min(known, key=lambda pair: pair[1]) if known else None

    def ratios(self, key: str) -> dict[str, float]:
        """Each rival's figure over weir's: above 1, weir is ahead."""
        weir = self.best(["weir"], key)
        if not weir:
            return {}
        rivals = {group: self.best(names, key) for group, names in RIVALS.items()}
        return {group: rival[1] / weir[1] for group, rival in rivals.items() if rival}

    def fail(self, side: Side, failure: Failure) -> None:
        notes = self.skipped if isinstance(failure, TooSlow) else self.failures
        notes[side.name] = f"{failure} ({side.config})"

    def settle(self) -> None:
        """A slow configuration has merely lost. Only XLA may be too slow in all of them."""
        for name in list(self.skipped):
            if name in self.sides:
                del self.skipped[name]
            elif name != "xla":
                self.failures[name] = self.skipped.pop(name)


def survivors(
    sides: Iterable[Side], action: Callable[[Side], object], report: Report
) -> list[Side]:
    kept = []
    for side in sides:
        try:
            action(side)
            kept.append(side)
        except Failure as failure:
            report.fail(side, failure)
            side.close()
    return kept


def tune(peer: str, case: Case, report: Report) -> list[str]:
    """Races the configurations. Returns the winner, and a close runner-up that loads quickly."""

    def best_ns(side: Side) -> float:
        return min(sample.median_ns for sample in side.samples)

    sides = [peer_side(peer, config, case) for config in configurations(peer, case)]
    with ExitStack() as stack:
        for side in sides:
            stack.callback(side.close)
        # XLA's configurations share their compile time, so one that is too slow speaks for all.
        hopeful = takewhile(lambda _: peer != "xla" or peer not in report.skipped, sides)
        sides = survivors(hopeful, lambda side: side.start(), report)
        for turn, cut in enumerate(TUNING_CUTS):
            if len(sides) < 2 or (turn >= FEWEST_ROUNDS and best_ns(sides[0]) > LONG_RUN_NS):
                break
            sides = survivors(
                sides, lambda side: side.samples.append(side.sample(TUNING_SECONDS)), report
            )
            sides.sort(key=best_ns)
            sides = [side for side in sides if best_ns(side) <= cut * best_ns(sides[0])]
    quick = [side for side in sides[1:2] if (side.load_ns or best_ns(side)) < QUICK_LOAD_NS]
    return [side.config for side in sides[:1] + quick]


def finalists(peer: str, case: Case, args: argparse.Namespace, report: Report) -> list[str]:
    """Remembered for any seed, and for scales within a factor of two of the same power of four."""
    size = 4.0 ** round(math.log2(args.scale) / 2)
    path = home.CACHE / "tuning" / f"{case.workload.name}-{size:g}-{peer}-{CORES}.json"
    tried = configurations(peer, case)
    kept = json.loads(path.read_text()) if path.exists() and not args.retune else {}
    if kept.get("tried") == tried and (kept["finalists"] or kept["patience"] >= args.patience):
        if not kept["finalists"]:
            report.skipped[peer] = f"no answer in {kept['patience']:g} s when it was tuned"
        return list(kept["finalists"])
    print(f"{case.workload.name}: tuning {peer}", file=sys.stderr)
    configs = tune(peer, case, report)
    if peer not in report.failures:
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            json.dumps({"tried": tried, "finalists": configs, "patience": args.patience})
        )
    return configs


def compare(case: Case, args: argparse.Namespace) -> Report:
    report = Report()
    sides = [weir_side(args.weir, case)] if args.weir else []
    for peer in args.peers:
        if peer in case.workload.peers:
            sides += [
                peer_side(peer, config, case) for config in finalists(peer, case, args, report)
            ]

    with ExitStack() as stack:
        for side in sides:
            stack.callback(side.close)
        sides = survivors(sides, lambda side: side.start(), report)
        started = time.monotonic()
        for turn in range(PROCESS_ROUNDS if case.workload.whole_process else ROUNDS):
            if (
                turn >= FEWEST_ROUNDS
                and (time.monotonic() - started) * (turn + 1) / turn > WORKLOAD_SECONDS
            ):
                break
            sides = survivors(
                sides[1:] + sides[:1], lambda s: s.samples.append(s.sample(ROUND_SECONDS)), report
            )
        sides = survivors(sides, lambda side: side.finish(), report)

    for name in ("weir", *PEERS):
        if own := [side for side in sides if side.name == name]:
            side = min(own, key=lambda side: side.median_ns)
            least = min(sample.min_ns for other in own for sample in other.samples)
            peak = max(sample.rss_bytes or 0 for sample in side.samples) or None
            report.sides[name] = Result(
                side.config, side.median_ns, least, len(side.samples), side.load_ns, peak
            )
    report.settle()
    return report


def print_table(
    title: str, key: str, show: Callable[[float], str], reports: dict[str, Report]
) -> None:
    names = [
        name
        for name in ("weir", *PEERS)
        if any(name in r.sides or name in r.failures for r in reports.values())
    ]
    groups = [group for group in RIVALS if any(group in r.ratios(key) for r in reports.values())]
    rows = [[title, *names, "best peer", *(f"{group}/weir" for group in groups)]]
    for workload, report in reports.items():
        if not report.best(names, key) and (key == "rss_bytes" or not report.failures):
            continue
        cells = {name: show(pair[1]) for name in names if (pair := report.best([name], key))}
        cells |= dict.fromkeys(report.failures, "FAILED")
        cells |= {
            group + "/weir": f"{figure(ratio)}x" for group, ratio in report.ratios(key).items()
        }
        if best := report.best(INTERPRETERS, key):
            cells["best peer"] = best[0]
        rows.append([workload, *(cells.get(column, "-") for column in rows[0][1:])])
    if len(rows) > 1:
        print_rows(rows, str.rjust)


def print_reports(reports: dict[str, Report]) -> None:
    rows = [["workload", "side", "load", "configuration"]]
    for workload, report in reports.items():
        for name, result in report.sides.items():
            rows.append(
                [workload, name, duration(result.load_ns) if result.load_ns else "-", result.config]
            )
    print_rows(rows, str.ljust)
    print_table("minimum", "min_ns", duration, reports)
    print_table("median", "median_ns", duration, reports)
    print_table("peak RSS", "rss_bytes", megabytes, reports)
    for workload, report in reports.items():
        for label, notes in (("skipped", report.skipped), ("FAILED", report.failures)):
            for name, note in notes.items():
                print(f"{label}: {name} on {workload}: {note}")


def parse_arguments() -> argparse.Namespace:
    def peers(text: str) -> list[str]:
        if unknown := set(text.split(",")) - {*PEERS, "none"}:
            raise argparse.ArgumentTypeError(f"no peer {', '.join(sorted(unknown))}")
        return [peer for peer in PEERS if peer in text.split(",")]

    def program(text: str) -> Path:
        if not (os.path.isfile(text) and os.access(text, os.X_OK)):
            raise argparse.ArgumentTypeError(f"{text} is not a program")
        return Path(text).resolve()

    parser = argparse.ArgumentParser("tools/dev bench", description=__doc__)
    parser.add_argument(
        "--weir", type=program, metavar="PROGRAM", help="without it, only the peers run"
    )
    parser.add_argument(
        "--peers", type=peers, default=PEERS, metavar="NAME,...", help=f"{' '.join(PEERS)}, or none"
    )
    models.add_arguments(parser)
    parser.add_argument(
        "--retune", action="store_true", help="search the peers' configurations again"
    )
    parser.add_argument(
        "--patience",
        type=float,
        default=25,
        metavar="SECONDS",
        help="the longest wait for an answer",
    )
    parser.add_argument("--json", action="store_true")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    reports = {}
    for workload in args.only:
        started = time.monotonic()
        case = Case(workload, models.folder_of(workload, args.seed, args.scale), args.patience)
        reports[workload.name] = compare(case, args)
        print(f"{workload.name}: {time.monotonic() - started:.1f} s", file=sys.stderr)

    if args.json:
        keys = ("median_ns", "min_ns", "rss_bytes")
        workloads = {
            name: asdict(r) | {"ratios": {key: r.ratios(key) for key in keys}}
            for name, r in reports.items()
        }
        print(
            json.dumps(
                {"seed": args.seed, "scale": args.scale, "cores": CORES, "workloads": workloads}
            )
        )
    else:
        print_reports(reports)
    return int(any(report.failures for report in reports.values()))


if __name__ == "__main__":
    sys.exit(main())
