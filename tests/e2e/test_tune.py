"""`headrace tune`, and how jobs come by what it stores. The choice itself is tested in C++."""

import functools
import json
import signal
import statistics
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import DEVICE, ENGINE_DEFAULTS, Daemon, Json, command, eventually, headrace
from measurements import ON_CPU, on_one_core, plan_of, store, stored_in, version_1
from sample_jobs import data, doubling_job, endless_job, listing, saved

ENGINE = [word for flag in ENGINE_DEFAULTS.items() for word in flag]
STORED = version_1(Path())["tunings"][0]["options"]


@pytest.fixture
def state(tmp_path: Path) -> Path:
    return tmp_path / "state"


def tune(job: Json, state: Path, *flags: str, time: str = "1s") -> Json:
    path = saved(job, state.parent)
    found: Json = headrace(
        "tune", path, *ENGINE, "--state", state, "--time", time, "--json", *flags
    ).json
    return found


def contents(folder: Path) -> dict[Path, bytes | None]:
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def test_it_tries_every_knob_that_is_free_and_stores_only_a_winner(
    files: Path, state: Path
) -> None:
    np.save(files / "x.npy", np.tile(data(), (2, 1)))
    job = doubling_job(files) | {"options": {"io_threads": 1}}
    found = tune(job, state, time="10m")
    assert found["sample_bytes"] == found["input_bytes"] == 2 * data().nbytes
    assert found["kind"] == version_1(files)["tunings"][0]["kind"]
    trials = found["trials"]
    assert [trial["options"] for trial in trials[:2]] == [{}, {"buffers": 1}]
    knobs = {"chunk", "buffers", "streams"} | (
        set() if DEVICE == "cpu" else {"transfer", "block_size"}
    )
    assert {trial["name"] for trial in trials[2:]} == knobs
    for trial in trials:
        if trial["name"] != "transfer":
            assert len(trial["runs"]) >= 3
            assert trial["seconds"] == pytest.approx(statistics.median(trial["runs"]))
    assert found["serial_seconds"] == trials[1]["seconds"]

    has_won = found["best_seconds"] * (1 + found["noise"]) < found["default_seconds"]
    assert bool(found["best"]) == bool(found["stored"]) == has_won
    assert [entry["options"] for entry in stored_in(state)["tunings"]] == [found["best"]] * has_won
    plan = headrace("plan", saved(job, state.parent), "--state", state, "--json").json
    assert plan["tuning"] == (found["best"] or None)


def test_it_touches_no_real_output_and_leaves_nothing(files: Path, state: Path) -> None:
    job = doubling_job(files)
    job["compute"] |= {"a": "y + 1", "b": "y + 2", "c": "y.reshape(2, -1, 200)", "d": "y + 3"}
    outputs = {"a": "in.h5::/g/a", "b": "store.zarr/g/b", "c": "new/{:02}.tif", "d": "link.npy"}
    job["outputs"] |= {name: str(files / path) for name, path in outputs.items()}
    (files / "link.npy").symlink_to("d.npy")
    headrace("run", saved(job, state.parent))
    np.save(files / "x.npy", data() + 1)
    before = contents(files)
    text = headrace("tune", "-", *ENGINE, "--state", state, "--time", "1s", stdin=json.dumps(job))
    assert contents(files) == before
    assert "serial   buffers: 1" in " ".join(text.stdout.splitlines()).replace("      ", "   ")


@pytest.mark.parametrize("expression", ["sin(x[:, :, None] + x[:, None, :64]).sum()", "max(x @ x)"])
def test_a_long_job_is_tuned_on_a_sample(expression: str, files: Path, state: Path) -> None:
    """No device takes as little as the 8 ms that a run may have."""
    with (files / "x.raw").open("wb") as file:
        file.truncate(4 * 16384**2)
    x = {"path": str(files / "x.raw"), "dtype": "float32", "shape": [16384, 16384]}
    found = tune({"inputs": {"x": x}, "compute": {"y": expression}, "outputs": {"y": "-"}}, state)
    assert found["input_bytes"] == 4 * 16384**2
    assert 0 < found["sample_bytes"] <= found["input_bytes"] / 4
    assert found["trials"][1]["name"] == "serial"


def test_sigterm_leaves_no_checkpoint(files: Path, state: Path, tmp_path: Path) -> None:
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    job = endless_job(files) | {"outputs": {"z": "-"}}
    job["compute"]["z"] = "y.max()"
    line = command("tune", saved(job, files), *ENGINE, "--state", state, "--scratch", scratch)
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: list(scratch.glob(".*.scratch")))
        process.terminate()
        assert "resume" not in process.communicate()[1]
    assert listing(scratch) == set()


def test_an_interrupt_leaves_nothing(files: Path, state: Path) -> None:
    line = command("tune", saved(endless_job(files), files), *ENGINE, "--state", state)
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: list(files.glob(".headrace-tune-*/.*.partial")))
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert listing(files) == {"job.json", "v.npy"}
    assert not state.exists()


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        ({"outputs": {"y": "/dev/stdout"}}, [], "only in `headrace run`"),
        ({"compute": {"y": "z", "peak": "1"}}, [], "job.json:"),
        ({}, ["--time", "soon"], "--time: expected a time"),
    ],
)
def test_refusals(change: Json, flags: list[str], cause: str, files: Path, state: Path) -> None:
    job = saved(doubling_job(files) | change, files)
    assert cause in headrace("tune", job, *ENGINE, "--state", state, *flags, status=2).stderr
    assert listing(files) == {"job.json", "x.npy"}


def test_a_file_of_a_later_release_is_left_as_it_is(files: Path, state: Path) -> None:
    path = store(state, '{"version": 2}')
    found = tune(doubling_job(files), state, "--streams", "1", "--buffers", "3", time="10m")
    assert found["stored"] is None
    assert "of version 2" in found["warnings"][0]
    assert path.read_text() == '{"version": 2}'


def test_version_1_tunes_jobs_of_its_kind_and_size(files: Path, state: Path) -> None:
    store(state, version_1(files))
    job = doubling_job(files)
    plan = plan_of(job, state)
    assert plan["tuning"] == STORED
    assert plan["passes"] == plan_of(job | {"options": STORED}, files / "none")["passes"]
    assert plan["passes"][0]["tiles"] >= data().nbytes / STORED["chunk"]
    with on_one_core():
        text = headrace("plan", saved(job, files), *ON_CPU, "--state", state).stdout
    assert "tuned: chunk: 15.6 KiB, buffers: 2" in text

    assert plan_of(job | {"compute": {"y": "-x", "peak": "max(x)"}}, state)["tuning"] == STORED
    assert plan_of(job | {"compute": {"y": "-x", "peak": "sum(x)"}}, state)["tuning"] is None
    assert plan_of(doubling_job(files, "y.zarr"), state)["tuning"] is None
    for other in (data().astype(np.float64), data()[:100]):
        np.save(files / "x.npy", other)
        assert plan_of(job, state)["tuning"] is None


def test_options_and_flags_win(files: Path, state: Path) -> None:
    store(state, version_1(files))
    plan = plan_of(doubling_job(files) | {"options": {"buffers": 3}}, state, "--chunk", "1MiB")
    assert set(plan["tuning"]) == set(STORED) - {"buffers", "chunk"}
    assert plan["passes"][0]["tile"] == [300, 200]


def test_a_tuning_that_would_move_more_bytes_is_passed_over(files: Path, state: Path) -> None:
    stored = version_1(files)
    stored["tunings"][0]["kind"] = "npy 2-D float32 -> matmul -> npy 2-D float32"
    job = doubling_job(files) | {"compute": {"y": "x @ x.T", "peak": "1"}}
    for chunk, is_used in ((1 << 20, True), (1 << 12, False)):
        stored["tunings"][0]["options"] = {"chunk": chunk}
        store(state, stored)
        assert bool(plan_of(job, state)["tuning"]) == is_used


def test_a_daemon_takes_up_a_tuning_and_drops_it_without_a_restart(files: Path) -> None:
    job = doubling_job(files) | {"options": {"overwrite": True}}
    with on_one_core(), Daemon(files.parent, *ON_CPU) as daemon:
        tiles = daemon.run(job)["tiles"]
        path = store(daemon.state, version_1(files))
        assert daemon.run(job)["tiles"] >= data().nbytes / STORED["chunk"] > tiles
        np.testing.assert_array_equal(np.load(files / "y.npy"), data() * 2)
        path.unlink()
        assert daemon.run(job)["tiles"] == tiles


@pytest.mark.parametrize("later", [{"chunk": 1 << 18}, {}])
def test_a_job_resumes_under_the_tuning_that_it_began_with(
    later: Json, files: Path, state: Path
) -> None:
    def retune(options: Json) -> None:
        kind = "npy 1-D float64 -> sin -> npy 1-D float64"
        entry = {"model": "cpu", "cores": 1, "kind": kind, "least_bytes": 0, "options": options}
        store(state, {"version": 1, "tunings": [entry] if options else []})

    def checkpointed() -> bool:
        return any("segments" in path.read_text() for path in files.glob(".*.journal"))

    depth, chunk = 80, 1 << 16
    x = np.linspace(0, 1, 1 << 21)
    np.save(files / "x.npy", x)
    job = {
        "inputs": {"x": "x.npy"},
        "compute": {"y0": "x"} | {f"y{n + 1}": f"sin(y{n})" for n in range(depth)},
        "outputs": {f"y{depth}": "y.npy"},
    }
    arguments = ["run", saved(job, files), *ON_CPU, "--state", state]
    retune({"chunk": chunk})
    with on_one_core():
        with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL) as process:
            eventually(lambda: checkpointed() or process.poll() is not None)
            process.terminate()
        retune(later)
        report = headrace(*arguments, "--json").json
    assert report["warnings"] == []
    assert 0 < report["resumed_tiles"] < report["tiles"]
    assert report["tiles"] >= x.nbytes // chunk
    expected = functools.reduce(lambda y, _: np.sin(y), range(depth), x[::997])
    np.testing.assert_allclose(np.load(files / "y.npy")[::997], expected, rtol=1e-12)
