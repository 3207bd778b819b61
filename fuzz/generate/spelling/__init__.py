"""The same program in legal but unusual spellings."""

from collections.abc import Callable
from typing import NamedTuple

from fuzz.choices import Choices
from fuzz.generate.spelling import bracket, classic
from fuzz.generate.spelling.rewrites import rename, reorder, repeat, shuffle_attributes
from fuzz.generate.spelling.words import Phrase, Speller
from oracle.dialect import Dialect
from oracle.features import op_features
from oracle.program import Program

Rewrite = Callable[[Speller, list[Phrase]], list[Phrase]]


class Style(NamedTuple):
    phrases_of: Callable[[Program], list[Phrase]]
    rewrites: tuple[Rewrite, ...]
    write: Callable[[Speller, list[Phrase]], bytes]


_COMMON = (reorder, rename, shuffle_attributes)
STYLES: dict[str, Style] = {
    "classic": Style(classic.phrases_of, (repeat, classic.name_literals, *_COMMON), classic.write),
    "bracket": Style(
        bracket.phrases_of,
        (repeat, bracket.name_operands, bracket.swap_stacks_and_brackets, *_COMMON, bracket.alias_the_assert),
        bracket.write,
    ),
}


def respell(
    choices: Choices,
    program: Program,
    dialect: Dialect,
    *,
    disputed: bool = False,
    features: frozenset[str] = frozenset(),
) -> bytes:
    """A well-formed program's text, with the same verdict and outputs. Only its size in bytes may matter.

    Naming a literal uses the feature `const`, and naming a list uses `stack`. Each is done only if the
    program uses that feature already, or `features` has it.
    """
    style = STYLES[dialect.name]
    used = op_features(program)
    writer = Speller(choices.bulk(), (statement.name for statement in program), features | used, disputed)
    phrases = style.phrases_of(program)
    for rewrite in style.rewrites:
        phrases = rewrite(writer, phrases)
    return style.write(writer, phrases)
