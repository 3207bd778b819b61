"""Which parts of the language a program uses, and so which week it belongs to.

A feature is an op, or one of the extensions below, which later weeks bring to earlier ops.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from oracle.check import Checker
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.graph import Graph, Node, Type
from oracle.limits import Refused
from oracle.literals import DTYPES, DType
from oracle.ops import AXES, DEFAULT_WEEK, ELEMENTWISE, SHAPE_OPS, family
from oracle.program import Program, Shape, Statement

# A longer vector may be rendered with a loop.
LONGEST_UNROLLED = 32

_ARITHMETIC = (ELEMENTWISE | family("sugar")) - {"matmul", "gradient"}
_WRITTEN_OPS = {"list": "stack", "alias": "const"}


class Typed(Protocol):
    """A node, a `Type`, or what a program builder keeps in their place."""

    @property
    def dtype(self) -> DType: ...

    @property
    def shape(self) -> Shape: ...


class Extension(NamedTuple):
    """What a later week adds to earlier ops. `is_used` gets a statement, its result and its operands."""

    week: int
    is_used: Callable[[Statement, Node | Type, Sequence[Typed]], bool]


def _has_axis(axis: str, statement: Statement, *_: object) -> bool:
    return statement.attrs.axis == axis


EXTENSIONS: dict[str, Extension] = {
    "vector-arithmetic": Extension(4, lambda s, result, _: s.op in _ARITHMETIC and bool(result.shape)),
    "higher-rank": Extension(5, lambda s, result, _: len(result.shape) > 1),
    "expand-axes": Extension(5, lambda s, _, args: s.op == "expand" and bool(args and args[0].shape)),
    "pop": Extension(5, lambda s, _, args: s.attrs.pop is not None),
    "value-shrink": Extension(5, lambda s, result, _: s.op == "shrink" and result.kind == "value"),
    "data-file": Extension(6, lambda s, _, args: s.attrs.url is not None),
    **{axis: Extension(week, partial(_has_axis, axis)) for axis, (week, _) in AXES.items()},
    "i8": Extension(9, lambda s, result, args: any(each.dtype == "i8" for each in (result, *args))),
}
_SERIAL_EXTENSIONS = {name: row for name, row in EXTENSIONS.items() if row.week <= DEFAULT_WEEK}


def missing_feature(
    features: frozenset[str], statement: Statement, result: Node | Type, operands: Sequence[Typed]
) -> str | None:
    """The first feature that a statement uses and `features` lacks. Every program builder asks this."""
    if statement.op not in features:
        return statement.op
    if "f32" not in features and any(each.dtype == "f32" for each in (result, *operands)):
        return "f32"
    is_parallel = statement.attrs.axis or statement.attrs.dtype == "i8"
    for name, extension in (EXTENSIONS if is_parallel else _SERIAL_EXTENSIONS).items():
        if name not in features and extension.is_used(statement, result, operands):
            return name
    return None


def dtypes_of(features: frozenset[str]) -> tuple[DType, ...]:
    return DTYPES if "f32" in features else ("bool", "i32")


def feature_weeks(dialect: Dialect) -> dict[str, int]:
    """Every feature, with the week that brings it in."""
    extensions = {
        name: extension.week for name, extension in EXTENSIONS.items() if extension.week <= dialect.last_week
    }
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
    is_parallel = any(node.attrs.axis or node.dtype == "i8" for node in graph.nodes)
    possible = (EXTENSIONS if is_parallel else _SERIAL_EXTENSIONS).items()
    for statement in graph.program:
        node = graph.names[statement.name]
        features.update(name for name, row in possible if row.is_used(statement, node, node.args))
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
        node.op in ("range", "mma")
        or node.op in SHAPE_OPS
        or (node.op == "shrink" and not node.is_view)
        or (node.op in ELEMENTWISE and bool(node.shape))
        or (node.kind == "value" and (len(node.shape) > 1 or node.size > LONGEST_UNROLLED))
        for node in graph.nodes
    )
