import copy
import html
import warnings

from headrace._connection import DeadlineError
from headrace._errors import JobError, Json
from headrace._link import Link
from headrace._progress import ProgressBar
from headrace._values import values_of


class Job:
    """A job in a daemon's queue. It goes on whatever becomes of this handle."""

    def __init__(self, link: Link, job_id: str) -> None:
        self.id = job_id
        self._link = link
        self._final: Json | None = None
        self._has_warned = False

    @property
    def report(self) -> Json:
        """The report as it stands now."""
        return self._noted(self._final or self._link.call("status", {"id": self.id}))

    @property
    def values(self) -> Json:
        """The "-" outputs by name, as numbers and nested lists. Waits for the job."""
        return values_of(self.wait())

    def wait(self, timeout: float | None = None, *, progress: bool | None = None) -> Json:
        """Returns the final report, or raises JobError if the job failed or was cancelled.

        After `timeout` seconds it raises TimeoutError. That leaves the job running, as Ctrl-C does.
        A `progress` bar is shown by default in a terminal and in Jupyter.
        """
        report = self._noted(self._final or self._await_end(timeout, progress))
        if not self._has_warned:
            self._has_warned = True
            for warning in report["warnings"]:
                warnings.warn(warning, RuntimeWarning, stacklevel=2)
        if report["state"] != "succeeded":
            raise JobError(report)
        return report

    def cancel(self) -> Json:
        """Returns the final report. A job that is already being published still succeeds."""
        return self._noted(self._link.call("cancel", {"id": self.id}))

    def timeline(self) -> str:
        """An SVG picture of the five stages over time."""
        return str(self._link.call("timeline", {"id": self.id})["svg"])

    def __repr__(self) -> str:
        return f"<headrace.Job {self.id}{' ' + self._final['state'] if self._final else ''}>"

    def _repr_html_(self) -> str:
        report = self.report
        facts = [f"Job {self.id}: {report['state']}"]
        if report["device"]:
            facts.append(f"{report['seconds']:.3g} s on {report['device']}")
        if report["error"]:
            facts.append(report["error"]["message"])
        return f"<div><p>{html.escape(', '.join(facts))}</p>{self.timeline()}</div>"

    def _await_end(self, timeout: float | None, progress: bool | None) -> Json:
        with ProgressBar(progress) as bar:
            method = "watch" if bar.is_shown else "wait"
            try:
                report: Json = self._link.call(method, {"id": self.id}, timeout, bar.show)
            except DeadlineError:
                report = self.report  # a timeout of 0 still finds a job that is over
        if not _has_ended(report):
            raise TimeoutError(f"job {self.id} has not ended after {timeout} s")
        return report

    def _noted(self, report: Json) -> Json:
        if _has_ended(report):
            self._final = report
        return copy.deepcopy(report)


def _has_ended(report: Json) -> bool:
    return report["state"] not in ("queued", "running")
