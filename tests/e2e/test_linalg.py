"""The values of factorisations and solutions, against NumPy in double precision."""

import numpy as np
import pytest

import oracle
import sanitizer
from calculator import Case, close

pytest_plugins = ["calculator"]

# Each size of team on the GPU, with full and ragged blocks, and both sides of the libraries' limit.
SIZES = [
    *[("float32", order) for order in (1, 7, 61, 97)],
    *[("float64", order) for order in (33, 130)],
    *[("complex64", order) for order in (16, 80, 101)],
    *[("complex128", order) for order in (5, 96, 98)],
]
each_size = pytest.mark.parametrize(("dtype", "order"), SIZES)


def adjoint(x):
    return x.mT.conj()


def doubled(x):
    return x.astype(np.result_type(x, np.float64))


def definite(rng, dtype, batch, order):
    h = doubled(oracle.random_array(rng, dtype, (*batch, 2 * order + 3, order)))
    return (adjoint(h) @ h / (2 * order + 3)).astype(dtype)


def with_rubbish_above(a):
    """NaN wherever a Hermitian matrix is not to be read."""
    a = np.where(np.tri(a.shape[-1], dtype=bool), a, np.nan)
    if a.dtype.kind == "c":
        np.einsum("...ii->...i", a.imag)[...] = np.nan
    return a


def assert_near(got, want, dtype, epsilons=40):
    """Against the largest element of each matrix."""
    assert (got.dtype, got.shape) == (dtype, want.shape)
    scale = np.abs(want).max(axis=(-2, -1), keepdims=True)
    assert (np.abs(got - want) / scale).max() <= epsilons * np.finfo(dtype).eps


def assert_solves(a, x, b):
    """The residual is that of a backward stable method, whatever the condition."""
    assert (x.dtype, x.shape) == (b.dtype, b.shape)
    residual = np.abs(doubled(a) @ x - b).max(axis=-2)
    scale = (np.abs(a) @ np.abs(x)).max(axis=-2)
    assert (residual / scale).max() <= 16 * np.finfo(x.dtype).eps


@each_size
def test_hermitian_matrices(calculator, dtype, order):
    rng = np.random.default_rng(order)
    a = definite(rng, dtype, (19,), order)
    lower = np.linalg.cholesky(doubled(a))
    b = oracle.random_array(rng, dtype, (19, order, 1))
    inputs = {"a": with_rubbish_above(a), "b": b}
    compute = {"c": "cholesky(a)", "u": "np.linalg.cholesky(a.mT.conj(), upper=True)"}
    compute |= {"l, d": "ldl(a)", "x": "cho_solve(c, b)"}
    got = calculator.run(Case(inputs, compute, outputs=list("culdx")))

    roots = np.einsum("...ii->...i", lower).real[..., None, :]
    assert_near(got["c"], lower, dtype)
    assert_near(got["u"], adjoint(lower), dtype)
    assert_near(got["l"], lower / roots, dtype)
    assert_near(got["d"][..., None, :], roots**2, np.finfo(dtype).dtype)
    assert_solves(a, got["x"], b)
    for factor in (got["c"], got["u"].mT, got["l"]):
        assert not np.triu(factor, 1).any()
        assert not np.einsum("...ii->...i", factor).imag.any()
    assert (np.einsum("...ii->...i", got["l"]) == 1).all()


@each_size
def test_general_matrices(calculator, dtype, order):
    rng = np.random.default_rng(order)
    a = oracle.random_array(rng, dtype, (11, order, order))
    if order > 1:
        a[1] *= 1 - np.eye(order)
    a[2] = np.eye(order)[rng.permutation(order)]
    a[3] *= np.sqrt(np.finfo(dtype).max) * 1e3
    a[4] *= np.sqrt(np.finfo(dtype).tiny) / 1e3
    b = oracle.random_array(rng, dtype, (11, order, 1))
    wide = oracle.random_array(rng, dtype, (11, order, 1 + 7 * order % 300))
    got = calculator.run(
        Case({"a": a, "b": b, "w": wide}, {"x": "solve(a, b)", "y": "solve(a, w)"})
    )
    assert_solves(a, got["x"], b)
    assert_solves(a, got["y"], wide)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_one_large_matrix(calculator, dtype):
    rng = np.random.default_rng(1)
    a, g = definite(rng, dtype, (), 301), oracle.random_array(rng, dtype, (301, 301))
    b = oracle.random_array(rng, dtype, (301, 270))
    compute = {"x": "cho_solve(cholesky(a), b)", "y": "solve(g, b)", "l, d": "ldl(a)"}
    got = calculator.run(Case({"a": a, "g": g, "b": b}, compute, outputs=list("xyld")))
    assert_solves(a, got["x"], b)
    assert_solves(g, got["y"], b)
    assert_near((got["l"] * got["d"]) @ adjoint(got["l"]), a, dtype)


@pytest.mark.parametrize(("dtype", "order"), [("complex64", 16), ("float64", 130)])
def test_ldl_of_indefinite_matrices(calculator, dtype, order):
    rng = np.random.default_rng(2)
    unit = np.tril(oracle.random_array(rng, dtype, (9, order, order)), -1) / order + np.eye(order)
    d = rng.uniform(1, 2, (9, 1, order)) * rng.choice([-1, 1], (9, 1, order))
    a = ((unit * d) @ adjoint(unit)).astype(dtype)
    got = calculator.run(Case({"a": a}, {"l, d": "ldl(a)"}, outputs=["l", "d"]))
    assert_near(got["l"], unit, dtype)
    assert_near(got["d"][:, None], d, np.finfo(dtype).dtype)


@pytest.mark.parametrize(("dtype", "order"), [("complex64", 16), ("complex64", 101)])
def test_cho_solve_takes_any_lower_triangle(calculator, dtype, order):
    rng = np.random.default_rng(3)
    given = oracle.random_array(rng, dtype, (5, order, order)) / order + (1 - 2j) * np.eye(order)
    given, b = given.astype(dtype), oracle.random_array(rng, dtype, (5, order, 1))
    x = calculator.run(Case({"l": given, "b": b}, {"x": "cho_solve(l, b)"}))["x"]
    lower = doubled(np.tril(given))
    assert_solves(lower @ adjoint(lower), x, b)


@pytest.mark.parametrize("chunk", [500, "1MiB"])
def test_broadcasting_and_views(calculator, chunk):
    rng = np.random.default_rng(4)
    inputs = {"a": definite(rng, "float64", (3, 4), 5), "b": rng.standard_normal((3, 4, 5, 2))}
    inputs["f"] = np.asfortranarray(inputs["a"])
    expressions = [
        "solve(a, b[0, 0, :, 0])",
        "solve(a[0, 0], b[0, 0, :, 0])",
        "solve(a[0, 0], b)",
        "solve(a[0], b)",
        "solve(a[:, :1], b[0])",
        "solve(a[:1, ::-1], b[:, None, None, None, None])",
        "solve(f, b)[::2, 1:, ::-2]",
        "np.linalg.inv(a)",
        "cholesky(f)[::-1, ::3, 1:4, 2]",
        "cholesky(2 * a[1], upper=True).sum(axis=0)",
    ]
    calculator.check(inputs, expressions, close(200, floor=1), chunk=chunk)


def test_dtypes_and_empty_arrays(calculator):
    inputs = {"i": np.array([[4, 2], [2, 3]], np.int8), "e": np.zeros((0, 2, 2), np.float32)}
    expressions = [
        "cholesky(i)",
        "cholesky(i > 2)",
        "solve([[1, 2], [3, 5]], [1, 2])",
        "solve(float32(i), i)",
        "solve(float32(i), complex64(i * 1j))",
        "cholesky(e)",
        "cholesky(i[:0, :0])",
        "solve(e, i[0])",
        "solve(i, i[:, :0])",
        "solve(i[:0, :0], i[0, :0])",
        "inv(e)",
    ]
    calculator.check(inputs, expressions, close(20, floor=1))
    got = calculator.run(Case(inputs, {"l, d": "ldl(e[:, :0, :0])"}, outputs=["l", "d"]))
    assert (got["l"].shape, got["d"].shape) == ((0, 0, 0), (0, 0))


def test_tiles_do_not_show_in_the_bits(calculator):
    rng = np.random.default_rng(5)
    inputs = {"a": definite(rng, "complex64", (37,), 16)}
    texts = ["cholesky(a)", "ldl(a)[0]", "ldl(a)[1]", "solve(a, a[..., :1].conj())"]
    one, many = (calculator.run(Case.of(inputs, texts, chunk=chunk)) for chunk in ("1MiB", 7000))
    np.testing.assert_equal(one, many)


@sanitizer.under_each_tool
def test_compute_sanitizer_finds_nothing(setting, tmp_path):
    rng = np.random.default_rng(6)
    inputs = {"a": definite(rng, "float32", (11,), 7), "b": definite(rng, "float32", (3,), 61)}
    inputs["c"] = definite(rng, "float32", (2,), 97)
    inputs["a"][4] = 0
    texts = ["cho_solve(cholesky(a), a[..., :1])", "ldl(b)[0]", "inv(a)", "solve(b, b[..., :1])"]
    sanitizer.check_finds_nothing(setting, tmp_path, [*texts, "inv(c)"], inputs)
