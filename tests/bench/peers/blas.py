"""cuBLAS with its matrices on the device, and cuBLASXt with them in pinned memory."""

import ctypes
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from tests.bench.data import Array, Npy, in_blocks
from tests.bench.figures import say
from tests.bench.peers.lanes import gpu_memory

SIDE_ON_DEVICE = 16_384
XT_BLOCKS = (16_384, 12_288, 8192, 4096, 2048)


def tflops_on_device(a: Npy) -> float:
    """Of a corner of the matrix with itself. CuPy uses no TF32 unless it is asked to."""
    import cupy

    def seconds(x: Any) -> float:
        start = time.perf_counter()
        x @ x
        cupy.cuda.get_current_stream().synchronize()
        return time.perf_counter() - start

    def median_seconds(x: Any) -> float:
        return statistics.median([seconds(x) for _ in range(4)][1:])

    n = min(SIDE_ON_DEVICE, a.shape[0])
    with gpu_memory():
        return 2e-12 * n**3 / median_seconds(cupy.asarray(_copied(a, n)))


def _copied(source: Npy, n: int, target: Array | None = None) -> Array:
    """The first n rows and columns, by all cores."""
    copy = np.empty((n, n), source.dtype) if target is None else target
    in_blocks(lambda rows: np.copyto(copy[rows], source.map()[:n, :n][rows]), n, 256)
    return copy


def in_memory(a: Npy, b: Npy) -> Array:
    """Both, and room for their product. NumPy asks for huge pages, which are quick to pin."""
    n = a.shape[0]
    matrices = np.empty((3, n, n), a.dtype)
    _copied(a, n, matrices[0])
    _copied(b, n, matrices[1])
    in_blocks(lambda rows: matrices[2, rows].fill(0), n, 256)
    return matrices


def _check(status: int) -> None:
    if status:
        raise RuntimeError(f"cuBLASXt gave status {status}")


@contextmanager
def _cublas_xt(pinned: Array) -> Iterator[tuple[ctypes.CDLL, ctypes.c_void_p]]:
    from cupy.cuda import runtime

    library = ctypes.CDLL(f"libcublas.so.{runtime.runtimeGetVersion() // 1000}")
    handle = ctypes.c_void_p()
    with ExitStack() as undo:
        runtime.hostRegister(pinned.ctypes.data, pinned.nbytes, 0)
        undo.callback(runtime.hostUnregister, pinned.ctypes.data)
        _check(library.cublasXtCreate(ctypes.byref(handle)))
        undo.callback(library.cublasXtDestroy, handle)
        _check(library.cublasXtDeviceSelect(handle, 1, (ctypes.c_int * 1)(runtime.getDevice())))
        yield library, handle


def tflops_of_cublas_xt(matrices: Array) -> float:
    """Of what `in_memory` gives, in float64, with ever smaller blocks until that is slower."""
    n = matrices.shape[1]
    a, b, c = (ctypes.c_void_p(each.ctypes.data) for each in matrices)
    one, zero = (ctypes.byref(ctypes.c_double(each)) for each in (1, 0))
    stride = ctypes.c_size_t(n)
    with _cublas_xt(matrices) as (library, handle):

        def tflops(side: int, block: int) -> float:
            _check(library.cublasXtSetBlockDim(handle, block))
            sizes = [ctypes.c_size_t(side)] * 3
            # It takes columns for rows, so the operands change places.
            operands = (one, b, stride, a, stride, zero, c, stride)
            start = time.perf_counter()
            _check(library.cublasXtDgemm(handle, 0, 0, *sizes, *operands))
            return 2e-12 * side**3 / (time.perf_counter() - start)

        best = 0.0
        for block in [each for each in XT_BLOCKS if each < n] or [n]:
            tflops(block, block)  # loads the kernel, and allocates for this block
            rate = tflops(n, block)
            say(f"cuBLASXt with blocks of {block}: {rate:.1f} TFLOP/s")
            if rate < best:
                break
            best = rate
        return best
