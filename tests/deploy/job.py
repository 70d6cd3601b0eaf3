"""`write FOLDER` puts a job and its input there, and `check FOLDER` compares its output."""

import sys
from pathlib import Path

import numpy as np

JOB = """\
inputs:
  x: x.npy
compute:
  z: (x - mean(x)) / std(x)
outputs:
  z: z.npy
"""


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "z.npy").unlink(missing_ok=True)
    (folder / "job.yaml").write_text(JOB)
    np.save(folder / "x.npy", np.random.default_rng(0).random((16, 512, 512), np.float32))


def check(folder: Path) -> None:
    x = np.load(folder / "x.npy").astype(np.float64)
    np.testing.assert_allclose(np.load(folder / "z.npy"), (x - x.mean()) / x.std(), atol=1e-5)
    print("z.npy is right")


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
