"""A million small Hermitian systems, beside the statistics of the same bytes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from tests.bench.data import Array, Npy, random_floats, spread
from tests.bench.figures import Figure, about, comparison, error_figure
from tests.bench.jobs.outputs import binary_job, sample
from tests.bench.jobs.statistics import statistics_job
from tests.bench.jobs.trial import WARM_UP, Case, trial
from tests.bench.rig import Rig

SYSTEMS = 1_000_000
ORDER = 80
CHECKED_SYSTEMS = 512


def random_vectors(piece: Array, random: Generator) -> None:
    random_floats(piece.view(np.float32), random)


def random_definite(piece: Array, random: Generator) -> None:
    """Off the diagonal, no entry's modulus reaches 1.5, so the diagonal dominates."""
    matrices = piece.reshape(-1, ORDER, ORDER)
    half = random.random(2 * piece.size, np.float32)
    half -= 0.5
    h = half.view(np.complex64).reshape(matrices.shape)
    np.add(h, h.conj().mT, out=matrices)
    matrices[:, np.arange(ORDER), np.arange(ORDER)] += 1.5 * ORDER


def systems(rig: Rig, share: float) -> tuple[Path, Path]:
    count = max(round(SYSTEMS * rig.scale * share), 1)
    return (
        rig.file_of(f"a_{share}", (count, ORDER, ORDER), "complex64", random_definite, ORDER**2),
        rig.file_of(f"b_{share}", (count, ORDER, 1), "complex64", random_vectors),
    )


def solution_error(a: Path, b: Path, x: Path) -> float:
    """The largest of a system, relative to LAPACK's solution in complex128."""
    chosen = spread(Npy.at(a).shape[0], CHECKED_SYSTEMS)
    exact = np.linalg.solve(sample(a, chosen).astype(np.complex128), sample(b, chosen))
    errors = np.linalg.norm(sample(x, chosen) - exact, axis=1) / np.linalg.norm(exact, axis=1)
    return float(errors.max())


def against_statistics(rig: Rig, case: Case) -> Figure:
    """Those of the matrices' real parts, for which their whole file is read."""
    warm_up, job = (statistics_job(systems(rig, share)[0], "x.real") for share in (WARM_UP, 1))
    jobs = {f"{case.title}, in turns": case.job(1), f"{case.title}, as statistics": job}
    with rig.serve() as server:
        server.warm(case.job(WARM_UP))
        server.warm(warm_up)
        runs = server.time_in_turns(jobs, rig.repeats)
    ours, theirs = (run.report["stages"]["read"]["bytes"] / run.seconds / 1e9 for run in runs)
    return comparison("statistics", ours, theirs, case.unit, at_least=0.9)


def solve(rig: Rig) -> Iterator[Figure]:
    rig.clear()
    a, b = map(Npy.at, systems(rig, 1))
    x = rig.folder / "x.npy"
    title = f"`cho_solve(cholesky(a), b)`, {a.shape[0]:,} of {ORDER}×{ORDER}"
    case = Case(
        title,
        lambda share: binary_job("cho_solve(cholesky(a), b)", *systems(rig, share), x),
        (a.nbytes + b.nbytes) / 1e9,
        "GB/s",
    )
    yield from trial(rig, case)
    yield from about(title, error_figure("relative error", solution_error(a.path, b.path, x), 2e-5))
    yield from about(title, against_statistics(rig, case))
