"""Runs a saved finding again."""

import math
import typing
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from corpus import ORIGINAL_FILE, PASSING_FILE, Corpus, Entry, Record
from corpus.explanation import Explanation
from fuzz.checks.commands import COMMANDS, RENDER, RUN, named_by_header
from fuzz.checks.cross_check import DISAGREEMENT
from fuzz.checks.failure import KINDS, Failure
from fuzz.checks.fairness import later_week, other_dialect, rests_on_week_1_rules
from fuzz.checks.harness import Emit, Harness, HarnessTask, Target
from fuzz.checks.judges import saved_verdict
from fuzz.checks.outcome import REASONS, Failed, NotJudged, Outcome, Passed, failures_in, worst
from fuzz.findings.finding import Finding, UnconfirmedFailure, describe
from fuzz.findings.records import saved_variants, source_of
from fuzz.findings.repeating import check_again
from fuzz.findings.translating import TRANSLATED
from fuzz.findings.triggers import triggers_of

# A finding that fails in any of these is not fixed.
_TRIES = 3
_TRIES_IF_FLAKY = 10
# A flaky finding is fixed once it has passed so often that the bug would have shown, but for this chance.
_CHANCE_OF_MISSING = 0.01
# One that was seen a single time has no rate, and is taken to have this one.
_LOWEST_RATE = 0.02
# These disagreements compare a program with what the generator knew of it, which its file does not hold.
_NOT_IN_THE_FILE = ("model", "prediction", "stage", "lean")
# What a record says of its failure, under the failure's own names.
_TOLD = ("kind", "signature", "summary", "expected", "actual", "notes", "stderr")


class Replayed(NamedTuple):
    """What became of a saved finding."""

    entry: Entry
    outcome: Outcome
    finding: Finding | None = None  # How its reproducer fails now.
    detail: str = ""

    @property
    def state(self) -> typing.Literal["fixed", "still failing", "flaky", "skipped"]:
        """The word that `--json` gives."""
        if not isinstance(self.outcome, Failed):
            return "fixed" if isinstance(self.outcome, Passed) else "skipped"
        return (
            "flaky"
            if self.finding and self.finding.repeats_failed < self.finding.repeats
            else "still failing"
        )

    @property
    def record(self) -> Record:
        """The saved one, telling how the compiler fails now."""
        if self.finding is None:
            return replace(self.entry.record, summary=self.detail, notes=(), stderr="")
        now = self.finding.failure
        told = {name: getattr(now, name) for name in _TOLD}
        shown = vars(self.finding.explanation or Explanation(rule=self.finding.rule))
        return replace(self.entry.record, **told, **shown, blame=self.finding.blame)


def not_replayed(entry: Entry, why_not: NotJudged) -> Replayed:
    return Replayed(entry, why_not, detail=str(why_not))


def note_replays(corpus: Corpus, replays: Iterable[Replayed], compiler: str | None) -> None:
    judged = (each for each in replays if not isinstance(each.outcome, NotJudged))
    corpus.note_checks({each.entry.record.id: isinstance(each.outcome, Passed) for each in judged}, compiler)


def misfit(record: Record, target: Target) -> NotJudged | None:
    """Why a finding does not concern this target, going by its record alone."""
    if record.dialect != target.dialect_name:
        return other_dialect(record.dialect)
    # A missing op can be all that keeps a compiler in an earlier week.
    if record.week > target.week and record.kind != "missing-op":
        return later_week(record.week)
    if target.judge is not None and record.judged_as is None:
        return NotJudged("not_asked", "its right answer is our oracle's, and not that of --judge")
    if record.judged_as not in (None, *target.dialect.contract.words):
        return NotJudged("unsupported", f"this uirfuzz knows no verdict {record.judged_as}")
    if record.command not in COMMANDS or record.kind not in KINDS:
        return NotJudged("unsupported", f"this uirfuzz knows no {record.kind} of {record.command}")
    return None


def model_of(entry: Entry) -> Failure:
    """The saved failure, as far as running it again needs."""
    record = entry.record
    check, _, detail = record.signature.partition(f"/{record.kind}/")
    known = ("oracles", *COMMANDS[record.command].checks)
    return Failure(check if check in known else record.command, record.kind, detail, "", evidence=entry.files)


@dataclass(frozen=True)
class Replay(HarnessTask[Replayed]):
    """The task of replaying one finding. It emits each variant that fails while the reproducer passes.

    It `is_own` if it was found on this compiler, which should then have all that it needs.
    Unless it `is_patient`, it does not make the hundreds of calls that could show a rare crash to be gone.
    """

    entry: Entry
    is_own: bool = True
    is_patient: bool = True

    def work(self, harness: Harness, emit: Emit) -> Replayed:
        replayed = self._replay(harness, emit)
        reason = replayed.outcome.reason if isinstance(replayed.outcome, NotJudged) else None
        if reason == "later_week" and self.is_own and self.target.is_week_detected:
            detail = f"{replayed.outcome}, and the compiler no longer gets past week {self.target.week}"
            return not_replayed(self.entry, NotJudged("unwritten", detail))
        if reason == "unwritten" and not self.is_own:
            return not_replayed(self.entry, NotJudged("not_asked", replayed.detail))
        return replayed

    def _replay(self, harness: Harness, emit: Emit) -> Replayed:
        entry, record, target = self.entry, self.entry.record, harness.target
        if why_not := misfit(record, target) or self._needs_week_1_mode(harness):
            return not_replayed(entry, why_not)
        # What the doctor found wrong on a trivial file is just what a saved finding may be about.
        target = target.demanding(broken=frozenset(), includes_disputed=TRANSLATED not in record.extra)
        if record.kind == "missing-op":
            asked = (*target.demands.asked, *[record.command] * (record.week > target.week))
            target = replace(target, week=max(target.week, record.week)).demanding(refused={}, asked=asked)
        harness.target, harness.dialect = target, target.dialect
        replayed = self._reproducer(harness)
        return self._variants(harness, emit) or replayed if isinstance(replayed.outcome, Passed) else replayed

    def _needs_week_1_mode(self, harness: Harness) -> NotJudged | None:
        """A finding about week 1's budgets or bans is another test altogether in a later week."""
        own = replace(harness.target, week=self.entry.record.week)
        if harness.dialect.is_week_1_mode or not own.dialect.is_week_1_mode or self.entry.record.judged_as:
            return None
        case = harness.with_target(own).case(source_of(self.entry))
        return NotJudged("week_1_rules") if rests_on_week_1_rules(case) else None

    def _reproducer(self, harness: Harness) -> Replayed:
        entry, record, model = self.entry, self.entry.record, model_of(self.entry)
        saved = record.judged_as and not harness.command_judge and saved_verdict(record.judged_as)
        case, mode = harness.case(source_of(entry), saved or None), harness.target.final()
        least = _TRIES_IF_FLAKY if record.flaky else _TRIES if self.is_own and self.is_patient else 1
        least = 1 if KINDS[record.kind].is_slow else least
        enough = max(least, _passes_to_be_sure(record))
        calls, failures = 0, list[Failure]()
        while calls < (enough if self.is_patient and not failures else least):
            (outcome,) = check_again(harness, model, [case], mode)
            if isinstance(outcome, NotJudged) and not failures:
                return not_replayed(entry, outcome)
            calls += 1
            # A file can break several rules on the text, each of which is a finding of its own.
            own = [f for f in failures_in(outcome) if f.check != "text" or f.signature == record.signature]
            failures += own[:1]
        if not failures:
            why_not = _why_a_pass_shows_nothing(record, model, calls >= enough)
            detail = f"it passed {calls} times in a row" if record.flaky else ""
            return not_replayed(entry, why_not) if why_not else Replayed(entry, Passed(), detail=detail)
        finding = describe(harness.target, case, failures[0])
        is_as_explained = record.fingerprints and failures[0].summary == record.summary and self.is_own
        if is_as_explained and PASSING_FILE in entry.files:
            evidence = {**finding.failure.evidence, PASSING_FILE: entry.files[PASSING_FILE]}
            finding = replace(finding, failure=replace(finding.failure, evidence=evidence))
        explanation = record.explanation if is_as_explained else None
        finding = replace(finding, source=case.source, explanation=explanation)
        original = replace(
            finding, source=source_of(entry, ORIGINAL_FILE), statements=record.original_statements
        )
        finding = replace(finding, original=original, repeats=calls, repeats_failed=len(failures))
        detail = failures[0].summary if len(failures) == calls else f"failed {len(failures)} of {calls} times"
        finding = finding.shrunk_to_the_end() if record.shrunk else finding
        return Replayed(entry, Failed((failures[0],), case.source), finding, detail)

    def _variants(self, harness: Harness, emit: Emit) -> Replayed | None:
        """That they show the same bug was a guess, so one may outlive the reproducer. None if none does."""
        outcomes: dict[str, Outcome] = {}
        for name, source in saved_variants(self.entry).items():
            case, command = harness.case(source), named_by_header(source.data)
            # An invalid program has no header, and may have been saved for `render`'s taking it.
            commands = [RUN, RENDER] if command is RUN and case.graph is None else [command]
            mode = harness.target.final(checks=("render", "threads", "strict") if command is RENDER else None)
            outcomes[name] = worst(
                each.outcome(harness, case, mode)
                for each in commands
                if set(case.disputed_rows(each.answer)) <= set(self.entry.record.disputed_rows)
            )
            for failure in failures_in(outcomes[name])[:1]:
                emit(UnconfirmedFailure(failure, source, triggers_of(source, case.dialect)))
        outcome = worst([Passed(), *outcomes.values()])
        if isinstance(outcome, Failed):
            story = f": {outcome.failures[0].summary}"
        elif isinstance(outcome, NotJudged) and not REASONS[outcome.reason].is_on_purpose:
            story = f", which was not judged: {outcome}"
        else:
            return None
        name = next(name for name in outcomes if outcomes[name] is outcome)
        return Replayed(self.entry, outcome, detail=f"the reproducer passes, but not {name} beside it{story}")


def _passes_to_be_sure(record: Record) -> int:
    if not record.flaky:
        return 1
    # The failure that made it a finding is left out of the rate, since it would have been there at any rate.
    rate = max(_LOWEST_RATE, (record.repeats_failed - 1) / record.repeats)
    return math.ceil(math.log(_CHANCE_OF_MISSING) / math.log(1 - rate))


def _why_a_pass_shows_nothing(record: Record, model: Failure, has_passed_enough: bool) -> NotJudged | None:
    if record.kind == DISAGREEMENT and (model.detail in _NOT_IN_THE_FILE or record.repeats_failed < 2):
        detail = f"it rests on more than its file holds; run the campaign again with --seed {record.seed}"
        return NotJudged("unrepeatable", detail)
    if not has_passed_enough:
        return NotJudged("unrepeatable", "it is flaky, and only `fuzz replay` runs it often enough to tell")
    return None
