"""The peer takes the first subcarriers. It calls `solve`, as CuPy's users do for a batch."""

from collections.abc import Iterator

import numpy as np

from tests.bench.examples.common import Example, Trial, blocks
from tests.bench.figures import Figure, error_figure

SYSTEMS = 2048


def peer(trial: Trial) -> None:
    xp = trial.library.xp
    channels, received = (
        np.load(trial.folder / f"{name}.npy", mmap_mode="r") for name in ("channels", "received")
    )
    count, squares = trial.part_of(len(channels)), 0.0
    symbols = np.empty((count, 80, received.shape[2]), np.complex64)
    for at in blocks(count, SYSTEMS):
        h, y = xp.asarray(channels[at]), xp.asarray(received[at])
        matched = h.swapaxes(1, 2).conj()
        x = xp.linalg.solve(matched @ h + 0.25 * xp.eye(80, dtype=xp.float32), matched @ y)
        squares += float(((abs(x.real) - 1) ** 2 + (abs(x.imag) - 1) ** 2).sum())
        symbols[at] = trial.library.to_host(x)
    np.save(trial.theirs / "symbols.npy", symbols)
    np.save(trial.theirs / "error.npy", (squares / symbols.size) ** 0.5)


def compare(trial: Trial) -> Iterator[Figure]:
    theirs = np.load(trial.theirs / "symbols.npy")
    ours = np.load(trial.folder / "symbols.npy", mmap_mode="r")[: len(theirs)]
    yield error_figure("symbols", trial.library.difference(ours, theirs), 2e-4)
    if trial.share == 1:
        error = np.load(trial.theirs / "error.npy")
        yield error_figure("error", abs(trial.values["error"] / error - 1), 1e-4)


EXAMPLE = Example(peer, compare)
