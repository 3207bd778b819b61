"""Decides which failures are worth confirming and shrinking, and which findings are one bug.

offer -> (Confirm) -> confirmed: saved -> (Minimise) -> shrunk: saved again
      -> (Explain) -> explained: reported, or grouped with a known bug
"""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from corpus import Corpus
from fuzz.campaign.not_judged import NotJudgedPrograms
from fuzz.campaign.saved import SavedFindings
from fuzz.campaign.settings import Settings
from fuzz.checks.failure import KINDS
from fuzz.checks.harness import Target
from fuzz.checks.outcome import NotJudged
from fuzz.findings.confirm import Confirm
from fuzz.findings.explain.explaining import Explain, is_stale
from fuzz.findings.finding import Finding, UnconfirmedFailure
from fuzz.findings.grouping import Bug, is_conclusive, takes
from fuzz.findings.minimise import Minimise
from fuzz.findings.replay import Replayed

# Of the failures that wait for one job, only so many may get a job of their own afterwards.
_MOST_WAITING = 6
# In place of a symptom, so that no failure of a new bug waits for a second look.
_SECOND_LOOK = "second look"
# By this factor a bug's sightings grow from one second look to the next, unless a clock limits the looks.
_LOOK_SPACING = 3.0
# Shrinking what needs a build takes about so many times as long.
_COST_OF_BUILDS = 4


class TriageJob(NamedTuple):
    """A confirmation, a shrink or an explanation that is under way."""

    symptom: str  # Of the failure that started it.
    seen: UnconfirmedFailure | None = None  # That failure, until it is confirmed.
    presumed: Bug | None = None  # For a second look: the bug that it is probably a repeat of.
    bug: Bug | None = None  # As saved, once it is confirmed.


def _cost_of_looks(bug: Bug) -> int:
    return (bug.looks + 1) * (_COST_OF_BUILDS if KINDS[bug.finding.failure.kind].shows_in_a_build else 1)


class Triage:
    """Runs one job at a time for each symptom, since its outcome usually explains the failures that waited.

    Each failure that is offered is counted once: as "failed", or under the reason why it was not judged.
    """

    def __init__(
        self, settings: Settings, corpus: Corpus, counts: Counter[str], announce: Callable[[Bug], None]
    ) -> None:
        self.bugs: list[Bug] = []
        self.takes_second_looks = True
        self.look_spacing = _LOOK_SPACING
        # The coordinator runs these, and reports back.
        self.to_confirm: deque[tuple[Confirm, TriageJob]] = deque()
        self.to_shrink: deque[tuple[Minimise | Explain, TriageJob]] = deque()
        self.saved = SavedFindings(corpus, settings)
        self._settings, self._counts, self._announce = settings, counts, announce
        self.not_judged = NotJudgedPrograms(corpus.path)
        # These are by symptom.
        self._confirming: dict[str, UnconfirmedFailure] = {}
        self._waiting: dict[str, list[UnconfirmedFailure]] = {}
        self._false_alarms: Counter[str] = Counter()
        self._passed_over: Counter[str] = Counter()

    def uncounted(self, most: int | None = None) -> list[UnconfirmedFailure]:
        """The failures that have no outcome yet, with `most` of those that wait for each job."""
        waiting = [seen for some in self._waiting.values() for seen in some[:most]]
        return [*self._confirming.values(), *waiting]

    @property
    def to_resume(self) -> list[UnconfirmedFailure]:
        return self.uncounted(_MOST_WAITING)

    def offer(self, seen: UnconfirmedFailure, *, may_confirm: bool = True) -> None:
        symptom = seen.failure.symptom
        known = next((bug for bug in self.bugs if bug.matches_unshrunk(seen)), None)
        if known is not None:
            self._count_sighting(known)
            known.repeats.append(seen)
            self.look_again()
        elif may_confirm and symptom in self._waiting:
            waiting = self._waiting[symptom]
            # The later ones will never be run again, so they need not keep the files that came before them.
            waiting.append(seen._replace(earlier=()) if len(waiting) >= _MOST_WAITING else seen)
        elif not may_confirm or self._should_back_off(symptom):
            self._count_not_judged(seen, NotJudged("unexamined"))
        else:
            self._confirming[symptom] = seen
            self._start(TriageJob(symptom, seen))

    def _count_sighting(self, bug: Bug) -> None:
        bug.sightings += 1
        self._counts["failed"] += 1

    def _count_not_judged(self, seen: UnconfirmedFailure, why: NotJudged) -> None:
        self._counts[why.reason] += 1
        if why.reason.startswith("judge_") and seen.source is not None:
            self.not_judged.save_judge_fault(seen.source, why)
            return
        self._counts["saved_not_judged"] += self.not_judged.save(seen, why)

    def look_again(self) -> None:
        """Another bug may hide behind the same triggers. Look ever more rarely, and only when idle."""
        if self._waiting or not self.takes_second_looks:
            return
        open_ = (bug for bug in self.bugs if bug.repeats and not (bug.detours or is_conclusive(bug.finding)))
        if due := [bug for bug in open_ if bug.sightings >= 2 * self.look_spacing ** (bug.looks + 1)]:
            known = min(due, key=_cost_of_looks)
            known.looks += 1
            self._start(TriageJob(_SECOND_LOOK, known.repeats.pop(), presumed=known))

    def _start(self, job: TriageJob) -> None:
        assert job.seen is not None
        self._waiting[job.symptom] = []
        self.to_confirm.append((Confirm(self._target_for(job.seen), job.seen, self._settings.stress), job))

    def _target_for(self, failed: UnconfirmedFailure | Finding) -> Target:
        """A failure that has got round a known bug is kept from drifting back into it."""
        taken = (bug.detours for bug in self.bugs if takes(failed, bug.detours))
        return replace(self._settings.target, detours=frozenset().union(*taken))

    def _should_back_off(self, symptom: str) -> bool:
        """After three failures that did not confirm, only every second is tried, then every fourth..."""
        self._passed_over[symptom] += 1
        if self._passed_over[symptom] < 2 ** min(8, self._false_alarms[symptom] // 3):
            return True
        self._passed_over[symptom] = 0
        return False

    def relax_back_off(self) -> None:
        """Halve the counts of false alarms, so that occasional ones never switch confirming off."""
        self._false_alarms = Counter({name: count // 2 for name, count in self._false_alarms.items()})

    def confirmed(self, job: TriageJob, result: Finding | NotJudged) -> Bug | None:
        """Gives the bug if it is new. It is saved before it is shrunk."""
        # A second look's failure was counted when it was offered.
        uncounted = self._confirming.pop(job.symptom, None)
        job = job._replace(seen=None)
        if isinstance(result, NotJudged):
            if uncounted is not None:
                self._count_not_judged(uncounted, result)
            self._false_alarms[job.symptom] += 1
            self._release(job)
            return None
        known = next((bug for bug in self.bugs if bug.matches_unshrunk(result)), None)
        # A second look at a part of a program may have lost the triggers, and is still only a look.
        known = known or (None if is_conclusive(result) else job.presumed)
        if known is None:
            self._counts["failed"] += uncounted is not None
            bug = self._add(result)
            self._shrink(result, job._replace(bug=bug))
            return bug
        if job.presumed is not None and not is_conclusive(result):
            variants = known.findings
            self._shrink(result, job, (*(v.triggers for v in variants), *map(known.trigger_in, variants)))
            return None
        if uncounted is not None:
            self._count_sighting(known)
        self._release(job)
        return None

    def _shrink(self, finding: Finding, job: TriageJob, familiar: tuple[frozenset[str], ...] = ()) -> None:
        self._waiting.setdefault(job.symptom, [])
        self.to_shrink.append((Minimise(self._target_for(finding), finding, familiar=familiar), job))

    def _add(self, finding: Finding) -> Bug:
        self.bugs.append(bug := Bug(finding, finding.id))
        self.saved.save(bug)
        return bug

    def take_from_doctor(self, finding: Finding) -> None:
        """The doctor's programs are as small as can be, so only a flaky finding has work left: its rate."""
        self._counts["failed"] += 1
        bug = self._add(replace(finding, is_minimal=not finding.is_by_chance))
        self._take(bug, needs_shrinking=finding.is_by_chance)

    def adopt(self, replayed: Replayed) -> None:
        """A finding of an earlier campaign that still fails."""
        record, finding = replayed.entry.record, replayed.finding
        assert finding is not None
        self._counts["failed"] += 1
        known = next((bug for bug in self.bugs if bug.id in (record.id, record.same_as)), None)
        if known is None:
            self.bugs.append(bug := Bug(finding, record.id, False, record.sightings, record.sightings))
            self.saved.refresh(replayed)
            # Each step of a time-out's shrink costs the whole limit, which every campaign would pay anew.
            self._take(bug, needs_shrinking=not (record.shrunk or record.flaky or KINDS[record.kind].is_slow))
        elif known.id != record.id:
            known.look_alikes.append(record.id)
            known.variants += [finding] * finding.is_small

    def _take(self, bug: Bug, *, needs_shrinking: bool) -> None:
        if needs_shrinking:
            self._shrink(bug.finding, TriageJob(bug.finding.failure.symptom, bug=bug))
        elif is_stale(bug.finding, self._settings.target.compiler):
            self._explain(bug.finding, TriageJob(bug.finding.failure.symptom, bug=bug))
        else:
            bug.is_settled = True
            self._announce(bug)

    def _explain(self, finding: Finding, job: TriageJob) -> None:
        """It goes before the shrinks, since it is short, and the last thing between a bug and its report."""
        self._waiting.setdefault(job.symptom, [])
        self.to_shrink.appendleft((Explain(self._target_for(finding), finding), job))

    def improved(self, job: TriageJob, finding: Finding) -> None:
        if job.bug is not None:
            job.bug.finding = finding

    def shrunk(self, job: TriageJob, finding: Finding) -> None:
        """The small program is saved at once, whatever becomes of its explanation."""
        if job.bug is not None:
            job.bug.finding = finding
            self.saved.save(job.bug)
        elif any(self._is_nothing_new(finding, bug) for bug in self.bugs if bug.is_settled):
            self._release(job)
            return
        self._explain(finding, job)

    @staticmethod
    def _is_nothing_new(finding: Finding, known: Bug) -> bool:
        """A second look stops early while the program still has a known bug's triggers."""
        is_met_again = any(finding.id == each.id for each in known.findings)
        return is_met_again or (not finding.is_minimal and known.matches_unshrunk(finding))

    def explained(self, job: TriageJob, finding: Finding) -> Bug:
        """Gives the bug that the finding turned out to be."""
        settled = [bug for bug in self.bugs if bug.is_settled]
        if job.bug is not None:
            job.bug.finding = finding
        known = next((bug for bug in settled if bug.matches_shrunk(finding)), None)
        if known is None:
            return self._settle(job, job.bug or self._split_off(job, finding), settled)
        self._group(known, finding, job.bug)
        self._release(job)
        return known

    def _split_off(self, job: TriageJob, finding: Finding) -> Bug:
        """A second look has shown that its failure was not a sighting of the presumed bug after all."""
        if job.presumed is not None and job.presumed.sightings > job.presumed.saved_sightings:
            job.presumed.sightings -= 1
        return self._add(finding)

    def _settle(self, job: TriageJob, bug: Bug, others: list[Bug]) -> Bug:
        bug.is_settled = True
        bug.resembled = next((other.id for other in others if other.resembles(bug.finding)), None)
        self.saved.save(bug, may_rename=True)
        # A bug that had seemed hidden is reported by the program on which the grader does see it.
        for milder in others:
            if milder.finding.failure.is_hidden and bug.matches_shrunk(milder.finding):
                self._group(bug, milder.finding, milder)
        self._release(job)
        self._announce(bug)
        return bug

    def _group(self, known: Bug, finding: Finding, repeat: Bug | None) -> None:
        """The finding is taken for `known` again. That may be wrong, so it stays on disk, and is replayed."""
        is_new = all(finding.id != each.id for each in known.findings)
        is_covered = any(
            finding.symptoms <= each.symptoms and each.triggers <= finding.triggers for each in known.findings
        )
        if finding.is_small and not is_covered and not finding.is_by_chance:
            known.variants.append(finding)
        if repeat is not None:
            self.bugs.remove(repeat)
            self.saved.save_look_alike(repeat, known)
        elif is_new and finding.judged_as is not None:
            # Only a folder of its own has a place for the judge's verdict.
            self.saved.save_look_alike(Bug(finding, finding.id, sightings=0, saved_sightings=0), known)
        elif is_new:
            self.saved.save(known, variant=finding.source)

    def _release(self, job: TriageJob) -> None:
        for at, seen in enumerate(self._waiting.pop(job.symptom, [])):
            self.offer(seen, may_confirm=at < _MOST_WAITING)

    def save_sightings(self) -> None:
        for bug in self.bugs:
            self.saved.save_sightings(bug)

    def wind_up(self, *, is_for_good: bool) -> None:
        """Keep the best so far of each shrink that was cut short.

        The failures that still wait are counted too, but for those that a resumed campaign will confirm.
        """
        for bug in [bug for bug in self.bugs if not bug.is_settled]:
            settled = (other for other in self.bugs if other.is_settled)
            known = next((other for other in settled if other.matches_partly_shrunk(bug.finding)), None)
            if known is not None:
                self._group(known, bug.finding, bug)
            else:
                self.saved.save(bug, may_rename=True)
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
