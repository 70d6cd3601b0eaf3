"""Measures file formats and the disk against their peers: python -m tests.bench.formats

Exits with 1 if a result is wrong or a job fails. A missed speed shows only in the table.
"""

import sys

from tests.bench.command import main
from tests.bench.formats.cold_disk import disk
from tests.bench.formats.compressed import hdf5, zarr
from tests.bench.formats.many_files import chunks, slices

WORKLOADS = {workload.__name__: workload for workload in (zarr, hdf5, disk, chunks, slices)}

if __name__ == "__main__":
    sys.exit(main("python -m tests.bench.formats", __doc__, WORKLOADS))
