"""Segments may run in any order, more than once, and on several workers."""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

from bare_worker import BareWorker, run_whole
from harness import Client, Json
from sample_jobs import listing


@pytest.fixture(scope="module")
def workers(tmp_path_factory: pytest.TempPathFactory) -> Iterator[list[Client]]:
    logs = tmp_path_factory.mktemp("workers")
    with BareWorker(logs / "0") as first, BareWorker(logs / "1") as second:
        yield [first.client, second.client]


def run_scattered(workers: list[Client], job: Json, rng: random.Random) -> None:
    lead, helper = workers
    plans = [
        lead.call("prepare", work="scattered", job=job),
        helper.call("prepare", work="scattered", job=job, join=True),
    ]
    assert plans[0] == plans[1]
    for index, each in enumerate(plans[0]["passes"]):
        step = {"work": "scattered", "pass": index}
        count = each["segments"]
        assert count >= 3
        assert each["divisible"]
        everything = rng.sample(range(count), count)
        repeats = rng.sample(range(count), count // 2)
        for segments in (everything, repeats):
            calls = [w.send("run", segments=segments[i::2], **step) for i, w in enumerate(workers)]
            for client, call in zip(workers, calls, strict=True):
                client.result(call)
        lead.call("finish", **step)
    for client in workers:
        client.call("discard", work="scattered", job=job)


@pytest.mark.parametrize(
    "expression",
    [
        "sin(x) * 2 + x[0]",
        "uniform_filter(x, size=5, mode='wrap')",
        "x.var()",
        "x.reshape(-1, 3).sum(axis=0)",
        "x.argmax(axis=1)",
        "x[:700].reshape(2, -1) * 3",
        "x[:700].reshape(2, -1).sum(axis=1)",
        "x[:700].reshape(4, -1).max(axis=0)",
        "(x - mean(x)) / std(x)",
        "x[:200] @ x.T[:, :150]",
    ],
)
def test_scattered_segments_give_the_same_bits(
    expression: str, workers: list[Client], tmp_path: Path
) -> None:
    np.save(tmp_path / "x.npy", np.random.default_rng(3).normal(size=(701, 303)).astype("f4"))

    def job(output: str) -> Json:
        return {
            "inputs": {"x": tmp_path / "x.npy"},
            "compute": {"y": expression},
            "outputs": {"y": tmp_path / output},
            "options": {"chunk": "4KiB"},
        }

    run_whole(workers[0], job("plain.npy"))
    run_scattered(workers, job("scattered.npy"), random.Random(expression))
    assert np.load(tmp_path / "plain.npy").any()
    assert (tmp_path / "scattered.npy").read_bytes() == (tmp_path / "plain.npy").read_bytes()
    assert listing(tmp_path) == {"x.npy", "plain.npy", "scattered.npy"}
