"""Unsound algebra and shortcuts, applied before the C is printed."""

from collections.abc import Callable

from fuzz.mutants.bugs.rewriting import Peephole, chain_folder, literal_tail, rewritten
from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.builder import Builder
from oracle.flatten import Flat, flatten
from oracle.graph import Node
from oracle.literals import f32
from oracle.render.kernel import Renderer


def _before_rendering(site: Site, *ops: str) -> Callable[[Peephole], None]:
    """Decorates a peephole for the values that match `ops`."""

    def install(peephole: Peephole) -> None:
        @site.around(Renderer, "of")
        def start(original: Original, flat: Flat, **options: bool) -> object:
            return original(flatten(rewritten(flat.graph, peephole, ops)), **options)

    return install


@mutant("classic", 2, "render", coincidence=True)
def add_zero_dropped(site: Site) -> None:
    """x + 0.0 becomes x, which keeps -0.0"""

    @_before_rendering(site)
    def drop(_: Builder, node: Node) -> Node | None:
        total = literal_tail(node, "add_f32")
        return total[0] if total and total[1].literal == f32(0.0) else None


@mutant("bracket", 2, "render", coincidence=True)
def f32_constants_regrouped(site: Site) -> None:
    """(x + a) + b becomes x + (a + b) in f32, and so for mul"""
    sums, products = chain_folder("add_f32", "add"), chain_folder("mul_f32", "mul")
    _before_rendering(site)(lambda b, node: sums(b, node) or products(b, node))


@mutant("classic", 2, "render", coincidence=True)
def forwarding_ignores_overlap(site: Site) -> None:
    """a load takes a stored value past an overlapping store"""

    @_before_rendering(site, "load")
    def forward(_: Builder, load: Node) -> Node | None:
        version = load.version
        while version.op == "after" and version.args[1].op == "store":
            target, value = version.args[1].args
            if _address(target) == _address(load.args[0]):
                return value
            version = version.args[0]
        return None


def _address(memory: Node) -> list[object]:
    """Equal addresses name the same elements. The bug is to think that unequal ones share none."""
    address: list[object] = [memory.shape]
    while memory.is_view:
        memory, offset = memory.args
        address.append(offset)
    return address


@mutant("classic", 5, "rangeify", coincidence=True)
def pad_moved_across_op(site: Site) -> None:
    """a pad moves below an op that need not map 0 to 0"""

    @_before_rendering(site, "pad")
    def sink(b: Builder, pad: Node) -> Node | None:
        if pad.args[0].op not in ("recip", "exp2", "log2", "add", "mul", "max", "cmplt"):
            return None
        inner = pad.args[0]
        return b.add(inner.op, [_padded(b, operand, pad) for operand in inner.args])


def _padded(b: Builder, operand: Node, pad: Node) -> Node:
    """A broadcast scalar is simply broadcast further."""
    if operand.op == "expand" and not operand.args[0].shape:
        return b.op("expand", operand.args[0], shape=pad.shape)
    return b.add("pad", [operand], pad.attrs)


@mutant("classic", 5, "rangeify", coincidence=True)
def pad_indices_collide(site: Site) -> None:
    """two pads of one value to one shape share their indices"""

    @_before_rendering(site, "pad")
    def reuse(b: Builder, pad: Node) -> Node | None:
        return next(x for x in b.nodes if (x.op, x.args, x.shape) == ("pad", pad.args, pad.shape))


@mutant("bracket", 5, "rangeify", coincidence=True)
def permutes_composed_backwards(site: Site) -> None:
    """two permutes are merged the wrong way round"""

    @_before_rendering(site, "permute", "permute")
    def compose(b: Builder, outer: Node) -> Node | None:
        inner = outer.args[0]
        assert outer.attrs.order is not None and inner.attrs.order is not None
        order = tuple(outer.attrs.order[axis] for axis in inner.attrs.order)
        merged = b.op("permute", inner.args[0], order=order)
        return merged if merged.shape == outer.shape else b.op("reshape", merged, shape=outer.shape)


@mutant("classic", 2, "render", coincidence=True)
def signed_zeros_pooled(site: Site) -> None:
    """constants are pooled by ==, so the first of 0.0 and -0.0 serves for both"""
    zeros = (f32(0.0), f32(-0.0))

    @_before_rendering(site, "const")
    def pool(b: Builder, node: Node) -> Node | None:
        return next(other for other in b.nodes if other.literal in zeros) if node.literal in zeros else None


@mutant("bracket", 5, "rangeify", coincidence=True)
def pad_of_shrink_cancelled(site: Site) -> None:
    """a pad that puts a slice back in its place gives the whole value"""

    @_before_rendering(site, "pad", "shrink")
    def cancel(_: Builder, pad: Node) -> Node | None:
        assert pad.attrs.pads is not None
        whole, *offsets = pad.args[0].args
        starts = tuple(offset.literal and offset.literal.bits for offset in offsets)
        return whole if whole.shape == pad.shape and starts == pad.attrs.pads[::2] else None


@mutant("classic", 5, "rangeify", coincidence=True)
def nested_reduces_merged(site: Site) -> None:
    """a reduce of a reduce becomes one, which reorders f32 terms"""

    @_before_rendering(site, "reduce", "reduce")
    def merge(b: Builder, outer: Node) -> Node | None:
        source = outer.args[0].args[0]
        fold, pop = outer.attrs.op, len(source.shape) - len(outer.shape)
        return b.op("reduce", source, op=fold, pop=pop) if outer.args[0].attrs.op == fold else None


@mutant("classic", 5, "rangeify", coincidence=True)
def reduce_skips_padding(site: Site) -> None:
    """a reduce leaves out padding, though 0 is not neutral for max or mul"""

    @_before_rendering(site, "reduce", "pad")
    def skip(b: Builder, node: Node) -> Node | None:
        source = node.args[0].args[0]
        return b.add("reduce", [source], node.attrs) if source.shape[node.attrs.pop :] == node.shape else None


@mutant("bracket", 5, "rangeify", coincidence=True)
def unit_axis_permute_reshaped(site: Site) -> None:
    """a permute that moves an axis of size 1 is a reshape, whatever else moves"""

    @_before_rendering(site, "permute")
    def reshape(b: Builder, node: Node) -> Node | None:
        assert node.attrs.order is not None
        moved = [node.shape[axis] for axis, origin in enumerate(node.attrs.order) if axis != origin]
        return b.op("reshape", node.args[0], shape=node.shape) if 1 in moved else None
