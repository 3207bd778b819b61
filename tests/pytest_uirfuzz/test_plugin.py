import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from xml.etree import ElementTree

import psutil
import pytest

import corpus
from oracle.disputes import ROWS

TWO_STORES = "wrong-verdict-8294d9"
UNSEQUENCED = "wrong-verdict-c279d4"
CYCLE = "wrong-verdict-7ae471"
QUICK = ["--uir-compiler", "./mlc", "--uir-dialect", "classic", "--uir-only", "run"]


@pytest.fixture
def run_pytest(tmp_path):
    """Runs pytest in `tmp_path` with this plugin alone, found by its entry point."""
    (tmp_path / "scratch").mkdir()
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    environment |= {"TMPDIR": str(tmp_path / "scratch"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def run(*words):
        command = [sys.executable, "-m", "pytest", "-p", "uirfuzz", "--color=no", *words]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def test_a_dune_projects_copies_are_not_collected(run_pytest, script, uir, tmp_path):
    script('fuzz oracle "$@"')
    (tmp_path / "_build").mkdir()
    uir("%t = assert 1 1"), uir("%t = assert 1 1", "_build/a.uir")
    assert "uirfuzz: 1 passed" in run_pytest(*QUICK, "--uir-week=1").stdout


def copy_finding(id, folder, **changes):
    copy = shutil.copytree(corpus.regressions().path / id, folder / id)
    record = json.loads((copy / "record.json").read_text())
    (copy / "record.json").write_text(json.dumps(record | changes))
    return copy


def processes_with_scratch_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd() in (str(folder), "/") and str(folder) in process.environ().get("TMPDIR", ""):
                found.append(process.cmdline())
    return found


def test_without_the_option_it_collects_nothing_and_imports_nothing(run_pytest, uir, tmp_path):
    uir("%t = assert 1 1")
    copy_finding(TWO_STORES, tmp_path / "findings")
    (tmp_path / "conftest.py").write_text(
        "import pathlib, sys\n"
        "def pytest_unconfigure():\n"
        "    pathlib.Path('modules').write_text(' '.join(sys.modules))\n"
    )
    assert run_pytest().returncode == pytest.ExitCode.NO_TESTS_COLLECTED
    watched = ("pytest_uirfuzz", "fuzz", "oracle", "corpus", "shrinker", "click", "numpy", "z3", "jinja2")
    modules = (tmp_path / "modules").read_text().split()
    assert [name for name in modules if name.partition(".")[0] in watched] == ["pytest_uirfuzz"]


def test_a_corpus_runs_on_several_workers_and_leaves_nothing_behind(run_pytest, script, tmp_path):
    script('fuzz mutants run two-stores-accepted "$@"')
    findings = tmp_path / "findings"
    shutil.copy(copy_finding(TWO_STORES, findings) / "case.uir", findings / TWO_STORES / "also-1.uir")
    copy_finding(UNSEQUENCED, findings)
    copy_finding(CYCLE, findings, blame="disputed", disputed_rows=["classic-2"])
    (copy_finding("wrong-output-d0da2d", findings) / "case.uir").unlink()
    ran = run_pytest(*QUICK, "--uir-week=2", "-p", "xdist", "-n2", "--junitxml=out.xml", "findings")
    assert "1 failed, 1 passed, 2 skipped" in ran.stdout
    assert f"FAILED findings/{TWO_STORES}/case.uir::replay" in ran.stdout
    assert (
        f"{CYCLE}/case.uir::replay: not judged: it rests on {ROWS['classic-2'].name}; see --uir-disputed"
        in ran.stdout
    )
    assert "damaged: case.uir is missing" in ran.stdout
    failure = ElementTree.parse(tmp_path / "out.xml").findtext(".//failure")
    assert failure.startswith(f"{TWO_STORES}   firm")
    assert failure.endswith(f"again: fuzz replay {TWO_STORES} --compiler ./mlc")
    assert processes_with_scratch_in(tmp_path) == []
    assert list((tmp_path / "scratch").glob("uirfuzz-*")) == []


def test_a_folder_of_files_is_checked_and_a_failure_has_no_traceback(run_pytest, script, uir, tmp_path):
    script(r"""
        if grep -q 777 "$file"; then printf '\033[2Jboom' >&2; exit 7; fi
        fuzz oracle "$@"
    """)
    (tmp_path / "week-202401").mkdir()
    uir("%t = assert 1 1", "week-202401/good.uir")
    uir("%t = assert 777 777", "week-202401/bad.uir")
    uir("%a = div 1 0; %b = mul %a 0; %t = assert %b 0", "week-202401/disputed.uir")
    ran = run_pytest(*QUICK, "--uir-week=1", "-rs")
    assert "1 failed, 1 passed, 1 skipped" in ran.stdout
    assert "    %t = assert 777 777\n" in ran.stdout
    assert r"stderr: \x1b[2Jboom" in ran.stdout
    assert "again: fuzz shrink week-202401/bad.uir --compiler ./mlc" in ran.stdout
    assert "SKIPPED [1] week-202401/disputed.uir:1: not judged: it rests on" in ran.stdout
    assert ".py" not in ran.stdout


def test_a_compiler_that_dies_on_a_trivial_file_does_not_pass(run_pytest, script, uir):
    script('[ "$1" = simplify ] && kill -SEGV $$; fuzz oracle "$@"')
    uir("%t = assert 1 1")
    ran = run_pytest(*QUICK, "--uir-week=1", "--uir-only=run,simplify")
    assert ran.returncode == pytest.ExitCode.TESTS_FAILED
    assert "FAILED uirfuzz-doctor" in ran.stdout


@pytest.mark.parametrize(("words", "named"), [([], "./mlc"), (["--uir-week=11"], "--uir-week")])
def test_a_bad_set_up_is_one_line(run_pytest, words, named):
    ran = run_pytest(*QUICK, *words)
    assert ran.returncode == pytest.ExitCode.USAGE_ERROR
    (line,) = ran.stderr.strip().splitlines()
    assert named in line


@pytest.mark.parametrize(
    ("second", "code"), [("%b = buffer 1 dtype=i32 slot=0", 0), ("%b = buffer 99999999 dtype=i32 slot=0", 2)]
)
def test_a_run_is_green_only_if_what_was_skipped_was_left_out_on_purpose(
    run_pytest, script, uir, second, code
):
    script('fuzz oracle "$@"')
    uir("%t = assert 1 1")
    uir(second, "b.uir")
    ran = run_pytest(*QUICK, "--uir-week=1")
    assert ran.returncode == code and "uirfuzz: 1 passed, 0 failed, 1 not judged" in ran.stdout
    assert run_pytest(*QUICK, "--uir-week=1", "b.uir").returncode == 2


def test_a_judge_gives_the_verdicts_and_without_one_official_files_are_not_judged(run_pytest, uir):
    nested = f"{sys.executable} {os.path.dirname(__file__)}/../control/nested/nested.py"
    uir("%t = assert (add 1 1) 2")
    assert "uirfuzz: 1 passed" in run_pytest("--uir-compiler", nested, "--uir-judge", nested).stdout
    alone = run_pytest("--uir-compiler", nested)
    assert alone.returncode == 2 and "nested terms" in alone.stdout
