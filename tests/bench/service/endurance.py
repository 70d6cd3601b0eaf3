"""On the CPU back end: a long queue with many connections, and a long life."""

import resource
import time
from collections.abc import Iterator
from contextlib import ExitStack

from tests.bench.figures import Figure, error_figure, say
from tests.bench.rig import Rig
from tests.bench.service.load import CLIENTS, SmallJobs, from_clients, percentile
from tests.bench.service.processes import anonymous_mib, entries, pids_of
from tests.bench.service.small import status_seconds
from tests.e2e.harness import Client, Daemon, eventually

ELEMENTS = 1024
ROUNDS = 10
MOST_GROWTH_MIB = 8  # a leak of 100 bytes a job would pass it
DAYS_OF_WORK = {"compute": {"y": "sin(arange(10**15)).sum()"}, "outputs": {"y": "-"}}


def scrape_seconds(daemon: Daemon) -> float:
    began = time.monotonic()
    daemon.get("/metrics")
    return time.monotonic() - began


def crowd(outer: Rig) -> Iterator[Figure]:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    queued, connections, scrapes = (max(round(n * outer.scale), 4) for n in (10_000, 1000, 300))
    with (
        outer.apart(device="cpu", max_running_jobs="1") as rig,
        rig.daemon(None) as daemon,
        daemon.connect() as client,
        ExitStack() as stack,
    ):
        jobs = SmallJobs(rig.folder, ELEMENTS)
        blocker = client.call("submit", job=DAYS_OF_WORK)["id"]  # it keeps every core busy
        eventually(lambda: client.call("status", id=blocker)["tiles"])
        ids: list[str] = []
        for first in range(0, queued, 100):
            numbers = range(first, min(first + 100, queued))
            calls = [client.send("submit", job=jobs.job(number)) for number in numbers]
            ids += [client.result(call)["id"] for call in calls]

        others = [stack.enter_context(daemon.connect()) for _ in range(connections)]
        for other, job_id in zip(others, ids, strict=False):
            other.send("wait", id=job_id)
        asked = [status_seconds(others[at % connections], ids[at]) for at in range(queued)]
        scraped = [scrape_seconds(daemon) for _ in range(scrapes)]
        missing = queued - daemon.metrics()("headrace_jobs", state="queued")
        yield error_figure(f"of {queued} jobs, those not in the queue", abs(missing), 0)
        yield Figure("p99 of status, ms", percentile(asked, 99), at_most=50)
        yield Figure("p99 of a scrape, ms", percentile(scraped, 99), at_most=50)

        client.call("cancel", id=blocker)
        reports = (client.call("wait", id=job_id) for job_id in ids)
        wrong = sum(not jobs.is_right(at, False, report) for at, report in enumerate(reports))
        yield error_figure("wrong results", wrong, 0)


def months(outer: Rig) -> Iterator[Figure]:
    each_client = max(round(100_000 * outer.scale / ROUNDS / CLIENTS + 0.5), 1)
    rounds = ROUNDS if each_client > 1 else 3
    with outer.apart(device="cpu") as rig, rig.daemon(None) as daemon:
        jobs = SmallJobs(rig.folder, ELEMENTS)

        def send(client: Client, index: int) -> list[int]:
            numbers = range(index * each_client, (index + 1) * each_client)
            return [jobs.count_wrong(jobs.run(client, at, at % 4 == 0) for at in numbers)]

        wrong = 0
        uses = []
        for done in range(1, rounds + 1):
            wrong += sum(from_clients(daemon, send))
            time.sleep(0.2)  # for the connections to close
            use = {}
            for name, pid in pids_of(daemon).items():
                use[name, "MiB"] = anonymous_mib(pid)
                use[name, "descriptors"] = entries(pid, "fd")
                use[name, "threads"] = entries(pid, "task")
            parts = ", ".join(f"{name} {count:.4g} {unit}" for (name, unit), count in use.items())
            say(f"after {done * each_client * CLIENTS} jobs: {parts}")
            uses.append(use)

        yield Figure("jobs", rounds * each_client * CLIENTS)
        for name in pids_of(daemon):
            for unit, most in (("MiB", MOST_GROWTH_MIB), ("descriptors", 0)):
                growth = uses[-1][name, unit] - uses[1][name, unit]
                yield Figure(f"{name}'s growth after the first fifth, {unit}", growth, at_most=most)
        yield error_figure("wrong results", wrong, 0)
