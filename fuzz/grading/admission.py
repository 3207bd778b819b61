"""Builds a submission, and sees whether it answers at all."""

from dataclasses import dataclass, field, replace

from fuzz.campaign.settings import Settings
from fuzz.campaign.tasks import Emit, require_scratch_space
from fuzz.checks.bench import Bench
from fuzz.checks.examine import TRIVIAL
from fuzz.checks.verdicts import verdict_failure
from fuzz.errors import SetupError
from fuzz.grading.desk import Desk
from fuzz.grading.results import Status
from fuzz.grading.submissions import Stamps
from fuzz.process import Limits, printable, run
from fuzz.source import Source

# One for each verdict. They read the same in every dialect.
_TRIVIAL_FILES = (TRIVIAL, Source(b"%t = assert 1 2\n"), Source(b"%t = nonsense 1 1\n"))
_BUILD_LIMITS = Limits(memory_bytes=4 << 30, processes=512)
_LOG_BYTES = 50_000


@dataclass(frozen=True)
class Admission:
    status: Status
    detail: str = ""
    start_seconds: float = 0.0
    build_log: str | None = None
    stamps: Stamps = field(default_factory=dict)  # Of the files that the build left alone.

    @property
    def can_run(self) -> bool:
        return self.status not in ("does-not-build", "does-not-start")


@dataclass(frozen=True)
class Admit:
    desk: Desk

    def run(self, bench: Bench, settings: Settings, emit: Emit) -> Admission:
        submission = self.desk.submission
        if not submission.folder.parent.is_dir():
            raise SetupError(f"{submission.folder.parent} is missing: every worker needs it at that path")
        before = submission.stamps()
        with self.desk.bench(bench, settings) as own:
            log, complaint = self._build()
            emit(None)
            admission = Admission("does-not-build", complaint) if complaint else self._try(own, settings)
        require_scratch_space()
        return replace(admission, build_log=log, stamps=dict(before.items() & submission.stamps().items()))

    def _build(self) -> tuple[str | None, str | None]:
        """What it printed, and what went wrong."""
        submission, terms = self.desk.submission, self.desk.terms
        if terms.build is None:
            return None, None
        limits = replace(_BUILD_LIMITS, seconds=terms.build_seconds)
        try:
            finished = run(submission.argv(terms.build, self.desk.wrapper), limits, cwd=submission.folder)
        except SetupError as error:
            return None, str(error)
        ends = [output[-_LOG_BYTES:] for output in (finished.stdout, finished.stderr)]
        has_failed = finished.code != 0 or finished.exceeded is not None
        complaint = f"the build {finished.describe()}" if has_failed else None
        return printable(b"".join(ends), 8 * _LOG_BYTES), complaint

    def _try(self, bench: Bench, settings: Settings) -> Admission:
        try:
            # This also warms a build tool's cache, so the answer is not held against it.
            first = self.desk.compiler.call(bench.dialect.contract.verdict_command, [TRIVIAL], bench.seconds)
        except SetupError as error:
            return Admission("does-not-start", str(error))
        seconds = first.seconds
        for source in _TRIVIAL_FILES if "run" in settings.commands else ():
            # A failure has to show twice, and a first call that hung is once.
            for _ in range(1 if first.exceeded and source is TRIVIAL else 2):
                (reply,) = bench.verdicts([source])
                seconds = min(seconds, reply.finished.seconds)
                if (failure := verdict_failure(bench.case(source), reply)) is None:
                    break
            if failure is not None:
                status: Status = "hangs" if failure.kind == "timeout" else "breaks-contract"
                return Admission(status, f"on `{source.text.strip()}`: {failure.summary}", seconds)
        return Admission("graded", start_seconds=seconds)
