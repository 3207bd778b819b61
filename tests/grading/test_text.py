import csv
import io
import os
import sys
from pathlib import Path

import pytest

from fuzz.grading.results import load_results
from fuzz.report.grades import GradingDisplay
from fuzz.report.sheets import cell

NAMES = ["=SUM(A1)", "<script>x", "[bold red]ann", "a\x1b[2Jb\nc", 'é,";=1']
# Other systems refuse a name that is not UTF-8.
NAMES += [os.fsdecode(b"\xff")] * (sys.platform == "linux")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@x", "  =1"])
def test_a_formula_becomes_text(text):
    assert cell(text) == f"'{text}"


def test_names_are_shown_as_typed_in_json_csv_and_the_terminal(student, grade, hand_in):
    for name in NAMES:
        student(name, "exit 0")
    hand_in("@ann/\x1b[1m.uir", "%t = assert 1 2")
    ran = grade("--programs 1 --tests handed")
    results = load_results(Path("grades"))
    assert [each.name for each in results.students] == sorted(NAMES)
    assert len({each.findings for each in results.students}) == len(NAMES)

    shown = ["<script>x", "[bold red]ann", r"a\x1b[2Jb\nc", 'é,";=1', r"\udcff"]
    with open("grades/results.csv", newline="", encoding="utf-8-sig") as file:
        assert {row["student"] for row in csv.DictReader(file)} == {"'=SUM(A1)", *shown}
    assert all(f"\n{name} " in ran.out for name in ["=SUM(A1)", *shown])
    sheets = "".join(path.read_text(encoding="utf-8") for path in Path("grades").glob("*.csv"))
    assert "\x1b" not in ran.out + sheets + Path("grades/results.json").read_text()
    assert '"@ann' not in sheets and "\"'@ann" in sheets


def test_a_terminal_gets_a_bar_and_no_markup(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("fuzz.report.grades._DRAW_SECONDS", 0)
    with GradingDisplay(out := Terminal()) as display:
        display.show("tests", 3, 8)
        display.say("[bold]ann[/bold] :smile:")
    assert "3/8" in out.getvalue() and "[bold]ann[/bold] :smile:" in out.getvalue()
