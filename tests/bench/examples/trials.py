"""Runs an example as its page says, and then its peer."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tests.bench.data import remove
from tests.bench.examples import climate, embeddings, microscopy, mimo, radio, tomography
from tests.bench.examples.common import Library, Trial
from tests.bench.figures import Figure
from tests.e2e.harness import REPO, Json, command

EXAMPLES = {
    module.__name__.rpartition(".")[2]: module.EXAMPLE
    for module in (tomography, microscopy, climate, embeddings, mimo, radio)
}


@dataclass(frozen=True)
class Comparison:
    peer_seconds: float  # for its share
    errors: list[Figure]


def generate(name: str, folder: Path, gib: float) -> None:
    script = REPO / f"docs/examples/{name}.py"
    subprocess.run([sys.executable, script, folder, f"--gib={gib}"], check=True)


def run_job(name: str, folder: Path, flags: Sequence[str]) -> Json:
    with ExitStack() as stack:
        source = None
        if stream := EXAMPLES[name].stream:
            cat = subprocess.Popen(["cat", folder / stream], stdout=subprocess.PIPE)
            source = stack.enter_context(cat).stdout
        words = command("run", folder / "job.yaml", "--json", *flags, defaults={})
        report: Json = json.loads(subprocess.check_output(words, stdin=source))
    return report


def time_peer(name: str, trial: Trial) -> float:
    remove(trial.theirs)
    trial.theirs.mkdir()
    start = time.perf_counter()
    EXAMPLES[name].peer(trial)
    return time.perf_counter() - start


def compare(
    name: str, folder: Path, report: Json, library: Library, share: float, runs: int = 1
) -> Comparison:
    trial = Trial(library, folder, report["values"], share)
    seconds = min(time_peer(name, trial) for _ in range(runs))
    return Comparison(seconds, list(EXAMPLES[name].compare(trial)))
