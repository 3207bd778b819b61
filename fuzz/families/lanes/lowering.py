"""From a bound lane kernel to `.uir`."""

import typing
from collections.abc import Mapping

from fuzz.families.arrays import Array
from fuzz.families.lanes.binding import Binding
from fuzz.families.lanes.description import Kernel
from fuzz.families.lanes.layout import Layout, layout_of, pack
from fuzz.families.lanes.loops import LoopLowering
from fuzz.families.lanes.parallel import ParallelLowering
from fuzz.families.lanes.tensors import TensorLowering
from fuzz.families.lowering import chosen_form
from fuzz.families.refusal import Refusal
from fuzz.families.target import Target, target_for
from fuzz.families.writer import Writer
from oracle.ops import DEFAULT_WEEK

Form = typing.Literal["unrolled", "bounded", "masked", "tensor", "gradient", "thread", "gpu"]
# The first serve both dialects, and the others only the bracket dialect's weeks 7-10.
FORMS: tuple[Form, ...] = ("unrolled", "bounded", "masked", "tensor", "gradient")
PARALLEL_FORMS: tuple[Form, ...] = ("thread", "gpu")
_LOWERINGS: dict[str, type[LoopLowering | TensorLowering]] = {
    **dict.fromkeys(("tensor", "gradient"), TensorLowering),
    **dict.fromkeys(PARALLEL_FORMS, ParallelLowering),
}


def lower(
    binding: Binding, dialect: str = "classic", week: int = DEFAULT_WEEK, form: Form | None = None
) -> str:
    """A program whose buffers hold the arguments. The default form is loops, unrolled before week 3."""
    layout = layout_of(binding.kernel.signature, binding.arguments)
    buffers = pack(layout, binding.arguments.arrays)
    return write_kernel(target_for(dialect, week), binding.kernel, layout, buffers, form).text()


def write_kernel(
    target: Target, kernel: Kernel, layout: Layout, buffers: Mapping[str, Array], form: str | None
) -> Writer:
    form = chosen_form(form, FORMS + PARALLEL_FORMS, "bounded" if target.has("range") else "unrolled")
    if form in PARALLEL_FORMS and not target.has("global" if form == "gpu" else "thread"):
        raise Refusal("week", f"the {form} form needs the bracket dialect, from week {7 + (form == 'gpu')}")
    w = Writer(target, unrolls=form == "unrolled")
    for name, slot in layout.items():
        w.buffer(name, slot.dtype, buffers[name])
    _LOWERINGS.get(form, LoopLowering)(w, kernel, layout, form).write()
    return w
