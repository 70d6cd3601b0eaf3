"""Files that other programs wrote, which are not part of this repository.

HEADRACE_PUBLIC_FILES names a folder with them and EXPECTED.tsv, whose columns are the path, a key,
the dtype, the shape, the SHA-256 of the values in C order and little-endian, and a note.
"""

import hashlib
import json
import math
import os
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest
import tifffile

from harness import Daemon, RpcError

FOLDER = os.environ.get("HEADRACE_PUBLIC_FILES")
pytestmark = pytest.mark.skipif(not FOLDER, reason="HEADRACE_PUBLIC_FILES names no folder")

ZARR_CODECS_REFUSED = ("bz2", "zfpy", "pcodec", "adler32", "fletcher32")


class Row(NamedTuple):
    path: str
    key: str
    dtype: str
    shape: str
    digest: str
    note: str

    @property
    def name(self):
        return f"{self.path}::{self.key}" if self.key else self.path

    @property
    def reason_to_refuse(self):
        if "non-numeric" in self.note:
            return "not numeric"
        codecs = ZARR_CODECS_REFUSED if self.path.startswith("zarr/") else ()
        return next((codec for codec in codecs if codec in self.note), None)


def rows(refused):
    lines = Path(FOLDER, "EXPECTED.tsv").read_text().splitlines()[1:] if FOLDER else []
    every = [Row(*line.split("\t")) for line in lines]
    return [pytest.param(r, id=r.name) for r in every if bool(r.reason_to_refuse) == refused]


@pytest.fixture(scope="module")
def convert(tmp_path_factory):
    roots = [Path(FOLDER).resolve(), tmp_path_factory.getbasetemp()]
    with Daemon(tmp_path_factory.mktemp("public"), roots=roots) as daemon, daemon.connect() as peer:
        yield lambda row, target: peer.run(
            {"inputs": {"x": f"{roots[0]}/{row.name}"}, "outputs": {"x": target}}
        )


def shape_of(row):
    listed = tuple(json.loads(row.shape))
    if not row.path.startswith("tiff/"):
        return listed
    # The list has one axis for the pages, which tifffile drops if it is 1, or splits as OME says.
    shape = tifffile.imread(Path(FOLDER, row.path)).shape
    page = listed[1:]
    return (
        shape if shape[-len(page) :] == page and math.prod(shape) == math.prod(listed) else listed
    )


@pytest.mark.parametrize("row", rows(refused=False))
def test_an_array_has_the_listed_dtype_shape_and_values(row, convert, tmp_path):
    assert convert(row, tmp_path / "y.npy")["error"] is None
    result = np.load(tmp_path / "y.npy")
    if result.dtype == "V2":
        result = result.view(ml_dtypes.bfloat16)
    assert result.dtype == np.dtype(row.dtype).newbyteorder("<")
    assert result.shape == shape_of(row)
    assert hashlib.sha256(result.tobytes()).hexdigest() == row.digest


@pytest.mark.parametrize("row", rows(refused=True))
def test_any_other_is_refused_with_the_reason(row, convert, tmp_path):
    with pytest.raises(RpcError) as refusal:
        convert(row, tmp_path / "y.npy")
    assert row.path in refusal.value.message
    # A store is named after its codec.
    assert row.reason_to_refuse in refusal.value.message.replace(row.path, "")
    assert list(tmp_path.iterdir()) == []
