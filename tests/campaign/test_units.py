from dataclasses import replace

import numpy as np
import pytest

from fuzz.campaign.confirm import Confirm
from fuzz.campaign.findings import describe
from fuzz.campaign.minimise import Minimise
from fuzz.campaign.mix import OPENING_UNITS, builds_quickly, intents_of
from fuzz.campaign.observe.common import groups
from fuzz.campaign.programs import Programs
from fuzz.campaign.settings import Settings
from fuzz.campaign.steering import steered
from fuzz.campaign.steps import steps_of
from fuzz.campaign.survey import Work, survey
from fuzz.campaign.suspects import Steering, Suspect
from fuzz.checks.bench import Bench, Target
from fuzz.checks.examine import examine
from fuzz.checks.failure import Failure
from fuzz.compilers.compiler import Compiler
from fuzz.generate.batches import draw_batch
from fuzz.generate.samples import Recipe
from fuzz.source import Source


def outside(dialect="classic", week=5, command="mlc"):
    target = Target(dialect, week, Compiler.named(command), takes_many_files=dialect == "bracket")
    return Settings(target, Recipe(dialect, week), seed=1)


def work_of(settings, suspects, index=1):
    return Work(Bench(settings.target), settings, index, suspects.append)


@pytest.mark.parametrize("language", [("classic", 5), ("bracket", 1), ("bracket", 6)])
def test_every_kind_of_program_in_a_unit_reaches_the_compiler(language):
    settings = replace(outside(*language), stress=True)
    for index in (0, 1, 2, 3, OPENING_UNITS):
        asked_for = {intent for step in steps_of(index, settings) for intent in step.intents}
        assert set(intents_of(index, settings)) <= asked_for


def test_only_the_opening_against_an_outside_compiler_has_quick_builds():
    quick = [index for index in range(3 * OPENING_UNITS) if builds_quickly(index, outside())]
    assert quick[:2] == [0, 1] and len(quick) < OPENING_UNITS > quick[-1]
    assert not builds_quickly(0, Settings(Target("classic", 5), Recipe()))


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
    work = work_of(outside(week=2), [])
    sweeps = Programs(work, ["sweep"] * 8, Steering((known,))).unavoided(["sweep"])
    assert len(sweeps) == work.bench.counts["programs"] == 8
    assert not any(known <= subject.triggers for subject in sweeps)


def test_programs_that_cannot_do_without_a_known_trigger_still_run_but_in_packs_of_their_own():
    known = frozenset({"add_f32"})
    work = work_of(outside(week=2), [])
    subjects = Programs(work, ["valid"] * 24, Steering(set_apart=(known,))).unavoided(["valid"])
    packs = [{known <= member.triggers for member in pack} for pack in groups(work, subjects, packs=True)]
    assert len(subjects) >= 24 and {True} in packs and {False} in packs and {True, False} not in packs


def test_a_bug_in_simplify_steers_only_the_programs_for_simplify():
    known = frozenset({"mod_trunc"})
    steering = Steering(set_apart_in_simplify=(known,))
    programs = Programs(work_of(outside(week=6), []), ["sweep", "simplify-sweep"] * 2, steering)
    assert any(known <= subject.triggers for subject in programs.unavoided(["sweep"]))
    assert not any(known <= subject.triggers for subject in programs.unavoided(["simplify-sweep"]))


def test_a_model_that_differs_from_the_interpreter_on_one_input_is_a_disagreement():
    settings, suspects = outside(), []
    (sample,) = draw_batch("tests", settings.recipe, ["lanes"])
    survey(work_of(settings, suspects), [sample])
    assert suspects == []
    rows = sample.modelled.outputs[0]
    rows[-1] = np.where(rows[-1] == 0, 1, 0)
    survey(work_of(settings, suspects), [sample])
    assert [suspect.failure.signature for suspect in suspects] == ["oracles/disagreement/model"]


@pytest.mark.parametrize(("is_stress", "kind"), [(False, None), (True, "timeout")])
def test_being_slow_only_on_a_whole_pack_is_a_finding_only_under_stress(script, monkeypatch, is_stress, kind):
    monkeypatch.setattr("fuzz.checks.examine.GRADER_SECONDS", 0.5)
    monkeypatch.setattr(Target, "search_seconds", 0.5)
    monkeypatch.setattr("fuzz.checks.examine._is_machine_busy", lambda bench: False)
    slow_on_packs = script('if grep -q p1_ "$file"; then sleep 5; fi')
    settings = replace(outside(command=str(slow_on_packs)), stress=is_stress)
    pack = (Source(b"%t = assert 1 1\n"), Source(b"%t = assert 2 2\n"))
    suspect = Suspect(Failure("run", "timeout", "run", ""), None, frozenset(), pack)
    with Bench(settings.target).working() as bench:
        finding = Confirm(suspect).run(bench, settings, print)
    assert (finding and finding.failure.kind) == kind


@pytest.mark.parametrize(("trivial_seconds", "kind"), [(0, "timeout"), (2, None)])
def test_a_time_out_is_excused_while_even_a_trivial_file_is_slow(script, monkeypatch, trivial_seconds, kind):
    monkeypatch.setattr("fuzz.checks.examine.GRADER_SECONDS", 0.5)
    monkeypatch.setattr(Target, "search_seconds", 0.5)
    slow = script(f'if grep -q "assert 2" "$file"; then sleep 20; fi; sleep {trivial_seconds}')
    settings = outside(command=str(slow))
    suspect = Suspect(Failure("run", "timeout", "run", ""), Source(b"%t = assert 2 2\n"), frozenset())
    with Bench(settings.target).working() as bench:
        finding = Confirm(suspect).run(bench, settings, print)
    assert (finding and finding.failure.kind) == kind


@pytest.mark.parametrize("dialect", ["classic", "bracket"])
def test_short_kernels_come_after_the_opening_and_have_outputs_but_no_assert(dialect):
    settings, suspects = outside(dialect), []
    assert "short" not in intents_of(OPENING_UNITS - 1, settings)
    assert "short" in intents_of(OPENING_UNITS, settings)
    assert "short" not in intents_of(OPENING_UNITS, replace(settings, commands=("run",)))
    subjects = survey(work_of(settings, suspects), draw_batch("tests", settings.recipe, ["short"] * 20))
    assert suspects == []
    assert all(subject.expected.outputs and not subject.case.graph.asserts for subject in subjects)


@pytest.mark.parametrize(("known", "is_minimal"), [("max_f32", False), ("xor_i32", True)])
def test_a_second_look_stops_once_only_the_known_trigger_is_left(script, known, is_minimal):
    settings = outside(week=1, command=str(script('! grep -q max "$file" || kill -SEGV $$')))
    source = Source(b"%a = xor 5 6\n%s = assert %a 3\n%b = max 7.0 9.0\n%t = assert %b 9.0\n")
    with Bench(settings.target).working() as bench:
        case = bench.case(source)
        task = Minimise(describe(bench, case, *examine(bench, "run", case)), familiar=(frozenset({known}),))
        finding = task.run(bench, settings, lambda event: None)
    assert b"xor" not in finding.source.data and finding.is_minimal == is_minimal
