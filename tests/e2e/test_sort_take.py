"""take, take_along_axis and arrays as indices."""

import numpy as np
import pytest

import oracle
from calculator import Case
from harness import RpcError

pytest_plugins = ["calculator"]


def inputs_of(dtype="int32", order="C"):
    rng = np.random.default_rng(1)
    return {
        "x": oracle.random_array(rng, dtype, (7, 6, 9, 5)).copy(order),
        "i": rng.integers(-5, 5, 8),
        "j": rng.integers(-5, 5, (3, 1), np.int8),
        "k": rng.integers(0, 5, (7, 1, 4, 5), np.uint16),
        "far": rng.integers(-99, 99, (2, 11)),
    }


@pytest.mark.parametrize("options", [{}, {"chunk": "400"}], ids=str)
@pytest.mark.parametrize("order", "CF")
def test_arrays_index_as_in_numpy(calculator, order, options):
    indices = [
        *(
            "i",
            "j",
            ":, i",
            "..., j",
            "::-2, None, i, 1:",
            "[3, 0, -2]",
            ":, (1, 1, 4)",
            "[[0], [2]]",
        ),
        *("i, 2", "1, :, i", ":, 1, i", ":, i, :, 0", "None, 3, None, j", "[]", ":, [], 0", "[4]"),
        *("i, i", "j, i", ":, j, i", ":, i, :, j", "i, j, i, j", ":, :, i, ..., i", "[2], 1:, j"),
        *("argmax(i) % 5", ":, int(i.max())", "arange(5)[::-1], :, [0]", "i[:0]"),
    ]
    calculator.check(inputs_of(order=order), [f"x[{index}]" for index in indices], **options)


@pytest.mark.parametrize("options", [{}, {"chunk": "400"}], ids=str)
def test_take_and_its_modes(calculator, options):
    expressions = [
        "take(x, far)",
        "x.T.take(far * 7)",
        "take(x, 3, axis=-1)",
        "take(x, [True, False], 1)",
        "take(x, far, 2, mode='wrap')",
        "take(x, far, 0, mode='clip')",
        "take(x, [-20, 20], 1, mode='wrap')",
        "take(x[0, 0, 0, 0], [0, -1])",
        "take_along_axis(x, k, 2)",
        "take_along_axis(x[:1, :, ::-1], k, 2)",
        "take_along_axis(x[:, :, :4], k)",
        "take_along_axis(x, i, None)",
        "take_along_axis(x, k[:, :, :0], 2)",
        "take_along_axis(x, argmax(x, 1, keepdims=True), 1)",
        "x[i][::3, j].max(axis=0)",
        "(x // 3)[:, i] - x[:, i[::-1]]",
        "array([10, 20, 30, 40, 50])[k]",
        "full(5, 2.5)[i]",
    ]
    calculator.check(inputs_of(), expressions, **options)


@pytest.mark.parametrize("dtype", ["bool", "float16", "float64", "complex64", "complex128"])
def test_elements_of_every_size_are_taken(calculator, dtype):
    calculator.check(inputs_of(dtype), ["x[i]", "x[..., i]"])


def bytes_read(calculator, inputs, expression, **options):
    """By a job that must take one pass, and be right."""
    case = Case.of(inputs, [expression], **options)
    job = calculator.job(case)
    report = calculator.client.run(job)
    assert report["passes"] == 1, report
    np.testing.assert_array_equal(np.load(job["outputs"]["r0"]), case.expected()["r0"], strict=True)
    return report["stages"]["read"]["bytes"]


def test_anomalies_from_a_climatology_take_one_pass(calculator):
    rng = np.random.default_rng(2)
    x = rng.random((240, 40, 50), np.float32)
    inputs = {"x": x, "climatology": x[:12] / 2, "month": np.arange(240) % 12}
    assert bytes_read(calculator, inputs, "x - climatology[month]", chunk="128KiB") < 1.1 * x.nbytes


def test_a_table_is_read_once_for_all_tiles(calculator):
    rng = np.random.default_rng(3)
    inputs = {"lut": rng.random((256, 3)), "image": rng.integers(0, 256, (300, 301), np.uint8)}
    size = sum(array.nbytes for array in inputs.values())
    assert bytes_read(calculator, inputs, "lut[image]", chunk="64KiB") == size


def test_a_short_list_reads_only_its_frames(calculator):
    x = np.random.default_rng(4).random((100, 64, 64), np.float32)
    assert bytes_read(calculator, {"x": x}, "x[[97, 0, -50, 0]]") < 3.1 * x[0].nbytes


@pytest.mark.parametrize("bad", [7, -8, 2**32, 2**63 - 1, -(2**63)])
def test_an_index_out_of_bounds_fails_the_job(calculator, bad):
    inputs = {"x": np.arange(7.0), "i": np.array([0, 6, bad, -7])}
    for expression in ["x[i]", "take_along_axis(x, i)"]:
        report = calculator.client.run(calculator.job(Case.of(inputs, [expression])))
        assert report["state"] == "failed"
        assert "out of bounds" in report["error"]["message"]


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("x[0, [1, 6]]", "index 6 is out of bounds for axis 1 of size 6"),
        ("take(x, -8, 0)", "index -8 is out of bounds"),
        ("x[:0][i]", "empty"),
        ("x[x > 0]", r"where\(mask, x, fill\)"),
        ("x[[True, False]]", "mask"),
        ("x[i / 2]", "array of integers"),
        ("x[i, far]", "broadcast"),
        ("take(x, [0.5])", "indices"),
        ("take(x, i, mode='mirror')", "mode"),
        ("take_along_axis(x, i, 0)", "as many dimensions"),
        ("take_along_axis(x, k, 0)", "broadcast"),
        ("x[i.reshape(2, 2, 2, 1, 1, 1)]", "8"),
    ],
)
def test_bad_indices_are_refused(calculator, expression, words):
    with pytest.raises(RpcError, match=words):
        calculator.client.call("plan", job=calculator.job(Case.of(inputs_of(), [expression])))
