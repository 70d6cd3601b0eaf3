"""An output such as out/slice_{:05}.npy, which is a file for each index."""

import numpy as np
import pytest

from harness import RpcError, eventually
from test_files import DTYPES, laid_out, npy_bytes, sample
from test_files_whole import names_in


def job_for(folder, array, target, expression="x", **options):
    (folder / "x.npy").write_bytes(npy_bytes(array))
    return {
        "inputs": {"x": folder / "x.npy"},
        "compute": {"y": expression},
        "outputs": {"y": target},
        "options": options,
    }


def write(client, *arguments, **options):
    report = client.run(job_for(*arguments, **options))
    assert report["state"] == "succeeded", report["error"]
    return report


def check_files(folder, pattern, members):
    expected = {pattern.format(n): npy_bytes(np.asarray(m)) for n, m in enumerate(members)}
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == expected


def test_every_dtype(client, tmp_path):
    for dtype in DTYPES:
        array = sample((3, 5, 7), dtype)
        write(client, tmp_path, array, tmp_path / "out/s{}.npy", overwrite=True)
        check_files(tmp_path / "out", "s{}.npy", [array[n, ...] for n in range(3)])


@pytest.mark.parametrize(
    "pattern", ["{}", "s_{:d}.npy", "s_{:05}.NPY", "größe {:03d}.npy", "{:01}.npy/", "{0:02}.npy"]
)
def test_fields_are_pythons(client, tmp_path, pattern):
    array = sample((12, 2))
    write(client, tmp_path, array, f"{tmp_path}/out/{pattern}")
    check_files(tmp_path / "out", pattern.rstrip("/"), array)


def test_other_braces_are_literal(client, tmp_path):
    folder = tmp_path / "{}"
    folder.mkdir()
    names = ["a.npy", "{x}.npy", "{:s}.npy", "{:05x}.npy", "{:05.npy", "}{.npy", "{:0999999}.npy"]
    for name in names:
        write(client, tmp_path, sample((2, 2)), folder / name)
    write(client, tmp_path, sample((2, 2)), folder / "{x}{{}}.npy")
    assert names_in(folder) == sorted([*names, "{x}{0}.npy", "{x}{1}.npy"])


@pytest.mark.parametrize("shape", [(4,), (0, 3), (3, 0, 2), (1, 1)], ids=str)
def test_shapes_at_the_edges(client, tmp_path, shape):
    array = sample(shape)
    write(client, tmp_path, array, tmp_path / "out/{}.npy")
    check_files(tmp_path / "out", "{}.npy", array)


@pytest.mark.parametrize("shape", [(7, 9, 40), (257, 260, 19)], ids=["small", "large"])
@pytest.mark.parametrize("expression", ["x.T", "(x - x.max()).T[::-1]", "np.zeros_like(x).T"])
def test_tiles_that_cross_the_members(client, tmp_path, shape, expression):
    array = sample(shape, "int32")
    target = {"path": tmp_path / "out/{}.npy", "order": "F", "byte_order": "big"}
    write(client, tmp_path, array, target, expression, chunk=array.nbytes // 25)
    members = [laid_out(m, "big", "F") for m in eval(expression, {"x": array, "np": np})]
    check_files(tmp_path / "out", "{}.npy", members)


def test_overwrite_replaces_only_the_files_named(client, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    others = ["s1.npy", "s03.npy", "s17.npy", "notes.txt"]
    for name in ["s01.npy", *others]:
        (folder / name).write_text("old")
    (folder / "s01.npy").chmod(0o600)
    array = sample((3, 2))
    with pytest.raises(RpcError, match=r"s01\.npy exists already"):
        write(client, tmp_path, array, folder / "s{:02}.npy")
    assert names_in(folder) == sorted(["s01.npy", *others])

    (warning,) = write(client, tmp_path, array, folder / "s{:02}.npy", overwrite=True)["warnings"]
    assert "leaves 2 with higher numbers as they are, from s03.npy" in warning
    assert (folder / "s01.npy").stat().st_mode & 0o777 == 0o600
    for name in others:
        assert (folder / name).read_text() == "old"
        (folder / name).unlink()
    check_files(folder, "s{:02}.npy", array)


@pytest.mark.parametrize("is_new", [True, False])
def test_a_job_that_fails_leaves_the_folder_as_it_was(client, tmp_path, is_new):
    exponents = np.ones((64, 4096), np.int32)
    exponents[-1, -1] = -1  # NumPy raises on a negative power of an integer
    if not is_new:
        (tmp_path / "out").mkdir()
    job = job_for(tmp_path, exponents, tmp_path / "out/y{}.npy", "(x + max(x)) ** x", chunk="64KiB")
    job["outputs"]["x"] = tmp_path / "out/x{}.npy"
    assert client.run(job)["state"] == "failed"
    assert {path.name for path in tmp_path.rglob("*")} == {"x.npy"} | (set() if is_new else {"out"})


def test_a_cancelled_job_leaves_nothing(client, tmp_path):
    slow = "median_filter(broadcast_to(x, (4000, 128, 128)) + arange(4000)[:, None, None], size=15)"
    job = job_for(tmp_path, sample((128, 128)), tmp_path / "out/{}.npy", slow, chunk="256KiB")
    submitted = client.call("submit", job=job)
    eventually(
        lambda: (
            any(tmp_path.glob("out/.headrace-*/0")) or client.call("status", **submitted)["error"]
        )
    )
    client.call("cancel", **submitted)
    assert client.call("wait", **submitted)["state"] == "cancelled"
    assert names_in(tmp_path) == ["x.npy"]


@pytest.mark.parametrize(
    ("target", "expression", "cause"),
    [
        ("a/b/{}.npy", "x", "does not exist"),
        ("out/{}.npy", "x.sum()", "a scalar has none"),
        ("out/{}_{}.npy", "x", "more than one field"),
        ("out/{:0255}.npy", "x", "too long"),
        ("out/{}.npy", "arange(10**9)", "past the limit"),
        ("link/{}.npy", "x", "outside"),
        ("old{}.npy", "x", "old1.npy: it is a folder"),
    ],
)
def test_refusals_create_nothing(client, tmp_path, target, expression, cause):
    (tmp_path / "link").symlink_to("/nowhere")
    (tmp_path / "old1.npy").mkdir()
    with pytest.raises(RpcError, match=cause):
        write(client, tmp_path, sample((2, 2)), tmp_path / target, expression, overwrite=True)
    assert names_in(tmp_path) == ["link", "old1.npy", "x.npy"]


def test_two_outputs_may_not_share_a_member(client, tmp_path):
    job = job_for(tmp_path, sample((2, 2)), tmp_path / "s{}.npy")
    job["outputs"]["x"] = tmp_path / "s1.npy"
    with pytest.raises(RpcError, match="both be written"):
        client.run(job)
