"""The language that a kernel is lowered to."""

from typing import NamedTuple

from fuzz.families.refusal import Refusal
from oracle.dialect import Dialect
from oracle.dialects import DIALECT_NAMES, get_dialect, week_problem
from oracle.features import features_up_to
from oracle.ops import DEFAULT_WEEK
from oracle.primitives import Signature

# The primitives that can fault. Each takes 1 as its last operand without a fault.
_PARTIAL = frozenset({"div_trunc", "mod_trunc", "shl_checked", "f32_to_i32_checked"})


class Target(NamedTuple):
    dialect: Dialect
    features: frozenset[str]

    def has(self, *features: str) -> bool:
        return self.features.issuperset(features)

    def can_fault(self, signature: Signature) -> bool:
        return self.dialect.primitives.get(signature) in _PARTIAL

    @property
    def rounds_down(self) -> bool:
        """Whether `div` floors, so that `mod` by a positive number is never negative."""
        return self.dialect.primitives["div", "i32", "i32"] == "div_floor"


def dialect_named(name: str, week: int = DEFAULT_WEEK) -> Dialect:
    if name not in DIALECT_NAMES:
        raise Refusal("dialect", f"there is no dialect {name!r}; choose from {', '.join(DIALECT_NAMES)}")
    if problem := week_problem(name, week):
        raise Refusal("week", problem)
    return get_dialect(name, week)


def target_for(name: str, week: int) -> Target:
    dialect = dialect_named(name, week)
    return Target(dialect, features_up_to(dialect, week))


def primitive_of(dialect: Dialect, signature: Signature) -> str:
    if signature not in dialect.primitives:
        raise Refusal("body", f"the {dialect.name} dialect has no {signature[0]} of {signature[1]}")
    return dialect.primitives[signature]
