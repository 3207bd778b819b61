"""Workers for a target: here, or on a cluster each of whose machines is examined first."""

from collections.abc import Callable
from dataclasses import dataclass

from fuzz.checks.failure import shown_stderr
from fuzz.checks.harness import Emit, Harness, HarnessTask, Target
from fuzz.errors import SetupError
from fuzz.native import self_test, strict_available
from fuzz.process import Sandbox, system
from fuzz.source import TRIVIAL
from fuzz.text import safe
from fuzz.workers import LocalPool, Pool, open_cluster


def open_pool(
    target: Target,
    jobs: int | None,
    scheduler: str | None,
    say: Callable[[str], None],
    sandbox: Sandbox | None = None,
) -> Pool:
    """`sandbox` is for a target whose compilers are yet to be put in."""
    if scheduler is None:
        return LocalPool(jobs)
    with Harness(target) as harness:
        test = SameSetup(target, _trivial_reply(harness), sandbox or target.compiler.sandbox)
    return open_cluster(scheduler, jobs, test, say)


@dataclass(frozen=True)
class SameSetup(HarnessTask[None]):
    """For another machine of a cluster. It raises SetupError unless that machine answers as this one does."""

    reply: str
    sandbox: Sandbox

    def work(self, harness: Harness, emit: Emit) -> None:
        if self.sandbox.denied and (lacking := self.sandbox.denied - self.sandbox.confined().denied):
            raise SetupError(f"its confinement does not deny {', '.join(lacking)}, as it does here")
        if (reply := _trivial_reply(harness)) != self.reply:
            raise SetupError(f"on a trivial file its compiler {reply}, and here it {self.reply}")
        if (toolchain := self.target.toolchain) is not None:
            self_test(toolchain)
            if toolchain.has_strict_build and not strict_available(toolchain):
                raise SetupError(f"AddressSanitizer does not work there: {toolchain.sanitizer_cure}")


def _trivial_reply(harness: Harness) -> str:
    (reply,) = harness.verdicts([harness.case(TRIVIAL)], harness.target.final())
    why = (
        safe(shown_stderr(reply.finished), 200)
        if reply.finished.code in system.CANNOT_START
        else "no verdict"
    )
    return f"{reply.finished.describe()} ({reply.verdict or why})"
