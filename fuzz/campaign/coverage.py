"""What a campaign's programs reached, out of all that its week has."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial

import numpy as np

from fuzz.checks.case import Case
from fuzz.checks.judges import interpret
from fuzz.choices import seeded
from fuzz.generate.samples import Recipe
from oracle.checks.bounds import windows
from oracle.features import LONGEST_UNROLLED
from oracle.graph import Graph, Node
from oracle.interpreter.arrays import Array
from oracle.interpreter.machine import Machine
from oracle.literals import DTYPES, MAX, MIN, NUMBERS, DType
from oracle.ops import AXES, ELEMENTWISE, OPS, family
from oracle.rules import RULES
from oracle.sugar import SUGAR_DTYPES

# Keys are "GROUP:ITEM". The listed cases come once each and in order, so one count under this key will do.
LISTED = "listed"
_ITEMISED = {"op": "ops by dtype", "pair": "pairs of ops", "rule": "rules broken", "edge": "edge cases"}
GROUPS = {**_ITEMISED, LISTED: "listed cases"}
# To break this, a loop has to list an effect that ignores its range, and where that runs is disputed.
_ONLY_IN_DISPUTE = frozenset({"loops-not-nested"})

# Unrolling and tiling change course at powers of two, so trip counts and axes are counted on each side.
_SIZES = frozenset(2**power + step for power in range(1, 6) for step in (-1, 0, 1))
# Each movement, and the feature that lets it leave a vector as it was.
_MOVEMENTS = {
    "pad": "pad",
    "permute": "permute",
    "reshape": "reshape",
    "shrink": "value-shrink",
    "expand": "expand-axes",
}
_SECOND_GRADIENT = "edge:gradient of a gradient"
_MOST_WANTED = 100
_UNTYPED = ("end", "range", "mma")
# Besides the elementwise ops that have a primitive for it.
_TAKING_I8 = family("memory") | family("structure") | family("shape") - {"reduce"}
_CHAINED = ELEMENTWISE | family("sugar") | family("shape") | family("structure")


def _is_minus_zero(a: Array) -> Array:
    return np.asarray((a == 0) & np.signbit(a))


def _wraps(combine: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    return lambda a, b: np.asarray(combine(a.astype(np.int64), b) != combine(a, b))


def _trips(node: Node) -> int:
    """0 unless it is a counter with a literal bound."""
    return int(node.interval.hi) + 1 if node.op == "range" and node.args[0].literal else 0


def _has_axis(axis: str, node: Node) -> bool:
    return node.attrs.axis == axis


def _is_idle(op: str, node: Node) -> bool:
    if node.op != op or node.kind != "value" or node.shape != node.args[0].shape:
        return False
    return node.attrs.order in (None, tuple(range(len(node.shape))))


def _is_scaled_sum(node: Node) -> bool:
    is_scaled = (term.op == "mul" and any(each.literal for each in term.args) for term in node.args)
    return node.op == "add" and any(is_scaled) and not any(term.literal for term in node.args)


# Name: the op, its operands' dtype, and where in its operands the case is met.
_VALUE_EDGES: dict[str, tuple[str, DType, Callable[..., Array]]] = {
    "add wraps": ("add", "i32", _wraps(np.add)),
    "mul wraps": ("mul", "i32", _wraps(np.multiply)),
    "shl of a negative": ("shl", "i32", lambda a, b: a < 0),
    "shl by 31": ("shl", "i32", lambda a, b: b == 31),
    "MIN div -1": ("div", "i32", lambda a, b: (a == MIN) & (b == -1)),
    "MIN mod -1": ("mod", "i32", lambda a, b: (a == MIN) & (b == -1)),
    "div of mixed signs": ("div", "i32", lambda a, b: (a ^ b) < 0),
    "mod of mixed signs": ("mod", "i32", lambda a, b: (a ^ b) < 0),
    "cmplt of equals": ("cmplt", "i32", lambda a, b: a == b),
    "cmplt with MAX": ("cmplt", "i32", lambda a, b: (a == MAX) | (b == MAX)),
    "max with NaN": ("max", "f32", lambda a, b: np.isnan(a) != np.isnan(b)),
    "max of both zeros": ("max", "f32", lambda a, b: (a == b) & (np.signbit(a) != np.signbit(b))),
    "cmplt with NaN": ("cmplt", "f32", lambda a, b: np.isnan(a) | np.isnan(b)),
    "infinity times zero": ("mul", "f32", lambda a, b: np.isinf(a) & (b == 0)),
    "add of -0.0": ("add", "f32", lambda a, b: _is_minus_zero(a) & (b == 0)),
    "subnormal product": ("mul", "f32", lambda a, b: (a * b != 0) & (abs(a * b) < 2.0**-126)),
    "recip of -0.0": ("recip", "f32", _is_minus_zero),
    "cast of NaN": ("cast", "f32", np.isnan),
    "cast above 2^24": ("cast", "i32", lambda a: abs(a.astype(np.int64)) > 2**24),
}
# Name: the feature that it needs, and whether a node is such a case.
_NODE_EDGES: dict[str, tuple[str, Callable[[Node], bool]]] = {
    "view fits exactly": (
        "shrink",
        lambda node: any(a.offset.interval.hi == a.last > 0 for a in windows(node)),
    ),
    "nested view": ("shrink", lambda node: node.is_view and node.args[0].is_view),
    "loaded offset": ("shrink", lambda node: node.is_view and node.args[1].has_memory),
    "long vector": ("load", lambda node: node.op == "load" and node.size > LONGEST_UNROLLED),
    "nested call": ("call", lambda node: node.op == "call" and bool(node.params)),
    "nested loop": ("end", lambda node: node.op == "end" and bool(node.open)),
    "loop with no iterations": ("range", lambda node: node.op == "range" and node.args[0].interval.hi <= 0),
    "trip count past 8 that 4 does not divide": (
        "range",
        lambda node: _trips(node) > 8 and _trips(node) % 4 > 0,
    ),
    "nest of two loops of 5 or more": ("end", lambda node: sum(_trips(each) >= 5 for each in node.open) > 1),
    "nest of three loops": ("end", lambda node: len(node.open) > 2),
    "scaled sum under a compare": ("cmplt", lambda node: node.op == "cmplt" and _is_scaled_sum(node.args[0])),
    "scaled sum under div or mod": (
        "div",
        lambda node: node.op in ("div", "mod") and _is_scaled_sum(node.args[0]),
    ),
    "two axes past 8": ("reshape", lambda node: sum(size > 8 for size in node.shape) > 1),
    **{f"{op} that does nothing": (feature, partial(_is_idle, op)) for op, feature in _MOVEMENTS.items()},
    **{f"{axis} loop": (axis, partial(_has_axis, axis)) for axis in AXES},
    "loaded trip count": ("range", lambda node: node.op == "range" and node.has_memory),
}


class _EdgeWatcher:
    """An observer for the interpreter that notes the edge cases that values really meet."""

    def __init__(self) -> None:
        self.met: set[str] = set()
        self._values: dict[Node, Array] = {}

    def __call__(self, node: Node, value: Array, active: Array) -> None:
        self._values[node] = value
        for name, (op, dtype, where) in _VALUE_EDGES.items():
            is_relevant = op == node.op and node.args[0].dtype == dtype and f"edge:{name}" not in self.met
            if is_relevant and where(*(self._values[operand] for operand in node.args)).any():
                self.met.add(f"edge:{name}")


def edges_met(case: Case) -> set[str]:
    watcher = _EdgeWatcher()
    if case.graph is not None and case.graph.buffers and case.expected is not None:
        interpret(case, case.expected.inputs, watcher)
    elif case.graph is not None and case.judgement.diagnostic is None:
        Machine(observer=watcher).evaluate([node for _, node in case.graph.asserts if not node.has_memory])
    return watcher.met


def reached(case: Case) -> set[str]:
    items = set(_written(case.graph)) if case.graph else set()
    if case.graph and case.graph.has_axes and case.form and case.form.breach:
        items.add(f"rule:{case.form.breach.rule}")
    return items | {f"rule:{case.judgement.rule}"} if case.judgement.rule else items


def _written(graph: Graph) -> Iterator[str]:
    ops: dict[object, str] = {}
    from_gradients: set[object] = set()
    for statement in graph.program:
        op = ops[statement.name] = "stack" if statement.op == "list" else statement.op
        node = graph.names[statement.name]
        if op in OPS:
            first = statement.operands[-1 if op == "where" else 0] if statement.operands else None
            typed = node if first is None else graph.names[first] if isinstance(first, str) else first
            yield f"op:{op}" if op in _UNTYPED else f"op:{op} {typed.dtype}"
        if op in _CHAINED:
            yield from (f"pair:{ops[x]} {op}" for x in statement.operands if ops.get(x) in _CHAINED)
        is_from_gradient = not from_gradients.isdisjoint(statement.operands)
        if op == "gradient" and is_from_gradient:
            yield _SECOND_GRADIENT
        if op == "gradient" or is_from_gradient:
            from_gradients.add(statement.name)
    nodes = graph.names.values()
    yield from (f"edge:loop of {trips}" for trips in _SIZES.intersection(map(_trips, nodes)))
    sizes = (size for node in nodes if node.kind == "value" for size in node.shape)
    yield from (f"edge:axis of {size}" for size in _SIZES.intersection(sizes))
    yield from (f"edge:{name}" for name, (_, is_case) in _NODE_EDGES.items() if any(map(is_case, nodes)))


def _signatures(recipe: Recipe, op: str) -> set[tuple[DType, DType]]:
    """The (operand, result) dtypes that the op has in this week."""
    if op in ELEMENTWISE:
        pairs = {(source, result) for name, source, result in recipe.dialect.primitives if name == op}
    else:
        special: Mapping[str, tuple[DType, ...]] = {**SUGAR_DTYPES, "reduce": NUMBERS, "gradient": ("f32",)}
        pairs = {(dtype, "bool" if op == "cmpeq" else dtype) for dtype in special.get(op, DTYPES)}
        pairs |= {("i8", "i8")} if op in _TAKING_I8 else set()
    return {pair for pair in pairs if all(each in recipe.features for each in pair if each in ("f32", "i8"))}


def _can_feed(recipe: Recipe, first: str, second: str) -> bool:
    """By dtype and by rank."""
    taken = {source for source, _ in _signatures(recipe, second)}
    if not any(result in taken for _, result in _signatures(recipe, first)):
        return False
    if "higher-rank" in recipe.features:
        return True
    # Every vector has one axis, and before week 4 only stack makes one.
    has_arithmetic = "vector-arithmetic" in recipe.features
    must_give_vector, must_give_scalar = first in ("stack", "expand"), first in ("index", "reduce")
    if second in ("index", "reduce"):
        return must_give_vector or (has_arithmetic and not must_give_scalar)
    return not must_give_vector or (has_arithmetic and second not in ("stack", "expand"))


@cache
def reachable(recipe: Recipe) -> set[str]:
    ops = sorted(recipe.features & OPS.keys())
    typed = {f"op:{op} {dtype}" for op in ops if op not in _UNTYPED for dtype, _ in _signatures(recipe, op)}
    chained = [op for op in ops if op in _CHAINED]
    pairs = {f"pair:{a} {b}" for a in chained for b in chained if _can_feed(recipe, a, b)}
    breakable = recipe.dialect.rules - (frozenset() if recipe.disputed else _ONLY_IN_DISPUTE)
    rules = {f"rule:{name}" for name in breakable if RULES[name].week <= recipe.week}
    edges = [name for name, (op, dtype, _) in _VALUE_EDGES.items() if f"op:{op} {dtype}" in typed]
    edges += [name for name, (feature, _) in _NODE_EDGES.items() if feature in recipe.features]
    for feature, thing in (("range", "loop"), ("load", "axis")):
        edges += [f"{thing} of {size}" for size in _SIZES if feature in recipe.features]
    return {
        *typed,
        *(f"op:{op}" for op in ops if op in _UNTYPED),
        *pairs,
        *rules,
        *(f"edge:{name}" for name in edges),
        *[_SECOND_GRADIENT] * ("gradient" in recipe.features),
    }


def missed(seen: Counter[str], recipe: Recipe) -> dict[str, tuple[int, list[str]]]:
    """For each group: how many items the week has, and those that were never reached."""
    possible = sorted(reachable(recipe))
    groups = {group: [item for item in possible if item.startswith(f"{group}:")] for group in _ITEMISED}
    return {
        group: (len(items), [item.partition(":")[2] for item in items if not seen[item]])
        for group, items in groups.items()
    }


def wanted_ops(seen: Counter[str], recipe: Recipe) -> tuple[tuple[str, ...], ...]:
    """The pairs of ops that have been reached least, those never reached first."""
    pairs = seeded(seen.total()).shuffled(
        sorted(item for item in reachable(recipe) if item.startswith("pair:"))
    )
    return tuple(
        tuple(item.removeprefix("pair:").split())
        for item in sorted(pairs, key=seen.__getitem__)[:_MOST_WANTED]
    )
