"""Standard streams and FIFOs: what flows when, and what a stall or a closed end does."""

import io
import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import PATIENCE_SECONDS, Daemon, RpcError, children_of, command, eventually, headrace

STDIN = "x={path: /dev/stdin, dtype: int32, shape: [-1, 4]}"


def start(*arguments, **streams):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command(*arguments), **{**pipes, **streams})


def send(process, data):
    process.stdin.write(data)
    process.stdin.flush()


def test_results_flow_out_as_frames_arrive(tmp_path):
    job = {
        "inputs": {"x": {"path": "/dev/stdin", "dtype": "int32", "shape": [-1, 4]}},
        "compute": {"y": "x * 2", "total": "x.sum()"},
        "outputs": {"y": "/dev/stdout", "total": "-"},
    }
    (tmp_path / "job.json").write_text(json.dumps(job))
    x = np.arange(20, dtype=np.int32).reshape(5, 4)
    with start("run", tmp_path / "job.json", "--json") as process:
        for frame in x:
            send(process, frame.tobytes())
            assert process.stdout.read(16) == (frame * 2).tobytes()
        rest, errors = process.communicate(b"12345", PATIENCE_SECONDS)
    assert (process.returncode, rest) == (0, b"")
    report = json.loads(errors[errors.index(b"{") :])
    assert (report["values"], report["progress"]) == ({"total": 190}, None)
    assert "5 of 16 bytes" in report["warnings"][0]


@pytest.mark.parametrize(
    ("expression", "needed", "first"),
    [
        ("maximum_filter(x, (3, 1))", 2, [4, 5, 6, 7]),
        ("x[1:].reshape(-1, 3, 4).max(axis=1)", 4, [12, 13, 14, 15]),
        ("x[::5]", 1, [0, 1, 2, 3]),
    ],
)
def test_a_result_waits_only_for_its_own_frames(expression, needed, first):
    with start("eval", expression, STDIN, "-o", "/dev/stdout") as process:
        send(process, np.arange(4 * needed, dtype=np.int32).tobytes())
        assert np.frombuffer(process.stdout.read(16), np.int32).tolist() == first
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == 130


def test_a_job_that_needs_only_the_first_frames_ends_there():
    with start("eval", "x[:2].sum()", STDIN) as process:
        send(process, np.arange(12, dtype=np.int32).tobytes())
        assert process.stdout.read().strip() == b"28"
        assert process.wait(PATIENCE_SECONDS) == 0


def test_memory_stays_constant():
    def resident(pid):
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) * 1024

    block = np.ones((2**18, 4), np.int32).tobytes()
    with start("eval", "(x + 1).reshape(-1, 4096, 4).max(axis=1).sum()", STDIN) as process:
        sizes = []
        for blocks in (16, 64):
            for _ in range(blocks):
                send(process, block)
            (worker,) = children_of(process.pid)
            sizes.append(resident(worker))
        printed, _ = process.communicate(timeout=PATIENCE_SECONDS)
    assert int(printed) == 80 * 64 * 4 * 2
    assert sizes[1] - sizes[0] < 8 * len(block)


def test_the_standard_streams_may_be_files(tmp_path):
    x = np.arange(4000, dtype=np.int32)
    (tmp_path / "in").write_bytes(x.tobytes())
    (tmp_path / "out").write_bytes(b"kept")
    with (tmp_path / "in").open("rb") as source, (tmp_path / "out").open("ab") as sink:
        process = start("eval", "-o", "/dev/stdout", "x + 1", STDIN, stdin=source, stdout=sink)
        process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 0
    assert (tmp_path / "out").read_bytes() == b"kept" + (x + 1).tobytes()


@pytest.mark.parametrize("ending", ["closed", "interrupted"])
def test_a_reader_that_goes_or_stalls(ending):
    with start("eval", "arange(10**8)", "-o", "/dev/stdout") as process:
        assert process.stdout.read(16) == np.arange(2).tobytes()
        if ending == "closed":
            process.stdout.close()
            assert b"broken pipe" in process.stderr.read()
        else:
            process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == (1 if ending == "closed" else 130)


def test_standard_input_cannot_be_both_job_and_data():
    job = {"inputs": {"x": {"path": "/dev/stdin", "dtype": "u1"}}, "outputs": {"x": "-"}}
    assert "both" in headrace("run", "-", stdin=json.dumps(job), status=2).stderr


@pytest.mark.parametrize(
    ("expression", "keys", "in_order"),
    [
        ("x * 2", {}, True),
        ("x - x.max()", {"byte_order": "big"}, True),
        ("x[::-1] + 1", {"format": "npy"}, True),
        ("x + 1", {"format": "npy", "order": "F", "byte_order": "big"}, None),
        ("x.max(axis=0)", {"format": "npy"}, None),
        ("x.max()", {}, False),
        ("x[:0]", {"format": "npy"}, None),
    ],
)
def test_a_finite_job_writes_a_fifo(client, tmp_path, expression, keys, in_order):
    x = np.random.default_rng(0).integers(0, 10**6, (700, 900), np.int32)
    np.save(tmp_path / "x.npy", x)
    os.mkfifo(tmp_path / "y")
    job = {
        "inputs": {"x": tmp_path / "x.npy"},
        "compute": {"y": expression, "total": "x.sum()"},
        "outputs": {"y": {"path": tmp_path / "y", **keys}, "total": "-"},
        "options": {"chunk": "32KiB"},
    }
    wanted = np.asarray(eval(expression))
    if in_order is not None:
        assert (client.call("plan", job=job)["scratch_bytes"] < wanted.nbytes) == in_order
    submitted = client.call("submit", job=job)
    data = (tmp_path / "y").read_bytes()
    assert client.call("wait", id=submitted["id"])["values"] == {"total": x.sum()}
    if "format" in keys:
        np.testing.assert_array_equal(np.load(io.BytesIO(data)), wanted, strict="order" not in keys)
    else:
        assert data == wanted.astype(">i4" if keys else "<i4").tobytes()


def fifo_job(folder, name, expression="x + 1", **keys):
    for end in ("in", "out"):
        os.mkfifo(folder / f"{name}.{end}")
    return {
        "inputs": {"x": {"path": folder / f"{name}.in", "dtype": "uint8", "shape": [-1, 4]}},
        "compute": {"y": expression},
        "outputs": {"y": {"path": folder / f"{name}.out", **keys}},
    }


def test_stalled_pipes_hold_up_no_other_job(tmp_path):
    large = {"compute": {"y": "(arange(10**7) % 3).sum()"}, "outputs": {"y": "-"}}
    with Daemon(tmp_path, "--device-memory", "8MiB") as daemon, daemon.connect() as client:
        ids = [client.call("submit", job=fifo_job(tmp_path, f"p{i}"))["id"] for i in range(20)]
        with (tmp_path / "p0.out").open("rb") as out, (tmp_path / "p0.in").open("wb", 0) as into:
            into.write(bytes(6))
            assert out.read(4) == b"\1\1\1\1"
            assert client.run(large)["values"] == {"y": 9999999}
            eventually(lambda: client.call("status", id=ids[-1])["passes"] == 1)
            assert client.call("status", id=ids[0])["state"] == "running"
            client.call("cancel", id=ids[1])
            assert client.call("wait", id=ids[1])["state"] == "cancelled"
            into.write(b"\5\5")
            into.close()
            assert out.read() == b"\1\1\6\6"
        assert client.call("wait", id=ids[0])["outputs"]["y"]["shape"] == [2, 4]


def test_stalled_pipes_leave_room_for_large_chunks(tmp_path):
    values = np.arange(5 << 18, dtype="f4")  # its blocks need most of the memory for chunks
    np.save(tmp_path / "x.npy", values)
    with Daemon(tmp_path) as daemon, daemon.connect() as client:
        for number in range(30):
            stalled = client.call("submit", job=fifo_job(tmp_path, f"p{number}"))["id"]
            eventually(lambda job=stalled: client.call("status", id=job)["passes"])
        store = {"path": tmp_path / "y.zarr", "chunks": [len(values)]}
        job = {"inputs": {"x": tmp_path / "x.npy"}, "outputs": {"x": store}}
        report = client.run(job)
    assert report["error"] is None
    assert report["peak_host_bytes"] > 4 * values.nbytes


def test_progress_is_null_even_in_the_queue(tmp_path):
    (tmp_path / "config.yaml").write_text("max_running_jobs: 1")
    long = {"compute": {"y": "(arange(10**13) % 3).sum()"}, "outputs": {"y": "-"}}
    with (
        Daemon(tmp_path, "--config", tmp_path / "config.yaml") as daemon,
        daemon.connect() as client,
    ):
        client.call("submit", job=long)
        report = client.call("status", **client.call("submit", job=fifo_job(tmp_path, "p")))
    assert (report["state"], report["progress"]) == ("queued", None)


def test_a_plan_leaves_a_fifo_unopened(client, tmp_path):
    job = fifo_job(tmp_path, "p")
    reader = os.open(tmp_path / "p.in", os.O_RDONLY | os.O_NONBLOCK)
    (tmp_path / "p.in").write_bytes(b"abcd")
    assert client.call("plan", job=job)["arrays"]["y"]["shape"] == [-1, 4]
    assert os.read(reader, 9) == b"abcd"
    os.close(reader)


@pytest.mark.parametrize(
    ("expression", "keys", "reason"),
    [
        ("x.T", {}, "not the outermost"),
        ("x", {"format": "npy"}, "needs the length"),
        ("x", {"format": "zarr"}, "raw binary or .npy"),
    ],
)
def test_what_a_pipe_cannot_take(client, tmp_path, expression, keys, reason):
    with pytest.raises(RpcError, match=reason):
        client.call("submit", job=fifo_job(tmp_path, "p", expression, **keys))


@pytest.mark.parametrize(
    ("section", "name", "path"),
    [
        ("inputs", "x", "/dev/stdin"),
        ("inputs", "x", "/dev/fd/0"),
        ("outputs", "y", "/dev/stdout"),
        ("outputs", "y", "/proc/self/fd/1"),
    ],
)
def test_the_daemon_refuses_the_standard_streams(client, tmp_path, section, name, path):
    job = fifo_job(tmp_path, "p")
    job[section][name]["path"] = path
    with pytest.raises(RpcError, match="only in `headrace run`"):
        client.call("submit", job=job)
