"""Writing a large file to the disk, and reducing it once it is cold."""

import itertools
import mmap
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import harmonic_mean

import numpy as np

from tests.bench.data import in_blocks
from tests.bench.figures import GIB, Figure, error_figure, say
from tests.bench.rig import Rig, Run, Server
from tests.e2e.harness import Json

MIB = 1 << 20
COLUMNS = 1 << 18
DIRECT_READS = ((4, 16 * MIB), (16, 4 * MIB), (32, MIB))  # threads, and the bytes of one call


def system_memory() -> dict[str, int]:
    """The whole machine's, so nothing else should be running."""
    lines = (line.split() for line in Path("/proc/meminfo").read_text().splitlines())
    found = {words[0]: int(words[1]) * 1024 for words in lines}
    return {"dirty": found["Dirty:"] + found["Writeback:"], "cached": found["Cached:"]}


def watched(server: Server, title: str, job: Json) -> tuple[Run, dict[str, float]]:
    """Runs the job once, and gives the greatest growth of each kind of memory, in GiB."""
    samples = [system_memory()]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(server.time, title, job, 1)
        while not running.done():
            time.sleep(0.02)
            samples.append(system_memory())
    growth = {
        kind: (max(each[kind] for each in samples) - first) / GIB
        for kind, first in samples[0].items()
    }
    return running.result(), growth


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def direct_rate(path: Path, start: int, length: int, threads: int, call: int) -> float:
    """In GB/s, with O_DIRECT into huge pages, which allow the longest requests."""
    offsets = iter(range(start - start % MIB, start + length, call))
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECT)

    def read(_: slice) -> int:
        with mmap.mmap(-1, call, flags=mmap.MAP_PRIVATE) as aligned:
            aligned.madvise(mmap.MADV_HUGEPAGE)
            return sum(os.preadv(descriptor, [aligned], offset) for offset in offsets)

    try:
        began = time.perf_counter()
        return sum(in_blocks(read, threads, 1, threads)) / (time.perf_counter() - began) / 1e9
    finally:
        os.close(descriptor)


def against_direct_reads(
    server: Server, path: Path, rows: int, ways: Sequence[tuple[int, int]]
) -> Iterator[tuple[float, float]]:
    """Our rate and theirs, for each way.

    A virtual disk's rate drifts, so the two take turns, and each goes first equally often.
    """
    count = max(rows // (2 * len(ways)), 1)
    length = count * COLUMNS * 4
    firsts = itertools.cycle(range(0, rows - count + 1, count))

    def ours(first: int) -> float:
        sum_of_part = {"y": f"sum(x[{first}:{first + count}])"}
        job: Json = {"inputs": {"x": path}, "compute": sum_of_part, "outputs": {"y": "-"}}
        evict(path)
        return length / server.time("a cold part", job, 1).seconds / 1e9

    def direct(first: int, way: tuple[int, int]) -> float:
        return direct_rate(path, first * COLUMNS * 4, length, *way)

    for way in ways:
        a, b = next(firsts), next(firsts)
        rates = [ours(a), direct(a, way), direct(b, way), ours(b)]
        say(f"ours, direct reads of {way} twice, and ours: {rates} GB/s")
        yield harmonic_mean(rates[::3]), harmonic_mean(rates[1:3])


def shares_of_direct_rates(server: Server, path: Path, rows: int) -> Iterator[Figure]:
    pairs = list(against_direct_reads(server, path, rows, DIRECT_READS))
    for (threads, _), (ours, direct) in zip(DIRECT_READS, pairs, strict=True):
        yield Figure(f"GB/s of direct reads on {threads} threads", direct)
        yield Figure(f"share of that, on {threads}", ours / direct, at_least=0.9)

    # A file that is small beside memory is read into the cache instead.
    modest, rows = path.with_name("modest.npy"), max(rows // 4, 2)
    part: Json = {"inputs": {"x": path}, "compute": {"y": f"x[:{rows}]"}, "outputs": {"y": modest}}
    server.time("writing a quarter", part, 1)
    ((ours, direct),) = against_direct_reads(server, modest, rows, DIRECT_READS[:1])
    yield Figure("share for a file that stays cached", ours / direct, at_least=0.9)


def disk(outer: Rig) -> Iterator[Figure]:
    with outer.apart(outer.disk) as rig, rig.serve() as server:
        a, b, x = (rig.folder / f"{name}.npy" for name in "abx")
        write: Json = {"inputs": {"a": a, "b": b}, "compute": {"x": "a + b"}, "outputs": {"x": x}}
        reduce: Json = {"inputs": {"x": x}, "compute": {"y": "sum(x)"}, "outputs": {"y": "-"}}
        random = np.random.default_rng(0)
        rows = max(rig.elements(16) // COLUMNS, 2)
        column = random.integers(1 << 19, size=(rows, 1), dtype=np.int32)
        row = random.integers(1 << 19, size=COLUMNS, dtype=np.int32)
        np.save(a, column[:2])
        np.save(b, row)
        server.warm(write)
        server.warm(reduce)

        np.save(a, column)
        run, growth = watched(server, "writing", write)
        size = x.stat().st_size
        yield Figure("GiB in the file", size / GIB)
        yield Figure("GB/s written and synced", size / run.seconds / 1e9)
        yield Figure("dirty pages at their peak, GiB", growth["dirty"], at_most=4)
        yield Figure("growth of the cache while writing, GiB", growth["cached"])

        evict(x)
        run, growth = watched(server, "a cold sum", reduce)
        exact = int(column.sum()) * COLUMNS + int(row.sum()) * rows
        yield error_figure("error of the sum", abs(run.report["values"]["y"] - exact), 0)
        rate = size / run.seconds / 1e9
        yield Figure("GB/s read cold", rate)
        yield Figure("growth of the cache while reading, GiB", growth["cached"])

        if rig.peers:
            yield from shares_of_direct_rates(server, x, rows)
