"""Where a corpus lies."""

from pathlib import Path

DEFAULT_CORPUS = Path("findings")
# It marks the output folder of `fuzz grade`, and holds the answers.
SUITE_FILE = "suite.json"


def grades_holding(corpus: Path) -> Path | None:
    """The output folder of `fuzz grade`, if this is the corpus of one of its students."""
    grades = corpus.absolute().parent.parent
    return grades if (grades / SUITE_FILE).exists() else None
