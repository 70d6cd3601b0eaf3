"""Volumes of uint16 counts, which never repeat and compress about 2:1."""

import math
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tests.bench.data import in_blocks
from tests.bench.figures import GIB, say
from tests.e2e.harness import Json

Counts = NDArray[np.uint16]

NOISE_BITS = 6
SLAB = 32  # planes that a thread takes at a time


def new_file(path: Path, shape: tuple[int, ...]) -> Counts:
    """Mapped, with its space reserved, which lets the faults of many threads overlap."""
    array = np.lib.format.open_memmap(path, "w+", np.uint16, shape)
    with path.open("r+b") as file:
        os.posix_fallocate(file.fileno(), 0, path.stat().st_size)
    return np.asarray(array)


def generate(path: Path, shape: tuple[int, int, int]) -> Counts:
    """Noise on a level that changes from plane to plane."""
    say(f"generating {path.name}, {2 * math.prod(shape) / GIB:.3g} GiB")
    volume = new_file(path, shape)

    def fill(planes: slice) -> None:
        random = np.random.default_rng(planes.start)
        for plane in volume[planes]:
            bits = random.bit_generator.random_raw(plane.size // 4).view(np.uint16)
            bits &= (1 << NOISE_BITS) - 1
            level = np.uint16(random.integers(1000, 1004) << NOISE_BITS)
            np.add(bits.reshape(plane.shape), level, out=plane)

    in_blocks(fill, len(volume), SLAB)
    return volume


def mapped(path: Path) -> Counts:
    return np.asarray(np.load(path, mmap_mode="r"))


def differences(a: Counts, b: Counts) -> int:
    assert (a.shape, a.dtype) == (b.shape, b.dtype)
    return sum(in_blocks(lambda at: int(np.count_nonzero(a[at] != b[at])), len(a), 2))


def conversion(source: Path, target: Path, **keys: object) -> Json:
    return {"inputs": {"x": source}, "outputs": {"x": {"path": target, **keys}}}
