"""Runs a saved finding again."""

import typing
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

from corpus import ORIGINAL_FILE, Entry
from fuzz.campaign.findings import Finding, describe, source_of
from fuzz.campaign.forms import saved_forms
from fuzz.campaign.minimise import failures_of
from fuzz.campaign.pool import LocalPool, all_cores, run_all
from fuzz.campaign.settings import Options, Settings, prepare
from fuzz.campaign.suspects import Suspect
from fuzz.campaign.tasks import Emit
from fuzz.checks.bench import Bench, Target
from fuzz.checks.case import Case
from fuzz.checks.examine import examine
from fuzz.checks.failure import COMMAND_OF, Check, Failure
from fuzz.checks.spellings import traits
from fuzz.compilers.profile import Profile
from fuzz.source import HEADERS, Source
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.features import features_in

State = typing.Literal["still failing", "fixed", "flaky", "skipped"]

# A finding that fails in any of these is not fixed.
TRIES = 3
_TRIES_IF_FLAKY = 10


class Replayed(NamedTuple):
    entry: Entry
    state: State
    finding: Finding | None = None  # How it fails now.
    detail: str = ""


def check_of(entry: Entry) -> Check:
    name = entry.record.signature.partition("/")[0]
    return typing.cast(Check, name if name in COMMAND_OF else entry.record.command)


def misfit(entry: Entry, settings: Settings) -> str | None:
    """Why the finding cannot be put to this compiler, if it cannot."""
    record, target, check = entry.record, settings.target, check_of(entry)
    if record.dialect != target.dialect_name:
        return f"it is in the {record.dialect} dialect"
    if record.week > target.week and record.kind != "missing-op":
        return f"it needs week {record.week}"
    lack = _lack(settings, check, record.command)
    if lack is not None:
        return f"it needs {lack}"
    needed = features_in(entry.source, settings.recipe.dialect) & settings.barred_from(record.command)
    return f"it needs {', '.join(sorted(needed))}" if needed and record.kind != "missing-op" else None


def _lack(settings: Settings, check: Check, command: str) -> str | None:
    """What the compiler or this machine would need for the check."""
    if check != "oracles" and command not in settings.commands:
        return command
    if check == "strict" and not settings.target.has_strict_build:
        return "AddressSanitizer"
    if check == "batch" and not settings.target.takes_many_files:
        return "many files in one call"
    return None


def _means_the_same(entry: Entry, target: Target, bench: Bench) -> bool:
    """Week 1 may be a mode of its own, whose verdicts a compiler of another mode need not give."""
    own = Bench(replace(target, week=entry.record.week, has_moved_on=True))
    with own.working():
        is_own_mode = get_dialect(target.dialect_name, entry.record.week) is bench.dialect
        return (is_own_mode and not target.has_moved_on) or own.may_demand(own.case(source_of(entry)))


@dataclass(frozen=True)
class Replay:
    entry: Entry
    tries: int = 1

    def run(self, bench: Bench, settings: Settings, emit: Emit) -> Replayed:
        entry, record = self.entry, self.entry.record
        reason = misfit(entry, settings)
        if reason is None and not _means_the_same(entry, settings.target, bench):
            reason = "it needs week 1's budgets and bans"
        if reason is not None:
            return Replayed(entry, "skipped", detail=reason)
        if record.week > bench.target.week:
            # A missing op can be all that keeps a compiler in an earlier week, where refusing it is right.
            with Bench(replace(bench.target, week=record.week)).working() as later, later.prover:
                return self._outcome(later)
        replayed = self._outcome(bench)
        forms = list(_failing_forms(bench, settings, entry)) if replayed.state == "fixed" else []
        for _, suspect in forms:
            emit(suspect)
        if not forms:
            return replayed
        name, suspect = forms[0]
        detail = f"the reproducer passes, but not {name} beside it: {suspect.failure.summary}"
        return Replayed(entry, "still failing", detail=detail)

    def _outcome(self, bench: Bench) -> Replayed:
        entry, record = self.entry, self.entry.record
        case = bench.case(source_of(entry))
        model = Failure(check_of(entry), record.kind, "", "", evidence=entry.data_files)
        tries = _TRIES_IF_FLAKY if record.flaky else 1 if "timeout" in record.kind else self.tries
        outcomes = [failures_of(bench, model, case) for _ in range(tries)]
        if model.check == "text":
            # A file can break several rules on the text, each of which is a finding of its own.
            outcomes = [[f for f in found if f.signature == record.signature] for found in outcomes]
        failures = [found[0] for found in outcomes if found]
        if not failures:
            return Replayed(entry, "fixed")
        finding = describe(bench, case, failures[0])
        original = Source(
            entry.files.get(ORIGINAL_FILE, entry.source), entry.data_files
        ).without_unnamed_files()
        finding = replace(
            finding, original=replace(finding, source=original, statements=record.original_statements)
        )
        finding = replace(finding, repeats=tries, repeats_failed=len(failures))
        finding = finding.shrunk_to_the_end() if record.shrunk else finding
        if len(failures) < tries:
            return Replayed(entry, "flaky", finding, f"failed {len(failures)} of {tries} times")
        return Replayed(entry, "still failing", finding, failures[0].summary)


def _failing_forms(bench: Bench, settings: Settings, entry: Entry) -> Iterator[tuple[str, Suspect]]:
    """That they show the same bug was a guess, so one may outlive the reproducer."""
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
    if _lack(settings, check, command) or features_in(case.source.data, case.dialect) & settings.barred_from(
        command
    ):
        return False
    return bench.may_demand(case) and set(bench.disputed(case, command)) <= set(entry.record.disputed_rows)


def replay_all(entries: list[Entry], options: Options, jobs: int | None, tries: int) -> Iterator[Replayed]:
    """The built-in compiler speaks every dialect, so it is set up once for each that the entries are in."""
    speaks_all = options.compiler is None and options.dialect is None
    names = (
        sorted({entry.record.dialect for entry in entries} & {*DIALECT_NAMES})
        if speaks_all
        else [options.dialect]
    )
    for name in names if entries else []:
        settings, profile = prepare(replace(options, dialect=name, disputed=True))
        chosen = [entry for entry in entries if not speaks_all or entry.record.dialect == name]
        with closing(LocalPool(settings, jobs or all_cores())) as pool:
            for replayed in run_all(pool, [Replay(entry, tries) for entry in chosen]):
                yield _with_breakdowns(replayed, profile)


def _with_breakdowns(replayed: Replayed, profile: Profile) -> Replayed:
    """A command that now hangs or dies on a trivial file is not tested, but is far from fixed."""
    for _, failure in profile.breakdowns if replayed.state == "skipped" else []:
        if not profile.commands or failure.check == replayed.entry.record.command:
            detail = f"even on a trivial file, {failure.summary}"
            return replayed._replace(state="still failing", detail=detail)
    return replayed
