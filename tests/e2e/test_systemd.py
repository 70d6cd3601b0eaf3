"""The unit, and what the daemon tells systemd. scripts/test-deployment uses the real one."""

import os
import re
import shutil
import signal
import socket
import subprocess
import uuid

import pytest

from harness import BIN, PATIENCE_SECONDS, REPO, Daemon, headrace

SHIPPED = REPO / "deploy/systemd"


class Manager(socket.socket):
    """Stands where systemd listens."""

    def __init__(self, address):
        super().__init__(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.bind(address.replace("@", "\0"))
        self.settimeout(PATIENCE_SECONDS)
        self.address = address
        self.heard = []

    def expect(self, pattern):
        """The next message with a line that begins so."""
        while True:
            self.heard.append(self.recv(4096).decode())
            if re.search(f"^{pattern}", self.heard[-1], re.MULTILINE):
                return self.heard[-1]


@pytest.fixture
def manager():
    with Manager(f"@headrace-{uuid.uuid4()}") as listening:
        yield listening


def test_it_tells_of_readiness_jobs_reloads_and_its_stop(tmp_path, manager):
    with Daemon(tmp_path, config={}, env={"NOTIFY_SOCKET": manager.address}) as daemon:
        assert f"Listening on {daemon.address}; 0 running, 0 queued" in manager.expect("READY=1")

        os.mkfifo(tmp_path / "pipe")
        source = {"path": tmp_path / "pipe", "dtype": "uint8", "shape": [-1]}
        job = {"inputs": {"x": source}, "compute": {"n": "sum(x)"}, "outputs": {"n": "-"}}
        with daemon.connect() as client:
            client.call("submit", job=job)
        manager.expect("STATUS=.*1 running, 0 queued")

        daemon.configure({"a\nMAINPID=1": 1})
        daemon.reload()
        assert "MONOTONIC_USEC=" in manager.expect("RELOADING=1")
        _, status = manager.expect("READY=1").splitlines()
        assert "the last reload failed" in status
        daemon.configure({})
        daemon.reload()
        assert "failed" not in manager.expect("READY=1")
    manager.expect("STOPPING=1")
    assert not any("WATCHDOG" in message for message in manager.heard)


def test_a_daemon_that_cannot_start_is_never_ready(tmp_path_factory):
    folder = tmp_path_factory.mktemp("n")  # short, as a socket's path must be
    with Manager(str(folder / "notify")) as manager:
        daemon = Daemon(folder, "--device", "cuda:99", env={"NOTIFY_SOCKET": manager.address})
        assert not daemon.try_to_start()
        manager.expect("STATUS=Starting")
        manager.setblocking(False)
        with pytest.raises(BlockingIOError):
            manager.expect("READY=1")


def test_the_watchdog_is_fed_only_while_the_loop_turns(tmp_path, manager):
    variables = {"NOTIFY_SOCKET": manager.address, "WATCHDOG_USEC": "100000"}
    with Daemon(tmp_path, config={}, env=variables) as daemon:
        for _ in range(3):
            manager.expect("WATCHDOG=1")

        # As a file system that hangs would, this holds up the loop and no other thread.
        daemon.config_file.unlink()
        os.mkfifo(daemon.config_file)
        daemon.process.send_signal(signal.SIGHUP)
        manager.expect("RELOADING=1")
        with daemon.config_file.open("w"):
            manager.settimeout(0.5)
            with pytest.raises(TimeoutError):
                manager.expect("WATCHDOG=1")
        manager.settimeout(PATIENCE_SECONDS)
        manager.expect("WATCHDOG=1")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_the_unit_is_valid_and_hardened(tmp_path):
    unit = tmp_path / "headrace.service"
    unit.write_text(
        (SHIPPED / unit.name).read_text().replace("/usr/bin/headrace", f"{BIN}/headrace")
    )
    verified = subprocess.run(
        ["systemd-analyze", "verify", unit], capture_output=True, text=True, check=True
    )
    assert unit.name not in verified.stderr
    subprocess.run(
        ["systemd-analyze", "security", "--offline=true", "--threshold=30", unit], check=True
    )


def test_every_example_in_the_configuration_is_a_setting(tmp_path):
    text = re.sub(r"^# (\w+: )", r"\1", (SHIPPED / "headrace.yaml").read_text(), flags=re.MULTILINE)
    assert "\ntoken_file: " in text
    (tmp_path / "config.yaml").write_text(text)
    headrace("token", "list", "--config", tmp_path / "config.yaml", "--state", tmp_path)
