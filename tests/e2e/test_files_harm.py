"""A job never harms its own inputs, and never trusts one that has changed under it."""

import os
import shutil

import h5py
import numpy as np
import pytest
import tifffile
import zarr

from zarr_jobs import failure_of, sample, tree_of

VALUES = sample((8, 32, 32))


def npy(folder):
    np.save(folder / "x.npy", VALUES)
    return folder / "x.npy", folder / "x.npy"


def tiff(folder):
    tifffile.imwrite(folder / "x.tif", VALUES, compression="zlib")
    return folder / "x.tif", folder / "x.tif"


def linked_hdf5(folder):
    with h5py.File(folder / "frames.h5", "w") as file:
        file["x"] = VALUES
    with h5py.File(folder / "master.h5", "w") as file:
        file["x"] = h5py.ExternalLink("frames.h5", "x")
    return folder / "master.h5::x", folder / "frames.h5"


def glob_of_linked_hdf5(folder):
    return folder / "m*.h5::x", linked_hdf5(folder)[1]


def store(folder):
    zarr.create_array(folder / "x.zarr", data=VALUES, chunks=(2, 32, 32))
    return folder / "x.zarr", folder / "x.zarr/c/1/0/0"


def truncate(path):
    os.truncate(path, 100)


def rewrite(path):
    with path.open("r+b") as file:
        file.write(path.read_bytes())


def replace(path):
    shutil.copy2(path, path.with_name("copy"))
    path.with_name("copy").replace(path)


@pytest.mark.parametrize("change", [truncate, rewrite, replace])
@pytest.mark.parametrize("make", [npy, tiff, linked_hdf5, glob_of_linked_hdf5, store])
def test_an_input_that_changes_fails_the_job(client, tmp_path, make, change):
    source, part = make(tmp_path)
    os.utime(part, (0, 0))
    (tmp_path / "y.npy").write_text("old")
    os.mkfifo(tmp_path / "hold")
    before = tree_of(tmp_path)
    job = {
        "inputs": {"x": source},
        "compute": {"y": "x + 1", "hold": "zeros(1 << 20) + x.sum()"},
        "outputs": {"y": tmp_path / "y.npy", "hold": tmp_path / "hold"},
        "options": {"overwrite": True},
    }
    job_id = client.call("submit", job=job)["id"]
    # The job cannot end until the pipe is drained.
    with (tmp_path / "hold").open("rb", buffering=0) as pipe:
        assert pipe.read(1)
        change(part)
        pipe.readall()
    report = client.call("wait", id=job_id)
    assert report["state"] == "failed"
    assert report["error"]["kind"] == "input"
    assert str(tmp_path) in report["error"]["message"]
    assert "changed while the job ran" in report["error"]["message"]
    assert (tmp_path / "y.npy").read_text() == "old"
    assert tree_of(tmp_path) == before


def test_no_spelling_lets_a_job_overwrite_its_input(client, tmp_path):
    source, _ = npy(tmp_path)
    array, _ = store(tmp_path)
    (tmp_path / "soft.npy").symlink_to("x.npy")
    (tmp_path / "hard.npy").hardlink_to(source)
    (tmp_path / "here").symlink_to(".")
    (tmp_path / "soft.zarr").symlink_to("x.zarr")
    np.save(array / "mask.npy", VALUES)
    np.save(tmp_path / "frame0.npy", VALUES)
    before = tree_of(tmp_path)
    for read, written in [
        ("x.npy", "soft.npy"),
        ("soft.npy", "x.npy"),
        ("x.npy", "hard.npy"),
        ("x.npy", "here/x.npy"),
        ("x*.npy", "hard.npy"),
        ("frame0.npy", "frame{}.npy"),
        ("x.zarr", "soft.zarr"),
        ("x*.zarr", "here/x.zarr"),
    ]:
        message = failure_of(client, tmp_path / read, tmp_path / written, "x + 1", overwrite=True)
        assert "the job reads it" in message, (read, written)
    (tmp_path / "mask.npy").symlink_to(array / "mask.npy")
    (tmp_path / "inside").symlink_to(array / "c")
    for read, written in [("mask.npy", "x.zarr"), ("x.zarr", "inside/y.npy")]:
        message = failure_of(client, tmp_path / read, tmp_path / written, "x + 1", overwrite=True)
        assert "the job reads it" in message, (read, written)
    assert tree_of(tmp_path) == sorted([*before, "inside", "mask.npy"])
