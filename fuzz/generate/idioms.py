"""The left sides of identities that optimisers know, with constants and ranges that suit or just miss.

Each holds for some signs, sizes and dtypes, and is tempting for the rest.
"""

import ast
import itertools
from contextlib import suppress
from functools import cache, cached_property

import numpy as np

from fuzz.generate import numbers
from fuzz.generate.draft import Draft, Unavailable
from fuzz.generate.positions import moved_to, narrowed
from fuzz.generate.scalar_steps import is_safe
from oracle.graph import Node
from oracle.interpreter.arrays import NUMPY_DTYPES, Array
from oracle.interpreter.machine import Machine
from oracle.literals import MAX, MIN, DType, wrap


@cache
def _parsed(table: str) -> list[ast.expr]:
    return [ast.parse(each.strip(), mode="eval").body for each in table.strip().replace("\n", ";").split(";")]


# x and y are variables, a, b and c related constants, and s and t counts of a shift. k is a constant that is
# at or beside a value of the other operand, or the multiple of a next to that.
_OF_ANY_NUMBER = """
    x + a + b; x * a * b; (x + a) * b; x * a + x * b; x * a + x; x * a + y * b; x + y - y; x + a - (x + b)
    (x + a) + (y + b); -(x + a); -x * -y; -(x * a); a - (b - x); x * a * y; x * y + x * a
    max(max(x, a), b); max(x, a) + b; max(x, a) * b; max(x + a, y + b); max(x * a, y * b); max(x * a, k)
    max(x + a, x); max(x, -x); min(max(x, a), b); max(x * x, 0); max(x, a) < k; max(x, y) < x
    x + a < k; x * a < k; x * a < y * b; x + a < y + b; x + a < x; -x < -y; x - y < 0; x * x < 0; a - x < k
    not x < y; not x < k; (x < k) ^ (x < k); (x < y) ^ (y < x); number(x < y) * y; bool(x * a); bool(x - y)
    where(x < y, y, x); where(x < y, x, y); where(x < a, b, x); where(x < 0, -x, x); where(x < y, 1, 0)
    where(x < a, where(x < b, y, c), x); where(x < y, x * a, y * b); where(x < k, y, a) + b
    where(x < y, a, b) * c; where(x < k, a, b) < k; where(not x < y, a, x); where(x < k, y + a, y)
    where(x < a, c, x) < a; where(x < a, x, c) < a; where(x < a, max(x, b), c); where(x < a, c, max(x, a))
"""
_OF_INTEGERS = """
    x // a * b; (x + a) % b; x // a % b; x % a // b; (x // a + c) // b; (x * a + c) % b
    (x * a + y * b) // c; (x * a + y * b) % c; (x % a + y) % b; x % a * c % b; x // a + y // b; -x // a
    x // a * a + x % a; x - x // a * b; x - x % a; x // a % b * a + x % a
    x % a < k; x * a + y < k; x % x; x * y // y; a // y
    (x << s) // a; (x << s) % a; (x << s) * a; x // a << s; x << s < k; (x << s) ^ y
    x ^ a ^ b; x ^ y ^ y; (x ^ -1) + a; x ^ a < k; int(float(x)); float(x) < k; int(float(x) + float(y))
    exp2(float(x)); int(exp2(float(x))); float(x) * float(y); int(float(x) * float(a)); float(x) + float(a)
"""
_OF_FLOATS = """
    recip(recip(x)); x * recip(x); recip(x * a); recip(x) * recip(y); x * recip(a); recip(x) < k; recip(-x)
    x * a * b; x * y + a; x * x + 0; max(x, a) + 0; where(x < a, x, b) + 0; -x + 0; (x + a) * 0; max(x, 0)
"""
# Nearly every optimiser has rules for these, each with several conditions, so they get half the turns.
_COMMONEST = {
    "i32": """
        x // a // b; x % a % b; x * a // b; x * a % b; (x * a + c) // b; (x * a + y) // b; (x * a + y) % b
        x // a * b + x % a * c; (x + a) // b; x // a < k; x * a < k; x + a < k; x // a; x % a; x * a; x // x
        x * a + y % a < k; x * a - y % a < k; x << s << t; (x * a + a - y) // a
    """,
    "f32": "x * a * b; x + a + b; x * a < k; x + a < k; x * a + x * b; max(x, a) + 0; x * a; max(x, a)",
}
# One op whose range an optimiser has a rule for.
_RANGED = """
    x + y; x - y; x * y; x * x; x * a; max(x, y); min(x, y); x // y; x // a; a // y; x % y; x % a; a % y
    x ^ y; x ^ a; x << y; x << s; a << y; where(x < k, y, a); where(x < y, x, y); int(bool(x)); int(float(x))
    where(x < k, x, a); where(x < k, a, x); where(x < k, x + a, x); where(x < k, x * a, 0)
"""
# One op with a constant. These are few enough to try with each kind of constant on each kind of range.
WITH_A_CONSTANT = _parsed(
    "x + a; a - x; x * a; x // a; a // x; x % a; x ^ a; max(x, a); x << s; int(float(x))"
)
# Ranges of eight values start here: at and across zero, and where f32 or i32 runs out.
_RANGE_STARTS = (0, -4, 2**24 + 1, MAX - 7, MIN)
_OPS = {
    ast.Add: "add",
    ast.Mult: "mul",
    ast.FloorDiv: "div",
    ast.Mod: "mod",
    ast.LShift: "shl",
    ast.BitXor: "xor",
}
_COMMUTATIVE = ("add", "mul", "xor", "max")
# A narrowed variable has taken all its values within these.
_SAMPLES = range(-16, 17)


class Idioms:
    """Writes idioms on the variables of one sweep, whose values on a grid of small inputs it keeps."""

    def __init__(self, draft: Draft, variables: list[Node]) -> None:
        self._draft, self._choices, self._variables = draft, draft.choices, variables
        # These are of the idiom that is being written.
        self._bound: dict[str, Node] = {}
        self._wide: dict[str, Node] = {}
        self._dtype: DType = "i32"
        self._narrow_share = 0.0
        self._kin: list[float] = []

    @cached_property
    def _machine(self) -> Machine:
        grid = np.array([*itertools.product(_SAMPLES, repeat=2)]).T
        machine = Machine(rows=grid.shape[1])
        for at, x in enumerate(each for each in self._variables if each.literal is None):
            low, high = x.interval
            column = grid[at % 2] if high - low > MAX else low + grid[at % 2] % (high - low + 1)
            machine.values[x] = column.astype(NUMPY_DTYPES[x.dtype])
        return machine

    def _values(self, node: Node) -> Array:
        return self._machine.evaluate([node])[0]

    def idiom(self, x: Node) -> list[Node]:
        """One idiom, and often the same with other last constants, which costs only a statement or two."""
        choices = self._choices
        own = {_OF_INTEGERS: 3} if x.dtype == "i32" else {_OF_FLOATS: 1}
        tree = choices.pick(_parsed(choices.weighted({_OF_ANY_NUMBER: 2, **own, _COMMONEST[x.dtype]: 5})))
        self._start(x, narrow_share=0.45)
        results = [self._emit(tree)]
        last = max({"a", "b", "c", "k"} & {getattr(part, "id", "") for part in ast.walk(tree)}, default="")
        is_one_op = not any(isinstance(part, ast.BinOp) for part in ast.iter_child_nodes(tree))
        for _ in range(4 if is_one_op else 2) if last and choices.chance(0.6) else ():
            self._bound.pop(last, None)
            results.append(self._emit(tree))
        return results

    def ranged(self, x: Node) -> Node:
        """An op on narrow operands, under ops that would fold if its range were thought any smaller."""
        draft, choices = self._draft, self._choices
        self._start(x, narrow_share=1.0)
        y = self._emit(choices.pick(_parsed(_RANGED)))
        low, high = self._ends(y)
        way = choices.weighted({"cmplt": 5, "max": 2, "mod": 2})
        if way == "cmplt":
            return draft.emit("xor", draft.emit("cmplt", y, high), draft.emit("cmplt", low, y))
        if way == "max":
            return draft.emit(
                "add", draft.emit("max", y, wrap(low + 1)), draft.emit("max", y, wrap(high - 1))
            )
        return draft.emit(choices.pick(("mod", "mod", "div")), y, max(high, 1))

    def on_every_range(self, tree: ast.expr, x: Node) -> list[Node]:
        """Tests of one of `WITH_A_CONSTANT`: against zero, and at both ends of its true range."""
        draft, choices = self._draft, self._choices
        ranges, tests = [x], []
        with suppress(Unavailable):
            digit = draft.emit("mod", draft.emit("max", x, 0), 8)
            ranges += [draft.emit("add", digit, start) if start else digit for start in _RANGE_STARTS]
        for each, number in itertools.product(ranges, (8, -3, choices.between(2**10, 2**24), MAX)):
            self._bound = {"x": each, "a": draft.constant("i32", number)}
            with suppress(Unavailable):
                low, high = self._ends(y := self._emit(tree))
                tests += [draft.emit("cmplt", y, high), draft.emit("cmplt", low, y)]
                tests.append(draft.emit("cast", y, dtype="bool"))
        return [*dict.fromkeys(tests)]

    def _ends(self, node: Node) -> tuple[int, int]:
        values = self._values(node)
        return int(values.min()), int(values.max())

    def _start(self, x: Node, narrow_share: float) -> None:
        choices = self._choices
        others = [each for each in self._variables if each.type == x.type and each is not x]
        self._dtype, self._narrow_share, self._kin = x.dtype, narrow_share, self._related_numbers(x.dtype)
        self._wide, self._bound = {"x": x, "y": choices.pick(others or [x])}, {}
        if choices.chance(0.7):
            self._bound["a"] = self._constant(self._kin[0])

    def _related_numbers(self, dtype: DType) -> list[float]:
        """Mostly equal, or multiples of one another. Large ones wrap, overflow or underflow together."""
        choices = self._choices
        if dtype == "f32":
            a: float = choices.pick((2, 2, 4, 0.5, 3, 0.1, 1, 0, 2.0**64, 2.0**-64, 1e8))
            return [a, a, -a, 1 / (a or 1), 1 / (a or 1), 2, 0.25, 0, 1, 3]
        if choices.chance(0.17):
            a = choices.pick((2**16, 2**30, MAX, 46341, 10**5, 2**24 + 1, MIN, 1 << choices.between(8, 30)))
            return [a, a, 2, 3, 2**16, -1, 2**31 // a, 2**31 // a, 2**32 // a]
        a = choices.pick((2, 2, 3, 3, 4, 4, 5, 6, 7, 7, 8, 10, 16))
        return [
            a,
            a,
            a,
            a,
            2 * a,
            3 * a,
            a * a,
            max(2, a // 2),
            a + 1,
            a - 1,
            2,
            1,
            7,
            choices.between(3, 31),
        ]

    def _constant(self, number: float) -> Node:
        number *= self._choices.pick((1, 1, 1, 1, -1))
        return self._draft.constant(self._dtype, number if self._dtype == "f32" else wrap(int(number)))

    def _variable(self, x: Node) -> Node:
        """As it is, or of a known sign, or in a small range that lies at, beside or across zero."""
        draft, choices = self._draft, self._choices
        if x.dtype != "i32":
            return x
        if not choices.chance(self._narrow_share):
            return draft.emit("max", x, 0) if choices.chance(0.35) else x
        # A rule's condition compares the ends of a range with the constants beside it.
        kin = [width for width in (self._kin[0] - 1, self._kin[0], self._kin[0]) if 0 < width <= _SAMPLES[-1]]
        x = narrowed(draft, x, int(choices.pick((2, 3, 7, 9, 15, *kin))))
        width = x.interval.hi - x.interval.lo
        starts = (0, 0, 0, 0, 1, -1, -width // 2, -width // 2, -width, -width - 1)
        return moved_to(draft, x, choices.pick(starts))

    def _name(self, name: str) -> Node:
        if name in "st":
            return self._draft.constant("i32", self._choices.pick((1, 1, 2, 2, 3, 4, 15, 16, 17, 30, 31)))
        if name not in self._bound:
            wide = self._wide.get(name)
            self._bound[name] = (
                self._variable(wide) if wide else self._constant(self._choices.pick(self._kin))
            )
        return self._bound[name]

    def _operands(self, *trees: ast.expr) -> list[Node]:
        first = self._emit(trees[0])
        return [
            first,
            *(self._beside(first) if getattr(t, "id", "") == "k" else self._emit(t) for t in trees[1:]),
        ]

    def _beside(self, node: Node) -> Node:
        choices, values = self._choices, np.unique(self._values(node))
        ends = values[np.isfinite(values)].tolist() or [0]
        near = choices.pick((0, ends[0], ends[-1], *(choices.pick(ends) for _ in range(3))))
        scale = self._bound["a"].literal if "a" in self._bound and node.dtype == "i32" else None
        if scale and scale.bits and choices.chance(0.4):
            return self._draft.constant("i32", wrap(int(near) // scale.bits * scale.bits))
        value = self._draft.constant(node.dtype, near).literal
        assert value is not None
        step = choices.pick((0, 1, -1))
        return self._draft.literal(numbers.neighbour(value, step) if step else value)

    def _negated(self, x: Node) -> Node:
        if self._draft.has("neg") and self._choices.chance(0.4):
            return self._draft.emit("neg", x)
        return self._draft.emit("mul", x, self._draft.constant(x.dtype, -1))

    def _apply(self, op: str, *operands: Node, **attrs: DType) -> Node:
        dtype = attrs.get("dtype", operands[-1].dtype)
        if dtype not in self._draft.dtypes or not is_safe(self._draft, op, dtype, *operands):
            raise Unavailable(op)
        is_swapped = op in _COMMUTATIVE and self._choices.chance(0.2)
        return self._draft.emit(op, *operands[:: -1 if is_swapped else 1], **attrs)

    def _emit(self, tree: ast.expr) -> Node:
        draft, choices = self._draft, self._choices
        match tree:
            case ast.Name(name):
                return self._name(name)
            case ast.Constant(int(number)):
                return draft.constant(self._dtype, -0.0 if number == 0 and choices.chance(0.3) else number)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return draft.constant(self._dtype, -number)
            case ast.UnaryOp(ast.USub(), operand):
                return self._negated(self._emit(operand))
            case ast.UnaryOp(ast.Not(), operand):
                return self._apply("xor", self._emit(operand), draft.constant("bool", True))
            case ast.BinOp(left, ast.Sub(), right):
                return self._apply("add", self._emit(left), self._negated(self._emit(right)))
            case ast.BinOp(left, operator, right):
                return self._apply(_OPS[type(operator)], *self._operands(left, right))
            case ast.Compare(left, _, [right]):
                return draft.emit("cmplt", *self._operands(left, right)[:: choices.pick((1, 1, -1))])
            case ast.Call(ast.Name("min"), operands):
                return self._negated(self._apply("max", *map(self._negated, self._operands(*operands))))
            case ast.Call(ast.Name("int" | "float" | "bool" | "number" as name), [operand]):
                dtypes: dict[str, DType] = {
                    "int": "i32",
                    "float": "f32",
                    "bool": "bool",
                    "number": self._dtype,
                }
                return self._apply("cast", self._emit(operand), dtype=dtypes[name])
            case ast.Call(ast.Name(op), operands):
                return self._apply(op, *self._operands(*operands))
        raise ValueError(f"{ast.unparse(tree)} is no idiom")
