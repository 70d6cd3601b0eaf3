"""The jobs that are measured. Each checks its result, and yields figures as it finds them."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.bench import peers
from tests.bench.data import BLOCK, Floats, in_blocks, mapped
from tests.bench.figures import GIB, Figure, error_figure, ratio, say
from tests.bench.rig import MINIMAL_DEVICE_MEMORY, Rig, Server
from tests.e2e.harness import Json

SMALL = 1 << 18  # elements in a file that only warms the kernels
FLOAT32_EPSILON = 2.0**-23
MAX_DEPTH = 700  # at two operations a level, well within what a job may nest


def statistics(rig: Rig) -> Iterator[Figure]:
    def job(x: Path) -> Json:
        names = ("mean", "std", "min", "max")
        return {
            "inputs": {"x": x},
            "compute": {f"x_{name}": f"{name}(x)" for name in names},
            "outputs": {f"x_{name}": "-" for name in names},
        }

    ceiling = rig.ceiling("read", "both")
    x = rig.file("large", rig.elements(96))
    with rig.serve() as server:
        server.warm(job(rig.file("small", SMALL)))
        run = server.time("statistics", job(x))

    errors = [run.value(f"x_{name}") / exact - 1 for name, exact in rig.statistics(x).items()]
    yield error_figure("largest relative error", np.abs(errors).max(), FLOAT32_EPSILON)
    yield Figure("passes", run.report["passes"], at_most=1)
    rate = x.stat().st_size / run.seconds / 1e9
    yield Figure("GB/s read", rate)
    first = rig.runs[-rig.repeats]
    yield Figure("GB/s on the file's first read", x.stat().st_size / first.seconds / 1e9)
    yield Figure("ceiling, GB/s", ceiling)
    yield Figure("share of the ceiling", ratio(rate, ceiling), at_least=0.75)
    yield from server.memory_figures()


def chain_job(x: Path, count: int, depth: int, **options: int) -> Json:
    """The mean of y, after y = sin(y + x) `depth` times. The map never magnifies an error.

    It is in float64, where a chain as slow as the read is short enough to compile in seconds.
    """
    levels = {f"y{level + 1}": f"sin(y{level} + y0)" for level in range(depth)}
    return {
        "inputs": {"x": x},
        "compute": {"y0": f"float64(x[:{count}])", **levels, "result": f"mean(y{depth})"},
        "outputs": {"result": "-"},
        "options": options,
    }


def chain_in_numpy(x: Floats, depth: int) -> float:
    y = x.astype(np.float64)
    for _ in range(depth):
        y = np.sin(y + x)
    return float(y.mean())


def balanced_depth(server: Server, x: Path, count: int) -> int:
    """The depth at which computing takes as long as reading does when nothing holds it up."""
    read_seconds = server.time("reading alone", chain_job(x, count, 0), repeats=3).busy("read")
    depth = 32
    for _ in range(2):
        run = server.time(f"trying depth {depth}", chain_job(x, count, depth), repeats=1)
        shortfall = read_seconds / run.busy("compute")
        if abs(shortfall - 1) < 0.05:
            break
        depth = min(max(round(depth * shortfall), 1), MAX_DEPTH)
    return depth


def overlap(rig: Rig) -> Iterator[Figure]:
    count = rig.elements(32)
    x = rig.file("large", count)  # or the start of the one that `statistics` has left
    small = rig.file("small", SMALL)
    with rig.serve() as server:
        depth = balanced_depth(server, x, count)
        sample = server.warm(chain_job(small, SMALL, depth))
        run = server.time(f"depth {depth}", chain_job(x, count, depth))
        serial = server.time("one buffer", chain_job(x, count, depth, buffers=1))

    error = abs(sample.value("result") - chain_in_numpy(mapped(small), depth))
    yield error_figure("error against NumPy on a sample", error, 1e-12)
    difference = abs(run.value("result") - serial.value("result"))
    yield error_figure("difference from one buffer", difference, 1e-12)
    yield Figure("calls of sin for each element", depth)
    for stage in ("read", "h2d", "compute"):
        yield Figure(f"{stage} busy, s", run.busy(stage))
    yield Figure("overlap", run.report["overlap"] or 0.0, at_least=0.9)
    yield Figure("speed-up over one buffer", serial.seconds / run.seconds, at_least=1.8)
    yield from server.memory_figures()


def binary_job(expression: str, a: Path, b: Path, c: Path) -> Json:
    return {"inputs": {"a": a, "b": b}, "compute": {"c": expression}, "outputs": {"c": c}}


def wrong_sums(a: Floats, b: Floats, c: Floats) -> int:
    def count(block: slice) -> int:
        return int(np.count_nonzero(a[block] + b[block] != c[block]))

    return sum(in_blocks(count, a.size, BLOCK // 32))


def add(rig: Rig) -> Iterator[Figure]:
    rig.clear()
    ceiling = rig.ceiling("write", "tricks", "one new file")
    a, b = (rig.file(name, rig.elements(16)) for name in "ab")
    c = rig.folder / "c.npy"
    with rig.serve() as server:
        small = [rig.file(f"small_{name}", SMALL) for name in "ab"]
        server.warm(binary_job("a + b", small[0], small[1], rig.folder / "small_c.npy"))
        run = server.time("a + b", binary_job("a + b", a, b, c))

    yield error_figure("wrong elements", wrong_sums(mapped(a), mapped(b), mapped(c)), 0)
    rate = c.stat().st_size / run.seconds / 1e9
    c.unlink()
    yield Figure("GB/s written", rate)
    yield Figure("ceiling, GB/s", ceiling)
    yield Figure("share of the ceiling", ratio(rate, ceiling), at_least=0.8)
    yield from server.memory_figures()

    if rig.peers:
        say("timing NumPy")
        numpy_seconds = float(np.median([peers.numpy_add(a, b, c) for _ in range(rig.repeats)]))
        yield Figure("speed-up over NumPy on all cores", numpy_seconds / run.seconds, at_least=1)
        say("timing CuPy")
        cupy_seconds = None if server.device == "cpu" else peers.cupy_add(a, b, c)
        yield Figure(
            "speed-up over CuPy on 8 threads", ratio(cupy_seconds, run.seconds), at_least=3
        )


def product_error(a: Floats, b: Floats, c: Floats) -> float:
    """The largest relative error, in the 2-norm, over the first, last and 30 random rows."""
    n = len(a)
    rows = [0, n - 1, *np.random.default_rng(0).integers(n, size=30)]
    sample = a[rows].astype(np.float64)
    exact = np.sum(in_blocks(lambda k: sample[:, k] @ b[k].astype(np.float64), n, 1024, 4), axis=0)
    return float(np.max(np.linalg.norm(c[rows] - exact, axis=1) / np.linalg.norm(exact, axis=1)))


def product(rig: Rig) -> Iterator[Figure]:
    rig.clear()
    n = math.isqrt(rig.elements(4))
    a, b = (rig.file(name, n, n) for name in "ab")
    c = rig.folder / "c.npy"
    with rig.serve(max(int(4 * GIB * rig.scale), MINIMAL_DEVICE_MEMORY)) as server:
        small = [rig.file(f"small_{name}", min(n, 2048), min(n, 2048)) for name in "ab"]
        server.warm(binary_job("a @ b", small[0], small[1], rig.folder / "small_c.npy"))
        run = server.time(f"a @ b, n = {n}", binary_job("a @ b", a, b, c))

    error = product_error(mapped(a), mapped(b), mapped(c))
    yield error_figure("relative error against float64", error, 2e-5)
    yield Figure("TFLOP/s", 2 * n**3 / run.seconds / 1e12)
    yield from server.memory_figures()


# In the order of running: `overlap` reuses the file of `statistics`.
WORKLOADS = {workload.__name__: workload for workload in (statistics, overlap, add, product)}
