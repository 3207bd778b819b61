"""Dead-store elimination, by a backward walk that tracks what will be overwritten before it is read."""

from .depend import may_alias
from .ir import inputs
from .loops import Loop, Store, reads, used, written


def _fully_written(loop):
    """The arrays of which the loop sets every element."""
    stores = [s for s in loop.body if isinstance(s, Store)]
    return {s.array for s in stores if s.index is loop.var and loop.trips == s.array.size}


def _sweep(block, dead_arrays):
    """`dead_arrays` are those whose contents after the block do not matter."""
    kept, dead_cells = [], set()
    for statement in reversed(block):
        if isinstance(statement, Loop):
            body = _sweep(statement.body, dead_arrays - used(statement.body))
            if not body:
                continue
            statement = statement.with_body(body)
            needed, changed = used([statement]), written(body)
            dead_arrays = (dead_arrays | _fully_written(statement)) - needed
            dead_cells = {
                (array, index)
                for array, index in dead_cells
                if array not in needed and changed.isdisjoint(inputs(index))
            }
        else:
            if statement.array in dead_arrays or (statement.array, statement.index) in dead_cells:
                continue
            dead_cells.add((statement.array, statement.index))
            dead_cells = {cell for cell in dead_cells if statement.array not in inputs(cell[1])}
            if statement.array.size == 1:
                dead_arrays = dead_arrays | {statement.array}
            dead_arrays = dead_arrays - used([statement])
            for node in reads([statement.index, statement.value]):
                dead_cells = {
                    (array, index)
                    for array, index in dead_cells
                    if array is not node.arg or not may_alias(index, node.src[0])
                }
        kept.append(statement)
    return kept[::-1]


def remove_dead_stores(block):
    local = {array for array in written(block) if array.kind != "buffer"}
    while (swept := _sweep(block, local)) != block:
        block = swept
    return block
