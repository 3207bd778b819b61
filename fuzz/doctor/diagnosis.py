"""Tries each command of a compiler on trivial files, and tells working from unwritten from broken."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from fuzz.checks.command import Command
from fuzz.checks.commands import COMMANDS, RUN
from fuzz.checks.failure import abnormal_end
from fuzz.checks.fairness import Demands
from fuzz.checks.harness import Harness, Mode, Target
from fuzz.checks.outcome import failures_in
from fuzz.compilers.compiler import GRADER_SECONDS, ProcessCompiler
from fuzz.compilers.replies import SLIPS, Reply, has_crashed, read_lines, read_verdicts
from fuzz.doctor.abilities import Prober
from fuzz.doctor.profile import Profile, Sighting
from fuzz.errors import SetupError
from fuzz.process import Finished
from fuzz.source import TRIVIAL, TRIVIAL_FAILING, Source
from fuzz.text import printable
from oracle.dialect import Dialect
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.ops import LAST_WEEK

_INVALID = Source(b"%t = assert 1 true\n")
_COLD_SECONDS = 1.0


@dataclass(frozen=True)
class _RetryingCompiler(ProcessCompiler):
    """Calls again after a crash, so that one which comes by chance is not taken for a missing op or command."""

    flaky: list[Sighting] = field(default_factory=list)
    _steady: set[str] = field(default_factory=set)  # The places of the crashes that have repeated.

    def call(self, words: Sequence[str], sources: Sequence[Source], seconds: float) -> Finished:
        first = super().call(words, sources, seconds)
        if not has_crashed(first):
            return first
        command = COMMANDS.get(" ".join(words), RUN)
        crash = abnormal_end(command.name, first, "an answer")
        second = first if crash.detail in self._steady else super().call(words, sources, seconds)
        if has_crashed(second):
            self._steady.add(crash.detail)
        else:
            self.flaky.append(
                Sighting(sources[0]._replace(data=command.header + sources[0].data), crash, True)
            )
        return second


def diagnose(
    compiler: ProcessCompiler,
    dialect_name: str | None,
    week: int | None,
    demands: Demands,
    *,
    keeps_budgets: bool = False,
    threads: int = 1,
) -> Profile:
    """Raises SetupError if the compiler cannot be tested at all.

    `keeps_budgets` demands week 1's regardless.
    """
    retrying = _RetryingCompiler(compiler.command, compiler.argv, compiler.cwd)
    dialect, trivial = _detect(retrying, (dialect_name,) if dialect_name else DIALECT_NAMES)
    start, seconds = trivial.finished.seconds, GRADER_SECONDS
    profile = Profile(
        Target(dialect.name, week or LAST_WEEK, demands, retrying, start_seconds=start, seconds=seconds)
    )
    if trivial.finished.exceeded is not None or trivial.finished.code < 0:
        profile.sightings.append(
            Sighting(TRIVIAL, abnormal_end("run", trivial.finished, dialect.contract.words["pass"]))
        )
        profile.target = profile.target.demanding(broken=frozenset(demands.asked))
        profile.untested.append(f"anything more, since on a trivial file {_said(trivial.finished)}")
    else:
        with Harness(replace(profile.target, week=LAST_WEEK)) as harness:
            doctor = _Doctor(harness, profile, week, threads)
            doctor.examine(trivial, keeps_budgets, doubts_dialect=dialect_name is not None)
    profile.sightings += {each.failure.detail: each for each in retrying.flaky}.values()
    profile.target = replace(profile.target, compiler=compiler)
    return profile


def _said(finished: Finished) -> str:
    lines = [] if finished.exceeded else (finished.stderr.strip() or finished.stdout.strip()).splitlines()
    return f"it {finished.describe()}" + (f", saying: {printable(lines[-1], 160)}" if lines else "")


def _ask(compiler: ProcessCompiler, dialect: Dialect) -> Reply:
    finished = compiler.call(dialect.contract.verdict_command, [TRIVIAL], GRADER_SECONDS)
    return read_verdicts(finished, dialect.contract)[0]


def _detect(compiler: ProcessCompiler, names: tuple[str, ...]) -> tuple[Dialect, Reply]:
    """The dialect whose contract the compiler answers in, and its reply to a trivial file."""
    dialects = [get_dialect(name) for name in names]
    first = _ask(compiler, dialects[0])
    if first.finished.exceeded == "time" or first.finished.seconds > _COLD_SECONDS:
        # A build tool may have had to build the compiler first.
        first = _ask(compiler, dialects[0])
    if first.finished.exceeded is not None:
        return dialects[0], first
    for dialect in dialects[1:]:
        if _prints_a_verdict(first.finished, dialect) or first.verdict != "pass":
            reply = _ask(compiler, dialect)
            if reply.verdict is not None:
                return dialect, reply
    return dialects[0], first


def _prints_a_verdict(finished: Finished, dialect: Dialect) -> bool:
    return (
        dialect.contract.prints_verdicts and read_lines(finished, dialect.contract, 1)[0].verdict is not None
    )


class _Doctor:
    """Fills in the profile of a compiler that has answered one trivial file."""

    def __init__(self, harness: Harness, profile: Profile, week: int | None, threads: int) -> None:
        self._harness, self._profile = harness, profile
        self._mode: Mode = profile.target.final(threads=threads)
        self._prober = Prober(harness, profile, week, profile.target.search(threads=threads))

    def examine(self, trivial: Reply, keeps_budgets: bool, *, doubts_dialect: bool) -> None:
        harness, profile, asked = self._harness, self._profile, self._profile.target.demands.asked
        with ThreadPoolExecutor() as background:
            # Asked for now and read later, since a campaign's first finding waits for the doctor.
            early = self._translations() if self._mode.threads > 1 else []
            answers = {command: background.submit(self._translate_trivial, command) for command in early}
            complaint = self._check_verdicts(trivial)
            if complaint is None:
                self._prober.find_features(RUN)
                if not keeps_budgets:
                    self._prober.find_later_weeks()
            elif "run" in asked:
                usage = " ".join(
                    [str(profile.target.compiler.command), *harness.dialect.contract.verdict_command]
                )
                doubt = f"; is it really a {harness.dialect.name} compiler?" if doubts_dialect else ""
                raise SetupError(f"`{usage} FILE` {complaint}{doubt}")
            for command in self._translations():
                finished = (
                    answers[command].result() if command in answers else self._translate_trivial(command)
                )
                if self._works(command, finished) and command.builds_kernels:
                    self._prober.find_features(command)
        profile.sightings = [
            each for each in profile.sightings if each.failure.check != "run" or "run" in asked
        ]

    def _translations(self) -> list[Command]:
        target = self._profile.target
        asked = [COMMANDS[name] for name in target.demands.asked if name != "run"]
        return [command for command in asked if command.first_week(target.dialect) <= target.week]

    def _translate_trivial(self, command: Command) -> Finished:
        harness = self._harness
        return harness.translate(command.name, harness.case(command.trivial(harness.dialect)), self._mode)

    def _check_verdicts(self, trivial: Reply) -> str | None:
        """What makes its verdicts of no use, if anything does."""
        harness, profile, mode = self._harness, self._profile, self._mode
        passing, failing, invalid = map(harness.case, (TRIVIAL, TRIVIAL_FAILING, _INVALID))
        replies = [trivial, *mode.map(lambda case: harness.verdicts([case], mode)[0], [failing, invalid])]
        if len({(reply.verdict, reply.finished.code) for reply in replies}) == 1:
            cure = 'if it is a wrapper script, pass the arguments on with "$@"'
            return f"gives the same answer for every file ({_said(trivial.finished)}): {cure}"
        if trivial.verdict != "pass":
            return (
                f"fails `{TRIVIAL.text.strip()}` ({_said(trivial.finished)}): make that one line pass first"
            )
        profile.slips += [SLIPS[slip][0] for slip in dict.fromkeys(reply.slip for reply in replies) if slip]
        if harness.dialect.contract.prints_verdicts:
            answers_all = all(reply.verdict for reply in harness.verdicts([passing, failing], mode))
            profile.target = replace(profile.target, takes_many_files=answers_all)
            if not answers_all:
                profile.slips.append(
                    "it does not answer every file of a call, so each gets a call of its own"
                )
        return None

    def _works(self, command: Command, finished: Finished) -> bool:
        """Only a plain refusal means that a command is not written yet. Any other failure is a finding."""
        harness, profile = self._harness, self._profile
        has_output = (
            finished.code == 0 and not finished.exceeded and command.sign_of_output in finished.stdout
        )
        has_refused = finished.code != 0 and not finished.exceeded and not has_crashed(finished)
        # A bracket compiler that lacks the command takes its name for one more file.
        if has_refused or _prints_a_verdict(finished, harness.dialect):
            profile.target = profile.target.demanding(
                unwritten=profile.target.demands.unwritten | {command.name}
            )
            profile.untested.append(f"{command.name}, which is not written yet ({_said(finished)})")
            return False
        source = command.trivial(harness.dialect)
        failures = (
            () if has_output else failures_in(command.outcome(harness, harness.case(source), self._mode))
        )
        if not failures:
            if has_output and not command.start_of_output.match(finished.stdout):
                noise = printable(finished.stdout.strip().splitlines()[0], 60)
                slip = f"{command.name} prints more than {command.product} on stdout (`{noise}`)"
                profile.slips.append(f"{slip}; send it to stderr")
            return True
        failure = failures[0]
        profile.target = profile.target.demanding(broken=profile.target.demands.broken | {command.name})
        profile.untested.append(
            f"{command.name}, since on a trivial file {failure.summary}; if it is not written yet, see --only"
        )
        # Failing in the same way in a second command is not a second bug.
        if not any(
            known.failure.summary == failure.summary and known.failure.stderr == failure.stderr
            for known in profile.sightings
        ):
            profile.sightings.append(Sighting(source._replace(data=command.header + source.data), failure))
        return False
