"""C for integer arithmetic: the cheapest form that the operands' ranges make exact and defined."""

from . import ir
from .ranges import never_wraps, non_negative, value_range
from .scalar import MIN


def _exponent(c):
    """k if c is 2^k for some k >= 1."""
    return c.bit_length() - 1 if c and c > 1 and c & (c - 1) == 0 else None


def _unsigned(a, operator, b):
    return f"(int32_t)((uint32_t){a} {operator} (uint32_t){b})"


def _may_overflow(node):
    """Whether a division may be MIN by -1, which C leaves undefined for both / and %."""
    lo, hi = value_range(node.args[1])
    return value_range(node.args[0])[0] == MIN and lo <= -1 <= hi


def _add(node, a, b, helper):
    return f"({a} + {b})" if never_wraps(node) else _unsigned(a, "+", b)


def _mul(node, a, b, helper):
    k = _exponent(ir.constant(node.args[1]))
    if not never_wraps(node):
        return _unsigned(a, "<<", k) if k else _unsigned(a, "*", b)
    return f"({a} << {k})" if k and non_negative(node.args[0]) else f"({a} * {b})"


def _reciprocal(c):
    """(m, s) such that (x * m) >> s is x div c for every x in [0, 2^31)."""
    shift = 31 + (c - 1).bit_length()
    return (1 << shift) // c + 1, shift


def _div(node, a, b, helper):
    c = ir.constant(node.args[1])
    if k := _exponent(c):
        return f"({a} >> {k})" if non_negative(node.args[0]) else f"{helper('div_pow2')}({a}, {k})"
    if c and c > 0 and non_negative(node.args[0]):
        multiplier, shift = _reciprocal(c)
        return f"(int32_t)((uint64_t){a} * {multiplier}u >> {shift})"
    return f"{helper('div_wrap')}({a}, {b})" if _may_overflow(node) else f"({a} / {b})"


def _mod(node, a, b, helper):
    c = ir.constant(node.args[1])
    if _exponent(c) and non_negative(node.args[0]):
        return f"({a} & {c - 1})"
    return f"{helper('mod_wrap')}({a}, {b})" if _may_overflow(node) else f"({a} % {b})"


def _shl(node, a, b, helper):
    return _unsigned(a, "<<", b)


INTEGER_FORMS = {"add": _add, "mul": _mul, "div": _div, "mod": _mod, "shl": _shl}
