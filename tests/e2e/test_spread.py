"""Several daemons on one job: any may run any segments, twice, late or after a restart."""

import contextlib
import itertools
import json
import os
import random
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
import jsonschema
import numpy as np
import pytest
import zarr

from file_gate import FileGate, Operation, let_pass
from harness import REPO, Client, Daemon, RpcError, eventually
from sample_jobs import endless_job
from spread_work import Work, hidden_files, standardising_job


@pytest.fixture(scope="module")
def nodes(tmp_path_factory: pytest.TempPathFactory) -> Iterator[list[Client]]:
    """Each has a scratch folder of its own, as on a node's local disk."""
    roots = [tmp_path_factory.getbasetemp()]
    with contextlib.ExitStack() as stack:
        folders = [tmp_path_factory.mktemp("node") for _ in range(2)]
        daemons = [stack.enter_context(Daemon(f, "--scratch", f, roots=roots)) for f in folders]
        yield [stack.enter_context(daemon.connect()) for daemon in daemons]


def read(path: Path) -> np.ndarray:
    if "::" in path.name:
        with h5py.File(path.with_name(path.name.partition("::")[0])) as file:
            return file["y"][:]
    return zarr.open_array(path)[:] if path.suffix == ".zarr" else np.load(path)


def state_of(folder: Path) -> dict[Path, tuple[bytes, int]]:
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


@pytest.mark.parametrize(
    "output",
    [
        {"path": "y.npy"},
        {"path": "y.npy", "order": "F", "byte_order": "big"},
        {"path": "y.zarr", "chunks": [2, 32], "shards": [4, 96]},
        {"path": "y.h5::y", "chunks": [2, 67], "compressor": "gzip"},
        {"path": "{:03}.npy"},
    ],
    ids=str,
)
def test_segments_that_race_give_the_bits_of_one_node(output, nodes, tmp_path):
    def in_folder(name: str):
        (tmp_path / name).mkdir()
        return standardising_job(tmp_path, output | {"path": f"{name}/{output['path']}"})

    expected = nodes[0].run(in_folder("one"))
    work, rng = Work(in_folder("many")), random.Random(1)
    passes = work.call(nodes[0], "prepare")["passes"]
    assert [each["divisible"] for each in passes] == [True, ".h5" not in output["path"]]
    tiles = 0
    for number, each in enumerate(passes):
        calls = []
        for node in nodes:  # each is asked for every segment
            order = rng.sample(range(each["segments"]), each["segments"])
            calls += [(node, work.send(node, "run", number, order[i::3])) for i in range(3)]
        reports = [node.result(call) for node, call in calls]
        calls = [(node, work.send(node, "finish", number)) for node in nodes]
        endings = [node.result(call) for node, call in calls]
        tiles += sum(each["tiles"] - each["resumed_tiles"] for each in reports + endings)
    work.call(nodes[1], "discard")

    assert tiles == expected["tiles"]  # so none ran twice
    assert endings[0]["values"] == endings[1]["values"] == expected["values"]
    if "{" in output["path"]:
        one, many = (sorted((tmp_path / name).iterdir()) for name in ("one", "many"))
        assert [path.read_bytes() for path in many] == [path.read_bytes() for path in one]
    else:
        one, many = (read(tmp_path / name / output["path"]) for name in ("one", "many"))
        assert one.std() == pytest.approx(1, abs=1e-4)
        assert many.tobytes() == one.tobytes()
    assert not hidden_files(tmp_path)


def test_the_calls_follow_their_schemas(nodes, files):
    job = standardising_job(files)
    work = Work(job | {"outputs": {"peak": "-"}}, scratch=str(files))
    schemas = {
        name: json.loads((REPO / f"proto/schema/{name}.schema.json").read_text())
        for name in ("spread", "report")
    }
    prepared = work.call(nodes[1], "prepare")
    for name, value in {
        "prepare": work.params,
        "run": work.params | {"pass": 0, "segments": [0]},
        "finish": work.params | {"pass": 0},
        "prepared": prepared,
    }.items():
        schema = schemas["spread"] | {"$ref": f"#/$defs/{name}"}
        jsonschema.validate(value, schema)
        assert not jsonschema.Draft202012Validator(schema).is_valid({"work": "w"})
    report = work.complete(nodes[0])
    jsonschema.validate(report, schemas["report"])
    assert report["values"] == nodes[0].run(job)["values"]


def test_a_straggler_changes_nothing(nodes, files):
    work = Work(standardising_job(files, {"path": "y.zarr", "chunks": [2, 67], "shards": [4, 67]}))
    work.complete(nodes[0])
    published = state_of(files)
    for number in (0, 1):
        assert work.call(nodes[1], "run", number, [0, 1])["stages"]["write"]["bytes"] == 0
    assert state_of(files) == published

    work.call(nodes[0], "discard")
    published = state_of(files)
    with pytest.raises(RpcError, match="has been discarded"):
        work.call(nodes[1], "run", 1, [0, 1])
    assert state_of(files) == published
    assert not hidden_files(files)


def test_a_node_takes_the_first_ones_tiling_or_says_why_not(tmp_path, files):
    np.save(files / "x.npy", np.random.default_rng(5).random((2000, 1000), dtype="f4"))
    work = Work(standardising_job(files) | {"options": {}})

    def node(*flags: str):
        return Daemon(tmp_path, *flags, roots=[files])

    with node("--device-memory", "2MiB") as first, first.connect() as client:
        expected = client.run(work.params["job"] | {"outputs": {"y": str(files / "one.npy")}})
        assert expected["state"] == "succeeded"
        plan = work.call(client, "prepare")
        work.call(client, "run", 0, [0])
        first.kill(with_workers=True)
    for flags, reason in {
        ("--device-memory", "128KiB"): "its plan needs",
        ("--chunk", "4KiB"): "another plan",
    }.items():
        with node(*flags) as other, other.connect() as client:
            for call in (("run", 0, [1]), ("finish", 0)):
                with pytest.raises(RpcError, match=f"this node cannot go on.*{reason}"):
                    work.call(client, *call)
    with node() as larger, larger.connect() as client:
        assert client.call("plan", job=work.params["job"])["passes"] != plan["passes"]
        resumed = work.call(client, "prepare")
        assert (resumed["passes"], resumed["resume"]["segments"]) == (plan["passes"], [0])
        work.complete(client)
    assert (files / "y.npy").read_bytes() == (files / "one.npy").read_bytes()


def test_an_input_that_has_changed_is_not_mixed_in(nodes, files):
    work = Work(standardising_job(files))
    work.call(nodes[0], "prepare")
    work.call(nodes[0], "run", 0, [0])
    np.save(files / "new.npy", np.load(files / "x.npy") + 1)
    (files / "new.npy").replace(files / "x.npy")
    with pytest.raises(RpcError, match="the input 'x' has changed"):
        work.call(nodes[1], "run", 0, [1])
    again = work.call(nodes[1], "prepare")
    assert again["resume"]["segments"] == []
    assert "the job starts again" in again["warnings"][0]


def test_a_rival_on_another_node_is_refused_until_the_work_is_abandoned(nodes, files):
    job = standardising_job(files)
    Work(job, "first").call(nodes[0], "prepare")
    with pytest.raises(RpcError, match="writes the same output"):
        Work(job, "second").call(nodes[1], "prepare")
    [journal] = files.glob(".headrace-*.journal")
    os.utime(journal, (time.time() - 120,) * 2)
    Work(job, "second").complete(nodes[1])
    Work(job, "second").call(nodes[1], "discard")
    assert not hidden_files(files)


def test_all_is_synced_before_it_is_recorded_and_answered(tmp_path, files):
    work, seen = Work(standardising_job(files)), []

    def note(operation: Operation) -> int:
        seen.append(operation)
        return let_pass(operation)

    with FileGate(files) as gate, Daemon(tmp_path, env=gate.env) as daemon:
        gate.judge = note
        with daemon.connect() as client:
            for number, each in enumerate(work.call(client, "prepare")["passes"]):
                seen.clear()
                work.call(client, "run", number, list(range(each["segments"])))
                last = {(verb, path): place for place, (verb, path, _) in enumerate(seen)}
                written = [path for verb, path in last if verb == "write"]
                [journal] = [path for path in written if path.endswith(".journal")]
                assert len(written) > 1
                for path in written:
                    assert last["write", path] < last["sync", path]
                    assert path == journal or last["sync", path] < last["write", journal]
                work.call(client, "finish", number)


def test_no_output_is_written_through_a_mapping(tmp_path, files):
    np.save(files / "w.npy", np.ones(3000, dtype="f4"))
    job = endless_job(files)
    job["inputs"]["w"] = str(files / "w.npy")
    job["compute"]["y"] = "sin(w[:, None, None] * w[:, None] + v[:10000]).sum(axis=2)"  # 36 MB
    job["options"] = {"chunk": "64KiB"}

    def maps_its_output(begin) -> bool:
        with Daemon(tmp_path, roots=[files]) as daemon, daemon.connect() as client:
            begin(client)
            written = "headrace_stage_bytes_total"
            eventually(lambda: daemon.metrics()(written, stage="write"))
            return ".partial" in Path(f"/proc/{daemon.worker_pid}/maps").read_text()

    def spread(client: Client) -> None:
        segments = Work(job).call(client, "prepare")["passes"][0]["segments"]
        Work(job).send(client, "run", 0, list(range(segments)))

    assert not maps_its_output(spread)
    assert maps_its_output(lambda client: client.call("submit", job=job))


@pytest.mark.parametrize(
    ("expression", "output"),
    [
        ("x[:0]", "y.npy"),
        ("x[:, :0].sum(axis=0)", "y.zarr"),
        ("1 + 2", "y.npy"),
        ("x.T", "y.raw"),
        ("x[:, None, ::-2] * complex64([[1], [2]])", "y.npy"),
        ("x[:40] @ x.T", "y.tif"),
        ("sort(x, axis=0) - percentile(x, 30)", "y.h5::y"),
        ("cholesky(x[:, :4].reshape(-1, 2, 2))", "y.npy"),
    ],
)
def test_each_call_may_go_to_another_node(expression, output, nodes, tmp_path):
    def job(name: str):
        (tmp_path / name).mkdir()
        spec = standardising_job(tmp_path, f"{name}/{output}")
        return spec | {"compute": {"y": expression, "peak": "1"}, "options": {"chunk": "4KiB"}}

    expected = nodes[0].run(job("one"))
    assert expected["state"] == "succeeded"
    work, turns = Work(job("many")), itertools.cycle(nodes)
    for number, each in enumerate(work.call(next(turns), "prepare")["passes"]):
        for start in (2, 0, 1):
            work.call(next(turns), "run", number, list(range(start, each["segments"], 3)))
        report = work.call(next(turns), "finish", number)
    work.call(next(turns), "discard")

    assert report["warnings"] == expected["warnings"]
    one, many = (state_of(tmp_path / name).values() for name in ("one", "many"))
    assert one
    assert sorted(data for data, _ in many) == sorted(data for data, _ in one)
