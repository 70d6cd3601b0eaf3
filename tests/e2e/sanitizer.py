"""Runs expressions under compute-sanitizer."""

import json
import shutil
import subprocess
from itertools import product

import numpy as np
import pytest

from harness import DEVICE, PATIENCE_SECONDS, command

# Small tiles carry states between steps, and large ones split their folds. racecheck looks only
# within a block, and takes minutes over the many launches of small tiles.
SETTINGS = [
    *product(["memcheck", "initcheck", "synccheck"], ["32KiB", "4MiB"]),
    ("racecheck", "4MiB"),
]


def under_each_tool(test):
    """Gives the test a `setting` for `check_finds_nothing`."""
    return pytest.mark.skipif(
        not DEVICE.startswith("cuda") or not shutil.which("compute-sanitizer"),
        reason="needs HEADRACE_TEST_DEVICE=cuda and compute-sanitizer",
    )(pytest.mark.parametrize("setting", SETTINGS, ids="-".join)(test))


def check_finds_nothing(setting, folder, expressions, inputs, **options):
    tool, chunk = setting
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
    compute = {f"r{i}": expression for i, expression in enumerate(expressions)}
    job = {
        "inputs": {name: f"{name}.npy" for name in inputs},
        "compute": compute,
        "outputs": {name: f"{name}.npy" for name in compute},
        "options": {"chunk": chunk, **options},
    }
    (folder / "job.json").write_text(json.dumps(job))
    sanitizer = ["compute-sanitizer", "--tool", tool, "--target-processes", "all"]
    done = subprocess.run(
        [*sanitizer, "--error-exitcode", "9", *command("run", folder / "job.json")],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    assert done.returncode == 0, done.stdout[:6000]
    assert "succeeded on cuda" in done.stdout
    assert "SUMMARY: 0 " in done.stdout
