"""Finds out, with no configuration, what a compiler speaks and how much of it."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fuzz.checks.bench import Bench, Target
from fuzz.checks.case import Case
from fuzz.checks.examine import TRIVIAL
from fuzz.checks.failure import Failure, abnormal_end, shown_stderr
from fuzz.checks.packs import pack
from fuzz.compilers.compiler import GRADER_SECONDS, Compiler
from fuzz.compilers.probes import DATA_FILES, Probe, probes
from fuzz.compilers.replies import SLIPS, Reply, read_exit, read_lines
from fuzz.errors import SetupError
from fuzz.process import Finished, printable
from fuzz.source import Source
from oracle.dialect import Dialect
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.features import feature_weeks
from oracle.graph import Graph
from oracle.ops import LAST_WEEK

COMMANDS = ("run", "render", "simplify")

# These read the same in every dialect.
_FAILING = Source(b"%t = assert 1 2\n")
_INVALID = Source(b"%t = assert 1 true\n")
_TO_SIMPLIFY = Source(b"%out = add 1 2\n")
_C_START = re.compile(
    rb"\s*(#|//|/\*|(static|void|typedef|extern|inline|const|enum|struct|u?int\w*|float|bool|_\w+)\b)"
)


class Sighting(NamedTuple):
    """A failure on a program that is already as small as can be."""

    source: Source
    failure: Failure


@dataclass
class Profile:
    target: Target
    commands: list[str] = field(default_factory=list)  # Those that work.
    refused: set[str] = field(default_factory=set)  # Features that it cannot run.
    unrendered: set[str] = field(default_factory=set)  # Features that it runs but cannot render.
    slips: list[str] = field(default_factory=list)  # One line each.
    untested: list[str] = field(default_factory=list)  # One line each.
    sightings: list[Sighting] = field(default_factory=list)


def _source(graph: Graph) -> Source:
    files = DATA_FILES if any(buffer.attrs.url for buffer in graph.buffers) else {}
    return Source(graph.dialect.format(graph.program).encode(), files)


def _said(finished: Finished) -> str:
    lines = printable(finished.stderr.strip() or finished.stdout.strip(), 2000).splitlines()
    return f"it {finished.describe()}" + (f", saying: {lines[-1][:160]}" if lines else "")


def _ask(compiler: Compiler, dialect: Dialect, source: Source) -> Reply:
    contract = dialect.contract
    finished = compiler.call(contract.verdict_command, [source], GRADER_SECONDS)
    return read_lines(finished, contract, 1)[0] if contract.prints_verdicts else read_exit(finished)


def _detect(compiler: Compiler, names: tuple[str, ...]) -> tuple[Dialect, Reply]:
    """The dialect whose contract the compiler answers in, and its reply to a trivial file."""
    dialects = [get_dialect(name) for name in names]
    first = _ask(compiler, dialects[0], TRIVIAL)
    if first.finished.exceeded is not None:
        return dialects[0], first
    for dialect in dialects[1:]:
        contract = dialect.contract
        prints_words = contract.prints_verdicts and read_lines(first.finished, contract, 1)[0].verdict
        if prints_words or first.verdict != "pass":
            reply = _ask(compiler, dialect, TRIVIAL)
            if reply.verdict is not None:
                return dialect, reply
    return dialects[0], first


def diagnose(
    compiler: Compiler, dialect_name: str | None, week: int | None, commands: tuple[str, ...] = COMMANDS
) -> Profile:
    """Raises SetupError if the compiler cannot be tested at all."""
    dialect, trivial = _detect(compiler, (dialect_name,) if dialect_name else DIALECT_NAMES)
    target = Target(dialect.name, week or LAST_WEEK, compiler, start_seconds=trivial.finished.seconds)
    profile = Profile(target)
    if trivial.finished.exceeded is not None or trivial.finished.code < 0:
        failure = abnormal_end("run", trivial.finished, dialect.contract.words["pass"])
        profile.sightings.append(Sighting(TRIVIAL, failure))
        profile.slips.append(f"on `%t = assert 1 1`, {failure.summary}")
        profile.untested.append("everything else, since the compiler fails on a trivial file")
        return profile
    bench = Bench(replace(target, week=LAST_WEEK))
    bench.threads = 4
    if "run" in commands or trivial.verdict == "pass":
        _check_verdicts(bench, profile, trivial, is_guessed=dialect_name is None)
    candidates = probes(dialect, week or LAST_WEEK)
    if "run" in profile.commands:
        _probe(bench, profile, candidates, "run", is_demanded=week is not None)
        _find_week(bench, profile, week)
    if "render" in commands and profile.target.week > 1:
        _check_render(bench, profile, candidates, is_demanded=week is not None)
    if "simplify" in commands:
        _check_simplify(bench, profile)
    profile.commands = [command for command in profile.commands if command in commands]
    return profile


def _check_verdicts(bench: Bench, profile: Profile, trivial: Reply, *, is_guessed: bool) -> None:
    contract, command = bench.dialect.contract, bench.target.compiler.command if bench.target.compiler else ""
    failing, invalid = bench.each(lambda source: bench.verdicts([source])[0], [_FAILING, _INVALID])
    replies = (trivial, failing, invalid)
    if len({(reply.verdict, reply.finished.code) for reply in replies}) == 1 or trivial.verdict != "pass":
        usage = " ".join([command, *contract.verdict_command, "FILE"])
        advice = 'if it is a wrapper script, pass the arguments on with "$@"'
        advice += "" if is_guessed else f"; is it really a {bench.dialect.name} compiler?"
        what = (
            "gives the same answer for every file"
            if trivial.verdict == failing.verdict
            else "fails `%t = assert 1 1`"
        )
        raise SetupError(f"`{usage}` {what} ({_said(trivial.finished)}): {advice}")
    profile.commands.append("run")
    profile.slips += [SLIPS[slip][0] for slip in dict.fromkeys(reply.slip for reply in replies) if slip]
    if contract.prints_verdicts:
        verdicts = [reply.verdict for reply in bench.verdicts([TRIVIAL, _FAILING])]
        profile.target = replace(profile.target, takes_many_files=None not in verdicts)
        if None in verdicts:
            profile.slips.append("it does not answer every file of a call, so each gets a call of its own")


def _replies(bench: Bench, profile: Profile, group: list[Probe], command: str) -> list[Reply]:
    """A reply for each probe, from as few calls as will do."""
    if command == "run" and profile.target.takes_many_files:
        replies = bench.verdicts([_source(probe.test) for probe in group])
        if all(reply.verdict == "pass" for reply in replies):
            return replies

    def ask(some: list[Probe]) -> Reply:
        graphs = [probe.test if command == "run" else probe.kernel for probe in some]
        source = pack(graphs)._replace(files=DATA_FILES) if len(graphs) > 1 else _source(graphs[0])
        return (
            bench.verdicts([source])[0]
            if command == "run"
            else read_exit(bench.translate("render", Case(source, bench.dialect)))
        )

    if command == "render" or not bench.dialect.has_test_files:
        together = ask(group)
        if together.verdict == "pass" or len(group) == 1:
            return [together] * len(group)
    return bench.each(lambda probe: ask([probe]), group)


def _probe(
    bench: Bench, profile: Profile, candidates: list[Probe], command: str, *, is_demanded: bool
) -> None:
    """Note the features that the compiler refuses or crashes on. Wrong values are for a campaign."""
    missing = profile.refused if command == "run" else profile.unrendered
    group = [probe for probe in candidates if not probe.features & profile.refused]
    refused = []
    for probe, reply in zip(group, _replies(bench, profile, group, command), strict=True):
        is_refused = reply.verdict in (None, "invalid") or reply.slip == "no-failed-line"
        if is_refused and reply.finished.exceeded is None:
            if is_demanded and not probe.needs & missing:
                profile.sightings.append(_missing_op(probe, command, reply))
            missing.update(probe.features)
            refused.append(probe)
    if refused:
        profile.untested.append(f"{_listing(refused, candidates)}, which the compiler refuses to {command}")


def _listing(refused: list[Probe], candidates: list[Probe]) -> str:
    """Whole weeks by number, and the rest by name."""
    whole = [week for week in range(1, LAST_WEEK + 1) if _week_is_refused(week, refused, candidates)]
    names = [probe.name for probe in refused if probe.week not in whole]
    return ", ".join([*names, *(f"all of week {week}" for week in whole)])


def _week_is_refused(week: int, refused: list[Probe], candidates: list[Probe]) -> bool:
    of_week = [probe for probe in candidates if probe.week == week]
    return bool(of_week) and all(probe in refused for probe in of_week)


def _missing_op(probe: Probe, command: str, reply: Reply) -> Sighting:
    rule = f"week {probe.week} has {probe.name}"
    failure = Failure(
        "run" if command == "run" else "render",
        "missing-op",
        probe.name,
        f"{command} refuses {probe.name}: the compiler {reply.finished.describe()}",
        rule=rule,
        cause=f"missing {probe.name}",
        stderr=shown_stderr(reply.finished),
    )
    return Sighting(_source(probe.test if command == "run" else probe.kernel), failure)


def _find_week(bench: Bench, profile: Profile, week: int | None) -> None:
    weeks = feature_weeks(bench.dialect)
    if week is None:
        week = max((first for name, first in weeks.items() if name not in profile.refused), default=1)
    has_moved_on = False
    if get_dialect(bench.dialect.name, week) is not bench.dialect:
        later = [probe for probe in probes(bench.dialect, week + 1) if probe.week > week]
        has_moved_on = any(reply.verdict == "pass" for reply in _replies(bench, profile, later, "run"))
    if has_moved_on:
        profile.untested.append("week 1's budgets and bans, since the compiler has moved on to later weeks")
    profile.target = replace(profile.target, week=week, has_moved_on=has_moved_on)


def _check_render(bench: Bench, profile: Profile, candidates: list[Probe], *, is_demanded: bool) -> None:
    simplest = next(probe for probe in probes(bench.dialect, 2) if "buffer" in probe.features)
    finished = bench.translate("render", bench.case(_source(simplest.kernel)))
    if finished.exceeded is not None or finished.code < 0:
        profile.sightings.append(
            Sighting(_source(simplest.kernel), abnormal_end("render", finished, "exit 0"))
        )
        profile.untested.append(f"render, since on a trivial file {_said(finished)}")
    elif finished.code != 0 or b"kernel" not in finished.stdout:
        profile.untested.append(f"render, which is not written yet ({_said(finished)})")
    else:
        profile.commands.append("render")
        if not _C_START.match(finished.stdout):
            first = printable(finished.stdout.strip().partition(b"\n")[0], 60)
            profile.slips.append(f"render prints more than C on stdout (`{first}`); send that to stderr")
        _probe(bench, profile, candidates, "render", is_demanded=is_demanded)


def _check_simplify(bench: Bench, profile: Profile) -> None:
    finished = bench.translate("simplify", bench.case(_TO_SIMPLIFY))
    if finished.exceeded is not None or finished.code < 0:
        profile.sightings.append(Sighting(_TO_SIMPLIFY, abnormal_end("simplify", finished, "exit 0")))
    if finished.exceeded is None and finished.code == 0 and b"%out" in finished.stdout:
        profile.commands.append("simplify")
    else:
        profile.untested.append(f"simplify, which is not written yet ({_said(finished)})")
