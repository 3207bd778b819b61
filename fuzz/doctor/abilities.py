"""Which ops a compiler has so far, and so which week it has reached."""

from collections import Counter
from dataclasses import replace

from fuzz.checks.command import Command
from fuzz.checks.commands import RUN
from fuzz.checks.failure import Failure, abnormal_end, shown_stderr
from fuzz.checks.harness import Harness, Mode
from fuzz.checks.packs import pack_graphs
from fuzz.compilers.replies import Reply, has_crashed, read_exit
from fuzz.doctor.probes import Probe, probes
from fuzz.doctor.profile import Profile, Sighting
from fuzz.generate.exemplars import DATA_FILES
from fuzz.source import Source
from oracle.dialects import get_dialect
from oracle.ops import DEFAULT_WEEK
from oracle.verdict import judge

# A compiler that takes only one later feature may well be one of week 1 that forgot a ban.
_PROBES_TO_LEAVE_WEEK_1 = 2
_WITH_AXES = """%b = buffer 40 dtype=i32 slot=0   %r = range {} axis={}   %v = shrink %b {} []
%s = store %v %r   %e = end %s %r   %n = after %b %e   %w = shrink %n 1 []
%x = load %w   %t = assert %x 1
"""
# A valid loop, and then three that are invalid from week 7 on.
_AXES_TO_TRY = ((2, "upcast", "%r"), (33, "upcast", "%r"), (2, "sideways", "%r"), (2, "thread", "1"))


class Prober:
    """Puts the probes to a compiler, and notes in its profile what it lacks. Wrong values are for a campaign.

    `week` is the one that the user named, all of whose features are then demanded.
    """

    def __init__(self, harness: Harness, profile: Profile, week: int | None, mode: Mode) -> None:
        self._harness, self._profile, self._week, self._mode = harness, profile, week, mode
        self._probes = probes(harness.dialect, harness.dialect.last_week)
        self._first_week = get_dialect(harness.dialect.name, 1)

    def find_features(self, command: Command) -> None:
        profile, demands = self._profile, self._profile.target.demands
        finds_week = command is RUN and self._week is None
        last = self._last_week_to_try() if finds_week else self._profile.target.week
        known = [probe for probe in self._probes if probe.week <= last and probe.suits(command)]
        asked = [
            probe
            for probe in known
            if probe.features.isdisjoint(demands.lacking(command.name))
            and (probe.features | probe.needs).isdisjoint(demands.skipped)
        ]
        replies = zip(asked, self._replies(asked, command), strict=True)
        refusals = [(probe, reply) for probe, reply in replies if _is_refusal(reply)]
        refused = [probe for probe, _ in refusals]
        features = frozenset().union(*(probe.features for probe in refused))
        profile.target = profile.target.demanding(refused={**demands.refused, command.name: features})
        if finds_week:
            self._find_week(asked, refused)
        self._report(command, refusals)
        if refused:
            known = [probe for probe in known if probe in refused or not self._passes_in_week_1(probe)]
            gaps = _gaps(refused, known, profile.target.week) if finds_week else ""
            profile.untested.append(
                f"{_listing(refused, known)}, which the compiler refuses to {command.name}{gaps}"
            )

    def _last_week_to_try(self) -> int:
        """A compiler that ignores `axis` takes every parallel probe, so it has to show that it reads it."""
        harness = self._harness
        if harness.dialect.last_week == DEFAULT_WEEK:
            return DEFAULT_WEEK
        tests = [_WITH_AXES.format(bound, axis, at) for bound, axis, at in _AXES_TO_TRY]
        cases = [harness.case(Source(test.encode())) for test in tests]
        calls = [cases] if self._profile.target.takes_many_files else [[case] for case in cases]
        right, *wrong = (reply.verdict for call in calls for reply in harness.verdicts(call, self._mode))
        return harness.dialect.last_week if right == "pass" and "invalid" in wrong else DEFAULT_WEEK

    def find_later_weeks(self) -> None:
        """A compiler that is tested in week 1, but has gone on, cannot keep that week's budgets and bans."""
        if not self._profile.target.dialect.is_week_1_mode:
            return
        later = [probe for probe in self._probes if probe.week == 2]
        if sum(reply.verdict == "pass" for reply in self._replies(later, RUN)) >= _PROBES_TO_LEAVE_WEEK_1:
            self._profile.target = self._profile.target.demanding(accepts_later_weeks=True)
            self._profile.untested.append(
                "week 1's budgets and bans, since the compiler has moved on to later weeks; see --budgets"
            )

    def _find_week(self, asked: list[Probe], refused: list[Probe]) -> None:
        """The highest week of which it takes most probes, so that a stray feature does not count."""
        later = [probe for probe in asked if probe.week > 1 and not self._passes_in_week_1(probe)]
        taken = [probe for probe in later if probe not in refused]
        weeks = Counter(probe.week for probe in later)
        counts = Counter(probe.week for probe in taken)
        week = max((each for each in weeks if 2 * counts[each] > weeks[each]), default=1)
        if self._first_week.is_week_1_mode and len(taken) < _PROBES_TO_LEAVE_WEEK_1:
            week = 1
        self._profile.target = replace(self._profile.target, week=week, is_week_detected=True)
        if strays := ", ".join(probe.name for probe in taken if probe.week > week):
            self._profile.untested.append(f"{strays}, which it takes ahead of week {week}; see --week")

    def _passes_in_week_1(self, probe: Probe) -> bool:
        """Where week 1 is a mode of its own, it has a few features that later modes bring back only late."""
        first = self._first_week
        return first.is_week_1_mode and judge(probe.source(RUN).data, first).verdict == "pass"

    def _report(self, command: Command, refusals: list[tuple[Probe, Reply]]) -> None:
        """With a named week each refusal is a finding. Without, only a crash in a week it has reached is."""
        missing: set[str] = set()
        crash_sites: set[str] = set()
        for probe, reply in refusals:
            site = abnormal_end(command.name, reply.finished, "").detail
            is_new_crash = has_crashed(reply.finished) and site not in crash_sites
            is_demanded = self._week is not None or (is_new_crash and probe.week <= self._profile.target.week)
            if is_demanded and probe.needs.isdisjoint(missing):
                crash_sites.add(site)
                self._profile.sightings.append(_missing_op(probe, command, reply))
            missing |= probe.features

    def _replies(self, group: list[Probe], command: Command) -> list[Reply]:
        """A reply for each probe, from as few calls as will do."""
        harness, mode = self._harness, self._mode
        if group and command is RUN and self._profile.target.takes_many_files:
            replies = harness.verdicts([harness.case(probe.source(command)) for probe in group], mode)
            if all(reply.verdict is not None for reply in replies):
                return replies

        def ask(source: Source) -> Reply:
            if command is RUN:
                return harness.verdicts([harness.case(source)], mode)[0]
            return read_exit(harness.translate(command.name, harness.case(source), mode))

        if len(group) > 1 and (command is not RUN or not harness.dialect.has_test_files):
            together = ask(pack_graphs([probe.graph(command) for probe in group])._replace(files=DATA_FILES))
            if together.verdict == "pass":
                return [together] * len(group)
        return list(mode.map(ask, [probe.source(command) for probe in group]))


def _is_refusal(reply: Reply) -> bool:
    is_answered = reply.verdict not in (None, "invalid") and reply.slip != "no-failed-line"
    return not is_answered and reply.finished.exceeded is None


def _listing(refused: list[Probe], known: list[Probe]) -> str:
    """Whole weeks by number, and the rest by name."""
    whole = sorted({each.week for each in refused} - {each.week for each in known if each not in refused})
    names = [probe.name for probe in refused if probe.week not in whole]
    if len(whole) > 1 and whole == list(range(whole[0], whole[-1] + 1)):
        return ", ".join([*names, f"all of weeks {whole[0]}-{whole[-1]}"])
    return ", ".join([*names, *(f"all of week {week}" for week in whole)])


def _gaps(refused: list[Probe], known: list[Probe], week: int) -> str:
    """Empty if the compiler has all of the detected week, and of those before it."""
    missing = [probe for probe in refused if probe.week <= week]
    if not missing:
        return ""
    complete = min(probe.week for probe in missing) - 1
    highest = f"the highest complete week is {complete}" if complete else "no week is complete"
    return f"; {highest}, and week {week} is tested without {_listing(missing, known)}"


def _missing_op(probe: Probe, command: Command, reply: Reply) -> Sighting:
    does = "crashes on" if has_crashed(reply.finished) else "refuses"
    failure = Failure(
        command.name,
        "missing-op",
        probe.name,
        f"the compiler {does} {probe.name}, so it is left out of all other programs",
        rule=f"{probe.name} is part of the language from week {probe.week}",
        cause=f"missing {probe.name}",
        stderr=shown_stderr(reply.finished),
    )
    return Sighting(command.with_header(probe.source(command)), failure)
