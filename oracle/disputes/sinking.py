"""Rows about loads that sink into a loop: each reading gives a load a home, and the homes are compared."""

from functools import reduce

from oracle.disputes.case import Case
from oracle.graph import Home, Node, users_of, walk
from oracle.placement import common_prefix, home_of_uses, homes_of


def sinks_past_the_store(case: Case) -> bool:
    return any(
        each.home != each.store_home[: len(each.home)] and each.differs_at(each.unsunk)
        for each in case.contested
    )


def bound_may_sink(case: Case) -> bool:
    for each in case.contested:
        if any(user.op == "range" for user in each.users):
            inside = reduce(common_prefix, (case.flat.homes[user] for user in each.users))
            if each.differs_if_used_in(inside) or each.differs_at(each.unsunk):
                return True
    return False


def depends_on_which_uses_count(case: Case) -> bool:
    if case.faults and case.judgement.rule == "ordering-cycle":
        return True
    reasons = (_unclosed_uses_matter, _idle_uses_matter, _calls_matter)
    return bool(case.contested) and any(matters(case) for matters in reasons)


def _unclosed_uses_matter(case: Case) -> bool:
    """Uses that are not live would hold a load back if they counted."""
    homes = case.flat.homes
    users = users_of(node for node in case.flat.graph.nodes if node not in homes)
    for each in case.contested:
        places = [_home_if_live(user, homes) for user in users.get(each.load, ())]
        if places and each.differs_if_used_in(reduce(common_prefix, places, home_of_uses(each.users, homes))):
            return True
    return False


def _home_if_live(node: Node, homes: dict[Node, Home]) -> Home:
    if node.op == "range" or not homes.keys() >= node.open:
        return ()
    return max((homes[counter] for counter in node.open), key=len, default=())


def _idle_uses_matter(case: Case) -> bool:
    """Dead code holds a load back, and would not in a compiler that drops it first.

    What an assert uses is never dead, whether or not that assert runs.
    """
    flat = case.flat
    asserted = set(walk(node for node in flat.homes if node.op == "assert"))
    for roots in case.runs:
        cone = set(walk(flat.image[root] for root in roots))
        for each in case.contested:
            kept = [user for user in each.users if user in cone or user in asserted]
            if each.load in cone and kept and each.differs_if_used_in(home_of_uses(kept, flat.homes)):
                return True
    return False


def _calls_matter(case: Case) -> bool:
    """A load's home differs between the program as written and with its calls replaced."""
    if "call" not in case.ops:
        return False
    image, contested = case.flat.image, {each.load: each for each in case.contested}
    for node, home in homes_of(case.graph).items():
        each = contested.get(image[node]) if node.op == "load" else None
        if each is not None and each.differs_at(tuple(image[counter] for counter in home)):
            return True
    return False
