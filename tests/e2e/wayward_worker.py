"""Stands between `headrace` and a real worker, records the calls, and misbehaves as a job asks.

A job asks by giving a result one of these names: `crash_at_plan`, `hang_at_prepare`, `poison`,
`stall`, `ignore_cancel` or `slow_finish`. The real worker is `real-worker`, in the folder of this
program.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path


class Relay:
    def __init__(self, folder: Path) -> None:
        self.log = (folder / "calls").open("a", buffering=1)
        self.parent = socket.socket(fileno=int(sys.argv[1]))
        self.worker, theirs = socket.socketpair()
        with theirs:
            arguments = [folder / "real-worker", str(theirs.fileno())]
            self.process = subprocess.Popen(arguments, pass_fds=[theirs.fileno()])
        self.names: dict[str, list[str]] = {}  # of each work's results
        self.poisoned: set[int] = set()  # calls
        self.held_back = b""

    def pass_calls(self) -> None:
        for line in self.parent.makefile("rb"):
            call = json.loads(line)
            method, params = call["method"], call["params"]
            self.log.write(json.dumps({"pid": os.getpid(), "method": method, **params}) + "\n")
            work = params.get("work", "")
            if "job" in params:
                self.names[work] = list(params["job"]["compute"])
            names = self.names.get(work, [])
            if method == "plan" and "crash_at_plan" in names:
                os.kill(os.getpid(), signal.SIGKILL)
            if method == "prepare" and "hang_at_prepare" in names:
                continue
            if method == "run" and "poison" in names:
                self.poisoned.add(call["id"])
            if method == "cancel" and self.held_back:
                threading.Timer(6, self.worker.sendall, [self.held_back]).start()
            if method == "finish" and "slow_finish" in names:
                self.held_back = line
            elif method != "cancel" or "ignore_cancel" not in names:
                self.worker.sendall(line)
        self.worker.shutdown(socket.SHUT_WR)

    def pass_answers(self) -> None:
        for line in self.worker.makefile("rb"):
            message = json.loads(line)
            if message.get("id") in self.poisoned:
                fault = {"kind": "device", "message": "an illegal memory access"}
                message = {"id": message["id"], "error": {"code": -32000, **fault, "data": fault}}
            works = message.get("params", {}).get("works", {})
            if any("stall" in self.names.get(work, []) for work in works):
                message["params"]["device"]["stalled_seconds"] += 1e6
            self.parent.sendall(json.dumps(message).encode() + b"\n")
        self.process.wait()


if __name__ == "__main__":
    relay = Relay(Path(sys.argv[0]).parent)
    threading.Thread(target=relay.pass_calls, daemon=True).start()
    relay.pass_answers()
