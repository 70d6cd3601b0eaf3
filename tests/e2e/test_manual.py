"""The README, the tutorial and the examples' page, typed into one shell as they are written.

A page's blocks are taken in order:

    sh      is run, but for lines that start a program of scripts/, which CI runs itself
    python  is run
    yaml    is saved, if its first line is a comment with a file's name
    text    has lines that the block before must have printed, give or take what was measured

A block after the comment <!-- not run: WHY --> is left out.
"""

import contextlib
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
import tifffile

from harness import BIN, PATIENCE_SECONDS, REPO

BLOCK = re.compile(r"(<!-- not run: .*-->\s*)?^```(\w+)\n((?s:.*?))^```$", re.MULTILINE)
BETWEEN_BLOCKS = "--- next block ---\n"
MEASURED = re.compile(r"[\d.]+ (s|[KMG]iB|B|[MG]B/s)\b|\d+%|\d+ tiles?|(?<=overlap:).*| -(?= |$)")


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def write_program(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)


class Checkout:
    """Stands in for a built repository, with a home folder and ports of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        rpc, self.http = (f"127.0.0.1:{port}" for port in free_ports(2))
        (folder / "docs").symlink_to(REPO / "docs")
        (folder / ".curlrc").write_text(f"connect-to = localhost:9411:{self.http}\n")
        write_program(folder / ".venv/bin/python", f'exec {shlex.quote(sys.executable)} "$@"')
        engine = "--device cpu"  # whose output the pages show
        write_program(
            folder / "build/release/bin/headrace",
            f"""case $1 in
                  serve) set -- serve {engine} --listen {rpc} --http {self.http} "${{@:2}}" ;;
                  eval | run | plan) set -- "$1" {engine} "${{@:2}}" ;;
                esac
                exec {shlex.quote(str(BIN / "headrace"))} "$@" """,
        )
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "HEADRACE_SERVER": rpc,
            "PYTHONPATH": str(REPO / "proto/python"),
        }

    def commands_for(self, language: str, text: str) -> str:
        if language == "python":
            return f"{shlex.quote(sys.executable)} -c {shlex.quote(text)}\n"
        if language == "yaml" and (name := re.match(r"# (\S+\.yaml)\n", text)):
            return f"printf %s {shlex.quote(text)} > {name[1]}\n"
        if language != "sh":
            return ""
        # A loaded machine may take longer to start a daemon than a client waits for one.
        wait = f"until curl -sf {self.http}/readyz > /dev/null; do kill -0 $!; sleep 0.1; done"
        return re.sub(r"(?m)&$", f"&\n{wait}", re.sub(r"(?m)^scripts/.*", "", text))

    def follow(self, page: str) -> None:
        blocks = [(language, text) for skip, language, text in BLOCK.findall(page) if not skip]
        script = f"printf %s {shlex.quote(BETWEEN_BLOCKS)}\n".join(
            self.commands_for(*block) for block in blocks
        )
        printed = self.run(script).split(BETWEEN_BLOCKS)
        assert len(printed) == len(blocks)
        for (language, shown), before in zip(blocks[1:], printed, strict=False):
            if language == "text":
                assert set(gist(shown)) <= set(gist(before)), f"\n{shown}\nis not in\n{before}"

    def run(self, script: str) -> str:
        log = self.folder / "terminal.log"
        with log.open("w") as terminal:
            shell = subprocess.Popen(
                ["bash", "-eo", "pipefail", "-c", script],
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=terminal,
                stderr=terminal,
                start_new_session=True,
            )
        try:
            assert shell.wait(PATIENCE_SECONDS) == 0, log.read_text()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)  # a daemon that the page leaves running
        return log.read_text()


def gist(text: str) -> Iterator[str]:
    for line in text.splitlines():
        if line not in ("", "..."):
            yield " ".join(MEASURED.sub(" # ", line).split())


def test_the_readme(tmp_path: Path) -> None:
    """It leaves the data to its reader."""
    scan = np.random.default_rng(0).integers(0, 4096, (5, 40, 50), np.uint16)
    np.save(tmp_path / "scan.npy", scan)
    (tmp_path / "slices").mkdir()
    for number, plane in enumerate(scan):
        tifffile.imwrite(tmp_path / f"slices/{number}.tif", plane)
    Checkout(tmp_path).follow((REPO / "README.md").read_text())
    np.testing.assert_allclose(np.load(tmp_path / "normal.npy"), (scan - scan.mean()) / scan.std())


@pytest.mark.parametrize("page", ["tutorial.md", "examples/README.md"])
def test_a_page(tmp_path: Path, page: str) -> None:
    Checkout(tmp_path).follow((REPO / "docs" / page).read_text())


@pytest.mark.parametrize(
    "page",
    [
        "```sh\nheadrace eval 'sqr(4)'\necho done\n```",
        "```sh\nheadrace eval 'sqrt(4)'\n```\n```text\n3.0\n```",
    ],
)
def test_a_page_that_is_wrong_fails(tmp_path: Path, page: str) -> None:
    with pytest.raises(AssertionError, match=r"unknown function|is not in"):
        Checkout(tmp_path).follow(f"```sh\nPATH=build/release/bin:$PATH\n```\n{page}")
