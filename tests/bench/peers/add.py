"""What a user would write for `a + b` without Headrace. Each returns seconds, for a new file."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tests.bench.data import Array, Box, Npy, runs_of
from tests.bench.peers.lanes import Lanes, gpu_memory

STEP = 1 << 24  # elements that a thread takes at a time


def _time(
    add: Callable[[Array, Array, Array], object], a: Npy, b: Npy, result: Path, reserve: bool
) -> float:
    def work(box: Box, c: Array) -> None:
        add(a.flat().map()[box], b.flat().map()[box], c)

    start = time.perf_counter()
    c = Npy.new(result, a.shape, a.dtype).flat()
    c.fill([(at,) for at in runs_of(c.shape[0], STEP)], work, reserve)
    return time.perf_counter() - start


def with_numpy(a: Npy, b: Npy, result: Path, reserve: bool) -> float:
    return _time(np.add, a, b, result, reserve)


def with_cupy(a: Npy, b: Npy, result: Path) -> float:
    lanes = Lanes(STEP * a.dtype.itemsize)

    def add(x: Array, y: Array, z: Array) -> None:
        with lanes.take() as lane, lane.stream:
            lane.download(lane.upload(x) + lane.upload(y), z)

    with gpu_memory():
        add(*np.ones((3, 1024), a.dtype))  # compiles the kernel
        return _time(add, a, b, result, reserve=True)
