"""A scan of rods in a cylinder, with an uneven beam, noise and stray photons, in HDF5."""

import math
from pathlib import Path

import h5py
import numpy as np
from numpy.random import Generator

from synthetic import in_parallel, main, mapped, noise

LAYERS, RODS = 16, 6  # each layer of the sample has rods of its own


def generate(folder: Path, size: float) -> None:
    side = 32 * math.ceil(math.cbrt(size / 2) / 32 - 1e-9)
    random = np.random.default_rng(0)
    x = np.linspace(-1, 1, side, dtype=np.float32)
    dark = 400 + 20 * noise(random, side)
    beam = 30_000 * np.exp(-0.4 * (x[:, None] ** 2 + x**2)) * (1 + 0.03 * noise(random, side))
    radius, distance, phase = random.random((3, LAYERS, RODS, 1), np.float32)

    path = folder / "scan.h5"
    with h5py.File(path, "w") as file:
        for name, level, spread in (("data_dark", dark, 8), ("data_white", dark + beam, 150)):
            frames = file.create_dataset(f"exchange/{name}", (8, side, side), np.uint16)
            for frame in range(len(frames)):
                frames[frame] = level + spread * random.standard_normal((side, side), np.float32)
        data = file.create_dataset("exchange/data", (side, side, side), np.uint16)
        data[-1, -1, -1] = 0  # gives it a place in the file, which many threads can then fill
        offset = data.id.get_offset()
    scan = mapped(path, np.uint16, (side, side, side), offset)

    def project(angle: int, random: Generator) -> None:
        centre = 0.6 * distance * np.cos(np.pi * (angle / side + 2 * phase))
        rods = np.sqrt(np.maximum((0.2 * radius) ** 2 - (x - centre) ** 2, 0)).sum(axis=1)
        passed = np.exp(-3 * rods - np.sqrt(np.maximum(0.7 - x**2, 0)))
        for layer, rows in enumerate(np.split(scan[angle], LAYERS)):
            counts = beam.reshape(LAYERS, -1, side)[layer] * passed[layer]
            counts += dark
            counts += 60 * noise(random, *rows.shape)
            rows[...] = counts
        scan[angle, *random.integers(side, size=(2, side // 8))] = 60_000

    in_parallel(project, side)


if __name__ == "__main__":
    main(generate, __doc__)
