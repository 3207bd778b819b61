"""Other ways to write a test. Most mean the same, and the judge says which do."""

import re

from fuzz.choices import Choices
from fuzz.surface.language import Language, sites_of
from fuzz.surface.names import flattened, fresh_names, in_scope, nested, renamed
from fuzz.surface.tree import Term, binding, word, write

_TOKEN = re.compile(rb"%?[\w.+-]+=?|\S")
_BLANKS = (b"\n", b"\t", b"  ", b"\r\n", b", ", b" # %c = (1) ]\n", b"#\n", b"")


def styled(choices: Choices, language: Language, file: Term) -> bytes:
    forms = language.forms
    if "nested" in forms and choices.chance(0.5):
        file = nested(file) if choices.chance(0.5) else flattened(file)
    if choices.chance(0.18):
        for _ in range(choices.between(1, 2) * ("block" in forms)):
            file = _in_a_block(choices, file)
        file = _with_odd_names(choices, file) if choices.chance(0.75 if "block" in forms else 0.2) else file
    file = _respelled(choices, file) if choices.chance(0.06) else file
    text = write(
        file if "nested" in forms else flattened(file), "," * ("comma" in forms and choices.chance(0.1))
    )
    return _disturbed(choices, text) if choices.chance(0.05) else text


def _in_a_block(choices: Choices, file: Term) -> Term:
    """A term becomes a block, which binds it, an operand of it, or something beside it."""
    sites = [site for site in sites_of(file)[:-2] if site.term.kind != "list"] or sites_of(file)[:1]
    site, names = choices.pick(sites), fresh_names(file)
    first, last, term = next(names), next(names), site.term
    if term.kind == "call" and term.operands and choices.chance(0.6):
        at = choices.below(len(term.operands))
        parts = [binding(first, term.parts[at]), binding(last, term.with_parts((at,), Term("name", first)))]
    elif choices.chance(0.5):
        parts = [binding(first, term), binding(last, Term("name", first))]
    else:
        parts = [binding(first, word(choices.between(0, 9)))] * choices.chance(0.7) + [binding(last, term)]
    return file.with_parts(site.path, Term("block", "", tuple(parts)))


def _with_odd_names(choices: Choices, file: Term) -> Term:
    """Two bindings share a name, or one name is used where another was, in scope or not."""
    bound = [(path, term) for path, term in file.walk() if term.kind == "binding"]
    (path, one), (_, other) = choices.pick(bound), choices.pick(bound)
    if choices.chance(0.55):
        visible = in_scope(file, path)
        return renamed(
            file, {one.text: (choices.pick(visible) if visible and choices.chance(0.7) else other).text}
        )
    if choices.chance(0.2):
        return file.with_parts(path, one, one if choices.chance(0.5) else binding(other.text, one.parts[0]))
    leaves = [site for site in sites_of(file) if site.term.kind in ("name", "word")]
    return file.with_parts(choices.pick(leaves).path, Term("name", one.text)) if leaves else file


def _respelled(choices: Choices, file: Term) -> Term:
    """One number is written in another way, legal or not."""
    numbers = [(path, term.text) for path, term in file.walk() if term.literal is not None]
    if not numbers:
        return file
    path, text = choices.pick(numbers)
    ways = [
        f"+{text}",
        f"0{text}",
        f"-{text}",
        f"{text}.",
        f"{text}e0",
        f"{text}E+0",
        text.upper(),
        text.capitalize(),
    ]
    if re.fullmatch(r"-?\d+", text):
        ways += [
            hex(int(text)),
            hex(int(text) % 2**32),
            f"{int(text) + 2**32}",
            f"{text}_0",
            "2147483648",
            "-2147483649",
        ]
    return file.with_parts(path, word(choices.pick(ways)))


def _disturbed(choices: Choices, text: bytes) -> bytes:
    """One token is dropped or doubled, or the blank before it is another."""
    start, end = choices.pick([found.span() for found in _TOKEN.finditer(text)])
    if choices.chance(0.6):
        return text[:start].rstrip(b" ") + choices.pick(_BLANKS) + text[start:]
    return text[:start] + choices.pick((b"", text[start:end] + b" " + text[start:end])) + text[end:]
