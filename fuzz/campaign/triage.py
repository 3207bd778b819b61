"""Decides which suspects are worth confirming and shrinking, and keeps the corpus up to date."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from corpus import Corpus, Entry
from fuzz.campaign.bugs import Bug
from fuzz.campaign.confirm import Confirm
from fuzz.campaign.findings import Finding, files_of, to_record
from fuzz.campaign.forms import form_files, saved_forms
from fuzz.campaign.minimise import Minimise
from fuzz.campaign.settings import Settings
from fuzz.campaign.suspects import Suspect

_MOST_WAITING = 6  # For each signature.
# In place of a signature, so that no suspect of a new bug waits for a second look.
_SECOND_LOOK = "second look"
_LOOK_SPACING = 3


class Inquiry(NamedTuple):
    """A confirmation or a shrink that is under way."""

    signature: str  # Of the suspect that started it.
    presumed: Bug | None  # The bug that it is probably a repeat of, if this is a second look.
    bug: Bug | None = None  # As saved, once it is confirmed.


class Triage:
    """One inquiry at a time for each signature: its outcome usually explains the suspects that waited."""

    def __init__(self, settings: Settings, corpus: Corpus, announce: Callable[[Bug], None]) -> None:
        self.settings, self.corpus, self.announce = settings, corpus, announce
        self.bugs: list[Bug] = []
        self.counts: Counter[str] = Counter()
        self.takes_second_looks = True
        self.to_confirm: deque[tuple[Confirm, Inquiry]] = deque()
        self.to_shrink: deque[tuple[Minimise, Inquiry]] = deque()
        self._waiting: dict[str, list[Suspect]] = {}
        self._overflow: Counter[str] = Counter()
        self._unconfirmed: Counter[str] = Counter()
        self._passed_over: Counter[str] = Counter()

    def offer(self, suspect: Suspect) -> None:
        signature = suspect.failure.signature
        known = next((bug for bug in self.bugs if bug.explains(suspect)), None)
        if known is not None:
            known.sightings += 1
            self._look_again(known, suspect)
        elif signature in self._waiting:
            if len(self._waiting[signature]) < _MOST_WAITING:
                self._waiting[signature].append(suspect)
            else:
                self._overflow[signature] += 1
        elif not self._is_crying_wolf(signature):
            self._inquire(suspect, Inquiry(signature, None))

    def _look_again(self, known: Bug, suspect: Suspect) -> None:
        """Another bug may hide behind the same features. Look ever more rarely, and only when idle."""
        is_due = known.sightings >= known.next_look and not suspect.failure.cause
        if is_due and self.takes_second_looks and not self._waiting:
            known.next_look = _LOOK_SPACING * known.sightings
            self._inquire(suspect, Inquiry(_SECOND_LOOK, known))

    def _inquire(self, suspect: Suspect, inquiry: Inquiry) -> None:
        self._waiting[inquiry.signature] = []
        self.to_confirm.append((Confirm(suspect), inquiry))

    def _is_crying_wolf(self, signature: str) -> bool:
        """After three suspects that did not confirm, only every second is tried, then every fourth..."""
        self._passed_over[signature] += 1
        if self._passed_over[signature] < 2 ** min(8, self._unconfirmed[signature] // 3):
            self.counts["unconfirmed"] += 1
            return True
        self._passed_over[signature] = 0
        return False

    def forgive(self) -> None:
        """False alarms that come now and then must not add up to deafness."""
        self._unconfirmed = Counter({name: count // 2 for name, count in self._unconfirmed.items()})

    def confirmed(self, inquiry: Inquiry, finding: Finding | None) -> Bug | None:
        """Gives the bug if it is new. It is saved before it is shrunk."""
        if finding is None:
            self.counts["unconfirmed"] += 1
            self._unconfirmed[inquiry.signature] += 1
            self._release(inquiry, None)
            return None
        known = next((bug for bug in self.bugs if bug.explains(finding)), None)
        if known is not None and (inquiry.presumed is None or finding.failure.cause):
            known.sightings += inquiry.presumed is None
            self._release(inquiry, known)
            return None
        if known is not None:
            familiar = tuple(
                each for form in known.findings for each in (form.triggers, known.trigger_in(form))
            )
            self.to_shrink.append((Minimise(finding, familiar=familiar), inquiry))
            return None
        bug = self.add(finding, is_settled=False)
        self.to_shrink.append((Minimise(finding), inquiry._replace(bug=bug)))
        return bug

    def add(self, finding: Finding, *, is_settled: bool) -> Bug:
        bug = Bug(finding, finding.id, is_settled)
        self._save(bug, sightings=1)
        self.bugs.append(bug)
        if is_settled:
            self.announce(bug)
        return bug

    def adopt(self, entry: Entry, finding: Finding) -> Bug:
        """A finding of an earlier campaign that still fails."""
        sightings = entry.record.sightings
        bug = Bug(
            finding, entry.record.id, True, sightings, sightings, earlier_forms=[*saved_forms(entry).values()]
        )
        self.bugs.append(bug)
        if not entry.record.shrunk and not entry.record.repeats and "timeout" not in entry.record.kind:
            bug.is_settled = False
            self._waiting.setdefault(finding.failure.signature, [])
            self.to_shrink.append((Minimise(finding), Inquiry(finding.failure.signature, None, bug)))
        else:
            self.announce(bug)
        return bug

    def improved(self, inquiry: Inquiry, finding: Finding) -> None:
        if inquiry.bug is not None:
            inquiry.bug.finding = finding

    def shrunk(self, inquiry: Inquiry, finding: Finding) -> Bug:
        """Gives the bug that the finding turned out to be."""
        own = inquiry.bug
        settled = [bug for bug in self.bugs if bug.is_settled]
        if own is None and not finding.is_minimal:
            # A second look that was stopped while the program still had a known bug's features.
            familiar = next((bug for bug in settled if bug.explains(finding)), None)
            if familiar is not None:
                self._release(inquiry, familiar)
                return familiar
        known = next((bug for bug in settled if bug.is_shown_by(finding)), None)
        if known is not None:
            self._merge(known, own, finding)
        elif own is not None:
            own.finding, own.is_settled = finding, True
            self._save(own)
            self.announce(own)
        elif inquiry.presumed is not None:
            inquiry.presumed.sightings -= inquiry.presumed.sightings > inquiry.presumed.saved_sightings
        bug = known or own or self.add(finding, is_settled=True)
        self._release(inquiry, bug)
        return bug

    def _merge(self, known: Bug, repeat: Bug | None, finding: Finding) -> None:
        if repeat is not None:
            self.bugs.remove(repeat)
            self.corpus.retire(repeat.id, known.id)
            known.sightings += repeat.sightings
            known.saved_sightings += repeat.saved_sightings
        is_covered = any(
            finding.signatures <= form.signatures and form.triggers <= finding.triggers
            for form in known.findings
        )
        if finding.is_small and not is_covered:
            known.forms.append(finding)
            self._save(known)

    def _release(self, inquiry: Inquiry, bug: Bug | None) -> None:
        overflow = self._overflow.pop(inquiry.signature, 0)
        if bug is not None:
            bug.sightings += overflow
        for suspect in self._waiting.pop(inquiry.signature, []):
            self.offer(suspect)

    def _save(self, bug: Bug, sightings: int = 0) -> None:
        """Under the id of its present form. Sightings move over from the id that it had."""
        finding = bug.finding
        forms = form_files([*bug.earlier_forms, *(form.source for form in bug.forms)])
        record = to_record(finding, self.settings, sightings)
        if bug.is_settled and bug.forms:
            record = replace(record, id=bug.id)
        self.corpus.save(record, finding.source.data, {**forms, **files_of(finding)})
        if record.id != bug.id:
            self.corpus.retire(bug.id, record.id)
            bug.id = record.id

    def save_sightings(self) -> None:
        for bug in self.bugs:
            if bug.sightings > bug.saved_sightings:
                self.corpus.add_sightings(bug.id, bug.sightings - bug.saved_sightings)
                bug.saved_sightings = bug.sightings

    def wind_up(self) -> None:
        """Keep the best so far of each shrink that was cut short, unless a settled bug explains it."""
        for bug in [bug for bug in self.bugs if not bug.is_settled]:
            settled = (other for other in self.bugs if other.is_settled)
            known = next((other for other in settled if other.accounts_for(bug.finding)), None)
            if known is not None:
                self._merge(known, bug, bug.finding)
            else:
                self._save(bug)
                self.announce(bug)
        self.save_sightings()
