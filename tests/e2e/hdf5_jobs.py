"""What the tests of HDF5 and NetCDF share."""

import h5py
import numpy as np


def sample(shape, dtype="float32", seed=0):
    """Random in every bit of an integer's value."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        native = dtype.newbyteorder("=")
        limits = np.iinfo(native)
        values = random.integers(limits.min, limits.max, shape, native, endpoint=True)
    else:
        real, imaginary = random.normal(0, 100, (2, *shape))
        values = {"b": real > 0, "c": real + 1j * imaginary}.get(dtype.kind, real)
    return np.asarray(values).astype(dtype)


def compressible(shape, dtype="uint16"):
    return (sample(shape, "uint8") // 32).astype(dtype)


def assert_same(actual, expected, note=""):
    actual, expected = (np.asarray(array) for array in (actual, expected))
    actual, expected = (a.astype(a.dtype.newbyteorder("=")) for a in (actual, expected))
    np.testing.assert_array_equal(actual, expected, str(note), strict=True)


def succeed(client, job, **options):
    report = client.run({**job, "options": options})
    assert report["state"] == "succeeded", report["error"]
    return report


def summing(source):
    return {"inputs": {"x": source}, "compute": {"y": "x.sum()"}, "outputs": {"y": "-"}}


def assert_reads(client, folder, cases, expressions=("x",), **options):
    """`cases` pairs inputs with their values. One job applies every expression to each."""
    job = {"inputs": {}, "compute": {}, "outputs": {}}
    expected = {}
    for number, (source, values) in enumerate(cases):
        job["inputs"][f"x{number}"] = source
        for expression in expressions:
            name = f"y{len(expected)}"
            job["compute"][name] = expression.replace("x", f"x{number}")
            job["outputs"][name] = folder / f"{name}.npy"
            expected[name] = eval(expression, {"x": values}), (source, expression)
    report = succeed(client, job, overwrite=True, **options)
    for name, (values, note) in expected.items():
        assert_same(np.load(folder / f"{name}.npy"), values, note)
    return report


def assert_reads_as_h5py(client, path, *arguments, **options):
    """For every dataset in the file's root."""
    with h5py.File(path) as file:
        cases = [(f"{path}::{name}", file[name][()]) for name in file]
    return assert_reads(client, path.parent, cases, *arguments, **options)


def writing(folder, arrays):
    """A job for pairs of an output and its values."""
    job = {"inputs": {}, "outputs": {}}
    for number, (output, values) in enumerate(arrays):
        np.save(folder / f"x{number}.npy", values)
        job["inputs"][f"x{number}"] = folder / f"x{number}.npy"
        job["outputs"][f"x{number}"] = output
    return job
