"""Builds a submission, and sees whether it answers at all."""

import time
from dataclasses import dataclass, field, replace

from fuzz.checks.commands import RUN
from fuzz.checks.harness import Emit, Harness, HarnessTask
from fuzz.checks.outcome import failures_in
from fuzz.errors import SetupError
from fuzz.grading.context import SubmissionContext
from fuzz.grading.results import Status
from fuzz.grading.submissions import Stamps
from fuzz.process import Limits, require_scratch_space, scratch_dir, split_command
from fuzz.source import TRIVIAL, TRIVIAL_FAILING, Source
from fuzz.text import printable

# One for each verdict. They read the same in every dialect.
_TRIVIAL_FILES = (TRIVIAL, TRIVIAL_FAILING, Source(b"%t = nonsense 1 1\n"))
_BUILD_LIMITS = Limits(memory_bytes=4 << 30, processes=512)
_LOG_BYTES = 50_000


@dataclass(frozen=True)
class Admission:
    """Whether a submission builds and starts. Each field is a key of the journal."""

    status: Status
    detail: str = ""
    start_seconds: float = 0.0
    build_log: str | None = None
    stamps: Stamps = field(default_factory=dict)  # Of the files that the build left alone.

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
        with self.context.harness(harness) as own:
            log, complaint = self._build()
            emit(None)
            admission = Admission("does-not-build", complaint) if complaint else self._try(own)
        require_scratch_space()
        return replace(admission, build_log=log, stamps=dict(before.items() & submission.stamps().items()))

    def _build(self) -> tuple[str | None, str | None]:
        """What it printed, and what went wrong."""
        submission, terms = self.context.submission, self.context.terms
        if terms.build is None:
            return None, None
        limits = replace(_BUILD_LIMITS, seconds=terms.build_seconds)
        try:
            with scratch_dir() as scratch:
                argv = split_command(terms.build, "--build", submission.folder)
                finished = self.context.sandbox.run(argv, limits, scratch, cwd=submission.folder)
        except SetupError as error:
            return None, str(error)
        ends = [output[-_LOG_BYTES:] for output in (finished.stdout, finished.stderr)]
        has_failed = finished.code != 0 or finished.exceeded is not None
        complaint = f"the build {finished.describe()}" if has_failed else None
        return printable(b"".join(ends), 8 * _LOG_BYTES), complaint

    def _try(self, harness: Harness) -> Admission:
        mode = harness.target.repeating()
        try:
            # This also warms a build tool's cache, so the answer is not held against it.
            first = self.context.compiler.call(
                harness.dialect.contract.verdict_command, [TRIVIAL], mode.seconds
            )
        except SetupError as error:
            return Admission("does-not-start", str(error))
        seconds = first.seconds
        for source in _TRIVIAL_FILES if "run" in harness.target.demands.asked else ():
            # A failure has to show twice, and a first call that hung is once.
            for _ in range(1 if first.exceeded and source is TRIVIAL else 2):
                started = time.monotonic()
                failures = failures_in(RUN.outcome(harness, harness.case(source), mode))
                seconds = min(seconds, time.monotonic() - started)
                if not failures:
                    break
            for failure in failures:
                status: Status = "hangs" if failure.kind == "timeout" else "breaks-contract"
                return Admission(status, f"on `{source.text.strip()}`: {failure.summary}", seconds)
        return Admission("graded", start_seconds=seconds)
