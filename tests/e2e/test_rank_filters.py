"""Median, rank, minimum and maximum filters against SciPy."""

import numpy as np
import pytest
import scipy.ndimage

import oracle
import sanitizer
from calculator import Case, equal, identical
from harness import RpcError

pytest_plugins = ["calculator"]

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
REALS = ["bool", *oracle.INTEGERS, *oracle.FLOATS]


def small_integers(rng, shape, dtype="int16"):
    return rng.integers(0, 120, shape).astype(dtype)


def random_filter(rng, dimensions):
    axes = rng.permutation(dimensions)[: rng.integers(1, min(dimensions, 4) + 1)].tolist()
    sizes = rng.integers(1, [12, 6, 4, 3][len(axes) - 1] + 1, len(axes)).tolist()
    # SciPy pairs origins with sizes in another order when `axes` is not rising.
    rising = axes == sorted(axes)
    origins = [int(rng.integers(n)) - n // 2 if rising else 0 for n in sizes]
    window = f"size={sizes}"
    # SciPy's rank filters ignore the holes in a footprint of one dimension.
    if dimensions > 1 and rng.random() < 0.4:
        footprint = rng.random(sizes) < 0.6
        footprint.flat[rng.integers(footprint.size)] = True
        window = f"footprint={footprint.astype(int).tolist()}"
    call = rng.choice(
        [
            "median_filter(x",
            "median_filter(x",
            f"percentile_filter(x, {rng.uniform(-100, 100):.1f}",
            "minimum_filter(x",
            "maximum_filter(x",
        ]
    )
    borders = f"mode='{rng.choice(MODES)}', cval={rng.integers(120)}"
    return f"{call}, {window}, {borders}, origin={origins}, axes={axes})"


@pytest.mark.parametrize(
    ("shape", "dtype", "order", "chunk"),
    [
        ((1031,), "float32", "C", 700),
        ((37, 301), "uint8", "C", 3000),
        ((33, 27), "float64", "F", 600),
        ((7, 12, 35), "uint16", "C", 900),
        ((29, 11, 3), "int32", "C", "1MiB"),
        ((5, 4, 7, 6), "int16", "F", 500),
        ((2, 3, 2, 4, 1, 3, 2, 5), "uint16", "C", 800),
    ],
)
def test_random_filters(calculator, shape, dtype, order, chunk):
    rng = np.random.default_rng(shape)
    x = small_integers(rng, shape, dtype).copy(order)
    for _ in range(2):
        calculator.check({"x": x}, [random_filter(rng, x.ndim) for _ in range(5)], chunk=chunk)


def by_places(x, text):
    """The filter of each value's place among them all, which SciPy can hold in its doubles.

    -0.0 has a place below 0.0, and a window that holds a NaN gives NaN.
    """
    flat = x.ravel()
    order = np.lexsort([~np.signbit(flat), flat])
    places = np.argsort(order).reshape(x.shape)
    found = flat[order][oracle.evaluate(text, {"x": places})]
    if x.dtype.kind == "f":
        window = text.partition("(x, ")[2]
        found[oracle.evaluate(f"maximum_filter(isnan(x), {window}", {"x": x})] = np.nan
    return found


@pytest.mark.parametrize("dtype", REALS)
def test_every_dtype_is_exact_and_a_nan_stays_in_its_windows(calculator, dtype):
    rng = np.random.default_rng(1)
    x = oracle.random_array(rng, dtype, (41, 67))
    awkward = np.repeat(oracle.awkward_values(dtype), 2)
    x.flat[rng.permutation(x.size // 2)[: awkward.size]] = awkward
    x[-9:, :30] = np.where(rng.random((9, 30)) < 0.5, -0.0, 0.0)
    expressions = [
        "median_filter(x, (3, 3))",
        "median_filter(x, (11, 12))",
        "minimum_filter(x, (3, 12))",
        "maximum_filter(x, (3, 12))",
        "minimum_filter(x, footprint=arange(169).reshape(13, 13) % 7 > 0)",
    ]
    case = Case.of({"x": x}, expressions, chunk="4KiB")
    expected = {name: by_places(x, text) for name, text in case.compute.items()}
    case.verify(calculator.run(case), expected, identical)


def test_bfloat16(calculator):
    x = np.random.default_rng(2).integers(-99, 99, (20, 30)).astype("float32") / 4
    x[3, 4], x[9, 9], x[15, 15] = np.nan, np.inf, -np.inf
    texts = ["median_filter({}, (3, 3))", "minimum_filter({}, (3, 12))"]
    case = Case.of({"x": x}, [f"float32({text.format('bfloat16(x)')})" for text in texts])
    expected = {f"r{i}": by_places(x, text.format("x")) for i, text in enumerate(texts)}
    case.verify(calculator.run(case), expected, identical)


@pytest.mark.parametrize("dtype", ["uint16", "float64"])
def test_long_and_large_windows(calculator, dtype):
    rng = np.random.default_rng(3)
    inputs = {
        "x": oracle.random_array(rng, dtype, (9, 14, 27)),
        "line": oracle.random_array(rng, dtype, (9001,)),
        # Beside one far value, the rest differ only in their last bits.
        "close": np.r_[0, 60000 + np.arange(5000) / 2**22 * rng.choice([-1, 1], 5000)].astype(
            dtype
        ),
    }
    expressions = [
        "median_filter(x, 5)",
        "median_filter(x, (6, 7, 8), mode='wrap')",
        "rank_filter(x, -3, (5, 6, 7), mode='constant', cval=1)",
        "rank_filter(x, 0, 3)",
        "percentile_filter(x, 100, 3)",
        "maximum_filter(x, 9)",
        "minimum_filter(x, (2, 13, 40), origin=(-1, 3, -11), mode=['wrap', 'mirror', 'nearest'])",
        "maximum_filter(x, (17, 50, 45), mode='mirror')",
        "median_filter(line, 31)",
        "median_filter(line, 1500, origin=200, mode='nearest')",
        "median_filter(close, 301)",
        "maximum_filter1d(line, 2001, origin=-700)",
        "minimum_filter1d(x, 11, axis=0, mode='constant', cval=0)",
    ]
    calculator.check(inputs, expressions, chunk="48KiB")


@pytest.mark.parametrize("tile", [1, 5])
def test_a_border_applies_at_the_arrays_edge_and_not_a_tiles(calculator, tile):
    for mode in MODES:
        expressions = [f"{name}_filter(x, 5, mode='{mode}')" for name in ("median", "minimum")]
        calculator.check({"x": np.arange(1.0, 10)}, expressions, chunk=8 * tile)


@pytest.mark.parametrize(("shape", "radius"), [((6,), 2), ((2, 5), 3), ((1, 3), 20)])
@pytest.mark.parametrize(
    ("mode", "padding"),
    list(zip(MODES, ["symmetric", "reflect", "edge", "wrap", "constant"], strict=True)),
)
def test_a_halo_may_exceed_a_tile_or_the_array(calculator, shape, radius, mode, padding):
    x = oracle.random_array(np.random.default_rng(4), "float32", shape)
    size = 2 * radius + 1
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, radius, padding), [size] * x.ndim)
    ordered = np.sort(windows.reshape(*shape, -1))
    ranks = [0, 1, ordered.shape[-1] // 2, -1]
    expressions = [f"rank_filter(x, {rank}, {size}, mode='{mode}')" for rank in ranks]
    case = Case.of({"x": x}, expressions, chunk=20)
    expected = {f"r{i}": ordered[..., rank] for i, rank in enumerate(ranks)}
    case.verify(calculator.run(case), expected, identical)


def test_views_and_neighbours(calculator):
    x = small_integers(np.random.default_rng(5), (13, 22, 31), "uint16")
    for expression in [
        "median_filter(x, (1, 3, 3))[::3, 2:17:2, ::-5]",
        "median_filter(x[::-1, 1::2, 3:], (1, 3, 3))[4]",
        "median_filter(x.T, (3, 3, 1))",
        "maximum_filter(median_filter(x, (1, 3, 3), mode='wrap'), 3, mode='wrap')",
        "maximum_filter(median_filter(x, (1, 3, 3)), (5, 1, 1), mode='wrap')",
        "(x - median_filter(x // 2, (1, 3, 3))).max(axis=1)",
        "maximum_filter(x.min(0, keepdims=True), 3, mode='constant', cval=9)",
    ]:
        calculator.check({"x": x}, [expression], chunk=1500)


def test_outputs_constants_and_odd_shapes(calculator):
    x = small_integers(np.random.default_rng(6), (9, 30), "uint8")
    expressions = [
        "median_filter(x, 3, output=float32, mode='constant', cval=77.9)",
        "median_filter(x / 7, 3, output=int16)",
        "minimum_filter(x, 3, output=float64, mode='constant', cval=-0.5)",
        "median_filter(x, 3, footprint=ones((3, 3)))",
        "median_filter(x, 1)",
        "maximum_filter(x, 3, axes=())",
        "maximum_filter(x[:0], 3)",
        "median_filter(x[:, :0], 3)",
        "maximum_filter(x[2, 3], 3)",
        "maximum_filter1d(x, 1000001, axis=0)",
    ]
    calculator.check({"x": x}, expressions)


def test_the_holes_in_a_footprint_of_one_dimension_count(calculator):
    x = small_integers(np.random.default_rng(10), (99,))
    case = Case.of({"x": x}, ["median_filter(x, footprint=[1, 0, 0, 1, 1])"])
    expected = scipy.ndimage.median_filter(x[None], footprint=[[1, 0, 0, 1, 1]])[0]
    case.verify(calculator.run(case), {"r0": expected}, identical)


def test_axes_out_of_order_pair_with_sizes_and_origins_as_in_scipy(calculator):
    x = small_integers(np.random.default_rng(11), (8, 9, 25))
    windows = [
        "(3, 4), origin=(1, -1), axes=(2, 0)",
        "(3, 4, 3), origin=(1, -1, 0), axes=(2, 0, 1)",
    ]
    names = ["median_filter", "minimum_filter", "grey_dilation"]
    expressions = [f"{name}(x, {window})" for name in names for window in windows]
    expressions.append("grey_dilation(x, footprint=[[1, 0], [0, 1], [1, 1]], axes=(2, 0))")
    expressions.append("binary_dilation(x < 9, ones((3, 4)), origin=(1, 0), axes=(2, 0))")
    calculator.check({"x": x}, expressions)


def test_a_footprint_may_come_from_a_file(calculator):
    rng = np.random.default_rng(7)
    inputs = {"x": small_integers(rng, (6, 23, 40)).copy("F"), "f": rng.random((4, 5)) < 0.6}
    calls = ["median_filter(x", "rank_filter(x, -2", "percentile_filter(x, 100", "minimum_filter(x"]
    expressions = [f"{call}, footprint=f, axes=(0, 2))" for call in calls]
    calculator.check(inputs, expressions, chunk="2KiB")


@pytest.mark.parametrize(
    ("call", "reason"), [("median_filter", "too few elements"), ("maximum_filter", "all false")]
)
def test_an_empty_footprint_in_a_file_fails_the_job(calculator, call, reason):
    inputs = {"x": np.ones((5, 6), "int16"), "f": np.zeros((3, 3))}
    report = calculator.client.run(calculator.job(Case.of(inputs, [f"{call}(x, footprint=f)"])))
    assert report["state"] == "failed"
    assert reason in report["error"]["message"]


def test_filters_fuse_into_one_pass(calculator):
    x = oracle.random_array(np.random.default_rng(8), "uint16", (96, 64, 128))
    text = "(maximum_filter(median_filter(x, (1, 3, 3)), 3) > 60000).sum(axis=0)"
    case = Case.of({"x": x}, [text], chunk="512KiB")
    job = calculator.job(case)
    report = calculator.client.run(job)
    assert report["passes"] == 1
    assert report["tiles"] > 1
    assert report["stages"]["read"]["bytes"] < 1.25 * x.nbytes
    case.verify({"r0": np.load(job["outputs"]["r0"])}, case.expected(), equal)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("median_filter(x)", "needs a size or a footprint"),
        ("median_filter(x, 0)", "size must be from 1"),
        ("median_filter(x, (3, 3, 3))", "one for each of 2 axes"),
        ("median_filter(x, 5000)", "past the limit"),
        ("median_filter(x, 3, origin=2)", "origin must be from -1 to 1"),
        ("median_filter(x, 3, mode='edge')", "unknown mode"),
        ("median_filter(x, 3, output=complex64)", "output must be real"),
        ("median_filter(x * 1j, 3)", "input must be real"),
        ("median_filter(x, 5, footprint=ones((3, 3)))", r"size gives a window of \(5, 5\)"),
        ("median_filter(x, footprint=[1, 1])", "footprint must be a real array of 2 dim"),
        ("maximum_filter(x, footprint=[[0, 0]])", "all false"),
        ("rank_filter(x, 9, 3)", "too few elements for the rank"),
        ("rank_filter(x, -3, footprint=[[1, 0, 1]])", "too few elements for the rank"),
        ("percentile_filter(x, nan, 3)", "percentile must be from -100 to 100"),
    ],
)
def test_refusals(calculator, expression, message):
    job = calculator.job(Case.of({"x": np.ones((4, 5))}, [expression]))
    with pytest.raises(RpcError, match=message):
        calculator.client.call("plan", job=job)


@sanitizer.under_each_tool
def test_the_sanitizer_finds_nothing(setting, tmp_path):
    x = oracle.random_array(np.random.default_rng(9), "uint16", (7, 45, 71))
    expressions = [
        "median_filter(x, 3, mode='mirror')",
        "maximum_filter(x, (3, 11, 13), mode='constant')",
        "median_filter(float32(x[:2]), (1, 11, 12))",
        "minimum_filter(uint8(x), footprint=f, axes=(1, 2), mode='wrap')",
        "grey_dilation(x[0], structure=[[1, 2, 3]])",
    ]
    footprint = scipy.ndimage.generate_binary_structure(2, 1)
    sanitizer.check_finds_nothing(setting, tmp_path, expressions, {"x": x, "f": footprint})
