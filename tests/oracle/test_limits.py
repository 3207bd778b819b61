"""A program past a limit is refused before the work that the limit is there to spare."""

import pytest

from oracle import limits
from oracle.builder import Builder
from oracle.dialects import DIALECT_NAMES, get_dialect, text
from oracle.interpreter.machine import Machine
from oracle.limits import Refused
from oracle.verdict import judge

CELL = "%b = buffer 1 dtype=i32 slot=0; %v = shrink %b 0 shape=[];"
ADD_ONE = "%p = param 0 dtype=i32; %f0 = add %p 1;"


def repeated(template, times):
    """`{0}` is the count so far, and `{1}` the next."""
    return "".join(template.format(at, at + 1) for at in range(times))


def verdict(program):
    return judge(program.replace(";", "\n"), get_dialect()).verdict


def allow(monkeypatch, owner, method, most):
    original, left = getattr(owner, method), iter(range(most))

    def counted(*arguments):
        assert next(left, None) is not None, f"more than {most} calls of {method}"
        return original(*arguments)

    monkeypatch.setattr(owner, method, counted)


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_statements_are_counted_before_any_is_parsed(monkeypatch, name):
    monkeypatch.setattr(text, "STATEMENTS", limits.STATEMENTS._replace(most=3))
    with pytest.raises(Refused, match="statements"):
        judge("%a = no such op\n" * 4, get_dialect(name))
    assert judge("%a = cast 1 dtype=i32 # %b = [\n" * 3, get_dialect(name)).rule == "redefined-name"


def test_calls_that_stand_for_too_many_nodes_are_not_expanded(monkeypatch):
    allow(monkeypatch, Builder, "_keep", 70_000)
    calls = repeated("%g{0} = call %f{0} %p; %f{1} = call %f{0} %g{0};", 30)
    with pytest.raises(Refused, match="nodes"):
        verdict(ADD_ONE + calls + CELL + "%x = load %v; %r = call %f30 %x; %t = assert %r 1")


def test_calls_that_stand_for_too_many_steps_are_not_run(monkeypatch):
    allow(monkeypatch, Machine, "compute", 100_000)
    calls = repeated("%g{0} = call %f{0} %p; %f{1} = call %f{0} %g{0};", 30)
    with pytest.raises(Refused, match="steps"):
        verdict(ADD_ONE + calls + "%r = call %f30 0; %t = assert %r 1")


def test_calls_whose_copies_merge_are_expanded_however_many_they_are():
    calls = repeated("%g{0} = call %f{0} %p; %h{0} = call %f{0} %p 0; %f{1} = max %g{0} %h{0};", 30)
    assert verdict(ADD_ONE + calls + CELL + "%x = load %v; %r = call %f30 %x; %t = assert %r 1") == "pass"


def test_gradients_of_gradients_are_stopped_early(monkeypatch):
    allow(monkeypatch, Builder, "_keep", 100_000)
    with pytest.raises(Refused, match="gradients"):
        verdict("%x = add 1.0 2.0; %s = sin %x; %g0 = recip %s;" + repeated("%g{1} = gradient %g{0} %x;", 25))


@pytest.mark.parametrize(
    ("program", "limit"),
    [
        (
            CELL + "%i = range 2000; %j = range 2000; %k = add %i %j; %s = store %v %k; %e = end %s %j;"
            "%f = end %e %i; %n = after %b %f; %x = load %n; %t = assert %x %x",
            limits.STEPS,
        ),
        (
            "%a0 = expand 1 shape=[60000000];" + repeated("%a{1} = add %a{0} %a0;", 5),
            limits.LIVE_ELEMENTS,
        ),
        ("%k0 = const 0;" + repeated("%i{0} = range 1; %k{1} = add %k{0} %i{0};", 101), limits.LOOP_DEPTH),
    ],
    ids=["steps", "elements", "loops"],
)
def test_what_is_too_large_is_not_run(monkeypatch, program, limit):
    allow(monkeypatch, Machine, "compute", 10)
    with pytest.raises(Refused, match=limit.what):
        verdict(program)
