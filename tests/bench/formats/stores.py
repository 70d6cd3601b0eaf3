"""Zarr through TensorStore, as fast as it goes."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorstore as ts

from tests.bench.data import CORES, in_blocks
from tests.bench.formats.volumes import SLAB, Counts, mapped, new_file
from tests.e2e.harness import Json

CONTEXT = {
    "data_copy_concurrency": {"limit": CORES},
    "file_io_concurrency": {"limit": CORES},
    "file_io_sync": False,
}


def open_store(path: Path, metadata: Json | None = None) -> Any:
    """With `metadata`, a new one."""
    spec: Json = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}}
    if metadata:
        spec |= {"metadata": metadata, "create": True}
    return ts.open(spec, context=ts.Context(CONTEXT)).result()


def from_npy(source: Path, target: Path, metadata: Json, planes: int) -> None:
    """Each thread asks for `planes` at a time."""
    volume, store = mapped(source), open_store(target, metadata)

    def write(at: slice) -> None:
        part = volume[at]
        place = store[at.start : at.start + len(part)]
        place.write(part, can_reference_source_data_indefinitely=True).result()

    in_blocks(write, len(volume), planes)


def to_npy(source: Path, target: Path, planes: int) -> None:
    store = open_store(source)
    volume = new_file(target, store.shape)

    def read(at: slice) -> None:
        place = ts.array(volume[at], copy=False, write=True)
        place.write(store[at.start : at.start + place.shape[0]].translate_to[0]).result()

    in_blocks(read, len(volume), planes)


def differences(path: Path, volume: Counts) -> int:
    """Between the volume and as many of the store's first planes."""
    store = open_store(path)

    def count(at: slice) -> int:
        part = volume[at]
        return int(np.count_nonzero(store[at.start : at.start + len(part)].read().result() != part))

    return sum(in_blocks(count, len(volume), SLAB))


def stored_bytes(path: Path) -> int:
    return sum(each.stat().st_size for each in path.rglob("*") if each.is_file())
