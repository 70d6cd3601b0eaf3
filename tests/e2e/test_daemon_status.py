"""The status page as HTTP: who gets what, and over which connections."""

import http.client
import re
import socket
import ssl
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness import PATIENCE_SECONDS, Daemon
from sample_jobs import doubling_job, endless_job, start
from test_daemon_store import version_1
from test_daemon_tls import certify
from tokens import add_token, greeted


def fetch(daemon: Daemon, path="/", token=None, source="127.0.0.1", authority=None):
    """The status, the text and the headers."""
    options = {"timeout": PATIENCE_SECONDS, "source_address": (source, 0)}
    if authority:
        context = ssl.create_default_context(cafile=authority)
        connection = http.client.HTTPSConnection(daemon.http_address, context=context, **options)
    else:
        connection = http.client.HTTPConnection(daemon.http_address, **options)
    with closing(connection):
        connection.request(
            "GET", path, headers={"Authorization": f"Bearer {token}"} if token else {}
        )
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def ids_in(page: str) -> list[str]:
    return re.findall(r'href="\?job=(\w+)"', page)


@pytest.fixture
def outside() -> str:
    """An address of this host that is not a loopback one, from which to call the daemon."""
    addresses = subprocess.run(["hostname", "-I"], capture_output=True, text=True).stdout.split()
    return next((one for one in addresses if "." in one), None) or pytest.skip("no IPv4 address")


def test_a_token_sees_what_it_sees_on_the_socket(tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path, config={"max_running_jobs": 1}) as daemon, daemon.connect() as client:
        secret = add_token(daemon.state, "ada")
        daemon.reload()
        with greeted(daemon, secret) as ada:
            own = ada.run(doubling_job(files, "ada.npy"))["id"]
        ended = client.run(doubling_job(files))["id"]
        running = start(client, endless_job(files))
        queued = client.call("submit", job=doubling_job(files, "later.npy"))["id"]

        assert ids_in(fetch(daemon, token=daemon.token)[1]) == [running, queued, ended, own]
        page = fetch(daemon, token=secret)[1]
        assert ids_in(page) == [own]
        assert "0 running, 0 queued" in page
        assert ids_in(fetch(daemon, f"/?before={ended}", secret)[1]) == []
        assert fetch(daemon, f"/?job={own}", secret)[0] == 200
        for job_id in running, queued, ended:
            assert fetch(daemon, f"/?job={job_id}", daemon.token)[0] == 200
            assert (
                fetch(daemon, f"/?job={job_id}", secret)[:2] == fetch(daemon, "/?job=0", secret)[:2]
            )

        daemon.cli("token", "remove", "ada", "--state", daemon.state)
        daemon.reload()
        for token in None, "wrong", secret:
            for path in "/", f"/?job={own}", f"/?token={daemon.token}":
                status, page, headers = fetch(daemon, path, token)
                assert (status, headers["WWW-Authenticate"]) == (401, "Bearer")
                assert own not in page
    assert "the token is wrong" in daemon.log_text
    assert secret not in daemon.log_text
    assert daemon.token not in daemon.log_text


def test_a_page_may_load_nothing_from_elsewhere_and_is_not_cached(daemon: Daemon) -> None:
    _, _, headers = fetch(daemon, token=daemon.token)
    policy = dict(rule.split(None, 1) for rule in headers["Content-Security-Policy"].split(";"))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'"}
    assert headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize("allowed", [False, True])
def test_another_host_needs_leave_for_plain_text(
    allowed: bool, outside: str, tmp_path: Path
) -> None:
    with Daemon(tmp_path, config={"allow_plaintext": allowed}) as daemon:
        status, page, _ = fetch(daemon, source=outside)
        assert (status, "<form" in page) == ((401, True) if allowed else (403, False))
        assert fetch(daemon, token=daemon.token, source=outside)[0] == (200 if allowed else 403)
        for path in "/healthz", "/readyz", "/metrics":
            assert fetch(daemon, path, source=outside)[0] == 200


def test_with_a_certificate_the_port_speaks_both(outside: str, tmp_path: Path) -> None:
    keys = certify(tmp_path, "daemon")
    with Daemon(tmp_path, config=keys) as daemon:
        secure = {"source": outside, "authority": keys["tls_certificate"]}
        assert fetch(daemon, **secure)[0] == 401
        assert fetch(daemon, token=daemon.token, **secure)[0] == 200
        assert fetch(daemon, "/metrics", **secure)[0] == 200
        assert fetch(daemon, "/metrics", source=outside)[0] == 200
        status, page, _ = fetch(daemon, token=daemon.token, source=outside)
        assert (status, "https://" in page) == (403, True)


def test_odd_requests_do_no_harm(daemon: Daemon) -> None:
    host, _, port = daemon.http_address.rpartition(":")

    def answer_to(*pieces: bytes) -> bytes:
        with socket.create_connection((host, int(port)), PATIENCE_SECONDS) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for piece in pieces:
                connection.sendall(piece)
            try:
                return connection.recv(12)
            except ConnectionResetError:
                return b""

    assert answer_to(b"GET /he", b"althz HTTP/1.1\r\nA", b": b\r", b"\n\r\n") == b"HTTP/1.1 200"
    assert answer_to(b"POST / HTTP/1.1\r\n\r\n") == b"HTTP/1.1 405"
    assert answer_to(b"GET / HTTP/1.1\r\nAuthorization: Be\r\n\r\n") == b"HTTP/1.1 401"
    assert answer_to(b"GET / HTTP/1.1\r\nA: " + b"b" * 9000 + b"\r\n\r\n") == b""
    assert answer_to(b"\x16\x03\x01") == b""
    assert fetch(daemon, "/?job=%3Cb%3E'&x", daemon.token)[0] == 404


def test_a_long_queue_and_history_come_in_short_pages(tmp_path: Path, files: Path) -> None:
    job = {"compute": {"y": "1"}, "outputs": {"y": "-"}}
    with Daemon(tmp_path, config={"max_running_jobs": 1}) as daemon, daemon.connect() as client:
        start(client, endless_job(files))
        low = client.call("submit", job=job | {"options": {"priority": "low"}})["id"]
        ids = [client.call("submit", job=job)["id"] for _ in range(45)]
        for job_id in ids[15:]:
            client.call("cancel", id=job_id)

        page = fetch(daemon, token=daemon.token)[1]
        assert "1 running, 16 queued" in page
        assert "and 6 more" in page
        assert ids_in(page)[1:] == ids[:10] + ids[:19:-1]
        assert low not in page
        (older,) = re.findall(r'href="(\?before=\w+)"', page)
        page = fetch(daemon, f"/{older}", daemon.token)[1]
        assert ids_in(page) == ids[19:14:-1]
        assert "?before=" not in page


def test_jobs_from_before_timelines_are_shown(tmp_path: Path, files: Path) -> None:
    version_1(tmp_path / "state", files)
    with Daemon(tmp_path, config={"history": "never"}) as daemon, daemon.connect() as client:
        ids = [report["id"] for report in client.call("list")["jobs"]]
        assert ids
        for job_id in ids:
            client.call("wait", id=job_id)
            assert fetch(daemon, f"/?job={job_id}", daemon.token)[0] == 200
        assert sorted(ids_in(fetch(daemon, token=daemon.token)[1])) == sorted(ids)
