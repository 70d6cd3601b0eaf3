"""A job that would run for days keeps no other from the device, whatever their priorities."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import DEVICE, Client, Daemon, Json, eventually

BUDGET = 6 << 20
COUNT = 3_000_000


def total(count: int, priority: str) -> Json:
    """The sort needs its lines in memory, so that tiles take most of the budget."""
    return {
        "compute": {"y": f"sort((arange({count}) % 7).reshape(-1, 1000)).sum()"},
        "outputs": {"y": "-"},
        "options": {"priority": priority},
    }


def expected(count: int) -> int:
    return count // 7 * 21 + sum(range(count % 7))


@pytest.fixture
def client(tmp_path: Path) -> Iterator[Client]:
    with Daemon(tmp_path, "--device-memory", BUDGET) as daemon, daemon.connect() as connected:
        yield connected


@pytest.mark.parametrize(("holder", "comer"), [("normal", "high"), ("high", "low")])
def test_a_job_gets_the_memory_that_another_holds(client: Client, holder: str, comer: str) -> None:
    held = client.call("submit", job=total(10**15, holder))["id"]
    eventually(lambda: client.call("status", id=held)["tiles"])
    assert client.run(total(1000, "normal"))["values"] == {"y": expected(1000)}

    report = client.run(total(COUNT, comer))
    assert report["values"] == {"y": expected(COUNT)}
    before = client.call("status", id=held)
    if DEVICE == "cpu":  # whose plans are known not to fit together
        assert report["peak_device_bytes"] + before["peak_device_bytes"] > BUDGET

    eventually(lambda: client.call("status", id=held)["tiles"] > before["tiles"])
    client.call("cancel", id=held)
    assert client.call("wait", id=held)["state"] == "cancelled"
