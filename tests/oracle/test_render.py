import numpy as np
import pytest

from fuzz.native import Kernel, find_toolchain, loop_words, run_batch, strict_available
from oracle.check import read
from oracle.diagnostics import Invalid
from oracle.dialects import get_dialect
from oracle.features import may_use_for
from oracle.flatten import flatten
from oracle.interpreter.arrays import bits_of, initial_buffers
from oracle.interpreter.run import run_outputs
from oracle.primitives import MEANINGS
from oracle.render import omissions, render
from oracle.render.scalars import TEMPLATES


def graph_of(source, dialect="bracket"):
    return read(source.encode(), get_dialect(dialect))


def in_place(size, body, dtype="i32"):
    """A program that replaces %x, the contents of its one buffer, by %y."""
    return f"%b = buffer {size} dtype={dtype} slot=0 %x = load %b {body} %s = store %b %y %n = after %b %s"


def chain(step, length):
    """%y after `length` steps from %x. Each step makes {n} from {p}."""
    steps = [step.format(p=f"%v{at}", n=f"%v{at + 1}") for at in range(length)]
    return f"%v0 = %x {' '.join(steps)} %y = %v{length}"


HARD_PROGRAMS = {
    "a transpose in place": in_place(6, "%m = reshape %x [2 3] %t = permute %m [1 0] %y = reshape %t [6]"),
    "a stack of vectors at a computed index": in_place(
        3, "%d = add %x %x %m = [%x %d [7 8 9]] %f = index %x 0 %i = mod %f 3 %y = index %m %i"
    ),
    "a vector param under reduce": in_place(
        3,
        "%p = param [3] slot=0 dtype=i32 addrspace=ALU %f = reduce %p op=add"
        " %r = call %f %x %y = expand %r [3]",
    ),
    "a pad on both sides of a buffer": in_place(
        4, "%p = pad %x [9 11] %m = reshape %p [6 4] %y = reduce %m op=add"
    ),
    "a load that outlives its version": """
        %b = buffer 2 dtype=i32 slot=0 %c = buffer 2 dtype=i32 slot=1 %x = load %b %s = store %b [5 6]
        %b1 = after %b %s %y = load %b1 %z = add %x %y %u = store %c %z %c1 = after %c %u""",
    "a vector load that stays outside a loop that overwrites it": """
        %b = buffer 2 dtype=i32 slot=0 %v = load %b %outside = index %v 0 %i = range 2 %j = sub 1 %i
        %x = index %v %j %w = shrink %b %i [] %s = store %w %x %e = end %s %i %n = after %b %e""",
    "a vector load that sinks into a loop": """
        %b = buffer 4 dtype=i32 slot=0 %r = range 2 %v = shrink %b 0 [2] %x = load %v %o = add %r 1
        %w = shrink %b %o [2] %s = store %w %x %e = end %s %r %b1 = after %b %e""",
    "a loop whose end is outside the cone": """
        %b = buffer 2 dtype=i32 slot=0 %a = alloc 4 dtype=i32 %r = range 3 %x = load %b %y = add %x %x
        %s = store %b %y %w = shrink %a %r [] %u = store %w 7 %e = end %s %u %r
        %a1 = after %a %e %b1 = after %b %s""",
    **{
        f"an alloc of {size} elements, which starts as zeros in every call": in_place(
            2,
            f"%a = alloc {size} dtype=i32 %v = shrink %a {size - 2} [2] %old = load %v %w = store %v %x"
            " %a1 = after %a %w %u = shrink %a1 0 [] %k = load %u %j = index %old 1 %y = [%k %j]",
        )
        for size in (2, 3_000_000)
    },
    "4,096 elements": in_place(4096, "%m = reshape %x [64 64] %p = matmul %m %m %y = reshape %p [4096]"),
    "shifts that double the reads at each step": in_place(
        8, chain("{n}p = pad {p} [1 0] {n}s = shrink {n}p 0 [8] {n} = add {p} {n}s", 30)
    ),
    "products that multiply the work at each step": in_place(
        64, chain("{n}m = reshape {p} [8 8] {n}p = matmul {n}m {n}m {n} = reshape {n}p [64]", 12)
    ),
    "stacks that double at each step": in_place(2, chain("{n}s = [{p} {p}] {n} = reduce {n}s op=add", 28)),
}


def assert_c_agrees(graphs, inputs, *, strict=False):
    toolchain = find_toolchain()
    kernels = [Kernel(render(graph), inputs[name], len(inputs[name][0])) for name, graph in graphs.items()]
    runs = run_batch(toolchain, kernels, strict=strict and strict_available(toolchain))
    for (name, graph), kernel, run in zip(graphs.items(), kernels, runs, strict=True):
        expected = run_outputs(flatten(graph), inputs[name])
        assert run.failure is None, name
        assert expected.usable.all(), name
        for found, wanted in zip(run.outputs, expected.buffers, strict=True):
            assert np.array_equal(bits_of(found), bits_of(wanted)), name
        assert len(kernel.source) < 15_000, name
        assert may_use_for(graph) or not loop_words(kernel.source), name


@pytest.mark.parametrize("strict", [False, True])
def test_the_c_agrees_with_the_interpreter_on_hard_programs(strict):
    numbers = np.random.default_rng(0)
    graphs = {name: graph_of(source) for name, source in HARD_PROGRAMS.items()}
    inputs = {
        name: [numbers.integers(-99, 99, (3, buffer.size), np.int32) for buffer in graph.buffers]
        for name, graph in graphs.items()
    }
    assert_c_agrees(graphs, inputs, strict=strict)


def test_the_math_functions_agree_with_the_interpreter_over_the_whole_range():
    edges = np.array([0, 1, 0x7FFFFF, 0x800000, 0x3FB504F3, 0x3FB504F4, 0x7F7FFFFF, 0x7F800000], np.uint32)
    spread = np.random.default_rng(0).integers(0, 2**31, 50_000, np.uint32)
    bits = np.concatenate([edges, spread])
    row = np.concatenate([bits, bits | np.uint32(2**31)]).view(np.float32)[None]
    ops = ("exp2", "log2", "sqrt", "sin", "floor", "recip")
    graphs = {op: graph_of(in_place(row.size, f"%y = {op} %x", "f32")) for op in ops}
    assert_c_agrees(graphs, {op: [row] for op in ops})


def test_a_sum_of_negative_zeros_starts_from_the_first_of_them():
    graph = graph_of(in_place(2, "%r = reduce [-0.0 -0.0] op=add %y = expand %r [2]", "f32"))
    assert_c_agrees({"sum": graph}, {"sum": initial_buffers(graph)})


def test_a_bound_that_its_own_loop_computes_still_gives_c_that_builds():
    graph = graph_of(
        """%a = alloc 1 dtype=i32 %b = buffer 4 dtype=i32 slot=0 %s = store %a [3] %a1 = after %a %s
        %l = load %a1 %f = index %l 0 %n = mod %f 4 %r = range %n %w = shrink %b %r [] %u = store %w 7
        %e = end %s %u %r %b1 = after %b %e"""
    )
    [run] = run_batch(find_toolchain(), [Kernel(render(graph), initial_buffers(graph), 1)])
    assert run.failure is None


def test_a_bound_that_an_inner_loop_computes_is_refused():
    graph = graph_of(
        """%a = alloc 1 dtype=i32 %b = buffer 4 dtype=i32 slot=0 %s = store %a [3] %a1 = after %a %s
        %l = load %a1 %n = index %l 0 %r = range %n %q = range 2 %o = add %r %q %w = shrink %b 0 []
        %u = store %w %o %inner = end %s %u %q %outer = end %inner %r %b1 = after %b %outer"""
    )
    with pytest.raises(Invalid, match="value-never-computed"):
        render(graph)


def test_every_primitive_has_a_template():
    assert TEMPLATES.keys() == MEANINGS.keys()


def test_a_deep_program_renders_without_recursion():
    source = render(graph_of(in_place(4, chain("{n}s = shrink {p} 0 [4] {n} = add {n}s [1 2 3 4]", 3000))))
    assert source.count("for (") == 1


def test_buffers_that_depend_on_a_param_are_refused():
    with pytest.raises(Invalid, match="unbound-param"):
        render(graph_of(in_place(2, "%y = param [2] slot=0 dtype=i32 addrspace=ALU")))


def test_only_the_helpers_in_use_are_emitted():
    source = render(graph_of(in_place(2, "%y = exp2 %x", "f32")))
    assert "exp2_f32" in source
    assert "log2_f32" not in source


def test_lean_drops_exactly_the_guards_that_intervals_make_needless():
    graph = graph_of(
        in_place(
            5,
            "%f = index %x 0 %small = mod %f 8 %sum = add %small 1 %wraps = add %f 1 %minus = add %small -1"
            " %safe = div %f %sum %risky = div %f %minus %shift = shl %small 28 %far = shl %small 29"
            " %unused = mul %small 2 %y = [%wraps %safe %risky %shift %far]",
        )
    )
    assert {node.name: kind for node, kind in omissions(flatten(graph))} == {
        **dict.fromkeys(("small", "safe"), "minus-one-guard"),
        **dict.fromkeys(("sum", "minus", "shift"), "unsigned-casts"),
    }
    plain, lean = (render(graph, lean=lean).partition("void kernel")[2] for lean in (False, True))
    assert [text.count("(int32_t)(") for text in (plain, lean)] == [5, 2]
    assert [text.count("_floor(") for text in (plain, lean)] == [3, 1]
