"""The `simplify` command: optimise %out and print it as a program."""

from . import ir
from .errors import require
from .inline import inlined
from .intervals import provably_within
from .simplify import simplify


def simplified_text(program):
    require("%out" in program.names, "there is no %out")
    out = program.names["%out"]
    if not out.is_value or out.memory or out.open:
        return program.text
    out = ir.rewrite(inlined(out), lambda n: n.args[0] if n.op == "stage" else n)
    out = ir.rewrite(simplify(out), _restore_bounds_proof)
    nodes = ir.walk([out])
    # Sugar, gradients and calls can be shorter than what they stand for.
    if sum(n.op not in ("const", "param") for n in nodes) > _source_cost(program):
        return program.text
    names, lines = {}, []
    for node in nodes:
        if node.op == "const" and node is not out:
            names[node] = _literal(node.attr)
        else:
            names[node] = "%out" if node is out else f"%v{len(lines)}"
            words = [names[node], "=", node.op, *(names[a] for a in node.args), *_attributes(node)]
            lines.append(" ".join(words) + "\n")
    return "".join(lines)


def _source_cost(program):
    needed, cost = {"%out"}, 0
    for s in reversed(program.statements):
        if s.name in needed:
            needed.update(s.operands)
            cost += s.op not in ("const", "param")
    return cost


def _restore_bounds_proof(node):
    """Rewriting keeps an offset's value but may leave a form whose bounds the language cannot prove."""
    if node.op != "shrink":
        return node
    x, offsets = node.args[0], []
    for offset, old, new in zip(node.args[1:], x.shape, node.shape, strict=False):
        if not provably_within(offset, old - new):
            offset = ir.apply("mod", ir.apply("max", offset, 0), old - new + 1)
        offsets.append(offset)
    return ir.shrink(x, offsets, node.shape)


def _literal(value):
    return str(value).lower()


def _list(key, numbers):
    return f"{key}=[{' '.join(map(str, numbers))}]"


def _attributes(node):
    op = node.op
    if op == "const":
        return [_literal(node.attr)]
    if op == "param":
        return [str(node.attr), f"dtype={node.dtype}"] + ([_list("shape", node.shape)] if node.shape else [])
    if op in ("cast", "bitcast"):
        return [f"dtype={node.dtype}"]
    if op in ("shrink", "expand", "reshape"):
        return [_list("shape", node.shape)]
    if op == "permute":
        return [_list("order", node.attr)]
    if op == "pad":
        return [_list("pads", [n for pair in node.attr for n in pair])]
    if op == "reduce":
        return [f"op={node.attr[0]}", f"pop={node.attr[1]}"]
    return []
