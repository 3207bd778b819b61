"""Shrinking by lines, tokens and bytes, for text that does not parse or fails only as it is spelled."""

import codecs
import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from shrinker.problem import Problem

_DEFINITION = re.compile(rb"%(\w+)\s*=")
_NAME = re.compile(rb"%(\w+)")
_REFERENCE = re.compile(rb"%\w+\b(?!\s*=)")
_TOKEN = re.compile(rb"[ \t]*(?:[\[\]]|[^\s\[\]]+)|\s")
_BINDING = re.compile(rb"(?=%\w+\s*=)")
# Past this many pieces of one length, a text is about its bulk, and only a sample is tried.
MOST_PIECES = 96
_STAND_INS = (b"0", b"0.0", b"true")

TextPass = Callable[[bytes], Iterable[bytes]]


def shrink_text(problem: Problem) -> None:
    while True:
        before = problem.best
        for step in (_cones, _without_lines, _without_references, _without_tokens, _without_bytes, _renamed):
            _exhaust(problem, step)
        if problem.best == before:
            return


def _exhaust(problem: Problem, step: TextPass) -> None:
    while True:
        text = problem.best
        wide = text.startswith(codecs.BOM_UTF16_LE) and len(text) % 2 == 0
        candidates = _in_utf16(step, text) if wide else step(text)
        if not _attempt(problem, (item for item in candidates if len(item) < len(text))):
            return


def _in_utf16(step: TextPass, text: bytes) -> Iterator[bytes]:
    for candidate in step(text[2:].decode("utf-16-le", "replace").encode()):
        yield codecs.BOM_UTF16_LE + candidate.decode(errors="replace").encode("utf-16-le")


def _attempt(problem: Problem, candidates: Iterator[bytes]) -> bool:
    admitted = (item for item in candidates if problem.is_smaller(item) and problem.admits(item))
    length = 1
    while batch := list(itertools.islice(admitted, length)):
        if problem.first_failing(batch) is not None:
            return True
        length = min(length + 1, problem.batch_size)
    return False


def _undefined(text: bytes) -> set[bytes]:
    return set(_NAME.findall(text)) - set(_DEFINITION.findall(text))


def _lines(text: bytes) -> list[bytes]:
    """Lines, with those that hold several bindings cut apart."""
    lines = []
    for line in text.splitlines(keepends=True):
        first, *rest = _BINDING.split(line)
        lines += [first + b"".join(rest[:1]), *rest[1:]]
    return lines


def _cone(lines: list[bytes], kept: set[int]) -> bytes:
    """These lines, and those that define the names that they use."""
    needed: set[bytes] = set()
    cone = []
    for number in reversed(range(len(lines))):
        if number in kept or needed.intersection(_DEFINITION.findall(lines[number])):
            needed.update(_NAME.findall(lines[number]))
            cone.append(lines[number])
    return b"".join(reversed(cone))


def _cones(text: bytes) -> Iterator[bytes]:
    lines = _lines(text)
    if len(lines) <= MOST_PIECES * 4:
        cones = sorted({_cone(lines, {number}) for number in range(len(lines))}, key=lambda c: (len(c), c))
        # The very smallest, and then ever larger ones.
        ranks = [rank for rank in range(len(cones)) if _DEFINITION.search(cones[rank])]
        yield from (cones[rank] for rank in ranks)


def _deletions(pieces: list[bytes]) -> Iterator[bytes]:
    length = max(len(pieces) // 2, 1)
    while length:
        starts = range(0, len(pieces), length)
        for start in reversed(starts[:: len(starts) // MOST_PIECES + 1]):
            yield b"".join(pieces[:start] + pieces[start + length :])
        length //= 2


def _keeping_names(text: bytes, candidates: Iterable[bytes]) -> Iterator[bytes]:
    """A name without a definition is a second fault, which would hide the first."""
    undefined = _undefined(text)
    return (candidate for candidate in candidates if _undefined(candidate) <= undefined)


def _without_lines(text: bytes) -> Iterator[bytes]:
    return _keeping_names(text, _deletions(_lines(text)))


def _without_references(text: bytes) -> Iterator[bytes]:
    """Put a literal for a name, and drop the lines that only it needed."""
    lines = _lines(text)
    used = {name[1:] for name in _REFERENCE.findall(text)}
    roots = {at for at, line in enumerate(lines) if not used.intersection(_DEFINITION.findall(line))}
    for name in list(dict.fromkeys(reversed(_REFERENCE.findall(text))))[:MOST_PIECES]:
        pattern = re.compile(re.escape(name) + rb"\b(?!\s*=)")
        for stand_in in _STAND_INS:
            yield _cone([pattern.sub(stand_in, line) for line in lines], roots)


def _without_tokens(text: bytes) -> Iterator[bytes]:
    return _keeping_names(text, _deletions(_TOKEN.findall(text)))


def _without_bytes(text: bytes) -> Iterator[bytes]:
    return _keeping_names(text, _deletions([bytes([byte]) for byte in text]))


def _renamed(text: bytes) -> Iterator[bytes]:
    names = dict(zip(dict.fromkeys(_NAME.findall(text)), b"abcdefghijklmnopqrstuvwxyz", strict=False))
    yield _NAME.sub(lambda match: b"%%%c" % names[match[1]] if match[1] in names else match[0], text)
