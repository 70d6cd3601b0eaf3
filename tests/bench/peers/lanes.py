"""How a careful CuPy user moves blocks: each thread takes a stream and a pinned buffer."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

import numpy as np

from tests.bench.data import CORES, Array


class Lane:
    """Its copies are on the current stream, which need not be its own."""

    def __init__(self, nbytes: int) -> None:
        import cupy
        import cupyx

        self.stream = cupy.cuda.Stream(non_blocking=True)
        self._pinned: Array = cupyx.empty_pinned(nbytes, np.uint8)

    def _buffer_like(self, array: Array) -> Array:
        size = math.prod(array.shape) * array.itemsize
        return self._pinned[:size].view(array.dtype).reshape(array.shape)

    def upload(self, source: Array) -> Any:
        import cupy

        buffer, block = self._buffer_like(source), cupy.empty(source.shape, source.dtype)
        np.copyto(buffer, source)
        block.set(buffer)
        cupy.cuda.get_current_stream().synchronize()
        return block

    def download(self, block: Any, target: Array) -> None:
        buffer = self._buffer_like(target)
        block.get(out=buffer)
        np.copyto(target, buffer)


class Lanes:
    """One for each core. Make them before the timing, as the daemon has its own."""

    def __init__(self, nbytes: int) -> None:
        self._idle: SimpleQueue[Lane] = SimpleQueue()
        for _ in range(CORES):
            self._idle.put(Lane(nbytes))

    @contextmanager
    def take(self) -> Iterator[Lane]:
        lane = self._idle.get()
        try:
            yield lane
        finally:
            self._idle.put(lane)


@contextmanager
def gpu_memory() -> Iterator[None]:
    """Gives back what CuPy has cached, so that the next daemon finds the device as the last did."""
    import cupy

    try:
        yield
    finally:
        cupy.get_default_memory_pool().free_all_blocks()
