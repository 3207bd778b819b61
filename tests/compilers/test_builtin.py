import os
import subprocess
import sys

import pytest

from fuzz.compilers.builtin import main
from oracle import limits

STORE = "%b = buffer 1 dtype=i32 slot=0\n%v = stack 7\n%s = store %b %v\n%n = after %b %s\n"
FILES = {
    "pass": "%t = assert 1 1\n",
    "fail": "%t = assert 1 2\n",
    "fault": "%q = div 1 0\n%t = assert %q 1\n",
    "broken": "%t = nonsense\n",
    "float": "%t = assert 1.0 1.0\n",
    "later": "%r = range 2 axis=loop\n",
    "remote": f"%b = buffer 1 dtype=i32 slot=0 url=https://example.invalid/a sha256={'0' * 64}\n",
    "store": STORE,
    "unsequenced": "".join(STORE.splitlines(keepends=True)[:3]),
    "sum": "%out = add 1 2\n",
}


@pytest.fixture
def oracle(tmp_path, monkeypatch, capsys):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return lambda words, **options: (main(words.split(), **options), *capsys.readouterr())


@pytest.mark.parametrize(
    ("words", "code", "complaint"),
    [
        ("run fail", 1, "assert failed: %t\n"),
        *((f"run {name}", 2, "invalid:") for name in ("fault", "broken", "absent", ".")),
        *((f"{command} broken", 2, "invalid:") for command in ("render", "simplify")),
        ("simplify pass", 2, "invalid: there is no %out"),
        *((f"{command} later", 2, "unsupported:") for command in ("run", "render")),
        ("run remote", 2, "unsupported:"),
        ("--week 7 run pass", 2, "unsupported:"),
    ],
)
def test_a_complaint_is_one_line_on_stderr(oracle, words, code, complaint):
    found, out, err = oracle(words)
    assert (found, out) == (code, "")
    assert err.startswith(complaint)
    assert err.count("\n") == 1


@pytest.mark.parametrize(
    "words",
    ["", "pass", "run", "run pass pass", "render", "--dialect bracket", "--week", "--dialect=x", "--fast"],
)
def test_misuse_prints_the_usage(oracle, words):
    code, out, err = oracle(words)
    assert (code, out) == (2, "")
    assert err.startswith("usage:")


def test_help_goes_to_stdout(oracle):
    code, out, _ = oracle("--help")
    assert code == 0
    assert out.startswith("usage:")


def test_a_passing_program_is_silent(oracle):
    assert oracle("run pass") == (0, "", "")


def test_render_and_simplify_print_their_results(oracle):
    assert "void kernel(int32_t *b0)" in oracle("render --lean store")[1]
    assert oracle("simplify sum") == (0, "%out = const 3\n", "")
    assert oracle("simplify sum --dialect=bracket") == (0, "%out = 3\n", "")


def test_each_of_many_files_gets_its_verdict(oracle):
    lines = "MATCH pass\nMISMATCH fail\nREJECTED broken\nREJECTED absent\n"
    assert oracle("--dialect bracket pass fail broken absent") == (0, lines, "")


def test_an_unsupported_file_costs_the_others_nothing(oracle):
    assert oracle("--dialect bracket pass remote fail")[:2] == (2, "MATCH pass\nMISMATCH fail\n")


def test_the_last_week_given_wins(oracle):
    assert oracle("--dialect bracket --week 2 float --week=1")[1] == "REJECTED float\n"
    assert oracle("--dialect bracket --week=1 float --week 2")[1] == "MATCH float\n"


def test_a_variant_of_the_dialect_is_obeyed(oracle):
    assert oracle("run unsequenced")[0] == 2
    assert oracle("run unsequenced", adapt=lambda dialect: dialect.without("store-never-sequenced"))[0] == 0


def test_a_file_past_the_limit_is_unsupported(oracle, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.FILE_BYTES._replace(most=4))
    assert oracle("run pass")[2].startswith("unsupported:")


def test_render_loads_no_heavy_module(tmp_path):
    (tmp_path / "case.uir").write_text(STORE)
    script = (
        "import sys; from fuzz.compilers.builtin import main; main(sys.argv[1:]);"
        "assert not {'numpy', 'z3', 'hypothesis', 'click', 'argparse'} & sys.modules.keys()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "render", tmp_path / "case.uir"], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "fuzz.compilers.builtin", "--help"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
