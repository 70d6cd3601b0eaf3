"""Each worked example agrees with NumPy and SciPy, and the comparisons can fail."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.bench.examples.common import Library
from tests.bench.examples.trials import EXAMPLES, compare, generate, run_job
from tests.e2e.harness import DEVICE, REPO

GIB = 0.005
FLAGS = ["--device", DEVICE, "--device-memory", "8MiB", "--host-memory", "256MiB"]
# A slip for each job, which changes its results a little.
SLIPS = {
    "tomography": "usual=median_filter(scan, size=(1, 1, 3))",
    "microscopy": "mask=smooth > threshold",
    "climate": "area=ones_like(anomaly)",
    "embeddings": "d=documents / norm(documents[:, 1:], axis=1, keepdims=True)",
    "mimo": "noise=0.3",
    "radio": "spectrum=fft(voltage * float32(hamming(4096)))",
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_right_and_a_slip_in_it_is_noticed(tmp_path: Path, name: str) -> None:
    folder = tmp_path / name
    generate(name, folder, GIB)

    def failures(*flags: str) -> list[str]:
        report = run_job(name, folder, [*FLAGS, *flags])
        assert report["warnings"] == []
        assert report["tiles"] > 1
        errors = compare(name, folder, report, Library("numpy"), share=1).errors
        assert errors
        return [f"{each.name}: {each.value}" for each in errors if each.verdict != "pass"]

    assert failures() == []
    assert failures("--overwrite", "--set", SLIPS[name]) != []


def test_the_command_prints_a_row_for_each_example(tmp_path: Path) -> None:
    options = [f"--gib={GIB}", "--device=cpu", "--device-memory=64MiB", f"--folder={tmp_path}"]
    command = [sys.executable, "-m", "tests.bench.examples", *options]
    done = subprocess.run(command, cwd=REPO, check=True, stdout=subprocess.PIPE, text=True)
    rows = done.stdout.splitlines()[-len(EXAMPLES) :]
    assert [row.split()[1] for row in rows] == list(EXAMPLES)
    assert list(tmp_path.iterdir()) == []
