"""The linear filters give SciPy's values."""

import math
import random

import numpy as np
import pytest

import oracle
from calculator import Case, close, equal
from harness import RpcError
from linear_filters import MODES, check

pytest_plugins = ["calculator"]

TILINGS = pytest.mark.parametrize("options", [{}, {"chunk": 2048}], ids=["whole", "tiled"])


def data(dtype, shape, seed=0):
    return oracle.random_array(np.random.default_rng(seed), dtype, shape)


def random_filter(choose, shape):
    """A call on `x`, with weights from `w`."""
    rank = len(shape)
    axes = choose.sample(range(-rank, 0), choose.randint(1, min(rank, 4)))

    def each(options, count=None):
        return [choose.choice(options) for _ in range(count or len(axes))]

    sizes = each([1, 2, 3, 4, 5])
    origins = [choose.randrange(n) - n // 2 for n in sizes]
    ascending = [size for _, size in sorted(zip(axes, sizes, strict=True))]
    if len(axes) == rank:
        sizes = ascending = sorted(sizes)
        origins = [choose.randrange(n) - n // 2 for n in sizes]
    weights = f"w[:{np.prod(sizes)}].reshape({ascending})"
    mode, sigmas = repr(choose.choice(MODES)), each([0, 0.1, 0.6, 1, 2.3])
    calls = [
        f"gaussian_filter(x, {sigmas}, {each([0, 0, 1, 2, 3])}, mode={each(MODES)}, axes={axes}",
        f"gaussian_filter(x, 1.5, radius={each([None, 0, 1, 7])}, truncate=2, axes={axes}",
        f"gaussian_filter1d(x, 3, {axes[0]}, {choose.randrange(3)}, mode={mode}",
        f"gaussian_laplace(x, {each([0.7, 1])}, mode={each(MODES)}, axes={axes}, truncate=2",
        f"gaussian_gradient_magnitude(x, 0.8, mode={each(MODES)}, axes={axes}, radius=1",
        f"uniform_filter(x, {sizes}, mode={each(MODES)}, origin={origins}, axes={axes}",
        f"uniform_filter1d(x, {choose.randint(12, 90)}, {axes[0]}, mode={mode}, origin=-5",
        f"{choose.choice(['sobel', 'prewitt'])}(x, {axes[0]}, mode={each(MODES, rank)}",
        f"laplace(x, mode={each(MODES)}, axes={axes}",
        *(
            f"{name}(x, {weights}, mode={mode}, origin={origins}, axes={axes}"
            for name in ("correlate", "convolve")
        ),
        *(
            f"{name}(x, w[:{sizes[0]}], {axes[0]}, mode={mode}, origin={origins[0]}"
            for name in ("correlate1d", "convolve1d")
        ),
    ]
    return f"{choose.choice(calls)}, cval={choose.choice([0, 0, -1.5])})"


@pytest.mark.parametrize("seed", range(40))
def test_random_filters(calculator, seed):
    choose = random.Random(seed)
    rank = 1 + seed % 5
    extents = [[1, 7, 300], [3, 17, 40], [2, 3, 9, 19], [1, 3, 6, 9], [1, 2, 5]][rank - 1]
    shape = tuple(choose.choice(extents) for _ in range(rank))
    x = data(choose.choice(["float32", "float64", "int16"]), shape, seed)
    inputs = {"x": x.copy(choose.choice("CCF")), "w": data("float64", (625,), seed) / 4}
    options = choose.choice([{}, {"chunk": 2048}, {"chunk": 8192}])
    check(calculator, inputs, [random_filter(choose, shape) for _ in range(6)], **options)


@pytest.mark.parametrize("dtype", oracle.DTYPES)
def test_every_dtype(calculator, dtype):
    expressions = ["gaussian_filter(x, 1)", "convolve(x, [[0.25, -0.5], [1.125, 0.5]])"]
    check(calculator, {"x": data(dtype, (9, 21))}, expressions)


def test_bfloat16_is_filtered_in_float32(calculator):
    expressions = ["gaussian_filter(bfloat16(x), 1)", "bfloat16(gaussian_filter(float32(y), 1))"]
    compute = {name: f"float32({text})" for name, text in zip("ab", expressions, strict=True)}
    x = np.float32(data("int8", (9, 21)))
    got = calculator.run(Case({"x": x, "y": x}, compute))
    np.testing.assert_array_equal(got["a"], got["b"])
    assert np.ptp(got["a"]) > 50


def test_integers_round_once_and_saturate(calculator):
    inputs = {"x": np.uint8([0, 0, 1, 4, 255, 255, 0])}
    expected = {
        "correlate1d(x, [0.5, 0.5])": np.uint8([0, 0, 0, 2, 130, 255, 128]),
        "sobel(x)": np.uint8([0, 1, 4, 254, 251, 0, 0]),
        "sobel(x, output=int16)": np.int16([0, 1, 4, 254, 251, -255, -255]),
        "correlate1d(x, [1, 1], output=int8)": np.int8([0, 0, 1, 5, 127, 127, 127]),
        "correlate1d(x, [0.5, 0.5], output=float32)": np.float32(
            [0, 0, 0.5, 2.5, 129.5, 255, 127.5]
        ),
        "gaussian_filter(x, 0, output=int8)": np.int8([0, 0, 1, 4, 127, 127, 0]),
    }
    case = Case.of(inputs, list(expected))
    case.verify(
        calculator.run(case), dict(zip(case.results, expected.values(), strict=True)), equal
    )


@TILINGS
def test_complex_inputs_and_weights(calculator, options):
    inputs = {"z": data("complex64", (13, 31)), "x": data("int8", (13, 31), 1)}
    inputs["w"] = data("complex128", (2, 3), 2) / 2
    expressions = [
        f"{name}({x}, {w}, mode='constant', cval={cval})"
        for x, cval in (("z", "1-2j"), ("x", "3"))
        for name, w in zip(
            ["correlate", "convolve", "correlate1d", "convolve1d"],
            ["w", "w", "w[0]", "w[:, 1]"],
            strict=True,
        )
    ]
    expressions += ["gaussian_filter(z, 1, mode='constant', cval=2j)", "sobel(z, 0)", "laplace(z)"]
    expressions += ["gaussian_laplace(z, 1)", "correlate(z, w.real)"]
    check(calculator, inputs, expressions, **options)


@TILINGS
def test_views_and_chains_as_inputs(calculator, options):
    inputs = {"x": data("float32", (12, 5, 23)), "u": data("uint16", (14, 33), 1)}
    expressions = [
        "gaussian_filter(x.T, (1, 0, 2))",
        "gaussian_filter(x[::-2, 1:, ::3] * 2, 1, mode='wrap')",
        "correlate(moveaxis(x, 0, -1), x[:2, :3, :4] / 4, origin=(0, 1, -2))",
        "correlate(x[:, 0], ones((3, 3)) / 9)",
        "gaussian_filter(float32(u), sqrt(2))",
        "gaussian_filter(float32(u) > 30000, 2 / array([1, 2]), output=float32)",
        "sobel(gaussian_filter(x, 1, mode='mirror'), mode='wrap', output=float32)",
        "correlate1d(x, [[1, 2, 3]][0], 0)[::2, ::2, 1::3]",
        "correlate(x, [[[0.5]]], mode='constant')[::5, :, ::2]",
    ]
    check(calculator, inputs, expressions, **options)


def test_empty_arrays_scalars_and_many_axes(calculator):
    inputs = {"x": data("float64", (2, 3, 1, 2, 3, 2, 2, 3))}
    expressions = [
        *(f"{name}(x[:0])" for name in ("sobel", "laplace")),
        "gaussian_gradient_magnitude(x[0, :0], 1)",
        "correlate1d(x[:, :0], [1j, 2])",
        "gaussian_filter(x.max(), 2)",
        "laplace(x, axes=())",
        "correlate(x, 3, axes=())",
        "gaussian_filter(x, 0.4)",
        "laplace(x)",
        "convolve(x, x[0, 0, 0, 0] / 8, axes=(0, 1, 4, 6))",
    ]
    check(calculator, inputs, expressions)
    calculator.check(inputs, ["correlate(x.max(), 2) == 2 * x.max()"])


@pytest.mark.parametrize("mode", MODES)
def test_long_windows(calculator, mode):
    """These are applied in pieces, or as running sums."""
    inputs = {"x": data("float32", (700, 19)), "u": data("uint8", (5, 900), 1)}
    inputs["w"] = data("float32", (2000,), 2) / 40
    calls = [
        "correlate1d(x, w[:777], 0, origin=100",
        "convolve1d(u, w, output=float32",
        "correlate(x[:40], w[:1221].reshape(33, 37)",
        "convolve(x[:90].reshape(9, 10, 19), w[:567].reshape(9, 7, 9)",
        "uniform_filter(x, (301, 18), origin=(-150, 3)",
        "uniform_filter(x, (1000, 1)",
        "uniform_filter(u, (3, 257)",
        "uniform_filter1d(u, 1100",
        "uniform_filter1d(u.T, 300, 0",
        "uniform_filter1d(x[:, :2], 47, 0",
        "uniform_filter(u, (40, 100), output=float64",
    ]
    check(calculator, inputs, [f"{call}, mode='{mode}', cval=2)" for call in calls])


@pytest.mark.parametrize("mode", MODES)
def test_a_box_may_be_far_longer_than_its_axis(calculator, mode):
    inputs = {"x": data("float64", (7, 1, 2)), "u": data("uint8", (6, 5), 1)}
    calls = [
        "uniform_filter(x, (99, 50, 1001), origin=(49, -25, 3)",
        "uniform_filter(u, array([200, 53])",
    ]
    check(calculator, inputs, [f"{call}, mode='{mode}', cval=2)" for call in calls])

    # SciPy's own sum drifts over this many terms.
    line = inputs["x"][:, 0, 0]
    as_pad = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge"}.get(mode, mode)
    padded = np.pad(line, (1, 99998), as_pad)
    means = [math.fsum(padded[i : i + 100000]) / 100000 for i in range(len(line))]
    case = Case.of({"x": line}, [f"uniform_filter(x, 100000, mode='{mode}', origin=-49999)"])
    case.verify(calculator.run(case), {"r0": np.array(means)}, close(4, floor=1))

    # Adding all of these windows would take hours.
    case = Case.of(
        {"x": np.full((40, 50, 60), 3.0)}, [f"uniform_filter(x, 2**24, None, '{mode}', 3)"]
    )
    assert np.all(calculator.run(case)["r0"] == 3)


def test_large_tiles(calculator):
    """A GPU compiles a kernel for each of these shapes."""
    inputs = {"x": data("float32", (67, 91, 101)), "u": data("uint16", (431, 433, 3), 1)}
    expressions = [
        "gaussian_filter(x, 2)",
        "gaussian_filter1d(x.ravel(), 8, mode='constant', cval=1)",
        "sobel(x, 1, mode='wrap')",
        "correlate(x, x[:3, :2, :5] / 4, mode='constant')",
        "uniform_filter(x, 5, mode='mirror')",
        "gaussian_filter(u, (1, 1, 0))",
        "gaussian_filter(float32(u), 1, mode='nearest')",
        "uniform_filter(u, (3, 4, 1))",
    ]
    check(calculator, inputs, expressions)


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("np.convolve(x[0], [1, 2])", "convolve"),
        ("gaussian_filter(x, (1, 2, 3))", "sigma must be one value, or one for each of 2 axes"),
        ("gaussian_filter(x, x.max())", "sigma must be a real number"),
        ("gaussian_filter(x, nan)", "sigma must be finite"),
        ("gaussian_filter(x, 1e9)", "truncate * sigma must be from 0 to"),
        ("gaussian_filter(x, 1, order=-1)", "order must be from 0 to 32"),
        ("gaussian_filter(x, 1, radius=-1)", "radius must be from 0"),
        ("gaussian_filter1d(x, 0)", "sigma must be positive"),
        ("gaussian_filter(x, 1, output=x)", "output must be a dtype"),
        ("gaussian_laplace(x, 1, order=1)", "order"),
        ("sobel(x, 2)", "axis 2 is out of bounds"),
        ("sobel(x, cval=1j)", "cval must be a real number"),
        ("laplace(x, axes=(1, -1))", "repeats axis 1"),
        ("correlate(x, [1, 2])", "weights must have 2 dimensions"),
        ("correlate1d(x, [])", "weights must have from 1 to"),
        ("convolve1d(x, [1, 2], origin=1)", "origin must be from -1 to 0"),
        ("correlate(x, [[1]], mode=['wrap', 'wrap'])", "mode must be a string"),
        ("correlate(x, [[1j]], output=float32)", "output must be complex for complex weights"),
    ],
)
def test_refusals(calculator, expression, words):
    job = calculator.job(Case.of({"x": np.zeros((3, 4))}, [expression]))
    with pytest.raises(RpcError) as refusal:
        calculator.client.call("plan", job=job)
    assert words in refusal.value.message
