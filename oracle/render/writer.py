"""The lines of the kernel's body, with fresh names and a memory of what each open block has computed."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from oracle import limits
from oracle.literals import ELEMENT_BYTES, DType
from oracle.program import Shape
from oracle.render.index import ZERO, Index, Position, variable
from oracle.render.scalars import C_TYPES

# Arrays beyond this total are static, so that no stack is too small for them.
STACK_BYTES = 64 * 1024


class CWriter:
    """Collects the declarations and statements of one kernel."""

    def __init__(self) -> None:
        self.known: dict[Hashable, str] = {}  # In scope here. Entries are only ever added at the end.
        self._declarations: list[str] = []
        self._lines: list[str] = []
        self._depth = 1
        self._names = 0
        self._stack_bytes = 0
        self._static_elements = 0

    def body(self) -> str:
        return "".join([*(f"  {line}\n" for line in self._declarations), *self._lines])

    def fresh(self, prefix: str) -> str:
        self._names += 1
        return f"{prefix}{self._names}"

    def line(self, text: str) -> None:
        self._lines.append(f"{'  ' * self._depth}{text}\n")

    def define(self, dtype: DType, expression: str) -> str:
        name = self.fresh("v")
        self.line(f"{C_TYPES[dtype]} {name} = {expression};")
        return name

    def define_index(self, expression: str) -> Index:
        if expression not in self.known:
            self.known[expression] = self.define("i32", expression)
        return variable(self.known[expression])

    def table(self, dtype: DType, items: Sequence[str], *, is_constant: bool = False) -> str:
        name = self.fresh("t")
        qualifiers = "static const " if is_constant else ""
        self.line(f"{qualifiers}{C_TYPES[dtype]} {name}[] = {{{', '.join(items)}}};")
        return name

    def outer_variable(self, dtype: DType) -> str:
        """A variable that outlives every loop."""
        name = self.fresh("v")
        self._declarations.append(f"{C_TYPES[dtype]} {name} = 0;")
        return name

    def array(self, dtype: DType, size: int, *, zeroed: bool = False) -> str:
        """An array that outlives every loop. If it is `zeroed`, that happens at the start of each call."""
        name, c_type = self.fresh("t"), C_TYPES[dtype]
        if self._stack_bytes + size * ELEMENT_BYTES[dtype] <= STACK_BYTES:
            self._stack_bytes += size * ELEMENT_BYTES[dtype]
            self._declarations.append(f"{c_type} {name}[{size}]{' = {0}' if zeroed else ''};")
            return name
        self._declare_static(c_type, name, size)
        if zeroed:
            # The rules allow neither memset nor, in some programs, a loop.
            self._declare_static(c_type, f"{name}_zeros", size)
            self._declarations.append(f"memcpy({name}, {name}_zeros, sizeof {name});")
        return name

    def _declare_static(self, c_type: str, name: str, size: int) -> None:
        self._static_elements += size
        limits.LIVE_ELEMENTS.enforce(self._static_elements)
        self._declarations.append(f"static {c_type} {name}[{size}];")

    @contextmanager
    def loop(self, bound: str) -> Iterator[str]:
        counter, known_outside = self.fresh("i"), len(self.known)
        # Unrolled with all its sanitizer checks, a nest of short loops takes clang ten times as long.
        # But clang 14 can miscompile a loop of one iteration that it may not unroll.
        if bound != "1":
            self.line("#pragma nounroll")
        self.line(self.loop_header(counter, bound))
        self._depth += 1
        yield counter
        self._depth -= 1
        self.line("}")
        while len(self.known) > known_outside:
            self.known.popitem()

    def loop_header(self, counter: str, bound: str) -> str:
        return f"for (int32_t {counter} = 0; {counter} < {bound}; {counter}++) {{"

    @contextmanager
    def loops(self, shape: Shape) -> Iterator[Position]:
        """Go through every position in row-major order. An axis of one element needs no loop."""
        with ExitStack() as nest:
            yield tuple(
                variable(nest.enter_context(self.loop(str(size)))) if size > 1 else ZERO for size in shape
            )
