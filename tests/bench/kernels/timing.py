"""Times Headrace's kernels and their peers, with the data already on the device."""

import functools
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from tests.bench.figures import Figure, say
from tests.e2e.harness import BIN, headrace

Array = npt.NDArray[Any]


@dataclass(frozen=True)
class Timed:
    seconds: float
    results: Mapping[str, Array]


@dataclass(frozen=True)
class Bench:
    device: str
    folder: Path
    scale: float
    repeats: int

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def ours(
        self, compute: Mapping[str, str], precision: str = "exact", /, **inputs: Array
    ) -> Timed:
        """All the kernels that the job's `compute` section takes."""
        for name, array in inputs.items():
            np.save(self.folder / f"{name}.npy", array)
        command = [str(BIN / "headrace-kernel-times"), self.device, precision, str(self.repeats)]
        command += [str(self.folder), *(f"{name}={self.folder}/{name}.npy" for name in inputs)]
        command += [f"{names.replace(' ', '')}:{text}" for names, text in compute.items()]
        lines = subprocess.check_output(command, text=True, env=_worker_environment())
        say(f"{'; '.join(compute.values())}: {', '.join(lines.splitlines())}")
        names = [name.strip() for names in compute for name in names.split(",")]
        results = {name: np.load(self.folder / f"{name}.npy", mmap_mode="r") for name in names}
        for path in self.folder.glob("*.npy"):
            path.unlink()
        return Timed(float(lines.rpartition(":")[2]), results)

    def peer(self, work: Callable[[], object]) -> float:
        """The median seconds, after a run to warm up. On a GPU, by the default stream's events."""
        clock = _cpu_seconds if self.device == "cpu" else _gpu_seconds
        return statistics.median([clock(work) for _ in range(self.repeats + 1)][1:])


Workload = Callable[[Bench], Iterator[Figure]]


@functools.cache
def _worker_environment() -> dict[str, str]:
    """With the kernels of OpenBLAS that `headrace` chooses for its worker."""
    told = headrace("eval", "1", "--device", "cpu", env={"OPENBLAS_VERBOSE": "2"}).stderr
    found = re.search(r"Core: (\w+)", told)
    chosen = {"OPENBLAS_CORETYPE": found[1]} if found else {}
    return {**os.environ, "OPENBLAS_NUM_THREADS": "1", **chosen}


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _gpu_seconds(work: Callable[[], object]) -> float:
    import cupy

    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    start.record()
    work()
    end.record()
    end.synchronize()
    return float(cupy.cuda.get_elapsed_time(start, end)) / 1e3


def keep_peers_to_one_thread() -> None:
    import threadpoolctl

    threadpoolctl.threadpool_limits(1)
