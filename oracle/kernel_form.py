"""Which programs `render-cuda` has to take, and what it may copy between devices for them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from oracle.accesses import Access, accesses_by_loop, private_allocs
from oracle.checks.nesting import loop_on, named
from oracle.checks.races import slice_breach, stride_of
from oracle.diagnostics import Diagnostic
from oracle.flatten import Flat
from oracle.graph import Home, Node
from oracle.literals import ELEMENT_BYTES
from oracle.ops import PHASE_AXES, SHAPE_OPS
from oracle.schedule import homes_in

RULE = "not-kernel-form"
Homes = Mapping[Node, Home]


def kernel_of(home: Home) -> Node | None:
    return loop_on(home, ("global",))


def misplaced(homes: Homes) -> Iterator[tuple[Node, str]]:
    """The loops, allocs and effects of a cone that no GPU program can have where they are."""
    shared = {alloc for loop, allocs in private_allocs(homes).items() for alloc in allocs}
    for node, home in homes.items():
        if node.attrs.axis == "thread":
            yield node, f"{node.label} is the range of a thread loop"
        elif node.attrs.axis == "global":
            around = (each for each in home[:-1] if each.attrs.axis not in ("upcast", "device"))
            yield from ((node, f"the kernel of {node.label} is inside {named(each)}") for each in around)
        elif node.op == "alloc" and node not in shared:
            yield node, f"{node.label} is not the shared memory of one kernel"
        elif node.writes and kernel_of(home) is None:
            yield node, f"{node.label} is in no kernel"


def is_host_arithmetic(node: Node) -> bool:
    return node.primitive in ("add_i32", "mul_i32") and node.op != "reduce" and not node.shape


def computed_outside(homes: Homes) -> list[Node]:
    """The values outside all kernels that the host may not compute."""
    return [
        node
        for node, home in homes.items()
        if node.kind == "value" and node.op not in ("const", "range") and kernel_of(home) is None
        if not (is_host_arithmetic(node) and loop_on(home, ("device",)))
    ]


def is_elementary(homes: Homes) -> bool:
    """Otherwise the reference splits vectors into elements before its test, which the text does not say."""

    def is_plain(node: Node, home: Home) -> bool:
        if node.op in SHAPE_OPS or (node.op == "shrink" and not node.is_view):
            return False
        if node.kind != "value" or not node.shape:
            return True
        if node.op == "load":
            return any(kernel_of(homes[counter]) for counter in node.open)
        return node.op == "stack" and len(node.shape) == 1

    return all(is_plain(node, home) for node, home in homes.items())


class Form(NamedTuple):
    """The answer to whether a program is in kernel form."""

    breach: Diagnostic | None
    disputed_row: str | None  # On whose other side the answer is the opposite.


def form_of(flat: Flat) -> Form:
    """Raises Invalid if the outputs have no schedule."""
    homes = homes_in(flat.outputs_schedule)
    is_exact = is_elementary(homes)
    for node, facts in misplaced(homes):
        return Form(Diagnostic(RULE, node.line, facts), None if is_exact else "parallel-11")
    outside = computed_outside(homes)
    breach = next(
        (Diagnostic(RULE, n.line, f"{n.label} is computed outside every kernel") for n in outside), None
    )
    if not is_exact:
        return Form(breach, "parallel-11")
    if outside:
        return Form(breach, None if any(node.has_memory or node.open for node in outside) else "parallel-9")
    is_unrolled = any(
        node.attrs.axis == "global" and loop_on(home, ("upcast",)) for node, home in homes.items()
    )
    has_threads = any(node.attrs.axis == "thread" for node in flat.graph.nodes)
    return Form(None, "parallel-10" if is_unrolled or has_threads else None)


def reads_between_phases(homes: Homes) -> bool:
    """Whether a load outside the phases is of memory that is written. The course's scheme then races."""
    written = {node.storage for node in homes if node.writes}
    loads = (home for node, home in homes.items() if node.op == "load" and node.storage in written)
    return any(loop_on(home, PHASE_AXES) is None for home in loads)


class Share(NamedTuple):
    """What each device of one loop gets of one buffer."""

    buffer: Node
    stride: int | None  # The length of its shard. None if the buffer is replicated.
    is_written: bool

    @property
    def bytes(self) -> int:
        return (self.stride or self.buffer.size) * ELEMENT_BYTES[self.buffer.dtype]


def shares_of(device: Node, inside: list[Access]) -> list[Share]:
    shares = []
    for buffer in dict.fromkeys(each.storage for each in inside if each.storage.op == "buffer"):
        own = [each for each in inside if each.storage is buffer]
        stride = None if slice_breach(device, own) else stride_of(own[0], device)
        shares.append(Share(buffer, stride, any(each.is_write for each in own)))
    return shares


def copied_bytes(flat: Flat) -> int:
    """By the course's scheme, which is the budget that its tests set."""
    return sum(
        (int(device.interval.hi) + 1) * share.bytes * (1 + share.is_written)
        for device, inside in accesses_by_loop(homes_in(flat.outputs_schedule), ("device",)).items()
        for share in shares_of(device, inside)
    )
