"""zstd Zarr against TensorStore, and gzip HDF5 against h5py."""

import itertools
import json
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from tests.bench.data import CORES, remove
from tests.bench.figures import GIB, Figure, error_figure, say
from tests.bench.formats import stores, volumes
from tests.bench.formats.volumes import SLAB, Counts, conversion
from tests.bench.rig import Rig
from tests.e2e.harness import Json

SIDE = 1024
CHUNKS = (SLAB, 256, 256)
SMALL = (SLAB, 256, 256)  # only warms the worker


def shape_of(rig: Rig, gib: int) -> tuple[int, int, int]:
    """Whole chunks."""
    slabs = gib * GIB * rig.scale / (2 * SLAB * SIDE * SIDE)
    return (round(slabs) * SLAB, SIDE, SIDE) if slabs >= 1 else (SLAB, 256, 512)


def best_seconds(rig: Rig, title: str, target: Path, ways: list[Callable[[], object]]) -> float:
    """The median of the repeats, for the quickest way of making `target`."""

    def seconds(way: Callable[[], object]) -> float:
        remove(target)
        start = time.perf_counter()
        way()
        return time.perf_counter() - start

    medians = [float(np.median([seconds(way) for _ in range(rig.repeats)])) for way in ways]
    say(f"{title}: {', '.join(f'{each:.3f}' for each in medians)} s")
    return min(medians)


def zarr(outer: Rig) -> Iterator[Figure]:
    with outer.apart() as rig, rig.serve() as server:
        source, ours, theirs, back = (
            rig.folder / name for name in ("x.npy", "ours.zarr", "theirs.zarr", "back.npy")
        )
        volumes.generate(back, SMALL)
        server.warm(conversion(back, ours))
        volume = volumes.generate(source, shape_of(rig, 16))
        steps = (SLAB, len(volume))  # a slab to each thread, or all in one call

        run = server.time("to Zarr", conversion(source, ours, chunks=CHUNKS, compressor="zstd"))
        yield error_figure("wrong elements in the store", stores.differences(ours, volume), 0)
        yield Figure("GB/s to Zarr", volume.nbytes / run.seconds / 1e9)
        yield Figure("compression", volume.nbytes / stores.stored_bytes(ours))
        yield Figure("GiB stored", stores.stored_bytes(ours) / GIB)
        if rig.peers:
            metadata = json.loads((ours / "zarr.json").read_text())
            say(f"both use {metadata['codecs']}")
            remove(ours)
            write = partial(stores.from_npy, source, theirs, metadata)
            seconds = best_seconds(rig, "TensorStore", theirs, [partial(write, n) for n in steps])
            yield Figure("GiB stored by TensorStore", stores.stored_bytes(theirs) / GIB)
            yield Figure("speed-up over TensorStore, to Zarr", seconds / run.seconds, at_least=1)

        run = server.time("to .npy", conversion(theirs if rig.peers else ours, back))
        wrong = volumes.differences(volume, volumes.mapped(back))
        yield error_figure("wrong elements in the .npy", wrong, 0)
        yield Figure("GB/s to .npy", volume.nbytes / run.seconds / 1e9)
        if rig.peers:
            read = partial(stores.to_npy, theirs, back)
            seconds = best_seconds(rig, "TensorStore", back, [partial(read, n) for n in steps])
            wrong = volumes.differences(volume, volumes.mapped(back))
            yield error_figure("wrong elements from TensorStore", wrong, 0)
            yield Figure("speed-up over TensorStore, to .npy", seconds / run.seconds, at_least=1)


def write_gzip_hdf5(path: Path, volume: Counts) -> None:
    """h5py itself would compress on one core."""

    def compress(corner: tuple[int, ...]) -> bytes:
        box = tuple(slice(at, at + extent) for at, extent in zip(corner, CHUNKS, strict=True))
        return zlib.compress(np.ascontiguousarray(volume[box]).data, 1)

    corners = list(itertools.product(*map(range, (0, 0, 0), volume.shape, CHUNKS)))
    with h5py.File(path, "w") as file, ThreadPoolExecutor(CORES) as pool:
        dataset = file.create_dataset(
            "x", volume.shape, volume.dtype, chunks=CHUNKS, compression="gzip", compression_opts=1
        )
        for corner, chunk in zip(corners, pool.map(compress, corners), strict=True):
            dataset.id.write_direct_chunk(corner, chunk)


def read_with_h5py(path: Path, part: Counts) -> None:
    with h5py.File(path) as file:
        file["x"].read_direct(part, np.s_[: len(part)])


def hdf5(outer: Rig) -> Iterator[Figure]:
    with outer.apart() as rig, rig.serve() as server:
        path, back = rig.folder / "x.h5", rig.folder / "back.npy"
        job: Json = {"inputs": {"x": path}, "compute": {"y": "sum(x)"}, "outputs": {"y": "-"}}
        write_gzip_hdf5(path, volumes.generate(back, SMALL))
        server.warm(job)
        path.unlink()
        volume = volumes.generate(rig.folder / "x.npy", shape_of(rig, 4))
        write_gzip_hdf5(path, volume)
        yield Figure("compression", volume.nbytes / path.stat().st_size)

        runs = {"into a sum": server.time("sum", job)}
        error = abs(runs["into a sum"].value("y") - int(volume.sum(dtype=np.uint64)))
        yield error_figure("error of the sum", error, 0)
        runs["to .npy"] = server.time("to .npy", conversion(path, back))
        yield error_figure("wrong elements", volumes.differences(volume, volumes.mapped(back)), 0)
        for name, run in runs.items():
            yield Figure(f"GB/s {name}", volume.nbytes / run.seconds / 1e9)

        if rig.peers:
            part = np.ones_like(volume[: 4 * SLAB])
            seconds = best_seconds(rig, "h5py", back, [partial(read_with_h5py, path, part)])
            wrong = volumes.differences(volume[: len(part)], part)
            yield error_figure("wrong elements from h5py", wrong, 0)
            yield Figure("GB/s of h5py, into memory", part.nbytes / seconds / 1e9)
            for name, run in runs.items():
                gain = seconds * len(volume) / len(part) / run.seconds
                yield Figure(f"speed-up over h5py, {name}", gain, at_least=12)
