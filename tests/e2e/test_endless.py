"""Endless inputs give what NumPy gives for the frames that came, however they arrive."""

import os
import threading
import warnings
from contextlib import suppress

import numpy as np
import pytest

from harness import Daemon, RpcError
from oracle import NAMESPACE

FRAME = (6, 8)
FLOWING = [
    "x * 2 + d",
    "x - mean(d[None] * w[:, None, None], axis=0)",
    "x[1:]",
    "x[::2]",
    "x[1::2]",
    "x[2:-3:3, ::-1]",
    "diff(x, axis=0)",
    "diff(x, axis=0, prepend=0)",
    "x.T",
    "x.sum(axis=(1, 2))",
    "x - x.mean(axis=(1, 2), keepdims=True)",
    "x.reshape(len(x), 48)",
    "x.reshape(-1, 8)[1:] * 2",
    "sort(x, axis=2).reshape(-1)",
    "abs(np.fft.rfft(x)) ** 2",
    "x @ d.T",
    "x + arange(len(x))[:, None, None]",
    "concatenate([d[None], x])",
    "gaussian_filter(x, 1.5)",
    "gaussian_filter(x[:-2], 1, mode='mirror')[::2]",
    "uniform_filter(x, (60, 1, 1), mode='nearest')",
    "uniform_filter1d(x, 9, axis=0, origin=4, mode='mirror')",
    "minimum_filter1d(x, 6, axis=0, origin=2)",
    "uniform_filter(x, 3, mode=('constant', 'wrap', 'wrap'))",
    "median_filter(x, size=3) - maximum_filter(median_filter(x, size=3), size=(5, 1, 1))",
]
FOLDS = [
    "x.sum(axis=0)",
    "x[::2].sum() - x[1::2].sum()",
    "nanmean(x, axis=0)",
    "average(x, axis=0)",
    "x.std(axis=(0, 2), ddof=1)",
    "diff(x, axis=0).sum(axis=0)",
    "gaussian_filter(x, 1).mean(axis=0) / 2",
    "histogram(x, bins=7, range=(-2, 2))[0]",
    "x[:, 0].T @ x[:, 0]",
    "x.shape[0]",
]
NEED_A_FRAME = ["x.argmax()", "x.argmin(axis=0)", "x.max(axis=0)", "x - x[0]", "x[:3].mean(axis=0)"]


def trickle(path, data, seed=0, most=2000):
    """Writes to a FIFO in pieces of random sizes, from a thread."""

    def write():
        rng = np.random.default_rng(seed)
        rest = memoryview(data)
        with suppress(BrokenPipeError), path.open("wb", buffering=0) as pipe:
            while rest:
                rest = rest[pipe.write(rest[: rng.integers(1, most)]) :]
                threading.Event().wait(rng.choice([0, 0, 0.002]))

    threading.Thread(target=write, daemon=True).start()


def job_for(folder, expressions, dtype="float64", frame=FRAME, suffix=".npy", **arrays):
    os.mkfifo(folder / "x")
    inputs = {"x": {"path": folder / "x", "dtype": dtype, "shape": [-1, *frame]}}
    for name, array in arrays.items():
        inputs[name] = folder / f"{name}.npy"
        np.save(inputs[name], array)
    compute = {f"y{i}": text for i, text in enumerate(expressions)}
    outputs = {name: folder / (name + suffix) for name in compute}
    return {"inputs": inputs, "compute": compute, "outputs": outputs}


def check(client, folder, expressions, x, expected=None, options=None, most=2000, **arrays):
    job = job_for(folder, expressions, x.dtype.str, x.shape[1:], **arrays)
    submitted = client.call("submit", job={**job, "options": options or {}})
    trickle(folder / "x", x.tobytes(), len(x), most)
    report = client.call("wait", id=submitted["id"])
    assert report["state"] == "succeeded", report["error"]
    assert report["progress"] is None
    for i, text in enumerate(expected or expressions):
        with warnings.catch_warnings(action="ignore"):
            wanted = np.asarray(eval(text, {**NAMESPACE, "x": x, **arrays}))
        got = np.load(folder / f"y{i}.npy")
        assert (got.dtype, got.shape) == (wanted.dtype.newbyteorder("="), wanted.shape), text
        assert report["outputs"][f"y{i}"]["shape"] == list(wanted.shape)
        tolerance = 1e-4 if got.dtype.char in "fF" else 1e-9
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, err_msg=text)
    assert not list(folder.glob(".headrace*"))
    return report


@pytest.mark.parametrize("frames", [0, 1, 2, 5, 64, 701])
@pytest.mark.parametrize("family", ["flowing", "folds", "heads"])
def test_results_match_numpy(client, tmp_path, frames, family):
    rng = np.random.default_rng(frames)
    x = rng.normal(size=(frames, *FRAME))
    sides = {"d": rng.normal(size=FRAME), "w": rng.normal(size=3)}
    expressions = {"flowing": FLOWING, "folds": FOLDS, "heads": NEED_A_FRAME}[family]
    if family == "heads" and frames == 0:
        job = client.call("submit", job=job_for(tmp_path, expressions))
        trickle(tmp_path / "x", b"")
        assert "empty axis" in client.call("wait", id=job["id"])["error"]["message"]
        assert list(tmp_path.iterdir()) == [tmp_path / "x"]
        return
    check(client, tmp_path, expressions, x, **sides)


def test_tiles_smaller_than_a_frame(client, tmp_path):
    x = np.random.default_rng(1).normal(size=(23, 24, 40)).astype(">f8")
    expressions = ["x + 1", "x.var(axis=0)", "x.max(axis=1)", "minimum_filter(x, 3)"]
    check(client, tmp_path, expressions, x, options={"chunk": 4096}, most=20000)


@pytest.mark.parametrize("frames", [3, 7, 9, 21, 1000])
def test_a_last_partial_group_is_dropped(client, tmp_path, frames):
    x = np.random.default_rng(2).normal(size=(frames, *FRAME))
    forms = {
        "{}.reshape(-1, 7, 6, 8).mean(axis=1)": ("x", 7),
        "{}.reshape(-1, 7, 48).max(axis=1).reshape(-1) + 1": ("sort(x)", 7),
        "{}.reshape(-1, 2, 6, 8).sum()": ("x[1:]", 2),
        "{}.reshape(-1, 17, 6, 8).sum(axis=1)": ("gaussian_filter(x, 1)", 17),
    }
    expressions = [form.format(a) for form, (a, _) in forms.items()]
    expected = [form.format(f"{a}[: len({a}) // {n} * {n}]") for form, (a, n) in forms.items()]
    expressions.append("x.reshape(-1, 5)")
    expected.append("x.ravel()[: x.size // 5 * 5].reshape(-1, 5)")
    report = check(client, tmp_path, expressions, x, expected)
    assert any("partial group" in warning for warning in report["warnings"])


def test_radio(client, tmp_path):
    x = np.random.default_rng(3).integers(-128, 128, 2 * 64 * 10 * 301 + 77, np.int8)
    form = (
        "(abs(fft(float32({}).view(complex64).reshape(-1, 64))) ** 2).reshape(-1, 10, 64).mean(1)"
    )
    expected = [form.format("x[:-77]")]
    check(client, tmp_path, [form.format("x")], x, expected, most=50000)


def test_no_temporary_is_cut_across_the_stream(client, tmp_path):
    expressions = ["histogram(x, 4, (-1, 1), density=True)[0]", "percentile(x, [10, 90], axis=1)"]
    check(client, tmp_path, expressions, np.random.default_rng(9).normal(size=(41, 8)))


def test_endless_queries_and_matrices(client, tmp_path):
    rng = np.random.default_rng(4)
    base = rng.normal(size=(50, 3)).astype(np.float32)
    a = rng.normal(size=(40, 3, 3))
    x = (a @ a.mT + np.eye(3)).astype(np.float32)
    x[[5, 33]] *= -1
    expressions = ["knn(b, x[:, 0], 2)[1]", "knn(x[:, 0], b, 2)[1]", "isnan(cholesky(x)[:, 0, 0])"]
    costs = "((x[:, :1] - b) ** 2).sum(-1)"
    expected = [f"argsort({costs})[:, :2]", f"argsort({costs}.T)[:, :2]", "x[:, 0, 0] < 0"]
    report = check(client, tmp_path, expressions, x, expected, most=100, b=base)
    (warning,) = report["warnings"]
    assert "2 of 40, at 5, 33" in warning


def test_rings_wrap_round_and_outgrow_the_budgets(tmp_path):
    x = np.random.default_rng(5).normal(size=(307, 32, 32)).astype(np.float32)
    group = "{}.reshape(-1, 100, 32, 32).mean(axis=1)"
    expressions = ["x[90:] - x[:-90]", "x.sum(axis=0)", "x[:20].max(0) - x", "x[::80]"]
    expected = [*expressions, group.format("sort(x)[:300]")]
    expressions.append(group.format("sort(x)"))
    flags = ["--host-memory", "2MiB", "--device-memory", "512KiB"]
    with Daemon(tmp_path, *flags) as small, small.connect() as client:
        report = check(client, tmp_path, expressions, x, expected, most=200000)
    assert report["peak_host_bytes"] <= 2 * 2**20


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("x - mean(x, axis=0)", "mean.. along the endless axis"),
        ("histogram(x, bins=4)[0]", "along the endless axis"),
        ("percentile(x, 30, axis=0)", "second pass"),
        ("median(x)", "second pass"),
        ("sort(x, axis=0)", "whole of the endless axis"),
        ("fft(x, axis=0)", "whole of the endless axis"),
        ("x[-1]", "from the end"),
        ("x[-5:]", "from the end"),
        ("x[::-1]", "reverses"),
        ("uniform_filter(x, 3, mode='wrap')", "wrap"),
        ("roll(x, 1, axis=0)", "second pass"),
        ("concatenate([x, x])", "after the end"),
        ("x / len(x)", "depends on the length"),
        ("x[: len(x) // 3]", "depends on the length"),
        ("x.reshape(2, -1)", "second pass"),
        ("x.T.ravel()", "mixed with an axis"),
        ("x[:, 0] @ x[:, 0].T", "two endless axes"),
        ("x + ones((3, 6, 8))", r"\(-1, 6, 8\)"),
        ("x.sum(axis=0).reshape(-1, 7)", "cannot reshape"),
    ],
)
def test_what_cannot_be_right_is_refused(client, tmp_path, expression, reason):
    with pytest.raises(RpcError, match=reason):
        client.call("submit", job=job_for(tmp_path, [expression]))


def test_a_dependence_that_only_short_streams_show_fails_the_job(client, tmp_path):
    job = job_for(tmp_path, ["x / min([len(x), 100])"])
    trickle(tmp_path / "x", np.ones((5, *FRAME)).tobytes())
    assert "depend on the length" in client.run(job)["error"]["message"]
    assert list(tmp_path.iterdir()) == [tmp_path / "x"]


@pytest.mark.parametrize("suffix", [".zarr", ".h5", ".tif", "/s{:02}.npy"])
def test_other_formats_appear_at_the_end(client, tmp_path, suffix):
    x = np.random.default_rng(6).integers(0, 999, (11, *FRAME), np.uint16)
    job = job_for(tmp_path, ["x + 1"], "uint16", suffix=suffix)
    job["outputs"]["x"] = "-"
    trickle(tmp_path / "x", x.tobytes() + b"odd")
    report = client.run(job)
    assert report["values"] == {"x": x.tolist()}, report["error"]
    assert ["partial frame" in warning for warning in report["warnings"]] == [True]
    written = str(job["outputs"]["y0"]).replace("{:02}", "*")
    back = client.run({"inputs": {"y": written}, "outputs": {"y": "-"}})
    assert back["values"]["y"] == (x + 1).tolist()


@pytest.mark.parametrize("extra", [0, 1])
def test_two_inputs_go_in_lockstep(client, tmp_path, extra):
    x = np.random.default_rng(7).normal(size=(50, *FRAME))
    job = job_for(tmp_path, ["x * g[:, None, None]"])
    os.mkfifo(tmp_path / "g")
    job["inputs"]["g"] = {"path": tmp_path / "g", "dtype": "int8", "offset": 3}
    trickle(tmp_path / "x", x.tobytes())
    trickle(tmp_path / "g", bytes(range(53 + extra)), most=5)
    report = client.run(job)
    if extra:
        assert "equally many" in report["error"]["message"]
    else:
        wanted = x * np.arange(3, 53)[:, None, None]
        np.testing.assert_array_equal(np.load(tmp_path / "y0.npy"), wanted)


@pytest.mark.parametrize(("given", "fault"), [(5, None), (4, "gave 1536 bytes"), (9, "more bytes")])
def test_a_pipe_of_a_stated_shape_takes_any_job(client, tmp_path, given, fault):
    x = np.random.default_rng(8).normal(size=(given, *FRAME))
    job = job_for(tmp_path, ["x[::-1] - x.max(axis=0)"])
    job["inputs"]["x"]["shape"][0] = 5
    trickle(tmp_path / "x", x.tobytes())
    report = client.run(job)
    if fault:
        assert fault in report["error"]["message"]
    else:
        np.testing.assert_array_equal(np.load(tmp_path / "y0.npy"), x[::-1] - x.max(axis=0))
