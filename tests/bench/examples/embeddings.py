"""The peer takes the first documents, and keeps the best of each block."""

from collections.abc import Iterator

import numpy as np

from tests.bench.examples.common import Array, Example, Trial, blocks
from tests.bench.figures import Figure, error_figure

ROWS, K = 1 << 16, 10
TOLERANCE = 1e-5


def unit(xp: Array, vectors: Array) -> Array:
    vectors = xp.asarray(vectors)
    return vectors / xp.linalg.norm(vectors, axis=-1, keepdims=True)


def peer(trial: Trial) -> None:
    xp = trial.library.xp
    documents = np.load(trial.folder / "documents.npy", mmap_mode="r")
    queries = unit(xp, np.load(trial.folder / "queries.npy"))
    found = []
    for at in blocks(trial.part_of(len(documents)), ROWS):
        scores = queries @ unit(xp, documents[at]).T
        best = xp.argpartition(-scores, K, axis=1)[:, :K]
        found.append((xp.take_along_axis(scores, best, axis=1), best + at.start))
    scores, neighbours = (xp.concatenate(parts, axis=1) for parts in zip(*found, strict=True))
    best = xp.argsort(-scores, axis=1)[:, :K]
    for name, array in (("scores", scores), ("neighbours", neighbours)):
        np.save(trial.theirs / name, trial.library.to_host(xp.take_along_axis(array, best, axis=1)))


def compare(trial: Trial) -> Iterator[Figure]:
    """By scores, since neighbours that all but tie may come in either order."""
    documents = np.load(trial.folder / "documents.npy", mmap_mode="r")
    queries, scores, neighbours = (
        np.load(trial.folder / f"{name}.npy") for name in ("queries", "scores", "neighbours")
    )
    true = (unit(np, documents[neighbours]) * unit(np, queries)[:, None]).sum(axis=-1)
    yield error_figure("scores of our neighbours", abs(scores - true).max(), TOLERANCE)

    theirs, their_neighbours = (
        np.load(trial.theirs / f"{n}.npy") for n in ("scores", "neighbours")
    )
    is_ours = (their_neighbours[:, :, None] == neighbours[:, None]).any(axis=-1)
    missed = ~is_ours & (theirs > scores[:, -1:] + TOLERANCE)
    yield error_figure("better neighbours that we missed", missed.sum(), 0)
    if trial.share == 1:
        yield error_figure("scores", trial.library.difference(scores, theirs), TOLERANCE)


EXAMPLE = Example(peer, compare)
