"""Decides which failures are worth confirming and shrinking, and keeps the corpus up to date.

offer -> (Confirm) -> confirmed: saved -> (Minimise) -> shrunk: saved again, or merged into a known bug
"""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from corpus import Corpus, Entry
from fuzz.campaign.not_judged import NotJudgedPrograms
from fuzz.campaign.settings import Settings
from fuzz.checks.outcome import NotJudged
from fuzz.findings.confirm import Confirm
from fuzz.findings.finding import Finding, UnconfirmedFailure
from fuzz.findings.grouping import Bug
from fuzz.findings.minimise import Minimise
from fuzz.findings.records import files_of, saved_variants, to_record

# Of the failures that wait for one job, only so many may get a job of their own afterwards.
_MOST_WAITING = 6
# In place of a signature, so that no failure of a new bug waits for a second look.
_SECOND_LOOK = "second look"
_LOOK_SPACING = 3


class TriageJob(NamedTuple):
    """A confirmation or a shrink that is under way."""

    signature: str  # Of the failure that started it.
    seen: UnconfirmedFailure | None = None  # That failure, until it is confirmed.
    presumed: Bug | None = None  # For a second look: the bug that it is probably a repeat of.
    bug: Bug | None = None  # As saved, once it is confirmed.


class Triage:
    """Runs one job at a time for each signature, since its outcome usually explains the failures that waited.

    Each failure that is offered is counted once: as "failed", or under the reason why it was not judged.
    """

    def __init__(
        self, settings: Settings, corpus: Corpus, counts: Counter[str], announce: Callable[[Bug], None]
    ) -> None:
        self.bugs: list[Bug] = []
        self.takes_second_looks = True
        # The coordinator runs these, and reports back.
        self.to_confirm: deque[tuple[Confirm, TriageJob]] = deque()
        self.to_shrink: deque[tuple[Minimise, TriageJob]] = deque()
        self._settings, self._corpus, self._counts, self._announce = settings, corpus, counts, announce
        self._not_judged = NotJudgedPrograms(corpus.path)
        # These are by signature.
        self._confirming: dict[str, UnconfirmedFailure] = {}
        self._waiting: dict[str, list[UnconfirmedFailure]] = {}
        self._false_alarms: Counter[str] = Counter()
        self._passed_over: Counter[str] = Counter()

    def uncounted(self, most: int | None = None) -> list[UnconfirmedFailure]:
        """The failures that have no outcome yet, with `most` of those that wait for each job."""
        return [
            *self._confirming.values(),
            *(seen for some in self._waiting.values() for seen in some[:most]),
        ]

    @property
    def to_resume(self) -> list[UnconfirmedFailure]:
        return self.uncounted(_MOST_WAITING)

    def offer(self, seen: UnconfirmedFailure, *, may_confirm: bool = True) -> None:
        signature = seen.failure.signature
        known = next((bug for bug in self.bugs if bug.explains(seen)), None)
        if known is not None:
            self._count_sighting(known)
            self._look_again(known, seen)
        elif may_confirm and signature in self._waiting:
            waiting = self._waiting[signature]
            # The later ones will never be run again, so they need not hold on to the files that came with
            # them.
            waiting.append(seen._replace(earlier=()) if len(waiting) >= _MOST_WAITING else seen)
        elif not may_confirm or self._should_back_off(signature):
            self._count_not_judged(seen, NotJudged("unexamined"))
        else:
            self._confirming[signature] = seen
            self._start(TriageJob(signature, seen))

    def _count_sighting(self, bug: Bug) -> None:
        bug.sightings += 1
        self._counts["failed"] += 1

    def _count_not_judged(self, seen: UnconfirmedFailure, why: NotJudged) -> None:
        self._counts[why.reason] += 1
        self._counts["saved_not_judged"] += self._not_judged.save(seen, why)

    def _look_again(self, known: Bug, seen: UnconfirmedFailure) -> None:
        """Another bug may hide behind the same triggers. Look ever more rarely, and only when idle."""
        is_due = known.sightings >= known.next_look and not seen.failure.cause
        if is_due and self.takes_second_looks and not self._waiting:
            known.next_look = _LOOK_SPACING * known.sightings
            self._start(TriageJob(_SECOND_LOOK, seen, presumed=known))

    def _start(self, job: TriageJob) -> None:
        assert job.seen is not None
        self._waiting[job.signature] = []
        self.to_confirm.append((Confirm(self._settings.target, job.seen, self._settings.stress), job))

    def _should_back_off(self, signature: str) -> bool:
        """After three failures that did not confirm, only every second is tried, then every fourth..."""
        self._passed_over[signature] += 1
        if self._passed_over[signature] < 2 ** min(8, self._false_alarms[signature] // 3):
            return True
        self._passed_over[signature] = 0
        return False

    def relax_back_off(self) -> None:
        """Halve the counts of false alarms, so that occasional ones never switch confirming off."""
        self._false_alarms = Counter({name: count // 2 for name, count in self._false_alarms.items()})

    def confirmed(self, job: TriageJob, result: Finding | NotJudged) -> Bug | None:
        """Gives the bug if it is new. It is saved before it is shrunk."""
        # A second look's failure was counted when it was offered.
        uncounted = self._confirming.pop(job.signature, None)
        job = job._replace(seen=None)
        if isinstance(result, NotJudged):
            if uncounted is not None:
                self._count_not_judged(uncounted, result)
            self._false_alarms[job.signature] += 1
            self._release(job)
            return None
        known = next((bug for bug in self.bugs if bug.explains(result)), None)
        if known is None:
            self._counts["failed"] += uncounted is not None
            bug = self._add(result)
            self._shrink(result, job._replace(bug=bug))
            return bug
        if job.presumed is not None and not result.cause:
            variants = known.findings
            self._shrink(result, job, (*(v.triggers for v in variants), *map(known.trigger_in, variants)))
            return None
        if uncounted is not None:
            self._count_sighting(known)
        self._release(job)
        return None

    def _shrink(self, finding: Finding, job: TriageJob, familiar: tuple[frozenset[str], ...] = ()) -> None:
        self._waiting.setdefault(job.signature, [])
        self.to_shrink.append((Minimise(self._settings.target, finding, familiar=familiar), job))

    def _add(self, finding: Finding) -> Bug:
        bug = Bug(finding, finding.id)
        self._save(bug, sightings=1)
        self.bugs.append(bug)
        return bug

    def take_from_doctor(self, finding: Finding) -> None:
        """Its program is as small as can be, so it is settled at once, unless its rate has yet to be
        measured.
        """
        self._counts["failed"] += 1
        self._take(self._add(replace(finding, is_minimal=not finding.is_by_chance)), finding.is_by_chance)

    def adopt(self, entry: Entry, finding: Finding) -> None:
        """A finding of an earlier campaign that still fails."""
        record, variants = entry.record, [*saved_variants(entry).values()]
        self._counts["failed"] += 1
        if all(bug.id != record.id for bug in self.bugs):
            sightings = record.sightings
            self.bugs.append(Bug(finding, record.id, False, sightings, sightings, earlier_variants=variants))
            self._take(
                self.bugs[-1], not record.shrunk and not record.repeats and "timeout" not in record.kind
            )

    def _take(self, bug: Bug, needs_shrinking: bool) -> None:
        if needs_shrinking:
            self._shrink(bug.finding, TriageJob(bug.finding.failure.signature, bug=bug))
        else:
            bug.is_settled = True
            self._announce(bug)

    def improved(self, job: TriageJob, finding: Finding) -> None:
        if job.bug is not None:
            job.bug.finding = finding

    def shrunk(self, job: TriageJob, finding: Finding) -> Bug:
        """Gives the bug that the finding turned out to be."""
        own, settled = job.bug, [bug for bug in self.bugs if bug.is_settled]
        # A second look stops early while the program still has a known bug's triggers.
        is_cut_short = own is None and not finding.is_minimal
        bug = next((bug for bug in settled if bug.explains(finding)), None) if is_cut_short else None
        if bug is None and (bug := next((bug for bug in settled if bug.is_shown_by(finding)), None)):
            self._merge(bug, own, finding)
        if bug is None:
            if (
                own is None
                and job.presumed is not None
                and job.presumed.sightings > job.presumed.saved_sightings
            ):
                # The second look has shown that this failure was not a sighting of that bug after all.
                job.presumed.sightings -= 1
            bug = own or self._add(finding)
            bug.finding, bug.is_settled = finding, True
            self._save(bug)
            self._announce(bug)
        self._release(job)
        return bug

    def _merge(self, known: Bug, repeat: Bug | None, finding: Finding) -> None:
        if repeat is not None:
            self.bugs.remove(repeat)
            self._corpus.retire(repeat.id, known.id)
            known.sightings += repeat.sightings
            known.saved_sightings += repeat.saved_sightings
        is_covered = any(
            finding.signatures <= variant.signatures and variant.triggers <= finding.triggers
            for variant in known.findings
        )
        if finding.is_small and not is_covered and not finding.is_by_chance:
            known.variants.append(finding)
            self._save(known)

    def _release(self, job: TriageJob) -> None:
        for at, seen in enumerate(self._waiting.pop(job.signature, [])):
            self.offer(seen, may_confirm=at < _MOST_WAITING)

    def _save(self, bug: Bug, sightings: int = 0) -> None:
        """Under the id of its present form. Sightings move over from the id that it had."""
        finding, settings = bug.finding, self._settings
        record = to_record(finding, settings.target, settings.seed, sightings)
        if bug.is_settled and bug.variants:
            record = replace(record, id=bug.id)
        variants = [*bug.earlier_variants, *(variant.source for variant in bug.variants)]
        self._corpus.save(record, finding.source.data, files_of(finding, variants))
        if record.id != bug.id:
            self._corpus.retire(bug.id, record.id)
            bug.id = record.id

    def save_sightings(self) -> None:
        for bug in self.bugs:
            if bug.sightings > bug.saved_sightings:
                self._corpus.add_sightings(bug.id, bug.sightings - bug.saved_sightings)
                bug.saved_sightings = bug.sightings

    def wind_up(self, *, is_for_good: bool) -> None:
        """Keep the best so far of each shrink that was cut short, unless a settled bug explains it.

        The failures that still wait are counted too, but for those that a resumed campaign will confirm.
        """
        for bug in [bug for bug in self.bugs if not bug.is_settled]:
            settled = (other for other in self.bugs if other.is_settled)
            known = next((other for other in settled if other.accounts_for(bug.finding)), None)
            if known is not None:
                self._merge(known, bug, bug.finding)
            else:
                self._save(bug)
                self._announce(bug)
        self.takes_second_looks, kept = False, 0 if is_for_good else _MOST_WAITING
        left = [*self._confirming.values()] if is_for_good else []
        for waiting in self._waiting.values():
            left += waiting[kept:]
            del waiting[kept:]
        if is_for_good:
            self._confirming.clear()
        for seen in left:
            self.offer(seen, may_confirm=False)
        self.save_sightings()
