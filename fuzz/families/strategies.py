"""The families as Hypothesis strategies. Nothing else in this package imports Hypothesis."""

from typing import NamedTuple

from hypothesis import strategies as st

from fuzz.choices import Choices
from fuzz.choices.strategies import from_choices
from fuzz.families import lanes, streams
from fuzz.families.drawing import Modelled, draw_kernel, require_available
from fuzz.families.ingredients import Data
from fuzz.families.lanes import mistakes as lane_mistakes
from fuzz.families.lanes.drawing import draw_lanes
from fuzz.families.refusal import Mistake, Refusal
from fuzz.families.streams import mistakes as stream_mistakes
from fuzz.families.streams.drawing import draw_streams
from fuzz.families.target import Target, target_for
from oracle.ops import DEFAULT_WEEK

__all__ = ["REFUSALS", "LaneSample", "StreamSample", "lane_kernels", "modelled", "refusals", "stream_kernels"]

_MISTAKES = {**lane_mistakes.MISTAKES, **stream_mistakes.MISTAKES}
REFUSALS = tuple(_MISTAKES)
_ROOM = 4


class LaneSample(NamedTuple):
    binding: lanes.Binding
    form: lanes.Form  # One that suits the kernel and the week.


class StreamSample(NamedTuple):
    binding: streams.Binding
    form: streams.Form


def _target(family: str, dialect: str, week: int) -> Target:
    target = target_for(dialect, week)
    require_available(family, target)
    return target


def lane_kernels(week: int = DEFAULT_WEEK, dialect: str = "classic") -> st.SearchStrategy[LaneSample]:
    target = _target("lanes", dialect, week)

    def make(choices: Choices) -> LaneSample:
        drawn = draw_lanes(choices, target, choices.between(0, _ROOM))
        return LaneSample(drawn.binding(Data.drawn(choices)), drawn.form)

    return from_choices(make)


def stream_kernels(week: int = DEFAULT_WEEK, dialect: str = "classic") -> st.SearchStrategy[StreamSample]:
    target = _target("streams", dialect, week)

    def make(choices: Choices) -> StreamSample:
        drawn = draw_streams(choices, target, choices.between(0, _ROOM))
        return StreamSample(drawn.binding(Data.drawn(choices)), drawn.form)

    return from_choices(make)


def modelled(family: str, week: int = DEFAULT_WEEK, dialect: str = "classic") -> st.SearchStrategy[Modelled]:
    """What a campaign draws: a program, many inputs, and the model's outputs."""
    target = _target(family, dialect, week)
    return from_choices(lambda choices: draw_kernel(choices, family, *target))


def refusals(name: str) -> st.SearchStrategy[Mistake]:
    """Calls that meet one of the `REFUSALS`, each with the argument that must be named."""
    if name not in _MISTAKES:
        raise Refusal("name", f"there is no refusal {name!r}; choose from {', '.join(REFUSALS)}")
    return from_choices(_MISTAKES[name])
