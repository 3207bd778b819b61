"""Layouts that several reports share."""

import io
import json
import sys
from collections.abc import Iterable, Sequence
from typing import Literal, TextIO

import msgspec
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from fuzz.checks.outcome import REASONS, Counts


def as_json(value: object) -> str:
    """As ASCII, so that no control character or stray byte of a user's reaches a reader raw."""
    return json.dumps(msgspec.to_builtins(value))


def progress_stream(is_json: bool) -> TextIO:
    return sys.stderr if is_json else sys.stdout


def outcome_lines(what: str, counts: Counts) -> list[str]:
    """The three counts, and the reasons for the last."""
    head = f"{what}: {counts.passed:,} passed, {counts.failed:,} failed, {counts.not_judged:,} not judged"
    reasons = sorted(counts.reasons.items(), key=lambda pair: -pair[1])
    return [head, *(f"  {count:,} not judged: {REASONS[name].sentence}" for name, count in reasons)]


def columns(rows: Iterable[Sequence[str]], sides: Sequence[Literal["left", "right"]] = ()) -> list[str]:
    """A line for each row, however long, with its cells lined up. Cells are text, and never markup."""
    table = Table.grid(*(Column(justify=side) for side in sides), padding=(0, 2))
    for row in rows:
        table.add_row(*map(Text, row))
    Console(file=(out := io.StringIO()), width=10**6, color_system=None).print(table)
    return [line.rstrip() for line in out.getvalue().splitlines()]
