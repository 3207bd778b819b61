"""Findings on disk: one folder of plain files for each. docs/corpus.md describes the format."""

from pathlib import Path

from corpus.entry import (
    CUDA_FILE,
    HARNESS_FILE,
    KERNEL_FILE,
    ORIGINAL_FILE,
    PASSING_FILE,
    RECORD_FILE,
    Damaged,
    Entry,
    code_in,
)
from corpus.errors import CorpusError
from corpus.record import FORMAT, Record, make_id
from corpus.store import Corpus

__all__ = [
    "CUDA_FILE",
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
    "code_in",
    "make_id",
    "regressions",
]


def regressions() -> Corpus:
    """The reproducers that ship with the package."""
    return Corpus(Path(__file__).parent / "regressions")
