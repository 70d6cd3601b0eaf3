"""Many files of the formats that have chunks, names and attributes."""

import itertools
import resource

import h5py
import netCDF4
import numpy as np
import pytest
import tifffile
import zarr

from harness import Daemon, RpcError
from test_files import sample
from test_many import VIEWS, check, evaluate, refusal
from test_many_series import write


def test_slices_that_differ_in_how_they_are_stored(client, tmp_path):
    array = sample((12, 270, 263), "int32")
    styles = [
        {},
        {"byteorder": ">"},
        {"compression": "zlib", "rowsperstrip": 7},
        {"compression": "zlib", "tile": (64, 48)},
    ]
    for number, (image, style) in enumerate(zip(array, itertools.cycle(styles))):
        tifffile.imwrite(tmp_path / f"s{number}.TIF", image, **style)
    check(client, tmp_path, tmp_path / "*.TIF", array, VIEWS, chunk="256KiB")


def test_a_list_of_several_formats(client, tmp_path):
    array = sample((20, 6, 5), "int32")
    np.save(tmp_path / "a.npy", array[:3])
    with h5py.File(tmp_path / "b1", "w") as file:
        file.create_dataset("g/x", data=array[3:10], chunks=(4, 4, 4), compression="gzip")
        file["other"] = 1
    zarr.create_array(tmp_path / "c.zarr", name="0", data=array[10:], chunks=(3, 6, 2))
    paths = [tmp_path / "a.npy", f"{tmp_path}/b?::/g/x", f"{tmp_path}/*.zarr/::/0"]
    check(client, tmp_path, {"path": paths, "concat": 0}, array, VIEWS, chunk="1KiB")
    assert "so name one" in refusal(client, tmp_path / "b?")


def test_each_netcdf_file_is_unpacked_with_its_own_numbers(client, tmp_path):
    expected = []
    for month, days in enumerate([3, 1, 4, 2]):
        with netCDF4.Dataset(tmp_path / f"{month}.nc", "w") as file:
            file.createDimension("time", None)
            file.createDimension("x", 5)
            variable = file.createVariable("t", "i2", ("time", "x"), fill_value=month)
            variable.setncatts({"scale_factor": 0.5 + month % 2, "units": "KC"[month // 3]})
            variable.set_auto_maskandscale(False)
            variable[:] = np.arange(days * 5).reshape(days, 5)
            variable.set_auto_maskandscale(True)
            expected.append(variable[:].filled(np.nan))
    source = {"path": f"{tmp_path}/*.nc::t", "concat": 0, "decode": "cf"}
    (warning,) = check(client, tmp_path, source, np.concatenate(expected))["warnings"]
    assert "3.nc state different units" in warning


def test_the_members_warnings_are_summed_up(client, tmp_path):
    for number in range(10):
        zarr.create_array(tmp_path / f"{number}.zarr", shape=(4,), chunks=(2,), dtype="i2")[:2] = 1
    warnings = evaluate(client, tmp_path, tmp_path / "*.zarr")[1]["warnings"]
    assert len(warnings) == 4
    assert "0.zarr" in warnings[0]
    assert "7 more of the 10 files" in warnings[3]


def read_hdf5(path):
    with h5py.File(path) as file:
        return file["g/x"][...]


SERIES = {
    "tiff": ("{:03}.tif", {}, tifffile.imread),
    "compressed tiff": ("{:03}.tif", {"compressor": "zlib"}, tifffile.imread),
    "hdf5": ("{:03}.h5::g/x", {}, read_hdf5),
    "compressed hdf5": ("{:03}.h5::g/x", {"compressor": "gzip", "chunks": [50, 64]}, read_hdf5),
}


@pytest.mark.parametrize("kind", SERIES)
@pytest.mark.parametrize("shape", [(70, 9, 20), (263, 270, 19)], ids=["small", "large"])
def test_a_series_from_tiles_that_cross_its_files(client, tmp_path, kind, shape):
    pattern, keys, read = SERIES[kind]
    array = sample(shape, "int32")
    target = {"path": f"{tmp_path}/out/{pattern}", **keys}
    write(client, tmp_path, array, target, "x.T", chunk=array.nbytes // 25)
    written = np.stack([read(path) for path in sorted((tmp_path / "out").iterdir())])
    np.testing.assert_array_equal(written, array.T, strict=True)


def test_compressed_files_outnumber_the_descriptors(tmp_path):
    array = sample((64, 64, 200), "uint8")
    target = {"path": tmp_path / "out/{}.h5::x", "compressor": "gzip", "chunks": [8, 64]}
    with Daemon(tmp_path) as daemon, daemon.connect() as client:
        resource.prlimit(daemon.worker_pid, resource.RLIMIT_NOFILE, (120, 120))
        write(client, tmp_path, array, target, "x.T", chunk="128KiB")
        check(client, tmp_path, tmp_path / "out/*.h5", array.T, ["x.T"], chunk="128KiB")


@pytest.mark.parametrize("extension", ["NPY", "TIF", "H5", "NC", "ZARR"])
def test_any_spelling_of_a_path_goes_out_and_in(client, tmp_path, extension):
    array = sample((2, 3, 5), "int16")
    path = f"{tmp_path}/größe 数据.{extension}"
    names = [""] if extension in ("NPY", "TIF") else ["::/é x", "::é x/", "::", ""]
    write(client, tmp_path, array, f"{path}/{names[0]}")
    for slash, name in itertools.product(("", "/"), names):
        check(client, tmp_path, f"{path}{slash}{name}", array)
        check(client, tmp_path, f"{tmp_path}/gr*.{extension}{slash}{name}", array[None])


def test_a_series_cannot_be_zarr(client, tmp_path):
    with pytest.raises(RpcError, match="cannot be Zarr"):
        write(client, tmp_path, sample((2, 2)), tmp_path / "{}.zarr")
