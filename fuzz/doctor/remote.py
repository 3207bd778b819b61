"""Workers for a target: here, or on a cluster each of whose machines is examined first."""

from collections.abc import Callable
from dataclasses import dataclass

from fuzz.checks.harness import Emit, Harness, HarnessTask, Target
from fuzz.errors import SetupError
from fuzz.native import self_test, strict_available
from fuzz.source import TRIVIAL
from fuzz.workers import LocalPool, Pool, open_cluster


def open_pool(target: Target, jobs: int | None, scheduler: str | None, say: Callable[[str], None]) -> Pool:
    if scheduler is None:
        return LocalPool(jobs)
    return open_cluster(scheduler, jobs, SameSetup.like_here(target), say)


@dataclass(frozen=True)
class SameSetup(HarnessTask[None]):
    """For another machine of a cluster. It raises SetupError unless that machine answers as this one does."""

    reply: str

    @classmethod
    def like_here(cls, target: Target) -> "SameSetup":
        with Harness(target) as harness:
            return cls(target, _trivial_reply(harness))

    def work(self, harness: Harness, emit: Emit) -> None:
        if (reply := _trivial_reply(harness)) != self.reply:
            raise SetupError(f"on a trivial file its compiler {reply}, and here it {self.reply}")
        if (toolchain := self.target.toolchain) is not None:
            self_test(toolchain)
            if toolchain.has_strict_build and not strict_available(toolchain):
                raise SetupError(f"AddressSanitizer does not work there: {toolchain.sanitizer_cure}")


def _trivial_reply(harness: Harness) -> str:
    (reply,) = harness.verdicts([harness.case(TRIVIAL)], harness.target.final())
    return f"{reply.finished.describe()} ({reply.verdict or 'no verdict'})"
