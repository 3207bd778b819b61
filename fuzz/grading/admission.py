"""Builds a submission, and sees whether it answers at all."""

import time
from dataclasses import dataclass, field, replace

from fuzz.checks.commands import RUN
from fuzz.checks.harness import Emit, Harness, HarnessTask
from fuzz.checks.outcome import NotJudged, failures_in
from fuzz.compilers.compiler import BUILD_SECONDS
from fuzz.errors import SetupError
from fuzz.grading.context import SubmissionContext
from fuzz.grading.results import Status
from fuzz.grading.submissions import Stamps, Submission
from fuzz.process import Limits, require_scratch_space, scratch_dir, split_command, system
from fuzz.source import TRIVIAL, TRIVIAL_FAILING, Source
from fuzz.text import printable

# One for each verdict. They read the same in every dialect.
_TRIVIAL_FILES = (TRIVIAL, TRIVIAL_FAILING, Source(b"%t = nonsense 1 1\n"))
_BUILD_LIMITS = Limits(memory_bytes=4 << 30, processes=512)
_LOG_BYTES = 50_000
_COLD_SECONDS = 1.0


@dataclass(frozen=True)
class Admission:
    """Whether a submission builds and starts. Each field is a key of the journal."""

    status: Status
    detail: str = ""
    start_seconds: float = 0.0
    build_log: str | None = None
    stamps: Stamps = field(default_factory=dict)  # Of the files that the build left alone.
    passes_trivial: bool = False
    takes_many_files: bool = False
    files: frozenset[str] | None = None  # All that its folder held afterwards, so that a new one shows.

    def is_of(self, submission: Submission) -> bool:
        """Whether no file has been changed, removed or added since."""
        now = submission.stamps()
        return self.stamps.items() <= now.items() and (self.files is None or now.keys() <= self.files)

    @property
    def can_run(self) -> bool:
        return self.status not in ("does-not-build", "does-not-start")


@dataclass(frozen=True)
class Admit(HarnessTask[Admission]):
    """The task of building a submission and trying it on trivial files."""

    context: SubmissionContext

    def work(self, harness: Harness, emit: Emit) -> Admission:
        submission = self.context.submission
        if not submission.folder.parent.is_dir():
            raise SetupError(f"{submission.folder.parent} is missing: every worker needs it at that path")
        before = submission.stamps()
        log, complaint = self._build()
        emit(None)
        try:
            admission = Admission("does-not-build", complaint) if complaint else self._try(harness)
        except SetupError as error:
            admission = Admission("does-not-start", str(error))
        require_scratch_space()
        after = submission.stamps()
        return replace(
            admission, build_log=log, stamps=dict(before.items() & after.items()), files=frozenset(after)
        )

    def _build(self) -> tuple[str | None, str | None]:
        """What it printed, and what went wrong."""
        submission, terms = self.context.submission, self.context.terms
        if terms.build is None:
            return None, None
        limits = replace(_BUILD_LIMITS, seconds=terms.build_seconds)
        sandbox = replace(self.context.sandbox, has_network=terms.build_network)
        try:
            with scratch_dir() as scratch:
                argv = split_command(terms.build, "--build", submission.folder)
                finished = sandbox.run(argv, limits, scratch, cwd=submission.folder)
        except SetupError as error:
            return None, str(error)
        log = printable(finished.stdout[-_LOG_BYTES:] + finished.stderr[-_LOG_BYTES:], 8 * _LOG_BYTES)
        if finished.code == 0 and finished.exceeded is None:
            return log, None
        denial, last = sandbox.denial(log), log.strip().rpartition("\n")[2][:200]
        return log, f"the build {finished.describe()}" + (
            f", as {denial}" if denial else f": {last}" * bool(last)
        )

    def _try(self, shared: Harness) -> Admission:
        harness = shared.with_target(self.context.target)
        mode, trivial = harness.target.repeating(), [harness.case(TRIVIAL)]
        # A build tool may build the compiler in its first call, so a slow one is not held against it.
        patient = replace(mode, seconds=min(BUILD_SECONDS, self.context.terms.build_seconds))
        (first,) = harness.verdicts(trivial, patient)
        if first.finished.seconds > _COLD_SECONDS and not first.finished.exceeded:
            (first,) = harness.verdicts(trivial, mode)
        said = printable(first.finished.stderr.strip().rpartition(b"\n")[2], 200)
        if first.verdict != "pass" and (first.finished.code in system.CANNOT_START or "No such file" in said):
            # A wrapper has not found the compiler.
            raise SetupError(self.context.sandbox.denial(said) or f"it {first.finished.describe()}: {said}")
        sound = Admission("graded", "", first.finished.seconds, passes_trivial=first.verdict == "pass")
        for source in _TRIVIAL_FILES if "run" in harness.target.demands.asked else ():
            # A failure has to show twice, and a first call that hung is once.
            for _ in range(1 if first.finished.exceeded and source is TRIVIAL else 2):
                started = time.monotonic()
                outcome = RUN.outcome(harness, harness.case(source), mode)
                sound = replace(sound, start_seconds=min(sound.start_seconds, time.monotonic() - started))
                if not failures_in(outcome):
                    break
            if isinstance(outcome, NotJudged) and outcome.reason == "denied":
                raise SetupError(str(outcome))
            for failure in failures_in(outcome):
                status: Status = "hangs" if failure.kind == "timeout" else "breaks-contract"
                return replace(sound, status=status, detail=f"on `{source.text.strip()}`: {failure.summary}")
        if harness.dialect.contract.prints_verdicts:
            replies = harness.verdicts([harness.case(TRIVIAL), harness.case(TRIVIAL_FAILING)], mode)
            return replace(
                sound, takes_many_files=[each.verdict for each in replies] == ["pass", "assert_fail"]
            )
        return sound
