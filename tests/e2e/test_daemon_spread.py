"""`prepare`, `run`, `finish` and `discard` on the socket: what a daemon owes its other clients."""

import contextlib
import os
import signal
from collections.abc import Iterator

import pytest

from harness import Client, Daemon, RpcError, eventually
from sample_jobs import doubling_job, endless_job, start
from spread_work import Work, hidden_files, standardising_job
from tokens import admit


@pytest.fixture(scope="module")
def node(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Daemon]:
    roots = [tmp_path_factory.getbasetemp()]
    config = {"max_running_jobs": 2}
    with Daemon(tmp_path_factory.mktemp("node"), roots=roots, config=config) as daemon:
        yield daemon


@pytest.fixture
def client(node: Daemon) -> Iterator[Client]:
    with node.connect() as connected:
        yield connected


def memory_in_use(daemon: Daemon) -> float:
    return daemon.metrics()("headrace_memory_used_bytes", pool="device")


def start_for_ever(daemon: Daemon, client: Client, work: Work) -> int:
    """Gives the id of an open call, once its tiles flow."""
    eventually(lambda: not memory_in_use(daemon))
    segments = work.call(client, "prepare")["passes"][0]["segments"]
    call = work.send(client, "run", 0, list(range(segments)))
    eventually(lambda: memory_in_use(daemon))
    return call


def test_calls_out_of_turn_are_refused(client, files):
    work = Work(standardising_job(files))

    def refusal(*call, of=work) -> str:
        with pytest.raises(RpcError) as refused:
            of.call(client, *call)
        assert refused.value.data["kind"] == "invalid"
        return refused.value.message

    assert "there is no such work" in refusal("run", 0, [0])
    assert "there is no such work" in refusal("finish", 0)
    assert not hidden_files(files)
    count = work.call(client, "prepare")["passes"][0]["segments"]
    work.call(client, "run", 0, [0, 0, 2])
    assert f"lacks {count - 2} of its segments, of which the first is 1" in refusal("finish", 0)
    assert refusal("run", 1, [0]) == refusal("finish", 1) == "pass 0 is not finished"
    assert refusal("run", 9, [0]) == "the plan has no pass 9"
    assert refusal("run", 0, [count]) == f"pass 0 has no segment {count}"
    assert "segments" in refusal("run", 0, [-1])
    assert "256 bytes" in refusal("prepare", of=Work(work.params["job"], "w" * 257))
    edited = work.params["job"] | {"compute": {"y": "x", "peak": "1"}}
    assert "for another job" in refusal("run", 0, [1], of=Work(edited))
    assert "spread" in refusal("prepare", of=Work(edited | {"spread": {"id": "mine"}}))
    assert "needs 'scratch'" in refusal("prepare", of=Work(edited | {"outputs": {"peak": "-"}}))
    os.mkfifo(files / "pipe.npy")
    assert "a pipe" in refusal("prepare", of=Work(standardising_job(files, "pipe.npy"), "piped"))

    assert work.call(client, "prepare")["resume"]["segments"] == [0, 2]
    assert work.call(client, "discard") == work.call(client, "discard") == {}
    assert not hidden_files(files)


def test_work_keeps_to_its_tokens_roots_and_name(node, client, files):
    (files / "own").mkdir()
    with admit(node, "ann", "--read", files, "--write", files / "own") as ann:
        outside = standardising_job(files)
        inside = standardising_job(files, "own/y.npy")
        for work in (Work(outside), Work(inside, scratch=files), Work(inside, scratch=node.state)):
            with pytest.raises(RpcError) as refused:
                work.call(ann, "prepare")
            assert refused.value.data["kind"] == "denied"
        assert not hidden_files(files)

        work = Work(inside)
        work.call(ann, "prepare")
        with pytest.raises(RpcError, match="there is no such work"):
            work.call(client, "run", 0, [0])
        work.call(client, "discard")
        assert work.call(ann, "run", 0, [0])["owner"] == "ann"


def test_an_output_has_one_writer(node, client, files):
    job = endless_job(files)
    queued = start(client, job)
    with pytest.raises(RpcError, match=f"also an output of job {queued}"):
        Work(job).call(client, "prepare")
    client.call("cancel", id=queued)
    assert not hidden_files(files)

    call = start_for_ever(node, client, Work(job))
    with pytest.raises(RpcError, match="also an output of another job"):
        client.call("submit", job=job)
    Work(job).call(client, "discard")
    with pytest.raises(RpcError, match="a client discarded the work"):
        client.result(call)
    assert not hidden_files(files)
    assert client.run(doubling_job(files, "endless.npy"))["state"] == "succeeded"


def test_calls_take_places_and_give_them_up_when_their_client_goes(node, client, files):
    endless = Work(endless_job(files), "endless")
    with node.connect() as leaving:
        start_for_ever(node, leaving, endless)
        other = start(client, endless_job(files, "other.npy"))
        small = client.call("submit", job=doubling_job(files))["id"]
        waiting = Work(standardising_job(files, "z.npy")).send(client, "prepare")
        urgent = standardising_job(files, "urgent.npy") | {"options": {"priority": "high"}}
        Work(urgent, "urgent").complete(client)
        assert client.call("status", id=small)["state"] == "queued"
        assert len(list(files.glob(".headrace-spread-*.journal"))) == 2  # endless, and urgent
    assert client.call("wait", id=small)["state"] == "succeeded"
    assert client.result(waiting)["passes"]
    client.call("cancel", id=other)
    eventually(lambda: not memory_in_use(node))


def test_a_discard_leaves_nothing_of_a_prepare_that_it_follows_at_once(client, files):
    work = Work(standardising_job(files))
    for _ in range(5):
        preparing = work.send(client, "prepare")
        work.call(client, "discard")
        with contextlib.suppress(RpcError):
            client.result(preparing)
        assert not hidden_files(files)


def test_a_timeout_holds_for_each_call(client, files):
    job = endless_job(files)
    segments = Work(job).call(client, "prepare")["passes"][0]["segments"]
    job["options"]["timeout"] = 0.2
    with pytest.raises(RpcError) as failed:
        Work(job).call(client, "run", 0, list(range(segments)))
    assert failed.value.data["kind"] == "timeout"


def test_a_lost_worker_or_a_stop_fails_the_call_and_keeps_the_work(tmp_path, files):
    work = Work(endless_job(files))
    with Daemon(tmp_path) as daemon, daemon.connect() as client:
        call = start_for_ever(daemon, client, work)
        os.kill(daemon.worker_pid, signal.SIGKILL)
        with pytest.raises(RpcError, match="the worker died of signal 9") as lost:
            client.result(call)
        assert lost.value.data["kind"] == "device"

        call = start_for_ever(daemon, client, work)
        daemon.stop()
        with pytest.raises(RpcError, match="the daemon is stopping"):
            client.result(call)
    assert len(list(files.glob(".headrace-*.journal"))) == 1
