"""The keys that a finding has in every `--json` for what experiments have shown."""

from typing import Any

from msgspec import Struct

from corpus import Record
from corpus.explanation import Computed, Place


class Explained(Struct, kw_only=True):
    """docs/corpus.md explains each key."""

    rule: str
    computed: Computed | None
    marked_line: int
    cause: str
    because: str
    passes_with: str
    c_line: Place | None
    suspect_lines: tuple[Place, ...]


def explained(record: Record) -> dict[str, Any]:
    return {key: getattr(record, key) for key in Explained.__struct_fields__}
