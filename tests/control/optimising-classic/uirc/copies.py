"""Copy elision: read memory in place when it cannot change between a vector load and its uses."""

from . import ir
from .depend import Region, later
from .loops import Loop, Store, block_reads, map_expressions, replace


def elide_copies(block):
    """Runs straight after lowering, when a temporary has one writer and no reader outside its block."""
    block = [s._replace(body=elide_copies(s.body)) if isinstance(s, Loop) else s for s in block]
    for k in reversed(range(len(block))):
        if _is_copy(block[k]):
            rest = _read_in_place(block[k], block[k + 1 :])
            if rest is not None:
                block[k:] = rest
    return block


def _is_copy(s):
    if not isinstance(s, Loop) or not s.only or s.only.value.op != "read":
        return False
    from_memory = s.only.value.attr.kind in ("buffer", "alloc")
    return (
        from_memory and s.only.array.kind == "temp" and s.only.index is s.var and s.trips == s.only.array.size
    )


def _read_in_place(copy, rest):
    temporary, source = copy.only.array, copy.only.value

    def redirect(node):
        return replace(source, {copy.var: node.args[0]}) if node.attr is temporary else node

    users = [k for k, s in enumerate(rest) if any(r.attr is temporary for r in block_reads([s]))]
    if not users:
        return rest
    last = users[-1]
    if Region([copy, *rest[:last]]).clobbers(source):
        return None
    changed = map_expressions(rest[: last + 1], lambda e: ir.rewrite(e, redirect))
    if Region([copy, rest[last]]).clobbers(source) and not _reads_before_writing(changed[last]):
        return None
    return changed + rest[last + 1 :]


def _reads_before_writing(statement):
    """Whether the statement never reads an element that it has already written."""
    if isinstance(statement, Store):
        return True
    if not statement.only:
        return False
    region, distances = Region([statement]), {statement.var: later(statement.var)}
    return not any(region.may_meet(statement.only.target, r, distances) for r in region.reads)
