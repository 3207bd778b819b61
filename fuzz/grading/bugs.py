"""From a student's failed tests to distinct bugs, and from those to a corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from corpus import Corpus
from fuzz.checks.harness import Emit, Harness, HarnessTask, Target
from fuzz.findings.explain.explaining import Explain
from fuzz.findings.finding import Finding
from fuzz.findings.grouping import Bug
from fuzz.findings.minimise import Minimise
from fuzz.findings.records import files_of, to_record
from fuzz.findings.triggers import without_conditions
from fuzz.grading.context import SubmissionContext
from fuzz.grading.questions import Question

# For each student. One who fails everything has enough to go on with by then.
_MOST_SHRINKS = 12
# A record's list of failed tests.
TESTS_KEY = "failed_tests"


class FailedQuestion(NamedTuple):
    """A test, and how a student failed it."""

    question: Question
    finding: Finding


@dataclass
class Group:
    """A bug, and the failed tests that are put down to it."""

    bug: Bug
    failed: list[FailedQuestion] = field(default_factory=list)

    @property
    def key(self) -> str:
        """By the shrunk program's features where those tell bugs apart, else by the cause or the symptom."""
        finding, failure = self.bug.finding, self.bug.finding.failure
        if self.bug.is_settled and finding in self.bug.avoidable:
            what = f"{finding.command.name} of {' '.join(sorted(without_conditions(finding.triggers)))}"
        else:
            what = failure.cause or finding.static_rule or f"{finding.command.name} {failure.detail}"
        key = f"{failure.kind}: {what.strip()}"
        return key if finding.blame == "firm" else f"{key} ({finding.blame})"


class Grouping(NamedTuple):
    """A student's failed tests as distinct bugs, as far as they are shrunk."""

    groups: list[Group]
    to_shrink: FailedQuestion | None  # The next, whose shrunk form may explain the others.


def group_failures(failures: Sequence[FailedQuestion], shrunk: Mapping[str, Finding]) -> Grouping:
    """Depends on its arguments alone, so an interruption changes nothing."""
    groups: list[Group] = []
    unexplained: list[FailedQuestion] = []
    shrinks = 0
    # Small programs shrink soonest, and have the fewest features that another bug could hide behind.
    for failed in sorted(failures, key=lambda failed: failed.finding.statements):
        alike = [group for group in groups if group.failed[0].finding.blame == failed.finding.blame]
        group = next((group for group in alike if group.bug.matches_unshrunk(failed.finding)), None)
        small = shrunk.get(failed.question.key)
        if group is None and small is not None:
            shrinks += 1
            group = next((group for group in alike if group.bug.matches_shrunk(small)), None)
            if group is not None:
                group.bug.variants.append(small)
            else:
                groups.append(group := Group(Bug(small, small.id, is_settled=True)))
        (unexplained if group is None else group.failed).append(failed)
    for failed in unexplained:
        group = next((group for group in groups if _may_hold(group, failed.finding)), None)
        if group is None:
            groups.append(group := Group(Bug(failed.finding, failed.finding.id)))
        group.failed.append(failed)
    return Grouping(_merged(groups), unexplained[0] if unexplained and shrinks < _MOST_SHRINKS else None)


def _may_hold(group: Group, finding: Finding) -> bool:
    """Until it is shrunk, a failure goes with the first that has its cause or its symptom."""
    first = group.failed[0].finding
    is_alike = len({(each.failure.signature, each.failure.cause) for each in (first, finding)}) == 1
    return first.blame == finding.blame and (is_alike or group.bug.matches_unshrunk(finding))


def _merged(groups: list[Group]) -> list[Group]:
    """No two share a key, nor an id in the corpus."""
    kept: list[Group] = []
    for group in groups:
        twin = next((other for other in kept if other.key == group.key or other.bug.id == group.bug.id), None)
        if twin is None:
            kept.append(group)
        else:
            twin.failed += group.failed
    for group in kept:
        group.failed.sort(key=lambda failed: failed.question.name)
    return sorted(kept, key=lambda group: (-len(group.failed), group.key))


@dataclass(frozen=True)
class Shrink(HarnessTask[Finding | None]):
    """The task of shrinking a failed test, and explaining it.

    It is bounded by calls and never by the clock, so that it ends the same way on any machine.
    """

    context: SubmissionContext
    failed: FailedQuestion
    skipped: frozenset[str]  # Ops that the suite leaves out, and that shrinking must not bring in.

    def work(self, harness: Harness, emit: Emit) -> Finding | None:
        finding, skipped = self.failed.finding, self.skipped - self.failed.finding.triggers
        with self.context.harness(harness, emit, includes_disputed=True, skipped=skipped) as own:
            small = Minimise(own.target, finding).work(own, lambda _: emit(None))
            return Explain(own.target, small).work(own, lambda _: emit(None))
        return None


def save_findings(corpus: Corpus, groups: Sequence[Group], target: Target, seed: int) -> None:
    """Adds these bugs to the corpus. A shrunk one takes the place of the tests that were saved for it."""
    corpus.ensure_writable()
    saved = {entry.record.id: entry.record for entry in corpus.entries()[0]}
    for group in groups:
        finding, tests = group.bug.finding, [failed.question.name for failed in group.failed]
        record = replace(to_record(finding, target, seed, len(tests)), extra={TESTS_KEY: tests})
        unshrunk = ({failed.finding.id for failed in group.failed} & saved.keys()) - {record.id}
        if unshrunk or saved.get(record.id) != record:
            entry = corpus.save(record, finding.source.data, files_of(finding))
            for id in sorted(unshrunk):
                entry = corpus.retire(id, record.id)
            corpus.add_sightings(record.id, len(tests) - entry.record.sightings)
