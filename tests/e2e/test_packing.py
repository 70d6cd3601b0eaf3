"""`decode: cf`, against xarray."""

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy import float32, float64, int8, int16, int32, uint8

from harness import RpcError

pytestmark = pytest.mark.filterwarnings("ignore::xarray.SerializationWarning")

ERA5 = {"scale_factor": 0.0018311, "add_offset": 266.871, "_FillValue": int16(-32767)}
SINGLE = {"scale_factor": float32(0.1), "add_offset": float32(-3.3)}
CASES = {
    "era5": ("i2", ERA5 | {"missing_value": int16(-32767)}),
    "single": ("i2", SINGLE | {"_FillValue": int16(-1)}),
    "single_on_int32": ("i4", SINGLE | {"_FillValue": int32(-2147483647)}),
    "single_on_float64": ("f8", SINGLE),
    "mixed_factors": ("u1", SINGLE | {"add_offset": 0.7}),
    "single_scale": ("u2", {"scale_factor": float32(0.02)}),
    "double_scale": ("f4", {"scale_factor": 0.02}),
    "whole_scale": ("u1", {"scale_factor": int16(100)}),
    "offset": ("i2", {"add_offset": float32(273.15)}),
    "whole_factors": ("i1", {"scale_factor": int32(3), "add_offset": int32(7)}),
    "byte_marker": ("u1", {"_FillValue": uint8(255)}),
    "wide_marker": ("i4", {"_FillValue": int32(-999)}),
    "widest_marker": ("u8", {"_FillValue": np.uint64(2**64 - 2)}),
    "float_marker": ("f4", {"_FillValue": float32(9.96921e36), "missing_value": float32(1e20)}),
    "infinite_marker": ("f8", {"_FillValue": -np.inf}),
    "marker_list": ("i2", {"_FillValue": int16(0), "missing_value": int16([-9, 77])}),
    "marker_out_of_range": ("u1", {"missing_value": int16(-9999)}),
    "marker_not_whole": ("i2", {"missing_value": 1.5}),
    "nan_marker": ("f4", {"_FillValue": float32("nan")}),
    "nan_marker_scaled": ("f4", {"_FillValue": float32("nan"), "scale_factor": 0.3}),
    "nan_marker_on_integers": ("i2", {"missing_value": np.nan}),
    "unsigned": ("i1", {"_Unsigned": "true"}),
    "unsigned_scaled": ("i1", SINGLE | {"_Unsigned": "true", "_FillValue": int8(-1)}),
    "signed": ("u2", {"_Unsigned": "false", "_FillValue": np.uint16(7)}),
    "plain": ("i2", {"units": "K"}),
}


def stored_values(dtype, attrs, shape=(5, 37), seed=0):
    """Random values, with the markers among them."""
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        values = rng.normal(0, 100, shape).astype(dtype)
    else:
        values = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    markers = [m for key in ("_FillValue", "missing_value") for m in np.ravel(attrs.get(key, []))]
    for place, marker in enumerate(markers):
        if np.isfinite(marker) or values.dtype.kind == "f":
            values.flat[place::11] = marker.astype(dtype)
    return values


def write_netcdf(path, variables):
    with netCDF4.Dataset(path, "w") as file:
        for name, (values, attrs) in variables.items():
            axes = [file.createDimension(f"{name}{i}", n) for i, n in enumerate(values.shape)]
            fill = attrs.get("_FillValue", False)
            variable = file.createVariable(name, values.dtype, axes, fill_value=fill)
            variable.set_auto_maskandscale(False)
            for key in attrs.keys() - {"_FillValue"}:
                variable.setncattr(key, attrs[key])
            variable[...] = values


def write_hdf5(path, values, attrs):
    with h5py.File(path, "w") as file:
        file.create_dataset("v", data=values).attrs.update(attrs)


def job_on(path, output="-", **keys):
    return {"inputs": {"x": {"path": path, **keys}}, "outputs": {"x": output}}


def decoded(client, folder, path, expression="x", **keys):
    job = job_on(path, decode="cf", **keys) | {
        "compute": {"y": expression},
        "outputs": {"y": folder / "y.npy"},
        "options": {"overwrite": True, "chunk": 256},
    }
    report = client.run(job)
    assert (report["error"], report["warnings"], report["passes"]) == (None, [], 1)
    return np.load(folder / "y.npy")


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, np.asarray(expected), strict=True)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    path = tmp_path_factory.mktemp("packed") / "cases.nc"
    write_netcdf(path, {n: (stored_values(t, attrs), attrs) for n, (t, attrs) in CASES.items()})
    return path, xr.load_dataset(path)


@pytest.mark.parametrize("name", CASES)
def test_values_and_dtype_are_xarrays(name, cases, client, tmp_path):
    path, expected = cases
    assert_same(decoded(client, tmp_path, f"{path}::{name}"), expected[name])


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_what_xarray_packs_into_zarr(zarr_format, client, tmp_path):
    values = np.random.default_rng(1).normal(280, 9, (6, 7))
    values[2, 3] = np.nan
    encoding = {"packed": ERA5 | {"dtype": "int16"}, "marked": {"_FillValue": -999.5}}
    store = tmp_path / "a.zarr"
    xr.Dataset(dict.fromkeys(encoding, (("y", "x"), values))).to_zarr(
        store, encoding=encoding, zarr_format=zarr_format, consolidated=False
    )
    for name, expected in xr.open_zarr(store, consolidated=False, chunks=None).items():
        assert np.isnan(expected[2, 3])
        assert_same(decoded(client, tmp_path, f"{store}::{name}"), expected)


@pytest.mark.parametrize(
    ("values", "attrs", "expected"),
    [
        (int16([1, 5]), {"scale_factor": [0.5], "_FillValue": [5]}, [0.5, np.nan]),
        (int16(3), {"add_offset": 0.5}, 3.5),
        (int16([]), ERA5, []),
        (float32([1, 1e20]), {"missing_value": 1e20}, float32([1, np.nan])),
        (np.int64([2**62, 2**62 + 1]), {"_FillValue": 2**62 + 1}, [2.0**62, np.nan]),
        (int8([-1, -2]), {"_Unsigned": "True", "missing_value": 255}, float32([np.nan, 254])),
        (float64([0.5]), {"scale_factor": 3}, [1.5]),
    ],
)
def test_attributes_as_h5py_writes_them(values, attrs, expected, client, tmp_path):
    write_hdf5(tmp_path / "a.h5", values, attrs)
    assert_same(decoded(client, tmp_path, tmp_path / "a.h5"), expected)


@pytest.mark.parametrize(
    ("dtype", "attrs", "cause"),
    [
        ("i2", {"scale_factor": "0.5"}, 'scale_factor must be one finite number, not "0.5"'),
        ("i2", {"scale_factor": [1.0, 2.0]}, "scale_factor must be one finite number"),
        ("i2", {"add_offset": np.nan}, "add_offset must be one finite number"),
        ("i2", {"missing_value": "N/A"}, "missing_value must be a number"),
        ("i2", {"missing_value": np.arange(33)}, "a list of up to 32"),
        ("i2", {"_Unsigned": "maybe"}, '_Unsigned must be "true" or "false"'),
        ("c8", {"scale_factor": 2.0}, "not to complex64"),
    ],
)
def test_a_malformed_attribute_is_refused_only_when_used(dtype, attrs, cause, client, tmp_path):
    write_hdf5(tmp_path / "a.h5", np.ones(2, dtype), attrs)
    with pytest.raises(RpcError, match=rf"a\.h5.*{cause}") as refusal:
        client.run(job_on(tmp_path / "a.h5", decode="cf"))
    assert refusal.value.data["place"]["keys"] == ["inputs", "x"]
    assert len(client.run(job_on(tmp_path / "a.h5"))["warnings"]) == 1


def test_an_input_that_does_not_say_is_warned_of(cases, client):
    path, _ = cases
    silent, told = job_on(f"{path}::era5"), job_on(f"{path}::era5", decode="none")
    (warning,) = client.call("plan", job=silent)["warnings"]
    assert all(word in warning for word in [*ERA5, "'x'", "decode: cf"])
    for job, warnings in [(silent, [warning]), (told, [])]:
        report = client.run(job)
        assert report["warnings"] == warnings
        assert report["values"]["x"] == stored_values(*CASES["era5"]).tolist()
    for name, count in {"plain": 0, "nan_marker": 0, "byte_marker": 1, "unsigned": 1}.items():
        assert len(client.call("plan", job=job_on(f"{path}::{name}"))["warnings"]) == count


def test_a_conversion_keeps_the_attributes_that_still_hold(client, tmp_path):
    attrs = ERA5 | {"units": "K", "valid_range": int16([-9, 9])}
    write_netcdf(tmp_path / "a.nc", {"t": (stored_values("i2", attrs), attrs)})
    for decode, kept in [("none", set(attrs)), ("cf", {"units"})]:
        store = tmp_path / f"{decode}.zarr"
        client.run(job_on(f"{tmp_path}/a.nc::t", f"{store}::t", decode=decode))
        assert set(zarr.open_group(store)["t"].attrs) == kept
        result = xr.open_zarr(store, consolidated=False, chunks=None)["t"]
        xr.testing.assert_equal(result, xr.load_dataset(tmp_path / "a.nc")["t"])


def write_months(folder, lengths, packings):
    for month, (length, attrs) in enumerate(zip(lengths, packings, strict=True)):
        values = stored_values("i2", attrs, (4, length), seed=month)
        write_netcdf(folder / f"{month}.nc", {"t": (values, attrs)})
    return [xr.load_dataset(path)["t"].values for path in sorted(folder.glob("*.nc"))]


MONTHS = [ERA5, ERA5, ERA5 | {"scale_factor": 0.3}, {"scale_factor": 0.7, "_FillValue": int16(4)}]


def test_each_file_of_a_glob_is_decoded_with_its_own_numbers(client, tmp_path):
    expected = np.stack(write_months(tmp_path, [31] * 4, MONTHS))
    glob = f"{tmp_path}/*.nc::t"
    assert_same(decoded(client, tmp_path, glob), expected)
    assert_same(decoded(client, tmp_path, glob, "x[::-1, 2].T"), expected[::-1, 2].T)

    (warning,) = client.run(job_on(glob, tmp_path / "all.zarr"))["warnings"]
    assert "not the same in all its files" in warning
    assert not set(zarr.open_array(tmp_path / "all.zarr").attrs) & set(ERA5)


def test_and_so_is_each_that_is_concatenated(client, tmp_path):
    expected = np.concatenate(write_months(tmp_path, [31, 28, 1, 30], MONTHS), axis=1)
    assert_same(decoded(client, tmp_path, f"{tmp_path}/*.nc::t", concat=-1), expected)


def test_files_that_would_come_to_different_dtypes_are_refused(client, tmp_path):
    write_months(tmp_path, [3, 3], [ERA5, ERA5 | SINGLE])
    with pytest.raises(RpcError, match=r"1\.nc.* with .*0\.nc.*packing differs"):
        client.run(job_on(f"{tmp_path}/*.nc::t", decode="cf"))
