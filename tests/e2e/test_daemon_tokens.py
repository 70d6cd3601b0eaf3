"""`headrace token`, and what a daemon makes of its tokens."""

import hashlib
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Daemon, RpcError, command, headrace
from tokens import add_token, admit, greeted

JOB = {"compute": {"y": "1 + 2"}, "outputs": {"y": "-"}}

# As the first release wrote it. Every later one must read it.
VERSION_1 = """{
  "version": 1,
  "tokens": [
    {"name": "ada", "admin": false, "read": ["/data"], "write": [],
     "created": "2026-12-25T22:31:01Z", "id": "a53a4a917d0f6b88",
     "sha256": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}
  ]
}"""
VERSION_1_SECRET = "abc"


def token(state, *words, **options):
    return headrace("token", *words, "--state", state, **options)


def names(state):
    return [entry["name"] for entry in token(state, "list", "--json").json["tokens"]]


def test_a_secret_is_printed_once_and_only_its_hash_is_kept(tmp_path):
    state, data = tmp_path / "new/state", tmp_path / "data"
    data.mkdir()
    (tmp_path / "link").symlink_to(data)
    added = token(state, "add", "ada", "--read", ".", "--write", "link", cwd=tmp_path)
    (secret,) = added.stdout.splitlines()
    assert len(secret) == 64

    stored = (state / "tokens.json").read_text()
    assert hashlib.sha256(secret.encode()).hexdigest() in stored
    assert {path.stat().st_mode & 0o077 for path in [state, *state.iterdir()]} == {0}
    (entry,) = token(state, "list", "--json").json["tokens"]
    del entry["created"]
    assert entry == {"name": "ada", "admin": False, "read": [str(tmp_path)], "write": [str(data)]}

    table = token(state, "list").stdout
    assert str(data) in table
    assert (
        secret
        not in added.stderr + stored + table + token(state, "remove", secret, status=2).stderr
    )
    token(state, "remove", "ada")
    assert names(state) == []


def test_a_config_gives_the_state_and_says_which_roots_are_of_no_use(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "other").mkdir()
    (tmp_path / "daemon.yaml").write_text("state: state\nroots: data\n")
    add = ["token", "add", "--config", "daemon.yaml", "--json"]
    narrow = headrace(*add, "ada", "--read", "other", "--read", "data", cwd=tmp_path)
    assert narrow.stderr.count("cannot use") == 1
    assert f"cannot use {tmp_path / 'other'}" in narrow.stderr
    wide = headrace(*add, "admin", "--admin", cwd=tmp_path)
    assert "all the daemon's roots" in wide.stderr
    assert (wide.json["admin"], wide.json["read"], len(wide.json["token"])) == (True, None, 64)
    assert names(tmp_path / "state") == ["ada", "admin"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        *((["add", name], "a token's name is") for name in ("", "a b", "../a", "a\n", "a" * 64)),
        (["add", "ada"], "exists already"),
        (["add", "bob", "--read", "absent"], "No such file"),
        (["add", "bob", "--read", ""], "--read ''"),
        (["add", "bob", "--write", "tokens.json"], "Not a directory"),
        (["remove", "adda"], "did you mean 'ada'"),
    ],
)
def test_a_refused_command_changes_nothing(tmp_path, words, cause):
    (tmp_path / "tokens.json").write_text(VERSION_1)
    assert cause in token(tmp_path, *words, cwd=tmp_path, status=2).stderr
    assert (tmp_path / "tokens.json").read_text() == VERSION_1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 2, "other": 1}', "newer"),
        ("", "not JSON"),
        (VERSION_1.replace('"/data"', '"data"'), "absolute"),
        (VERSION_1.replace('"read": ["/data"], "write": [],', ""), "'read' is missing"),
    ],
    ids=["newer", "empty", "relative", "no roots"],
)
def test_a_file_that_is_not_understood_is_left_untouched(tmp_path, text, cause):
    (tmp_path / "tokens.json").write_text(text)
    assert cause in token(tmp_path, "add", "bob", status=2).stderr
    assert (tmp_path / "tokens.json").read_text() == text


def test_a_token_that_could_not_be_printed_is_not_kept(tmp_path):
    with Path("/dev/full").open("w") as full:
        line = command("token", "add", "ada", "--state", tmp_path)
        assert subprocess.run(line, stdout=full, check=False).returncode == 1
    assert names(tmp_path) == []


def test_commands_at_once_lose_no_token(tmp_path):
    wanted = [f"user{number:02}" for number in range(16)]
    with ThreadPoolExecutor(len(wanted)) as pool:
        assert len(set(pool.map(lambda name: add_token(tmp_path / "state", name), wanted))) == 16
    assert sorted(names(tmp_path / "state")) == wanted


def test_version_1_is_read_and_outlives_a_wrong_file(tmp_path):
    file = tmp_path / "state/tokens.json"
    file.parent.mkdir()
    file.write_text(VERSION_1)
    with Daemon(tmp_path) as daemon:
        assert greeted(daemon, "abd") is None
        assert greeted(daemon, json.loads(VERSION_1)["tokens"][0]["sha256"]) is None
        file.write_text("{")
        assert "not JSON" in daemon.reload()
        with greeted(daemon, VERSION_1_SECRET) as ada:
            assert ada.run(JOB)["values"] == {"y": 3}


def test_a_name_that_is_used_again_inherits_nothing(tmp_path):
    secret = add_token(tmp_path / "state", "ada")
    with Daemon(tmp_path, "--log-level", "debug") as daemon, greeted(daemon, secret) as old:
        first = old.call("submit", job=JOB, key="k")["id"]
        token(daemon.state, "remove", "ada")
        with admit(daemon, "ada") as new, admit(daemon, "boss", "--admin") as boss:
            while old.receive() is not None:  # until the daemon has hung up
                pass
            assert greeted(daemon, secret) is None
            assert new.call("list")["jobs"] == []
            with pytest.raises(RpcError):
                new.call("cancel", id=first)
            assert new.call("submit", job=JOB, key="k")["id"] != first
            assert boss.call("wait", id=first)["state"] == "succeeded"
    assert secret not in daemon.log_text
    assert daemon.token not in daemon.log_text


def test_a_reload_hangs_up_only_on_tokens_that_changed(tmp_path):
    secrets = [add_token(tmp_path / "state", name) for name in ("ada", "bob")]
    with (
        Daemon(tmp_path) as daemon,
        greeted(daemon, secrets[0]) as ada,
        greeted(daemon, secrets[1]) as bob,
        daemon.connect() as own,
    ):
        file = daemon.state / "tokens.json"
        file.write_text(file.read_text().replace('"write": null', '"write": []', 1))
        (daemon.state / "token").unlink()
        daemon.reload()
        for client in (ada, own):
            while client.receive() is not None:
                pass
        assert bob.run(JOB)["state"] == "succeeded"
        assert greeted(daemon, daemon.token) is None
        with greeted(daemon, secrets[0]) as narrowed, pytest.raises(RpcError, match="outside"):
            narrowed.run({**JOB, "outputs": {"y": tmp_path / "y.npy"}})
