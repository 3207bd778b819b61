"""Where the generator and the families get all their random decisions."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")

_CHANCE_STEPS = 100
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Choices:
    """Decisions made from draws of `below(n)`, a number in 0..n-1. A draw of 0 is the simplest outcome."""

    def __init__(self, below: Callable[[int], int]) -> None:
        self._below = below

    def below(self, count: int) -> int:
        return self._below(count) if count > 1 else 0

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
        return low + self.below(high - low + 1)

    def chance(self, probability: float) -> bool:
        return self.below(_CHANCE_STEPS) >= _CHANCE_STEPS - round(probability * _CHANCE_STEPS)

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def weighted(self, weights: Mapping[T, int]) -> T:
        remaining = self.below(sum(weights.values()))
        for option, weight in weights.items():
            remaining -= weight
            if remaining < 0:
                return option
        raise ValueError("there is nothing to choose from")

    def shuffled(self, items: Iterable[T]) -> list[T]:
        pool = list(items)
        return [pool.pop(self.below(len(pool))) for _ in range(len(pool))]

    def bulk(self) -> "Choices":
        """Any number of further choices for one draw. For data and layout, which nobody shrinks by draws."""
        return seeded(self.below(2**32))


def seeded(seed: int | str) -> Choices:
    return Choices(random.Random(seed).randrange)


def in_turn(turn: int) -> Choices:
    """For one choice, which successive turns spread far more evenly than chance would."""
    return Choices(lambda count: int(turn * _GOLDEN_RATIO % 1 * count))
