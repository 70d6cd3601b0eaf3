"""The peers cut their work up rightly. NumPy and SciPy stand in for CuPy, so no GPU is needed."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import numpy as np
import pytest
import scipy.ndimage

from tests.bench.data import Array, Npy
from tests.bench.jobs.filters import GAUSSIAN, MEDIAN
from tests.bench.peers import add, filters
from tests.bench.peers.filters import Filter


class DeviceArray(np.ndarray[Any, Any]):
    __array_priority__ = 100  # as CuPy's, by which Dask picks the type of a concatenation

    def set(self, source: Array) -> None:
        self[...] = source

    def get(self, out: Array | None = None) -> Array:
        return np.asarray(np.positive(self, out=out))


def on_device(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *arguments: function(*arguments).view(DeviceArray)


@pytest.fixture(autouse=True)
def _stand_in(monkeypatch: pytest.MonkeyPatch) -> None:
    ndimage = MagicMock(
        gaussian_filter=on_device(scipy.ndimage.gaussian_filter),
        median_filter=on_device(scipy.ndimage.median_filter),
    )
    modules = {
        "cupy": MagicMock(empty=on_device(np.empty), rint=np.rint, ndarray=DeviceArray),
        "cupyx": MagicMock(empty_pinned=np.empty),
        "cupyx.scipy": MagicMock(ndimage=ndimage),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(add, "STEP", 1030)
    monkeypatch.setattr(filters, "BRICK", (16, 20, 32))


def saved(path: Path, array: Array) -> Npy:
    np.save(path, array)
    return Npy.at(path)


@pytest.mark.parametrize(
    "peer", [partial(add.with_numpy, reserve=False), add.with_cupy], ids=["numpy", "cupy"]
)
def test_a_quarter_is_added(tmp_path: Path, peer: Callable[[Npy, Npy, Path], float]) -> None:
    x, y = np.random.default_rng(0).random((2, 200, 51), np.float32)
    a, b = saved(tmp_path / "a.npy", x), saved(tmp_path / "b.npy", y)
    peer(a.first_quarter(), b.first_quarter(), tmp_path / "c.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "c.npy"), (x + y)[:50])


@pytest.mark.parametrize("kind", [GAUSSIAN, MEDIAN], ids=lambda kind: kind.function)
@pytest.mark.parametrize(
    "peer", [partial(filters.with_cupy, reserve=True), filters.with_dask], ids=["by_hand", "dask"]
)
def test_bricks_leave_no_seams(
    tmp_path: Path, kind: Filter, peer: Callable[[Filter, Npy, Path], float]
) -> None:
    x = np.random.default_rng(0).integers(1 << 16, size=(41, 50, 20), dtype=np.uint16)
    peer(kind, saved(tmp_path / "x.npy", x), tmp_path / "y.npy")
    whole = np.rint(kind.call(scipy.ndimage, x.astype(np.float32)))
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), whole)
