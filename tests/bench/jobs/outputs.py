"""The output that a job writes, and reading samples of it back without Headrace."""

from pathlib import Path
from typing import Any

import numpy as np

from tests.bench.data import Array, mapped
from tests.bench.formats.stores import open_store
from tests.e2e.harness import Json


def described(path: Path) -> Json:
    return {"path": path, "compressor": "none"} if path.suffix == ".zarr" else {"path": path}


def binary_job(expression: str, a: Path, b: Path, c: Path, **options: object) -> Json:
    return {
        "inputs": {"a": a, "b": b},
        "compute": {"c": expression},
        "outputs": {"c": described(c)},
        "options": options,
    }


def sample(path: Path, index: Any) -> Array:
    """Of a .npy file or a Zarr array."""
    if path.suffix == ".zarr":
        return np.asarray(open_store(path)[index].read().result())
    return np.array(mapped(path)[index])
