"""What every form of a lane kernel starts from: the run-time part of its launch."""

from collections.abc import Sequence
from functools import reduce

from fuzz.families.indexing import clamped
from fuzz.families.lanes.description import Kernel
from fuzz.families.lanes.layout import Layout
from fuzz.families.writer import Value, Writer, value_of


class Lowering:
    """Writes one kernel, once `w` has its buffers. `form` is one of those that the subclass writes."""

    def __init__(self, w: Writer, kernel: Kernel, layout: Layout, form: str) -> None:
        self.w, self.kernel, self.layout, self.form = w, kernel, layout, form
        self.capacity, label = kernel.signature.grid.capacity, kernel.signature.grid.run_time_label
        self.extent = None if label is None else self.loaded_limit(label, self.capacity[0])

    def loaded_limit(self, name: str, most: int) -> Value:
        """An extent or a count, with an interval that proves the views that it leads to."""
        return value_of(clamped(self.w, self.w.load(self.w.buffers[name]), most))


def all_hold(w: Writer, conditions: Sequence[Value]) -> Value | None:
    """None stands for true."""
    return reduce(lambda a, b: w.op("where", a, b, False), conditions) if conditions else None


def if_live(w: Writer, live: Value | None, new: Value, old: Value | float) -> Value:
    return new if live is None else w.op("where", live, new, old)
