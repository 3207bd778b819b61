"""Puts experiments to the compiler, and remembers how each came out."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from fuzz.checks.case import Case
from fuzz.checks.command import Command
from fuzz.checks.commands import RUN
from fuzz.checks.detours import detoured
from fuzz.checks.failure import KINDS, Failure, shown_stderr
from fuzz.checks.harness import Harness
from fuzz.checks.outcome import NotJudged, Outcome, Passed, failures_in
from fuzz.compilers.compiler import ProcessCompiler
from fuzz.compilers.tracing import Trace, TracedCompiler
from fuzz.findings.finding import Finding
from fuzz.source import Source
from oracle.program import Program

# A count, and not a time, so that a finding is explained alike on any machine.
_MOST_STARTS = 80
# Tracing so many programs takes about as long as starting one more server.
_WORTH_A_SERVER = 5


class Experiment(NamedTuple):
    """One program that was put to one command."""

    case: Case
    command: Command
    outcome: Outcome
    trace: Trace | None = None

    @property
    def passes(self) -> bool:
        return isinstance(self.outcome, Passed)

    @property
    def failure(self) -> Failure | None:
        return next(iter(failures_in(self.outcome)), None)


class Lab:
    """Experiments on one finding. Each goes through its command, so one that is unfair is not judged.

    `original` is the finding's own program, run as the experiments are.
    """

    def __init__(self, harness: Harness, finding: Finding, threads: int = 1) -> None:
        self.finding, self.command, self.dialect = finding, finding.command, harness.dialect
        self.done: dict[tuple[str, bytes], Experiment] = {}
        self.spellings: dict[bytes, bytes] = {}  # The odd lines that the failure needs, by their plain form.
        self.tied: list[Experiment] = []  # These fail in another way, and were shown to be the same bug.
        self._starts = 0
        target = harness.target.demanding(includes_disputed=bool(finding.disputed_rows))
        self.cold = self._harness = harness.with_target(target)
        self._tracer = None
        if isinstance(target.compiler, ProcessCompiler):
            self._tracer = TracedCompiler(**vars(target.compiler))
            harness.callback(self._tracer.close)
            self._harness = harness.with_target(replace(target, compiler=self._tracer))
        self._mode = target.repeating(is_optimised=False, threads=threads)
        self.original = self._reproduce()
        if self._tracer and not (self.original.trace and self.fails_alike(self.original)):
            # It is not Python, or a wrapper has a hand in the answer.
            was_traced, self._tracer, self._harness = self.original.trace, None, self.cold
            self.original = self._reproduce() if was_traced else self.original

    def _reproduce(self) -> Experiment:
        for is_optimised in (False, True) if KINDS[self.finding.failure.kind].shows_in_a_build else (False,):
            self.done.clear()
            self._mode = replace(self._mode, is_optimised=is_optimised)
            if self.fails_alike(original := self.run([self.finding.source.data])[0]):
                break
        return original

    @property
    def is_traced(self) -> bool:
        return self._tracer is not None

    @property
    def is_optimised(self) -> bool:
        """Whether it takes an optimised build to show the failure."""
        return self._mode.is_optimised

    @property
    def prefers_batches(self) -> bool:
        """Whether many experiments at once cost little more than one."""
        return self.is_traced or KINDS[self.finding.failure.kind].shows_in_a_build

    def text(self, program: Program) -> bytes:
        lines = self._detoured(self.dialect.format(program).encode()).split(b"\n")
        return b"\n".join(self.spellings.get(line, line) for line in lines)

    def _detoured(self, text: bytes) -> bytes:
        return detoured(Source(text), self.cold.target.detours).data

    def case(self, data: bytes) -> Case:
        return self.cold.case(Source(data, self.finding.source.files).without_unnamed_files())

    def rule_broken(self, case: Case, command: Command | None = None) -> str | None:
        """The one that the command should refuse the case for. Only `run` evaluates, or wants an assert."""
        return case.judgement.rule if (command or self.command) is RUN or case.graph is None else None

    def is_mended(self, experiment: Experiment) -> bool:
        """Whether it passes, and not just because the change has broken a rule, for which it is refused."""
        own = self.rule_broken(self.original.case)
        return experiment.passes and self.rule_broken(experiment.case, experiment.command) in (None, own)

    def fails_alike(self, experiment: Experiment) -> bool:
        return any(
            each.signature == self.finding.failure.signature for each in failures_in(experiment.outcome)
        )

    def run(self, texts: Sequence[bytes], command: Command | None = None) -> list[Experiment]:
        command, texts = command or self.command, [*map(self._detoured, texts)]
        new = [self.case(text) for text in dict.fromkeys(texts) if (command.name, text) not in self.done]
        self.cold.judge.prepare(new)
        fair = [case for case in new if command.why_not(self.cold.target, case) is None]
        words = self.dialect.contract.verdict_command if command is RUN else (command.name,)
        runs = self._tracer.runs if self._tracer else {}
        self._trace(words, [case.source for case in fair if (words, case.source.data) not in runs])
        affordable = [case for case in fair if (words, case.source.data) in runs or self.may_start()]
        mode = replace(self._mode, checks=command.cheapest_checks(self.finding.failure))
        outcomes = dict(zip(affordable, command.outcomes(self._harness, affordable, mode), strict=True))
        for case in new:
            traced, outcome = runs.get((words, case.source.data)), outcomes.get(case, NotJudged("unfinished"))
            self.done[command.name, case.source.data] = Experiment(
                case, command, outcome, traced and traced[1]
            )
        return [self.done[command.name, text] for text in texts]

    def _trace(self, words: Sequence[str], sources: Sequence[Source]) -> None:
        tracer, mode = self._tracer, self._mode
        count = min(mode.threads, math.ceil(len(sources) / _WORTH_A_SERVER))
        if tracer is not None:
            list(mode.map(lambda at: tracer.trace(words, sources[at::count], mode.seconds, at), range(count)))

    def prepare(self, texts: Iterable[bytes], command: Command | None = None) -> None:
        """Says which experiments may be asked for one by one, in case it is cheaper to make them now."""
        if self.prefers_batches:
            self.run([*texts], command)

    def output(self, case: Case) -> bytes:
        """What the command prints for a case."""
        return self._harness.translate(self.command.name, case, self._mode).stdout

    def stderr(self, text: bytes) -> str:
        """What `run` has to say of a program."""
        return shown_stderr(self._harness.verdicts([self.case(text)], self._mode)[0].finished)

    def may_start(self) -> bool:
        """Takes one start of the compiler from the budget."""
        self._starts += 1
        return self._starts <= _MOST_STARTS

    def passes_afresh(self, experiment: Experiment) -> bool:
        """Whether it passes without our short cuts too."""
        mode = self.cold.target.repeating(checks=(self.finding.failure.check,))
        is_plain = not self.is_traced and not self.command.builds_kernels
        return is_plain or isinstance(self.command.outcome(self.cold, experiment.case, mode), Passed)
