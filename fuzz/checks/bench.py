"""Everything that a check needs: the compiler under test, the C compiler, Z3, and scratch space."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from fuzz.checks.case import Case
from fuzz.compilers.compiler import GRADER_SECONDS, Compiler, translate_in_process
from fuzz.compilers.replies import Reply, read_exit, read_lines
from fuzz.native import Toolchain
from fuzz.process import Finished, scratch_dir
from fuzz.prover import Prover, really_unsafe
from fuzz.source import Source
from oracle.commands import Command
from oracle.dialects import get_dialect
from oracle.disputes import disputed_rows
from oracle.ops import LAST_WEEK
from oracle.verdict import judge

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Target:
    """What is being tested. Small and picklable, so that it can go to any worker."""

    dialect_name: str
    week: int
    compiler: Compiler | None = None  # None is the built-in one, in process.
    toolchain: Toolchain | None = None  # None if no C is to be built.
    has_strict_build: bool = False
    # It accepts later weeks' programs, so week 1's budgets and bans cannot be demanded of it.
    has_moved_on: bool = False
    takes_many_files: bool = False
    start_seconds: float = 0.0  # How long it took over a trivial file.

    @property
    def search_seconds(self) -> float:
        """How long a call may take before it is suspected of hanging."""
        return max(3.0, 30 * self.start_seconds)


class Bench:
    """Lives as long as its worker, so that Z3's cache does. Cases are made inside `working()`."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.dialect = get_dialect(target.dialect_name, target.week)
        self.prover = Prover()
        self.counts: Counter[str] = Counter()
        self.seconds = GRADER_SECONDS  # For one call of the compiler.
        self.threads = 1
        # The failure in hand shows in unoptimised C: `screen` need not optimise, nor `examine` doubt clang.
        self.screens_quickly = False
        # Kernels that keep state in static arrays are right for the grader, which calls them once.
        self.isolates_rows = False
        self._scratch: Path | None = None
        self._folders = itertools.count()

    @contextmanager
    def working(self) -> Iterator["Bench"]:
        with ExitStack() as stack:
            self._enter_scratch = partial(stack.enter_context, scratch_dir())
            try:
                yield self
            finally:
                self._scratch = None

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        before, self.seconds = self.seconds, seconds
        try:
            yield
        finally:
            self.seconds = before

    @contextmanager
    def screening(self, *, quickly: bool) -> Iterator[None]:
        before, self.screens_quickly = self.screens_quickly, quickly
        try:
            yield
        finally:
            self.screens_quickly = before

    def case(self, source: Source) -> Case:
        if not source.files:
            return Case(source, self.dialect)
        self._scratch = self._scratch or self._enter_scratch()
        return Case(source, self.dialect, source.write(self._scratch / str(next(self._folders))).parent)

    def each(self, function: Callable[[T], U], items: Sequence[T]) -> list[U]:
        """For functions that mostly wait for the compiler."""
        if self.threads < 2 or len(items) < 2:
            return [function(item) for item in items]
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(function, items))

    def translate(self, command: Command, case: Case) -> Finished:
        if self.target.compiler is None:
            return translate_in_process(command, case)
        self.counts["compiler_calls"] += 1
        return self.target.compiler.call([command], [case.source], self.seconds)

    def verdicts(self, sources: Sequence[Source]) -> list[Reply]:
        """From one call, so more than one source needs a contract that prints verdicts."""
        assert self.target.compiler is not None
        contract = self.dialect.contract
        self.counts["compiler_calls"] += 1
        seconds = self.seconds * (1 + (len(sources) - 1) / 20)
        finished = self.target.compiler.call(contract.verdict_command, sources, seconds)
        return (
            read_lines(finished, contract, len(sources))
            if contract.prints_verdicts
            else [read_exit(finished)]
        )

    def disputed(self, case: Case, command: Command) -> tuple[str, ...]:
        """The rows of the manuals on whose other side a correct compiler could answer differently."""
        is_unsafe = partial(really_unsafe, prover=self.prover)
        data, judgement = case.source.data, case.judgement
        return disputed_rows(data, judgement, self.dialect, command, folder=case.folder, is_unsafe=is_unsafe)

    def may_demand(self, case: Case) -> bool:
        """False if the answer rests on a week 1 budget or ban that this compiler has left behind."""
        later = get_dialect(self.target.dialect_name, LAST_WEEK)
        if not self.target.has_moved_on or later is self.dialect or case.judgement.diagnostic is None:
            return True
        other = judge(case.source.data, later, case.folder)
        return (other.verdict, other.well_formed) == (case.judgement.verdict, case.judgement.well_formed)
