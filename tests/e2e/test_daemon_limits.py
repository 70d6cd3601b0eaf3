"""The limits on connections and messages, and clients that are slow, silent or many."""

import contextlib
import json
import resource
import signal
import socket
import struct
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import BIN, Client, Daemon, RpcError, eventually
from sample_jobs import doubling_job, endless_job


@pytest.fixture
def held() -> Iterator[contextlib.ExitStack]:
    """For many connections."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with contextlib.ExitStack() as stack:
        yield stack


def with_ulimit(folder: Path, options: str) -> Daemon:
    wrapper = folder / "headrace"
    wrapper.write_text(f'#!/bin/bash\nulimit {options}\nexec "{BIN}/headrace" "$@"\n')
    wrapper.chmod(0o755)
    return Daemon(folder, programs=folder)


def descriptors(daemon: Daemon) -> int:
    return len(list(Path(f"/proc/{daemon.process.pid}/fd").iterdir()))


def last_words(client: Client) -> str:
    (answer,) = iter(client.receive, None)
    return answer["error"]["message"]


def has_place(daemon: Daemon) -> bool:
    with daemon.connect(hello=False) as client, contextlib.suppress(RpcError):
        return bool(client.call("hello", token=daemon.token))
    return False


def lines(method: str, count: int, **params: object) -> bytes:
    call = {"jsonrpc": "2.0", "id": 0, "method": method, "params": params}
    return (json.dumps(call).encode() + b"\n") * count


def test_a_thousand_connections_work_by_default(tmp_path: Path, held: contextlib.ExitStack) -> None:
    with with_ulimit(tmp_path, "-S -n 256") as daemon:
        before = descriptors(daemon)
        clients = [held.enter_context(daemon.connect()) for _ in range(1000)]
        assert clients[0].run(doubling_job(tmp_path))["state"] == "succeeded"
        assert daemon.get("/readyz")[0] == 200
        held.close()
        eventually(lambda: descriptors(daemon) < before + 10)


def test_max_connections_counts_only_clients_with_tokens(
    tmp_path: Path, held: contextlib.ExitStack
) -> None:
    with Daemon(tmp_path, config={"max_connections": 2}) as daemon:
        for _ in range(10):
            held.enter_context(daemon.connect(hello=False))
        first, second = (held.enter_context(daemon.connect()) for _ in range(2))
        with daemon.connect(hello=False) as third:
            third.send("hello", token=daemon.token)
            assert "limit of 2 connections (max_connections)" in last_words(third)

        # One that hangs up while it waits gives its place back, though the job goes on.
        job_id = first.call("submit", job=endless_job(tmp_path))["id"]
        second.send("wait", id=job_id)
        second.close()
        eventually(lambda: has_place(daemon))
        assert first.call("cancel", id=job_id)["state"] == "cancelled"


@pytest.mark.parametrize("resets", [False, True])
def test_those_that_leave_without_a_word_are_not_waited_for(resets: bool, tmp_path: Path) -> None:
    with Daemon(tmp_path, "--log-level", "debug") as daemon:
        before = descriptors(daemon)
        for _ in range(20):
            with daemon.connect(hello=False) as client:
                linger = struct.pack("ii", resets, 0)
                client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        daemon.connect().close()
        eventually(lambda: descriptors(daemon) <= before)
        assert "turned away" not in daemon.log_text


def test_strangers_make_way_on_both_ports(tmp_path: Path, held: contextlib.ExitStack) -> None:
    with with_ulimit(tmp_path, "-n 200") as daemon:
        assert "lowers max_connections" in daemon.log_text
        host, _, port = daemon.http_address.rpartition(":")
        strangers = [held.enter_context(daemon.connect(hello=False)) for _ in range(300)]
        for _ in range(300):
            held.enter_context(socket.create_connection((host, int(port)))).sendall(b"GET /he")
        assert daemon.get("/healthz")[0] == 200
        assert daemon.run(doubling_job(tmp_path))["state"] == "succeeded"
        assert "before 'hello'" in last_words(strangers[0])


def test_running_out_of_descriptors_passes(tmp_path: Path) -> None:
    with Daemon(tmp_path) as daemon, daemon.connect() as early:
        limit = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (3, limit[1]))
        with daemon.connect(hello=False) as late:
            hello = late.send("hello", token=daemon.token)
            for _ in range(3):  # turns of the daemon's loop, in which it tries to accept
                early.call("hello", token=daemon.token)
            resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, limit)
            assert late.result(hello)["protocol"] == 1


def test_idle_connections_end_but_not_those_that_wait(tmp_path: Path) -> None:
    with Daemon(tmp_path, config={}) as daemon, daemon.connect() as waiting:
        job_id = waiting.call("submit", job=endless_job(tmp_path))["id"]
        wait = waiting.send("wait", id=job_id)
        waiting.call("status", id=job_id)
        with daemon.connect() as idle, daemon.connect(hello=False) as silent:
            daemon.configure({"idle_timeout": "500ms"})
            daemon.reload()
            assert "limit of 500 ms (idle_timeout)" in last_words(idle)
            assert "idle past the limit" in last_words(silent)
        waiting.send("cancel", id=job_id)
        assert waiting.result(wait)["state"] == "cancelled"


def test_a_stranger_has_ten_seconds(daemon: Daemon) -> None:
    with daemon.connect(hello=False) as halting:
        halting.socket.sendall(b'{"jsonrpc":')
        assert "limit of 10 s before 'hello'" in last_words(halting)


def test_max_message_size_is_exact(tmp_path: Path) -> None:
    config = {"max_message_size": "2KiB"}
    with Daemon(tmp_path, config=config) as daemon, daemon.connect() as client:
        client.socket.sendall(lines("list", 1).rjust(2049))
        assert client.result(0) == {"jobs": []}
        client.socket.sendall(lines("list", 1).rjust(2050))
        assert "limit of 2048 bytes (max_message_size)" in last_words(client)


@pytest.mark.parametrize(
    ("compute", "cause"),
    [
        pytest.param({"y": "x" + " " * 65_536}, "limit of 65536 bytes", id="long"),
        pytest.param({"y": "(" * 101 + "x" + ")" * 101}, "limit of 100 levels", id="deep"),
        pytest.param({"y": "x" + "+x" * 2001}, "limit of 2000 operations in a row", id="chained"),
        pytest.param(
            {"y": "x"} | {f"k{i}": "+".join(f"x*{i}.{j}1" for j in range(500)) for i in range(21)},
            "limit of 20000 operations",
            id="many",
        ),
    ],
)
def test_limits_on_expressions_are_named(
    client: Client, tmp_path: Path, compute: dict[str, str], cause: str
) -> None:
    with pytest.raises(RpcError, match=cause):
        client.call(
            "submit", job=doubling_job(tmp_path) | {"compute": compute, "outputs": {"y": "-"}}
        )


def test_a_long_id_is_refused(client: Client) -> None:
    client.socket.sendall(lines("list", 1).replace(b"0, ", b'"%s", ' % (b"x" * 2000)))
    assert "id is past the limit of 1024 bytes" in client.receive()["error"]["message"]


def test_open_calls_are_limited(daemon: Daemon, client: Client, tmp_path: Path) -> None:
    job_id = client.call("submit", job=endless_job(tmp_path))["id"]
    with daemon.connect() as greedy:
        greedy.socket.sendall(lines("wait", 100_000, id=job_id))
        with pytest.raises(RpcError, match="limit of 100000 open calls"):
            greedy.call("wait", id=job_id)
    assert client.call("cancel", id=job_id)["state"] == "cancelled"


def test_a_client_that_pipelines_takes_turns(tmp_path: Path) -> None:
    with Daemon(tmp_path) as daemon, daemon.connect() as eager, daemon.connect() as other:
        job = {"compute": {"y": "1"}, "outputs": {"y": "-"}}
        daemon.process.send_signal(signal.SIGSTOP)  # so that all the calls are there when it looks
        eager.socket.sendall(lines("submit", 300, job=job))
        submitted = other.send("submit", job=job)
        daemon.process.send_signal(signal.SIGCONT)
        job_id = other.result(submitted)["id"]
        for _ in range(300):
            eager.result(0)
        order = [report["id"] for report in other.call("list")["jobs"]]
        assert len(order) == 301
        assert order.index(job_id) < 100
