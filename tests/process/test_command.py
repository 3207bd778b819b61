import subprocess
import sys

import pytest

from fuzz.errors import SetupError
from fuzz.process import Limits, run
from fuzz.process.census import is_running


def python(code, **limits):
    return run([sys.executable, "-S", "-c", code], Limits(**limits))


def test_a_command_gives_its_code_and_both_streams_and_reads_no_input():
    finished = run(["sh", "-c", "cat; echo out; echo err >&2; exit 3"], Limits())
    assert (finished.code, finished.stdout, finished.stderr) == (3, b"out\n", b"err\n")
    assert finished.describe() == "exited with code 3"


def test_the_folder_and_extra_variables_reach_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv("OLD", "a")
    finished = run(["sh", "-c", "echo $OLD$NEW; pwd -P"], Limits(), cwd=tmp_path, env={"NEW": "b"})
    assert finished.stdout.decode().split() == ["ab", str(tmp_path.resolve())]


def test_a_signal_is_named():
    assert run(["sh", "-c", "kill -TERM $$"], Limits()).describe() == "was killed by SIGTERM"


def test_a_slow_command_is_stopped_even_with_its_pipes_closed():
    finished = run(["sh", "-c", "exec >&- 2>&-; sleep 20"], Limits(seconds=0.1))
    assert (finished.exceeded, finished.describe()) == ("time", "did not finish within 0.1 s")


@pytest.mark.parametrize(("size", "exceeded"), [(200_000, None), (200_001, "output"), (10**8, "output")])
def test_output_is_capped_exactly(size, exceeded):
    finished = run(["head", "-c", str(size), "/dev/zero"], Limits(output_bytes=200_000))
    assert (finished.exceeded, len(finished.stdout)) == (exceeded, 200_000)


def test_the_memory_of_a_grandchild_counts():
    code = "import os, time\nif os.fork() == 0: data = b'x' * (100 << 20)\ntime.sleep(20)"
    assert python(code, memory_bytes=60 << 20).exceeded == "memory"


def test_reserved_address_space_does_not_count():
    code = "import mmap, time; space = mmap.mmap(-1, 64 << 30, mmap.MAP_PRIVATE, 0); time.sleep(0.15)"
    finished = python(code, memory_bytes=60 << 20)
    assert (finished.code, finished.exceeded) == (0, None)


def test_too_many_processes_are_stopped():
    finished = run(["sh", "-c", "for i in 1 2 3 4 5 6; do sleep 20 & done; wait"], Limits(processes=4))
    assert finished.exceeded == "processes"


def test_a_background_child_that_holds_the_pipes_is_killed():
    finished = run(["sh", "-c", "env -i sleep 20 & echo $!"], Limits())
    assert finished.exceeded is None
    assert not is_running(int(finished.stdout))


def test_a_daemon_is_killed():
    code = """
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
    for _ in range(10):
        assert not is_running(int(python(code).stdout))


def test_other_children_of_the_caller_are_spared():
    with subprocess.Popen(["sleep", "20"], start_new_session=True) as bystander:
        run(["sleep", "20"], Limits(seconds=0.1))
        alive = bystander.poll() is None
        bystander.kill()
    assert alive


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
