"""Globs and lists of files, against np.stack and np.concatenate."""

import itertools
import os
import resource
from pathlib import Path

import numpy as np
import pytest

from harness import Daemon, RpcError, headrace
from test_files import DTYPES, LAYOUTS, laid_out, npy_bytes, sample


def save_all(folder, arrays, pattern="part{}.npy"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, array in enumerate(arrays):
        (folder / pattern.format(number)).write_bytes(npy_bytes(np.asanyarray(array)))
    return folder / pattern.format("*")


def evaluate(client, folder, source, expressions=("x",), **options):
    """Each expression's result, and the report."""
    names = [f"y{number}" for number in range(len(expressions))]
    report = client.run(
        {
            "inputs": {"x": source},
            "compute": dict(zip(names, expressions, strict=True)),
            "outputs": {name: folder / f"{name}.out.npy" for name in names},
            "options": {"overwrite": True, **options},
        }
    )
    assert report["state"] == "succeeded", report["error"]
    return [np.load(folder / f"{name}.out.npy") for name in names], report


def check(client, folder, source, expected, expressions=("x",), **options):
    results, report = evaluate(client, folder, source, expressions, **options)
    for expression, result in zip(expressions, results, strict=True):
        wanted = eval(expression, {"x": expected, "np": np})
        np.testing.assert_array_equal(result, wanted, expression, strict=True)
    return report


def refusal(client, source):
    job = {"inputs": {"x": source}, "compute": {"y": "x.size"}, "outputs": {"y": "-"}}
    with pytest.raises(RpcError) as raised:
        client.call("plan", job=job)
    return raised.value.message


VIEWS = [
    "x",
    "x[::-3, 1:, ::2]",
    "x[5]",
    "x[:, -1, 2]",
    "x.transpose(2, 0, 1)",
    "x.reshape(-1)[7:]",
    "x.max(axis=0)",
    "x.sum(axis=(1, 2))",
    "np.roll(x, 3, axis=0) - x",
]


def test_every_dtype(client, tmp_path):
    for dtype in DTYPES:
        array = sample((3, 5, 7), dtype)
        evaluate(client, tmp_path, save_all(tmp_path / "in", array))
        assert (tmp_path / "y0.out.npy").read_bytes() == npy_bytes(array), dtype


@pytest.mark.parametrize("shape", [(40, 9, 11), (19, 260, 257)], ids=["small", "large"])
def test_views_of_members_in_any_byte_order_and_layout(client, tmp_path, shape):
    array = sample(shape, "int32")
    members = [laid_out(a, *layout) for a, layout in zip(array, itertools.cycle(LAYOUTS[::-1]))]
    source = save_all(tmp_path / "in", members)
    check(client, tmp_path, source, array, VIEWS, chunk=array.nbytes // 25)


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3])
def test_concat_of_any_lengths(client, tmp_path, axis):
    array = sample((23, 23, 23), "int32")
    members = np.split(array, [0, 1, 8, 8, 8, 10, 23], axis)
    source = {"path": save_all(tmp_path / "in", members), "concat": axis}
    check(client, tmp_path, source, array, VIEWS, chunk="4KiB")


@pytest.mark.parametrize("shape", [(1, 4), (5,), (3, 0, 2)], ids=str)
def test_one_member_scalars_and_empty_members(client, tmp_path, shape):
    array = sample(shape)
    check(client, tmp_path, save_all(tmp_path / "in", array), array)


def test_natural_order_in_folders_and_names(client, tmp_path):
    names = ["s.npy", "s0.npy", "s01.npy", "s1.npy", "s2.npy", "s009.npy", "s10.npy"]
    names += ["s10_2.npy", "s10_11.npy", f"s{2**70}.npy", f"s{10**22}.npy", "sa.npy", "sé.npy"]
    paths = [tmp_path / run / name for run in ("run 2", "run 2b", "run 10") for name in names]
    for number, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        np.save(path, number)
    (tmp_path / "run notes").write_text("no folder")
    check(client, tmp_path, tmp_path / "run*/s*.npy", np.arange(len(paths)))


def test_wildcards(client, tmp_path):
    folder = tmp_path / "in"
    save_all(folder, np.arange(12), "{}.npy")
    np.save(folder / "é.npy", 99)
    for hidden in ("._1.npy", ".headrace-1.npy"):
        (folder / hidden).write_text("not an array")
    for pattern, expected in {
        "in/*": [*range(12), 99],
        "in/?.npy/": [*range(10), 99],
        "in/[2-4].npy": [2, 3, 4],
        "in/1[!0].npy": [11],
        "i?/3.npy": [3],
        "i*/../in//1*.npy": [1, 10, 11],
    }.items():
        check(client, tmp_path, f"{tmp_path}/{pattern}", np.array(expected))


def test_what_exists_as_it_is_spelled_is_no_glob(client, tmp_path):
    for folder, start in (("run[1]", 10), ("run1", 20)):
        save_all(tmp_path / folder, [start, start + 1], "a{}.npy")
    np.save(tmp_path / "run[1]/a[0].npy", 30)
    check(client, tmp_path, tmp_path / "run[1]/a0.npy", np.array(10))
    check(client, tmp_path, tmp_path / "run[1]/a[0].npy", np.array(30))
    check(client, tmp_path, tmp_path / "run[1]/a?.npy", np.array([10, 11]))
    assert "No such file" in refusal(client, tmp_path / "run[1]/a2.npy")


def test_colons_in_a_folder_begin_no_name(client, tmp_path):
    (tmp_path / "a").mkdir()
    check(client, tmp_path, save_all(tmp_path / "a::b", [1, 2]), np.array([1, 2]))


def test_tiles_do_not_open_every_file_for_a_few_bytes(client, tmp_path):
    for number in range(200):
        with (tmp_path / f"{number}.raw").open("wb") as sparse:
            sparse.truncate(1 << 20)
    source = {"path": tmp_path / "*.raw", "dtype": "uint8", "shape": [1024, 1024]}
    job = {"inputs": {"x": source}, "compute": {"y": "sort(x, axis=0)"}}
    job |= {"outputs": {"y": tmp_path / "y.npy"}, "options": {"chunk": "1MiB"}}
    tile = client.call("plan", job=job)["passes"][0]["tile"]
    assert tile[-2] * tile[-1] >= 64 << 10


def test_a_list_keeps_its_order_and_may_hold_globs(client, tmp_path):
    array = sample((12, 3))
    folder = save_all(tmp_path / "in", array, "{}.npy").parent
    paths = [folder / "7.npy", folder / "1*.npy", folder / "7.npy"]
    check(client, tmp_path, paths, array[[7, 1, 10, 11, 7]])
    check(client, tmp_path, {"path": paths, "concat": 0}, array[[7, 1, 10, 11, 7]].ravel())
    check(client, tmp_path, paths[:1], array[[7]])
    check(client, tmp_path, {"path": paths[0], "concat": 0}, array[7])


def test_raw_members_share_the_keys(client, tmp_path):
    array = sample((10, 4), "int16")
    for number, part in enumerate(np.split(array, [3, 3, 4])):
        (tmp_path / f"{number}.RAW").write_bytes(b"head" + part.astype(">i2").tobytes())
    keys = {"dtype": ">i2", "shape": [-1, 4], "offset": 4, "concat": 0}
    check(client, tmp_path, {"path": tmp_path / "*.RAW", **keys}, array)


def test_the_first_member_that_does_not_fit_is_named(client, tmp_path):
    source = save_all(tmp_path, [np.zeros((2, 3), "f4")] * 60 + [np.zeros((2, 4), "f4")] * 60)
    for joined in (source, {"path": source, "concat": 0}):
        message = refusal(client, joined)
        assert "part60.npy has the shape (2, 4)" in message
        assert "part0.npy, has (2, 3)" in message
    assert "no such axis" in refusal(client, {"path": source, "concat": -3})
    for bytes_, cause in [
        (npy_bytes(np.zeros((2, 3), "f8")), "has the dtype float64"),
        (npy_bytes(np.zeros(2, "f4")), "has the shape (2,)"),
        (npy_bytes(np.zeros((2, 3), "f4"))[:-1], "is truncated"),
    ]:
        (tmp_path / "part7.npy").write_bytes(bytes_)
        assert f"part7.npy {cause}" in refusal(client, {"path": source, "concat": 1})


def test_other_refusals(client, tmp_path):
    source = save_all(tmp_path / "in", np.zeros((2,) + (1,) * 7))
    assert f"no file matches {tmp_path}/in/*.tif" in refusal(client, tmp_path / "in/*.tif")
    assert "no file matches" in refusal(client, [source, tmp_path / "gone/*.npy"])
    assert "gone.npy" in refusal(client, [source, tmp_path / "gone.npy"])
    assert "single array" in refusal(client, f"{source}::x")
    assert "9 dimensions" in refusal(client, save_all(tmp_path / "deep", [np.zeros((1,) * 8)]))
    os.mkfifo(tmp_path / "in/part2.npy")
    assert "FIFO" in refusal(client, source)


def test_a_glob_stays_within_the_roots(tmp_path):
    root = tmp_path / "job[1]/root"
    source = save_all(root / "in", [1, 2])
    save_all(tmp_path / "private", [3])
    with Daemon(tmp_path, roots=[root]) as daemon, daemon.connect() as client:
        check(client, root, source, np.array([1, 2]))
        assert "outside" in refusal(client, tmp_path / "private/*.npy")
        assert "outside" in refusal(client, tmp_path / "*/part0.npy")
        (root / "link").symlink_to(tmp_path / "private")
        assert "outside" in refusal(client, root / "l*/part*.npy")
        (root / "in/part2.npy").symlink_to(tmp_path / "private/part0.npy")
        assert "outside" in refusal(client, source)


def test_a_job_may_not_write_a_member(client, tmp_path):
    source = save_all(tmp_path, sample((3, 2)))
    for target in ("part1.npy", "part{}.npy"):
        job = {"inputs": {"x": source}, "outputs": {"x": tmp_path / target}}
        with pytest.raises(RpcError, match="the job reads it"):
            client.run({**job, "options": {"overwrite": True}})


def test_the_command_line(tmp_path):
    array = sample((3, 2, 4), "uint8")
    folder = save_all(tmp_path / "größe [*]", array).parent
    described = headrace("info", "part*.npy", "--json", cwd=folder).json
    assert (described["shape"], described["counts"]) == ([3, 2, 4], {"files": 3})
    headrace("eval", "x + 1", "x=part*.npy", "-o", "out/s_{:02}.npy", cwd=folder)
    np.testing.assert_array_equal(np.load(folder / "out/s_02.npy"), array[2] + 1, strict=True)


def peak_bytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) << 10


def test_twenty_thousand_files_out_and_in(tmp_path):
    array = sample((20_000, 4, 8), "uint16")
    np.save(tmp_path / "x.npy", array)
    with Daemon(tmp_path) as daemon, daemon.connect() as client:
        resource.prlimit(daemon.worker_pid, resource.RLIMIT_NOFILE, (256, 256))
        evaluate(client, tmp_path, tmp_path / "x.npy")
        before = peak_bytes(daemon.worker_pid)
        job = {"inputs": {"x": tmp_path / "x.npy"}, "outputs": {"x": tmp_path / "s/{}.npy"}}
        assert client.run(job)["state"] == "succeeded"
        assert len(list((tmp_path / "s").iterdir())) == len(array)
        check(client, tmp_path, tmp_path / "s/*.npy", array)
        assert peak_bytes(daemon.worker_pid) - before < 64 << 20
