"""What jobs leave in the page cache. A sparse file stands for one that is larger than memory."""

import ctypes
import mmap
import os
import subprocess

import numpy as np
import pytest

from harness import Daemon

MIB = 1 << 20
MEMORY = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE
ROWS, COLUMNS = 200, 65_537  # of real data: 50 MiB, in rows that suit no page
DATA_BYTES = 4 * ROWS * COLUMNS


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("disk")
    kind = subprocess.check_output(["stat", "--file-system", "--format=%T", path], text=True)
    if kind.strip() in ("tmpfs", "zfs"):
        pytest.skip("the temporary folder does not use the page cache as a disk does")
    return path


@pytest.fixture(scope="module")
def daemon(folder):
    with Daemon(folder) as running:
        yield running


@pytest.fixture(scope="module")
def data():
    return np.random.default_rng(0).integers(1 << 20, size=(ROWS, COLUMNS), dtype=np.int32)


def cached_pages(path, length):
    with path.open("rb") as file, mmap.mmap(file.fileno(), length, prot=mmap.PROT_READ) as view:
        states = np.zeros(-(-length // mmap.PAGESIZE), np.uint8)
        address = np.frombuffer(view, np.uint8).ctypes.data
        arguments = ctypes.c_void_p(address), ctypes.c_size_t(length), states.ctypes
        assert ctypes.CDLL(None).mincore(*arguments) == 0
    return states & 1


def save_cold(path, data, dtype="<i4", huge=True):
    """With `huge`, rows of zeros follow the data, to twice the size of memory."""
    rows = 2 * MEMORY // (4 * COLUMNS) if huge else ROWS
    with path.open("wb") as file:
        header = {"descr": dtype, "fortran_order": False, "shape": (rows, COLUMNS)}
        np.lib.format.write_array_header_1_0(file, header)
        end = file.tell() + 4 * rows * COLUMNS
        file.write(data.astype(dtype))
        file.truncate(end)
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    assert not cached_pages(path, DATA_BYTES).any()
    return path


def warm(path, start, length):
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        assert len(os.pread(file.fileno(), length, start)) == length


def evaluate(daemon, expression, x):
    result = x.with_name("result.npy")
    job = {"inputs": {"x": x}, "compute": {"y": expression}, "outputs": {"y": result}}
    report = daemon.run({**job, "options": {"overwrite": True}})
    assert report["state"] == "succeeded", report
    return np.load(result)


@pytest.mark.parametrize("dtype", ["<i4", ">i4"])
@pytest.mark.parametrize(
    "expression",
    [
        f"x[:{ROWS}]",
        f"x[:{ROWS}].T",
        f"x[:{ROWS}, 5]",
        f"x[:{ROWS}:3, 1000:30000:7]",
        f"x[{ROWS - 1}::-1].sum(axis=1)",
    ],
)
def test_a_cold_input_larger_than_memory_is_read_and_not_kept(
    daemon, folder, data, expression, dtype
):
    path = save_cold(folder / "huge.npy", data, dtype)
    np.testing.assert_array_equal(evaluate(daemon, expression, path), eval(expression, {"x": data}))
    assert cached_pages(path, 4 * DATA_BYTES).sum() * mmap.PAGESIZE < DATA_BYTES / 50


def test_holes_are_not_kept_either(daemon, folder, data):
    path = save_cold(folder / "huge.npy", data)
    assert evaluate(daemon, f"x[:{10 * ROWS}].max()", path) == data.max()
    assert cached_pages(path, 12 * DATA_BYTES).sum() * mmap.PAGESIZE < DATA_BYTES / 10


def test_what_was_cached_of_a_huge_input_stays(daemon, folder, data):
    path = save_cold(folder / "huge.npy", data)
    for start, length in ((3 * MIB + 8192, 40_960), (10 * MIB, 13 * MIB), (40 * MIB, 4096)):
        warm(path, start, length)
    before = cached_pages(path, DATA_BYTES)
    assert evaluate(daemon, f"x[:{ROWS}].sum()", path) == data.sum()
    after = cached_pages(path, DATA_BYTES)
    assert before.any()
    assert (after >= before).all()
    assert (after > before).mean() < 0.02


def test_a_modest_cold_input_is_left_cached(folder, data):
    path = save_cold(folder / "modest.npy", data, huge=False)
    (folder / "fresh").mkdir()
    with Daemon(folder / "fresh", roots=[folder]) as fresh:
        assert evaluate(fresh, "x.sum()", path) == data.sum()
    assert cached_pages(path, DATA_BYTES).all()


def test_an_output_written_in_short_runs_is_right(daemon, folder, data):
    path = save_cold(folder / "modest.npy", data, huge=False)
    output = {"path": folder / "columns.npy", "order": "F", "byte_order": "big"}
    report = daemon.run(
        {"inputs": {"x": path}, "outputs": {"x": output}, "options": {"chunk": MIB}}
    )
    assert report["state"] == "succeeded", report
    np.testing.assert_array_equal(np.load(output["path"]), data)
