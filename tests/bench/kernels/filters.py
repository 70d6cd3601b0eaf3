"""The linear filters, beside CuPy's ndimage on a GPU and SciPy's on one core."""

from collections.abc import Iterator
from importlib import import_module

import numpy as np

from tests.bench.figures import Figure, error_figure
from tests.bench.kernels.timing import Array, Bench, Workload


def _random(dtype: str, *shape: int) -> Array:
    """From 0 to 1, or over a camera's 12 bits."""
    values = np.random.default_rng(0).random(shape, np.float32)
    return (values * 4096 if dtype == "uint16" else values).astype(dtype, copy=False)


def _compare(
    bench: Bench, expression: str, x: Array, at_least: float | None = None
) -> Iterator[Figure]:
    """`expression` filters x, perhaps with the weights w."""
    on_cpu = bench.device == "cpu"
    arrays = import_module("numpy" if on_cpu else "cupy")
    ndimage = import_module("scipy.ndimage" if on_cpu else "cupyx.scipy.ndimage")
    w = _random("float32", 7, 7, 7) / 64
    ours = bench.ours({"y": expression}, x=x, w=w)
    names = {**vars(ndimage), "x": arrays.asarray(x), "w": arrays.asarray(w), "float32": np.float32}
    seconds = bench.peer(lambda: eval(expression, names))

    # The peers truncate integers after each axis, so they are asked for floats.
    expected = eval(expression, {**names, "x": names["x"].astype(np.result_type(x, np.float32))})
    got = arrays.asarray(ours.results["y"])
    scale = float(abs(expected).max())
    tolerance = 1e-5 + (0.5 / scale if got.dtype.kind == "u" else 0)
    title = f"{expression}, {x.dtype}{list(x.shape)}"
    yield Figure(f"{title}: Gvoxel/s", x.size / ours.seconds / 1e9)
    yield Figure(f"{title}: times the peer", seconds / ours.seconds, at_least=at_least)
    yield error_figure(f"{title}: error", float(abs(got - expected).max()) / scale, tolerance)


def gaussian(bench: Bench) -> Iterator[Figure]:
    x = _random("float32", bench.scaled(256), 512, 512)
    yield from _compare(bench, "gaussian_filter(x, 2)", x, at_least=6)
    yield from _compare(bench, "gaussian_filter(x, 8)", x, at_least=10)


def linear_filters(bench: Bench) -> Iterator[Figure]:
    depth = bench.scaled(127)
    yield from _compare(bench, "gaussian_filter(x, 2)", _random("uint16", depth, 509, 515))
    colours = _random("float32", bench.scaled(3001), 4001, 3)
    yield from _compare(bench, "gaussian_filter(x, (2, 2, 0))", colours)
    x = _random("float32", depth, 509, 515)
    yield from _compare(bench, "correlate(x, w[:3, :3, :3])", x)


def linear_filters_on_cpu(bench: Bench) -> Iterator[Figure]:
    x = _random("float32", bench.scaled(61), 127, 257)
    for expression in (
        "gaussian_filter(x, 2)",
        "uniform_filter(x, 15)",
        "uniform_filter1d(x, 101)",
        "sobel(x)",
        "laplace(x)",
        "correlate(x, w[:3, :3, :3])",
    ):
        yield from _compare(bench, expression, x, at_least=1)
    yield from _compare(bench, "gaussian_filter(x, 2)", _random("uint16", *x.shape), at_least=1)


ON_GPU: list[Workload] = [gaussian, linear_filters]
ON_CPU: list[Workload] = [linear_filters_on_cpu]
