"""Jobs that only read: statistics, and a chain of sines that is as slow as its reading."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tests.bench.data import CORES, Floats, mapped
from tests.bench.figures import GIB, Figure, about, comparison, error_figure, guarded
from tests.bench.jobs.trial import Case, against_tuning, trial
from tests.bench.rig import Rig, Server, ceiling_of
from tests.e2e.harness import Json

SMALL = 1 << 18  # elements in a file that only warms the kernels
FLOAT32_EPSILON = 2.0**-23
MAX_DEPTH = 700  # at two operations a level, well within what a job may nest
FEW_CORES = 4


def statistics_job(source: Path, x: str = "x", **options: str) -> Json:
    names = ("mean", "std", "min", "max")
    return {
        "inputs": {"x": source},
        "compute": {f"x_{name}": f"{name}({x})" for name in names},
        "outputs": {f"x_{name}": "-" for name in names},
        "options": options,
    }


def floats(rig: Rig, share: float) -> Path:
    return rig.file(f"floats_{share}", max(int(rig.elements(96) * share), 2))


def statistics_error(values: Json, exact: dict[str, float]) -> Figure:
    errors = [values[f"x_{name}"] / value - 1 for name, value in exact.items()]
    return error_figure("largest relative error", np.abs(errors).max(), FLOAT32_EPSILON)


def statistics(rig: Rig) -> Iterator[Figure]:
    rig.clear(but="floats")
    ceiling = ceiling_of(rig.probed("read", "both"))
    with held_to(FEW_CORES):
        bare_loops = rig.probed("pin")  # while there is room for its file
    size = 4 * rig.elements(96)
    title = f"statistics of {size / GIB:.3g} GiB"
    case = Case(title, lambda share: statistics_job(floats(rig, share)), size / 1e9, "GB/s")
    run = yield from trial(rig, case, checks_budgets=True)
    yield from about(
        title,
        statistics_error(run.report["values"], rig.statistics(floats(rig, 1))),
        Figure("passes", run.report["passes"], at_most=1),
        comparison("the read ceiling", case.rate(run), ceiling, case.unit, at_least=0.95),
    )
    yield from guarded(on_few_cores(rig, case, bare_loops))


@contextmanager
def held_to(cores: int) -> Iterator[None]:
    """This thread, and the processes that it starts meanwhile."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def on_few_cores(rig: Rig, case: Case, bare_loops: list[tuple[str, float]]) -> Iterator[Figure]:
    title = f"{case.title}, on {min(FEW_CORES, CORES)} cores"
    x, quarter = floats(rig, 1), max(rig.elements(96) // 4, 2)
    with held_to(FEW_CORES), rig.serve() as server:
        server.warm(case.job(0.1))
        run = server.time(title, case.job(1))
        staged_job = statistics_job(x, f"x[:{quarter}]", transfer="staged")
        staged = server.time(f"{title}, staged, a quarter", staged_job)
    staged_rate = 4 * quarter / staged.seconds / 1e9
    yield from about(
        title,
        statistics_error(run.report["values"], rig.statistics(x)),
        *case.figures(run),
        comparison("`transfer: staged`", case.rate(run), staged_rate, case.unit, at_least=1.2),
        *(
            comparison(name, case.rate(run), ceiling_of(bare_loops, label), case.unit)
            for name, label in (("a loop that copies", "alone"), ("a loop that pins", "pinning"))
        ),
    )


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
    rig.clear(but="floats")
    count = rig.elements(32)
    large = rig.folder / "floats_1.npy"
    x = large if large.exists() else rig.file("floats_sines", count)
    small = rig.file("small", SMALL)
    with rig.serve() as server:
        depth = balanced_depth(server, x, count)
        title = f"{depth} nested sines of {4 * count / GIB:.3g} GiB"
        sample = server.warm(chain_job(small, SMALL, depth))
        run = server.time(title, chain_job(x, count, depth))
        serial = server.time(f"{title}, one buffer", chain_job(x, count, depth, buffers=1))

    error = abs(sample.value("result") - chain_in_numpy(mapped(small), depth))
    difference = abs(run.value("result") - serial.value("result"))
    case = Case(title, lambda share: chain_job(x, int(count * share), depth), 4e-9 * count, "GB/s")
    yield from about(
        title,
        error_figure("error against NumPy on a sample", error, 1e-12),
        error_figure("difference from one buffer", difference, 1e-12),
        *case.figures(run),
        comparison("`buffers: 1`", case.rate(run), case.rate(serial), case.unit, at_least=1.8),
    )
    yield from guarded(against_tuning(rig, case))
