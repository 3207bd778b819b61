"""The other programs that were taken for a bug, as files beside its reproducer."""

from collections.abc import Sequence

from corpus import Entry
from fuzz.source import Source

_MOST_FILES = 12
_FILE = "also-{}.uir"
_NAMES = [_FILE.format(number) for number in range(1, _MOST_FILES + 1)]


def form_files(forms: Sequence[Source]) -> dict[str, bytes]:
    texts = dict.fromkeys(form.data for form in forms)
    data_files = {name: held for form in reversed(forms) for name, held in form.files.items()}
    return {**data_files, **dict(zip(_NAMES, texts, strict=False))}


def saved_forms(entry: Entry) -> dict[str, Source]:
    names = [name for name in _NAMES if name in entry.files]
    return {name: Source(entry.files[name], entry.data_files).without_unnamed_files() for name in names}
