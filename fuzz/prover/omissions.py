"""Has Z3 confirm each guard that the lean C leaves out."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from fuzz.prover.bounds import as_intervals_see_it, search
from fuzz.prover.prover import Disagreement, Prover
from oracle.diagnostics import Invalid
from oracle.flatten import flatten
from oracle.graph import Graph, Node, walk
from oracle.interpreter.arrays import Array
from oracle.limits import Refused
from oracle.literals import MAX, MIN
from oracle.render import omissions
from oracle.smt.script import Query
from oracle.smt.values import Encoder


class Need(NamedTuple):
    """When a primitive does need its guard: for Z3 over integers, and for the interpreter's operands."""

    template: str
    test: Callable[[Array, Array], Array]


def _overflows(exact: Array) -> Array:
    return (exact < MIN) | (exact > MAX)


_MINUS_ONE = Need("(= {1} (- 1))", lambda a, b: b == -1)
_SHIFT = Need(
    "(or (< {0} 0) (not (fits (shift {0} (mod {1} 32)))))", lambda a, b: (a < 0) | _overflows(a << (b & 31))
)
_NEEDS = {
    "add_i32": Need("(not (fits (+ {0} {1})))", lambda a, b: _overflows(a + b)),
    "mul_i32": Need("(not (fits (* {0} {1})))", lambda a, b: _overflows(a * b)),
    **dict.fromkeys(("shl_checked", "shl_masked"), _SHIFT),
    **dict.fromkeys(("div_trunc", "mod_trunc", "div_floor", "mod_floor"), _MINUS_ONE),
}


def confirm_omissions(graph: Graph, prover: Prover) -> list[Disagreement]:
    """A disagreement for each omitted guard that some replayed input needs."""
    with prover.timed():
        try:
            flat = flatten(graph)
            omitted = omissions(flat)
        except (Invalid, Refused):
            return []
        places = [(each, at) for each in omitted for at in _unlike_elements(each.node)]
        answers = prover.ask_all(
            [_needs_guard(each.node, at, as_intervals_see_it())._replace(wanted=()) for each, at in places]
        )
        doubted = {
            each: at for (each, at), answer in zip(places, answers, strict=True) if answer.status != "unsat"
        }
        prover.stats["omissions_confirmed"] += len(omitted) - len(doubted)
        found = []
        for (node, kind), at in doubted.items():
            question, test = partial(_needs_guard, node, at), partial(_is_needed, node)
            is_safe, witness = search(flat.graph, node, question, test, prover, levels=1)
            if witness is None:
                prover.stats["omissions_confirmed" if is_safe else "omissions_unconfirmed"] += 1
            else:
                found.append(Disagreement("lean", f"{node.label} needs its {kind} on {witness.input}"))
        return found


def _unlike_elements(node: Node) -> range:
    """Intervals see through no movement but `stack`, so without one an element stands for them all."""
    return range(node.size if node.shape and any(each.op == "stack" for each in walk([node])) else 1)


def _needs_guard(node: Node, at: int, encoder: Encoder, *also: str) -> Query:
    need = _NEEDS[node.primitive].template.format(*(encoder.term(operand, at) for operand in node.args))
    return encoder.script.query("integers", [need, encoder.no_fault, *also], encoder.wanted)


def _is_needed(node: Node, result: Array, operands: list[Array]) -> Array:
    return _NEEDS[node.primitive].test(*operands)
