"""`headrace doctor`, and what plans and reports make of its ceilings."""

import json
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import DEVICE, Daemon, command, headrace
from measurements import ON_CPU, on_one_core, plan_of, store, stored_in, version_1
from sample_jobs import data, doubling_job, listing, saved

BYTES = data().nbytes


@pytest.fixture
def state(tmp_path: Path) -> Path:
    return tmp_path / "state"


def test_it_measures_remembers_and_leaves_no_file(files: Path, state: Path) -> None:
    store(state, "{ damaged")
    found = headrace("doctor", "--device", DEVICE, "--path", files, "--state", state, "--json").json
    assert listing(files) == set()
    assert listing(state) == {"measurements.json"}
    assert "damaged" in found["warnings"][0]
    assert found["device"]["name"].startswith(DEVICE)
    assert 1 <= found["host"]["cores"] <= len(os.sched_getaffinity(0))
    (disk,) = found["file_systems"]
    assert Path(disk["mount"]).stat().st_dev == files.stat().st_dev
    assert disk["type"] in Path("/proc/self/mounts").read_text().split()

    stored = stored_in(state)
    assert found["ceilings"].items() <= stored["devices"][0].items()
    assert stored["file_systems"][0]["write"] == disk["write"]
    job = saved(doubling_job(files), files)
    prediction = headrace("plan", job, "--state", state, "--json").json["prediction"]
    assert prediction["stages"]["write"] == pytest.approx(BYTES / disk["write"], rel=0.01)
    assert prediction["unmeasured"] == []


def test_it_advises_and_replaces_only_what_it_has_measured(files: Path, state: Path) -> None:
    before = version_1(files)
    store(state, before)
    with on_one_core():
        done = subprocess.run(
            command("doctor", *ON_CPU, "--state", state),
            capture_output=True,
            text=True,
            check=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)),
        )
    for line in ("host to device", "TFLOP/s", "No GPU is in use", "Only 200 files", "--path DIR"):
        assert line in done.stdout
    after = stored_in(state)
    (device,) = after.pop("devices")
    assert device != before.pop("devices")[0]
    assert after == before


@pytest.mark.parametrize(
    ("name", "cause"), [("none", "No such file"), ("x.npy", "Not a directory")]
)
def test_a_path_that_is_no_folder_is_refused(
    name: str, cause: str, files: Path, state: Path
) -> None:
    doubling_job(files)
    refusal = headrace("doctor", *ON_CPU, "--path", files / name, "--state", state, status=2)
    assert f"{name}: {cause}" in refusal.stderr
    assert not state.exists()


def test_a_plan_predicts_the_slowest_stage_of_each_pass(files: Path, state: Path) -> None:
    job = doubling_job(files)
    bare = plan_of(job, state)
    assert bare.pop("prediction") is None
    store(state, version_1(files) | {"tunings": []})
    plan = plan_of(job, state)
    prediction = plan.pop("prediction")
    assert plan == bare
    assert prediction["bottleneck"] == "write"
    assert prediction["seconds"] == pytest.approx(BYTES / 500e3, rel=0.01)
    assert prediction["stages"]["read"] == pytest.approx(BYTES / 1e6, rel=0.01)
    assert prediction["stages"]["h2d"] == pytest.approx(BYTES / 2e6, rel=0.01)

    job["compute"]["y"] = "x - x.mean()"
    assert plan_of(job, state, "--chunk", "16KiB")["prediction"]["seconds"] == pytest.approx(
        BYTES / 1e6 + BYTES / 500e3, rel=0.02
    )
    job["compute"]["y"] = "(x @ x.T).sum()"
    job["inputs"]["x"] = str(files / "tall.npy")
    np.save(files / "tall.npy", np.ones((3000, 100), np.float32))
    prediction = plan_of(job, state)["prediction"]
    assert prediction["bottleneck"] == "compute"
    assert 1 < prediction["seconds"] / (2 * 3000 * 3000 * 100 / 1e9) < 3


@pytest.mark.parametrize(("compressor", "rate"), [("zstd", 125e3), ("none", 1e6)])
def test_a_prediction_knows_how_an_output_is_written(
    compressor: str, rate: float, files: Path, state: Path
) -> None:
    store(state, version_1(files))
    job = doubling_job(files)
    job["outputs"]["y"] = {"path": str(files / "y.zarr"), "compressor": compressor}
    seconds = plan_of(job, state)["prediction"]["stages"]["write"]
    assert seconds == pytest.approx(BYTES / rate, rel=0.01)


def test_a_prediction_knows_a_file_that_is_not_cached(files: Path, state: Path) -> None:
    if "tmpfs" in subprocess.check_output(["stat", "-fc%T", files], text=True):
        pytest.skip("files on tmpfs are always cached")
    store(state, version_1(files))
    with (files / "x.raw").open("wb") as file:
        file.write(bytes(4_000_000))
        file.flush()
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    job = doubling_job(files) | {"inputs": {"x": {"path": str(files / "x.raw"), "dtype": "f4"}}}
    prediction = plan_of(job, state)["prediction"]
    assert prediction["bottleneck"] == "read"
    assert prediction["seconds"] == pytest.approx(4e6 / 100e3, rel=0.1)


def test_measurements_of_elsewhere_are_not_used(files: Path, state: Path) -> None:
    job = doubling_job(files)
    store(state, version_1(Path("/proc")))
    assert plan_of(job, state)["prediction"]["unmeasured"] == ["x", "y"]
    for other in ({"cores": 2}, {"model": "NVIDIA A100"}):
        stored = version_1(files)
        stored["devices"][0] |= other
        store(state, stored)
        assert plan_of(job, state)["prediction"] is None


def test_a_daemon_gives_the_fraction_of_the_ceiling_once_there_is_one(files: Path) -> None:
    job = doubling_job(files) | {"options": {"overwrite": True}}
    with on_one_core(), Daemon(files.parent, *ON_CPU) as daemon:
        assert daemon.run(job)["ceiling_fraction"] is None
        store(daemon.state, version_1(files))
        report = daemon.run(job)
        assert "of the measured ceiling" in daemon.cli("status", report["id"]).stdout
    assert report["ceiling_fraction"] * report["seconds"] == pytest.approx(BYTES / 500e3, rel=0.01)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "damaged"),
        ("[1]", "damaged"),
        ('{"version": 1, "devices": [{"model": "cpu", "cores": 1, "h2d": 0}]}', "devices.h2d"),
        (json.dumps({"version": 2, "devices": "of another form"}), "of version 2"),
    ],
)
def test_a_file_that_cannot_be_used_only_warns(
    text: str, cause: str, files: Path, state: Path
) -> None:
    path = store(state, text)
    report = headrace("run", saved(doubling_job(files), files), "--state", state, "--json").json
    (warning,) = report["warnings"]
    assert f"{path} is ignored" in warning
    assert cause in warning
    assert report["ceiling_fraction"] is None
    np.testing.assert_array_equal(np.load(files / "y.npy"), data() * 2)
