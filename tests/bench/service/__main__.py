"""Measures the daemon under many jobs and many clients: python -m tests.bench.service

Exits with 1 if a result is wrong or a job fails. A missed speed shows only in the table.
"""

import sys

from tests.bench.command import main
from tests.bench.service.beside_large import beside
from tests.bench.service.endurance import crowd, months
from tests.bench.service.small import lone, many

WORKLOADS = {workload.__name__: workload for workload in (many, lone, beside, crowd, months)}

if __name__ == "__main__":
    sys.exit(main("python -m tests.bench.service", __doc__, WORKLOADS))
