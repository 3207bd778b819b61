"""Rows about how a file is encoded and spelled."""

import re
from dataclasses import replace

from oracle.checks.data import RELATIVE_URL
from oracle.dialect import Dialect
from oracle.dialects.text import BYTE_ORDER_MARKS
from oracle.disputes.case import Case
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


def as_plain_utf8(dialect: Dialect) -> Dialect:
    return replace(dialect, admit_test=lambda data: dialect.admit_test(dialect.decode(data).encode()))


def with_dotted_paths(dialect: Dialect) -> Dialect:
    """Takes the files at such paths on trust."""
    return replace(dialect, parse=lambda source: tuple(map(_without_dotted_path, dialect.parse(source))))


def _without_dotted_path(statement: Statement) -> Statement:
    attrs = statement.attrs
    if attrs.url is None or attrs.sha256 is None or attrs.data is not None:
        return statement
    is_allowed = all(part != ".." and _PATH_PART.fullmatch(part) for part in attrs.url.split("/"))
    if is_allowed and not RELATIVE_URL.fullmatch(attrs.url):
        return statement._replace(attrs=attrs._replace(url=None, sha256=None))
    return statement
