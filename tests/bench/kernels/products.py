"""Products and Fourier transforms, beside cuBLAS and cuFFT on a GPU and NumPy on the CPU."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from tests.bench.figures import Figure, error_figure
from tests.bench.kernels.timing import Array, Bench

SEEDS = itertools.count()


def library(bench: Bench) -> Any:
    if bench.device == "cpu":
        return np
    import cupy

    return cupy


def on_host(array: Any) -> Array:
    return np.asarray(array.get() if hasattr(array, "get") else array)


def normal(bench: Bench, dtype: str, *shape: int) -> Any:
    """On the device, and different at each call."""
    rng = library(bench).random.default_rng(next(SEEDS))
    values = rng.standard_normal(shape, dtype=np.float32)
    if dtype.startswith("complex"):
        values = values + 1j * rng.standard_normal(shape, dtype=np.float32)
    return values.astype(dtype)


def error_of(bench: Bench, got: Array, want: Any) -> float:
    xp = library(bench)
    want = xp.asarray(want, dtype=np.result_type(want.dtype, np.float32))
    return float(xp.linalg.norm((xp.asarray(got) - want).ravel()) / xp.linalg.norm(want.ravel()))


def compared(bench: Bench, title: str, expression: str, **inputs: Any) -> Iterator[Figure]:
    """The peer evaluates the same text. Only the CPU has a target, which is to match it."""
    xp = library(bench)
    code = compile(expression, title, "eval")
    names = {**vars(xp.fft), "moveaxis": xp.moveaxis, **inputs}
    ours = bench.ours({"r": expression}, **{name: on_host(x) for name, x in inputs.items()})
    peer = bench.peer(lambda: eval(code, names))
    result = ours.results["r"]
    moved = result.nbytes + sum(x.nbytes for x in inputs.values())
    yield Figure(f"{title}: GB/s", moved / ours.seconds / 1e9)
    target = 1 if bench.device == "cpu" and "@" in expression else None
    yield Figure(f"{title}: times the peer's speed", peer / ours.seconds, at_least=target)
    tolerance = 2e-3 if result.dtype == np.float16 else 2e-4
    yield error_figure(f"{title}: error", error_of(bench, result, eval(code, names)), tolerance)


def size(bench: Bench, on_gpu: int, on_cpu: int) -> int:
    return bench.scaled(on_cpu if bench.device == "cpu" else on_gpu)


def large_products(bench: Bench) -> Iterator[Figure]:
    # NumPy has no fast float16 product.
    for dtype in ("float16", "float32", "complex64"):
        n = size(bench, 4096, {"float16": 256, "complex64": 1024}.get(dtype, 1536))
        a, b = normal(bench, dtype, n, n), normal(bench, dtype, n, n)
        yield from compared(bench, f"{dtype} a.T @ b", "a.T @ b", a=a, b=b)


def thin_products(bench: Bench) -> Iterator[Figure]:
    rows = size(bench, 1 << 21, 1 << 18)
    x, v = normal(bench, "float32", rows, 64), normal(bench, "float32", 64)
    yield from compared(bench, "x.T @ x", "x.T @ x", x=x)
    yield from compared(bench, "x @ v", "x @ v", x=x, v=v)
    yield from compared(bench, "v @ x", "v @ x", x=x, v=normal(bench, "float32", rows))


def batched_products(bench: Bench) -> Iterator[Figure]:
    for dtype, n in [("float32", 3), ("float32", 8), ("complex64", 8), ("complex64", 80)]:
        count = size(bench, 1 << 25, 1 << 21) // (n * n) + 1
        a, b = normal(bench, dtype, count, n, n), normal(bench, dtype, count, n, n)
        yield from compared(bench, f"{dtype} {n}x{n}", "a @ b", a=a, b=b)
    yield from compared(bench, "80x80 Gram", "h.swapaxes(1, 2).conj() @ h", h=a)
    yield from compared(bench, "80x80 by a vector", "h @ v", h=a, v=b[..., :1].copy())
    stored = a.transpose(1, 2, 0).copy()
    squared = "moveaxis(h, -1, 0) @ moveaxis(h, -1, 0)"
    yield from compared(bench, "80x80, interleaved", squared, h=stored)


def split_products(bench: Bench) -> Iterator[Figure]:
    n = bench.scaled(8192)
    a, b = normal(bench, "float32", n, n), normal(bench, "float32", n, n)
    want = a[:256].astype(np.float64) @ b.astype(np.float64)
    split = bench.ours({"r": "a @ b"}, "split", a=on_host(a), b=on_host(b))
    sgemm_seconds = bench.peer(lambda: a @ b)
    sgemm_error = error_of(bench, (a @ b)[:256], want)
    yield Figure("SGEMM: TFLOP/s", 2 * n**3 / sgemm_seconds / 1e12)
    yield Figure("split: TFLOP/s", 2 * n**3 / split.seconds / 1e12)
    yield Figure("SGEMM: error", sgemm_error)
    yield error_figure("split: error", error_of(bench, split.results["r"][:256], want), sgemm_error)


def fourier_transforms(bench: Bench) -> Iterator[Figure]:
    count = size(bench, 32, 2)
    yield from compared(bench, "rfft", "rfft(x)", x=normal(bench, "float32", count, 1024, 1024))
    yield from compared(bench, "fft2", "fft2(x)", x=normal(bench, "complex64", count, 1024, 1024))


ON_CPU = [large_products, thin_products, batched_products, fourier_transforms]
ON_GPU = [*ON_CPU, split_products]
