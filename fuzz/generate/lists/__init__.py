"""Cases that are few enough to list: each op with one thing amiss or on edge values, and what hosts misread.

Nothing here predicts a verdict. The oracle gives it, and many of these programs are valid.
"""

import itertools
from collections import defaultdict
from contextlib import suppress
from functools import cache

from fuzz.choices import seeded
from fuzz.generate.exemplars import exemplars, with_assert
from fuzz.generate.lists.amiss import bounds_at_limits, left_unused, one_thing_amiss
from fuzz.generate.lists.derivatives import derivatives
from fuzz.generate.lists.text import odd_numbers, odd_words
from fuzz.generate.lists.values import (
    comparisons,
    edges_as_indices,
    on_edges,
    on_faults,
    twin_calls,
    twins_and_offsets,
)
from oracle.dialect import Dialect
from oracle.dialects import get_dialect
from oracle.disputes import disputed_rows
from oracle.features import features_in
from oracle.limits import Refused
from oracle.ops import DEFAULT_WEEK
from oracle.verdict import judge

# A loop with a wide bound is valid, and would be a test of patience.
_MOST_STEPS = 10_000
_KINDS = (
    odd_numbers,
    one_thing_amiss,
    bounds_at_limits,
    left_unused,
    comparisons,
    on_faults,
    twins_and_offsets,
    twin_calls,
    derivatives,
)


@cache
def listed(dialect: Dialect, features: frozenset[str]) -> list[bytes]:
    """A few of each group come before the rest of any, so that a short campaign touches them all.

    Not all have a firm verdict. That is slow to find out, so it is asked of each only when its turn comes.
    """
    fullest = get_dialect(dialect.name, DEFAULT_WEEK)
    tests = [with_assert(body, fullest) for body in exemplars(features - {"data-file"}).values()]
    groups: defaultdict[tuple[object, ...], dict[bytes, None]] = defaultdict(dict)
    for group, text in itertools.chain(
        odd_words(dialect),
        *(kind(dialect, tests) for kind in _KINDS),
    ):
        groups[group][text] = None
    choices = seeded("lists")
    rounds = itertools.zip_longest(*(choices.shuffled(texts) for texts in choices.shuffled(groups.values())))
    # Each file of edges holds dozens of checks, so they lead.
    leading = (on_edges(dialect, tests), edges_as_indices(dialect, tests))
    texts = (text for some in (*leading, *rounds) for text in some if text is not None)
    return [*dict.fromkeys(texts)]


def has_a_firm_verdict(text: bytes, dialect: Dialect, features: frozenset[str]) -> bool:
    with suppress(Refused):
        is_within = features_in(text, dialect) <= features
        judgement = is_within and judge(text, dialect, step_limit=_MOST_STEPS)
        # Whether an offset really leaves its buffer takes Z3 to say, which a campaign asks before any check.
        return bool(
            judgement and not disputed_rows(text, judgement, dialect, "run", is_unsafe=lambda *_: True)
        )
    return False
