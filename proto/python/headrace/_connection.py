"""One socket to a daemon, for one call at a time."""

import json
import socket
import ssl
import time
from collections.abc import Callable
from typing import Any

from headrace._errors import Error, Json, UnavailableError, error_from
from headrace._settings import host_and_port

PROTOCOL = 1
HELLO_SECONDS = 30


class ConnectionLostError(UnavailableError):
    """The call may or may not have been made."""


class DeadlineError(TimeoutError):
    """The caller's own time is up, which is no fault of the connection."""


def line_of(method: str, params: Json) -> bytes:
    call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return json.dumps(call, allow_nan=False).encode() + b"\n"


class Connection:
    def __init__(self, address: str, tls: ssl.SSLContext | None) -> None:
        self._address = address
        host, port = host_and_port(address)
        try:
            self._socket = socket.create_connection((host, port), HELLO_SECONDS)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _keep_alive(self._socket)
            if tls:
                self._socket = tls.wrap_socket(self._socket, server_hostname=host)
        except OSError as error:
            is_refused = isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError)
            if is_refused:
                raise Error(f"no TLS with {address}: {error.strerror}", "denied") from None
            raise ConnectionLostError(
                f"cannot reach a daemon at {address}: {error.strerror or error}"
            ) from None
        self._lines = self._socket.makefile("rb")

    def close(self) -> None:
        self._lines.close()
        self._socket.close()

    def greet(self, token: str) -> str:
        """Returns the daemon's version."""
        try:
            answer = self.call(line_of("hello", {"token": token}), time.monotonic() + HELLO_SECONDS)
        except DeadlineError:
            raise ConnectionLostError(f"no daemon at {self._address} answered in time") from None
        if answer["protocol"] != PROTOCOL:
            raise Error(f"the daemon speaks protocol {answer['protocol']}, and not {PROTOCOL}")
        return str(answer["version"])

    def call(
        self,
        line: bytes,
        deadline: float | None = None,
        on_progress: Callable[[Json], None] | None = None,
    ) -> Any:
        try:
            self._socket.settimeout(None)
            self._socket.sendall(line)
        except OSError:
            pass  # the daemon may have said why it hung up
        while "id" not in (message := self._receive(deadline)):
            if on_progress:
                on_progress(message["params"])
        if "error" not in message:
            return message["result"]
        error = error_from(message["error"])
        if message["id"] is None and isinstance(error, UnavailableError):
            raise ConnectionLostError(str(error))
        raise error

    def _receive(self, deadline: float | None) -> Json:
        left = None if deadline is None else deadline - time.monotonic()
        if left is not None and left <= 0:
            raise DeadlineError
        self._socket.settimeout(left)
        try:
            line = self._lines.readline()
        except OSError as error:
            if isinstance(error, TimeoutError) and error.errno is None:
                raise DeadlineError from None
            line = b""
        if not line.endswith(b"\n"):
            raise ConnectionLostError(f"the connection to {self._address} ended without an answer")
        try:
            message: Json = json.loads(line)
        except ValueError:
            raise Error(f"{self._address} is not the job socket of a Headrace daemon") from None
        return message


def _keep_alive(link: socket.socket) -> None:
    """A call may be silent for hours, but a host that has vanished is noticed in two minutes."""
    link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in (("TCP_KEEPIDLE", 60), ("TCP_KEEPINTVL", 10), ("TCP_KEEPCNT", 6)):
        if hasattr(socket, name):  # a notebook need not run on Linux
            link.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
