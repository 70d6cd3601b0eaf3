"""Fails the Nth file operation of the daemon and its worker, for each N in turn."""

import contextlib
import errno
import itertools
import os
import re
import select
import sqlite3
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pytest

from fault_jobs import CASES, FULL, TRIVIAL_JOB, Rehearsal, hidden
from file_gate import CHANGES, FileGate, Operation, let_pass
from harness import Daemon, Json, RpcError, eventually

MODES = {
    "eio_once": (errno.EIO, False),
    "eio_from_then_on": (errno.EIO, True),
    "enospc_once": (errno.ENOSPC, False),
    "enospc_from_then_on": (errno.ENOSPC, True),
}
CAUSES = {errno.EIO: "Input/output error", errno.ENOSPC: "No space left on device|bytes of space"}
# Short of the full mode, these cases try one N in so many, and the others none.
STRIDES = {
    "npy": dict(zip(MODES, [1, 7, 1, 2], strict=True)),
    "two_passes": dict(zip(MODES, [13, 31, 3, 7], strict=True)),
    "zarr": dict(zip(MODES, [97, 211, 17, 29], strict=True)),
    "series": dict(zip(MODES, [31, 67, 7, 13], strict=True)),
}
QUIET_SECONDS = 0.05


@dataclass
class Fault:
    """A judge that fails the operation `number`, of those that could give `code`."""

    code: int
    lasts: bool
    number: int
    seen: int = 0
    struck: list[Operation] = field(default_factory=list)

    def __call__(self, operation: Operation) -> int:
        if self.code == errno.EIO or (operation.verb in CHANGES and operation.verb != "remove"):
            self.seen += 1
            if self.seen == self.number or (self.lasts and self.struck):
                self.struck.append(operation)
                return self.strike(operation)
        return let_pass(operation)

    def strike(self, operation: Operation) -> int:
        return self.code

    def lift(self) -> None:
        pass


class Flood(Fault):
    """Fills a small file system to the brim, and leaves the errors to the kernel."""

    def __init__(self, folder: Path, number: int) -> None:
        super().__init__(errno.ENOSPC, True, number)
        self._ballast = folder / "ballast"

    def strike(self, operation: Operation) -> int:
        with contextlib.suppress(OSError), self._ballast.open("ab", buffering=0) as ballast:
            while True:
                ballast.write(bytes(1 << 16))
        return let_pass(operation)

    def lift(self) -> None:
        self._ballast.unlink(missing_ok=True)


class Sweep:
    """One daemon, and the same job again and again, with a fault that comes later each time."""

    def __init__(self, folder: Path) -> None:
        self.disk = folder / "disk"
        self.inputs, self.outputs = self.disk / "inputs", self.disk / "data/outputs"
        for root in (self.inputs, self.outputs):
            root.mkdir(parents=True)
        self.gate = FileGate(self.disk)
        self.daemon = Daemon(
            folder,
            roots=[self.inputs, self.outputs.parent],
            state=self.disk / "daemon/state",
            config={"checkpoint_interval": 0},
            env=self.gate.env,
        )
        self.verdicts: list[Json] = []

    def run(self, name: str, fault_at: Callable[[int], Fault], first: int, stride: int) -> Counter:
        endings: Counter[str] = Counter()
        with self.gate, self.daemon:
            rehearsal = Rehearsal(CASES[name], self.inputs, self.outputs, self.daemon)
            for fault in map(fault_at, itertools.count(first, stride)):
                try:
                    ending = self.attempt(rehearsal, fault)
                    if not fault.struck or self.may_have_upset_the_daemon(fault):
                        self.check_after_restart()
                    eventually(lambda: not hidden(self.disk))
                except BaseException as defect:
                    defect.add_note(f"operation {fault.number}: {[*map(str, fault.struck[:9])]}")
                    defect.add_note(f"hidden: {hidden(self.disk)}")
                    raise
                if not fault.struck:
                    break
                endings[ending] += 1
                rehearsal.reset(self.outputs)
                self.empty_the_log()
        print(f"{fault.seen} operations: {dict(endings)}")
        assert ending == "succeeded"
        return endings

    def attempt(self, rehearsal: Rehearsal, fault: Fault) -> str:
        try:
            report = self.submit_and_wait(rehearsal.job(self.outputs), fault)
        except RpcError as refusal:
            report = {"state": "refused", "error": {"message": refusal.message}}
            if fault.lasts:  # until the next commit, one that could not be undone may yet count
                self.daemon.run(TRIVIAL_JOB)
            rehearsal.check_untouched(self.outputs)
        else:
            self.verdicts.append(report)
        if report["state"] == "succeeded":
            rehearsal.check_success(self.outputs, report)
        else:
            message = report["error"]["message"]
            assert re.search(CAUSES[fault.code], message), message
            rehearsal.check_whole(self.outputs)
        return report["state"]

    def submit_and_wait(self, job: Json, fault: Fault) -> Json:
        """No verdict is given until it is stored, so the fault also ends once all has stalled."""
        with self.daemon.connect() as client:
            self.gate.judge = fault
            try:
                wait = client.send("wait", id=client.call("submit", job=job)["id"])
                struck = 0
                while not select.select([client.socket], [], [], QUIET_SECONDS)[0]:
                    if 0 < struck == len(fault.struck):
                        break
                    struck = len(fault.struck)
            finally:
                with self.gate.lock:
                    self.gate.judge = let_pass
                    fault.lift()
            try:
                return client.result(wait)
            except RpcError as error:
                raise AssertionError(f"an acknowledged job has no verdict: {error}") from error

    def empty_the_log(self) -> None:
        """Or SQLite would, in some run, and each time that this was struck it would grow longer."""
        with contextlib.closing(sqlite3.connect(self.daemon.state / "queue.db")) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def may_have_upset_the_daemon(self, fault: Fault) -> bool:
        return Path(fault.struck[0].path).is_relative_to(self.daemon.state) or hidden(self.disk)

    def check_after_restart(self) -> None:
        self.daemon.kill(with_workers=True)
        self.daemon.start()
        with self.daemon.connect() as client:
            for verdict in self.verdicts:
                assert client.call("status", id=verdict["id"]) == verdict
            for state in ("queued", "running"):
                assert client.call("list", state=state)["jobs"] == [], "a refused job came back"
        self.verdicts.clear()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", CASES if FULL else STRIDES)
def test_failing_each_operation_loses_no_job_and_spoils_no_output(
    tmp_path: Path, name: str, mode: str
) -> None:
    stride = 1 if FULL else STRIDES[name][mode]
    first = 1 + list(MODES).index(mode) % stride
    endings = Sweep(tmp_path).run(name, partial(Fault, *MODES[mode]), first, stride)
    assert endings["failed"] > 0
    assert endings["refused"] > 0 or stride > 1


@pytest.mark.parametrize(
    ("name", "place"),
    [("npy", "daemon"), *((name, "data") for name in (CASES if FULL else ["npy", "zarr"]))],
)
def test_a_disk_that_really_fills_at_each_operation(
    tmp_path: Path, request: pytest.FixtureRequest, name: str, place: str
) -> None:
    if "HEADRACE_TEST_MAY_MOUNT" not in os.environ:
        rerun_where_it_may_mount(request, tmp_path)
        return
    small = tmp_path / "disk" / place
    small.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "small", small], check=True)
    stride = 1 if FULL else STRIDES[name]["enospc_from_then_on"]
    endings = Sweep(tmp_path).run(name, partial(Flood, small), 1, stride)
    assert endings["refused" if place == "daemon" else "failed"] > 0


def rerun_where_it_may_mount(request: pytest.FixtureRequest, folder: Path) -> None:
    """In namespaces of its own, which need no privilege and leave no mount behind."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "mount", "-t", "tmpfs", "small", folder], check=False).returncode:
        pytest.skip("this host lets no user mount a tmpfs")
    test = [f"{__file__}::{request.node.name}", f"--basetemp={folder}/inner", "-qs"]
    env = {**os.environ, "HEADRACE_TEST_MAY_MOUNT": "1"}
    subprocess.run([*unshare, sys.executable, "-m", "pytest", *test], env=env, check=True)
