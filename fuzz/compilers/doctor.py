"""Finds out, with no configuration, what a compiler speaks and which of its commands work."""

import re
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from fuzz.checks.bench import Bench, Target
from fuzz.checks.examine import TRIVIAL
from fuzz.checks.failure import Check, abnormal_end
from fuzz.compilers.abilities import find_week, probe_features
from fuzz.compilers.compiler import GRADER_SECONDS, Compiler
from fuzz.compilers.probes import probes
from fuzz.compilers.profile import Profile, Sighting
from fuzz.compilers.replies import SLIPS, Reply, read_exit, read_lines
from fuzz.errors import SetupError
from fuzz.process import Finished, printable
from fuzz.source import Source
from oracle.commands import COMMANDS
from oracle.dialect import Dialect
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.ops import LAST_WEEK

__all__ = ["Profile", "Sighting", "diagnose"]


# These read the same in every dialect.
_FAILING = Source(b"%t = assert 1 2\n")
_INVALID = Source(b"%t = assert 1 true\n")
_TO_SIMPLIFY = Source(b"%out = add 1 2\n")
_C_START = re.compile(
    rb"\s*(#|//|/\*|(static|void|typedef|extern|inline|const|enum|struct|union|unsigned|signed"
    rb"|u?int\w*|size_t|long|short|char|float|double|bool|_\w+)\b)"
)
_COLD_SECONDS = 1.0
_THREADS = 4


def diagnose(
    compiler: Compiler,
    dialect_name: str | None,
    week: int | None,
    commands: tuple[str, ...] = COMMANDS,
    skipped: Collection[str] = (),
) -> Profile:
    """Raises SetupError if the compiler cannot be tested at all. The `skipped` ops are not asked for."""
    dialect, trivial = _detect(compiler, (dialect_name,) if dialect_name else DIALECT_NAMES)
    target = Target(dialect.name, week or LAST_WEEK, compiler, start_seconds=trivial.finished.seconds)
    profile = Profile(target)
    if _breaks_down(profile, "run", TRIVIAL, trivial.finished, dialect.contract.words["pass"]):
        profile.untested.append(f"anything more, since on a trivial file {_said(trivial.finished)}")
        return profile
    bench = Bench(replace(target, week=LAST_WEEK))
    bench.threads = _THREADS
    with bench.working(), ThreadPoolExecutor() as background:
        # Asked for now and read later, since a campaign's first finding waits for the doctor.
        wanted = [
            name for name in ("render", "simplify") if name in commands and (name, week) != ("render", 1)
        ]
        trivia = {name: background.submit(_translate_trivial, bench, name) for name in wanted}
        complaint = _check_verdicts(bench, profile, trivial)
        if complaint is not None and "run" in commands:
            doubt = f"; is it really a {dialect_name} compiler?" if dialect_name else ""
            raise SetupError(f"`{_usage(compiler, dialect)}` {complaint}{doubt}")
        if complaint is None:
            with bench.allowing(target.search_seconds):
                probe_features(bench, profile, "run", week, skipped)
                find_week(bench, profile, week)
        if (
            "render" in commands
            and profile.target.week > 1
            and _check_render(profile, *trivia["render"].result())
        ):
            with bench.allowing(target.search_seconds):
                probe_features(bench, profile, "render", week, skipped)
        if "simplify" in commands:
            _check_simplify(profile, *trivia["simplify"].result())
    profile.commands = [command for command in profile.commands if command in commands]
    profile.sightings = [each for each in profile.sightings if each.failure.check in commands]
    return profile


def _usage(compiler: Compiler, dialect: Dialect) -> str:
    return " ".join([compiler.command, *dialect.contract.verdict_command, "FILE"])


def _said(finished: Finished) -> str:
    if finished.exceeded is not None:
        return f"it {finished.describe()}"
    lines = (finished.stderr.strip() or finished.stdout.strip()).splitlines()
    return f"it {finished.describe()}" + (f", saying: {printable(lines[-1], 160)}" if lines else "")


def _ask(compiler: Compiler, dialect: Dialect, source: Source) -> Reply:
    contract = dialect.contract
    finished = compiler.call(contract.verdict_command, [source], GRADER_SECONDS)
    return read_lines(finished, contract, 1)[0] if contract.prints_verdicts else read_exit(finished)


def _detect(compiler: Compiler, names: tuple[str, ...]) -> tuple[Dialect, Reply]:
    """The dialect whose contract the compiler answers in, and its reply to a trivial file."""
    dialects = [get_dialect(name) for name in names]
    first = _ask(compiler, dialects[0], TRIVIAL)
    if first.finished.exceeded == "time" or first.finished.seconds > _COLD_SECONDS:
        # A build tool may have had to build the compiler first.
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


def _breaks_down(profile: Profile, check: Check, source: Source, finished: Finished, expected: str) -> bool:
    """Whether the compiler hung, flooded or died. Doing the same in a second command is not a second bug."""
    if finished.exceeded is None and finished.code >= 0:
        return False
    failure = abnormal_end(check, finished, expected)
    if all(known.failure.kind != failure.kind for known in profile.sightings):
        profile.sightings.append(Sighting(source, failure))
    return True


def _check_verdicts(bench: Bench, profile: Profile, trivial: Reply) -> str | None:
    """What makes its verdicts of no use, if anything does."""
    failing, invalid = bench.each(lambda source: bench.verdicts([source])[0], [_FAILING, _INVALID])
    replies = (trivial, failing, invalid)
    if len({(reply.verdict, reply.finished.code) for reply in replies}) == 1:
        cure = 'if it is a wrapper script, pass the arguments on with "$@"'
        return f"gives the same answer for every file ({_said(trivial.finished)}): {cure}"
    if trivial.verdict != "pass":
        return f"fails `{TRIVIAL.text.strip()}` ({_said(trivial.finished)}): make that one line pass first"
    profile.commands.append("run")
    profile.slips += [SLIPS[slip][0] for slip in dict.fromkeys(reply.slip for reply in replies) if slip]
    if bench.dialect.contract.prints_verdicts:
        verdicts = [reply.verdict for reply in bench.verdicts([TRIVIAL, _FAILING])]
        profile.target = replace(profile.target, takes_many_files=None not in verdicts)
        if None in verdicts:
            profile.slips.append("it does not answer every file of a call, so each gets a call of its own")
    return None


def _translate_trivial(bench: Bench, command: str) -> tuple[Source, Finished]:
    source = _TO_SIMPLIFY
    if command == "render":
        source = next(probe for probe in probes(bench.dialect, 2) if "buffer" in probe.features).source(
            command
        )
    assert bench.target.compiler is not None
    return source, bench.target.compiler.call([command], [source], GRADER_SECONDS)


def _translated(
    profile: Profile, check: Check, source: Source, finished: Finished, sign: bytes
) -> bytes | None:
    """What `render` or `simplify` printed for a trivial file, if it printed anything that holds `sign`."""
    if _breaks_down(profile, check, source, finished, "exit 0"):
        profile.untested.append(f"{check}, since on a trivial file {_said(finished)}")
    elif finished.code != 0 or sign not in finished.stdout:
        profile.untested.append(f"{check}, which is not written yet ({_said(finished)})")
    else:
        profile.commands.append(check)
        return finished.stdout
    return None


def _check_render(profile: Profile, source: Source, finished: Finished) -> bool:
    code = _translated(profile, "render", source, finished, b"kernel")
    if code is not None and not _C_START.match(code):
        profile.slips.append(f"render prints more than C on stdout ({_first_line(code)}); send it to stderr")
    return code is not None


def _check_simplify(profile: Profile, source: Source, finished: Finished) -> None:
    text = _translated(profile, "simplify", source, finished, b"%out")
    if text is not None and not text.lstrip().startswith((b"%", b"#")):
        noise = _first_line(text)
        profile.slips.append(f"simplify prints more than a program on stdout ({noise}); send it to stderr")


def _first_line(output: bytes) -> str:
    return f"`{printable(output.strip().splitlines()[0], 60)}`"
