"""Times the worked examples beside plain CuPy: python -m tests.bench.examples

Prints the table of docs/examples/README.md. Exits with 1 if the results differ or a job fails.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from tests.bench.data import remove
from tests.bench.examples.common import Library
from tests.bench.examples.trials import EXAMPLES, compare, generate, run_job
from tests.bench.figures import GIB, Figure, measure, report, say, stage_table, table

SMALL_GIB = 0.01
HEADER = ("example", "passes", "bottleneck", "Headrace, s", "CuPy, s", "on a share of", "ratio")


class Session:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.gib, self.share, self.folder = arguments.gib, arguments.share, folder
        self.library = Library("numpy" if arguments.device == "cpu" else "cupy")
        budget = arguments.device_memory or str(int(self.gib * GIB / 4))
        self.flags = ["--device", arguments.device, "--device-memory", budget]
        self.rows: list[tuple[object, ...]] = []

    def time(self, name: str) -> Iterator[Figure]:
        earlier = list(self.folder.iterdir())
        small, large = self.folder / f"{name}-small", self.folder / name
        with ThreadPoolExecutor() as pool:
            chores = [pool.submit(remove, folder) for folder in earlier]
            chores.append(pool.submit(generate, name, large, self.gib))
            # Meanwhile both sides compile their kernels, and all of their results are compared.
            generate(name, small, min(SMALL_GIB, self.gib))
            whole = compare(name, small, run_job(name, small, self.flags), self.library, 1)
            say(f"{name}: warmed up")
            for chore in chores:
                chore.result()
        yield from (replace(each, name=f"small: {each.name}") for each in whole.errors)

        say(f"{name}: generated {self.gib} GiB")
        ours = run_job(name, large, self.flags)
        say(f"{name}:\n{stage_table(ours)}")
        share = self.share or EXAMPLES[name].share
        # CuPy compiles again for other shapes, which scaling its time would multiply.
        theirs = compare(name, large, ours, self.library, share, runs=2)
        yield from theirs.errors
        seconds, scaled = ours["seconds"], theirs.peer_seconds / share
        cells = (f"{seconds:.2f}", f"{scaled:.1f}", f"1/{1 / share:g}", f"{scaled / seconds:.1f}")
        self.rows.append((name, ours["passes"], ours["bottleneck"], *cells))
        say(f"{name}: {self.rows[-1]}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.bench.examples", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=EXAMPLES, default=list(EXAMPLES), metavar="NAME")
    add("--gib", type=float, default=16, help="of data for each example")
    add("--share", type=float, help="of the data that the peer takes [1/8 or 1/16]")
    add("--device", default="cuda", help="with cpu, NumPy and SciPy stand in for CuPy")
    add("--device-memory", metavar="SIZE", help="[a quarter of the data]")
    add("--folder", type=Path, default=Path("/dev/shm"), help="where the data goes")
    arguments = parser.parse_args()
    if arguments.gib <= 0 or not (arguments.share is None or 0 < arguments.share <= 1):
        parser.error("--gib must be positive, and --share above 0 and at most 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="headrace-bench-", dir=arguments.folder) as folder:
        session = Session(arguments, Path(folder).resolve())
        found = measure(
            {name: lambda _, name=name: session.time(name) for name in arguments.only}, None
        )
    status = report(found)
    print(f"\n{table(HEADER, session.rows)}")
    return status


if __name__ == "__main__":
    sys.exit(main())
