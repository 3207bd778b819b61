import pytest

from oracle.check import read
from oracle.dialects import get_dialect
from oracle.literals import MAX, MIN
from oracle.refine import Refinement


def refined(text, name="classic"):
    dialect = get_dialect(name)
    out = read(text.replace(";", "\n").encode(), dialect).names["out"]
    return Refinement([out], dialect).interval(out)


@pytest.mark.parametrize(
    ("text", "interval"),
    [
        ("%c = cmplt %i 4; %out = where %c %i 0", (0, 3)),
        ("%c = cmplt 4 %i; %out = where %c 0 %i", (0, 4)),
        ("%c = cmplt %i 4; %n = xor %c true; %out = where %n 0 %i", (0, 3)),
        ("%c = cmplt %i 4; %d = mul %i 2; %w = where %c %d 0; %out = add %w 1", (1, 7)),
        ("%c = cmplt %x 0; %d = cmplt %x 9; %w = where %d %x 8; %out = where %c 0 %w", (0, 8)),
        ("%c = cmplt %i 0; %out = where %c %x 5", (5, 5)),
        ("%c = cmplt %i 4; %out = where %c 0 %i", (0, MAX)),
        ("%c = cmplt %x 4; %d = add %x -1; %out = where %c %d 0", (MIN, MAX)),
    ],
)
def test_each_arm_is_narrowed_by_the_condition(text, interval):
    assert refined("%x = param 0 dtype=i32; %i = max %x 0;" + text) == interval


def test_a_condition_says_nothing_of_the_same_param_inside_a_call():
    param = "%p = param [] [0 9] slot=0 dtype=i32 addrspace=ALU "
    assert refined(param + "%c = cmplt %p 4 %r = call %p 9 %out = where %c %r 0", "bracket") == (0, 9)
