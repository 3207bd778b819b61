import subprocess
import sys

import pytest

from fuzz.mutants.run import main

FILES = {
    "quotient": "%x = div -7 2\n%t = assert %x -4\n",
    "float": "%t = assert 1.0 1.0\n",
    "two-slips": "%x = const 1_0 dtype=i32 dtype=i32\n",
    "store": "%b = buffer 1 dtype=i32 slot=0\n%v = stack 7\n%s = store %b %v\n%n = after %b %s\n",
}
HEAVY = ("numpy", "oracle.render", "oracle.simplify")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mutant(capsys):
    return lambda words: (main(words.split()), *capsys.readouterr())


def test_the_dialect_and_week_are_the_mutants_own(mutant):
    assert mutant("div-truncates quotient float") == (0, "MISMATCH quotient\nREJECTED float\n", "")


def test_the_arguments_override_them(mutant):
    assert mutant("div-truncates float --week 2")[1] == "MATCH float\n"
    assert mutant("div-truncates --dialect=classic run float") == (0, "", "")


def test_names_joined_by_plus_plant_all_their_bugs(mutant):
    assert mutant("host-number-syntax run two-slips")[0] == 2
    assert mutant("host-number-syntax+repeated-attribute-accepted run two-slips")[0] == 0


def test_an_unknown_name_gets_one_line_with_near_matches(mutant):
    code, out, err = mutant("div-truncates+fmax-for-max run float")
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert "'fmax-for-max'" in err
    assert "fmaxf-for-max" in err


@pytest.mark.parametrize("words", ["", "fmaxf-for-max", "fmaxf-for-max --week"])
def test_misuse_prints_the_usage(mutant, words):
    code, out, err = mutant(words)
    assert (code, out) == (2, "")
    assert err.startswith("usage:")


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=60)


def test_a_mutant_runs_as_a_process_of_its_own():
    done = python("-m", "fuzz.mutants.run", "div-truncates", "quotient")
    assert (done.returncode, done.stdout, done.stderr) == (0, "MISMATCH quotient\n", "")


def loaded_by(script, modules):
    done = python("-c", f"import sys; {script}; print(*sys.modules.keys() & {modules}, file=sys.stderr)")
    return done.stderr.split()


def test_the_table_loads_no_bug():
    assert loaded_by("from fuzz.mutants import MUTANTS", ("fuzz.mutants.bugs", *HEAVY)) == []


@pytest.mark.parametrize(("command", "needed"), [("run", []), ("render", ["oracle.render"])])
def test_a_command_loads_only_what_it_needs(command, needed):
    names = "add-zero-dropped+times-zero-folded+shifts-merged"
    script = f"from fuzz.mutants.run import main; main(['{names}', '{command}', 'store'])"
    assert loaded_by(script, HEAVY) == needed
