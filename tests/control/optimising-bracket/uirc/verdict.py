"""The verdict on a test file."""

from functools import cache

from .elaborate import elaborate
from .errors import Invalid, OverBudget, require
from .interpret import Machine
from .ir import MEMORY, walk
from .plan import Planner
from .rewrite import Optimiser, inline_calls
from .syntax import parse, reachable

MAX_BYTES, MAX_NODES, MAX_EDGES, MAX_COST = 4096, 99, 299, 999_999


def _within(amount, limit):
    if amount > limit:
        raise OverBudget


def _cost(root, expanded):
    @cache
    def own(node):
        if node.op in ("const", "param", "assert"):
            return 0
        return 1 + total(node.operands[0]) if node.op == "call" else expanded[node].size

    @cache
    def total(body):
        return sum(map(own, reachable(body, enter_bodies=False)))

    return total(root)


def _the_assert(source, program):
    asserts = [binding.node for binding in source.bindings if binding.op == "assert"]
    require(len(asserts) == 1 and source.bindings[-1].node is asserts[0], "a test ends with its one assert")
    used = reachable(asserts[0])
    require(all(binding.node in used for binding in source.bindings), "a binding is unused")
    cone = walk([program.expanded[asserts[0]]])
    require(not any(node.op == "param" for node in cone), "a param is outside any call")
    return asserts[0]


def _holds(program, assertion):
    machine = Machine()
    if any(node.op in MEMORY for node in walk([assertion])):
        inlined = inline_calls(program.roots)
        assertion = inlined[assertion]
        planner = Planner([inlined[root] for root in program.roots], [assertion])
        machine.run(planner.steps)
        optimise = planner.optimise
    else:
        optimise = Optimiser()
    actual, expected = machine.value(optimise(assertion.src[0])), machine.value(assertion.src[1])
    return all(a == b or (a != a and b != b) for a, b in zip(actual, expected, strict=False))


def judge(raw, folder, week1):
    try:
        if week1:
            _within(len(raw), MAX_BYTES)
        source = parse(raw.decode("utf-8"), week1)
        if week1:
            _within(len(source.nodes), MAX_NODES)
            _within(sum(len(node.operands) for node in source.nodes), MAX_EDGES)
        program = elaborate(source, folder, week1)
        assertion = _the_assert(source, program)
        if week1:
            _within(_cost(assertion, program.expanded), MAX_COST)
        return "MATCH" if _holds(program, program.expanded[assertion]) else "MISMATCH"
    except (Invalid, UnicodeDecodeError):
        return "REJECTED"
    except OverBudget:
        return "OVERBUDGET"
