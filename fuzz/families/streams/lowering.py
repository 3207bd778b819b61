"""From a bound stream kernel to `.uir`."""

import typing

from fuzz.families.lowering import chosen_form
from fuzz.families.streams.binding import Binding
from fuzz.families.streams.description import CURSORS
from fuzz.families.streams.elements import ELEMENTS
from fuzz.families.streams.loops import LoopLowering
from fuzz.families.streams.tensors import write_tensors
from fuzz.families.target import Target, target_for
from fuzz.families.writer import Writer
from oracle.ops import DEFAULT_WEEK

Form = typing.Literal["unrolled", "nested", "counter", "cursor", "tensor"]
FORMS: tuple[Form, ...] = typing.get_args(Form)


def lower(
    binding: Binding, dialect: str = "classic", week: int = DEFAULT_WEEK, form: Form | None = None
) -> str:
    """A program whose buffers hold the data. The default form is nested loops, unrolled before week 3."""
    return write_kernel(target_for(dialect, week), binding, form).text()


def write_kernel(target: Target, binding: Binding, form: str | None) -> Writer:
    form = chosen_form(form, FORMS, "nested" if target.has("range") else "unrolled")
    kernel, contents = binding
    w = Writer(target, unrolls=form == "unrolled")
    for buffer in kernel.buffers:
        w.buffer(buffer.name, ELEMENTS[buffer.element].stored_as, contents[buffer.name])
    cursors = w.buffer(CURSORS, "i32", contents[CURSORS])
    final = write_tensors(w, kernel) if form == "tensor" else LoopLowering(w, kernel, form).write()
    w.store(cursors, 0, w.stack(final))
    return w
