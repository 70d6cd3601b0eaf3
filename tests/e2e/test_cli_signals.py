"""`run` on a terminal: the progress bar, every way of being stopped, and going on afterwards."""

import json
import os
import pty
import re
import signal
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pytest

from harness import (
    DEVICE,
    PATIENCE_SECONDS,
    Json,
    check_sanitizers,
    children_of,
    command,
    eventually,
    headrace,
)
from sample_jobs import endless_job, listing, saved

BEFORE = {"job.json", "v.npy"}
UNDER_WAY = r"\[[# ]+\] +\d+% +[\d.]+ .B/s +[\d:]+ left"
SEGMENTS_DONE = r"\] +([3-9]|\d\d)% "


def long_job(folder: Path) -> Json:
    """So many tiles that the first segments are done long before the last on any device."""
    np.save(folder / "v.npy", np.linspace(0, 1, 1024, dtype=np.float32))
    return {**endless_job(folder), "options": {"chunk": 64}}


class Terminal:
    def __init__(self, job: Path, *flags: str) -> None:
        self.screen, device = pty.openpty()
        self.text = ""
        self.process = subprocess.Popen(
            command("run", job, "--json", *flags),
            stdout=subprocess.PIPE,
            stderr=device,
            start_new_session=True,
            env={**os.environ, "TMPDIR": str(job.parent)},
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        )
        os.close(device)

    def read(self) -> bool:
        """False once the program and its worker have both gone."""
        try:
            self.text += os.read(self.screen, 4096).decode()
        except OSError:
            return False
        return True

    def expect(self, pattern: str) -> None:
        """Waits for what the screen has not shown yet."""
        seen = len(self.text)
        while not re.search(pattern, self.text[seen:]):
            assert self.read(), self.text

    def exit_status(self) -> int:
        while self.read():
            pass
        check_sanitizers(self.text)
        self.output = self.process.communicate(timeout=PATIENCE_SECONDS)[0]
        return self.process.returncode

    def interrupt(self, stop: int = signal.SIGINT) -> Json:
        os.killpg(self.process.pid, stop)
        assert self.exit_status() == 130
        report: Json = json.loads(self.output)
        return report


Launch = Callable[..., Terminal]


@pytest.fixture
def launch(tmp_path: Path) -> Iterator[Launch]:
    launched: list[Terminal] = []

    def run_until(pattern: str, job: Json, *flags: str) -> Terminal:
        launched.append(Terminal(saved(job, tmp_path), *flags))
        launched[-1].expect(pattern)
        return launched[-1]

    yield run_until
    for terminal in launched:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.screen)


@pytest.mark.parametrize(
    ("stop", "job", "moment"),
    [(signal.SIGINT, long_job, SEGMENTS_DONE), (signal.SIGTERM, endless_job, UNDER_WAY)],
)
def test_ctrl_c_leaves_nothing_nor_does_a_stop_with_nothing_to_resume(
    stop: int, job: Callable[[Path], Json], moment: str, launch: Launch, tmp_path: Path
) -> None:
    terminal = launch(moment, job(tmp_path))
    assert listing(tmp_path) > BEFORE
    assert terminal.interrupt(stop)["state"] == "cancelled"
    assert terminal.text.endswith("\r\x1b[Kheadrace: interrupted\r\n")
    assert listing(tmp_path) == BEFORE


@pytest.mark.parametrize(
    ("stop", "has_file", "workers"), [(signal.SIGTERM, True, 2), (signal.SIGHUP, False, 1)]
)
def test_a_run_that_was_stopped_resumes(
    stop: int, has_file: bool, workers: int, launch: Launch, tmp_path: Path
) -> None:
    job = long_job(tmp_path)
    if not has_file:
        job["outputs"] = {"y": "-"}
    flags = ["--device", ",".join([DEVICE] * workers)]
    terminal = launch(SEGMENTS_DONE, job, *flags)
    first = terminal.interrupt(stop)
    assert "the same command will resume" in terminal.text

    second = launch(UNDER_WAY, job, *flags).interrupt()
    assert 0 == first["resumed_tiles"] < second["resumed_tiles"] <= first["tiles"]
    assert second["resumed_tiles"] < second["tiles"]
    assert listing(tmp_path) == BEFORE


def test_a_run_that_was_killed_resumes(launch: Launch, tmp_path: Path) -> None:
    terminal = launch(SEGMENTS_DONE, long_job(tmp_path))
    terminal.process.kill()
    assert terminal.exit_status() == -signal.SIGKILL
    job = json.loads((tmp_path / "job.json").read_text())
    assert launch(UNDER_WAY, job).interrupt()["resumed_tiles"] > 0
    assert listing(tmp_path) == BEFORE


def test_a_lost_worker_is_replaced_a_few_times(launch: Launch, tmp_path: Path) -> None:
    terminal = launch(UNDER_WAY, endless_job(tmp_path))
    for last in (False, False, True):
        (worker,) = eventually(lambda: children_of(terminal.process.pid))
        os.kill(worker, signal.SIGKILL)
        if not last:
            terminal.expect(r"(?s)signal 9 \(Killed\); trying again.*" + UNDER_WAY)
    assert terminal.exit_status() == 1
    assert "the worker died of signal 9" in json.loads(terminal.output)["error"]["message"]
    assert listing(tmp_path) == BEFORE


def test_a_second_run_of_a_job_without_files_works_too(launch: Launch, tmp_path: Path) -> None:
    job = {**long_job(tmp_path), "outputs": {"y": "-"}}
    for terminal in [launch(UNDER_WAY, job), launch(UNDER_WAY, job)]:
        assert terminal.interrupt()["tiles"] > 0
    assert listing(tmp_path) == BEFORE


def test_a_job_fails_at_its_timeout(tmp_path: Path) -> None:
    job = endless_job(tmp_path)
    job["options"]["timeout"] = "200ms"
    report = headrace("run", saved(job, tmp_path), "--json", status=1).json
    assert (report["state"], report["error"]["kind"]) == ("failed", "timeout")
    assert listing(tmp_path) == BEFORE
