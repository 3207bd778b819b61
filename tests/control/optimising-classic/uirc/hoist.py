"""Loop-invariant code motion, and promotion of accumulators to registers."""

from . import ir
from .depend import Region
from .loops import Loop, Store, assign, bind, register, replace, store, transform_loops, variables
from .ranges import value_range
from .simplify import simplify


def hoist_invariants(block):
    return transform_loops(block, _hoist)


def promote_accumulators(block):
    return transform_loops(block, _promote)


@ir.per_node
def is_harmless(node):
    """Whether the expression is defined even where the program would not have evaluated it."""
    if not all(map(is_harmless, node.args)):
        return False
    if node.op == "cast":
        return (node.args[0].dtype, node.dtype) != ("f32", "i32")
    if node.op not in ("div", "mod", "shl", "read"):
        return True
    lo, hi = value_range(node.args[-1])
    if node.op in ("div", "mod"):
        return lo > 0 or hi < 0
    return lo >= 0 and hi < (node.attr.size if node.op == "read" else 32)


def _hoist(source):
    region, ahead, lifted = Region([source]), [], {}

    def movable(node):
        if variables(node) & region.counters or region.clobbers(node):
            return False
        return source.always_runs or is_harmless(node)

    def lift(node):
        if not node.args or (node.op == "read" and node.attr.is_register):
            return node
        if node not in lifted:
            if movable(node):
                lifted[node] = bind(node, ahead)
            else:
                lifted[node] = ir.with_args(node, [lift(a) for a in node.args])
        return lifted[node]

    body = [
        store(s.array, lift(s.index), lift(s.value))
        if isinstance(s, Store)
        else s._replace(count=simplify(lift(s.count)))
        for s in source.body
    ]
    return [*ahead, source._replace(body=body)]


def _redirect(block, place, holder):
    result = []
    for s in block:
        if isinstance(s, Loop):
            result.append(Loop(s.var, replace(s.count, {place: holder}), _redirect(s.body, place, holder)))
        else:
            target = holder if s.target is place else s.target
            index, value = (replace(e, {place: holder}) for e in (target.args[0], s.value))
            result.append(store(target.attr, index, value))
    return result


def _promote(source):
    before, after = [], []
    for place in sorted(Region([source]).writes, key=lambda n: n.id):
        region = Region([source])
        if place.attr.is_register or place not in region.writes or not region.is_fixed(place.args[0]):
            continue
        if any(region.may_meet(place, other) for other in region.reads | region.writes if other is not place):
            continue
        if not source.always_runs or not any(isinstance(s, Store) and s.target is place for s in source.body):  # noqa: SIM102
            if not is_harmless(place):
                continue
        holder = register(place.dtype)
        before.append(assign(holder, place))
        after.append(assign(place, holder))
        source = source._replace(body=_redirect(source.body, place, holder))
    return [*before, source, *after]
