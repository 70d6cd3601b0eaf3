"""Sorting, taking, histograms and quantiles, beside CuPy or NumPy.

The issue sets them no target. What matters is that each outruns the data, which arrives at 50 GB/s.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tests.bench.figures import Figure, error_figure
from tests.bench.kernels.timing import Array, Bench


def _library(bench: Bench) -> Any:
    if bench.device == "cpu":
        return np
    import cupy

    return cupy


def _elements(bench: Bench) -> int:
    return bench.scaled(1 << (21 if bench.device == "cpu" else 25))


def _random(bench: Bench, dtype: str, rows: int = 1) -> Array:
    rng = np.random.default_rng(rows)
    shape = (rows, max(1, _elements(bench) // rows))
    if dtype == "uint16":
        return rng.integers(0, 1 << 16, shape, np.uint16)
    return rng.standard_normal(shape, np.float32)


def _compare(
    bench: Bench,
    title: str,
    text: str,
    peer: Callable[..., Any],
    tolerance: float = 0,
    **inputs: Array,
) -> Iterator[Figure]:
    """`peer` takes the library and the inputs. The first input's bytes count."""
    ours = bench.ours({"result": text}, "exact", **inputs)
    library = _library(bench)
    held = [library.asarray(array) for array in inputs.values()]
    seconds = bench.peer(lambda: peer(library, *held))
    error = library.abs(library.asarray(ours.results["result"]) - peer(library, *held)).max()
    yield error_figure(f"{title}: error", float(error), tolerance)
    yield Figure(f"{title}: GB/s", held[0].nbytes / ours.seconds / 1e9)
    yield Figure(f"{title}: times {library.__name__}'s speed", seconds / ours.seconds)


def sorts(bench: Bench) -> Iterator[Figure]:
    x = _random(bench, "float32")
    yield from _compare(bench, "one line", "sort(x)", lambda xp, x: xp.sort(x), x=x)
    yield from _compare(
        bench, "argsort", "argsort(x)", lambda xp, x: xp.argsort(x, kind="stable"), x=x
    )
    x = _random(bench, "float32", max(1, _elements(bench) // 1024))
    yield from _compare(bench, "lines of 1,024", "sort(x)", lambda xp, x: xp.sort(x), x=x)


def medians(bench: Bench) -> Iterator[Figure]:
    for dtype, frames in [("uint16", 20), ("float32", 2000)]:
        x = _random(bench, dtype, frames)
        title = f"{frames} frames of {dtype}"
        yield from _compare(bench, title, "median(x, 0)", lambda xp, x: xp.median(x, 0), x=x)
    yield from _compare(
        bench,
        "two percentiles of all",
        "percentile(x, [1, 99])",
        lambda xp, x: xp.percentile(x, [1, 99]),
        1e-6,  # CuPy interpolates in another way
        x=x,
    )


def histograms(bench: Bench) -> Iterator[Figure]:
    x = _random(bench, "float32")
    cases = [("256 bins", x, 256), ("2^20 bins", x, 1 << 20), ("all in one", x * 0, 1 << 20)]
    for title, values, bins in cases:

        def peer(xp: Any, x: Any, bins: int = bins) -> Any:
            return xp.histogram(x, bins, (-4, 4))[0]

        yield from _compare(bench, title, f"histogram(x, {bins}, (-4, 4))[0]", peer, x=values)
    yield from _compare(
        bench,
        "weighted",
        "histogram(x, 256, (-4, 4), weights=float64(x))[0]",
        lambda xp, x: xp.histogram(x, 256, (-4, 4), weights=x.astype(np.float64))[0],
        1e-5,
        x=x,
    )


def lookups(bench: Bench) -> Iterator[Figure]:
    lut = np.random.default_rng(0).random(1 << 16, np.float32)
    image = _random(bench, "uint16")
    yield from _compare(bench, "lut", "lut[image]", lambda _, i, t: t[i], image=image, lut=lut)
    x = _random(bench, "float32", 240)
    yield from _compare(
        bench,
        "anomalies",
        "x - climatology[month]",
        lambda _, x, climatology, month: x - climatology[month],
        x=x,
        climatology=x[:12] / 2,
        month=np.arange(240) % 12,
    )


ON_GPU = ON_CPU = (sorts, medians, histograms, lookups)
