"""The Python client, against real daemons."""

import math
import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import headrace
from harness import PATIENCE_SECONDS, REPO, Daemon, eventually
from sample_jobs import data, doubling_job, endless_job
from test_daemon_reconnect import Relay
from test_daemon_tls import certify


@pytest.fixture(autouse=True)
def no_settings(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    for name in ("SERVER", "TOKEN", "TLS", "CA_FILE"):
        monkeypatch.delenv(f"HEADRACE_{name}", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "xdg"))
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", data())


@pytest.fixture
def client(daemon: Daemon) -> Iterator[headrace.Client]:
    with headrace.Client(daemon.address, daemon.token) as connected:
        yield connected


def test_a_job_runs_and_is_listed(client, tmp_path):
    spec = doubling_job(tmp_path)
    assert client.plan(spec)["arrays"]["y"] == {"dtype": "float32", "shape": [300, 200]}
    job = client.submit(spec)
    assert job.wait()["state"] == "succeeded"
    assert job.values == {"peak": (data() * 2).max()}
    assert np.array_equal(np.load("y.npy"), data() * 2)
    assert client.job(job.id).report == job.report
    assert client.job(job.id).wait(timeout=0) == job.report
    assert job.report in client.list("succeeded")
    assert job.report not in client.list("failed")


def test_eval_takes_paths_as_python_has_them(client, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    data().tofile("x.raw")
    raw = {"path": Path("x.raw"), "dtype": "float32", "shape": (np.int64(300), -1)}
    done = client.eval("result + b", Path("y.npy"), result="~/x.npy", b=raw)
    assert done.report["state"] == "succeeded"
    assert np.array_equal(np.load("y.npy"), data() * 2)
    assert client.eval("s.max(axis=(1, 2))", s=["x.npy", Path("y.npy")]) == [
        data().max(),
        data().max() * 2,
    ]
    with pytest.raises(headrace.Error, match="exists already"):
        client.eval("x", "y.npy", x="x.npy")
    client.eval("x", "y.npy", overwrite=True, x="x.npy")
    assert np.array_equal(np.load("y.npy"), data())
    with pytest.raises(TypeError, match="must be saved to a file"):
        client.eval("x", x=data())


@pytest.mark.parametrize(
    "array",
    [
        np.array([[np.nan, np.inf], [-np.inf, 1.5]]),
        np.array([[1 + 2j, complex(math.nan, -math.inf)]] * 2, dtype=np.complex64),
        np.array(3 - 4j),
        np.zeros((2, 0), dtype=np.complex128),
        np.array([True, False]),
        np.array([2**64 - 1], dtype=np.uint64),
    ],
    ids=str,
)
def test_values_are_pythons_numbers(client, array):
    np.save("v.npy", array)
    assert repr(client.eval("v", v="v.npy")) == repr(array.tolist())


def test_a_job_file_means_what_it_does_to_the_command_line(client, daemon, tmp_path):
    text = """\
inputs:
  on: ../x.npy  # YAML 1.1 would make a bool of it
compute:
  y: on * 1e3
  scale: 1e3
outputs:
  y: {path: NAME.zarr, chunks: [100, null], attrs: {a: 0.5, b: "0.5", c: yes, d: [1, .inf]}}
  scale: "-"
"""
    (tmp_path / "jobs").mkdir()
    for name in ("ours", "theirs"):
        typed = text.replace("NAME", name).replace("\n", "\r\n")
        Path(f"jobs/{name}.yaml").write_text(typed, encoding="utf-8-sig")
    theirs = daemon.cli("submit", "jobs/theirs.yaml", "--wait", "--json").json
    assert client.submit("jobs/ours.yaml").values == theirs["values"]
    ours = Path("jobs/ours.zarr/zarr.json").read_text()
    assert ours == Path("jobs/theirs.zarr/zarr.json").read_text()

    for name, wrong in {"a.yaml": "outputs: 1\noutputs: 2", "a.json": '{"a": 1, "a": 2}'}.items():
        Path(name).write_text(wrong)
        with pytest.raises(headrace.Error, match="is repeated"):
            client.submit(name)
    Path("a.yaml").write_text("compute:\n  y: *x")
    with pytest.raises(headrace.Error, match="quotes"):
        client.submit("a.yaml")


def test_errors_have_the_daemons_words(client, daemon):
    with pytest.raises(headrace.Error, match="did you mean 'sqrt'") as refusal:
        client.eval("1 + sqr(x)", x="x.npy")
    assert refusal.value.kind == "invalid"
    assert refusal.value.place == {"keys": ["compute", "result"], "offset": 4}
    with pytest.raises(headrace.JobError) as failure:
        client.eval("int32(x * 9) ** int32(x - 2)", "y.npy", x="x.npy")
    assert (failure.value.kind, failure.value.report["state"]) == ("value", "failed")
    with pytest.raises(headrace.Error, match="the token is wrong"):
        headrace.Client(daemon.address, "wrong")
    with pytest.raises(headrace.Error, match="max_message_size"):
        client.eval("1" + " " * 2**21)
    with pytest.raises(headrace.Error, match="expected an address"):
        headrace.Client("localhost", "token")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(headrace.UnavailableError, match="cannot reach") as absence:
            headrace.Client(f"127.0.0.1:{deaf.getsockname()[1]}", "token")

    for error in (refusal.value, failure.value, absence.value):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_warnings_are_pythons(client):
    np.save("a.npy", -np.eye(3))
    with pytest.warns(RuntimeWarning, match="matri"):
        assert math.isnan(client.eval("cholesky(a)[2, 2]", a="a.npy"))


def test_the_defaults_are_the_command_lines(daemon, monkeypatch):
    monkeypatch.setenv("HEADRACE_SERVER", daemon.address)
    with pytest.raises(headrace.Error, match="set HEADRACE_TOKEN"):
        headrace.Client()
    Path("xdg/headrace").mkdir(parents=True)
    Path("xdg/headrace/token").write_text(daemon.token + "\r\n")
    assert headrace.Client().eval("1 + 1") == 2
    monkeypatch.setenv("HEADRACE_TOKEN", "wrong")
    with pytest.raises(headrace.Error, match="the token is wrong"):
        headrace.Client()


def test_tls(daemon, tmp_path, monkeypatch):
    files = certify(tmp_path, "daemon")
    with Daemon(tmp_path, config=files) as secured:
        where = (secured.address, secured.token)
        with pytest.raises(headrace.Error, match="speaks only TLS"):
            headrace.Client(*where)
        with pytest.raises(headrace.Error, match="certificate verify failed"):
            headrace.Client(*where, tls=True)
        assert headrace.Client(*where, ca_file=files["tls_certificate"]).eval("2 * 3") == 6
        monkeypatch.setenv("HEADRACE_CA_FILE", str(files["tls_certificate"]))
        assert headrace.Client(*where).eval("2 * 4") == 8
    with pytest.raises(headrace.Error, match="no TLS with"):
        headrace.Client(daemon.address, daemon.token)


def test_threads_share_a_client_while_one_waits(client, tmp_path):
    job = client.submit(endless_job(tmp_path))
    with ThreadPoolExecutor(8) as threads:
        waiting = threads.submit(job.wait)
        squares = list(threads.map(lambda n: client.eval(f"{n} ** 2"), range(40)))
        with pytest.raises(TimeoutError):
            job.wait(timeout=0.01)
        assert job.cancel()["state"] == "cancelled"
    assert squares == [n**2 for n in range(40)]
    assert waiting.exception().kind == "cancelled"


def test_ctrl_c_cancels_an_eval_but_only_ends_a_wait(tmp_path):
    script = f"""
import headrace, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
client, spec = headrace.Client(), {endless_job(tmp_path)!r}
try:
    client.submit(spec).wait(progress=True)
except KeyboardInterrupt:
    print(client.list()[0]["state"], client.job(client.list()[0]["id"]).cancel()["state"])
try:
    client.eval(spec["compute"]["y"], "y.npy", **spec["inputs"])
except KeyboardInterrupt:
    print(client.list()[1]["state"])
"""
    with Daemon(tmp_path, "--chunk", "256") as daemon, daemon.connect() as observer:
        env = os.environ | {"HEADRACE_SERVER": daemon.address, "HEADRACE_TOKEN": daemon.token}
        env["PYTHONPATH"] = str(REPO / "proto/python")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) as python:
            bar = b""
            while b"GB/s" not in bar:
                bar += python.stderr.read1()
                assert python.poll() is None, bar
            python.send_signal(signal.SIGINT)
            eventually(lambda: [r for r in observer.call("list")["jobs"][1:] if r["tiles"]])
            python.send_signal(signal.SIGINT)
            printed, _ = python.communicate(timeout=PATIENCE_SECONDS)
    assert b"]   0%" in bar
    assert printed.split() == [b"running", b"cancelled", b"cancelled"]


def test_a_lost_answer_does_not_submit_twice(tmp_path):
    with Daemon(tmp_path) as daemon, Relay(daemon) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        relay.loses_a_submit = True
        with headrace.Client(relay.address, daemon.token) as client:
            job = client.submit(doubling_job(tmp_path))
            job.wait()
            assert relay.methods.count("submit") == 2
            assert [report["id"] for report in client.list()] == [job.id]
        relay.shutdown()


def test_a_wait_outlasts_a_kill_and_a_stop(tmp_path):
    with Daemon(tmp_path) as daemon, Relay(daemon) as relay, ThreadPoolExecutor() as threads:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        client = headrace.Client(relay.address, daemon.token, reconnect=PATIENCE_SECONDS)
        hasty = headrace.Client(relay.address, daemon.token, reconnect=0)
        job = client.submit(endless_job(tmp_path), key="once")
        waiting = threads.submit(job.wait)
        for waits, end in enumerate([daemon.kill, daemon.stop], 1):
            eventually(lambda waits=waits: relay.methods.count("wait") >= waits)
            relay.is_open = False
            end()
            with pytest.raises(headrace.UnavailableError):
                hasty.list()
            daemon.start()
            relay.is_open = True
        assert client.submit(endless_job(tmp_path), key="once").id == job.id
        assert not waiting.done()
        hasty.job(job.id).cancel()
        assert waiting.exception().report["state"] == "cancelled"
        relay.shutdown()


def test_the_manuals_example(daemon, monkeypatch, capsys):
    monkeypatch.setenv("HEADRACE_SERVER", daemon.address)
    monkeypatch.setenv("HEADRACE_TOKEN", daemon.token)
    [code] = re.findall(r"```python\n(.*?)```", (REPO / "docs/python.md").read_text(), re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print.*  # (.*)", code)
    assert np.load("z.npy").std() == pytest.approx(1)


def test_jupyter_gets_a_bar_and_a_timeline(client, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    job = client.submit(endless_job(tmp_path))

    def shows_a_bar() -> bool:
        with pytest.raises(TimeoutError):
            job.wait(timeout=0.6)
        return "GB/s" in capsys.readouterr().out

    eventually(shows_a_bar)
    job.cancel()
    page = ElementTree.fromstring(job._repr_html_())
    assert f"Job {job.id}: cancelled" in page.findtext("p")
    assert "compute" in "".join(page.find("{http://www.w3.org/2000/svg}svg").itertext())


def test_numbers_and_dtypes_are_taken_as_python_has_them(client, tmp_path):
    np.arange(4, dtype=">u2").tofile(tmp_path / "x.raw")
    raw = {"path": tmp_path / "x.raw", "shape": [-1]}
    swapped, as_bytes = raw | {"dtype": np.dtype(">u2")}, raw | {"dtype": np.uint8}
    assert client.eval("x * k + w", x=swapped, k=2, w=np.arange(4)) == [0, 3, 6, 9]
    assert client.eval("x.sum() * k", x=as_bytes, k=1j) == 6j
    assert client.eval("-k", k=math.inf) == -math.inf
    job = client.submit({"compute": {"one": 1}, "outputs": {"one": "-"}})
    assert job.wait(timeout=math.inf)["values"] == {"one": 1}


def test_a_job_file_may_have_tabs_between_words(client, tmp_path):
    (tmp_path / "job.yaml").write_text('compute:\n  y:\t6 * 7\t# why\noutputs:\n  y: "-"\t\n')
    assert client.submit(tmp_path / "job.yaml").values == {"y": 42}


@pytest.mark.parametrize(("name", "end"), [("STATE", ""), ("TOKEN_FILE", "token")])
def test_variables_say_where_the_token_is(daemon, monkeypatch, name, end):
    monkeypatch.delenv("HEADRACE_TOKEN", raising=False)
    monkeypatch.setenv(f"HEADRACE_{name}", str(daemon.state / end))
    with headrace.Client(daemon.address) as client:
        assert client.eval("1 + 1") == 2
