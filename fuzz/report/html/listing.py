"""Numbered lines of a program or of C, cut down to the start and to what surrounds the marked ones."""

from collections.abc import Collection
from typing import NamedTuple

from fuzz.text import plural, printable

_MOST_LINES = 80
_MOST_MARKS = 3
_CONTEXT = 10
_LONGEST_LINE = 300


class Line(NamedTuple):
    number: int | None  # None for a note on lines that are left out.
    text: str
    is_marked: bool = False


def split_lines(data: bytes) -> list[bytes]:
    """Only a line feed ends a line, for the oracle and for the sanitizer's reports."""
    return data.replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n") if data else []


def listing(data: bytes, marked: Collection[int] = ()) -> list[Line]:
    lines = split_lines(data)
    numbers = range(1, len(lines) + 1)
    shown: set[int] = set()
    for mark in sorted(marked)[:_MOST_MARKS]:
        shown.update(near for near in range(mark - _CONTEXT, mark + _CONTEXT + 1) if near in numbers)
    for number in numbers:
        if len(shown) < _MOST_LINES:
            shown.add(number)
    result, previous = [], 0
    for number in [*sorted(shown), numbers.stop]:
        if number > previous + 1:
            result.append(Line(None, f"({plural(number - previous - 1, 'line')} left out)"))
        if number in numbers:
            result.append(Line(number, printable(lines[number - 1], _LONGEST_LINE), number in marked))
        previous = number
    return result
