"""The queue's policy: order, limits, timeouts, retries, outputs and owners."""

import os
import signal
import socket
import struct
from pathlib import Path

import pytest

from harness import Client, Daemon, Json, RpcError, eventually, headrace
from sample_jobs import doubling_job, endless_job, listing, start


def with_options(job: Json, **options: object) -> Json:
    return job | {"options": job.get("options", {}) | options}


def submit(client: Client, job: Json, **options: object) -> str:
    return client.call("submit", job=with_options(job, **options))["id"]


def running(client: Client) -> list[str]:
    return [report["id"] for report in client.call("list", state="running")["jobs"]]


def await_attempt(client: Client, job_id: str, attempt: int) -> None:
    def is_on_its_worker() -> bool:
        report = client.call("status", id=job_id)
        assert report["state"] in ("queued", "running"), report
        return (report["state"], report["attempts"]) == ("running", attempt)

    eventually(is_on_its_worker)


def test_priority_orders_the_queue_and_high_has_places_of_its_own(
    tmp_path: Path, files: Path
) -> None:
    config = {"max_running_jobs": 1, "max_queued_jobs": 3}
    with Daemon(tmp_path, config=config) as daemon, daemon.connect() as client:
        first = start(client, endless_job(files))
        urgent = client.run(with_options(doubling_job(files), priority="high"))
        assert (urgent["state"], urgent["attempts"]) == ("succeeded", 1)

        low, normal, later = (
            submit(client, endless_job(files, f"{i}.npy"), priority=priority)
            for i, priority in enumerate(["low", "normal", "normal"])
        )
        with pytest.raises(RpcError, match=r"limit of 3 queued jobs \(max_queued_jobs\)"):
            submit(client, endless_job(files, "3.npy"))
        for job_id in (first, normal, later, low):
            assert running(client) == [job_id]
            client.call("cancel", id=job_id)


def test_a_timeout_counts_only_running_time_and_leaves_nothing(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path, config={"max_running_jobs": 1}) as daemon, daemon.connect() as client:
        first = submit(client, endless_job(files), timeout="500ms")
        second = submit(client, endless_job(files, "second.npy"), timeout=0.25)
        for job_id, limit in ((first, 0.5), (second, 0.25)):
            report = client.call("wait", id=job_id)
            assert (report["state"], report["error"]["kind"]) == ("failed", "timeout")
            assert "its timeout of" in report["error"]["message"]
            assert report["seconds"] >= limit * 0.9
        assert listing(files) == {"v.npy"}
        assert client.run(with_options(doubling_job(files), timeout="1h"))["state"] == "succeeded"
        with pytest.raises(RpcError, match=r"options\.timeout: expected"):
            submit(client, doubling_job(files), timeout=0)


def test_only_losses_alone_count_and_the_other_job_goes_on(tmp_path: Path, files: Path) -> None:
    # With no checkpoint to advance, the count never starts again.
    config = {"max_attempts": 2, "checkpoint_interval": "1h"}
    with Daemon(tmp_path, config=config) as daemon, daemon.connect() as client:
        innocent = start(client, endless_job(files))
        suspect = start(client, endless_job(files, "suspect.npy"))
        for attempt in (2, 3):
            os.kill(daemon.worker_pid, signal.SIGKILL)
            await_attempt(client, suspect, attempt)
            assert client.call("status", id=innocent)["state"] == "queued"
        os.kill(daemon.worker_pid, signal.SIGKILL)

        report = client.call("wait", id=suspect)
        assert (report["state"], report["attempts"]) == ("failed", 3)
        assert "signal 9" in report["error"]["message"]
        assert "max_attempts" in report["error"]["message"]
        await_attempt(client, innocent, 2)
        assert daemon.metrics()("headrace_job_retries_total") == 3
        client.call("cancel", id=innocent)
    assert listing(files) == {"v.npy"}


@pytest.mark.parametrize("end", ["worker", "kill", "stop"])
def test_a_job_with_a_pipe_is_never_run_again(end: str, tmp_path: Path, files: Path) -> None:
    os.mkfifo(files / "in")
    job = {
        "inputs": {"x": {"path": files / "in", "dtype": "uint8", "shape": [-1]}},
        "outputs": {"x": files / "x.npy"},
    }
    with Daemon(tmp_path) as daemon:
        with daemon.connect() as client:
            job_id = submit(client, job)
            eventually(lambda: client.call("status", id=job_id)["device"])
        if end == "worker":
            os.kill(daemon.worker_pid, signal.SIGKILL)
        else:
            getattr(daemon, end)()
            daemon.restart()
        with daemon.connect() as client:
            report = client.call("wait", id=job_id)
    assert (report["state"], report["attempts"], report["progress"]) == ("failed", 1, None)
    assert "a job with a pipe cannot be run again" in report["error"]["message"]
    assert listing(files) == {"in"}


def test_outputs_that_overlap_have_one_writer(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path, config={"max_running_jobs": 1}) as daemon, daemon.connect() as client:
        start(client, endless_job(files))
        for first, rival, neighbour in [
            ("a.h5::/one", "a.h5::/two", "b.h5::/one"),
            ("g.zarr::/one", "g.zarr", "g.zarr::/two"),
            ("f{:03}.npy", "f001.npy", "f_mean.npy"),
            ("s{:03}.npy", "s{:03}.npy", "s1_{:03}.npy"),
        ]:
            writer = submit(client, doubling_job(files, first))
            with pytest.raises(RpcError, match=f"also an output of job {writer}"):
                submit(client, doubling_job(files, rival))
            submit(client, doubling_job(files, neighbour))


def test_anothers_job_is_as_one_that_never_was(tmp_path: Path, files: Path) -> None:
    flags = ["--state", tmp_path / "state", "--json", "--write", files]
    tokens = [headrace("token", "add", name, *flags).json["token"] for name in ("ada", "bob")]
    with (
        Daemon(tmp_path) as daemon,
        daemon.connect() as admin,
        daemon.connect(hello=False) as ada,
        daemon.connect(hello=False) as bob,
    ):
        ada.call("hello", token=tokens[0])
        bob.call("hello", token=tokens[1])
        ended = ada.call("wait", id=ada.call("submit", job=doubling_job(files), key="k")["id"])
        live = start(ada, endless_job(files))
        own = bob.call("submit", job=doubling_job(files, "bob.npy"), key="k")["id"]
        assert ended["owner"] == "ada"

        for job_id in (ended["id"], live):
            calls = [(method, "id") for method in ("status", "wait", "watch", "cancel")]
            for method, name in [*calls, ("list", "after")]:
                with pytest.raises(RpcError, match=f"^no job has the id '{job_id}'$"):
                    bob.call(method, **{name: job_id})
        with pytest.raises(RpcError, match="also an output of another job,"):
            submit(bob, endless_job(files))
        with pytest.raises(RpcError, match="access: unknown key"):
            submit(bob, doubling_job(files) | {"access": {"write": ["/"]}})

        bob.call("wait", id=own)
        for client, seen in ((bob, [own]), (admin, [ended["id"], live, own])):
            assert [report["id"] for report in client.call("list")["jobs"]] == seen
        assert [report["id"] for report in bob.call("list", state="succeeded")["jobs"]] == [own]
        assert (running(bob), running(ada)) == ([], [live])
        assert admin.call("cancel", id=live)["state"] == "cancelled"


def test_waiters_that_hang_up_leave_the_others_their_answer(
    daemon: Daemon, client: Client, files: Path
) -> None:
    job_id = start(client, endless_job(files))
    patient = client.send("wait", id=job_id)
    descriptors = Path(f"/proc/{daemon.process.pid}/fd")
    before = len(listing(descriptors))
    for i in range(200):
        with daemon.connect() as hasty:
            hasty.send("wait", id=job_id)
            hasty.call("status", id=job_id)
            hasty.socket.setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", i % 2, 0)
            )
    eventually(lambda: len(listing(descriptors)) <= before)
    assert client.call("cancel", id=job_id) == client.result(patient)
