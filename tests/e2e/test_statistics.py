"""histogram, average and norm."""

import math

import numpy as np
import pytest

import oracle
from calculator import Case, close, equal
from harness import RpcError

pytest_plugins = ["calculator"]


def both_results(calls):
    return [f"histogram({arguments})[{i}]" for arguments in calls for i in (0, 1)]


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "uint64", *oracle.FLOATS])
def test_histograms_of_each_dtype(calculator, dtype):
    x = oracle.random_array(np.random.default_rng(1), dtype, (37, 301))
    calls = ["x", "x, 37, (-1.1, 90)", "x, [0, 1, 1, 2, 50, 127]"]
    calculator.check({"x": x}, both_results(calls), equal, chunk="2KiB")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values_at_and_beside_every_edge(calculator, dtype):
    ends = (-0.7, 1234.567)
    edges = np.histogram_bin_edges(np.zeros(1, dtype), 9973, ends)
    beside = [np.nextafter(edges, edges.dtype.type(way)) for way in (-np.inf, np.inf)]
    x = np.concatenate([edges, *beside, oracle.awkward_values(dtype)])
    calls = [f"x, 9973, {ends}", f"x, 9973, float64({ends})", "edges, 9973", "x, cubes"]
    calculator.check({"x": x, "edges": edges, "cubes": edges[::3] ** 3}, both_results(calls), equal)


def test_few_and_many_bins_with_any_spread(calculator):
    rng = np.random.default_rng(2)
    x = rng.standard_normal(600_011, np.float32)
    calls = [
        f"{a}, {bins}, (-2, 2)" for a in ("x", "x * 0", "rint(x)") for bins in (1, 4096, 70_000)
    ]
    calls += ["x, 1_500_000, (-2, 2)"]
    calculator.check({"x": x}, [f"histogram({call})[0]" for call in calls], equal)


def test_other_forms_of_histogram(calculator):
    rng = np.random.default_rng(3)
    inputs = {"x": rng.random((19, 23), np.float32).copy("F"), "big": 2**62 + np.arange(9)}
    calls = [
        "x.T[::2] * 3, 7, density=True",
        "x, [0, 0.1, 0.5, inf], density=True",
        "x, 5, (0, x.max())",
        "x, 5, percentile(x, [10, 90])",
        "x * 0 + 2, 4",
        "x[:0], 3",
        "x[0, 0], 2",
        "x, [0.5]",
        "big, big[::3]",
    ]
    expressions = [*both_results(calls), "histogram_bin_edges(x, 6)"]
    calculator.check(inputs, expressions, equal, chunk="300")


@pytest.mark.parametrize("dtype", ["int8", "int32", "float32", "float64", "complex64"])
def test_weights_of_each_kind(calculator, dtype):
    rng = np.random.default_rng(7)
    inputs = {"x": rng.random((301, 203), np.float32).copy("F")}
    inputs["w"] = rng.integers(-9, 9, (301, 203)).astype(dtype)
    expressions = [f"histogram(x, {bins}, (0, 0.9), weights=w)[0]" for bins in (3, 1000)]
    calculator.check(inputs, [*expressions, "histogram(x[:0], weights=w[:0])[0]"], equal)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_weights_of_any_size_add_up_the_same_in_any_tiles(calculator, dtype):
    rng = np.random.default_rng(8)
    limits = np.finfo(dtype)
    x = rng.integers(0, 60, 200_000)
    exponents = np.linspace(limits.minexp - limits.nmant, limits.maxexp - 16, 60).astype(int)
    w = np.ldexp(rng.uniform(-0.5, 1, x.size), exponents[x] + rng.integers(0, 4, x.size)).astype(
        dtype
    )
    x[:5], w[:5] = [60, 61, 62, 63, 63], [np.inf, -np.inf, np.nan, np.inf, -np.inf]
    want = np.array([*(math.fsum(w[x == i].tolist()) for i in range(60)), *w[:3], np.nan], dtype)
    expression = "histogram(x, 64, (0, 64), weights=w)[0]"
    cases = [Case.of({"x": x, "w": w}, [expression], chunk=size) for size in ("4MiB", "48KiB")]
    whole, tiled = (calculator.run(case) for case in cases)
    cases[0].verify(whole, {"r0": want}, close(2))
    cases[1].verify(tiled, whole, equal)


@pytest.mark.parametrize(("arguments", "passes"), [("bins=256", 2), ("256, (0, 1)", 1)])
def test_a_range_saves_a_histogram_a_pass(calculator, arguments, passes):
    x = np.random.default_rng(4).random((1000, 1500), np.float32)
    job = calculator.job(Case({"x": x}, {}, {"chunk": "32KiB"}))
    job["compute"] = {"counts, edges": f"histogram(x, {arguments})"}
    job["outputs"] = {"counts": "-", "edges": "-"}
    report = calculator.client.run(job)
    assert report["values"]["counts"] == eval(f"np.histogram(x, {arguments})")[0].tolist()
    assert report["passes"] == passes
    assert report["stages"]["read"]["bytes"] < (passes + 0.05) * x.nbytes


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "complex128"])
def test_averages(calculator, dtype):
    rng = np.random.default_rng(5)
    x = oracle.random_array(rng, dtype, (5, 6, 7))
    inputs = {
        "x": x,
        "w": rng.random(x.shape, np.float32),
        "n": rng.integers(1, 9, (7, 5), np.int8),
    }
    expressions = [
        "average(x)",
        "average(x, 1, returned=True, keepdims=True)[1]",
        "average(x, weights=w)",
        "average(x, -1, w[0, 0], keepdims=True)",
        "average(x, (2, 0), n)",
        "average(x, (2, 0), n, True)[1]",
    ]
    calculator.check(inputs, expressions, close(8, floor=1), chunk="300")


@pytest.mark.parametrize("dtype", ["int16", "float32", "complex128"])
def test_norms(calculator, dtype):
    x = oracle.random_array(np.random.default_rng(6), dtype, (5, 6, 7))
    x[0, 1, 2] = 0
    expressions = ["norm(x)", "np.linalg.norm(x[0], keepdims=True)", "norm(x[0, 0, 0])"]
    expressions += [f"norm(x, {p}, 1)" for p in (None, 0, 1, 3, -0.5, "inf", "-inf")]
    expressions += [f"norm(x, {p}, (2, 0))" for p in ("'fro'", 1, -1, "inf", "-inf")]
    expressions += ["norm(x[:0], inf, 0)", "norm(x[0], 1, keepdims=True)"]
    calculator.check({"x": x}, expressions, close(16), chunk="300")


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("histogram(x / x)[0]", "not finite"),
        ("histogram(1 / x)[1]", "not finite"),
        ("histogram(x, 3, (x.max(), 0))[0]", "below its start"),
        ("histogram(x + 2**52, 100)[0]", "too many bins"),
        ("histogram(x, x[::-1])[0]", "monotonically"),
        ("average(x, weights=x - 2)", "sum to zero"),
    ],
)
def test_values_on_which_numpy_raises_fail_the_job(calculator, expression, words):
    inputs = {"x": np.arange(5.0)}
    assert oracle.attempt(expression, inputs) is None
    report = calculator.client.run(calculator.job(Case.of(inputs, [expression])))
    assert report["state"] == "failed"
    assert words in report["error"]["message"]


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("histogram(x, 0)[0]", "bins"),
        ("histogram(x, 2.5)[0]", "bins"),
        ("histogram(x, 2**40)[0]", "bins"),
        ("histogram(x, x)[0]", "one dimension"),
        ("histogram(x, 'auto')[0]", "bins=.auto."),
        ("histogram(x, [2, 1])[0]", "monotonically"),
        ("histogram(x, range=(0, inf))[0]", "not finite"),
        ("histogram(x, range=(1, 0))[0]", "below its start"),
        ("histogram(x, range=3)[0]", "range"),
        ("histogram(x, weights=x[0])[0]", "weights of shape"),
        ("histogram(x * 1j)[0]", "real numbers"),
        ("average(x, weights=x[0])", "needs an axis"),
        ("average(x, 0, [1, 2])", "weights of shape"),
        ("norm(x, 2)", "ord=2.*singular values"),
        ("norm(x, 'nuc')", "singular values"),
        ("norm(x, 3)", "ord"),
        ("norm(x[0], 'fro')", "ord"),
        ("norm(x[None], 1)", "one axis"),
    ],
)
def test_bad_statistics_are_refused(calculator, expression, words):
    with pytest.raises(RpcError, match=words):
        calculator.client.call("plan", job=calculator.job(Case.of({"x": np.eye(3)}, [expression])))
