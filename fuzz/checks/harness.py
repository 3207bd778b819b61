"""What a check needs besides its cases: what is being tested, how hard to look, and the tools for it."""

import itertools
import math
import sys
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from fuzz.checks.case import Case, Judge
from fuzz.checks.command_judge import CommandJudge
from fuzz.checks.detours import detoured
from fuzz.checks.fairness import Demands
from fuzz.checks.judges import OracleJudge
from fuzz.compilers.compiler import GRADER_SECONDS, Compiler, ProcessCompiler
from fuzz.compilers.in_process import BuiltInCompiler
from fuzz.compilers.reach import Probe, Reach
from fuzz.compilers.replies import Reply
from fuzz.compilers.warm import Sessions
from fuzz.native import Toolchain
from fuzz.native.parallel import Gpu
from fuzz.process import Finished, scratch_dir
from fuzz.prover import Prover
from fuzz.source import Source
from fuzz.surface.language import Language
from fuzz.workers import WorkerContext
from oracle.dialect import Dialect
from oracle.dialects import get_dialect

T = TypeVar("T")
U = TypeVar("U")
# Hands something to whoever submitted a task, before the task is over.
Emit = Callable[[Any], None]
# In screening, a longer program's simplified form is compared on samples alone.
PROVED_BYTES = 2000


@dataclass(frozen=True)
class Mode:
    """How hard to look. `Target.final` and `Target.search` give the two that the others are made from."""

    seconds: float  # For one call of the compiler.
    # The grader's way: each kernel is built alone and run on the file's own data, and a failure is diagnosed.
    as_grader: bool
    checks: tuple[str, ...] | None = None  # Which of a command's checks to make. None is all of them.
    is_optimised: bool = True  # An unoptimised build takes a quarter of the time.
    doubts_optimiser: bool = True  # Whether a final failure may be put down to the C compiler.
    most_z3_bytes: float = math.inf  # A longer program's simplified form is compared on samples alone.
    most_packed: int = 1  # How many programs may share a file.
    most_built: int = sys.maxsize  # How many files may share a build, whose end their results wait for.
    shares_calls: bool = False  # Whether files may share a call, where the compiler takes several.
    stops_at_limit: bool = False  # After a time-out or a flood, more calls would mostly cost time.
    is_warm: bool = False  # Whether a Python compiler may be forked, and not started, for each call.
    threads: int = 1

    @property
    def packs(self) -> bool:
        return self.most_packed > 1

    def map(self, function: Callable[[T], U], items: Sequence[T]) -> Iterator[U]:
        """For functions that mostly wait for the compiler. With one thread, each runs when asked for."""
        if self.threads < 2 or len(items) < 2:
            return map(function, items)
        with ThreadPoolExecutor(self.threads) as pool:
            return pool.map(function, items)


@dataclass(frozen=True)
class Target:
    """What is being tested, and what may be demanded of it. The doctor makes it, and each task carries it."""

    dialect_name: str
    week: int
    demands: Demands
    compiler: Compiler = field(default_factory=BuiltInCompiler)
    toolchain: Toolchain | None = None  # None if no C is to be built.
    gpu: Gpu | None = None  # Under --gpu.
    is_week_detected: bool = False  # The doctor found it, and the user named none.
    takes_many_files: bool = False
    start_seconds: float = 0.0  # How long the compiler took over a trivial file.
    seconds: float = GRADER_SECONDS
    reference: Compiler | None = None  # A second compiler to try each finding on.
    judge: "Target | None" = None  # The command that gives the right verdicts in place of our oracle.
    language: Language | None = None  # What has been learnt of that judge's language.
    flags: tuple[str, ...] = ()  # The user's, less --compiler, that a command needs to repeat a finding.
    detours: frozenset[str] = frozenset()  # Every case is rewritten by these, to get round known bugs.

    @property
    def dialect(self) -> Dialect:
        return get_dialect(self.dialect_name, self.week)

    @property
    def has_strict_build(self) -> bool:
        return self.toolchain is not None and self.toolchain.has_strict_build

    def final(self, **changes: Any) -> Mode:
        """The mode whose failures count."""
        return replace(Mode(self.seconds, as_grader=True), **changes)

    def search(self, **changes: Any) -> Mode:
        """The mode whose failures have yet to be confirmed. It suspects a hang long before the grader."""
        return replace(Mode(min(self.seconds, max(3.0, 30 * self.start_seconds)), as_grader=False), **changes)

    def screening(self, **changes: Any) -> Mode:
        """The search with all its short cuts, for many programs that will mostly pass."""
        cuts = self.search(most_packed=sys.maxsize, shares_calls=True, stops_at_limit=True, is_warm=True)
        return replace(replace(cuts, most_z3_bytes=PROVED_BYTES), **changes)

    def repeating(self, **changes: Any) -> Mode:
        """For a program that has failed before: the grader's time limit, with the search's cheaper builds."""
        return self.final(as_grader=False, **changes)

    def in_haste(self) -> "Target":
        return replace(self, toolchain=self.toolchain and replace(self.toolchain, is_hasty=True))

    def demanding(self, **changes: Any) -> "Target":
        return replace(self, demands=replace(self.demands, **changes))


class SlowCall(NamedTuple):
    """A call that finished, but took over half of the grader's limit."""

    seconds: float
    command: str
    source: Source


def slowest(*calls: SlowCall | None) -> SlowCall | None:
    return max(filter(None, calls), key=lambda call: call.seconds, default=None)


class Harness(ExitStack):
    """Makes cases and calls the compiler, counting what it does. Leaving its `with` ends Z3 and scratch."""

    def __init__(
        self, target: Target, prover: Prover | None = None, sessions: Sessions | None = None
    ) -> None:
        super().__init__()
        self.target, self.dialect = target, target.dialect
        self.prover = prover or self.enter_context(Prover())
        self._sessions = sessions or self.enter_context(Sessions())
        self.command_judge = (
            CommandJudge(self._ask_judge, target.judge.takes_many_files) if target.judge else None
        )
        self.judge: Judge = self.command_judge or OracleJudge(self.prover)
        self.counts: Counter[str] = Counter()
        self.genuine: set[str] = set()  # The signatures that were seen while the compiler was in order.
        self.slowest: SlowCall | None = None
        self.reach = Reach()
        self._folder_numbers = itertools.count()

    @cached_property
    def _scratch(self) -> Path:
        return self.enter_context(scratch_dir())

    def case(self, source: Source, judge: Judge | None = None) -> Case:
        source = detoured(source, self.target.detours)
        path = source.write(self._scratch / str(next(self._folder_numbers))) if source.files else None
        return Case(source, self.dialect, judge or self.judge, path and path.parent)

    def with_target(self, target: Target) -> "Harness":
        """A harness for another compiler or week, which shares this one's Z3 and ends with it."""
        return self.enter_context(Harness(target, self.prover, self._sessions))

    @cached_property
    def _of_judge(self) -> "Harness":
        assert self.target.judge is not None
        return self.with_target(self.target.judge)

    def _ask_judge(self, cases: Sequence[Case], is_warm: bool) -> list[Reply]:
        own = self._of_judge
        with self.timing("the judge"):
            return own.verdicts(
                cases,
                own.target.search(is_warm=True) if len(cases) > 1 else own.target.final(is_warm=is_warm),
            )

    def look_past(self, passed: frozenset[Probe]) -> None:
        """From now on warm calls note what they reach. These need not be told again, which saves time."""
        self._sessions.skip(passed)

    def is_warm(self, words: Sequence[str], mode: Mode) -> bool:
        """Whether a call that starts with these words costs only a fork."""
        compiler = self.target.compiler
        return mode.is_warm and type(compiler) is ProcessCompiler and self._sessions.serves(compiler, words)

    def _for_a_call(self, mode: Mode) -> Compiler:
        """The compiler for one call, which may add to `reach`."""
        self.counts["compiler_calls"] += 1
        compiler = self.target.compiler
        if mode.is_warm and type(compiler) is ProcessCompiler:
            return self._sessions.warmed(compiler, self.reach)
        return compiler

    def verdicts(self, cases: Sequence[Case], mode: Mode) -> list[Reply]:
        seconds = mode.seconds * (1 + math.sqrt(len(cases) - 1) / 2)
        with self.timing("run"):
            replies = self._for_a_call(mode).verdicts(self.dialect.contract, cases, seconds)
        if len(cases) == 1:
            self._note_time("run", cases[0], replies[0].finished, mode)
        return replies

    def translate(self, command: str, case: Case, mode: Mode) -> Finished:
        with self.timing("compiler"):
            finished = self._for_a_call(mode).translate(command, case, mode.seconds)
        self._note_time(command, case, finished, mode)
        return finished

    def _note_time(self, command: str, case: Case, finished: Finished, mode: Mode) -> None:
        """A pack is many tests long, and a call with more time than the grader gives may hold a build."""
        is_one_test = not mode.packs and mode.seconds <= self.target.seconds and finished.exceeded is None
        if is_one_test and finished.seconds > self.target.seconds / 2:
            self.slowest = slowest(self.slowest, SlowCall(finished.seconds, command, case.source))

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.counts[f"microseconds_{stage}"] += round((time.monotonic() - started) * 1e6)


@dataclass(frozen=True)
class Done(Generic[T]):
    """The result of a `HarnessTask`, with what its harness counted."""

    result: T
    counts: Counter[str]
    slowest: SlowCall | None = None


@dataclass(frozen=True)
class HarnessTask(ABC, Generic[T]):
    """A task for a worker that needs a harness. Z3 and its cache last from one task to the next."""

    target: Target

    @abstractmethod
    def work(self, harness: Harness, emit: Emit) -> T: ...

    def run(self, context: WorkerContext) -> Done[T]:
        with Harness(self.target, context.keep(Prover), context.keep(Sessions)) as harness:
            result = self.work(harness, context.emit)
        harness.counts.update({f"z3_{name}": amount for name, amount in harness.prover.take_stats().items()})
        return Done(result, harness.counts, harness.slowest)
