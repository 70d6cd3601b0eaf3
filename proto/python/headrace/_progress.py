import sys
import time
from typing import Self

from headrace._errors import Json

WIDTH = 24
QUIET_SECONDS = 0.3  # a short job needs no bar


class ProgressBar:
    """One line that is written over, and erased at the end."""

    def __init__(self, is_wanted: bool | None) -> None:
        """With None, it shows in a terminal and in Jupyter."""
        in_jupyter = "ipykernel" in sys.modules
        self._stream = sys.stdout if in_jupyter else sys.stderr  # which Jupyter paints red
        is_seen = in_jupyter or (self._stream is not None and self._stream.isatty())
        self.is_shown = is_seen if is_wanted is None else is_wanted
        self._quiet_until = time.monotonic() + (0 if is_wanted else QUIET_SECONDS)
        self._length = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._length:
            print("\r" + " " * self._length, end="\r", file=self._stream, flush=True)

    def show(self, report: Json) -> None:
        if not self.is_shown or time.monotonic() < self._quiet_until:
            return
        line = line_for(report)
        print("\r" + line.ljust(self._length), end="", file=self._stream, flush=True)
        self._length = max(self._length, len(line))


def line_for(report: Json) -> str:
    if report["state"] == "queued":
        return "queued"
    share, seconds = report["progress"], report["seconds"]
    read = report["stages"]["read"]["bytes"]
    rate = f"{read / seconds / 1e9:.2f} GB/s" if seconds else ""
    if share is None:
        return f"{read / 1e9:.2f} GB  {rate}"
    line = f"[{'#' * int(share * WIDTH):<{WIDTH}}] {share:4.0%}  {rate}"
    fresh_tiles = report["tiles"] - report["resumed_tiles"]
    if share and fresh_tiles:
        left = seconds / fresh_tiles * report["tiles"] * (1 - share) / share
        line += f"  {left:.0f} s left"
    return line
