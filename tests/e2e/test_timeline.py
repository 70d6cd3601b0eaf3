"""`--timeline` and the method `timeline`: the picture is true to the spans, and is kept."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from harness import DEVICE, Client, Daemon, Json, RpcError, eventually, headrace
from sample_jobs import doubling_job, endless_job, listing, saved, start
from timelines import STAGES, Picture
from tokens import admit


def sines(folder: Path, **options: object) -> Json:
    np.save(folder / "x.npy", np.linspace(0, 1, 4 << 20, dtype=np.float32))
    return {
        "inputs": {"x": str(folder / "x.npy")},
        "compute": {"a": "sin(sin(sin(x)))", "y": "a - a.mean()"},
        "outputs": {"y": str(folder / "y.npy")},
        "options": {"chunk": "64KiB", **options},
    }


def picture_of(client: Client, job_id: str) -> Picture:
    return Picture(client.call("timeline", id=job_id)["svg"])


def assert_agrees(picture: Picture, report: Json) -> None:
    for stage in STAGES:
        lanes = picture.lanes(stage)
        share = report["stages"][stage]["busy_seconds"] / report["seconds"]
        assert sum(lane.mean() for lane in lanes) == pytest.approx(share, abs=0.04 * len(lanes))
    assert f"{report['tiles']:,} tiles in 2 passes" in picture.text
    assert f"bottleneck {report['bottleneck']}" in picture.text


@pytest.mark.parametrize("buffers", [1, 3])
def test_the_picture_is_true_to_the_report_and_the_trace(buffers: int, tmp_path: Path) -> None:
    job = saved(sines(tmp_path, buffers=buffers), tmp_path)
    flags = ["--json", "--timeline", "t.svg", "--trace", "t.json"]
    report = headrace("run", job, *flags, cwd=tmp_path).json
    picture = Picture((tmp_path / "t.svg").read_text())
    assert_agrees(picture, report)

    spans = [e for e in json.loads((tmp_path / "t.json").read_text())["traceEvents"] if "ts" in e]
    for stage in STAGES:
        own = [span for span in spans if span["name"] == stage]
        length = max(s["ts"] + s["dur"] for s in own) - min(s["ts"] for s in own)
        (lane,) = picture.lanes(stage)
        drawn = np.ptp(np.flatnonzero(lane)) / lane.size
        assert drawn == pytest.approx(length / 1e6 / report["seconds"], abs=0.07), stage
    if buffers == 1:
        assert sum(picture.lanes(stage)[0] for stage in STAGES).max() < 1.15


def test_each_worker_has_a_lane(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path, "--device", f"{DEVICE},{DEVICE}") as daemon, daemon.connect() as client:
        report = client.run(sines(files))
        picture = picture_of(client, report["id"])
        assert len(picture.lanes("compute")) == len(report["devices"])
        assert_agrees(picture, report)

        job_id = start(client, endless_job(files))
        eventually(lambda: len(picture_of(client, job_id).lanes("compute")) == 2)


def test_it_is_live_bounded_and_kept_across_a_restart(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path, config={"max_running_jobs": 1}) as daemon:
        with daemon.connect() as client:
            job_id = start(client, endless_job(files))
            small = client.call("submit", job=doubling_job(files))["id"]
            assert "waiting for its turn" in picture_of(client, small).text
            first = picture_of(client, job_id)
            assert "running" in first.text
            assert first.lanes("compute")[0].any()
            eventually(lambda: picture_of(client, job_id).text != first.text)
            eventually(lambda: client.call("status", id=job_id)["tiles"] > 100)
            client.call("cancel", id=job_id)
            client.call("wait", id=small)
            last = client.call("timeline", id=job_id)
        daemon.kill(with_workers=True)
        daemon.restart()
        with daemon.connect() as client:
            assert client.call("timeline", id=job_id) == last
    assert "cancelled" in Picture(last["svg"]).text
    assert Picture(last["svg"]).lanes("compute")[0].any()
    with closing(sqlite3.connect(daemon.state / "queue.db")) as database:
        assert database.execute("SELECT max(length(timeline)) FROM jobs").fetchone()[0] < 3000


def test_the_clients_save_the_daemons_picture(daemon: Daemon, client: Client, files: Path) -> None:
    job = saved(doubling_job(files), files)
    job_id = daemon.cli("submit", job, "--wait", "--json", "--timeline", files / "a.svg").json["id"]
    daemon.cli("wait", job_id, "--timeline", files / "b.svg")
    daemon.cli("status", job_id, "--timeline", files / "c.svg")
    pictures = {(files / f"{name}.svg").read_text().strip() for name in "abc"}
    assert pictures == {client.call("timeline", id=job_id)["svg"]}
    assert "--wait" in daemon.cli("submit", job, "--timeline", files / "d.svg", status=2).stderr


def test_anothers_timeline_is_unknown(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path) as daemon, daemon.connect() as client, admit(daemon, "ada") as ada:
        for job_id in client.run(doubling_job(files))["id"], start(client, endless_job(files)):
            with pytest.raises(RpcError, match="no job has the id"):
                ada.call("timeline", id=job_id)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("t.png", "ends in .svg"),
        ("missing/t.svg", "No such file or directory"),
        ("logo.svg", "is not a timeline"),
        ("folder.svg", "is not a timeline"),
    ],
)
def test_a_wrong_file_is_refused_before_any_work(name: str, cause: str, tmp_path: Path) -> None:
    job = saved(doubling_job(tmp_path), tmp_path)
    (tmp_path / "logo.svg").write_text("<svg/>")
    (tmp_path / "folder.svg").mkdir()
    before = listing(tmp_path)
    assert cause in headrace("run", job, "--timeline", name, cwd=tmp_path, status=2).stderr
    assert listing(tmp_path) == before
    assert (tmp_path / "logo.svg").read_text() == "<svg/>"


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_a_timeline_does_not_replace_its_jobs_output(flags: list[str], tmp_path: Path) -> None:
    np.save(tmp_path / "n.npy", np.arange(4))
    arguments = ["n=n.npy", "-o", "{path: t.svg, format: npy}", "--timeline", "t.svg", *flags]
    done = headrace("eval", "n * 2", *arguments, cwd=tmp_path, status=1)
    assert "no timeline was saved: t.svg exists and is not a timeline" in done.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "t.svg"), [0, 2, 4, 6])


def test_eval_replaces_an_earlier_timeline_even_if_it_fails(tmp_path: Path) -> None:
    np.save(tmp_path / "n.npy", np.array([2, -1]))
    flags = ["n=n.npy", "--timeline", "t.svg"]
    assert headrace("eval", "n.sum()", *flags, cwd=tmp_path).stdout == "1\n"
    first = (tmp_path / "t.svg").read_text()
    headrace("eval", "n +", *flags, cwd=tmp_path, status=2)
    assert (tmp_path / "t.svg").read_text() == first
    headrace("eval", "n**n", *flags, cwd=tmp_path, status=1)
    assert "failed" in Picture((tmp_path / "t.svg").read_text()).text
