"""Changes to names and statements that leave the graph as it is, in any dialect."""

from copy import deepcopy
from graphlib import TopologicalSorter

from fuzz.generate.spelling.words import Phrase, Speller, lists_in, names_in

_ODD_NAMES = (
    "0 1 00 007 2147483648 1e5 0x10 _ __ _0 add const stack param assert buffer load true false inf nan "
    "dtype slot i32 f32 ALU int float bool for while do goto if return void static kernel main memcpy "
    "int32_t NULL NAN INFINITY None self __proto__ constructor i j b0 t0 v0 acc tmp Out OUT out_"
)
# Each is a node of its own, or has a name that the verdict shows.
_NEVER_REPEATED = ("buffer", "alloc", "range", "assert")
# That these merge, and so break no "at most one" rule, is disputed.
_EFFECTS = ("store", "after", "end")
# Asserts run in file order, and of two afters on one version the later wins.
_ORDERED = ("assert", "after")

_COMMENTS = (
    "",
    " note",
    "## heading ##",
    " %x = add 1 2",
    "%t=assert 0 1",
    " dtype=f32 shape=[2",
    " ] [ % = \\",
    " it's \"quoted",
    " */ // /*",
    " na\xefve \u03c0 \u2264 4 \u6f22\u5b57 \U0001f600",
    # Only LF ends a comment, whatever else the host language takes for the end of a line.
    " a\u2028%t = assert 0 1",
    " a\x0c%t = assert 0 1",
    " a\x85b",
)


def comment(w: Speller) -> str:
    return "#" + w.choices.pick(_COMMENTS)


def _replace_names(phrase: Phrase, names: dict[str, str]) -> None:
    for words in lists_in(phrase.operands):
        words[:] = [names.get(word, word) if isinstance(word, str) else word for word in words]


def rename(w: Speller, phrases: list[Phrase]) -> list[Phrase]:
    if not w.has("odd names"):
        return phrases
    names: dict[str, str] = {}
    previous = "x"
    for phrase in phrases:
        _replace_names(phrase, names)
        if phrase.name != "out" and w.does("odd names"):
            twins = [previous.swapcase(), f"0{previous}", f"{previous}_", "n" * w.choices.pick([33, 70, 260])]
            wish = w.choices.pick(twins if w.choices.chance(0.3) else _ODD_NAMES.split())
            names[phrase.name] = w.new_name(wish)
            phrase.name = names[phrase.name]
        previous = phrase.name
    return phrases


def repeat(w: Speller, phrases: list[Phrase]) -> list[Phrase]:
    """Write some statements twice, and share their uses between the two names."""
    if not w.has("duplicates"):
        return phrases
    written: list[Phrase] = []
    twins: dict[str, str] = {}
    for phrase in phrases:
        _replace_names(
            phrase, {old: twins[old] for old in names_in(phrase) if old in twins and w.choices.chance(0.5)}
        )
        written.append(phrase)
        is_barred = phrase.op in _NEVER_REPEATED or (phrase.op in _EFFECTS and not w.disputed)
        if not is_barred and phrase is not phrases[-1] and w.does("duplicates") and w.choices.chance(0.4):
            twins[phrase.name] = w.new_name()
            written.append(
                Phrase(twins[phrase.name], phrase.op, deepcopy(phrase.operands), dict(phrase.attributes))
            )
    return written


def reorder(w: Speller, phrases: list[Phrase]) -> list[Phrase]:
    """Any order that defines before it uses. The last statement stays last."""
    if not w.has("order"):
        return phrases
    by_name = {phrase.name: phrase for phrase in phrases}
    sorter: TopologicalSorter[str] = TopologicalSorter()
    latest: dict[str, list[str]] = {}
    for phrase in phrases[:-1]:
        sorter.add(phrase.name, *names_in(phrase), *latest.get(phrase.op, ()))
        if phrase.op in _ORDERED:
            latest[phrase.op] = [phrase.name]
    sorter.prepare()
    ready: list[str] = []
    order = []
    while sorter.is_active():
        ready += sorter.get_ready()
        order.append(by_name[ready.pop(w.choices.below(len(ready)))])
        sorter.done(order[-1].name)
    return order + phrases[-1:]


def shuffle_attributes(w: Speller, phrases: list[Phrase]) -> list[Phrase]:
    for phrase in phrases:
        if len(phrase.attributes) > 1 and w.does("attribute order"):
            phrase.attributes = dict(w.choices.shuffled(phrase.attributes.items()))
    return phrases
