"""Seeded arrays, and jobs that carry many of them at once between files."""

import ml_dtypes
import numpy as np

from format_jobs import failure


def sample(shape, dtype="float32", seed=0):
    real, imaginary = np.random.default_rng(seed).uniform(1, 127, (2, *shape))
    kind = np.dtype(dtype).kind
    values = real > 60 if kind == "b" else real + 1j * imaginary if kind == "c" else real
    return np.asarray(values).astype(dtype)


def succeed(client, inputs, outputs, compute=None, **options):
    job = {"inputs": inputs, "compute": compute or {}, "outputs": outputs, "options": options}
    report = client.run(job)
    assert report["state"] == "succeeded", report["error"]
    return report


def failure_of(client, source, target, expression="x", **options):
    """The message of a job that is refused, or that fails."""
    job = {"inputs": {"x": source}, "compute": {"y": expression}, "outputs": {"y": target}}
    return failure(client, job, **options)


def read_all(client, folder, sources, **options):
    """The inputs' values, by way of .npy files in `folder`, and the job's warnings."""
    inputs = {f"x{number}": source for number, source in enumerate(sources)}
    outputs = {name: folder / f"{name}.npy" for name in inputs}
    report = succeed(client, inputs, outputs, overwrite=True, **options)
    arrays = [np.load(path) for path in outputs.values()]
    arrays = [a.view(ml_dtypes.bfloat16) if a.dtype.kind == "V" else a for a in arrays]
    return arrays, report["warnings"]


def write_all(client, folder, pairs, **options):
    """Writes each (array, output) by way of a .npy file in `folder`."""
    inputs, outputs = {}, {}
    for number, (array, output) in enumerate(pairs):
        inputs[f"x{number}"], outputs[f"x{number}"] = folder / f"x{number}.npy", output
        np.save(inputs[f"x{number}"], array)
    return succeed(client, inputs, outputs, **options)


def assert_same(actual, expected, what=""):
    actual, expected = (np.asarray(a) for a in (actual, expected))
    actual, expected = (a.astype(a.dtype.newbyteorder("<")) for a in (actual, expected))
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), what
    if actual.tobytes() != expected.tobytes():
        np.testing.assert_array_equal(actual, expected, err_msg=str(what))
        raise AssertionError(f"equal values with other bits: {what}")


def tree_of(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))
