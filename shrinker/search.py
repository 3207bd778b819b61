"""Tries edits of the current program, and moves to each one that is smaller and still fails."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from oracle.program import Program, Statement
from shrinker.asserts import Expectations
from shrinker.edit import FORWARD, Edit, apply
from shrinker.layout import Layout
from shrinker.printing import Style
from shrinker.problem import Problem
from shrinker.size import size_of
from shrinker.snapshot import Snapshot

T = TypeVar("T")
# The ways to change one statement, boldest first.
Pass = Callable[[Snapshot, Statement], Iterable[Edit]]

# An edit that lost the failure gets another try once the program has shrunk to this share of its size.
RETRY_SHARE = 0.6
# A program that stays larger than this needs its bulk, so passes only sample it, and stay linear.
BULKY = 60
MISSES_PER_STRIDE = 4
# A bisection stops here, and leaves the rest to the passes that go one statement at a time.
MOST_QUESTIONS = 48


class _Candidate(NamedTuple):
    program: Program
    text: bytes
    key: Hashable
    origin: int  # Which of several passes it came from.
    is_easy: bool = False  # The next candidate kept the failure too.


class Search:
    def __init__(
        self, problem: Problem, snapshot: Snapshot, style: Style | Layout, expectations: Expectations
    ) -> None:
        self.problem = problem
        self.style = style
        self.expectations = expectations
        self.history: list[Program] = []
        self._lost: dict[Hashable, int] = {}
        self.move_to(snapshot)

    def move_to(self, snapshot: Snapshot) -> None:
        self._look_at(snapshot)
        self.history.append(snapshot.program)

    def _look_at(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._size = size_of(snapshot.program)

    def text(self, program: Program) -> bytes:
        return self.style.text(program, self.snapshot.dialect)

    def try_program(self, program: Program) -> bool:
        """Move to this program if it fails, whatever its size."""
        if not self.problem.fails(self.text(program)):
            return False
        self.move_to(Snapshot(program, self.snapshot.standing))
        return True

    def attempt(self, edits: Iterable[Edit]) -> bool:
        """Make the first of these edits that keeps the failure."""
        return self._attempt(self._candidates(edits)) is not None

    def choose(self, options: Iterable[tuple[Edit, T]]) -> T | None:
        """Make the first of these edits that keeps the failure, and give what came with it."""
        offered: list[T] = []

        def candidates() -> Iterator[_Candidate]:
            for at, (edit, outcome) in enumerate(options):
                offered.append(outcome)
                yield from self._candidates([edit], at)

        made = self._attempt(candidates())
        return None if made is None else offered[made.origin]

    def attempt_one(self, spellings: Iterable[Edit]) -> bool | None:
        """Test only the first edit that the filters admit. None if there is none."""
        first = list(itertools.islice(self._candidates(spellings), 1))
        return self._attempt(iter(first)) is not None if first else None

    def exhaust(self, *passes: Pass) -> None:
        """Apply each pass from the results back to the inputs, so that one success spares a whole cone."""
        self._in_turn([partial(self._edits, edits_of) for edits_of in passes])

    def repeat(self, *passes: Callable[[Snapshot], Iterable[Edit]]) -> None:
        """Apply each of these passes over the whole program for as long as it succeeds."""
        self._in_turn([partial(lambda each, _: each(self.snapshot), each) for each in passes])

    def _in_turn(self, passes: Sequence[Callable[[set[str]], Iterable[Edit]]]) -> None:
        """Each for as long as it succeeds, with a set in which to note the statements that it is done with.

        A batch runs on into the next passes, since most have only an edit or two for a small program.
        """
        first, done = 0, set[str]()
        while True:
            notes = {at: done if at == first else set() for at in range(first, len(passes))}
            made = self._attempt(each for at in notes for each in self._candidates(passes[at](notes[at]), at))
            if made is None:
                return
            first, done = made.origin, notes[made.origin]
            if made.is_easy:
                self._stride(passes[first])

    def _stride(self, edits: Callable[[set[str]], Iterable[Edit]]) -> None:
        """Where edit after edit succeeds, make several on trust, and test all the steps in one batch."""
        length = self.problem.batch_size
        while len(self.snapshot.program) <= BULKY:
            home, steps = self.snapshot, list[_Candidate]()
            while len(steps) < length and (step := next(self._candidates(edits(set())), None)):
                steps.append(step)
                self._look_at(Snapshot(step.program, home.standing))
            self._look_at(home)
            outcomes = self.problem.outcomes([step.text for step in steps])
            for step, fails in zip(steps, outcomes, strict=False):
                if not fails:
                    self._lost[step.key] = len(self.snapshot.program)
                    return
                self.try_program(step.program)
            if len(steps) < length:
                return

    def forget(self) -> None:
        self._lost.clear()

    def edited(self, edit: Edit) -> Program:
        program = apply(self.snapshot, edit)
        if self.snapshot.standing.command in ("run", None):
            return self.expectations.restore(Snapshot(program, self.snapshot.standing))
        return program

    def _edits(self, edits_of: Pass, done: set[str]) -> Iterator[Edit]:
        snapshot = self.snapshot
        is_bulky = len(snapshot.program) > BULKY
        misses = to_skip = 0
        for statement in reversed(snapshot.program):
            if statement.name in done:
                continue
            if is_bulky:
                done.add(statement.name)
            if to_skip:
                to_skip -= 1
                continue
            edits = list(edits_of(snapshot, statement))
            yield from edits
            if is_bulky and edits:
                misses += 1
                to_skip = 2 ** (misses // MISSES_PER_STRIDE) - 1

    def _candidates(self, edits: Iterable[Edit], origin: int = 0) -> Iterator[_Candidate]:
        for edit in edits:
            key = self._key(edit)
            if len(self.snapshot.program) > self._lost.get(key, float("inf")) * RETRY_SHARE:
                continue
            self.problem.check_budget()
            program = self.edited(edit)
            if size_of(program) < self._size:
                text = self.text(program)
                if self.problem.admits(text):
                    yield _Candidate(program, text, key, origin)

    def _key(self, edit: Edit) -> Hashable:
        """The same for one edit in two snapshots, though a fresh slot has another number in each."""
        old = [self.snapshot.statements[name] for name in edit]
        new = [
            s._replace(attrs=s.attrs._replace(slot=None)) for statements in edit.values() for s in statements
        ]
        is_fold = len(old) == 1 and old[0].references and new and new[-1].op != FORWARD
        if is_fold and not any(name in self.snapshot.statements for s in new for name in s.references):
            # A value that could not be written out is not worth another try because its elements changed.
            return (old[0].name, old[0].op, *(s.op for s in new))
        return (*old, *new)

    def _attempt(self, candidates: Iterator[_Candidate]) -> _Candidate | None:
        """The one that was moved to, if any."""
        # Batches grow as misses mount: what follows a success in its batch is wasted.
        length = self.problem.least_batch
        while batch := list(itertools.islice(candidates, length)):
            found = self.problem.first_failing([candidate.text for candidate in batch])
            for candidate in batch[:found]:
                self._lost[candidate.key] = len(self.snapshot.program)
            if found is not None:
                self.move_to(Snapshot(batch[found].program, self.snapshot.standing))
                is_easy = found + 1 < len(batch) and self.problem.is_known_to_fail(batch[found + 1].text)
                return batch[found]._replace(is_easy=is_easy)
            length = min(length + self.problem.least_batch, self.problem.batch_size)
        return None
