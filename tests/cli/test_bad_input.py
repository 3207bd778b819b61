import json
import subprocess
import sys

import pytest

import fuzz.cli.files as files

CAMPAIGN = "campaign --programs 1"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{CAMPAIGN} --only run --compiler ./absent", "no such file"),
        ("doctor --only run --compiler no-such-compiler", "no such command on PATH"),
        ("doctor --only run --compiler ./a.uir", "chmod +x"),
        ("doctor --only run --compiler ./", "it is a folder"),
        ("""doctor --only run --compiler '"unclosed'""", "check its quotes"),
        ("doctor --only run --compiler ' '", "--compiler is empty"),
        ("doctor --only run --compiler true --wrap ./absent", "no such file"),
        (f"{CAMPAIGN} --cc ./absent", "./absent"),
        (f"{CAMPAIGN} --only run --corpus a.uir/findings", "choose another with --corpus"),
        (f"{CAMPAIGN} --dialect classic --week 7", "week 7 needs the bracket dialect"),
        (f"{CAMPAIGN} --week two", "--week"),
        (f"{CAMPAIGN} --only compile", "choose from run, render, simplify"),
        (f"{CAMPAIGN} --only render --week 1", "nothing to test"),
        (f"{CAMPAIGN} --only run --skip-ops divide", "no op 'divide'"),
        ("campain", "No such command"),
        ("check absent.uir", "cannot read absent.uir"),
        ("shrink .", "cannot read ."),
        ("shrink absent.uir", "cannot read absent.uir"),
        ("shrink a.uir -o .", "is a folder"),
        ("shrink a.uir --test true --compiler true", "give only one"),
        ("replay", "run a campaign first"),
        ("replay nothing --corpus .", "no finding 'nothing'"),
        ("generate --count 1 --week 1 --out a.uir/tests", "choose another folder"),
        ("generate --out tests --skip-ops divide", "no op 'divide'"),
        ("generate --out tests --week 1 --only render", "no tests for render"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(fuzz, uir, line, words):
    uir("%t = assert 1 1")
    ran = fuzz(line)
    (message,) = ran.err.splitlines()
    assert (ran.code, ran.out) == (2, "")
    assert message.startswith("error: ") and words in message


@pytest.mark.parametrize("command", ["my work/ml c", "sh 'my work/ml c'"])
def test_paths_and_commands_may_hold_spaces(fuzz, script, uir, command):
    script('fuzz oracle "$@"', "my work/ml c")
    uir("%t = assert 1 1", "my test.uir")
    ran = fuzz(f"""check 'my test.uir' --compiler "{command}" --week 1 --only run""")
    assert (ran.code, ran.out.splitlines()[0]) == (0, "my test.uir: ok")


def test_a_crash_of_our_own_is_exit_3_and_never_looks_like_a_finding(fuzz, monkeypatch):
    monkeypatch.setattr(files, "load", lambda *_: 1 / 0)
    ran = fuzz("explain a.uir")
    assert ran.code == 3 and "error in uirfuzz itself" in ran.err


def test_no_arguments_give_the_help(fuzz):
    ran = fuzz("")
    assert ran.code == 2 and "campaign" in ran.err


LISTS_MODULES = """
import atexit, json, sys
atexit.register(lambda: print(json.dumps(list(sys.modules))))
from fuzz.__main__ import main
main()
"""


@pytest.mark.parametrize("line", ["--help", "oracle run a.uir", "oracle render a.uir"])
def test_help_and_the_oracle_import_neither_z3_nor_hypothesis(uir, line):
    folder = uir("%t = assert 1 1").parent
    command = [sys.executable, "-c", LISTS_MODULES, *line.split()]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    assert {"z3", "hypothesis"}.isdisjoint(json.loads(output.splitlines()[-1]))


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        (f"{CAMPAIGN} --week 1 --seed 1", {"programs", "kernels", "seconds", "findings"}),
        ("doctor --week 1", {"dialect", "week", "commands", "problems", "untested"}),
        ("check a.uir --week 1", {"files"}),
        ("shrink a.uir --test 'grep -q assert a.uir'", {"file", "path", "statements"}),
        ("replay --regressions --week 1 --dialect bracket --only run", {"replayed", "damaged"}),
        ("explain a.uir", {"file", "verdict", "rule", "well_formed"}),
        ("prove a.uir", {"file"}),
        ("generate --count 1 --week 1 --out tests", {"seed", "tests"}),
    ],
)
def test_with_json_stdout_is_json_only(fuzz, uir, line, fields):
    uir("%t = assert 1 1")
    ran = fuzz(f"{line} --json")
    assert ran.code == 0 and fields <= ran.json.keys()


def test_the_list_of_mutants_is_json_too(fuzz):
    assert {row["week"] for row in fuzz("mutants list --week 1 --json").json} == {1}
