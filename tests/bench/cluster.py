"""What it costs to spread a job: Dask workers with a daemon each, all on this machine and device.

python -m tests.bench.cluster [--gib 2] [--nodes 3]
"""

import argparse
import contextlib
import filecmp
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import distributed
import numpy as np

import headrace
import headrace.dask
from tests.e2e.harness import Daemon, Json

COLUMNS = 4096


def make_input(path: Path, gib: float) -> None:
    rows = int(gib * 2**30) // (4 * COLUMNS)
    array = np.lib.format.open_memmap(path, "w+", np.float32, (rows, COLUMNS))
    np.random.default_rng(0).random(out=array, dtype=np.float32)


def median_seconds(action: Callable[[], object], output: Path) -> float:
    """Of three runs, after one that compiles the kernels."""
    times = []
    for _ in range(4):
        output.unlink(missing_ok=True)
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def measure(folder: Path, daemons: list[Daemon], dask: distributed.Client) -> None:
    def job(output: Path) -> Json:
        compute = {"y": "(x - mean(x)) / std(x)"}
        return {"inputs": {"x": folder / "x.npy"}, "compute": compute, "outputs": {"y": output}}

    one, many, none = folder / "one.npy", folder / "many.npy", folder / "none.npy"
    first = headrace.Client(daemons[0].address, daemons[0].token)
    alone = median_seconds(lambda: first.submit(job(one)).wait(), one)
    spread = median_seconds(partial(headrace.dask.run, dask, job(many)), many)
    print(f"one daemon: {alone:.2f} s; {len(daemons)} through Dask: {spread:.2f} s")
    print(f"the same bytes: {filecmp.cmp(one, many, shallow=False)}")

    work = {"work": "bench", "job": job(none)}
    first.call("prepare", work)
    segments = iter(range(4))
    call = median_seconds(
        lambda: first.call("run", work | {"pass": 0, "segments": [next(segments)]}), none
    )
    print(f"a call that runs one segment: {call * 1000:.0f} ms")
    first.call("discard", work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gib", type=float, default=2)
    parser.add_argument("--nodes", type=int, default=3)
    parser.add_argument("--folder", type=Path, default=Path("/dev/shm"))
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=options.folder)))
        make_input(folder / "x.npy", options.gib)
        cluster = distributed.LocalCluster(
            n_workers=options.nodes, threads_per_worker=2, dashboard_address=None
        )
        dask = stack.enter_context(distributed.Client(stack.enter_context(cluster)))
        daemons = []
        for worker in dask.nthreads():
            home = Path(tempfile.mkdtemp(dir=folder))
            budgets = ("--device-memory", "1GiB", "--host-memory", "1GiB")
            daemon = stack.enter_context(Daemon(home, *budgets, roots=[folder]))
            env = {"HEADRACE_SERVER": daemon.address, "HEADRACE_TOKEN": daemon.token}
            dask.run(lambda env: os.environ.update(env), env, workers=[worker])
            daemons.append(daemon)
        measure(folder, daemons, dask)


if __name__ == "__main__":
    main()
