"""What the benchmark finds, and the tables that show it."""

import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from tests.e2e.harness import Json

GIB = 1 << 30
AGAINST = "against "  # begins the name of a comparison
STARTED = time.monotonic()
T = TypeVar("T")


def say(message: str) -> None:
    print(f"[{time.monotonic() - STARTED:5.1f} s] {message}", flush=True)


@dataclass(frozen=True)
class Figure:
    name: str
    value: float | None  # None where this host cannot measure it
    at_least: float | None = None
    at_most: float | None = None
    checks_result: bool = False  # a miss is a wrong answer, not a slow one
    job: str = ""  # where a workload has several
    note: str = ""  # the unit, or what the other side of a comparison reached

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f">= {self.at_least:.4g}"
        return "" if self.at_most is None else f"<= {self.at_most:.4g}"

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "not measured"
        if self.at_least is not None:
            return "pass" if self.value >= self.at_least else "FAIL"
        if self.at_most is not None:
            return "pass" if self.value <= self.at_most else "FAIL"
        return ""


def error_figure(name: str, error: float, tolerance: float) -> Figure:
    return Figure(name, float(error), at_most=tolerance, checks_result=True)


def about(job: str, *figures: Figure) -> list[Figure]:
    return [replace(figure, job=job) for figure in figures]


def comparison(
    peer: str, ours: float, theirs: float | None, unit: str, at_least: float | None = None
) -> Figure:
    """Our rate over a peer's, or over a ceiling."""
    note = "" if theirs is None else f"{theirs:.3g} {unit}"
    return Figure(AGAINST + peer, ratio(ours, theirs), at_least, note=note)


def guarded(figures: Iterable[Figure]) -> Iterator[Figure]:
    """Turns an exception into a failed check, since whatever follows still has figures to give."""
    try:
        yield from figures
    except Exception:
        traceback.print_exc()
        yield error_figure("exceptions", 1, 0)


def measure(
    workloads: Mapping[str, Callable[[T], Iterator[Figure]]], rig: T
) -> list[tuple[str, Figure]]:
    found = []
    for name, workload in workloads.items():
        for figure in guarded(workload(rig)):
            say(" | ".join(text(cell) for cell in _row(name, figure) if cell not in (None, "")))
            found.append((name, figure))
    return found


def _row(workload: str, figure: Figure) -> tuple[object, ...]:
    name = f"{figure.job}: {figure.name}" if figure.job else figure.name
    value = f"{text(figure.value)} ({figure.note})" if figure.note else figure.value
    return workload, name, value, figure.target, figure.verdict


def report(found: Sequence[tuple[str, Figure]]) -> int:
    """Prints the table, and returns the exit status."""
    rows = [_row(name, each) for name, each in found]
    say("done\n\n" + table(("workload", "figure", "value", "target", "verdict"), rows))
    return int(any(each.checks_result and each.verdict != "pass" for _, each in found))


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return None if numerator is None or not denominator else numerator / denominator


def text(cell: object) -> str:
    return "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """In Markdown."""
    body = [[text(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    lines = [header, ["-" * width for width in widths], *body]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def stage_table(report: Json) -> str:
    rows = [
        (
            name,
            stage["bytes"] / GIB,
            stage["busy_seconds"],
            stage["overlapped_seconds"],
            ratio(stage["bytes"] / 1e9, stage["busy_seconds"]),
        )
        for name, stage in report["stages"].items()
    ]
    facts = ("seconds", "passes", "tiles", "overlap", "bottleneck")
    summary = ", ".join(f"{fact} {report[fact]}" for fact in facts)
    return f"{table(('stage', 'GiB', 'busy s', 'overlapped s', 'GB/s'), rows)}\n{summary}"
