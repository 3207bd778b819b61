"""As on Windows: no `resource`, `fcntl`, `fork` or `killpg`."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WITHOUT_POSIX = f"""
import os, signal, sys
sys.modules.update(dict.fromkeys(["resource", "fcntl", "termios"]))
del os.fork, os.killpg, os.setsid, signal.SIGKILL, signal.SIGSTOP, signal.pthread_sigmask
sys.path.insert(0, {str(ROOT)!r})
from fuzz.__main__ import main
main()
"""
PROGRAM = """%b = buffer 4 dtype=i32 slot=0 data=[1 2 3 4]; %v = shrink %b 0 shape=[]; %x = load %v
    %o = mod %x 4; %w = shrink %b %o shape=[]; %y = load %w; %t = assert %y 2"""


@pytest.fixture
def without_posix(tmp_path, uir):
    uir(PROGRAM, "unsafe.uir")
    uir(PROGRAM.replace("%o = mod %x 4", "%m = max %x 0; %o = mod %m 4"))

    def run(line):
        command = [sys.executable, "-c", WITHOUT_POSIX, *line.split()]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    "line",
    [
        "explain a.uir",
        "prove a.uir",
        "prove unsafe.uir",
        "oracle run a.uir",
        "oracle render a.uir",
        "generate --count 12 --seed 1 --out tests --json",
    ],
)
def test_what_runs_no_compiler_gives_the_same_output(without_posix, fuzz, line):
    ran, usual = without_posix(line), fuzz(line)
    assert (ran.returncode, ran.stdout, ran.stderr) == usual and usual.code == 0


@pytest.mark.parametrize(
    "line",
    [
        "campaign --seconds 1",
        "check a.uir",
        "shrink a.uir --test true",
        "replay --regressions",
        "doctor --compiler true",
        "grade . --week 1 --dialect classic --compiler true",
    ],
)
def test_what_runs_a_compiler_points_to_wsl(without_posix, line):
    ran = without_posix(line)
    assert ran.returncode == 2 and "WSL" in ran.stderr.splitlines()[-1] and "Traceback" not in ran.stderr
