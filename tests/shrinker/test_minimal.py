"""Reproducers that no single local step makes minimal, and ones that a local step would make unnatural."""

import random

import numpy as np
import pytest

from fuzz.mutants.planting import applied
from oracle.check import read
from oracle.dialects import get_dialect
from oracle.interpreter.run import own_outputs
from shrinker import shrink
from shrinker.asserts import with_asserts_holding
from shrinker.values import sample_values

STORED = "%s = store %b %v; %n = after %b %s"


@pytest.fixture(params=["classic", "bracket"])
def dialect(request):
    return get_dialect(request.param)


def numbers(count):
    return " ".join(map(str, random.Random(count).sample(range(1, 99), count)))


def shrunk(text, dialect, command, fails):
    """The graph that a program shrinks to. `text` is in the classic dialect, and `fails` takes a graph."""
    program = get_dialect("classic").parse(text.replace(";", "\n") + "\n")
    if command == "run":
        program = with_asserts_holding(program, dialect)
    source = dialect.format(program).encode()
    assert fails(read(source, dialect))
    result = shrink(source, dialect, lambda texts: (fails(read(t, dialect)) for t in texts), command=command)
    return read(result.source, dialect)


def some(op, holds):
    """Whether the value of some node with this op, and that of its first operand, satisfy `holds`."""

    def fails(graph):
        values = sample_values(graph, 1000)
        nodes = [node for node in graph.nodes if node.op == op and node in values]
        return any(holds(values[node][-1], values[node.args[0]][-1]) for node in nodes)

    return fails


def shapes(graph, op):
    return [node.shape for node in graph.nodes if node.op == op]


@pytest.mark.parametrize(
    ("command", "ending"),
    [("render", STORED), ("run", f"%w = stack {numbers(16)}; %t = assert %v %w")],
    ids=["render", "run"],
)
def test_single_axes_go_to_one_while_the_rank_stays(dialect, command, ending):
    graph = shrunk(
        f"%b = buffer 16 dtype=i32 slot=0 data=[{numbers(16)}]; %x = load %b;"
        "%m = reshape %x shape=[2 2 2 2]; %p = permute %m order=[0 1 3 2];"
        f"%v = reshape %p shape=[16]; {ending}",
        dialect,
        command,
        some("permute", lambda value, source: value.ndim == 4 and value.tobytes() != source.tobytes()),
    )
    assert shapes(graph, "permute") == [(1, 1, 2, 2)]
    assert max(node.size for node in graph.nodes) == 4


def test_a_buffer_its_data_the_stored_vector_and_the_index_shrink_together(dialect):
    graph = shrunk(
        f"%b = buffer 14 dtype=i32 slot=0 data=[{numbers(14)}]; %x = load %b; %v = add %x %x; {STORED};"
        "%y = load %n; %i = index %y 11; %t = assert %i 0",
        dialect,
        "run",
        lambda graph: shapes(graph, "store") and some("index", lambda item, items: item != items[0])(graph),
    )
    assert max(node.size for node in graph.nodes) == 2


def test_pads_shrink_with_the_buffer_that_holds_the_result(dialect):
    graph = shrunk(
        f"%b = buffer 35 dtype=i32 slot=0; %x = stack {numbers(6)}; %m = reshape %x shape=[3 2];"
        f"%p = pad %m pads=[0 2 3 2]; %v = reshape %p shape=[35]; {STORED}",
        dialect,
        "render",
        some("pad", lambda value, _: value.ndim == 2 and value.any() and not value[0, 0]),
    )
    assert shapes(graph, "buffer") == [(2,)] and len(graph.program) == 6


def test_an_axis_goes_together_with_the_reduces_that_consumed_it(dialect):
    def fails(graph):
        with applied("shares-summed-backwards", dialect) as wrong:
            outputs = own_outputs(read(dialect.format(graph.program).encode(), wrong))
        return any(items.tobytes() != outputs[slot].tobytes() for slot, items in own_outputs(graph).items())

    graph = shrunk(
        "%b = buffer 27 dtype=f32 slot=0; %x = expand 0.0 shape=[3 3 3]; %c = reduce %x op=add;"
        "%d = reduce %c op=max; %e = reduce %d op=add; %f = add %x %x; %g = reduce %f op=add;"
        "%h = reduce %g op=add; %i = reduce %h op=add; %j = add %e %i; %k = gradient %j %x;"
        f"%v = reshape %k shape=[27]; {STORED}",
        dialect,
        "render",
        fails,
    )
    assert len(graph.program) <= 9


def test_the_store_that_only_keeps_a_loop_alive_goes(dialect):
    graph = shrunk(
        "%a = buffer 1 dtype=i32 slot=0; %b = buffer 1 dtype=i32 slot=1; %c = shrink %b 0 shape=[];"
        "%r = range 2; %m = max %r 0; %s = store %c %m; %d = shrink %a 0 shape=[]; %u = store %d 0;"
        "%e = end %s %u %r; %n = after %a %e; %x = load %n; %w = stack 0; %t = assert %x %w",
        dialect,
        "run",
        lambda graph: shapes(graph, "end") and any(node.op == "max" and node.open for node in graph.nodes),
    )
    assert len(shapes(graph, "buffer")) == len(shapes(graph, "store")) == 1


def has_a_sum_of_a_param(graph):
    return any(node.op == "add" and node.params for node in graph.nodes)


CALLED = "%p = param 0 dtype=i32; %f = add %p 5; %r = call %f 3;"
KERNEL = f"%b = buffer 1 dtype=i32 slot=0; %v = stack %r; {STORED}"


@pytest.mark.parametrize(
    ("command", "ending"), [("render", KERNEL), ("run", "%t = assert %r 8")], ids=["render", "run"]
)
def test_a_param_keeps_its_call(dialect, command, ending):
    assert shapes(shrunk(CALLED + ending, dialect, command, has_a_sum_of_a_param), "call")


def test_a_param_that_had_no_call_may_stay(dialect):
    text = f"%q = param 1 dtype=i32; %g = add %q 1; %r = mul 2 3; {KERNEL}"
    assert len(shrunk(text, dialect, "render", has_a_sum_of_a_param).program) == 2


def test_a_kernel_computes_its_odd_value_from_an_axis_in_one_thread():
    dialect = get_dialect("bracket", 8)
    text = f"""%a = buffer 26 dtype=f32 slot=0; %f = buffer 26 [{"0.0 " * 25}nan] dtype=f32 slot=1
        %b = range 1 axis=global; %c = range 26 axis=local; %d = add %b %c; %e = shrink %a %d []
        %g = shrink %f %c []; %h = load %g; %i = max %h 0.0; %j = store %e %i
        %k = end %j %c; %l = end %k %b; %m = after %a %l; """

    def fails(source):
        graph = read(source, dialect)
        in_threads = (node for node in graph.nodes if any(each.attrs.axis == "local" for each in node.open))
        return any(node.op == "max" for node in in_threads) and np.isnan(own_outputs(graph)[0]).any()

    small = shrink(
        text.replace(";", "\n").encode(), dialect, lambda texts: map(fails, texts), command="render"
    )
    assert b"range 1 axis=local" in small.source and b"load" not in small.source
