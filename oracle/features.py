"""Which parts of the language a program uses, and so which week it belongs to.

A feature is an op, or one of the extensions below, which later weeks bring to earlier ops.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oracle.check import Checker
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.graph import Graph, Node
from oracle.limits import Refused
from oracle.ops import ELEMENTWISE, SHAPE_OPS, family
from oracle.program import Program, Statement

# A longer vector may be rendered with a loop.
LONGEST_UNROLLED = 32

_ARITHMETIC = (ELEMENTWISE | family("sugar")) - {"matmul", "gradient"}
_WRITTEN_OPS = {"list": "stack", "alias": "const"}


class Extension(NamedTuple):
    week: int
    is_used: Callable[[Statement, Node], bool]


EXTENSIONS: dict[str, Extension] = {
    "vector-arithmetic": Extension(
        4, lambda statement, node: statement.op in _ARITHMETIC and bool(node.shape)
    ),
    "higher-rank": Extension(5, lambda statement, node: len(node.shape) > 1),
    "expand-axes": Extension(
        5, lambda statement, node: statement.op == "expand" and bool(node.args[0].shape)
    ),
    "pop": Extension(5, lambda statement, node: statement.attrs.pop is not None),
    "value-shrink": Extension(5, lambda statement, node: statement.op == "shrink" and not node.is_view),
    "data-file": Extension(6, lambda statement, node: statement.attrs.url is not None),
}


def feature_weeks(dialect: Dialect) -> dict[str, int]:
    """Every feature, with the week that brings it in."""
    extensions = {name: extension.week for name, extension in EXTENSIONS.items()}
    return {**dialect.ops, "f32": dialect.f32_week, **extensions}


def features_up_to(dialect: Dialect, week: int) -> frozenset[str]:
    return frozenset(name for name, first in feature_weeks(dialect).items() if first <= week)


def op_features(program: Program) -> set[str]:
    """Those that the text shows without types."""
    return {_WRITTEN_OPS.get(statement.op, statement.op) for statement in program}


def features_of(graph: Graph) -> frozenset[str]:
    features = op_features(graph.program)
    if any(node.dtype == "f32" for node in graph.nodes):
        features.add("f32")
    for statement in graph.program:
        node = graph.names[statement.name]
        features.update(name for name, extension in EXTENSIONS.items() if extension.is_used(statement, node))
    return frozenset(features)


def typed_part(program: Program, dialect: Dialect, folder: Path | None = None) -> Graph:
    """The statements of a broken program that still have a type, with no other rule applied.

    Data files are read only if there is a folder.
    """
    checker = Checker(dialect.without(*dialect.node_rules), folder)
    for statement in program:
        attrs = statement.attrs if folder else statement.attrs._replace(url=None, sha256=None)
        with suppress(Invalid, Refused):
            checker.add(statement._replace(attrs=attrs))
    return checker.graph()


def features_in(data: bytes, dialect: Dialect) -> frozenset[str]:
    """For any file, valid or not. Text that does not parse is refused in every week, so it has none."""
    try:
        program = dialect.parse(dialect.decode(data))
    except Invalid:
        return frozenset()
    written = op_features(program)
    if any(statement.attrs.url is not None for statement in program):
        written.add("data-file")
    return features_of(typed_part(program, dialect)) | written


def week_of(features: frozenset[str], dialect: Dialect) -> int:
    weeks = feature_weeks(dialect)
    return max((weeks[name] for name in features), default=1)


def may_use_for(graph: Graph) -> bool:
    """Whether the grader lets this program's C hold a `for`."""
    return any(
        node.op == "range"
        or node.op in SHAPE_OPS
        or (node.op == "shrink" and not node.is_view)
        or (node.op in ELEMENTWISE and bool(node.shape))
        or (node.kind == "value" and (len(node.shape) > 1 or node.size > LONGEST_UNROLLED))
        for node in graph.nodes
    )
