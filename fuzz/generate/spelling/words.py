"""A program between its statements and its text, and the habits of whoever writes it down."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fuzz.choices import Choices
from oracle.literals import Literal

# A name without its percent sign, a literal, an unsigned number that is not a literal, or a list.
Word = str | Literal | int | list["Word"]


@dataclass
class Phrase:
    """One statement as it will be written."""

    name: str
    op: str  # Empty for a binding that only names its operand.
    operands: list[Word]
    # Here a string is the value's own text.
    attributes: dict[str, Word] = field(default_factory=dict)


def lists_in(words: list[Word]) -> Iterator[list[Word]]:
    """`words` and every list inside it. The caller may change each before the next is found."""
    pending = [words]
    while pending:
        current = pending.pop()
        yield current
        pending += [word for word in current if isinstance(word, list)]


def names_in(phrase: Phrase) -> list[str]:
    return [word for words in lists_in(phrase.operands) for word in words if isinstance(word, str)]


class Speller:
    """Writes one file with a random subset of all spelling habits, each to its own degree."""

    def __init__(
        self, choices: Choices, taken: Iterable[str], features: frozenset[str], disputed: bool
    ) -> None:
        self.choices = choices
        self.features = features
        self.disputed = disputed
        self._taken = {"out", *taken}
        self._appetite = choices.pick([0.15, 0.3, 0.6])
        self._rates: dict[str, float] = {}

    def has(self, habit: str) -> bool:
        """The same answer all through one file."""
        if habit not in self._rates:
            is_taken_up = self.choices.chance(self._appetite)
            self._rates[habit] = self.choices.pick([0.1, 0.3, 0.9]) if is_taken_up else 0
        return self._rates[habit] > 0

    def does(self, habit: str) -> bool:
        """Whether a habit shows this time."""
        return self.has(habit) and self.choices.chance(self._rates[habit])

    def dares(self, habit: str) -> bool:
        """For a spelling on which the course's text and its reference part."""
        return self.disputed and self.does(habit)

    def new_name(self, wish: str = "") -> str:
        name = wish
        while not name or name in self._taken:
            name = f"{name or 'w'}{self.choices.below(10)}"
        self._taken.add(name)
        return name
