"""A TIFF that is damaged or out of reach gives an error, and never other values."""

import itertools

import pytest
import tifffile

from tiffs import link, noise, patch, read_failure, save, set_tag

FLAVOURS = [{}, {"metadata": None}, {"imagej": True}, {"ome": True}]


@pytest.mark.parametrize("flavour", FLAVOURS, ids=str)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_file_that_is_cut_short(client, tmp_path, flavour, compression):
    path = save(tmp_path / "x.tif", noise((5, 20, 30)), compression=compression, **flavour)
    whole = path.read_bytes()
    for size in (0, 6, 100, len(whole) // 2, len(whole) - 30):
        path.write_bytes(whole[:size])
        assert "truncated" in read_failure(client, path), size


@pytest.mark.parametrize("flavour", FLAVOURS, ids=str)
def test_a_broken_chain(client, tmp_path, flavour):
    path = save(tmp_path / "x.tif", noise((5, 20, 30)), compression="zlib", **flavour)
    with tifffile.TiffFile(path) as tiff:
        earlier, pixels = tiff.pages[1].offset, tiff.pages[0].dataoffsets[0]
    whole = path.read_bytes()
    causes = {earlier: "loop", 10**9: "truncated", pixels + 8: "page 3", 0: "incomplete"}
    if flavour == {"metadata": None}:
        del causes[0]  # that is a sound file of three pages
    for offset, cause in causes.items():
        path.write_bytes(whole)
        link(path, 2, offset)
        assert cause in read_failure(client, path)


@pytest.mark.parametrize("compression", ["zlib", "lzma", "zstd", "lzw", "packbits", "jpeg"])
def test_a_damaged_strip(client, tmp_path, compression):
    pytest.importorskip("imagecodecs")
    path = save(
        tmp_path / "x.tif", noise((3, 48, 64), "uint8"), compression=compression, rowsperstrip=16
    )
    with tifffile.TiffFile(path) as tiff:
        offsets, counts = tiff.pages[1].dataoffsets, tiff.pages[1].databytecounts
    whole = path.read_bytes()
    set_tag(path, 1, "StripByteCounts", (*counts[:2], counts[2] - 100))
    assert "strip 2 of page 1 is damaged" in read_failure(client, path)
    if compression in ("zlib", "lzma"):  # the others have no checksum
        path.write_bytes(whole)
        patch(path, offsets[0] + 200, bytes([whole[offsets[0] + 200] ^ 1]))
        assert "strip 0 of page 1 is damaged" in read_failure(client, path)


@pytest.mark.parametrize(
    ("tag", "value", "cause"),
    [
        ("Compression", 34712, "jpeg 2000"),
        ("Compression", 34933, "compression png"),
        ("Compression", 50002, "compression jpeg xl"),
        ("Compression", 12345, "number 12345"),
        ("BitsPerSample", 24, "24 bits"),
        ("StripOffsets", (8, 8), "StripOffsets"),
        ("StripOffsets", (8, 0, 8, 8), "no offset"),
        ("StripByteCounts", (300, 300, 299, 300), "has 299 bytes, and needs 300"),
        ("ImageWidth", 0, "page 0"),
        ("ImageDescription", "<OME><Image></OME>", "OME-XML is damaged"),
        ("ImageDescription", "ImageJ=1\nslices=-3", "slices is not a count"),
        ("ImageDescription", '{"shape": [1, 1, 1, 1, 1, 1, 1, 20, 30]}', "limit of 8"),
        ("ImageDescription", '{"shape": [4503599627370496, 20, 30]}', "limit of 2^54"),
        ("ImageDescription", '{"shape": ' + "[" * 10**5 + "]" * 10**5 + "}", "nested past"),
    ],
    ids=itertools.count(),
)
def test_a_tag_that_cannot_be_honoured(client, tmp_path, tag, value, cause):
    path = save(tmp_path / "x.tif", noise((20, 30)), rowsperstrip=5)
    set_tag(path, 0, tag, value)
    assert cause in read_failure(client, path)


def test_a_page_that_differs_from_its_series(client, tmp_path):
    path = save(tmp_path / "x.tif", noise((5, 20, 30)), compression="zlib")
    set_tag(path, 3, "ImageWidth", 29)
    assert "page 3 is uint16 (20, 29)" in read_failure(client, path)


def test_missing_tiles_may_be_an_error(client, tmp_path):
    tiles = iter([noise((16, 16)), None])
    path = save(tmp_path / "x.tif", tiles, shape=(16, 32), dtype="uint16", tile=(16, 16))
    assert "1 of its tiles" in read_failure(client, path, missing="error")


def test_jpeg_of_12_bits_is_not_called_damaged(client, tmp_path):
    pytest.importorskip("imagecodecs")
    path = save(tmp_path / "x.tif", noise((20, 30), "uint16") // 16, compression="jpeg")
    assert "JPEG of 12 bits, which Headrace does not read" in read_failure(client, path)


def test_another_kind_of_file(client, tmp_path):
    (tmp_path / "x.tif").write_text("<html>404</html>")
    assert "not a TIFF" in read_failure(client, tmp_path / "x.tif")
