"""Puts every file operation of a daemon and its workers in one order, for a test to judge."""

from __future__ import annotations

import contextlib
import os
import socket
import struct
import threading
import uuid
from collections.abc import Callable
from typing import NamedTuple

from harness import BIN

PROCEED = 0
DONE = -1  # the test has seen to it, so the program is told of success
SYNCS = ("sync", "sync_all")
CHANGES = ("create", "write", "rename", "remove", *SYNCS)


class Operation(NamedTuple):
    verb: str  # look, open, read, or one of CHANGES
    path: str  # for a rename, the new one
    handle: str  # another path to the same place, which is right even if a folder has moved

    def __str__(self) -> str:
        return f"{self.verb} {self.path}"


Judge = Callable[[Operation], int]


def let_pass(operation: Operation) -> int:
    """Real syncs would only cost time, as the power never really fails."""
    return DONE if operation.verb in SYNCS else PROCEED


class FileGate:
    """Programs with `env` ask `judge` before each operation within `folder`.

    It answers PROCEED, DONE or an errno. No other operation begins until that one is over, nor
    while a test holds `lock`.
    """

    def __init__(self, folder: os.PathLike[str]) -> None:
        library = BIN / "libheadrace-faults.so"
        assert library.exists(), "build the target headrace-faults"
        name = f"headrace-faults-{uuid.uuid4()}"
        self.env = {
            "LD_PRELOAD": str(library),
            "HEADRACE_FAULTS_FOLDER": os.path.realpath(folder),
            "HEADRACE_FAULTS_SOCKET": name,
        }
        self.judge: Judge = let_pass
        self.lock = threading.RLock()
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.bind(f"\0{name}")
        self._listener.listen(socket.SOMAXCONN)
        self._mishap: Exception | None = None
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> FileGate:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()
        if self._mishap:
            raise self._mishap

    def _serve(self) -> None:
        while True:
            try:
                turn, _ = self._listener.accept()
            except OSError:
                return
            with turn, self.lock, contextlib.suppress(ConnectionError):  # the asker may be killed
                if question := turn.recv(1 << 15):
                    turn.send(struct.pack("i", self._answer(question)))
                    turn.recv(1)  # it hangs up when the operation is over

    def _answer(self, question: bytes) -> int:
        try:
            return self.judge(Operation(*os.fsdecode(question).split("\0")))
        except Exception as mishap:
            self._mishap = self._mishap or mishap
            return PROCEED
