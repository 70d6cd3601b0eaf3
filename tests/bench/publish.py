"""Writes the docs' tables and chart, and keeps their figures for later runs to join."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from tests.bench.chart import Bar, chart
from tests.bench.figures import AGAINST
from tests.bench.jobs import trial
from tests.e2e.harness import Json

PAGE, CHART, FIGURES = "benchmarks.md", "benchmarks.svg", "benchmarks.json"
BEGIN, END = "<!-- python -m tests.bench --docs writes from here -->", "<!-- to here -->"
STAGES = ("read", "h2d", "compute", "d2h", "write")


def _number(value: float) -> str:
    return f"{value:#.3g}".rstrip(".") if value < 1000 else f"{value:,.0f}"


def _judged(*figures: Json | None) -> str:
    """The highest of them, in bold if one misses its target."""
    known = [each for each in figures if each and each["value"] is not None]
    if not known:
        return ""
    cell = f"{max(each['value'] for each in known):.2f}"
    return f"**{cell}**" if any(each["verdict"] == "FAIL" for each in known) else cell


def _job(title: str, figures: list[Json], runs: list[Json]) -> Json:
    named = {each["name"]: each for each in figures if each["job"] == title}
    timed = sorted((run for run in runs if run["title"] == title), key=lambda run: run["seconds"])
    median = timed[len(timed) // 2]
    stages = median["report"]["stages"]
    return {
        "job": title,
        "time": f"{_number(median['seconds'])} s",
        "rate": f"{_number(named[trial.RATE]['value'])} {named[trial.RATE]['note']}",
        "overlap": _judged(named[trial.OVERLAP]),
        "time over a tenth's": _judged(named.get(trial.TIME_GROWTH)),
        "memory over a tenth's": _judged(*map(named.get, (trial.HOST_GROWTH, trial.DEVICE_GROWTH))),
        "time over the tuned": _judged(named.get(trial.UNTUNED)),
        **{stage: f"{stages[stage]['busy_seconds']:.2f}" for stage in STAGES},
        "bottleneck": median["report"]["bottleneck"],
    }


def _comparison(figure: Json) -> Json:
    return {
        "job": figure["job"],
        "peer": figure["name"].removeprefix(AGAINST),
        "theirs": figure["note"],
        "ratio": figure["value"] and round(figure["value"], 3),
        "target": figure["at_least"] and round(figure["at_least"], 3),
        "verdict": figure["verdict"],
    }


def _entry(record: Json, figures: list[Json]) -> Json:
    """What the docs say of one workload."""
    flags = [f"`{flag} {value}`" for flag, value in record["flags"].items() if flag != "--device"]
    if record["repeats"] != 3:
        flags.append(f"`--repeats {record['repeats']}`")
    titles = [each["job"] for each in figures if each["name"] == trial.RATE]
    return {
        "host": record["host"] + (f", with {' and '.join(flags)}" if flags else ""),
        "versions": record["versions"],
        "jobs": [_job(title, figures, record["runs"]) for title in titles],
        "comparisons": [_comparison(each) for each in figures if each["name"].startswith(AGAINST)],
    }


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _comparison_row(each: Json) -> list[str]:
    times = "not measured" if each["ratio"] is None else f"{_number(each['ratio'])}×"
    target = f"{each['target']:.2g}×" if each["target"] else ""
    missed = each["verdict"] == "FAIL"
    return [each["job"], each["peer"], each["theirs"], f"**{times}**" if missed else times, target]


def _section(entries: dict[str, Json]) -> str:
    hosts: dict[str, list[str]] = {}
    for name, entry in entries.items():
        hosts.setdefault(entry["host"], []).append(f"`{name}`")
    where = [
        host if len(hosts) == 1 else f"{host} ({', '.join(names)})" for host, names in hosts.items()
    ]
    versions = {
        f"{name} {at}" for each in entries.values() for name, at in each["versions"].items()
    }
    jobs = [job for entry in entries.values() for job in entry["jobs"]]
    comparisons = [each for entry in entries.values() for each in entry["comparisons"]]
    growth = ("time over a tenth's", "memory over a tenth's", "time over the tuned")
    scaling, busy = ("job", "time", "rate", "overlap", *growth), ("job", *STAGES, "bottleneck")
    parts = [
        f"Measured on {'; '.join(where)}.\nThe peers are {', '.join(sorted(versions))}.",
        f"![Headrace's speed over that of each peer and ceiling]({CHART})",
        _table(("job", "beside", "its rate", "ours", "target"), map(_comparison_row, comparisons)),
        _table(scaling, ([job[column] for column in scaling] for job in jobs)),
        _table(
            ("job, seconds busy", *busy[1:]), ([job[column] for column in busy] for job in jobs)
        ),
    ]
    return "\n\n".join(parts)


def publish(docs: Path, records: list[Json], names: Sequence[str], order: Sequence[str]) -> bool:
    """Replaces the named workloads that the records have. False if one had to be left out."""
    page, store = (docs / PAGE).read_text(encoding="utf-8"), docs / FIGURES
    marked = re.search(f"{re.escape(BEGIN)}(.*){re.escape(END)}", page, re.DOTALL)
    if not marked:
        print(f"{docs / PAGE} lacks the lines {BEGIN} and {END}", file=sys.stderr)
        return False
    entries = json.loads(store.read_text(encoding="utf-8")) if store.exists() else {}
    whole = True
    for record in records:
        for name in names:
            figures = [each for each in record["figures"] if each["workload"] == name]
            if any(each["checks_result"] and each["verdict"] != "pass" for each in figures):
                print(f"{name} failed a check, and is left as it was in the docs", file=sys.stderr)
                whole = False
            elif figures:
                entries[name] = _entry(record, figures)
    entries = {name: entries[name] for name in order if name in entries}
    if not entries:
        print("there are no figures for the docs", file=sys.stderr)
        return False

    bars = [
        Bar(each["job"], each["peer"], each["ratio"], each["target"], each["verdict"] == "FAIL")
        for entry in entries.values()
        for each in entry["comparisons"]
        if each["ratio"] is not None
    ]
    texts = {
        FIGURES: json.dumps(entries, indent=1, ensure_ascii=False) + "\n",
        CHART: chart(bars),
        PAGE: f"{page[: marked.start(1)]}\n\n{_section(entries)}\n\n{page[marked.end(1) :]}",
    }
    for name, content in texts.items():
        (docs / name).write_text(content, encoding="utf-8")
    return whole
