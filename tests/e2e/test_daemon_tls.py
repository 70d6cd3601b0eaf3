"""TLS on the job socket, and the rule on plaintext."""

import json
import shutil
import socket
import ssl
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import Client, Daemon, Json, eventually, headrace
from sample_jobs import doubling_job, saved


def certify(folder: Path, name: str, *options: str) -> Json:
    """Makes a self-signed certificate for 127.0.0.1, and returns the settings that use it."""
    files = {"tls_certificate": folder / f"{name}.pem", "tls_key": folder / f"{name}.key"}
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    places = ["-out", files["tls_certificate"], "-keyout", files["tls_key"]]
    words = [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1", *places]
    subprocess.run([*words, *(options or ["-noenc"])], check=True, capture_output=True)
    return files


def connect(daemon: Daemon, authority: Path, newest=ssl.TLSVersion.TLSv1_3) -> Client:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(authority)
    context.maximum_version = newest
    host, _, port = daemon.address.rpartition(":")
    plain = socket.create_connection((host, int(port)))
    client = Client(context.wrap_socket(plain, server_hostname=host, suppress_ragged_eofs=False))
    client.call("hello", token=daemon.token)
    return client


@pytest.fixture(scope="module")
def files(tmp_path_factory: pytest.TempPathFactory) -> Json:
    return certify(tmp_path_factory.mktemp("keys"), "daemon")


@pytest.fixture(scope="module")
def secured(files: Json, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Daemon]:
    roots = [tmp_path_factory.getbasetemp()]
    with Daemon(tmp_path_factory.mktemp("secured"), roots=roots, config=files) as daemon:
        yield daemon


def test_the_cli_runs_a_job(secured: Daemon, files: Json, tmp_path: Path) -> None:
    job, authority = saved(doubling_job(tmp_path), tmp_path), str(files["tls_certificate"])
    report = secured.cli("submit", job, "--wait", "--json", "--ca-file", authority).json
    assert report["state"] == "succeeded"
    env = {"HEADRACE_SERVER": secured.address, "HEADRACE_TOKEN": secured.token}
    assert report["id"] in headrace("list", env=env | {"HEADRACE_CA_FILE": authority}).stdout
    assert report["id"] in headrace("list", "--tls", env=env | {"SSL_CERT_FILE": authority}).stdout


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_long_lines_cross_and_the_end_is_announced(
    secured: Daemon, files: Json, version: ssl.TLSVersion
) -> None:
    with connect(secured, files["tls_certificate"], version) as client:
        call = {"jsonrpc": "2.0", "id": 7, "method": "x" * 300_000}
        client.socket.sendall(json.dumps(call).encode() + b"\nnot JSON\n")
        answers = list(iter(client.receive, None))
    assert [answer["error"]["code"] for answer in answers] == [-32601, -32700]


def test_the_cli_verifies_the_certificate(secured: Daemon, files: Json, tmp_path: Path) -> None:
    other = certify(tmp_path, "other")["tls_certificate"]
    for flags in (["--tls"], ["--ca-file", other]):
        assert "certificate is not trusted" in secured.cli("list", *flags, status=2).stderr
    by_name = ["--server", secured.address.replace("127.0.0.1", "localhost")]
    refusal = secured.cli("list", *by_name, "--ca-file", files["tls_certificate"], status=2)
    assert "not trusted for localhost: hostname mismatch" in refusal.stderr
    assert "No such file" in secured.cli("list", "--ca-file", tmp_path / "no", status=2).stderr


def test_one_side_alone_with_tls_is_told(secured: Daemon, daemon: Daemon) -> None:
    assert "speaks only TLS; give --tls" in secured.cli("list", status=2).stderr
    assert "does not speak TLS" in daemon.cli("list", "--tls", status=2).stderr


def test_certificates_reload_and_a_handshake_has_a_deadline(tmp_path: Path) -> None:
    old, new = certify(tmp_path, "old"), certify(tmp_path, "new")
    with Daemon(tmp_path, config=old) as daemon, connect(daemon, old["tls_certificate"]) as early:
        first = Path(shutil.copy(old["tls_certificate"], tmp_path / "first.pem"))
        shutil.copy(new["tls_certificate"], old["tls_certificate"])
        assert "cannot reload" in daemon.reload()  # the key is still the old one
        connect(daemon, first).close()

        shutil.copy(new["tls_key"], old["tls_key"])
        assert "reloaded" in daemon.reload()
        connect(daemon, new["tls_certificate"]).close()
        assert early.call("list") == {"jobs": []}

        daemon.configure(old | {"idle_timeout": "200ms"})
        with daemon.connect(hello=False) as halting:
            halting.socket.sendall(b"\x16\x03\x01")
            daemon.reload()
            eventually(lambda: halting.socket.recv(1000) == b"")


def test_check_judges_the_certificate_and_the_address(files: Json, tmp_path: Path) -> None:
    def check(settings: Json, status: int = 2) -> str:
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
        return headrace("serve", "--check", "--state=s", *flags, cwd=tmp_path, status=status).stderr

    other, locked = certify(tmp_path, "other"), certify(tmp_path, "locked", "-passout", "pass:abcd")
    assert "needs both" in check({"tls_key": files["tls_key"]})
    assert "mismatch" in check(files | {"tls_key": other["tls_key"]})
    assert "no passphrase" in check(locked)
    assert "No such file" in check(files | {"tls_certificate": "absent.pem"})
    assert "PEM" in check(files | {"tls_certificate": files["tls_key"]})

    # Nothing is bound by a check.
    for address in ("0.0.0.0:7411", "0:7411", "[::]:7411"):
        assert "allow_plaintext" in check({"listen": address})
    for address in ("localhost:7411", "127.1.2.3:7411", "[::1]:7411", "[::ffff:127.0.0.1]:7411"):
        check({"listen": address, "http": "0.0.0.0:9411"}, status=0)
    check(files | {"listen": "0.0.0.0:7411"}, status=0)
    anywhere = ["serve", "--state=s", "--listen=0.0.0.0:0"]
    headrace(*anywhere, "--check", "--allow-plaintext", cwd=tmp_path)
    assert "allow_plaintext" in headrace(*anywhere, cwd=tmp_path, status=2).stderr
