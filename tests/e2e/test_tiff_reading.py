"""Pixels, however tifffile stores them."""

import itertools

import numpy as np
import pytest
import tifffile

from harness import Daemon, headrace
from tiffs import DTYPES, assert_reads, assert_same, load, noise, patch, save, set_tag

CUTS = [{}, {"rowsperstrip": 7}, {"tile": (16, 32)}]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(client, tmp_path, dtype):
    array = noise((2, 37, 45), dtype)
    for number, (order, compression) in enumerate(itertools.product("<>", (None, "zlib"))):
        options = {"byteorder": order, "compression": compression, "bigtiff": number % 3 == 0}
        save(tmp_path / "x.tif", array, **options, **CUTS[(number + array.itemsize) % 3])
        assert_reads(client, tmp_path / "x.tif", array)


@pytest.mark.parametrize("compression", ["lzw", "zlib", "deflate", "packbits", "zstd", "lzma"])
def test_compressions_and_predictors(client, tmp_path, compression):
    pytest.importorskip("imagecodecs")
    cases = itertools.product(("uint8", "int16", "uint32", "float16", "float32", "float64"), "<>")
    for number, (dtype, order) in enumerate(cases):
        array = noise((2, 21, 35, 3), dtype)
        options = {"compression": compression, "predictor": True, "byteorder": order}
        save(tmp_path / "x.tif", array, photometric="rgb", **options, **CUTS[number % 3])
        assert_reads(client, tmp_path / "x.tif", array)


@pytest.mark.parametrize("cut", CUTS, ids=str)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_samples_in_planes_or_together(client, tmp_path, cut, compression):
    for planes, shape in (("separate", (2, 5, 19, 33)), ("contig", (2, 19, 33, 5))):
        array = noise(shape)
        options = {"planarconfig": planes, "compression": compression, "metadata": None}
        assert_reads(client, save(tmp_path / "x.tif", array, **options, **cut), array)


@pytest.mark.parametrize(
    ("shape", "tile"), [((5, 20, 40), (2, 16, 16)), ((3, 5, 7), (32, 32)), ((1, 50), (16, 16))]
)
def test_tiles_that_are_deep_or_larger_than_the_page(client, tmp_path, shape, tile):
    array = noise(shape)
    assert_reads(client, save(tmp_path / "x.tif", array, tile=tile, compression="zlib"), array)


@pytest.mark.parametrize("bits", [2, 4, 7, 10, 12, 14, 20, 31])
def test_packed_integers(client, tmp_path, bits):
    dtype = np.min_scalar_type(2**bits - 1)
    array = noise((9, 13), dtype) >> dtype.type(8 * dtype.itemsize - bits)
    digits = (array[..., None] >> np.arange(bits, dtype=dtype)[::-1]) & 1
    rows = np.packbits(digits.reshape(9, -1).astype(bool), axis=1)
    path = save(tmp_path / "x.tif", rows, metadata=None, rowsperstrip=4)
    set_tag(path, 0, "BitsPerSample", bits)
    set_tag(path, 0, "ImageWidth", 13)
    assert_reads(client, path, array)


def test_complex_integers_become_floats(client, tmp_path):
    pairs = noise((6, 10), "int16")
    path = save(tmp_path / "x.tif", pairs.view("int32"), metadata=None)
    set_tag(path, 0, "SampleFormat", 5)
    assert_reads(client, path, pairs.astype("float32").view("complex64"))


@pytest.mark.parametrize("cut", [{"rowsperstrip": 16}, {"tile": (32, 32)}], ids=str)
def test_jpeg(client, tmp_path, cut):
    pytest.importorskip("imagecodecs")
    for shape, colours in (((2, 40, 56), "minisblack"), ((2, 40, 56, 3), "rgb")):
        options = {"photometric": colours, "compression": "jpeg"}
        path = save(tmp_path / "x.tif", noise(shape, "uint8"), **options, **cut)
        assert_reads(client, path, tifffile.imread(path))


@pytest.mark.parametrize("compression", [2, 3, 4])
def test_fax(client, tmp_path, compression):
    imagecodecs = pytest.importorskip("imagecodecs")
    array = noise((30, 43), "bool")
    (tmp_path / "x.tif").write_bytes(imagecodecs.tiff_encode(array, compression=compression))
    with tifffile.TiffFile(tmp_path / "x.tif") as tiff:
        assert tiff.pages[0].compression == compression
    assert_reads(client, tmp_path / "x.tif", array)


def test_bits_in_reverse_order(client, tmp_path):
    array = noise((5, 16), "bool")
    path = save(tmp_path / "x.tif", array, extratags=[(265, "H", 1, 2, False)])
    with tifffile.TiffFile(path) as tiff:
        entry = tiff.pages[0].tags[265].offset
    patch(path, entry, (266).to_bytes(2, "little"))  # FillOrder, which tifffile will not write
    assert_reads(client, path, array.reshape(5, 2, 8)[..., ::-1].reshape(5, 16))


@pytest.mark.parametrize(("no_data", "fill"), [(None, 0), ("-9999", -9999), ("nan", np.nan)])
def test_empty_tiles_read_as_fill(client, tmp_path, no_data, fill):
    array = noise((32, 32), "float32")
    tiles = iter([array[:16, :16], None, None, array[16:, 16:]])
    tags = [(42113, "s", 0, no_data, True)] if no_data else []
    path = tmp_path / "x.tif"
    save(path, tiles, shape=array.shape, dtype=array.dtype, tile=(16, 16), extratags=tags)
    array[:16, 16:] = array[16:, :16] = fill
    values, warnings = load(client, path)
    assert_same(values, array)
    assert any("2 of its tiles" in warning for warning in warnings)


@pytest.mark.parametrize("cut", [*CUTS[1:], {"compression": "zlib", "rowsperstrip": 5}], ids=str)
def test_views_and_reductions_in_tiny_tiles(client, tmp_path, cut):
    x = noise((6, 41, 50))
    with tifffile.TiffWriter(tmp_path / "x.tif") as writer:
        for page in x:
            writer.write(page, metadata=None, **cut)
    for text in ("x[1::2, 30:3:-4, 7:]", "x.T", "x.reshape(82, 150)", "x.max(axis=1)", "x[4, 40]"):
        assert_reads(client, tmp_path / "x.tif", eval(text), expression=text, chunk="2KiB")


def test_a_page_that_is_larger_than_the_host_budget(tmp_path):
    pages = noise((2, 1500, 3000))
    with tifffile.TiffWriter(tmp_path / "x.tif") as writer:
        for page in pages:
            writer.write(page, metadata=None, rowsperstrip=1500)
    with Daemon(tmp_path, "--host-memory", "4MiB") as daemon, daemon.connect() as client:
        assert_reads(client, tmp_path / "x.tif", pages)


def test_names_and_info(tmp_path):
    options = {"compression": "zlib", "predictor": True, "tile": (16, 32), "resolution": (2.5, 4)}
    metadata = {"axes": "TYX", "note": "µ", "gain": [1, 2], "gap": float("nan")}
    for name in ("Größe 1.TIFF", "without an extension"):
        path = save(tmp_path / name, noise((5, 20, 40)), metadata=metadata, **options)
        outcome = headrace("info", "--json", path)
        info = outcome.json
        assert (info["format"], info["dtype"], info["shape"]) == ("tiff", "uint16", [5, 20, 40])
        assert (info["chunks"], info["codec"]) == ([1, 16, 32], "predictor, deflate")
        assert info["dimension_names"] == ["T", "Y", "X"]
        scale = {"XResolution": 2.5, "YResolution": 4, "ResolutionUnit": 2}
        assert info["attrs"] == {"note": "µ", "gain": [1, 2], "gap": "NaN", **scale}
        assert outcome.stderr == ""
