"""Copies programs into one graph, in which nodes that Z3 proves equal are merged as they arrive.

A rewrite then costs one small query, which is often in the cache, and all that is built on top of it
merges by structure. Nodes are worth a query if they agree on every sample.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from fuzz.prover.prover import Prover
from oracle.builder import Builder
from oracle.dialect import Dialect
from oracle.graph import Node, slot_of, walk
from oracle.interpreter.arrays import Array, bits_of, to_literals
from oracle.interpreter.machine import Machine
from oracle.limits import Limit
from oracle.smt.equality import Question, can_fault, local_difference, neighbourhoods
from oracle.smt.script import Answer, Status

COPIES = Limit(2000, "nodes to compare")
MOST_QUERIES = 40
_COMMUTATIVE = frozenset({"add", "mul", "max", "xor"})


class Sweep:
    def __init__(self, dialect: Dialect, samples: Mapping[int, Array], prover: Prover) -> None:
        """`samples` holds rows of arguments, on none of which either program faults."""
        self.prover = prover
        self.models: list[tuple[Question, Answer]] = []  # Where two nodes that looked equal may not be.
        self._builder = Builder(dialect)
        self._samples = samples
        self._rows = max(map(len, samples.values()), default=1)
        self._machine = Machine(rows=self._rows)
        self._params: dict[int, Node] = {}
        self._merged: dict[Node, Node] = {}
        self._looks: dict[tuple[object, ...], Node] = {}
        self._copies = self._queries = 0

    def add(self, root: Node) -> tuple[Node, list[Node]]:
        """The root's copy, and the copies that can fault, spare arguments included. Raises Refused."""
        hazards: dict[Node, None] = {}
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
                image[node] = self._representative(copy)

    def _copy(self, node: Node, args: list[Node]) -> Node:
        if node.op in _COMMUTATIVE:
            args.sort(key=lambda operand: (operand.literal is not None, operand.id))
        copy = self._builder.unchecked(node.op, tuple(args), node.attrs, node.type)
        return self._params.setdefault(slot_of(node), copy) if node.op == "param" else copy

    def _representative(self, node: Node) -> Node:
        if node not in self._merged:
            values = self._machine.values
            with np.errstate(all="ignore"):
                is_param = node.op == "param"
                operands = [values[operand] for operand in node.args]
                values[node] = (
                    self._samples[slot_of(node)] if is_param else self._machine.compute(node, operands)
                )
            self._merged[node] = node
            twin = self._lookalike(node)
            if twin is not node and node.args and self._is_equal(node, twin):
                self._merged[node] = twin
        return self._merged[node]

    def _lookalike(self, node: Node) -> Node:
        value = self._machine.values[node]
        bits = np.broadcast_to(bits_of(value), (self._rows, *node.shape))
        if node.args and not node.shape and (bits == bits[0]).all():
            return self._representative(self._builder.literal(to_literals(value[:1])[0]))
        return self._looks.setdefault((node.type, bits.tobytes()), node)

    def _is_equal(self, node: Node, twin: Node) -> bool:
        # With no param behind it, a node has the one value that the interpreter has just given it.
        if not node.params and not twin.params:
            return True
        for near in neighbourhoods(node, twin):
            status = self._ask(local_difference(node, twin, near))
            if status != "sat":
                return status == "unsat"
        return False

    def _ask(self, questions: Iterator[Question]) -> Status:
        """The first answer to one question in several theories."""
        for question in questions:
            self._queries += 1
            if self._queries > MOST_QUERIES:
                break
            answer = self.prover.ask(question.query)
            if answer.status == "sat":
                self.models.append((question, answer))
            if answer.status != "unknown":
                return answer.status
        return "unknown"
