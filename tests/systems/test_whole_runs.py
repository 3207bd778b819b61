"""The installed `fuzz` command from end to end, as a student has it on any system."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest

from fuzz.compilers.compiler import ProcessCompiler
from fuzz.process import join_command
from fuzz.source import TRIVIAL, TRIVIAL_FAILING
from oracle import get_dialect

pytestmark = pytest.mark.slow
SCRIPTS = sysconfig.get_path("scripts")
CONTROL = Path(__file__).parents[1] / "control" / "mlc.py"
WRONG_MOD = ("return a - b * quotient(a, b)", "return a % b")
MOD_TEST = "# expect: pass\r\n%x = add 2 3\r\n%a = mod -7 %x\r\n%b = assert %a -2\r\n"
TWO_PHASES = """# cuda; %a = buffer 2 dtype=i32 slot=0; %b = range 1 axis=global; %f = alloc 2 dtype=i32
    %g = range 2 axis=local; %h = shrink %f %g []; %k = add %b 1; %l = store %h %k; %m = end %l %g
    %n = after %f %m; %c = range 2 axis=local; %o = xor %c 1; %i = mod %o 2; %p = shrink %n %i []
    %q = load %p; %d = add %b %c; %e = shrink %a %d []; %r = store %e %q; %s = end %r %c
    %t = end %s %b; %u = after %a %t; """


def student(folder, *bug):
    """A Python compiler behind `./mlc`. On Windows that is a .cmd file, and its output has CRLF."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "mlc.py").write_text(CONTROL.read_text().replace(*bug or ("", "")))
    (folder / "mlc.cmd").write_text(f'@"{sys.executable}" "%~dp0mlc.py" %*\n')
    (folder / "mlc").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$(dirname "$0")/mlc.py" "$@"\n')
    (folder / "mlc").chmod(0o755)


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "Zoë's work (week 2)").mkdir()
    return path


@pytest.fixture
def fuzz(folder, tmp_path):
    """In a console that is not UTF-8, and with a space in the temporary folder's name."""
    (temporary := tmp_path / "my temp").mkdir()
    env = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary))
    env |= {"PYTHONIOENCODING": "cp437", "PATH": SCRIPTS + os.pathsep + os.environ["PATH"]}

    def run(code, *words, **more):
        command = [shutil.which("fuzz", path=SCRIPTS), *words] if len(words) > 1 else words[0]
        how = {"cwd": folder, "env": env | more, "stdin": subprocess.DEVNULL, "shell": len(words) == 1}
        ran = subprocess.run(command, capture_output=True, encoding="cp437", timeout=600, **how)
        assert (ran.returncode, [*temporary.glob("uirfuzz-*")]) == (code, []), ran.stdout + ran.stderr
        return json.loads(ran.stdout) if "--json" in words else ran.stdout + ran.stderr

    return run


def first_finding(fuzz, *flags):
    (found,) = fuzz(1, "campaign", *flags, "--seed=1", "--stop-after=1", "--seconds=300", "--json")[
        "findings"
    ]
    assert found["shrunk"]
    return found


def test_a_verdict_bug_is_found_shrunk_located_and_replayed(fuzz, folder):
    student(folder, *WRONG_MOD)
    found = first_finding(fuzz, "--compiler", os.path.join(".", "mlc"), "--week=1", "--only=run")
    assert found["computed"]["op"] == "mod" and len((folder / found["path"]).read_bytes().splitlines()) <= 3
    lines = (folder / "mlc.py").read_text().split("\n")
    assert WRONG_MOD[1] in [lines[each["line"] - 1].strip() for each in found["suspect_lines"]]
    again = fuzz(0, "show", found["id"]).partition("again: ")[2].splitlines()[0]
    assert "still failing" in fuzz(1, again)
    student(folder)
    assert "fixed" in fuzz(0, again)


def test_a_render_bug_of_an_executable_is_found_shrunk_and_replayed(fuzz, folder):
    compiler = join_command(shutil.which("fuzz", path=SCRIPTS), "mutants", "run", "signed-arithmetic")
    found = first_finding(fuzz, "--compiler", compiler, "--week=2", "--only=render")
    assert (
        found["kind"] == "undefined-behaviour"
        and len((folder / found["path"]).read_bytes().splitlines()) <= 10
    )
    assert "still failing" in fuzz(1, fuzz(0, "show", found["id"]).partition("again: ")[2].splitlines()[0])
    assert "fixed" in fuzz(0, "replay", "--compiler", "fuzz oracle", "--week=2")


@pytest.mark.parametrize(
    "flags",
    [("--compiler=./mlc", "--week=2"), (), ("--dialect=bracket", "--week=10")],
    ids=["outside", "own", "cuda"],
)
def test_a_correct_compiler_is_not_blamed(fuzz, folder, flags):
    student(folder)
    figures = fuzz(0, "campaign", *flags, "--seed=1", "--programs=400", "--json")
    assert figures["findings"] == [] and figures["kernels"] > 50


def test_a_missing_barrier_is_a_race(fuzz, folder):
    (folder / "a.uir").write_text(TWO_PHASES.replace(";", "\n"))
    said = fuzz(
        1,
        "check",
        "a.uir",
        "--compiler",
        "fuzz mutants run no-barrier-after-local",
        "--week=8",
        "--only=render-cuda",
    )
    assert "of shared memory" in said and "with no barrier between" in said


def test_the_doctor_check_and_shrink_work_from_a_settings_file_with_a_build(fuzz, folder):
    student(folder, *WRONG_MOD)
    fuzz(
        0,
        "doctor",
        "--compiler",
        os.path.join(".", "mlc"),
        "--week=2",
        "--build",
        "echo built> built.txt",
        "--save",
    )
    (folder / "built.txt").unlink()
    (folder / "my tests").mkdir()
    (folder / "my tests" / "ü→.uir").write_bytes(MOD_TEST.encode())
    assert "should be -2" in fuzz(1, f"fuzz check {join_command('my tests')}{os.sep}*.uir")
    assert (folder / "built.txt").exists()
    fuzz(0, "shrink", os.path.join("my tests", "ü→.uir"), "-o", "small.uir")
    assert len((folder / "small.uir").read_bytes().splitlines()) == 2


def test_a_class_is_graded(fuzz, folder):
    student(folder / "class" / "ann lee")
    student(folder / "class" / "bo&b", *WRONG_MOD)
    words = ["grade", "class/ann lee", "class/bo&b", "--compiler=./mlc", "--dialect=classic", "--week=2"]
    if sys.platform == "win32":
        assert all(cure in fuzz(2, *words) for cure in ["--no-confine", "WSL"])
    students = fuzz(1, *words, "--programs=60", "--seed=1", "--no-confine", "--json")["students"]
    assert [(each["status"], bool(each["bugs"])) for each in students] == [
        ("graded", False),
        ("graded", True),
    ]


def test_a_call_of_many_files_fits_a_command_line(folder):
    (folder / "mlc.cmd").write_text(f'@"{sys.executable}" -m fuzz oracle --dialect bracket %*\n')
    (folder / "mlc").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m fuzz oracle --dialect bracket "$@"\n')
    (folder / "mlc").chmod(0o755)
    programs = [SimpleNamespace(source=each) for each in (TRIVIAL, TRIVIAL_FAILING)] * 150
    replies = ProcessCompiler.named("./mlc", cwd=str(folder)).verdicts(
        get_dialect("bracket").contract, programs, 60
    )
    assert [reply.verdict for reply in replies] == ["pass", "assert_fail"] * 150
