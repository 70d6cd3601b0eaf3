"""The vector files of the big-ann benchmarks."""

import numpy as np
import pytest

from test_files import sample
from test_many import check, refusal

EXTENSIONS = {"fbin": "float32", "ibin": "int32", "u8bin": "uint8", "i8bin": "int8"}


def vector_bytes(array, shape=None):
    return np.array(shape or array.shape, "<u4").tobytes() + array.tobytes()


@pytest.mark.parametrize(("extension", "dtype"), EXTENSIONS.items())
def test_the_extension_gives_the_dtype(client, tmp_path, extension, dtype):
    for name, shape in [(f"a.{extension}", (301, 17)), (f"é b.{extension.upper()}", (0, 5))]:
        array = sample(shape, dtype) - 60
        (tmp_path / name).write_bytes(vector_bytes(array))
        check(client, tmp_path, f"{tmp_path / name}/", array, ["x", "x[::-7].T"], chunk="4KiB")


def test_parts_join(client, tmp_path):
    array = sample((20, 6))
    for number, part in enumerate(np.split(array, [3, 11])):
        (tmp_path / f"{number}.fbin").write_bytes(vector_bytes(part))
    check(client, tmp_path, {"path": tmp_path / "*.fbin", "concat": 0}, array)


def test_the_size_must_be_exact(client, tmp_path):
    whole = vector_bytes(sample((5, 3)))
    path = tmp_path / "a.fbin"
    for contents, cause in [
        (whole[:7], "is truncated: it has 7 bytes"),
        (whole[:-1], "is truncated: it has 67 bytes, and float32 (5, 3) needs 68"),
        (whole + b"x", "is longer than its header says"),
        (b"\xff" * 8, "limit"),
    ]:
        path.write_bytes(contents)
        message = refusal(client, path)
        assert str(path) in message
        assert cause in message


def test_the_advice_for_a_cropped_file_works(client, tmp_path):
    array = sample((4, 6), "uint8")
    path = tmp_path / "base.u8bin"
    path.write_bytes(vector_bytes(array, (10**9, 6)))
    assert "offset: 8, dtype: uint8 and shape: [-1, 6]" in refusal(client, path)
    check(client, tmp_path, {"path": path, "offset": 8, "dtype": "uint8", "shape": [-1, 6]}, array)


def test_the_advice_for_ground_truth_works(client, tmp_path):
    indices, distances = sample((4, 10), "int32"), sample((4, 10))
    path = tmp_path / "truth.ibin"
    path.write_bytes(vector_bytes(indices) + distances.tobytes())
    assert "ground truth, give it offset: 8 and shape: [2, 4, 10]" in refusal(client, path)
    source = {"path": path, "offset": 8, "shape": [2, 4, 10], "dtype": "float32"}
    check(client, tmp_path, source, np.stack([distances, distances]), ["x[1]"])
