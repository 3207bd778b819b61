"""The gradient through each op, with the variable in each of its places and in all of them at once."""

import itertools
from collections.abc import Iterator

from fuzz.generate.exemplars import parsed, with_assert
from fuzz.generate.lists.amiss import Listed
from oracle.check import check
from oracle.dialect import Dialect
from oracle.program import Program, reached_by

# The variable %u has two equal elements, and shares one with the constant %c, so that `max` meets ties.
_OPERANDS = (
    "%us = stack 0.5 3.0 2.0 3.0; %u = reshape %us shape=[2 2];"
    "%cs = stack 1.5 0.25 2.0 5.0; %c = reshape %cs shape=[2 2]; %less = cmplt %u %c"
)
# Each {} is the variable or the constant.
_FORMS = (
    *(f"{op} {{}}" for op in ("recip", "exp2", "log2", "sqrt", "sin", "exp", "log", "neg", "relu", "stage")),
    *(f"{op} {{}} {{}}" for op in ("add", "sub", "mul", "fdiv", "max", "where %less", "matmul", "stack")),
    *(f"reduce {{}} op={op} pop={pop}" for op in ("add", "max") for pop in (1, 2)),
    "stack {} {} {}",
    "index {} 1",
    "permute {} order=[1 0]",
    "pad {} pads=[1 0 0 2]",
    "shrink {} 1 0 shape=[1 2]",
)


def _weighted_sum(name: str, of: str, size: int, ratio: float) -> str:
    """Each element has a weight of its own, so that a share which goes to the wrong one shows."""
    weights = " ".join(str(ratio**at) for at in range(size))
    return (
        f"%{name}1 = reshape %{of} shape=[{size}]; %{name}2 = stack {weights};"
        f"%{name}3 = mul %{name}1 %{name}2; %{name} = reduce %{name}3 op=add"
    )


def derivatives(dialect: Dialect, tests: list[Program]) -> Iterator[Listed]:
    if not any(statement.op == "gradient" for program in tests for statement in program):
        return
    for form in _FORMS:
        fillings = itertools.product(("%u", "%c"), repeat=form.count("{}"))
        for operands in (each for each in fillings if "%u" in each):
            body = f"{_OPERANDS}; %y = {form.format(*operands)}"
            loss = _weighted_sum("loss", "y", check(parsed(body), dialect).names["y"].size, 1.25)
            whole = parsed(f"{body}; {loss}; %g = gradient %loss %u; {_weighted_sum('x', 'g', 4, 2.0)}")
            test = with_assert(reached_by(["x"], whole), dialect)
            yield ("derivative", form, operands.count("%u")), dialect.format(test).encode()
