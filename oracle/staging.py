"""Variants of a program that differ only in what they materialise, and so must give the same bits."""

from collections.abc import Iterable, Iterator

from oracle.builder import Builder
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.expanded import program_of
from oracle.flatten import flatten
from oracle.graph import Graph, Node, slot_of
from oracle.placement import sunk_loads
from oracle.program import NO_ATTRS, Program

# A value, and one node that has it as an operand.
Use = tuple[Node, Node]


def stage_candidates(graph: Graph) -> list[Node]:
    """The values with two or more distinct consumers whose uses can be staged, in order of definition."""
    return list(dict.fromkeys(value for value, _ in stage_uses(graph)))


def stage_uses(graph: Graph) -> list[Use]:
    """Every use of every candidate."""
    consumers: dict[Node, list[Node]] = {node: [] for node in graph.nodes}
    for node in graph.nodes:
        for operand in dict.fromkeys(node.args):
            consumers[operand].append(node)
    shared = [
        node
        for node in graph.nodes
        if node.kind == "value" and node.literal is None and not node.open and len(consumers[node]) > 1
    ]
    barred = _feeding_proofs(graph) | _moving_loads(graph) if shared else set()
    return [(value, consumer) for value in shared if value not in barred for consumer in consumers[value]]


def staged(graph: Graph, uses: Iterable[Use]) -> Program:
    """The expanded program with `stage` on these uses, each of which is one of `stage_uses(graph)`."""
    chosen = set(uses)
    for value, consumer in chosen.difference(stage_uses(graph)):
        raise ValueError(f"the use of {value.label} by {consumer.label} cannot be staged")
    builder = Builder(graph.dialect)
    image: dict[Node, Node] = {}
    for node in graph.nodes:
        args = tuple(
            builder.unchecked("stage", (image[operand],), NO_ATTRS, operand.type)
            if (operand, node) in chosen
            else image[operand]
            for operand in node.args
        )
        image[node] = builder.unchecked(node.op, args, node.attrs, node.type)
    # Each node keeps its first name, except that `%out` wins over any other.
    names = {image[node]: name for name, node in reversed(graph.names.items()) if "." not in name}
    if "out" in graph.names and graph.names["out"].kind == "value":
        names[image[graph.names["out"]]] = "out"
    return program_of(builder.nodes, names, graph.dialect)


def _feeding_proofs(graph: Graph) -> set[Node]:
    """`stage` has no interval and is no literal, so it cannot stand on the way to a rule that needs one."""
    feeding: set[Node] = set()
    for node in reversed(graph.nodes):
        feeding.update(_inspected_operands(node, graph.dialect))
        if node in feeding and node.op != "load":
            feeding.update(node.args)
    return feeding


def _inspected_operands(node: Node, dialect: Dialect) -> Iterator[Node]:
    rules = dialect.rules
    if node.op == "shrink" or (node.op == "index" and "index-unproven" in rules):
        yield from node.args[1:]
    elif node.op == "assert" and "assert-not-literal" in rules:
        yield node.args[1]
    elif node.op == "call":
        yield from (node.inputs[slot_of(param)] for param in node.args[0].params if param.attrs.limits)


def _moving_loads(graph: Graph) -> set[Node]:
    """The values whose `stage` would be a use that keeps a load out of the loop that it now sinks into."""
    if not any(node.op == "end" for node in graph.nodes):
        return set()
    try:
        flat = flatten(graph)
    except Invalid:
        return set(graph.nodes)  # The program has no outputs to compare.
    sunk = sunk_loads(flat.graph)
    moving = {node for node, image in flat.image.items() if image in sunk}
    if flat.graph is not graph:
        moving |= sunk_loads(graph)
    if any(node.op == "call" and not moving.isdisjoint(node.inputs) for node in graph.nodes):
        # Once calls are replaced, such a load stands where a param stood.
        moving.update(node for node in graph.nodes if node.params)
    return moving
