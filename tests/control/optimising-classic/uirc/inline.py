"""Replacing calls by their bodies."""

from . import ir


@ir.per_node
def inlined(node):
    args = [inlined(a) for a in node.args]
    if node.op != "call":
        return ir.with_args(node, args)
    # Inner calls go first, so that every param left in the body belongs to this call.
    body = inlined(node.attr)
    return ir.rewrite(body, lambda n: args[n.attr] if n.op == "param" else n)


def inline_program(nodes):
    """The distinct nodes of the program without calls, still in order of first definition."""
    return ir.walk([inlined(n) for n in nodes])
