"""The soundness of an interval rule as a question: can a value in its operands' intervals leave the result's?

The rule is the very function that the checker runs, here applied to terms in place of integers.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partialmethod
from typing import NamedTuple

from oracle.dialect import Dialect
from oracle.intervals import FULL, Arithmetic, Interval
from oracle.literals import DType
from oracle.ops import OPS
from oracle.smt.script import Query, Script, all_of, any_of, integer
from oracle.smt.theories import INTEGERS

# Rules that take any number of intervals are proved for one, two and three.
MOST_PARTS = 3


class Symbol:
    """An unbounded integer or a truth value, with Python's operators."""

    def __init__(self, script: Script, name: str) -> None:
        self.script = script
        self.name = name

    def __bool__(self) -> bool:
        raise TypeError("an interval rule must branch through its Arithmetic, not with `if`, `min` or `max`")

    def _combine(self, sort: str, template: str, other: "Symbol | int") -> "Symbol":
        return Symbol(self.script, self.script.define(sort, template.format(self.name, spell(other))))

    __add__ = __radd__ = partialmethod(_combine, "Int", "(+ {0} {1})")
    __mul__ = __rmul__ = partialmethod(_combine, "Int", "(* {0} {1})")
    __sub__ = partialmethod(_combine, "Int", "(- {0} {1})")
    __rsub__ = partialmethod(_combine, "Int", "(- {1} {0})")
    __neg__ = partialmethod(_combine, "Int", "(- {0})", 0)
    __lt__ = partialmethod(_combine, "Bool", "(< {0} {1})")
    __le__ = partialmethod(_combine, "Bool", "(<= {0} {1})")
    __gt__ = partialmethod(_combine, "Bool", "(> {0} {1})")
    __ge__ = partialmethod(_combine, "Bool", "(>= {0} {1})")
    __eq__ = partialmethod(_combine, "Bool", "(= {0} {1})")  # type: ignore[assignment]
    __ne__ = partialmethod(_combine, "Bool", "(distinct {0} {1})")  # type: ignore[assignment]


def spell(term: Symbol | int) -> str:
    if isinstance(term, Symbol):
        return term.name
    return str(term).lower() if isinstance(term, bool) else integer(term)


class Symbolic(Arithmetic):
    """The `Arithmetic` of symbols."""

    def __init__(self, script: Script) -> None:
        self.script = script

    def _make(self, sort: str, expression: str) -> Symbol:
        return Symbol(self.script, self.script.define(sort, expression))

    def choose(self, condition: Symbol, yes: Symbol, no: Symbol) -> Symbol:
        is_truth = isinstance(yes, bool) or self.script.sorts.get(spell(yes)) == "Bool"
        return self._make("Bool" if is_truth else "Int", f"(ite {spell(condition)} {spell(yes)} {spell(no)})")

    def all(self, *conditions: Symbol) -> Symbol:
        return self._make("Bool", all_of(map(spell, conditions)))

    def any(self, *conditions: Symbol) -> Symbol:
        return self._make("Bool", any_of(map(spell, conditions)))

    def floor_div(self, a: Symbol, b: Symbol) -> Symbol:
        return self._make("Int", f"(fdiv {spell(a)} {spell(b)})")

    def xor(self, a: Symbol, b: Symbol) -> Symbol:
        return self._make("Int", f"(ixor {spell(a)} {spell(b)})")

    def shift(self, a: Symbol, count: Symbol) -> Symbol:
        return self._make("Int", f"(shift {spell(a)} {spell(count)})")


class Obligation(NamedTuple):
    """One rule for one list of operand dtypes. It is sound if all the cases are unsat.

    A model gives each operand's low end, value and high end, and last the result, as the queries' `wanted`.
    """

    key: str
    operands: tuple[DType, ...]
    result: DType
    cases: list[Query]


# From the operands' values and the result's, all as integers, to what holds between them.
Meaning = Callable[[Sequence[str], str], str]


def _one_of(values: Sequence[str], result: str) -> str:
    return any_of(f"(= {result} {value})" for value in values)


def _counts_up_to(values: Sequence[str], result: str) -> str:
    return f"(and (<= 0 {result}) (< {result} {values[0]}))"


def _computed_by(primitive: str, operands: Sequence[DType], dtype: DType) -> Meaning:
    def meaning(values: Sequence[str], result: str) -> str:
        pairs = zip(values, operands, strict=True)
        terms = [f"(= {value} 1)" if kind == "bool" else value for value, kind in pairs]
        computed = INTEGERS.apply(primitive, *terms)
        if dtype == "bool":
            computed = INTEGERS.apply("bool_to_i32", computed)
        return f"(and (= {result} {computed}) (not {INTEGERS.faults.get(primitive, 'false').format(*terms)}))"

    return meaning


def _signatures(key: str, dialect: Dialect) -> Iterator[tuple[tuple[DType, ...], DType, Meaning]]:
    if key == "range":
        yield ("i32",), "i32", _counts_up_to
    elif key not in dialect.primitives.values():
        # Literals, params, calls and every op that only moves elements give a value of one of their parts.
        for count in range(1, (MOST_PARTS if key in ("stack", "index") else 1) + 1):
            parts: list[DType] = ["i32"] * count
            yield tuple(parts), "i32", _one_of
    seen = set()
    for (op, source, result), primitive in dialect.primitives.items():
        operands: tuple[DType, ...] = (
            ("bool", source, source) if op == "where" else (source,) * OPS[op].fewest
        )
        if primitive == key and result != "f32" and operands not in seen:
            seen.add(operands)
            # What comes from an f32 may be anything.
            is_encoded = source != "f32"
            yield operands, result, _computed_by(key, operands, result) if is_encoded else lambda *_: "true"


def obligations(key: str, dialect: Dialect) -> Iterator[Obligation]:
    for operands, dtype, meaning in _signatures(key, dialect):
        script = Script()
        triples = [[script.variable("Int") for _ in range(3)] for _ in operands]
        result = script.variable("Int")
        for names, kind in [*zip(triples, operands, strict=True), ([result], dtype)]:
            script.require(f"(<= {integer(FULL[kind].lo)} {' '.join(names)} {FULL[kind].hi})")
        script.require(meaning([value for _, value, _ in triples], result))
        intervals = [Interval(Symbol(script, lo), Symbol(script, hi)) for lo, _, hi in triples]
        lo, hi = map(spell, dialect.intervals[key].combine(Symbolic(script), *intervals))
        wanted = [*(name for names in triples for name in names), result]
        goals = [f"(< {result} {lo})", f"(> {result} {hi})"]
        is_linear = not key.startswith(("mul", "div", "mod", "shl", "xor"))
        cases = [
            script.query("integers" if is_linear else "nonlinear", [case, goal], wanted)
            for case in _cases(key, triples)
            for goal in goals
        ]
        yield Obligation(key, operands, dtype, cases)


def _cases(key: str, triples: list[list[str]]) -> list[str]:
    """Every combination of the rule's hints, and a last case for whatever they leave out."""
    if key not in _HINTS:
        return ["true"]
    names = dict(zip(("a0", "a", "a1", "b0", "b", "b1"), itertools.chain(*triples), strict=True))
    cases = [all_of(hints).format(**names) for hints in itertools.product(*_HINTS[key])]
    return [*cases, f"(not {any_of(cases)})"]


_FIXED_A, _FIXED_B = "(and (= {a0} {a}) (= {a1} {a}))", "(and (= {b0} {b}) (= {b1} {b}))"
_SIGN_OF_B = ["(> {b} 0)", "(< {b} 0)"]
_QUOTIENTS = [f"({order} (fdiv {{a0}} {{b}}) (fdiv {{a}} {{b}}))" for order in "<=>"]

# Z3 needs a few rules split into cases. Operand a lies in [a0, a1], and b in [b0, b1].
_HINTS: dict[str, list[list[str]]] = {
    "mod_floor": [[_FIXED_B], _SIGN_OF_B, _QUOTIENTS],
    "xor_i32": [[_FIXED_A], [_FIXED_B]],
    "div_trunc": [["(< {a} 0)", "(>= {a} 0)"], _SIGN_OF_B],
}
