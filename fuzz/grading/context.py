"""One submission, set up in a worker for the checks that a campaign uses."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from fuzz.checks.harness import Harness, Target
from fuzz.compilers.compiler import ProcessCompiler
from fuzz.errors import SetupError
from fuzz.grading.submissions import Submission, Terms
from fuzz.process import Finished, Sandbox, require_scratch_space, split_command
from fuzz.source import Source

_CANNOT_START = 127


class _UnreliableCompiler(ProcessCompiler):
    """If it no longer starts, that fails a test and does not stop the class."""

    def call(self, words: Sequence[str], sources: Sequence[Source], seconds: float) -> Finished:
        try:
            return super().call(words, sources, seconds)
        except SetupError as error:
            require_scratch_space()
            return Finished(_CANNOT_START, b"", str(error).encode(errors="backslashreplace"), 0.0)


@dataclass(frozen=True)
class SubmissionContext:
    """What a task needs to run one submission. `shared` is the target that the whole class has in common."""

    shared: Target
    submission: Submission
    terms: Terms
    sandbox: Sandbox
    start_seconds: float = 0.0  # How long its compiler took over a trivial file.

    @property
    def compiler(self) -> ProcessCompiler:
        command, folder = self.terms.compiler, self.submission.folder
        return ProcessCompiler(
            command, split_command(command, "--compiler", folder), str(folder), self.sandbox
        )

    @property
    def target(self) -> Target:
        compiler = _UnreliableCompiler(**vars(self.compiler))
        return replace(
            self.shared, compiler=compiler, start_seconds=self.start_seconds, seconds=self.terms.seconds
        )

    @contextmanager
    def harness(self, shared: Harness, **demands: object) -> Iterator[Harness]:
        """Its own harness, in the environment that students get."""
        with self.terms.clean_environment():
            yield shared.with_target(self.target.demanding(**demands))
