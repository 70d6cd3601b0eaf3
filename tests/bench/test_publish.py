"""Saved runs become the docs' tables and chart."""

import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.bench.figures import Figure, about, comparison, error_figure
from tests.bench.jobs.trial import OVERLAP, RATE
from tests.bench.publish import BEGIN, CHART, END, FIGURES, PAGE, STAGES, publish
from tests.e2e.harness import REPO, Json

ORDER = ["add", "knn"]


def record(workload: str, rate: float, error: float = 0, host: str = "a host") -> Json:
    title = f"{workload} & <more>"
    figures = about(
        title,
        Figure(RATE, rate, note="GB/s"),
        Figure(OVERLAP, 0.5, at_least=0.93),
        error_figure("error", error, 0),
        comparison("a peer", rate, 2, "GB/s", at_least=3),
        comparison("an absent peer", rate, None, "GB/s", at_least=3),
    )
    report = {"stages": {stage: {"busy_seconds": 1} for stage in STAGES}, "bottleneck": "read"}
    return {
        "host": host,
        "versions": {"NumPy": "2.0"},
        "flags": {"--device": "cpu"},
        "repeats": 3,
        "figures": [{"workload": workload, **asdict(f), "verdict": f.verdict} for f in figures],
        "runs": [{"title": title, "seconds": each, "report": report} for each in (9, 1, 4)],
    }


@pytest.fixture
def docs(tmp_path: Path) -> Path:
    (tmp_path / PAGE).write_text(f"before\n{BEGIN}\nstale\n{END}\nafter\n")
    return tmp_path


def test_a_later_run_replaces_only_its_own_rows(docs: Path) -> None:
    assert publish(docs, [record("knn", 4), record("add", 8)], ORDER, ORDER)
    assert publish(docs, [record("add", 10, host="another")], ORDER, ORDER)
    page = (docs / PAGE).read_text()
    assert page.startswith(f"before\n{BEGIN}\n\nMeasured on another (`add`); a host (`knn`).")
    assert page.endswith(f"\n{END}\nafter\n")
    assert [line for line in page.splitlines() if "| a peer |" in line] == [
        "| add & <more> | a peer | 2 GB/s | 5.00× | 3× |",
        "| knn & <more> | a peer | 2 GB/s | **2.00×** | 3× |",
    ]
    assert "| knn & <more> | an absent peer |  | not measured | 3× |" in page
    assert "| knn & <more> | 4.00 s | 4.00 GB/s | **0.50** |" in page
    words = set(ElementTree.parse(docs / CHART).getroot().itertext())
    assert {"add & <more>", "5×", "2×, missed"} <= words


def test_a_wrong_result_stays_out_of_the_docs(docs: Path) -> None:
    assert publish(docs, [record("add", 8)], ORDER, ORDER)
    before = (docs / PAGE).read_text()
    assert not publish(docs, [record("add", 100, error=1)], ORDER, ORDER)
    assert (docs / PAGE).read_text() == before


@pytest.mark.parametrize(
    ("content", "status", "message"),
    [(json.dumps(record("knn", 8)), 0, ""), ("{", 2, "cannot read"), ("[]", 2, "not written by")],
    ids=["whole", "cut", "foreign"],
)
def test_the_docs_are_written_from_a_file(
    docs: Path, content: str, status: int, message: str
) -> None:
    (docs / "run.json").write_text(content)
    command = [sys.executable, "-m", "tests.bench", f"--docs={docs}", f"--from={docs}/run.json"]
    done = subprocess.run(command, cwd=REPO, capture_output=True, text=True, check=False)
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr
    assert (docs / FIGURES).exists() == (status == 0)
