import pytest

from fuzz.mutants import MUTANTS, applied, catalogue
from fuzz.prover import Prover, prove_rule
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.ops import WEEKS

STAGES = "parse check intervals evaluate schedule render rangeify simplify math gradient budget contract"


def test_no_name_is_used_twice():
    assert sum(len(part.ROWS) for part in catalogue._PARTS) == len(MUTANTS)


def test_the_ten_warned_of_come_first():
    assert {(mutant.dialect, mutant.week) for mutant in list(MUTANTS.values())[:10]} == {("classic", 2)}


def test_every_stage_week_and_dialect_has_mutants():
    assert {mutant.stage for mutant in MUTANTS.values()} == set(STAGES.split())
    assert {mutant.week for mutant in MUTANTS.values()} == set(WEEKS)
    for dialect in DIALECT_NAMES:
        assert sum(mutant.dialect == dialect for mutant in MUTANTS.values()) >= 25
    assert sum(mutant.coincidence for mutant in MUTANTS.values()) >= 25


@pytest.fixture
def prover():
    with Prover() as started:
        yield started


@pytest.mark.parametrize("name", [name for name, mutant in MUTANTS.items() if mutant.unsound_interval])
def test_an_unsound_interval_rule_is_refuted(prover, name):
    sound = get_dialect(MUTANTS[name].dialect, MUTANTS[name].week)
    with applied(name, sound) as adapted:
        changed = [key for key, rule in adapted.intervals.items() if rule != sound.intervals[key]]
        assert {prove_rule(key, adapted, prover).status for key in changed} == {"refuted"}
