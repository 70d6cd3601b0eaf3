"""Writing what h5py reads."""

import itertools
import json

import h5py
import hdf5plugin  # noqa: F401 (it gives h5py the filters)
import ml_dtypes
import numpy as np
import pytest

from format_jobs import DTYPES, failure
from harness import RpcError
from hdf5_jobs import assert_reads, assert_same, compressible, sample, succeed, summing, writing

COMPRESSORS = ("gzip", "zstd", "lz4", "blosc", "bitshuffle-lz4", "bitshuffle-zstd")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "Ergebnis ü.h5"


def assert_holds(path, expected):
    """And no other dataset."""
    found = {}
    with h5py.File(path) as file:
        file.visititems(lambda name, item: found.update({name: item}))
        assert {n for n, item in found.items() if isinstance(item, h5py.Dataset)} == set(expected)
        for name, values in expected.items():
            assert_same(file[name][()], values, name)


def test_every_dtype_and_shape_in_one_file(client, tmp_path, path):
    layouts = {"flat": {}, "big": {"byte_order": "big"}, "chunked": {"chunks": [2]}}
    cases = [(dtype, (5, 7)) for dtype in DTYPES] + [("f4", ()), ("i2", (0, 3)), ("u1", (1,))]
    expected, arrays = {}, []
    for (dtype, shape), (layout, keys) in itertools.product(cases, layouts.items()):
        name = f"{layout}/größe {len(shape)}/{dtype}"
        expected[name] = sample(shape, dtype)
        arrays.append(({"path": f"{path}::{name}", **keys}, expected[name]))
    succeed(client, writing(tmp_path, arrays))
    assert_holds(path, expected)
    with h5py.File(path) as file:
        stored = [file[f"{layout}/größe 2/int32"] for layout in layouts]
        assert [x.dtype.str for x in stored] == ["<i4", ">i4", "<i4"]
        assert [x.chunks for x in stored] == [None, None, (2, 2)]


def test_bfloat16_is_a_float_that_h5py_widens(client, tmp_path, path):
    values = sample((9,)).astype(ml_dtypes.bfloat16)
    succeed(client, writing(tmp_path, [(path, values)]))
    assert_holds(path, {"data": values.astype("f4")})
    succeed(client, {"inputs": {"x": path}, "outputs": {"x": tmp_path / "back.npy"}})
    assert (tmp_path / "back.npy").read_bytes() == (tmp_path / "x0.npy").read_bytes()


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "complex128"])
def test_every_compressor(client, tmp_path, path, dtype):
    expected, arrays = {}, []
    for compressor, make in itertools.product(COMPRESSORS, (sample, compressible)):
        name = f"{compressor}/{make.__name__}"
        expected[name] = make((3, 131, 101), dtype)
        keys = {"path": f"{path}::{name}", "compressor": compressor, "chunks": [1, 111, 500]}
        arrays.append((keys, expected[name]))
    succeed(client, writing(tmp_path, arrays), chunk="64KiB")
    assert_holds(path, expected)
    assert_reads(client, tmp_path, [(f"{path}::{name}", x) for name, x in expected.items()])
    with h5py.File(path) as file:
        for dataset in (file[f"{compressor}/compressible"] for compressor in COMPRESSORS):
            assert dataset.chunks == (1, 111, 101)
            assert dataset.id.get_storage_size() < dataset.nbytes


@pytest.mark.parametrize("compressor", ["gzip", "zstd", "none+fletcher32", "lz4+fletcher32"])
def test_a_changed_bit_in_what_was_written_is_noticed(client, tmp_path, path, compressor):
    output = {"path": path, "compressor": compressor}
    succeed(client, writing(tmp_path, [(output, sample((40, 50), "u2"))]))
    with h5py.File(path) as file:
        assert file["data"].fletcher32 == ("fletcher32" in compressor)
        assert file["data"][()].shape == (40, 50)
        chunk = file["data"].id.get_chunk_info(0)
    changed = bytearray(path.read_bytes())
    changed[chunk.byte_offset + chunk.size // 2] ^= 1
    path.write_bytes(changed)
    assert "damaged" in failure(client, summing(path))


def test_tiles_smaller_than_chunks_lose_nothing(client, tmp_path, path):
    values = sample((70, 90), "i4")
    job = writing(tmp_path, [(path, values)])
    job["compute"] = {"y": "x0.T[::-1] + 1"}
    job["outputs"] = {"y": {"path": path, "chunks": [4, 3], "compressor": "gzip", "level": 9}}
    succeed(client, job, chunk="16")
    assert_holds(path, {"data": values.T[::-1] + 1})
    with h5py.File(path) as file:
        assert (file["data"].compression, file["data"].compression_opts) == ("gzip", 9)


def test_a_conversion_keeps_attributes_and_takes_more(client, tmp_path, path):
    kept = {"units": "µm", "gain": np.float32(0.1), "big": np.uint64(2**64 - 1), "z": 1 + 2j}
    kept |= {"grid": np.eye(2, dtype="i1"), "gap": np.float16("nan"), "on": True}
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=sample((2, 3), "i2")).attrs.update(kept, old=1)
        file["x"].dims[1].label = "column"
    stated = {"tags": ["a", "b"], "long": "x" * 70_000, "steps": [1, 2.5], "none": []}
    attrs = {**stated, "old": None, "tree": {"a": [1]}, "_FillValue": -9}
    succeed(
        client,
        {"inputs": {"x": tmp_path / "a.h5"}, "outputs": {"x": {"path": path, "attrs": attrs}}},
    )
    with h5py.File(path) as file:
        found = dict(file["data"].attrs)
        assert [axis.label for axis in file["data"].dims] == ["", "column"]
    assert set(found) == {*kept, *attrs, "DIMENSION_LABELS"} - {"old"}
    for name, value in {**kept, "_FillValue": np.int16(-9)}.items():
        assert_same(found[name], value, name)
    assert {name: np.asarray(found[name]).tolist() for name in stated} == stated
    assert json.loads(found["tree"]) == {"a": [1]}


@pytest.mark.parametrize("libver", ["earliest", "v110"])
def test_a_file_keeps_the_neighbours_of_what_is_written(client, tmp_path, path, libver):
    old, new = sample((40, 50)), sample((30, 20), "i8")
    with h5py.File(path, "w", libver=libver, userblock_size=512) as file:
        file["g/a"] = old
        file.create_dataset("g/b", data=old, compression="gzip")
        file["g"].attrs["NX_class"] = "NXdata"
    with path.open("r+b") as raw:
        raw.write(b"a user block")
    succeed(client, writing(tmp_path, [(f"{path}::g/c", new)]))
    assert_holds(path, {"g/a": old, "g/b": old, "g/c": new})

    before = path.read_bytes()
    for output in (path, f"{path}::g/b"):
        assert "exists already" in failure(client, writing(tmp_path, [(output, new)]))
    for name, cause in {"g": "is a group", "g/a/x": "is not a group"}.items():
        job = writing(tmp_path, [(f"{path}::{name}", new)])
        assert cause in failure(client, job, overwrite=True)
    assert path.read_bytes() == before

    arrays = [(path, new), ({"path": f"{path}::g/a", "compressor": "gzip"}, new)]
    for array in arrays:
        succeed(client, writing(tmp_path, [array]), overwrite=True)
    assert_holds(path, {"data": new, "g/a": new, "g/b": old, "g/c": new})
    assert path.read_bytes().startswith(b"a user block")
    with h5py.File(path) as file:
        assert file["g"].attrs["NX_class"] == "NXdata"


def test_running_a_job_again_gives_the_same_file(client, tmp_path, path):
    job = writing(tmp_path, [(f"{path}::g/{name}", sample((300, 400))) for name in "ab"])
    succeed(client, job)
    first = path.read_bytes()
    succeed(client, job, overwrite=True)
    assert path.read_bytes() == first


def test_a_result_may_join_its_input_but_not_replace_it(client, tmp_path, path):
    values = sample((4, 5))
    succeed(client, writing(tmp_path, [(f"{path}::raw", values)]))
    job = {"inputs": {"x": f"{path}::raw"}, "compute": {"y": "-x"}}
    succeed(client, {**job, "outputs": {"y": f"{path}::negated"}})
    again = {**job, "compute": {"y": "x + 1"}, "outputs": {"y": f"{path}::negated"}}
    succeed(client, again, overwrite=True)
    assert_holds(path, {"raw": values, "negated": values + 1})
    succeed(client, {**job, "outputs": {"y": f"{path}::negated"}}, overwrite=True)
    replacing = {**job, "outputs": {"y": f"{path}::raw"}}
    assert "the job reads it" in failure(client, replacing, overwrite=True)
    assert_holds(path, {"raw": values, "negated": -values})


def test_an_array_that_is_read_by_another_name_is_not_replaced(client, tmp_path, path):
    with h5py.File(path, "w") as file:
        file["g/raw"] = sample((4,))
        file["soft"] = h5py.SoftLink("g/raw")
    (tmp_path / "alias.h5").symlink_to(path)
    job = {"inputs": {"x": f"{tmp_path}/alias.h5::soft"}, "outputs": {"x": f"{path}::g/raw"}}
    assert "the job reads it" in failure(client, job, overwrite=True)


def test_a_failed_job_leaves_the_file_as_it_was(client, tmp_path, path):
    succeed(client, writing(tmp_path, [(f"{path}::a", np.arange(-3, 3))]))
    before = path.read_bytes()
    job = {"inputs": {"x": tmp_path / "x0.npy"}, "compute": {"y": "x ** x"}}
    job["outputs"] = {"y": {"path": f"{path}::b", "compressor": "gzip"}}
    assert "negative" in failure(client, job)
    assert path.read_bytes() == before
    assert {entry.name for entry in tmp_path.iterdir()} == {path.name, "x0.npy"}


def test_jobs_that_race_for_a_file_lose_nothing_silently(client, tmp_path, path):
    values = sample((500, 500))
    job = writing(tmp_path, [(path, values)])
    names = [f"array{number}" for number in range(8)]
    calls = [client.send("submit", job={**job, "outputs": {"x0": f"{path}::{n}"}}) for n in names]
    written = []
    for name, call in zip(names, calls, strict=True):
        try:
            job_id = client.result(call)["id"]
        except RpcError as refusal:
            assert "also an output of job" in refusal.message  # noqa: PT017
            continue
        assert client.call("wait", id=job_id)["state"] == "succeeded"
        written.append(name)
    assert written
    assert_holds(path, dict.fromkeys(written, values))


def test_a_file_that_is_open_for_writing_is_left_alone(client, tmp_path, path):
    with h5py.File(path, "w", locking=True) as file:
        file["a"] = [1]
        file.flush()
        assert "open for writing" in failure(client, writing(tmp_path, [(f"{path}::b", [2])]))


def test_a_series_has_a_file_for_each_index(client, tmp_path):
    values = sample((3, 20, 30))
    flat, packed = f"{tmp_path}/a_{{:03}}.h5", f"{tmp_path}/b_{{}}.h5::g/x"
    arrays = [(flat, values), ({"path": packed, "compressor": "gzip"}, values)]
    succeed(client, writing(tmp_path, arrays), chunk="1KiB")
    for number, expected in enumerate(values):
        assert_holds(tmp_path / f"a_{number:03}.h5", {"data": expected})
        assert_holds(tmp_path / f"b_{number}.h5", {"g/x": expected})


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ([("x", {"compressor": "brotli"})], "compressor is one of"),
        ([("x", {"compressor": "gzip", "level": 10})], "from 0 to 9"),
        ([("x", {"level": 1})], "has no level"),
        ([("x", {"shards": [2]})], "has no shards"),
        ([("x", {"attrs": {"DIMENSION_LIST": 1}})], "the format's own"),
        ([("../x", {})], "cannot be named"),
        ([("x", {}), ("/x", {})], "two outputs"),
        ([("x/y", {}), ("x", {})], "both an array and a group"),
    ],
)
def test_wrong_keys_are_refused(client, tmp_path, path, outputs, cause):
    arrays = [({"path": f"{path}::{name}", **keys}, [1, 2]) for name, keys in outputs]
    assert cause in failure(client, writing(tmp_path, arrays))
    assert not path.exists()
