"""Which of a unit's programs go to which command, and in what order: what finds most for its cost comes
first.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from fuzz.campaign.context import TestProgram, UnitContext
from fuzz.campaign.expected import has_kernel
from fuzz.campaign.settings import Settings
from fuzz.checks.commands import COMMANDS, RENDER_CUDA
from fuzz.choices import seeded
from fuzz.findings.leaks import without_data
from fuzz.generate.samples import FAMILY_INTENTS, FUNCTION_INTENTS, PARALLEL_INTENTS, Intent
from fuzz.source import TRIVIAL, Source
from oracle.limits import Refused
from oracle.rules import RULES

_WHOLE: tuple[Intent, ...] = (
    "valid",
    "kernel",
    "short",
    "sweep",
    "kernel-sweep",
    "near-miss",
    "aimed",
    "targeted",
    "mutant",
    *PARALLEL_INTENTS,
    *FAMILY_INTENTS,
)
_UNUSUAL: tuple[Intent, ...] = ("deep", "long", "stress")
_BROKEN: tuple[Intent, ...] = ("broken", "off-by-one", "broken-kernel", "budget")
# One unit in so many also asks for what the contract says of files that the generator does not make.
_RARE_CASES_SAMPLE = 16
_NOT_TO_SIMPLIFY = (Source(b"%x = add 1 2\n"), Source(b"%out = add 1 true\n"))
_WITHOUT_STORES = (TRIVIAL, Source(b"%b = buffer 2 [3 4] dtype=i32 slot=0\n%x = load %b\n"))
_TWIN_SAMPLE = 8
_REFUSAL_SAMPLE = 20
_LEAST_REFUSALS = 3
# So many times as many where a call costs only a fork.
_CHEAP_REFUSALS = 4
# No C comes of a text that does not parse, but it is easy to print some without the later checks.
_REFUSAL_WEIGHTS = {"ordering": 8, "bounds": 8, "nesting": 8, "races": 8, "types": 2}


class Step(NamedTuple):
    """One command, and the programs for it: `choose` picks among those of the `intents`, and may add some."""

    command: str
    intents: tuple[Intent, ...]
    choose: Callable[[UnitContext, list[TestProgram]], list[TestProgram]]


def _derived(unit: UnitContext, source: Source) -> TestProgram:
    case = unit.harness.case(source)
    case.is_derived = case.goes_alone = True
    return TestProgram(case, "valid")


def _rare_cases(unit: UnitContext, *sources: Source) -> list[TestProgram]:
    return [_derived(unit, source) for source in sources] if unit.index % _RARE_CASES_SAMPLE == 1 else []


def _smallest_first(programs: Iterable[TestProgram]) -> list[TestProgram]:
    """The first to fail is the one that is shrunk."""
    return sorted(programs, key=lambda program: len(program.case.source.data))


def _kernels(unit: UnitContext, programs: list[TestProgram]) -> list[TestProgram]:
    return [*_smallest_first(filter(has_kernel, programs)), *_rare_cases(unit, TRIVIAL)]


def _cuda_kernels(has_tiles: bool, unit: UnitContext, programs: list[TestProgram]) -> list[TestProgram]:
    alike = (each for each in programs if each.case.graph and ("mma" in each.case.features) == has_tiles)
    chosen = (each for each in alike if RENDER_CUDA.applies_to(each.case))
    return _smallest_first(chosen)


def _cuda_refusals(unit: UnitContext, programs: list[TestProgram]) -> list[TestProgram]:
    """Invalid programs, and valid ones that have no kernel at all."""
    serial = [each for each in programs if has_kernel(each) and "global" not in each.case.features]
    return [*_refusals(unit, programs), *serial[:_LEAST_REFUSALS], *_rare_cases(unit, *_WITHOUT_STORES)]


def _functions(unit: UnitContext, programs: list[TestProgram]) -> list[TestProgram]:
    functions = _smallest_first(each for each in programs if each.intent == "simplify" and each.case.graph)
    return functions + _rare_cases(unit, *_NOT_TO_SIMPLIFY)


def _refusals(unit: UnitContext, programs: list[TestProgram]) -> list[TestProgram]:
    """A few invalid programs, each for another rule."""
    invalid = [program for program in programs if program.case.graph is None]
    by_rule = {program.case.judgement.rule or "": program for program in invalid}
    weights = {rule: _REFUSAL_WEIGHTS.get(RULES[rule].stage, 1) for rule in by_rule}
    choices = seeded(f"{unit.settings.seed}/{unit.index}")
    chosen: list[TestProgram] = []
    count = max(_LEAST_REFUSALS, len(invalid) // _REFUSAL_SAMPLE)
    while weights and len(chosen) < count * (_CHEAP_REFUSALS if unit.settings.has_cheap_calls else 1):
        rule = choices.weighted(weights)
        chosen.append(by_rule[rule])
        del weights[rule]
    return chosen


def _tests(unit: UnitContext, programs: list[TestProgram]) -> list[TestProgram]:
    """In a shared call some are followed by themselves without their data, which shows what leaks between
    files.
    """
    tests = _smallest_first(program for program in programs if program.intent not in ("kernel", "simplify"))
    if not unit.settings.target.takes_many_files:
        return tests
    followed = []
    for at, test in enumerate(sorted(tests, key=lambda test: test.case.is_set_apart)):
        followed.append(test)
        graph = test.case.graph
        if at % _TWIN_SAMPLE == 0 and test.intent == "valid" and graph is not None and graph.contents:
            with suppress(Refused):
                twin = _derived(unit, without_data(graph))
                followed += [twin] if twin.case.judgement.diagnostic is None else []
    return followed


def _is_plain(program: TestProgram) -> bool:
    case = program.case
    return case.graph is not None and not case.is_respelled and not case.goes_alone


_KERNELS = Step("render", _WHOLE + _UNUSUAL, _kernels)
_REFUSALS = Step("render", _BROKEN, _refusals)
# A bug that needs no mma gets a much smaller reproducer from a program that has none.
_CUDA = tuple(
    Step(
        "render-cuda", (*PARALLEL_INTENTS, "not-kernel", "mutant", "lanes"), partial(_cuda_kernels, has_tiles)
    )
    for has_tiles in (False, True)
)
_LISTED_KERNELS = Step("render-cuda", ("listed-kernel",), lambda _, programs: programs)
_BROKEN_KERNELS = Step(
    "render-cuda", ("broken-kernel",), lambda _, programs: [p for p in programs if not p.case.graph]
)
_CUDA_STEPS = (_LISTED_KERNELS, *_CUDA, _BROKEN_KERNELS)
_CUDA_REFUSALS = Step("render-cuda", (*PARALLEL_INTENTS, "broken", "off-by-one", "short"), _cuda_refusals)
_SIMPLIFY = Step("simplify", (*FUNCTION_INTENTS, "mutant"), _functions)
_WHOLE_VERDICTS = Step("run", _WHOLE, _tests)
_PLAIN_VERDICTS = Step("run", _WHOLE, lambda unit, programs: _tests(unit, [*filter(_is_plain, programs)]))
_ODD_VERDICTS = Step(
    "run", _WHOLE, lambda unit, programs: _tests(unit, [p for p in programs if not _is_plain(p)])
)
_BROKEN_VERDICTS = Step("run", _BROKEN + _UNUSUAL, _tests)
_LISTED_VERDICTS = Step("run", ("listed",), _tests)

# Neighbouring units differ, so that each kind has an early chance. Most bugs show in the C, but a verdict
# takes a fraction of the time to check, and its failure to shrink.
_ONE_FILE_A_CALL = (
    (_KERNELS, _PLAIN_VERDICTS, _SIMPLIFY, _BROKEN_VERDICTS, _ODD_VERDICTS, _LISTED_VERDICTS, _REFUSALS),
    (_PLAIN_VERDICTS, _SIMPLIFY, _KERNELS, _BROKEN_VERDICTS, _ODD_VERDICTS, _LISTED_VERDICTS, _REFUSALS),
)
_MANY_FILES_A_CALL = (
    (_KERNELS, _WHOLE_VERDICTS, _SIMPLIFY, _BROKEN_VERDICTS, _LISTED_VERDICTS, _REFUSALS),
    (_WHOLE_VERDICTS, _SIMPLIFY, _KERNELS, _BROKEN_VERDICTS, _LISTED_VERDICTS, _REFUSALS),
)


def steps_of(index: int, settings: Settings) -> list[Step]:
    """A command without a step of its own comes last, and gets the valid programs that it applies to."""
    tuned: tuple[Step, ...] = (_MANY_FILES_A_CALL if settings.target.takes_many_files else _ONE_FILE_A_CALL)[
        index % 2
    ]
    tuned = (*_CUDA_STEPS, *tuned, _CUDA_REFUSALS)
    others = [_step_for(name) for name in settings.commands if all(step.command != name for step in tuned)]
    # The built-in compiler's verdicts are the oracle's own, so comparing them would show nothing.
    steps = (*_CUDA_STEPS, _KERNELS, _SIMPLIFY) if settings.is_self_test else tuned
    return [step for step in (*steps, *others) if step.command in settings.commands]


def _step_for(name: str) -> Step:
    return Step(name, _WHOLE, lambda _, programs: [p for p in programs if COMMANDS[name].applies_to(p.case)])
