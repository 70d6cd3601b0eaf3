"""Several workers at once: which gets a job, and which help with it."""

import os
import signal
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from harness import DEVICE, Daemon, Json, eventually, headrace
from sample_jobs import doubling_job, endless_job, listing, saved, start
from wayward import asking, calls, restarts

TWO = f"{DEVICE},{DEVICE}"


def two_pass_job(folder: Path, output: str) -> Json:
    """Hundreds of segments in each pass, and sums whose bits depend on their order."""
    np.save(folder / "x.npy", np.random.default_rng(3).normal(size=(4096, 512)))
    return {
        "inputs": {"x": str(folder / "x.npy")},
        "compute": {"y": "gaussian_filter(x - x.mean(), 1)", "total": "y.sum()"},
        "outputs": {"y": str(folder / output), "total": "-"},
        "options": {"chunk": "16KiB"},
    }


def indivisible_job(folder: Path, stem: str) -> Json:
    """Endless, and no worker can help to write an HDF5 file."""
    return {**endless_job(folder), "outputs": {"y": f"{folder / stem}.h5::/y"}}


def test_jobs_spread_over_workers_that_divide_the_host(
    tmp_path: Path, files: Path, wayward: Path
) -> None:
    config = {"device": [DEVICE, DEVICE], "host_memory": "64MiB"}
    with Daemon(tmp_path, config=config, programs=wayward) as daemon, daemon.connect() as client:
        for name in ("a.npy", "b.npy"):
            start(client, endless_job(files, name))
    leads = {call["pid"] for call in calls(wayward, "prepare") if "join" not in call}
    assert len(leads) == 2
    starts = [call for call in calls(wayward, "start") if call["pid"] in leads]
    assert [call["host_memory"] for call in starts] == [32 << 20] * 2


@pytest.mark.parametrize("suffix", ["npy", "zarr"])
def test_a_large_job_splits_to_the_same_bits(
    suffix: str, tmp_path: Path, files: Path, wayward: Path
) -> None:
    def contents(path: Path) -> list[bytes]:
        return [part.read_bytes() for part in [path, *sorted(path.rglob("*"))] if part.is_file()]

    def job(stem: str) -> Json:
        made = two_pass_job(files, f"{stem}.{suffix}")
        if suffix == "zarr":
            made["outputs"]["y"] = {"path": made["outputs"]["y"], "chunks": [4, 512]}
        return made

    flags = ["--json", "--host-memory", "32MiB"]
    whole = headrace("run", saved(job("whole"), tmp_path), *flags).json
    with Daemon(tmp_path, "--device", TWO, programs=wayward) as daemon:
        split = daemon.run(job("split"))
        assert daemon.run(doubling_job(files))["devices"] == [split["device"]]

    assert contents(files / f"split.{suffix}") == contents(files / f"whole.{suffix}")
    for field in ("values", "tiles", "progress", "warnings"):
        assert split[field] == whole[field]
    assert split["stages"]["write"]["bytes"] == whole["stages"]["write"]["bytes"]
    runs = [call for call in calls(wayward, "run") if call["work"] == split["id"]]
    dealt = Counter((call["pass"], segment) for call in runs for segment in call["segments"])
    assert set(dealt.values()) == {1}
    joins = [call for call in calls(wayward, "prepare") if "join" in call]
    assert {call["work"] for call in joins} == {split["id"]}
    assert len(split["devices"]) == len({call["pid"] for call in runs})
    assert not [name for name in listing(files) if name.startswith(".")]


def test_a_device_that_is_missing_does_not_stop_the_others(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path, "--device", f"cuda:99,{DEVICE}") as daemon:
        assert daemon.get("/readyz")[0] == 200
        assert daemon.run(doubling_job(files))["state"] == "succeeded"
    devices = ["--device", "cuda:99", "--device", DEVICE]
    done = headrace("eval", "x.shape[0]", f"x={files / 'x.npy'}", *devices)
    assert done.stdout == "300\n"
    assert "going on without worker 0" in done.stderr


@pytest.mark.parametrize("devices", ["cpu,", "cpu,gpu", "cuda:-1"])
def test_a_list_with_a_wrong_name_is_refused(devices: str) -> None:
    assert "cuda:all" in headrace("eval", "1", "--device", devices, status=2).stderr


def test_a_worker_in_doubt_does_not_lift_the_others_limit(
    tmp_path: Path, files: Path, wayward: Path
) -> None:
    config = {"device": TWO, "max_attempts": 1, "max_running_jobs": 1}
    with Daemon(tmp_path, config=config, programs=wayward) as daemon, daemon.connect() as client:
        for losses in (1, 2):
            assert client.run(asking("poison", doubling_job(files)))["state"] == "failed"
            eventually(lambda losses=losses: restarts(daemon) == losses)
        ids = [client.call("submit", job=endless_job(files, f"{n}.npy"))["id"] for n in range(4)]
        assert [job["id"] for job in client.call("list", state="running")["jobs"]] == ids[:2]


def test_a_job_that_ruins_its_worker_is_not_moved_in_with_another_job(
    tmp_path: Path, files: Path, wayward: Path
) -> None:
    """It was there at every loss, so nothing speaks against the device."""
    with Daemon(tmp_path, "--device", TWO, programs=wayward) as daemon, daemon.connect() as client:
        neighbour, bystander = (start(client, indivisible_job(files, name)) for name in "ab")
        failure = client.run(asking("poison", doubling_job(files)))
        assert (failure["error"]["kind"], failure["attempts"]) == ("device", 6)  # 5 count
        eventually(lambda: client.call("status", id=neighbour)["attempts"] == 2)
        report = client.call("status", id=bystander)
        assert (report["state"], report["attempts"]) == ("running", 1)


def test_a_suspect_is_not_put_beside_the_helper_of_another_job(
    tmp_path: Path, files: Path, wayward: Path
) -> None:
    def workers_of(job_id: str) -> list[int]:
        return [call["pid"] for call in calls(wayward, "prepare") if call["work"] == job_id]

    config = {"device": [DEVICE] * 3}
    with Daemon(tmp_path, config=config, programs=wayward) as daemon, daemon.connect() as client:
        suspect = start(client, indivisible_job(files, "a"))
        bystander = start(client, endless_job(files))
        eventually(lambda: len(workers_of(bystander)) == 2)
        os.kill(workers_of(suspect)[0], signal.SIGKILL)
        eventually(lambda: len(workers_of(suspect)) > 1)
        assert workers_of(suspect)[1] not in workers_of(bystander)
