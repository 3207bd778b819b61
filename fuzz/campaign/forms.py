"""The other programs that were taken for a bug. That was a guess, so they are kept and run again."""

from collections.abc import Iterator, Sequence

from corpus import Entry
from fuzz.campaign.settings import Settings
from fuzz.campaign.suspects import Suspect
from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.examine import examine
from fuzz.checks.failure import COMMAND_OF, Check
from fuzz.checks.spellings import traits
from fuzz.source import HEADERS, Source
from oracle.features import features_in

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


def failing_forms(bench: Bench, settings: Settings, entry: Entry) -> Iterator[tuple[str, Suspect]]:
    for name, source in saved_forms(entry).items():
        case = bench.case(source)
        checks = (check for check in _checks_for(case) if _fits(bench, settings, entry, case, check))
        failure = next((failure for check in checks for failure in examine(bench, check, case)), None)
        if failure is not None:
            yield name, Suspect(failure, source, traits(source.data, case.dialect))


def _checks_for(case: Case) -> tuple[Check, ...]:
    if case.source.data.startswith(HEADERS["render"]):
        return "render", "strict"
    if case.source.data.startswith(HEADERS["simplify"]):
        return ("simplify",)
    return ("run",) if case.judgement.well_formed else ("run", "render")


def _fits(bench: Bench, settings: Settings, entry: Entry, case: Case, check: Check) -> bool:
    command = COMMAND_OF[check]
    if command not in settings.commands or (check == "strict" and not settings.target.has_strict_build):
        return False
    if features_in(case.source.data, case.dialect) & settings.barred_from(command):
        return False
    return bench.may_demand(case) and set(bench.disputed(case, command)) <= set(entry.record.disputed_rows)
