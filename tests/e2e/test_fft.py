"""Fourier transforms against NumPy's, and the passes that they take."""

import numpy as np
import pytest

import oracle
import sanitizer
from calculator import Calculator, Case, close, identical
from harness import Daemon, RpcError

pytest_plugins = ["calculator"]

TILINGS = pytest.mark.parametrize("options", [{}, {"chunk": 700}], ids=["whole", "tiled"])


def near(got, want):
    """A transform's error goes with the size of the whole, not of each value."""
    return close(32, floor=np.sqrt(np.mean(np.abs(want.astype(complex)) ** 2)))(got, want)


def arrays(dtype, seed, **shapes):
    rng = np.random.default_rng(seed)
    return {name: oracle.random_array(rng, dtype, shape) for name, shape in shapes.items()}


@TILINGS
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_one_axis(calculator, dtype, options):
    inputs = arrays(dtype, 0, x=(7, 12, 10)) | arrays(np.result_type(dtype, 1j), 1, z=(7, 12, 10))
    arguments = ["", "axis=0", "axis=1, norm='ortho'", "n=1", "n=2", "n=25, axis=-2"]
    arguments += ["n=32, norm='forward'", "5, 1, 'backward'"]
    calls = ["fft(z", "ifft(z", "rfft(x", "irfft(z"]
    expressions = [f"{call}, {rest})" for call in calls for rest in arguments]
    calculator.check(inputs, expressions, near, **options)


@pytest.mark.parametrize("length", [3, 49, 127, 262, 1000, 4099, 1 << 16, 3 * 5 * 7 * 11 * 13])
def test_awkward_lengths(calculator, length):
    inputs = arrays("float32", 2, x=(5, length)) | arrays("complex128", 3, z=(length, 3))
    expressions = ["rfft(x)", "fft(z, axis=0)", f"irfft(z, {length}, 0)", "ifft(x[0])"]
    calculator.check(inputs, expressions, near, chunk=12 * length)


@TILINGS
def test_several_axes(calculator, options):
    inputs = arrays("float64", 4, x=(6, 5, 8)) | arrays("complex64", 5, z=(6, 5, 8))
    arguments = ["", "axes=(2, 0), norm='ortho'", "s=(4, 9), axes=(0, 1)", "s=(-1, 6)"]
    calls = ["fft{}(z", "ifft{}(z", "rfft{}(x", "irfft{}(z"]
    expressions = [f"{call.format('n')}, {rest})" for call in calls for rest in arguments]
    expressions += [f"{call.format(2)})" for call in calls]
    expressions += ["fftn(x, axes=(1, 1))", "fftn(x, axes=())", "np.fft.irfftn(z, (3, -1), (0, 2))"]
    calculator.check(inputs, expressions, near, **options)


def test_every_dtype(calculator):
    inputs = {f"x_{dtype}": arrays(dtype, 6, x=(3, 8))["x"] for dtype in oracle.DTYPES}
    expressions = [f"{name}({x})" for x in inputs for name in ("fft", "irfft")]
    expressions += [f"rfft({x})" for x in inputs if "complex" not in x]
    calculator.check(inputs, expressions, near)


@TILINGS
def test_views_and_neighbours(calculator, options):
    inputs = arrays("float64", 7, x=(9, 20), e=(0, 4))
    inputs["f"] = np.asfortranarray(inputs["x"])
    expressions = ["fft(f)", "rfft(f, axis=0)", "fft(x[::-2, 1::3].T)", "rfft(x)[2:, ::-3]"]
    expressions += ["irfft(rfft(x * hanning(20)) * rfftfreq(20))", "mean(abs(rfft(x)) ** 2, 0)"]
    expressions += ["fftshift(fft2(x))", "irfft(rfft(x)) + rfft(x).real.sum()", "fft(e, 3, 0)"]
    expressions += ["fft(x.reshape(3, 1, 3, 2, 1, 2, 5, 1), axis=2)", "fft([1, 2, 3])"]
    calculator.check(inputs, expressions, near, **options)
    calculator.check(inputs, ["fft(e)", "rfft2(e, (2, 2))"], identical)


@pytest.mark.parametrize("length", [15, 16, 131, 262])
def test_a_nan_or_a_large_value_stays_in_its_own_line(calculator, length):
    x = arrays("float32", 8, x=(8, length))["x"]
    x[2, 3], x[5, 1] = np.nan, 1e30
    case = Case.of({"x": x}, ["rfft(x)", f"irfft(x, {length})", "fft(x)"])
    got, want = calculator.run(case), case.expected()
    for name in case.results:
        assert np.isnan(got[name][2]).any()
        assert near(*(np.delete(each[name], [2, 5], axis=0) for each in (got, want))).all()


def test_shifts_and_frequencies(calculator):
    arguments = ["", "0", "-1", "(2, 1)", "(0, 0)"]
    expressions = [f"{i}fftshift(x, {rest})" for i in ("", "i") for rest in arguments]
    arguments = ["1", "8", "9, 0.1", "10, d=1 / 44100", "4, float32(x[0, 0, 0])"]
    expressions += [f"{r}fftfreq({rest})" for r in ("", "r") for rest in arguments]
    calculator.check(arrays("int16", 9, x=(5, 4, 7)), expressions, chunk=64)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("rfft(x * 1j)", "takes real values, not complex128"),
        ("fft(x, 0)", "cannot transform 0 points"),
        ("irfft(x[:, :1])", "cannot transform 0 points"),
        ("fft(x, 2.5)", "n must be an integer"),
        ("fft(x, axis=2)", "axis 2 is out of bounds"),
        ("fft(x.sum())", "out of bounds"),
        ("fft(x, norm='unit')", "norm must be 'backward', 'ortho' or 'forward'"),
        ("fft(x, out=x)", "out"),
        ("fftn(x, (2, 2), (0,))", "s has 2 lengths, but there are 1 axes"),
        ("fftn(x, (2, 2, 2))", "s has 3 lengths"),
        ("rfftn(x, axes=())", "at least one axis"),
        ("fftfreq(0)", "n must be at least 1"),
        ("fft(x, 2 ** 40).sum()", "past the limit"),
        ("fft(x, 2 ** 62)", "past the limit"),
    ],
)
def test_a_bad_call_is_refused(calculator, expression, cause):
    job = calculator.job(Case.of({"x": np.ones((3, 4))}, [expression]))
    with pytest.raises(RpcError, match=cause):
        calculator.client.run(job)


def test_what_does_not_fit_takes_more_passes_until_one_line_does_not(tmp_path):
    inputs = arrays("complex64", 10, x=(48, 96, 64))
    with Daemon(tmp_path, "--device-memory", "2MiB") as daemon, daemon.connect() as client:
        calculator = Calculator(client, tmp_path)
        for expression, passes in [
            ("fft2(x)", 1),
            ("fftshift(fft2(x), (1, 2))", 1),
            ("fftn(x)", 2),
        ]:
            case = Case.of(inputs, [expression])
            job = calculator.job(case)
            report = client.run(job)
            case.verify({"r0": np.load(job["outputs"]["r0"])}, case.expected(), near)
            assert report["passes"] == passes
            assert report["stages"]["read"]["bytes"] == passes * inputs["x"].nbytes
            assert report["peak_device_bytes"] <= 2 << 20
        with pytest.raises(RpcError, match=r"too small.*fft\(\) needs a whole line of 294912"):
            client.run(calculator.job(Case.of(inputs, ["fft(x.ravel())"])))


@sanitizer.under_each_tool
def test_the_kernels_pass_compute_sanitizer(setting, tmp_path):
    if setting[0] != "memcheck":
        pytest.skip("this tool can deadlock while cuFFT loads a module beside another thread")
    expressions = ["irfft2(rfft2(x))", "irfft(rfft(x, 45, 0), 37, 0)", "ifft(x)"]
    sanitizer.check_finds_nothing(
        setting, tmp_path, expressions, arrays("float32", 11, x=(131, 70))
    )
