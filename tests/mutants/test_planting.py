import pytest

from fuzz.mutants import MUTANTS, applied
from oracle.check import read
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.render import render
from oracle.simplify import REWRITES, simplify
from oracle.verdict import judge

SUM = "%x = add 1 2\n%t = assert %x 3\n"
COPY = b"%b = buffer 1 dtype=i32 slot=0\n%v = stack 7\n%s = store %b %v\n%n = after %b %s\n"
MAXIMUM = COPY.replace(b"i32", b"f32").replace(b"%v = stack 7", b"%m = max 1.0 2.0\n%v = stack %m")


def trivial_answers(dialect):
    verdicts = [judge(source, dialect).verdict for source in (SUM, SUM.replace("3", "4"), "%t = nonsense\n")]
    return verdicts, render(read(COPY, dialect)), simplify(read(b"%out = add 1 2", dialect))


@pytest.mark.parametrize("dialect", list(map(get_dialect, DIALECT_NAMES)), ids=DIALECT_NAMES)
def test_no_mutant_breaks_a_trivial_program_in_either_dialect(dialect):
    right = trivial_answers(dialect)
    for name in MUTANTS:
        with applied(name, dialect) as adapted:
            assert trivial_answers(adapted) == right, name


def test_all_patches_stack_and_are_undone_even_after_an_error():
    dialect = get_dialect()
    before = render(read(MAXIMUM, dialect)), dict(REWRITES)
    with pytest.raises(ZeroDivisionError), applied(MUTANTS, dialect) as adapted:
        assert "fmaxf(" in render(read(MAXIMUM, adapted))
        assert before[1] != REWRITES
        raise ZeroDivisionError
    assert (render(read(MAXIMUM, dialect)), REWRITES) == before


def test_a_command_gets_only_its_own_patches():
    with applied("fmaxf-for-max", get_dialect(), "run") as adapted:
        assert "fmaxf" not in render(read(MAXIMUM, adapted))
