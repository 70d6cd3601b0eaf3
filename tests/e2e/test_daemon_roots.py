"""Every way of naming a file keeps to a token's read and write roots."""

import os
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
import zarr

from format_jobs import failure
from harness import Daemon, RpcError
from tokens import admit

VALUES = np.arange(6, dtype="i4").reshape(2, 3)
OUTPUTS = ["y.npy", "y.h5::/a/y", "y.zarr", "g.zarr/a/y", "y.tif", "y_{}.npy", "new/y_{}.npy"]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with Daemon(folder, roots=[tmp_path_factory.getbasetemp()]) as daemon:
        yield daemon


@pytest.fixture
def folders(tmp_path):
    """To be read, to be written, and someone else's, whose name begins with the second's."""
    made = [tmp_path / name for name in ("public", "ada", "ada2")]
    for folder in made:
        folder.mkdir()
        np.save(folder / "x.npy", VALUES)
        with h5py.File(folder / "x.h5", "w") as file:
            file["x"] = VALUES
        zarr.create_array(folder / "x.zarr", data=VALUES, chunks=(1, 3))
    return made


@pytest.fixture
def ada(service, folders, tmp_path):
    with admit(service, tmp_path.name, "--read", folders[0], "--write", folders[1]) as client:
        yield client


def summing(source):
    return {"inputs": {"x": source}, "compute": {"y": "x.sum()"}, "outputs": {"y": "-"}}


def writing(source, target):
    """With a temporary, which must find a place too."""
    compute = {"y": "x - x.mean()"}
    return {"inputs": {"x": source}, "compute": compute, "outputs": {"y": target}}


def denial(client, job):
    with pytest.raises(RpcError) as refusal:
        client.call("submit", job={**job, "options": {"overwrite": True}})
    assert refusal.value.data["kind"] == "denied", refusal.value.message
    return refusal.value.message


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def ways_to(theirs, own):
    """Inputs that lead to the arrays in `theirs`, most by way of files that it makes in `own`."""
    own.mkdir()
    (own / "link.npy").symlink_to(theirs / "x.npy")
    (own / "door").symlink_to(os.path.relpath(theirs, own))
    with h5py.File(own / "master.h5", "w") as file:
        file["linked"] = h5py.ExternalLink(theirs / "x.h5", "x")
        layout = h5py.VirtualLayout(VALUES.shape, VALUES.dtype)
        layout[:] = h5py.VirtualSource(theirs / "x.h5", "x", VALUES.shape)
        file.create_virtual_dataset("virtual", layout)
        raw = [(theirs / "x.npy", 128, VALUES.nbytes)]
        file.create_dataset("raw", VALUES.shape, VALUES.dtype, external=raw)
    for store, key in (("chunk.zarr", "c/1/0"), ("row.zarr", "c/1")):
        zarr.create_array(own / store, shape=(2, 3), dtype="i4", chunks=(1, 3))[0] = VALUES[0]
        (own / store / key).parent.mkdir(exist_ok=True)
        (own / store / key).symlink_to(theirs / "x.zarr" / key)
    inside = ["link.npy", "l*.npy", "door/x.npy", "d*/x.npy", "chunk.zarr", "row.zarr"]
    inside += [f"master.h5::{name}" for name in ("linked", "virtual", "raw")]
    inside += [f"../../{theirs.name}/x.npy"]
    direct = [theirs / "x.npy", theirs / "*.npy", [theirs / "x.npy"]]
    return direct + [own / name for name in inside]


def test_reading_keeps_to_the_roots_whatever_names_the_file(ada, folders):
    public, own, other = folders
    for source in ways_to(public, own / "allowed"):
        assert ada.run(summing(source))["values"] == {"y": VALUES.sum()}, source
    sources = ways_to(other, own / "denied")
    messages = [failure(ada, summing(source)) for source in sources]
    assert all("outside the allowed roots" in message for message in messages), messages
    other.rename(other.with_name("gone"))
    assert [failure(ada, summing(source)) for source in sources] == messages


def test_writing_needs_a_write_root(ada, folders):
    public, own, other = folders
    (own / "door").symlink_to(public)
    (own / "link.npy").symlink_to(public / "x.npy")
    before = tree(public), tree(other)
    denial(ada, writing(own / "x.npy", own / "link.npy"))
    for name in [*OUTPUTS, "x.h5::y", "x.zarr"]:
        for folder in (public, other, own / "door", own / "../public"):
            denial(ada, writing(own / "x.npy", f"{folder}/{name}"))
    assert (tree(public), tree(other)) == before
    for name in OUTPUTS:
        assert ada.run(writing(public / "x.npy", own / name))["error"] is None


def test_a_fifo_is_read_or_written_as_its_root_allows(ada, folders):
    public, own, other = folders
    for folder in folders:
        os.mkfifo(folder / "pipe")
    denial(ada, writing(own / "x.npy", public / "pipe"))
    denial(ada, summing({"path": other / "pipe", "dtype": "u1"}))
    with ThreadPoolExecutor() as pool:
        job = {"inputs": {"x": {"path": public / "pipe", "dtype": "u1"}}}
        submitted = ada.call(
            "submit", job={**job, "outputs": {"x": {"path": own / "pipe", "format": "raw"}}}
        )
        pool.submit((public / "pipe").write_bytes, b"flows")
        assert (own / "pipe").read_bytes() == b"flows"
    assert ada.call("wait", **submitted)["error"] is None


def test_a_root_that_is_gone_or_has_become_a_link_gives_nothing(ada, folders, tmp_path):
    public, own, other = folders
    own.rename(tmp_path / "moved")
    before = tree(tmp_path)
    for target in (own, {"path": own, "format": "zarr"}, own / "y_{}.npy"):
        denial(ada, writing(public / "x.npy", target))
    assert tree(tmp_path) == before
    own.symlink_to(other)
    denial(ada, summing(own / "x.npy"))
    denial(ada, writing(public / "x.npy", own / "y.npy"))
    assert ada.run(summing(public / "x.npy"))["error"] is None


def test_a_store_may_be_a_root(service, folders, tmp_path):
    store = tmp_path / "ada.zarr"
    store.mkdir()
    with admit(service, "store", "--read", tmp_path, "--write", store) as client:
        assert client.run(writing(folders[0] / "x.npy", store / "y"))["error"] is None
    np.testing.assert_array_equal(zarr.open_group(store)["y"], VALUES - VALUES.mean())


def test_a_token_never_exceeds_the_daemon(folders, tmp_path):
    public, own, _ = folders
    with Daemon(tmp_path, roots=[own]) as daemon:
        for name, flags in {"wide": ["--write", tmp_path, "--read", public], "bare": []}.items():
            with admit(daemon, name, *flags) as client:
                denial(client, summing(public / "x.npy"))
                assert client.run(writing(own / "x.npy", own / f"{name}.npy"))["error"] is None
        with admit(daemon, "astray", "--write", public) as client:
            denial(client, summing(own / "x.npy"))
            denial(client, summing(public / "x.npy"))
            with pytest.raises(RpcError, match="access"):
                client.run({**summing(own / "x.npy"), "access": {"read": [own]}})


def test_the_daemons_own_files_are_out_of_reach_within_a_root(folders, tmp_path):
    source = folders[0] / "x.npy"
    home = tmp_path / "home.zarr"
    zarr.create_array(home, data=VALUES)
    (home / "link").symlink_to("state")
    (home / "open").mkdir()
    np.save(home / "open/x.npy", VALUES)
    (home / ".headrace-1.scratch").mkdir()
    with Daemon(home, roots=[tmp_path], config={}) as daemon, daemon.connect() as client:
        hidden = [".headrace-1.scratch/0", ".headrace-1.journal", ".headrace-1-2.partial"]
        for name in ["state/token", "state/absent", "link/token", "daemon.yaml", *hidden]:
            file = {"path": home / name}
            assert "private" in denial(client, summing({**file, "dtype": "u1"}))
            assert "private" in denial(client, writing(source, {**file, "format": "raw"}))
        assert "private" in denial(client, writing(source, home))
        (home / "link").unlink()
        assert client.run(summing(home / "*/x.npy"))["values"] == {"y": VALUES.sum()}
