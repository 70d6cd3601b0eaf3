"""What the daemon and its worker use, as /proc tells it."""

import os
from collections import Counter
from pathlib import Path

from tests.bench.figures import table
from tests.e2e.harness import Daemon

Ticks = Counter[tuple[str, str]]


def pids_of(daemon: Daemon) -> dict[str, int]:
    return {"daemon": daemon.process.pid, "worker": daemon.worker_pid}


def anonymous_mib(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return int(dict(line.split(":", 1) for line in lines)["RssAnon"].split()[0]) / 1024


def entries(pid: int, folder: str) -> int:
    """`folder` is fd or task."""
    return len(list(Path(f"/proc/{pid}/{folder}").iterdir()))


def cpu_ticks(daemon: Daemon) -> Ticks:
    """By the name of the thread, and by whether it was in the kernel."""
    ticks: Ticks = Counter()
    for process, pid in pids_of(daemon).items():
        for stat in Path(f"/proc/{pid}/task").glob("*/stat"):
            try:
                name, _, rest = stat.read_text().partition("(")[2].rpartition(")")
            except OSError:  # the thread has ended
                continue
            for mode, count in zip(("user", "kernel"), rest.split()[11:13], strict=True):
                ticks[f"{process}: {name}", mode] += int(count)
    return ticks


def cpu_table(ticks: Ticks, jobs: int) -> str:
    each = 1e3 / os.sysconf("SC_CLK_TCK") / jobs
    names = sorted({name for name, _ in ticks})
    rows = [(name, ticks[name, "user"] * each, ticks[name, "kernel"] * each) for name in names]
    return table(("threads", "user ms a job", "kernel ms a job"), rows)
