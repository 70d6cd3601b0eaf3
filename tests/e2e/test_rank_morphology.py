"""Grey and binary morphology against SciPy."""

import numpy as np
import pytest
import scipy.ndimage

import oracle
from calculator import Case, equal
from harness import RpcError

pytest_plugins = ["calculator"]

OPERATIONS = ["erosion", "dilation", "opening", "closing"]
LOPSIDED = "[[1, 0, 0, 1], [0, 1, 1, 1], [1, 1, 0, 0]]"


@pytest.mark.parametrize(
    "window",
    [
        "size=(3, 4, 2), origin=(1, -2, 0), mode='wrap'",
        f"footprint={LOPSIDED}, axes=(0, 2), origin=(-1, 1), mode='constant', cval=3",
        "structure=[[1, -2, 0], [4, 3, 9]], axes=(1, 2), mode='mirror'",
        f"structure=arange(12).reshape(3, 4), footprint={LOPSIDED}, axes=(0, 1), origin=(0, -1)",
        "structure=s, size=(2, 3, 3), output=float32",
    ],
)
def test_grey_morphology(calculator, window):
    rng = np.random.default_rng(0)
    inputs = {
        "x": rng.integers(-99, 99, (6, 11, 29), "int16"),
        "s": rng.integers(9, size=(2, 3, 3)),
    }
    calculator.check(inputs, [f"grey_{name}(x, {window})" for name in OPERATIONS], equal, chunk=900)


def test_heights_round_once_saturate_and_pass_a_nan_on(calculator):
    rng = np.random.default_rng(1)
    x, s = rng.integers(0, 256, (20, 33), "uint8"), rng.uniform(0, 60, (2, 3))
    y = np.where(x == 7, np.nan, x / 3)
    texts = [f"grey_{name}({a}, structure=s)" for a in "xy" for name in OPERATIONS[:2]]
    case = Case.of({"x": x, "y": y, "s": s}, texts, chunk=500)
    expected = []
    for function in (scipy.ndimage.grey_erosion, scipy.ndimage.grey_dilation):
        expected.append(oracle.cast("uint8", np.rint(function(x.astype(float), structure=s))))
    for function, absent in ((scipy.ndimage.grey_erosion, -1), (scipy.ndimage.grey_dilation, 1)):
        found = function(np.where(np.isnan(y), absent * np.inf, y), structure=s)
        expected.append(np.where(np.isinf(found), np.nan, found))
    assert np.isnan(expected[-1]).any()
    case.verify(calculator.run(case), dict(zip(case.compute, expected, strict=True)), equal)


def test_differences_of_filters(calculator):
    x = oracle.random_array(np.random.default_rng(2), "uint8", (21, 34))
    names = ["morphological_gradient", "white_tophat", "black_tophat"]
    expressions = [f"{name}(x, (3, 4))" for name in names]
    expressions += [f"{name}(x > 99, (3, 4))" for name in names[1:]]
    calculator.check({"x": x}, expressions, chunk=300)


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "iterations=3, border_value=1",
        "ones((2, 3, 4)), iterations=2, origin=(-1, 0, 1)",
        "ones((3, 3)), iterations=2, axes=(0, 2), border_value=1",
        "generate_binary_structure(3, 2), mask=m, iterations=2",
        f"{LOPSIDED}, axes=(1, 2), origin=(0, -1), iterations=2, brute_force=True",
        "s, output=bool",
        "zeros((1, 3, 3))",
    ],
)
def test_binary_morphology(calculator, arguments):
    rng = np.random.default_rng(3)
    smooth = scipy.ndimage.gaussian_filter(rng.standard_normal((14, 25, 47)), 3)
    blobs = (smooth > 0) ^ (rng.random(smooth.shape) < 0.01)
    inputs = {
        "x": blobs * 0.5,
        "m": rng.random(blobs.shape) < 0.7,
        "s": rng.random((3, 2, 3)) < 0.5,
    }
    expressions = [f"binary_{name}(x, {arguments})" for name in OPERATIONS]
    calculator.check(inputs, expressions, chunk="24KiB")


def test_many_iterations_and_a_large_disk(calculator):
    x = np.random.default_rng(4).random((300, 270)) < 1e-4
    inputs = {"x": x, "r": np.arange(-9, 10) ** 2}
    expressions = ["binary_dilation(x, iterations=40)", "binary_closing(x, r + r[:, None] <= 81)"]
    calculator.check(inputs, expressions, chunk="32KiB")


def test_generated_structures(calculator):
    pairs = [(0, 1), (1, 1), (2, 0), (2, 1), (2, 2), (3, 2), (4, 9)]
    calculator.check({}, [f"generate_binary_structure{pair}" for pair in pairs])


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("binary_erosion(x, iterations=0)", "iterations must be from 1 to 100"),
        ("binary_dilation(x, iterations=10**9)", "iterations must be from 1 to 100"),
        ("binary_opening(x, output=uint8)", "output must be bool"),
        ("binary_closing(x, mask=x[0])", "mask must be of the input's shape"),
        ("binary_erosion(x, [1, 1])", "structure must be a real array of 2 dim"),
        ("grey_erosion(x)", "needs a size or a footprint"),
        ("grey_erosion(x, footprint=[[1]], structure=[[1, 2]])", "but structure one of"),
        ("white_tophat(x, 3, output=float32)", "output"),
        ("generate_binary_structure(9, 1)", "rank must be at most 8"),
    ],
)
def test_refusals(calculator, expression, message):
    job = calculator.job(Case.of({"x": np.ones((4, 5))}, [expression]))
    with pytest.raises(RpcError, match=message):
        calculator.client.call("plan", job=job)
