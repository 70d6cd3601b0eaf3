"""What the workloads share: data, daemons, timing and ceilings."""

import math
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from numpy.random import Generator

from tests.bench import data
from tests.bench.figures import GIB, Figure, say, stage_table
from tests.bench.memory import Watcher, device_bytes_used
from tests.e2e.harness import BIN, Client, Daemon, Json

MINIMAL_DEVICE_MEMORY = 64 << 20


@dataclass(frozen=True)
class Run:
    title: str
    seconds: float  # on the client's clock, from submit to the answer
    report: Json

    def busy(self, stage: str) -> float:
        return float(self.report["stages"][stage]["busy_seconds"])

    def value(self, name: str) -> float:
        return float(self.report["values"][name])


@dataclass
class Rig:
    folder: Path
    disk: Path
    scale: float
    repeats: int
    peers: bool
    probe: Path | None
    flags: dict[str, str]
    tune_seconds: float = 0
    runs: list[Run] = field(default_factory=list)
    _statistics: dict[Path, dict[str, float]] = field(default_factory=dict)

    def elements(self, gib: int) -> int:
        """How many float32 fill that size, once it is scaled."""
        return max(1, int(gib * GIB * self.scale) // 4)

    def file(self, name: str, *shape: int) -> Path:
        """Random float32, of known statistics, which stay until `clear`."""
        path = self.folder / f"{name}.npy"
        if path not in self._statistics:
            say(f"generating {path.name}, {4 * math.prod(shape) / GIB:.3g} GiB")
            self._statistics[path] = data.generate(path, shape, int.from_bytes(name.encode()))
        return path

    def file_of(
        self,
        name: str,
        shape: tuple[int, ...],
        dtype: str,
        make: Callable[[data.Array, Generator], None],
        item: int = 1,
    ) -> Path:
        """As `file`, but of what `data.randomise` makes."""
        path = self.folder / f"{name}.npy"
        if path not in self._statistics:
            file = data.Npy.new(path, shape, dtype)
            say(f"generating {path.name}, {file.nbytes / GIB:.3g} GiB")
            data.randomise(file, int.from_bytes(name.encode()), make, item)
            self._statistics[path] = {}
        return path

    def statistics(self, path: Path) -> dict[str, float]:
        return self._statistics[path]

    def clear(self, but: str | None = None) -> None:
        """Removes all arrays, but for those whose names begin so."""
        arrays = [*self.folder.glob("*.npy"), *self.folder.glob("*.zarr")]
        doomed = [path for path in arrays if not (but and path.name.startswith(but))]
        for path in doomed:
            self._statistics.pop(path, None)
        with ThreadPoolExecutor(data.CORES) as pool:
            list(pool.map(data.remove, doomed))

    def probed(self, ours: str, theirs: str | None = None) -> list[tuple[str, float]]:
        """Each way that the probes try in these modes, with its GB/s. Empty without a GPU."""
        rates = []
        for program, mode in ((BIN / "headrace-ceilings", ours), (self.probe, theirs)):
            if self.flags["--device"] == "cpu" or not (program and mode and program.exists()):
                continue
            command = [str(program), mode, str(self.folder), str(math.ceil(8 * self.scale))]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            say(f"{' '.join(command)}\n{done.stdout}{done.stderr}")
            if done.returncode == 0:
                lines = (line.rpartition(":") for line in done.stdout.splitlines())
                rates += [(way, float(rate)) for way, _, rate in lines]
        return rates

    @contextmanager
    def apart(self, parent: Path | None = None, **flags: str) -> Iterator["Rig"]:
        """The same rig in a new folder, which is removed afterwards. `flags` are the daemon's."""
        folder = Path(tempfile.mkdtemp(prefix="headrace-bench-", dir=parent or self.folder))
        added = {f"--{name.replace('_', '-')}": value for name, value in flags.items()}
        try:
            yield replace(self, folder=folder, flags=self.flags | added, _statistics={})
        finally:
            data.remove(folder)

    def engine_flags(self, device_memory: int | None) -> list[str]:
        flags = self.flags | ({"--device-memory": str(device_memory)} if device_memory else {})
        return [word for pair in flags.items() for word in pair]

    def daemon(self, device_memory: int | None) -> Daemon:
        return Daemon(self.folder, *self.engine_flags(device_memory))

    @contextmanager
    def serve(self, device_memory: int | None = None) -> Iterator["Server"]:
        """A fresh daemon, so that its peaks are those of one workload."""
        with (
            self.daemon(device_memory) as daemon,
            daemon.connect() as client,
            Watcher(daemon.worker_pid, daemon.device, self.folder) as watcher,
        ):
            yield Server(self, daemon, client, watcher)


def ceiling_of(rates: list[tuple[str, float]], label: str = "") -> float | None:
    """The best of the ways that have `label` in their names."""
    return max((rate for way, rate in rates if label in way), default=None)


def complete(client: Client, job: Json, title: str = "") -> Run:
    for output in job["outputs"].values():
        path = output["path"] if isinstance(output, dict) else output
        if isinstance(path, Path):
            data.remove(path)
    start = time.perf_counter()
    report = client.run(job)
    seconds = time.perf_counter() - start
    if report["state"] != "succeeded":
        raise RuntimeError(f"the job {report['state']}: {report['error']}")
    return Run(title, seconds, report)


def set_aside(job: Json) -> Json:
    """The same job under other outputs' names, so that it replaces no result."""
    outputs = {
        name: each if each == "-" else each | {"path": each["path"].with_stem(f"aside_{name}")}
        for name, each in job["outputs"].items()
    }
    return job | {"outputs": outputs}


class Server:
    def __init__(self, rig: Rig, daemon: Daemon, client: Client, watcher: Watcher) -> None:
        self.device = daemon.device
        self._rig, self._client, self._watcher = rig, client, watcher
        self._warm_ups: list[Json] = []
        metrics = daemon.metrics()
        self._device_budget = metrics("headrace_memory_budget_bytes", pool="device")
        self._host_budget = metrics("headrace_memory_budget_bytes", pool="host")

    def warm(self, small_job: Json) -> Run:
        """Has the kernels compiled and loaded."""
        self._warm_ups.append(small_job)
        return complete(self._client, small_job)

    def time(self, title: str, job: Json, repeats: int | None = None) -> Run:
        """The median of the repeats, or the slower of the middle two."""
        runs = [complete(self._client, job, title) for _ in range(repeats or self._rig.repeats)]
        return self._median(runs)

    def time_in_turns(self, jobs: dict[str, Json], repeats: int) -> list[Run]:
        """A median for each title. Whatever drifts meanwhile affects all alike."""
        rounds = [
            [complete(self._client, job, title) for title, job in jobs.items()]
            for _ in range(repeats)
        ]
        return [self._median(list(runs)) for runs in zip(*rounds, strict=True)]

    def _median(self, runs: list[Run]) -> Run:
        self._rig.runs += runs
        median = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
        times = ", ".join(f"{run.seconds:.3f}" for run in runs)
        say(f"{median.title} on {self.device}: {times} s\n{stage_table(median.report)}\n")
        return median

    def host_bytes(self) -> int:
        """The worker's anonymous and pinned memory, at its peak so far."""
        self._watcher.sample()
        return self._watcher.host_parts.total()

    def device_bytes(self) -> int | None:
        """What the driver has given out, at its peak so far."""
        self._watcher.sample()
        return self._watcher.device_bytes

    def memory_figures(self) -> Iterator[Figure]:
        """Call it once the daemon has stopped."""
        parts = self._watcher.host_parts
        say("host MiB: " + ", ".join(f"{name} {size >> 20}" for name, size in parts.items()))
        limit = self._host_budget / GIB + 1
        yield Figure("anonymous and pinned memory, GiB", parts.total() / GIB, at_most=limit)
        used = self._device_gib_less_context()
        yield Figure("device memory less the context, GiB", used, at_most=self._device_budget / GIB)

    def _device_gib_less_context(self) -> float | None:
        peak = self._watcher.device_bytes
        if peak is None:
            return None
        with self._rig.daemon(MINIMAL_DEVICE_MEMORY) as daemon, daemon.connect() as client:
            for job in self._warm_ups:
                complete(client, set_aside(job))
            context = device_bytes_used(self.device) or 0
        say(f"device MiB: {peak >> 20} at the peak, {context >> 20} with a minimal budget")
        return (peak - context) / GIB
