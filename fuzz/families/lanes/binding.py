"""A kernel's arguments, checked against its signature."""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fuzz.families.arrays import STORED_AS, Array, converted
from fuzz.families.lanes.description import COUNT, MAP, Kernel, Parameter, Signature
from fuzz.families.refusal import Refusal
from oracle.program import Shape

_EXACT_ROLES = {
    "output": "a written plane is never broadcast",
    "mask": "the mask is never broadcast",
    "gathered": "a broadcast input cannot be read at another lane",
}


class Arguments(NamedTuple):
    shape: Shape  # Of the lanes, at this extent.
    arrays: dict[str, Array]  # Each in the shape that it was given.


class Binding(NamedTuple):
    kernel: Kernel
    arguments: Arguments

    def rebind(self, /, **changed: ArrayLike) -> "Binding":
        """Other contents for some arguments, in the shapes that are bound."""
        shape, arrays = self.arguments
        label = self.kernel.signature.grid.run_time_label
        for name in (name for name in changed if name in arrays):
            new = converted(name, changed[name], arrays[name].dtype)
            if new.shape != arrays[name].shape:
                raise Refusal(name, f"it is bound as {arrays[name].shape}, so {new.shape} needs a new bind")
            if name == label and new != shape[0]:
                raise Refusal(name, f"it is bound as {shape[0]}, so {new} needs a new bind")
        return bind(self.kernel, **{**arrays, **changed})


def bind(kernel: Kernel, /, **given: ArrayLike) -> Binding:
    """Planes by name, the extent by its axis's label, and `map` and `count` for an index set.

    A written plane or a mask that is left out starts as zeros.
    """
    return Binding(kernel, resolve(kernel.signature, given))


def resolve(signature: Signature, given: Mapping[str, ArrayLike]) -> Arguments:
    _check_names(signature, given)
    arrays = {
        each.name: converted(each.name, given[each.name], STORED_AS[each.dtype])
        for each in signature.planes
        if each.name in given
    }
    own = {each: _own_shape(each, arrays[each.name]) for each in signature.planes if each.name in given}
    shape, label = signature.grid.capacity, signature.grid.run_time_label
    if label is not None:
        shape = (_extent(label, shape, given, own), *shape[1:])
        arrays[label] = np.array(shape[0], np.int32)
    for each in signature.planes:
        if each in own:
            _check_broadcast(each, own[each], shape)
        else:
            arrays[each.name] = np.zeros(each.components + shape, STORED_AS[each.dtype])
    if signature.index_set is not None:
        arrays.update(_index_set(given, prod(shape)))
    return Arguments(shape, arrays)


def _check_names(signature: Signature, given: Mapping[str, ArrayLike]) -> None:
    inputs = [each.name for each in signature.planes if each.role in ("input", "gathered")]
    known = [each.name for each in signature.planes] + list(signature.launch_arguments)
    axes = {axis.label: axis for axis in signature.grid.axes}
    for name in given:
        if name in axes and not axes[name].at_run_time:
            raise Refusal(name, f"the axis is fixed at {axes[name].size}, so it takes no extent")
        if name not in axes and name not in known:
            raise Refusal(name, f"the kernel has no such argument; it takes {', '.join(known)}")
    for name in (*inputs, *signature.launch_arguments):
        if name not in given:
            raise Refusal(name, "the kernel needs this argument")


def _own_shape(parameter: Parameter, array: Array) -> Shape:
    """What follows the component axes."""
    rank = len(parameter.components)
    if array.shape[:rank] != parameter.components:
        reason = f"its shape {array.shape} must start with its components {parameter.components}"
        raise Refusal(parameter.name, reason)
    return tuple(array.shape[rank:])


def _whole_number(name: str, given: ArrayLike) -> int:
    number = converted(name, given, STORED_AS["i32"])
    if number.shape:
        raise Refusal(name, f"it is one whole number, not an array of shape {number.shape}")
    return int(number)


def _extent(
    label: str, capacity: Shape, given: Mapping[str, ArrayLike], own: Mapping[Parameter, Shape]
) -> int:
    firsts = {each: shape[0] for each, shape in own.items() if len(shape) == len(capacity)}
    # A plane that cannot broadcast is the better witness.
    witnesses = sorted((each for each in firsts if firsts[each] != 1), key=lambda each: each.role == "input")
    if label in given:
        source, extent = label, _whole_number(label, given[label])
    elif witnesses:
        source, extent = witnesses[0].name, firsts[witnesses[0]]
    elif firsts:
        return 1
    else:
        raise Refusal(label, f"no plane of full rank gives the extent; pass {label}=")
    if extent < 1:
        raise Refusal(source, f"an extent is at least 1, not {extent}")
    if extent > capacity[0]:
        raise Refusal(source, f"the extent {extent} is above the capacity {capacity[0]}")
    agrees = any(size == extent and (size > 1 or each.role != "input") for each, size in firsts.items())
    if witnesses and not agrees:
        other = witnesses[0]
        raise Refusal(label, f"the extent {extent} contradicts {other.name}, which has {firsts[other]}")
    return extent


def _check_broadcast(parameter: Parameter, own: Shape, lanes: Shape) -> None:
    pairs = zip(reversed(own), reversed(lanes), strict=False)
    if len(own) > len(lanes) or any(size not in (1, full) for size, full in pairs):
        raise Refusal(
            parameter.name, f"{own} does not broadcast to the lanes {lanes}, aligned from the right"
        )
    if parameter.role in _EXACT_ROLES and own != lanes:
        raise Refusal(parameter.name, f"{_EXACT_ROLES[parameter.role]}; give it the shape {lanes}, not {own}")


def _index_set(given: Mapping[str, ArrayLike], lanes: int) -> dict[str, Array]:
    count = _whole_number(COUNT, given[COUNT])
    arrays: dict[str, Array] = {COUNT: np.array(count, np.int32)}
    if count < 0:
        raise Refusal(COUNT, f"it is at least 0, not {count}")
    if MAP not in given:
        if count > lanes:
            raise Refusal(COUNT, f"{count} is above the lane count {lanes}")
        return arrays
    entries = arrays[MAP] = converted(MAP, given[MAP], STORED_AS["i32"])
    if entries.ndim != 1 or not entries.size:
        raise Refusal(MAP, f"it is a flat list of at least one lane id, not of shape {entries.shape}")
    if count > entries.size:
        raise Refusal(COUNT, f"{count} is above the map length {entries.size}")
    seen: set[int] = set()
    for position, lane in enumerate(entries[:count].tolist()):
        if not 0 <= lane < lanes:
            raise Refusal(MAP, f"position {position} holds {lane}, outside the lanes 0..{lanes - 1}")
        if lane in seen:
            raise Refusal(MAP, f"position {position} repeats lane {lane}")
        seen.add(lane)
    return arrays
