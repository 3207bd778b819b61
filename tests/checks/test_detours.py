import pytest

from fuzz.checks.detours import DETOURS, UNROUNDED, detoured
from fuzz.source import Source
from oracle.dialects import get_dialect
from shrinker.size import parse

TEXT = b"%e1 = stack 0.1 -0.0 1e+30 nan -inf 1e39 .5\n%b = buffer 2 dtype=f32 slot=0 data=[0.1 2.5]\n"


@pytest.mark.parametrize("names", [*([name] for name in DETOURS), [*DETOURS]])
def test_a_detour_changes_the_text_once_and_never_the_program(names):
    dialect, once = get_dialect("classic"), detoured(Source(TEXT), names)
    assert once.data != TEXT and detoured(once, names) == once
    assert parse(once.data, dialect) == parse(TEXT, dialect) is not None


def test_only_a_float_that_rounding_would_change_is_written_in_full():
    words = detoured(Source(TEXT), [UNROUNDED]).text.split()[3:10]
    assert words == ["0.10000000149011612", "-0.0", "1.0000000150474662e+30", "nan", "-inf", "1e39", ".5"]
