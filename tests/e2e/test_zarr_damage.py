"""Lost and damaged chunks, links, and metadata that is wrong or not supported."""

import json
import os
import shutil
import struct

import numcodecs
import numpy as np
import pytest
import zarr
from zarr import codecs

from zarr_jobs import assert_same, failure_of, read_all, sample, succeed, tree_of

ARRAY = sample((8, 12), "int32")


def stored(path, **how):
    zarr.create_array(path, data=ARRAY, chunks=(4, 4), fill_value=-7, **how)
    return path


def test_lost_chunks_are_filled_and_counted_once_each(client, tmp_path):
    path = stored(tmp_path / "x.zarr")
    shutil.rmtree(path / "c/1")
    (path / "c/0/2").unlink()
    compute = {"y": "x - x.max()"}  # in two passes
    report = succeed(client, {"x": path}, {"y": tmp_path / "y.npy"}, compute, chunk=32)
    expected = zarr.open_array(path)[...]
    assert_same(np.load(tmp_path / "y.npy"), expected - expected.max())
    (warning,) = report["warnings"]
    assert all(part in warning for part in ("x.zarr", "4 missing chunks", "-7", "c/0/2"))

    assert read_all(client, tmp_path, [{"path": path, "missing": "fill"}])[1] == []
    strict = {"path": path, "missing": "error"}
    assert "x.zarr: chunk c/0/2 is missing" in failure_of(client, strict, "-", "x[:4]")
    assert succeed(client, {"x": strict}, {"y": "-"}, {"y": "x[:4, :8]"})["warnings"] == []


def test_the_chunks_of_a_lost_shard_are_counted(client, tmp_path):
    path = stored(tmp_path / "x.zarr", shards=(8, 8))
    (path / "c/0/0").unlink()
    zarr.open_array(path)[4:, 8:] = -7
    (actual,), (warning,) = read_all(client, tmp_path, [path])
    assert_same(actual, zarr.open_array(path)[...])
    assert "5 missing chunks" in warning


def flipped(data):
    middle = len(data) - 9
    return data[:middle] + bytes([data[middle] ^ 4]) + data[middle + 1 :]


CHECKED = {
    "zstd": {"compressors": codecs.ZstdCodec(checksum=True)},
    "gzip": {"compressors": codecs.GzipCodec()},
    "zlib": {"compressors": numcodecs.Zlib(), "zarr_format": 2},
    "crc32c": {"compressors": codecs.Crc32cCodec()},
    "shard": {"shards": (4, 8)},
}
UNCHECKED = {
    "blosc": {"compressors": codecs.BloscCodec()},
    "lz4": {"compressors": numcodecs.LZ4(), "zarr_format": 2},
    "none": {"compressors": None},
}


@pytest.mark.parametrize("name", CHECKED | UNCHECKED)
def test_a_damaged_chunk_is_an_error(client, tmp_path, name):
    how = (CHECKED | UNCHECKED)[name]
    key = "0.0" if "zarr_format" in how else "c/0/0"
    chunk = stored(tmp_path / "x.zarr", **how) / key
    good = chunk.read_bytes()
    versions = [b"", good[:3], good[:-1], good[: len(good) // 2]]
    if name in CHECKED:
        versions.append(flipped(good))
    for other, width in (("short", 2), ("long", 8)):
        resized = how | {"chunks": (4, width)}
        zarr.create_array(tmp_path / other, data=ARRAY, **resized)
        versions.append((tmp_path / other / key).read_bytes())
    for data in versions:
        chunk.write_bytes(data)
        message = failure_of(client, tmp_path / "x.zarr", tmp_path / "y.npy")
        assert f"{chunk} is damaged" in message
    assert not (tmp_path / "y.npy").exists()


@pytest.mark.parametrize("entry", [(0, 10**6), (2**64 - 1, 64), (2**63, 2**63), (100, 64), (0, 60)])
def test_a_wrong_entry_in_an_index_without_a_checksum(client, tmp_path, entry):
    serializer = codecs.ShardingCodec(chunk_shape=(4, 4), index_codecs=[codecs.BytesCodec()])
    how = {"chunks": (4, 8), "serializer": serializer, "compressors": None}
    zarr.create_array(tmp_path / "x.zarr", data=ARRAY, **how)
    shard = tmp_path / "x.zarr/c/0/0"
    shard.write_bytes(shard.read_bytes()[:-16] + struct.pack("<QQ", *entry))
    assert f"{shard} is damaged" in failure_of(client, tmp_path / "x.zarr", "-")


@pytest.mark.parametrize(
    ("key", "make", "cause"),
    [
        ("c/1/1", lambda path: path.mkdir(), "folder"),
        ("c/1/1", os.mkfifo, "FIFO"),
        ("c/1/1", lambda path: path.symlink_to("gone"), "No such file"),
        ("c/1/1", lambda path: path.symlink_to("1"), "loop"),
        ("c/1/1", lambda path: path.symlink_to("/nowhere/chunk"), "outside the allowed roots"),
        ("c/1", lambda path: path.touch(), "Not a directory"),
        ("c/1", lambda path: path.symlink_to("gone"), "No such file"),
        ("c/1", lambda path: path.symlink_to("/nowhere"), "outside the allowed roots"),
    ],
)
def test_an_unreadable_chunk_is_not_taken_for_missing(client, tmp_path, key, make, cause):
    path = stored(tmp_path / "x.zarr")
    (path / key).rename(tmp_path / "moved")
    make(path / key)
    message = failure_of(client, path, "-")
    assert f"x.zarr/{key}" in message
    assert cause in message


def test_links_within_the_roots_are_followed(client, tmp_path):
    path = stored(tmp_path / "x.zarr")
    for number, key in enumerate(["c/0/1", "c/1", "zarr.json"]):
        (path / key).symlink_to((path / key).rename(tmp_path / f"annex {number}"))
    (actual,), warnings = read_all(client, tmp_path, [path])
    assert_same(actual, ARRAY)
    assert warnings == []


def grid(*chunks):
    return {"name": "regular", "configuration": {"chunk_shape": chunks}}


def shards_of(chunks, index=("bytes",)):
    settings = {"chunk_shape": chunks, "codecs": ["bytes"], "index_codecs": index}
    return [{"name": "sharding_indexed", "configuration": settings}]


WRONG = [
    (3, {"zarr_format": 4}, "zarr_format"),
    (3, {"node_type": None}, "lacks 'node_type'"),
    (3, {"data_type": "string"}, "not numeric"),
    (3, {"data_type": {"name": "numpy.datetime64", "configuration": {}}}, "not numeric"),
    (3, {"shape": [8, -1]}, "'shape'"),
    (3, {"shape": [2**40, 2**40]}, "elements"),
    (3, {"shape": [1] * 9}, "dimensions"),
    (3, {"chunk_grid": grid(4)}, "'chunk_shape'"),
    (3, {"chunk_grid": grid(4, 0)}, "'chunk_shape'"),
    (3, {"chunk_grid": grid(2**20, 2**20)}, "limit"),
    (3, {"chunk_grid": grid(2**14, 2**14)}, "--host-memory"),
    (3, {"chunk_grid": {"name": "rectilinear"}}, "rectilinear"),
    (3, {"chunk_key_encoding": {"name": "default", "configuration": {"separator": ".."}}}, ".."),
    (3, {"fill_value": 2**31}, "fill_value"),
    (3, {"fill_value": "NaN"}, "fill_value"),
    (3, {"codecs": []}, "bytes"),
    (3, {"codecs": ["zstd", "bytes"]}, "bytes"),
    (3, {"codecs": ["bytes", "numcodecs.bz2"]}, "bz2"),
    (3, {"codecs": ["numcodecs.zfpy"]}, "zfpy"),
    (3, {"codecs": ["bytes"] + ["gzip"] * 40}, "limit"),
    (3, {"codecs": [{"name": "transpose", "configuration": {"order": [0, 0]}}]}, "'order'"),
    (3, {"codecs": shards_of([3, 4])}, "divide"),
    (3, {"codecs": shards_of([2, 2], ["bytes", "gzip"])}, "index_codecs"),
    (3, {"codecs": shards_of([1, 1]), "chunk_grid": grid(2**13, 2**13)}, "limit"),
    (3, {"storage_transformers": [{"name": "manifest"}]}, "manifest"),
    (3, {"novelty": {"must_understand": True}}, "novelty"),
    (3, {"dimension_names": ["y"]}, "dimension_names"),
    (3, {"attributes": json.loads("[" * 200 + "]" * 200)}, "nested"),
    (2, {"dtype": "<U8"}, "not numeric"),
    (2, {"dtype": [["a", "<i4"]]}, "not numeric"),
    (2, {"order": "K"}, "'order'"),
    (2, {"compressor": {"id": "lzma"}}, "lzma"),
    (2, {"filters": [{"id": "fixedscaleoffset"}]}, "fixedscaleoffset"),
    (2, {"filters": [{"id": "delta", "dtype": "<i4", "astype": "|i1"}]}, "astype"),
]


def test_wrong_metadata_is_refused_with_the_cause(client, tmp_path):
    files = {
        2: stored(tmp_path / "2.zarr", zarr_format=2) / ".zarray",
        3: stored(tmp_path / "3.zarr") / "zarr.json",
    }
    sound = {version: json.loads(file.read_text()) for version, file in files.items()}
    for version, change, cause in WRONG:
        files[version].write_text(json.dumps(sound[version] | change))
        message = failure_of(client, files[version].parent, "-")
        assert cause in message, change
        assert str(files[version]) in message or cause == "--host-memory", change


def test_metadata_that_is_not_an_object_of_json(client, tmp_path):
    (tmp_path / "x.zarr").mkdir()
    assert "not Zarr" in failure_of(client, tmp_path / "x.zarr", "-")
    file = tmp_path / "x.zarr/zarr.json"
    for text in (b"", b"[]", b'{"shape": [', b'{"a": "\xff"}', b"[" * 10**6):
        file.write_bytes(text)
        assert str(file) in failure_of(client, file.parent, "-")
    os.truncate(file, 1 << 30)
    assert "limit" in failure_of(client, file.parent, "-")


def test_a_job_may_not_write_into_its_input(client, tmp_path):
    path = stored(tmp_path / "x.zarr")
    before = tree_of(tmp_path)
    for target in (path, path / "c/y.npy"):
        assert "the job reads it" in failure_of(client, path, target, "x + 1", overwrite=True)
    assert tree_of(tmp_path) == before
