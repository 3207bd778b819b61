"""One submission, set up in a worker for the checks that a campaign uses."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from fuzz.campaign.settings import Settings
from fuzz.campaign.tasks import require_scratch_space
from fuzz.checks.bench import Bench, Target
from fuzz.compilers.compiler import Compiler
from fuzz.errors import SetupError
from fuzz.grading.submissions import Submission, Terms
from fuzz.process import Finished

_CANNOT_START = 127


class _Unreliable(Compiler):
    """If it no longer starts, that fails a test and does not stop the class."""

    def call(self, *arguments: Any, **options: Any) -> Finished:
        try:
            return super().call(*arguments, **options)
        except SetupError as error:
            require_scratch_space()
            return Finished(_CANNOT_START, b"", str(error).encode(errors="backslashreplace"), 0.0)


class _TimedBench(Bench):
    """A campaign is more patient with a compiler that starts slowly. A grader is not."""

    def __init__(self, target: Target, most_seconds: float) -> None:
        super().__init__(target)
        self.seconds = self._most_seconds = most_seconds

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        with super().allowing(min(seconds, self._most_seconds)):
            yield


@dataclass(frozen=True)
class Desk:
    submission: Submission
    terms: Terms
    wrapper: tuple[str, ...] = ()
    start_seconds: float = 0.0  # How long its compiler took over a trivial file.

    @property
    def compiler(self) -> Compiler:
        return self.submission.compiler(self.terms.compiler, self.wrapper)

    def settings(self, shared: Settings, *, disputed: bool = False) -> Settings:
        compiler = _Unreliable(**vars(self.compiler))
        target = replace(shared.target, compiler=compiler, start_seconds=self.start_seconds)
        return replace(shared, target=target, recipe=replace(shared.recipe, disputed=disputed))

    @contextmanager
    def bench(self, workers_own: Bench, shared: Settings) -> Iterator[Bench]:
        bench = _TimedBench(self.settings(shared).target, self.terms.seconds)
        # Z3 is asked the same about every student.
        bench.prover = workers_own.prover
        with self.terms.clean_environment(), bench.working():
            yield bench
