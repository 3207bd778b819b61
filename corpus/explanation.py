"""What experiments have shown about a finding. Each field is a key of `record.json` and of `--json`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Computed:
    """The first value that the compiler got wrong."""

    name: str  # Without its percent sign. A literal goes by its spelling.
    expected: str
    actual: str
    op: str
    where: str = ""  # Which element, iteration or arguments, if there are several.


@dataclass(frozen=True)
class Place:
    """A line of the compiler's source or of its C, as it read then."""

    file: str
    line: int
    text: str = ""

    def is_near(self, other: "Place") -> bool:
        """Whether a reader who is sent to one sees the other."""
        return self.file == other.file and abs(self.line - other.line) <= 2


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """Whatever was not shown is left empty."""

    rule: str = ""
    computed: Computed | None = None
    marked_line: int = 0  # Of the reproducer, where the failure starts.
    cause: str = ""  # "spelling", "interval", "value", "order", "merge" or "context".
    because: str = ""  # What showed that, in a sentence.
    passes_with: str = ""
    c_line: Place | None = None
    suspect_lines: tuple[Place, ...] = ()
    # Two findings that share one of these are one bug. There is none until the finding has been explained.
    fingerprints: tuple[str, ...] = ()
