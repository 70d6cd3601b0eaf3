"""Kills the daemon and its workers at random, while clients keep them busy with mixed jobs."""

import contextlib
import itertools
import os
import random
import shutil
import signal
import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from fault_jobs import CASES, Rehearsal, hidden
from harness import DEVICE, Client, Daemon, Json, RpcError, eventually, is_alive

KILLS = int(os.environ.get("HEADRACE_TEST_KILLS", "8"))
FIRST_SEED = int(os.environ.get("HEADRACE_TEST_SEED", "0"))
DAEMONS = max(2, KILLS // 12)
CLIENTS = 4
# Tiles are tiny, so that a job of many takes a while on any device.
LOAD = [
    replace(CASES["npy"], frames=1),
    replace(CASES["two_passes"], frames=4),
    replace(CASES["npy"], frames=2048, expression="sin(x) * exp(x / 4)"),
    replace(CASES["two_passes"], frames=1024),
    replace(CASES["zarr"], frames=256),
    replace(CASES["series"], frames=64),
    replace(CASES["hdf5_gzip"], frames=512),
    replace(CASES["tiff_zlib"], frames=256),
]


class Siege:
    def __init__(self, folder: Path, daemon: Daemon, seed: int) -> None:
        self.folder, self.daemon, self.seed = folder, daemon, seed
        self.chance = random.Random(seed)
        self.rehearsals = [
            Rehearsal(case, folder / f"inputs-{number}", folder / f"outputs-{number}", daemon)
            for number, case in enumerate(LOAD)
        ]
        self.reports: list[Json] = []
        self.blows: Counter[str] = Counter()
        self.open_keys: set[str] = set()
        self.is_over = False
        self._ports = threading.Lock()  # held while the daemon's address is not its own

    def connect(self) -> Client:
        with self._ports:
            return self.daemon.connect()

    def keep_busy(self, number: int) -> None:
        chance = random.Random(f"{self.seed} {number}")
        for serial in itertools.count():
            if self.is_over:
                return
            key = f"job-{number}-{serial}"
            rehearsal, outputs = chance.choice(self.rehearsals), self.folder / key
            rehearsal.reset(outputs)
            job = rehearsal.job(outputs, priority=chance.choice(["low", "normal", "high"]))
            self.open_keys.add(key)
            report = self.see_through(job, key)
            self.open_keys.remove(key)
            rehearsal.check_success(outputs, report)
            self.reports.append(report)
            eventually(lambda outputs=outputs: not hidden(outputs))
            shutil.rmtree(outputs)

    def see_through(self, job: Json, key: str) -> Json:
        acknowledged = None
        while True:
            try:
                with self.connect() as client:
                    job_id = client.call("submit", job=job, key=key)["id"]
                    assert acknowledged in (None, job_id), f"{acknowledged} was lost"
                    acknowledged = job_id
                    return client.call("wait", id=job_id)
            except ConnectionError:
                assert self.daemon.process.poll() is None or self._ports.locked(), "it has died"
            except RpcError as error:
                if error.data.get("kind") != "unavailable":
                    raise

    def is_well_into_a_job(self) -> bool:
        with self.connect() as client:
            running = client.call("list", state="running")["jobs"]
        return any(0.3 < report["progress"] < 1 for report in running)

    def strike(self) -> None:
        blow = self.chance.choice(["worker"] * 4 + ["daemon"] * 3 + ["workers", "all", "SIGTERM"])
        self.blows[blow] += 1
        if blow in ("worker", "workers"):
            pids = eventually(lambda: self.daemon.worker_pids)
            victims = pids if blow == "workers" else [self.chance.choice(pids)]
            for pid in victims:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            eventually(lambda: not any(map(is_alive, victims)))
            return
        with self._ports:
            if blow != "SIGTERM":
                self.daemon.kill(with_workers=blow == "all")
            self.daemon.restart()

    def strike_repeatedly(self, kills: int, clients: list[Future[None]]) -> None:
        """No job lives through more than four blows, since a fifth could rightly fail it."""
        older: set[str] = set()
        while self.blows.total() - self.blows["SIGTERM"] < kills or not self.resumed():
            assert self.blows.total() < kills + 50, "no blow has made a job resume"
            if self.chance.random() < 0.7:
                eventually(lambda: self.is_well_into_a_job() or any(map(Future.done, clients)))
            for _ in range(self.chance.choice([1, 1, 2])):  # the second one hits the recovery
                time.sleep(self.chance.expovariate(50))
                self.strike()
            due, older = older, set(self.open_keys)
            eventually(lambda due=due: not due & self.open_keys or any(map(Future.done, clients)))
            if any(map(Future.done, clients)):
                return

    def resumed(self) -> int:
        return sum(report["resumed_tiles"] > 0 for report in self.reports)


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + DAEMONS))
def test_random_kills_lose_no_job_and_change_no_result(tmp_path: Path, seed: int) -> None:
    config = {"device": [DEVICE] * (1 + seed % 2), "checkpoint_interval": "10ms"}
    with Daemon(tmp_path, config=config) as daemon, ThreadPoolExecutor(CLIENTS) as pool:
        siege = Siege(tmp_path, daemon, seed)
        clients = [pool.submit(siege.keep_busy, number) for number in range(CLIENTS)]
        try:
            siege.strike_repeatedly(-(-KILLS // DAEMONS), clients)
        finally:
            siege.is_over = True
        for client in clients:
            client.result()

        with daemon.connect() as client:
            for report in siege.reports:
                assert client.call("status", id=report["id"]) == report
        jobs = len(siege.reports)
        eventually(lambda: not hidden(tmp_path))
    print(f"{dict(siege.blows)}; {jobs} jobs, of which {siege.resumed()} resumed")
