"""Choices that Hypothesis makes. A module apart, so that drawing from a seed does not load Hypothesis."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from hypothesis import strategies as st

from fuzz.choices import Choices

T = TypeVar("T")


@lru_cache(maxsize=4096)
def _below(count: int) -> st.SearchStrategy[int]:
    return st.integers(0, count - 1)


@st.composite
def from_choices(draw: st.DrawFn, make: Callable[[Choices], T]) -> T:
    """The strategy for whatever `make` builds from its choices."""
    return make(Choices(lambda count: draw(_below(count))))
