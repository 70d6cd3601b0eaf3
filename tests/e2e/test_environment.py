"""What a container needs: variables, a given token, a health check, and signals for process 1."""

import os
import signal
import socket
import subprocess

import pytest

from harness import PATIENCE_SECONDS, Daemon, children_of, command, eventually, headrace

SECRET = "0123456789abcdef0123456789abcdef"
# As the kubelet sets them for a service named headrace.
SERVICE_LINKS = {
    "HEADRACE_PORT": "tcp://10.0.0.1:7411",
    "HEADRACE_PORT_7411_TCP_ADDR": "10.0.0.1",
    "HEADRACE_SERVICE_HOST": "10.0.0.1",
    "HEADRACE_SERVICE_PORT_HTTP": "9411",
}


def check(tmp_path, *flags, status=0, **variables):
    flags = ["--check", "--state", tmp_path / "state", *flags]
    return headrace("serve", *flags, status=status, env=variables, cwd=tmp_path)


def test_a_variable_overrides_the_file_and_a_flag_overrides_it(tmp_path):
    (tmp_path / "config.yaml").write_text("scratch: /from/file\n")
    given = {"HEADRACE_CONFIG": "config.yaml"}
    assert "/from/file" in check(tmp_path, status=2, **given, HEADRACE_SCRATCH="").stderr
    given["HEADRACE_SCRATCH"] = "/from/variable"
    assert "/from/variable" in check(tmp_path, status=2, **given).stderr
    assert "/from/flag" in check(tmp_path, "--scratch", "/from/flag", status=2, **given).stderr


def test_roots_are_split_at_colons_and_outlast_a_reload(tmp_path):
    roots = [tmp_path / "a b", tmp_path / "c"]
    for root in roots:
        root.mkdir()
    variables = {"HEADRACE_ROOTS": f"{roots[0]}:{roots[1]}:", "HEADRACE_LOG_FORMAT": "json"}
    with Daemon(tmp_path, roots=[], env=variables, config={"log_format": "text"}) as daemon:
        assert all(f'files under {root}"' in daemon.log_text for root in roots)
        logged = daemon.reload()
        assert logged.startswith("{")
        assert "restart" not in logged


def test_a_bad_value_is_refused_by_its_variable(tmp_path):
    refusal = check(tmp_path, status=2, HEADRACE_MAX_ATTEMPTS="many").stderr
    assert "HEADRACE_MAX_ATTEMPTS: expected a whole number" in refusal


def test_a_command_without_a_daemon_takes_the_engine_variables():
    chosen = headrace("eval", "1 + 1", defaults={}, env={"HEADRACE_DEVICE": "cuda:99"}, status=None)
    assert chosen.status != 0
    assert headrace("eval", "1 + 1", env={"HEADRACE_DEVICE": "cuda:99"}).stdout.strip() == "2"


def test_only_a_near_miss_is_warned_of(tmp_path):
    clients = {"HEADRACE_SERVER": "gpu1:7411", "HEADRACE_TOKEN": SECRET, "HEADRACE_TLS": "1"}
    assert check(tmp_path, **SERVICE_LINKS, **clients, HEADRACE_CA_FILE="ca.pem").stderr == ""
    warning = check(tmp_path, HEADRACE_ROOT="/data").stderr
    assert "HEADRACE_ROOT is ignored; did you mean HEADRACE_ROOTS?" in warning


def test_the_token_comes_from_a_file_that_jobs_cannot_read(tmp_path):
    secret = tmp_path / "secret"
    secret.write_text(SECRET + "\r\n")
    (tmp_path / "state").mkdir()
    (tmp_path / "state/token").write_text("the-one-from-an-earlier-start\n")
    with Daemon(tmp_path, env={"HEADRACE_TOKEN_FILE": str(secret)}) as daemon:

        def listing(status, **variables):
            headrace("list", status=status, env={"HEADRACE_SERVER": daemon.address, **variables})

        listing(0, HEADRACE_TOKEN_FILE=str(secret))
        listing(2, HEADRACE_TOKEN=daemon.token)

        daemon.token = SECRET
        job = (
            f"{{inputs: {{x: {{path: {secret}, dtype: uint8, shape: [-1]}}}}, outputs: {{x: '-'}}}}"
        )
        refused = daemon.cli("submit", "-", "--json", stdin=job, status=2)
        assert refused.json["error"]["kind"] == "denied"

        secret.write_text("short")
        assert "cannot reload" in daemon.reload()
        listing(0, HEADRACE_TOKEN=SECRET)
        secret.write_text(SECRET[::-1])
        daemon.reload()
        listing(2, HEADRACE_TOKEN=SECRET)
        listing(0, HEADRACE_TOKEN=SECRET[::-1])


@pytest.mark.parametrize(
    "content",
    [b"", b"changeme", f"{SECRET} more".encode(), SECRET.encode("utf-8-sig"), b"x" * 1025],
    ids=["empty", "short", "two words", "byte-order mark", "long"],
)
def test_a_doubtful_token_is_refused_and_not_shown(tmp_path, content):
    (tmp_path / "secret").write_bytes(content)
    refusal = check(tmp_path, "--token-file", "secret", status=2).stderr
    assert "must hold one word of 16 to 1024 ASCII characters" in refusal
    assert SECRET not in refusal


def test_a_client_finds_the_token_in_the_state_that_a_variable_names(daemon):
    headrace("list", env={"HEADRACE_SERVER": daemon.address, "HEADRACE_STATE": str(daemon.state)})


def test_health_follows_the_daemon(tmp_path):
    with Daemon(tmp_path) as daemon:
        anywhere = daemon.http_address.replace("127.0.0.1", "0.0.0.0")
        assert headrace("health", env={"HEADRACE_HTTP": anywhere}).stdout == "ready\n"
        assert headrace("health", "--http", daemon.http_address, "--json").json == {"ready": True}
        assert "HTTP port" in headrace("health", "--http", daemon.address, status=1).stderr
    gone = headrace("health", "--http", daemon.http_address, "--json", status=1).json
    assert (gone["ready"], gone["error"]["kind"]) == (False, "unavailable")


def test_health_fails_while_the_daemon_is_not_ready():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        asking = subprocess.Popen(command("health", "--http", address), stderr=subprocess.PIPE)
        with asking, server.accept()[0] as connection:
            assert connection.recv(1024).startswith(b"GET /readyz ")
            connection.sendall(b"HTTP/1.0 503 Service Unavailable\r\n\r\n")
            assert b"not ready" in asking.stderr.read()
        assert asking.returncode == 1


def test_sigterm_ends_any_command_that_is_process_1(tmp_path):
    as_init = ["unshare", "--user", "--pid", "--kill-child"]
    if subprocess.run([*as_init, "true"], check=False).returncode != 0:
        pytest.skip("this user may not make namespaces")
    config = tmp_path / "config.yaml"
    os.mkfifo(config)
    with (
        subprocess.Popen([*as_init, *command("health", "--config", config)]) as outside,
        config.open("w"),  # which returns once the command waits for it
    ):
        os.kill(eventually(lambda: children_of(outside.pid))[0], signal.SIGTERM)
        assert outside.wait(PATIENCE_SECONDS) == 128 + signal.SIGTERM
