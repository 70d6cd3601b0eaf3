"""What the generators share: their command line, quick noise, and writing on all cores."""

import argparse
import math
import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike, NDArray

_NOISE = np.random.default_rng(0).standard_normal(1 << 23, np.float32)


def noise(random: Generator, *shape: int) -> NDArray[np.float32]:
    """A random stretch of one normal sample, since drawing gigabytes would take minutes."""
    size = math.prod(shape)
    start = random.integers(_NOISE.size - size)
    return _NOISE[start : start + size].reshape(shape)


def in_parallel(make: Callable[[int, Generator], None], count: int, step: int = 1) -> None:
    """Calls `make` for every `step` of `count`, each time with random numbers of its own."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda at: make(at, np.random.default_rng([1, at])), range(0, count, step)))


def mapped(path: Path, dtype: DTypeLike, shape: tuple[int, ...], offset: int = 0) -> NDArray[Any]:
    """Its space is reserved first, or the threads that fill it would take turns."""
    with path.open("ab") as file:
        os.posix_fallocate(file.fileno(), offset, math.prod(shape) * np.dtype(dtype).itemsize)
    return np.asarray(np.memmap(path, dtype, "r+", offset, shape))


def new_npy(path: Path, dtype: DTypeLike, shape: tuple[int, ...]) -> NDArray[Any]:
    return mapped(path, dtype, shape, np.lib.format.open_memmap(path, "w+", dtype, shape).offset)


def main(generate: Callable[[Path, float], None], description: str) -> None:
    """`generate` takes a folder, and the least number of bytes to put in it."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="a new folder, for the data and job.yaml")
    parser.add_argument("--gib", type=float, default=0.25, help="the size of the data")
    arguments = parser.parse_args()
    if not 0 < arguments.gib < math.inf:
        parser.error("--gib must be positive")
    try:
        arguments.folder.mkdir(parents=True)
    except OSError as error:
        parser.error(f"cannot make {arguments.folder}: {error.strerror}")
    generate(arguments.folder, arguments.gib * 2**30)
    shutil.copy(Path(sys.argv[0]).with_suffix(".yaml"), arguments.folder / "job.yaml")
