"""Joining, padding, reshaping and making arrays, against NumPy."""

import numpy as np
import pytest

import oracle
from calculator import Case, close
from harness import RpcError
from sanitizer import check_finds_nothing, under_each_tool

pytest_plugins = ["calculator"]

CHUNKS = ["64", "1KiB", "1MiB"]

JOINS = [
    "concatenate([x, y])",
    "concatenate((x, x[:0], y * 2, x[::-2]), axis=0)[::3]",
    "concatenate([x[..., :1], x, x[..., -1:]], -1)[:, ::-1, ::-2]",
    "concatenate([x, y], axis=None)",
    "concatenate([x, y], dtype=float64).max(axis=0)",
    "concatenate([x.T, y.T], axis=2).T - x[0]",
    "concatenate([x, y])[7:]",
    "concatenate([x, y])[2, 3]",
    "concatenate(x)",
    "stack([x, x + 1, -x], axis=-1)",
    "stack([x[0], y[1]], 1)[:, 1]",
    "stack([x.min(), x.max(), 3])",
    "hstack([x, x]) + 1",
    "vstack([x[0, 0], y[0]])",
    "roll(x, 3)",
    "roll(x, -9, axis=1)",
    "roll(x * 2, (1, 2, 3), axis=(0, 2, 0))",
    "roll(x, 1, axis=(0, 1, 2))[1::2]",
    "repeat(x, 3, axis=1)",
    "x.repeat(2)",
    "tile(x[0], (2, 1, 3))",
    "diff(x)",
    "diff(y, 3, axis=1)",
    "diff(x > 0, axis=0)",
    "diff(x, 9, axis=0)",
    "diff(x, prepend=0, append=x[..., :2])",
    "uniform_filter(concatenate([x, x]), 3)",
    "uniform_filter(roll(x, 2, 1), 3, mode='wrap')",
    "concatenate([uniform_filter(x, 3), x], axis=1)[:, 1::4]",
]
RESHAPES = [
    "uniform_filter(x, 3).ravel()",
    "uniform_filter(x, 3).reshape(9, 7, 11)[::-1, 2:]",
    "uniform_filter(x, 3).reshape(7, 3, 3, 11).max(axis=2)",
    "uniform_filter(x, 3).reshape(-1, 11)[::5]",
    "uniform_filter(x.T.reshape(33, 21), 3)",
    "uniform_filter(x.T.reshape(33, 21), 3, mode='wrap')",
    "x[:, ::2].reshape(35, 11)[::-1].reshape(5, 77)",
    "x.T.ravel()[::-3] * 2",
    "x.max(axis=1).reshape(11, 1, 7).T",
    "outer(flipud(x)[0, 0], fliplr(y)[:2, :3])",
    "arange(24).reshape(2, 3, 4)[::-1]",
]
VIEWS = [
    "x.view(int32)",
    "x.view(uint8)",
    "x.view(float16).view(float32)",
    "x[..., 1:].view(complex64)",
    "float64(x[..., :8]).view(complex128).view('u2')[::-1, :, 3::5]",
    "y.ravel()[:40].view(int64)",
    "uint8(x > 0).view(bool)",
    "(x > 0).view(int8)",
    "x[:0].view(uint16)",
    "x.view()",
]
CREATIONS = [
    "zeros((3, 4))",
    "ones(5, dtype=int8)",
    "full((2, 3), 7)",
    "full((2, 3), [1.5, 2, 3], float32)",
    "zeros_like(x) + ones_like(y[0], bool) + full_like(x, 2)",
    "arange(1000)",
    "arange(0)",
    "arange(5, 1)",
    "arange(10, -10, -3)",
    "arange(stop=4, step=2)",
    "arange(0.1, 30, 0.1)",
    "arange(0.1, 30, 0.1, dtype=float32)",
    "arange(0.1, 30, 0.1, dtype=float16)",
    "arange(-3, 3, 0.5, dtype=int)",
    "arange(300, dtype=uint8)",
    "arange(2**60, 2**60 + 7, 2)",
    "arange(sqrt(2), 9)",
    "linspace(0, 1)",
    "linspace(-3, 8.5, 1001, endpoint=False)",
    "linspace(0, 10, 7, dtype=int)",
    "linspace(2, 3, 1)",
    "linspace(2, 3, 0)",
    "linspace(0, 5e-324, 5)",
    "linspace(x.min(), x.max(), 33)",
    "linspace(x[0], 1, 4, axis=-1)",
    "linspace(0, 1, 8, retstep=True)[1]",
    "eye(5)",
    "eye(40, 31, -3, dtype=complex64)",
    "x[:, :, :9] + 2 * identity(9, float32)",
    "eye(1)",
]


def arrays():
    rng = np.random.default_rng(3)
    # Multiples of 27 keep the means of three exact, whatever the order of summing.
    x = 27 * rng.integers(-99, 99, (7, 9, 11)).astype(np.float32)
    return {"x": x, "y": np.asfortranarray(oracle.random_array(rng, "int16", (4, 9, 11)))}


@pytest.mark.parametrize("chunk", CHUNKS)
@pytest.mark.parametrize("group", ["JOINS", "RESHAPES", "VIEWS", "CREATIONS"])
def test_agrees_with_numpy(calculator, group, chunk):
    for expression in globals()[group]:
        calculator.check(arrays(), [expression], chunk=chunk)


def test_a_range_is_never_made_whole(calculator):
    got = calculator.run(Case.of({}, ["arange(2**50)[-2:]"]))
    assert got["r0"].tolist() == [2**50 - 2, 2**50 - 1]


def test_windows(calculator):
    names = ["hanning", "hamming", "blackman"]
    expressions = [f"{name}({n})" for name in names for n in (-1, 0, 1, 2, 257)]
    calculator.check({}, expressions, close(4, floor=1), chunk="1KiB")


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_pads_at_random(calculator, mode):
    rng = np.random.default_rng(len(mode))
    for _ in range(8):
        shape = tuple(rng.integers(1, 7, rng.integers(1, 4)).tolist())
        widths = rng.integers(0, 15, (len(shape), 2)).tolist()
        values = f", constant_values={rng.integers(0, 9, (len(shape), 2)).tolist()}"
        expressions = [f"pad(x, {widths}, '{mode}'{values * (mode == 'constant')})"]
        expressions += [f"pad(x + 1, (2, 1), mode='{mode}')[::-2]"]
        x = oracle.random_array(rng, "int16", shape)
        calculator.check({"x": x}, expressions, chunk=str(rng.choice(CHUNKS[1:])))


@pytest.mark.parametrize(
    ("expression", "reads"),
    [
        ("concatenate([x, y, x])", 3),
        ("stack([x, y], axis=1).max(axis=0)", 2),
        ("concatenate([x, y])[400:]", 1),
        ("roll(x, (5, 7), (0, 1))", 1),
        ("pad(x, 2, mode='reflect')", 1),
        ("diff(x, axis=0)", 1),
        ("(x * hanning(500)).view(complex128)", 1),
        ("x.view(uint8)", 1),
        ("uniform_filter(x, (1, 3)).ravel()", 1),
        ("uniform_filter(x, (1, 3)).reshape(-1, 4, 500).max(axis=1)", 1),
    ],
)
def test_takes_one_pass_and_reads_each_part_once(calculator, expression, reads):
    x = np.ones((400, 500), np.float32)
    job = calculator.job(Case.of({"x": x, "y": x}, [expression], chunk="64KiB"))
    report = calculator.client.run(job)
    assert report["passes"] == 1
    assert report["stages"]["read"]["bytes"] == pytest.approx(reads * x.nbytes, rel=0.06)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("concatenate([x, x.T])", r"\(7, 9, 11\) and \(11, 9, 7\) cannot be joined along axis 0"),
        ("concatenate([])", "at least one array"),
        ("concatenate([1, 2])", "scalars cannot be concatenated"),
        ("concatenate([x, x], dtype=int32)", "cannot cast float32 to int32"),
        ("concatenate([x] * 257)", "limit of 256"),
        ("stack([x, y])", "cannot be stacked"),
        ("stack([x, x], out=x)", "'out' of stack"),
        ("pad(x, -1)", "pad_width must be 0 or more"),
        ("pad(x, ((1, 2), (3, 4)))", "a pair for each of 3 axes"),
        ("pad(x, 1, 'mean')", "'mean' is not supported"),
        ("pad(x, 1, 'reflect', reflect_type='odd')", "'reflect_type' of pad"),
        ("pad(x, 1, 'edge', constant_values=1)", "no meaning in the mode 'edge'"),
        ("pad(x[:0], 1, 'wrap')", "an empty axis"),
        ("pad(x, 10**12, 'wrap')", "past the limit"),
        ("x.view(float64)", "44 bytes"),
        ("arange(0, 1, 0)", "step must be other than 0"),
        ("arange(x.max())", "stop must be a real number"),
        ("arange(1e30)", "limit"),
        ("diff(x, -1)", "n must be 0 or more"),
        ("histogram(x)", "holds 2 results; pick one"),
        ("zeros(-1)", "negative"),
    ],
)
def test_refuses_with_the_cause(calculator, expression, cause):
    with pytest.raises(RpcError, match=cause):
        calculator.client.run(calculator.job(Case.of(arrays(), [expression])))


def test_results_that_are_stacked_into_another_dtype_get_a_warning(calculator):
    report = calculator.client.run(calculator.job(Case.of(arrays(), ["frexp(x)", "divmod(x, 2)"])))
    [warning] = report["warnings"]
    assert "'r0' holds 2 results, stacked as float64" in warning


@under_each_tool
def test_compute_sanitizer_finds_nothing(setting, tmp_path):
    expressions = [*JOINS[:4], JOINS[9], RESHAPES[1], VIEWS[1], VIEWS[3], "arange(1001)[::3]"]
    check_finds_nothing(setting, tmp_path, expressions, arrays())
