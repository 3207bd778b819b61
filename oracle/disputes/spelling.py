"""Rows about how a file is encoded and spelled."""

import re
from dataclasses import replace

from oracle.checks.data import RELATIVE_URL
from oracle.dialect import Dialect
from oracle.dialects.bracket import grammar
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
_UNSPACED_NAME = re.compile(rb"[^\s\[\]=]%")
_PATH_PART = re.compile(r"[A-Za-z0-9_.-]+")


def has_byte_order_mark(case: Case) -> bool:
    return case.data.startswith(BYTE_ORDER_MARKS)


def is_oddly_spelled(case: Case) -> bool:
    return not all(map(_PLAIN_LINE.fullmatch, case.data.split(b"\n")))


def has_name_against_word(case: Case) -> bool:
    # Few files have any name with no blank before it, and the others need not be cut into tokens again.
    is_possible = _UNSPACED_NAME.search(case.data) is not None
    return is_possible and grammar.has_name_against_word(case.dialect.decode(case.data))


def with_any_bytes_in_comments(dialect: Dialect) -> Dialect:
    """Each byte that is not UTF-8 becomes a question mark, which is invalid anywhere else."""

    def mended(data: bytes) -> bytes:
        return data.decode(errors="surrogateescape").encode(errors="replace")

    return replace(
        dialect,
        decode=lambda data: dialect.decode(mended(data)),
        admit_test=lambda data: dialect.admit_test(mended(data)),
    )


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
