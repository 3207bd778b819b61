"""Spellings of the bracket dialect."""

import re
from copy import deepcopy

from fuzz.generate.spelling.numbers import natural, spell_literal
from fuzz.generate.spelling.rewrites import comment
from fuzz.generate.spelling.words import Phrase, Speller, Word, lists_in
from oracle.dialects.bracket.grammar import KEYS
from oracle.literals import Literal, i32
from oracle.program import Operand, Program, Statement

_BLANKS = ("  ", "\t", " \t ", "        ")
_NAME_CHARACTER = re.compile(r"[A-Za-z0-9_]")


def phrases_of(program: Program) -> list[Phrase]:
    phrases = []
    inline: dict[Operand, list[Word]] = {}
    for statement in program:
        words: list[Word] = [
            deepcopy(inline[operand]) if operand in inline else operand for operand in statement.operands
        ]
        if statement.is_inline:
            inline[statement.name] = words
        elif statement.op == "list":
            phrases.append(Phrase(statement.name, "", [words]))
        elif statement.op in ("const", "alias"):
            phrases.append(Phrase(statement.name, "", words))
        else:
            phrases.append(_with_statics(statement, words))
    return phrases


def _with_statics(statement: Statement, words: list[Word]) -> Phrase:
    attrs = statement.attrs
    if attrs.size is not None:
        words.append(i32(attrs.size))
    shape = (attrs.shape or ()) if statement.op == "param" else attrs.shape
    words += [list(map(i32, items)) for items in (shape, attrs.order, attrs.pads) if items is not None]
    words += [list(items) for items in (attrs.data, attrs.limits) if items is not None]
    values = {key: "ALU" if key == "addrspace" else getattr(attrs, key) for key in KEYS.get(statement.op, ())}
    given = {key: value for key, value in values.items() if value is not None}
    return Phrase(statement.name, statement.op, words, given)


def name_operands(w: Speller, phrases: list[Phrase]) -> list[Phrase]:
    """Give literals, lists and names a name of their own, just above their use."""
    habits = {Literal: "named literals", str: "aliases"} if "const" in w.features else {}
    if "stack" in w.features:
        habits[list] = "named lists"
    if not any(map(w.has, habits.values())):
        return phrases
    written: list[Phrase] = []
    for phrase in phrases:
        # Inner lists first, so that each name is bound before its use.
        for words in reversed(list(lists_in(phrase.operands))):
            for at, word in enumerate(words):
                habit = habits.get(type(word))
                is_renamed_list = words is phrase.operands and not phrase.op and "const" not in w.features
                if habit and not is_renamed_list and w.does(habit) and w.choices.below(len(words)) < 4:
                    written.append(Phrase(w.new_name(), "", [word]))
                    words[at] = written[-1].name
        written.append(phrase)
    return written


def swap_stacks_and_brackets(w: Speller, phrases: list[Phrase]) -> list[Phrase]:
    for phrase in phrases:
        if phrase.op == "stack" and w.does("brackets for stack"):
            phrase.op, phrase.operands = "", [phrase.operands]
        elif not phrase.op and isinstance(phrase.operands[0], list) and w.does("stack for brackets"):
            phrase.op, phrase.operands = "stack", phrase.operands[0]
    return phrases


def alias_the_assert(w: Speller, phrases: list[Phrase]) -> list[Phrase]:
    if phrases and phrases[-1].op == "assert" and "const" in w.features and w.dares("trailing alias"):
        return [*phrases, Phrase(w.new_name(), "", [phrases[-1].name])]
    return phrases


def write(w: Speller, phrases: list[Phrase]) -> bytes:
    # Written nodes compare `pop` by its spelling, so one file keeps to one.
    pop_zeros = "0" if w.does("leading zeros") else ""
    pieces = [comment(w) + _newline(w) if w.does("comment lines") else ""]
    # Such a file is judged only for a crash or a hang, so few are spent on it.
    may_touch_words = w.disputed or w.choices.chance(0.1)
    previous = ""
    for phrase in phrases:
        tokens = [f"%{phrase.name}{'' if w.does('tight equals') else _blank(w)}=", phrase.op]
        for word in phrase.operands:
            tokens += _tokens(w, word)
        for key, value in phrase.attributes.items():
            spelt = natural(w, value) if key == "slot" and isinstance(value, int) else value
            tokens.append(f"{key}={pop_zeros if key == 'pop' else ''}{spelt}")
        for at, token in enumerate(filter(None, tokens)):
            if previous:
                gap = _between_tokens(w, previous, token) if at else _between_bindings(w)
                touches_a_word = token[0] == "%" and previous[0] not in "%[]"
                pieces.append(gap or (" " if touches_a_word and not may_touch_words else ""))
            pieces.append(token)
            previous = token
    pieces.append(comment(w) if w.does("comments") else "")
    pieces.append("" if w.has("no final newline") else _newline(w))
    return "".join(pieces).encode()


def _tokens(w: Speller, word: Word) -> list[str]:
    if isinstance(word, list):
        return ["[", *(token for item in word for token in _tokens(w, item)), "]"]
    return [spell_literal(w, word, has_hex=True) if isinstance(word, Literal) else f"%{word}"]


def _newline(w: Speller) -> str:
    return "\r\n" if w.does("crlf") else "\n"


def _blank(w: Speller) -> str:
    if w.does("split bindings") and w.choices.chance(0.3):
        return w.choices.pick([_newline(w), _newline(w) + "    ", "\r"])
    return w.choices.pick(_BLANKS) if w.does("wide blanks") else " "


def _between_bindings(w: Speller) -> str:
    if w.does("shared lines"):
        return "" if w.does("joined tokens") else _blank(w)
    gap = w.choices.pick(["", " "]) + comment(w) if w.does("comments") else ""
    gap += _newline(w) * (2 if w.does("blank lines") else 1)
    gap += comment(w) + _newline(w) if w.does("comment lines") else ""
    return gap + (w.choices.pick(_BLANKS) if w.does("indents") else "")


def _between_tokens(w: Speller, left: str, right: str) -> str:
    if w.does("comments in bindings") and w.choices.chance(0.1):
        return comment(w) + w.choices.pick(["", "", "\r 1"]) + _newline(w)
    if left == "[" or right == "]":
        return _blank(w) if w.does("roomy lists") else ""
    left_ends_by_itself = left[-1] in "]=" or (left[0] == "%" and not _NAME_CHARACTER.match(right))
    if (left_ends_by_itself or right[0] in "%[") and w.does("joined tokens"):
        return ""
    return _blank(w)
