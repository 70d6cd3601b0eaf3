"""The command line of the benchmarks that run whole jobs."""

import argparse
import json
import os
import platform
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from tests.bench.data import CORES
from tests.bench.figures import GIB, Figure, measure, report, say
from tests.bench.memory import device_name
from tests.bench.rig import Rig
from tests.e2e import harness
from tests.e2e.harness import Json

Workloads = Mapping[str, Callable[[Rig], Iterator[Figure]]]

PEERS = {"numpy": "NumPy", "cupy": "CuPy", "dask": "Dask", "torch": "PyTorch"}


def make_parser(program: str, description: str, workloads: Workloads) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description=description)
    add = parser.add_argument
    names = ",".join(workloads)
    add("--only", default=names, metavar="NAME[,NAME]", help=f"of {', '.join(workloads)}")
    add("--scale", type=float, default=1, help="multiplies the sizes of the files")
    add("--repeats", type=int, default=3, help="the median counts")
    add("--no-peers", action="store_true", help="time Headrace alone")
    add("--device", default="auto")
    add("--folder", type=Path, default=Path("/dev/shm"), help="where the data goes")
    add("--disk", type=Path, default=Path("/var/tmp"), help="where data that must be cold goes")
    add("--probe", type=Path, help="another ceiling probe; the higher ceiling counts")
    add("--json", type=Path, metavar="FILE", help="gets the figures and every job's report")
    add("flags", nargs="*", metavar="-- FLAG VALUE", help="for the daemon")
    return parser


def parse_arguments(parser: argparse.ArgumentParser, workloads: Workloads) -> argparse.Namespace:
    arguments = parser.parse_args()
    arguments.only = arguments.only.split(",")
    if unknown := set(arguments.only) - set(workloads):
        parser.error(f"no workload is named {', '.join(unknown)}; there are {', '.join(workloads)}")
    if arguments.scale <= 0 or arguments.repeats < 1:
        parser.error("--scale and --repeats must be positive")
    if len(arguments.flags) % 2:
        parser.error("each flag for the daemon takes one value, after a space")
    if arguments.probe and not os.access(arguments.probe, os.X_OK):
        parser.error(f"{arguments.probe} is not a program")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"{arguments.json.parent} is not a folder")
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    return arguments


def record_of(rig: Rig, found: list[tuple[str, Figure]], seconds: dict[str, float]) -> Json:
    device = rig.runs[0].report["device"] if rig.runs else "cpu"
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    linux = ".".join(platform.release().split(".")[:2])
    return {
        "host": f"{device_name(device)}, {CORES} cores, {memory // GIB} GiB, Linux {linux}",
        "versions": {
            name: sys.modules[module].__version__
            for module, name in PEERS.items()
            if module in sys.modules
        },
        "scale": rig.scale,
        "repeats": rig.repeats,
        "flags": rig.flags,
        "seconds": seconds,
        "figures": [
            {"workload": name, **asdict(each), "verdict": each.verdict} for name, each in found
        ],
        "runs": [asdict(run) for run in rig.runs],
    }


@dataclass(frozen=True)
class Outcome:
    status: int
    record: Json


def run(arguments: argparse.Namespace, workloads: Workloads, tune_seconds: float = 0) -> Outcome:
    harness.ENGINE_DEFAULTS.clear()  # the daemon's own defaults are what is measured
    flags = dict(zip(arguments.flags[::2], arguments.flags[1::2], strict=True))
    found: list[tuple[str, Figure]] = []
    seconds: dict[str, float] = {}
    with tempfile.TemporaryDirectory(prefix="headrace-bench-", dir=arguments.folder) as folder:
        rig = Rig(
            folder=Path(folder).resolve(),
            disk=arguments.disk.resolve(),
            scale=arguments.scale,
            repeats=arguments.repeats,
            peers=not arguments.no_peers,
            probe=arguments.probe and arguments.probe.resolve(),
            flags={"--device": arguments.device, **flags},
            tune_seconds=tune_seconds,
        )
        for name in (each for each in workloads if each in arguments.only):
            start = time.monotonic()
            found += measure({name: workloads[name]}, rig)
            seconds[name] = time.monotonic() - start
            say(f"{name} took {seconds[name]:.0f} s")
            if arguments.json:  # now, so that a run that is cut short leaves what it has
                arguments.json.write_text(json.dumps(record_of(rig, found, seconds), indent=1))
        rig.clear()
    return Outcome(report(found), record_of(rig, found, seconds))


def main(program: str, description: str, workloads: Workloads) -> int:
    parser = make_parser(program, description, workloads)
    return run(parse_arguments(parser, workloads), workloads).status
