"""The command line of the benchmarks that run whole jobs."""

import argparse
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

from tests.bench.figures import Figure, measure, report
from tests.bench.rig import Rig
from tests.e2e import harness

Workloads = Mapping[str, Callable[[Rig], Iterable[Figure]]]


def parse_arguments(program: str, description: str, workloads: Workloads) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=program, description=description)
    add = parser.add_argument
    add("--only", default=",".join(workloads), metavar="NAME[,NAME]", help="of %(default)s")
    add("--scale", type=float, default=1, help="multiplies the sizes of the files")
    add("--repeats", type=int, default=3, help="the median counts")
    add("--no-peers", action="store_true", help="time Headrace alone")
    add("--device", default="auto")
    add("--folder", type=Path, default=Path("/dev/shm"), help="where the data goes")
    add("--disk", type=Path, default=Path("/var/tmp"), help="where data that must be cold goes")
    add("--probe", type=Path, help="another ceiling probe; the higher ceiling counts")
    add("--json", type=Path, metavar="FILE", help="gets the figures and every job's report")
    add("flags", nargs="*", metavar="-- FLAG VALUE", help="for the daemon")
    arguments = parser.parse_args()

    arguments.only = arguments.only.split(",")
    if unknown := set(arguments.only) - set(workloads):
        parser.error(f"no workload is named {', '.join(unknown)}")
    if arguments.scale <= 0 or arguments.repeats < 1:
        parser.error("--scale and --repeats must be positive")
    if len(arguments.flags) % 2:
        parser.error("each flag for the daemon takes one value, after a space")
    if arguments.probe and not os.access(arguments.probe, os.X_OK):
        parser.error(f"{arguments.probe} is not a program")
    return arguments


def main(program: str, description: str, workloads: Workloads) -> int:
    arguments = parse_arguments(program, description, workloads)
    harness.ENGINE_DEFAULTS.clear()  # the daemon's own defaults are what is measured
    flags = dict(zip(arguments.flags[::2], arguments.flags[1::2], strict=True))
    with tempfile.TemporaryDirectory(prefix="headrace-bench-", dir=arguments.folder) as folder:
        rig = Rig(
            folder=Path(folder).resolve(),
            disk=arguments.disk.resolve(),
            scale=arguments.scale,
            repeats=arguments.repeats,
            peers=not arguments.no_peers,
            probe=arguments.probe and arguments.probe.resolve(),
            flags={"--device": arguments.device, **flags},
        )
        found = measure(
            {name: each for name, each in workloads.items() if name in arguments.only}, rig
        )

    if arguments.json:
        record = {
            "scale": rig.scale,
            "flags": rig.flags,
            "figures": [
                {"workload": name, **asdict(each), "verdict": each.verdict} for name, each in found
            ],
            "runs": [asdict(run) for run in rig.runs],
        }
        arguments.json.write_text(json.dumps(record, indent=1))
    return report(found)
