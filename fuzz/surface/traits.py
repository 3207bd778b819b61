"""What shows in a test's text alone: its size, what a bug could hinge on, and forms that are not ours."""

import re

from fuzz.source import COMMENT
from fuzz.surface.names import calls
from fuzz.surface.tree import Term, try_read

# Whoever passes one of these tests reads that form.
FORMS = {
    "nested": b"%t = assert (add 1 (mul 2 3)) 7\n",
    "block": b"%b = { %a = 3 %c = add %a 1 }\n%t = assert %b 4\n",
    "comma": b"%a = add 1, 2\n%t = assert %a 3\n",
}
# Flat spellings that only the official course has.
_OFFICIAL_WORDS = {
    "the op extern": rb"=\s*extern\b",
    "a range with a slot": rb"=\s*range\b[^\n]*\bslot=",
    "a min= or max= attribute": rb"\s(?:min|max)=",
    "commas between values": rb"[\w\]],",
}


def count_ops(data: bytes) -> int:
    """A text that does not parse has one for each binding."""
    file = try_read(data)
    return len(calls(file)) if file else len(re.findall(rb"%\w+\s*=", data))


def surface_triggers(data: bytes) -> frozenset[str]:
    """Its ops, its words other than numbers, and the forms that it uses."""
    file = try_read(data)
    if file is None:
        return frozenset({"malformed"})
    terms = [term for _, term in file.walk()]
    bound = [term.text for term in terms if term.kind == "binding"]
    forms = {
        "block": any(term.kind == "block" for term in terms[1:]),
        "name-reused": len(set(bound)) < len(bound),
    }
    forms |= {"comma": b"," in COMMENT.sub(b"", data), "comment": b"#" in data}
    found = {term.text for term in terms if term.kind == "call" or term.text in ("nan", "inf", "-inf")}
    return frozenset({*found, *(name for name, is_used in forms.items() if is_used)} - {"assert"})


def _is_nested(file: Term) -> bool:
    return any(term.kind == "call" and len(path) > 2 for path, term in file.walk())


def official_form(data: bytes, *, may_be_a_slip: bool) -> str | None:
    """What makes a text the official course's. It `may_be_a_slip` if a stray word could well be its point."""
    file = try_read(data)
    if file is None:
        return None
    if _is_nested(file) or any(term.kind == "block" for path, term in file.walk() if path):
        return "nested terms" if _is_nested(file) else "a block"
    if re.search(rb"^# CONTENTS:", data, re.MULTILINE):
        return "a # CONTENTS: comment"
    code = b"" if may_be_a_slip else COMMENT.sub(b"", data)
    return next((name for name, pattern in _OFFICIAL_WORDS.items() if re.search(pattern, code)), None)
