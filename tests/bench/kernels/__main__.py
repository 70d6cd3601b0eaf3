"""Measures kernels against the libraries: python -m tests.bench.kernels

Each module of this folder lists its workloads in ON_GPU and ON_CPU. On the CPU, the peers get one
thread; run it under taskset to hold Headrace to one core too.

Exits with 1 if a result is wrong. A missed speed shows only in the table.
"""

import argparse
import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

from tests.bench.figures import measure, report
from tests.bench.kernels.timing import Bench, Workload, keep_peers_to_one_thread


def workloads(device: str) -> dict[str, Workload]:
    names = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = [importlib.import_module(f"{__package__}.{name}") for name in names if name[0] != "_"]
    listing = "ON_CPU" if device == "cpu" else "ON_GPU"
    return {each.__name__: each for module in modules for each in getattr(module, listing, ())}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.bench.kernels", description=__doc__)
    add = parser.add_argument
    add("--device", default="cuda")
    add("--only", metavar="NAME[,NAME]")
    add("--scale", type=float, default=1, help="multiplies the sizes of the data")
    add("--repeats", type=int, default=5, help="the median counts")
    add("--folder", type=Path, default=Path("/dev/shm"), help="where the data goes")
    arguments = parser.parse_args()

    known = workloads(arguments.device)
    names = arguments.only.split(",") if arguments.only else list(known)
    if unknown := set(names) - set(known):
        parser.error(f"no workload is named {', '.join(unknown)}; there are {', '.join(known)}")
    if arguments.device == "cpu":
        keep_peers_to_one_thread()
    with tempfile.TemporaryDirectory(prefix="headrace-bench-", dir=arguments.folder) as folder:
        bench = Bench(arguments.device, Path(folder).resolve(), arguments.scale, arguments.repeats)
        return report(measure({name: known[name] for name in names}, bench))


if __name__ == "__main__":
    sys.exit(main())
