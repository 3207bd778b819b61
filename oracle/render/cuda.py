"""From a graph to CUDA C++, in the course's scheme: the host function, which launches the kernels."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from oracle.accesses import accesses
from oracle.diagnostics import Invalid
from oracle.flatten import Flat
from oracle.graph import Node, slot_of
from oracle.kernel_form import (
    RULE,
    Share,
    computed_outside,
    is_elementary,
    is_host_arithmetic,
    misplaced,
    shares_of,
)
from oracle.render import helpers, scalars
from oracle.render.cuda_kernel import KernelRenderer, padded_bytes
from oracle.render.plan import ArrayPlan
from oracle.render.writer import CWriter
from oracle.schedule import Block, Loop, homes_in


class HostRenderer:
    """Renders one program, once. Raises Invalid if it is not in kernel form."""

    def __init__(self, flat: Flat, *, lean: bool = False) -> None:
        self.buffers, self.block, self.is_lean = flat.graph.buffers, flat.outputs_schedule, lean
        self.homes = homes_in(self.block)
        self.writer = CWriter()
        self.functions: list[str] = []
        self.values: dict[Node, str] = {}
        self.shares: dict[Node, Share] = {}  # In the device loop that is being rendered.
        self.device = "0"

    def source(self) -> str:
        for node, facts in self.obstacles():
            raise Invalid(RULE, facts, node.line)
        self.emit_block(self.block)
        parameters = (f"{scalars.C_TYPES[each.dtype]} *b{slot_of(each)}" for each in self.buffers)
        code = "\n".join(
            [*self.functions, f"void kernel({', '.join(parameters)}) {{\n{self.writer.body()}}}\n"]
        )
        return _in_decimal(f"{helpers.preamble(code, 'static __device__')}\n\n{code}")

    def obstacles(self) -> Iterator[tuple[Node, str]]:
        """Where either answer is right, a value outside the kernels is taken if they can compute it again."""
        yield from misplaced(self.homes)
        plan, order, is_exact = ArrayPlan(self.block), [*self.homes], is_elementary(self.homes)
        for node in computed_outside(self.homes):
            later = order if self.homes[node] else order[order.index(node) :]
            if is_exact or (node.op == "load" and any(n.writes and n.storage is node.storage for n in later)):
                yield node, f"{node.label} is computed outside every kernel"
        for node in order:
            if node.kind == "value" and node.op not in ("const", "range") and plan.outlives_its_loop(node):
                yield node, f"{node.label} is used outside the loop that computes it"

    def emit_block(self, block: Block) -> None:
        for item in block:
            if isinstance(item, Loop):
                self.emit_loop(item)
            elif item.literal is not None:
                self.values[item] = scalars.c_literal(item.literal)
            elif is_host_arithmetic(item) and all(operand in self.values for operand in item.args):
                operands = (self.values[operand] for operand in item.args)
                self.values[item] = self.writer.define(
                    "i32", scalars.TEMPLATES[item.primitive].format(*operands)
                )

    def emit_loop(self, loop: Loop) -> None:
        if loop.counter.attrs.axis == "global":
            self.emit_launch(loop.counter)
        elif loop.counter.attrs.axis == "device":
            self.emit_devices(loop)
        else:
            with self.each(loop.counter):
                self.emit_block(loop.body)

    @contextmanager
    def each(self, counter: Node) -> Iterator[str]:
        with self.writer.loop(self.bound(counter), pragma="") as name:
            self.values[counter] = name
            yield name

    def bound(self, counter: Node) -> str:
        if (bound := counter.args[0]) not in self.values:
            raise Invalid(RULE, f"the host cannot compute the bound {bound.label}", counter.line)
        return self.values[bound]

    def needed_by(self, kernel: Node) -> set[Node]:
        """Its own nodes, and those outside that it uses. Of a version it needs only the storage."""
        pending = [*self.homes[kernel], *(node for node, home in self.homes.items() if kernel in home)]
        needed = set(pending)
        while pending:
            node = pending.pop()
            used = set((node.storage,) if node.op == "after" else node.inputs) - needed
            needed |= used
            pending += used
        return needed

    def emit_launch(self, kernel: Node) -> None:
        own = KernelRenderer(_only(self.needed_by(kernel), self.block), kernel, self.shares, self.is_lean)
        name, blocks = f"kernel{len(self.functions)}", self.bound(kernel)
        self.functions.append(own.function(name))
        scratch = [self.writer.fresh("m") for _ in own.spilled]
        for pointer, alloc in zip(scratch, own.spilled, strict=True):
            size, c_type = f"(size_t)({blocks} > 0 ? {blocks} : 1) * {padded_bytes(alloc)}", _pointer(alloc)
            self.writer.line(f"{c_type}{pointer} = ({c_type})UIR_ALLOC({self.device}, {size});")
        arguments = [*map(self.argument, own.buffers), *scratch, *(self.values[each] for each in own.hosts)]
        self.launch(name, blocks, own.threads, arguments)
        for pointer in scratch:
            self.writer.line(f"UIR_SYNC(); UIR_FREE({self.device}, {pointer});")

    def launch(self, name: str, blocks: str, threads: int, arguments: list[str]) -> None:
        self.writer.line(f"UIR_LAUNCH({', '.join([name, blocks, str(threads), *arguments])});")

    def argument(self, buffer: Node) -> str:
        return f"p{slot_of(buffer)}[{self.device}]" if buffer in self.shares else f"b{slot_of(buffer)}"

    def emit_devices(self, loop: Loop) -> None:
        device, line = loop.counter, self.writer.line
        self.shares = {share.buffer: share for share in self.shares_in(device)}
        with self.writer.scope(""):
            for buffer in self.shares:
                line(f"{_pointer(buffer)}p{slot_of(buffer)}[{self.bound(device)}];")
            with self.each(device) as self.device:
                for share in self.shares.values():
                    part = self.argument(share.buffer)
                    line(f"{part} = ({_pointer(share.buffer)})UIR_ALLOC({self.device}, {share.bytes});")
                    self.copy_in(share)
            with self.each(device) as self.device:
                self.select(self.device)
                self.emit_block(loop.body)
            self.wait()
            self.select("0")
            with self.each(device) as self.device:
                for share in self.shares.values():
                    self.copy_out(share)
                    self.free(share)
        self.shares, self.device = {}, "0"

    def shares_in(self, device: Node) -> list[Share]:
        inside = [node for node, home in self.homes.items() if device in home]
        used = {each for node in inside if node.attrs.axis == "global" for each in self.needed_by(node)}
        nodes = sorted({*inside, *used}, key=lambda node: node.id)
        return shares_of(device, [access for node in nodes for access in accesses(node)])

    def origin(self, share: Share) -> str:
        """Where this device's part lies in the caller's buffer."""
        return f"b{slot_of(share.buffer)}" + f" + {self.device} * {share.stride}" * bool(share.stride)

    def copy_in(self, share: Share) -> None:
        """A written buffer too, since the kernels may leave some of its cells alone."""
        part = self.argument(share.buffer)
        self.writer.line(f"UIR_COPY({self.device}, {part}, 0, {self.origin(share)}, {share.bytes});")

    def copy_out(self, share: Share) -> None:
        if share.is_written:
            part = self.argument(share.buffer)
            self.writer.line(f"UIR_COPY(0, {self.origin(share)}, {self.device}, {part}, {share.bytes});")

    def free(self, share: Share) -> None:
        self.writer.line(f"UIR_FREE({self.device}, {self.argument(share.buffer)});")

    def select(self, device: str) -> None:
        self.writer.line(f"UIR_DEVICE({device});")

    def wait(self) -> None:
        self.writer.line("UIR_SYNC();")


def _in_decimal(code: str) -> str:
    """The grader builds C++14, in which g++ has no hex floats. Nine digits tell any f32 from the next."""
    return re.sub(r"\b(0x[\da-f.]+p[-+]?\d+)f", lambda found: f"{float.fromhex(found[1]):.8e}f", code)


def _pointer(storage: Node) -> str:
    return f"{scalars.C_TYPES[storage.dtype]} *"


def _only(nodes: set[Node], block: Block) -> Block:
    kept = (item for item in block if (item.counter if isinstance(item, Loop) else item) in nodes)
    return [Loop(item.counter, _only(nodes, item.body)) if isinstance(item, Loop) else item for item in kept]
