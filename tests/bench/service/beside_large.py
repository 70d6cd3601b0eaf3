"""Small jobs of high priority while a large one runs, and the cancelling of that."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

from tests.bench.figures import Figure, error_figure, say
from tests.bench.rig import Rig, complete
from tests.bench.service.load import Sample, SmallJobs, percentile
from tests.e2e.harness import Client, Json

# One keeps the threads, buffers and copy streams full, and two the device, with unlike kernels.
LARGE = {"map": "float64(x) * 2", "filter": "median_filter(x, 11)", "product": "x @ x"}


def large_job(kind: str, x: Path) -> Json:
    file = {"y": x.with_name("y.npy")} if kind == "map" else {}
    return {
        "inputs": {"x": x},
        "compute": {"y": LARGE[kind], "total": "y.sum()"},
        "outputs": {"total": "-", **file},
    }


def is_running(client: Client, job_id: str) -> bool:
    return client.call("status", id=job_id)["state"] in ("queued", "running")


def start(client: Client, job: Json) -> str:
    if "y" in job["outputs"]:
        job["outputs"]["y"].unlink(missing_ok=True)
    job_id: str = client.call("submit", job=job)["id"]
    return job_id


def small_jobs_during(client: Client, jobs: SmallJobs, job_id: str) -> list[Sample]:
    samples: list[Sample] = []
    while is_running(client, job_id):
        number = len(samples) + 1
        samples.append(jobs.run(client, number, to_file=number % 2 == 0, priority="high"))
        time.sleep(0.01)
    return samples


def cancel_seconds(client: Client, job: Json, after_seconds: float) -> float | None:
    """Until the job has ended and its files are gone. None if it was over too soon."""
    job_id = start(client, job)
    time.sleep(after_seconds)
    if not is_running(client, job_id):
        return None
    began = time.monotonic()
    client.call("cancel", id=job_id)
    state = client.call("wait", id=job_id)["state"]
    return time.monotonic() - began if state == "cancelled" else None


def beside(outer: Rig) -> Iterator[Figure]:
    with outer.apart() as rig, rig.daemon(None) as daemon, daemon.connect() as client:
        side = math.isqrt(rig.elements(4))
        x = rig.file("x", side, side)
        jobs = SmallJobs(rig.folder)
        wrong = jobs.count_wrong(jobs.run(client, 1, to_file) for to_file in (False, True))
        for kind in LARGE:
            job = large_job(kind, x)
            alone = complete(client, job).report
            job_id = start(client, job)
            samples = small_jobs_during(client, jobs, job_id)
            shared = client.call("wait", id=job_id)
            wrong += jobs.count_wrong(samples) + (shared["values"] != alone["values"])
            say(
                f"the {kind}, of {alone['tiles']} tiles, took {alone['seconds']:.2f} s with its "
                f"compiling, and {shared['seconds']:.2f} s beside {len(samples)} small jobs"
            )
            seconds = [each.seconds for each in samples]
            yield Figure(f"median small job beside a {kind}, ms", percentile(seconds, 50))
            slowest = percentile(seconds, 100)
            yield Figure(f"slowest small job beside a {kind}, ms", slowest, at_most=200)
            cancelled = cancel_seconds(client, job, shared["seconds"] / 4)
            yield Figure(f"cancelling a {kind}, s", cancelled, at_most=1)
        yield error_figure("wrong results", wrong, 0)
