"""SIGHUP, SIGTERM, `serve --check` and the log."""

import json
import os
import signal
from datetime import datetime
from pathlib import Path

import pytest

from harness import BIN, Daemon, RpcError, eventually, headrace, is_alive
from sample_jobs import doubling_job, endless_job, listing, start

AWKWARD = 'a\nerror: forged {} {0} %s %v "\\ \x1b[2J \u2028 é'


def test_sighup_takes_all_or_nothing(tmp_path: Path) -> None:
    flags = ["--max-message-size", "1MiB"]
    with Daemon(tmp_path, *flags, config={}) as daemon, daemon.connect() as client:
        first_token = daemon.token
        (daemon.state / "token").write_text("the-second\n")
        for wrong in ({"max_queued_jobs": 0}, {"idle_timeout": "soon"}, {"scratch": "absent"}):
            daemon.configure({"log_level": "debug", **wrong})
            logged = daemon.reload()
            assert "old settings and tokens are kept" in logged
            assert next(iter(wrong)) in logged
        daemon.connect().close()
        assert "said hello" not in daemon.log_text

        limits = {"max_connections": 1, "max_message_size": "1KiB"}
        daemon.configure({"log_level": "debug", "streams": 3, **limits})
        assert "a restart is needed to change streams\n" in daemon.reload()
        assert "no longer valid" in client.receive()["error"]["message"]
        assert client.receive() is None

        daemon.token = "the-second"
        with daemon.connect() as renewed:
            assert "said hello" in daemon.log_text
            with pytest.raises(RpcError, match="no job has the id"):  # the flag still overrides
                renewed.call("status", id="x" * 2000)
            for token, cause in ((first_token, "wrong"), (daemon.token, "max_connections")):
                with daemon.connect(hello=False) as extra, pytest.raises(RpcError, match=cause):
                    extra.call("hello", token=token)
        assert "a restart is needed to change streams\n" in daemon.reload()
    assert first_token not in daemon.log_text
    assert "the-second" not in daemon.log_text


def test_sighup_changes_the_queue_and_leaves_jobs_running(tmp_path: Path) -> None:
    config = {"max_running_jobs": 1, "max_queued_jobs": 1}
    with Daemon(tmp_path, config=config) as daemon, daemon.connect() as client:
        running = start(client, endless_job(tmp_path))
        worker = daemon.worker_pid
        queued = client.call("submit", job=doubling_job(tmp_path))["id"]
        with pytest.raises(RpcError, match="max_queued_jobs"):
            client.call("submit", job=doubling_job(tmp_path, "z.npy"))
        daemon.configure({})
        os.killpg(daemon.process.pid, signal.SIGHUP)
        assert client.call("wait", id=queued)["state"] == "succeeded"
        assert client.call("status", id=running)["state"] == "running"
        assert daemon.worker_pid == worker


def test_sigterm_does_not_wait_for_a_stopped_worker(tmp_path: Path) -> None:
    with Daemon(tmp_path) as daemon, daemon.connect() as client:
        start(client, endless_job(tmp_path))
        worker = daemon.worker_pid
        os.kill(worker, signal.SIGSTOP)
        daemon.process.terminate()
        eventually(lambda: "stopping" in daemon.log_text)
        daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: not is_alive(worker))


def test_check_makes_nothing_and_works_beside_a_daemon(daemon: Daemon, tmp_path: Path) -> None:
    (tmp_path / "c.yaml").write_text("state: new/state\nhistory: never\noutput_mode: 0640\n")
    assert "valid" in headrace("serve", "--check", "--config", "c.yaml", cwd=tmp_path).stdout
    assert listing(tmp_path) == {"c.yaml"}
    same = ["--state", daemon.state, "--listen", daemon.address, "--http", daemon.http_address]
    assert headrace("serve", "--check", "--json", *same).json == {"valid": True, "warnings": []}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_conections: 5", "c.yaml:1:1: max_conections: unknown key; did you mean"),
        ("idle_timeout: 5 weeks", "c.yaml:1:15: idle_timeout: expected a time"),
        ("output_mode: 0999", "in octal"),
        ("max_message_size: 1GiB", "16 MiB or less"),
        ("roots: [absent]", "absent: No such file"),
        ("roots: [c.yaml]", "Not a directory"),
        ("state: c.yaml/state", "Not a directory"),
        ("state: .", "holds no token"),
        ("listen: 7411", "expected an address"),
        ("listen: 127.0.0.1:9411", "listen and http are both"),
        ("device: tpu", "tpu"),
        ("host_memory: 10", "host"),
    ],
)
def test_check_says_what_is_wrong(text: str, cause: str, tmp_path: Path) -> None:
    (tmp_path / "token").touch()
    (tmp_path / "c.yaml").write_text(text)
    words = ["serve", "--check", "--config", "c.yaml"]
    env = {"XDG_STATE_HOME": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    assert cause in headrace(*words, cwd=tmp_path, env=env, status=2, defaults={}).stderr


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_each_event_is_one_line(log_format: str, tmp_path: Path) -> None:
    (root := tmp_path / AWKWARD).mkdir()
    (tmp_path / "headrace").write_bytes((BIN / "headrace").read_bytes())
    (tmp_path / "headrace-worker").write_text(
        f"#!/bin/bash\nprintf 'noise \\377\\r {{\\n' >&2\nexec '{BIN}/headrace-worker' \"$@\"\n"
    )
    for program in tmp_path.glob("headrace*"):
        program.chmod(0o755)
    secret = headrace(
        "token", "add", "ada", "--admin", "--state", tmp_path / "state"
    ).stdout.strip()

    config = {"log_format": log_format, "log_level": "debug"}
    with Daemon(tmp_path, config=config, roots=[root], programs=tmp_path) as daemon:
        with daemon.connect(hello=False) as client:
            client.call("hello", token=secret)
            job_id = client.run(doubling_job(root))["id"]
        with daemon.connect(hello=False) as client, pytest.raises(RpcError):
            client.call("hello", token=secret + "x")

    log = daemon.log.read_bytes().decode()
    assert secret not in log
    lines = log.splitlines()
    assert all(line.isprintable() for line in lines)
    if log_format == "text":
        assert all(datetime.fromisoformat(line.split()[0]) for line in lines)
        assert 'a\\x0aerror: forged {} {0} %s %v "\\ \\x1b[2J \\u2028 é' in log
        assert f"info: [ada] job {job_id} succeeded" in log
        assert "warning: a worker printed: noise \\xff\\x0d {" in log
        return
    events = [json.loads(line) for line in lines]
    assert all(datetime.fromisoformat(event["time"]) for event in events)
    messages = {event["message"]: event for event in events}
    assert f"jobs may use files under {root}" in messages
    assert messages["a worker printed: noise \ufffd\r {"]["level"] == "warning"
    (ended,) = (event for message, event in messages.items() if "succeeded" in message)
    assert (ended["level"], ended["job"], ended["token"]) == ("info", job_id, "ada")
