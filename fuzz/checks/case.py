"""One file under test, and who says what the right answer to it is."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from fuzz.source import Source
from oracle.checks.races import may_race
from oracle.commands import Command
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.features import features_in, features_of, week_of
from oracle.flatten import Flat, flatten
from oracle.graph import Graph
from oracle.interpreter.arrays import Array
from oracle.kernel_form import Form, form_of
from oracle.limits import Refused
from oracle.verdict import Judgement


class Expected(NamedTuple):
    """What a kernel should do: for each buffer in slot order, a row for each input.

    Row 0 is the file's own data.
    """

    inputs: list[Array]
    outputs: list[Array]
    rows: int


class NoAnswer(Refused):
    """An outside judge has failed on a file. `reason` is a key of `fuzz.checks.outcome.REASONS`."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class Judge(Protocol):
    """Says what is right. Any method raises Refused if the judge has no answer. See judges.py."""

    @property
    def is_outside(self) -> bool:
        """Whether its answers come from the command of `--judge`."""
        return False

    def prepare(self, cases: Sequence["Case"]) -> None:
        """Is told which cases are about to be asked for, in case it answers many more cheaply than one."""
        return

    def judgement(self, case: "Case") -> Judgement:
        """Its graph may be None for a valid program too, since a verdict needs none."""

    def expected(self, case: "Case") -> Expected | None:
        """The final buffers on the file's own data, or None if it has no defined outputs."""

    def disputed_rows(self, case: "Case", answer: Command) -> tuple[str, ...]:
        """The disputed points on whose other side a correct compiler could answer differently."""


class Case:
    """A file with its judge's answers, each computed when first asked for. Any of them may raise Refused.

    The text need not parse. `folder` holds the file's data files, if it has any.
    """

    def __init__(self, source: Source, dialect: Dialect, judge: Judge, folder: Path | None = None) -> None:
        self.source, self.dialect, self.judge, self.folder = source, dialect, judge, folder
        self.earlier: tuple[Source, ...] = ()  # For the "batch" check: the files before it in the call.
        self.is_derived = False  # Made from another case, so not counted as a program or kernel of its own.
        # Where programs are packed into one file:
        self.goes_alone = False
        self.is_respelled = False  # A pack is printed afresh, which would undo its unusual spelling.
        self.is_set_apart = False  # It may show a known bug, which would hide any other in its pack.
        self._disputed_rows: dict[Command, tuple[str, ...]] = {}

    @cached_property
    def judgement(self) -> Judgement:
        return self.judge.judgement(self)

    @cached_property
    def expected(self) -> Expected | None:
        """A search sets this to the outputs on many more inputs."""
        return self.judge.expected(self)

    def disputed_rows(self, answer: Command) -> tuple[str, ...]:
        if answer not in self._disputed_rows:
            self._disputed_rows[answer] = self.judge.disputed_rows(self, answer)
        return self._disputed_rows[answer]

    @property
    def has_verdict_only(self) -> bool:
        """Whether its judge is an outside one, so that none of our rules is known to hold for it."""
        return self.judge.is_outside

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

    @cached_property
    def form(self) -> Form | None:
        """Whether `render-cuda` has to take it. None if it has no outputs."""
        try:
            return form_of(self.flat) if self.flat else None
        except Invalid:
            return None

    @cached_property
    def may_race(self) -> bool:
        """Whether it goes through the hole in the digit rule, so that a race would be no compiler's fault."""
        return self.flat is not None and self.flat.graph.has_axes and may_race(self.flat.homes)

    @cached_property
    def features(self) -> frozenset[str]:
        return features_in(self.source.data, self.dialect) if self.graph is None else features_of(self.graph)

    @property
    def week(self) -> int:
        """The week that brings its last feature. Week 1 as a mode of its own decides for itself."""
        return 1 if self.dialect.is_week_1_mode else week_of(self.features, self.dialect)
