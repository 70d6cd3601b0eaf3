"""Cuts the power before each file operation of a job, and starts the daemon on what is left."""

import json
import random
import select
import shutil
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from disk_model import DiskModel, Image
from fault_jobs import CASES, FULL, TRIVIAL_JOB, Rehearsal, hidden
from file_gate import CHANGES, DONE, SYNCS, FileGate, Operation
from harness import Client, Daemon, Json, eventually

# Short of the full mode, these cases restart on so many images, and the others are left out.
SAMPLES = {"npy": 30, "two_passes": 20, "zarr": 10, "series": 10}
KEY = "the job"


@dataclass(eq=False)
class Crash:
    when: str
    survives: str
    image: Image
    synced: Image
    acknowledged: bool  # the client has its answer to `submit`
    concluded: bool  # and to `wait`


def has_answer(client: Client) -> bool:
    return bool(select.select([client.socket], [], [], 0)[0])


def peek_answer(client: Client) -> Json:
    """Leaves the answer where `has_answer` sees it."""
    while not (text := client.socket.recv(1 << 16, socket.MSG_PEEK)).endswith(b"\n"):
        assert text, "the connection closed before the answer"
    return json.loads(text)["result"]


class Rig:
    """One recorded run of a job, from the daemon's first start, and any number of recoveries."""

    def __init__(self, folder: Path, name: str, gate: FileGate) -> None:
        self.disk, inputs = folder / "disk", folder / "inputs"
        self.outputs = self.disk / "outputs"
        for root in (inputs, self.outputs):
            root.mkdir(parents=True)
        self.gate = gate
        self.daemon = Daemon(
            folder,
            roots=[inputs, self.outputs],
            state=self.disk / "new/state",
            config={"checkpoint_interval": 0},
            env=gate.env,
        )
        with self.daemon:
            self.rehearsal = Rehearsal(CASES[name], inputs, self.outputs, self.daemon)
        shutil.rmtree(self.disk / "new")
        self.job = self.rehearsal.job(self.outputs)
        self.model = DiskModel(self.disk, folder / "attic")

    @contextmanager
    def running(self) -> Iterator[None]:
        self.daemon.start()
        try:
            yield
        finally:
            self.daemon.kill(with_workers=True)

    def record(self, is_lost: Callable[[Operation], bool] = lambda _: False) -> list[Crash]:
        """Each distinct image, with the most that had been promised while it could come about."""
        crashes: dict[int, Crash] = {}
        clients: list[Client] = []
        chance = random.Random(0)
        count = 0

        def cut_power(when: str) -> None:
            promises = [has_answer(client) for client in clients] or [False, False]
            for survives, image in self.model.outcomes(chance).items():
                digest = image.digest(self.model.root)
                known = crashes.get(digest)
                if not known or promises != [known.acknowledged, known.concluded]:
                    crashes[digest] = Crash(when, survives, image, self.model.synced, *promises)

        def judge(operation: Operation) -> int:
            nonlocal count
            count += 1
            if operation.verb in CHANGES:
                cut_power(f"before operation {count}, {operation}")
            if operation.verb in SYNCS and is_lost(operation):
                return DONE
            return self.model.follow(operation)

        self.gate.judge = judge
        with self.running(), self.daemon.connect() as submitter, self.daemon.connect() as waiter:
            clients += [submitter, waiter]
            submitter.send("submit", job=self.job, key=KEY)
            self.id = peek_answer(submitter)["id"]
            waiter.send("wait", id=self.id)
            self.verdict = peek_answer(waiter)
            with self.gate.lock:
                cut_power("after the verdict")
            self.daemon.run(TRIVIAL_JOB)  # its commit takes along any that was put off
            with self.gate.lock:
                cut_power("after another job")
                self.gate.judge = self.model.follow
        self.rehearsal.check_success(self.outputs, self.verdict)
        return list(crashes.values())

    def inspect(self, crash: Crash) -> None:
        """What a user finds before the daemon is back."""
        # If everything survived it may as well have been `kill -9`, which syncs nothing.
        self.model.restore(crash.image, crash.synced if crash.survives == "everything" else None)
        self.rehearsal.check_whole(self.outputs)
        if crash.concluded:
            self.rehearsal.check_success(self.outputs, self.verdict)

    def recover(self, crash: Crash) -> Json:
        """The final report, for a client that submits again unless it has had an answer."""
        self.inspect(crash)
        with self.running(), self.daemon.connect() as client:
            if crash.acknowledged:
                assert self.id in [job["id"] for job in client.call("list")["jobs"]], "a lost job"
            job_id = client.call("submit", job=self.job, key=KEY)["id"]
            assert job_id == self.id or not crash.acknowledged
            report = client.call("wait", id=job_id)
            with self.gate.lock:
                synced = self.model.synced
            assert report == self.verdict or not crash.concluded
            self.rehearsal.check_success(self.outputs, report)
            eventually(lambda: not hidden(self.disk))
        self.model.restore(synced)  # the power fails again, at the verdict
        self.rehearsal.check_success(self.outputs, report)
        return report

    def each(self, check: Callable[[Crash], Json | None], crashes: list[Crash]) -> list:
        results = []
        for crash in crashes:
            try:
                results.append(check(crash))
            except BaseException as defect:
                defect.add_note(f"power lost {crash.when}; {crash.survives} survived")
                defect.add_note(f"hidden: {hidden(self.disk)}")
                raise
        return results


@pytest.fixture
def gate(tmp_path: Path) -> Iterator[FileGate]:
    with FileGate(tmp_path / "disk") as opened:
        yield opened


@pytest.mark.parametrize("name", CASES if FULL else SAMPLES)
def test_power_loss_at_each_operation_loses_no_job_and_spoils_no_output(
    tmp_path: Path, gate: FileGate, name: str
) -> None:
    rig = Rig(tmp_path, name, gate)
    crashes = rig.record()
    rig.each(rig.inspect, crashes)

    chosen = crashes
    if not FULL:
        strict = [c for c in crashes if c.survives == "only what was synced" and c.acknowledged]
        others = [crash for crash in crashes if crash not in strict]
        chosen = strict + random.Random(0).sample(others, min(SAMPLES[name], len(others)))
    reports = rig.each(rig.recover, chosen)

    resumed = [report["resumed_tiles"] for report in reports if report["resumed_tiles"]]
    print(f"{len(crashes)} images, {len(chosen)} restarts, {len(resumed)} resumed: {set(resumed)}")
    assert resumed


@pytest.mark.parametrize(
    ("lost", "symptom"),
    [("queue.db-wal", "a lost job"), (".partial", "not whole"), ("/outputs", "these are wrong")],
)
def test_the_rig_finds_a_sync_that_does_nothing(
    tmp_path: Path, gate: FileGate, lost: str, symptom: str
) -> None:
    rig = Rig(tmp_path, "npy", gate)
    crashes = rig.record(is_lost=lambda operation: operation.path.endswith(lost))
    strict = [c for c in crashes if c.survives == "only what was synced" and c.acknowledged]
    with pytest.raises(AssertionError, match=symptom):
        rig.each(rig.recover, strict[::-1])
