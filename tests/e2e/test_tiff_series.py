"""How pages make arrays, against tifffile."""

import os
import struct

import numpy as np
import pytest
import tifffile

from tiffs import assert_reads, assert_same, load, noise, read_failure, save, set_tag

SHAPES = [(), (7,), (1, 1), (5, 1), (1, 6, 7), (6, 7, 1), (2, 1, 3, 6, 1, 7), (2, 2, 2, 2, 5, 6)]


def write_each(path, arrays, **options):
    with tifffile.TiffWriter(path) as writer:
        for array in arrays:
            writer.write(array, photometric="minisblack", **options)
    return path


def ome_xml(pixels, data):
    sizes = 'SizeX="7" SizeY="6" Type="uint16"'
    image = f"<Image><Pixels {sizes} {pixels}>{data}</Pixels></Image>"
    return f'<?xml version="1.0"?><OME UUID="urn:uuid:1">{image}</OME>'


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_tifffile_keeps_any_shape(client, tmp_path, compression):
    for shape in SHAPES:
        array = noise(shape)
        tifffile.imwrite(tmp_path / "x.tif", array, compression=compression)
        assert_reads(client, tmp_path / "x.tif", array)


def test_the_shape_may_follow_a_description_of_the_user(client, tmp_path):
    array = noise((2, 3, 6, 7))
    assert_reads(client, save(tmp_path / "x.tif", array, description="a sample"), array)


def test_the_shape_as_old_versions_wrote_it(client, tmp_path):
    array = noise((2, 5, 6, 7))
    path = save(tmp_path / "x.tif", array, description="shape=(2,5,6,7)", metadata=None)
    assert_reads(client, path, array)


def test_one_directory_may_stand_for_all(client, tmp_path):
    arrays = [noise((2, 5, 6, 7)), noise((5, 6, 7), seed=1)]
    path = write_each(tmp_path / "x.tif", arrays, truncate=True)
    for number, array in enumerate(arrays):
        assert_reads(client, path, array, series=number)


@pytest.mark.parametrize("metadata", [None, {}])
def test_pages_that_are_alike_are_one_stack(client, tmp_path, metadata):
    array = noise((9, 20, 7))
    with tifffile.TiffWriter(tmp_path / "x.tif") as writer:
        for number, page in enumerate(array):
            coding = {"compression": "zlib" if number % 2 else None, "rowsperstrip": 2 + number}
            writer.write(page, metadata=metadata, **coding)
    assert_reads(client, tmp_path / "x.tif", array)
    assert_reads(client, tmp_path / "x.tif", array, series=0)


def test_appended_stacks_join_unless_one_is_picked(client, tmp_path):
    arrays = [noise((2, 6, 7)), noise((5, 6, 7), seed=1)]
    path = write_each(tmp_path / "x.tif", arrays)
    assert_reads(client, path, np.concatenate(arrays))
    assert_reads(client, path, arrays[1], series=1)


@pytest.mark.parametrize(("name", "metadata"), [("x.tif", None), ("x.tif", {}), ("x.ome.tif", {})])
def test_series_picks_among_several(client, tmp_path, name, metadata):
    arrays = [noise((2, 6, 7)), noise((5, 9), "float32"), noise((2, 6, 7), "uint8")]
    path = write_each(tmp_path / name, arrays, metadata=metadata)
    values, (warning,) = load(client, path)
    assert_same(values, arrays[0])
    assert "3 series" in warning
    for number, array in enumerate(arrays):
        assert_reads(client, path, array, series=number)
    assert "from 0 to 2" in read_failure(client, path, series=3)


@pytest.mark.parametrize(("name", "metadata"), [("x.tif", None), ("x.tif", {}), ("x.ome.tif", {})])
@pytest.mark.parametrize("subifds", [None, 1])
def test_the_levels_of_a_pyramid_follow_the_series(client, tmp_path, name, metadata, subifds):
    full, other = noise((2, 32, 48)), noise((5, 9), "uint8")
    options = {"photometric": "minisblack", "metadata": metadata}
    with tifffile.TiffWriter(tmp_path / name) as writer:
        writer.write(full, subifds=subifds, **options)
        writer.write(full[:, ::2, ::2], subfiletype=1, **options)
        writer.write(other, **options)
    with tifffile.TiffFile(tmp_path / name) as tiff:
        expected = [series.asarray() for series in tiff.series]
        expected += [level.asarray() for level in tiff.series[0].levels[1:]]
    assert len(expected) == 3
    for number, array in enumerate(expected):
        assert_reads(client, tmp_path / name, array, series=number)


@pytest.mark.parametrize("flavour", ["imagej", "ome"])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_hyperstacks(client, tmp_path, flavour, compression):
    shapes = {"YX": (6, 7), "ZYX": (5, 6, 7), "TZCYX": (2, 1, 5, 6, 7), "TCYXS": (5, 2, 6, 7, 3)}
    if flavour == "ome":
        shapes |= {"CTZYX": (2, 3, 5, 6, 7), "ZSYX": (2, 3, 6, 7), "TAZHYX": (2, 3, 2, 5, 6, 7)}
    for axes, shape in shapes.items():
        options = {"photometric": "rgb" if "S" in axes else "minisblack", flavour: True}
        options |= {"metadata": {"axes": axes}, "compression": compression}
        path = save(tmp_path / "x.tif", noise(shape, "uint8"), **options)
        assert_reads(client, path, tifffile.imread(path))


def test_an_imagej_stack_past_4_gib_has_one_directory(client, tmp_path):
    path, page = tmp_path / "x.tif", noise((1024, 1024))
    save(path, page, description="ImageJ=1.54f\nimages=2100\nslices=2100\n", metadata=None)
    with path.open("r+b") as file:
        file.seek(2098 * page.nbytes, os.SEEK_END)
        file.write(page[::-1].tobytes())
    assert_reads(client, path, np.stack([page, page[::-1]]), expression="x[::2099]")
    os.truncate(path, path.stat().st_size - 1)
    assert "truncated" in read_failure(client, path)


def test_metamorph_has_one_directory(client, tmp_path):
    array = noise((3, 6, 7))
    planes = (33629, "2I", 3, [1] * 6, True)
    path = save(tmp_path / "x.stk", array[0], metadata=None, extratags=[planes])
    path.write_bytes(path.read_bytes() + array[1:].tobytes())
    assert_reads(client, path, array)


def test_tiff_data_places_each_plane(client, tmp_path):
    array, order = noise((6, 6, 7)), [4, 0, 5, 2, 1, 3]
    data = "".join(
        f'<TiffData IFD="{page}" FirstZ="{plane % 3}" FirstT="{plane // 3}">'
        '<UUID FileName="before renaming.ome.tif">urn:uuid:1</UUID></TiffData>'
        for plane, page in enumerate(order)
    )
    text = ome_xml('DimensionOrder="XYZCT" SizeZ="3" SizeC="1" SizeT="2"', data)
    path = save(tmp_path / "x.tif", array, description=text, metadata=None)
    assert_reads(client, path, array[order].reshape(2, 3, 6, 7))
    set_tag(path, 0, "ImageDescription", text.replace('IFD="3"', 'IFD="6"'))
    assert "no page holds plane 5" in read_failure(client, path)


def test_planes_in_other_files_are_refused(client, tmp_path):
    data = '<TiffData IFD="0"/><TiffData FirstZ="1"><UUID FileName="z1.tif">2</UUID></TiffData>'
    text = ome_xml('DimensionOrder="XYZCT" SizeZ="2" SizeC="1" SizeT="1"', data)
    path = save(tmp_path / "z0.tif", noise((6, 7)), description=text, metadata=None)
    assert "other files, such as 'z1.tif'" in read_failure(client, path)
    assert_reads(client, path, noise((6, 7)), series=0)


def test_a_page_copied_out_of_a_stack_keeps_a_stale_description(client, tmp_path):
    page, path = noise((6, 7)), tmp_path / "x.tif"
    save(path, page, description="ImageJ=1.54f\nimages=2\nslices=2\n", metadata=None)
    # As libtiff's tools write it, with the directory last.
    whole = path.read_bytes()
    path.write_bytes(whole[:4] + struct.pack("<I", len(whole)) + whole[8:] + whole[8:])
    values, (warning,) = load(client, path)
    assert_same(values, page)
    assert "does not fit its pages" in warning
