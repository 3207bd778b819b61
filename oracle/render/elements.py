"""The C for one element of a value.

A rule yields (operand, position) for each element that it needs and is sent the C for it, so that a
program's depth never becomes the depth of Python's stack.
"""

from collections.abc import Callable, Generator, Sequence

from oracle.graph import Node
from oracle.literals import literal
from oracle.program import Shape
from oracle.render import lean, scalars
from oracle.render.index import ZERO, Index, Place, Position, row_major, strides_of, variable
from oracle.render.writer import CWriter

Element = Generator[tuple[Node, Position], str, str]


class Elements:
    """Whatever C it gives can stand as an operand: a name, a literal or an array's cell."""

    def __init__(self, *, is_lean: bool) -> None:
        self.is_lean = is_lean
        self.writer = CWriter()
        self.scalars: dict[Node, str] = {}
        self.places: dict[Node, Place] = {}  # Of memory, and of the vectors that are in an array.
        self.omitted: dict[Node, lean.OmissionKind] = {}

    def element(self, node: Node, position: Position) -> str:
        pending: list[tuple[tuple[Node, Position], Element]] = []
        request = node, position
        while True:
            answer = self._at_hand(*request)
            if answer is None:
                rule = RULES.get(request[0].op, elementwise)
                pending.append((request, rule(self, *request)))
            while pending:
                asked, steps = pending[-1]
                try:
                    request = next(steps) if answer is None else steps.send(answer)
                    break
                except StopIteration as finished:
                    answer = self.writer.known[asked] = finished.value
                    pending.pop()
            else:
                assert answer is not None
                return answer

    def _at_hand(self, node: Node, position: Position) -> str | None:
        if node in self.scalars:
            return self.scalars[node]
        if node in self.places:
            return self.places[node].moved(row_major(position, node.shape)).cell
        return self.writer.known.get((node, position))

    def apply(self, node: Node, operands: Sequence[str]) -> str:
        """An expression for the node's primitive."""
        form = lean.lean_form(node) if self.is_lean else None
        if form is None:
            return scalars.TEMPLATES[node.primitive].format(*operands)
        self.omitted[node] = form.kind
        return form.template.format(*operands)

    def offset(self, node: Node) -> Index:
        """An i32 scalar, as an index."""
        return variable(self.scalars[node]) if node.literal is None else Index(node.literal.bits)

    def unravel(self, offset: Index, shape: Shape) -> Position:
        """The position that is `offset` elements into `shape`."""
        return tuple(
            self._digit(offset, stride, size, is_leading=max(shape[:axis], default=1) == 1)
            for axis, (stride, size) in enumerate(zip(strides_of(shape), shape, strict=True))
        )

    def _digit(self, offset: Index, stride: int, size: int, *, is_leading: bool) -> Index:
        if size == 1 or not offset.terms:
            return Index(offset.constant // stride % size)
        if stride == 1 and is_leading:
            return offset
        quotient = f"({offset})" if stride == 1 else f"({offset}) / {stride}"
        return self.writer.define_index(quotient if is_leading else f"{quotient} % {size}")

    def clamp(self, index: Index, size: int) -> Index:
        if size == 1 or not index.terms:
            return Index(min(max(index.constant, 0), size - 1))
        return self.writer.define_index(f"clamp_index({index}, {size - 1})")

    def is_inside(self, index: Index, size: int) -> str:
        return f"(uint32_t)({index}) < {size}"

    def padding(self, node: Node) -> str:
        return scalars.c_literal(literal(node.dtype, 0))

    def fold_step(self, node: Node, total: str, term: str, count: Index) -> str:
        """A reduction's next total, when `count` terms came before this one."""
        return f"{count} == 0 ? {term} : ({self.apply(node, (total, term))})"


def elementwise(c: Elements, node: Node, position: Position) -> Element:
    operands = []
    for operand in node.args:
        operands.append((yield operand, position))
    expression = c.apply(node, operands)
    return expression if expression in operands else c.writer.define(node.dtype, expression)


def stack(c: Elements, node: Node, position: Position) -> Element:
    choice, rest = position[0], position[1:]
    if not choice.terms:
        return (yield node.args[c.clamp(choice, len(node.args)).constant], rest)
    items = []
    for operand in node.args:
        items.append((yield operand, rest))
    return Place(c.writer.table(node.dtype, items), choice).cell


def reduce(c: Elements, node: Node, position: Position) -> Element:
    source = node.args[0]
    folded = source.shape[: node.attrs.pop]
    total = c.writer.define(node.dtype, "0")
    with c.writer.loops(folded) as leading:
        term = yield source, (*leading, *position)
        c.writer.line(f"{total} = {c.fold_step(node, total, term, row_major(leading, folded))};")
    return total


def pad(c: Elements, node: Node, position: Position) -> Element:
    assert node.attrs.pads is not None
    source = node.args[0]
    inner, conditions = [], []
    for axis, size in enumerate(source.shape):
        index = position[axis].plus(Index(-node.attrs.pads[2 * axis]))
        if size != node.shape[axis]:
            conditions.append(c.is_inside(index, size))
            # The element is computed even where it is masked, so it has to exist.
            index = c.clamp(index, size)
        inner.append(index)
    item = yield source, tuple(inner)
    if not conditions:
        return item
    return c.writer.define(node.dtype, f"{' && '.join(conditions)} ? {item} : {c.padding(node)}")


def move(c: Elements, node: Node, position: Position) -> Element:
    return (yield node.args[0], MOVEMENTS[node.op](c, node, position))


def _index(c: Elements, node: Node, position: Position) -> Position:
    return (*map(c.offset, node.args[1:]), *position)


def _shrink(c: Elements, node: Node, position: Position) -> Position:
    return tuple(index.plus(c.offset(start)) for index, start in zip(position, node.args[1:], strict=True))


def _expand(c: Elements, node: Node, position: Position) -> Position:
    return tuple(ZERO if size == 1 else position[axis] for axis, size in enumerate(node.args[0].shape))


def _permute(c: Elements, node: Node, position: Position) -> Position:
    assert node.attrs.order is not None
    return tuple(position[node.attrs.order.index(axis)] for axis in range(len(position)))


def _reshape(c: Elements, node: Node, position: Position) -> Position:
    source_shape = node.args[0].shape
    if [size for size in source_shape if size > 1] != [size for size in node.shape if size > 1]:
        return c.unravel(row_major(position, node.shape), source_shape)
    kept = (index for index, size in zip(position, node.shape, strict=True) if size > 1)
    return tuple(next(kept) if size > 1 else ZERO for size in source_shape)


# From a position in the result to the position in the first operand.
MOVEMENTS: dict[str, Callable[[Elements, Node, Position], Position]] = {
    "index": _index,
    "shrink": _shrink,
    "expand": _expand,
    "permute": _permute,
    "reshape": _reshape,
    "stage": lambda c, node, position: position,
}

# Every other op on values is elementwise.
RULES: dict[str, Callable[[Elements, Node, Position], Element]] = {
    "stack": stack,
    "reduce": reduce,
    "pad": pad,
    **dict.fromkeys(MOVEMENTS, move),
}
