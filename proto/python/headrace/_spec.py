"""Turns a job as Python holds it into what the socket takes."""

import math
import os
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from headrace._errors import Json
from headrace._job_file import read_job_file

JobSpec = Mapping[str, Any] | str | os.PathLike[str]


def wire_job(job: JobSpec) -> Json:
    """A copy with absolute paths. Whatever is wrong with it is the daemon's to say."""
    if isinstance(job, str | os.PathLike):
        file = Path(job).expanduser().absolute()
        wire, folder = plain(read_job_file(file)), file.parent
    else:
        wire, folder = plain(job), Path.cwd()
        _spell_numbers(job.get("compute"), wire)
    for section in ("inputs", "outputs"):
        if isinstance(wire, dict) and isinstance(entries := wire.get(section), dict):
            wire[section] = {name: _anchored(entry, folder) for name, entry in entries.items()}
    result: Json = wire
    return result


def _spell_numbers(compute: Any, wire: Json) -> None:
    """An expression has `inf` and `nan`, where an attribute has JSON's usual words for them."""
    for name, value in compute.items() if isinstance(compute, Mapping) else ():
        if isinstance(value, Real) and not math.isfinite(value):
            wire["compute"][name] = repr(float(value))


def absolute(path: str, folder: Path) -> str:
    """As text, because pathlib would tidy the name in `scan.h5::/data/`."""
    if path in ("", "-"):
        return path
    return os.path.join(folder, os.path.expanduser(path))  # noqa: PTH111, PTH118


def plain(value: Any) -> Any:
    """Of the types that JSON has."""
    if isinstance(value, Mapping):
        return {name: plain(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, complex):
        return repr(complex(value))
    if isinstance(value, type):  # such as np.uint16
        return value.__name__
    if hasattr(value, "byteorder"):  # a NumPy dtype
        return value.name if value.isnative else value.str
    if hasattr(value, "tolist") and hasattr(value, "size") and value.size <= _MOST_ELEMENTS:
        return plain(value.tolist())  # NumPy's scalars, and small arrays
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(
        f"a job holds text, numbers and paths, and not {type(value).__name__}; "
        "an array must be saved to a file that the daemon can read"
    )


_MOST_ELEMENTS = 4096


def _anchored(entry: Any, folder: Path) -> Any:
    if isinstance(entry, str):
        return absolute(entry, folder)
    if isinstance(entry, list):
        return [_anchored(path, folder) for path in entry]
    if isinstance(entry, dict) and "path" in entry:
        return {**entry, "path": _anchored(entry["path"], folder)}
    return entry
