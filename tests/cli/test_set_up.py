"""What is wrong with the user's set-up gets its true cause, and is no finding."""

import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from fuzz.report.status import StatusWatcher
from tests.cli.test_evidence import RIGHT, STORE7, WEEK_1

CAMPAIGN = f"campaign {WEEK_1} --programs 100 --seed 1 --json"
LOCKED = (
    f'mkdir lock 2>/dev/null || {{ echo "locked" >&2; exit 1; }}; {RIGHT}; code=$?; rmdir lock; exit $code'
)


def once_under_way(monkeypatch, action):
    """Calls `action` when the campaign has had some answers, and is waiting for more."""
    tick, waiting = StatusWatcher.tick, [action]

    def watched(self, campaign):
        if waiting and campaign.totals.counts["passed"]:
            waiting.pop()()
        tick(self, campaign)

    monkeypatch.setattr(StatusWatcher, "tick", watched)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_compiler_that_holds_a_lock_gets_one_call_at_a_time(fuzz, script, jobs):
    script(LOCKED)
    ran = fuzz(f"{CAMPAIGN} --jobs {jobs} --programs 60")
    assert (ran.code, ran.json["findings"], ran.json["programs"]) == (0, [], 60)
    assert ["cannot run twice at once" in slip for slip in ran.json["slips"]] == [True] * (jobs - 1)


def test_a_first_call_may_build_and_is_not_charged_to_the_budget(fuzz, script, monkeypatch):
    monkeypatch.setattr("fuzz.doctor.diagnosis.GRADER_SECONDS", 1.0)
    monkeypatch.setattr("fuzz.doctor.diagnosis._COLD_SECONDS", 0.2, raising=False)
    script(f"[ -e built ] || {{ sleep 3.2; touch built; }}; {RIGHT}")
    ran = fuzz(f"campaign {WEEK_1} --seconds 3 --programs 5 --seed 1 --json")
    assert (ran.code, ran.json["findings"], ran.json["programs"]) == (0, [], 5)


@pytest.mark.slow
def test_a_campaign_waits_for_a_compiler_that_is_being_rebuilt(fuzz, script, monkeypatch):
    path = script(RIGHT)

    def rebuild():
        path.rename("away")
        time.sleep(1)
        shutil.move("away", path)

    once_under_way(monkeypatch, rebuild)
    ran = fuzz(CAMPAIGN)
    assert (ran.code, ran.json["findings"], ran.json["programs"]) == (0, [], 100)
    assert "the compiler changed during this run: mlc" in ran.err


def with_little_patience(patch):
    patch.setattr("fuzz.checks.disturbance.PATIENCE_SECONDS", 0.3)


@pytest.mark.slow
def test_a_compiler_that_an_edit_breaks_stops_the_campaign_until_it_is_mended(
    fuzz, script, monkeypatch, everywhere
):
    everywhere(with_little_patience)
    script(". ./inner.sh")
    script(RIGHT, "inner.sh")
    once_under_way(monkeypatch, lambda: script("echo 'SyntaxError: oops' >&2; exit 1", "inner.sh"))
    ran = fuzz(CAMPAIGN)
    assert (ran.code, ran.json["findings"], ran.json["resumable"]) == (2, [], True)
    assert "error: the compiler has changed (inner.sh)" in ran.err and "SyntaxError: oops" in ran.err
    script(RIGHT, "inner.sh")
    assert fuzz("campaign --resume --json").json["programs"] == 100


def test_time_that_passes_while_all_is_suspended_is_no_time_out(script, uir, tmp_path):
    script(f'grep -q mine "$file" && {{ touch reached; sleep 0.2; sleep 0.2; }}; {RIGHT}')
    uir("%mine = assert 1 1")
    main = "import fuzz.doctor.diagnosis as d, fuzz.__main__ as m; d.GRADER_SECONDS = 2; m.main()"
    child = subprocess.Popen([sys.executable, "-c", main, "check", "a.uir", *WEEK_1.split()], cwd=tmp_path)
    while child.poll() is None and not (tmp_path / "reached").exists():
        time.sleep(0.005)
    family = [psutil.Process(child.pid), *psutil.Process(child.pid).children(recursive=True)]
    for number, seconds in ((signal.SIGSTOP, 2.2), (signal.SIGCONT, 0)):
        for process in filter(psutil.Process.is_running, family):
            process.send_signal(number)
        time.sleep(seconds)
    assert child.wait(60) == 0


def test_a_death_by_signal_is_named_under_a_wrapper(fuzz, script, uir):
    script(f'grep -q mine "$file" && kill -SEGV $$; {RIGHT}')
    script('"$@"; exit $?', "wrap")
    uir("%mine = assert 1 1")
    assert "was killed by SIGSEGV" in fuzz(f"check a.uir {WEEK_1} --wrap ./wrap").out


@pytest.mark.parametrize(
    ("spoiler", "code", "words"),
    [("ulimit -f 64", 2, "`ulimit -f`"), ("ulimit -v 8000000", 0, "lift `ulimit -v`")],
)
@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce these limits")
def test_a_limit_of_the_shell_is_named(spoiler, code, words):
    line = f'{spoiler}; exec "$0" -m fuzz doctor --week 2'
    ran = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, text=True)
    assert ran.returncode == code and words in ran.stdout + ran.stderr


def test_a_scratch_folder_that_runs_no_programs_is_named(fuzz, monkeypatch):
    real = os.statvfs
    monkeypatch.setattr(os, "ST_NOEXEC", 8, raising=False)
    monkeypatch.setattr(os, "statvfs", lambda path: os.statvfs_result((*real(path)[:8], 8, real(path)[9])))
    ran = fuzz("doctor --week 2")
    assert ran.code == 2 and "mounted noexec" in ran.err


def test_the_users_settings_for_the_sanitizers_do_not_reach_kernels(fuzz, script, uir, monkeypatch, tmp_path):
    monkeypatch.setenv("LSAN_OPTIONS", "suppressions=/absent:detect_leaks=nonsense")
    monkeypatch.setenv("DEBUGINFOD_URLS", "file:///absent")
    script(
        f'case "$1" in */kernels) echo "[$LSAN_OPTIONS$DEBUGINFOD_URLS]" >> {tmp_path}/seen; esac; exec "$@"',
        "wrap",
    )
    uir(STORE7)
    assert fuzz("check a.uir --week 2 --wrap ./wrap").code == 0
    assert set((tmp_path / "seen").read_text().split()) == {"[]"}


def test_a_c_compiler_without_a_fill_pattern_still_has_a_strict_build(fuzz, script):
    """As gcc 11."""
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    script('case "$*" in *trivial-auto-var-init*) exit 1; esac; exec gcc "$@"', "cc")
    assert "AddressSanitizer" not in fuzz("doctor --week 2 --cc ./cc").out


@pytest.mark.parametrize(("ending", "code"), [("echo REJECTED $file; exit", 2), ("kill -SEGV $$", 1)])
def test_an_official_spelling_is_judged_only_for_a_crash(fuzz, script, uir, ending, code):
    script(f'grep -q mine "$file" && {{ {ending}; }}; fuzz oracle --dialect bracket --week 1 "$@"')
    uir("%mine = 1; %x = xor%mine 0; %t = assert %x 1")
    ran = fuzz("check a.uir --compiler ./mlc --only run --json")
    assert (ran.code, [each["blame"] for each in ran.json["files"][0]["findings"]]) == (
        code,
        ["firm"] * (code == 1),
    )


def test_a_point_that_others_read_differently_is_firm_and_says_so(fuzz, script, uir):
    script('grep -q mine "$file" && exec echo REJECTED "$file"; fuzz oracle --dialect bracket --week 1 "$@"')
    uir("%mine = add 1 2; %x = index [%mine 1] 0; %t = assert %x 3")
    ran = fuzz("check a.uir --compiler ./mlc --only run")
    assert ran.code == 1 and "others read the official handout differently" in ran.out
