"""Scalar promotion: a cell that a loop keeps updating lives in a variable until the loop is over."""

from .ir import Array, inputs
from .loops import Loop, Store, accesses, assign, changing, read, replace, rewrite_loops


def _redirect(block, array, variable):
    result = []
    for statement in block:
        if isinstance(statement, Loop):
            result.append(statement.with_body(_redirect(statement.body, array, variable)))
        else:
            result.append(assign(variable, statement.value) if statement.array is array else statement)
    return result


def _promote(loop):
    touched, varying = accesses(loop.body), changing([loop])
    before, body, after = [], loop.body, []
    for array, index in {access.array: access.index for access in touched if access.is_write}.items():
        if array.size == 1 and array.kind != "buffer":
            continue
        if varying & inputs(index) or any(a.array is array and a.index is not index for a in touched):
            continue
        variable = Array("temp", array.dtype, 1)
        body = _redirect(replace(body, {read(array, index): read(variable)}), array, variable)
        before.append(assign(variable, read(array, index)))
        after.append(Store(array, index, read(variable)))
    return [*before, loop.with_body(body), *after]


def promote(block):
    return rewrite_loops(block, _promote)
