"""The run-time part of a launch, which every form reads alike."""

from collections.abc import Sequence

from fuzz.families.indexing import clamped
from fuzz.families.lanes.description import Grid
from fuzz.families.writer import Value, Writer, value_of


def loaded_limit(w: Writer, name: str, most: int) -> Value:
    """An extent or a count, with an interval that proves the views that it leads to."""
    return value_of(clamped(w, w.load(w.buffers[name]), most))


def loaded_extent(w: Writer, grid: Grid) -> Value | None:
    """None if the grid's first axis is fixed."""
    return None if grid.run_time_label is None else loaded_limit(w, grid.run_time_label, grid.capacity[0])


def all_hold(w: Writer, conditions: Sequence[Value]) -> Value | None:
    """None stands for true."""
    result = None
    for condition in conditions:
        result = condition if result is None else w.op("where", result, condition, False)
    return result


def if_live(w: Writer, live: Value | None, new: Value, old: Value | float) -> Value:
    return new if live is None else w.op("where", live, new, old)
