"""A daemon that runs as a user of its own, and the owners and modes of what it writes."""

import os
import stat
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
import zarr

from harness import Daemon, RpcError, command, eventually
from tokens import admit

SERVICE, USER, TEAM = 61001, 61002, 61003
VALUES = np.arange(24, dtype="i4").reshape(4, 6)
OUTPUTS = {
    "a": {"path": "a.npy"},
    "b": {"path": "b.h5::/group/b"},
    "c": {"path": "c.zarr/group/c", "chunks": [1, 2]},
    "d": {"path": "new/d_{}.tif"},
}


def acting_as(user, *groups):
    return {"user": user, "group": user, "extra_groups": groups}


@pytest.fixture
def top():
    """Unlike pytest's own folders, it lets other users in."""
    try:
        subprocess.run(command("--version"), capture_output=True, check=True, **acting_as(SERVICE))
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs root, and programs that other users may run")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        folder.chmod(0o755)
        np.save(folder / "x.npy", VALUES)
        (folder / "x.npy").chmod(0o644)
        make_folder(folder / "state", SERVICE, SERVICE, 0o700)
        yield folder


def make_folder(path, user, group, mode):
    path.mkdir()
    os.chown(path, user, group)
    path.chmod(mode)
    return path


def service(top, *flags, groups=(), umask=0o077):
    daemon = Daemon(top, *flags, env={"CACHE_DIRECTORY": str(top / "state")})
    daemon.process_options = {**acting_as(SERVICE, *groups), "umask": umask}
    return daemon


def write_all(daemon, folder):
    """Gives every file and folder that the job made."""
    job = {
        "inputs": {"x": folder.parent / "x.npy"},
        "compute": {name: f"x - x.mean() + {n}" for n, name in enumerate(OUTPUTS)},
        "outputs": {name: {**to, "path": folder / to["path"]} for name, to in OUTPUTS.items()},
        "options": {"overwrite": True},
    }
    assert daemon.run(job)["error"] is None
    eventually(lambda: not list(folder.rglob(".headrace-*")))
    return list(folder.rglob("*"))


def rights(paths):
    return {(stat.filemode(path.stat().st_mode), path.stat().st_gid) for path in paths}


def read_and_delete(folder, *groups):
    script = "find . -type f -exec cat {} + >/dev/null && rm -r -- *"
    subprocess.run(["sh", "-c", script], cwd=folder, check=True, **acting_as(USER, *groups))
    assert not list(folder.iterdir())


def set_acl(path, kind, users):
    """Gives the owner and the `users` all rights, and nobody else any."""
    owner, user, group, mask, others, no_id = 0x01, 0x02, 0x04, 0x10, 0x20, 0xFFFFFFFF
    entries = [(owner, 7, no_id), *((user, 7, uid) for uid in sorted(users))]
    entries += [(group, 0, no_id), (mask, 7, no_id), (others, 0, no_id)]
    value = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(path, f"system.posix_acl_{kind}", value)
    except OSError as error:
        pytest.skip(f"the file system has no ACLs: {error}")


def test_by_default_the_folders_group_can_read_and_delete(top):
    folder = make_folder(top / "out", USER, TEAM, 0o770)
    with service(top, groups=[TEAM]) as daemon:
        assert rights(write_all(daemon, folder)) == {("-rw-rw----", TEAM), ("drwxrwx---", TEAM)}
        os.chown(folder / "a.npy", USER, TEAM)
        (folder / "a.npy").chmod(0o600)
        assert rights(write_all(daemon, folder)) == {("-rw-rw----", TEAM), ("drwxrwx---", TEAM)}
    read_and_delete(folder, TEAM)


@pytest.mark.parametrize(
    ("mode", "umask", "expected"),
    [("0664", 0o077, ("-rw-rw-r--", "drwxrwsr-x")), ("640", 0, ("-rw-r-----", "drwxr-s---"))],
)
def test_a_setgid_folder_gives_a_group_that_the_service_is_not_in(top, mode, umask, expected):
    folder = make_folder(top / "out", SERVICE, TEAM, 0o2770)
    with service(top, "--output-mode", mode, umask=umask) as daemon:
        assert rights(write_all(daemon, folder)) == {(text, TEAM) for text in expected}


def test_a_default_acl_is_inherited_and_not_widened(top):
    folder = make_folder(top / "out", 0, TEAM, 0o700)
    for kind in ("access", "default"):
        set_acl(folder, kind, [SERVICE, USER])
    with service(top, "--output-mode", "0664") as daemon:
        assert rights(write_all(daemon, folder)) == {
            ("-rw-rw----", SERVICE),
            ("drwxrwx---", SERVICE),
        }
    read_and_delete(folder)


def test_what_the_service_cannot_read_is_refused_at_submit(top):
    closed = make_folder(top / "closed", USER, USER, 0o700)
    for path in (closed / "x.npy", top / "y.npy"):
        np.save(path, VALUES)
    os.mkfifo(top / "pipe", 0o600)
    for name in ("metadata", "folder", "chunks"):
        zarr.create_array(top / f"{name}.zarr", data=VALUES, chunks=(2, 6))
    for name in ("y.npy", "metadata.zarr/zarr.json", "folder.zarr/c", "chunks.zarr/c/*/0"):
        for path in top.glob(name):
            path.chmod(0o700)
    with service(top) as daemon, daemon.connect() as client:
        for name in ["y.npy", "closed/x.npy", "closed/*.npy", "?.npy", "pipe", *top.glob("*.zarr")]:
            job = {"inputs": {"x": top / name}, "compute": {"y": "x.sum()"}, "outputs": {"y": "-"}}
            with pytest.raises(RpcError, match="Permission denied"):
                client.call("submit", job=job)


def test_what_the_service_cannot_replace_is_refused_at_submit(top):
    folder = make_folder(top / "out", SERVICE, SERVICE, 0o755)
    sticky = make_folder(top / "sticky", 0, 0, 0o1777)
    for name in ("whole.zarr", "part.zarr"):
        zarr.create_array(folder / name, data=VALUES, chunks=(2, 6))
    (folder / "part.zarr").chmod(0o777)
    np.save(sticky / "0.npy", VALUES)
    job = {"inputs": {"x": top / "x.npy"}, "options": {"overwrite": True}}
    with service(top) as daemon, daemon.connect() as client:
        for path in [*folder.iterdir(), sticky / "0.npy", sticky / "{}.npy"]:
            with pytest.raises(RpcError, match=r"cannot replace .*(denied|sticky bit)"):
                client.call("submit", job={**job, "outputs": {"x": path}})
        for _ in range(2):
            assert client.run({**job, "outputs": {"x": sticky / "own.npy"}})["error"] is None


def test_the_service_can_read_tokens_that_root_added(top):
    with service(top) as daemon, admit(daemon, "ada") as client:
        assert client.call("list") == {"jobs": []}
    remove = command("token", "remove", "ada", "--state", daemon.state)
    subprocess.run(remove, check=True, **acting_as(SERVICE))
