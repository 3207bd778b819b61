"""Triggers: all that a bug could hinge on, in a program and in its spelling.

They tell one bug from another.
"""

import re
from collections.abc import Callable

import numpy as np

import shrinker
from fuzz.checks.commands import without_header
from fuzz.source import COMMENT, Source
from oracle.dialect import Dialect
from oracle.features import typed_part
from oracle.interpreter.arrays import Array
from shrinker.size import parse
from shrinker.standing import QUICK_STEPS
from shrinker.values import sample_values

Triggers = frozenset[str]

_DATA_FILE = re.compile(rb"\b(?:url|sha256)=\S+")
PRINTED_SPELLING = "exponent-sign"
# Legal spellings, each with its rule. We print only the one above. They are looked for outside comments.
_IN_CODE = {
    "leading-zero": (rb"(?<![\w.%])(?<!\d[eE][-+])0\d", "leading zeros change no number"),
    "hex-literal": (rb"(?<![\w.%])0x", "an integer may be written in hex"),
    "float-form": (
        rb"(?<![\w%])(?:\.\d|\d+\.(?!\d)|[\d.]+(?:E|e\d))|\.\d{18}",
        "a float may have a bare point, an exponent or many digits, and is rounded to f64 and then to f32",
    ),
    PRINTED_SPELLING: (rb"(?<=[\d.])[eE]\+", "an exponent may have a plus sign"),
    "tab": (rb"\t", "a tab is a blank"),
    "carriage-return": (rb"\r", "a line may end in CRLF"),
}
SPELLING_RULES = {
    **{name: sentence for name, (_, sentence) in _IN_CODE.items()},
    "comment": "a comment changes nothing",
}

# The kinds of operand that an op may be wrong on while it is right on others, the rarest first.
_OPERANDS: dict[str, Callable[[Array], Array]] = {
    "nan": np.isnan,
    "infinite": np.isinf,
    "minus-zero": lambda values: (values == 0) & np.signbit(values),
    "large": lambda values: np.abs(values) >= 2**15,
    "negative": lambda values: values < 0,
}
KINDS_OF_OPERAND = tuple(_OPERANDS)


def spellings(data: bytes) -> frozenset[str]:
    code, comments = COMMENT.subn(b"", without_header(data))
    code = _DATA_FILE.sub(b"", code)
    found = {name for name, (pattern, _) in _IN_CODE.items() if re.search(pattern, code)}
    return frozenset(found | {"comment"} if comments else found)


def triggers_of(source: Source, dialect: Dialect) -> Triggers:
    return written_triggers(source, dialect) | conditions_of(source, dialect)


def written_triggers(source: Source, dialect: Dialect) -> Triggers:
    """Those that show without running the program, and that a search can steer away from."""
    return shrinker.triggers(source.data, dialect) | spellings(source.data)


def without_conditions(triggers: Triggers) -> Triggers:
    return frozenset(trigger for trigger in triggers if ":" not in trigger)


def conditions_of(source: Source, dialect: Dialect) -> Triggers:
    """The unusual operands that each primitive meets, such as `max_f32:nan`."""
    graph = typed_part(parse(source.data, dialect) or (), dialect)
    samples = sample_values(graph, QUICK_STEPS)
    kinds = {
        node: {kind for kind, is_such in _OPERANDS.items() if any(is_such(each).any() for each in values)}
        for node, values in ((node, [v.astype(float) for v in some]) for node, some in samples.items())
    }
    users = (node for node in graph.nodes if node.primitive)
    return frozenset(f"{n.primitive}:{kind}" for n in users for arg in n.args for kind in kinds.get(arg, ()))
