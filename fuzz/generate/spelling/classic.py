"""Spellings of the classic dialect."""

from fuzz.generate.spelling.numbers import natural, spell_literal
from fuzz.generate.spelling.rewrites import comment
from fuzz.generate.spelling.words import Phrase, Speller, Word
from oracle.dialects.classic.syntax import KEYS
from oracle.literals import Literal, f32, i32, literal
from oracle.program import Program

_BLANKS = (" ", "  ", "\t", " \t ", "        ")


def phrases_of(program: Program) -> list[Phrase]:
    phrases = []
    for name, op, operands, attrs, _ in program:
        number = attrs.slot if op == "param" else attrs.size
        phrase = Phrase(name, op, list(operands) if number is None else [number])
        for key in KEYS.get(op, ()):
            value = getattr(attrs, key)
            if value is not None:
                phrase.attributes[key] = list(value) if isinstance(value, tuple) else value
        phrases.append(phrase)
    return phrases


def name_literals(w: Speller, phrases: list[Phrase]) -> list[Phrase]:
    if "const" not in w.features or not w.has("const"):
        return phrases
    written = []
    for phrase in phrases:
        for at, word in enumerate(phrase.operands):
            if isinstance(word, Literal) and phrase.op != "const" and w.does("const"):
                written.append(_const(w, word))
                phrase.operands[at] = written[-1].name
        written.append(phrase)
    return written


def _const(w: Speller, number: Literal) -> Phrase:
    if w.choices.chance(0.4):
        return Phrase(w.new_name(), "const", [number])
    # Literals of other dtypes that `dtype=` turns into this one.
    sources = [number]
    if number.dtype == "bool":
        sources.append(i32(w.choices.pick([1, 2, -1, 256]) * number.bits))
    elif abs(number.value) < 2**31 and (number.dtype == "i32" or f32(int(number.value)) == number):
        sources.append(i32(int(number.value)))
        if number.value in (0, 1):
            sources.append(literal("bool", number.value))
    return Phrase(w.new_name(), "const", [w.choices.pick(sources)], {"dtype": number.dtype})


def write(w: Speller, phrases: list[Phrase]) -> bytes:
    lines = []
    for phrase in phrases:
        if w.does("blank lines"):
            lines.append(w.choices.pick(["", "", " ", "\t"]))
        if w.does("comment lines"):
            lines.append(_margin(w, "indents") + comment(w))
        remark = w.choices.pick(["", " "]) + comment(w) if w.does("comments") else ""
        lines.append(_margin(w, "indents") + _statement(w, phrase) + _margin(w, "trailing blanks") + remark)
    text = "".join(line + ("\r\n" if w.does("crlf") else "\n") for line in lines)
    if w.has("no final newline"):
        text = text.rstrip("\r\n")
    if w.dares("byte-order mark"):
        return f"\ufeff{text}".encode(w.choices.pick(["utf-8", "utf-16-le", "utf-16-be"]))
    return text.encode()


def _margin(w: Speller, habit: str) -> str:
    return w.choices.pick(_BLANKS) if w.does(habit) else ""


def _blank(w: Speller) -> str:
    return _margin(w, "wide blanks") or " "


def _statement(w: Speller, phrase: Phrase) -> str:
    before, after = ("" if w.dares("tight equals") else _blank(w) for _ in range(2))
    pieces = [f"%{phrase.name}{before}={after}{phrase.op}"]
    tokens = [f"%{word}" if isinstance(word, str) else _value(w, word) for word in phrase.operands]
    tokens += [_attribute(w, key, value) for key, value in phrase.attributes.items()]
    for at, token in enumerate(tokens):
        ends_by_itself = token[0] in "%-." if at == 0 else pieces[-1].endswith("]")
        pieces.append(token if ends_by_itself and w.dares("joined tokens") else _blank(w) + token)
    return "".join(pieces)


def _attribute(w: Speller, key: str, value: Word) -> str:
    if key == "data" and isinstance(value, list) and len(value) == 1 and w.dares("bare data"):
        value = value[0]
    return f"{key}={_value(w, value)}"


def _value(w: Speller, word: Word) -> str:
    if isinstance(word, list):
        items = _blank(w).join(_value(w, item) for item in word)
        return f"[{_margin(w, 'roomy lists')}{items}{_margin(w, 'roomy lists')}]"
    if isinstance(word, Literal):
        return spell_literal(w, word, has_hex=False)
    return natural(w, word) if isinstance(word, int) else word
