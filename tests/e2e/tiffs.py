"""What the TIFF tests share."""

import struct

import numpy as np
import tifffile

from harness import RpcError

DTYPES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128"),
]


def noise(shape, dtype="uint16", seed=0):
    """Values that use every byte of the dtype."""
    random = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.asarray(random.integers(limits.min, limits.max, shape, dtype, endpoint=True))
    real, imaginary = random.normal(size=(2, *shape))
    values = real > 0 if dtype.kind == "b" else real + 1j * imaginary if dtype.kind == "c" else real
    return np.asarray(values).astype(dtype)


def save(path, array, **options):
    tifffile.imwrite(path, array, **{"photometric": "minisblack", **options})
    return path


def run(client, source, target, expression="x", **options):
    job = {"inputs": {"x": source}, "compute": {"y": expression}, "outputs": {"y": target}}
    return client.run({**job, "options": {"overwrite": True, **options}})


def convert(client, source, target, expression="x", **options):
    report = run(client, source, target, expression, **options)
    assert report["state"] == "succeeded", report["error"]
    return report


def load(client, path, expression="x", chunk=None, **keys):
    """The values that Headrace reads, and its warnings."""
    target = path.with_name("loaded.npy")
    options = {"chunk": chunk} if chunk else {}
    report = convert(client, {"path": path, **keys}, target, expression, **options)
    return np.load(target), report["warnings"]


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def assert_reads(client, path, expected, **keys):
    values, warnings = load(client, path, **keys)
    assert_same(values, expected)
    assert warnings == []


def failure(client, source, target):
    """The message of a job that is refused or fails."""
    try:
        report = run(client, source, target)
    except RpcError as error:
        return error.message
    assert report["state"] == "failed"
    return report["error"]["message"]


def read_failure(client, path, **keys):
    target = path.with_name("never.npy")
    message = failure(client, {"path": path, **keys}, target)
    assert path.name in message
    assert not target.exists()
    return message


def set_tag(path, page, name, value):
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[page].tags[name].overwrite(value)


def patch(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def link(path, page, offset):
    """Sets what follows a page in a classic, little-endian file."""
    with tifffile.TiffFile(path) as tiff:
        directory = tiff.pages[page]
        place = directory.offset + 2 + 12 * len(directory.tags)
    patch(path, place, struct.pack("<I", offset))
