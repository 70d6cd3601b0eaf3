"""Medians and quantiles. Lines of up to 128 KiB are sorted, and longer ones counted."""

import numpy as np
import pytest

import oracle
import sanitizer
from calculator import Case, equal
from harness import RpcError

pytest_plugins = ["calculator"]


def with_nans(rng, dtype, shape, share=0.1):
    x = oracle.random_array(rng, dtype, shape)
    if x.dtype.kind in "fc":
        x[rng.random(shape) < share] = rng.choice([np.nan, -np.nan])
    return x


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", *oracle.FLOATS])
@pytest.mark.parametrize("shape", [(20, 31), (140_000, 2)], ids=["sorted", "counted"])
def test_each_dtype_interpolates_to_the_bit(calculator, dtype, shape):
    rng = np.random.default_rng(1)
    x = oracle.random_array(rng, dtype, shape)
    expressions = ["median(x, 0)", "percentile(x, 37.3, 0)", "quantile(x, [0.999, 0, 0.61], 0)"]
    if x.dtype.kind == "f":
        x[::3, 1] = np.nan
        expressions += ["nanmedian(x, 0)", "nanpercentile(x, [12.5, 80], 0)"]
    calculator.check({"x": x}, expressions, equal, chunk="256KiB")


@pytest.mark.parametrize("method", ["lower", "higher", "nearest", "midpoint"])
def test_methods(calculator, method):
    x = with_nans(np.random.default_rng(2), "float32", (21, 2000), 0.02)
    calls = [
        f"nanpercentile(x, [0, 2.5, 7.5, 50, 77, 100], axis={axis}, method='{method}')"
        for axis in (0, None)
    ]
    calculator.check(
        {"x": x, "n": np.arange(6) ** 2}, [*calls, f"quantile(n, 0.3, method='{method}')"], equal
    )


@pytest.mark.parametrize("order", "CF")
def test_axes_and_views_in_tiny_tiles(calculator, order):
    x = oracle.random_array(np.random.default_rng(3), "int16", (6, 7, 4, 9)).copy(order)
    expressions = [f"median(x, {axis})" for axis in [None, 0, -1, (1, 2), (3, 0), (0, 2), ()]]
    expressions += [
        "percentile(x, [10, 90], (0, 2), keepdims=True)",
        "percentile(x.T[::2, ::-1], [[5, 25], [75, 95]], 1)",
        "median(x.reshape(42, -1), keepdims=True)",
        "median(x, 1)[::2, 1]",
        "x - median(x, 2, keepdims=True)",
        "median(abs(x - median(x, 0)), 0)",
    ]
    calculator.check({"x": x}, expressions, equal, chunk="500")


@pytest.mark.parametrize("order", "CF")
def test_long_lines_along_any_axes(calculator, order):
    x = with_nans(np.random.default_rng(4), "float32", (3, 190, 2, 200)).copy(order)
    x[1, :, 1] = np.nan
    axes = [None, (1, 3), (0, 1, 3), (1, 2, 3)]
    expressions = [f"nanpercentile(x, [99, 1], {axis})" for axis in axes]
    expressions += ["nanmedian(x[:, ::-1].T, (0, 2), keepdims=True)", "median(x)"]
    calculator.check({"x": x}, expressions, equal, chunk="32KiB")


def test_awkward_values(calculator):
    rng = np.random.default_rng(5)
    values = oracle.awkward_values("float32")
    inputs = {
        "long": rng.choice(values, 50_000),
        "short": rng.choice(values, (200, 4)),
        "flat": np.full(70_000, -3, np.int32),
    }
    expressions = [
        "nanpercentile(long, linspace(0, 100, 7))",
        "nanpercentile(long, linspace(0, 100, 301))",
        "percentile(short, [0, 50, 100], 1)",
        "median(short, 1)",
        "percentile(flat, [0, 50, 100])",
        "percentile(flat, [])",
        "median(flat > 0)",
    ]
    calculator.check(inputs, expressions, equal)


def test_the_type_of_q_decides_the_dtype(calculator):
    rng = np.random.default_rng(6)
    inputs = {"x": rng.random(99, np.float32), "n": np.int8([5, -3, 9]), "q": rng.random(4)}
    quantiles = ["0.3", "1", "[0, 1]", "float64(0.3)", "float32([0.3, 0.8])", "q", "float(q[0])"]
    calculator.check(inputs, [f"quantile({a}, {q})" for a in "xn" for q in quantiles], equal)


def test_medians_of_little_or_of_complex_numbers(calculator):
    inputs = {
        "e": np.zeros((0, 3), np.float32),
        "s": np.array(7, np.uint8),
        "z": oracle.random_array(np.random.default_rng(7), "complex64", (6, 5)),
        "deep": np.arange(256.0).reshape((2,) * 8),
    }
    expressions = ["median(e, 0)", "median(e, 1)", "nanmedian(e)", "nanpercentile(e, 5, 0)"]
    expressions += ["median(s)", "percentile(s, [5])", "median(z, 0)", "percentile(deep, [30], 4)"]
    calculator.check(inputs, expressions, equal)


def test_bfloat16_has_quantiles(calculator):
    x = np.random.default_rng(8).integers(-200, 200, 70_001).astype(np.float32)
    case = Case.of({"x": x}, ["float32(median(bfloat16(x)))", "float32(median(bfloat16(x[:9])))"])
    case.verify(calculator.run(case), {"r0": np.median(x), "r1": np.median(x[:9])}, equal)


@pytest.mark.parametrize(
    ("dtype", "shape", "axis", "passes"),
    [
        ("uint8", (1000, 2200), None, 1),
        ("int16", (1000, 2200), None, 1),
        ("float32", (1000, 2200), None, 3),
        ("float32", (700_000, 3), 0, 3),
        ("float32", (40, 50_000), 0, 1),
    ],
)
def test_quantiles_share_few_passes_and_copy_nothing(calculator, dtype, shape, axis, passes):
    x = with_nans(np.random.default_rng(9), dtype, shape, 1e-4)
    job = calculator.job(Case({"x": x}, {}, {"chunk": "64KiB"}))
    job["compute"] = {"lo, hi": f"percentile(x, [1, 99], axis={axis})"}
    job["outputs"] = {name: job["inputs"]["x"].with_stem(name) for name in ("lo", "hi")}
    report = calculator.client.run(job)
    found = [np.load(path) for path in job["outputs"].values()]
    np.testing.assert_array_equal(found, np.percentile(x, [1, 99], axis=axis))
    assert report["passes"] == passes
    assert report["stages"]["read"]["bytes"] < (passes + 0.3) * x.nbytes
    assert report["stages"]["write"]["bytes"] < 0.2 * x.nbytes


def test_quantiles_from_data_are_checked(calculator):
    case = Case.of({"x": np.arange(9.0), "q": np.array([0.5, np.nan])}, ["quantile(x, q)"])
    assert "range [0, 1]" in calculator.client.run(calculator.job(case))["error"]["message"]


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("percentile(x, [50, 101])", r"range \[0, 100\]"),
        ("quantile(x, nan)", r"range \[0, 1\]"),
        ("quantile(x, 0.5, method='hazen')", "method.*hazen"),
        ("quantile(x, 0.5, weights=x)", "weights"),
        ("quantile(x * 1j, 0.5)", "real numbers"),
        ("quantile(x > 0, 0.5)", "bools"),
        ("quantile(x[:0], 0.5)", "empty"),
        ("median(x, axis=(0, 0))", "axis"),
    ],
)
def test_bad_quantiles_are_refused(calculator, expression, words):
    with pytest.raises(RpcError, match=words):
        calculator.client.call("plan", job=calculator.job(Case.of({"x": np.eye(3)}, [expression])))


@sanitizer.under_each_tool
def test_counting_under_the_sanitizer(setting, tmp_path):
    inputs = {"x": with_nans(np.random.default_rng(10), "float32", (33_001, 3))}
    expressions = [
        "nanmedian(x, 0)",
        "histogram(x, 5000, (-3, 3))[0]",
        "histogram(x, 9, (0, 1), weights=x)[0]",
    ]
    sanitizer.check_finds_nothing(setting, tmp_path, expressions, inputs)
