"""The lines of the kernel's body, with fresh names and a memory of what each open block has computed."""

import re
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

    NO_UNROLL = "#pragma nounroll"

    def __init__(self) -> None:
        self.known: dict[Hashable, str] = {}  # In scope here. Entries are only ever added at the end.
        self.types: dict[str, str] = {}  # Of each name so far, as a function would be handed it.
        self.functions: list[str] = []  # The bodies of parallel loops.
        self._declarations: list[str] = []
        self._lines: list[str] = []
        self._depth = 1
        self._names = 0
        self._stack_bytes = 0
        self._static_elements = 0

    def body(self) -> str:
        return "".join([*(f"  {line}\n" for line in self._declarations), *self._lines])

    def fresh(self, prefix: str, c_type: str = "int32_t ") -> str:
        self._names += 1
        self.types[f"{prefix}{self._names}"] = c_type
        return f"{prefix}{self._names}"

    def line(self, text: str) -> None:
        self._lines.append(f"{'  ' * self._depth}{text}\n")

    def define(self, dtype: DType, expression: str) -> str:
        name = self.fresh("v", f"{C_TYPES[dtype]} ")
        self.line(f"{C_TYPES[dtype]} {name} = {expression};")
        return name

    def define_index(self, expression: str) -> Index:
        if expression not in self.known:
            self.known[expression] = self.define("i32", expression)
        return variable(self.known[expression])

    def table(self, dtype: DType, items: Sequence[str], *, is_constant: bool = False) -> str:
        name = self.fresh("t", f"const {C_TYPES[dtype]} *")
        qualifiers = "static const " if is_constant else ""
        self.line(f"{qualifiers}{C_TYPES[dtype]} {name}[] = {{{', '.join(items)}}};")
        return name

    def outer_variable(self, dtype: DType) -> str:
        """A variable that outlives every loop."""
        name = self.fresh("v", f"{C_TYPES[dtype]} ")
        self._declarations.append(f"{C_TYPES[dtype]} {name} = 0;")
        return name

    def array(self, dtype: DType, size: int, *, zeroed: bool = False, name: str = "") -> str:
        """An array that outlives every loop. If it is `zeroed`, that happens at the start of each call."""
        c_type = C_TYPES[dtype]
        name = name or self.fresh("t", f"{c_type} *")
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
    def scope(self, header: str) -> Iterator[None]:
        """`header` ends in its brace, or is empty for a bare block."""
        self.line(header or "{")
        self._depth += 1
        with self._forgetting():
            yield
        self._depth -= 1
        self.line("}")

    @contextmanager
    def _forgetting(self) -> Iterator[None]:
        known_outside = len(self.known)
        yield
        while len(self.known) > known_outside:
            self.known.popitem()

    @contextmanager
    def loop(self, bound: str, pragma: str | None = None) -> Iterator[str]:
        counter = self.fresh("i")
        # Unrolled with all its sanitizer checks, a nest of short loops takes clang ten times as long.
        # But clang 14 can miscompile a loop of one iteration that it may not unroll.
        if bound != "1" and pragma != "":
            self.line(pragma or self.NO_UNROLL)
        with self.scope(self.loop_header(counter, bound)):
            yield counter

    @contextmanager
    def parallel_loop(self, bound: str) -> Iterator[str]:
        """The body becomes a function, with arrays of its own and a copy of each outer name that it uses."""
        outer_names = [*self.types]
        function, counter = self.fresh("body"), self.fresh("i")
        outer = self._declarations, self._lines, self._depth, self._stack_bytes
        self._declarations, self._lines, self._depth, self._stack_bytes = [], [], 1, 0
        with self._forgetting():
            yield counter
        body, declared = self.body(), set(re.findall(r"\w+", " ".join(self._declarations)))
        self._declarations, self._lines, self._depth, self._stack_bytes = outer
        used = set(re.findall(r"\w+", body)) - declared
        names = [name for name in outer_names if name in used]
        fields = "".join(f" {self.types[name]}{name};" for name in names)
        copies = "".join(f"  {self.types[name]}{name} = outer->{name};\n" for name in names)
        self.functions.append(
            f"struct {function}_context {{{fields} }};\n"
            f"static void {function}(int32_t {counter}, void *context) {{\n"
            f"  struct {function}_context *outer = context;\n{copies}{body}}}\n\n"
        )
        self.line(
            f"uir_parallel_for({bound}, {function}, &(struct {function}_context){{{', '.join(names)}}});"
        )

    def loop_header(self, counter: str, bound: str) -> str:
        return f"for (int32_t {counter} = 0; {counter} < {bound}; {counter}++) {{"

    @contextmanager
    def loops(self, shape: Shape) -> Iterator[Position]:
        """Go through every position in row-major order. An axis of one element needs no loop."""
        with ExitStack() as nest:
            yield tuple(
                variable(nest.enter_context(self.loop(str(size)))) if size > 1 else ZERO for size in shape
            )
