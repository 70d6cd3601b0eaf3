"""Our Zarr, read by zarr-python and TensorStore."""

import itertools
import re

import ml_dtypes
import numcodecs
import numpy as np
import pytest
import tensorstore as ts
import zarr

from format_jobs import DTYPES
from harness import RpcError, headrace
from zarr_jobs import assert_same, failure_of, read_all, sample, succeed, tree_of, write_all


def by_tensorstore(path):
    driver = "zarr3" if (path / "zarr.json").exists() else "zarr"
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": str(path)}}
    return ts.open(spec).result().read().result()


def check_writes(client, folder, cases, **options):
    """Each case is an array and an output's keys. Returns the arrays as zarr-python opens them."""
    paths = [folder / f"{number}.zarr" for number in range(len(cases))]
    pairs = [(array, {"path": p, **keys}) for p, (array, keys) in zip(paths, cases, strict=True)]
    write_all(client, folder, pairs, **options)
    (folder / "back").mkdir()
    ours, warnings = read_all(client, folder / "back", paths)
    assert warnings == []
    opened = [zarr.open_array(path, mode="r") for path in paths]
    for path, theirs, back, (array, keys) in zip(paths, opened, ours, cases, strict=True):
        for actual in (theirs[...], by_tensorstore(path), back):
            assert_same(actual, array, keys)
    return opened


def test_every_dtype_and_layout(client, tmp_path):
    layouts = [{}, {"order": "F", "byte_order": "big"}]
    cases = [
        (sample((3, 5, 4), dtype), {"chunks": [2, 3, 4], "zarr_format": version, **layout})
        for dtype, version, layout in itertools.product(DTYPES, (2, 3), layouts)
    ]
    for opened, (_, keys) in zip(check_writes(client, tmp_path, cases), cases, strict=True):
        assert (opened.metadata.zarr_format, opened.chunks) == (keys["zarr_format"], (2, 3, 4))
        document = str(opened.metadata.to_dict())
        assert ("transpose" in document or "'F'" in document) == ("order" in keys)


def test_bfloat16(client, tmp_path):
    array = sample((5, 7), ml_dtypes.bfloat16)
    outputs = [{"path": tmp_path / f"{v}.zarr", "zarr_format": v} for v in (2, 3)]
    write_all(client, tmp_path, [(array, output) for output in outputs])
    for output in outputs:
        assert_same(by_tensorstore(output["path"]).astype("float32"), array.astype("float32"))


def test_every_compressor(client, tmp_path):
    array = sample((40, 300), "int32")
    names = ["zstd", "blosc", "blosc-zstd", "gzip", "zlib", "lz4", "none"]
    ways = [{"compressor": name} for name in names] + [{"level": 9}]
    cases = [(array, {"zarr_format": v, **way}) for way in ways for v in (2, 3)]
    for opened, (_, keys) in zip(check_writes(client, tmp_path, cases), cases, strict=True):
        name, said = keys.get("compressor", "zstd"), str(opened.compressors).lower()
        assert said == "()" if name == "none" else all(part in said for part in name.split("-"))
        assert (opened.nbytes_stored() < array.nbytes) == (name != "none")
        assert ("level=9" in said) == ("level" in keys)


def test_skimming_leaves_chunks_about_as_small_as_zstd_makes_them(client, tmp_path):
    random, count = np.random.default_rng(0), 1 << 19
    noise = random.integers(64000, 64064, count, np.uint16)
    phrases = random.choice(noise[:800].reshape(100, 8), count // 8).ravel()
    half = np.concatenate([noise[: count // 2], phrases[: count // 2]])
    arrays = [noise, phrases, half, np.resize(noise[:50_021], count)]
    opened = check_writes(client, tmp_path, [(array, {"chunks": [-1]}) for array in arrays])
    for ours, array in zip(opened, arrays, strict=True):
        assert ours.nbytes_stored() < 1.1 * len(numcodecs.Zstd(1).encode(array)) + 1000


def test_the_defaults(client, tmp_path):
    (opened,) = check_writes(client, tmp_path, [(np.zeros((40, 300, 300), np.float32), {})])
    assert (opened.metadata.zarr_format, opened.shards, dict(opened.attrs)) == (3, None, {})
    assert opened.compressors == (zarr.codecs.ZstdCodec(level=1, checksum=True),)
    assert 1 < opened.nchunks == opened.nchunks_initialized < 32
    chunk = tmp_path / "0.zarr/c/0/0/0"
    chunk.write_bytes(chunk.read_bytes()[:-1] + b"?")
    assert "checksum" in failure_of(client, tmp_path / "0.zarr", "-", "x.max()")


def test_scalars_and_empty_arrays(client, tmp_path):
    ways = [{"zarr_format": 2}, {}, {"shards": [2]}]
    shapes = [(), (0,), (3, 0, 2), (1,) * 8]
    check_writes(client, tmp_path, [(sample(s), way) for s in shapes for way in ways])


@pytest.mark.parametrize("options", [{}, {"chunk": 64}], ids=["whole", "tiny tiles"])
def test_chunks_and_shards(client, tmp_path, options):
    ways = [
        ({"chunks": [4, 4]}, (4, 4), None),
        ({"chunks": [-1, 64]}, (10, 64), None),
        ({"chunks": [2, 3], "shards": [4, 9]}, (2, 3), (4, 9)),
        ({"chunks": [4, 3], "shards": [-1, 6], "order": "F"}, (4, 3), (12, 6)),
        ({"chunks": [3], "shards": [30], "compressor": "none"}, (3, 3), (30, 30)),
        ({"shards": [7, 5]}, (7, 5), (7, 5)),
    ]
    cases = [(sample((10, 23)), keys) for keys, *_ in ways]
    opened = check_writes(client, tmp_path, cases, **options)
    assert [(array.chunks, array.shards) for array in opened] == [way[1:] for way in ways]


@pytest.mark.parametrize("threads", [1, 2])  # with fewer, more chunks share a buffer
def test_chunks_that_land_as_stored_are_whole_inside_and_at_the_edges(threads, client, tmp_path):
    array = np.random.default_rng(0).integers(1 << 16, size=(70, 130, 600), dtype=np.uint16)
    ways = [{"compressor": "none"}, {"shards": [64, 128, 512]}, {"order": "F", "byte_order": "big"}]
    cases = [(array, {"chunks": [32, 64, 256], **way}) for way in ways]
    check_writes(client, tmp_path, cases, io_threads=threads)


def test_shards_and_plain_chunks_larger_than_the_host_budget(tmp_path):
    x = np.random.default_rng(0).integers(0, 1 << 10, (3, 1100, 2100), np.uint16)
    np.save(tmp_path / "x.npy", x)
    (tmp_path / "job.yaml").write_text("""
        inputs: {x: x.npy}
        compute: {y: x + 1}
        outputs:
          x: {path: x.zarr, chunks: [2, 1100, 1500], compressor: none, byte_order: big}
          y: {path: y.zarr, chunks: [1, 200, 300], shards: [2, -1, -1]}
    """)
    report = headrace("run", "job.yaml", "--json", "--host-memory", "4MiB", cwd=tmp_path).json
    assert report["peak_host_bytes"] <= 4 << 20
    assert_same(zarr.open_array(tmp_path / "x.zarr")[...], x)
    assert_same(by_tensorstore(tmp_path / "y.zarr"), x + 1)


def test_outputs_suit_a_small_device(tmp_path):
    x = np.random.default_rng(0).integers(0, 1 << 10, (5, 700, 600), np.uint16)
    zarr.create_array(tmp_path / "x.zarr", data=x, chunks=(3, 500, 500))
    (tmp_path / "job.yaml").write_text("""
        inputs: {x: x.zarr}
        compute: {y: x + 1, z: x.T}
        outputs:
          x: default.zarr
          y: {path: y.zarr, chunks: [1, 64, 128], shards: [4, 640, -1]}
          z: {path: z.zarr, chunks: [100, 100, 2], shards: -1}
    """)
    report = headrace("run", "job.yaml", "--json", "--device-memory", "2MiB", cwd=tmp_path).json
    assert report["peak_device_bytes"] <= 2 << 20
    assert report["warnings"] == []
    for name, expected in {"default": x, "y": x + 1, "z": x.T}.items():
        assert_same(by_tensorstore(tmp_path / f"{name}.zarr"), expected)
    assert zarr.open_array(tmp_path / "y.zarr").shards == (4, 640, 640)


def test_large_chunks_get_fewer_buffers(tmp_path):
    x = np.random.default_rng(0).integers(0, 1 << 10, (8, 512, 512), np.uint16)
    np.save(tmp_path / "x.npy", x)
    (tmp_path / "job.yaml").write_text(
        "{inputs: {x: x.npy}, outputs: {x: {path: x.zarr, chunks: [2, 512, 512]}}}"
    )
    refusal = headrace("run", "job.yaml", "--device-memory", "1MiB", cwd=tmp_path, status=2)
    (enough,) = re.findall(r"(\w+) would do", refusal.stderr)
    report = headrace("run", "job.yaml", "--json", "--device-memory", enough, cwd=tmp_path).json
    assert report["peak_device_bytes"] <= 3 << 20
    assert "--buffers 1" in report["warnings"][0]
    assert_same(by_tensorstore(tmp_path / "x.zarr"), x)


def test_the_host_budget_that_would_do_allows_for_larger_default_chunks(tmp_path):
    zarr.create_array(tmp_path / "x.zarr", shape=(8192, 8192), chunks=(4096, 4096), dtype="f4")
    words = ("plan", "-", "--host-memory")
    job = {"stdin": "{inputs: {x: x.zarr}, outputs: {x: y.zarr}}", "cwd": tmp_path}
    (enough,) = re.findall(r"(\w+) would do", headrace(*words, "16MiB", status=2, **job).stderr)
    headrace(*words, enough, **job)


def test_overlapping_outputs_are_both_named(client, tmp_path):
    np.save(tmp_path / "x.npy", sample((3,)))
    outputs = {"x": tmp_path / "s.zarr/a", "y": tmp_path / "s.zarr/a/b"}
    job = {"inputs": {"x": tmp_path / "x.npy"}, "compute": {"y": "-x"}, "outputs": outputs}
    with pytest.raises(RpcError, match="the output 'x' and the output 'y' would both"):
        client.run(job)


def test_results_of_every_kind_in_tiny_tiles(client, tmp_path):
    x = sample((12, 17, 20), "int32")
    zarr.create_array(tmp_path / "x.zarr", data=x, chunks=(5, 7, 6))
    compute = {"a": "x.T", "b": "x[::-1, 3::2]", "c": "x.reshape(34, 120)", "d": "x.sum(axis=1)"}
    compute |= {"e": "x - x.max()", "f": "x.max()"}
    keys = {"chunks": [3], "shards": [6]}
    outputs = {name: {"path": tmp_path / f"{name}.zarr", **keys} for name in compute}
    succeed(client, {"x": tmp_path / "x.zarr"}, outputs, compute, chunk="2KiB")
    for name, expression in compute.items():
        assert_same(by_tensorstore(outputs[name]["path"]), eval(expression, {"x": x}), name)


def test_the_host_budget_covers_a_high_level_of_zstd(client, tmp_path):
    np.save(tmp_path / "x.npy", sample((4, 6)))
    output = {"path": tmp_path / "y.zarr", "chunks": [1024]}
    assert "--host-memory" in failure_of(client, tmp_path / "x.npy", output | {"level": 19})
    succeed(client, {"x": tmp_path / "x.npy"}, {"x": output | {"level": 7}})


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"compressor": "bz2"}, "zstd, blosc"),
        ({"compressor": "gzip", "level": 10}, "0 to 9"),
        ({"compressor": "none", "level": 1}, "no level"),
        ({"chunks": [2, 2, 2]}, "each axis"),
        ({"chunks": [1 << 20]}, "limit"),
        ({"chunks": [2], "shards": [3]}, "multiples"),
        ({"chunks": [1], "shards": [1 << 11]}, "limit"),
        ({"shards": [2], "zarr_format": 2}, "zarr_format 3"),
    ],
)
def test_keys_that_do_not_suit_are_refused(client, tmp_path, keys, cause):
    np.save(tmp_path / "x.npy", sample((4, 6)))
    message = failure_of(client, tmp_path / "x.npy", {"path": tmp_path / "y.zarr", **keys})
    assert "y.zarr" in message
    assert cause in message
    assert tree_of(tmp_path) == ["x.npy"]
