"""Runs Hypothesis for one short batch of samples that depend on nothing but a seed.

Hypothesis's own backend mixes in constants from whatever source is imported, and repeats itself on purpose.
So batches use a backend that draws uniformly.
"""

import random
import zlib
from collections import Counter
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, NoReturn

from hypothesis import HealthCheck, Phase, Verbosity, given, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider

from fuzz.choices import Choices
from fuzz.generate.samples import Intent, Recipe, Sample, draw_sample

_BACKEND = "uirfuzz-seeded"
_source: ContextVar[random.Random] = ContextVar("source")


class SeededProvider(PrimitiveProvider):
    def draw_integer(self, min_value: int | None = None, max_value: int | None = None, **_: Any) -> int:
        assert min_value is not None and max_value is not None
        return _source.get().randrange(min_value, max_value + 1)

    def _unused(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError("the generator draws only integers")

    draw_boolean = draw_float = draw_string = draw_bytes = _unused


AVAILABLE_PROVIDERS[_BACKEND] = f"{__name__}.{SeededProvider.__name__}"


def draw_batch(
    seed: str,
    recipe: Recipe,
    intents: Sequence[Intent],
    number: int = 0,
    positions: Sequence[int] | None = None,
) -> list[Sample]:
    """One sample for each intent, or for those at `positions`.

    Each depends on the seed, the batch's number and its own position only.
    """
    drawn: list[Sample] = []
    wanted = range(len(intents)) if positions is None else positions
    turns = _turns(seed, intents, number)

    @st.composite
    def next_sample(draw: st.DrawFn) -> None:
        # Straight from the test case: a strategy for each draw would cost a third of the generator's time.
        case = draw(st.data()).conjecture_data
        choices = Choices(lambda count: case.draw_integer(0, count - 1))
        if len(drawn) < len(wanted):
            at = wanted[len(drawn)]
            _source.set(random.Random(f"{seed}/{number}/{at}"))
            # Hypothesis starts with the example whose draws are all 0, whatever the backend.
            if choices.below(2**64):
                drawn.append(draw_sample(choices, recipe, intents[at], turn=turns[at]))

    @settings(
        backend=_BACKEND,
        max_examples=len(wanted) + 1,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(next_sample())
    def collect(_: None) -> None:
        """Drawing is all the work."""

    collect()
    return drawn


def _turns(seed: str, intents: Sequence[Intent], number: int) -> list[int]:
    """Samples of one intent take the faults, or the kinds of sweep, in turn: none waits for luck."""
    totals, start = Counter(intents), zlib.crc32(seed.encode()) % 2**20
    taken: Counter[Intent] = Counter()
    turns = []
    for intent in intents:
        # A list has its most telling cases first.
        turns.append(start * (intent != "listed") + number * totals[intent] + taken[intent])
        taken[intent] += 1
    return turns
