"""What `cmake --install` leaves. scripts/test-deployment tries the package and the image."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import BIN, Daemon, headrace

pytestmark = pytest.mark.skipif(
    not (BIN.parent / "share").is_dir(), reason="HEADRACE_BIN is not in a release's build folder"
)

BASH = """
source "$1"; shift
compopt() { echo "($2)"; }
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_headrace headrace "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[@]}"
"""
# Completion needs a terminal. The shell in it prints the line as Tab has left it.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell "fpath+=$1; autoload compinit; compinit -uD; show() { print \"<\"\"<\$BUFFER>>\" }"
zpty -w shell "zle -N show; bindkey '^G' show; print ready\$?"
zpty -r shell seen '*ready0*'
zpty -wn shell "$2"$'\t\a'
zpty -r shell seen '*<<*>>*'
print -r -- ${${seen##*<<}%%>>*}
zpty -d shell
"""


def output_of(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def helps(words=()):
    """The --help of the program and of each command."""
    text = headrace(*words, "--help", defaults={}).stdout
    yield words, text
    for name in re.findall(r"^  (\w+)", text.partition("Subcommands:")[2], re.MULTILINE):
        yield from helps((*words, name))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BIN.parent, "--prefix", folder)
    return folder


def bash_offers(prefix, *words):
    script = prefix / "share/bash-completion/completions/headrace"
    return output_of("bash", "-c", BASH, "-", script, "headrace", *words).split()


def test_the_installed_daemon_runs_a_job_with_its_own_worker(prefix, tmp_path, files):
    np.save(files / "x.npy", np.arange(100))
    job = {"inputs": {"x": files / "x.npy"}, "compute": {"n": "sum(x)"}, "outputs": {"n": "-"}}
    with Daemon(tmp_path, programs=prefix / "bin") as daemon:
        assert daemon.run(job)["values"] == {"n": 4950}
        assert Path(f"/proc/{daemon.worker_pid}/exe").readlink() == prefix / "bin/headrace-worker"


def test_the_programs_start_without_the_toolkit(prefix):
    headers = output_of("objdump", "-p", *(prefix / "bin").iterdir())
    needed = re.findall(r"NEEDED +(\S+)", headers)
    assert "libc.so.6" in needed
    assert [name for name in needed if re.match("lib(cuda|cublas|cufft|cufile|nv)", name)] == []


def test_the_unit_names_the_prefix(prefix):
    unit = (prefix / "lib/systemd/system/headrace.service").read_text()
    assert f"ExecStart={prefix}/bin/headrace serve" in unit


def test_every_flag_has_its_place_in_a_man_page_and_the_completions(prefix):
    everything = dict(helps())
    assert ("token", "add") in everything
    for words, text in everything.items():
        listed = re.findall(r"^  (-[-\w,]+)", text, re.MULTILINE)
        flags = set(",".join(listed).split(","))
        assert set(bash_offers(prefix, *words, "-")) == flags
        page = prefix / "share/man/man1" / "-".join(["headrace", *words])
        source = page.with_suffix(".1").read_text().replace("\\-", "-")
        assert flags <= set(re.findall(r"-[-\w]+", source))


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_the_man_pages_render_without_a_warning(prefix):
    pages = sorted((prefix / "share/man/man1").iterdir())
    shown = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou", *pages],
        capture_output=True,
        text=True,
        check=True,
    )
    assert shown.stderr == ""
    assert "headrace run [OPTIONS] JOB" in shown.stdout
    assert "--device-memory SIZE" in shown.stdout


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        (["ser"], ["serve"]),
        (["token", "re"], ["remove"]),
        (["serve", "--root", ""], ["(dirnames)"]),
        (["serve", "--config", "=", "a"], ["(default)"]),
        (["run", "--buffers", ""], []),
        (["run", "--json", ""], ["(default)"]),
    ],
)
def test_bash_completes(prefix, words, offers):
    assert bash_offers(prefix, *words) == offers


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
@pytest.mark.parametrize(
    ("typed", "rest"),
    [
        ("headrace ser", "ve"),
        ("headrace serve --lis", "ten="),
        ("headrace token add ada --adm", "in"),
        ("headrace serve --config sc", "an.npy"),
        ("headrace eval x x=sc", "an.npy"),
    ],
)
def test_zsh_completes(prefix, tmp_path, typed, rest):
    (tmp_path / "scan.npy").touch()
    functions = prefix / "share/zsh/site-functions"
    assert output_of("zsh", "-fc", ZSH, "-", functions, typed, cwd=tmp_path).strip() == typed + rest
