"""Chooses the C for one scalar op. Value ranges allow plain operators and strength reduction."""

import math

from .ir import BOOL, F32, I32, MATH, MIN
from .ranges import bounds, fits, nonnegative, unwrapped

C_TYPES = {BOOL: "bool", I32: "int32_t", F32: "float"}


def literal(value, dtype):
    if dtype == BOOL:
        return "true" if value else "false"
    if dtype == I32:
        text = "INT32_MIN" if value == MIN else str(value)
    elif math.isfinite(value):
        digits = f"{value:.9g}"
        text = digits + ("f" if "." in digits or "e" in digits else ".0f")
    else:
        text = "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
    return f"({text})" if text.startswith("-") else text


def _log2(node):
    """k if `node` is the constant 2^k, else None."""
    if node.is_const and node.arg > 0 and node.arg & (node.arg - 1) == 0:
        return node.arg.bit_length() - 1
    return None


def _multiply_high(a, limit, divisor):
    """Division of 0 <= a <= limit as a multiplication and a shift (Granlund and Montgomery)."""
    shift = limit.bit_length() + divisor.bit_length()
    multiplier = (1 << shift) // divisor + 1
    return f"(i32)((uint64_t){a} * {multiplier}u >> {shift})"


def _divide(node, a, b):
    x, y = node.src
    is_div = node.op == "div"
    if (k := _log2(y)) is not None:
        return f"({a} >> {k})" if is_div else f"({a} & {y.arg - 1})"
    if nonnegative(x) and bounds(y)[0] > 0:
        if is_div and y.is_const:
            return _multiply_high(a, bounds(x)[1], y.arg)
        return f"({a} {'/' if is_div else '%'} {b})"
    return f"i{node.op}({a}, {b})"


def _integer(node, a, b):
    op, (x, y) = node.op, node.src
    if op in ("div", "mod"):
        return _divide(node, a, b)
    if op == "xor":
        return f"({a} ^ {b})"
    if op in ("add", "mul") and fits(*unwrapped(op, x, y)):
        if op == "mul" and (k := _log2(y)) is not None and nonnegative(x):
            return f"({a} << {k})"
        return f"({a} {'+' if op == 'add' else '*'} {b})"
    return f"i{op}({a}, {b})"


def _float(node, a, b):
    y = node.src[1]
    if node.op == "max":
        if y.is_const and (y.arg > 0 or y.arg < 0):
            return f"maxc({a}, {b})"
        return f"maxf({a}, {b})"
    if node.op == "mul" and y.is_const and y.arg == -1:
        return f"(-{a})"
    return f"({a} {'+' if node.op == 'add' else '*'} {b})"


def _cast(node, a):
    if node.dtype == BOOL:
        return f"({a} != 0)"
    if node.src[0].dtype == F32:
        return f"ftoi({a})"
    return f"(({C_TYPES[node.dtype]}){a})"


def operation(node, operands):
    """C for `node`. The result, like each operand, is safe to use without further parentheses."""
    op, a = node.op, operands[0]
    if op in MATH:
        return f"u{op}({a})"
    match op:
        case "where":
            return f"({a} ? {operands[1]} : {operands[2]})"
        case "cmplt":
            return f"({a} < {operands[1]})"
        case "recip":
            return f"(1.0f / {a})"
        case "cast":
            return _cast(node, a)
        case "bitcast":
            return f"{'fbits' if node.dtype == I32 else 'ibits'}({a})"
    if node.dtype == BOOL:
        return f"({a} {'&' if op == 'mul' else '^' if op == 'xor' else '|'} {operands[1]})"
    return (_integer if node.dtype == I32 else _float)(node, *operands)
