"""A worker without its parent, so that a test chooses which segments have run when it dies."""

from __future__ import annotations

import socket
import subprocess
from pathlib import Path
from typing import Any

from harness import BIN, DEVICE, PATIENCE_SECONDS, Client, Json, check_sanitizers


class BareWorker:
    """Leaving the `with` block hangs up, and checks that it ended cleanly unless it was killed."""

    def __init__(self, log: Path, **settings: Any) -> None:
        self._log = log
        self._status = 0
        ours, theirs = socket.socketpair()
        with theirs, log.open("a") as stderr:
            program = [str(BIN / "headrace-worker"), str(theirs.fileno())]
            self._process = subprocess.Popen(program, pass_fds=[theirs.fileno()], stderr=stderr)
        self.client = Client(ours)
        defaults = {"device": DEVICE, "device_memory": 64 << 20, "host_memory": 64 << 20}
        self.client.call("start", **{**defaults, **settings})

    def __enter__(self) -> BareWorker:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()
        try:
            status = self._process.wait(PATIENCE_SECONDS)
        finally:
            self._process.kill()
        check_sanitizers(self._log.read_text())
        assert status == self._status, self._log.read_text()

    def kill(self) -> None:
        self._process.kill()
        self._status = self._process.wait(PATIENCE_SECONDS)


def run_rest(client: Client, work: str, plan: Json) -> Json:
    """Goes on from where the plan says, and gives the answer of the last `finish`."""
    done = set(plan["resume"]["segments"])
    for index in range(plan["resume"]["pass"], len(plan["passes"])):
        step = {"work": work, "pass": index}
        left = [s for s in range(plan["passes"][index]["segments"]) if s not in done]
        client.call("run", segments=left, **step)
        answer: Json = client.call("finish", **step)
        done = set()
    return answer


def run_whole(client: Client, job: Json, work: str = "whole") -> Json:
    answer = run_rest(client, work, client.call("prepare", work=work, job=job))
    client.call("discard", work=work, job=job)
    return answer
