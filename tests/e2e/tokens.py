"""Named tokens, for the tests of access."""

from harness import Client, Daemon, RpcError, headrace


def add_token(state, name, *flags) -> str:
    return headrace("token", "add", name, "--state", state, *flags).stdout.strip()


def greeted(daemon: Daemon, secret: str) -> Client | None:
    """A connection, unless the daemon refuses the token."""
    client = daemon.connect(hello=False)
    try:
        client.call("hello", token=secret)
    except RpcError:
        client.close()
        return None
    return client


def admit(daemon: Daemon, name, *flags) -> Client:
    """Adds a token, and connects with it once the running daemon has reloaded."""
    secret = add_token(daemon.state, name, *flags)
    daemon.reload()
    client = greeted(daemon, secret)
    assert client
    return client
