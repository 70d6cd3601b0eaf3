"""knn against a float32 product and a selection, which is how PyTorch and NumPy users search."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tests.bench.figures import Figure, error_figure
from tests.bench.kernels.timing import Array, Bench, Workload

DIMENSION = 128
CHECKED_QUERIES = 4


def _vectors(seed: int, count: int, dtype: str) -> Array:
    random = np.random.default_rng(seed)
    if dtype == "uint8":
        return random.integers(0, 256, (count, DIMENSION), np.uint8)
    return random.random((count, DIMENSION), np.float32)


def _torch_seconds(bench: Bench, base: Array, queries: Array, k: int) -> float:
    import torch

    b, q = (torch.from_numpy(x).cuda().float() for x in (base, queries))

    def search() -> Any:
        parts = [
            torch.addmm((part * part).sum(1), q, part.T, alpha=-2).topk(k, largest=False).values
            for part in b.split(1 << 17)
        ]
        return torch.cat(parts, 1).topk(k, largest=False)

    seconds = bench.peer(search)
    torch.cuda.empty_cache()
    return seconds


def _numpy_seconds(bench: Bench, base: Array, queries: Array, k: int) -> float:
    b, q = base.astype(np.float32), queries.astype(np.float32)

    def search() -> None:
        halved_squares = np.einsum("ij,ij->i", b, b) / 2
        for start in range(0, len(q), 128):
            scores = q[start : start + 128] @ b.T
            np.subtract(halved_squares, scores, out=scores).argpartition(k - 1)

    return bench.peer(search)


def _wrong_indices(base: Array, queries: Array, found: Array) -> int:
    """Among a few queries, by a product in float64, whose rounding is far below any gap here."""
    chosen = np.linspace(0, len(queries) - 1, CHECKED_QUERIES).astype(int)
    b = base.astype(np.float64)
    scores = np.einsum("ij,ij->i", b, b) - 2 * queries[chosen].astype(np.float64) @ b.T
    return int((scores.argsort(kind="stable")[:, : found.shape[1]] != found[chosen]).sum())


def _compare(
    bench: Bench, dtype: str, rows: int, count: int, targets: dict[int, float]
) -> Iterator[Figure]:
    base = _vectors(0, max(bench.scaled(rows), *targets), dtype)
    queries = _vectors(1, bench.scaled(count), dtype)
    peer = _numpy_seconds if bench.device == "cpu" else _torch_seconds
    for k, target in targets.items():
        ours = bench.ours({"d, i": f"knn(b, q, {k})"}, b=base, q=queries)
        name = f"{dtype}, {len(queries)} queries, k={k}"
        yield Figure(f"{name}: million rows/s", len(base) / ours.seconds / 1e6)
        yield Figure(f"{name}: speed-up", peer(bench, base, queries, k) / ours.seconds, target)
        wrong = _wrong_indices(base, queries, ours.results["i"])
        yield error_figure(f"{name}: wrong indices", wrong, 0)


def knn_against_torch(bench: Bench) -> Iterator[Figure]:
    yield from _compare(bench, "float32", 1 << 19, 10_000, {10: 2.5, 1024: 1})
    yield from _compare(bench, "uint8", 1 << 19, 10_000, {10: 8})


def knn_against_numpy(bench: Bench) -> Iterator[Figure]:
    yield from _compare(bench, "float32", 100_000, 500, {10: 1, 100: 1})
    yield from _compare(bench, "uint8", 100_000, 500, {10: 1})


ON_GPU: list[Workload] = [knn_against_torch]
ON_CPU: list[Workload] = [knn_against_numpy]
