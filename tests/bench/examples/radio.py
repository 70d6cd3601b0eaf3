"""The peer takes the start of the stream, from a pipe too."""

import subprocess
from collections.abc import Iterator

import numpy as np

from tests.bench.examples.common import Example, Trial, blocks
from tests.bench.figures import Figure, error_figure

STREAM = "capture.iq"
CHANNELS, FRAMES, GROUPS = 4096, 256, 32
GROUP_BYTES = 2 * CHANNELS * FRAMES


def peer(trial: Trial) -> None:
    xp = trial.library.xp
    path = trial.folder / STREAM
    window = xp.hanning(CHANNELS).astype(xp.float32)
    buffer = np.empty((GROUPS, FRAMES, CHANNELS, 2), np.int8)
    rows = []
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as source:
        for at in blocks(trial.part_of(path.stat().st_size // GROUP_BYTES), GROUPS):
            samples = buffer[: at.stop - at.start]
            source.stdout.readinto(samples)  # type: ignore[union-attr]
            voltage = xp.asarray(samples).astype(xp.float32).view(xp.complex64)[..., 0]
            spectrum = xp.fft.fft(voltage * window)
            rows.append(xp.fft.fftshift((abs(spectrum) ** 2).mean(axis=1), axes=1))
    np.save(trial.theirs / "waterfall.npy", trial.library.to_host(xp.concatenate(rows)))


def compare(trial: Trial) -> Iterator[Figure]:
    theirs = np.load(trial.theirs / "waterfall.npy")
    ours = np.load(trial.folder / "waterfall.npy")
    error = trial.library.difference(ours[: len(theirs)], theirs) / theirs.max()
    yield error_figure("waterfall, relative to its peak", error, 1e-5)
    brightest = ours.mean(axis=0, dtype=np.float64).argmax()
    yield error_figure("brightest channel", abs(trial.values["brightest"] - brightest), 0)


EXAMPLE = Example(peer, compare, stream=STREAM)
