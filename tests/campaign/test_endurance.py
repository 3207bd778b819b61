"""Campaigns under the faults that a long unattended run meets."""

import errno
import io
import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil
import pytest

import corpus.entry
from corpus import Corpus, CorpusError
from fuzz.campaign.evidence import exit_code
from fuzz.campaign.launch import run_campaign
from fuzz.campaign.mix import intents_of
from fuzz.campaign.settings import settings_for
from fuzz.campaign.state import FOLDER, STATUS_FILE, State, latest_unfinished
from fuzz.campaign.stored import Budget
from fuzz.campaign.unit import Unit
from fuzz.doctor.setup import Options, prepare
from fuzz.findings.confirm import Confirm
from fuzz.report import status
from fuzz.report.figures import Status
from fuzz.workers import LocalPool
from tests.targets import settings_of

BUILT_IN = ["--week=1", "--only=run", "--seed=1"]
BUGGY = Options(str(Path(__file__).with_name("crashing_compiler.sh")), "bracket", 1, seed=1, only=("run",))
BUGGY_FLAGS = [*BUILT_IN, "--dialect=bracket", f"--compiler={BUGGY.compiler}"]
# Enough for two units.
PROGRAMS = len(intents_of(0, settings_of("bracket", 1, ("run",), "mlc"))) + 10


@pytest.fixture(autouse=True)
def python_for_the_compiler(monkeypatch):
    monkeypatch.setenv("TEST_PYTHON", sys.executable)


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*flags, corpus="corpus", stdout=subprocess.PIPE, **environment):
        command = [sys.executable, "-m", "fuzz", "campaign", f"--corpus={tmp_path / corpus}", *flags]
        environment = {**os.environ, "ENDURANCE_TEST": str(tmp_path), **environment}
        started.append(
            subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, text=True, env=environment)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def figures_of(process):
    stdout, stderr = process.communicate(timeout=120)
    assert stdout, stderr
    return json.loads(stdout)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def units_finished(corpus):
    states = [json.loads(path.read_text()) for path in (corpus / FOLDER).glob("*.json")]
    return sum(state["first_unfinished"] for state in states)


def processes_of(tmp_path):
    marked = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            marked += [process] * (process.environ().get("ENDURANCE_TEST") == str(tmp_path))
    return marked


def reproducers(folder):
    entries, damaged = Corpus(folder).entries()
    assert not damaged
    return {entry.record.id: entry.source for entry in entries}


class Watcher(status.StatusWatcher):
    def __init__(self, should_stop):
        super().__init__(io.StringIO())
        self.should_stop = should_stop

    def tick(self, campaign):
        super().tick(campaign)
        campaign.is_interrupted = self.should_stop(campaign)


def run_here(folder, state, should_stop=lambda campaign: False, jobs=1):
    profile = prepare(state.options)
    settings = settings_for(profile.target, state.options)
    pool, watcher = LocalPool(jobs), Watcher(should_stop)
    campaign, _ = run_campaign(settings, profile, state, Corpus(folder), pool, watcher, time.monotonic())
    return campaign, watcher._out.getvalue()


def built_in(budget, **progress):
    return State(Options(week=1, only=("run",)), budget, **progress)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def units_die(patch, unless=""):
    """If `unless` names a file, the first to die makes it."""
    work = Unit.work

    def dying(*arguments):
        if unless and os.path.exists(unless):
            return work(*arguments)
        if unless:
            Path(unless).touch()
        return die()

    patch.setattr(Unit, "work", dying)


def units_hang(patch):
    patch.setattr(Unit, "work", lambda *_: time.sleep(60))
    patch.setattr("fuzz.workers.pool.PATIENCE_SECONDS", 0.3)


def confirming_hangs(patch):
    patch.setattr(Confirm, "work", lambda *_: time.sleep(60))


def test_the_unit_of_a_worker_that_died_is_run_again(tmp_path, everywhere):
    everywhere(units_die, str(tmp_path / "died"))
    state = run_here(tmp_path, built_in(Budget(programs=10)))[0].state
    assert (state.counts["programs"], state.counts["retried_tasks"], state.lost_units) == (10, 1, [])


@pytest.mark.parametrize("fault", [units_die, units_hang])
def test_a_unit_that_fails_twice_is_recorded(tmp_path, everywhere, fault):
    everywhere(fault)
    campaign, _ = run_here(tmp_path, built_in(Budget(programs=10)))
    assert (campaign.state.counts["retried_tasks"], campaign.state.lost_units) == (1, [0])
    assert exit_code(campaign) == 2 and campaign.totals.tally.reasons == {"lost": 10}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_gives_the_summary_and_exit_130(start, tmp_path, number):
    process = start(*BUILT_IN, "--hours=1", "--jobs=1")
    wait_until(lambda: units_finished(tmp_path / "corpus"))
    process.send_signal(number)
    stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, stderr) == (130, "")
    assert "interrupted after" in stdout and "seed 1" in stdout and "--resume" in stdout
    assert "\x1b" not in stdout


def test_after_kill_9_nothing_runs_on_and_resume_does_only_the_rest(start, tmp_path):
    process = start(*BUILT_IN, "--programs=200", "--jobs=1")
    wait_until(lambda: units_finished(tmp_path / "corpus"))
    process.send_signal(signal.SIGSTOP)
    refused = start("--resume")
    assert "is still running" in refused.communicate()[1] and refused.returncode == 2
    assert len(processes_of(tmp_path)) > 1
    process.kill()
    process.wait()
    wait_until(lambda: not processes_of(tmp_path))
    assert 0 < latest_unfinished(tmp_path / "corpus").counts["programs"] < 200
    assert figures_of(start(*BUILT_IN, "--programs=200", "--resume", "--json"))["programs"] == 200


@pytest.mark.slow
def test_a_kill_9_while_shrinking_leaves_the_finding_for_resume_to_shrink(start, tmp_path):
    process = start(*BUGGY_FLAGS, f"--programs={PROGRAMS}", "--jobs=1")
    assert any("shrinking it" in line for line in process.stdout)
    process.kill()
    process.wait()
    wait_until(lambda: not processes_of(tmp_path))
    assert reproducers(tmp_path / "corpus")
    figures = figures_of(start("--resume", "--json"))
    assert {finding["shrunk"] for finding in figures["findings"]} == {True}


def test_resume_keeps_to_what_is_left_of_the_time(tmp_path):
    built_in(Budget(seconds=3600), seconds=3599.9).save(tmp_path)
    campaign, _ = run_here(tmp_path, latest_unfinished(tmp_path))
    assert campaign.state.is_over and campaign.state.seconds >= 3600


@pytest.mark.slow
def test_resume_confirms_the_failures_of_finished_units(tmp_path, monkeypatch, everywhere):
    def all_units_are_done(campaign):
        return campaign.state.counts["programs"] == PROGRAMS

    with monkeypatch.context() as patch:
        everywhere(confirming_hangs, patch=patch)
        first, _ = run_here(tmp_path, State(BUGGY, Budget(3600, PROGRAMS)), all_units_are_done, jobs=2)
    assert not first.bugs
    everywhere(units_die)
    second, _ = run_here(tmp_path, latest_unfinished(tmp_path), lambda campaign: bool(campaign.bugs))
    assert len(second.bugs) == 1 and not second.state.counts["retried_tasks"]


@pytest.mark.parametrize(("flag", "said"), [("--week=2", "--week 1"), ("--minutes=2", "--seconds 60")])
def test_a_flag_that_contradicts_the_resumed_campaign_is_refused(start, tmp_path, flag, said):
    (tmp_path / "corpus").mkdir()
    built_in(Budget(seconds=60)).save(tmp_path / "corpus")
    (path,) = (tmp_path / "corpus" / FOLDER).iterdir()
    path.write_text(json.dumps({**json.loads(path.read_text()), "process": None}))
    process = start("--resume", flag)
    (line,) = process.communicate()[1].splitlines()
    assert process.returncode == 2 and said in line


def test_a_full_disk_stops_the_campaign_and_damages_nothing(tmp_path, monkeypatch):
    def write_half(path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(CorpusError, match=r"^[^\n]*No space left[^\n]*$"):
        patch.setattr(corpus.entry, "write_whole", write_half)
        run_here(tmp_path, State(BUGGY, Budget(programs=PROGRAMS)))
    assert reproducers(tmp_path) == {}
    resumed, _ = run_here(tmp_path, latest_unfinished(tmp_path), lambda campaign: bool(campaign.bugs))
    assert list(reproducers(tmp_path)) == [bug.id for bug in resumed.bugs] != []


@pytest.mark.slow
def test_two_campaigns_share_a_corpus_and_agree_at_any_jobs_and_hash_seed(start, tmp_path):
    flags = (*BUGGY_FLAGS, f"--programs={PROGRAMS}", "--json")
    both = [start(*flags, f"--jobs={jobs}", PYTHONHASHSEED=jobs) for jobs in "13"]
    # An id is a hash of the reproducer's text.
    first, second = ([finding["id"] for finding in figures_of(each)["findings"]] for each in both)
    assert first == second != [] and set(first) == reproducers(tmp_path / "corpus").keys()
    one, other = (json.loads(path.read_text()) for path in (tmp_path / "corpus" / FOLDER).iterdir())
    assert one["coverage"] == other["coverage"] != {}
    lines = (tmp_path / "corpus" / STATUS_FILE).read_text().splitlines()
    assert {json.loads(line)["campaign"] for line in lines} == {one["name"], other["name"]}


def test_a_terminal_gets_a_live_status_and_its_cursor_back(start):
    ours, theirs = pty.openpty()
    process = start(*BUILT_IN, "--programs=20", stdout=theirs, TERM="xterm")
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert process.wait() == 0
    assert b"% after 0:" in shown and b"20 programs and" in shown
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")


def test_a_pipe_gets_plain_lines_and_the_status_file_the_same_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(status, "_LINE_SECONDS", 0.0)
    _, printed = run_here(tmp_path, built_in(Budget(programs=20)))
    logged = [json.loads(line) for line in (tmp_path / STATUS_FILE).read_text().splitlines()]
    assert printed.splitlines() == [
        " | ".join(status.status_lines(msgspec.convert(figures, Status))) for figures in logged
    ]
    assert (logged[-1]["format"], logged[-1]["programs"], logged[-1]["progress"]) == (1, 20, 1)
