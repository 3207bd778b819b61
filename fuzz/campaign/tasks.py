"""The pieces of work that the coordinator hands to workers, here or on a cluster."""

import errno
import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from fuzz.campaign import observe
from fuzz.campaign.mix import intents_of
from fuzz.campaign.programs import Programs
from fuzz.campaign.settings import Settings
from fuzz.campaign.steps import steps_of
from fuzz.campaign.survey import Work, audit
from fuzz.campaign.suspects import Steering
from fuzz.checks.bench import Bench
from fuzz.errors import SetupError
from fuzz.generate.batches import draw_batch
from fuzz.generate.samples import Intent, Sample
from fuzz.process import scratch_root

# Hands something to the coordinator before the task is over.
Emit = Callable[[Any], None]

_LEAST_FREE_BYTES = 8 * 2**20


class Task(Protocol):
    def run(self, bench: Bench, settings: Settings, emit: Emit) -> Any: ...


class Done(NamedTuple):
    result: Any
    counts: Counter[str]


class Runner:
    """Runs tasks in one worker, keeping its bench from one to the next."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._bench: Bench | None = None

    def run(self, task: Task, emit: Emit) -> Done:
        bench = self._bench = self._bench or Bench(self.settings.target)
        bench.counts = Counter()
        try:
            with bench.working():
                result = task.run(bench, self.settings, emit)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise full_disk() from None
            raise
        bench.counts.update({f"z3_{name}": amount for name, amount in bench.prover.take_stats().items()})
        return Done(result, bench.counts)


def full_disk() -> SetupError:
    return SetupError(f"the disk that holds {scratch_root().parent} is full: free some space, or set TMPDIR")


def require_scratch_space() -> None:
    """On a full disk every build fails, which is not the compiler's fault."""
    if shutil.disk_usage(scratch_root()).free < _LEAST_FREE_BYTES:
        raise full_disk()


@dataclass(frozen=True)
class Unit:
    """One batch of programs. They depend on the seed, the index, the settings and the steering alone."""

    index: int
    steering: Steering
    most_programs: int | None = None

    def intents(self, settings: Settings) -> list[Intent]:
        return intents_of(self.index, settings)[: self.most_programs]

    def samples(self, settings: Settings) -> list[Sample]:
        """As they are before any steering."""
        return draw_batch(str(settings.seed), settings.recipe, self.intents(settings), self.index)

    def run(self, bench: Bench, settings: Settings, emit: Emit) -> Counter[str]:
        """Emits suspects, and gives the coverage."""
        require_scratch_space()
        work = Work(bench, settings, self.index, emit)
        programs = Programs(work, self.intents(settings), self.steering)
        is_over: set[str] = set()
        for step in steps_of(self.index, settings):
            subjects = [] if step.command in is_over else programs.unavoided(step.intents)
            timing = nullcontext() if step.command == "render" else work.timing(step.command)
            try:
                with bench.allowing(settings.target.search_seconds), timing:
                    step.check(work, list(filter(step.takes, subjects)), self.steering.packs)
            except observe.StageOver:
                is_over.add(step.command)
        audit(work, programs.of(self.intents(settings)))
        return work.coverage
