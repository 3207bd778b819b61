"""The rule to tell a reader about, going by what a minimal program still needs."""

from fuzz.findings.triggers import SPELLING_RULES
from oracle.primitives import MEANINGS

# By trigger, the most telling first.
_LESSONS = {
    "gradient": "a gradient follows the table of derivatives, and sums shares in order of arrival",
    "sunk-load": "a load used only in the loop that overwrites it runs there, on every iteration",
    "load-used-after-overwrite": "a load gives the contents of its version, whatever is stored there later",
    "nested-view": "the offsets of nested views add",
    "empty-loop": "a loop whose bound is 0 or less has no iterations",
    "nested-call": "each call binds its own params, and a nested body is a separate scope",
    "matmul": "matmul sums the products along K as a left fold",
    "reduce": "reduce is a left fold from the first element, in row-major order, with no identity element",
    "pad": "pad fills the new cells with zeros, after its operand is computed",
    "permute": "axis k of a permute is axis order[k] of its operand",
    "value-shrink": "element i of a value shrink is element i + offset of its operand",
    "expand-axes": "expand repeats the axes of size 1",
    "floor": "floor is its expansion, so -0.0 gives 0.0 and large values stay as they are",
    **dict(reversed(MEANINGS.items())),
    "range": "a loop runs upward from 0, and each load sees what earlier iterations stored",
    "call": "a call evaluates its body afresh with its own arguments",
    "alloc": "each alloc is storage of its own, and starts as zeros",
    "stage": "stage changes no bit",
}
_PLAINLY = "a valid program is accepted, and every value keeps all its bits and its place"
_MOST_LESSONS = 2


def lesson(triggers: frozenset[str], *, is_minimal: bool = False) -> str:
    """A spelling says something only once shrinking has failed to remove it."""
    table = {**SPELLING_RULES, **_LESSONS} if is_minimal else _LESSONS
    sentences = dict.fromkeys(sentence for trigger, sentence in table.items() if trigger in triggers)
    return "; ".join(list(sentences)[:_MOST_LESSONS]) or _PLAINLY
