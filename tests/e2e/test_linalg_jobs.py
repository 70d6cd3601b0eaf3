"""What jobs with factorisations read, warn of and refuse."""

import numpy as np
import pytest

import oracle
from calculator import Case
from harness import RpcError
from test_linalg import adjoint, assert_near, assert_solves, definite, doubled

pytest_plugins = ["calculator"]


def run(calculator, inputs, compute, outputs, **options):
    job = calculator.job(Case(inputs, compute, options, list(outputs)))
    report = calculator.client.run(job)
    assert report["state"] == "succeeded", report["error"]
    return report, {name: np.load(path) for name, path in job["outputs"].items()}


def assert_moves_only(report, inputs, results):
    """One pass of several tiles, in which each array crosses about once."""
    assert report["passes"] == 1
    assert report["tiles"] > 3
    for stage, arrays in (("h2d", inputs), ("d2h", results)):
        assert report["stages"][stage]["bytes"] <= 1.1 * sum(x.nbytes for x in arrays.values())


@pytest.mark.parametrize(
    ("dtype", "order"), [("float64", 2), ("complex64", 80), ("float32", 97), ("float64", 130)]
)
@pytest.mark.parametrize("text", ["cholesky(a)", "ldl(a)[0]", "ldl(a)[1]", "solve(a, a[0, 0])"])
def test_a_bad_matrix_spoils_only_its_own_result(calculator, dtype, order, text):
    eye = np.eye(order)
    a = np.array([eye, np.ones_like(eye), eye * np.nan, eye], dtype)
    report, got = run(calculator, {"a": a}, {"x": text}, "x")
    x = got["x"]
    assert np.isnan(x[1:3].view(x.real.dtype)).all()
    good = {"ldl(a)[1]": np.ones(order), "solve(a, a[0, 0])": eye[0]}.get(text, eye)
    np.testing.assert_array_equal(x[[0, 3]], [good, good])
    (warning,) = report["warnings"]
    assert warning.startswith(text.partition("(")[0])
    assert warning.endswith(": 2 of 4, at 1, 2")


@pytest.mark.parametrize(("dtype", "order"), [("float32", 7), ("complex64", 80), ("float32", 97)])
def test_a_fault_is_found_wherever_it_lies(calculator, dtype, order):
    a = definite(np.random.default_rng(0), dtype, (2, 4), order)
    a[0, 1, -1, 0] = np.nan
    a[0, 3, -1, -2] = np.inf
    a[1, 0, -1, -1] = np.inf
    a[1, 2, -1, -1] = -9  # indefinite, which only Cholesky minds
    compute = {"c": "cholesky(a)", "l": "ldl(a)[0]", "x": "solve(a, a[0, 0, 0])[..., None]"}
    report, got = run(calculator, {"a": a}, compute, "clx")
    for name, x in got.items():
        is_bad = np.array([[0, 1, 0, 1], [1, 0, name == "c", 0]], bool)
        assert np.isnan(x[is_bad]).all()
        assert np.isfinite(x[~is_bad]).all()
    assert sorted(warning.partition(": ")[2] for warning in report["warnings"]) == [
        *["3 of 8, at (0, 1), (0, 3), (1, 0)"] * 2,
        "4 of 8, at (0, 1), (0, 3), (1, 0), (1, 2)",
    ]


def test_nan_in_the_sides_is_no_bad_matrix(calculator):
    b = np.array([[np.nan, 1], [1, 1]])
    report, got = run(calculator, {"b": b}, {"x": "solve([[2, 1], [0, 1]], b)"}, "x")
    np.testing.assert_array_equal(got["x"][0], [np.nan, 0])
    assert report["warnings"] == []


def test_cho_solve_warns_of_bad_factors(calculator):
    rng = np.random.default_rng(5)
    lower = np.linalg.cholesky(definite(rng, "complex64", (300,), 16))
    lower[7, 9, 9], lower[200] = 0, np.nan
    inputs = {"l": lower, "b": oracle.random_array(rng, "complex64", (300, 16))}
    compute = {"x": "cho_solve(l, b[..., None])[..., 0]"}
    report, got = run(calculator, inputs, compute, "x", chunk="64KiB")
    assert np.flatnonzero(~np.isfinite(got["x"]).all(axis=1)).tolist() == [7, 200]
    (warning,) = report["warnings"]
    assert warning.endswith(": 2 of 300, at 7, 200")
    assert_moves_only(report, inputs, got)


def test_ldl_reads_and_factors_once(calculator):
    inputs = {"a": definite(np.random.default_rng(1), "complex64", (300,), 16)}
    report, got = run(calculator, inputs, {"l, d": "ldl(a)"}, "ld", chunk="64KiB")
    assert_near((got["l"] * got["d"][:, None]) @ adjoint(got["l"]), inputs["a"], "complex64")
    assert_moves_only(report, inputs, got)
    assert report["warnings"] == []


def test_an_interleaved_batch_takes_one_pass(calculator):
    a = definite(np.random.default_rng(2), "complex64", (700,), 16)
    inputs = {"a": np.moveaxis(a, 0, -1).copy()}
    compute = {"l": "cholesky(moveaxis(a, -1, 0))", "m": "moveaxis(l, 0, -1)"}
    for name in compute:
        report, got = run(calculator, inputs, compute, name, chunk="256KiB")
        lower = got["l"] if name == "l" else np.moveaxis(got["m"], -1, 0)
        assert_near(lower, np.linalg.cholesky(doubled(a)), "complex64")
        assert_moves_only(report, inputs, got)


def test_an_equaliser_stays_on_the_device(calculator):
    rng = np.random.default_rng(3)
    h = oracle.random_array(rng, "complex64", (200, 24, 16))
    inputs = {"h": h, "y": oracle.random_array(rng, "complex64", (200, 16, 1))}
    compute = {"s": "0.5", "n": "h.shape[-1]"}
    compute["x"] = "cho_solve(cholesky(h.mT.conj() @ h + s * eye(n, dtype=float32)), y)"
    report, got = run(calculator, inputs, compute, "x", chunk="64KiB")
    assert_solves(adjoint(doubled(h)) @ h + 0.5 * np.eye(16), got["x"], inputs["y"])
    assert_moves_only(report, inputs, got)


@pytest.mark.parametrize("shape", [(7, 20_000), (20_000, 7, 1)])
def test_one_matrix_streams_many_sides(calculator, shape):
    rng = np.random.default_rng(4)
    a, b = (oracle.random_array(rng, "float32", each) for each in ((7, 7), shape))
    report, got = run(calculator, {"a": a, "b": b}, {"x": "solve(a, b)"}, "x", chunk="64KiB")
    assert_solves(a, got["x"], b)
    assert_moves_only(report, {"b": b}, got)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cholesky(a[0, 0])", r"square matrices .* shape \(3,\)"),
        ("ldl(a[:, :2])[0]", r"square matrices .* shape \(4, 2, 3\)"),
        ("cholesky(float16(a))", "does not take float16"),
        ("cholesky(a, lower=True)", "lower"),
        ("solve(a, 1)", r"'b' of shape \(3,\) or \(\.\.\., 3, k\), not \(\)"),
        ("cho_solve(a, a[:, 0])", r"a batch of vectors is b\[\.\.\., None\]"),
        ("solve(a, a[:3])", "broadcast"),
        ("inv(broadcast_to(1.0, (40000, 40000)))", "past the limit of 32767"),
    ],
)
def test_refusals(calculator, text, message):
    with pytest.raises(RpcError, match=message):
        calculator.client.run(calculator.job(Case.of({"a": np.ones((4, 3, 3))}, [text])))
