"""Files that name other files: links, virtual datasets and raw storage."""

import resource
from pathlib import Path

import h5py
import numpy as np
import pytest

from format_jobs import failure
from harness import Daemon
from hdf5_jobs import assert_reads, assert_reads_as_h5py, sample, succeed, summing

VIEWS = ("x", "x[1::3]", "x[::-2, ..., 1:]", "x.T")
UNLIMITED = h5py.h5s.UNLIMITED


def save(path, values, **keys):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_dataset("entry/data", data=values, **keys)
    return h5py.VirtualSource(path.name, "entry/data", values.shape, values.dtype)


def stack(sources, dtype):
    layout = h5py.VirtualLayout((len(sources), *sources[0].shape), dtype)
    for number, source in enumerate(sources):
        layout[number] = source
    return layout


def add_virtual(file, name, shape, mappings):
    """A mapping is a file's name and two hyperslabs, each (start, count, stride, block)."""

    def selected(hyperslab):
        space = h5py.h5s.create_simple(shape, (UNLIMITED,) * len(shape))
        space.select_hyperslab(*hyperslab)
        return space

    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_fill_value(np.array(-1, "i4"))
    for source_file, target, source in mappings:
        properties.set_virtual(selected(target), source_file, b"entry/data", selected(source))
    space = h5py.h5s.create_simple(shape, (UNLIMITED,) * len(shape))
    h5py.h5d.create(file.id, name.encode(), h5py.h5t.STD_I32LE, space, properties)


def test_links_lead_from_the_file_that_has_them(client, tmp_path):
    values = sample((3, 4))
    save(tmp_path / "run/data.h5", values, compression="gzip")
    with h5py.File(tmp_path / "run/middle.h5", "w") as file:
        file["onward"] = h5py.ExternalLink("data.h5", "/entry")
        file["moved"] = h5py.ExternalLink(str(tmp_path / "old/data.h5"), "/entry/data")
    with h5py.File(tmp_path / "master.nxs", "w") as file:
        file["a/group"] = h5py.ExternalLink("run/middle.h5", "/")
        file["a/soft"] = h5py.SoftLink("group/onward/data")
        file["loop"] = h5py.ExternalLink("master.nxs", "/back")
        file["back"] = h5py.SoftLink("/loop")
        file["broken"] = h5py.ExternalLink("gone.h5", "/entry")
    (tmp_path / "view").mkdir()
    (tmp_path / "view/master.nxs").symlink_to(tmp_path / "master.nxs")
    names = ("master.nxs::/a/soft", "master.nxs::a/group/moved", "view/master.nxs::a/soft")
    assert_reads(client, tmp_path, [(f"{tmp_path}/{name}", values) for name in names])
    master = tmp_path / "master.nxs"
    assert "loop of links" in failure(client, summing(f"{master}::loop"))
    assert "gone.h5, which does not exist" in failure(client, summing(f"{master}::broken/data"))


def test_virtual_datasets_match_h5py(client, tmp_path):
    shape = (6, 8, 10)
    a = save(tmp_path / "a.h5", sample(shape, "i2"), chunks=(1, 8, 10), compression="gzip")
    b = save(tmp_path / "b 100%.h5", sample(shape, ">i2", seed=1))
    b.path = "b 100%%.h5"
    layouts = {"stacked": stack([a, b], "i2"), "widened": stack([a, b], "i8")}
    layouts["narrowed"] = stack([b, a], "i1")

    def layout(name, *extents):
        return layouts.setdefault(name, h5py.VirtualLayout(extents, "i2"))

    layout("interleaved", 12, 8, 10)[0::2] = a
    layout("interleaved")[1::2] = b
    layout("modules with gaps", 6, 19, 12)[:, :8, 1:11] = a
    layout("modules with gaps")[:, 11:, 2:] = b
    layout("parts", 7, 9)[1:7:2, 2:7] = a[1:4, 3, ::2]
    layout("parts")[0] = b[5, 7, 1:]
    layout("parts")[6, 8] = b[2, 2, 2]
    layout("scan", 2, 3, 8, 10)[...] = a
    layout("regrouped", 4, 15, 8)[...] = a
    layout("blocks", 11, 8, 10)[h5py.MultiBlockSlice(0, 4, 3, 2)] = b
    layout("nested", 5, 8, 10)[:] = h5py.VirtualSource(".", "interleaved", (12, 8, 10))[3:8]
    with h5py.File(tmp_path / "master.h5", "w") as file:
        for name, mappings in layouts.items():
            file.create_virtual_dataset(name, mappings, fillvalue=-5)
    assert_reads_as_h5py(client, tmp_path / "master.h5", VIEWS, chunk="1KiB")


def test_unlimited_mappings_are_as_long_as_their_sources(client, tmp_path):
    for number, length in enumerate((5, 2, 3)):
        save(tmp_path / f"{number}.h5", sample((length, 4), "i4", number), maxshape=(None, 4))
    rows = ((0, 0), (UNLIMITED, 1), (1, 1), (1, 4))
    alternating = [
        (f"{n}.h5".encode(), ((2 * n, 0), (UNLIMITED, 1), (4, 1), (2, 4)), rows) for n in (0, 1)
    ]
    numbered = (b"%b.h5", ((0, 0), (UNLIMITED, 1), (3, 1), (2, 4)), ((0, 0), (2, 4)))
    with h5py.File(tmp_path / "master.h5", "w") as file:
        add_virtual(file, "alternating", (1, 4), alternating)
        add_virtual(file, "numbered", (1, 4), [numbered])
    assert_reads_as_h5py(client, tmp_path / "master.h5", VIEWS)


def test_a_missing_source_is_never_silent(client, tmp_path):
    values = sample((4, 5), "i4")
    sources = [save(tmp_path / f"{number}.h5", values) for number in range(3)]
    master = tmp_path / "master.h5"
    with h5py.File(master, "w") as file:
        file.create_virtual_dataset("x", stack(sources, "i4"), fillvalue=-1)
    save(tmp_path / "2.h5", values[:3])
    assert "2.h5::entry/data, which is int32 (3, 5)" in failure(client, summing(master))

    (tmp_path / "0.h5").unlink()
    h5py.File(tmp_path / "2.h5", "w").close()
    assert "0.h5, which does not exist" in failure(client, summing(master))
    expected = np.stack([np.full_like(values, -1), values, np.full_like(values, -1)])
    report = assert_reads(client, tmp_path, [({"path": master, "missing": "fill"}, expected)])
    assert ["2 missing sources" in warning for warning in report["warnings"]] == [True]


@pytest.mark.parametrize("mapped", [np.s_[...], np.s_[1:7]], ids=["whole", "slice"])
@pytest.mark.parametrize("frames", [0, 4])
def test_a_scan_that_stopped_early_may_be_filled(client, tmp_path, mapped, frames):
    values = sample((8, 3, 5), "i4")
    length = len(values[mapped])
    layout = h5py.VirtualLayout((2 * length, 3, 5), "i4")
    expected = np.empty(layout.shape, "i4")
    for number in range(2):
        source = save(tmp_path / f"{number}.h5", values)
        layout[number::2] = source if mapped is ... else source[mapped]
    master = tmp_path / "master.h5"
    with h5py.File(master, "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=-1)
    save(tmp_path / "1.h5", values[:frames])
    assert "ends too soon. `missing: fill`" in failure(client, summing(master))

    expected[0::2] = values[mapped]
    values[frames:] = -1
    expected[1::2] = values[mapped]
    cases = [({"path": master, "missing": "fill"}, expected)]
    report = assert_reads(client, tmp_path, cases, VIEWS)
    assert ["1.h5::entry/data" in warning for warning in report["warnings"]] == [True]


def test_so_may_one_that_is_mapped_frame_by_frame(client, tmp_path):
    values = sample((4, 3, 5), "i4")
    source = save(tmp_path / "0.h5", values)
    with h5py.File(tmp_path / "master.h5", "w") as file:
        layout = h5py.VirtualLayout(values.shape, "i4")
        for number in range(4):
            layout[3 - number] = source[number]
        file.create_virtual_dataset("x", layout, fillvalue=-1)
    save(tmp_path / "0.h5", values[:3])
    values[3] = -1
    source = {"path": tmp_path / "master.h5", "missing": "fill"}
    assert_reads(client, tmp_path, [(source, values[::-1])], VIEWS)


def test_a_loop_of_virtual_datasets_is_refused(client, tmp_path):
    for name, other in ("ab", "ba"):
        layout = h5py.VirtualLayout((4,), "i4")
        layout[:] = h5py.VirtualSource(f"{other}.h5", "x", (4,))
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file.create_virtual_dataset("x", layout)
    assert "loop of virtual datasets" in failure(client, summing(tmp_path / "a.h5"))


def test_raw_storage_lies_beside_the_file(client, tmp_path):
    values = sample((300, 501), ">i4")
    data, cut = values.tobytes(), 270_001
    (tmp_path / "whole.raw").write_bytes(b"header" + data)
    (tmp_path / "head.raw").write_bytes(data[:cut])
    storage = {
        "one": [("whole.raw", 6, len(data))],
        "two": [("head.raw", 0, cut), ("whole.raw", 6 + cut, h5py.h5f.UNLIMITED)],
        "short": [("head.raw", 0, len(data))],
    }
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name, segments in storage.items():
            file.create_dataset(name, values.shape, values.dtype, external=segments)
    cases = [(f"{tmp_path}/a.h5::{name}", values) for name in ("one", "two")]
    assert_reads(client, tmp_path, cases, VIEWS)
    assert "head.raw is truncated" in failure(client, summing(f"{tmp_path}/a.h5::short"))


def write_master(master, target):
    """Each dataset leads in another way to the four int32 of `target`."""
    with h5py.File(master, "w") as file:
        file["link"] = h5py.ExternalLink(target, "entry/data")
        file["soft"] = h5py.SoftLink("/link")
        file.create_dataset("raw", (4,), "i4", external=[(target, 0, 16)])
        for name, source in {"virtual": (target, "entry/data"), "through": (".", "link")}.items():
            file.create_virtual_dataset(name, stack([h5py.VirtualSource(*source, (4,))], "i4"))
        return [f"{master}::{name}" for name in file]


def test_a_job_cannot_write_what_its_input_names(client, tmp_path):
    save(tmp_path / "data.h5", sample((4,), "i4"))
    for source in write_master(tmp_path / "master.h5", "data.h5"):
        job = {"inputs": {"x": source}, "outputs": {"x": f"{tmp_path}/data.h5::entry/data"}}
        assert "the job reads it" in failure(client, job, overwrite=True)


def test_targets_stay_within_the_roots(tmp_path):
    root = tmp_path / "root"
    for folder in (root, tmp_path / "outside"):
        save(folder / "data.h5", sample((4,), "i4"))
    (root / "alias.h5").symlink_to(tmp_path / "outside/data.h5")
    with Daemon(tmp_path, roots=[root]) as daemon, daemon.connect() as client:
        for source in write_master(root / "master.h5", str(root / "data.h5")):
            succeed(client, summing(source))
        for target in ("../outside/data.h5", str(tmp_path / "outside/data.h5"), "alias.h5"):
            for source in write_master(root / "master.h5", target):
                job = summing({"path": source, "missing": "fill"})
                assert "outside the allowed roots" in failure(client, job)


@pytest.mark.parametrize("keys", [{}, {"compression": "gzip"}], ids=["contiguous", "chunked"])
def test_sources_may_outnumber_descriptors(tmp_path, keys):
    values = sample((200, 6), "i4")
    sources = [save(tmp_path / f"{number}.h5", row, **keys) for number, row in enumerate(values)]
    with h5py.File(tmp_path / "master.h5", "w") as file:
        file.create_virtual_dataset("x", stack(sources, "i4"))
    with Daemon(tmp_path) as daemon, daemon.connect() as client:
        succeed(client, summing(tmp_path / "0.h5"))
        limit = len(list(Path(f"/proc/{daemon.worker_pid}/fd").iterdir())) + 100
        resource.prlimit(daemon.worker_pid, resource.RLIMIT_NOFILE, (limit, limit))
        assert_reads(client, tmp_path, [(tmp_path / "master.h5", values)])
