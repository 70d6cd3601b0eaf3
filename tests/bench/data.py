"""Random float32 .npy files, made on all cores."""

import math
import os
import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
T = TypeVar("T")

CORES = len(os.sched_getaffinity(0))
BLOCK = 1 << 25  # elements that a thread takes at a time
PIECE = 1 << 19  # elements that stay in cache between being made and being summed


@dataclass(frozen=True)
class Moments:
    count: int
    total: float
    squares: float
    least: float
    greatest: float

    @staticmethod
    def of(values: Floats) -> "Moments":
        wide = values.astype(np.float64)
        # Not np.dot, which would start threads of its own.
        squares = np.einsum("i,i", wide, wide)
        return Moments(values.size, wide.sum(), squares, values.min(), values.max())


def statistics_of(parts: list[Moments]) -> dict[str, float]:
    count = sum(part.count for part in parts)
    mean = math.fsum(part.total for part in parts) / count
    return {
        "mean": mean,
        "std": math.sqrt(math.fsum(part.squares for part in parts) / count - mean**2),
        "min": float(min(part.least for part in parts)),
        "max": float(max(part.greatest for part in parts)),
    }


def generate(path: Path, shape: tuple[int, ...], seed: int) -> dict[str, float]:
    """Writes the file, and returns its mean, std, min and max from float64 sums."""
    array = np.lib.format.open_memmap(path, "w+", np.float32, shape)
    flat = np.asarray(array).reshape(-1)

    def fill(start: int) -> list[Moments]:
        random = np.random.default_rng([seed, start])
        parts = []
        for at in range(start, min(start + BLOCK, flat.size), PIECE):
            piece = flat[at : at + PIECE]
            random.random(dtype=np.float32, out=piece)
            # Each piece has a level of its own, so that a lost or repeated tile moves the results.
            piece += np.float32(random.normal(-0.5))
            parts.append(Moments.of(piece))
        return parts

    with path.open("r+b") as file, ThreadPoolExecutor(CORES) as pool:
        blocks = []
        for start in range(0, flat.size, BLOCK):
            # Faults on reserved pages scale over threads; those that must allocate do not.
            size = flat[start : start + BLOCK].nbytes
            os.posix_fallocate(file.fileno(), array.offset + start * flat.itemsize, size)
            blocks.append(pool.submit(fill, start))
        return statistics_of([part for block in blocks for part in block.result()])


def mapped(path: Path) -> Floats:
    return np.asarray(np.load(path, mmap_mode="r"))


def in_blocks(work: Callable[[slice], T], count: int, step: int, threads: int = CORES) -> list[T]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, (slice(at, at + step) for at in range(0, count, step))))


def remove(path: Path) -> None:
    """A file, if it is there, or a folder of very many."""
    if not path.is_dir():
        path.unlink(missing_ok=True)
        return
    folders = [path]
    while 0 < len(folders) < CORES:
        folders = [each for folder in folders for each in folder.iterdir() if each.is_dir()]
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(_remove_all, (folders[at::CORES] for at in range(CORES))))
    shutil.rmtree(path)


def _remove_all(folders: list[Path]) -> None:
    """In a process of its own, since Python's threads would take turns."""
    subprocess.run(["rm", "-rf", "--", *folders], check=True)
