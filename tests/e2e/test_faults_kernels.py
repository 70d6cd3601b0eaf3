"""Kernels that crash or hang, in a worker that is built for these tests, beside innocent jobs."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from fault_jobs import CASES, Rehearsal, hidden
from harness import BIN, DEVICE, Daemon, Json

ATTEMPTS = 5  # the default
INNOCENT = [replace(CASES[name], frames=512) for name in ("npy", "two_passes", "zarr")]


@pytest.fixture
def programs(tmp_path: Path) -> Path:
    """The daemon starts the worker that lies beside it."""
    folder = tmp_path / "bin"
    folder.mkdir()
    shutil.copy(BIN / "headrace", folder)
    (folder / "headrace-worker").symlink_to(BIN / "headrace-faulty-worker")
    return folder


def failure_among_innocents(daemon: Daemon, folder: Path, expression: str) -> Json:
    """The report of a bad job. Jobs before and after it must succeed, and its output stay."""
    rehearsals = [
        Rehearsal(case, folder / f"inputs-{number}", folder / f"outputs-{number}", daemon)
        for number, case in enumerate(INNOCENT)
    ]
    places = {folder / f"job-{number}": each for number, each in enumerate(rehearsals * 2)}
    for outputs, rehearsal in places.items():
        rehearsal.reset(outputs)
    jobs = [rehearsal.job(outputs) for outputs, rehearsal in places.items()]
    bad = rehearsals[0].job(folder / "outputs-0")
    bad["compute"]["y"] = expression
    jobs.insert(len(rehearsals), bad)

    with daemon.connect() as client:
        ids = [client.result(call)["id"] for call in [client.send("submit", job=j) for j in jobs]]
        reports = [client.call("wait", id=job_id) for job_id in ids]
    failure = reports.pop(len(rehearsals))
    for (outputs, rehearsal), report in zip(places.items(), reports, strict=True):
        rehearsal.check_success(outputs, report)
    assert (failure["state"], failure["error"]["kind"]) == ("failed", "device")
    rehearsals[0].check_untouched(folder / "outputs-0")
    assert hidden(folder) == []
    assert daemon.run(jobs[0])["state"] == "succeeded"
    print(failure["error"]["message"])
    return failure


@pytest.mark.parametrize("workers", [1, 2])
def test_an_illegal_access_fails_only_its_own_job(
    tmp_path: Path, programs: Path, workers: int
) -> None:
    with Daemon(tmp_path, config={"device": [DEVICE] * workers}, programs=programs) as daemon:
        failure = failure_among_innocents(daemon, tmp_path, "crash(x)")
        cause = "signal 11" if DEVICE == "cpu" else "illegal memory access"
        assert cause in failure["error"]["message"]
        # The first loss counts only if no other job was on the worker.
        assert failure["attempts"] in (ATTEMPTS, ATTEMPTS + 1)
        # A worker that helps with an attempt is lost with it.
        restarts = daemon.metrics()("headrace_worker_restarts_total")
        assert ATTEMPTS - 1 <= restarts <= workers * failure["attempts"]


def test_a_kernel_that_never_ends_fails_only_its_own_job(tmp_path: Path, programs: Path) -> None:
    config = {"worker_timeout": "3s", "max_attempts": 2}
    with Daemon(tmp_path, config=config, programs=programs) as daemon:
        failure = failure_among_innocents(daemon, tmp_path, "hang(x)")
        assert "worker_timeout" in failure["error"]["message"]
