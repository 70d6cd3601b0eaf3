"""`precision: split` against the exact product, and against the error of `precision: exact`."""

import numpy as np
import pytest

from calculator import Case, equal
from harness import DEVICE

pytest_plugins = ["calculator"]

M, N, K = 259, 131, 1100
LARGEST = np.finfo(np.float32).max


def operands(seed, make=lambda rng, shape: rng.standard_normal(shape)):
    rng = np.random.default_rng(seed)
    return make(rng, (M, K)), make(rng, (K, N))


def product(calculator, a, b, precision, **options):
    return calculator.run(Case.of({"a": a, "b": b}, ["a @ b"], precision=precision, **options))[
        "r0"
    ]


def scaled(a_scale, b_scale):
    a, b = operands(0)
    return a * a_scale, b * b_scale


def graded(axis):
    """Sizes from 1e-15 to 1e15: across the result, or along k, where they cancel."""
    a, b = operands(1)
    if axis == "k":
        sizes = np.logspace(-15, 15, K)
        return a * sizes, b / sizes[:, None]
    return a * np.logspace(-15, 15, M)[:, None], b * np.logspace(-15, 15, N)


def at_the_largest():
    a, b = operands(2)
    return np.sign(a) * LARGEST, b * 1e-3


SAMPLES = {
    "normal": lambda: operands(0),
    "positive": lambda: operands(0, lambda rng, shape: rng.random(shape)),
    "heavy tails": lambda: operands(0, lambda rng, shape: rng.lognormal(0, 3, shape)),
    "graded across": lambda: graded("mn"),
    "graded along": lambda: graded("k"),
    "near overflow": lambda: scaled(1e18, 1e18),
    "the largest float": at_the_largest,
    "subnormal by huge": lambda: scaled(1e-40, 1e35),
    "tiny by huge": lambda: scaled(1e30, 1e-35),
    "subnormal results": lambda: scaled(1e-21, 1e-20),
}


@pytest.mark.parametrize("sample", SAMPLES)
def test_its_error_is_no_larger_than_that_of_exact(calculator, sample):
    a, b = (x.astype(np.float32) for x in SAMPLES[sample]())
    want = a.astype(np.float64) @ b
    sizes = np.abs(a).astype(np.float64) @ np.abs(b)
    split, exact = (
        np.sqrt(np.mean(((product(calculator, a, b, precision) - want) / sizes) ** 2))
        for precision in ("split", "exact")
    )
    assert exact < 1e-3
    assert split <= exact if DEVICE.startswith("cuda") else split == exact


def test_tf32_keeps_about_11_bits(calculator):
    a, b = (x.astype(np.float32) for x in operands(5))
    want = a.astype(np.float64) @ b
    assert np.linalg.norm(product(calculator, a, b, "tf32") - want) < 2**-10 * np.linalg.norm(want)


def test_infinities_and_nan_land_where_numpy_puts_them(calculator):
    a, b = operands(3, lambda rng, shape: rng.integers(-3, 4, shape).astype(np.float32))
    a[0, 0], a[5, K - 1], a[200, 7], b[9, 130], b[500, 3] = np.inf, -np.inf, np.nan, np.inf, np.nan
    a[140, 20], b[20] = 2.0**127, 2 * np.sign(b[20])
    calculator.check({"a": a, "b": b}, ["a @ b", "b.T @ a.T"], equal, precision="split")


@pytest.mark.parametrize("options", [{}, {"chunk": "160KiB"}], ids=["whole", "tiled"])
def test_it_keeps_all_24_bits_in_every_layout(calculator, options):
    rng = np.random.default_rng(4)
    a = rng.standard_normal((M, K), np.float32)
    inputs = {
        "a": a,
        "f": np.asfortranarray(a),
        "p": np.eye(K, dtype=np.float32)[:, rng.permutation(K)[:N]],
        "x": rng.integers(-9, 9, (4500, 130)).astype(np.float32),
    }
    expressions = ["a @ p", "f @ p", "p.T @ a.T", "p.T @ f.T", "x.T @ x"]
    expressions += ["x.reshape(2, -1, 130).mT @ x[:2250]", "x.reshape(2, -1, 130) @ x[:130]"]
    calculator.check(inputs, expressions, equal, precision="split", **options)
