"""The daemon as a service: configuration, health, metrics, a dead worker and the stop."""

import os
import shutil
import signal
from pathlib import Path

import pytest

import harness
from harness import Client, Daemon, RpcError, eventually, headrace
from sample_jobs import doubling_job, endless_job, listing, start

STAGES = ["read", "h2d", "compute", "d2h", "write"]


def test_stage_counters_rise_while_a_job_runs(daemon: Daemon, client: Client, files: Path) -> None:
    job_id = start(client, endless_job(files))
    first = daemon.metrics()
    for name in ("headrace_stage_busy_seconds_total", "headrace_stage_bytes_total"):
        labels = {"stage": "compute", "device": daemon.device}
        eventually(lambda n=name, at=labels: daemon.metrics()(n, **at) > first(n, **at))
    assert first("headrace_jobs", state="running") == 1
    for pool in ("device", "host"):
        used = first("headrace_memory_used_bytes", pool=pool, device=daemon.device)
        assert used <= first("headrace_memory_budget_bytes", pool=pool, device=daemon.device)
    assert first("headrace_memory_used_bytes", pool="device") > 0
    assert job_id not in first.text
    assert str(files) not in first.text
    client.call("cancel", id=job_id)
    assert daemon.metrics()("headrace_memory_used_bytes", pool="device") == 0


def test_metrics_agree_with_the_report(daemon: Daemon, files: Path) -> None:
    before = daemon.metrics()
    report = daemon.run(doubling_job(files))
    after = daemon.metrics()

    def rise(name: str, **labels: str) -> float:
        return after(f"headrace_{name}", **labels) - before(f"headrace_{name}", **labels)

    for stage in STAGES:
        for figure, value in report["stages"][stage].items():
            assert rise(f"stage_{figure}_total", stage=stage) == pytest.approx(value, abs=1e-5)
        for reason in ("starved", "blocked"):
            assert rise("stage_stall_seconds_total", stage=stage, reason=reason) >= 0
    assert rise("jobs_total", state="succeeded") == rise("jobs_total") == 1
    assert rise("job_duration_seconds_sum") == pytest.approx(report["seconds"])
    assert rise("job_queue_seconds_count") == 1
    assert rise("job_overlap_ratio_count") == (report["overlap"] is not None)
    assert after("headrace_build_info", version=headrace("--version").stdout.split()[1]) == 1
    assert [daemon.get(path)[0] for path in ("/healthz", "/readyz?x", "/jobs")] == [200, 200, 404]


def test_the_worker_starts_no_blas_threads(daemon: Daemon) -> None:
    environment = Path(f"/proc/{daemon.worker_pid}/environ").read_bytes().split(b"\0")
    assert [e for e in environment if b"OPENBLAS_NUM" in e] == [b"OPENBLAS_NUM_THREADS=1"]


def test_a_dead_worker_is_replaced(
    tmp_path: Path, files: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    # With programs of its own, the test decides when a new worker can start.
    shutil.copy(harness.BIN / "headrace", tmp_path)
    worker = tmp_path / "headrace-worker"
    worker.symlink_to(program := harness.BIN / "headrace-worker")
    monkeypatch.setattr(harness, "BIN", tmp_path)

    with Daemon(tmp_path, config={"max_attempts": 1}) as daemon, daemon.connect() as client:
        victim = start(client, endless_job(files))
        os.kill(daemon.worker_pid, signal.SIGKILL)
        report = client.call("wait", id=victim)
        assert (report["state"], report["error"]["kind"]) == ("failed", "device")
        assert "signal 9" in report["error"]["message"]
        assert listing(files) == {"v.npy"}
        before = daemon.metrics()
        assert before("headrace_worker_restarts_total") == 1
        assert before("headrace_stage_bytes_total", stage="read") > 0

        worker.unlink()
        os.kill(daemon.worker_pid, signal.SIGKILL)
        eventually(lambda: "cannot start" in daemon.log.read_text())
        assert (daemon.get("/healthz")[0], daemon.get("/readyz")[0]) == (200, 503)
        worker.symlink_to(program)
        eventually(lambda: daemon.get("/readyz")[0] == 200)

        read = client.run(doubling_job(files))["stages"]["read"]["bytes"]
        total = daemon.metrics()("headrace_stage_bytes_total", stage="read")
        assert total == before("headrace_stage_bytes_total", stage="read") + read


def test_sigterm_keeps_jobs_and_tells_the_clients_that_wait(tmp_path: Path, files: Path) -> None:
    config = tmp_path / "config.yaml"
    config.write_text("max_running_jobs: 1\n")
    with Daemon(tmp_path, "--config", config) as daemon, daemon.connect() as client:
        running = start(client, endless_job(files))
        queued = client.call("submit", job=doubling_job(files))["id"]
        waits = [client.send("wait", id=job_id) for job_id in (running, queued)]
        assert client.call("status", id=queued)["state"] == "queued"
        assert daemon.metrics()("headrace_jobs", state="queued") == 1
        worker = Path(f"/proc/{daemon.worker_pid}")

        os.killpg(daemon.process.pid, signal.SIGTERM)
        for wait in waits:
            with pytest.raises(RpcError, match=r"the daemon is stopping; job \w+ is kept") as told:
                client.result(wait)
            assert told.value.data["kind"] == "unavailable"
        assert client.receive() is None
        daemon.stop()
        assert not worker.exists()

        daemon.start()
        with daemon.connect() as again:
            eventually(lambda: again.call("status", id=running)["state"] == "running")
            assert again.call("cancel", id=running)["attempts"] == 2
            assert again.call("wait", id=queued)["state"] == "succeeded"
    assert listing(files) == {"v.npy", "x.npy", "y.npy"}
    assert "error" not in daemon.log.read_text()


def test_the_config_is_read_and_flags_override_it(tmp_path: Path, files: Path) -> None:
    text = "# saved on Windows\r\nroots: files\r\nhost_memory: 1GiB\r\nchunk: '8192'\r\n"
    (tmp_path / "config.yaml").write_text(text, encoding="utf-8-sig")
    (tmp_path / "state").mkdir()
    (tmp_path / "state/token").write_text("kept\n")
    flags = ["--config", str(tmp_path / "config.yaml"), "--host-memory", "32MiB"]
    with Daemon(tmp_path, *flags, roots=[]) as daemon:
        assert daemon.token == "kept"
        assert daemon.run(doubling_job(files))["tiles"] >= 240_000 / 8192
        assert daemon.metrics()("headrace_memory_budget_bytes", pool="host") == 32 << 20


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("scrach: /tmp", "config.yaml:1:1: scrach: unknown key; did you mean 'scratch'?"),
        ("roots: []", "config.yaml:1:8: roots: expected at least one folder"),
        ("roots: [absent]", "absent"),
        ("http: 127.0.0.1:70000", "expected an address"),
        ("http: TAKEN", "Address already in use"),
    ],
)
def test_a_daemon_that_cannot_start_says_why(
    line: str, cause: str, daemon: Daemon, tmp_path: Path
) -> None:
    free_port = "" if line.startswith("http") else "\nhttp: 127.0.0.1:0"
    (tmp_path / "config.yaml").write_text(line.replace("TAKEN", daemon.address) + free_port)
    flags = ["--config", "config.yaml", "--state", "state", "--listen", "127.0.0.1:0"]
    assert cause in headrace("serve", *flags, cwd=tmp_path, status=2).stderr
