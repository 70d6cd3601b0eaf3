"""A Gaussian and a median filter over a uint16 volume, to uncompressed Zarr."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import scipy.ndimage

from tests.bench.data import Box, Npy, random_bits, remove
from tests.bench.figures import GIB, Figure, about, comparison, error_figure, guarded, say
from tests.bench.jobs.outputs import described, sample
from tests.bench.jobs.trial import BARE_LOOP, Case, can_use, trial
from tests.bench.peers import filters as peers
from tests.bench.peers.filters import Filter, with_halo
from tests.bench.rig import Rig, Run, ceiling_of
from tests.e2e.harness import Json

VOXELS = 1 << 34
SIDE = 2048

GAUSSIAN = Filter("Gaussian σ=2", "gaussian_filter", 2, halo=8, is_linear=True)
MEDIAN = Filter("median 5³", "median_filter", 5, halo=2, is_linear=False)


def volume(rig: Rig, share: float) -> Path:
    """A share has fewer planes of the same size."""
    voxels = VOXELS * rig.scale
    side = SIDE if voxels >= SIDE**3 / 8 else max(round((voxels / 4) ** (1 / 3)), 1)
    planes = max(round(voxels * share / side**2), 1)
    return rig.file_of(f"volume_{share}", (planes, side, side), "uint16", random_bits)


def rods(shape: tuple[int, ...]) -> Iterator[Box]:
    """Thin boxes from face to face, which cross the seams of tiles: at two edges, and inside."""
    for axis in range(len(shape)):
        for place in (0, 0.5, 1):
            starts = [round(place * max(extent - 2, 0)) for extent in shape]
            yield tuple(
                slice(0, extent) if each == axis else slice(start, min(start + 2, extent))
                for each, (start, extent) in enumerate(zip(starts, shape, strict=True))
            )


def error_against_scipy(kind: Filter, source: Npy, result: Path) -> float:
    def error(box: Box) -> float:
        outer, inner = with_halo(box, kind.halo, source.shape)
        exact = kind.call(scipy.ndimage, source.map()[outer].astype(np.float64))[inner]
        return float(np.abs(sample(result, box) - exact).max())

    return max(map(error, rods(source.shape)))


def difference(kind: Filter, ours: Path, theirs: Path) -> float:
    """Theirs may have fewer planes, and so a border of its own after the last."""
    planes, *rest = Npy.at(theirs).shape
    return max(
        float(np.abs(sample(ours, box).astype(np.int32) - sample(theirs, box)).max(initial=0))
        for box in rods((max(planes - kind.halo, 0), *rest))
    )


def filtered(rig: Rig, kind: Filter, over_cupy: float) -> Iterator[Figure]:
    rig.clear(but="volume")
    source, result = Npy.at(volume(rig, 1)), rig.folder / "y.zarr"

    def job(share: float) -> Json:
        return {
            "inputs": {"x": volume(rig, share)},
            "compute": {"y": f"{kind.function}(x, {kind.argument})"},
            "outputs": {"y": described(result)},
        }

    title = f"{kind.title} of {source.nbytes / GIB:.3g} GiB, to Zarr"
    case = Case(title, job, source.nbytes / 1e9, "GB/s")
    run: Run = yield from trial(rig, case)
    # Rounding to an integer, after sums in float32.
    tolerance = 0.55 if kind.is_linear else 0
    error = error_against_scipy(kind, source, result)
    yield from about(title, error_figure("largest error against SciPy", error, tolerance))
    if kind.is_linear:
        bare = ceiling_of(rig.probed("relay"))
        yield from about(title, comparison(BARE_LOOP, case.rate(run), bare, case.unit))

    def against(
        name: str, peer: Callable[[Filter, Npy, Path], float], usable: bool, at_least: float
    ) -> Iterator[Figure]:
        rate = None
        if usable:
            quarter, theirs = source.first_quarter(), rig.folder / "peer.npy"
            remove(theirs)
            seconds = peer(kind, quarter, theirs)
            say(f"{name}, a quarter: {seconds:.3f} s")
            rate = quarter.nbytes / seconds / 1e9
            apart = difference(kind, result, theirs)
            yield from about(title, error_figure(f"difference from {name}", apart, 2 * tolerance))
        yield from about(title, comparison(name, case.rate(run), rate, case.unit, at_least))

    has_cupy, has_dask = can_use(rig, run, "cupy"), can_use(rig, run, "cupy", "dask")
    by_hand = partial(peers.with_cupy, reserve=False)
    yield from guarded(against("hand-tuned CuPy", by_hand, has_cupy, over_cupy))
    if kind.is_linear:  # the median waits for its kernel, however it writes
        by_hand = partial(peers.with_cupy, reserve=True)
        yield from guarded(against("CuPy, reserving its file", by_hand, has_cupy, over_cupy))
    yield from guarded(against("Dask with CuPy", peers.with_dask, has_dask, 3))


def gaussian(rig: Rig) -> Iterator[Figure]:
    yield from filtered(rig, GAUSSIAN, over_cupy=2.5)


def median(rig: Rig) -> Iterator[Figure]:
    yield from filtered(rig, MEDIAN, over_cupy=6)
