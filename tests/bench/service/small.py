"""Jobs of 1 MiB, from many clients and from one."""

import itertools
import time
from collections.abc import Iterator, Sequence

from tests.bench.figures import Figure, error_figure, say, table
from tests.bench.rig import Rig
from tests.bench.service.load import CLIENTS, Sample, SmallJobs, from_clients, percentile
from tests.bench.service.processes import cpu_table, cpu_ticks
from tests.e2e.harness import Client, Daemon

SECONDS = 3
KINDS = {"to files": True, "to values": False}


def breakdown(samples: Sequence[Sample]) -> str:
    parts = {
        "submit": [each.submitted - each.began for each in samples],
        "wait": [each.ended - each.submitted for each in samples],
        "in the worker": [each.report["seconds"] for each in samples],
    }
    for stage in samples[0].report["stages"]:
        parts[stage] = [each.report["stages"][stage]["busy_seconds"] for each in samples]
    rows = [(name, percentile(part, 50), percentile(part, 99)) for name, part in parts.items()]
    return table(("part", "median ms", "p99 ms"), rows)


def flood(daemon: Daemon, jobs: SmallJobs, to_file: bool, seconds: float) -> list[Sample]:
    def send(client: Client, index: int) -> list[Sample]:
        numbers = itertools.count(index + 1, CLIENTS)
        samples = [jobs.run(client, next(numbers), to_file)]
        while samples[-1].ended < samples[0].began + seconds:
            samples.append(jobs.run(client, next(numbers), to_file))
        return samples

    return from_clients(daemon, send)


def status_seconds(client: Client, job_id: str) -> float:
    began = time.monotonic()
    client.call("status", id=job_id)
    return time.monotonic() - began


def status_rate(daemon: Daemon, job_id: str, seconds: float) -> float:
    """A job takes two calls, so half of this is the most that these clients could show."""

    def ask(client: Client, _: int) -> list[float]:
        times = [time.monotonic()]
        while times[-1] <= times[0] + seconds:
            client.call("status", id=job_id)
            times.append(time.monotonic())
        return times

    times = from_clients(daemon, ask)
    return (len(times) - CLIENTS) / (max(times) - min(times))


def many(outer: Rig) -> Iterator[Figure]:
    with outer.apart() as rig, rig.daemon(None) as daemon, daemon.connect() as client:
        jobs = SmallJobs(rig.folder)
        for kind, to_file in KINDS.items():
            warm = jobs.run(client, 1, to_file)
            wrong = jobs.count_wrong([warm])
            before = cpu_ticks(daemon)
            samples = flood(daemon, jobs, to_file, SECONDS * rig.scale)
            used = cpu_table(cpu_ticks(daemon) - before, len(samples))
            say(f"{len(samples)} jobs {kind} on {daemon.device}\n{breakdown(samples)}\n{used}")
            span = max(each.ended for each in samples) - min(each.began for each in samples)
            yield Figure(f"jobs a second, {kind}", len(samples) / span, at_least=1000)
            yield error_figure(f"wrong results, {kind}", wrong + jobs.count_wrong(samples), 0)
        ceiling = status_rate(daemon, warm.report["id"], rig.scale) / 2
        yield Figure("ceiling: pairs of status calls a second", ceiling)


def lone(outer: Rig) -> Iterator[Figure]:
    with outer.apart() as rig, rig.daemon(None) as daemon, daemon.connect() as client:
        jobs = SmallJobs(rig.folder)
        for kind, to_file in KINDS.items():
            samples = []
            for number in range(1, 3 + round(100 * rig.scale)):
                time.sleep(0.01)  # so that the last job's tidying is over, and the cores are idle
                samples.append(jobs.run(client, number, to_file))
            timed = samples[1:]  # the first compiles
            say(f"lone jobs {kind} on {daemon.device}\n{breakdown(timed)}")
            median = percentile([each.seconds for each in timed], 50)
            yield Figure(f"median from submit to result, {kind}, ms", median, at_most=10)
            yield error_figure(f"wrong results, {kind}", jobs.count_wrong(samples), 0)
        floor = [2 * status_seconds(client, samples[0].report["id"]) for _ in range(100)]
        yield Figure("floor: a pair of status calls, ms", percentile(floor, 50))
