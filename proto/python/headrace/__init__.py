"""Sends NumPy-style expressions over huge files to a Headrace daemon."""

from headrace._client import Client
from headrace._errors import Error, JobError, UnavailableError
from headrace._job import Job

__all__ = ["Client", "Error", "Job", "JobError", "UnavailableError"]
