"""Which ops a compiler has so far, and so which week it has reached."""

from collections.abc import Collection
from dataclasses import replace

from fuzz.checks.bench import Bench
from fuzz.checks.failure import Failure, shown_stderr
from fuzz.checks.packs import pack
from fuzz.compilers.probes import DATA_FILES, Probe, probes
from fuzz.compilers.profile import Profile, Sighting
from fuzz.compilers.replies import Reply, read_exit
from fuzz.source import HEADERS, Source
from oracle.dialects import get_dialect
from oracle.ops import LAST_WEEK
from oracle.verdict import judge


def probe_features(
    bench: Bench, profile: Profile, command: str, week: int | None, skipped: Collection[str]
) -> None:
    """Note the features that the compiler refuses or crashes on. Wrong values are for a campaign.

    A feature of a week that the user named is demanded, unless it is among those `skipped`.
    """
    missing = profile.refused if command == "run" else profile.unrendered
    candidates = probes(bench.dialect, week or profile.target.week)
    group = [
        probe
        for probe in candidates
        if not probe.features & profile.refused and (probe.features | probe.needs).isdisjoint(skipped)
    ]
    refused = []
    for probe, reply in zip(group, _replies(bench, profile, group, command), strict=True):
        is_refused = reply.verdict in (None, "invalid") or reply.slip == "no-failed-line"
        if is_refused and reply.finished.exceeded is None:
            if week is not None and not probe.needs & missing:
                profile.sightings.append(_missing_op(probe, command, reply))
            missing.update(probe.features)
            refused.append(probe)
    if refused:
        candidates = [
            probe for probe in candidates if probe in refused or not _passes_in_week_1(bench, probe)
        ]
        profile.untested.append(f"{_listing(refused, candidates)}, which the compiler refuses to {command}")


def find_week(bench: Bench, profile: Profile, week: int | None) -> None:
    if week is None:
        had = [probe for probe in probes(bench.dialect, LAST_WEEK) if not probe.features & profile.refused]
        week = max((probe.week for probe in had if not _passes_in_week_1(bench, probe)), default=1)
    has_moved_on = False
    if get_dialect(bench.dialect.name, week) is not bench.dialect:
        later = [probe for probe in probes(bench.dialect, week + 1) if probe.week > week]
        has_moved_on = any(reply.verdict == "pass" for reply in _replies(bench, profile, later, "run"))
    if has_moved_on:
        profile.untested.append("week 1's budgets and bans, since the compiler has moved on to later weeks")
    profile.target = replace(profile.target, week=week, has_moved_on=has_moved_on)


def _passes_in_week_1(bench: Bench, probe: Probe) -> bool:
    """Where week 1 is a mode of its own, it has a few features that later modes bring back only late."""
    first = get_dialect(bench.dialect.name, 1)
    return first is not bench.dialect and judge(probe.source("run").data, first).verdict == "pass"


def _replies(bench: Bench, profile: Profile, group: list[Probe], command: str) -> list[Reply]:
    """A reply for each probe, from as few calls as will do."""
    if not group:
        return []
    if command == "run" and profile.target.takes_many_files:
        replies = bench.verdicts([probe.source(command) for probe in group])
        if all(reply.verdict is not None for reply in replies):
            return replies

    def ask(source: Source) -> Reply:
        if command == "run":
            return bench.verdicts([source])[0]
        return read_exit(bench.translate("render", bench.case(source)))

    if len(group) > 1 and (command == "render" or not bench.dialect.has_test_files):
        together = ask(pack([probe.graph(command) for probe in group])._replace(files=DATA_FILES))
        if together.verdict == "pass":
            return [together] * len(group)
    return bench.each(ask, [probe.source(command) for probe in group])


def _listing(refused: list[Probe], candidates: list[Probe]) -> str:
    """Whole weeks by number, and the rest by name."""
    whole = [week for week in range(1, LAST_WEEK + 1) if _week_is_refused(week, refused, candidates)]
    names = [probe.name for probe in refused if probe.week not in whole]
    if len(whole) > 1 and whole == list(range(whole[0], whole[-1] + 1)):
        return ", ".join([*names, f"all of weeks {whole[0]}-{whole[-1]}"])
    return ", ".join([*names, *(f"all of week {week}" for week in whole)])


def _week_is_refused(week: int, refused: list[Probe], candidates: list[Probe]) -> bool:
    of_week = [probe for probe in candidates if probe.week == week]
    return bool(of_week) and all(probe in refused for probe in of_week)


def _missing_op(probe: Probe, command: str, reply: Reply) -> Sighting:
    failure = Failure(
        "run" if command == "run" else "render",
        "missing-op",
        probe.name,
        f"the compiler refuses {probe.name}, so it is left out of all other programs",
        rule=f"{probe.name} is part of the language from week {probe.week}",
        cause=f"missing {probe.name}",
        stderr=shown_stderr(reply.finished),
    )
    source = probe.source(command)
    return Sighting(source._replace(data=HEADERS.get(command, b"") + source.data), failure)
