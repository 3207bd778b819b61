"""Programs that differ from a failing one in one word or so, nearest first."""

import difflib
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from fuzz.text import printable
from oracle.interpreter.arrays import to_literals
from oracle.literals import DTYPES, Literal, literal, wrap
from oracle.ops import ELEMENTWISE, OPS, family
from oracle.program import Operand, Program, Statement
from shrinker.edit import change, with_operand
from shrinker.snapshot import Snapshot

_WORD = re.compile(rb"[^\s\[\](){}]+|[ \t]+|[\s\S]")
_ARITHMETIC = [op for op in OPS if op in ELEMENTWISE | family("sugar") and not OPS[op].required]
_MOST_ITEMS = 3


class Change(NamedTuple):
    """A statement, and what stands in its place. The lower its `distance`, the more it tells by passing."""

    old: Statement
    new: Statement | None
    distance: int

    def made_in(self, program: Program) -> Program:
        return tuple(filter(None, (self.new if each is self.old else each for each in program)))


def _hunks(before: list[bytes], after: list[bytes]) -> list[tuple[str, int, int, int, int]]:
    steps = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [step for step in steps if step[0] != "equal"]


def steps_towards(old: bytes, new: bytes) -> Iterator[bytes]:
    """`old` with each one of its differences from `new` taken away."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    for _, start, end, new_start, new_end in _hunks(before, after):
        yield b"".join([*before[:start], *after[new_start:new_end], *before[end:]])


def differing(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """The first words in which two texts differ. Changes that lie a blank apart are one."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    hunks = _hunks(before, after)
    last = [hunk for at, hunk in enumerate(hunks) if hunk[1] - hunks[0][2] <= 2 * at][-1]
    return b"".join(before[hunks[0][1] : last[2]]), b"".join(after[hunks[0][3] : last[4]])


def difference(old: bytes, new: bytes) -> str:
    """In words, such as "1.0 in place of nan"."""
    was, now = differing(old, new)
    if not now.strip() and was.strip():
        return f"{_quoted(was.strip())} left out"
    if not was.strip() and now.strip():
        return f"{_quoted(now.strip())} added"
    return f"{_quoted(now)} in place of {_quoted(was)}"


def _quoted(words: bytes) -> str:
    shown = printable(words.replace(b"\r", b"\\r"), 60).replace("\n", "\\n").replace("\t", "\\t")
    return shown if re.fullmatch(r"\S+", shown) else f"`{shown}`" if shown else "nothing"


def _with(statement: Statement, **attrs: object) -> Statement:
    return change(statement, **attrs)[statement.name][0]


def _other_numbers(item: Literal) -> list[Literal]:
    value = item.value
    near = [wrap(int(value) + 1), wrap(int(value) - 1)] if item.dtype == "i32" else []
    others = (literal(item.dtype, each) for each in (1, 0, *near, 2))
    return [other for other in dict.fromkeys(others) if other != item]


def changes_of(snapshot: Snapshot, statement: Statement) -> Iterator[Change]:
    """Those that may leave a valid program valid."""
    attrs = statement.attrs
    for at, operand in enumerate(statement.operands[:_MOST_ITEMS]):
        if isinstance(operand, Literal):
            for rank, other in enumerate(_other_numbers(operand)):
                yield Change(statement, with_operand(statement, at, other), rank)
        elif (values := snapshot.values(operand)) and not values[-1].shape:
            yield Change(statement, with_operand(statement, at, *to_literals(values[-1])), 5)
    for key in ("data", "limits", "shape", "order", "pads"):
        items = getattr(attrs, key) or ()
        for at, item in enumerate(items[:_MOST_ITEMS]):
            others = _other_numbers(item) if isinstance(item, Literal) else [item + 1, abs(item - 1)]
            for rank, new in enumerate(others):
                changed = _with(statement, **{key: (*items[:at], new, *items[at + 1 :])})
                yield Change(statement, changed, rank + 1)
    for size in () if attrs.size is None else (attrs.size + 1, abs(attrs.size - 1)):
        yield Change(statement, _with(statement, size=size), 3)
    for dtype in (each for each in DTYPES if attrs.dtype not in (None, each)):
        yield Change(statement, _with(statement, dtype=dtype), 4)
    for dtype in DTYPES if any(isinstance(operand, Literal) for operand in statement.operands) else ():
        retyped = tuple(
            literal(dtype, bool(o.value)) if isinstance(o, Literal) else o for o in statement.operands
        )
        yield Change(statement, statement._replace(operands=retyped), 6)
    for at in range(len(statement.operands))[-_MOST_ITEMS:]:
        yield Change(statement, with_operand(statement, at), 7)
    if len(statement.operands) == 2 and len(set(statement.operands)) == 2:
        yield Change(statement, statement._replace(operands=statement.operands[::-1]), 7)
    yield from (Change(statement, other, 6) for other in with_other_ops(statement))


def with_other_ops(statement: Statement) -> list[Statement]:
    if statement.attrs.op is not None:
        return [_with(statement, op=op) for op in ("add", "max") if op != statement.attrs.op]
    others = (op for op in _ARITHMETIC if op != statement.op and OPS[op].fewest == len(statement.operands))
    return [statement._replace(op=op) for op in itertools.islice(others, 3) if statement.op in _ARITHMETIC]


def faults_at(snapshot: Snapshot, statement: Statement) -> Iterator[Change]:
    """Other ways to break a statement. Where the compiler refuses them is where its checks of the op are."""
    earlier = snapshot.program[: snapshot.positions[statement.name]]
    by_type = {node.type: s.name for s in earlier if (node := snapshot.node(s.name)) and not s.is_inline}
    others: list[Operand] = [*(literal(dtype, 1) for dtype in DTYPES), *by_type.values()]
    for at in range(min(len(statement.operands), _MOST_ITEMS)):
        yield from (Change(statement, with_operand(statement, at, other), 8) for other in others)
    yield Change(statement, statement._replace(operands=(*statement.operands, *statement.operands[-1:])), 9)
    for key, value in statement.attrs._asdict().items():
        for other in (
            ()
            if value is None
            else (None, value[:-1], value + value[-1:])
            if isinstance(value, tuple)
            else (None,)
        ):
            yield Change(statement, _with(statement, **{key: other}), 9)
    yield from [Change(statement, None, 9)] * bool(earlier)


def respellings(data: bytes, line: int) -> Iterator[bytes]:
    """The text with one line's characters changed: each odd one gone, and each word spoilt or gone."""
    lines = data.split(b"\n")
    before, text, after = lines[: line - 1], b"".join(lines[line - 1 : line]), lines[line:]
    odd = [found.span() for found in re.finditer(rb"[\x80-\xff]+|[^\w %=]", text)]
    words = [found.span() for found in re.finditer(rb"[^ =\[\]]+", text)][::-1]
    edits = [(span, new) for span in odd[:4] for new in (b"", b" ", b"?")]
    edits += [(found.span(), b"") for found in re.finditer(rb" \w+=(\[[^]]*]|\S*)", text)][:4]
    edits += [((end, end), b"?") for _, end in words[:6]] + [(span, b"") for span in words[:6]]
    edits += [((end - 1, end), b"") for _, end in words[:6]] + [(span, b"1") for span in words[:3]]
    for (start, end), new in edits:
        yield b"\n".join([*before, text[:start] + new + text[end:], *after])
