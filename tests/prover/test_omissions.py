import pytest

from fuzz.prover import confirm_omissions
from oracle.check import read
from oracle.dialects import get_dialect
from oracle.render.lean import LEAN_FORMS

KERNEL = """
    %b = buffer 1 dtype=i32 slot=0
    %v = shrink %b 0 shape=[]
    %x = load %v
    %small = mod %x 8
    %odd = add %small 9
    %y = {}
    %s = store %v %y
    %n = after %b %s
"""


def graph_with(statement):
    return read(KERNEL.format(statement).encode(), get_dialect())


def test_z3_confirms_each_guard_that_the_lean_c_leaves_out(prover):
    assert confirm_omissions(graph_with("div %x %odd"), prover) == []
    assert prover.stats["omissions_confirmed"] == 3


@pytest.mark.parametrize(
    ("primitive", "statement"),
    [
        ("add_i32", "add %x %odd"),
        ("mul_i32", "mul %x 3"),
        ("shl_checked", "shl %small 1"),
        ("div_trunc", "div %x %small"),
    ],
)
def test_leaving_out_a_guard_that_is_needed_is_a_disagreement(prover, monkeypatch, primitive, statement):
    monkeypatch.setitem(LEAN_FORMS, primitive, LEAN_FORMS[primitive]._replace(is_safe=lambda a, b: True))
    (found,) = confirm_omissions(graph_with(statement), prover)
    assert found.facts.startswith("%y needs its ")
