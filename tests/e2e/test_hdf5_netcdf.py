"""NetCDF-4 against netCDF4 and xarray."""

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr

from format_jobs import DTYPES, failure
from harness import headrace
from hdf5_jobs import assert_reads, assert_same, sample, succeed, summing, writing

NETCDF_DTYPES = [name for name in DTYPES if name != "float16" and "complex" not in name]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.nc"


def load(path, **keys):
    """Two libraries must agree on it."""
    first, second = (xr.load_dataset(path, engine=e, **keys) for e in ("netcdf4", "h5netcdf"))
    xr.testing.assert_identical(first, second)
    return first


def variable(path, name, dimensions, values, **keys):
    return {"path": f"{path}::{name}", "dimension_names": dimensions, **keys}, values


def test_reads_variables_as_netcdf4_does(client, tmp_path, path):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("time", None)
        file.createDimension("x", 5)
        checked = {"zlib": True, "fletcher32": True, "chunksizes": (2, 3)}
        file.createVariable("long", "f8", ("time", "x"), **checked)[:] = sample((7, 5))
        file.createVariable("short", "i2", ("time", "x"), **checked)[:3] = sample((3, 5), "i2")
        file.createVariable("time", "f4", ("time",), fill_value=-1)[:2] = [1, 2]
        file.createVariable("x", "i4", ("time", "x"))[:] = sample((7, 5), "i4")
        file.createVariable("never", "u2", ("x",))
        file.createVariable("g/inner", "f4", ("time",))[:9] = sample((9,))
        file["short"].setncatts(
            {"units": "K", "note": "", "step": np.float32(0.5), "range": [1, 2]}
        )
    names = ["g/inner", "long", "never", "short", "time", "x"]
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        assert_reads(client, tmp_path, [(f"{path}::{name}", file[name][:]) for name in names])
        dimensions = {name: list(file[name].dimensions) for name in names}
    arrays = headrace("info", "--json", path).json["arrays"]
    assert {name: array["dimension_names"] for name, array in arrays.items()} == dimensions
    assert arrays["short"]["attrs"] == {"units": "K", "note": "", "step": 0.5, "range": [1, 2]}
    assert arrays["time"]["attrs"] == {"_FillValue": -1}


def test_classic_files_are_named_and_kept(client, tmp_path, path):
    netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_OFFSET").close()
    assert "NetCDF-3" in failure(client, summing(path))
    assert "NetCDF-3" in failure(client, writing(tmp_path, [(f"{path}::x", [1])]), overwrite=True)


def test_writes_every_dtype_that_netcdf_has(client, tmp_path, path):
    expected = {dtype: sample((4, 6), dtype) for dtype in NETCDF_DTYPES}
    expected |= {"scalar": np.float32(2), "other": sample((6, 3)), "empty": sample((0, 2))}
    succeed(client, writing(tmp_path, [(f"{path}::{n}", x) for n, x in expected.items()]))
    found = load(path)
    assert set(found) == set(expected)
    for name, values in expected.items():
        assert_same(found[name].values, values, name)
    assert found["int8"].dims == ("dim_0", "dim_1")
    assert_reads(client, tmp_path, [(f"{path}::{n}", x) for n, x in expected.items()])


def test_writes_dimensions_coordinates_and_fill_values(client, tmp_path, path):
    values, times = np.arange(12, dtype="i2").reshape(4, 3), sample((4,))
    attrs = {"_FillValue": 5, "units": "K", "title": "Höhe", "levels": [1, 2], "tags": ["a", "b"]}
    arrays = [
        variable(path, "t", ["time", "x"], values, attrs=attrs, compressor="gzip"),
        variable(path, "u", ["x", "time"], values.T, attrs={"_FillValue": 0}, byte_order="big"),
        variable(path, "g/v", ["time"], times),
        (f"{path}::time", times),
    ]
    succeed(client, writing(tmp_path, arrays))
    found = load(path)
    assert (dict(found.sizes), list(found.coords)) == ({"time": 4, "x": 3}, ["time"])
    assert_same(found["t"].values, np.where(values == 5, np.nan, values).astype("f4"))
    with netCDF4.Dataset(path, "a") as file:
        assert {n: np.asarray(x).tolist() for n, x in file["t"].__dict__.items()} == attrs
        assert file["t"]._FillValue.dtype == np.int16
        assert file["t"].filters()["zlib"]
        assert file["u"][:].mask.sum() == 1
        assert (file["g/v"].dimensions, list(file["g"].dimensions)) == (("time",), [])
        file.createVariable("later", "f4", ("x",))[:] = 1
    assert load(path)["later"].dims == ("x",)


def test_a_conversion_leaves_out_the_attributes_that_netcdf_cannot_keep(client, tmp_path, path):
    values = sample((4, 5), "u1")
    with h5py.File(tmp_path / "image.h5", "w") as file:
        file["x"] = values
        file["x"].attrs.update({"CLASS": np.bytes_("IMAGE"), "_FillValue": -9999, "units": "K"})
    job = {"inputs": {"x": tmp_path / "image.h5"}, "outputs": {"x": path}}
    succeed(client, job)
    found = load(path)["data"]
    assert_same(found.values, values)
    assert found.attrs == {"units": "K"}
    job["outputs"] = {"x": {"path": path, "attrs": {"CLASS": "IMAGE"}}}
    assert "'CLASS': it is the format's own" in failure(client, job, overwrite=True)


def test_changes_a_file_that_xarray_wrote(client, tmp_path, path):
    old = xr.Dataset(
        {"a": (("time", "x"), sample((4, 3))), "b": (("time", "y"), sample((4, 2)) > 0)},
        coords={"time": np.arange(4.0)},
        attrs={"history": "kept"},
    )
    old.to_netcdf(path, unlimited_dims=["time"])
    xr.Dataset({"c": ("z", [1, 2])}).to_netcdf(path, "a", group="g")
    new = old.drop_vars("b").assign_coords(time=sample((4,)), x=[7, 8, 9])
    new["b"] = (("y", "w", "time"), sample((5, 6, 4)))
    job = writing(
        tmp_path, [variable(path, n, new[n].dims, new[n].values) for n in ("time", "b", "x")]
    )
    succeed(client, job, overwrite=True)
    xr.testing.assert_identical(load(path), new)
    assert load(path, group="g")["c"].dims == ("z",)

    wrong = {
        "needs a dimension 'x' of length 2": variable(path, "d", ["x"], [1, 2]),
        "use it as a dimension of 4": variable(path, "time", ["time"], [1, 2]),
        "has the name of a dimension": variable(path, "w", ["x"], [1, 2, 3]),
        "_FillValue must be": variable(path, "d", [], np.uint8(1), attrs={"_FillValue": -1}),
        "NetCDF has no float16": variable(path, "d", [], np.float16(1)),
    }
    for cause, array in wrong.items():
        assert cause in failure(client, writing(tmp_path, [array]), overwrite=True)
    xr.testing.assert_identical(load(path), new)
