import pytest

from fuzz.compilers.replies import read_exit, read_lines
from fuzz.process import Finished
from oracle.dialects import get_dialect

BRACKET = get_dialect("bracket").contract


@pytest.mark.parametrize(
    ("code", "stderr", "reading"),
    [
        (0, b"debugging \xff", ("pass", None, None)),
        (1, b"note\r\nassert failed: %a_1\r\n", ("assert_fail", "a_1", None)),
        (1, b"assert failed: %a\nassert failed: %b\n", ("assert_fail", None, "no-failed-line")),
        (2, b"invalid: line 1", ("invalid", None, None)),
        (2, b"Invalid: line 1", ("invalid", None, "no-invalid-line")),
        (1, b"Traceback (most recent call last):\nKeyError", (None, None, None)),
        (2, b"Fatal error: exception Not_found", (None, None, None)),
        (-11, b"", (None, None, None)),
    ],
)
def test_an_exit_code_is_read_with_its_line_on_stderr(code, stderr, reading):
    assert read_exit(Finished(code, b"", stderr, 0))[:3] == reading


@pytest.mark.parametrize(
    ("stdout", "verdict", "slip"),
    [
        (b"\nMISMATCH 0/case.uir\n\n", "assert_fail", None),
        (b"match 0/case.uir", "pass", "lower-case-verdict"),
        (b"REJECTED: 0/case.uir", "invalid", "no-path"),
        (b"OVERBUDGET", "overbudget", "no-path"),
        (b"parsing \xff\nMATCH 0/case.uir", "pass", "noise-on-stdout"),
        (b"MATCHES 0/case.uir", None, None),
    ],
)
def test_a_verdict_line_is_understood_even_where_it_slips(stdout, verdict, slip):
    (reply,) = read_lines(Finished(0, stdout, b"", 0), BRACKET, 1)
    assert (reply.verdict, reply.slip) == (verdict, slip)


def test_a_hang_is_pinned_on_the_first_file_without_a_line_or_else_the_last():
    hung = Finished(-9, b"MATCH 0/case.uir\nMATCH 1/case.uir\n", b"", 10, "time")
    assert [reply.verdict for reply in read_lines(hung, BRACKET, 3)] == ["pass", "pass", None]
    assert [reply.verdict for reply in read_lines(hung, BRACKET, 2)] == ["pass", None]
