"""The database: what survives the daemon, what is refused, and a disk that fails."""

import os
import resource
import sqlite3
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

from harness import Client, Daemon, RpcError, eventually, headrace
from sample_jobs import data, doubling_job, endless_job, listing, start

ONE_AT_A_TIME = {"max_running_jobs": 1}


def states(client: Client, **params: object) -> dict[str, str]:
    return {report["id"]: report["state"] for report in client.call("list", **params)["jobs"]}


def stored(daemon: Daemon, query: str) -> list[tuple]:
    with closing(sqlite3.connect(daemon.state / "queue.db")) as database, database:
        return database.execute(query).fetchall()


def refusal_to_serve(state: Path, *flags: str) -> str:
    ports = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    return headrace("serve", "--state", state, *ports, *flags, status=2).stderr


@contextmanager
def unable_to_write(daemon: Daemon) -> Iterator[None]:
    """Only the daemon: its worker goes on writing."""
    before = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        if daemon.process.poll() is None:
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, before)


def test_jobs_keys_and_verdicts_survive_a_kill(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path, config=ONE_AT_A_TIME) as daemon:
        with daemon.connect() as client:
            done = client.run(doubling_job(files, "done.npy"))
            running = start(client, endless_job(files))
            eventually(lambda: stored(daemon, "SELECT 1 FROM work WHERE attempts = 1"))
            # More than the daemon keeps at hand.
            jobs = [doubling_job(files, f"{i}.npy") for i in range(40)]
            ids = [client.call("submit", job=job, key=str(i))["id"] for i, job in enumerate(jobs)]
            cancelled = client.call("cancel", id=ids[-1])
        daemon.kill()
        daemon.restart()

        with daemon.connect() as client:
            assert client.call("status", id=done["id"]) == done
            assert client.call("wait", id=ids[-1]) == cancelled
            assert client.call("submit", job=jobs[3], key="3")["id"] == ids[3]
            with pytest.raises(RpcError, match=f"also an output of job {ids[3]}"):
                client.call("submit", job=jobs[3])
            eventually(lambda: states(client, state="running") == {running: "running"})
            assert list(states(client)) == [done["id"], running, *ids]
            assert list(states(client, state="queued", after=ids[9], limit=2)) == ids[10:12]

            assert client.call("cancel", id=running)["attempts"] == 2
            assert {client.call("wait", id=i)["state"] for i in ids[:-1]} == {"succeeded"}
    np.testing.assert_array_equal(np.load(files / "38.npy"), data() * 2)
    assert listing(files) == {"v.npy", "x.npy", "done.npy", *(f"{i}.npy" for i in range(39))}
    assert stored(daemon, "SELECT * FROM work") == []


def test_a_job_under_which_the_daemon_keeps_dying_fails(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path, config={"max_attempts": 1}) as daemon:
        with daemon.connect() as client:
            job_id = start(client, endless_job(files))
        daemon.stop()
        assert stored(daemon, "SELECT losses FROM work") == [(0,)]
        stored(daemon, "UPDATE work SET losses = 20, furthest = 1 << 60")
        daemon.start()
        eventually(lambda: stored(daemon, "SELECT 1 FROM work WHERE losses = 21"))
        daemon.kill(with_workers=True)
        daemon.start()
        with daemon.connect() as client:
            assert "its daemon 21 times" in client.call("wait", id=job_id)["error"]["message"]
    assert listing(files) == {"v.npy"}


def test_the_state_is_private_and_has_one_daemon(daemon: Daemon, client: Client) -> None:
    message = refusal_to_serve(daemon.state)
    assert f"another daemon (process {daemon.process.pid}) is already using" in message
    assert "jobs" in client.call("list")
    for name in ("queue.db", "queue.db-wal", "queue.db-shm", "lock"):
        assert stat.S_IMODE((daemon.state / name).stat().st_mode) == 0o600
    assert stat.S_IMODE(daemon.state.stat().st_mode) == 0o700


def version_1(state: Path, files: Path) -> Path:
    state.mkdir()
    script = (Path(__file__).parent / "fixtures/queue-v1.sql").read_text()
    with closing(sqlite3.connect(state / "queue.db")) as database:
        database.executescript(script.replace("/FILES", str(files)))
    return state / "queue.db"


def test_a_database_of_version_1_is_taken_up(tmp_path: Path, files: Path) -> None:
    version_1(tmp_path / "state", files)
    np.save(files / "x.npy", data())
    with Daemon(tmp_path, config={"history": "never"}) as daemon, daemon.connect() as client:
        assert client.call("status", id="00000000000000a1")["values"] == {"peak": 2}
        report = client.call("wait", id="00000000000000a2")
        assert (report["state"], report["owner"], report["attempts"]) == ("succeeded", "ada", 1)
    np.testing.assert_array_equal(np.load(files / "y.npy"), data() * 2)


def overwrite(offset: int, content: bytes) -> Callable[[Path], None]:
    def damage(file: Path) -> None:
        with file.open("r+b") as opened:
            opened.seek(offset)
            opened.write(content)

    return damage


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (overwrite(60, (999).to_bytes(4)), "version 999, from a newer release"),
        (overwrite(68, b"else"), "not one of Headrace's"),
        (overwrite(0, b"no database"), "not a database"),
        (overwrite(4096, b"\xff" * 4096), "damaged|malformed"),
        (lambda file: os.truncate(file, 8192), "damaged|malformed"),
    ],
)
def test_a_database_that_cannot_be_used_is_left_alone(
    damage: Callable[[Path], None], cause: str, tmp_path: Path, files: Path
) -> None:
    file = version_1(tmp_path / "state", files)
    damage(file)
    before = file.read_bytes()
    for flags in ([], ["--check"]):
        message = refusal_to_serve(file.parent, *flags)
        assert str(file) in message
        assert any(words in message for words in cause.split("|")), message
    assert file.read_bytes() == before


def test_a_failing_disk_refuses_jobs_and_holds_verdicts_until_it_recovers(
    tmp_path: Path, files: Path
) -> None:
    with Daemon(tmp_path, config=ONE_AT_A_TIME) as daemon, daemon.connect() as client:
        blocker = start(client, endless_job(files))
        queued = client.call("submit", job=doubling_job(files))["id"]
        late = {"job": doubling_job(files, "late.npy"), "key": "late"}
        with unable_to_write(daemon):
            for call in [client.send("submit", **late) for _ in range(2)]:
                with pytest.raises(RpcError, match=r"not accepted.*File too large") as refusal:
                    client.result(call)
                assert refusal.value.data["kind"] == "unavailable"
            assert daemon.metrics()("headrace_database_writable") == 0

            cancel = client.send("cancel", id=blocker)
            eventually((files / "y.npy").exists)
            assert states(client) == {blocker: "running", queued: "running"}
            assert client.call("status", id=queued)["state"] == "running"

        assert client.result(cancel)["state"] == "cancelled"
        assert client.call("wait", id=queued)["state"] == "succeeded"
        assert client.call("wait", id=client.call("submit", **late)["id"])["state"] == "succeeded"
        assert daemon.metrics()("headrace_database_writable") == 1
    assert listing(files) == {"v.npy", "x.npy", "y.npy", "late.npy"}


def test_a_job_that_published_succeeds_though_its_verdict_was_lost(
    tmp_path: Path, files: Path
) -> None:
    with Daemon(tmp_path, config=ONE_AT_A_TIME) as daemon:
        with daemon.connect() as client:
            blocker = start(client, endless_job(files))
            job_id = client.call("submit", job=doubling_job(files))["id"]
            with unable_to_write(daemon):
                client.send("cancel", id=blocker)
                eventually((files / "y.npy").exists)
                daemon.stop()
        published = (files / "y.npy").stat().st_ino
        daemon.restart()
        with daemon.connect() as client:
            client.call("cancel", id=blocker)
            assert client.call("wait", id=job_id)["values"] == {"peak": float(data().max() * 2)}
    assert (files / "y.npy").stat().st_ino == published
    assert listing(files) == {"v.npy", "x.npy", "y.npy"}


def test_temporaries_of_an_ended_job_go_at_the_next_start(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path) as daemon:
        with daemon.connect() as client:
            start(client, endless_job(files))
        daemon.kill(with_workers=True)
        assert listing(files) != {"v.npy"}
        with closing(sqlite3.connect(daemon.state / "queue.db")) as database, database:
            database.execute("UPDATE jobs SET state = 'cancelled', ended = submitted")
        daemon.restart()
        eventually(lambda: listing(files) == {"v.npy"})


def test_history_keeps_a_job_until_its_temporaries_are_gone(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path, config={"history": "100ms"}) as daemon:
        with daemon.connect() as client:
            stuck = start(client, endless_job(files))
        daemon.stop()
        journal = files / f".headrace-{stuck}.journal"
        sound = journal.read_text()
        later = "headrace-journal 2"  # which can be neither resumed nor removed
        journal.write_text(f"{zlib.crc32(later.encode()):08x} {later}\n")
        daemon.restart()
        with daemon.connect() as client:
            eventually(lambda: "may be left" in str(client.call("status", id=stuck)["warnings"]))
            other = client.call("submit", job=doubling_job(files))["id"]
            eventually(lambda: other not in states(client))
            assert states(client) == {stuck: "failed"}
        journal.write_text(sound)
        daemon.restart()
        with daemon.connect() as client:
            eventually(lambda: not states(client))
    assert listing(files) == {"v.npy", "x.npy", "y.npy"}


def test_history_ends_with_its_keys_and_spares_live_jobs(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path, config={"history": "1h"}) as daemon, daemon.connect() as client:
        live = start(client, endless_job(files))
        params = {"job": doubling_job(files) | {"outputs": {"peak": "-"}}, "key": "k"}
        old = client.call("wait", id=client.call("submit", **params)["id"])["id"]
        assert list(states(client)) == [live, old]

        daemon.configure({"history": "100ms"})
        daemon.reload()
        eventually(lambda: list(states(client)) == [live])
        with pytest.raises(RpcError, match="no job has the id"):
            client.call("status", id=old)
        assert client.call("submit", **params)["id"] != old
