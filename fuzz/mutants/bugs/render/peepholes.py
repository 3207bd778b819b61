"""Unsound algebra and shortcuts, applied before the C is printed."""

from fuzz.mutants.bugs.rewriting import Peephole, chain_folder, literal_tail, rewritten
from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.builder import Builder
from oracle.flatten import Flat, flatten
from oracle.graph import Node
from oracle.literals import f32
from oracle.render.kernel import Renderer


def _before_rendering(site: Site, *peepholes: Peephole) -> None:
    @site.around(Renderer, "__init__")
    def start(original: Original, c: Renderer, flat: Flat, **options: bool) -> None:
        original(c, flatten(rewritten(flat.graph, peepholes)), **options)


@mutant("classic", 2, "render", coincidence=True)
def add_zero_dropped(site: Site) -> None:
    """x + 0.0 becomes x, which keeps -0.0"""

    def drop(_: Builder, node: Node) -> Node | None:
        total = literal_tail(node, "add_f32")
        return total[0] if total and total[1].literal == f32(0.0) else None

    _before_rendering(site, drop)


@mutant("bracket", 2, "render", coincidence=True)
def f32_constants_regrouped(site: Site) -> None:
    """(x + a) + b becomes x + (a + b) in f32, and so for mul"""
    _before_rendering(site, chain_folder("add_f32", "add"), chain_folder("mul_f32", "mul"))


@mutant("classic", 2, "render", coincidence=True)
def forwarding_ignores_overlap(site: Site) -> None:
    """a load takes a stored value past an overlapping store"""

    def forward(_: Builder, load: Node) -> Node | None:
        if load.op != "load":
            return None
        version = load.version
        while version.op == "after" and version.args[1].op == "store":
            target, value = version.args[1].args
            if _address(target) == _address(load.args[0]):
                return value
            version = version.args[0]
        return None

    _before_rendering(site, forward)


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

    def sink(b: Builder, pad: Node) -> Node | None:
        if pad.op != "pad" or pad.args[0].op not in ("recip", "exp2", "log2", "add", "mul", "max", "cmplt"):
            return None
        inner = pad.args[0]
        return b.add(inner.op, [_padded(b, operand, pad) for operand in inner.args])

    _before_rendering(site, sink)


def _padded(b: Builder, operand: Node, pad: Node) -> Node:
    """A broadcast scalar is simply broadcast further."""
    if operand.op == "expand" and not operand.args[0].shape:
        return b.op("expand", operand.args[0], shape=pad.shape)
    return b.add("pad", [operand], pad.attrs)


@mutant("classic", 5, "rangeify", coincidence=True)
def pad_indices_collide(site: Site) -> None:
    """two pads of one value to one shape share their indices"""

    def reuse(b: Builder, pad: Node) -> Node | None:
        if pad.op != "pad":
            return None
        return next(
            node for node in b.nodes if (node.op, node.args, node.shape) == ("pad", pad.args, pad.shape)
        )

    _before_rendering(site, reuse)


@mutant("bracket", 5, "rangeify", coincidence=True)
def permutes_composed_backwards(site: Site) -> None:
    """two permutes are merged the wrong way round"""

    def compose(b: Builder, outer: Node) -> Node | None:
        if outer.op != "permute" or outer.args[0].op != "permute":
            return None
        inner = outer.args[0]
        assert outer.attrs.order is not None and inner.attrs.order is not None
        merged = b.op(
            "permute", inner.args[0], order=tuple(outer.attrs.order[axis] for axis in inner.attrs.order)
        )
        return merged if merged.shape == outer.shape else b.op("reshape", merged, shape=outer.shape)

    _before_rendering(site, compose)


@mutant("classic", 2, "render", coincidence=True)
def signed_zeros_pooled(site: Site) -> None:
    """constants are pooled by ==, so the first of 0.0 and -0.0 serves for both"""
    zeros = (f32(0.0), f32(-0.0))

    def pool(b: Builder, node: Node) -> Node | None:
        return next(other for other in b.nodes if other.literal in zeros) if node.literal in zeros else None

    _before_rendering(site, pool)


@mutant("bracket", 5, "rangeify", coincidence=True)
def pad_of_shrink_cancelled(site: Site) -> None:
    """a pad that puts a slice back in its place gives the whole value"""

    def cancel(_: Builder, pad: Node) -> Node | None:
        if pad.op != "pad" or pad.args[0].op != "shrink":
            return None
        assert pad.attrs.pads is not None
        whole, *offsets = pad.args[0].args
        starts = tuple(offset.literal and offset.literal.bits for offset in offsets)
        return whole if whole.shape == pad.shape and starts == pad.attrs.pads[::2] else None

    _before_rendering(site, cancel)


@mutant("classic", 5, "rangeify", coincidence=True)
def nested_reduces_merged(site: Site) -> None:
    """a reduce of a reduce becomes one, which reorders f32 terms"""

    def merge(b: Builder, outer: Node) -> Node | None:
        if outer.op != "reduce" or (outer.args[0].op, outer.args[0].attrs.op) != ("reduce", outer.attrs.op):
            return None
        source = outer.args[0].args[0]
        return b.op("reduce", source, op=outer.attrs.op, pop=len(source.shape) - len(outer.shape))

    _before_rendering(site, merge)


@mutant("classic", 5, "rangeify", coincidence=True)
def reduce_skips_padding(site: Site) -> None:
    """a reduce leaves out padding, though 0 is not neutral for max or mul"""

    def skip(b: Builder, node: Node) -> Node | None:
        if node.op != "reduce" or node.args[0].op != "pad":
            return None
        source = node.args[0].args[0]
        return b.add("reduce", [source], node.attrs) if source.shape[node.attrs.pop :] == node.shape else None

    _before_rendering(site, skip)


@mutant("bracket", 5, "rangeify", coincidence=True)
def unit_axis_permute_reshaped(site: Site) -> None:
    """a permute that moves an axis of size 1 is a reshape, whatever else moves"""

    def reshape(b: Builder, node: Node) -> Node | None:
        if node.op != "permute":
            return None
        assert node.attrs.order is not None
        moved = [node.shape[axis] for axis, origin in enumerate(node.attrs.order) if axis != origin]
        return b.op("reshape", node.args[0], shape=node.shape) if 1 in moved else None

    _before_rendering(site, reshape)
