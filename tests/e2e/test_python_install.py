"""The Python client as users install it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import REPO, Daemon


def run(*words: object, **options: object) -> str:
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(verb: str, *arguments: object) -> None:
    run(sys.executable, "-m", "pip", verb, "--no-index", "--no-build-isolation", *arguments)


def wheel(folder: Path) -> str:
    pip("wheel", "--wheel-dir", folder, REPO / "proto/python")
    [built] = folder.glob("headrace-*-py3-none-any.whl")
    return str(built)


def git_url(folder: Path) -> str:
    """Of a repository of its own, so that changes not yet committed are tested too."""
    shutil.copytree(REPO / "proto/python", folder / "proto/python")
    shutil.copy(REPO / ".gitignore", folder)
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "The client"]):
        run(*git, *words)
    return f"git+{folder.as_uri()}#subdirectory=proto/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_needs_only_the_standard_library(source, daemon: Daemon, tmp_path: Path):
    site = tmp_path / "site"
    pip("install", "--target", site, source(tmp_path / "source"))
    script = """
import headrace, importlib.metadata
client = headrace.Client()
print(client.eval("6 * 7"), client.version == importlib.metadata.version("headrace"))
"""
    settings = {"HEADRACE_SERVER": daemon.address, "HEADRACE_TOKEN": daemon.token}
    env = os.environ | settings | {"PYTHONPATH": str(site)}
    assert run(sys.executable, "-S", "-c", script, env=env, cwd=tmp_path).split() == ["42", "True"]
    assert (site / "headrace/py.typed").exists()
