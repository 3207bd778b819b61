"""Shrinking by lines, tokens and bytes, for what is left once statements can do no more."""

import itertools
import re
import string
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from oracle import limits
from oracle.dialect import Dialect
from oracle.dialects.text import enforce_length
from shrinker.layout import decode, encode
from shrinker.problem import Problem

_DEFINITION = re.compile(r"%(\w+)\s*=", re.ASCII)
_NAME = re.compile(r"%(\w+)", re.ASCII)
_COMMENT = re.compile(r"[ \t]*#[^\r\n]*")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# A definition is one token, and so is an attribute with its list.
_TOKEN = re.compile(r"[ \t]*(?:%\w+[ \t]*=|\w+=\[[^\]\n]*\]|[\[\]]|[^\s\[\]]+)|\s")
_CHARACTER = re.compile(r"%\w+ ?= ?|%\w+|.", re.DOTALL | re.ASCII)
# Past this many pieces, a text is about its bulk, and only a sample of each length is tried.
MOST_PIECES = 64
# Up to this many pieces, they are deleted only singly.
FEW_PIECES = 8

Splitter = Callable[[str], list[str]]


def enforce_limits(source: bytes, dialect: Dialect) -> None:
    limits.FILE_BYTES.enforce(len(source))
    enforce_length(decode(source), dialect.has_list_operands)
    brackets = np.frombuffer(re.sub(rb"[^\[\]]+", b"", source), "S1")
    limits.BRACKET_DEPTH.enforce(np.where(brackets == b"[", 1, -1).cumsum().max(initial=0))


def shrink_text(problem: Problem, *, by_bytes: bool = True) -> None:
    splitters = [_LINE.findall, _TOKEN.findall, *([_CHARACTER.findall] if by_bytes else [])]
    _attempt(problem, [_COMMENT.sub("", decode(problem.best))])
    while True:
        before = problem.best
        for split in splitters:
            _delete_pieces(problem, split)
        if problem.best == before:
            break
    problem.prefer(encode(_renamed(decode(problem.best))))


def _delete_pieces(problem: Problem, split: Splitter) -> None:
    """Delete runs of pieces, longest first, in one sweep from the end for each length."""
    pieces = split(decode(problem.best))
    length = len(pieces) // 2
    while True:
        length = 1 if len(pieces) <= FEW_PIECES else max(1, min(length, len(pieces) // 2))
        stride = length * (len(pieces) // length // MOST_PIECES + 1)
        starts = list(range(0, len(pieces), stride))[::-1]
        while (found := _attempt(problem, _without(pieces, starts, length))) is not None:
            del pieces[starts[found] : starts[found] + length]
            starts = starts[found + 1 :]
        if length == 1:
            return
        length //= 2


def _without(pieces: list[str], starts: list[int], length: int) -> Iterator[str]:
    """The text itself stands for a deletion that is not worth trying."""
    text = "".join(pieces)
    undefined = _undefined(text)
    for start in starts:
        before, after = "".join(pieces[:start]), "".join(pieces[start + length :])
        # A name without a definition is a second fault, which would hide the first.
        is_tidy = _undefined(before + after) <= undefined
        yield (
            before + after
            if is_tidy and not _squeezes(before, pieces[start : start + length], after)
            else text
        )


def _squeezes(before: str, deleted: list[str], after: str) -> bool:
    """Whether a deletion only joins words or lines, which is shorter but no easier to read."""
    gap = "".join(deleted)
    if "\n" in gap and before and not before.endswith("\n") and not after.startswith(("\n", "\r")):
        return True
    return gap.isspace() and bool(before[-1:].strip()) and bool(after[:1].strip())


def _attempt(problem: Problem, texts: Iterable[str]) -> int | None:
    """The position of the first text that is smaller and still fails."""
    encoded = enumerate(map(encode, texts))
    admitted = ((at, item) for at, item in encoded if problem.is_smaller(item) and problem.admits(item))
    length = 1
    while batch := list(itertools.islice(admitted, length)):
        found = problem.first_failing([item for _, item in batch])
        if found is not None:
            return batch[found][0]
        length = min(length + 1, problem.batch_size)
    return None


def _undefined(text: str) -> set[str]:
    return set(_NAME.findall(text)) - set(_DEFINITION.findall(text))


def _renamed(text: str) -> str:
    old = [name for name in dict.fromkeys(_NAME.findall(text)) if name != "out"]
    if len(old) > len(string.ascii_lowercase):
        return text
    names = dict(zip(old, string.ascii_lowercase, strict=False))
    return _NAME.sub(lambda match: "%" + names.get(match[1], match[1]), text)
