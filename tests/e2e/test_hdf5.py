"""Reading what h5py writes."""

import ctypes
import itertools
import zlib

import h5py
import hdf5plugin
import numpy as np
import pytest

from format_jobs import DTYPES, failure
from harness import headrace
from hdf5_jobs import assert_reads, assert_reads_as_h5py, compressible, sample, succeed, summing

FILTERS = {
    "gzip": {"compression": "gzip"},
    "shuffled": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "fletcher32": {"fletcher32": True},
    "lzf": {"compression": "lzf"},
    "lz4": hdf5plugin.LZ4(),
    "lz4 in blocks": hdf5plugin.LZ4(nbytes=1000),
    "zstd": hdf5plugin.Zstd(),
    "blosc": hdf5plugin.Blosc(),
    "bitshuffle": hdf5plugin.Bitshuffle(cname="none"),
    "bitshuffle-lz4": hdf5plugin.Bitshuffle(),
    "bitshuffle-lz4 in blocks": hdf5plugin.Bitshuffle(nelems=264),
    "bitshuffle-zstd": hdf5plugin.Bitshuffle(cname="zstd"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "Prüfung 1.H5"


def create(file, name, dtype, shape, prepare):
    """With properties that only h5py's low level can set."""
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    prepare(properties)
    space = h5py.h5s.create_simple(shape)
    stored = h5py.h5t.py_create(dtype) if isinstance(dtype, str) else dtype
    return h5py.Dataset(h5py.h5d.create(file.id, name.encode(), stored, space, properties))


def test_every_dtype_in_every_layout(client, path):
    with h5py.File(path, "w") as file:
        for dtype, order in itertools.product(DTYPES, "<>"):
            values = sample((5, 7), np.dtype(dtype).newbyteorder(order))
            file[f"{order}{dtype}"] = values
            file.create_dataset(f"{order}{dtype} in chunks", data=values, chunks=(2, 3))
        file["scalar"] = np.float32(2.5)
        file["empty"] = np.zeros((0, 3), "i2")
        file.create_dataset("growing", (0, 3), "i2", maxshape=(None, 3), compression="gzip")
        file["enum"] = np.array([0, 7, 7], h5py.enum_dtype({"off": 0, "on": 7}, ">i2"))
        for name, shape in {"compact": (4, 5), "compact scalar": ()}.items():
            compact = create(file, name, ">i4", shape, lambda p: p.set_layout(h5py.h5d.COMPACT))
            compact[()] = sample(shape, "i4")
    assert_reads_as_h5py(client, path)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "int64", "complex128"])
def test_every_filter(client, path, dtype):
    with h5py.File(path, "w") as file:
        for name, keys in FILTERS.items():
            for make in (sample, compressible):
                values = make((3, 131, 101), dtype)
                file.create_dataset(name + make.__name__, data=values, chunks=(1, 111, 99), **keys)
    assert_reads_as_h5py(client, path)


def test_fletcher32_where_its_sums_wrap(client, path):
    with h5py.File(path, "w") as file:
        for value, count in itertools.product((0, 255), (1, 2, 3, 721, 70_001)):
            file.create_dataset(
                f"{value} {count}", data=np.full(count, value, "u1"), fletcher32=True
            )
    assert_reads_as_h5py(client, path)


@pytest.mark.parametrize("libver", ["earliest", "v110"])
def test_every_chunk_index_through_views_and_tiny_tiles(client, path, libver):
    values = sample((9, 10, 11), "int32")
    limits = [None, (None, 10, 11), (9, None, 11), (None, None, 20)]
    with h5py.File(path, "w", libver=libver, userblock_size=1024) as file:
        file["contiguous"] = values
        file.create_dataset("single", data=values, chunks=values.shape, compression="gzip")
        for limit in limits:
            keys = {"chunks": (2, 4, 3), "maxshape": limit, "compression": "gzip"}
            file.create_dataset(str(limit), data=values, **keys)
    expressions = ("x", "x[1::3, ::-2, 4]", "x.T", "x.reshape(90, 11)", "x.min(0)")
    assert_reads_as_h5py(client, path, expressions, chunk="1KiB")


def test_what_was_never_written_is_the_fill_value(client, path):
    with h5py.File(path, "w") as file:
        file.create_dataset("contiguous", (300, 500), ">i4", fillvalue=-7)
        file.create_dataset("scalar", (), "f8", fillvalue=1.5)
        file.create_dataset("untouched", (5, 6), "f4", chunks=(2, 2), fillvalue=np.nan)
        file.create_dataset("partly", (5, 6), ">u2", chunks=(2, 2), fillvalue=258)[1:3, 3] = 9
    assert assert_reads_as_h5py(client, path)["warnings"] == []
    for name in ("contiguous", "partly"):
        strict = summing({"path": f"{path}::{name}", "missing": "error"})
        assert f"{path}::/{name} is missing" in failure(client, strict)


def test_a_chunk_may_skip_filters(client, path):
    values = sample((3, 50), "u4")
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("x", data=values, chunks=(1, 50), compression=1, shuffle=True)
        dataset.id.write_direct_chunk((0, 0), values[2].tobytes(), filter_mask=0b11)
        dataset.id.write_direct_chunk((1, 0), zlib.compress(values[0].tobytes()), filter_mask=0b01)
    assert_reads_as_h5py(client, path)


def test_edge_chunks_may_be_stored_plain(client, path):
    def prepare(properties):
        properties.set_chunk((4, 4))
        properties.set_deflate(1)
        library, plain_edges = ctypes.CDLL(h5py.h5p.__file__), 2
        assert library.H5Pset_chunk_opts(ctypes.c_int64(properties.id), plain_edges) == 0

    with h5py.File(path, "w", libver="v110") as file:
        create(file, "x", "i4", (8, 10), prepare)[...] = sample((8, 10), "i4")
    assert_reads_as_h5py(client, path)


def test_info_lists_all_that_a_file_holds(path):
    with h5py.File(path, "w") as file:
        scan = file.create_dataset(
            "entry/scan", (4, 6), ">u2", chunks=(2, 3), **FILTERS["shuffled"]
        )
        scan.dims[0].label = "angle"
        file["entry/column"] = np.arange(6.0)
        file["entry/column"].make_scale()
        scan.dims[1].attach_scale(file["entry/column"])
        attrs = {
            "units": "µm",
            "gain": 0.5,
            "flag": True,
            "grid": [[1, 2], [3, 4]],
            "tags": ["a", ""],
        }
        scan.attrs.update(attrs, latin=np.bytes_(b"\xb5m"), gap=np.float32("nan"), to=file.ref)
        file["entry/title"] = "a scan"
        file["entry/again"] = file["entry"]
        file["nowhere"] = h5py.SoftLink("/gone")
        file["elsewhere"] = h5py.ExternalLink("gone.h5", "/x")
    arrays = headrace("info", "--json", path).json["arrays"]
    assert list(arrays) == [
        "/elsewhere",
        "/entry/column",
        "/entry/scan",
        "/entry/title",
        "/nowhere",
    ]
    scan = arrays["/entry/scan"]
    assert (scan["dtype"], scan["shape"], scan["chunks"]) == ("uint16", [4, 6], [2, 3])
    assert scan["codec"] == "shuffle, gzip, fletcher32"
    assert scan["dimension_names"] == ["angle", "column"]
    assert scan["attrs"] == {**attrs, "latin": "\ufffdm", "gap": "NaN"}
    assert "not numeric" in arrays["/entry/title"]["error"]
    assert "gone.h5, which does not exist" in arrays["/elsewhere"]["error"]


def test_the_only_array_needs_no_name(client, tmp_path):
    path = tmp_path / "scan.cxi"
    with h5py.File(path, "w") as file:
        file["entry/detector/data"] = values = sample((3, 4))
        file["entry/data/data"] = h5py.SoftLink("/entry/detector/data")
        file["entry/title"] = "a scan"
    assert_reads(client, tmp_path, [(path, values), (f"{path}::entry/data/data", values)])
    with h5py.File(path, "a") as file:
        file["dark"] = values
    for name in ("", "::entry", "::drak"):
        assert "/dark, /entry/detector/data" in failure(client, summing(f"{path}{name}"))


def test_what_cannot_be_read_is_refused(client, path):
    twelve_bits = h5py.h5t.STD_I16LE.copy()
    twelve_bits.set_precision(12)
    with h5py.File(path, "w") as file:
        file["strings"] = ["a", "b"]
        file["records"] = np.zeros(2, [("a", "f4"), ("b", "f4")])
        file["null"] = h5py.Empty("f4")
        file["long double"] = np.ones(2, np.longdouble)
        create(file, "twelve", twelve_bits, (3,), lambda _: None)
        file["deep"] = np.zeros((1,) * 9)
        file.create_dataset("scaled", data=np.arange(9), scaleoffset=0)
        file.create_dataset("packed", data=np.arange(99), **hdf5plugin.BZip2())
        file.create_dataset("vast", (2**33,), "u1", chunks=(2**32 - 1,))
    causes = {"strings": "not numeric", "records": "not numeric", "null": "no shape"}
    causes |= {"long double": "no dtype", "twelve": "12 bits", "deep": "8"}
    causes |= {"scaled": "scaleoffset", "packed": "bzip2"}
    for name, cause in causes.items():
        message = failure(client, summing(f"{path}::{name}"))
        assert cause in message.partition(f"{path}::/{name}")[2], message
    assert "--host-memory" in failure(client, summing(f"{path}::vast"))


@pytest.mark.parametrize(
    ("start", "cause"),
    [(b"CDF\x01", "NetCDF-3"), (b"\x0e\x03\x13\x01", "HDF4"), (b"text", "not HDF5")],
)
def test_other_formats_are_named(client, path, start, cause):
    path.write_bytes(start + bytes(2000))
    assert f"{path} is" in (message := failure(client, summing(path)))
    assert cause in message


@pytest.mark.parametrize("name", ["gzip", "fletcher32", "lzf", "lz4", "zstd", "bitshuffle-lz4"])
def test_a_damaged_chunk_is_an_error(client, path, name):
    with h5py.File(path, "w") as file:
        keys = {"chunks": (1, 5000), **FILTERS[name]}
        chunk = file.create_dataset("x", data=compressible((3, 5000)), **keys).id.get_chunk_info(1)
    with path.open("r+b") as raw:
        raw.seek(chunk.byte_offset)
        raw.write(b"\xfe" * 20)
    assert f"chunk (1, 0) of {path}::/x is damaged" in failure(client, summing(path))


def test_a_damaged_index_is_not_taken_for_unwritten_chunks(client, path):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=sample((400,)), chunks=(1,))
    before, _, after = path.read_bytes().rpartition(b"TREE")
    path.write_bytes(before + b"tree" + after)
    assert f"{path}::/x is damaged" in failure(client, summing(path))


@pytest.mark.parametrize(("offset", "size"), [(8, 2**40), (24, 2**31), (48, 0)])
def test_a_damaged_heap_neither_crashes_nor_hangs(client, path, offset, size):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=[1, 2]).attrs["units"] = "m"
    with path.open("r+b") as raw:
        raw.seek(path.read_bytes().index(b"GCOL") + offset)
        raw.write(size.to_bytes(8, "little"))
    assert f"{path} is damaged" in failure(client, summing(path))


def test_the_newest_format_is_read_or_explained(client, path):
    values = sample((4, 5))
    with h5py.File(path, "w", libver="latest") as file:
        file.attrs["done"] = True
        file.create_dataset("plain", data=values).attrs["dark"] = False
        file.create_dataset("packed", data=values, compression="gzip")
    assert_reads(client, path.parent, [(f"{path}::plain", values)])
    outcome = headrace("info", f"{path}::packed", status=None)
    assert outcome.status == 0 or "libver='v110'" in outcome.stderr
    written = ("eval", "1", "-o", f"{path}::packed", "--overwrite")
    outcome = headrace(*written, status=None)
    assert outcome.status == 0 or "libver='v110'" in outcome.stderr


def test_a_short_file_is_an_error(client, path):
    with h5py.File(path, "w") as file:
        file["x"] = sample((100, 100))
    whole = path.read_bytes()
    succeed(client, summing(path))
    for size in (0, 20, 1000, len(whole) - 1):
        path.write_bytes(whole[:size])
        assert str(path) in (message := failure(client, summing(path)))
    assert "truncated" in message
