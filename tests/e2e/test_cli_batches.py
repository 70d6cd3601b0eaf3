"""--set, --input, --output, --each and --skip-existing."""

import json
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import PATIENCE_SECONDS, Daemon, Outcome, command, eventually, headrace
from sample_jobs import endless_job, listing, saved

JOB = """\
inputs:
  x: x.npy
compute:
  gain: 2
  y: x * gain
  lo, hi: percentile(y, [0, 100])
outputs:
  y: y.npy
  hi: "-"
"""
EACH = ("--each", "x=in/*.npy", "--output", "y=out/{stem}.npy")
NUMBERS = (1, 2, 10)
Cli = Callable[..., Outcome]


def array(number: int) -> np.ndarray:
    return np.arange(12, dtype=np.float32).reshape(3, 4) + number


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    """Its name is no glob, and the job lies elsewhere than the paths that flags give."""
    folder = tmp_path / "run[1]"
    for name in ("jobs", "in", "out"):
        (folder / name).mkdir(parents=True)
    (folder / "jobs/job.yaml").write_text(JOB)
    np.save(folder / "jobs/x.npy", array(0))
    for number in NUMBERS:
        np.save(folder / f"in/s{number}.npy", array(number))
    return folder


@pytest.fixture
def run(folder: Path) -> Cli:
    return lambda *flags, **how: headrace("run", "jobs/job.yaml", *flags, cwd=folder, **how)


@pytest.fixture(params=["run", "submit"])
def complete(request: pytest.FixtureRequest, run: Cli, folder: Path, daemon: Daemon) -> Cli:
    def submit(*flags: str, **how: object) -> Outcome:
        return daemon.cli("submit", "jobs/job.yaml", "--wait", *flags, cwd=folder, **how)

    return run if request.param == "run" else submit


def states(outcome: Outcome) -> list[str]:
    return [job["state"] for job in outcome.json["jobs"]]


def test_flags_replace_entries(complete: Cli, folder: Path) -> None:
    flags = ["--set", "gain=where(x >= 6, 3, 0)", "--input", "x=in/s2.npy", "--set", "hi=lo - 1"]
    report = complete(*flags, "--output", "y=out/z.npy", "--output", "lo=-", "--json").json
    assert report["values"] == {"hi": -1, "lo": 0}
    x = array(2)
    np.testing.assert_array_equal(np.load(folder / "out/z.npy"), x * np.where(x >= 6, 3, 0))
    assert listing(folder / "jobs") == {"job.yaml", "x.npy"}


def test_an_input_and_an_expression_replace_each_other(run: Cli) -> None:
    report = run("--set", "x=ones(4)", "--input", "gain=in/s1.npy", "--output", "y=-", "--json")
    assert report.json["values"]["y"] == array(1).tolist()


def test_a_path_keeps_the_keys_that_still_apply(folder: Path) -> None:
    array(5).tofile(folder / "a.raw")
    job = "{inputs: {x: {path: none.raw, dtype: float32, shape: [-1, 4]}}}"

    def value(given: str) -> object:
        flags = ["--input", f"x={given}", "--output", "x=-", "--json"]
        return headrace("run", "-", *flags, stdin=job, cwd=folder).json["values"]["x"]

    assert value("a.raw") == array(5).tolist()
    assert value("{path: a.raw, dtype: float32}") == array(5).ravel().tolist()
    np.save(folder / "a.npy", np.arange(3))
    assert value("a.npy") == [0, 1, 2]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set", "gain"], "--set: expected NAME=VALUE, not 'gain'"),
        (["--set", "gian=3"], "neither has nor uses 'gian'; did you mean 'gain'?"),
        (["--set", "gain=1 + sqr(2)"], "<--set gain>:1:5: unknown function 'sqr'"),
        (["--set", "x=1", "--input", "x=a.npy"], "'x' is given twice"),
        (["--input", "x={pth: a.npy}"], "--input x: pth: unknown key; did you mean 'path'?"),
        (["--output", "y={stem}.npy"], "needs --each"),
        (["--each", "x=in/*.tif"], "no file matches in/*.tif"),
        ([*EACH, "--each", "gain=in/*.npy"], "--each may be given once"),
        (["--each", "x=in/*.npy"], "in/s1.npy and in/s2.npy would both write jobs/y.npy"),
        ([*EACH, "--trace", "t.json"], "would both write t.json; put {stem}"),
        (["--each", "x=[in/s1.npy, jobs/../in/s1.npy]", *EACH[2:]], "their {stem} is the same"),
        (["--each", "x=in/*", "--output", "y=in/{stem}0.npy"], "which the glob matches too"),
    ],
)
def test_a_slip_is_refused_before_any_work(
    run: Cli, folder: Path, flags: list[str], message: str
) -> None:
    before = set(folder.rglob("*"))
    refusal = run(*flags, "--overwrite", "--json", status=2)
    assert message in refusal.json["error"]["message"]
    assert set(folder.rglob("*")) == before


def test_each_match_is_a_job_and_one_failure_stops_no_other(complete: Cli, folder: Path) -> None:
    (folder / "in/s3.npy").write_bytes(b"\x93NUMPY")
    outcome = complete(*EACH, "--json", status=1)
    jobs = outcome.json["jobs"]
    assert [job["match"] for job in jobs] == [f"{folder}/in/s{n}.npy" for n in (1, 2, 3, 10)]
    assert states(outcome) == ["succeeded", "succeeded", "failed", "succeeded"]
    assert outcome.json["error"] == jobs[2]["error"]
    assert "headrace: in/s3.npy: " in outcome.stderr
    assert "4 jobs, 1 failed" in outcome.stderr
    assert jobs[3]["values"] == {"hi": 42}
    for number in NUMBERS:
        np.testing.assert_array_equal(np.load(folder / f"out/s{number}.npy"), array(number) * 2)

    assert set(states(complete(*EACH, "--json", status=2))) == {"failed"}
    np.save(folder / "in/s3.npy", array(3))
    again = complete(*EACH, "--skip-existing")
    assert again.stdout.startswith("in/s3.npy: succeeded in ")
    assert again.stdout.endswith(" s; hi = 28.0\n")
    assert "4 jobs, 3 skipped" in again.stderr


def test_one_worker_serves_a_batch(run: Cli) -> None:
    assert run(*EACH, "--device", "auto").stderr.count("headrace: using ") == 1


def test_a_job_is_skipped_only_if_all_that_it_writes_is_there(complete: Cli, folder: Path) -> None:
    flags = [*EACH, "--output", "x=out/{stem}/row{:02}.npy", "--skip-existing", "--overwrite"]
    complete(*flags)
    (folder / "out/s1/row02.npy").unlink()
    (folder / "out/s10.npy").unlink()
    assert states(complete(*flags, "--json")) == ["succeeded", "skipped", "succeeded"]
    assert complete("--skip-existing", "--json").json["state"] == "succeeded"
    assert complete("--skip-existing", "--json").json == {"state": "skipped"}
    assert complete("--skip-existing", "--json", "--output", "y=-").json["state"] == "succeeded"


def test_arrays_within_the_matched_files(complete: Cli, folder: Path) -> None:
    for number in (1, 2):
        with h5py.File(folder / f"in/{number}.h5", "w") as file:
            file.update({"x": array(number), "gain": number, **({"y": 0} if number == 1 else {})})
    flags = ["--each", "x=in/*.h5::x", "--input", "gain=in/{stem}.h5::gain"]
    outcome = complete(*flags, "--output", "y=in/{stem}.h5::y", "--skip-existing", "--json")
    assert states(outcome) == ["skipped", "succeeded"]
    with h5py.File(folder / "in/2.h5") as file:
        np.testing.assert_array_equal(file["y"], array(2) * 2)


def test_jobs_share_a_container_where_they_can(run: Cli, daemon: Daemon, folder: Path) -> None:
    submit = ["submit", "jobs/job.yaml", *EACH[:3]]
    refusal = daemon.cli(*submit, "y=all.h5::{stem}", cwd=folder, status=2)
    assert "would both write all.h5" in refusal.stderr
    run(*EACH[:3], "y=all.h5::{stem}")
    with h5py.File(folder / "all.h5") as file:
        assert set(file) == {"s1", "s2", "s10"}
    ids = daemon.cli(*submit, "y=all.zarr::{stem}", cwd=folder).stdout.split()
    assert [daemon.cli("wait", id, "--json").json["values"]["hi"] for id in ids] == [24, 26, 42]


def test_plan_checks_each_job_and_writes_nothing(folder: Path) -> None:
    np.save(folder / "in/s2.npy", np.ones(7))
    np.save(folder / "out/s10.npy", 0)
    call = ["plan", "jobs/job.yaml", *EACH, "--skip-existing"]
    first, second, third = headrace(*call, "--json", cwd=folder).json["jobs"]
    assert [plan["arrays"]["y"]["shape"] for plan in (first, second)] == [[3, 4], [7]]
    assert third["state"] == "skipped"
    assert "in/s2.npy:\n" in headrace(*call, cwd=folder).stdout
    assert listing(folder / "out") == {"s10.npy"}


def slow_then_quick(folder: Path, **options: object) -> list[str]:
    job = endless_job(folder, "{stem}_y.npy")
    job["options"] |= options
    np.save(folder / "w.npy", np.ones(2, np.float32))
    return ["run", str(saved(job, folder)), "--each", f"v={folder}/[vw].npy", "--json"]


def test_a_timeout_is_each_jobs_own(tmp_path: Path) -> None:
    call = slow_then_quick(tmp_path, timeout="200ms")
    (tmp_path / "w.npy").write_bytes((tmp_path / "v.npy").read_bytes())
    jobs = headrace(*call, status=1).json["jobs"]
    assert [job["error"]["kind"] for job in jobs] == ["timeout", "timeout"]


def test_an_interruption_ends_the_batch(tmp_path: Path) -> None:
    with subprocess.Popen(command(*slow_then_quick(tmp_path)), stdout=subprocess.PIPE) as process:
        try:
            eventually(lambda: list(tmp_path.glob(".headrace-*")))
        finally:
            process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 130
    assert [job["state"] for job in json.loads(output)["jobs"]] == ["cancelled", "cancelled"]
    assert listing(tmp_path) == {"job.json", "v.npy", "w.npy"}


@pytest.mark.parametrize("name", ["sigma", "max", "gaussian_filter"])
def test_a_word_that_is_no_variable_cannot_be_set(run: Cli, name: str) -> None:
    smooth = ("--set", "y=x * gaussian_filter(x, sigma=1).max() * (gain == 2)")
    assert f"neither has nor uses '{name}'" in run(*smooth, "--set", f"{name}=3", status=2).stderr


@pytest.mark.parametrize("path", ["new.zarr/", "new.zarr/inner"])
def test_a_path_within_a_store_keeps_the_outputs_keys(run: Cli, folder: Path, path: str) -> None:
    (folder / "jobs/job.yaml").write_text(JOB.replace("y.npy", "{path: y.zarr, chunks: [1, 2]}"))
    run("--output", f"y={path}")
    assert headrace("info", folder / path, "--json").json["chunks"] == [1, 2]


def test_an_empty_file_is_no_finished_output(run: Cli, folder: Path) -> None:
    (folder / "out/s1.npy").touch()
    run(*EACH, "--skip-existing", "--overwrite")
    np.testing.assert_array_equal(np.load(folder / "out/s1.npy"), 2 * array(1))


@pytest.mark.parametrize(
    ("stem", "flags"), [("s[1]", ["--input", "gain=jobs/{stem}.npy"]), ("s{}", [])]
)
def test_a_stem_cannot_become_a_pattern(run: Cli, folder: Path, stem: str, flags: list) -> None:
    np.save(folder / f"in/{stem}.npy", array(3))
    assert f"the stem '{stem}'" in run(*EACH, *flags, status=2).stderr
    assert listing(folder / "out") == set()
