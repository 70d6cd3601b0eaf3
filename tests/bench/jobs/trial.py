"""What every job of the table goes through: a tenth of its size, the whole, and `headrace tune`."""

import json
import os
import tempfile
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from tests.bench.figures import Figure, about, guarded, ratio, say, table
from tests.bench.rig import Rig, Run
from tests.e2e.harness import Json, headrace

WARM_UP = 0.001  # of the full size

BARE_LOOP = "a loop that only moves the bytes"
RATE = "rate"
OVERLAP = "overlap"
TIME_GROWTH = "time per byte, over that at a tenth"
HOST_GROWTH = "host memory, over that at a tenth"
DEVICE_GROWTH = "device memory, over that at a tenth"
UNTUNED = "time with the defaults, over the best of `tune`"


@dataclass(frozen=True)
class Case:
    title: str
    job: Callable[[float], Json]  # at a share of the full size; makes the inputs that are missing
    work: float  # of the full size, such that over seconds it gives `unit`
    unit: str
    device_memory: int | None = None
    is_linear: bool = True  # its work grows as its bytes do

    def rate(self, run: Run) -> float:
        return self.work / run.seconds

    def figures(self, run: Run) -> list[Figure]:
        return [
            Figure(RATE, self.rate(run), note=self.unit),
            Figure(OVERLAP, run.report["overlap"], at_least=0.93),
        ]


def can_use(rig: Rig, run: Run, *modules: str) -> bool:
    """Whether a peer that needs these can run beside it, on the GPU."""
    return rig.peers and run.report["device"] != "cpu" and all(map(find_spec, modules))


def input_bytes(job: Json) -> int:
    return sum(Path(path).stat().st_size for path in job["inputs"].values())


def trial(rig: Rig, case: Case, checks_budgets: bool = False) -> Generator[Figure, None, Run]:
    """Returns the median run of the full size, and leaves that job's outputs."""
    warm_up, tenth, full = (case.job(share) for share in (WARM_UP, 0.1, 1))
    with rig.serve(case.device_memory) as server:
        server.warm(warm_up)
        small = server.time(f"{case.title}, a tenth", tenth)
        host, device = server.host_bytes(), server.device_bytes()
        run = server.time(case.title, full)
        growth = [
            Figure(HOST_GROWTH, server.host_bytes() / host, at_most=1.1),
            Figure(DEVICE_GROWTH, ratio(server.device_bytes(), device), at_most=1.1),
        ]
    if case.is_linear:
        slowing = (run.seconds / input_bytes(full)) / (small.seconds / input_bytes(tenth))
        growth.append(Figure(TIME_GROWTH, slowing, at_most=1.1))
    yield from about(case.title, *case.figures(run), *growth)
    if checks_budgets:
        yield from about(case.title, *server.memory_figures())
    yield from guarded(against_tuning(rig, case))
    return run


def gain_from(rig: Rig, case: Case, options: Json) -> float:
    """For the whole job, which need not gain what a sample does."""
    default = case.job(1)
    tuned = default | {"options": default.get("options", {}) | options}
    with rig.serve(case.device_memory) as server:
        server.warm(case.job(WARM_UP))
        jobs = {f"{case.title}, tuned": tuned, f"{case.title}, in turns": default}
        with_options, without = server.time_in_turns(jobs, rig.repeats)
    return without.seconds / with_options.seconds


def against_tuning(rig: Rig, case: Case) -> Iterator[Figure]:
    """Call it while no daemon holds the device."""
    slowing = None
    if rig.tune_seconds:
        # A state of its own, or the next daemon's defaults would be what this finds.
        with tempfile.TemporaryDirectory(dir=rig.folder) as state:
            flags = ["--json", "--state", state, "--time", f"{rig.tune_seconds:g}s"]
            flags += rig.engine_flags(case.device_memory)
            job = json.dumps(case.job(1), default=os.fspath)
            found = headrace("tune", "-", *flags, stdin=job).json
        rows = [
            (each["name"], json.dumps(each["options"]), each["seconds"], each["error"])
            for each in found["trials"]
        ]
        trials = table(("knob", "options", "seconds", "error"), rows)
        say(f"tune, on {found['sample_bytes']:,} bytes: best {found['best']}\n{trials}\n")
        if found["best"]:
            slowing = gain_from(rig, case, found["best"])
        elif not found["warnings"]:  # a search cut short shows only a miss
            slowing = 1.0
    yield Figure(UNTUNED, slowing, at_most=1.1, job=case.title)
