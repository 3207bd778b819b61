"""Whether a simplified program's `%out` equals the original's on every argument."""

import typing
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fuzz.prover.prover import Prover
from fuzz.prover.replay import from_model
from fuzz.prover.samples import aimed_arguments, edge_arguments, graders_arguments, varied_arguments
from fuzz.prover.sweep import Sweep
from oracle.graph import Graph, Node, slot_of
from oracle.interpreter.arrays import Array, bits_of, to_literals
from oracle.interpreter.machine import Machine
from oracle.limits import Refused
from oracle.literals import Literal
from oracle.smt.equality import Question, difference
from oracle.smt.script import Answer
from oracle.smt.values import limits_of

MOST_MODELS = 8

Arguments = Mapping[int, Array]


class Equivalence(NamedTuple):
    """The status is "sampled" if no sample differs and Z3 could not speak for the other values."""

    status: typing.Literal["proved", "different", "sampled"]
    arguments: dict[int, tuple[Literal, ...]] | None = None
    expected: tuple[Literal, ...] | None = None
    actual: tuple[Literal, ...] | None = None  # None if the simplified program gives no value.
    seen_by_grader: bool = False
    fault: str | None = None  # Why it gives none.


class _Run(NamedTuple):
    usable: Array  # The rows on which the original does not fault.
    difference: Equivalence | None


def sample_outputs(original: Graph, simplified: Graph) -> Equivalence:
    """As `compare_outputs`, but on samples alone, which takes a tenth of the time."""
    return _compare(original, original.names["out"], simplified.names["out"], None)


def compare_outputs(original: Graph, simplified: Graph, prover: Prover) -> Equivalence:
    """Both define `%out`, a value without memory. A difference is always one that the interpreter has seen.

    Raises Refused if either is too large to run.
    """
    with prover.timed():
        result = _compare(original, original.names["out"], simplified.names["out"], prover)
    prover.stats[f"outputs_{result.status}"] += 1
    return result


def _compare(graph: Graph, before: Node, after: Node, prover: Prover | None) -> Equivalence:
    slots = {slot_of(param): param for param in sorted(before.params, key=slot_of)}
    if len(slots) < len(before.params):  # Two params disagree about a slot, so nothing can call the program.
        return Equivalence("sampled")
    found = _run(before, after, graders_arguments(slots)).difference
    if found is not None:
        return found._replace(seen_by_grader=True)
    aimed = aimed_arguments(slots, (node.literal for node in graph.nodes if node.literal))
    edges, varied = edge_arguments(slots), varied_arguments(slots)
    samples = {slot: np.concatenate([edges[slot], varied[slot], aimed[slot]]) for slot in slots}
    usable, found = _run(before, after, samples)
    if found is not None or not usable.any() or prover is None:
        return found or Equivalence("sampled" if slots else "proved")
    samples = {slot: rows[usable] for slot, rows in samples.items()}
    sweep = Sweep(graph.dialect, slots.values(), samples, prover)
    try:
        right, hazards = sweep.add(after, is_original=False)
        left, trusted = sweep.add(before, is_original=True)
    except Refused:
        return Equivalence("sampled")
    doubted = [node for node in hazards if node not in trusted and node.params]
    if left is right and not doubted:
        return Equivalence("proved")
    for model in sweep.models[:MOST_MODELS]:
        found = found or _run(before, after, _arguments(*model, samples)).difference
    for question in () if found else difference(left, right, trusted, doubted):
        answer = prover.ask(question.query)
        if answer.status == "unsat":
            return Equivalence("proved")
        if answer.status == "sat":
            found = _run(before, after, _arguments(question, answer, samples)).difference
        if found is not None:
            break
    return found or Equivalence("sampled")


def _arguments(question: Question, answer: Answer, samples: Arguments) -> Arguments:
    """The samples, with the model's value wherever it has one."""
    arguments = {slot: rows.copy() for slot, rows in samples.items()}
    for (param, at), name in question.encoder.params.items():
        rows = arguments[slot_of(param)]
        rows.reshape(len(rows), -1)[:, at] = from_model(param.dtype, answer.values[name])
    return arguments


def _run(before: Node, after: Node, arguments: Arguments) -> _Run:
    rows = max(map(len, arguments.values()), default=1)
    old, new = Machine(rows=rows), Machine(rows=rows)
    expected = np.broadcast_to(old.evaluate([before], arguments)[0], (rows, *before.shape))
    mismatch = _mismatch(before, after)
    if mismatch is None:
        actual = np.broadcast_to(new.evaluate([after], arguments)[0], expected.shape)
        is_wrong = (bits_of(expected) != bits_of(actual)).reshape(rows, -1).any(axis=1) | ~new.usable
        is_wrong &= old.usable
    else:
        actual, is_wrong = expected, old.usable
    if not is_wrong.any():
        return _Run(old.usable, None)
    row = int(is_wrong.argmax())
    fault = str(new.faults[row]) if row in new.faults else mismatch
    given = {slot: to_literals(values[row]) for slot, values in arguments.items()}
    result = None if fault else to_literals(actual[row])
    return _Run(old.usable, Equivalence("different", given, to_literals(expected[row]), result, False, fault))


def _mismatch(before: Node, after: Node) -> str | None:
    """Why the simplified program cannot stand in for the original, whatever it computes."""
    if after.type != before.type:
        return f"%out is {after.type}, and was {before.type}"
    known = {slot_of(param): param for param in before.params}
    for param in sorted(after.params, key=slot_of):
        old = known.get(slot_of(param))
        if old is None or old.type != param.type:
            return f"the original has no {param.type} param on slot {slot_of(param)}"
        now, was = limits_of(param), limits_of(old)
        if now.lo > was.lo or now.hi < was.hi:
            return f"slot {slot_of(param)} allows only {now}, and allowed {was}"
    return None
