"""Findings on disk: one folder of plain files for each. docs/corpus.md describes the format."""

from pathlib import Path

from corpus.entry import HARNESS_FILE, KERNEL_FILE, ORIGINAL_FILE, PASSING_FILE, RECORD_FILE, Damaged, Entry
from corpus.errors import CorpusError
from corpus.record import FORMAT, Record, make_id
from corpus.store import Corpus

__all__ = [
    "FORMAT",
    "HARNESS_FILE",
    "KERNEL_FILE",
    "ORIGINAL_FILE",
    "PASSING_FILE",
    "RECORD_FILE",
    "Corpus",
    "CorpusError",
    "Damaged",
    "Entry",
    "Record",
    "make_id",
    "regressions",
]


def regressions() -> Corpus:
    """The reproducers that ship with the package."""
    return Corpus(Path(__file__).parent / "regressions")
