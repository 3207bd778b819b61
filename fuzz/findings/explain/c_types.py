"""Finds out whether a kernel is wrong only for a type that C gives to something in it.

Such a slip lies in one line of the compiler, and yet makes nearly any op wrong, each in its own way.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from fuzz.checks.commands import RENDER
from fuzz.checks.kernels import Trial, run_together
from fuzz.checks.packs import pack_expected
from fuzz.findings.explain.lab import Lab
from oracle.graph import Node
from oracle.literals import MIN, i32

_MOST_LINES = 8


class Retyping(NamedTuple):
    """A change to the C that touches nothing but a type."""

    name: str
    op: str  # Whose translation has the fault, if it is that of one op.
    concerns: Callable[[Node], bool]  # It is tried only on a program with such a node.
    pattern: bytes
    replacement: bytes
    because: str
    rule: str


_RETYPINGS = (
    Retyping(
        "double literal",
        "const",
        lambda node: node.dtype == "f32",
        rb"(?<![\w.])((?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+|0x[\da-fA-F.]+p[-+]?\d+)(?![\w.])",
        rb"\1f",
        "your C is right once its float literals end in f",
        "each f32 op rounds to f32, and a C literal without an f is a double",
    ),
    Retyping(
        "double variable",
        "",
        lambda node: node.dtype == "f32",
        rb"\bdouble\b",
        b"float",
        "your C is right with float in place of double",
        "each f32 op rounds to f32",
    ),
    Retyping(
        "unsigned counter",
        "range",
        lambda node: node.op == "range",
        rb"\b(for\s*\(\s*)(?:unsigned(?:\s+(?:int|long))*|size_t|uint\w+_t)\b",
        rb"\1int",
        "your C is right once its loop counters are signed",
        "a loop's counter and its bound are i32s, and a bound of 0 or less gives no iterations",
    ),
    Retyping(
        "long literal",
        "const",
        lambda node: node.literal == i32(MIN),
        rb"-2147483648(?![\w.])",
        b"(-2147483647 - 1)",
        "your C is right with (-2147483647 - 1) in place of -2147483648",
        "MIN is an i32, and in C -2147483648 is a long",
    ),
)


class Mistyped(NamedTuple):
    """The change with which the kernel passes."""

    retyping: Retyping
    line: int | None  # Of the C, if it is enough to change that one.

    @property
    def fingerprint(self) -> str:
        return f"C with a {self.retyping.name}"


def mistyped(lab: Lab, code: bytes) -> Mistyped | None:
    """`code` is the C of the finding's own program."""
    case, target = lab.case(lab.finding.source.data), lab.cold.target
    is_built = lab.finding.failure.check == RENDER.name and target.toolchain is not None
    if not (is_built and code and case.graph and case.expected):
        return None
    graph, lines, edited = case.graph, code.split(b"\n"), dict[Mistyped, bytes]()
    for each in (each for each in _RETYPINGS if any(map(each.concerns, graph.nodes))):
        new = [re.sub(each.pattern, each.replacement, line) for line in lines]
        changed = [at for at, line in enumerate(lines) if line != new[at]]
        # The kernel comes after its helpers.
        for at in changed[::-1][:_MOST_LINES]:
            edited[Mistyped(each, at + 1)] = b"\n".join([*lines[:at], new[at], *lines[at + 1 :]])
        if len(changed) > 1:
            edited[Mistyped(each, None)] = b"\n".join(new)
    if not edited:
        return None
    expected = pack_expected([case], own_data_only=True)
    # The last is the control: what fails by chance, such as an unset variable, may pass in any new build.
    trials = [Trial.of(text, [graph], expected, None) for text in (*edited.values(), code)]
    tried = run_together(target, trials, strict=False, quick=not lab.is_optimised)
    *misses, control = (each.miss for each in tried)
    return control and next((each for each, miss in zip(edited, misses, strict=True) if miss is None), None)
