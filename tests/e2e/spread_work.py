"""Work that a test spreads over daemons by hand."""

from pathlib import Path
from typing import Any

import numpy as np

from harness import Client, Json


class Work:
    def __init__(self, job: Json, name: str = "work", **more: Any) -> None:
        self.params = {"work": name, "job": job, **more}

    def send(self, node: Client, method: str, number: int | None = None, segments=None) -> int:
        step = {"pass": number, "segments": segments}
        return node.send(method, **self.params, **{k: v for k, v in step.items() if v is not None})

    def call(self, node: Client, method: str, number: int | None = None, segments=None) -> Json:
        return node.result(self.send(node, method, number, segments))

    def complete(self, node: Client) -> Json:
        """Goes on from wherever it stands, and gives the last report."""
        for number, each in enumerate(self.call(node, "prepare")["passes"]):
            self.call(node, "run", number, list(range(each["segments"])))
            report = self.call(node, "finish", number)
        return report


def standardising_job(folder: Path, output: str | Json = "y.npy") -> Json:
    """Two passes of many segments, whose rows end within pages."""
    if not (folder / "x.npy").exists():
        np.save(folder / "x.npy", np.random.default_rng(3).normal(size=(141, 67)).astype("f4"))
    output = output if isinstance(output, dict) else {"path": output}
    return {
        "inputs": {"x": str(folder / "x.npy")},
        "compute": {"y": "(x - mean(x)) / std(x)", "peak": "y.max()"},
        "outputs": {"y": output | {"path": str(folder / output["path"])}, "peak": "-"},
        "options": {"chunk": 512},
    }


def hidden_files(folder: Path) -> list[Path]:
    return list(folder.rglob(".headrace-*"))
