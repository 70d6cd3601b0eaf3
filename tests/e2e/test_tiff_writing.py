"""What Headrace writes, read back with tifffile."""

import itertools

import numpy as np
import pytest
import tifffile

from tiffs import DTYPES, assert_reads, assert_same, convert, failure, noise, save


@pytest.fixture
def write(client, tmp_path):
    """Writes an array as a TIFF, and checks that tifffile and Headrace both get it back."""

    def write(array, name="y.tif", chunk="64KiB", **keys):
        np.save(tmp_path / "x.npy", array)
        path = tmp_path / name
        convert(client, tmp_path / "x.npy", {"path": path, **keys}, chunk=chunk)
        assert_same(tifffile.imread(path), array)
        assert_reads(client, path, array)
        return path

    return write


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(write, dtype):
    array = noise((2, 21, 35), dtype)
    write(array, byte_order="big")
    write(array[..., None].repeat(3, -1), compressor="deflate", byte_order="big", bigtiff=True)
    write(array, compressor="gzip", chunks=[16, 16])


@pytest.mark.parametrize("keys", [{}, {"compressor": "zlib"}], ids=str)
def test_any_rank(write, keys):
    for shape in [(), (7,), (5, 3), (4, 1, 1), (1, 6, 7), (6, 7, 1), (3, 1, 5), (2,) * 8]:
        write(noise(shape), **keys)


@pytest.mark.parametrize(
    ("compressor", "number"), [("deflate", 8), ("zstd", 50000), ("lzw", 5), ("packbits", 32773)]
)
def test_compressors(write, compressor, number):
    imagecodecs = pytest.importorskip("imagecodecs")
    array = np.concatenate([noise((2, 300, 333)), np.zeros((2, 601, 333), "uint16")], axis=1)
    for chunks in ({}, {"chunks": [1, 64, 48]}, {"chunks": [100, -1]}):
        path = write(array, compressor=compressor, **chunks)
        assert path.stat().st_size < 0.6 * array.nbytes
        assert_same(imagecodecs.tiff_decode(path.read_bytes(), index=1), array[1])
        with tifffile.TiffFile(path) as tiff:
            assert tiff.pages[1].compression == number
            assert tiff.pages[1].predictor == (1 if compressor == "packbits" else 2)
            assert tiff.pages[1].is_tiled == (64 in chunks.get("chunks", []))


def test_a_higher_level_makes_a_smaller_file(write):
    array = noise((200, 300), "uint8") // 64
    sizes = [write(array, compressor="deflate", level=level).stat().st_size for level in (0, 9)]
    assert sizes[0] > array.nbytes > 2 * sizes[1]


def test_the_default_can_be_mapped(write):
    array = noise((5, 20, 30), "float64")
    assert_same(np.array(tifffile.memmap(write(array), mode="r")), array)


@pytest.mark.parametrize(("shape", "pages"), [((9, 8, 3), 1), ((2, 9, 8, 4), 2), ((3, 9, 8), 3)])
def test_a_last_axis_of_3_or_4_is_colour(write, shape, pages):
    with tifffile.TiffFile(write(noise(shape, "uint8"))) as tiff:
        assert len(tiff.pages) == pages
        assert tiff.pages[0].photometric == (1 if pages == 3 else 2)


def test_names_and_attributes_survive_a_conversion(client, write, tmp_path):
    attrs = {"note": "Größe", "gain": [1.5, 2], "nested": {"a": True}}
    path = write(noise((2, 6, 7)), dimension_names=["angle", "y", "x"], attrs=attrs)
    convert(client, path, tmp_path / "again.tif")
    with tifffile.TiffFile(tmp_path / "again.tif") as tiff:
        shape = {"shape": [2, 6, 7], "axes": "QYX", "dimension_names": ["angle", "y", "x"]}
        assert tiff.shaped_metadata == ({**shape, **attrs},)


@pytest.mark.parametrize("keys", [{}, {"compressor": "deflate"}], ids=str)
def test_hyperstacks(write, keys):
    shapes = {"YX": (6, 7), "ZYX": (5, 6, 7), "TZCYX": (2, 3, 5, 6, 7), "ZYXS": (2, 6, 7, 3)}
    for (axes, shape), kind in itertools.product(shapes.items(), ("imagej", "ome")):
        flavour = {"imagej": True} if kind == "imagej" else {"name": "y.OME.tif"}
        with tifffile.TiffFile(write(noise(shape, "uint8"), **flavour, **keys)) as tiff:
            assert (tiff.series[0].kind, tiff.series[0].axes) == (kind, axes)


def test_ome_keeps_the_order_of_axes_and_the_scale(write):
    keys = {"dimension_names": ["c", "time", "y", "x"], "attrs": {"PhysicalSizeX": 0.25}}
    with tifffile.TiffFile(write(noise((2, 5, 6, 7), "float64"), "y.ome.tif", **keys)) as tiff:
        assert tiff.series[0].axes == "CTYX"
        pixels = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
        assert (pixels["Type"], pixels["PhysicalSizeX"]) == ("double", 0.25)


def test_imagej_keeps_its_calibration(client, tmp_path):
    metadata = {"axes": "TYX", "unit": "um", "finterval": 0.5}
    save(tmp_path / "x.tif", noise((5, 6, 7)), imagej=True, metadata=metadata, resolution=(4, 8))
    convert(client, tmp_path / "x.tif", {"path": tmp_path / "y.tif", "imagej": True})
    with tifffile.TiffFile(tmp_path / "x.tif") as x, tifffile.TiffFile(tmp_path / "y.tif") as y:
        assert y.imagej_metadata == x.imagej_metadata
        assert y.pages[0].resolution == (4, 8)


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "keys", "cause"),
    [
        ("y.tif", (0, 4), "u1", {}, "empty"),
        ("y.tif", (2**20 + 1, 1, 2), "u1", {}, "past the limit"),
        ("y.tif", (40, 40), "u1", {"compressor": "blosc"}, "deflate, zstd"),
        ("y.tif", (40, 40), "u1", {"compressor": "lzw", "level": 3}, "level needs"),
        ("y.tif", (40, 40), "u1", {"compressor": "deflate", "level": 10}, "0 to 9"),
        ("y.tif", (40, 40), "u1", {"chunks": [20, 20]}, "multiples of 16"),
        ("y.tif", (4, 40, 40), "u1", {"chunks": [2, 16, 16]}, "could be (1, 16, 16)"),
        ("y.tif", (40, 40), "u1", {"attrs": {"shape": 1}}, "'shape'"),
        ("y.tif", (40, 40), "f8", {"imagej": True}, "not float64"),
        ("y.tif", (40, 40), "u1", {"imagej": True, "chunks": [16, 16]}, "tiles"),
        ("y.tif", (2, 2, 5, 5), "u1", {"imagej": True, "dimension_names": list("czyx")}, "order"),
        ("y.ome.tif", (40, 40), "i8", {}, "no int64"),
        ("y.ome.tif", (2, 2, 2, 2, 5, 5), "u1", {}, "up to three"),
        ("y.ome.tif", (2, 5, 5), "u1", {"dimension_names": list("ayx")}, "T, Z or C"),
        ("y.ome.tif", (40, 40), "u1", {"attrs": {"note": 1}}, "'note'"),
    ],
)
def test_what_cannot_be_written_is_refused(client, tmp_path, name, shape, dtype, keys, cause):
    np.save(tmp_path / "x.npy", np.zeros(shape, dtype))
    message = failure(client, tmp_path / "x.npy", {"path": tmp_path / name, **keys})
    assert name in message
    assert cause in message
    assert [path.name for path in tmp_path.iterdir()] == ["x.npy"]


def test_4_gib_needs_bigtiff(client, tmp_path):
    with (tmp_path / "x.raw").open("wb") as sparse:
        sparse.truncate(2**32)
    source = {"path": tmp_path / "x.raw", "dtype": "uint8", "shape": [-1, 2048, 2048]}
    message = failure(client, source, {"path": tmp_path / "y.tif", "bigtiff": False})
    assert "needs bigtiff" in message


@pytest.mark.parametrize("keys", [{}, {"bigtiff": True}], ids=str)
def test_a_small_file_is_bigtiff_only_if_asked(write, keys):
    with tifffile.TiffFile(write(noise((2, 6, 7)), **keys)) as tiff:
        assert tiff.is_bigtiff == bool(keys)
