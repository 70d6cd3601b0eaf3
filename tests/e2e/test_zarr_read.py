"""Zarr that zarr-python and TensorStore wrote."""

import itertools
import json

import ml_dtypes
import numcodecs
import numpy as np
import pytest
import tensorstore as ts
import zarr
from scipy import ndimage
from zarr import codecs
from zarr.codecs import numcodecs as extensions

from format_jobs import DTYPES
from harness import headrace
from zarr_jobs import assert_same, failure_of, read_all, sample, succeed

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")

BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
BIG_BYTES = {"name": "bytes", "configuration": {"endian": "big"}}
ZSTD = {"name": "zstd", "configuration": {"level": 1, "checksum": True}}
CRC32C = {"name": "crc32c"}


def transpose(*order):
    return {"name": "transpose", "configuration": {"order": order}}


def sharding(chunks, *inner, index=(BYTES, CRC32C), location="end"):
    settings = {"codecs": inner, "index_codecs": index, "index_location": location}
    return {"name": "sharding_indexed", "configuration": {"chunk_shape": chunks, **settings}}


def tensorstore_array(path, shape, dtype, chunks, chain, **metadata):
    grid = {"name": "regular", "configuration": {"chunk_shape": chunks}}
    spec = {
        "driver": "zarr3",
        "kvstore": {"driver": "file", "path": str(path)},
        "context": {"file_io_sync": False},
        "metadata": {"chunk_grid": grid, "codecs": chain, "data_type": dtype, **metadata},
    }
    return ts.open(spec, create=True, shape=shape).result()


def check_reads(client, folder, cases, **options):
    """Each case is an array, and the arguments with which zarr-python stores it."""
    paths = [folder / f"{number}.zarr" for number in range(len(cases))]
    for path, (array, how) in zip(paths, cases, strict=True):
        zarr.create_array(path, data=array, config={"write_empty_chunks": True}, **how)
    arrays, warnings = read_all(client, folder, paths, **options)
    for actual, (array, how) in zip(arrays, cases, strict=True):
        assert_same(actual, array, how)
    assert warnings == []


def test_every_dtype_in_either_byte_order(client, tmp_path):
    cases = []
    for dtype, (mark, endian) in itertools.product(DTYPES, [("<", "little"), (">", "big")]):
        array = sample((5, 7), dtype)
        ordered = array.astype(array.dtype.newbyteorder(mark))
        cases.append((ordered, {"chunks": (3, 4), "zarr_format": 2}))
        cases.append((array, {"chunks": (3, 4), "serializer": codecs.BytesCodec(endian=endian)}))
    check_reads(client, tmp_path, cases)


def test_the_codecs_and_layouts_of_version_2(client, tmp_path):
    blosc = itertools.product(("lz4", "lz4hc", "blosclz", "zlib", "zstd"), (0, 1, 2))
    compressors = [numcodecs.Zstd(), numcodecs.GZip(), numcodecs.Zlib(), numcodecs.LZ4(), None]
    ways = [{"compressors": c} for c in compressors + [numcodecs.Blosc(n, 5, s) for n, s in blosc]]
    ways += [{"filters": numcodecs.Shuffle(size)} for size in (1, 2, 3, 4, 8, 16)]
    ways += [{"filters": [numcodecs.Delta("<i4"), numcodecs.Shuffle(4), numcodecs.CRC32C()]}]
    ways += [
        {"order": order, "chunk_key_encoding": {"name": "v2", "separator": separator}}
        for order, separator in itertools.product("CF", "./")
    ]
    array = sample((5, 9, 31), "int32")
    common = {"chunks": (3, 6, 18), "zarr_format": 2}
    check_reads(client, tmp_path, [(array, common | way) for way in ways])


def test_the_codecs_and_layouts_of_version_3(client, tmp_path):
    chains = [
        None,
        codecs.ZstdCodec(checksum=True),
        codecs.GzipCodec(),
        codecs.BloscCodec(shuffle="bitshuffle"),
        codecs.Crc32cCodec(),
        [extensions.Shuffle(elementsize=2), extensions.Zlib(), codecs.Crc32cCodec()],
        *(extensions.LZ4(), extensions.Zstd(), extensions.GZip(), extensions.Blosc()),
    ]
    ways = [{"compressors": chain} for chain in chains]
    ways += [{"filters": extensions.Delta(dtype="<u2")}]
    ways += [{"filters": codecs.TransposeCodec(order=o)} for o in itertools.permutations(range(3))]
    ways += [
        {"chunk_key_encoding": {"name": name, "separator": separator}}
        for name, separator in itertools.product(("default", "v2"), "./")
    ]
    array = sample((5, 9, 31), "uint16")
    check_reads(client, tmp_path, [(array, {"chunks": (3, 6, 18)} | way) for way in ways])


def test_filters_that_round(client, tmp_path):
    filters = [numcodecs.BitRound(5), numcodecs.Quantize(1, "<f4"), numcodecs.Delta("<f4")]
    paths = [tmp_path / f"{one.codec_id}.zarr" for one in filters]
    for path, one in zip(paths, filters, strict=True):
        zarr.create_array(path, data=sample((50,)), chunks=(20,), zarr_format=2, filters=one)
    for actual, path in zip(read_all(client, tmp_path, paths)[0], paths, strict=True):
        assert_same(actual, zarr.open_array(path)[...], path)


def test_scalars_and_empty_arrays(client, tmp_path):
    shapes = itertools.product([(), (0,), (3, 0, 2), (1,), (1,) * 8], (2, 3))
    check_reads(client, tmp_path, [(sample(s), {"zarr_format": v}) for s, v in shapes])


SHARDED = [
    [sharding((2, 3, 4), BYTES, ZSTD)],
    [sharding((2, 3, 4), BYTES, location="start")],
    [sharding((4, 1, 4), BIG_BYTES, CRC32C, index=[BIG_BYTES])],
    [sharding((2, 3, 4), transpose(2, 0, 1), BYTES)],
    [transpose(1, 2, 0), sharding((3, 4, 2), BYTES)],
    [transpose(2, 0, 1), sharding((4, 2, 3), transpose(0, 2, 1), BYTES, ZSTD)],
    [sharding((2, 6, 4), sharding((1, 3, 2), BYTES, ZSTD, location="start"))],
    [transpose(1, 0, 2), transpose(2, 1, 0), BYTES],
]


@pytest.mark.parametrize("options", [{}, {"chunk": 256}], ids=["whole", "tiny tiles"])
def test_shards_with_holes(client, tmp_path, options):
    array = np.full((7, 13, 19), -1.5, np.float32)
    array[1:, :7, 5:] = sample((6, 7, 14))
    paths = [tmp_path / f"{number}.zarr" for number in range(len(SHARDED))]
    for path, chain in zip(paths, SHARDED, strict=True):
        stored = tensorstore_array(path, array.shape, "float32", (4, 6, 8), chain, fill_value=-1.5)
        stored.write(array).result()
    arrays, _ = read_all(client, tmp_path, paths, **options)
    for actual, chain in zip(arrays, SHARDED, strict=True):
        assert_same(actual, array, chain)


@pytest.mark.filterwarnings("ignore:Combining")
def test_shards_that_are_compressed_whole(client, tmp_path):
    inner = codecs.ShardingCodec(chunk_shape=(2, 3))
    ways = [
        {"chunks": (4, 6), "serializer": inner},
        {"chunks": (4, 6), "serializer": inner, "compressors": codecs.Crc32cCodec()},
        {"chunks": (4, 6), "serializer": inner, "shards": (8, 6)},
    ]
    check_reads(client, tmp_path, [(sample((9, 11)), way) for way in ways])


def test_a_long_index_is_checked_and_paged(client, tmp_path):
    array, path = sample((128, 96), "uint8"), tmp_path / "x.zarr"
    chain = [sharding((2, 3), BYTES)]
    tensorstore_array(path, array.shape, "uint8", array.shape, chain).write(array).result()
    assert_same(read_all(client, tmp_path, [path], chunk=1024)[0][0], array)
    shard = bytearray((path / "c/0/0").read_bytes())
    shard[-20] ^= 1
    (path / "c/0/0").write_bytes(shard)
    assert "checksum" in failure_of(client, path, "-", "x[0, 0]")


def test_bfloat16(client, tmp_path):
    array = sample((5, 7), ml_dtypes.bfloat16)
    paths = [tmp_path / "zarr", tmp_path / "zarr3"]
    for path in paths:
        spec = {"driver": path.name, "kvstore": {"driver": "file", "path": str(path)}}
        ts.open(spec, create=True, shape=(5, 7), dtype=ts.bfloat16).result().write(array).result()
    for actual in read_all(client, tmp_path, paths)[0]:
        assert_same(actual, array)


FILL_VALUES = [
    ("bool", True, True),
    ("int8", -128, -128),
    ("int32", 7.0, 7),
    ("int64", -(2**63), -(2**63)),
    ("uint64", 2**64 - 1, 2**64 - 1),
    ("uint16", None, 0),
    ("float16", 0.1, 0.1),
    ("float16", "0x3c00", 1),
    ("float32", "NaN", np.nan),
    ("float32", float("nan"), np.nan),
    ("float32", "0x7fc00001", np.uint32(0x7FC00001).view(np.float32)),
    ("float32", -0.0, -0.0),
    ("float64", "-Infinity", -np.inf),
    ("float64", float("inf"), np.inf),
    ("float64", 3, 3),
    ("bfloat16", 1.01, 1.01),
    ("complex64", [1.5, "Infinity"], complex(1.5, np.inf)),
    ("complex128", 2, 2),
]


def test_every_spelling_of_a_fill_value(client, tmp_path):
    paths = [tmp_path / f"{number}.zarr" for number in range(len(FILL_VALUES))]
    zarr.create_array(tmp_path / "model.zarr", shape=(3,), dtype="float32", chunks=(2,))
    model = json.loads((tmp_path / "model.zarr/zarr.json").read_text())
    for path, (dtype, spelling, _) in zip(paths, FILL_VALUES, strict=True):
        path.mkdir()
        document = model | {"data_type": dtype, "fill_value": spelling}
        (path / "zarr.json").write_text(json.dumps(document))
    for actual, case in zip(read_all(client, tmp_path, paths)[0], FILL_VALUES, strict=True):
        assert_same(actual, np.full(3, case[2], case[0]), case)


@pytest.mark.parametrize("how", [{}, {"shards": (10, 14, 12)}], ids=["chunks", "shards"])
def test_expressions_in_tiny_tiles(client, tmp_path, how):
    x = sample((12, 17, 20), "int32")
    zarr.create_array(tmp_path / "x.zarr", data=x, chunks=(5, 7, 6), **how)
    compute = {
        "a": "x[1::2, ::-3, 4:19:7]",
        "b": "x.transpose(2, 0, 1) + 1",
        "c": "x.reshape(34, 120)",
        "d": "ndimage.maximum_filter(x, 3, mode='wrap')",
        "e": "x.sum(axis=1)",
    }
    outputs = {name: tmp_path / f"{name}.npy" for name in compute}
    succeed(client, {"x": tmp_path / "x.zarr"}, outputs, compute, chunk="2KiB")
    for name, expression in compute.items():
        assert_same(np.load(outputs[name]), eval(expression, {"x": x, "ndimage": ndimage}), name)


def test_uncompressed_chunks_larger_than_the_host_budget(tmp_path):
    x = np.random.default_rng(0).integers(1, 1 << 16, (3, 1100, 2100), np.uint16)
    x[2] = 0
    common = {"data": x, "chunks": (2, 1100, 1500), "compressors": None}
    zarr.create_array(tmp_path / "a.zarr", **common, zarr_format=2, order="F")
    zarr.create_array(tmp_path / "b.zarr", **common, shards=(2, 1100, 3000))
    words = ["stack([a, b])[:, :, 5::3, 7:]", "a=a.zarr", "b=b.zarr", "-o", "y.npy"]
    said = headrace("eval", *words, "--host-memory", "4MiB", cwd=tmp_path).stderr
    assert_same(np.load(tmp_path / "y.npy"), np.stack([x, x])[:, :, 5::3, 7:])
    assert said.count("2 missing chunks") == 2


@pytest.mark.parametrize("version", [2, 3])
def test_arrays_in_groups(client, tmp_path, version):
    store = tmp_path / "größe 1.OME.ZARR"
    root = zarr.open_group(store, mode="w", zarr_format=version)
    arrays = {"0": sample((4, 6)), "labels/cells é/0": sample((2, 3), "uint8")}
    for name, array in arrays.items():
        root.create_array(name, data=array)
    (store / "labels/up").symlink_to("..")
    (tmp_path / "plain").symlink_to(store)
    top, deep = arrays.values()
    spellings = {
        f"{store}/0": top,
        f"{store}/0/": top,
        f"{store}::0": top,
        f"{store}/::/labels/cells é/0": deep,
        f"{store}/labels::cells é/0": deep,
        f"{store}/labels/cells é": deep,
        f"{tmp_path}/plain::0": top,
        f"{tmp_path}/plain/labels/cells é/0": deep,
    }
    for actual, path in zip(read_all(client, tmp_path, spellings)[0], spellings, strict=True):
        assert_same(actual, spellings[path], path)
    for unclear in (store, f"{store}::1", f"{store}::labels"):
        assert "0, labels/cells é/0" in failure_of(client, unclear, "-")
    assert "single array" in failure_of(client, f"{store}/0::x", "-")


def test_info(tmp_path):
    attributes = {"units": "µm", "range": [0.5, float("nan")], "nested": {"a": [1, None]}}
    how = {"chunks": (2, 3), "shards": (4, 6), "dimension_names": ("y", "x")}
    root = zarr.open_group(tmp_path / "s.zarr", mode="w")
    root.create_array("a", shape=(9, 7), dtype="int16", attributes=attributes, **how)
    root.create_array("text", shape=(2,), dtype=str)
    arrays = headrace("info", "--json", tmp_path / "s.zarr").json["arrays"]
    assert "not numeric" in arrays["text"]["error"]
    expected = {
        "dtype": "int16",
        "shape": [9, 7],
        "chunks": [2, 3],
        "shards": [4, 6],
        "codec": "zstd",
        "dimension_names": ["y", "x"],
        "attrs": attributes | {"range": [0.5, "NaN"]},
    }
    assert {key: arrays["a"][key] for key in expected} == expected
