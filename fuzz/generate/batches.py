"""Draws a batch of samples, each of which depends on nothing but a seed and its place."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence

from fuzz.choices import seeded
from fuzz.generate.samples import Intent, Recipe, Sample, draw_sample


def draw_batch(
    seed: str,
    recipe: Recipe,
    intents: Sequence[Intent],
    number: int = 0,
    positions: Sequence[int] | None = None,
    drawn_before: Mapping[Intent, int] | None = None,
) -> list[Sample]:
    """One sample for each intent, or for those at `positions`.

    `drawn_before` counts the samples of the earlier batches, if those were not all like this one.
    """
    turns = _turns(seed, intents, drawn_before or {kind: number * n for kind, n in Counter(intents).items()})
    wanted = range(len(intents)) if positions is None else positions
    return [
        draw_sample(seeded(f"{seed}/{number}/{at}"), recipe, intents[at], turn=turns[at]) for at in wanted
    ]


def _turns(seed: str, intents: Sequence[Intent], drawn_before: Mapping[Intent, int]) -> list[int]:
    """Samples of one intent take the faults, or the kinds of sweep, in turn: none waits for luck."""
    taken, start = Counter(drawn_before), zlib.crc32(seed.encode()) % 2**20
    turns = []
    for intent in intents:
        # A list has its most telling cases first.
        turns.append(
            start * (intent not in ("listed", "listed-kernel", "identity", "stress")) + taken[intent]
        )
        taken[intent] += 1
    return turns
