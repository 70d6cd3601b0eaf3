from typing import Any

Json = dict[str, Any]


class Error(Exception):
    """What a daemon has refused, in its words.

    `kind` is one of the protocol's, such as "invalid" or "denied". `place` is the entry of the job
    that is at fault, if any: {"keys": ["compute", "y"], "offset": 4}.
    """

    def __init__(self, message: str, kind: str = "invalid", place: Json | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.place = place


class UnavailableError(Error, ConnectionError):
    """The daemon is out of reach, stopping or full."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "unavailable")

    def __reduce__(self) -> tuple[type, tuple[str], Json]:
        return type(self), (str(self),), vars(self)


class JobError(Error):
    """A job has failed, or was cancelled. `report` is its last."""

    def __init__(self, report: Json) -> None:
        error = report["error"]
        super().__init__(error["message"], error["kind"], error.get("place"))
        self.report = report

    def __reduce__(self) -> tuple[type, tuple[Json], Json]:
        return type(self), (self.report,), vars(self)


def error_from(answer: Json) -> Error:
    """From the `error` of a JSON-RPC answer."""
    data = answer.get("data", {})
    if data.get("kind") == "unavailable":
        return UnavailableError(answer["message"])
    return Error(answer["message"], data.get("kind", "invalid"), data.get("place"))
