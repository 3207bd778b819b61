"""The rules on the text of a kernel: loops, size, recursion and calls."""

import re
from collections.abc import Iterator

from fuzz.checks.failure import Failure
from fuzz.checks.headers import MOST_BYTES, Headers
from fuzz.native import Kernel, foreign_calls, loop_words, recursive_functions
from oracle.features import LONGEST_UNROLLED, may_use_for
from oracle.graph import Graph
from oracle.render import render

_SIZE_LIMIT_WEEK = 4
# Of a generated program, the size limit is demanded only where unrolling so many elements is the cause.
_MANY_ELEMENTS = 256


def _broken(detail: str, summary: str, rule: str, *, is_hidden: bool = False) -> Failure:
    return Failure("text", "broken-contract", detail, summary, rule=rule, cause=detail, is_hidden=is_hidden)


def text_failures(kernel: Kernel, graph: Graph, week: int, headers: Headers | None) -> Iterator[Failure]:
    code = kernel.source
    words = loop_words(code)
    for word in sorted(words - {"for"}):
        yield _broken(word, f"the C holds the word `{word}`", "the C has no while, do or goto")
    if "for" in words and not may_use_for(graph):
        rule = f"the C has a `for` only for loops, vector ops, or vectors of over {LONGEST_UNROLLED} elements"
        yield _broken("for", "the C holds the word `for`, and the program needs no loop", rule)
    size, most = len(code.encode()), headers.most_bytes if headers else MOST_BYTES
    if size > most and (headers or (week >= _SIZE_LIMIT_WEEK and _is_unrolled(code, graph))):
        yield _broken("size", f"the C has {size:,} bytes", f"the C has at most {most:,.0f} bytes")
    for name in recursive_functions(kernel.text)[:1]:
        rule = "the C has no recursion"
        yield _broken("recursion", f"the C function {name} is recursive", rule, is_hidden=True)
    # The compiler's own built-ins are no calls.
    for name in [name for name in foreign_calls(kernel.text) if not name.startswith("__builtin_")][:1]:
        rule = "the C calls only <math.h>, memcpy and its own functions"
        yield _broken(f"call {name}", f"the C calls {name}", rule, is_hidden=True)


def _is_unrolled(code: str, graph: Graph) -> bool:
    """Whether the C spells out the positions of a long vector that ours needs little room for."""
    if not any(node.kind == "value" and node.size >= _MANY_ELEMENTS for node in graph.nodes):
        return False
    positions = set(re.findall(r"\b\d+\b", code))
    return len(positions) >= _MANY_ELEMENTS // 2 and len(render(graph)) < MOST_BYTES // 5
