import pytest

from oracle.check import check
from oracle.dialects import get_dialect
from oracle.interpreter.run import own_outputs
from shrinker import shrink
from shrinker.outputs import cut_to_cell

CLASSIC = get_dialect("classic")
# Each buffer is loaded again for an assert, so that no `after` is a root.
TWO_OUTPUTS = CLASSIC.parse(
    """%in = buffer 1 dtype=i32 slot=0 data=[6]; %c = shrink %in 0 shape=[]; %x = load %c
    %a = buffer 2 dtype=i32 slot=3; %p = mul %x 7; %q = div %x 4; %v = stack %p %q
    %s = store %a %v; %a1 = after %a %s; %l = load %a1; %e = stack 42 1; %t = assert %l %e
    %b = buffer 3 dtype=i32 slot=5; %i = range 3; %w = shrink %b %i shape=[]; %r = xor %i %x
    %u = store %w %r; %n = end %u %i; %b1 = after %b %n; %m = load %b1; %f = stack 6 7 4; %g = assert %m %f
    """.replace(";", "\n")
)


@pytest.mark.parametrize("dialect", [CLASSIC, get_dialect("bracket")])
@pytest.mark.parametrize(
    ("slot", "element", "op", "left"),
    [(3, 0, "mul", [42, 1]), (3, 1, "div", [42, 1]), (5, 2, "xor", [6, 7, 4])],
)
def test_a_cut_keeps_only_what_feeds_the_cell_and_leaves_the_same_values(dialect, slot, element, op, left):
    part = cut_to_cell(dialect.format(TWO_OUTPUTS).encode(), dialect, None, slot, element)
    assert {s.op for s in part} & {"mul", "div", "xor", "assert"} == {op}
    assert [*own_outputs(check(part, dialect)).values()][-1].tolist() == left


def test_a_buffer_that_nothing_writes_has_no_part_of_its_own():
    assert cut_to_cell(CLASSIC.format(TWO_OUTPUTS).encode(), CLASSIC, None, 0, 0) == ()


def test_a_kernel_loses_its_asserts_in_one_step_and_keeps_the_outputs_that_they_read():
    steps = []
    shrink(
        CLASSIC.format(TWO_OUTPUTS).encode(),
        CLASSIC,
        lambda texts: [b"xor" in text and b"after" in text for text in texts],
        command="render",
        on_progress=steps.append,
    )
    first = next(text for text in steps if text.count(b"\n") < len(TWO_OUTPUTS))
    assert (first.count(b"assert"), first.count(b"after")) == (0, 2)
