import pytest

import corpus
from fuzz.report.html.findings import finding_view

CODE = "void kernel(void) {\n  int before = 0;\n  for (;;) memset(0);\n}\n"


def marked(lines):
    return [line.number for line in lines if line.is_marked]


@pytest.mark.parametrize(
    ("summary", "notes", "lines"),
    [
        ("undefined behaviour: left shift", ("kernel.c line 2: int before = 0;",), [2]),
        ("the C does not build: kernel.c:3:12: error: too few arguments", (), [3]),
        ("the C holds the word `for`, and the program needs no loop", (), [3]),
        ("the C calls memset", (), [3]),
        ("slot 0, element 0: expected 1, your kernel left 0", (), []),
        ("undefined behaviour", ("kernel.c line 99: beyond the end",), []),
    ],
)
def test_the_guilty_line_is_the_one_that_a_tool_named(save, summary, notes, lines):
    view = finding_view(save("%t = assert 1 1", code=CODE, summary=summary, notes=notes), "")
    assert marked(view.code) == lines


def test_the_line_that_breaks_a_rule_is_marked_in_the_program():
    assert marked(finding_view(corpus.regressions().get("wrong-verdict-8294d9"), "").program) == [5]


def test_long_code_is_cut_down_but_keeps_its_guilty_line(save):
    entry = save("%t = assert 1 1", code="x;\n" * 5000, notes=("kernel.c line 4000: x;",))
    code = finding_view(entry, "").code
    assert marked(code) == [4000] and len(code) < 100
    assert code[-1].text == "(990 lines left out)"
