"""Hourly winds over the sea, with NaN on land and in a satellite's gaps, in Zarr."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import tensorstore as ts
from numpy.random import Generator

from synthetic import in_parallel, main, noise

BANDS = 8  # of latitude; a chunk is one day of one band
BLOSC = {"name": "blosc", "configuration": {"cname": "lz4", "clevel": 1, "shuffle": "shuffle"}}


def new_array(path: Path, shape: list[int], chunks: list[int]) -> Any:
    metadata = {
        "data_type": "float32",
        "shape": shape,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "codecs": [{"name": "bytes"}, BLOSC],
        "fill_value": "NaN",
    }
    spec = {"driver": "zarr3", "kvstore": f"file://{path.resolve()}", "metadata": metadata}
    context = ts.Context({"file_io_sync": False})
    return ts.open(spec, create=True, context=context).result()


def generate(folder: Path, size: float) -> None:
    height = min(720 // BANDS, math.ceil(math.sqrt(size / 2**14) / BANDS))
    rows, columns = BANDS * height, 2 * BANDS * height
    days = math.ceil(size / (2 * 4 * 24 * rows * columns))
    latitude = np.linspace(-89.9, 89.9, rows, dtype=np.float32)
    y = np.deg2rad(latitude).reshape(BANDS, height, 1)
    x = np.linspace(0, 2 * np.pi, columns, dtype=np.float32)
    is_land = np.sin(2 * x + 3 * y) * np.cos(3 * y) > 0.4

    store = folder / "winds.zarr"
    new_array(store / "latitude", [rows], [rows]).write(latitude).result()
    (store / "zarr.json").write_text('{"zarr_format": 3, "node_type": "group"}')
    u, v = (new_array(store / n, [24 * days, rows, columns], [24, height, columns]) for n in "uv")

    def make_chunk(number: int, random: Generator) -> None:
        day, band = divmod(number, BANDS)
        storms = 5 * np.sin(5 * x + 4 * y[band] - day / 2)
        for array, steady in ((u, -7 * np.cos(4 * y[band])), (v, np.sin(2 * y[band]))):
            wind = noise(random, 24, height, columns) + np.where(
                is_land[band], np.nan, steady + storms
            )
            wind[random.integers(24), :, : random.integers(columns)] = np.nan
            array[24 * day : 24 * (day + 1), height * band : height * (band + 1)] = wind

    in_parallel(make_chunk, days * BANDS)


if __name__ == "__main__":
    main(generate, __doc__)
