"""Runs one job on several machines: Dask deals out its segments, and each node's daemon runs them.

The daemons plan, write and merge, on a file system that they share. Only the job, the numbers of
segments and the reports pass through Dask.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import glob
import itertools
import secrets
import time
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import distributed

from headrace._client import Client
from headrace._errors import Error, Json
from headrace._spec import JobSpec, wire_job
from headrace._values import values_of

__all__ = ["Result", "run"]

# Each task opens the files and syncs what it wrote, so there are only enough to even out the nodes.
_TASKS_FOR_EACH_NODE = 4
_RETRIES = 2
_FAULTS_OF_A_NODE = ("unavailable", "device")


@dataclass(frozen=True)
class Result:
    """`values` are the "-" outputs. `report` is a job's, with the totals of all the nodes."""

    values: Json
    report: Json


def _own_daemon() -> Client:
    return Client(reconnect=5)  # after that, the other nodes can do better


def run(
    client: distributed.Client,
    job: JobSpec,
    *,
    scratch: str | PathLike[str] | None = None,
    name: str | None = None,
    connect: Callable[[], Client] = _own_daemon,
) -> Result:
    """Runs a job on the daemons of the workers of `client`, and returns when it is published.

    Temporaries go in `scratch`, which all nodes must share: by default beside the first output
    file, or else the first input. Work with a `name` is kept if it fails or is interrupted, and
    goes on when it is run again. `connect` is called on a worker, and gives its daemon's client.
    """
    wire = wire_job(job)
    work: Json = {"work": name or secrets.token_hex(16), "job": wire}
    if folder := scratch or _default_scratch(wire):
        work["scratch"] = str(Path(folder).expanduser().absolute())
    cluster = _Cluster(client, connect, work)
    try:
        report = _run_passes(cluster)
    except BaseException as error:
        if name is None:
            cluster.abandon()
        if folder and isinstance(error, Error) and error.kind in ("denied", "output"):
            error.add_note(f"the temporaries go in {folder}; scratch= chooses another folder")
        raise
    try:
        cluster.call("discard", [{}])
    except Error as error:
        report["warnings"].append(f"temporary files may be left: {error}")
    for warning in report["warnings"]:
        warnings.warn(warning, RuntimeWarning, stacklevel=2)
    return Result(values_of(report), report)


def _run_passes(cluster: _Cluster) -> Json:
    began = time.monotonic()
    [(_, plan)] = cluster.call("prepare", [{}])
    resume = plan["resume"]
    reports = []
    for number, each in itertools.islice(enumerate(plan["passes"]), resume["pass"], None):
        done = set(resume["segments"] if number == resume["pass"] else ())
        left = [segment for segment in range(each["segments"]) if segment not in done]
        tasks = _TASKS_FOR_EACH_NODE * max(len(cluster.nodes()), 1) if each["divisible"] else 1
        batches = [{"pass": number, "segments": batch} for batch in _cut(left, tasks)]
        reports += cluster.call("run", batches)
        reports += cluster.call("finish", [{"pass": number}])
    return _total(plan, reports) | {"seconds": time.monotonic() - began}


def _cut(segments: list[int], most: int) -> list[list[int]]:
    """Into runs of neighbours, which lie together in the files."""
    ends = [len(segments) * part // most for part in range(most + 1)]
    return [segments[begin:end] for begin, end in itertools.pairwise(ends) if begin < end]


def _total(plan: Json, reports: Sequence[tuple[str, Json]]) -> Json:
    """The last call's report, with the figures of all."""
    calls = [report for _, report in reports]
    tiles = [each["tiles"] - each["resumed_tiles"] for each in calls]
    busy = itertools.compress(reports, tiles)
    last = calls[-1]
    return last | {
        "devices": sorted({f"{node}/{each['device']}" for node, each in busy}),
        "resumed_tiles": plan["resume"]["tiles"],
        "stages": {
            stage: {name: sum(each["stages"][stage][name] for each in calls) for name in figures}
            for stage, figures in last["stages"].items()
        },
        "transfer": dict(sum((Counter(each["transfer"]) for each in calls), Counter())),
        "overlap": None,
        "bottleneck": None,
        "peak_device_bytes": max(each["peak_device_bytes"] for each in calls),
        "peak_host_bytes": max(each["peak_host_bytes"] for each in calls),
        "warnings": list(dict.fromkeys(plan["warnings"] + last["warnings"])),
    }


def _default_scratch(job: Json) -> Path | None:
    """Only a job that writes no file needs to be told."""
    outputs, inputs = job.get("outputs"), job.get("inputs")
    if not isinstance(outputs, dict) or any(output != "-" for output in outputs.values()):
        return None
    first = next(iter(inputs.values()), None) if isinstance(inputs, dict) else None
    first = first.get("path") if isinstance(first, dict) else first
    first = first[0] if isinstance(first, list) and first else first
    if not isinstance(first, str):
        return Path.cwd()
    folders = Path(first.partition("::")[0]).parents
    return next((folder for folder in folders if glob.escape(str(folder)) == str(folder)), None)


class _NodeError(Exception):
    """With a Dask worker's address, and the Error that another node may not have."""


def _call_daemon(
    connect: Callable[[], Client], method: str, work: Json, params: Json
) -> tuple[str, Any]:
    """A task. It returns an Error that trying again would not mend, so that Dask does not."""
    node = distributed.get_worker().address
    try:
        with connect() as daemon:
            return node, daemon.call(method, work | params)
    except Error as error:
        error.add_note(f"in '{method}', on the Dask worker {node}")
        if error.kind in _FAULTS_OF_A_NODE:
            raise _NodeError(node, error) from None
        return node, error


async def _discard_here(connect: Callable[[], Client], work: Json) -> None:
    """Not a task, since those that it is to stop may have all the threads."""

    def discard() -> None:
        with contextlib.suppress(Error), connect() as daemon:
            daemon.call("discard", work)

    await asyncio.to_thread(discard)


class _Cluster:
    """The Dask workers, less those whose daemons have failed at this work."""

    def __init__(self, client: Any, connect: Callable[[], Client], work: Json) -> None:
        self._client = client
        self._connect = connect
        self._work = work
        self._failed: set[str] = set()

    def nodes(self) -> list[str]:
        return [node for node in self._client.nthreads() if node not in self._failed]

    def call(self, method: str, calls: Sequence[Json]) -> list[tuple[str, Json]]:
        """Makes them all, anywhere and in any order. Gives each one's node and result."""
        results = []
        pending = {self._submit(method, params): params for params in calls}
        try:
            completed = distributed.as_completed(pending, loop=self._client.loop)
            for future in completed:
                try:
                    node, result = future.result()
                except _NodeError as fault:
                    self._give_up_on(*fault.args)
                    again = self._submit(method, pending[future])
                    pending[again] = pending[future]
                    completed.add(again)
                    continue
                if isinstance(result, Error):
                    raise result
                results.append((node, result))
                del pending[future]
                future.release()  # or Dask would make the call again if its worker died
        finally:
            self._client.cancel(list(pending))
        return results

    def abandon(self) -> None:
        with contextlib.suppress(Exception):  # the cluster itself may be what has failed
            self._client.run(_discard_here, self._connect, self._work, on_error="ignore")

    def _submit(self, method: str, params: Json) -> Any:
        # Bound, because Dask would search a bare job for its own keys and tasks.
        task = functools.partial(_call_daemon, self._connect, method, self._work, params)
        return self._client.submit(
            task,
            key=f"headrace-{method}-{secrets.token_hex(16)}",
            retries=_RETRIES,
            workers=self.nodes() if self._failed else None,
            allow_other_workers=bool(self._failed),
        )

    def _give_up_on(self, node: str, error: Error) -> None:
        """Dask would go on choosing such a worker, which fails too quickly ever to look busy."""
        self._failed.add(node)
        if not self.nodes():
            raise error from None
