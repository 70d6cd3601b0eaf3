"""Measures a daemon against the host's ceilings and its peers: python -m tests.bench

Exits with 1 if a result is wrong or a job fails. A missed speed shows only in the table.
"""

import json
import signal
import sys
from argparse import ArgumentParser
from pathlib import Path

from tests.bench import command
from tests.bench.jobs.add import add
from tests.bench.jobs.filters import gaussian, median
from tests.bench.jobs.knn import knn
from tests.bench.jobs.products import product, product64, small_products
from tests.bench.jobs.solve import solve
from tests.bench.jobs.statistics import overlap, statistics
from tests.bench.publish import PAGE, publish
from tests.e2e.harness import Json

# In the order of running, in which neighbours share their files.
WORKLOADS = {
    workload.__name__: workload
    for workload in (
        *(statistics, overlap),
        *(add, product, small_products),
        product64,
        *(gaussian, median),
        solve,
        knn,
    )
}


def read_record(parser: ArgumentParser, path: Path) -> Json:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {path}: {error}")
    if not isinstance(record, dict) or not {"host", "figures", "runs"} <= record.keys():
        parser.error(f"{path} was not written by --json")
    return record


def main() -> int:
    parser = command.make_parser("python -m tests.bench", __doc__, WORKLOADS)
    option = parser.add_argument
    option(
        "--tune", type=float, default=10, metavar="SECONDS", help="for each job; 0 leaves it out"
    )
    option("--docs", type=Path, metavar="DIR", help=f"rewrite these workloads' rows in its {PAGE}")
    option(
        "--from",
        dest="saved",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="measure nothing, and give --docs what --json saved",
    )
    arguments = command.parse_arguments(parser, WORKLOADS)
    if arguments.tune < 0:
        parser.error("--tune cannot be negative")
    if arguments.saved and not arguments.docs:
        parser.error("--from needs --docs")
    if arguments.docs and not (arguments.docs / PAGE).is_file():
        parser.error(f"{arguments.docs} has no {PAGE}")

    if arguments.saved:
        status, records = 0, [read_record(parser, path) for path in arguments.saved]
    else:
        outcome = command.run(arguments, WORKLOADS, arguments.tune)
        status, records = outcome.status, [outcome.record]
    if arguments.docs:
        names = [name for name in WORKLOADS if name in arguments.only]
        status |= not publish(arguments.docs, records, names, list(WORKLOADS))
    return status


if __name__ == "__main__":
    # Ends as Ctrl-C does, which stops the daemon and deletes the data.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main())
