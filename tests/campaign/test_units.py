import sys
from dataclasses import replace

import numpy as np
import pytest

from fuzz.campaign.context import UnitContext
from fuzz.campaign.expected import compute_expected
from fuzz.campaign.mix import OPENING_UNITS, builds_quickly, drawn_before, intents_of
from fuzz.campaign.programs import Programs
from fuzz.campaign.steering import Steering, steered
from fuzz.campaign.steps import steps_of
from fuzz.checks.commands import RUN
from fuzz.checks.failure import Failure
from fuzz.checks.harness import Harness
from fuzz.checks.outcome import NotJudged, Passed
from fuzz.checks.packs import verdict_packs
from fuzz.findings.confirm import confirm
from fuzz.findings.finding import Finding, UnconfirmedFailure, describe
from fuzz.findings.minimise import Minimise
from fuzz.findings.triggers import triggers_of
from fuzz.generate.batches import draw_batch
from fuzz.generate.lists import listed
from fuzz.generate.samples import Recipe, Sample
from fuzz.native import find_toolchain
from fuzz.source import Source
from tests.targets import settings_of, target_of


def outside(dialect="classic", week=5, **more):
    return settings_of(dialect, week, compiler="mlc", **more)


def unit_of(settings, failures):
    def emit(event):
        failures.extend([event] if isinstance(event, UnconfirmedFailure) else [])

    return UnitContext(Harness(settings.target), settings, 1, emit)


@pytest.mark.parametrize("language", [("classic", 5), ("bracket", 1), ("bracket", 6)])
def test_every_kind_of_program_in_a_unit_reaches_the_compiler(language):
    settings = replace(outside(*language), stress=True)
    for index in (0, 1, 2, 3, OPENING_UNITS):
        asked_for = {intent for step in steps_of(index, settings) for intent in step.intents}
        assert set(intents_of(index, settings)) <= asked_for


def test_a_stated_share_of_the_units_gets_the_graders_build():
    optimised = [index for index in range(2 * OPENING_UNITS) if not builds_quickly(index, outside())]
    assert optimised == [*range(7, OPENING_UNITS, 8), *range(OPENING_UNITS + 3, 2 * OPENING_UNITS, 4)]


@pytest.mark.parametrize(("week", "families"), [(1, set()), (2, {"lanes", "streams"})])
def test_the_families_have_a_share_once_the_week_has_their_ops(week, families):
    intents = {intent for index in range(4) for intent in intents_of(index, outside(week=week))}
    assert intents & {"lanes", "streams"} == families


def test_steering_leaves_out_one_op_of_each_bug_and_none_that_all_programs_need():
    known = (frozenset({"max_f32"}), frozenset({"pad", "permute"}), frozenset({"add_i32"}))
    skipped = [steered(Recipe(), known, turn).skipped for turn in (0, 1)]
    assert skipped == [{"max", "pad"}, {"max", "permute"}]


def test_sweeps_that_would_show_a_known_bug_are_drawn_again_without_it():
    known = frozenset({"mul_i32"})
    unit = unit_of(outside(week=2), [])
    sweeps = Programs(unit, ["sweep"] * 8, Steering((known,))).unavoided(["sweep"])
    assert len(sweeps) == unit.harness.counts["programs"] == 8
    assert not any(known <= program.triggers for program in sweeps)


def test_programs_that_cannot_do_without_a_known_trigger_still_run_but_in_packs_of_their_own():
    known = frozenset({"add_f32"})
    unit = unit_of(outside(week=2), [])
    programs = Programs(unit, ["valid"] * 24, Steering(set_apart=(known,))).unavoided(["valid"])
    packs = [
        {known <= triggers_of(case.source, case.dialect) for case in pack}
        for pack in verdict_packs([program.case for program in programs], 16)
    ]
    assert len(programs) >= 24 and {True} in packs and {False} in packs and {True, False} not in packs


def test_a_bug_in_simplify_steers_only_the_programs_for_simplify():
    known = frozenset({"mod_trunc"})
    steering = Steering(set_apart_in_simplify=(known,))
    programs = Programs(unit_of(outside(week=6), []), ["sweep", "simplify-sweep"] * 2, steering)
    assert any(known <= program.triggers for program in programs.unavoided(["sweep"]))
    assert [known <= program.triggers for program in programs.unavoided(["simplify-sweep"])] == [False, False]


def test_a_model_that_differs_from_the_interpreter_on_one_input_is_a_disagreement():
    settings, failures = outside(), []
    (sample,) = draw_batch("tests", settings.recipe, ["lanes"])
    compute_expected(unit_of(settings, failures), sample, 0)
    assert failures == []
    rows = sample.modelled.outputs[0]
    rows[-1] = np.where(rows[-1] == 0, 1, 0)
    compute_expected(unit_of(settings, failures), sample, 0)
    assert [seen.failure.signature for seen in failures] == ["oracles/disagreement/model"]


def ending_of(result):
    return result.failure.kind if isinstance(result, Finding) else result.reason


@pytest.mark.parametrize(("is_stress", "ending"), [(False, "unconfirmed"), (True, "timeout")])
def test_being_slow_only_on_a_whole_pack_is_a_finding_only_under_stress(
    script, monkeypatch, is_stress, ending
):
    monkeypatch.setattr("fuzz.checks.command.is_machine_busy", lambda harness: False)
    slow_on_packs = script('if grep -q p1_ "$file"; then sleep 5; fi')
    pack = (Source(b"%t = assert 1 1\n"), Source(b"%t = assert 2 2\n"))
    seen = UnconfirmedFailure(Failure("run", "timeout", "run", ""), None, frozenset(), pack)
    with Harness(target_of(compiler=slow_on_packs, seconds=0.5)) as harness:
        assert ending_of(confirm(harness, seen, stress=is_stress)) == ending


@pytest.mark.parametrize(("needed", "statements"), [("xor", 6), ("mul", 12)])
def test_a_wrong_output_is_confirmed_on_its_own_cell_unless_it_needs_the_rest(script, needed, statements):
    outputs = (
        f"%b{at} = buffer 1 dtype=i32 slot={at} data=[6]\n%c{at} = shrink %b{at} 0 shape=[]\n"
        f"%x{at} = load %c{at}\n%y{at} = {op} %x{at} 3\n"
        f"%s{at} = store %c{at} %y{at}\n%n{at} = after %b{at} %s{at}\n"
        for at, op in enumerate(("mul", "xor"))
    )
    wrong = script(f'if grep -q {needed} "$file"; then sed -i.old s/xor/max/ "$file"; fi; fuzz oracle "$@"')
    failure = Failure("render", "wrong-output", "", "", place=(1, 0))
    seen = UnconfirmedFailure(failure, Source("".join(outputs).encode()), frozenset(), is_unoptimised=True)
    with Harness(target_of(week=2, compiler=wrong, toolchain=find_toolchain())) as harness:
        finding = confirm(harness, seen)
    assert (finding.failure.actual, finding.statements) == ("6", statements)


@pytest.mark.parametrize(("trivial_seconds", "ending"), [(0, "timeout"), (1.1, "excused_timeouts")])
def test_a_time_out_is_excused_while_even_a_trivial_file_is_slow(script, trivial_seconds, ending):
    slow = script(f'if grep -q "assert 2" "$file"; then sleep 20; fi; sleep {trivial_seconds}')
    seen = UnconfirmedFailure(Failure("run", "timeout", "run", ""), Source(b"%t = assert 2 2\n"), frozenset())
    with Harness(target_of(compiler=slow, seconds=2.0)) as harness:
        assert ending_of(confirm(harness, seen)) == ending


@pytest.mark.parametrize("dialect", ["classic", "bracket"])
def test_short_kernels_are_for_render_alone_and_have_outputs_but_no_verdict(dialect):
    settings, failures = outside(dialect), []
    assert "short" in intents_of(OPENING_UNITS, settings)
    assert "short" not in intents_of(OPENING_UNITS, outside(dialect, commands=("run",)))
    programs = Programs(unit_of(settings, failures), ["short"] * 20, Steering()).of(["short"])
    assert failures == [] and len(programs) >= 20
    assert all(program.case.expected.outputs and program.intent == "kernel" for program in programs)


@pytest.mark.parametrize(("known", "is_minimal"), [("max_f32", False), ("xor_i32", True)])
def test_a_second_look_stops_once_only_the_known_trigger_is_left(script, known, is_minimal):
    target = target_of(compiler=script('! grep -q max "$file" || kill -SEGV $$'))
    source = Source(b"%a = xor 5 6\n%s = assert %a 3\n%b = max 7.0 9.0\n%t = assert %b 9.0\n")
    with Harness(target) as harness:
        case = harness.case(source)
        start = describe(target, case, *RUN.outcome(harness, case, target.final()).failures)
        finding = Minimise(target, start, familiar=(frozenset({known}),)).work(harness, lambda event: None)
    assert b"xor" not in finding.source.data and finding.is_minimal == is_minimal


@pytest.mark.parametrize("dialect", ["classic", "bracket"])
@pytest.mark.parametrize("week", [1, 3, 6])
def test_where_calls_are_cheap_the_whole_list_comes_in_the_first_twelve_units(dialect, week):
    settings = settings_of(dialect, week, compiler=sys.executable)
    dealt = sum(intents_of(index, settings).count("listed") for index in range(12))
    assert dealt == len(listed(settings.recipe.dialect, settings.recipe.features))


def test_where_calls_are_dear_each_listed_case_still_has_one_turn():
    settings, turns = outside(week=6), []
    for index in range(OPENING_UNITS + 9):
        first = drawn_before(index, settings)["listed"]
        turns += range(first, first + intents_of(index, settings).count("listed"))
    assert not settings.has_cheap_calls
    assert turns == [*range(len(listed(settings.recipe.dialect, settings.recipe.features)))]


@pytest.mark.parametrize(("slot", "is_alone"), [(3, False), (2**62, True)])
def test_a_large_slot_is_not_lost_in_a_pack(slot, is_alone):
    sample = Sample(Source(f"%b = buffer 1 dtype=i32 slot={slot}\n%t = assert 1 1\n".encode()), "listed")
    (program,) = compute_expected(unit_of(outside("classic"), []), sample, 0)
    assert program.case.goes_alone == is_alone


def test_a_listed_case_counts_once_and_not_if_its_turn_never_came():
    unit = unit_of(outside(week=2), [])
    programs = Programs(unit, ["listed"] * 5 + ["broken"] * 3, Steering()).of(["listed", "broken"])
    unit.record("run", programs[:2], NotJudged("unfinished"))
    unit.record("run", programs[2:], Passed())
    unit.record("render", programs[2:], Passed())
    assert unit.coverage["listed"] == 3
