"""Every transfer path gives the same bits, and the report says which ran."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import zarr

from harness import DEVICE, RpcError, eventually, headrace

PATHS = ("registered", "mixed", "mapped", "cufile")
SHAPE = (9, 301, 257)
BYTES = 4 * np.prod(SHAPE)


def sample(seed=0):
    return np.random.default_rng(seed).standard_normal(SHAPE, dtype=np.float32)


@pytest.fixture(scope="module")
def inputs(daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("transfer")
    np.save(folder / "x.npy", sample())
    np.save(folder / "y.npy", sample(1))
    np.save(folder / "fortran.npy", np.asfortranarray(sample(2)))
    np.save(folder / "swapped.npy", sample(3).astype(">f4"))
    (folder / "odd.raw").write_bytes(b"abc" + sample(4).tobytes())
    (folder / "flags.raw").write_bytes(bytes(range(256)) * 999)
    packed = {"path": folder / "packed.zarr", "chunks": [2, 100, 100], "compressor": "zstd"}
    daemon.run({"inputs": {"y": folder / "y.npy"}, "outputs": {"y": packed}})
    return {
        **{name: folder / f"{name}.npy" for name in ("x", "y", "fortran", "swapped")},
        "odd": {"path": folder / "odd.raw", "dtype": "float32", "shape": SHAPE, "offset": 3},
        "flags": {"path": folder / "flags.raw", "dtype": "bool", "shape": [-1]},
        "packed": folder / "packed.zarr",
    }


@pytest.fixture
def run(client, inputs, tmp_path):
    """Gives the bytes of an expression's result, and the report."""

    def evaluate(expression, **options):
        report = client.run(
            {
                "inputs": inputs,
                "compute": {"r": expression},
                "outputs": {"r": tmp_path / "r.npy"},
                "options": {"overwrite": True, "chunk": "256KiB", **options},
            }
        )
        assert report["state"] == "succeeded", report["error"]
        return np.load(tmp_path / "r.npy").tobytes(), report

    return evaluate


def skip_without_cufile(report):
    for warning in report["warnings"]:
        lacks_udev = "/run/udev" in warning and not Path("/run/udev/data").is_dir()
        if lacks_udev or "cuFile needs a GPU" in warning or "it needs libcufile" in warning:
            pytest.skip(warning)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    "expression",
    [
        "sin(x) * y + x[0, 0]",
        "x[::-1, 1::2, ::3] * 2",
        "x.ravel() - gaussian_filter(y.ravel(), 1)",
        "fortran + x",
        "swapped + odd",
        "flags.view(uint8) + 1",
        "packed * x",
        "x.std(axis=0)",
        "x - x.mean()",
        "gaussian_filter(x, 1, mode='wrap')",
        "x[0] @ y[1].T",
    ],
)
def test_every_path_gives_the_bits_of_staged(run, path, expression):
    expected, staged = run(expression, transfer="staged")
    result, report = run(expression, transfer=path)
    assert result == expected
    assert list(staged["transfer"]) == ["staged"]
    assert sum(report["transfer"].values()) == staged["transfer"]["staged"]


@pytest.mark.parametrize("buffers", [1, 3])
@pytest.mark.parametrize("path", ["registered", "mapped", "cufile"])
def test_the_report_says_what_each_path_moved(run, path, buffers):
    result, report = run("x.ravel() + odd.ravel()", transfer=path, buffers=buffers)
    assert result == (sample() + sample(4)).tobytes()
    skip_without_cufile(report)
    assert report["warnings"] == []
    expected = {
        "registered": [{"staged": BYTES, "registered": 2 * BYTES}],
        "mapped": [{"mapped": 3 * BYTES}],
        "cufile": [{"staged": BYTES, f"cufile_{mode}": 2 * BYTES} for mode in ("direct", "compat")],
    }
    assert report["transfer"] in expected[path]


@pytest.mark.parametrize("buffers", [1, 3])
def test_mixed_registers_some_of_the_inputs_and_stages_the_rest(run, buffers):
    options = {"transfer": "mixed", "buffers": buffers, "io_threads": 2, "chunk": "64KiB"}
    result, report = run("x.ravel() + odd.ravel()", **options)
    assert result == (sample() + sample(4)).tobytes()
    assert report["warnings"] == []
    assert 0 < report["transfer"]["registered"] < 2 * BYTES
    assert sum(report["transfer"].values()) == 3 * BYTES


@pytest.mark.parametrize(
    ("path", "expression"),
    [
        ("registered", "packed + swapped"),
        ("registered", "x[..., ::2] + 1"),
        ("registered", "x[:, :40] + 1"),
        ("mixed", "packed + swapped"),
        ("cufile", "packed + swapped"),
        ("mapped", "packed + x"),
        ("mapped", "x.sum(axis=0)"),
        ("auto", "x + y"),
    ],
)
def test_what_a_path_cannot_move_is_staged_without_a_warning(run, path, expression):
    _, report = run(expression, transfer=path)
    assert list(report["transfer"]) == ["staged"]
    assert report["warnings"] == []


@pytest.mark.skipif(DEVICE != "cpu", reason="a GPU may have cuFile")
def test_a_path_that_the_system_refuses_gives_a_warning(run):
    _, report = run("x + y", transfer="cufile")
    assert report["transfer"] == {"staged": 3 * BYTES}
    assert report["warnings"] == ["the transfer 'cufile' gave way to 'staged': cuFile needs a GPU"]


@pytest.mark.parametrize("path", ["registered", "mapped"])
def test_what_a_path_pins_is_within_the_host_budget(inputs, tmp_path, path):
    def report_within(budget):
        return headrace(
            *("eval", "x + 1", f"x={inputs['x']}", "-o", tmp_path / "r.npy", "--overwrite"),
            *("--transfer", path, "--host-memory", budget, "--chunk", "512KiB", "--json"),
        ).json

    ample, tight = report_within(16 << 20), report_within(1 << 20)
    assert path in ample["transfer"]
    assert ample["peak_host_bytes"] <= 16 << 20
    assert tight["peak_host_bytes"] <= 1 << 20
    if path == "mapped":
        assert "--host-memory has no room" in tight["warnings"][0]
    assert np.array_equal(np.load(tmp_path / "r.npy"), sample() + 1)


@pytest.mark.parametrize(
    ("compressor", "buffers", "is_fetched"),
    [("none", 3, True), ("none", 1, False), ("zstd", 3, False)],
)
def test_a_writer_fetches_plain_chunks_one_at_a_time(tmp_path, compressor, buffers, is_fetched):
    x = np.random.default_rng(0).integers(1 << 16, size=(250, 500, 500), dtype=np.uint16)
    np.save(tmp_path / "x.npy", x)
    output = {"path": "y.zarr", "compressor": compressor, "chunks": [32, 64, 256]}
    job = {"inputs": {"x": "x.npy"}, "compute": {"y": "~x"}, "outputs": {"y": output}}
    flags = ["--chunk", "16MiB", "--io-threads", 2, "--buffers", buffers, "--trace", "trace.json"]
    report = headrace("run", "-", *flags, "--json", stdin=json.dumps(job), cwd=tmp_path).json

    assert np.array_equal(zarr.open_array(tmp_path / "y.zarr")[:], ~x)
    assert report["stages"]["d2h"]["bytes"] == report["stages"]["write"]["bytes"] >= x.nbytes
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    crossings = [each["args"]["bytes"] for each in events if each["name"] == "d2h"]
    assert (max(crossings) <= 1 << 20) == is_fetched


def test_no_page_stays_mapped_after_a_job(daemon, run, inputs):
    run("x + y", transfer="registered")
    maps = Path(f"/proc/{daemon.worker_pid}/maps")
    eventually(lambda: str(inputs["x"]) not in maps.read_text())


@pytest.mark.parametrize("path", PATHS)
def test_an_input_that_is_cut_short_fails_that_job_only(daemon, client, run, tmp_path, path):
    np.lib.format.open_memmap(tmp_path / "long.npy", "w+", np.float32, (64, 1 << 18))
    os.mkfifo(tmp_path / "hold")
    worker = daemon.worker_pid
    job = {
        "inputs": {"x": tmp_path / "long.npy"},
        "compute": {"y": "x + 1"},
        "outputs": {"y": tmp_path / "hold"},
        "options": {"transfer": path, "chunk": "256KiB"},
    }
    job_id = client.call("submit", job=job)["id"]
    with (tmp_path / "hold").open("rb", buffering=0) as pipe:
        assert pipe.read(1)
        os.truncate(tmp_path / "long.npy", 100)
        assert len(pipe.readall()) < 64 << 20
    error = client.call("wait", id=job_id)["error"]
    assert error["kind"] == "input"
    assert "changed while the job ran" in error["message"]
    assert run("x + y", transfer=path)[0] == (sample() + sample(1)).tobytes()
    assert daemon.worker_pid == worker


@pytest.mark.parametrize("block_size", [32, 64, 128, 256, 1024])
def test_the_size_of_a_block_changes_no_map_and_no_exact_sum(run, block_size):
    for expression in ("sin(x) * y", "tan(complex128(x) + 1j)"):
        assert run(expression, block_size=block_size)[0] == run(expression)[0]
    for axis in (None, 0, 1, 2):
        result, _ = run(f"int32(x * 100).sum(axis={axis})", block_size=block_size)
        assert result == (sample() * 100).astype(np.int32).sum(axis=axis).tobytes()


def test_a_job_may_lower_the_threads_but_not_raise_them(run):
    expected, _ = run("x + y")
    assert run("x + y", io_threads=1)[1]["warnings"] == []
    result, report = run("x + y", io_threads=64)
    assert result == expected
    assert "64 I/O threads were asked for" in report["warnings"][0]


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("transfer", "dma", "registered"),
        ("io_threads", 0, "from 1 to 64"),
        ("block_size", 96, "a power of two"),
        ("block_size", 2048, "from 32 to 1024"),
    ],
)
def test_a_bad_setting_is_refused(run, option, value, message):
    with pytest.raises(RpcError, match=f"{option}.*{message}"):
        run("x + y", **{option: value})
