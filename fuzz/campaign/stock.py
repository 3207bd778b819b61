"""The programs that a campaign mutates: the user's own tests, and those that showed something new."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from corpus.files import keep_out_of_git, write_whole
from fuzz.campaign.settings import Settings
from fuzz.campaign.state import writing
from fuzz.source import Source

FOLDER, FORMAT = ".stock", 1
_MOST_KEPT = 300
_PARENTS = 6


class Stock:
    """What is kept lasts in the corpus as plain programs, so that the next campaign starts with it."""

    def __init__(self, corpus: Path, settings: Settings) -> None:
        language = f"{settings.target.dialect_name}-{settings.target.week}"
        self._top, self._folder = corpus / FOLDER, corpus / FOLDER / str(FORMAT) / language
        self._seeds = settings.seeds
        self._kept: dict[str, Source] = {}
        for path in self._folder.glob("*.uir") if settings.is_guided else ():
            with suppress(OSError):
                self._kept[path.name] = Source(path.read_bytes())

    def keep(self, source: Source) -> None:
        name = f"{hashlib.sha256(source.data).hexdigest()[:12]}.uir"
        self._kept[name] = source
        with writing(self._folder / name) as path:
            write_whole(path, source.data)
            keep_out_of_git(self._top)
            if len(self._kept) > _MOST_KEPT:
                # The longest costs most to mutate, and this choice does not depend on when each was found.
                del self._kept[name := max(self._kept, key=lambda each: (len(self._kept[each].data), each))]
                (self._folder / name).unlink(missing_ok=True)

    def as_it_stands(self) -> tuple[Sequence[Source], Sequence[Source]]:
        return self._seeds, [self._kept[name] for name in sorted(self._kept)]


def parents_for(index: int, *shelves: Sequence[Source]) -> tuple[Source, ...]:
    """Each shelf that has any gets an equal share, and its programs take turns."""
    share = _PARENTS // max(1, sum(map(bool, shelves)))
    counts = [min(share, len(shelf)) for shelf in shelves]
    return tuple(
        shelf[(index * n + at) % len(shelf)]
        for shelf, n in zip(shelves, counts, strict=True)
        for at in range(n)
    )
