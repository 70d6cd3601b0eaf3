"""QPSK symbols of 80 users, as 128 antennas receive them through fading channels and noise."""

import math
from pathlib import Path

import numpy as np
from numpy.random import Generator

from synthetic import in_parallel, main, new_npy, noise

ANTENNAS, USERS, SYMBOLS, STEP = 128, 80, 4, 32


def generate(folder: Path, size: float) -> None:
    count = STEP * math.ceil(size / (8 * ANTENNAS * USERS * STEP))
    channels = new_npy(folder / "channels.npy", np.complex64, (count, ANTENNAS, USERS))
    received = new_npy(folder / "received.npy", np.complex64, (count, ANTENNAS, SYMBOLS))

    def transmit(at: int, random: Generator) -> None:
        h = noise(random, STEP, ANTENNAS, 2 * USERS).view(np.complex64)
        sent = np.sign(noise(random, STEP, USERS, 2 * SYMBOLS)).view(np.complex64)
        hiss = 0.5 * noise(random, STEP, ANTENNAS, 2 * SYMBOLS).view(np.complex64)
        channels[at : at + STEP] = h
        received[at : at + STEP] = h @ sent + hiss

    in_parallel(transmit, count, STEP)


if __name__ == "__main__":
    main(generate, __doc__)
