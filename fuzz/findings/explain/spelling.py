"""Finds the least change of spelling with which the same statements pass."""

import difflib
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fuzz.checks.detours import FLOAT_WORD, with_floats_in_full, without_exponent_signs
from fuzz.findings.explain.lab import Experiment, Lab
from fuzz.findings.explain.neighbours import differing, steps_towards
from fuzz.findings.triggers import spellings
from oracle.program import Program, without_lines
from shrinker.printing import Style
from shrinker.size import parse

_MOST_TRIES = 12


class Oddity(NamedTuple):
    """A text that fails, and the experiment that passes with one thing in it spelled plainly."""

    text: bytes
    trial: Experiment

    @property
    def mended(self) -> bytes:
        return self.trial.case.source.data

    @property
    def line(self) -> int:
        pairs = itertools.zip_longest(self.text.split(b"\n"), self.mended.split(b"\n"))
        return next(number for number, (odd, plain) in enumerate(pairs, 1) if odd != plain)

    @property
    def odd_lines(self) -> dict[bytes, bytes]:
        """By their plain form."""
        pairs = zip(self.mended.split(b"\n"), self.text.split(b"\n"), strict=False)
        return {plain: odd for plain, odd in pairs if plain.split()[:1] == odd.split()[:1]}

    @property
    def kinds(self) -> list[str]:
        """The named spellings that it lost, unless a moved line break or a bare CR may be the cause."""
        was, now = differing(self.text, self.mended)
        is_broken_alike = was.count(b"\n") == now.count(b"\n") and not re.search(rb"\r(?!\n|\Z)", self.text)
        return sorted(spellings(was) - spellings(now)) if is_broken_alike else []

    @property
    def is_of_a_value(self) -> bool:
        """Whether the plain spelling is of another number, which is the same only once both are f32s."""
        was, now = (
            [repr(float(each)) for each in FLOAT_WORD.findall(text)] for text in (self.text, self.mended)
        )
        return len(was) == len(now) and was != now

    @property
    def fingerprints(self) -> tuple[str, ...]:
        """The kind of oddity, whichever statement has it."""
        odd, plain = self.text, self.mended
        steps = difflib.SequenceMatcher(None, odd, plain, autojunk=False).get_opcodes()
        _, start, end, plain_start, plain_end = next(step for step in steps if step[0] != "equal")
        was = odd[start:end] or odd[end : end + 1] + b" without " + plain[plain_start:plain_end]
        shape = _shape_of(was)
        # A comment can be lost with any mark that it holds, so the mark counts beside the name.
        names = [" ".join(self.kinds) or shape, *[shape] * (self.kinds == ["comment"])]
        # A lexer that wants a space in one place refuses any other blank there.
        if odd[start:end].isspace():
            sides = odd[:start].rstrip()[-1:], odd[end:].lstrip()[:1]
            names.append("blank between " + " and ".join(map(_shape_of, sides)))
        return tuple(f"spelling {name}" for name in names)


def _shape_of(text: bytes) -> str:
    return re.sub(rb"\w+", b"w", text).decode("latin-1").encode("unicode_escape").decode()


def oddity(lab: Lab, text: bytes, program: Program) -> Oddity | None:
    """None if the program fails when it is printed plainly too."""

    def first_passing(texts: Iterable[bytes]) -> Experiment | None:
        return next((each for each in lab.run([*itertools.islice(texts, _MOST_TRIES)]) if each.passes), None)

    def means_the_same(other: bytes) -> bool:
        return without_lines(parse(other, lab.dialect) or ()) == without_lines(program)

    renaming = Style(closes_slots=False, inlines_lists=False, fixed_names=frozenset({"out"}))
    for plain in dict.fromkeys([lab.text(program), renaming.text(program, lab.dialect)]):
        if plain != text and (trial := first_passing([plain])):
            trial = first_passing(steps_towards(text, plain)) or trial
            nearest = filter(means_the_same, _one_character_plainer(text, trial.case.source.data))
            return Oddity(text, first_passing(nearest) or trial)
    # Our own way to print a number may be the one that the compiler cannot read.
    trial = first_passing(filter(means_the_same, {without_exponent_signs(text)} - {text}))
    return trial and Oddity(text, trial)


def _one_character_plainer(text: bytes, mended: bytes) -> Iterator[bytes]:
    """Each character of the odd word is left out, or put in lower case."""
    word = differing(text, mended)[0]
    alike = sum(
        1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(text, mended, strict=False))
    )
    start = text.find(word, max(0, alike - len(word)))
    for at in range(start, start + min(len(word), 40)):
        own = text[at : at + 1]
        yield from (text[:at] + new + text[at + 1 :] for new in (b"", own.lower()) if new != own)


def with_exact_floats(lab: Lab, text: bytes) -> Experiment | None:
    """The text with all the digits of each f32 literal, if that is another text and passes."""
    trial = lab.run([mended])[0] if (mended := with_floats_in_full(text)) != text else None
    return trial if trial and trial.passes else None
