"""Jobs of several segments in each format, and checks that their outputs are whole."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import numpy as np
import tensorstore
import tifffile

from harness import Daemon, Json

FULL = os.environ.get("HEADRACE_TEST_FAULTS") == "full"
FRAME = (8, 64)
FRAME_BYTES = 2048
TRIVIAL_JOB = {"compute": {"one": "1"}, "outputs": {"one": "-"}}

Contents = dict[str, object]


def read_zarr(path: Path) -> np.ndarray:
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}}
    return tensorstore.open(spec).result().read().result()


def read_hdf5(path: Path) -> np.ndarray:
    with h5py.File(str(path).partition("::")[0], locking=False) as file:
        return file["y"][()]


def read_series(path: Path) -> np.ndarray:
    return np.stack([np.load(member) for member in sorted(path.parent.glob("y_*.npy"))])


@dataclass(frozen=True)
class Case:
    """A job that writes `y`, and reports the sum of `x`."""

    output: str
    read: Callable[[Path], np.ndarray]
    frames: int
    replaces: bool = True  # an earlier output is there
    settings: Json = field(default_factory=dict)
    expression: str = "x * 3 + 1"
    chunk: int = FRAME_BYTES


ZARR = {"chunks": [1, *FRAME]}
# Outputs of over 32 files are synced by way of their whole file system.
CASES = {
    "npy": Case("y.npy", np.load, 32),
    "two_passes": Case("y.npy", np.load, 32, replaces=False, expression="x - x.mean(axis=0)"),
    "zarr": Case("y.zarr", read_zarr, 12, settings=ZARR),
    "series": Case("y_{:04}.npy", read_series, 4, chunk=FRAME_BYTES // 8),
    "new_series": Case("new/y_{:04}.npy", read_series, 36, replaces=False),
    "zarr_group": Case("g.zarr/inner/y", read_zarr, 36, replaces=False, settings=ZARR),
    "shards": Case("y.zarr", read_zarr, 16, settings={**ZARR, "shards": [2, *FRAME]}),
    "hdf5": Case("y.h5::/y", read_hdf5, 16),
    "hdf5_gzip": Case("y.h5::/y", read_hdf5, 16, settings={**ZARR, "compressor": "gzip"}),
    "tiff": Case("y.tif", tifffile.imread, 16),
    "tiff_zlib": Case("y.tif", tifffile.imread, 16, settings={"compressor": "deflate"}),
}


def contents(folder: Path) -> Contents:
    """By path, each thing that must appear whole: a file, or a Zarr array."""
    found: Contents = {}
    for path in sorted(folder.glob("[!.]*")):
        if not path.is_dir():
            found[path.name] = _file_contents(path)
        elif b'"array"' in _file_contents(path / "zarr.json"):
            files = (file for file in path.rglob("*") if file.is_file())
            found[path.name] = {str(file.relative_to(path)): file.read_bytes() for file in files}
        else:
            found |= {f"{path.name}/{name}": inner for name, inner in contents(path).items()}
    return found


def _file_contents(path: Path) -> bytes:
    """Chunks lie in HDF5 and TIFF in the order in which they came, so those are decoded."""
    decode = {".h5": read_hdf5, ".tif": tifffile.imread}.get(path.suffix)
    try:
        return decode(path).tobytes() if decode else path.read_bytes()
    except Exception as damage:
        return repr(damage).encode()


def hidden(folder: Path) -> list[str]:
    """Temporaries, at any depth."""
    return [
        f"{parent}/{name}"
        for parent, folders, files in os.walk(folder)
        for name in folders + files
        if name.startswith(".")
    ]


class Rehearsal:
    """A case with its input, and what an undisturbed run gives, which NumPy confirms."""

    def __init__(self, case: Case, inputs: Path, outputs: Path, daemon: Daemon) -> None:
        """Leaves `outputs` as the job is to find it."""
        self.case = case
        self._inputs = inputs
        self._earlier = inputs / "earlier"
        for folder in (inputs, outputs):
            folder.mkdir(exist_ok=True)
        if case.replaces:
            self._rehearse(daemon, outputs, seed=1)
        self.old = contents(outputs)
        shutil.copytree(outputs, self._earlier)
        self.values = self._rehearse(daemon, outputs, seed=2)
        self.new = contents(outputs)
        self.reset(outputs)

    def job(self, outputs: Path, **options: object) -> Json:
        case = self.case
        return {
            "inputs": {"x": f"{self._inputs}/x.npy"},
            "compute": {"y": case.expression, "total": "float64(x).sum()"},
            "outputs": {"y": {"path": f"{outputs}/{case.output}", **case.settings}, "total": "-"},
            "options": {"chunk": case.chunk, "overwrite": case.replaces, **options},
        }

    def reset(self, outputs: Path) -> None:
        shutil.rmtree(outputs, ignore_errors=True)
        shutil.copytree(self._earlier, outputs)

    def check_untouched(self, outputs: Path) -> None:
        is_untouched = contents(outputs) == self.old
        assert is_untouched

    def check_whole(self, outputs: Path) -> None:
        """Each thing is as it was before the job, which may be absent, or as it should be after."""
        found = contents(outputs)
        names = found.keys() | self.old.keys()
        spoilt = [n for n in names if found.get(n) not in (self.old.get(n), self.new.get(n, b"?"))]
        assert not spoilt, f"not whole: {sorted(spoilt)}"

    def check_success(self, outputs: Path, report: Json) -> None:
        assert report["state"] == "succeeded", (report["error"], report["warnings"])
        assert report["values"] == self.values
        found = contents(outputs)
        wrong = [n for n in found.keys() | self.new.keys() if found.get(n) != self.new.get(n)]
        assert not wrong, f"the job succeeded, but these are wrong: {sorted(wrong)}"

    def _rehearse(self, daemon: Daemon, outputs: Path, seed: int) -> Json:
        x = np.random.default_rng(seed).standard_normal((self.case.frames, *FRAME), np.float32)
        np.save(self._inputs / "x.npy", x)
        report = daemon.run(self.job(outputs))
        assert report["state"] == "succeeded", report
        expected = eval(self.case.expression, {**vars(np), "x": x})
        np.testing.assert_allclose(self.case.read(outputs / self.case.output), expected, atol=1e-5)
        np.testing.assert_allclose(report["values"]["total"], x.sum(dtype=np.float64), atol=1e-8)
        return report["values"]
