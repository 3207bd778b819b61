from functools import cache

import pytest

from fuzz.choices import seeded
from fuzz.generate.faults import FAULTS, break_program, breakable_rules
from fuzz.generate.faults.breaking import apply_fault
from fuzz.generate.faults.patch import Patch, Unsuitable
from fuzz.generate.valid import valid_program
from oracle.check import check
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.features import features_in, features_of, features_up_to
from oracle.rules import RULES
from oracle.verdict import judge

EVERY_MODE = [(name, week) for name in DIALECT_NAMES for week in range(1, get_dialect(name).last_week + 1)]


@cache
def bases(name, week):
    dialect = get_dialect(name, week)
    features = features_up_to(dialect, week) - {"data-file"}
    programs = [valid_program(seeded(seed), dialect, features).program for seed in range(6)]
    judgements = [judge(dialect.format(program), dialect) for program in programs]
    return [judgement.graph for judgement in judgements if judgement.verdict == "pass"]


def rule_of(broken, dialect, folder):
    for name, contents in broken.files.items():
        (folder / name).write_bytes(contents)
    rule = judge(broken.data, dialect, folder).rule
    for name in broken.files:
        (folder / name).unlink()
    return rule


def examples(fault, name, week, count):
    dialect = get_dialect(name, week)
    found = []
    for seed in range(40):
        choices = seeded(f"{fault.name} {week} {seed}")
        graph = choices.pick(bases(name, week))
        patch = Patch(choices, graph, features_up_to(dialect, week))
        try:
            found.append(apply_fault(fault, patch))
        except Unsuitable:
            continue
        if len(found) == count:
            break
    return found


def test_no_two_faults_share_a_name():
    assert len({fault.name for fault in FAULTS}) == len(FAULTS)


@pytest.mark.parametrize(("name", "week"), EVERY_MODE)
def test_every_rule_of_the_week_is_broken_on_request(name, week, tmp_path):
    dialect = get_dialect(name, week)
    features = features_up_to(dialect, week)
    rules = {rule for rule in dialect.rules if RULES[rule].week <= week and RULES[rule].stage != "form"}
    assert breakable_rules(dialect, features) == rules
    for rule in sorted(rules):
        tries = (
            break_program(seeded(f"{rule} {week}"), graph, features, rule) for graph in bases(name, week)
        )
        broken = next(filter(None, tries))
        assert rule_of(broken, dialect, tmp_path) == broken.rule == rule, broken


@pytest.mark.parametrize(
    ("name", "week"), [*((name, week) for name in DIALECT_NAMES for week in (1, 6)), ("bracket", 10)]
)
def test_every_fault_predicts_the_rule_that_the_checker_names(name, week, tmp_path):
    dialect = get_dialect(name, week)
    for fault in FAULTS:
        if fault.suits(dialect, features_up_to(dialect, week)):
            found = examples(fault, name, week, 3)
            assert found, fault.name
            for broken in found:
                assert rule_of(broken, dialect, tmp_path) == fault.rule, broken


@pytest.mark.parametrize("name", DIALECT_NAMES)
@pytest.mark.parametrize(
    "rule", ["view-out-of-bounds", "slice-out-of-bounds", "open-range", "duplicate-slot"]
)
def test_a_checker_that_lacks_only_the_broken_rule_finds_nothing_else_wrong(name, rule):
    dialect = get_dialect(name)
    lenient = dialect.without(rule)
    for fault in FAULTS:
        # The checks on a gradient's operands cannot be taken out by name.
        if (
            fault.rule == rule
            and fault.suits(dialect, features_up_to(dialect, 6))
            and "gradient" not in fault.needs
        ):
            for broken in examples(fault, name, 6, 2):
                source = broken.data.decode()
                lenient.finish_test(source, check(lenient.parse(source), lenient))
                assert judge(source, dialect).rule == rule


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_a_fault_uses_no_feature_that_is_barred(name, tmp_path):
    for seed in range(150):
        choices = seeded(seed)
        week = choices.between(2, 6)
        dialect, graph = get_dialect(name, week), choices.pick(bases(name, week))
        offered = features_up_to(dialect, week)
        features = offered - set(choices.shuffled(sorted(offered - features_of(graph)))[:4])
        broken = break_program(choices, graph, features)
        if broken:
            assert features_in(broken.data, dialect) <= features, broken
            assert rule_of(broken, dialect, tmp_path) == broken.rule, broken


def test_a_rule_of_a_later_week_cannot_be_broken():
    graph = bases("classic", 1)[0]
    assert break_program(seeded(0), graph, features_up_to(graph.dialect, 1), "ordering-cycle") is None
