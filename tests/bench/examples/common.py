"""What the peers share. They use CuPy, for which NumPy and SciPy can stand in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import tensorstore as ts

from tests.bench.figures import Figure
from tests.e2e.harness import Json

Array = Any  # of either library


class Library:
    def __init__(self, name: str) -> None:
        self.xp: Any = import_module(name)
        self.ndimage: Any = import_module(
            "cupyx.scipy.ndimage" if name == "cupy" else "scipy.ndimage"
        )
        self.to_host: Callable[[Array], Array] = getattr(self.xp, "asnumpy", np.asarray)

    def difference(self, ours: Array, theirs: Array) -> float:
        """The largest; infinite if the shapes differ, or a NaN is on one side only."""
        if ours.shape != theirs.shape:
            return np.inf
        xp, dtype = self.xp, np.result_type(ours.dtype, np.float32)
        a, b = (xp.asarray(side).astype(dtype) for side in (ours, theirs))
        if (xp.isnan(a) != xp.isnan(b)).any():
            return np.inf
        return float(xp.where(xp.isnan(a), 0, abs(a - b)).max())


@dataclass(frozen=True)
class Trial:
    """One example's data, with Headrace's results beside it."""

    library: Library
    folder: Path
    values: Json  # of Headrace's report
    share: float  # of the data that the peer takes. What sums up all of it is compared only at 1

    @property
    def theirs(self) -> Path:
        """The folder of the peer's results."""
        return self.folder / "peer"

    def part_of(self, count: int) -> int:
        return max(1, round(count * self.share))


@dataclass(frozen=True)
class Example:
    peer: Callable[[Trial], None]
    compare: Callable[[Trial], Iterator[Figure]]
    share: float = 1 / 8
    stream: str | None = None  # the file that is piped to the job


def blocks(count: int, step: int) -> Iterator[slice]:
    return (slice(at, min(at + step, count)) for at in range(0, count, step))


def open_zarr(path: Path, dtype: str | None = None, shape: tuple[int, ...] = ()) -> Any:
    """With a `dtype`, a new array, compressed as Headrace's are."""
    spec: Json = {"driver": "zarr3", "kvstore": f"file://{path}"}
    if dtype:
        chunks = [min(*pair) for pair in zip(shape, (32, 256, 256), strict=True)]
        spec["create"] = True
        spec["metadata"] = {
            "data_type": dtype,
            "shape": shape,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
            "codecs": [{"name": "bytes"}, {"name": "zstd", "configuration": {"level": 1}}],
        }
    return ts.open(spec, context=ts.Context({"file_io_sync": False})).result()
