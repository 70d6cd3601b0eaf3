"""Measures a daemon against the host's ceilings and its peers: python -m tests.bench

Exits with 1 if a result is wrong or a job fails. A missed speed shows only in the table.
"""

import sys

from tests.bench.command import main
from tests.bench.workloads import WORKLOADS

if __name__ == "__main__":
    sys.exit(main("python -m tests.bench", __doc__, WORKLOADS))
