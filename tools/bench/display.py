"""Figures and tables, as the reports show them."""

from collections.abc import Callable


def figure(number: float) -> str:
    return f"{number:.0f}" if number >= 100 else f"{number:#.3g}".rstrip(".")


def duration(ns: float) -> str:
    size, unit = next(
        (pair for pair in [(1e9, "s"), (1e6, "ms"), (1e3, "us")] if ns >= pair[0]), (1, "ns")
    )
    return f"{figure(ns / size)} {unit}"


def megabytes(count: float) -> str:
    return f"{figure(count / 1e6)} MB"


def print_rows(rows: list[list[str]], align: Callable[[str, int], str]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for first, *rest in rows:
        print("  ".join([first.ljust(widths[0]), *map(align, rest, widths[1:])]).rstrip())
    print()


def print_markdown(rows: list[list[str]]) -> None:
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print("|", " | ".join(row), "|")
    print(flush=True)
