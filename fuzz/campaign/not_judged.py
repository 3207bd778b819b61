"""Keeps the programs that failed once and did not become findings, so that the user can look at them."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from corpus import make_id
from corpus.files import keep_out_of_git, write_whole
from fuzz.campaign.state import writing
from fuzz.checks.commands import owner_of
from fuzz.checks.failure import without_particulars
from fuzz.checks.harness import SlowCall
from fuzz.checks.outcome import NotJudged
from fuzz.findings.finding import UnconfirmedFailure
from fuzz.source import CASE_FILE, Source

FOLDER = ".not-judged"
# For each reason. A compiler with a false alarm in every program must not fill the disk.
MOST_SAVED = 200


class JudgeFaults(Struct):
    """One way in which the judge has failed. Each field is a key of `--json`."""

    reason: str
    detail: str
    path: str
    files: int


class LanguageRace(NamedTuple):
    """A valid program whose iterations were seen to meet, through the hole in the digit rule."""

    source: Source
    facts: str


class NotJudgedPrograms:
    """A folder for each, in the corpus, with the program and a line on what was seen."""

    def __init__(self, corpus: Path) -> None:
        self._folder = corpus / FOLDER
        self._saved: Counter[str] = Counter()
        self.judge_faults: dict[str, JudgeFaults] = {}  # By what went wrong, less its particulars.

    @property
    def language_race(self) -> Path:
        """Where the shortest one is kept, with what was seen in a `why.txt` beside it."""
        return self._folder / "language-race" / CASE_FILE

    def save_language_race(self, race: LanguageRace) -> None:
        self._keep_if_shortest(self.language_race, race.source, race.facts)

    def _keep_if_shortest(self, path: Path, source: Source, why: str) -> bool:
        is_shortest = not path.exists() or len(source.data) < path.stat().st_size
        if is_shortest:
            with writing(path):
                source.write(path.parent)
                write_whole(path.with_name("why.txt"), f"{why}\n".encode(errors="backslashreplace"))
                keep_out_of_git(self._folder)
        return is_shortest

    def save_slow(self, call: SlowCall) -> Path:
        with writing(self._folder / make_id("slow", call.source.data)) as folder:
            path = call.source.write(folder)
            keep_out_of_git(self._folder)
        return path

    def save_judge_fault(self, source: Source, why: NotJudged) -> None:
        """Of the files on which the judge fails in one way, the shortest is kept."""
        way = without_particulars(why.detail)
        known = self.judge_faults.get(way)
        path = self._folder / make_id(why.reason, way.encode()) / CASE_FILE
        has_room = known is not None or len(self.judge_faults) < MOST_SAVED
        is_shortest = has_room and self._keep_if_shortest(path, source, str(why))
        if path.exists():
            detail = known.detail if known and not is_shortest else why.detail
            self.judge_faults[way] = JudgeFaults(
                why.reason, detail, str(path), 1 + (known.files if known else 0)
            )

    def save(self, seen: UnconfirmedFailure, why: NotJudged) -> bool:
        """False if there are enough for that reason already."""
        self._saved[why.reason] += 1
        if self._saved[why.reason] > MOST_SAVED:
            return False
        members = {f"pack-{at}.uir": source for at, source in enumerate(seen.pack, start=1)}
        sources = members if seen.source is None else {CASE_FILE: seen.source}
        identity = b"".join(source.data for source in sources.values()) + seen.failure.signature.encode()
        story = f"{owner_of(seen.failure.check).name}: {seen.failure.summary}\nnot judged: {why}\n"
        with writing(self._folder / make_id(why.reason, identity)) as folder:
            write_whole(folder / "why.txt", story.encode(errors="backslashreplace"))
            for name, source in sources.items():
                source.write(folder, name)
            keep_out_of_git(self._folder)
        return True
