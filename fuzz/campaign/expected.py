"""The oracle's half of a unit: the right answer for each program, and our own checks against each other."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from fuzz.campaign.context import TestProgram, UnitContext
from fuzz.campaign.coverage import edges_met
from fuzz.campaign.mix import is_opening
from fuzz.campaign.not_judged import LanguageRace
from fuzz.checks.case import Case, Expected
from fuzz.checks.commands import COMMANDS, RENDER
from fuzz.checks.cross_check import against_z3, as_failures, disagreement, on_many_inputs
from fuzz.checks.failure import Failure
from fuzz.checks.judges import interpret
from fuzz.checks.outcome import Failed, Passed
from fuzz.checks.packs import graph_of
from fuzz.choices import seeded
from fuzz.compilers.in_process import BuiltInCompiler
from fuzz.families.drawing import Modelled
from fuzz.generate.samples import Sample
from fuzz.prover import confirm_omissions, language_race
from fuzz.source import Source
from oracle.graph import slot_of
from oracle.interpreter.arrays import bits_of
from oracle.limits import Refused
from oracle.staging import stage_uses, staged

# One program in so many is:
_STAGED_SAMPLE = 29  # also run with its shared values staged
_WATCHED_SAMPLE = 9  # watched for edge cases among its values
_PROVED_SAMPLE = 5  # shown to Z3, where the time is for the user's compiler
_DISPUTED_SAMPLE = 8  # put to the disputed rows, in a self-test past its first units
_LEAN_SAMPLE = 48  # rendered with --lean too, in a self-test
_FIRST_UNITS = 2
_LARGE_SLOT = 256
# A listed case with more lines is a table of one op on edge values.
_LINES_OF_A_TABLE = 16


def compute_expected(unit: UnitContext, sample: Sample, position: int) -> list[TestProgram]:
    """The sample with its right answers, and any staged copies. Empty if it is past the oracle's limits."""
    unit.count("programs")
    case, modelled = unit.harness.case(sample.source), sample.modelled
    case.goes_alone = bool(sample.source.files) or sample.intent in ("stress", "deep")
    # In a pack, a compiler may merge a node of a table of edge values with a sound one from elsewhere.
    case.goes_alone |= sample.intent == "listed" and sample.source.data.count(b"\n") > _LINES_OF_A_TABLE
    case.is_respelled = sample.is_respelled
    program, copies = TestProgram(case, sample.intent), []
    seed = position + 1000 * unit.index + (unit.settings.seed % 2**64 << 64)
    try:
        with unit.harness.timing("judging"):
            failures = _against_prediction(unit, case, sample)
        if case.graph is not None and case.graph.buffers:
            # A pack numbers its slots afresh, which would take away the point of a large one.
            case.goes_alone |= slot_of(case.graph.buffers[-1]) >= _LARGE_SLOT
            with unit.harness.timing("cross-checking"):
                case.expected, strays = on_many_inputs(case, seed, modelled.inputs if modelled else None)
            failures += strays
        if modelled is not None:
            unit.count("modelled")
            failures += _against_model(case, modelled)
        if seed % _STAGED_SAMPLE == 0 and "stage" in unit.settings.recipe.features:
            with unit.harness.timing("coverage and variants"):
                copies = _staged_copies(unit, program, seed, failures)
    except Refused:
        unit.count("too_large")
        unit.count("programs_with_outcome")
        return []
    if failures:
        unit.report([program], Failed(tuple(failures), case.source))
    return [program, *copies]


def _against_prediction(unit: UnitContext, case: Case, sample: Sample) -> list[Failure]:
    judgement = case.judgement
    if sample.intent in ("listed", "mutant"):
        return []
    if sample.intent not in ("broken", "budget"):
        unit.count("meant_valid")
        is_test = sample.intent not in ("kernel", "simplify")
        unit.count("discarded", case.graph is None or (is_test and judgement.diagnostic is not None))
    elif sample.rule != judgement.rule:
        predicted = f"the fault {sample.fault} predicts {sample.rule}"
        return [disagreement("prediction", f"{predicted}, and the checker says {judgement.diagnostic}")]
    return []


def _against_model(case: Case, modelled: Modelled) -> list[Failure]:
    if case.judgement.verdict != "pass":
        why = case.judgement.diagnostic or f"%{case.judgement.failed} does not hold"
        return [disagreement("model", f"a lowered kernel fails the asserts of its NumPy model: {why}")]
    if _same_outputs(Expected(modelled.inputs, modelled.outputs, len(modelled.inputs[0])), case.expected):
        return []
    return [disagreement("model", "on one of its other inputs, a lowered kernel and its NumPy model differ")]


def _same_outputs(a: Expected, b: Expected | None) -> bool:
    if b is None or a.rows != b.rows:
        return False
    return all((bits_of(x) == bits_of(y)).all() for x, y in zip(a.outputs, b.outputs, strict=True))


def has_kernel(program: TestProgram) -> bool:
    return (
        program.intent not in ("broken", "listed")
        and program.case.graph is not None
        and RENDER.applies_to(program.case)
    )


def _staged_copies(
    unit: UnitContext, program: TestProgram, seed: int, failures: list[Failure]
) -> list[TestProgram]:
    """The program with some, and with all, uses of its shared values materialised. No bit may change."""
    expected = program.case.expected if has_kernel(program) and program.intent != "stress" else None
    if expected is None:
        return []
    graph, choices = graph_of(program.case), seeded(seed)
    uses = stage_uses(graph)
    some = [use for use in uses if choices.chance(0.5)]
    copies = []
    for chosen in (uses, some)[: bool(uses) + (0 < len(some) < len(uses))]:
        text = graph.dialect.format(staged(graph, chosen))
        case = unit.harness.case(Source(text.encode(), program.case.source.files))
        unit.count("variants")
        if _same_outputs(expected, interpret(case, expected.inputs)):
            case.expected, case.goes_alone, case.is_derived = expected, bool(case.source.files), True
            copies.append(TestProgram(case, "kernel"))
        else:
            failures.append(disagreement("stage", f"staging {len(chosen)} use(s) changes the outputs"))
    return copies


def cross_check_oracles(unit: UnitContext, programs: Sequence[TestProgram]) -> None:
    """Z3's opinion and the edge cases. They come last in a unit, so that no compiler has to wait for them."""
    settings = unit.settings
    programs = [program for program in programs if not program.case.is_derived]
    for at, program in enumerate(programs, unit.index):
        is_proved = settings.is_self_test or (not is_opening(unit.index, settings) and has_kernel(program))
        if is_proved or program.has_failed or at % _PROVED_SAMPLE == 0:
            with unit.harness.timing("cross-checking"):
                failures = tuple(against_z3(unit.harness, program.case))
            if failures:
                unit.report([program], Failed(failures, program.case.source))
            elif settings.is_self_test and not program.has_failed:
                # The built-in compiler's verdicts are the oracle's own, so this is the only test of them.
                unit.record("run", [program], Passed())
        if "global" in settings.recipe.features:
            _look_for_language_race(unit, program.case)
        if at % _WATCHED_SAMPLE == 0 and program.is_covered:
            with unit.harness.timing("coverage and variants"), suppress(Refused):
                unit.coverage.update(edges_met(program.case))
    if settings.is_self_test:
        _try_what_only_other_compilers_need(unit, programs)


def _look_for_language_race(unit: UnitContext, case: Case) -> None:
    with suppress(Refused):
        if case.flat and case.may_race and (race := language_race(case.flat)):
            unit.count("language_races")
            unit.emit(LanguageRace(case.source, str(race)))


def _try_what_only_other_compilers_need(unit: UnitContext, programs: Sequence[TestProgram]) -> None:
    """The disputed rows, in which an exception ends the unit as our own error, and the C of --lean."""
    with unit.harness.timing("disputes"):
        for program in programs[:: 1 if unit.index < _FIRST_UNITS else _DISPUTED_SAMPLE]:
            for command in COMMANDS.values():
                if command.applies_to(program.case):
                    program.case.disputed_rows(command.answer)
    if "render" not in unit.settings.commands:
        return
    sound = [each for each in programs if has_kernel(each) and not each.has_failed][::_LEAN_SAMPLE]
    lean = unit.harness.with_target(replace(unit.settings.target, compiler=BuiltInCompiler(lean=True)))
    search, final = lean.target.search(checks=("render",)), lean.target.final(checks=("render",))
    with unit.harness.timing("building and running C"):
        outcomes = RENDER.outcomes(lean, [program.case for program in sound], search)
    for program, outcome in zip(sound, outcomes, strict=True):
        unit.count("lean_kernels")
        source = program.case.source
        failures = as_failures(confirm_omissions(graph_of(program.case), lean.prover))
        if isinstance(outcome, Failed) and outcome.source is not None:
            outcome = RENDER.outcome(lean, lean.case(source := outcome.source), final)
        if isinstance(outcome, Failed):
            failures.append(disagreement("lean", f"with --lean, {outcome.failures[0].summary}"))
        if failures:
            unit.report([program], Failed(tuple(failures), source))
