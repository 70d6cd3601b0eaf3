"""Small jobs that all differ, and clients that send them one after another."""

import multiprocessing
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from tests.e2e.harness import Client, Daemon, Json

T = TypeVar("T")

CLIENTS = 32
MIB_OF_FLOATS = 1 << 18


@dataclass(frozen=True)
class Sample:
    number: int
    to_file: bool
    began: float  # on a clock that all processes share
    submitted: float
    ended: float
    report: Json

    @property
    def seconds(self) -> float:
        return self.ended - self.began


class SmallJobs:
    """Job N adds N to one of the inputs, which hold small integers, so that sums are exact."""

    def __init__(self, folder: Path, elements: int = MIB_OF_FLOATS) -> None:
        self._folder = folder
        self._inputs = np.random.default_rng(0).integers(0, 16, (CLIENTS, elements)).astype("f4")
        self._sums = self._inputs.sum(axis=1, dtype=np.float64)
        for number, values in enumerate(self._inputs):
            np.save(folder / f"small{number}.npy", values)

    def job(self, number: int, to_file: bool = False, **options: str) -> Json:
        return {
            "inputs": {"x": f"{self._folder}/small{number % CLIENTS}.npy"},
            "compute": {"y": f"x + {number}" if to_file else f"sum(x + {number})"},
            "outputs": {"y": self._output(number) if to_file else "-"},
            "options": options,
        }

    def run(self, client: Client, number: int, to_file: bool = False, **options: str) -> Sample:
        job = self.job(number, to_file, **options)
        began = time.monotonic()
        job_id = client.call("submit", job=job)["id"]
        submitted = time.monotonic()
        report = client.call("wait", id=job_id)
        return Sample(number, to_file, began, submitted, time.monotonic(), report)

    def is_right(self, number: int, to_file: bool, report: Json) -> bool:
        """Removes the job's file."""
        if report["state"] != "succeeded":
            return False
        x = self._inputs[number % CLIENTS]
        if not to_file:
            total = self._sums[number % CLIENTS] + number * x.size
            return bool(np.float32(report["values"]["y"]) == np.float32(total))
        y = np.load(self._output(number))
        Path(self._output(number)).unlink()
        return np.array_equal(y, x + number)

    def count_wrong(self, samples: Iterable[Sample]) -> int:
        return sum(not self.is_right(each.number, each.to_file, each.report) for each in samples)

    def _output(self, number: int) -> str:
        return f"{self._folder}/out{number}.npy"


def percentile(values: Sequence[float], share: float) -> float | None:
    """One of the values, in milliseconds."""
    return 1e3 * float(np.percentile(values, share, method="higher")) if values else None


_forked_work: list[Callable[[int], object]] = []


def _do_forked_work(index: int) -> object:
    return _forked_work[-1](index)


def from_clients(daemon: Daemon, work: Callable[[Client, int], list[T]]) -> list[T]:
    """Calls `work` with each client and its index, all at once. Each has a process of its own,
    since Python's threads would take turns."""
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(CLIENTS, timeout=600)

    def connected(index: int) -> list[T]:
        with daemon.connect() as client:
            barrier.wait()
            try:
                return work(client, index)
            finally:
                barrier.wait()  # sending the results back would slow the others

    with ProcessPoolExecutor(CLIENTS, context, _forked_work.append, (connected,)) as pool:
        parts = list(pool.map(_do_forked_work, range(CLIENTS)))
    return [each for part in parts if isinstance(part, list) for each in part]
