import ast
from pathlib import Path

import pytest

from fuzz.mutants import MUTANTS, applied, bugs
from fuzz.prover import Prover, prove_rule
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.ops import LAST_WEEK

STAGES = "parse check intervals evaluate schedule render rangeify simplify math gradient budget contract"
STAGES += " threads barriers kernels devices"


def declarations():
    """As Python's own parser reads them."""
    for path in Path(bugs.__file__).parent.rglob("*.py"):
        for node in ast.parse(path.read_text()).body:
            for call in getattr(node, "decorator_list", ()):
                flags = {flag.arg: flag.value.value for flag in call.keywords}
                yield (
                    node.name.replace("_", "-"),
                    *(argument.value for argument in call.args),
                    ast.get_docstring(node),
                    f"{path.parent.name}.{path.stem}",
                    *(flags.get(name, False) for name in ("coincidence", "large", "hidden")),
                )


def test_the_table_holds_every_declaration_under_a_name_of_its_own():
    assert sorted(MUTANTS.values()) == sorted(declarations())


def test_every_stage_week_and_dialect_has_mutants():
    assert {mutant.stage for mutant in MUTANTS.values()} == set(STAGES.split())
    assert {mutant.week for mutant in MUTANTS.values()} == set(range(1, LAST_WEEK + 1))
    for dialect in DIALECT_NAMES:
        assert sum(mutant.dialect == dialect for mutant in MUTANTS.values()) >= 25
    assert sum(mutant.coincidence for mutant in MUTANTS.values()) >= 25


@pytest.fixture
def prover():
    with Prover() as started:
        yield started


@pytest.mark.parametrize("name", [name for name, mutant in MUTANTS.items() if mutant.stage == "intervals"])
def test_an_unsound_interval_rule_is_refuted(prover, name):
    sound = get_dialect(MUTANTS[name].dialect, MUTANTS[name].week)
    with applied(name, sound) as adapted:
        changed = [key for key, rule in adapted.intervals.items() if rule != sound.intervals[key]]
        assert {prove_rule(key, adapted, prover).status for key in changed} == {"refuted"}
