"""The nearest neighbours of many queries among uint8 rows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.bench.data import Array, Npy, mapped, random_bits, spread
from tests.bench.figures import Figure, about, comparison, error_figure, say
from tests.bench.jobs.trial import Case, can_use, trial
from tests.bench.peers.knn import with_torch
from tests.bench.rig import Rig
from tests.e2e.harness import Json

ROWS = 200_000_000
QUERIES = 10_000
DIMENSION = 128
K = 10
RIVALS = 2048  # other rows that each query's neighbours are checked against


def base(rig: Rig, share: float) -> Path:
    rows = max(round(ROWS * rig.scale * share), 4 * K)
    return rig.file_of(f"base_{share}", (rows, DIMENSION), "uint8", random_bits)


def wrong_neighbours(rows: Array, queries: Array, sources: Array, d: Array, i: Array) -> int:
    """Queries that miss their source, misstate or misorder a distance, or pass over a rival."""
    wide = queries.astype(np.int32)
    exact = np.square(rows[i].astype(np.int32) - wide[:, None]).sum(axis=2)
    wrong = (i[:, 0] != sources) | (exact != d).any(axis=1) | (np.diff(d) < 0).any(axis=1)

    rivals = spread(len(rows), RIVALS)
    q, r = queries.astype(np.float64), rows[rivals].astype(np.float64)
    distances = np.square(q).sum(axis=1)[:, None] - 2 * q @ r.T + np.square(r).sum(axis=1)
    for query, rival in np.argwhere(distances < d[:, -1:]):
        wrong[query] |= rivals[rival] not in i[query]
    return int(wrong.sum())


def knn(rig: Rig) -> Iterator[Figure]:
    rig.clear()
    rows = Npy.at(base(rig, 1))
    q, d, i = (rig.folder / f"{name}.npy" for name in "qdi")
    # Each query is a row with noise in its lower half, so its nearest neighbour is known.
    sources = spread(rows.shape[0], min(QUERIES, rows.shape[0] // 1000 + 1))
    noise = np.random.default_rng(0).integers(16, size=(len(sources), DIMENSION), dtype=np.uint8)
    queries = rows.map()[sources] ^ noise
    np.save(q, queries)

    def job(share: float, among: str = "b") -> Json:
        return {
            "inputs": {"b": base(rig, share), "q": q},
            "compute": {"d, i": f"knn({among}, q, {K})"},
            "outputs": {"d": d, "i": i},
        }

    title = f"`knn`, {len(queries):,} queries, {rows.shape[0]:,} rows"
    case = Case(title, job, rows.shape[0] / 1e6, "million rows/s")
    run = yield from trial(rig, case)
    wrong = wrong_neighbours(rows.map(), queries, sources, mapped(d), mapped(i))
    yield from about(title, error_figure("queries with wrong neighbours", wrong, 0))

    rate = None
    if can_use(rig, run, "torch"):
        quarter = rows.first_quarter()
        with rig.serve() as server:
            server.warm(job(1, f"b[:{quarter.shape[0]}]"))
        seconds, distances = with_torch(quarter.map(), queries, K)
        say(f"PyTorch, a quarter: {seconds:.3f} s")
        rate = quarter.shape[0] / seconds / 1e6
        unlike = int(np.count_nonzero(distances != mapped(d)))
        yield from about(title, error_figure("distances unlike PyTorch's", unlike, 0))
    yield from about(title, comparison("a PyTorch loop", case.rate(run), rate, case.unit, 6))
