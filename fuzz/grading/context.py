"""One submission, set up in a worker for the checks that a campaign uses."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from fuzz.checks.harness import Emit, Harness, Target
from fuzz.compilers.compiler import ProcessCompiler
from fuzz.errors import SetupError
from fuzz.grading.submissions import Submission, Terms
from fuzz.process import Sandbox, require_scratch_space, split_command

if TYPE_CHECKING:
    from fuzz.grading.admission import Admission


class PutAside(NamedTuple):
    """The event of a submission that cannot be judged now. The next run goes on with it."""

    reason: str


@dataclass(frozen=True)
class SubmissionContext:
    """What a task needs to run one submission. `shared` is the target that the whole class has in common."""

    shared: Target
    submission: Submission
    terms: Terms
    sandbox: Sandbox
    start_seconds: float = 0.0  # How long its compiler took over a trivial file.
    passes_trivial: bool = False  # Whether it did so when it was built.
    takes_many_files: bool = False

    def admitted(self, admission: "Admission") -> "SubmissionContext":
        facts = ("start_seconds", "passes_trivial", "takes_many_files")
        return replace(self, **{name: getattr(admission, name) for name in facts})

    @property
    def target(self) -> Target:
        command, folder = self.terms.compiler, self.submission.folder
        argv = split_command(command, "--compiler", folder)
        toolchain = self.shared.toolchain and replace(self.shared.toolchain, sandbox=self.sandbox)
        timed = replace(
            self.shared,
            start_seconds=self.start_seconds,
            seconds=self.terms.seconds,
            takes_many_files=self.takes_many_files,
        )
        compiler = ProcessCompiler(command, argv, str(folder), self.sandbox)
        return replace(timed, compiler=compiler, toolchain=toolchain)

    @contextmanager
    def harness(self, shared: Harness, emit: Emit, **demands: object) -> Iterator[Harness]:
        """Its own harness. A SetupError, as of a compiler that has vanished, stops this submission alone."""
        try:
            yield shared.with_target(self.target.demanding(**demands))
        except SetupError as error:
            require_scratch_space()
            emit(PutAside(str(error)))
