"""Rows about how a file is encoded and spelled."""

import re
from dataclasses import replace

from oracle.checks.data import RELATIVE_URL
from oracle.diagnostics import Invalid
from oracle.dialects.text import BYTE_ORDER_MARKS
from oracle.disputes.case import Case, Reading
from oracle.program import Statement

_PLAIN_LINE = re.compile(
    rb"""[ \t]*
    (?: %\w+ [ \t]+ = [ \t]+ \w+
        (?: [ \t]+ (?: \w+=\[[-+.\w \t]*\] | (?!data=)[^\s\[\]\#]+ ) )*
        [ \t]* )?
    (?: \#.* | \r )?""",
    re.VERBOSE,
)
_PATH_PART = re.compile(r"[A-Za-z0-9_.-]+")


def has_byte_order_mark(case: Case) -> bool:
    return case.data.startswith(BYTE_ORDER_MARKS)


def is_oddly_spelled(case: Case) -> bool:
    return not all(map(_PLAIN_LINE.fullmatch, case.data.split(b"\n")))


def as_plain_utf8(reading: Reading) -> Reading | None:
    try:
        return reading._replace(data=reading.dialect.decode(reading.data).encode())
    except Invalid:
        return None


def with_dotted_paths(reading: Reading) -> Reading | None:
    """Takes the files at such paths on trust."""
    dialect = reading.dialect
    program = dialect.parse(dialect.decode(reading.data))
    changed = tuple(map(_without_dotted_path, program))
    return None if changed == program else reading._replace(dialect=replace(dialect, parse=lambda _: changed))


def _without_dotted_path(statement: Statement) -> Statement:
    attrs = statement.attrs
    if (
        attrs.url is None
        or attrs.sha256 is None
        or attrs.data is not None
        or RELATIVE_URL.fullmatch(attrs.url)
    ):
        return statement
    if all(part != ".." and _PATH_PART.fullmatch(part) for part in attrs.url.split("/")):
        return statement._replace(attrs=attrs._replace(url=None, sha256=None))
    return statement
