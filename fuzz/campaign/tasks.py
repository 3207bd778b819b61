"""The pieces of work that the coordinator hands to workers, here or on a cluster."""

import errno
import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from fuzz.campaign import observe
from fuzz.campaign.mix import intents_of
from fuzz.campaign.settings import Settings
from fuzz.campaign.survey import Work, survey
from fuzz.campaign.suspects import Steering
from fuzz.checks.bench import Bench
from fuzz.errors import SetupError
from fuzz.generate.batches import draw_batch
from fuzz.generate.samples import Sample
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


_STAGES = {"render": observe.check_kernels, "run": observe.check_verdicts, "simplify": observe.check_simplify}
# The others go on meeting known bugs, which counts them and shows what else the same features can trigger.
_UNSTEERED_SAMPLE = 4


@dataclass(frozen=True)
class Unit:
    """One batch of programs. They depend on the seed, the index and the settings, and on nothing else."""

    index: int
    steering: Steering
    most_programs: int | None = None

    def samples(self, settings: Settings) -> list[Sample]:
        intents = intents_of(self.index, settings)[: self.most_programs]
        return draw_batch(str(settings.seed), settings.recipe, intents, self.index)

    def run(self, bench: Bench, settings: Settings, emit: Emit) -> Counter[str]:
        """Emits suspects, and gives the coverage."""
        require_scratch_space()
        work = Work(bench, settings, self.index, emit)
        with work.timing("generating"):
            samples = self.samples(settings)
        subjects = survey(work, samples)
        if self.steering.avoided and self.index % _UNSTEERED_SAMPLE:
            kept = [s for s in subjects if not any(known <= s.triggers for known in self.steering.avoided)]
            work.count("steered_away", len(subjects) - len(kept))
            subjects = kept
        # The built-in compiler's verdicts are the oracle's own.
        commands = [
            name for name in _STAGES if name in settings.commands and (settings.is_outside or name != "run")
        ]
        # Neighbouring units start at different stages, so that each kind of bug has an early chance.
        first = self.index % min(2, len(commands)) if commands else 0
        for command in commands[first:] + commands[:first]:
            timing = nullcontext() if command == "render" else work.timing(command)
            with suppress(observe.StageOver), bench.allowing(settings.target.search_seconds), timing:
                _STAGES[command](work, subjects, self.steering.packs)
        return work.coverage
