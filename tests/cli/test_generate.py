import os
import re
import subprocess
from pathlib import Path

import pytest

from oracle.dialects import get_dialect
from oracle.verdict import judge

HEADERS = {
    "run": rb"(?!# (render|simplify))",
    "render": rb"# render\n",
    "simplify": rb"# simplify: max_ops=\d+\n",
}
BRACKET_PREFIXES = {
    "pass": "t",
    "assert_fail": "mismatch_",
    "invalid": "rejected_",
    "overbudget": "overbudget_",
}


@pytest.mark.parametrize(
    ("dialect", "week"), [("classic", 2), ("classic", 6), ("bracket", 1), ("bracket", 6)]
)
def test_names_carry_the_verdict_and_headers_the_command(fuzz, dialect, week):
    tests = fuzz(f"generate --count 30 --out tests --dialect {dialect} --week {week} --seed 1 --json").json[
        "tests"
    ]
    assert len(list(Path("tests").glob("*.uir"))) == 30
    assert {test["command"] for test in tests} >= {"run", "simplify"}
    for test in tests:
        path = Path(test["file"])
        judgement = judge(path.read_bytes(), get_dialect(dialect, week), path.parent)
        assert re.match(HEADERS[test["command"]], path.read_bytes())
        if test["command"] != "run":
            assert judgement.well_formed
        elif dialect == "bracket":
            assert path.name.startswith(BRACKET_PREFIXES[judgement.verdict])
        else:
            assert path.stem.endswith((judgement.rule or judgement.verdict).replace("-", "_"))


@pytest.mark.parametrize("dialect", ["classic", "bracket"])
def test_the_oracle_passes_the_tests_as_an_outside_compiler(fuzz, script, dialect):
    script(f'fuzz oracle --dialect {dialect} "$@"')
    tests = fuzz(f"generate --count 4 --out tests --dialect {dialect} --week 3 --seed 2 --json").json["tests"]
    ran = fuzz("check --compiler ./mlc --week 3 " + " ".join(test["file"] for test in tests))
    assert ran.code == 0 and "4 files: 4 passed" in ran.out


def test_it_starts_no_process_even_to_ask_z3(fuzz, monkeypatch):
    monkeypatch.delattr(os, "fork")
    monkeypatch.delattr(subprocess, "Popen")
    ran = fuzz("generate --count 150 --out tests --week 2 --only run --seed 1 --json")
    assert ran.code == 0 and "view-out-of-bounds" in {test["rule"] for test in ran.json["tests"]}


def test_a_seed_repeats_and_other_files_are_never_overwritten(fuzz):
    line = "generate --count 2 --out tests --week 1 --seed 1"
    assert (fuzz(line).code, fuzz(line).code) == (0, 0)
    mine = min(Path("tests").glob("*.uir"))
    mine.write_text("# mine")
    assert fuzz(line).code == 2 and mine.read_text() == "# mine"
