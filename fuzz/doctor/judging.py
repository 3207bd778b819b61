"""Examines the command of `--judge`, and learns its language from it and from the user's tests."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from fuzz.checks.commands import RUN
from fuzz.checks.fairness import Demands
from fuzz.checks.harness import Harness, Target
from fuzz.checks.judged_tests import language_of
from fuzz.compilers.compiler import ProcessCompiler
from fuzz.doctor.diagnosis import diagnose
from fuzz.doctor.probes import probes
from fuzz.doctor.profile import Profile
from fuzz.errors import SetupError
from fuzz.source import Source
from fuzz.surface.asking import ACCEPTED
from fuzz.surface.tree import Unreadable, read
from fuzz.text import plural
from oracle.ops import DEFAULT_WEEK

# A judge that passes fewer of the later weeks' probes is taken to have week 1 alone, with its budgets.
_PROBES_TO_LEAVE_WEEK_1 = 2


def examine_judge(judge: ProcessCompiler, dialect: str | None) -> Target:
    """The judge, as if it were under test. Raises SetupError if it is of no use."""
    try:
        profile = diagnose(judge, dialect, None, Demands(("run",), is_judged=True))
    except SetupError as error:
        raise SetupError(f"the judge is of no use: {error}") from None
    if profile.breakdowns:
        raise SetupError(
            "the judge is of no use: on a trivial file, "
            + profile.breakdowns[0].failure.summary.replace("the compiler", "it")
        )
    return profile.target


def with_language(
    profile: Profile, seeds: Mapping[Path, Source], week: int | None, skip: Callable[[Path, object], None]
) -> Profile:
    """Adds the judge's language, and which of our own features it has. Seeds of no use go to `skip`."""
    with Harness(profile.target) as harness:
        assert harness.command_judge is not None
        files, usable = [], []
        for (path, source), verdict in zip(
            seeds.items(), harness.command_judge.verdicts([*map(harness.case, seeds.values())]), strict=True
        ):
            try:
                if verdict is None:
                    raise Unreadable("the judge gives no verdict for it")
                usable.append(source)
                files += [(read(source.data), verdict)]
            except Unreadable as error:
                # A test of the syntax is meant not to parse, and is run as it is.
                if verdict != "invalid" or not path.name.startswith("rejected_"):
                    skip(path, error)
        if seeds and not any(verdict in ACCEPTED for _, verdict in files):
            raise SetupError(
                f"the judge accepts none of the {plural(len(seeds), 'seed')} that can be read: "
                "are they in its language?"
            )
        language = language_of(harness, [file for file, _ in files])
        known = [
            probe for probe in probes(harness.dialect, DEFAULT_WEEK) if probe.week <= (week or DEFAULT_WEEK)
        ]
        verdicts = harness.command_judge.verdicts([harness.case(probe.source(RUN)) for probe in known])
    taken = [probe for probe, verdict in zip(known, verdicts, strict=True) if verdict == "pass"]
    has_later_weeks = sum(probe.week > 1 for probe in taken) > _PROBES_TO_LEAVE_WEEK_1
    week = week or (max(probe.week for probe in taken) if has_later_weeks else 1)
    lacking = frozenset[str]().union(*(probe.features for probe in known if probe not in taken))
    profile.seeds, profile.lacking = tuple(usable), lacking
    profile.target = replace(profile.target, language=language, week=week)
    return profile
