"""Clients of the CLI that lose their daemon."""

import contextlib
import json
import socket
import socketserver
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import PATIENCE_SECONDS, Argument, Daemon, command, eventually
from sample_jobs import doubling_job, endless_job, saved


class Relay(socketserver.ThreadingTCPServer):
    """One address for a daemon whose port changes at each start. It can lose an answer."""

    daemon_threads = True

    def __init__(self, daemon: Daemon) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.daemon = daemon
        self.is_open = True
        self.loses_a_submit = False
        self.methods: list[str] = []
        self.clis: list[subprocess.Popen[str]] = []

    def finish_request(self, request: socket.socket, client_address: object) -> None:
        if not self.is_open:
            return
        with contextlib.suppress(OSError), self.daemon.connect(hello=False) as upstream:
            for line in request.makefile("rb"):
                upstream.socket.sendall(line)
                self.methods.append(json.loads(line)["method"])
                while (message := upstream.receive()) and "id" not in message:
                    pass
                if self.methods[-1] == "submit" and self.loses_a_submit:
                    self.loses_a_submit = False
                    return
                if not message:
                    return
                request.sendall(json.dumps(message).encode() + b"\n")

    def start_cli(self, *arguments: Argument) -> subprocess.Popen[str]:
        flags = ["--server", self.address, "--token-file", self.daemon.state / "token"]
        pipe = subprocess.PIPE
        cli = subprocess.Popen(command(*arguments, *flags), stdout=pipe, stderr=pipe, text=True)
        self.clis.append(cli)
        return cli


@pytest.fixture
def relay(tmp_path: Path) -> Iterator[Relay]:
    with Daemon(tmp_path) as daemon, Relay(daemon) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()
        for cli in server.clis:
            cli.kill()


def test_a_lost_answer_does_not_submit_twice(relay: Relay, tmp_path: Path) -> None:
    relay.loses_a_submit = True
    job = saved(doubling_job(tmp_path) | {"outputs": {"peak": "-"}}, tmp_path)
    cli = relay.start_cli("submit", job)
    stdout, stderr = cli.communicate(timeout=PATIENCE_SECONDS)
    assert cli.returncode == 0, stderr
    assert "reconnecting for up to 1 min" in stderr
    assert relay.methods.count("submit") == 2
    jobs = relay.daemon.cli("list", "--json").json["jobs"]
    assert [report["id"] for report in jobs] == [stdout.strip()]


def test_waiting_carries_on_across_restarts(relay: Relay, tmp_path: Path) -> None:
    job = saved(endless_job(tmp_path), tmp_path)
    cli = relay.start_cli("submit", job, "--wait", "--json", "--reconnect", "10m")
    for watches, end in enumerate([relay.daemon.stop, relay.daemon.kill], 1):
        eventually(lambda n=watches: relay.methods.count("watch") >= n)
        relay.is_open = False
        end()
        relay.daemon.start()
        relay.is_open = True
    (report,) = relay.daemon.cli("list", "--json").json["jobs"]
    relay.daemon.cli("cancel", report["id"])
    stdout, stderr = cli.communicate(timeout=PATIENCE_SECONDS)
    assert json.loads(stdout)["state"] == "cancelled"
    assert "reconnected" in stderr


def test_waiting_ends_when_the_daemon_stays_away(relay: Relay, tmp_path: Path) -> None:
    job_id = relay.daemon.cli("submit", saved(endless_job(tmp_path), tmp_path)).stdout.strip()
    cli = relay.start_cli("wait", job_id, "--reconnect", "500ms")
    eventually(lambda: "watch" in relay.methods)
    relay.is_open = False
    relay.daemon.stop()
    _, stderr = cli.communicate(timeout=PATIENCE_SECONDS)
    assert cli.returncode == 1
    assert f"'headrace wait {job_id}' follows the job again" in stderr
