"""What a C file declares at its top level."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from fuzz.native.ctext import ANNOTATIONS, CLOSERS, CText, is_name, partners

_TAG_KINDS = ("struct", "union", "enum")
_AFTER_A_DECLARED_NAME = frozenset({"(", ")", "[", "=", ",", ";", "__attribute__"})


@dataclass(frozen=True)
class Function:
    name: str
    parameters: list[list[str]]
    body: list[str]
    specifiers: list[str]  # All that stands before its name.


@dataclass
class Outline:
    """`sure` is false if a macro or an unusual form may declare names that are not listed here."""

    functions: list[Function] = field(default_factory=list)
    # Functions, variables, types, tags and enumerators.
    defined: set[str] = field(default_factory=set)
    # The text of each prototype and extern declaration, by name.
    announced: dict[str, str] = field(default_factory=dict)
    sure: bool = True


# Several rules ask for the outline of one text. An entry goes when its text does.
_outlines: WeakKeyDictionary[CText, Outline] = WeakKeyDictionary()


def outline_of(text: CText) -> Outline:
    if text not in _outlines:
        _outlines[text] = _read_outline(text)
    return _outlines[text]


def _read_outline(text: CText) -> Outline:
    pairs = partners(text.code)
    if pairs is None:
        return Outline(sure=False)
    reader = _Reader(text, pairs)
    position = 0
    while position < len(text.code):
        position = reader.read_declaration(position)
    return reader.outline


class _Reader:
    def __init__(self, text: CText, pairs: dict[int, int]) -> None:
        self.outline = Outline()
        self._code = [*text.code, ";", ";"]
        self._pairs = pairs
        self._macros = {macro.name for macro in text.macros}
        # A macro such as `#define INLINE static inline` is harmless, but these may declare anything.
        self._declaring_macros = {
            macro.name for macro in text.macros if macro.parameters is not None or ";" in macro.body
        }

    def read_declaration(self, start: int) -> int:
        """Record the declaration or function that begins at `start`, and return where the next begins."""
        code, position = self._code, start
        names: list[int] = []
        while (token := code[position]) != ";":
            following = code[position + 1]
            if token == "{":
                self._record_function(start, names, position)
                return self._pairs[position] + 1
            if token in ANNOTATIONS and following == "(":
                position = self._pairs[position + 1]
            elif token in _TAG_KINDS:
                position = self._read_tag(position)
            elif token == "=":
                position = self._end_of_item(position) - 1
            elif token == "[" or (token == "(" and following != "*"):
                self.outline.sure &= token == "[" or bool(names)
                position = self._pairs[position]
            elif token in self._declaring_macros:
                self.outline.sure = False
            elif self._declares(position):
                self.outline.sure &= token not in self._macros and position > start
                names.append(position)
            position += 1
        self._record_declaration(names, code[start:position])
        return position + 1

    def _declares(self, position: int) -> bool:
        token, following, third = self._code[position : position + 3]
        is_type_of_pointer = (following, third) == ("(", "*")
        return is_name(token) and following in _AFTER_A_DECLARED_NAME and not is_type_of_pointer

    def _record_function(self, start: int, names: list[int], brace: int) -> None:
        if not names or self._code[names[-1] + 1] != "(":
            self.outline.sure = False
            return
        name = self._code[names[-1]]
        parameters = self._items(names[-1] + 1)
        body = self._code[brace + 1 : self._pairs[brace]]
        self.outline.functions.append(
            Function(
                name, [] if parameters == [["void"]] else parameters, body, self._code[start : names[-1]]
            )
        )
        self.outline.defined.add(name)

    def _record_declaration(self, names: list[int], tokens: list[str]) -> None:
        for position in names:
            is_prototype = self._code[position + 1] == "(" and "typedef" not in tokens
            if is_prototype or "extern" in tokens:
                self.outline.announced[self._code[position]] = " ".join(tokens)
            else:
                self.outline.defined.add(self._code[position])

    def _read_tag(self, keyword: int) -> int:
        """Record a struct, union or enum, and return the position of its last token."""
        code = self._code
        tagged = is_name(code[keyword + 1])
        brace = keyword + 1 + tagged
        if code[brace] != "{":
            return brace - 1
        if tagged:
            self.outline.defined.add(code[keyword + 1])
        if code[keyword] == "enum":
            self.outline.defined.update(item[0] for item in self._items(brace) if is_name(item[0]))
        elif "enum" in code[brace : self._pairs[brace]]:
            self.outline.sure = False
        return self._pairs[brace]

    def _items(self, opener: int) -> list[list[str]]:
        """The comma-separated items inside a pair of brackets."""
        items = []
        position = opener + 1
        while position < self._pairs[opener]:
            end = self._end_of_item(position)
            items.append(self._code[position:end])
            position = end + 1
        return [item for item in items if item]

    def _end_of_item(self, position: int) -> int:
        while self._code[position] not in ",;)]}":
            position = (self._pairs[position] if self._code[position] in CLOSERS else position) + 1
        return position
