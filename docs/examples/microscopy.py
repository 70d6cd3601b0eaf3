"""A stack of glowing nuclei on a noisy background, as one TIFF file for each plane."""

import math
from pathlib import Path

import numpy as np
import tifffile
from numpy.random import Generator

from synthetic import in_parallel, main, noise

WIDTH = 32  # of a nucleus, in pixels
DEPTH = 16  # in planes


def generate(folder: Path, size: float) -> None:
    side = min(2048, 32 * math.ceil(math.cbrt(size / 2) / 32) + WIDTH)
    planes = DEPTH * math.ceil(size / 2 / side**2 / DEPTH)
    across = np.linspace(-1, 1, WIDTH, dtype=np.float32)
    nucleus = np.maximum(1 - across[:, None] ** 2 - across**2, 0)
    (folder / "slices").mkdir()

    def make_layer(first: int, random: Generator) -> None:
        glow = np.zeros((side, side), np.float32)
        for y, x in random.integers(side - WIDTH, size=(side**2 // 8192 + 2, 2)):
            glow[y : y + WIDTH, x : x + WIDTH] += random.uniform(1000, 3000) * nucleus
        plane = np.empty((side, side), np.uint16)
        for z in range(DEPTH):
            brightness = math.sin(math.pi * z / DEPTH)
            for rows, light in zip(np.split(plane, 16), np.split(glow, 16), strict=True):
                rows[...] = 500 + brightness * light + 70 * noise(random, *rows.shape)
            tifffile.imwrite(folder / f"slices/z{first + z}.tif", plane)

    in_parallel(make_layer, planes, DEPTH)


if __name__ == "__main__":
    main(generate, __doc__)
