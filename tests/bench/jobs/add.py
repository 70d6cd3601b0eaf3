"""`a + b`, to .npy and to uncompressed Zarr."""

import math
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from tests.bench.data import Npy, random_floats, remove, spread
from tests.bench.figures import GIB, Figure, about, comparison, error_figure, guarded, say
from tests.bench.jobs.outputs import binary_job, sample
from tests.bench.jobs.trial import BARE_LOOP, Case, can_use, trial
from tests.bench.peers import add as peers
from tests.bench.rig import Rig, Run, ceiling_of
from tests.e2e.harness import Json

SIDE = 65_536
CHECKED_LINES = 16


def side_of(rig: Rig, full: int, share: float = 1) -> int:
    return max(round(full * math.sqrt(rig.scale * share)), 8)


def squares(rig: Rig, n: int, dtype: str) -> tuple[Path, Path]:
    """Those of float32 serve the sum and the product."""
    a, b = (rig.file_of(f"{dtype}_{name}{n}", (n, n), dtype, random_floats) for name in "ab")
    return a, b


def wrong_sums(a: Path, b: Path, c: Path, shape: tuple[int, ...]) -> int:
    """In some whole rows and two whole columns, which between them cross every tile."""
    lines = [np.s_[spread(shape[0], CHECKED_LINES)], np.s_[: shape[0], spread(shape[1], 2)]]
    return sum(int((sample(a, at) + sample(b, at) != sample(c, at)).sum()) for at in lines)


def add(rig: Rig) -> Iterator[Figure]:
    rig.clear(but="float32")
    ceiling = ceiling_of(rig.probed("write", "tricks"), "one new file")
    n = side_of(rig, SIDE)
    a, b = squares(rig, n, "float32")

    def job(c: Path, share: float) -> Json:
        return binary_job("a + b", *squares(rig, side_of(rig, SIDE, share), "float32"), c)

    for kind, c in ((".npy", rig.folder / "c.npy"), ("Zarr", rig.folder / "c.zarr")):
        title = f"`a + b`, 2 × {4 * n * n / GIB:.3g} GiB, to {kind}"
        case = Case(title, partial(job, c), 4e-9 * n * n, "GB/s written")
        run = yield from trial(rig, case)
        yield from about(title, error_figure("wrong elements", wrong_sums(a, b, c, (n, n)), 0))
        remove(c)
        if kind == ".npy":
            against = comparison("the write ceiling", case.rate(run), ceiling, "GB/s", 0.9)
            yield from about(title, against)
        else:
            bare = ceiling_of(rig.probed("merge"))
            yield from about(title, comparison(BARE_LOOP, case.rate(run), bare, "GB/s"))
            yield from against_peers(rig, case, run, Npy.at(a), Npy.at(b))


def against_peers(rig: Rig, case: Case, run: Run, a: Npy, b: Npy) -> Iterator[Figure]:
    def against(
        name: str, peer: Callable[[Npy, Npy, Path], float], usable: bool, at_least: float | None
    ) -> Iterator[Figure]:
        rate = None
        if usable:
            x, y, z = a.first_quarter(), b.first_quarter(), rig.folder / "peer.npy"
            seconds = []
            for _ in range(rig.repeats):
                remove(z)
                seconds.append(peer(x, y, z))
            say(f"{name}, a quarter: {', '.join(f'{each:.3f}' for each in seconds)} s")
            rate = x.nbytes / statistics.median(seconds) / 1e9
            wrong = wrong_sums(a.path, b.path, z, x.shape)
            yield from about(case.title, error_figure(f"wrong elements from {name}", wrong, 0))
        yield from about(case.title, comparison(name, case.rate(run), rate, "GB/s", at_least))

    for name, reserve in (("NumPy on all cores", False), ("NumPy, reserving its file", True)):
        yield from guarded(against(name, partial(peers.with_numpy, reserve=reserve), rig.peers, 2))
    yield from guarded(against("hand-tuned CuPy", peers.with_cupy, can_use(rig, run, "cupy"), None))
