"""A store of a million chunks and a folder of 20,000 slices, within a small host budget."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tifffile

from tests.bench.data import remove
from tests.bench.figures import Figure, error_figure
from tests.bench.formats import stores, volumes
from tests.bench.formats.volumes import Counts, conversion
from tests.bench.rig import Rig

BUDGET_MIB = 64


def there_and_back(
    outer: Rig,
    shape: tuple[int, int, int],
    names: tuple[str, str],
    wrong_in_sample: Callable[[Path, Counts], int],
    **keys: object,
) -> Iterator[Figure]:
    """`names` spell the files as an output and as an input."""
    with outer.apart(host_memory=f"{BUDGET_MIB}MiB") as rig, rig.serve() as server:
        source, back, folder = (rig.folder / name for name in ("x.npy", "back.npy", "files"))
        write = conversion(source, folder / names[0], **keys)
        read = conversion(folder / names[1], back)

        folder.mkdir()
        volumes.generate(source, (1, *shape[1:]))
        server.warm(write)
        server.warm(read)
        idle = server.host_bytes()
        remove(folder)

        folder.mkdir()
        volume = volumes.generate(source, shape)
        for name, job in (("writing", write), ("reading", read)):
            run = server.time(name, job, repeats=1)
            yield Figure(f"{name}, s", run.seconds)
            buffers = run.report["peak_host_bytes"] / 2**20
            yield Figure(f"buffers while {name}, MiB", buffers, at_most=BUDGET_MIB)
            growth = (server.host_bytes() - idle) / 2**20
            yield Figure(f"worker's growth after {name}, MiB", growth, at_most=BUDGET_MIB)
        yield Figure("worker's anonymous and pinned memory, MiB", server.host_bytes() / 2**20)
        yield error_figure("wrong elements in a sample", wrong_in_sample(folder, volume), 0)
        yield error_figure("wrong elements", volumes.differences(volume, volumes.mapped(back)), 0)


def chunks(rig: Rig) -> Iterator[Figure]:
    def wrong_in_sample(folder: Path, volume: Counts) -> int:
        return stores.differences(folder / "x.zarr", volume[:5])

    shape = (max(round(1000 * rig.scale), 1), 1000, 512)
    yield Figure("chunks", shape[0] * shape[1])
    names = ("x.zarr", "x.zarr")
    yield from there_and_back(rig, shape, names, wrong_in_sample, chunks=[1, 1, shape[2]])


def slices(rig: Rig) -> Iterator[Figure]:
    def wrong_in_sample(folder: Path, volume: Counts) -> int:
        return sum(
            int(np.count_nonzero(tifffile.imread(folder / f"slice_{at:05}.tif") != volume[at]))
            for at in range(0, len(volume), 97)
        )

    shape = (max(round(20_000 * rig.scale), 1), 256, 256)
    yield Figure("slices", shape[0])
    yield from there_and_back(rig, shape, ("slice_{:05}.tif", "*.tif"), wrong_in_sample)
