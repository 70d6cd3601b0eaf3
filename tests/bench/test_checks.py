"""Each workload's check passes a right result, and fails a wrong one."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage

from tests.bench import data
from tests.bench.data import Npy
from tests.bench.figures import Figure, measure, report
from tests.bench.jobs import add, filters, knn, products, solve
from tests.bench.peers.filters import Filter


def saved(folder: Path, **arrays: data.Array) -> list[Path]:
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    return [folder / f"{name}.npy" for name in arrays]


def test_random_data_does_not_repeat(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(data, "PIECE", 100)
    monkeypatch.setattr(data, "BLOCK", 300)
    files = [Npy.new(tmp_path / f"{seed}.npy", (50, 33), np.uint64) for seed in range(2)]
    for seed, file in enumerate(files):
        data.randomise(file, seed, data.random_bits, item=7)
    assert len(np.unique([np.load(file.path) for file in files])) == 2 * 50 * 33


def test_sums_and_products_are_wrong_by_one_element(tmp_path: Path) -> None:
    x, y = np.random.default_rng(0).random((2, 50, 50), np.float32)
    a, b, total, product = saved(tmp_path, a=x, b=y, total=x + y, product=x @ y)
    exact = products.Exact.of(Npy.at(a), Npy.at(b))
    assert (add.wrong_sums(a, b, total, x.shape), exact.check(product).verdict) == (0, "pass")
    for path in (total, product):
        Npy.at(path).map("r+")[-1, 0] += 0.1
    assert add.wrong_sums(a, b, total, x.shape) > 0
    assert exact.check(product).verdict == "FAIL"


@pytest.mark.parametrize("kind", [filters.GAUSSIAN, filters.MEDIAN], ids=lambda kind: kind.function)
@pytest.mark.parametrize("axis", range(3))
def test_a_filter_is_wrong_with_a_seam(tmp_path: Path, kind: Filter, axis: int) -> None:
    x = np.random.default_rng(0).integers(1 << 16, size=(20, 22, 24), dtype=np.uint16)

    def filtered(part: data.Array) -> data.Array:
        return np.asarray(np.rint(kind.call(scipy.ndimage, part.astype(float))), np.uint16)

    halves = np.concatenate([filtered(half) for half in np.split(x, 2, axis)], axis)
    source, right, seamed = saved(tmp_path, x=x, right=filtered(x), seamed=halves)
    assert filters.error_against_scipy(kind, Npy.at(source), right) <= 0.5
    assert filters.error_against_scipy(kind, Npy.at(source), seamed) > 2
    assert filters.difference(kind, right, right) == 0
    assert filters.difference(kind, right, seamed) > 2


def test_systems_are_definite_and_solutions_out_of_order_are_wrong(tmp_path: Path) -> None:
    random = np.random.default_rng(0)
    matrices = np.empty((3, solve.ORDER, solve.ORDER), np.complex64)
    solve.random_definite(matrices.reshape(-1), random)
    assert (matrices == matrices.conj().mT).all()
    assert np.linalg.eigvalsh(matrices).min() > 1
    vectors = random.random((3, solve.ORDER, 1)).astype(np.complex64)
    x = np.linalg.solve(matrices, vectors)
    a, b, right, swapped = saved(tmp_path, a=matrices, b=vectors, x=x, swapped=x[::-1])
    assert solve.solution_error(a, b, right) < 1e-6 < 0.1 < solve.solution_error(a, b, swapped)


def test_neighbours_are_wrong_without_any_of_the_nearest() -> None:
    rows = np.random.default_rng(0).integers(256, size=(200, 16), dtype=np.uint8)
    sources = np.array([0, 77, 199])
    queries = rows[sources] ^ 1
    distances = np.square(queries[:, None].astype(int) - rows).sum(axis=2)
    order = distances.argsort(axis=1)

    def wrong(ranks: list[int], surplus: int = 0) -> int:
        i = order[:, ranks]
        d = np.take_along_axis(distances, i, 1) + surplus
        return knn.wrong_neighbours(rows, queries, sources, d, i)

    assert wrong([0, 1, 2]) == 0
    assert wrong([1, 2, 3]) == wrong([0, 1, 3]) == wrong([0, 2, 1]) == wrong([0, 1, 2], -1) == 3


def test_a_workload_that_raises_fails_alone() -> None:
    def halves(divisor: int) -> Iterator[Figure]:
        yield Figure("half", 1 / divisor)

    found = measure({"first": lambda _: halves(0), "second": lambda _: halves(2)}, None)
    assert [(name, each.name) for name, each in found] == [
        ("first", "exceptions"),
        ("second", "half"),
    ]
    assert (report(found), report(found[1:])) == (1, 0)
