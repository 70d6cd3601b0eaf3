"""Outputs in groups, what they may replace, and xarray's conventions."""

import stat

import numpy as np
import pytest
import xarray as xr
import zarr

from zarr_jobs import assert_same, failure_of, sample, succeed, tree_of, write_all

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")
either_version = pytest.mark.parametrize("version", [2, 3])


def hidden_in(folder):
    return list(folder.rglob(".headrace*"))


@either_version
def test_a_new_store_opens_in_xarray(client, tmp_path, version):
    store = tmp_path / "größe 1.ZARR"
    a, b, c = sample((4, 6), "uint8") // 60, sample((5,)), sample(())
    named = {"dimension_names": ["y", "x"], "attrs": {"units": "µm"}, "zarr_format": version}
    outputs = [{"path": f"{store}/a", **named}, f"{store}::b.2m", f"{store}/c/", f"{store}/g/h::b"]
    write_all(client, tmp_path, zip([a, b, c, b], outputs, strict=True))
    dataset = xr.open_zarr(store, consolidated=False, zarr_format=version, chunks=None)
    assert (dataset.a.dims, dataset.a.attrs) == (("y", "x"), {"units": "µm"})
    for name, expected in {"a": a, "b.2m": b, "c": c}.items():
        assert_same(dataset[name].values, expected)
    assert_same(xr.open_zarr(store, group="g/h", consolidated=False, chunks=None).b.values, b)
    assert hidden_in(tmp_path) == []


@either_version
def test_consolidated_metadata_follows(client, tmp_path, version):
    store = tmp_path / "s.zarr"
    root = zarr.open_group(store, mode="w", zarr_format=version, attributes={"n": float("inf")})
    for name in ("kept", "old", "g/kept", "h/kept"):
        root.create_array(name, data=sample((3,)))
    zarr.consolidate_metadata(store, path="g")
    zarr.consolidate_metadata(store)
    new = sample((2, 5), "int16")
    names = ["old", "g/new", "g/deep/er/new", "new"]
    write_all(client, tmp_path, [(new, store / name) for name in names], overwrite=True)

    root = zarr.open_consolidated(store)
    assert dict(root.attrs) == {"n": float("inf")}
    for name in names:
        assert root[name].metadata.zarr_format == version
        assert_same(root[name][...], new)
    for name in ("kept", "g/kept", "h/kept"):
        assert_same(root[name][...], sample((3,)))
    assert sorted(zarr.open_consolidated(store / "g")) == ["deep", "kept", "new"]
    assert hidden_in(tmp_path) == []


def test_jobs_side_by_side_share_a_new_store(client, tmp_path):
    np.save(tmp_path / "x.npy", sample((50, 50)))
    names = [f"a{number}" for number in range(8)]
    jobs = [
        {"inputs": {"x": tmp_path / "x.npy"}, "outputs": {"x": tmp_path / "s.zarr/g" / name}}
        for name in names
    ]
    for submitted in [client.call("submit", job=job) for job in jobs]:
        assert client.call("wait", id=submitted["id"])["error"] is None
    assert sorted(zarr.open_group(tmp_path / "s.zarr", mode="r")["g"]) == names
    assert hidden_in(tmp_path) == []


def test_a_group_without_the_extension_takes_an_array(client, tmp_path):
    zarr.open_group(tmp_path / "plain", mode="w", zarr_format=2)
    zarr.consolidate_metadata(tmp_path / "plain")
    outputs = [{"path": f"{tmp_path}/plain{end}", "format": "zarr"} for end in ("/a", "::b")]
    write_all(client, tmp_path, [(sample((3,)), output) for output in outputs])
    assert sorted(xr.open_zarr(tmp_path / "plain", consolidated=True, chunks=None)) == ["a", "b"]


def test_overwrite_replaces_all_of_an_array_and_keeps_it_private(client, tmp_path):
    path = tmp_path / "y.zarr"
    zarr.create_array(path, data=sample((9, 9)), chunks=(2, 2), zarr_format=2)
    path.chmod(0o700)
    np.save(tmp_path / "x0.npy", sample((3,)))
    assert "--overwrite" in failure_of(client, tmp_path / "x0.npy", path)
    write_all(client, tmp_path, [(sample((3,)), f"{path}/")], overwrite=True)
    assert tree_of(tmp_path) == ["x0.npy", "y.zarr", "y.zarr/c", "y.zarr/c/0", "y.zarr/zarr.json"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o700
    assert_same(zarr.open_array(path)[...], sample((3,)))


@pytest.mark.parametrize(
    ("target", "keys", "cause"),
    [
        ("s.zarr", {}, "group"),
        ("s.zarr::g", {}, "group"),
        ("s.zarr/g/a/inside", {}, "is an array"),
        ("s.zarr/b", {"zarr_format": 2}, "has 3"),
        ("s.zarr::../b", {}, "cannot name"),
        ("s.zarr::g/zarr.json", {}, "cannot name"),
        ("s.zarr/" + "n" * 300, {}, "too long"),
        ("s.zarr/t{:03}", {}, "series"),
        ("notes.zarr", {}, "not a Zarr array"),
        ("file.zarr", {}, "is a file"),
        ("missing/y.zarr", {}, "does not exist"),
        ("s.zarr/out/y", {}, "outside the allowed roots"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_nothing_else_is_replaced(client, tmp_path, target, keys, cause):
    np.save(tmp_path / "x.npy", sample((3,)))
    zarr.open_group(tmp_path / "s.zarr", mode="w").create_array("g/a", data=sample((3,)))
    (tmp_path / "s.zarr/out").symlink_to("/nowhere")
    (tmp_path / "notes.zarr").mkdir()
    (tmp_path / "notes.zarr/thesis.txt").touch()
    (tmp_path / "file.zarr").touch()
    before = tree_of(tmp_path)
    output = {"path": f"{tmp_path}/{target}", **keys}
    assert cause in failure_of(client, tmp_path / "x.npy", output, overwrite=True)
    assert tree_of(tmp_path) == before


@pytest.mark.parametrize("target", ["new.zarr", "new.zarr/g/y", "s.zarr/a", "s.zarr::g/y"])
def test_a_job_that_fails_at_its_end_changes_nothing(client, tmp_path, target):
    exponents = np.ones(1 << 16, np.int32)
    exponents[-1] = -1  # NumPy raises on a negative power of an integer
    np.save(tmp_path / "x.npy", exponents)
    zarr.open_group(tmp_path / "s.zarr", mode="w").create_array("a", data=sample((3,)))
    before = tree_of(tmp_path)
    output = {"path": f"{tmp_path}/{target}", "chunks": [1024]}
    message = failure_of(client, tmp_path / "x.npy", output, "x ** x", overwrite=True, chunk="8KiB")
    assert "negative" in message
    assert tree_of(tmp_path) == before
    assert_same(zarr.open_array(tmp_path / "s.zarr/a")[...], sample((3,)))


def climate():
    """A dataset with missing values, and how each variable is packed."""
    values = sample((4, 6))
    values[1, 2] = np.nan
    attributes = {"units": "K", "valid_range": [0.5, 200.0]}
    names = ("packed", "marked", "plain")
    variables = dict.fromkeys(names, (("time", "x"), values, attributes))
    dates = xr.date_range("2000-01-01", periods=4)
    encoding = {
        "packed": {"dtype": "int16", "scale_factor": 0.01, "add_offset": 3.0, "_FillValue": -999},
        "marked": {"_FillValue": -9999.9},
    }
    return xr.Dataset(variables, {"time": dates, "x": np.arange(6)}), encoding


@either_version
@pytest.mark.parametrize("source", ["2.zarr", "3.zarr", "x.nc"])
def test_a_conversion_decodes_the_same_in_xarray(client, tmp_path, source, version):
    dataset, encoding = climate()
    if source.endswith(".nc"):
        dataset.to_netcdf(tmp_path / source, encoding=encoding, engine="h5netcdf")
    else:
        dataset.to_zarr(tmp_path / source, encoding=encoding, zarr_format=int(source[0]))
    inputs = {name: f"{tmp_path / source}::{name}" for name in dataset.variables}
    outputs = {
        name: {"path": tmp_path / "y.zarr" / name, "zarr_format": version} for name in inputs
    }
    succeed(client, inputs, outputs)
    ours = xr.open_zarr(tmp_path / "y.zarr", consolidated=False, chunks=None)
    with xr.open_dataset(tmp_path / source) as theirs:
        xr.testing.assert_identical(ours, theirs)
    assert np.isnan(ours.packed[1, 2]) & np.isnan(ours.marked[1, 2])


def test_attributes_that_are_not_finite(client, tmp_path):
    attributes = {"top": float("inf"), "word": "NaN", "deep": {"a": [-float("inf"), "NaN?"]}}
    zarr.create_array(tmp_path / "x.zarr", data=sample((3,)), attributes=attributes, zarr_format=2)
    for before, after, version in [("x", "a", 2), ("a", "b", 3), ("b", "c", 2)]:
        output = {"path": tmp_path / f"{after}.zarr", "zarr_format": version}
        succeed(client, {"x": tmp_path / f"{before}.zarr"}, {"x": output})
    assert dict(zarr.open_array(tmp_path / "a.zarr").attrs) == attributes
    assert zarr.open_array(tmp_path / "b.zarr").attrs["top"] == "Infinity"
    assert zarr.open_array(tmp_path / "c.zarr").attrs["top"] == float("inf")


@pytest.mark.parametrize("version", [2, 3])
def test_a_zarr_conversion_keeps_a_plain_fill_value(client, tmp_path, version):
    zarr.create_array(tmp_path / "x.zarr", data=sample((2, 3, 3)), fill_value=-5.0)
    target = {"path": tmp_path / "y.zarr", "zarr_format": version}
    succeed(client, {"x": tmp_path / "x.zarr"}, {"x": target})
    made = zarr.open_array(tmp_path / "y.zarr")
    assert made.fill_value == -5
    assert "_FillValue" not in made.attrs


def test_zarr_3_gets_no_dimension_name_twice(client, tmp_path):
    zarr.create_array(tmp_path / "x.zarr", data=sample((2, 3, 3)), dimension_names=["t", "n", "n"])
    succeed(client, {"x": tmp_path / "x.zarr"}, {"x": tmp_path / "y.zarr"})
    assert zarr.open_array(tmp_path / "y.zarr").metadata.dimension_names == ("t", "n", "n_2")
    stated = {"path": tmp_path / "z.zarr", "dimension_names": ["t", "n", "n"]}
    assert "'n' twice" in failure_of(client, tmp_path / "x.zarr", stated)
