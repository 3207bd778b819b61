"""The line that a diagnostic is about, with the place marked."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

from fuzz.report.hints import STRAY
from fuzz.text import printable
from oracle.diagnostics import Diagnostic, Invalid
from oracle.dialects.text import decode

_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_NAME = re.compile(r"%\w+")
_DEFINITION = re.compile(r"\s*%\w+\s*=\s*")
_BEFORE, _WIDEST = 60, 160


def marked_line(diagnostic: Diagnostic, data: bytes) -> list[str]:
    """Empty where the fault belongs to the whole file."""
    try:
        text = decode(data)
    except Invalid:
        text = data.decode(errors="replace")
    lines = text.split("\n", diagnostic.line)[diagnostic.line - 1 : diagnostic.line]
    if not diagnostic.line or not lines:
        return []
    line = lines[0].rstrip(" \t\r")
    start, end = _span(diagnostic, line)
    left = max(0, start - _BEFORE)
    right = left + _WIDEST
    before = "..." * (left > 0) + _shown(line[left:start])
    culprit = _shown(line[start : min(end, right)])
    after = _shown(line[end:right]) + "..." * (len(line) > right)
    number = f"{diagnostic.line:>4}"
    carets = " " * len(before) + "^" * max(1, len(culprit))
    return [f"  {number} | {before}{culprit}{after}", f"  {' ' * len(number)} | {carets}"]


def _shown(text: str) -> str:
    """One column for each character, so that the mark lines up."""
    escaped = text.replace("\t", " ").encode("ascii", "backslashreplace")
    return printable(escaped, 4 * len(escaped))


def _span(diagnostic: Diagnostic, line: str) -> tuple[int, int]:
    if diagnostic.rule == "bad-encoding":
        at = max(0, line.find("\ufffd"))
        return at, at + 1
    code = line.partition("#")[0].rstrip(" \t")
    stray = STRAY.search(code)
    if stray:
        return stray.span()
    definition = _DEFINITION.match(code)
    body = definition.end() if definition else len(code) - len(code.lstrip(" \t"))
    if diagnostic.rule == "redefined-name":
        body = 0
    for word in _words_of(diagnostic.facts):
        found = re.compile(rf"(?<![\w%]){re.escape(word)}(?!\w)").search(code, body)
        if found:
            return found.span()
    return body, len(code)


def _words_of(facts: str) -> Iterator[str]:
    """The parts of the program that the facts quote or name."""
    for quoted in _QUOTED.findall(facts):
        with suppress(SyntaxError, ValueError):
            yield from filter(None, [ast.literal_eval(quoted)])
    yield from _NAME.findall(facts)
