"""Filtering a volume with CuPy, by hand and under Dask. Each returns seconds, for a new .npy."""

import itertools
import math
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.bench.data import CORES, Array, Box, Npy, runs_of
from tests.bench.peers.lanes import Lanes, gpu_memory

BRICK = (64, 256, 2048)  # thick, since the halo is filtered too, and in long runs of the file


@dataclass(frozen=True)
class Filter:
    title: str
    function: str  # of ndimage
    argument: int
    halo: int
    is_linear: bool

    def call(self, ndimage: Any, x: Any) -> Any:
        return getattr(ndimage, self.function)(x, self.argument)

    def on_device(self, x: Any) -> Any:
        """ndimage would truncate a linear filter's integers after each axis."""
        import cupy
        from cupyx.scipy import ndimage

        if not self.is_linear:
            return self.call(ndimage, x)
        return cupy.rint(self.call(ndimage, x.astype("float32"))).astype(x.dtype)


def with_halo(box: Box, halo: int, shape: tuple[int, ...]) -> tuple[Box, Box]:
    """The box grown within the shape, and where the box lies in that."""
    outer = tuple(
        slice(max(at.start - halo, 0), min(at.stop + halo, extent))
        for at, extent in zip(box, shape, strict=True)
    )
    inner = tuple(
        slice(at.start - grown.start, at.stop - grown.start)
        for at, grown in zip(box, outer, strict=True)
    )
    return outer, inner


def _lanes(kind: Filter, source: Npy) -> Lanes:
    """With the filter's kernels compiled, on one brick."""
    extents = [min(a + 2 * kind.halo, b) for a, b in zip(BRICK, source.shape, strict=True)]
    lanes = Lanes(math.prod(extents) * source.dtype.itemsize)
    with lanes.take() as lane:
        brick = source.map()[tuple(map(slice, extents))]
        kind.on_device(lane.upload(brick))[:, 1:].get()
    return lanes


def with_cupy(kind: Filter, source: Npy, result: Path, reserve: bool) -> float:
    def work(box: Box, target: Array) -> None:
        outer, inner = with_halo(box, kind.halo, source.shape)
        with lanes.take() as lane, lane.stream:
            lane.download(kind.on_device(lane.upload(source.map()[outer]))[inner], target)

    with gpu_memory():
        lanes = _lanes(kind, source)
        start = time.perf_counter()
        boxes = itertools.product(*map(runs_of, source.shape, BRICK))
        Npy.new(result, source.shape, source.dtype).fill(boxes, work, reserve)
        return time.perf_counter() - start


class _OnDevice:
    """A file whose slices are CuPy arrays. They pass between threads, so all use one stream."""

    def __init__(self, file: Npy, lanes: Lanes) -> None:
        self.shape, self.dtype, self.ndim = file.shape, file.dtype, len(file.shape)
        self._file, self._lanes = file, lanes

    def __dask_tokenize__(self) -> str:
        return str(self._file)

    def __getitem__(self, box: Box) -> Any:
        with self._lanes.take() as lane:
            return lane.upload(self._file.map()[box])

    def __setitem__(self, box: Box, block: Any) -> None:
        with self._lanes.take() as lane:
            lane.download(block, self._file.map("r+")[box])


def with_dask(kind: Filter, source: Npy, result: Path) -> float:
    import cupy
    import dask.array

    def job(x: Npy) -> float:
        start = time.perf_counter()
        y = Npy.new(result, x.shape, x.dtype)
        with result.open("r+b") as file:
            os.posix_fallocate(file.fileno(), 0, y.offset + y.nbytes)
        meta = cupy.empty((0, 0, 0), x.dtype)
        bricks = dask.array.from_array(_OnDevice(x, lanes), BRICK, asarray=False, meta=meta)
        depth = tuple(min(kind.halo, extent) for extent in x.shape)
        filtered = bricks.map_overlap(kind.on_device, depth, boundary="none", meta=meta)
        filtered.store(_OnDevice(y, lanes), lock=False, scheduler="threads", num_workers=CORES)
        return time.perf_counter() - start

    with gpu_memory():
        lanes = _lanes(kind, source)
        # A sixteenth compiles the kernels that join the halos.
        job(source.first_quarter().first_quarter())
        result.unlink()
        return job(source)
