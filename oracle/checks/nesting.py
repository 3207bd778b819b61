"""Which kinds of loop may hold which, and where stores and mmas go inside a kernel."""

from collections.abc import Callable, Mapping

from oracle.dialect import Breach, PlacedRule
from oracle.graph import Home, Node
from oracle.ops import PHASE_AXES, PRIVATE_AXES, WARP

_KERNEL = ("global",)


def loop_on(home: Home, axes: tuple[str, ...]) -> Node | None:
    """The outermost loop of `home` that has one of the axes."""
    return next((counter for counter in home if counter.attrs.axis in axes), None)


def block_size(phase: Node) -> int:
    """How many threads a phase needs."""
    return (int(phase.interval.hi) + 1) * (WARP if phase.attrs.axis == "warp" else 1)


def named(counter: Node) -> str:
    axis = counter.attrs.axis
    return f"the {'plain' if axis in (None, 'loop') else axis} loop of {counter.label}"


def not_inside(inner: tuple[str, ...], outer: tuple[str | None, ...] | None) -> PlacedRule:
    """No loop on an `inner` axis lies inside one on an `outer` axis. None stands for every loop."""

    def rule(homes: Mapping[Node, Home]) -> Breach:
        for node, home in homes.items():
            for around in home[:-1] if node.attrs.axis in inner else ():
                if outer is None or around.attrs.axis in outer:
                    return node, f"{named(node)} is inside {named(around)}"
        return None

    return rule


def _phase_outside_kernel(homes: Mapping[Node, Home]) -> Breach:
    for node, home in homes.items():
        if node.attrs.axis in PHASE_AXES and loop_on(home, _KERNEL) is None:
            return node, f"{named(node)} is in no kernel"
    return None


def _in_phase(op: str, axis: str) -> Callable[[Mapping[Node, Home]], Breach]:
    def rule(homes: Mapping[Node, Home]) -> Breach:
        for node, home in homes.items():
            if node.op == op and (kernel := loop_on(home, _KERNEL)) and loop_on(home, (axis,)) is None:
                return node, f"{node.label} is in the kernel of {kernel.label}, and in no {axis} loop"
        return None

    return rule


def _block_size_mismatch(homes: Mapping[Node, Home]) -> Breach:
    first: dict[Node | None, Node] = {}
    for node, home in homes.items():
        if node.attrs.axis in PHASE_AXES:
            other = first.setdefault(loop_on(home, _KERNEL), node)
            if block_size(other) != block_size(node):
                return (
                    node,
                    f"{other.label} has {block_size(other)} threads, and {node.label} {block_size(node)}",
                )
    return None


NESTING_RULES: dict[str, PlacedRule] = {
    "nested-parallel-loops": not_inside(PRIVATE_AXES, PRIVATE_AXES),
    "phase-outside-kernel": _phase_outside_kernel,
    "nested-phases": not_inside(PHASE_AXES, PHASE_AXES),
    "device-inside-loop": not_inside(("device",), None),
    "thread-inside-device": not_inside(("thread",), ("device",)),
    "store-outside-phase": _in_phase("store", "local"),
    "mma-outside-warp": _in_phase("mma", "warp"),
    "block-size-mismatch": _block_size_mismatch,
}
