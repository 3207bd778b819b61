"""Copies programs into one graph, in which nodes that Z3 proves equal are merged as they arrive.

A rewrite then costs one small query, which is often in the cache, and all that is built on top of it
merges by structure. Nodes are worth a query if they agree on every sample.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from fuzz.prover.prover import Effort, Prover
from oracle.builder import Builder
from oracle.dialect import Dialect
from oracle.graph import Node, slot_of, walk
from oracle.interpreter.arrays import Array, bits_of, to_literals
from oracle.interpreter.machine import Machine
from oracle.limits import Limit
from oracle.smt.equality import Question, can_fault, local_differences, neighbourhoods, theories_for
from oracle.smt.script import Answer, Status

COPIES = Limit(2000, "nodes to compare")
MOST_QUERIES = 150
MOST_ELEMENTS = 256
# Questions about so few nodes come up again and again, so it pays to settle them.
FEW_NODES, PATIENCE = 6, 10
# Not the simplifier's list, since this checks the simplifier.
_COMMUTATIVE = frozenset({"add", "mul", "max", "xor"})


class Sweep:
    def __init__(
        self, dialect: Dialect, params: Iterable[Node], samples: Mapping[int, Array], prover: Prover
    ) -> None:
        """`samples` holds rows of arguments for the original's params, on which neither program faults."""
        self.prover = prover
        self.models: list[tuple[Question, Answer]] = []  # Where two nodes that looked equal may not be.
        self._builder = Builder(dialect)
        self._samples = samples
        self._rows = max(map(len, samples.values()), default=1)
        self._machine = Machine(rows=self._rows)
        self._params = {slot_of(param): self._builder.copy(param, {}) for param in params}
        self._trusted: dict[Node, None] = {}
        self._merged: dict[Node, Node] = {}
        self._looks: dict[tuple[object, ...], list[Node]] = {}
        self._copies = self._queries = 0

    def add(self, root: Node, *, is_original: bool) -> tuple[Node, list[Node]]:
        """The root's copy, and the copies that can fault, spare arguments included. Raises Refused.

        The simplified program comes first and is copied as it is. The original is then merged into it, and
        its nodes are trusted not to fault.
        """
        hazards = self._trusted if is_original else {}
        frames: list[tuple[Iterator[Node], dict[Node, Node], Node | None]] = [(iter(walk([root])), {}, None)]
        while True:
            nodes, image, call = frames[-1]
            node = next(nodes, None)
            self._copies += 1
            COPIES.enforce(self._copies)
            if node is None:
                frames.pop()
                if call is None:
                    return image[root], list(hazards)
                frames[-1][1][call] = image[call.args[0]]
            elif node.op == "call":
                bound = {param: image[node.inputs[slot_of(param)]] for param in node.args[0].params}
                frames.append((iter(walk([node.args[0]])), bound, node))
            elif node not in image:
                copy = self._copy(node, [image[operand] for operand in node.args])
                if can_fault(copy):
                    hazards[copy] = None
                image[node] = self._representative(copy, is_original)

    def _copy(self, node: Node, args: list[Node]) -> Node:
        if node.op == "param":
            return self._params[slot_of(node)]
        if node.op in _COMMUTATIVE:
            args.sort(key=lambda operand: (operand.literal is not None, operand.id))
        return self._builder.unchecked(node.op, tuple(args), node.attrs, node.type)

    def _representative(self, node: Node, may_merge: bool) -> Node:
        if node not in self._merged:
            value = self._evaluate(node)
            bits = np.broadcast_to(bits_of(value), (self._rows, *node.shape))
            if node.args and not node.shape and (bits == bits[0]).all():
                self._representative(self._builder.literal(to_literals(value[:1])[0]), False)
            alike = self._looks.setdefault((node.type, bits.tobytes()), [])
            twins = _likeliest(node, alike) if may_merge and node.args and node.size <= MOST_ELEMENTS else []
            self._merged[node] = next((twin for twin in twins if self._is_equal(node, twin)), node)
            if self._merged[node] is node:
                alike.append(node)
        return self._merged[node]

    def _evaluate(self, node: Node) -> Array:
        values = self._machine.values
        if node.op == "param":
            values[node] = self._samples[slot_of(node)]
        else:
            with np.errstate(all="ignore"):
                values[node] = self._machine.compute(node, [values[operand] for operand in node.args])
        return values[node]

    def _is_equal(self, node: Node, twin: Node) -> bool:
        # With no param behind it, a node has the one value that the interpreter has just given it.
        if not node.params and not twin.params:
            return True
        for near in neighbourhoods(node, twin):
            rlimit, seconds = self.prover.effort
            effort = Effort(rlimit * PATIENCE if len(near) <= FEW_NODES else rlimit, seconds)
            for theory in theories_for(near):
                status = self._ask(local_differences(node, twin, near, self._trusted, theory), effort)
                if status != "unknown":
                    break
            if status != "sat":
                return status == "unsat"
        return False

    def _ask(self, questions: list[Question], effort: Effort) -> Status:
        """Unsat only if all of them are."""
        for question in questions:
            self._queries += 1
            if self._queries > MOST_QUERIES:
                return "unknown"
            answer = self.prover.ask(question.query, effort)
            if answer.status == "sat" and question.encoder.params:
                self.models.append((question, answer))
            if answer.status != "unsat":
                return answer.status
        return "unsat"


def _likeliest(node: Node, alike: list[Node]) -> list[Node]:
    """Of the nodes that agree with it on the samples, those that a rewrite may have put in its place."""
    parts = {inner for operand in node.args for inner in (operand, *operand.args)}

    def distance(twin: Node) -> tuple[bool, bool, bool]:
        return twin not in parts, parts.isdisjoint(twin.args), twin.literal is None

    ranked = sorted(alike, key=distance)
    return ranked[:1] + [twin for twin in ranked[1:] if twin.literal is not None]
