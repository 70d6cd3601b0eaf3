"""Batches of small matrices, against cuSOLVER and cuBLAS, or against NumPy on one core."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from tests.bench.figures import Figure, error_figure
from tests.bench.kernels.timing import Array, Bench

TOLERANCE = 2e-5


def normal(xp: Any, dtype: str, *shape: int) -> Any:
    """In NumPy or CuPy, as `xp` says."""
    rng = xp.random.default_rng(shape[-1])
    if np.dtype(dtype).kind == "f":
        return rng.standard_normal(shape, dtype=dtype)
    return rng.standard_normal((*shape, 2), dtype=np.finfo(dtype).dtype).view(dtype)[..., 0]


def definite(xp: Any, dtype: str, count: int, order: int) -> Any:
    h = normal(xp, dtype, count, order, order)
    return (h + h.conj().swapaxes(1, 2)) / (8 * order**0.5) + xp.eye(order, dtype=dtype)


def error(got: Any, want: Any) -> float:
    return float(abs(got - want).max() / abs(want).max())


def addresses(matrices: Any) -> Any:
    import cupy

    return matrices.data.ptr + cupy.arange(len(matrices), dtype="uint64") * matrices.strides[0]


def seconds_in_place(bench: Bench, restore: Callable[[], None], work: Callable[[], None]) -> float:
    """Times only `work`, each time on fresh input. The first time only warms up."""
    import cupy

    times = []
    for _ in range(bench.repeats + 1):
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        restore()
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(float(cupy.cuda.get_elapsed_time(start, end)) / 1e3)
    return statistics.median(times[1:])


def potrf_batched(bench: Bench, a: Any, *, transposed: bool) -> tuple[float, Any]:
    """The seconds and the lower factors.

    To cuSOLVER, the lower triangle of a matrix in C order is the upper one. It is faster on the
    other, for which the matrices are `transposed` before and after, outside the time.
    """
    import cupy
    from cupy_backends.cuda.libs import cublas, cusolver

    count, order, _ = a.shape
    work, failures = cupy.empty_like(a), cupy.empty(count, "int32")
    pointers, handle = addresses(work), cupy.cuda.device.get_cusolver_handle()
    triangle = cublas.CUBLAS_FILL_MODE_LOWER if transposed else cublas.CUBLAS_FILL_MODE_UPPER
    arguments = (handle, triangle, order, pointers.data.ptr, order, failures.data.ptr, count)
    matrices = work.swapaxes(1, 2) if transposed else work
    restore = partial(cupy.copyto, matrices, a)
    seconds = seconds_in_place(bench, restore, partial(cusolver.cpotrfBatched, *arguments))
    assert not failures.any()
    return seconds, cupy.tril(matrices)


def cholesky(bench: Bench) -> Iterator[Figure]:
    import cupy

    for order, mebibytes, target in ((8, 512, 10), (16, 256, 4), (32, 256, 2.5), (80, 256, 2)):
        count = bench.scaled((mebibytes << 20) // (8 * order**2))
        a = definite(cupy, "complex64", count, order)
        on_host = a.get()
        ours = bench.ours({"l": "cholesky(a)"}, a=on_host)
        name = f"complex64, n = {order}"
        yield Figure(f"{name}: million matrices/s", count / ours.seconds / 1e6)
        peer, lower = potrf_batched(bench, a, transposed=False)
        yield Figure(f"{name}: against potrfBatched", peer / ours.seconds, at_least=target)
        peer, _ = potrf_batched(bench, a, transposed=True)
        yield Figure(f"{name}: the same, given Fortran order", peer / ours.seconds, at_least=target)
        yield error_figure(f"{name}: error", error(cupy.array(ours.results["l"]), lower), TOLERANCE)

        ldl = bench.ours({"l, d": "ldl(a)"}, a=on_host)
        scaled = cupy.array(ldl.results["l"]) * cupy.sqrt(cupy.array(ldl.results["d"]))[:, None]
        yield Figure(f"{name}: LDL's time over Cholesky's", ldl.seconds / ours.seconds, at_most=1.2)
        yield error_figure(f"{name}: LDL's error", error(scaled, lower), TOLERANCE)


def solve(bench: Bench) -> Iterator[Figure]:
    """CuPy's solve is cuBLAS's getrfBatched and getrsBatched, after a transposing copy."""
    import cupy

    for order in (16, 80):
        count = bench.scaled((128 << 20) // (8 * order**2))
        a, b = definite(cupy, "complex64", count, order), normal(cupy, "complex64", count, order, 1)
        peer, want = bench.peer(partial(cupy.linalg.solve, a, b)), cupy.linalg.solve(a, b).get()
        for text in ("solve(a, b)", "cho_solve(cholesky(a), b)"):
            ours = bench.ours({"x": text}, a=a.get(), b=b.get())
            name = f"{text}, complex64, n = {order}"
            yield Figure(f"{name}: million systems/s", count / ours.seconds / 1e6)
            yield Figure(f"{name}: against CuPy's solve", peer / ours.seconds)
            yield error_figure(f"{name}: error", error(ours.results["x"], want), TOLERANCE)


def factorisations(bench: Bench) -> Iterator[Figure]:
    for dtype in ("float64", "complex64", "complex128"):
        for order in (8, 32, 80, 400):
            count = bench.scaled((1 << 20) // order**2)
            a: Array = definite(np, dtype, count, order)
            general = a[:, np.random.default_rng(0).permutation(order)].copy()
            b = normal(np, dtype, count, order, 1)
            for text, inputs, peer in (
                ("cholesky(a)", {"a": a}, partial(np.linalg.cholesky, a)),
                ("solve(a, b)", {"a": general, "b": b}, partial(np.linalg.solve, general, b)),
            ):
                ours = bench.ours({"x": text}, **inputs)
                name = f"{text}, {dtype}, n = {order}"
                yield Figure(f"{name}: against NumPy", bench.peer(peer) / ours.seconds, at_least=1)
                yield error_figure(f"{name}: error", error(ours.results["x"], peer()), TOLERANCE)


ON_GPU = [cholesky, solve]
ON_CPU = [factorisations]
