"""The benchmark itself works, and its checks can fail. Speeds are not judged here."""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pytest

from tests.bench import data
from tests.bench.__main__ import WORKLOADS
from tests.bench.formats import volumes
from tests.bench.formats.__main__ import WORKLOADS as FORMAT_WORKLOADS
from tests.bench.kernels.__main__ import workloads as kernel_workloads
from tests.bench.service.__main__ import WORKLOADS as SERVICE_WORKLOADS
from tests.bench.service.load import SmallJobs
from tests.e2e.harness import DEVICE, REPO


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("tests.bench", WORKLOADS),
        ("tests.bench.formats", FORMAT_WORKLOADS),
        ("tests.bench.service", SERVICE_WORKLOADS),
    ],
    ids=["jobs", "formats", "service"],
)
def test_every_workload_is_right_at_a_small_scale(
    tmp_path: Path, module: str, names: Iterable[str]
) -> None:
    record = tmp_path / "record.json"
    options = ["--scale=0.0002", "--repeats=1", f"--device={DEVICE}", f"--folder={tmp_path}"]
    options += [f"--disk={tmp_path}", *(["--tune=0"] if module == "tests.bench" else [])]
    budgets = ["--device-memory", "256MiB", "--host-memory", "64MiB"]
    command = [sys.executable, "-m", module, *options, f"--json={record}", "--", *budgets]
    subprocess.run(command, cwd=REPO, check=True)

    figures = json.loads(record.read_text())["figures"]
    checks = {(each["workload"], each["verdict"]) for each in figures if each["checks_result"]}
    assert checks == {(name, "pass") for name in names}
    assert list(tmp_path.iterdir()) == [record]


def test_every_kernel_workload_is_right_at_a_small_scale(tmp_path: Path) -> None:
    options = ["--scale=0.01", "--repeats=1", "--device=cpu", f"--folder={tmp_path}"]
    command = [sys.executable, "-m", "tests.bench.kernels", *options]
    done = subprocess.run(command, cwd=REPO, check=True, stdout=subprocess.PIPE, text=True)
    assert {row.split()[1] for row in done.stdout.splitlines() if row.startswith("| ")} > set(
        kernel_workloads("cpu")
    )


def test_generated_data_has_the_statistics_claimed(tmp_path: Path) -> None:
    claimed = data.generate(tmp_path / "x.npy", (3, data.PIECE + 5), seed=1)
    x = np.load(tmp_path / "x.npy").astype(np.float64)
    assert claimed == pytest.approx({name: getattr(x, name)() for name in claimed}, rel=1e-12)


def test_a_volume_differs_from_its_copy_by_what_was_changed(tmp_path: Path) -> None:
    volume = volumes.generate(tmp_path / "x.npy", (40, 8, 8))
    copy = volume.copy()
    assert volumes.differences(volume, copy) == 0
    copy[-1, -1, -1] += 1
    assert volumes.differences(volume, copy) == 1


def test_a_small_job_is_wrong_with_the_result_of_another(tmp_path: Path) -> None:
    jobs = SmallJobs(tmp_path, 100)
    y = np.load(tmp_path / "small3.npy") + 3
    report = {"state": "succeeded", "values": {"y": y.sum()}}
    for to_file in (False, True):
        for number in (3, 35):
            np.save(tmp_path / f"out{number}.npy", y)
            assert jobs.is_right(number, to_file, report) == (number == 3)
