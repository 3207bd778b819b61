"""The numbers, literals, names, blanks and bytes that host libraries read in their own way."""

import itertools
import re
from collections.abc import Iterator

from fuzz.generate.lists.amiss import Listed
from oracle.dialect import Dialect
from oracle.literals import Literal
from oracle.ops import ELEMENTWISE, family
from oracle.program import Program
from shrinker.size import parse

# On each side of where the integers of C, Java, OCaml, JavaScript and Go end.
_WIDE = (2**31 - 1, 2**31, 2**32, 2**32 + 1, 2**53 + 1, 2**62 - 1, 2**62, 2**63 - 1, 2**63, 2**64 + 1, 10**20)
# A host reads its largest integer rightly, and overflows in the next sum. No other number shows that.
_LARGEST = (2**31 - 1, 2**62 - 1, 2**63 - 1)
# What one library or another takes for a number or a truth value, and what a lexer may stop short on.
_LITERALS = """
+1 --1 -+1 1_0 _1 0x1 0X1 0x -0x1 0x7fffffff 0x80000000 0xffffffff 0x100000001 0b1 0o7 0u1 010 08 -0 00 1L
1l 1u 1n \u0661 \uff11 \xb9 \u22121 1,0 1' -2147483648 -2147483649 +1.0 1_0.0 1.0_0 1. .5 -.5 . -. - 1e 1e+
e1 .e1 1.e1 1e1 1E1 1e+1 1e-1 1e1.0 1e01 1e1_0 1.0f 1f 1.0d 1d0 0x1p0 0x1.8 1..0 1.0.0 01.0 1e39 -1e39 1e-46
1e400 1e-400 1e99999999999999999999 3.4028236e38 16777217.0 1.00000005960464477539062500001 \u0661.0 inf
-inf +inf Inf INF infinity Infinity -Infinity nan -nan +nan NaN NAN nan(1) True TRUE False
"""
# What one `trim` or `split` or another takes for a blank, or for the end of a line or of the file.
_BLANKS = "\t\v\f\r\x00\x1a\x1c\x1f\x7f\x85\xa0\u2003\u200b\u2028\u3000\ufeff,;"
_NAMES = (
    "\xe9",
    "a\xe9",
    "\u0661",
    "a-b",
    "a.b",
    "a'",
    "a$",
    "%a",
    "",
    "1",
    "01",
    "_",
    "A",
    "true",
    "add",
    "a" * 300,
)
_BYTES = (
    b"\xff",
    b"\x80",
    b"\xc0\x80",
    b"\xc3",
    b"\xe0\x80\x80",
    b"\xed\xa0\x80",
    b"\xf4\x90\x80\x80",
    b"\xf0\x9f\x99\x82",
)
_NUMBER = re.compile(r"(?<![\w.%])\d+(?![\w.])")


def odd_numbers(dialect: Dialect, tests: list[Program]) -> Iterator[Listed]:
    """Each place that takes a number, with wide ones and oddly written ones."""
    seen = set()
    for text in map(dialect.format, tests):
        for found in _NUMBER.finditer(text):
            # Two places are alike if their lines are, but for names, numbers and the length of a list.
            before, after = text[: found.start()].rpartition("\n")[2], text[found.end() :].partition("\n")[0]
            place = tuple(re.sub(r"%\w+|[\d ]+", "", side) for side in (before, after))
            if place in seen or place[0].strip("=") in ELEMENTWISE | family("sugar"):
                continue
            seen.add(place)
            own = int(found[0])
            odd = [f"+{own}", f"0{own}", f"0x{own}", f"0_{own}", f"{own}.0", f"-{own}", chr(0x660 + own % 10)]
            for at, number in enumerate([*odd, *(own + 2**bits for bits in (32, 63, 64)), *_WIDE]):
                changed = f"{text[: found.start()]}{number}{text[found.end() :]}"
                yield ("number", place, number if number in _LARGEST else at // 4), changed.encode()


def odd_words(dialect: Dialect) -> Iterator[Listed]:
    wide = [str(sign * number) for number in _WIDE for sign in (1, -1)]
    for word in [*_LITERALS.split(), *wide]:
        program = parse(f"%t = assert {word} {word}".encode(), dialect) or ()
        read = [each for statement in program for each in statement.operands]
        plain = read[0] if read and isinstance(read[0], Literal) else word
        yield ("literal", word), f"%t = assert {word} {plain}\n".encode()
    yield from ((("name", name), f"%{name} = assert 1 1\n".encode()) for name in _NAMES)
    words = ["%t", " = ", "assert", " 1", " 1", "\n"]
    for blank, at in itertools.product(_BLANKS, range(len(words) + 1)):
        spoilt = (
            words[at].replace(" ", blank, 1)
            if " " in "".join(words[at : at + 1])
            else blank + "".join(words[at : at + 1])
        )
        yield ("blank", blank, at in (0, 5, 6)), "".join([*words[:at], spoilt, *words[at + 1 :]]).encode()
    # Read as the end of the comment, each of these lets the rest of the line count.
    yield from ((("comment", each), f"# a{each}b\n%t = assert 1 1\n".encode()) for each in _BLANKS)
    for odd in _BYTES:
        yield from ((("bytes", odd), b"%t = assert 1 1\n# " + odd + end) for end in (b"\n", b""))
    for codec, end in itertools.product(("utf-8", "utf-16-le", "utf-16-be"), ("", "# \ud800\n", "# \udc00")):
        marked = f"\ufeff%t = assert 1 1\n{end}".encode(codec, "surrogatepass")
        yield from ((("encoding", codec, end), marked + stray) for stray in (b"", b"\n"))
