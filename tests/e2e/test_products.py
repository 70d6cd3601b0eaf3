"""Large products and batches of small ones: layouts, dtypes, and what they read."""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import oracle
import sanitizer
from calculator import Case, close, equal
from harness import headrace

pytest_plugins = ["calculator"]

INEXACT = [*oracle.FLOATS, *oracle.COMPLEXES]


def whole_numbers(dtype, seed, **shapes):
    """Small, so that they multiply and add exactly in any order."""
    rng = np.random.default_rng(seed)

    def array(shape):
        re, im = rng.integers(-3, 4, (2, *shape))
        return (re + 1j * im if dtype in oracle.COMPLEXES else re).astype(dtype)

    return {name: array(shape) for name, shape in shapes.items()}


def check_reads_once(calculator, case):
    job = calculator.job(case)
    report = calculator.client.run(job)
    assert report["state"] == "succeeded", report["error"]
    case.verify({name: np.load(p) for name, p in job["outputs"].items()}, case.expected(), equal)
    assert report["passes"] == 1
    assert report["tiles"] > 4
    assert report["stages"]["read"]["bytes"] < 1.05 * sum(x.nbytes for x in case.inputs.values())


@pytest.mark.parametrize("options", [{}, {"chunk": "14KiB"}], ids=["whole", "tiled"])
@pytest.mark.parametrize("dtype", INEXACT)
def test_every_layout_of_large_operands(calculator, dtype, options):
    inputs = whole_numbers(dtype, 0, a=(103, 131), b=(131, 57), u=(103,), v=(131,))
    inputs |= {"f": np.asfortranarray(inputs["a"]), "g": np.asfortranarray(inputs["b"])}
    expressions = [f"{x} @ {y}" for x in ("a", "f", "f.conj()") for y in ("b", "g", "g.conj()")]
    expressions += [
        "a@v",
        "f@v",
        "u@a",
        "u@f",
        "v@v",
        "v.conj()@v",
        "u.conj()@a",
        "a@v.conj()",
        "f.conj()@v",
    ]
    expressions += ["a.T@a", "a@a.T", "f.T@f", "a.conj().T@a", "a@a.T.conj()", "a.T@a.conj()"]
    expressions += [
        "a.conj()@b",
        "a[:1]@g",
        "f@b[:,3:4]",
        "a[::-2]@g[:,::3]",
        "(a.T@a)[::2,5:]",
        "2*(a@b)",
    ]
    calculator.check(inputs, expressions, equal, **options)


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128"])
def test_a_result_of_many_blocks(calculator, dtype):
    inputs = whole_numbers(dtype, 1, a=(530, 21), b=(21, 790), v=(21,), s=(3, 100, 21))
    expressions = ["a @ b", "b.conj().T @ b", "a @ a.T", "s @ b", "s @ s.mT", "a @ s.mT", "v @ b"]
    calculator.check(inputs, expressions, equal)


@pytest.mark.parametrize("options", [{}, {"chunk": "400KiB"}, {"chunk": "8KiB"}], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_long_sums_are_made_in_parts_and_segments(calculator, dtype, options):
    inputs = whole_numbers(dtype, 2, x=(70_001, 3), y=(2, 70_001), v=(70_001,))
    expressions = [
        "x.T@x",
        "x.conj().T@x",
        "y@x",
        "x.T@y.T",
        "y@y.T",
        "y@v",
        "v@x",
        "v@v",
        "v.conj()@v",
    ]
    calculator.check(inputs, expressions, equal, **options)


@pytest.mark.parametrize("expression", ["a @ b", "a.T @ b", "a @ b.T"])
def test_half_of_a_factor_stays_on_the_device(tmp_path, expression):
    """Then one factor is read once and the other twice. Tiles of the result would read four."""
    inputs = whole_numbers("float64", 3, a=(4000, 4000), b=(4000, 4000))
    for name, array in inputs.items():
        np.save(tmp_path / f"{name}.npy", array)
    files = [f"{name}={tmp_path / name}.npy" for name in inputs]
    c = tmp_path / "c.npy"
    done = headrace("eval", expression, *files, "-o", c, "--device-memory", "112MiB", "--json")
    assert done.json["stages"]["read"]["bytes"] == 3 * inputs["a"].nbytes
    np.testing.assert_array_equal(np.load(c), eval(expression, {}, inputs))


def test_a_long_product_divides_into_segments(calculator):
    inputs = whole_numbers("float16", 2, x=(70_001, 10))
    case = Case.of(inputs, ["x[:, :9].T @ x[:, 1:]"], chunk="8KiB")
    assert calculator.client.call("plan", job=calculator.job(case))["passes"][0]["segments"] > 1
    case.verify(calculator.run(case), case.expected(), equal)


@pytest.mark.parametrize("options", [{}, {"chunk": "2KiB"}], ids=["whole", "tiled"])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_16_bit_floats_are_summed_in_float32_and_rounded_once(calculator, dtype, options):
    rng = np.random.default_rng(3)
    shapes = {"a": (24, 1000), "b": (1000, 40), "x": (40_000, 2), "s": (9, 5, 200)}
    inputs = {
        name: rng.integers(0, 3, shape).astype("f4") * 1.125 for name, shape in shapes.items()
    }
    forms = ["{a} @ {b}", "{b}.T @ {a}.T", "{x}.T @ {x}", "{a} @ {b}[:, 0]", "{s} @ {s}.mT"]
    narrow = {name: f"{np.dtype(dtype)}({name} / 2)" for name in inputs}
    case = Case.of(inputs, [f"float32({form.format(**narrow)})" for form in forms], **options)
    exact = Case.of(inputs, [form.format(**{n: f"({n} / 2)" for n in inputs}) for form in forms])
    rounded = {name: x.astype(dtype).astype("f4") for name, x in exact.expected().items()}
    case.verify(calculator.run(case), rounded, equal)


@pytest.mark.parametrize(
    ("dtype", "order", "expression"),
    [
        ("float32", "C", "x.T @ x"),
        ("float64", "F", "x.T @ x"),
        ("float16", "C", "x.T @ x"),
        ("int16", "C", "float32(x).T @ float32(x)"),
        ("complex64", "C", "x.conj().T @ x"),
        ("complex64", "F", "x.conj().T @ x"),
        ("float32", "C", "(x - m).T @ (x - m)"),
        ("float32", "C", "(x * m).T @ x"),
        ("float32", "C", "x @ m"),
        ("float32", "F", "x @ m"),
        ("float32", "C", "m @ x.T"),
    ],
)
def test_a_tall_array_is_read_once(calculator, dtype, order, expression):
    inputs = whole_numbers(dtype, 4, x=(9001, 24), m=(24,))
    inputs["x"] = inputs["x"].copy(order)
    check_reads_once(calculator, Case.of(inputs, [expression], chunk="32KiB"))


SMALL = [
    ("float32", 3, 3, 3),
    ("float32", 8, 8, 8),
    ("float32", 95, 33, 96),
    ("float64", 2, 7, 250),
    ("float64", 17, 96, 5),
    ("complex64", 4, 3, 2),
    ("complex64", 80, 80, 80),
    ("complex128", 96, 91, 37),
    ("complex128", 92, 50, 3),
    ("float16", 5, 6, 7),
]


@pytest.mark.parametrize(("dtype", "m", "n", "k"), SMALL)
def test_batches_of_small_matrices(calculator, dtype, m, n, k):
    count = 301 if m * n < 100 else 5
    inputs = whole_numbers(dtype, 5, a=(count, m, k), b=(count, k, n), c=(count, n, k), v=(k,))
    expressions = ["a @ b", "b.mT @ a.mT.conj()", "b.mT.conj() @ b", "a @ a.mT"]
    expressions += ["a[0] @ c.mT", "a @ b[..., :1]", "v @ b"]
    calculator.check(inputs, expressions, equal, chunk=inputs["a"].nbytes // 2)


@pytest.mark.parametrize("dtype", ["float32", "float64", *oracle.COMPLEXES])
def test_batches_of_random_sizes(calculator, dtype):
    rng = np.random.default_rng(list(dtype.encode()))
    inputs, expressions = {}, []
    for i, most in enumerate([8, 8, 30, 96]):
        m, n, k = rng.integers(1, most + 1, 3)
        inputs |= whole_numbers(dtype, i, **{f"a{i}": (47, m, k), f"b{i}": (47, n, k)})
        expressions += [f"a{i} @ b{i}.mT.conj()", f"b{i}.mT @ b{i}"]
    calculator.check(inputs, expressions, equal)


def test_batches_broadcast_and_round_as_numpy_does(calculator):
    rng = np.random.default_rng(6)
    shapes = {"a": (4, 1, 6, 9), "b": (5, 9, 7), "e": (2, 1, 1, 2, 1, 3, 9, 2)}
    inputs = {name: oracle.random_array(rng, "complex64", shape) for name, shape in shapes.items()}
    expressions = ["a @ b", "(a @ b)[::2, 1:, ::-2, 3]", "a[0] @ e", "b.mT @ (b @ b.mT)"]
    calculator.check(inputs, expressions, close(16, floor=30), chunk=1000)


def test_a_nan_stays_in_its_own_row_and_column(calculator):
    inputs = whole_numbers("float32", 7, s=(50, 13, 70), a=(130, 70))
    inputs["s"][7, 12, 69] = inputs["a"][129, 0] = np.nan
    inputs["s"][8, 0, 0] = np.inf
    calculator.check(inputs, ["s @ s.mT", "s @ a[-9:].T", "a @ a.T", "a @ a[0]"], equal)


@pytest.mark.parametrize(
    "expression",
    [
        "h.mT.conj() @ h",
        "moveaxis(h, -1, 0).mT.conj() @ moveaxis(h, -1, 0)",
        "moveaxis(h, -1, 0) @ moveaxis(h, -1, 0)",
    ],
)
def test_a_batch_is_read_once(calculator, expression):
    shape = (12, 12, 1001) if "moveaxis" in expression else (1001, 12, 12)
    inputs = whole_numbers("complex64", 8, h=shape)
    check_reads_once(calculator, Case.of(inputs, [expression], chunk="64KiB"))


@sanitizer.under_each_tool
def test_the_kernels_pass_compute_sanitizer(setting, tmp_path):
    inputs = whole_numbers("float32", 9, a=(131, 140), x=(5000, 3), s=(45, 3, 5))
    inputs |= whole_numbers("complex64", 9, h=(3, 75, 41))
    inputs["a"][130, 0] = np.inf
    expressions = [
        "a@a.T",
        "x.T@x",
        "float16(x).T@float16(x)",
        "s@s[0].T",
        "h.mT.conj()@h",
        "h@(2*h).mT",
    ]
    expressions += ["a @ a[0]", "x[:, 0] @ x"]
    sanitizer.check_finds_nothing(setting, tmp_path, expressions, inputs, precision="split")


@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="needs AVX2")
def test_blas_kernels_follow_the_processors_features_unless_the_user_chooses():
    def kernels(**settings):
        told = headrace("eval", "1", env={"OPENBLAS_VERBOSE": "2", **settings}).stderr
        return re.search(r"Core: (\w+)", told)[1]

    assert kernels() in ("Haswell", "SkylakeX")
    assert kernels(OPENBLAS_CORETYPE="Nehalem") == "Nehalem"
