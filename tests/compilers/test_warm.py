"""Warm calls answer as cold ones do, or are not made."""

import os
import sys

import pytest

from fuzz.compilers.compiler import ProcessCompiler
from fuzz.compilers.reach import Reach
from fuzz.compilers.warm import Sessions, starts_python_plainly
from fuzz.source import Source

COUNTING = "open('imports', 'a').write('x')\n"
MAIN = "import sys, helper\nhelper.main(sys.argv[1:])\n"
ECHO = "def main(words):\n    print(words[0], open(words[1]).read())\n"


@pytest.fixture
def reach():
    return Reach()


@pytest.fixture
def calls(tmp_path, monkeypatch, reach):
    """Writes a compiler of two files, and gives a function that calls it warm."""
    monkeypatch.chdir(tmp_path)
    with Sessions() as sessions:
        sessions.skip(frozenset())

        def start(helper, main=MAIN, words="main.py"):
            (tmp_path / "helper.py").write_text(COUNTING + helper)
            (tmp_path / "main.py").write_text(main)
            compiler = sessions.warmed(ProcessCompiler.named(f"{sys.executable} {words}"), reach)
            return lambda text, seconds=30: compiler.call(["run"], [Source(text.encode())], seconds)

        yield start


def imports():
    return os.path.getsize("imports")


@pytest.mark.parametrize("words", ["main.py", "-m main"])
def test_a_compiler_is_imported_a_few_times_however_often_it_is_called(calls, words):
    call = calls(ECHO, words=words)
    assert [call(str(n)).stdout for n in range(20)] == [b"run %d\n" % n for n in range(20)]
    assert imports() == 3


def test_no_call_sees_what_an_earlier_one_left(calls):
    call = calls("seen = []\ndef main(words):\n    seen.append(1)\n    print(len(seen))\n")
    assert {call("").stdout for _ in range(5)} == {b"1\n"}


def test_a_module_that_reads_its_arguments_as_it_is_imported_gets_those_of_each_call(calls):
    call = calls("import sys\nprint(open(sys.argv[2]).read())\n", main="import helper\n")
    assert [call(text).stdout for text in "abcd"] == [b"a\n", b"b\n", b"c\n", b"d\n"]


def test_what_a_module_prints_as_it_is_imported_is_never_lost(calls):
    call = calls("print('hello')\n" + ECHO)
    assert {call("a").stdout for _ in range(4)} == {b"hello\nrun a\n"}


@pytest.mark.parametrize(
    ("ending", "code", "said"),
    [
        ("sys.exit(2)", 2, b""),
        ("sys.exit('no')", 1, b"no\n"),
        ("1 // 0", 1, b"ZeroDivisionError: integer division or modulo by zero\n"),
        ("os.kill(os.getpid(), 9)", -9, b""),
    ],
)
def test_every_ending_is_that_of_a_cold_call(calls, ending, code, said):
    call = calls(f"import os, sys\ndef main(words):\n    if open(words[1]).read():\n        {ending}\n")
    assert [call(text).code for text in ("", "", "", "end", "end", "")] == [0, 0, 0, code, code, 0]
    assert call("end").stderr.endswith(said) and b"sitecustomize" not in call("end").stderr


def test_a_hang_is_a_time_out_and_the_next_call_is_answered(calls):
    call = calls("import time\ndef main(words):\n    time.sleep(20 * (open(words[1]).read() == 'x'))\n")
    assert [call(text, 1 if text else 30).exceeded for text in ("", "", "x", "")] == [
        None,
        None,
        "time",
        None,
    ]


def test_an_edit_takes_effect_at_the_next_call(calls, tmp_path):
    call = calls(ECHO)
    assert [call("a").stdout for _ in range(4)] == [b"run a\n"] * 4
    (tmp_path / "helper.py").write_text("def main(words):\n    print('edited')\n")
    assert call("a").stdout == b"edited\n"


@pytest.mark.parametrize(
    ("text", "is_plain"),
    [
        ("#!/usr/bin/env python3\nimport mlc\n", True),
        ('#!/bin/sh\nexec python3 "$(dirname "$0")/mlc.py" "$@"\n', True),
        ('#!/usr/bin/env bash\nset -euo pipefail\n# Go.\ncd "$(dirname "$0")"\nuv run mlc "$@"\n', True),
        ("#!/bin/sh\nexec python3 -c 'import mlc; x = 1 > 0\nmlc.main()' \"$@\"\n", True),
        ('#!/bin/sh\npython3 mlc.py "$@" | sed s/a/b/\n', False),
        ('#!/bin/sh\ngrep -q xor "$2" && exit 2\nexec python3 mlc.py "$@"\n', False),
        ('#!/bin/sh\nsize=$(wc -c < "$2")\nexec python3 mlc.py "$@"\n', False),
        ('#!/bin/sh\nexec flock -n lock python3 mlc.py "$@"\n', False),
        ('#!/bin/sh\nexec _build/main.exe "$@"\n', False),
    ],
)
def test_only_a_wrapper_that_can_change_no_answer_is_gone_round(tmp_path, text, is_plain):
    (tmp_path / "mlc").write_text(text)
    assert starts_python_plainly(ProcessCompiler.named(str(tmp_path / "mlc"))) == is_plain
    assert starts_python_plainly(ProcessCompiler.named(f"env A=1 {tmp_path / 'mlc'}")) == is_plain


BRANCHING = """
class Printer:
    "Its docstring stays."
    def say(self, text):
        if text == "a":
            return "first"
        for each in text:
            pass
        return Printer.__doc__
    def unused(self):
        self.one = 1
        return 2
def main(words):
    print(Printer().say(open(words[1]).read()))
"""


@pytest.mark.parametrize("words", ["main.py", "-m main"])
def test_the_lines_that_calls_reach_are_counted_and_idle_functions_named(calls, reach, words, tmp_path):
    call = calls(BRANCHING, words=words)
    assert call("a").stdout == b"first\n"
    reached, total = reach.statements
    assert call("b").stdout == b"Its docstring stays.\n"
    assert (total - reached, total - reach.statements[0], reach.is_whole) == (5, 2, True)
    assert [(each.function, each.line) for each in reach.never_entered()] == [("Printer.unused", 12)]
    assert not any(b"__reached" in each.read_bytes() for each in tmp_path.rglob("*.py*"))


def test_no_share_of_lines_is_claimed_once_calls_go_unseen(calls, reach):
    call = calls("import os\ndef main(words):\n    os._exit(0)\n")
    assert call("a").code == 0 and not reach.is_whole


@pytest.mark.parametrize(
    "leftover",
    [
        "open(here + '/note', 'w').close()",
        "os.makedirs(here + '/build/deep')",
        "os.remove(words[1]); os.chmod(here, 0o500)",
        "os.rename(here, here + 'x'); os.symlink(os.getcwd(), here)",
    ],
)
def test_each_call_finds_its_folder_as_new(calls, tmp_path, leftover):
    listing = "print(os.listdir(here), os.path.islink(here), os.stat(here).st_mode & 0o700)"
    body = f"here = os.path.dirname(words[1]); {listing}; {leftover}"
    call = calls(f"import os\ndef main(words):\n    {body}\n")
    assert {call(str(n)).stdout for n in range(5)} == {b"['case.uir'] False 448\n"}
    assert imports() < 5 and not (tmp_path / "case.uir").exists()
