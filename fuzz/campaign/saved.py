"""A campaign's findings in its corpus. The user or another campaign may change that at any time."""

from contextlib import suppress
from dataclasses import replace

from corpus import Corpus, CorpusError, Entry
from corpus.errors import DamageError, UnknownFinding
from fuzz.campaign.settings import Settings
from fuzz.checks.disturbance import changed_files
from fuzz.findings.grouping import Bug
from fuzz.findings.records import files_of, saved_variants, to_record
from fuzz.findings.replay import Replayed
from fuzz.source import Source


class SavedFindings:
    """Writes bugs to the corpus. Reports read `entries`, which outlast a folder that someone removes."""

    def __init__(self, corpus: Corpus, settings: Settings) -> None:
        self.entries: dict[str, Entry] = {}
        self._corpus, self._settings = corpus, settings

    def save(
        self, bug: Bug, *, may_rename: bool = False, variant: Source | None = None, same_as: str | None = None
    ) -> None:
        """A shrunk finding gets the id of its reproducer, unless the user has been at work in its folder."""
        finding, target = bug.finding, self._settings.target
        moves = may_rename and finding.id != bug.id and not self._corpus.has_users_files(bug.id)
        record = to_record(finding, target, self._settings.seed, 0 if moves else bug.saved_sightings)
        record = replace(record, id=finding.id if moves else bug.id, same_as=same_as, resembles=bug.resembled)
        if files := changed_files(target.compiler):
            record = replace(record, notes=(*record.notes, f"the compiler changed during this run: {files}"))
        variants = [*self._variants(bug.id), *self._variants(record.id), *filter(None, [variant])]
        self.entries[record.id] = self._corpus.save(record, finding.source.data, files_of(finding, variants))
        if moves:
            self._retire(bug, record.id)
        bug.id = record.id

    def refresh(self, replayed: Replayed) -> None:
        """Where an earlier campaign's finding now fails in another way, its folder tells of that."""
        entry, finding = replayed.entry, replayed.finding
        self.entries[entry.record.id] = entry
        if finding is not None and (finding.failure.summary != entry.record.summary or entry.record.same_as):
            files = files_of(finding, [*saved_variants(entry).values()])
            record = replace(replayed.record, same_as=None)
            self.entries[record.id] = self._corpus.save(record, entry.source, files)

    def save_look_alike(self, repeat: Bug, known: Bug) -> None:
        """It keeps a folder of its own, unless it has shrunk to the very program of another folder."""
        twin = next((id for id in (known.id, *known.look_alikes) if id == repeat.finding.id), None)
        known.sightings += repeat.sightings
        if twin is None or self._corpus.has_users_files(repeat.id):
            self.save(repeat, may_rename=True, same_as=known.id)
            known.look_alikes += [repeat.id, *repeat.look_alikes]
        else:
            self._retire(repeat, twin)
            known.saved_sightings += repeat.saved_sightings * (twin == known.id)

    def save_sightings(self, bug: Bug) -> None:
        if bug.sightings > bug.saved_sightings:
            with suppress(UnknownFinding, DamageError):
                entry = self._corpus.add_sightings(bug.id, bug.sightings - bug.saved_sightings)
                self.entries[bug.id] = entry
            bug.saved_sightings = bug.sightings

    def _retire(self, bug: Bug, heir: str) -> None:
        with suppress(UnknownFinding, DamageError):
            self.entries[heir] = self._corpus.retire(bug.id, heir)

    def _variants(self, id: str) -> list[Source]:
        with suppress(CorpusError):
            return [*saved_variants(self._corpus.get(id)).values()]
        return []
