"""Rank filters and morphology, beside CuPy's ndimage or SciPy's."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.ndimage

from tests.bench.figures import Figure, error_figure
from tests.bench.kernels.timing import Array, Bench


@dataclass(frozen=True)
class Filter:
    name: str
    dtype: str
    arguments: dict[str, Any] = field(default_factory=dict)
    at_least: float | None = None  # times the peer's speed

    @property
    def call(self) -> str:
        arguments = "".join(f", {name}={value}" for name, value in self.arguments.items())
        return f"{self.name}(x{arguments})"

    def sample(self, shape: tuple[int, ...]) -> Array:
        rng = np.random.default_rng(0)
        if self.dtype == "bool":
            return rng.random(shape, np.float32) < 0.9
        if self.dtype.startswith("float"):
            return rng.standard_normal(shape, np.float32).astype(self.dtype)
        return rng.integers(np.iinfo(self.dtype).max, size=shape, dtype=np.dtype(self.dtype))


def median(dtype: str, size: object, at_least: float | None = None) -> Filter:
    return Filter("median_filter", dtype, {"size": size}, at_least)


def maximum(dtype: str, size: object) -> Filter:
    return Filter("maximum_filter", dtype, {"size": size})


def compare(bench: Bench, each: Filter, shape: tuple[int, ...]) -> Iterator[Figure]:
    x = each.sample((bench.scaled(shape[0]), *shape[1:]))
    ours = bench.ours({"y": each.call}, x=x)
    if bench.device == "cpu":
        library, fetch = scipy.ndimage, np.asarray
    else:
        import cupy
        import cupyx.scipy.ndimage

        library, fetch, x = cupyx.scipy.ndimage, cupy.asnumpy, cupy.asarray(x)
    expected = np.empty_like(x)
    seconds = bench.peer(lambda: getattr(library, each.name)(x, output=expected, **each.arguments))
    wrong = int(np.count_nonzero(ours.results["y"] != fetch(expected)))
    at_least = 1 if bench.device == "cpu" else each.at_least
    title = f"{each.call}, {x.ndim}-D {each.dtype}"
    yield Figure(f"{title}: Gvoxel/s", x.size / ours.seconds / 1e9)
    yield Figure(f"{title}: times the peer", seconds / ours.seconds, at_least=at_least)
    yield error_figure(f"{title}: wrong voxels", wrong, 0)


def medians_on_gpu(bench: Bench) -> Iterator[Figure]:
    for each in [
        median("uint16", 3, at_least=6),
        median("uint16", 5, at_least=8),
        median("uint16", (1, 3, 3)),
        median("uint16", (1, 5, 5)),
        median("uint8", 3),
        median("float32", 3),
    ]:
        yield from compare(bench, each, (128, 512, 512))
    yield from compare(bench, median("uint16", 7), (32, 256, 512))


def maxima_on_gpu(bench: Bench) -> Iterator[Figure]:
    for each in [maximum("uint16", 9), maximum("float32", 9), Filter("binary_erosion", "bool")]:
        yield from compare(bench, each, (128, 512, 512))


def medians_on_cpu(bench: Bench) -> Iterator[Figure]:
    for each in [median("uint16", 3), median("float32", 5), median("uint16", 7)]:
        yield from compare(bench, each, (8, 64, 128))
    for each in [median("float64", 3), median("float64", 101), median("float32", 5001)]:
        yield from compare(bench, each, (1 << 20,))


def maxima_on_cpu(bench: Bench) -> Iterator[Figure]:
    for each in [
        maximum("uint16", 9),
        maximum("float64", 3),
        Filter("grey_erosion", "float32", {"structure": [[[0, 1, 0], [1, 2, 1], [0, 1, 0]]]}),
        Filter("binary_erosion", "bool", {"iterations": 3}),
    ]:
        yield from compare(bench, each, (64, 128, 128))
    yield from compare(bench, maximum("float64", 5001), (1 << 20,))


ON_GPU = [medians_on_gpu, maxima_on_gpu]
ON_CPU = [medians_on_cpu, maxima_on_cpu]
