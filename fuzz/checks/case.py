"""One file, with the oracle's opinion of it."""

from functools import cached_property
from pathlib import Path

from fuzz.source import Source
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.flatten import Flat, flatten
from oracle.graph import Graph
from oracle.verdict import Judgement, judge


class Case:
    """`folder` holds the source's data files, if it has any. Any property may raise Refused."""

    def __init__(self, source: Source, dialect: Dialect, folder: Path | None = None) -> None:
        self.source = source
        self.dialect = dialect
        self.folder = folder

    @cached_property
    def judgement(self) -> Judgement:
        return judge(self.source.data, self.dialect, self.folder)

    @property
    def graph(self) -> Graph | None:
        return self.judgement.graph

    @cached_property
    def flat(self) -> Flat | None:
        """None if the program is invalid, or has no outputs since replacing its calls breaks a rule."""
        try:
            return None if self.graph is None else flatten(self.graph)
        except Invalid:
            return None
