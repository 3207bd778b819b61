"""Tries each command of a compiler on trivial files, and tells working from unwritten from broken."""

import re
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from fuzz.checks.command import Command
from fuzz.checks.commands import COMMANDS, RUN
from fuzz.checks.failure import Failure, abnormal_end, without_particulars
from fuzz.checks.fairness import Demands
from fuzz.checks.harness import Harness, Mode, Target
from fuzz.checks.outcome import NotJudged, failures_in
from fuzz.compilers.compiler import BUILD_SECONDS, GRADER_SECONDS, ProcessCompiler
from fuzz.compilers.files import changed, stamps_of
from fuzz.compilers.replies import SLIPS, Reply, has_crashed, read_exit, read_lines, read_verdicts
from fuzz.doctor.abilities import Prober
from fuzz.doctor.complaints import colour_complaint, said, same_answer_complaint, uncoloured
from fuzz.doctor.profile import Profile, Sighting
from fuzz.errors import SetupError
from fuzz.native import checked_toolchain
from fuzz.process import Finished
from fuzz.source import TRIVIAL, TRIVIAL_FAILING, Source
from fuzz.surface.traits import FORMS
from fuzz.text import printable
from oracle.dialect import Dialect
from oracle.dialects import DIALECT_NAMES, get_dialect, week_problem
from oracle.ops import DEFAULT_WEEK

_INVALID = Source(b"%t = assert 1 true\n")
_MALFORMED = Source(b"%t = assert 1 %nothing\n")
_COLD_SECONDS = 1.0
# Calls of a compiler that starts faster than this may not overlap, so they are made again and again.
_OVERLAP_SECONDS = 0.04
# Of so many calls side by side, so many must fail before that is taken for a lock and not for chance.
_CALLS_SIDE_BY_SIDE, _COLLISIONS = 8, 3
# How a compiler that has no `run` command complains of that word.
_NO_FILE_RUN = re.compile(
    rb"^(?=.*\brun\b).*(?:no such file|not ?found|ENOENT|not exist|(?:not|n't) (?:open|read))",
    re.IGNORECASE | re.MULTILINE,
)
# The kinds of failure that a stray line can cause in what `render` or `simplify` prints.
_SPOILT_KINDS = ("build-error", "bad-simplify", "broken-contract")


class _CannotRunTwice(Exception):
    """Calls that overlap fail, as under `dune exec`, and calls that do not overlap pass."""


@dataclass(frozen=True)
class _RetryingCompiler(ProcessCompiler):
    """Calls again after a crash, so that one by chance is not taken for a missing op or command."""

    flaky: list[Sighting] = field(default_factory=list)
    _steady: set[str] = field(default_factory=set)  # The places of the crashes that have repeated.

    def call(self, words: Sequence[str], sources: Sequence[Source], seconds: float) -> Finished:
        first = super().call(words, sources, seconds)
        is_answer = read_exit(first).verdict and not read_exit(first).slip
        if not is_answer and (denial := self.sandbox.denial(first.stderr.decode(errors="replace"))):
            raise SetupError(denial)
        if not has_crashed(first) or not sources:
            return first
        command = COMMANDS.get(" ".join(words), RUN)
        crash = abnormal_end(command.name, first, "an answer")
        second = first if crash.detail in self._steady else super().call(words, sources, seconds)
        if has_crashed(second):
            self._steady.add(crash.detail)
        else:
            self.flaky.append(Sighting(command.with_header(sources[0]), crash, is_flaky=True))
        return second


def diagnose(
    compiler: ProcessCompiler,
    dialect_name: str | None,
    week: int | None,
    demands: Demands,
    *,
    keeps_budgets: bool = False,
    threads: int = 1,
    cc: str | None = None,
) -> Profile:
    """Raises SetupError if the compiler cannot be tested at all. `keeps_budgets` demands week 1's."""
    retrying, started = _RetryingCompiler(**vars(compiler)), time.monotonic()
    dialect, trivial = _detect(retrying, (dialect_name,) if dialect_name else DIALECT_NAMES)
    if week is not None and (problem := week_problem(dialect.name, week)):
        raise SetupError(f"{compiler.command} speaks the {dialect.name} dialect, but {problem}")
    target = Target(dialect.name, week or DEFAULT_WEEK, demands, retrying, seconds=GRADER_SECONDS)
    profile = Profile(replace(target, start_seconds=trivial.finished.seconds))
    profile.build_seconds = max(
        0.0, time.monotonic() - started - 2 * max(_COLD_SECONDS, trivial.finished.seconds)
    )
    stamps, working = stamps_of(compiler.argv), set[str]()
    if trivial.finished.exceeded is not None or trivial.finished.code < 0:
        failure = abnormal_end("run", trivial.finished, dialect.contract.words["pass"])
        profile.sightings.append(Sighting(TRIVIAL, failure))
        profile.target = profile.target.demanding(broken=frozenset(demands.asked))
        profile.untested.append(f"anything more, since on a trivial file {said(trivial.finished)}")
    else:
        try:
            with Harness(replace(profile.target, week=dialect.last_week)) as harness:
                doctor = _Doctor(harness, profile, week, threads, cc)
                working = doctor.examine(trivial, keeps_budgets, doubts_dialect=dialect_name is not None)
        except _CannotRunTwice as error:
            alone = replace(compiler, runs_alone=True)
            again = diagnose(alone, dialect_name, week, demands, keeps_budgets=keeps_budgets, cc=cc)
            cure = "the course's grader runs tests side by side, so give it the built program"
            again.slips.append(
                f"it cannot run twice at once ({error}), so it gets one call at a time; {cure}"
            )
            return replace(again, build_seconds=profile.build_seconds)
    profile.sightings += {each.failure.detail: each for each in retrying.flaky}.values()
    # A file that the compiler writes itself says nothing about an edit.
    own_output = changed(stamps)
    stamps = {path: stamp for path, stamp in stamps.items() if path not in own_output}
    profile.target = replace(
        profile.target, compiler=replace(compiler, working=frozenset(working), stamps=stamps)
    )
    return profile


def _ask(compiler: ProcessCompiler, dialect: Dialect, seconds: float | None = None) -> Reply:
    finished = compiler.call(dialect.contract.verdict_command, [TRIVIAL], seconds or GRADER_SECONDS)
    return read_verdicts(finished, dialect.contract)[0]


def _detect(compiler: ProcessCompiler, names: tuple[str, ...]) -> tuple[Dialect, Reply]:
    """The dialect whose contract the compiler answers in, and its reply to a trivial file."""
    dialects = [get_dialect(name) for name in names]
    first = _ask(compiler, dialects[0], BUILD_SECONDS)
    if first.finished.exceeded == "time" or first.finished.seconds > _COLD_SECONDS:
        # A build tool may have had to build the compiler first.
        first = _ask(compiler, dialects[0])
    if first.finished.exceeded is not None:
        return dialects[0], first
    for dialect in dialects[1:]:
        if _prints_a_verdict(first.finished, dialect) or first.verdict != "pass":
            reply = _ask(compiler, dialect)
            takes_run_for_a_file = _misses_run(first.finished) and not _misses_run(reply.finished)
            if _prints_a_verdict(reply.finished, dialect) or takes_run_for_a_file:
                return dialect, reply
    return dialects[0], first


def _misses_run(finished: Finished) -> bool:
    return any(_NO_FILE_RUN.search(stream[-2000:]) for stream in (finished.stderr, finished.stdout))


def _prints_a_verdict(finished: Finished, dialect: Dialect) -> bool:
    contract = dialect.contract
    return contract.prints_verdicts and read_lines(uncoloured(finished), contract, 1)[0].verdict is not None


def _stray_line(command: Command, stdout: bytes) -> str | None:
    """The first or the last line, if it does not look like part of what the command is to print."""
    lines = stdout.strip().splitlines() or [b""]
    suspects = [lines[0], *([] if re.search(rb"[;}]|\*/", lines[-1]) else lines[-1:])]
    return next((printable(line, 60) for line in suspects if not command.start_of_output.match(line)), None)


class _Doctor:
    """Fills in the profile of a compiler that has answered one trivial file."""

    def __init__(
        self, harness: Harness, profile: Profile, week: int | None, threads: int, cc: str | None
    ) -> None:
        assert isinstance(profile.target.compiler, _RetryingCompiler)
        self._harness, self._profile, self._compiler = harness, profile, profile.target.compiler
        self._cc = cc
        self._reported: set[tuple[str, str]] = set()  # What tells apart the failures on trivial files.
        self._mode: Mode = profile.target.final(threads=threads)
        self._prober = Prober(harness, profile, week, profile.target.search(threads=threads))

    def examine(self, trivial: Reply, keeps_budgets: bool, *, doubts_dialect: bool) -> set[str]:
        """Gives the commands that answer a trivial file."""
        harness, profile, asked = self._harness, self._profile, self._profile.target.demands.asked
        with ThreadPoolExecutor() as background:
            # Asked for now and read later, since a campaign's first finding waits for the doctor.
            early = self._translations() if self._mode.threads > 1 else []
            answers = {command: background.submit(self._translate_trivial, command) for command in early}
            replies = self._first_verdicts([*answers.values()], trivial)
            doubt = f"; is it really a {harness.dialect.name} compiler?" if doubts_dialect else ""
            complaint = self._check_verdicts(trivial, replies, doubt)
            working = set() if complaint else {"run"}
            if complaint is None and not (profile.target.demands.is_judged or doubts_dialect):
                self._look_for_official_forms()
            if profile.target.demands.official_form:
                return working
            if complaint is None and not profile.target.demands.is_judged:
                self._prober.find_features(RUN)
                if not keeps_budgets:
                    self._prober.find_later_weeks()
            elif complaint is not None and "run" in asked:
                usage = " ".join([self._compiler.command, *harness.dialect.contract.verdict_command])
                raise SetupError(f"`{usage} FILE` {complaint}")
            for command in self._translations():
                early_answer = answers.get(command)
                if self._works(
                    command, early_answer.result() if early_answer else self._translate_trivial(command)
                ):
                    working.add(command.name)
                    if command.builds_kernels:
                        self._prober.find_features(command)
        if "run" not in asked:
            profile.sightings = [each for each in profile.sightings if each.failure.check != "run"]
        return working

    def _look_for_official_forms(self) -> None:
        """A compiler for the official course would be blamed for all that its language has beyond ours."""
        harness, profile = self._harness, self._profile
        if harness.dialect.contract.prints_verdicts:
            for name, form in (("nested terms", "nested"), ("blocks", "block")):
                if harness.verdicts([harness.case(Source(FORMS[form]))], self._mode)[0].verdict == "pass":
                    profile.target = profile.target.demanding(official_form=name)
                    return

    def _translations(self) -> list[Command]:
        target = self._profile.target
        asked = [COMMANDS[name] for name in target.demands.asked if name != "run"]
        return [command for command in asked if command.first_week(target.dialect) <= target.week]

    def _translate_trivial(self, command: Command) -> Finished:
        harness = self._harness
        return harness.translate(command.name, harness.case(command.trivial(harness.dialect)), self._mode)

    def _first_verdicts(self, beside: list[Future[Finished]], trivial: Reply) -> list[Reply]:
        """Of a failing and an invalid file. Raises _CannotRunTwice if asking side by side spoils them."""
        harness, mode = self._harness, self._mode
        cases = [
            harness.case(TRIVIAL_FAILING),
            harness.case(_MALFORMED if harness.target.demands.is_judged else _INVALID),
        ]
        rounds = min(_CALLS_SIDE_BY_SIDE, 1 + int(_OVERLAP_SECONDS / max(1e-3, trivial.finished.seconds)))
        replies = list(mode.map(lambda case: harness.verdicts([case], mode)[0], cases * rounds))
        is_right = [(reply.verdict, reply.slip) for reply in replies] == [
            ("assert_fail", None),
            ("invalid", None),
        ] * rounds
        if mode.threads > 1 and trivial.verdict == "pass" and (self._compiler.flaky or not is_right):
            wait(beside)
            plain = ProcessCompiler(
                self._compiler.command, self._compiler.argv, sandbox=self._compiler.sandbox
            )
            dialects = [harness.dialect] * _CALLS_SIDE_BY_SIDE
            spoilt = [each for each in mode.map(partial(_ask, plain), dialects) if each.verdict != "pass"]
            if len(spoilt) >= _COLLISIONS and all(_ask(plain, each).verdict == "pass" for each in dialects):
                raise _CannotRunTwice(said(spoilt[0].finished))
        return replies[:2]

    def _check_verdicts(self, trivial: Reply, others: list[Reply], doubt: str) -> str | None:
        """What makes its verdicts of no use, if anything does."""
        harness, profile, mode, replies = self._harness, self._profile, self._mode, [trivial, *others]
        if colours := colour_complaint(replies, harness.dialect.contract):
            if trivial.verdict != "pass":
                return colours
            profile.slips.append(f"it {colours}")
        if len({(reply.verdict, reply.finished.code) for reply in replies}) == 1:
            return same_answer_complaint(self._compiler, harness.dialect.contract, trivial, doubt)
        if trivial.verdict != "pass":
            return f"fails `{TRIVIAL.text.strip()}` ({said(trivial.finished)}): make that pass first{doubt}"
        profile.slips += [SLIPS[slip][0] for slip in dict.fromkeys(reply.slip for reply in replies) if slip]
        if harness.dialect.contract.prints_verdicts:
            cases = [harness.case(TRIVIAL), harness.case(TRIVIAL_FAILING)]
            answers_all = all(reply.verdict for reply in harness.verdicts(cases, mode))
            profile.target = replace(profile.target, takes_many_files=answers_all)
            if not answers_all:
                profile.slips.append("it does not answer every file of a call, so each gets its own")
        return None

    def _works(self, command: Command, finished: Finished) -> bool:
        """Only a plain refusal means that a command is not written yet. Any other failure is a finding."""
        harness, profile = self._harness, self._profile
        demands, code = profile.target.demands, None if finished.exceeded else finished.code
        has_output = code == 0 and command.sign_of_output in finished.stdout
        # A bracket compiler that lacks the command takes its name for one more file.
        if (code and not has_crashed(finished)) or _prints_a_verdict(finished, harness.dialect):
            profile.target = profile.target.demanding(unwritten=demands.unwritten | {command.name})
            profile.untested.append(f"{command.name}, which is not written yet ({said(finished)})")
            return False
        if has_output:
            stray = _stray_line(command, finished.stdout)
            failure = None if stray is None else self._harm_of(stray, command)
        else:
            case, stray = harness.case(command.trivial(harness.dialect)), None
            failure = next(iter(failures_in(command.outcome(harness, case, self._mode))), None)
        if failure is None:
            return True
        profile.target = profile.target.demanding(broken=demands.broken | {command.name})
        cure = "" if stray else "; if it is not written yet, see --only"
        profile.untested.append(f"{command.name}, since on a trivial file {failure.summary}{cure}")
        # Failing in the same way in a second command is not a second bug.
        way = (without_particulars(stray), "") if stray else (failure.summary, failure.stderr)
        if way not in self._reported:
            self._reported.add(way)
            profile.sightings.append(Sighting(command.with_header(command.trivial(harness.dialect)), failure))
        return False

    def _harm_of(self, stray: str, command: Command) -> Failure | None:
        """How a stray line spoils the trivial file's answer. If that cannot be tried, the line is a slip."""
        target = self._harness.target
        if command.builds_kernels:
            with suppress(SetupError):
                target = replace(target, toolchain=checked_toolchain(self._cc, self._compiler.sandbox))
        harness, mode = self._harness.with_target(target), replace(self._mode, checks=(command.name,))
        outcome = command.outcome(harness, harness.case(command.trivial(harness.dialect)), mode)
        words = f"prints more than {command.product} on stdout (`{stray}`); send it to stderr"
        for failure in failures_in(outcome):
            if failure.kind in _SPOILT_KINDS:
                # With this cause, the same line beside a verdict is counted as the same bug.
                notes = (failure.summary, *failure.notes)
                return replace(failure, summary=f"it {words}", notes=notes, cause="noise-on-stdout")
        if isinstance(outcome, NotJudged):
            self._profile.slips.append(f"{command.name} {words}")
        return None
