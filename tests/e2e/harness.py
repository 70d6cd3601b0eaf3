"""Drives the built programs as a user does. Shared by the tests and the benchmarks.

HEADRACE_BIN names the folder of the programs, and HEADRACE_TEST_DEVICE the back end.
"""

from __future__ import annotations

import contextlib
import http.client
import itertools
import json
import os
import re
import signal
import socket
import subprocess
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

REPO = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("HEADRACE_BIN", REPO / "build/release/bin")).resolve()
DEVICE = os.environ.get("HEADRACE_TEST_DEVICE", "cpu")

# Small, because several workers share one GPU when tests run in parallel.
ENGINE_DEFAULTS = {"--device": DEVICE, "--device-memory": "256MiB", "--host-memory": "64MiB"}
# Only ends a test that hangs; nothing is expected to take this long.
PATIENCE_SECONDS = 600

Json = dict[str, Any]
Argument = str | int | Path
T = TypeVar("T")


def command(
    *arguments: Argument,
    defaults: Mapping[str, str] = ENGINE_DEFAULTS,
    programs: Path | None = None,
) -> list[str]:
    """A `headrace` command line, with `defaults` for the engine flags that it leaves out."""
    words = [str(argument) for argument in arguments]
    if words and words[0] in ("eval", "run", "plan", "serve"):
        for flag, value in defaults.items():
            if flag not in words:
                words[1:1] = [flag, value]
    return [str((programs or BIN) / "headrace"), *words]


def check_sanitizers(stderr: str) -> None:
    """Workers share their parent's standard error, so this covers them too."""
    assert not re.search(r"\w+Sanitizer|: runtime error: ", stderr), stderr


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)


def headrace(
    *arguments: Argument,
    status: int | None = 0,
    stdin: str = "",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    defaults: Mapping[str, str] = ENGINE_DEFAULTS,
) -> Outcome:
    """Runs the CLI, and checks that it exits with `status` unless that is None."""
    done = subprocess.run(
        command(*arguments, defaults=defaults),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        cwd=cwd,
        env={**os.environ, **(env or {})},
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    check_sanitizers(done.stderr)
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stderr}{done.stdout}"
    return Outcome(done.returncode, done.stdout, done.stderr)


def eventually(probe: Callable[[], T | None]) -> T:
    """Polls until `probe` gives something true, and returns it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := probe()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return found


def _parent_of(pid: int) -> int | None:
    """None once the process has ended, even if nobody has collected its status."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    state, parent, threads = fields[0], fields[1], fields[17]
    # The first thread is a zombie while the others are still dying, with every file open.
    return None if state in "ZX" and int(threads) <= 1 else int(parent)


def is_alive(pid: int) -> bool:
    return _parent_of(pid) is not None


def children_of(pid: int) -> list[int]:
    everyone = (int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit())
    return sorted(other for other in everyone if _parent_of(other) == pid)


class RpcError(Exception):
    def __init__(self, error: Json) -> None:
        super().__init__(error["message"])
        self.code: int = error["code"]
        self.message: str = error["message"]
        self.data: Json = error.get("data", {})


class Client:
    """JSON-RPC over a connected socket. Paths may stand for strings in parameters."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(PATIENCE_SECONDS)
        self.socket = connection
        self.notifications: deque[Json] = deque(maxlen=1000)
        self._lines = connection.makefile("rb")
        self._ids = itertools.count(1)
        self._answers: dict[int, Json] = {}

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._lines.close()
        self.socket.close()

    def receive(self) -> Json | None:
        """The next message, or None once the peer has closed the connection."""
        try:
            line = self._lines.readline()
        except ConnectionResetError:
            return None
        return json.loads(line) if line.endswith(b"\n") else None

    def send(self, method: str, **params: Any) -> int:
        """Makes a call without waiting, and returns its id for `result`."""
        call_id = next(self._ids)
        call = {"jsonrpc": "2.0", "id": call_id, "method": method, "params": params}
        self.socket.sendall(json.dumps(call, default=os.fspath).encode() + b"\n")
        return call_id

    def result(self, call_id: int) -> Any:
        while call_id not in self._answers:
            message = self.receive()
            if message is None:
                raise ConnectionError("the connection closed before the answer")
            if "id" in message:
                self._answers[message["id"]] = message
            else:
                self.notifications.append(message)
        answer = self._answers.pop(call_id)
        if "error" in answer:
            raise RpcError(answer["error"])
        return answer["result"]

    def call(self, method: str, **params: Any) -> Any:
        return self.result(self.send(method, **params))

    def run(self, job: Json) -> Json:
        """Submits a job and returns its final report. A job that is refused raises RpcError."""
        report: Json = self.call("wait", id=self.call("submit", job=job)["id"])
        return report


class Metrics:
    """One scrape. `metrics("name", stage="read")` sums the samples that have those labels."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.samples = [
            (name, dict(re.findall(r'(\w+)="([^"]*)"', labels)), float(value))
            for name, labels, value in re.findall(r"^(\w+)(\{.*\})? (\S+)$", text, re.MULTILINE)
        ]

    def __call__(self, name: str, **labels: str) -> float:
        values = [v for n, has, v in self.samples if n == name and labels.items() <= has.items()]
        assert values, f"no sample of {name} with {labels}"
        return sum(values)


class Daemon:
    """`headrace serve` on free ports, with its state and log in `folder`.

    Leaving the `with` block stops it, unless the test has, and checks that it stopped cleanly.
    Each start has new ports and the same state, and adds to the log.
    """

    def __init__(
        self,
        folder: Path,
        *flags: Argument,
        roots: Sequence[Path] | None = None,
        state: Path | None = None,
        config: Json | None = None,
        env: Mapping[str, str] | None = None,
        programs: Path | None = None,
    ) -> None:
        """`roots` is `[folder]` unless given. `config` is what the config file holds."""
        self.state = state or folder / "state"
        self.log = folder / "daemon.log"
        self.config_file = folder / "daemon.yaml"
        self.env = dict(env or {})
        self.process_options: Json = {}  # for Popen, such as the user and the umask
        self.flags = ["--state", self.state, *flags]
        for root in [folder] if roots is None else roots:
            self.flags += ["--root", root]
        self._programs = programs
        self._defaults = ENGINE_DEFAULTS
        self._running = False
        self._orphans: list[int] = []
        if config is not None:
            self.configure(config)

    def __enter__(self) -> Daemon:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._running:
            self.stop()
        eventually(lambda: not any(map(is_alive, self._orphans)))
        check_sanitizers(self.log_text)

    def configure(self, config: Json) -> None:
        """Replaces the config file, for the next start or SIGHUP."""
        draft = self.config_file.with_suffix(".draft")
        draft.write_text(json.dumps(config, default=os.fspath))
        draft.replace(self.config_file)
        if "--config" not in self.flags:
            self.flags += ["--config", self.config_file]
        # A flag would override the file.
        self._defaults = {
            flag: value
            for flag, value in ENGINE_DEFAULTS.items()
            if flag[2:].replace("-", "_") not in config
        }

    def start(self) -> None:
        assert self.try_to_start(), f"exit {self.process.returncode}\n{self.log_text}"

    def try_to_start(self) -> bool:
        """False if the daemon exits before it is ready."""
        arguments = ["--json", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", *self.flags]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command("serve", *arguments, defaults=self._defaults, programs=self._programs),
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, **self.env},
                start_new_session=True,
                **self.process_options,
            )
        assert self.process.stdout
        with self.process.stdout as stdout:
            announcement = json.loads(stdout.readline() or "{}")
        if "listen" not in announcement:
            self.process.wait(PATIENCE_SECONDS)
            return False
        self._running = True
        self.address: str = announcement["listen"]
        self.http_address: str = announcement["http"]
        self.device: str = announcement["device"]
        self.token = (self.state / "token").read_text().strip()
        return True

    def stop(self) -> None:
        self._running = False
        self.process.terminate()
        try:
            status = self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
        check_sanitizers(self.log_text)
        assert status == 0, f"exit {status}\n{self.log_text}"

    def kill(self, with_workers: bool = False) -> None:
        """`kill -9`. The workers are left to notice by themselves, or die at the same moment."""
        self._running = False
        workers = self.worker_pids
        self._orphans += workers
        with contextlib.suppress(ProcessLookupError):
            (os.killpg if with_workers else os.kill)(self.process.pid, signal.SIGKILL)
        self.process.wait(PATIENCE_SECONDS)
        if with_workers:
            eventually(lambda: not any(map(is_alive, workers)))

    def restart(self) -> None:
        """Stops the daemon, unless the test has stopped or killed it, and starts it again."""
        if self._running:
            self.stop()
        self.start()

    def reload(self) -> str:
        """Sends SIGHUP, and returns what is logged up to the verdict. Needs the level `info`."""
        seen = len(self.log_text)
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: re.search("reloaded the|cannot reload", self.log_text[seen:]))
        return self.log_text[seen:]

    @property
    def log_text(self) -> str:
        return self.log.read_text(errors="replace")

    def connect(self, hello: bool = True) -> Client:
        host, _, port = self.address.rpartition(":")
        client = Client(socket.create_connection((host, int(port))))
        if hello:
            client.call("hello", token=self.token)
        return client

    def run(self, job: Json) -> Json:
        with self.connect() as client:
            return client.run(job)

    def cli(self, *arguments: Argument, **options: Any) -> Outcome:
        """Runs a client command against this daemon; `options` are those of `headrace`."""
        env = {"HEADRACE_SERVER": self.address, "HEADRACE_TOKEN": self.token}
        return headrace(*arguments, env=env, **options)

    def get(self, path: str) -> tuple[int, str]:
        connection = http.client.HTTPConnection(self.http_address, timeout=PATIENCE_SECONDS)
        with contextlib.closing(connection):
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def metrics(self) -> Metrics:
        status, text = self.get("/metrics")
        assert status == 200
        return Metrics(text)

    @property
    def worker_pids(self) -> list[int]:
        return children_of(self.process.pid)

    @property
    def worker_pid(self) -> int:
        (pid,) = self.worker_pids
        return pid
