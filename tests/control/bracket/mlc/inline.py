"""Replaces calls by their bodies."""

from .ir import Graph, walk


def copy_node(graph, node, src):
    """The node of `graph` that does what `node` does, on other operands."""
    if node.op == "const":
        return graph.literal(node.dtype, node.value)
    copy = graph.make(node.op, src, node.attrs)
    copy.dtype, copy.shape = node.dtype, node.shape
    copy.open = frozenset([copy]) if node.op == "range" else frozenset().union(*(s.open for s in src))
    if node.op == "end":
        copy.open -= {src[-1]}
    return copy


def substitute(graph, body, args):
    """Put the arguments for the params of a body that has no calls left."""
    copies = {}
    for node in walk([body]):
        if node.op == "param":
            copies[node] = args[node.attrs["slot"]]
        else:
            copies[node] = copy_node(graph, node, [copies[operand] for operand in node.src])
    return copies[body]


def inline_calls(nodes):
    """Return the nodes of a program without calls, and a map from old nodes to new ones."""
    graph = Graph()
    copies = {}
    for node in nodes:
        src = [copies[operand] for operand in node.src]
        if node.op == "call":
            copies[node] = substitute(graph, src[0], src[1:])
        else:
            copies[node] = copy_node(graph, node, src)
    return graph.nodes, copies
