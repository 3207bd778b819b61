"""What a lane kernel computes, in NumPy. It knows nothing of buffers, offsets or statements."""

from collections.abc import Callable
from math import prod

import numpy as np

from fuzz.families.arithmetic import evaluate, sine
from fuzz.families.arrays import Array
from fuzz.families.body import Body, Instruction
from fuzz.families.lanes.binding import Arguments, Binding
from fuzz.families.lanes.description import COUNT, MAP, MASK, Coordinate, Read, Signature, gradient_name
from fuzz.families.target import dialect_named
from oracle.dialect import Dialect

_ZERO, _HALF, _ONE, _TWO = np.array([0, 0.5, 1, 2], np.float32)
_LN2 = np.float32(0.6931472)
_QUARTER_TURN = np.float32(1.5707964)


def _share_of_max(g: Array, own: Array, other: Array) -> Array:
    return np.where(own > other, g, np.where(own < other, _ZERO, g * _HALF))


# From (the result's share, the result, the operands) to each operand's share.
_SHARES: dict[str, Callable[..., tuple[Array | None, ...]]] = {
    **dict.fromkeys(("cast", "bitcast"), lambda g, u, a: (g,)),
    "add": lambda g, u, a, b: (g, g),
    "mul": lambda g, u, a, b: (g * b, g * a),
    "max": lambda g, u, a, b: (_share_of_max(g, a, b), _share_of_max(g, b, a)),
    "where": lambda g, u, c, a, b: (None, np.where(c, g, _ZERO), np.where(c, _ZERO, g)),
    "recip": lambda g, u, a: (g * -(u * u),),
    "exp2": lambda g, u, a: (g * (u * _LN2),),
    "log2": lambda g, u, a: (g * (_ONE / (a * _LN2)),),
    "sqrt": lambda g, u, a: (g * (_ONE / (u * _TWO)),),
    "sin": lambda g, u, a: (g * sine(a + _QUARTER_TURN),),
    "detach": lambda g, u, a: (None,),
}


def expect(binding: Binding, dialect: str = "classic") -> dict[str, Array]:
    """The written planes, the mask and the gradients after a run, by name."""
    return run_model(binding, dialect_named(dialect))


def run_model(binding: Binding, dialect: Dialect) -> dict[str, Array]:
    kernel, (shape, arrays) = binding
    lanes = _live_lanes(kernel.signature, binding.arguments)

    def read(instruction: Instruction, operands: list[Array]) -> Array:
        ids, leaf = np.clip(operands[0], 0, prod(shape) - 1) if operands else lanes, instruction.leaf
        if isinstance(leaf, Coordinate):
            return np.unravel_index(ids, shape)[leaf.axis]
        assert isinstance(leaf, Read)
        return np.asarray(np.broadcast_to(arrays[leaf.name][leaf.component], shape).flat[ids])

    values = evaluate(kernel.body, dialect, len(lanes), read)
    written = [each.name for each in kernel.signature.planes if each.role in ("output", "mask")]
    results = {name: arrays[name].copy() for name in written}
    for place, root in kernel.writes.items():
        results[place.name][place.component].flat[lanes] = values[root]
    if kernel.finish is not None:
        results[MASK].flat[lanes] = values[kernel.finish]
    if kernel.loss is not None:
        with np.errstate(all="ignore"):
            results.update(_gradients(binding, lanes, _shares(kernel.body, values, kernel.loss)))
    return results


def _live_lanes(signature: Signature, arguments: Arguments) -> Array:
    """In launch order."""
    shape, arrays = arguments
    lanes: Array = arrays[MAP] if signature.index_set == "map" else np.arange(prod(shape))
    if signature.index_set is not None:
        lanes = lanes[: int(arrays[COUNT])]
    return lanes[~arrays[MASK].flat[lanes]] if signature.is_masked else lanes


def _shares(body: Body, values: list[Array], loss: int) -> dict[int, Array]:
    """In each lane, the derivative of the loss by each instruction."""
    shares = {loss: np.ones_like(values[loss])}
    for at in range(loss, -1, -1):
        instruction = body.instructions[at]
        if at in shares and instruction.leaf is None:
            operands = [values[arg] for arg in instruction.args]
            handed = _SHARES[instruction.op](shares[at], values[at], *operands)
            for arg, share in zip(instruction.args, handed, strict=True):
                if share is not None and body.instructions[arg].dtype == "f32":
                    shares[arg] = shares[arg] + share if arg in shares else share
    return shares


def _gradients(binding: Binding, lanes: Array, shares: dict[int, Array]) -> dict[str, Array]:
    kernel, (shape, arrays) = binding
    sums = {name: np.zeros_like(arrays[name]) for name in kernel.signature.gradients}
    for at, share in shares.items():
        leaf = kernel.body.instructions[at].leaf
        if isinstance(leaf, Read) and leaf.name in sums:
            total = sums[leaf.name]
            cells = np.arange(total.size).reshape(total.shape)[leaf.component]
            # Unlike np.sum, this adds one item at a time, in order.
            np.add.at(total.reshape(-1), np.broadcast_to(cells, shape).flat[lanes], share)
    return {gradient_name(name): total for name, total in sums.items()}
