"""A receiver's 8-bit complex samples: a drifting carrier, far weaker than the noise."""

import math
from pathlib import Path

import numpy as np
from numpy.random import Generator

from synthetic import in_parallel, main, mapped, noise

CHANNELS, FRAMES = 4096, 256  # as the job integrates them


def generate(folder: Path, size: float) -> None:
    count = math.ceil(size / (2 * CHANNELS * FRAMES))
    samples = mapped(folder / "capture.iq", np.int8, (count, FRAMES, 2 * CHANNELS))

    def receive(at: int, random: Generator) -> None:
        channel = 700 + round(3 * math.sin(at / 10))
        carrier = np.exp(2j * np.pi * channel * np.arange(CHANNELS) / CHANNELS)
        signal = 2 * carrier.astype(np.complex64).view(np.float32)
        for frames in np.split(samples[at], 8):
            frames[...] = np.rint(signal + 16 * noise(random, *frames.shape))

    in_parallel(receive, count)


if __name__ == "__main__":
    main(generate, __doc__)
