"""What an expression should give: NumPy and SciPy, with the departures that the manual lists."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import scipy.ndimage

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
COMPLEXES = ["complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEXES]

# What NumPy raises for a call that Headrace must refuse.
REFUSALS = (TypeError, ValueError, OverflowError, IndexError, ZeroDivisionError)


def cast(dtype: Any, x: Any) -> np.ndarray:
    """astype, but a float saturates as an integer and NaN becomes 0."""
    x = np.asarray(x)
    if np.dtype(dtype).kind not in "iu" or x.dtype.kind not in "fc":
        return x.astype(dtype)
    limits = np.iinfo(dtype)
    exact = np.nan_to_num(x.real.astype(np.longdouble))  # holds every 64-bit integer
    return np.clip(exact, limits.min, limits.max).astype(dtype)


def uniform_filter(x: np.ndarray, *args: Any, output: Any = None, **kwargs: Any) -> np.ndarray:
    dtype = np.dtype(output or x.dtype)
    if dtype.kind in "fc" and dtype != np.float16:
        wide = x.astype(np.float32) if x.dtype == np.float16 else x
        return scipy.ndimage.uniform_filter(wide, *args, output=dtype, **kwargs)
    means = scipy.ndimage.uniform_filter(x.astype(np.float64), *args, **kwargs)
    # Rounding first puts back on the half a tie that SciPy's running sums have blurred.
    return cast(dtype, means if dtype.kind == "f" else np.rint(np.round(means, 6)))


NAMESPACE = {
    **{name: getattr(scope, name) for scope in (np.linalg, np.fft) for name in scope.__all__},
    **{name: getattr(scipy.ndimage, name) for name in scipy.ndimage.__all__},
    **vars(np),
    "fft": np.fft.fft,
    "convolve": scipy.ndimage.convolve,
    "correlate": scipy.ndimage.correlate,
    "np": np,
    "ndimage": scipy.ndimage,
    "uniform_filter": uniform_filter,
}


def evaluate(text: str, names: Mapping[str, Any]) -> np.ndarray:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return np.asarray(eval(text, NAMESPACE, dict(names)))


def attempt(text: str, names: Mapping[str, Any]) -> np.ndarray | None:
    """None where NumPy refuses."""
    try:
        return evaluate(text, names)
    except REFUSALS:
        return None


def awkward_values(dtype: str) -> np.ndarray:
    """Zeros, extremes, ties and the like."""
    kind = np.dtype(dtype).kind
    if kind == "b":
        return np.array([False, True])
    if kind in "iu":
        limits = np.iinfo(dtype)
        values = [0, 1, 2, 3, 7, 12, 100, limits.bits - 1, limits.bits, limits.max - 1, limits.max]
        values += [-v for v in values[1:]] + [limits.min] if kind == "i" else [limits.max // 2 + 1]
        return np.array(values, dtype)
    limits = np.finfo(dtype)
    values = [0, 0.5, 1, 2, np.inf]
    if kind == "f":
        values += [
            0.1,
            1.5,
            2.5,
            3,
            7.25,
            300,
            4e4,
            limits.smallest_subnormal,
            limits.tiny,
            limits.max,
        ]
    parts = np.array([*values, *(-np.float64(v) for v in values), np.nan], limits.dtype)
    return parts if kind == "f" else complex_grid(parts)


def complex_grid(parts: np.ndarray) -> np.ndarray:
    """Every pair of parts. Multiplying by 1j would spoil infinities and signed zeros."""
    pairs = np.stack(np.meshgrid(parts, parts), axis=-1)
    return pairs.view(np.result_type(parts, np.complex64)).ravel()


def random_array(rng: np.random.Generator, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    """Integers over their whole range, and floats of about 1."""
    kind = np.dtype(dtype).kind
    if kind in "iu":
        limits = np.iinfo(dtype)
        return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))
    normal = partial(rng.standard_normal, shape)
    if kind == "b":
        return np.asarray(normal() > 0)
    return np.asarray(normal() + 1j * normal() if kind == "c" else normal(), dtype)
