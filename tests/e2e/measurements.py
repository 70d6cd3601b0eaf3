"""Measurements of known values, for the tests of `doctor` and `tune`."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from jsonschema import Draft202012Validator

from harness import REPO, Json, headrace
from sample_jobs import saved

ON_CPU = ("--device", "cpu")


@contextlib.contextmanager
def on_one_core() -> Iterator[None]:
    """Programs that start meanwhile match the fixture's entries."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def version_1(mount: Path) -> Json:
    """The fixture, whose file system is the one that holds `mount`."""
    stored: Json = json.loads((REPO / "tests/e2e/fixtures/measurements-v1.json").read_text())
    stored["file_systems"][0]["mount"] = str(mount)
    return stored


def store(state: Path, measurements: Json | str) -> Path:
    state.mkdir(exist_ok=True)
    draft = state / "draft"
    draft.write_text(measurements if isinstance(measurements, str) else json.dumps(measurements))
    return draft.replace(state / "measurements.json")


def stored_in(state: Path) -> Json:
    stored: Json = json.loads((state / "measurements.json").read_text())
    schema = json.loads((REPO / "proto/schema/measurements.schema.json").read_text())
    Draft202012Validator(schema).validate(stored)
    return stored


def plan_of(job: Json, state: Path, *flags: str) -> Json:
    with on_one_core():
        path = saved(job, state.parent)
        plan: Json = headrace("plan", path, *ON_CPU, "--state", state, "--json", *flags).json
    return plan
