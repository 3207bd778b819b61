"""The gradient lowered by hand: the statements that give each lane's share, in the order `gradient` adds."""

from collections.abc import Callable, Sequence

from fuzz.families.lanes.description import Kernel, Read
from fuzz.families.writer import Value, Writer, value_of

_LN2 = 0.6931472


def _max(w: Writer, g: Value, u: Value, args: Sequence[Value], at: int) -> Value:
    own, other = args[at], args[1 - at]
    loss_or_tie = w.op("where", w.op("cmplt", own, other), 0.0, w.op("mul", g, 0.5))
    return w.op("where", w.op("cmplt", other, own), g, loss_or_tie)


def _where(w: Writer, g: Value, u: Value, args: Sequence[Value], at: int) -> Value:
    return w.op("where", args[0], g, 0.0) if at == 1 else w.op("where", args[0], 0.0, g)


# From (writer, the result's share, the result, the operands, a position) to that operand's share.
_RULES: dict[str, Callable[[Writer, Value, Value, Sequence[Value], int], Value]] = {
    **dict.fromkeys(("add", "cast", "bitcast"), lambda w, g, u, args, at: g),
    "mul": lambda w, g, u, args, at: w.op("mul", g, args[1 - at]),
    "max": _max,
    "where": _where,
    "recip": lambda w, g, u, args, at: w.op("mul", g, w.op("mul", w.op("mul", u, u), -1.0)),
    "exp2": lambda w, g, u, args, at: w.op("mul", g, w.op("mul", u, _LN2)),
    "log2": lambda w, g, u, args, at: w.op("mul", g, w.op("recip", w.op("mul", args[0], _LN2))),
    "sqrt": lambda w, g, u, args, at: w.op("mul", g, w.op("recip", w.op("mul", u, 2.0))),
    "sin": lambda w, g, u, args, at: w.op("mul", g, w.op("sin", w.op("add", args[0], 1.5707964))),
}


def lane_shares(w: Writer, kernel: Kernel, values: Sequence[Value]) -> dict[Read, Value]:
    """For each component of a differentiated input that the loss depends on."""
    if kernel.loss is None:
        return {}
    shares = {kernel.loss: value_of(1.0)}
    found = {}
    for at in range(kernel.loss, -1, -1):
        instruction = kernel.body.instructions[at]
        if at not in shares:
            continue
        if isinstance(instruction.leaf, Read) and instruction.leaf.name in kernel.signature.gradients:
            found[instruction.leaf] = shares[at]
        operands = [values[arg] for arg in instruction.args]
        for position, arg in enumerate(instruction.args):
            if instruction.op in _RULES and values[arg].dtype == "f32":
                share = _RULES[instruction.op](w, shares[at], values[at], operands, position)
                shares[arg] = w.op("add", shares[arg], share) if arg in shares else share
    return found
