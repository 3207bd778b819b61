"""Which line of the compiler's C makes a statement: the one that changes when only that statement does."""

import difflib
import re
from collections.abc import Iterator

from corpus.explanation import Place
from fuzz.findings.explain.lab import Lab
from fuzz.findings.explain.neighbours import Change, changes_of, with_other_ops
from fuzz.text import printable
from oracle.graph import Node
from shrinker.snapshot import Snapshot

# How the sanitizer and the C compiler name a line.
_NAMED = re.compile(r"^kernel\.cu? line (\d{1,9}):|\.cu?:(\d{1,9}):\d+: (?:fatal )?error", re.M)
_WORD = re.compile(r"the C (?:holds the word `|calls |function )(\w+)")
# Compilers number their variables, and one change can renumber them all.
_NUMBERED = re.compile(rb"\b([A-Za-z_]+)\d+")
# The first function that is the program's own, and no helper.
_CODE_START = re.compile(rb"\bkernel\s*\(|__global__|void\s*\*\s*\w+\s*\)\s*\{")
_MOST_TRIES = 6


def named_lines(said: str, code: bytes) -> list[int]:
    """The lines that a tool or a rule on the text has named in a failure's words."""
    if word := _WORD.match(said):
        pattern = re.compile(rf"\b{word[1]}\b".encode())
        return [number for number, line in enumerate(code.split(b"\n"), 1) if pattern.search(line)]
    return [int(by_sanitizer or by_compiler) for by_sanitizer, by_compiler in _NAMED.findall(said)]


def place_in(file: str, code: bytes, line: int) -> Place:
    return Place(file, line, printable(b"".join(code.split(b"\n")[line - 1 : line]).strip(), 160))


def line_of(lab: Lab, snapshot: Snapshot, node: Node, code: bytes) -> int | None:
    lines = _NUMBERED.sub(rb"\1", code).split(b"\n")
    start = next((at for at, line in enumerate(lines) if _CODE_START.search(line)), 0)
    texts = [lab.text(change.made_in(snapshot.program)) for change in _changes(snapshot, node)]
    cases = [case for case in map(lab.case, dict.fromkeys(texts)) if case.graph is not None]
    found = []
    for case in cases[:_MOST_TRIES]:
        other = _NUMBERED.sub(rb"\1", lab.output(case)).split(b"\n")
        steps = difflib.SequenceMatcher(None, lines, other, autojunk=False).get_opcodes()
        changed = [at for tag, a, b, _, _ in steps if tag != "equal" for at in range(a, b) if at > start]
        if len(changed) == 1:
            return changed[0] + 1
        found += [changed] * (0 < len(changed) <= 3)
    # What a statement needs is computed before it.
    return min(found, key=len)[-1] + 1 if found else None


def _changes(snapshot: Snapshot, node: Node) -> Iterator[Change]:
    """Those that are least likely to change any other line come first."""
    if node.literal is not None:
        for statement in snapshot.program:
            changes = changes_of(snapshot, statement) if node.literal in statement.operands else ()
            yield from (
                c
                for c in changes
                if c.new and c.new.operands.count(node.literal) < statement.operands.count(node.literal)
            )
        return
    if node.op == "end":
        node = node.stores[0]
    statement = snapshot.statements[node.name]
    yield from (Change(statement, other, 0) for other in with_other_ops(statement))
    if node.op == "load" or node.writes:
        # The line that touches memory is the one that names its buffer, or its offset.
        for part in (node.args[0], node.storage):
            yield from sorted(changes_of(snapshot, snapshot.statements[part.name]), key=lambda c: c.distance)[
                :2
            ]
    yield from sorted(changes_of(snapshot, statement), key=lambda change: -change.distance)
