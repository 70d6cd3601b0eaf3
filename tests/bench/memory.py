"""A worker's memory, as the kernel and the driver see it."""

import threading
from collections import Counter
from importlib.util import find_spec
from pathlib import Path


def _handle(device: str) -> object | None:
    """None without NVML."""
    if not device.startswith("cuda:") or not find_spec("pynvml"):
        return None
    import pynvml

    pynvml.nvmlInit()  # counted, so that it may be repeated
    handle: object = pynvml.nvmlDeviceGetHandleByIndex(int(device.removeprefix("cuda:")))
    return handle


def device_name(device: str) -> str:
    if (handle := _handle(device)) is None:
        return device
    import pynvml

    return f"{pynvml.nvmlDeviceGetName(handle)} (driver {pynvml.nvmlSystemGetDriverVersion()})"


def device_bytes_used(device: str) -> int | None:
    """By all processes, since containers often hide each one's share."""
    if (handle := _handle(device)) is None:
        return None
    import pynvml

    return int(pynvml.nvmlDeviceGetMemoryInfo(handle).used)


def host_bytes_used(pid: int, data_folder: Path) -> Counter[str]:
    """Anonymous memory, and every shared mapping other than the job's files, by name.

    The driver hands out pinned memory as shared mappings of /dev/zero or of its own devices, which
    the kernel's totals mix up with mapped files. Their whole lengths bound it from above, and
    reading those, unlike smaps, walks no page table and so does not slow the job.
    """
    process = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    parts = Counter({"anonymous": int(status["RssAnon"].split()[0]) * 1024})
    for line in (process / "maps").read_text().splitlines():
        span, access, _, _, _, *rest = line.split(maxsplit=5)
        name = "".join(rest)
        is_the_jobs = name.startswith(str(data_folder)) or "/.headrace-" in name
        if access[0] == "r" and access[3] == "s" and not is_the_jobs:
            start, end = (int(address, 16) for address in span.split("-"))
            parts[name] += end - start
    return parts


class Watcher:
    """Keeps the peaks of both while its `with` block runs."""

    PERIOD_SECONDS = 0.1

    def __init__(self, pid: int, device: str, data_folder: Path) -> None:
        self.host_parts: Counter[str] = Counter()
        self.device_bytes: int | None = None
        self._pid, self._device, self._data_folder = pid, device, data_folder
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> "Watcher":
        self.sample()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self.sample()

    def _watch(self) -> None:
        while not self._done.wait(self.PERIOD_SECONDS):
            self.sample()

    def sample(self) -> None:
        self.host_parts |= host_bytes_used(self._pid, self._data_folder)
        if (used := device_bytes_used(self._device)) is not None:
            self.device_bytes = max(used, self.device_bytes or 0)
