"""Runs Hypothesis for one short batch of samples that depend on nothing but a seed.

Hypothesis's own backend mixes in constants from whatever source is imported, and repeats itself on purpose.
So batches use a backend that draws uniformly.
"""

import random
import zlib
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, NoReturn

from hypothesis import HealthCheck, Phase, Verbosity, given, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider

from fuzz.generate.samples import Intent, Recipe, Sample, draw_sample
from fuzz.generate.strategies import choices_from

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


def draw_batch(seed: str, recipe: Recipe, intents: Sequence[Intent], number: int = 0) -> list[Sample]:
    """One sample for each intent. Each depends on the seed, the batch's number and its own position only."""
    drawn: list[Sample] = []
    # Broken programs take the faults in turn, so that none has to wait for luck.
    broken = [at for at, intent in enumerate(intents) if intent == "broken"]
    first_turn = zlib.crc32(seed.encode()) % 2**20 + number * len(broken)
    turns = {at: first_turn + count for count, at in enumerate(broken)}

    @st.composite
    def next_sample(draw: st.DrawFn) -> None:
        choices = choices_from(draw)
        _source.set(random.Random(f"{seed}/{number}/{len(drawn)}"))
        # Hypothesis starts with the example whose draws are all 0, whatever the backend.
        if len(drawn) < len(intents) and choices.below(2**64):
            drawn.append(draw_sample(choices, recipe, intents[len(drawn)], turn=turns.get(len(drawn))))

    @settings(
        backend=_BACKEND,
        max_examples=len(intents) + 1,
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
