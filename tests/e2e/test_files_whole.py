"""An output appears whole under its name, or not at all."""

import subprocess

import numpy as np
import pytest

from harness import RpcError, command, headrace


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_an_existing_output_is_replaced_only_on_request(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(5))
    (tmp_path / "y.npy").write_text("old")
    call = ("eval", "x + 1", "x=x.npy", "-o", "y.npy")
    assert "--overwrite" in headrace(*call, cwd=tmp_path, status=2).stderr
    assert (tmp_path / "y.npy").read_text() == "old"
    headrace(*call, "--overwrite", cwd=tmp_path)
    assert np.load(tmp_path / "y.npy").tolist() == [1, 2, 3, 4, 5]
    assert names_in(tmp_path) == ["x.npy", "y.npy"]


def test_a_job_that_fails_at_its_last_element_leaves_the_old_output(client, tmp_path):
    exponents = np.ones(1 << 20, np.int32)
    exponents[-1] = -1  # NumPy raises on a negative power of an integer
    np.save(tmp_path / "x.npy", exponents)
    (tmp_path / "y.npy").write_text("old")
    report = client.run(
        {
            "inputs": {"x": tmp_path / "x.npy"},
            "compute": {"y": "(x + max(x)) ** x", "z": "x + 1"},
            "outputs": {"y": tmp_path / "y.npy", "z": tmp_path / "z.npy"},
            "options": {"overwrite": True, "chunk": "64KiB"},
        }
    )
    assert report["state"] == "failed"
    assert (tmp_path / "y.npy").read_text() == "old"
    assert names_in(tmp_path) == ["x.npy", "y.npy"]


@pytest.mark.parametrize(
    ("target", "cause"),
    [("y.fits", "FITS"), ("missing/y.npy", "does not exist"), ("link.npy", "outside")],
)
def test_one_bad_output_stops_the_job_before_any_other_is_made(client, tmp_path, target, cause):
    np.save(tmp_path / "x.npy", np.arange(5))
    (tmp_path / "link.npy").symlink_to("/nowhere/y.npy")
    job = {
        "inputs": {"x": tmp_path / "x.npy"},
        "compute": {"y": "x + 1"},
        "outputs": {"x": tmp_path / "copy.npy", "y": tmp_path / target},
    }
    with pytest.raises(RpcError, match=cause):
        client.run(job)
    assert names_in(tmp_path) == ["link.npy", "x.npy"]


def on_a_small_disk(folder, words):
    """Runs a command with 1 MiB mounted on `folder` for it alone, then lists what is left there."""
    namespace = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
    mount = 'mount -t tmpfs -o size=1m tmpfs "$0"'
    if subprocess.run([*namespace, mount, folder], check=False).returncode:
        pytest.skip("this user may not mount a small file system")
    script = f'{mount}; "$@" >&2; status=$?; ls -A "$0"; exit $status'
    return subprocess.run(
        [*namespace, script, folder, *words], capture_output=True, text=True, check=False
    )


# Each of the two outputs fits by itself, so that disk fills while the job runs.
@pytest.mark.parametrize(("kib", "statuses"), [(2048, {2}), (768, {1, 2})])
def test_a_full_disk_leaves_nothing(tmp_path, kib, statuses):
    np.save(tmp_path / "x.npy", np.ones(kib << 10, np.uint8))
    (tmp_path / "small").mkdir()
    (tmp_path / "job.yaml").write_text(
        "inputs: {x: x.npy}\ncompute: {y: x + 1}\noutputs: {x: small/x.npy, y: small/y.npy}"
    )
    done = on_a_small_disk(tmp_path / "small", command("run", tmp_path / "job.yaml"))
    assert done.returncode in statuses, done.stderr
    assert "space" in done.stderr
    assert str(tmp_path / "small") in done.stderr
    assert done.stdout == ""
