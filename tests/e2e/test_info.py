"""`info`, and the ways in which the command line names an array."""

import re

import h5py
import numpy as np
import pytest
import zarr

from harness import headrace


def lines_of(text):
    return [re.sub(" +", " ", line.strip()) for line in text.splitlines()]


def test_a_sharded_array_with_its_attributes(tmp_path):
    attrs = {"units": "µm", "scale_factor": 0.5, "nested": {"a": [1, "1"]}, "long": "é" * 300}
    zarr.create_array(
        tmp_path / "a.zarr",
        shape=(8, 12),
        dtype="uint16",
        chunks=(2, 3),
        shards=(4, 6),
        dimension_names=["y", None],
        attributes=attrs,
    )
    described = headrace("info", tmp_path / "a.zarr", "--json").json
    expected = {
        "format": "zarr",
        "version": "3",
        "dtype": "uint16",
        "shape": [8, 12],
        "bytes": 192,
        "chunks": [2, 3],
        "shards": [4, 6],
        "dimension_names": ["y", ""],
        "attrs": attrs,
    }
    assert {key: described[key] for key in expected} == expected
    assert "zstd" in described["codec"]
    assert set(lines_of(headrace("info", tmp_path / "a.zarr").stdout)) >= {
        "shape (8, 12)",
        "dimensions y, -",
        "chunks (2, 3)",
        "shards (4, 6)",
        f"codec {described['codec']}",
        'units "µm"',
        "scale_factor 0.5",
        'nested {"a":[1,"1"]}',
        f'long "{"é" * 99}...',
    }


def test_a_container_lists_its_arrays_and_what_cannot_be_read(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("entry/data", (4, 6), "f4", chunks=(2, 3), compression="gzip")
        file["entry/data"].attrs["units"] = "counts"
        file["angle"] = 1.5
        file["table"] = np.zeros(2, [("a", "i4"), ("b", "f8")])
    arrays = headrace("info", tmp_path / "a.h5", "--json").json["arrays"]
    assert arrays["/entry/data"] == headrace("info", f"{tmp_path}/a.h5::entry/data", "--json").json
    assert arrays["/angle"]["shape"] == []
    assert "not numeric" in arrays["/table"]["error"]
    assert set(lines_of(headrace("info", tmp_path / "a.h5").stdout)) >= {
        "hdf5 with 3 arrays",
        "/entry/data float32 (4, 6) (2, 3) gzip",
        "/angle float64 () none none",
        'units "counts"',
        f"/table: {arrays['/table']['error']}",
    }


def test_text_from_a_file_stays_text(tmp_path):
    odd = b"\x1b[2J\n\xc2\x9b\xb0C"
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in (odd, b"plain"):
            file[name] = [1]
            file[name].attrs[odd] = np.bytes_(odd)
        file[b"plain"].attrs["scale_factor"] = np.bytes_(odd)
    listing = headrace("info", tmp_path / "a.h5")
    choices = headrace("eval", "x", f"x={tmp_path}/a.h5", status=2)
    value = headrace("eval", "x", "x={path: a.h5::plain, decode: cf}", cwd=tmp_path, status=2)
    for text in (listing.stdout, choices.stderr, value.stderr):
        assert "[2J" in text
        assert all(line.isprintable() for line in text.split("\n"))
    assert choices.stderr.count("\n") == value.stderr.count("\n") == 1
    as_json = headrace("info", tmp_path / "a.h5", "--json")
    assert as_json.stdout.encode().count(b"\n") == 1
    assert len(as_json.json["arrays"]) == 2


@pytest.mark.parametrize(
    ("path", "files", "values"),
    [
        ("*.h5::g/v", 2, [[2, 2], [10, 10]]),
        ("[10.h5::g/v, 2.h5::g/v]", 2, [[10, 10], [2, 2]]),
        ("{path: '*.h5::/g/v', concat: 0}", 2, [2, 2, 10, 10]),
        ("{path: 2.h5::/g/v}", None, [2, 2]),
    ],
)
def test_info_and_eval_name_arrays_as_a_job_does(path, files, values, tmp_path):
    folder = tmp_path / "run [1]"
    folder.mkdir()
    for number in (2, 10):
        with h5py.File(folder / f"{number}.h5", "w") as file:
            file["g/v"] = [number, number]
    described = headrace("info", path, "--json", cwd=folder).json
    assert (described["shape"], described["counts"].get("files")) == ([*np.shape(values)], files)
    assert headrace("eval", "x", f"x={path}", cwd=folder).stdout == f"{values}\n"


def test_a_glob_that_the_shell_expanded_gets_a_hint():
    assert "put a glob in quotes" in headrace("info", "1.npy", "2.npy", status=2).stderr
