"""Times Headrace's kernels and their peers, with the data already on the device."""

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
from tests.e2e.harness import BIN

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
        lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        say(f"{'; '.join(compute.values())}: {', '.join(lines.splitlines())}")
        names = [name.strip() for names in compute for name in names.split(",")]
        results = {name: np.load(self.folder / f"{name}.npy", mmap_mode="r") for name in names}
        for path in self.folder.glob("*.npy"):
            path.unlink()
        return Timed(float(lines.rpartition(":")[2]), results)

    def peer(self, work: Callable[[], object]) -> float:
        """The median seconds, after one run to warm up. On a GPU, by the default stream's events."""
        clock = _cpu_seconds if self.device == "cpu" else _gpu_seconds
        return statistics.median([clock(work) for _ in range(self.repeats + 1)][1:])


Workload = Callable[[Bench], Iterator[Figure]]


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
