"""The kernel's statements, in the order of the schedule."""

from collections.abc import Sequence

from oracle.accesses import accesses, private_allocs
from oracle.flatten import Flat
from oracle.graph import Node, slot_of
from oracle.literals import ELEMENT_BYTES
from oracle.ops import PRIVATE_AXES, TILE
from oracle.render import helpers, scalars
from oracle.render.elements import Elements
from oracle.render.index import Index, Place, row_major
from oracle.render.plan import ArrayPlan, is_list
from oracle.render.writer import STACK_BYTES
from oracle.schedule import Block, Loop


class Renderer(Elements):
    """Renders one program, once.

    Loads and stacks of scalars are copied with memcpy. They are the only vectors of a program whose C may
    not hold a `for`, so that rule needs no mode of its own.
    """

    def __init__(self, block: Block, buffers: Sequence[Node], *, lean: bool = False) -> None:
        super().__init__(is_lean=lean)
        self.buffers, self.block = buffers, block
        self.plan = ArrayPlan(self.block)
        self.outer: dict[Node, str] = {}
        self.private = private_allocs(self.plan.homes)
        self.threaded = [n for n in self.plan.homes if n.attrs.axis in PRIVATE_AXES and self.fits_a_thread(n)]

    @classmethod
    def of(cls, flat: Flat, *, lean: bool = False) -> "Renderer":
        return cls(flat.outputs_schedule, flat.graph.buffers, lean=lean)

    def fits_a_thread(self, counter: Node) -> bool:
        """Whether all that an iteration computes fits on its own stack. If not, the loop is a plain one."""
        inside = [node for node, home in self.plan.homes.items() if counter in home and node.kind == "value"]
        arrays = [*self.private.get(counter, ()), *self.plan.arrays.intersection(inside)]
        is_small = sum(node.size * ELEMENT_BYTES[node.dtype] for node in arrays) <= STACK_BYTES
        return is_small and not any(map(self.plan.outlives_its_loop, inside))

    def source(self) -> str:
        self.writer.types |= {f"b{slot_of(b)}": f"{scalars.C_TYPES[b.dtype]} *" for b in self.buffers}
        for node in self.plan.homes:
            if node.kind == "value" and node.literal is None and self.plan.outlives_its_loop(node):
                self.outer[node] = self.writer.outer_variable(node.dtype)
        self.emit_block(self.block)
        kernel = f"void kernel({', '.join(self.parameters()) or 'void'}) {{\n{self.writer.body()}}}\n"
        kernel = "".join([*self.writer.functions, kernel])
        return f"{helpers.preamble(kernel)}\n\n{kernel}"

    def parameters(self) -> list[str]:
        return [f"{scalars.C_TYPES[buffer.dtype]} *b{slot_of(buffer)}" for buffer in self.buffers]

    def emit_block(self, block: Block) -> None:
        for item in block:
            if isinstance(item, Loop):
                self.emit_loop(item)
            elif item.kind == "memory":
                self.places[item] = self.place_of(item)
            elif item.op == "store":
                self.emit_store(item)
            elif item.op == "mma":
                self.emit_mma(item)
            elif item.op == "load":
                self.emit_load(item)
            elif not item.shape:
                self.emit_scalar(item)
            elif item in self.plan.arrays:
                self.emit_array(item)

    def emit_loop(self, loop: Loop) -> None:
        bound, is_threaded = self.loop_bound(loop.counter), loop.counter in self.threaded
        # Unrolling a whole nest would take clang minutes.
        is_unrolled = loop.counter.attrs.axis == "upcast" and not any(isinstance(x, Loop) for x in loop.body)
        plain = self.writer.loop(bound, "#pragma unroll" if is_unrolled else None)
        with self.writer.parallel_loop(bound) if is_threaded else plain as counter:
            self.scalars[loop.counter] = counter
            for alloc in self.private.get(loop.counter, ()):
                self.start_afresh(alloc, is_threaded)
            self.emit_block(loop.body)

    def start_afresh(self, alloc: Node, is_threaded: bool) -> None:
        place = self.places[alloc]
        if is_threaded:
            self.writer.array(alloc.dtype, alloc.size, zeroed=True, name=place.array)
            return
        with self.writer.loops(alloc.shape) as (at,):
            self.writer.line(f"{place.moved(at).cell} = 0;")

    def emit_mma(self, mma: Node) -> None:
        with self.writer.loops((TILE, TILE, TILE)) as (i, j, k):
            c, a, b = (
                self.places[access.memory].moved(column.plus(row, access.row_stride or 0)).cell
                for access, (row, column) in zip(accesses(mma), ((i, j), (i, k), (k, j)), strict=True)
            )
            self.writer.line(f"{c} = {scalars.TEMPLATES['add_i32'].format(c, f'({a} * {b})')};")

    def loop_bound(self, counter: Node) -> str:
        bound = counter.args[0]
        return self.outer.get(bound) or self.scalars[bound]

    def place_of(self, memory: Node) -> Place:
        if memory.op == "buffer":
            return Place(f"b{slot_of(memory)}")
        if memory.op == "alloc":
            return self.alloc(memory)
        return self.view(memory) if memory.is_view else self.places[memory.storage]

    def alloc(self, node: Node) -> Place:
        if any(node in self.private.get(counter, ()) for counter in self.threaded):
            # It is declared in its loop's body.
            return Place(self.writer.fresh("t"))
        return Place(self.writer.array(node.dtype, node.size, zeroed=True))

    def view(self, node: Node) -> Place:
        return self.places[node.args[0]].moved(self.offset(node.args[1]))

    def emit_store(self, store: Node) -> None:
        self.write(store.args[1], self.places[store.args[0]])

    def emit_load(self, load: Node) -> None:
        place = self.places[load.args[0]]
        if not load.shape:
            self.keep(load, place.cell)
            return
        self.places[load] = place
        if load in self.plan.arrays:
            self.emit_array(load)

    def emit_scalar(self, node: Node) -> None:
        if node.literal is not None:
            self.scalars[node] = scalars.c_literal(node.literal)
        else:
            self.keep(node, self.element(node, ()))

    def keep(self, node: Node, value: str) -> None:
        """Give a scalar a variable, unless it has one: a cell may be overwritten before it is used."""
        self.scalars[node] = value if value.isidentifier() else self.writer.define(node.dtype, value)
        if node in self.outer:
            self.writer.line(f"{self.outer[node]} = {self.scalars[node]};")

    def emit_array(self, node: Node) -> None:
        if is_list(node):
            items = [self.scalars[operand] for operand in node.args]
            is_constant = all(operand.literal is not None for operand in node.args)
            self.places[node] = Place(self.writer.table(node.dtype, items, is_constant=is_constant))
            return
        place = Place(self.writer.array(node.dtype, node.size))
        if node.op == "stack":
            for number, operand in enumerate(node.args):
                self.write(operand, place.moved(Index(number * operand.size)))
        else:
            self.write(node, place)
        self.places[node] = place

    def write(self, value: Node, target: Place) -> None:
        """The plan sees to it that nothing which `value` reads lies in the target's array."""
        if value in self.places and value.size > 1:
            self.copy(value, target)
            return
        with self.writer.loops(value.shape) as position:
            item = self.element(value, position)
            self.writer.line(f"{target.moved(row_major(position, value.shape)).cell} = {item};")

    def copy(self, value: Node, target: Place) -> None:
        length = value.size * ELEMENT_BYTES[value.dtype]
        self.writer.line(f"memcpy({target.pointer}, {self.places[value].pointer}, {length});")
