"""Jobs whose plan matters: what they share, and what they store on the way."""

import shutil

import numpy as np
import pytest

from harness import RpcError, headrace


def run(client, tmp_path, x, compute, outputs):
    np.save(tmp_path / "x.npy", x)
    report = client.run(
        {
            "inputs": {"x": tmp_path / "x.npy"},
            "compute": compute,
            "outputs": {name: tmp_path / f"{name}.npy" for name in outputs},
            "options": {"chunk": "16KiB"},
        }
    )
    assert report["state"] == "succeeded", report["error"]
    return report, {name: np.load(tmp_path / f"{name}.npy") for name in outputs}


@pytest.mark.parametrize("order", "CF")
def test_reductions_through_views_share_one_read(client, tmp_path, order):
    x = np.random.default_rng(0).integers(-99, 99, (301, 203)).copy(order)
    compute = {
        "a": "x.ravel().sum()",
        "b": "x.T.max(axis=0)",
        "c": "x[None].min(keepdims=True)",
        "d": "x[::-1].reshape(7, -1).sum(keepdims=True)",
    }
    report, found = run(client, tmp_path, x, compute, compute)
    for name, expression in compute.items():
        np.testing.assert_array_equal(found[name], eval(expression), strict=True)
    assert report["passes"] == 1
    assert report["stages"]["read"]["bytes"] < 1.05 * x.nbytes


@pytest.mark.parametrize(
    ("step", "levels"),
    [
        ("n[::2, ::2] + n[1::2, ::2] - n[::2, 1::2] + n[1::2, 1::2]", 7),
        ("n[1:-1, 2:] + n[1:-1, :-2] - n[2:, 1:-1] + n[:-2, 1:-1] - n[1:-1, 1:-1]", 16),
    ],
)
def test_slices_of_slices_may_be_repeated(client, tmp_path, step, levels):
    x = n = np.random.default_rng(0).integers(-9, 9, (256, 256))
    compute = {"n0": "x"}
    for level in range(levels):
        compute[f"n{level + 1}"] = step.replace("n", f"n{level}")
        n = eval(step, {"n": n})
    _, found = run(client, tmp_path, x, compute, [f"n{levels}"])
    np.testing.assert_array_equal(found[f"n{levels}"], n)


@pytest.mark.parametrize("part", ["[:, :512]", "[:, 700:188:-1].T", "[::2, 3:515]"])
def test_only_the_part_of_a_result_that_is_used_is_stored(client, tmp_path, part):
    # Few rows: storing a wide array column by column costs a GPU more than the padding would.
    x = np.random.default_rng(0).random((120, 512), np.float32)
    crop = f"np.fft.irfft(np.fft.rfft(x, 16384)){part}"
    report, found = run(client, tmp_path, x, {"c": crop, "y": "(c - c.mean()) / c.std()"}, "y")
    c = eval(crop)
    np.testing.assert_allclose(found["y"], (c - c.mean()) / c.std(), atol=1e-4)
    assert 2 <= report["stages"]["write"]["bytes"] / c.nbytes < 2.5  # the part, and then y


def test_a_variance_that_overflows_is_infinite(client, tmp_path):
    x = np.tile([1e200, -1e200, 3], 5000)
    _, found = run(client, tmp_path, x, {"a": "x.var()", "b": "(x * inf).var()"}, "ab")
    assert found["a"] == np.inf
    assert np.isnan(found["b"])


def test_outputs_must_have_room_together(client, tmp_path):
    each = int(0.3 * shutil.disk_usage(tmp_path).free)
    compute = {name: f"broadcast_to(uint8({i}), ({each},))" for i, name in enumerate("abcde")}
    outputs = {name: tmp_path / f"{name}.npy" for name in compute}
    client.call("plan", job={"compute": compute, "outputs": {"a": outputs["a"]}})
    with pytest.raises(RpcError, match="bytes of space"):
        client.call("plan", job={"compute": compute, "outputs": outputs})


def test_an_output_with_no_extension_keeps_its_dtype_and_shape(client, tmp_path):
    client.run({"compute": {"y": "int8([[1, 2]])"}, "outputs": {"y": tmp_path / "y"}})
    np.testing.assert_array_equal(np.load(tmp_path / "y"), np.int8([[1, 2]]), strict=True)


def test_a_batch_of_products_runs_in_a_budget_too_small_for_its_matrices(tmp_path):
    x = np.random.default_rng(0).integers(-9, 9, (3, 64, 200)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    flags = ["--device-memory", "128KiB", "-o", "y.npy"]
    headrace("eval", "x @ (x + 1).mT", "x=x.npy", *flags, cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), x @ (x + 1).mT)
