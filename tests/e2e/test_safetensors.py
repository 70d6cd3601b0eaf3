"""safetensors, against the reference writer."""

import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from harness import headrace
from test_files import DTYPES, npy_bytes, sample
from test_many import VIEWS, check, evaluate, refusal


def by_hand(header, data=bytes(8)):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def tensor(dtype="F32", shape=(2,), offsets=(0, 8), **others):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets, **others}


def test_every_dtype_and_shape(client, tmp_path):
    dtypes = [np.dtype(dtype) for dtype in DTYPES if dtype != "complex128"]
    tensors = {dtype.name: sample((3, 5, 7), dtype) for dtype in dtypes}
    tensors |= {"scalar": sample(()), "empty": sample((0, 4))}
    save_file(tensors, tmp_path / "m.safetensors")
    for name, array in tensors.items():
        evaluate(client, tmp_path, f"{tmp_path}/m.safetensors::{name}")
        assert (tmp_path / "y0.out.npy").read_bytes() == npy_bytes(array), name


def test_views_of_a_tensor_that_is_not_aligned(client, tmp_path):
    array = sample((9, 31, 17), "int64")
    header = {
        "__metadata__": None,
        "b": tensor("I64", array.shape, (3, 3 + array.nbytes), note={"any": [1.5, None]}),
        "a": tensor("U8", (3,), (0, 3)),
    }
    (tmp_path / "m.safetensors").write_bytes(by_hand(header, b"abc" + array.tobytes()))
    check(client, tmp_path, f"{tmp_path}/m.safetensors::b", array, VIEWS, chunk="4KiB")


def test_names(client, tmp_path):
    names = ["layers[0].*", "a::b", "größe 1", "dense/kernel", "/rooted"]
    path = tmp_path / "my modèle.SafeTensors"
    save_file({name: np.array(number) for number, name in enumerate(names)}, path)
    for number, name in enumerate(names):
        check(client, tmp_path, f"{path}::{name}", np.array(number))
    check(client, tmp_path, f"{path}/::/dense/kernel", np.array(3))
    assert "did you mean 'dense/kernel'" in refusal(client, f"{path}::dense/kernal")
    for nameless in (path, f"{path}::"):
        message = refusal(client, nameless)
        assert all(name in message for name in names)


def test_the_only_tensor_needs_no_name(client, tmp_path):
    array = sample((4, 3))
    for number, row in enumerate(array):
        save_file({f"w{number}": row}, tmp_path / f"{number}.safetensors")
    check(client, tmp_path, tmp_path / "2.safetensors", array[2])
    check(client, tmp_path, f"{tmp_path}/2.safetensors::", array[2])
    check(client, tmp_path, tmp_path / "*.safetensors", array)
    assert "1.safetensors holds no array named" in refusal(client, f"{tmp_path}/*.safetensors::w0")


def test_info_lists_tensors_and_metadata(tmp_path):
    tensors = {"w": sample((2, 3), ml_dtypes.bfloat16), "q": np.zeros(4, ml_dtypes.float8_e4m3fn)}
    for step in "12":
        save_file(tensors, tmp_path / f"{step}.safetensors", {"note": 'é "1"', "step": step})
    arrays = headrace("info", tmp_path / "1.safetensors", "--json").json["arrays"]
    assert (arrays["w"]["dtype"], arrays["w"]["shape"]) == ("bfloat16", [2, 3])
    assert arrays["w"]["attrs"] == {"note": 'é "1"', "step": "1"}
    assert "1.safetensors::q has the dtype F8_E4M3" in arrays["q"]["error"]
    joined = headrace("info", tmp_path / "*.safetensors", "--json").json["arrays"]["w"]
    assert (joined["shape"], joined["attrs"]) == ([2, 2, 3], {"note": 'é "1"'})


BAD_FILES = {
    "it has 3 bytes": b"abc",
    "header alone needs": by_hand({"w": tensor()})[:20],
    "it has 7 bytes of data": by_hand({"w": tensor()}, bytes(7)),
    "longer than its header says": by_hand({"w": tensor()}, bytes(9)),
    "past the limit of 100000000": b"\xff" * 16,
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "stops being JSON": by_hand(b'{"\xff": 1}'),
    "not a JSON object": by_hand([]),
    "'w' is not an object": by_hand({"w": 1}),
    "64 levels": by_hand(b'{"w": {"x": ' + b"[" * 100_000),
    "the shape of 'w'": by_hand({"w": tensor(shape=[-2])}),
    "the data_offsets of 'w' is not": by_hand({"w": tensor(offsets=[0, 2**63])}),
    "two rising data_offsets": by_hand({"w": tensor(offsets=[8, 0])}),
    "needs a dtype": by_hand({"w": {}}),
    "begin at 4, and not at 8": by_hand({"w": tensor(), "v": tensor("F32", [1], [4, 8])}),
    "begin at 4, and not at 0": by_hand({"w": tensor("F32", [1], [4, 8])}),
    "two tensors named": by_hand(b'{"w": %s, "w": %s}' % ((json.dumps(tensor()).encode(),) * 2)),
    "float32 (3,) needs 12": by_hand({"w": tensor(shape=[3])}),
    "2^54": by_hand({"w": tensor(shape=[2**62, 2**62])}),
    "9 dimensions": by_hand({"w": tensor(shape=[1] * 8 + [2])}),
    "the step of '__metadata__'": by_hand({"__metadata__": {"step": 1}, "w": tensor()}),
    "holds no array": by_hand({}, b""),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(client, tmp_path, cause):
    (tmp_path / "bad.safetensors").write_bytes(BAD_FILES[cause])
    message = refusal(client, tmp_path / "bad.safetensors")
    assert "bad.safetensors" in message
    assert cause in message
