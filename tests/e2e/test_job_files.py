"""Jobs as people save them, the position of their faults, and the published schemas."""

import json
import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
import yaml
import zarr
from jsonschema import Draft202012Validator

from harness import REPO, Client, Daemon, Json, RpcError, headrace
from sample_jobs import doubling_job, endless_job, start

YAML = """\
inputs:
  on: {path: größe.raw, dtype: uint8, shape: [-1, 2], offset: 2}
  parts: {path: [parts/b.npy, parts/a.npy], concat: 0, decode: None}
compute:
  total: (on * w).sum(axis=0) + parts
  w: [1, 10]
outputs:
  total: "-"
  on:
    path: out.zarr
    chunks: [null, 1]
    compressor: null
    zarr_format: 2
    attrs:
      gain: 0.5
      serial: "007"
      note: |
        two
        lines
"""
ATTRS = {"gain": 0.5, "serial": "007", "note": "two\nlines\n"}
AS_JSON = {
    "inputs": {
        "on": {"path": "größe.raw", "dtype": "uint8", "shape": [-1, 2], "offset": 2},
        "parts": {"path": ["parts/b.npy", "parts/a.npy"], "concat": 0, "decode": "none"},
    },
    "compute": {"total": "(on * w).sum(axis=0) + parts", "w": [1, 10]},
    "outputs": {
        "total": "-",
        "on": {
            "path": "out.zarr",
            "chunks": [None, 1],
            "compressor": False,
            "zarr_format": 2,
            "attrs": ATTRS,
        },
    },
}
CONFIG = "max_running_jobs: 2\nchunk: 4096\n"


def spellings(text: str, value: Json) -> dict[str, bytes]:
    commented = re.sub(r"(:.*)\n(?! {8})", r"\1  # why\n\n", text)
    return {
        "plain": text.encode(),
        "notepad": text.replace("\n", "\r\n").encode("utf-8-sig"),
        "powershell": text.replace("\n", "\r\n").encode("utf-16"),
        "comments": f"# a job\n---\n{commented}".encode(),
        "quoted numbers": re.sub(r"(?<=[ \[])(-?\d+)(?=[,\]}\n])", r'"\1"', text).encode(),
        "no last newline": f"{text}...".encode(),
        "json": json.dumps(value, separators=(",", ":")).encode(),
        "json with comments": json.dumps(value, indent=1).replace("\n", " // why\n").encode(),
        "json with tabs": json.dumps(value, indent="\t").encode("utf-8-sig"),
    }


SPELLINGS = spellings(YAML, AS_JSON)


def schema(name: str) -> Any:
    return json.loads((REPO / f"proto/schema/{name}.schema.json").read_text())


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_one_result(spelling: str, daemon: Daemon, tmp_path: Path) -> None:
    (tmp_path / "größe.raw").write_bytes(bytes([9, 9, 1, 2, 3, 4]))
    (tmp_path / "parts").mkdir()
    np.save(tmp_path / "parts/a.npy", [100])
    np.save(tmp_path / "parts/b.npy", [200])
    (tmp_path / "job").write_bytes(SPELLINGS[spelling])
    report = daemon.cli("submit", tmp_path / "job", "--wait", "--json").json
    assert report["values"] == {"total": [204, 160]}
    stored = zarr.open_array(tmp_path / "out.zarr")
    assert (stored.metadata.zarr_format, stored.chunks, stored.compressors) == (2, (2, 1), ())
    assert {name: stored.attrs[name] for name in ATTRS} == ATTRS


@pytest.mark.parametrize("spelling", ["notepad", "comments", "quoted numbers", "json with tabs"])
def test_every_spelling_gives_one_configuration(spelling: str, tmp_path: Path) -> None:
    (tmp_path / "config").write_bytes(spellings(CONFIG, yaml.safe_load(CONFIG))[spelling])
    np.save(tmp_path / "a.npy", np.zeros(2048))
    job = {"inputs": {"a": tmp_path / "a.npy"}, "outputs": {"a": tmp_path / "b.npy"}}
    with Daemon(tmp_path, "--config", tmp_path / "config") as daemon, daemon.connect() as client:
        assert client.call("plan", job=job)["passes"][0]["tile"] == [512]


def test_attributes_keep_their_types(daemon: Daemon, tmp_path: Path) -> None:
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("v", data=[1]).attrs.update(kept=np.float32(1), gone=2, count=3)
    job = """
        inputs: {a: a.h5}
        outputs:
          a:
            path: b.h5::v
            attrs: {gone: null, count: -4, huge: 18446744073709551615, real: 1e3, text: "0.5",
                    grid: [[1, 2.5], [.nan, -.inf]], flag: true, names: [x, y]}
    """
    daemon.cli("submit", "-", "--wait", stdin=job, cwd=tmp_path)
    with h5py.File(tmp_path / "b.h5") as file:
        attrs = dict(file["v"].attrs)
    assert (attrs.pop("text"), list(attrs.pop("names"))) == ("0.5", ["x", "y"])
    grid = [[1, 2.5], [np.nan, -np.inf]]
    expected = {"kept": np.float32(1), "count": -4, "huge": 2**64 - 1, "real": 1e3, "flag": True}
    for name, value in (expected | {"grid": grid}).items():
        np.testing.assert_array_equal(attrs.pop(name), np.array(value), strict=True)
    assert attrs == {}


@pytest.mark.parametrize("command", ["run", "plan", "submit"])
def test_a_fault_is_shown_where_it_is(command: str, daemon: Daemon, tmp_path: Path) -> None:
    (tmp_path / "job.yaml").write_text(
        'compute:\n  scan: 1\n  y: >\n    scan +\n    2 * scna\noutputs: {y: "-"}\n'
    )
    lines = daemon.cli(command, "job.yaml", cwd=tmp_path, status=2).stderr.splitlines()
    assert lines[0].startswith("job.yaml:5:9: ")
    assert lines[0].endswith("did you mean 'scan'?")
    assert lines[1:] == ["      2 * scna", "          ^"]


def test_a_missing_input_points_at_its_entry(daemon: Daemon, tmp_path: Path) -> None:
    stderr = daemon.cli("submit", "-", stdin=YAML, cwd=tmp_path, status=2).stderr
    assert stderr.startswith("<stdin>:2:3: ")
    assert str(tmp_path / "größe.raw") in stderr


def test_real_reports_follow_the_schema_and_it_lists_every_field(
    client: Client, tmp_path: Path
) -> None:
    np.save(tmp_path / "z.npy", np.array([complex(np.nan, np.inf), complex(-np.inf, 0.5)]))
    special = {"inputs": {"z": tmp_path / "z.npy"}, "outputs": {"z": "-"}}
    running = start(client, endless_job(tmp_path))
    reports = [
        client.call("status", id=running),
        client.call("cancel", id=running),
        headrace("eval", "nothing", "--json", status=2).json,
        client.run(special),
    ]
    assert [r["state"] for r in reports] == ["running", "cancelled", "failed", "succeeded"]
    assert reports[-1]["values"] == {"z": [["NaN", "Infinity"], ["-Infinity", 0.5]]}
    for report in reports:
        Draft202012Validator(schema("report")).validate(report)
        assert list(report) == list(schema("report")["properties"])


def test_the_job_schema_and_the_daemon_agree(client: Client, tmp_path: Path) -> None:
    def accepted(job: Json) -> bool:
        try:
            return bool(client.call("plan", job=job))
        except RpcError:
            return False

    (tmp_path / "a.raw").write_bytes(bytes(1028))
    raw = {"path": f"{tmp_path}/a.raw", "dtype": "<u2", "shape": [2], "offset": "1KiB"}
    npy = {"path": f"{tmp_path}/y", "format": "npy", "byte_order": "big", "npy_version": 2}
    listed = {"path": [raw["path"]] * 2, "dtype": "uint8", "concat": -1, "decode": "cf"}
    store = {"path": f"{tmp_path}/y", "format": "zarr", "zarr_format": 3, "attrs": {"a": None}}
    options = {"priority": "low", "overwrite": True, "chunk": "1.5MB", "buffers": 2, "streams": 1}
    changes: list[tuple[bool, Json]] = [
        (True, {}),
        (True, {"inputs": {"x": raw | {"order": "F"}}}),
        (True, {"outputs": {"y": npy | {"order": "F"}}}),
        (True, {"options": options | {"precision": "tf32"}}),
        (True, {"compute": {"y": [[1, 2.5]], "peak": True}}),
        (True, {"inputs": {"x": listed}}),
        (True, {"outputs": {"y": store | {"chunks": 1, "shards": [None], "compressor": None}}}),
        (True, {"outputs": {"y": store | {"compressor": "gzip", "level": 1}}}),
        (True, {"outputs": {"y": store | {"dimension_names": [None, "x"]}}}),
        (False, {"inputs": {"x": []}}),
        (False, {"inputs": {"x": listed | {"decode": True}}}),
        (False, {"outputs": {"y": store | {"compressor": True}}}),
        (False, {"outputs": {"y": store | {"chunks": [-2]}}}),
        (False, {"outputs": {"y": store | {"zarr_format": 4}}}),
        (False, {"outputs": {"y": store | {"attrs": [1]}}}),
        (False, {"output": {}}),
        (False, {"outputs": {}}),
        (False, {"outputs": {"y": npy | {"npy_version": 4}}}),
        (False, {"inputs": {"x": {"dtype": "uint8"}}}),
        (False, {"compute": {"y": {"a": 1}}}),
        (False, {"options": {"priority": "urgent"}}),
        (False, {"options": {"chunk": "2G"}}),
        (False, {"options": {"buffers": 65}}),
    ]
    validator = Draft202012Validator(schema("job"))
    for good, change in changes:
        job = doubling_job(tmp_path) | change
        assert (validator.is_valid(job), accepted(job)) == (good, good), change


@pytest.mark.parametrize("kind", ["input", "output"])
def test_the_schema_and_the_manual_have_every_key_of_a_file(kind: str, client: Client) -> None:
    with pytest.raises(RpcError) as refusal:
        client.call("plan", job={f"{kind}s": {"x": {"?": 1}}})
    keys = refusal.value.message.partition("the keys are ")[2].split(", ")
    assert keys == list(schema("job")["$defs"][kind]["anyOf"][-1]["properties"])
    manual = (REPO / "docs/jobs.md").read_text()
    assert [key for key in keys if f"`{key}`" not in manual] == []
