"""What docs/disputed.md says of each row, tried."""

import re
from pathlib import Path

import pytest

from oracle.check import read
from oracle.diagnostics import Invalid
from oracle.dialects import get_dialect
from oracle.disputes import ROWS, disputed_rows
from oracle.disputes.table import TABLES
from oracle.interpreter.run import own_outputs
from oracle.rules import RULES
from oracle.verdict import judge

PAGE = (Path(__file__).parents[2] / "docs" / "disputed.md").read_text(encoding="utf-8")
SECTION = re.compile(r"^### `([-\w]+)` \(`([-\w]+)`\)\n(.*?)(?=^#)", re.MULTILINE | re.DOTALL)
SETTING = re.compile(r"Example, for (\w+) `(\w+)`(?: in week (\d))?(?:, saved as `([-\w]+)`)?:")
SECTIONS = {row: text for _, row, text in SECTION.findall(PAGE)}
DECIDED = {row.id for table in TABLES.values() for row in table if row.test or row.excuse}
VERDICTS = {
    "classic": {"pass": "exit 0", "assert_fail": "exit 1", "invalid": "exit 2"},
    "bracket": {"pass": "MATCH", "assert_fail": "MISMATCH", "invalid": "REJECTED"},
}


def example(row):
    name, command, week, encoding = SETTING.search(" ".join(SECTIONS[row].split())).groups()
    program = "".join(re.findall(r"^    (%.*\n)", SECTIONS[row], re.MULTILINE))
    return program.encode(encoding or "utf-8"), get_dialect(name, int(week or 6)), command


def answer(data, dialect, command):
    """As the page spells it."""
    if command == "run":
        return VERDICTS[dialect.name][judge(data, dialect).verdict]
    try:
        outputs = own_outputs(read(data, dialect))
    except Invalid as error:
        return error.diagnostic.rule
    return " ".join(f"[{' '.join(map(str, items.tolist()))}]" for items in outputs.values())


def test_the_page_has_each_row_once_by_its_name_and_id():
    listed = sorted((row, name) for name, row, _ in SECTION.findall(PAGE))
    assert listed == sorted((row, point.name) for row, point in ROWS.items())


def test_a_name_is_kebab_case_and_is_that_of_no_other_row_and_no_rule():
    names = {point.name for point in ROWS.values()}
    assert len(names - RULES.keys()) == len(ROWS)
    assert all(re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+", name) for name in names)


def test_each_row_stands_under_the_dialects_that_have_it():
    parts = dict(part.split("\n", 1) for part in PAGE.split("\n## ")[1:])
    for dialect, table in TABLES.items():
        listed = SECTION.findall(f"{parts['Both dialects']}{parts[dialect.title()]}#")
        assert {row for _, row, _ in listed} == {row.id for row in table}


@pytest.mark.parametrize("row", ROWS)
def test_each_row_has_both_readings_and_an_example_or_says_why_not(row):
    text = " ".join(SECTIONS[row].split())
    assert "- Oracle: " in text and "- Text: " in text
    assert ("Example, for " in text) == (row in DECIDED) == ("No program " not in text)


@pytest.mark.parametrize("row", sorted(DECIDED))
def test_an_example_is_disputed_by_its_row_and_gets_the_answer_shown(row):
    data, dialect, command = example(row)
    assert row in disputed_rows(data, judge(data, dialect), dialect, command)
    assert f"- Oracle: `{answer(data, dialect, command)}`" in SECTIONS[row]
