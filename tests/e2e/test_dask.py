"""A real Dask cluster of three worker processes, each with a daemon of its own."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import distributed
import jsonschema
import numpy as np
import pytest
import zarr

import headrace
import headrace.dask
from file_gate import FileGate, Operation, let_pass
from harness import PATIENCE_SECONDS, REPO, Daemon, eventually
from sample_jobs import endless_job
from spread_work import hidden_files, standardising_job


@dataclass
class Node:
    daemon: Daemon
    worker: subprocess.Popen

    def metric(self, name: str, **labels: str) -> float:
        return self.daemon.metrics()(f"headrace_{name}", **labels)


@dataclass
class Cluster:
    client: distributed.Client
    nodes: list[Node]
    gate: FileGate  # of the last node's files


@pytest.fixture(scope="module")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with contextlib.ExitStack() as stack:
        scheduler = stack.enter_context(
            distributed.LocalCluster(
                n_workers=0,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            )
        )
        shared = tmp_path_factory.getbasetemp()
        gate = stack.enter_context(FileGate(shared))
        nodes = []
        for env in ({}, {}, gate.env):
            folder = tmp_path_factory.mktemp("node")
            daemon = stack.enter_context(Daemon(folder, roots=[shared], env=env))
            settings = {
                "HEADRACE_SERVER": daemon.address,
                "HEADRACE_TOKEN": daemon.token,
                "PYTHONPATH": os.pathsep.join([str(REPO / "proto/python"), *sys.path]),
                "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "false",
            }
            words = [
                sys.executable,
                "-m",
                "distributed.cli.dask_worker",
                scheduler.scheduler_address,
            ]
            words += ["--no-nanny", "--nthreads", "2", "--host", "127.0.0.1", "--no-dashboard"]
            words += ["--dashboard-address", "127.0.0.1:0", "--local-directory", str(folder)]
            worker = stack.enter_context(subprocess.Popen(words, env=os.environ | settings))
            stack.callback(worker.kill)
            nodes.append(Node(daemon, worker))
        client = stack.enter_context(distributed.Client(scheduler, set_as_default=False))
        client.wait_for_workers(3, PATIENCE_SECONDS)
        yield Cluster(client, nodes, gate)


def several_passes(folder: Path, name: str) -> dict:
    job = standardising_job(folder, f"{name}.npy")
    job["compute"] |= {"z": "gaussian_filter(y / peak, 2)", "rows": "z.sum(axis=0)"}
    job["outputs"] |= {"z": {"path": str(folder / f"{name}.zarr"), "chunks": [2, 67]}, "rows": "-"}
    return job


def check_against_one_node(cluster: Cluster, folder: Path, result: headrace.dask.Result) -> None:
    expected = cluster.nodes[0].daemon.run(several_passes(folder, "one"))
    assert expected["passes"] == result.report["passes"] >= 3
    assert result.values == expected["values"]
    assert result.report["tiles"] == expected["tiles"]
    assert result.report["outputs"] == expected["outputs"]
    assert (folder / "many.npy").read_bytes() == (folder / "one.npy").read_bytes()
    one, many = (zarr.open_array(folder / f"{name}.zarr")[:] for name in ("one", "many"))
    assert one.any()
    assert many.tobytes() == one.tobytes()
    assert not hidden_files(folder)


def test_three_nodes_give_the_bits_of_one(cluster, files):
    result = headrace.dask.run(cluster.client, several_passes(files, "many"))
    assert len(result.report["devices"]) == 3
    schema = json.loads((REPO / "proto/schema/report.schema.json").read_text())
    jsonschema.validate(result.report, schema)
    check_against_one_node(cluster, files, result)


def test_a_job_of_values_alone_and_one_that_cannot_be_divided(cluster, files, monkeypatch):
    monkeypatch.chdir(files)
    job = standardising_job(Path(), "y.h5::y")
    x = np.load("x.npy")
    result = headrace.dask.run(cluster.client, job | {"outputs": {"peak": "-"}})
    assert result.values["peak"] == pytest.approx((x.max() - x.mean()) / x.std())
    job["compute"] = {"y": "x * 2", "peak": "y.max()"}
    assert len(headrace.dask.run(cluster.client, job).report["devices"]) <= 2  # one to finish
    assert (files / "y.h5").exists()
    assert not hidden_files(files)


def test_a_failure_has_the_daemons_words_and_a_name_keeps_the_work(cluster, files):
    job = standardising_job(files)
    with pytest.raises(headrace.Error, match="did you mean 'sqrt'"):
        headrace.dask.run(cluster.client, job | {"compute": {"y": "sqr(x)", "peak": "1"}})
    job["compute"]["y"] = "int32(x) ** int32(x - x.max())"
    for name in (None, "kept"):
        with pytest.raises(headrace.Error) as failed:
            headrace.dask.run(cluster.client, job, name=name)
        assert failed.value.kind == "value"
        assert bool(hidden_files(files)) == bool(name)


def test_ctrl_c_stops_every_node_and_leaves_nothing(cluster, files):
    def busy_nodes() -> int:
        return sum(node.metric("memory_used_bytes", pool="device") > 0 for node in cluster.nodes)

    def press_ctrl_c() -> None:
        eventually(lambda: busy_nodes() == 3)
        os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor() as threads, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        threads.submit(press_ctrl_c)
        headrace.dask.run(cluster.client, endless_job(files))
    signal.signal(signal.SIGINT, before)
    eventually(lambda: not busy_nodes())
    assert not hidden_files(files)


def test_a_dead_daemon_is_passed_over(cluster, files):
    daemon = cluster.nodes[1].daemon
    daemon.kill(with_workers=True)
    result = headrace.dask.run(cluster.client, several_passes(files, "many"))
    assert len(result.report["devices"]) == 2
    check_against_one_node(cluster, files, result)

    old = daemon.address
    daemon.start()
    new = daemon.address

    def follow_the_daemon() -> None:
        if os.environ["HEADRACE_SERVER"] == old:
            os.environ["HEADRACE_SERVER"] = new

    cluster.client.run(follow_the_daemon)


def test_a_node_that_is_killed_half_way_changes_no_bit(cluster, files):
    """It comes last, as the node stays dead."""
    victim, chunks = cluster.nodes[2], []

    def kill_at_the_third_chunk(operation: Operation) -> int:
        if operation.verb == "write" and "/c/" in operation.path:
            chunks.append(operation.path)
            if len(chunks) == 3:
                victim.worker.kill()
                victim.daemon.kill(with_workers=True)
        return let_pass(operation)

    cluster.gate.judge = kill_at_the_third_chunk
    result = headrace.dask.run(cluster.client, several_passes(files, "many"))
    assert victim.worker.wait(0 if len(chunks) < 3 else PATIENCE_SECONDS) == -signal.SIGKILL
    check_against_one_node(cluster, files, result)
