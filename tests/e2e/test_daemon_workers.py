"""Workers that hang, are poisoned, sleep or are orphaned."""

import fcntl
import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from harness import Daemon, RpcError, eventually, is_alive
from sample_jobs import data, doubling_job, endless_job, start
from tokens import admit
from wayward import asking, calls, restarts


def test_a_stopped_worker_is_replaced(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path, config={"worker_timeout": 5}) as daemon, daemon.connect() as client:
        job_id = start(client, endless_job(files))
        stopped = daemon.worker_pid
        os.kill(stopped, signal.SIGSTOP)
        eventually(lambda: restarts(daemon))
        assert not is_alive(stopped)
        assert "was silent" in daemon.log_text
        eventually(lambda: client.call("status", id=job_id)["attempts"] == 2)
        assert client.call("cancel", id=job_id)["state"] == "cancelled"
        assert client.run(doubling_job(files))["state"] == "succeeded"


def test_a_job_may_wait_on_a_pipe_for_longer_than_the_timeout(tmp_path: Path, files: Path) -> None:
    os.mkfifo(files / "fifo")
    job = {
        "inputs": {"x": {"path": str(files / "fifo"), "dtype": "uint8"}},
        "compute": {"total": "x.sum()"},
        "outputs": {"total": "-"},
        "options": {"timeout": 5},
    }
    config = {"worker_timeout": 3, "worker_idle_timeout": 1}
    with Daemon(tmp_path, config=config) as daemon:
        assert daemon.run(job)["error"]["kind"] == "timeout"
        assert "no progress" not in daemon.log_text


@pytest.mark.parametrize(("fault", "cause"), [("poison", "illegal"), ("stall", "worker_timeout")])
def test_a_job_that_ruins_workers_fails_with_the_cause(
    fault: str, cause: str, tmp_path: Path, files: Path, wayward: Path
) -> None:
    job = asking(fault, doubling_job(files) if fault == "poison" else endless_job(files))
    with Daemon(tmp_path, config={"max_attempts": 2}, programs=wayward) as daemon:
        error = daemon.run(job)["error"]
        assert error["kind"] == "device"
        assert cause in error["message"]
        assert daemon.run(doubling_job(files, "z.npy"))["state"] == "succeeded"
        assert restarts(daemon) == 2
    first, *replacements = calls(wayward, "start")
    assert {call["device_memory"] for call in replacements} == {first["device_memory"]}


def test_a_worker_that_hangs_as_a_job_starts_is_replaced(
    tmp_path: Path, files: Path, wayward: Path
) -> None:
    config = {"worker_timeout": 10, "max_attempts": 1}
    with Daemon(tmp_path, config=config, programs=wayward) as daemon:
        error = daemon.run(asking("hang_at_prepare", doubling_job(files)))["error"]
        assert error["kind"] == "device"
        assert "did not read a job's files within worker_timeout" in error["message"]
        assert daemon.run(doubling_job(files))["state"] == "succeeded"
        assert restarts(daemon) == 1


def test_a_cancel_that_is_ignored_replaces_the_worker(
    tmp_path: Path, files: Path, wayward: Path
) -> None:
    daemon = Daemon(tmp_path, config={"worker_timeout": 4}, programs=wayward)
    with daemon, daemon.connect() as client:
        job_id = start(client, asking("ignore_cancel", endless_job(files)))
        assert client.call("cancel", id=job_id)["state"] == "cancelled"
        assert "did not stop when asked" in daemon.log_text


def test_a_cancel_waits_for_the_sync_between_two_passes(
    tmp_path: Path, files: Path, wayward: Path
) -> None:
    job = {**doubling_job(files), "compute": {"y": "x - x.mean()", "peak": "y.max()"}}
    job["options"] = {"chunk": "64KiB"}
    daemon = Daemon(tmp_path, config={"worker_timeout": 4}, programs=wayward)
    with daemon, daemon.connect() as client:
        job_id = client.call("submit", job=asking("slow_finish", job))["id"]
        eventually(lambda: calls(wayward, "finish"))
        report = client.call("cancel", id=job_id)
        assert report["state"] == "cancelled"
        assert report["passes"] > 1
        assert "did not stop when asked" not in daemon.log_text


def test_a_job_that_crashes_its_check_is_refused_and_others_are_not(
    tmp_path: Path, files: Path, wayward: Path
) -> None:
    with Daemon(tmp_path, programs=wayward) as daemon, daemon.connect() as client:
        bad = client.send("submit", job=asking("crash_at_plan", doubling_job(files, "bad.npy")))
        good = [client.send("submit", job=doubling_job(files, f"{n}.npy")) for n in range(3)]
        with pytest.raises(RpcError, match="signal 9"):
            client.result(bad)
        for call in good:
            assert client.call("wait", id=client.result(call)["id"])["state"] == "succeeded"
        assert restarts(daemon) == 1


def test_a_client_that_insists_on_such_a_job_harms_the_others_only_once(
    tmp_path: Path, files: Path, wayward: Path
) -> None:
    bad = asking("crash_at_plan", doubling_job(files, "bad.npy"))
    with Daemon(tmp_path, programs=wayward) as daemon, admit(daemon, "ada") as ada:
        for method in ("submit", "submit", "plan"):
            with pytest.raises(RpcError, match="signal 9"):
                ada.call(method, job=bad)
        assert ada.run(doubling_job(files))["state"] == "succeeded"
        assert daemon.run(doubling_job(files, "z.npy"))["state"] == "succeeded"
        assert restarts(daemon) == 1
    assert calls(wayward, "plan")[-1]["pid"] == calls(wayward, "prepare")[-1]["pid"]


def test_a_job_waits_for_a_worker_that_is_slow_to_die(tmp_path: Path, files: Path) -> None:
    """As one is that was killed in a long sync, which keeps its lock on the journal."""
    with Daemon(tmp_path) as daemon:
        with daemon.connect() as client:
            job_id = start(client, endless_job(files))
        daemon.stop()
        with (files / f".headrace-{job_id}.journal").open("a") as journal:
            fcntl.flock(journal, fcntl.LOCK_SH)
            daemon.restart()
            time.sleep(6)  # past the patience of a local run
        with daemon.connect() as client:
            before = client.call("status", id=job_id)["tiles"]

            def goes_on() -> bool:
                report = client.call("status", id=job_id)
                assert report["state"] == "running", report["error"]
                return bool(report["tiles"] != before)

            eventually(goes_on)


def test_an_idle_worker_exits_and_a_job_wakes_another(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path, config={"worker_idle_timeout": 1}) as daemon:
        read = 0
        for name in ("y.npy", "z.npy"):
            eventually(lambda: not daemon.worker_pids)
            assert daemon.get("/readyz")[0] == 200
            assert daemon.metrics()("headrace_memory_used_bytes") == 0
            read += daemon.run(doubling_job(files, name))["stages"]["read"]["bytes"]
            np.testing.assert_array_equal(np.load(files / name), data() * 2)
        assert daemon.metrics()("headrace_stage_bytes_total", stage="read") == read
        assert restarts(daemon) == 0


def test_a_stopped_worker_does_not_outlive_its_parent(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path) as daemon, daemon.connect() as client:
        start(client, endless_job(files))
        worker = daemon.worker_pid
        os.kill(worker, signal.SIGSTOP)
        daemon.kill()
        eventually(lambda: not is_alive(worker))
