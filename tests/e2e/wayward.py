"""The tests' side of wayward_worker.py: installing it, asking for a fault, and its record."""

import json
import shutil
import sys
from pathlib import Path

from harness import BIN, Daemon, Json


def wayward_programs(folder: Path) -> Path:
    """A folder of programs, in which wayward_worker.py stands for the worker."""
    folder.mkdir()
    shutil.copy(BIN / "headrace", folder)
    (folder / "real-worker").symlink_to(BIN / "headrace-worker")
    script = Path(__file__).with_name("wayward_worker.py").read_text()
    (folder / "headrace-worker").write_text(f"#!{sys.executable}\n{script}")
    (folder / "headrace-worker").chmod(0o755)
    return folder


def calls(programs: Path, method: str) -> list[Json]:
    whole_lines = (programs / "calls").read_text().split("\n")[:-1]
    return [call for call in map(json.loads, whole_lines) if call["method"] == method]


def asking(fault: str, job: Json) -> Json:
    return {**job, "compute": {**job["compute"], fault: "1"}}


def restarts(daemon: Daemon) -> float:
    return daemon.metrics()("headrace_worker_restarts_total")
