"""sort and argsort. Lines are sorted on chip up to 4,096 to 16,384 elements, by dtype."""

import numpy as np
import pytest

import oracle
import sanitizer
from calculator import Case, equal, identical
from harness import RpcError

pytest_plugins = ["calculator"]

ONE_OF_EACH_SIZE = ["int8", "uint16", "float32", "float64"]


def with_ties(rng, dtype, shape):
    """A third of the elements are awkward ones, such as NaN and -0.0, and so repeat."""
    awkward = rng.choice(oracle.awkward_values(dtype), shape)
    return np.where(rng.random(shape) < 1 / 3, awkward, oracle.random_array(rng, dtype, shape))


@pytest.mark.parametrize("dtype", oracle.DTYPES)
def test_every_dtype_sorts_as_in_numpy(calculator, dtype):
    rng = np.random.default_rng(1)
    inputs = {"x": with_ties(rng, dtype, (23, 5, 150))}
    axes = [0, -1, None]
    stable = [f"{f}(x, {axis}, kind='stable')" for f in ("sort", "argsort") for axis in axes]
    calculator.check(inputs, stable)
    if np.dtype(dtype).kind == "f":
        calculator.check(inputs, [f"sort(x, {axis})" for axis in axes], equal)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_lines_of_awkward_lengths(calculator, dtype):
    rng = np.random.default_rng(2)
    lengths = [1, 2, 3, 9, 17, 32, 33, 64, 65, 300, 1025, 4096, 4097, 8192, 8193, 16384, 16385]
    shapes = [(max(3, 20_000 // n), n) for n in lengths] + [(1, 300_007), (2, 70_001)]
    for turn, axis in [(np.asarray, 1), (np.transpose, 0)]:
        inputs = {f"x{s[1]}": turn(with_ties(rng, dtype, s)).copy() for s in shapes}
        calls = ["sort({}, {})", "argsort({}, {}, stable=True)"]
        calculator.check(inputs, [c.format(name, axis) for name in inputs for c in calls], equal)


@pytest.mark.parametrize("chunk", ["300", "8KiB"])
@pytest.mark.parametrize("order", "CF")
def test_sorting_fuses_with_views_and_neighbours(calculator, chunk, order):
    x = with_ties(np.random.default_rng(3), "int16", (11, 14, 9)).copy(order)
    expressions = [
        "sort(x, axis=1)[::2, 3:9, ::-1]",
        "sort(x.T[::2, ::-1] // 7, axis=0)",
        "sort(x, 0)[-1] - sort(x, 0)[0]",
        "x.argsort(1, 'mergesort').argsort(1, stable=True)",
        "argsort(x.T, axis=None, stable=True)",
        "sort(x.T, axis=None)[::5]",
        "sort(x.max(axis=1)).sum(axis=0)",
        "take_along_axis(x, argsort(x % 5, 1, stable=True), 1)",
    ]
    calculator.check({"x": x}, expressions, chunk=chunk)


def test_sorting_nothing_or_one(calculator):
    inputs = {"x": np.zeros((0, 3), np.float32), "s": np.array(2.5)}
    calculator.check(
        inputs, ["sort(x)", "argsort(x, 0)", "sort(x, None)", "sort(s, None)", "argsort(s)"]
    )


def test_bfloat16_sorts_by_value(calculator):
    x = np.float32([3, -0.5, np.nan, -np.inf, 2**100, -np.nan, 0, np.inf, -7])
    case = Case.of({"x": x}, ["float32(sort(bfloat16(x)))", "argsort(bfloat16(x))"])
    case.verify(calculator.run(case), {"r0": np.sort(x), "r1": x.argsort(stable=True)}, identical)


def test_a_sort_within_tiles_reads_once(calculator):
    x = np.random.default_rng(4).random((50, 4000), np.float32)
    case = Case.of({"x": x}, ["sort(x * 2, axis=0)[5:45].max(axis=0)"], chunk="64KiB")
    report = calculator.client.run(calculator.job(case))
    assert (report["passes"], report["stages"]["read"]["bytes"]) == (1, x.nbytes)


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("sort(x, axis=2)", "axis"),
        ("sort(x[0, 0])", "axis"),
        ("sort(x, order='a')", "order"),
        ("argsort(x, kind='bogosort')", "kind"),
        ("sort(x, kind='stable', stable=True)", "not both"),
        ("x.sort()", r"write sort\(x\)"),
        ("sort(broadcast_to(x[0, 0], (2**31,)))", r"sort\(\) needs a whole line"),
    ],
)
def test_bad_sorts_are_refused(calculator, expression, words):
    job = calculator.job(Case.of({"x": np.ones((3, 4), np.uint8)}, [expression]))
    with pytest.raises(RpcError, match=words):
        calculator.client.call("plan", job=job)


@sanitizer.under_each_tool
def test_sorting_and_taking_under_the_sanitizer(setting, tmp_path):
    rng = np.random.default_rng(5)
    inputs = {"x": with_ties(rng, "float32", (70, 241)), "i": rng.integers(-70, 70, 33)}
    expressions = ["sort(x, 0)", "argsort(x, 1)", "argsort(x, None)", "x[i]"]
    sanitizer.check_finds_nothing(setting, tmp_path, expressions, inputs)
