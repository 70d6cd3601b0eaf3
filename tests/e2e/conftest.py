from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "sanitizer")

from harness import Client, Daemon  # noqa: E402
from wayward import wayward_programs  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def no_measurements(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """What `doctor` and `tune` have stored for this user would change plans."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("xdg")))
        yield


@pytest.fixture(scope="session")
def daemon(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Daemon]:
    """One daemon for all the tests of a process. Every test's `tmp_path` is within its root."""
    roots = [tmp_path_factory.getbasetemp()]
    with Daemon(tmp_path_factory.mktemp("daemon"), roots=roots) as shared:
        yield shared


@pytest.fixture
def client(daemon: Daemon) -> Iterator[Client]:
    with daemon.connect() as connected:
        yield connected


@pytest.fixture
def files(tmp_path: Path) -> Path:
    """A folder for data, apart from the state and the log that a daemon keeps in `tmp_path`."""
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@pytest.fixture
def wayward(tmp_path: Path) -> Path:
    return wayward_programs(tmp_path / "bin")
