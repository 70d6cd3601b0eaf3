"""Matrix products: two that are larger than their budget, and small ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.bench.data import Array, Npy, in_blocks, remove, spread
from tests.bench.figures import GIB, Figure, about, comparison, error_figure, guarded
from tests.bench.jobs.add import SIDE, side_of, squares
from tests.bench.jobs.outputs import binary_job, sample
from tests.bench.jobs.trial import Case, can_use, trial
from tests.bench.peers import blas
from tests.bench.rig import MINIMAL_DEVICE_MEMORY, Rig, Run
from tests.e2e.harness import Json

SIDE_OF_FLOAT64 = 49_152
SMALL_SIDES = (1024, 2048, 4096, 8192)
CHECKED_LINES = 24
TOLERANCE = {"float32": 2e-5, "float64": 1e-13}
TFLOPS = "TFLOP/s"


@dataclass(frozen=True)
class Exact:
    """A product in float64, where some evenly spread rows and columns cross."""

    crossings: tuple[Array, ...]
    values: Array

    @staticmethod
    def of(a: Npy, b: Npy) -> "Exact":
        n = a.shape[0]
        lines = spread(n, CHECKED_LINES)

        def part(k: slice) -> Array:
            rows, columns = a.map()[lines, k], b.map()[k].take(lines, axis=1)
            return np.asarray(np.einsum("ik,kj", rows, columns, dtype=np.float64))

        return Exact(np.ix_(lines, lines), np.sum(in_blocks(part, n, 1024), axis=0))

    def error(self, found: Array) -> float:
        """The largest of a row, relative and in the 2-norm."""
        norms = np.linalg.norm(found - self.values, axis=1) / np.linalg.norm(self.values, axis=1)
        return float(norms.max())

    def check(self, c: Path) -> Figure:
        found = sample(c, self.crossings)
        return error_figure("relative error", self.error(found), TOLERANCE[found.dtype.name])


def large_case(rig: Rig, full: int, dtype: str, c: Path, **options: str) -> Case:
    def job(share: float) -> Json:
        a, b = squares(rig, side_of(rig, full, share), dtype)
        return binary_job("a @ b", a, b, c, **options)

    n = side_of(rig, full)
    words = [f"{dtype} product", f"n = {n:,}", *(f"`{each}`" for each in options.values())]
    title = ", ".join(words + ["to Zarr"] * (c.suffix == ".zarr"))
    budget = max(int(16 * GIB * rig.scale), MINIMAL_DEVICE_MEMORY)
    return Case(title, job, 2e-12 * n**3, TFLOPS, budget, is_linear=False)


def against_gemm(rig: Rig, case: Case, run: Run, a: Npy, at_least: float) -> Iterator[Figure]:
    name = f"{'S' if a.dtype == np.float32 else 'D'}GEMM on the device"
    rate = blas.tflops_on_device(a) if can_use(rig, run, "cupy") else None
    yield from about(case.title, comparison(name, case.rate(run), rate, TFLOPS, at_least))


def product(rig: Rig) -> Iterator[Figure]:
    rig.clear(but="float32")
    a, b = map(Npy.at, squares(rig, side_of(rig, SIDE), "float32"))
    c, exact = rig.folder / "c.npy", Exact.of(a, b)
    for options, at_least in (({}, 0.9), ({"precision": "split"}, 1.2)):
        case = large_case(rig, SIDE, "float32", c, **options)
        run = yield from trial(rig, case, checks_budgets=not options)
        yield from about(case.title, exact.check(c))
        yield from guarded(against_gemm(rig, case, run, a, at_least))


def product64(rig: Rig) -> Iterator[Figure]:
    rig.clear()
    a, b = map(Npy.at, squares(rig, side_of(rig, SIDE_OF_FLOAT64), "float64"))
    c, exact = rig.folder / "c.zarr", Exact.of(a, b)
    case = large_case(rig, SIDE_OF_FLOAT64, "float64", c)
    run = yield from trial(rig, case)
    yield from about(case.title, exact.check(c))
    yield from guarded(against_gemm(rig, case, run, a, 0.75))

    rate = None
    if can_use(rig, run, "cupy"):
        remove(c)
        matrices = blas.in_memory(a, b)
        rig.clear()
        rate = blas.tflops_of_cublas_xt(matrices)
        error = exact.error(matrices[2][exact.crossings])
        yield from about(case.title, error_figure("cuBLASXt's error", error, TOLERANCE["float64"]))
    name = "cuBLASXt from pinned memory"
    yield from about(case.title, comparison(name, case.rate(run), rate, TFLOPS, at_least=1))


def small_products(rig: Rig) -> Iterator[Figure]:
    c = rig.folder / "c.npy"
    with rig.serve() as server:
        for n in sorted({min(each, side_of(rig, SIDE)) for each in SMALL_SIDES}):
            a, b = squares(rig, n, "float32")
            title = f"float32 product, n = {n:,}, whole budget"
            jobs = {
                f"{title}, one buffer": binary_job("a @ b", a, b, c, buffers=1),
                title: binary_job("a @ b", a, b, c),
            }
            for job in jobs.values():
                server.warm(job)
            # These take milliseconds, so more runs are needed to tell 5%.
            runs = server.time_in_turns(jobs, 5 * rig.repeats)
            serial, ours = (2e-12 * n**3 / run.seconds for run in runs)
            yield from about(
                title,
                Exact.of(Npy.at(a), Npy.at(b)).check(c),
                comparison("`buffers: 1`", ours, serial, TFLOPS, at_least=1 / 1.05),
            )
