"""Calls to one daemon, from any thread, which outlast its restarts."""

import math
import os
import ssl
import time
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

from headrace._connection import Connection, ConnectionLostError, DeadlineError, line_of
from headrace._errors import Json, UnavailableError

SECONDS_BETWEEN_TRIES = 0.25
# A call that was open for so long had found the daemon well, so its loss is a new one.
SETTLED_SECONDS = 1
# A daemon that is stopping fails these before it hangs up.
WAITING_METHODS = ("wait", "watch", "cancel")


class Link:
    """Each open call has a connection to itself. Every call is one that may be made twice."""

    def __init__(
        self, address: str, token: str, tls: ssl.SSLContext | None, reconnect: float
    ) -> None:
        self._address = address
        self._token = token
        self._tls = tls
        self._reconnect = reconnect
        self._process = os.getpid()
        self._idle: deque[Connection] = deque()
        weakref.finalize(self, _close_all, self._idle)
        self._idle.append(self._connect())

    def close(self) -> None:
        _close_all(self._idle)

    def call(
        self,
        method: str,
        params: Json,
        timeout: float | None = None,
        on_progress: Callable[[Json], None] | None = None,
    ) -> Any:
        line = line_of(method, params)
        deadline = None if timeout is None or math.isinf(timeout) else time.monotonic() + timeout
        passing = UnavailableError if method in WAITING_METHODS else ConnectionLostError
        lost = None
        while True:
            asked = None
            idle = self._take_idle()
            try:
                connection = idle or self._connect()
                asked = time.monotonic()
                return self._use(connection, line, deadline, on_progress)
            except passing:
                if idle:  # it may only have been closed for being so
                    continue
                now = time.monotonic()
                if lost is None or (asked and now - asked > SETTLED_SECONDS):
                    lost = now
                if now - lost >= self._reconnect:
                    raise
                if deadline is not None and now >= deadline:
                    raise DeadlineError from None
            time.sleep(SECONDS_BETWEEN_TRIES)

    def _take_idle(self) -> Connection | None:
        if self._process != os.getpid():  # a forked child must not read its parent's answers
            self._process = os.getpid()
            self.close()
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _connect(self) -> Connection:
        connection = Connection(self._address, self._tls)
        try:
            self.version = connection.greet(self._token)
        except BaseException:
            connection.close()
            raise
        return connection

    def _use(
        self,
        connection: Connection,
        line: bytes,
        deadline: float | None,
        on_progress: Callable[[Json], None] | None,
    ) -> Any:
        try:
            result = connection.call(line, deadline, on_progress)
        except BaseException:
            connection.close()  # after Ctrl-C, the answer is still to come
            raise
        self._idle.append(connection)
        return result


def _close_all(connections: deque[Connection]) -> None:
    while True:
        try:
            connections.pop().close()
        except IndexError:
            return
