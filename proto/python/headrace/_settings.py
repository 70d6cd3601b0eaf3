"""Where the daemon is, and how to greet it. The defaults are those of the command line."""

import os
import ssl
from pathlib import Path

from headrace._errors import Error

DEFAULT_ADDRESS = "127.0.0.1:7411"


def find_address(given: str | None) -> str:
    return given or os.environ.get("HEADRACE_SERVER") or DEFAULT_ADDRESS


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise Error(f"expected an address such as {DEFAULT_ADDRESS}, not {address!r}")
    return host.removeprefix("[").removesuffix("]"), int(port)


def _state_folder() -> Path:
    if named := os.environ.get("HEADRACE_STATE"):
        return Path(named)
    home = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (home if home.is_absolute() else Path.home() / ".local/state") / "headrace"


def find_token(given: str | None) -> str:
    if token := given or os.environ.get("HEADRACE_TOKEN"):
        return token.strip()
    file = Path(os.environ.get("HEADRACE_TOKEN_FILE") or _state_folder() / "token")
    try:
        return file.read_text().strip()
    except OSError as error:
        raise Error(
            f"cannot read the token {file}: {error.strerror}; give token= or set HEADRACE_TOKEN"
        ) from None


def find_tls(tls: bool | None, ca_file: str | os.PathLike[str] | None) -> ssl.SSLContext | None:
    if tls is False and ca_file is None:
        return None
    ca_file = ca_file or os.environ.get("HEADRACE_CA_FILE") or None
    is_asked_for = os.environ.get("HEADRACE_TLS", "").lower() not in ("", "0", "false", "no", "off")
    if not (tls or ca_file or is_asked_for):
        return None
    # Unlike the default context, this does not turn stricter than the command line in Python 3.13.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(ca_file) if ca_file else context.load_default_certs()
    except OSError as error:
        raise Error(f"cannot use the CA file {ca_file}: {error.strerror}") from None
    return context
