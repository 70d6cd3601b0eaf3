"""The files in deploy/prometheus and deploy/grafana, against a real Prometheus and real daemons."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
import yaml

from harness import BIN, REPO, Daemon, Json, RpcError, eventually
from sample_jobs import doubling_job, endless_job, start
from test_daemon_store import unable_to_write

PROMETHEUS = REPO / "deploy/prometheus"
GRAFANA = REPO / "deploy/grafana"
GROUPS = yaml.safe_load((PROMETHEUS / "rules.yml").read_text())["groups"]
RULES = [rule for group in GROUPS for rule in group["rules"]]
DASHBOARD = json.loads((GRAFANA / "dashboards/headrace.json").read_text())

PROGRAMS = f"{os.environ['PATH']}:{REPO}/build/tools/usr/bin"  # where .ci/run unpacks them
SERVER, PROMTOOL = (shutil.which(name, path=PROGRAMS) for name in ("prometheus", "promtool"))

needs_prometheus = pytest.mark.skipif(
    not (SERVER and PROMTOOL), reason="prometheus and promtool are not installed"
)


def promtool(*arguments: str, stdin: str = "") -> str:
    done = subprocess.run(
        [PROMTOOL, *arguments], input=stdin, capture_output=True, text=True, cwd=PROMETHEUS
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


class Prometheus:
    def __init__(self, process: subprocess.Popen, log: Path) -> None:
        def ready() -> list[str]:
            assert process.poll() is None, log.read_text()
            text = log.read_text()
            return "Server is ready" in text and re.findall(r'"Listening on" address=(\S+)', text)

        (self.address,) = eventually(ready)

    def query(self, expression: str) -> list[Json]:
        """The series that have a number."""
        address = f"http://{self.address}/api/v1/query?query={urllib.parse.quote(expression)}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(address) as answer:
            return [one for one in json.load(answer)["data"]["result"] if one["value"][1] != "NaN"]

    def await_data(self, expression: str) -> None:
        print("waiting for", expression)  # shown if it never comes
        eventually(lambda: self.query(expression))


@contextmanager
def scraping(targets: list[str], folder: Path) -> Iterator[Prometheus]:
    """With the shipped files, but for the targets and the pace."""
    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "250ms"}
    config["scrape_configs"][0]["static_configs"] = [{"targets": targets}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    shutil.copy(PROMETHEUS / "rules.yml", folder)
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=samples"]
    with (folder / "prometheus.log").open("w") as log:
        process = subprocess.Popen(
            [SERVER, *flags, "--web.listen-address=127.0.0.1:0"], cwd=folder, stderr=log
        )
    try:
        yield Prometheus(process, folder / "prometheus.log")
    finally:
        process.kill()
        process.wait()


def dashboard_queries() -> Iterator[str]:
    """As Grafana sends them with every instance and device chosen."""
    variables = {"$instance": ".*", "$device": ".*", "$__rate_interval": "30m", "$__range": "30m"}
    queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            queries.append(f"count by ({label}) ({series}) unless vector(0)")  # so, if it has one
    for query in queries:
        yield re.sub(r"\$\w+", lambda name: variables[name[0]], query)


def waiting_job(folder: Path) -> Json:
    os.mkfifo(folder / "pipe")
    piped = {"path": folder / "pipe", "dtype": "uint8", "shape": [-1]}
    return {"inputs": {"x": piped}, "compute": {"y": "x.sum()"}, "outputs": {"y": "-"}}


def run_serially_for_seconds(daemon: Daemon, files: Path) -> None:
    """A pipe makes the job last however quick the device is."""
    job = waiting_job(files) | {"options": {"buffers": 1, "chunk": "1MiB"}}
    overlap = None
    while overlap is None:  # as on a host so loaded that the stages had nothing to hide
        with daemon.connect() as client:
            job_id = client.call("submit", job=job)["id"]
            while client.call("status", id=job_id)["seconds"] < 2:
                time.sleep(0.1)
            (files / "pipe").write_bytes(bytes(16 << 20))
            report = client.call("wait", id=job_id)
        assert report["error"] is None
        overlap = report["overlap"]


def fail_jobs(daemon: Daemon, files: Path) -> None:
    np.save(files / "powers.npy", np.array([2, -1]))
    job = {"inputs": {"n": files / "powers.npy"}, "compute": {"y": "n**n"}, "outputs": {"y": "-"}}
    for _ in range(3):
        assert daemon.run(job)["state"] == "failed"


@needs_prometheus
def test_the_rules_pass_their_unit_tests() -> None:
    promtool("check", "config", "--lint-fatal", "prometheus.yml")
    promtool("test", "rules", "rules_test.yml")
    cases = (PROMETHEUS / "rules_test.yml").read_text()
    assert [rule["alert"] for rule in RULES if rule.get("alert", "") not in cases] == []


@needs_prometheus
def test_promtool_finds_nothing_in_the_metrics(daemon: Daemon, files: Path) -> None:
    daemon.run(doubling_job(files))
    assert promtool("check", "metrics", stdin=daemon.metrics().text) == ""


@needs_prometheus
def test_every_query_has_data_once_its_trouble_is_real(tmp_path: Path, files: Path) -> None:
    programs, elsewhere = tmp_path / "bin", tmp_path / "elsewhere"
    programs.mkdir()
    elsewhere.mkdir()
    shutil.copy(BIN / "headrace", programs)
    (programs / "headrace-worker").symlink_to(BIN / "headrace-worker")
    with ExitStack() as stack:
        enter = stack.enter_context
        busy = enter(Daemon(tmp_path, config={"max_running_jobs": 1}, programs=programs))
        stalled = enter(Daemon(elsewhere))
        deaf = enter(socket.socket())
        deaf.bind(("127.0.0.1", 0))
        targets = [busy.http_address, stalled.http_address, f"127.0.0.1:{deaf.getsockname()[1]}"]
        prometheus = enter(scraping(targets, tmp_path))
        prometheus.await_data("count(headrace_build_info) == 2")

        troubles = {rule["alert"]: rule["expr"] for rule in RULES if "alert" in rule}
        prometheus.await_data(troubles.pop("HeadraceDown"))
        assert [name for name, query in troubles.items() if prometheus.query(query)] == []

        enter(stalled.connect()).call("submit", job=waiting_job(elsewhere))
        run_serially_for_seconds(busy, files)
        fail_jobs(busy, files)
        client = enter(busy.connect())
        start(client, endless_job(files))
        for number in range(11):
            client.call("submit", job=doubling_job(files, f"{number}.npy"))
        os.kill(busy.worker_pid, signal.SIGKILL)
        eventually(lambda: busy.metrics()("headrace_worker_restarts_total"))
        (programs / "headrace-worker").unlink()
        os.kill(busy.worker_pid, signal.SIGKILL)
        enter(unable_to_write(stalled))
        with pytest.raises(RpcError, match="not accepted"):
            stalled.run(doubling_job(elsewhere))

        for name, query in troubles.items():
            prometheus.await_data(query)
            prometheus.await_data(f'ALERTS{{alertname="{name}"}}')
        for record in (rule["record"] for rule in RULES if "record" in rule):
            prometheus.await_data(record)
        assert [query for query in dashboard_queries() if not prometheus.query(query)] == []
        stalled.kill(with_workers=True)


def test_grafana_is_told_how_often_prometheus_scrapes() -> None:
    sources = yaml.safe_load((GRAFANA / "provisioning/datasources/prometheus.yml").read_text())
    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    (source,) = sources["datasources"]
    assert source["jsonData"]["timeInterval"] == config["global"]["scrape_interval"]
