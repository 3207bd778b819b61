import subprocess
import sys

import pytest

from fuzz.errors import SetupError
from fuzz.process import Limits, run
from fuzz.process.census import is_running


def python(code, **limits):
    return run([sys.executable, "-S", "-c", code], Limits(**limits))


SLEEPER = [sys.executable, "-S", "-c", "import time; time.sleep(20)"]
DAEMON = """
import os
if os.fork() == 0:
    os.setsid()
    if pid := os.fork():
        os.write(1, b"%d" % pid)
        os._exit(0)
    os.execvp("sleep", ["sleep", "20"])
os.wait()
os._exit(0)
"""
STARTS = "import subprocess, sys, time\n"


def test_a_command_gives_its_code_and_both_streams_and_reads_no_input():
    finished = python("import os; os.write(1, os.read(0, 9) + b'out'); os.write(2, b'err'); os._exit(3)")
    assert (finished.code, finished.stdout, finished.stderr) == (3, b"out", b"err")
    assert finished.describe() == "exited with code 3"


def test_the_folder_and_extra_variables_reach_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv("OLD", "a")
    code = "import os; print(os.environ['OLD'] + os.environ['NEW'], *os.listdir())"
    (tmp_path / "here").touch()
    assert run([sys.executable, "-c", code], Limits(), cwd=tmp_path, env={"NEW": "b"}).stdout.split() == [
        b"ab",
        b"here",
    ]


@pytest.mark.posix
def test_a_signal_is_named():
    assert run(["sh", "-c", "kill -TERM $$"], Limits()).describe() == "was killed by SIGTERM"


def test_a_slow_command_is_stopped_even_with_its_pipes_closed():
    finished = python("import os, time; os.close(1); os.close(2); time.sleep(20)", seconds=0.5)
    assert (finished.exceeded, finished.describe()) == ("time", "did not finish within 0.5 s")


@pytest.mark.parametrize(("size", "exceeded"), [(200_000, None), (200_001, "output"), (10**8, "output")])
def test_output_is_capped_exactly(size, exceeded):
    finished = python(f"import sys; sys.stdout.buffer.write(bytes({size}))", output_bytes=200_000)
    assert (finished.exceeded, len(finished.stdout)) == (exceeded, 200_000)


def test_the_memory_of_a_grandchild_counts():
    eats = "import time; data = b'x' * (150 << 20); time.sleep(20)"
    finished = python(f"{STARTS}subprocess.run([sys.executable, '-c', {eats!r}])", memory_bytes=120 << 20)
    assert finished.exceeded == "memory"


@pytest.mark.posix
def test_reserved_address_space_does_not_count():
    code = "import mmap, time; space = mmap.mmap(-1, 64 << 30, mmap.MAP_PRIVATE, 0); time.sleep(0.15)"
    finished = python(code, memory_bytes=60 << 20)
    assert (finished.code, finished.exceeded) == (0, None)


def test_too_many_processes_are_stopped():
    code = f"{STARTS}for _ in range(6): subprocess.Popen({SLEEPER})\ntime.sleep(20)"
    assert python(code, processes=4).exceeded == "processes"


def test_a_background_child_that_holds_the_pipes_is_killed():
    unmarked = "{name: value for name, value in os.environ.items() if 'UIRFUZZ' not in name}"
    finished = python(f"{STARTS}import os; print(subprocess.Popen({SLEEPER}, env={unmarked}).pid)")
    assert finished.exceeded is None
    assert not is_running(int(finished.stdout))


def test_the_grader_waits_for_such_a_child():
    code = f"{STARTS}subprocess.Popen({SLEEPER}, stdout=sys.stdout)"
    assert python(code, seconds=1.5, waits_for_output=True).exceeded == "time"


@pytest.mark.posix
def test_a_daemon_is_killed():
    for _ in range(10):
        assert not is_running(int(python(DAEMON).stdout))


def test_other_children_of_the_caller_are_spared():
    with subprocess.Popen(SLEEPER) as bystander:
        run(SLEEPER, Limits(seconds=0.1))
        alive = bystander.poll() is None
        bystander.kill()
    assert alive


@pytest.mark.posix
@pytest.mark.parametrize(
    ("content", "mode", "cause"),
    [
        (None, 0, "no such file"),
        (b"#!/bin/sh\n", 0o644, "chmod \\+x"),
        (b"#!/no/such/python\n", 0o755, "/no/such/python"),
        (b"#!/bin/sh\r\n", 0o755, "Windows line ending"),
        (b"print(1)\n", 0o755, "no #! line"),
    ],
)
def test_a_command_that_cannot_start_names_the_cause(tmp_path, content, mode, cause):
    program = tmp_path / "mlc"
    if content is not None:
        program.write_bytes(content)
        program.chmod(mode)
    with pytest.raises(SetupError, match=cause):
        run([program], Limits())


def test_a_file_in_the_current_folder_needs_its_dot_slash(tmp_path):
    (tmp_path / "my-mlc").touch()
    with pytest.raises(SetupError, match=r"write \./my-mlc"):
        run(["my-mlc"], Limits(), cwd=tmp_path)
