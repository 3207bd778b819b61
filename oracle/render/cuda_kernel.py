"""One `__global__` function. Each thread runs the kernel's body, and its own iteration of every phase."""

from collections.abc import Mapping, Sequence

from oracle.accesses import Access, accesses, private_allocs
from oracle.checks.nesting import block_size
from oracle.graph import Node, slot_of
from oracle.kernel_form import Share, reads_between_phases
from oracle.limits import Refused
from oracle.literals import ELEMENT_BYTES, DType
from oracle.ops import PHASE_AXES, WARP
from oracle.render.index import Index, Place
from oracle.render.kernel import Renderer
from oracle.render.scalars import C_TYPES
from oracle.render.writer import CWriter
from oracle.schedule import Block, Loop, homes_in

# What nvcc lets one kernel declare. Allocs beyond it get a stretch of device memory for each block.
SHARED_BYTES = 48 * 1024
ALIGNMENT = 32
_FRAGMENT = "wmma::fragment<wmma::{}, 16, 16, 16, {}>"


class DeviceWriter(CWriter):
    """A static array would be one for all threads."""

    NO_UNROLL = "#pragma unroll 1"

    def table(self, dtype: DType, items: Sequence[str], *, is_constant: bool = False) -> str:
        return super().table(dtype, items)

    def _declare_static(self, c_type: str, name: str, size: int) -> None:
        raise Refused("too large: a thread of the GPU would need over 64 KiB of arrays")


def padded_bytes(alloc: Node) -> int:
    return -(-alloc.size * ELEMENT_BYTES[alloc.dtype] // ALIGNMENT) * ALIGNMENT


class KernelRenderer(Renderer):
    """`block` holds one kernel, the loops around it, and the nodes outside it that it needs.

    Those nodes are computed again by every thread, so the host passes only pointers and its counters.
    """

    def __init__(self, block: Block, kernel: Node, shares: Mapping[Node, Share], is_lean: bool) -> None:
        homes = homes_in(block)
        buffers = sorted((node for node in homes if node.op == "buffer"), key=slot_of)
        super().__init__(block, buffers, lean=is_lean)
        self.writer = DeviceWriter()
        self.kernel, self.shares, self.hosts = kernel, shares, homes[kernel][:-1]
        self.threads = max((block_size(n) for n in homes if n.attrs.axis in PHASE_AXES), default=1)
        self.allocs = private_allocs(homes).get(kernel, [])
        self.spilled: list[Node] = []
        room = SHARED_BYTES
        for alloc in sorted(self.allocs, key=padded_bytes):
            room -= padded_bytes(alloc)
            self.spilled += [alloc] * (room < 0)
        self.reads_between_phases = reads_between_phases(homes)

    def function(self, name: str) -> str:
        self.emit_block(self.block)
        pointers = [f"{C_TYPES[alloc.dtype]} *m{alloc.id}" for alloc in self.spilled]
        parameters = [*self.parameters(), *pointers, *(f"int32_t h{counter.id}" for counter in self.hosts)]
        return f"__global__ void {name}({', '.join(parameters)}) {{\n{self.writer.body()}}}\n"

    def emit_loop(self, loop: Loop) -> None:
        counter = loop.counter
        if counter in self.hosts:
            self.scalars[counter] = f"h{counter.id}"
            self.emit_block(loop.body)
        elif counter is self.kernel:
            self.scalars[counter] = self.index_variable("blockIdx.x")
            self.zero_shared()
            self.emit_block(loop.body)
        elif counter.attrs.axis in PHASE_AXES:
            self.emit_phase(loop)
        else:
            super().emit_loop(loop)

    def index_variable(self, expression: str) -> str:
        """The built-in indices are unsigned on a GPU, and the language's are signed."""
        return self.writer.define("i32", f"(int32_t){expression}")

    def emit_phase(self, phase: Loop) -> None:
        self.barrier_before(phase)
        with self.writer.scope(""):
            is_warp = phase.counter.attrs.axis == "warp"
            self.scalars[phase.counter] = self.index_variable("threadIdx.x" + f" / {WARP}" * is_warp)
            self.emit_block(phase.body)
        self.barrier_after(phase)

    def barrier_before(self, phase: Loop) -> None:
        """A load outside the phases must be over in all threads before one of them overwrites its cell."""
        if self.reads_between_phases:
            self.writer.line("__syncthreads();")

    def barrier_after(self, phase: Loop) -> None:
        self.writer.line("__syncthreads();")

    def place_of(self, memory: Node) -> Place:
        if memory.op == "alloc":
            return self.shared(memory)
        place = super().place_of(memory)
        if memory.op == "buffer" and memory in self.shares:
            return place.moved(self.shard_offset(self.shares[memory]))
        return place

    def shard_offset(self, share: Share) -> Index:
        """From a position in the whole buffer to one in this device's part."""
        return Index(0, ((f"h{self.hosts[0].id}", -share.stride),)) if share.stride else Index()

    def shared(self, alloc: Node) -> Place:
        name, c_type = self.writer.fresh("s"), C_TYPES[alloc.dtype]
        if alloc in self.spilled:
            length = padded_bytes(alloc) // ELEMENT_BYTES[alloc.dtype]
            self.writer.line(f"{c_type} *{name} = m{alloc.id} + (size_t)blockIdx.x * {length};")
        else:
            self.writer.line(self.shared_declaration(alloc, name))
        return Place(name)

    def shared_declaration(self, alloc: Node, name: str) -> str:
        return f"__shared__ __align__({ALIGNMENT}) {C_TYPES[alloc.dtype]} {name}[{alloc.size}];"

    def zero_shared(self) -> None:
        for alloc in self.allocs:
            self.zero(alloc)
        if self.allocs:
            self.writer.line("__syncthreads();")

    def zero(self, alloc: Node) -> None:
        at = self.writer.fresh("i")
        header = f"for (int32_t {at} = (int32_t)threadIdx.x; {at} < {alloc.size}; {at} += {self.threads})"
        self.writer.line(f"{header} {self.places[alloc].array}[{at}] = 0;")

    def emit_mma(self, mma: Node) -> None:
        c, a, b = map(self.tile, accesses(mma))
        with self.writer.scope(""):
            for role in "ab":
                self.writer.line(
                    f"{_FRAGMENT.format(f'matrix_{role}', 'signed char, wmma::row_major')} {role};"
                )
            self.writer.line(f"{_FRAGMENT.format('accumulator', 'int')} c;")
            self.writer.line("wmma::load_matrix_sync(a, {}, {});".format(*a))
            self.writer.line("wmma::load_matrix_sync(b, {}, {});".format(*b))
            self.load_accumulator(*c)
            self.writer.line("wmma::mma_sync(c, a, b, c);")
            self.writer.line("wmma::store_matrix_sync({}, c, {}, wmma::mem_row_major);".format(*c))
            self.writer.line("__syncwarp();")

    def load_accumulator(self, pointer: str, stride: int | None) -> None:
        self.writer.line(f"wmma::load_matrix_sync(c, {pointer}, {stride}, wmma::mem_row_major);")

    def tile(self, access: Access) -> tuple[str, int | None]:
        """Its pointer and its row stride."""
        return self.places[access.memory].pointer, access.row_stride
