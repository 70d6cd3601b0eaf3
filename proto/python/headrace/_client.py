import builtins
import os
import secrets
from collections.abc import Mapping
from typing import Any, Self

from headrace._errors import Json
from headrace._job import Job
from headrace._link import Link
from headrace._settings import find_address, find_tls, find_token
from headrace._spec import JobSpec, plain, wire_job

Output = str | os.PathLike[str] | Mapping[str, Any]


class Client:
    """A daemon's client, which any number of threads may share.

    `address` is HOST:PORT. It, the token and TLS are found as the command line finds them. A call
    that loses the daemon looks for it for `reconnect` seconds.
    """

    def __init__(
        self,
        address: str | None = None,
        token: str | None = None,
        *,
        tls: bool | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        reconnect: float = 60,
    ) -> None:
        self.address = find_address(address)
        self._link = Link(self.address, find_token(token), find_tls(tls, ca_file), reconnect)

    @property
    def version(self) -> str:
        """The daemon's."""
        return self._link.version

    def submit(self, job: JobSpec, *, key: str | None = None) -> Job:
        """Queues a job, which is a mapping or the path of a job file, once it passes every check.

        The same `key` again gives the same job, even from another process.
        """
        # With a key, asking again after a lost answer cannot queue the job twice.
        params = {"job": wire_job(job), "key": secrets.token_hex(16) if key is None else key}
        return self.job(self._link.call("submit", params)["id"])

    def eval(
        self, expr: str, out: Output | None = None, *, overwrite: bool = False, **inputs: Any
    ) -> Any:
        """Computes one expression over the files in `inputs`. Ctrl-C cancels it.

        Returns the value or, if that is written to `out`, the finished Job.
        """
        name = "result"
        while name in inputs:
            name += "_"
        # Numbers, and NumPy's small arrays, are constants and not paths.
        constants = {
            key: value
            for key, value in inputs.items()
            if isinstance(value, int | float | complex) or hasattr(value, "tolist")
        }
        job = self.submit(
            {
                "inputs": {key: file for key, file in inputs.items() if key not in constants},
                "compute": constants | {name: expr},
                "outputs": {name: "-" if out is None else out},
                "options": {"overwrite": overwrite},
            }
        )
        try:
            values = job.values
        except KeyboardInterrupt:
            job.cancel()
            raise
        return values.get(name, job)

    def plan(self, job: JobSpec) -> Json:
        """Checks a job and runs nothing. Gives what `headrace plan --json` prints."""
        plan: Json = self._link.call("plan", {"job": wire_job(job)})
        return plan

    def list(self, state: str | None = None) -> builtins.list[Json]:
        """The reports of all the jobs that the token may see, or of those in `state`, by age."""
        reports: builtins.list[Json] = []
        params = {} if state is None else {"state": state}
        while page := self._link.call("list", params)["jobs"]:
            reports += page
            params["after"] = page[-1]["id"]
        return reports

    def job(self, job_id: str) -> Job:
        """The handle of a job that was submitted earlier."""
        return Job(self._link, job_id)

    def call(self, method: str, params: Mapping[str, Any]) -> Any:
        """Any method of the socket. It is sent again if the connection is lost."""
        return self._link.call(method, plain(params))

    def close(self) -> None:
        """Closes the idle connections. Jobs go on."""
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<headrace.Client {self.address}>"
