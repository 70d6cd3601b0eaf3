"""Chains and reductions, against the bandwidth of a copy within the device."""

from collections.abc import Iterator

import numpy as np

from tests.bench.figures import Figure, error_figure
from tests.bench.kernels.timing import Array, Bench

ELEMENTS = 1 << 28
CHAIN = "(a - b) * 2 / (abs(a) + 1)"


def copy_rate(bench: Bench, a: Array) -> float:
    """Bytes a second, counting those read and those written."""
    import cupy

    source = cupy.asarray(a)
    target = cupy.empty_like(source)

    def copies() -> None:
        for _ in range(10):
            target.data.copy_from_device_async(source.data, a.nbytes)

    return 20 * a.nbytes / bench.peer(copies)


def elementwise(bench: Bench) -> Iterator[Figure]:
    a, b = np.random.default_rng(0).random((2, bench.scaled(ELEMENTS)), np.float32)
    ceiling = copy_rate(bench, a)
    yield Figure("copy, GB/s", ceiling / 1e9)

    timed = bench.ours({"r": CHAIN}, a=a, b=b)
    wrong = np.count_nonzero(timed.results["r"] != (a - b) * 2 / (abs(a) + 1))
    yield error_figure("wrong elements of the chain", float(wrong), 0)
    yield Figure(f"{CHAIN}, of the copy", 3 * a.nbytes / timed.seconds / ceiling, at_least=0.85)

    exact = {"sum": a.sum(dtype=np.float64), "max": a.max(), "std": a.std(dtype=np.float64)}
    for name, value in exact.items():
        timed = bench.ours({"r": f"{name}(a)"}, a=a)
        yield error_figure(f"error of {name}", abs(float(timed.results["r"]) / value - 1), 2**-23)
        yield Figure(f"{name}(a), of the copy", a.nbytes / timed.seconds / ceiling, at_least=0.85)


ON_GPU = (elementwise,)
