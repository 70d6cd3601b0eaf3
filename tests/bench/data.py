"""Random .npy files, made on all cores."""

import math
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Box = tuple[slice, ...]
T = TypeVar("T")

CORES = len(os.sched_getaffinity(0))
BLOCK = 1 << 25  # elements that a thread takes at a time
PIECE = 1 << 19  # elements that stay in cache between being made and being summed


@dataclass(frozen=True)
class Npy:
    """Each `map` is a mapping of its own, so that many threads share the work of unmapping."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    offset: int

    @staticmethod
    def at(path: Path) -> "Npy":
        array = np.load(path, mmap_mode="r")
        return Npy(path, array.shape, array.dtype, array.offset)

    @staticmethod
    def new(path: Path, shape: tuple[int, ...], dtype: DTypeLike) -> "Npy":
        np.lib.format.open_memmap(path, "w+", dtype, shape)
        return Npy.at(path)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def flat(self) -> "Npy":
        return replace(self, shape=(math.prod(self.shape),))

    def first_quarter(self) -> "Npy":
        return replace(self, shape=(math.ceil(self.shape[0] / 4), *self.shape[1:]))

    def map(self, mode: Literal["r", "r+"] = "r") -> Array:
        return np.asarray(np.memmap(self.path, self.dtype, mode, self.offset, self.shape))

    def fill(
        self, boxes: Iterable[Box], work: Callable[[Box, Array], T], reserve: bool = True
    ) -> list[T]:
        """Has `work` write each box, on all cores. The boxes come in the file's order."""

        def visit(box: Box) -> T:
            return work(box, self.map("r+")[box])

        with self.path.open("r+b") as file, ThreadPoolExecutor(CORES) as pool:
            visits, reserved = [], 0
            for box in boxes:
                end = self.offset + box[0].stop * (self.nbytes // self.shape[0])
                # Faults on reserved pages scale over threads; those that must allocate do not.
                if reserve and end > reserved:
                    os.posix_fallocate(file.fileno(), reserved, end - reserved)
                    reserved = end
                visits.append(pool.submit(visit, box))
            return [each.result() for each in visits]


def runs_of(count: int, step: int) -> list[slice]:
    return [slice(at, min(at + step, count)) for at in range(0, count, step)]


def spread(count: int, samples: int) -> NDArray[np.int64]:
    """The first index, the last, and others at even distances."""
    return np.unique(np.linspace(0, count - 1, samples).round().astype(np.int64))


def random_bits(piece: Array, random: Generator) -> None:
    words = random.bit_generator.random_raw(math.ceil(piece.nbytes / 8))
    piece[:] = words.view(piece.dtype)[: piece.size]


def random_floats(piece: Array, random: Generator) -> None:
    """Each piece has a level of its own, so that a lost or repeated tile moves the results."""
    random.random(dtype=piece.dtype, out=piece)
    piece += random.normal(-0.5)


def randomise(
    file: Npy, seed: int, make: Callable[[Array, Generator], T], item: int = 1
) -> list[T]:
    """`make` fills one flat piece at a time, which holds whole items of `item` elements."""
    step = max(PIECE // item, 1) * item

    def work(box: Box, block: Array) -> list[T]:
        random = Generator(np.random.SFC64([seed, box[0].start]))
        return [make(block[at], random) for at in runs_of(block.size, step)]

    flat = file.flat()
    blocks = flat.fill([(at,) for at in runs_of(flat.shape[0], BLOCK // step * step)], work)
    return [part for block in blocks for part in block]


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

    def make(piece: Floats, random: Generator) -> Moments:
        random_floats(piece, random)
        return Moments.of(piece)

    return statistics_of(randomise(Npy.new(path, shape, np.float32), seed, make))


def mapped(path: Path) -> Array:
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
