"""eval, run, plan and info."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

from harness import DEVICE, headrace
from sample_jobs import data, doubling_job, listing, saved

STAGES = ["read", "h2d", "compute", "d2h", "write"]


def test_version() -> None:
    assert re.fullmatch(r"headrace \d+\.\d+\.\d+\n", headrace("--version").stdout)


def test_eval_prints_only_the_value_even_after_a_minus_sign(tmp_path: Path) -> None:
    np.save(tmp_path / "h.npy", np.float32([[0.1, 3], [np.nan, np.inf]]))
    outcome = headrace("eval", "-h", cwd=tmp_path)
    assert "Usage" in outcome.stdout
    outcome = headrace("eval", "-h.T", "h=h.npy", cwd=tmp_path)
    assert outcome.stdout == "[[-0.1, nan], [-3.0, -inf]]\n"
    assert "bottleneck" in outcome.stderr


def test_eval_converts_raw_and_replaces_only_when_told(tmp_path: Path) -> None:
    np.arange(12, dtype=">u2").tofile(tmp_path / "a.raw")
    (tmp_path / "b.npy").write_text("precious")
    call = ["eval", "a", "a={path: a.raw, dtype: '>u2', shape: [-1, 4]}", "-o", "b.npy"]
    assert "--overwrite" in headrace(*call, cwd=tmp_path, status=2).stderr
    assert (tmp_path / "b.npy").read_text() == "precious"
    headrace(*call, "--overwrite", cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), np.arange(12).reshape(3, 4))


def test_run_prints_values_and_stages_and_writes_a_trace(tmp_path: Path) -> None:
    job = saved(doubling_job(tmp_path), tmp_path)
    outcome = headrace("run", job, "--trace", "trace.json", "--chunk", "16KiB", cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), data() * 2)
    assert outcome.stdout.startswith(f"peak = {data().max() * 2!s}\nsucceeded on {DEVICE}")
    for stage in STAGES:
        assert re.search(rf"^{stage} +[\d.]+ KiB +[\d.]+ s +[\d.]+ .B/s", outcome.stdout, re.M)
    assert re.search(rf"overlap: .*; bottleneck: ({'|'.join(STAGES)})", outcome.stdout)
    assert outcome.stderr == ""

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {event["name"] for event in events if event["ph"] == "X"} >= set(STAGES)


def test_a_trace_replaces_only_an_earlier_trace(tmp_path: Path) -> None:
    job = saved(doubling_job(tmp_path), tmp_path)
    outcome = headrace("run", job, "--trace", tmp_path / "x.npy", status=2)
    assert "the job reads it" in outcome.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), data())
    assert "not a trace" in headrace("run", job, "--trace", job, status=2).stderr
    for _ in range(2):
        headrace("eval", "x.max()", "x=x.npy", "--trace", "trace.json", cwd=tmp_path)


def test_values_of_every_kind_print_as_python_would() -> None:
    compute = {"b": [True, False], "c": "complex64(1.5 - 0.1j)", "e": "float32([[1], [2]])[:, :0]"}
    compute |= {"h": "float16(0.5)", "u": "uint64(2**64 - 1)", "d": "1 / 3"}
    job = json.dumps({"compute": compute, "outputs": dict.fromkeys(compute, "-")})
    assert headrace("run", "-", stdin=job).stdout.splitlines()[:6] == [
        "b = [True, False]",
        "c = (1.5-0.1j)",
        "e = [[], []]",
        "h = 0.5",
        f"u = {2**64 - 1}",
        f"d = {1 / 3}",
    ]


def test_an_empty_value_stays_small(tmp_path: Path) -> None:
    np.save(tmp_path / "e.npy", np.empty((10**7, 0)))
    report = headrace("eval", "e", "e=e.npy", "--json", cwd=tmp_path).json
    assert (report["values"]["result"], report["outputs"]["result"]["shape"]) == ([], [10**7, 0])


def test_plan_creates_nothing_and_flags_override_options(tmp_path: Path) -> None:
    job = saved(doubling_job(tmp_path) | {"options": {"chunk": "8KiB"}}, tmp_path)
    plan = headrace("plan", job, "--json").json
    assert plan["arrays"]["y"] == {"dtype": "float32", "shape": [300, 200]}
    assert plan["read_bytes"] >= data().nbytes
    coarse = headrace("plan", job, "--json", "--chunk", "1MiB").json
    assert coarse["passes"][0]["tiles"] < plan["passes"][0]["tiles"]
    assert re.search(r"^y +float32 +\(300, 200\)$", headrace("plan", job).stdout, re.M)
    assert listing(tmp_path) == {"job.json", "x.npy"}


def test_info(tmp_path: Path) -> None:
    np.save(tmp_path / "a.npy", np.zeros((2, 5), ">i2", order="F"))
    expected = {"dtype": "int16", "shape": [2, 5], "order": "F", "byte_order": "big", "bytes": 20}
    described = headrace("info", "a.npy", "--json", cwd=tmp_path).json
    assert {key: described[key] for key in expected} == expected
    assert re.search(r"shape +\(2, 5\)", headrace("info", tmp_path / "a.npy").stdout)


def test_auto_says_which_device_it_took() -> None:
    outcome = headrace("eval", "1", "--device", "auto", "--json")
    assert f"using {outcome.json['device']}" in outcome.stderr


def test_cuda_never_falls_back() -> None:
    outcome = headrace("eval", "1", "--device", "cuda", env={"CUDA_VISIBLE_DEVICES": ""}, status=2)
    assert outcome.stdout == ""


def test_work_that_fails_exits_with_1_and_leaves_nothing(tmp_path: Path) -> None:
    np.save(tmp_path / "n.npy", np.array([1, -1]))
    outcome = headrace("eval", "n ** n", "n=n.npy", "-o", "y.npy", "--json", cwd=tmp_path, status=1)
    assert (outcome.json["state"], outcome.json["error"]["kind"]) == ("failed", "value")
    assert listing(tmp_path) == {"n.npy"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evl", "1"], "did you mean 'eval'?"),
        (["run", "job.yaml", "--bufers", "2"], "did you mean '--buffers'?"),
        (["run"], "JOB is required"),
        (["run", "absent.yaml"], "cannot read absent.yaml: No such file"),
        (["run", "."], "Is a directory"),
        (["run", "/dev/zero"], "past the limit of 1048576 bytes"),
        (["info", "absent.npy"], "No such file"),
        (["eval", "a", "+", "b"], "expected NAME=PATH, not '+'"),
        (["eval", "a", "a=1.npy", "a=2.npy"], "'a' is given twice"),
        (["eval", "a", os.fsdecode(b"a=caf\xe9.npy")], "UTF-8"),
        (["eval", "1 + sqr(2)"], "<expression>:1:5: unknown function 'sqr'; did you mean 'sqrt'?"),
        (["eval", "1", "--chunk", "lots"], "--chunk: expected a size"),
        (["eval", "1", "--buffers", "-1"], "--buffers: expected a whole number from 1"),
        (["eval", "1", "--precision", "half"], "--precision: expected"),
    ],
)
def test_a_bad_call_is_refused(arguments: list[str], cause: str, tmp_path: Path) -> None:
    outcome = headrace(*arguments, "--json", cwd=tmp_path, status=2)
    assert cause in outcome.stderr
    assert cause in outcome.json["error"]["message"]


def test_a_users_text_cannot_drive_the_terminal(tmp_path: Path) -> None:
    stderr = headrace("info", tmp_path / "\x1b[2J\n.npy", status=2).stderr
    assert "\x1b" not in stderr
    assert stderr.count("\n") == 1
