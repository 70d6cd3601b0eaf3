"""Work that is cut short goes on from its checkpoint to the same bits, or says why it cannot."""

import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
import tifffile

from bare_worker import BareWorker, run_rest, run_whole
from harness import Client, Json, RpcError, eventually
from sample_jobs import doubling_job, listing

WORK = "run-1"


@pytest.fixture(scope="module")
def second(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Client]:
    """The worker that takes over. Its budget differs, as the default does from day to day."""
    folder = tmp_path_factory.mktemp("second")
    with BareWorker(folder / "log", device_memory=48 << 20) as worker:
        yield worker.client


@pytest.fixture
def first(tmp_path_factory: pytest.TempPathFactory) -> Iterator[BareWorker]:
    with BareWorker(tmp_path_factory.mktemp("first") / "log") as worker:
        yield worker


def job_in(folder: Path, expression: str = "x * 2", name: str = "y.npy", **keys: Any) -> Json:
    if not (folder / "x.npy").exists():
        np.save(folder / "x.npy", np.random.default_rng(5).normal(size=(192, 24, 32)).astype("f4"))
    return {
        "inputs": {"x": folder / "x.npy"},
        "compute": {"y": expression},
        "outputs": {"y": {"path": folder / name, **keys}},
        "options": {"chunk": "3KiB"},
    }


def journal_in(folder: Path, work: str = WORK) -> Path:
    return folder / f".headrace-{work}.journal"


def hidden_in(folder: Path) -> list[Path]:
    return sorted(folder.rglob(".headrace-*"))


def run_a_third(client: Client, job: Json, work: str = WORK, last_pass: bool = True) -> Json:
    """Of the last pass, or of the first. Gives the plan."""
    plan: Json = client.call("prepare", work=work, job=job)
    assert plan["resume"] == {"pass": 0, "segments": [], "tiles": 0}
    until = len(plan["passes"]) - 1 if last_pass else 0
    for index, each in enumerate(plan["passes"][: until + 1]):
        step = {"work": work, "pass": index}
        count = each["segments"] if index < until else each["segments"] // 3
        assert count > 0
        client.call("run", segments=list(range(count)), **step)
        if index < until:
            client.call("finish", **step)
    return plan


def interrupt(client: Client, job: Json, work: str = WORK) -> None:
    run_a_third(client, job, work)
    assert client.call("release", work=work) == {"resumable": True}


def complete(client: Client, job: Json, work: str = WORK) -> tuple[Json, Json]:
    plan = client.call("prepare", work=work, job=job)
    answer = run_rest(client, work, plan)
    client.call("discard", work=work, job=job)
    return plan, answer


def load(path: Path) -> np.ndarray:
    if "{" in path.name:
        members = sorted(path.parent.glob(f"[!.]*{path.suffix}"))
        return np.stack([load(member) for member in members])
    if "::" in str(path):
        with h5py.File(str(path).split("::")[0]) as file:
            return file["y"][...]
    readers: dict[str, Callable[[Path], np.ndarray]] = {
        ".npy": np.load,
        ".tif": tifffile.imread,
        ".zarr": lambda store: pytest.importorskip("zarr").open_array(store)[...],
    }
    return readers.get(path.suffix, lambda raw: np.fromfile(raw, "u1"))(path)


CHUNKS = {"chunks": [1, 24, 32]}
CASES = [
    ("gaussian_filter(x, 0.5, radius=1)", "y.npy", {}),
    ("x.reshape(2, -1) + 1", "y.raw", {}),
    ("x.var()", "y.npy", {}),
    ("x.mean(axis=0)", "y.npy", {}),
    ("x.mean(axis=0)", "y.zarr", {}),
    ("x.std(axis=1)", "y.npy", {}),
    ("x.argmax(axis=2)", "y.npy", {}),
    ("histogram(x, bins=16, range=(-3, 3))[0]", "y.npy", {}),
    ("percentile(x, [10, 50])", "y.npy", {}),
    ("knn(x.reshape(-1, 32), x[0, :4], 3)[1]", "y.npy", {}),
    ("x.reshape(-1, 16).T @ x.reshape(-1, 16)", "y.npy", {}),
    ("(x - x.mean()) / (x - x.min(axis=0)).std()", "y.npy", {}),
    ("x * 2", "y.nc::/y", {}),
    ("x * 2", "y.zarr", CHUNKS),
    ("x * 2", "y.zarr", {**CHUNKS, "shards": [2, 24, 32]}),
    ("x * 2", "y.h5::/y", {}),
    ("x * 2", "y.h5::/y", {**CHUNKS, "compressor": "gzip"}),
    ("x * 2", "y.tif", {}),
    ("x * 2", "y.tif", {"compressor": "deflate"}),
    ("x * 2", "new/y_{:03}.npy", {}),
]


@pytest.mark.parametrize(("expression", "name", "keys"), CASES)
def test_killed_work_goes_on_to_the_same_bits(
    expression: str, name: str, keys: Json, first: BareWorker, second: Client, tmp_path: Path
) -> None:
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    whole.mkdir()
    cut.mkdir()
    run_whole(first.client, job_in(whole, expression, name, **keys))

    job = job_in(cut, expression, name, **keys)
    plan = run_a_third(first.client, job)
    last = len(plan["passes"]) - 1
    eventually(lambda: f" segments {last} " in journal_in(cut).read_text())
    segments = plan["passes"][last]["segments"]
    rest = list(range(segments // 3, segments))
    first.client.send("run", work=WORK, segments=rest, **{"pass": last})
    first.kill()

    resumed, _ = complete(second, job)
    assert resumed["warnings"] == plan["warnings"]
    assert resumed["resume"]["pass"] == last
    assert resumed["resume"]["segments"]
    works = (note["params"].get("works", {}) for note in reversed(second.notifications))
    tiles = next(w[WORK]["tiles"] for w in works if WORK in w) + resumed["resume"]["tiles"]
    assert tiles == sum(each["tiles"] for each in plan["passes"])
    assert load(cut / name).any()
    assert load(cut / name).tobytes() == load(whole / name).tobytes()
    assert not hidden_in(cut)


def test_values_and_warnings_about_the_data_survive(tmp_path: Path) -> None:
    matrices = np.tile(np.eye(4, dtype="f4"), (4096, 1, 1))
    matrices[[3, 4000]] = -1
    np.save(tmp_path / "x.npy", matrices)
    job = {**job_in(tmp_path, "nansum(cholesky(x))"), "outputs": {"y": "-"}}
    kept = tmp_path / "kept"
    with BareWorker(tmp_path / "log", checkpoints=kept) as worker:
        expected = run_whole(worker.client, job)
        run_a_third(worker.client, job, last_pass=False)
    with BareWorker(tmp_path / "log", checkpoints=kept) as worker:
        plan, answer = complete(worker.client, job)
    assert plan["resume"]["tiles"] > 0
    assert answer["values"] == expected["values"] == {"y": 4 * 4094}
    assert answer["warnings"] == expected["warnings"]
    assert "2 of 4096, at 3, 4000" in answer["warnings"][0]
    assert not listing(kept)


def rewrite_the_input(folder: Path, job: Json) -> None:
    before = (folder / "x.npy").stat()
    np.save(folder / "x.npy", np.load(folder / "x.npy") + 1)
    os.utime(folder / "x.npy", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (rewrite_the_input, "the input 'x' has changed"),
        (lambda _, job: job["compute"].update(z="x"), "another job"),
        (lambda _, job: job["options"].update(chunk="6KiB"), "another plan"),
        (lambda _, job: job["options"].update(precision="tf32"), "another plan"),
        (lambda folder, _: next(folder.glob("*.partial")).unlink(), "'y' is missing"),
        (lambda folder, _: shutil.rmtree(next(folder.glob("*.scratch"))), "temporaries are gone"),
    ],
)
def test_a_checkpoint_that_cannot_serve_is_dropped_with_its_reason(
    change: Callable[[Path, Json], None], reason: str, second: Client, tmp_path: Path
) -> None:
    job = job_in(tmp_path, "x - x.max()")
    interrupt(second, job)
    change(tmp_path, job)
    plan, _ = complete(second, job)
    assert plan["resume"]["tiles"] == 0
    assert any(reason in warning for warning in plan["warnings"]), plan["warnings"]
    x = np.load(tmp_path / "x.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), x - x.max())
    assert not hidden_in(tmp_path)


def test_a_slip_in_the_job_costs_no_checkpoint(second: Client, tmp_path: Path) -> None:
    interrupt(second, job_in(tmp_path))
    with pytest.raises(RpcError, match="unknown function"):
        second.call("prepare", work=WORK, job=job_in(tmp_path, "sqr(x)"))
    assert complete(second, job_in(tmp_path))[0]["resume"]["tiles"] > 0


def test_a_torn_record_is_ignored_and_later_ones_count(second: Client, tmp_path: Path) -> None:
    job = job_in(tmp_path)
    interrupt(second, job)
    with journal_in(tmp_path).open("a") as journal:
        journal.write("0badc0de segments 0 2 40 41\n1234")
    done = second.call("prepare", work=WORK, job=job)["resume"]["segments"]
    assert done == list(range(len(done)))
    second.call("run", work=WORK, segments=[len(done)], **{"pass": 0})
    second.call("release", work=WORK)
    assert complete(second, job)[0]["resume"]["segments"] == [*done, len(done)]
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.load(tmp_path / "x.npy") * 2)


def test_published_work_gives_its_answer_again(second: Client, tmp_path: Path) -> None:
    job = doubling_job(tmp_path)
    answer = run_rest(second, "1", second.call("prepare", work="1", job=job))
    second.call("release", work="1")
    (tmp_path / "x.npy").unlink()
    plan, again = complete(second, job, "1")
    assert plan["resume"]["tiles"] == sum(each["tiles"] for each in plan["passes"])
    assert again["values"] == answer["values"]
    assert listing(tmp_path) == {"y.npy"}


def test_a_small_job_without_an_output_file_makes_no_file(tmp_path: Path) -> None:
    job = {**doubling_job(tmp_path), "outputs": {"peak": "-"}}
    with BareWorker(tmp_path / "log", scratch=tmp_path / "missing") as worker:
        assert run_whole(worker.client, job)["values"]["peak"] > 1


def test_work_that_a_living_process_holds_is_left_alone(
    first: BareWorker, second: Client, tmp_path: Path
) -> None:
    job = job_in(tmp_path)
    plan = run_a_third(first.client, job)
    with pytest.raises(RpcError, match="another process is running this job"):
        second.call("prepare", work=WORK, job=job)
    second.call("discard", work=WORK, job=job)
    second.call("prepare", work="run-2", job=job)
    second.call("discard", work="run-2", job=job)
    run_rest(first.client, WORK, plan)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.load(tmp_path / "x.npy") * 2)


def test_a_local_run_removes_what_others_have_abandoned(second: Client, tmp_path: Path) -> None:
    leftovers = {"run-old": "a", "run-young": "b", "daemons": "c", "run-rival": "y"}
    for work, name in leftovers.items():
        interrupt(second, job_in(tmp_path, "x - x.max()", f"{name}.npy"), work)
    for work in ("run-old", "daemons"):
        os.utime(journal_in(tmp_path, work), (0, 0))
    before = hidden_in(tmp_path)
    complete(second, job_in(tmp_path))
    kept = [path for path in before if "run-young" in path.name or "daemons" in path.name]
    assert len(kept) == 6
    assert hidden_in(tmp_path) == kept


def test_a_later_release_s_journal_is_refused_untouched(second: Client, tmp_path: Path) -> None:
    line = "headrace-journal 2 as yet unknown"
    text = f"{zlib.crc32(line.encode()):08x} {line}\n"
    journal_in(tmp_path).write_text(text)
    for method in ("prepare", "discard"):
        with pytest.raises(RpcError, match="version 2"):
            second.call(method, work=WORK, job=job_in(tmp_path))
    assert journal_in(tmp_path).read_text() == text


def test_only_prepared_work_can_be_joined(second: Client, tmp_path: Path) -> None:
    with pytest.raises(RpcError, match="no work"):
        second.call("prepare", work=WORK, job=job_in(tmp_path), join=True)
    assert not hidden_in(tmp_path)


def test_a_chunk_that_an_earlier_run_missed_is_still_warned_of(
    second: Client, tmp_path: Path
) -> None:
    job = job_in(tmp_path)
    zarr = pytest.importorskip("zarr")
    zarr.create_array(tmp_path / "x.zarr", data=np.load(tmp_path / "x.npy"), chunks=(1, 24, 32))
    (tmp_path / "x.zarr/c/0/0/0").unlink()
    job["inputs"] = {"x": tmp_path / "x.zarr"}
    interrupt(second, job)
    plan, answer = complete(second, job)
    assert 0 in plan["resume"]["segments"]
    assert any("1 missing chunk was" in warning for warning in answer["warnings"])
