"""A unit of work: generate a batch of programs, put them to each command, and report what comes of that."""

import gc
import math
import sys
from collections import Counter
from dataclasses import dataclass, replace

from fuzz.campaign.context import UnitContext
from fuzz.campaign.expected import cross_check_oracles
from fuzz.campaign.mix import builds_quickly, intents_of, is_opening, most_built
from fuzz.campaign.programs import Programs
from fuzz.campaign.settings import Settings
from fuzz.campaign.steering import Steering
from fuzz.campaign.steps import steps_of
from fuzz.checks.command import Command
from fuzz.checks.commands import COMMANDS
from fuzz.checks.failure import KINDS
from fuzz.checks.harness import PROVED_BYTES, Emit, Harness, HarnessTask, Mode
from fuzz.checks.outcome import NotJudged, failures_in
from fuzz.generate.samples import Intent
from fuzz.generate.tensor_sweeps import AIMED_RUNS
from fuzz.process import require_scratch_space

# One unit in so many has a strict build too.
_STRICT_SAMPLE = 16
_OPENING_STRICT_SAMPLE = 8
# A sweep for `simplify` is a hundred questions for Z3, so it is asked them in only one unit of so many.
_SWEEP_SAMPLE = 8
_MUTANTS_A_PARENT, _MOST_AIMED = 4, 2


@dataclass(frozen=True)
class Unit(HarnessTask[Counter[str]]):
    """Its programs depend on the settings, the index and the steering alone.

    It emits each `UnconfirmedFailure` and its `Progress`.
    Its result is the coverage.
    """

    settings: Settings
    index: int
    steering: Steering
    most_programs: int | None = None

    @property
    def intents(self) -> list[Intent]:
        """Those that the steering adds come last, so that the others do not depend on it."""
        aimed = min(_MOST_AIMED, math.ceil(len(self.steering.wanted) / AIMED_RUNS))
        added: Counter[Intent] = Counter(
            {"mutant": _MUTANTS_A_PARENT * len(self.steering.parents), "aimed": aimed}
        )
        own, extra = intents_of(self.index, self.settings), [*added.elements()]
        if self.most_programs is None:
            return own + extra
        extra = extra[: self.most_programs // 2]
        return own[: self.most_programs - len(extra)] + extra

    def work(self, harness: Harness, emit: Emit) -> Counter[str]:
        require_scratch_space()
        # Graphs are cyclic, and Python would let those of several units pile up before it looked for them.
        gc.collect()
        harness.target = replace(self.target, detours=self.steering.detours).in_haste()
        toolchain = harness.target.toolchain
        if toolchain and builds_quickly(self.index, self.settings):
            # This one check doubles the time of a quick build, so it is left to the other units.
            lighter = replace(toolchain, overrides=(*toolchain.overrides, "-fno-sanitize=pointer-overflow"))
            harness.target = replace(harness.target, toolchain=lighter)
        harness.look_past(self.steering.passed)
        context = UnitContext(harness, self.settings, self.index, emit)
        programs = Programs(context, self.intents, self.steering)
        at_a_limit: set[str] = set()
        for step in steps_of(self.index, self.settings):
            command, chosen = COMMANDS[step.command], step.choose(context, programs.unavoided(step.intents))
            context.tell_progress()
            if command.name in at_a_limit:
                context.record(command.name, chosen, NotJudged("unfinished"))
                continue
            by_case = {program.case: program for program in chosen}
            for cases, outcome in command.check(harness, list(by_case), self._mode(command)):
                context.record(command.name, [by_case[case] for case in cases], outcome)
                if any(KINDS[failure.kind].compiler_limit for failure in failures_in(outcome)):
                    at_a_limit.add(command.name)
            context.tell_progress()
        cross_check_oracles(context, programs.of(self.intents))
        return context.coverage

    def _mode(self, command: Command) -> Mode:
        index, settings = self.index, self.settings
        is_strict = index % (_OPENING_STRICT_SAMPLE if is_opening(index, settings) else _STRICT_SAMPLE) == 2
        return self.target.screening(
            checks=tuple(name for name in command.checks if name != "strict" or is_strict),
            is_optimised=not builds_quickly(index, settings),
            most_z3_bytes=math.inf if index % _SWEEP_SAMPLE == _SWEEP_SAMPLE - 1 else PROVED_BYTES,
            most_packed=1 if settings.is_self_test else sys.maxsize,
            most_built=most_built(index, settings),
        )
