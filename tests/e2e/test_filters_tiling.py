"""The linear filters across tiles: borders, NaN, bits, passes and memory."""

import numpy as np
import pytest
import scipy.ndimage

import oracle
import sanitizer
from calculator import Calculator, Case, identical
from harness import Daemon
from linear_filters import MODES, check

pytest_plugins = ["calculator"]


def data(dtype, shape):
    return oracle.random_array(np.random.default_rng(1), dtype, shape)


@pytest.mark.parametrize("tile", [1, 5])
def test_a_border_applies_at_the_arrays_edge_and_not_a_tiles(calculator, tile):
    for name in ("correlate", "convolve1d"):
        expressions = [f"{name}(x, [1, 2, 3, 4, 5], mode='{mode}')" for mode in MODES]
        calculator.check({"x": np.arange(1.0, 10)}, expressions, chunk=8 * tile)


@pytest.mark.parametrize(("shape", "radius"), [((6,), 2), ((2, 5), 3), ((1, 3), 20)])
def test_a_halo_may_exceed_a_tile_or_the_array(calculator, shape, radius):
    expressions = [f"gaussian_filter(x, 9, radius={radius}, mode='{mode}')" for mode in MODES]
    check(calculator, {"x": data("float64", shape)}, expressions, chunk=8 * 5)


@pytest.mark.parametrize("options", [{}, {"chunk": 4096}])
def test_a_nan_reaches_exactly_the_windows_that_hold_it(calculator, options):
    x = data("float32", (51, 700))
    x[20, 330] = np.nan
    counts = {
        "gaussian_filter(x, 1)": 81,
        "gaussian_filter(x, (0, 3), order=1)": 25,
        "uniform_filter(x, 5)": 25,
        "uniform_filter(x, (20, 300))": 6000,
        "uniform_filter1d(x[18:23].ravel(), 1500)": 1500,
        "sobel(x)": 9,
        "laplace(x)": 5,
        "correlate1d(x, [1, 0, 1])": 3,
        "correlate(x, [[1, 0, 1], [0, 0, 2]])": 3,
    }
    case = Case.of({"x": x}, list(counts), **options)
    marked = np.where(np.isnan(x), x, 0)
    for (text, count), got in zip(counts.items(), calculator.run(case).values(), strict=True):
        if "uniform" in text:
            reached = oracle.evaluate(text, {"x": np.isnan(x).astype(float)}) > 1e-9
        else:
            reached = np.isnan(oracle.evaluate(text, {"x": marked}))
        assert reached.sum() == count, text
        np.testing.assert_array_equal(np.isnan(got), reached, text)


@pytest.mark.parametrize(
    ("shape", "chunks", "expressions"),
    [
        (
            (23, 330),
            [2048, 10000],
            [
                "gaussian_filter(x, 1.5, mode='wrap')",
                "gaussian_laplace(x, 1)",
                "correlate(x, x[:4, :3])",
                "uniform_filter(x, (3, 4))",
                "uniform_filter(float64(x) / 3, (1, 67))",
                "uniform_filter(float64(x) / 3, (18, 1), mode='constant')",
            ],
        ),
        (
            (1500, 3),
            [20000],
            [
                "sobel(uniform_filter1d(float64(x) / 3, 260, 0, mode='wrap'), mode='wrap')",
                "uniform_filter1d(float64(x) / 3, 301, 0, mode='mirror', origin=70)",
            ],
        ),
        (
            (67, 91, 101),
            ["256KiB"],
            ["gaussian_filter(x, 2)", "uniform_filter(x, 5, mode='mirror')"],
        ),
    ],
    ids=["small", "long", "large"],
)
def test_the_tiling_changes_no_bit(calculator, shape, chunks, expressions):
    inputs = {"x": data("float32", shape)}
    for expression in expressions:
        whole = calculator.run(Case.of(inputs, [expression], chunk="64MiB"))
        for chunk in chunks:
            case = Case.of(inputs, [expression], chunk=chunk)
            case.verify(calculator.run(case), whole, identical)


@pytest.fixture(scope="module")
def volume():
    return data("uint8", (96, 256, 320))


def run_within(budget, case, folder):
    with Daemon(folder, "--device-memory", budget) as daemon, daemon.connect() as client:
        job = Calculator(client, folder).job(case)
        plan = client.call("plan", job=job)
        report = client.run(job)
    assert 0 < report["peak_device_bytes"] <= plan["peak_device_bytes"] <= budget
    return plan, report, np.load(job["outputs"]["r0"])


def test_a_filter_that_widens_its_input_stays_within_the_budget(tmp_path, volume):
    case = Case.of({"x": volume}, ["gaussian_filter(x, 0.5, output=float64)"])
    _, report, got = run_within(64 << 20, case, tmp_path)
    assert report["tiles"] > 1
    assert np.abs(got - case.expected()["r0"]).max() < 1e-12


def test_a_filter_fuses_with_its_neighbours(tmp_path, volume):
    case = Case.of({"x": volume}, ["max(gaussian_filter(float32(x), 2) > 138, axis=0)"])
    plan, report, got = run_within(48 << 20, case, tmp_path)
    assert report["passes"] == 1
    assert report["tiles"] > 1
    assert plan["scratch_bytes"] < volume.nbytes / 16
    assert report["stages"]["read"]["bytes"] < 1.25 * volume.nbytes
    peaks = scipy.ndimage.gaussian_filter(np.float32(volume), 2).max(axis=0)
    assert 0.1 < got.mean() < 0.9
    assert np.all((got == (peaks > 138)) | (np.abs(peaks - 138) < 1e-3))


@sanitizer.under_each_tool
def test_the_kernels_under_compute_sanitizer(setting, tmp_path):
    inputs = {"x": data("float32", (11, 37, 21)), "u": data("uint8", (45, 67))}
    expressions = [
        "gaussian_filter(x, 0.6, mode='constant')",
        "gaussian_filter(u, 1, mode='wrap')",
        "correlate(x[:5, :9], x[:7, :7, :7])",
        "uniform_filter(x.reshape(-1, 21), (300, 3))",
    ]
    if setting[1] == "4MiB" and setting[0] != "racecheck":
        inputs["large"] = data("float32", (731, 733))
        expressions.append("gaussian_filter(large, 1)")
    sanitizer.check_finds_nothing(setting, tmp_path, expressions, inputs)
