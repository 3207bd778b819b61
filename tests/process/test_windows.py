"""What is particular to Windows in starting a command."""

import json
import signal
import subprocess
import sys
import threading
import time

import pytest

from fuzz.errors import SetupError
from fuzz.process import Limits, Sandbox, Worker, run, system
from fuzz.process.diagnosis import is_script_without_arguments
from fuzz.process.sandbox import Unconfinable
from fuzz.process.signals import on_interrupt

pytestmark = pytest.mark.windows
ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (r"python src\mlc.py", ["python", r"src\mlc.py"]),
        (r'"C:\Program Files\py.exe" -3 "a b\c.py"', [r"C:\Program Files\py.exe", "-3", r"a b\c.py"]),
        (r"C:\Users\O'Neil\mlc.exe 'a b'", [r"C:\Users\O'Neil\mlc.exe", "a b"]),
    ],
)
def test_a_backslash_is_part_of_a_path(command, words):
    assert system.split(command) == words == system.split(" ".join(map(system.quote, words)))


def test_a_printed_command_gives_its_words_back_in_the_shell():
    words = ["plain", "a b", "a&b", "(x)", "a,b=c", "ends\\", "a b\\", 'say "x y"', ""]
    line = " ".join(map(system.quote, [sys.executable, "-c", ECHO, *words]))
    assert json.loads(run(system.shell(line), Limits()).stdout) == words


@pytest.mark.parametrize("name", ["./mlc", r".\mlc.cmd"])
def test_a_cmd_file_is_found_in_the_commands_folder_and_gets_its_words_as_text(tmp_path, name):
    folder = tmp_path / "Zoë & (co)"
    folder.mkdir()
    (folder / "mlc").write_text("#!/bin/sh\n")
    (folder / "mlc.cmd").write_text(f'@"{sys.executable}" -c "{ECHO}" %*\n')
    words = ["run", "a b", "x&echo.y", "a^b", "!OS!", "Zoë"]
    assert json.loads(run([name, *words], Limits(), cwd=folder).stdout) == words


@pytest.mark.parametrize(("name", "cure"), [("mlc.py", '"python ./mlc.py"'), ("mlc", "write mlc.cmd")])
def test_a_script_that_windows_cannot_start_names_the_cure(tmp_path, name, cure):
    (tmp_path / name).write_text("#!/usr/bin/env python3\n")
    with pytest.raises(SetupError, match=cure):
        run([f"./{name}"], Limits(), cwd=tmp_path)


def test_a_crash_is_named_and_an_exit_of_minus_one_is_none():
    def ending(code):
        return run([sys.executable, "-S", "-c", f"import os; os._exit({code})"], Limits())

    assert ending(0xC0000005 - 2**32).describe() == "was ended by an access violation (0xC0000005)"
    assert ending(-1).code == 2**32 - 1


def test_a_clean_environment_starts_python_and_has_a_temporary_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "1")
    code = "import json, os, random, socket; print(json.dumps(dict(os.environ)))"
    seen = json.loads(
        Sandbox().cleaned((), (), None).run([sys.executable, "-c", code], Limits(), tmp_path).stdout
    )
    assert {"SYSTEMROOT", "PATHEXT"} <= seen.keys() and "SECRET" not in seen
    assert seen["TEMP"] == seen["USERPROFILE"]


def test_confinement_points_to_wsl():
    with pytest.raises(Unconfinable, match="WSL"):
        Sandbox().cleaned((), (), None).confined()


def test_ctrl_c_with_a_handler_that_raises_nothing_leaves_a_worker_at_work():
    worker = Worker(time.sleep)
    with on_interrupt(lambda: None):
        worker.submit(1)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        assert worker.result(30) is None
    worker.kill()


def test_a_cmd_file_that_drops_its_arguments_is_told(tmp_path):
    for name, words in (("drops", ""), ("passes", "%*")):
        (tmp_path / f"{name}.cmd").write_text(f"@python mlc.py {words}\n")
    assert [is_script_without_arguments([name], str(tmp_path)) for name in ("./drops", "./passes")] == [
        True,
        False,
    ]


def test_a_program_that_a_scanner_holds_for_a_moment_is_started_all_the_same(monkeypatch):
    errors, start = [OSError(0, "in use", None, 32)], subprocess.Popen
    run([sys.executable, "-c", ""], Limits())

    def held(*words, **options):
        if errors:
            raise errors.pop()
        return start(*words, **options)

    monkeypatch.setattr(subprocess, "Popen", held)
    assert run([sys.executable, "-c", "print(1)"], Limits()).stdout.strip() == b"1" and not errors
