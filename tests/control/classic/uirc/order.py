"""Ordering rules, placement of nodes in loops, and scheduling."""

from collections import defaultdict
from dataclasses import dataclass

from .graph import Invalid, Node, Op, storage_of, version_of, walk
from .rules import need


def having(op, nodes):
    return [node for node in nodes if node.op is op]


def listed_stores(effect):
    found, todo, seen = [], [effect], set()
    while todo:
        node = todo.pop()
        if node in seen:
            continue
        seen.add(node)
        if node.op is Op.STORE:
            found.append(node)
        else:
            todo.extend(node.src[:-1])
    return found


def distinct(items, message):
    need(len(set(items)) == len(items), message)


def check_after(node):
    version, effect = node.src
    if effect.op is Op.STORE:
        need(version_of(effect.src[0]) is version, "the store targets another version")
        return
    loop = effect.src[-1]
    own = [s for s in listed_stores(effect) if storage_of(s.src[0]) is storage_of(version)]
    need(own, "the loop does not store to this storage")
    for store in own:
        target = version_of(store.src[0])
        while target.op is Op.AFTER and loop in target.open:
            target = target.src[0]
        need(target is version, "the loop starts from another version")


def check(program):
    nodes = program.nodes()
    stores = having(Op.STORE, nodes)
    closed = [end.src[-1] for end in having(Op.END, nodes)]
    distinct([b.arg.slot for b in having(Op.BUFFER, nodes)], "two buffers share a slot")
    distinct([version_of(s.src[0]) for s in stores], "two stores target one version")
    distinct(closed, "a range is closed twice")
    named = set()
    for node in having(Op.AFTER, nodes):
        check_after(node)
        named.update(listed_stores(node.src[1]))
    for store in stores:
        need(store in named, "no after names a store")
        need(store.open <= set(closed), "a store's range is never closed")
    placement = Placement(program)
    placement.schedule(placement.roots)


def final_versions(program):
    """Each buffer with its last version, in slot order."""
    defined = list(dict.fromkeys(program.names.values()))
    successor = {a.src[0]: a for a in having(Op.AFTER, defined) if not a.open}
    result = {}
    for buffer in sorted(having(Op.BUFFER, defined), key=lambda b: b.arg.slot):
        version = buffer
        while version in successor:
            version = successor[version]
        result[buffer] = version
    return result


def common_prefix(homes):
    prefix = []
    for column in zip(*homes, strict=False):
        if len(set(column)) > 1:
            break
        prefix.append(column[0])
    return tuple(prefix)


@dataclass
class Loop:
    counter: Node
    body: list


class Placement:
    """The home of every live node."""

    def __init__(self, program):
        self.roots = [node for node in program.nodes() if not node.open]
        live = walk(self.roots)
        self.end_of = {end.src[-1]: end for end in having(Op.END, live)}
        self.writer = {version_of(s.src[0]): s for s in having(Op.STORE, live)}
        self.nests = {}
        self.home = {node: self.natural_home(node) for node in live}
        users = defaultdict(list)
        for node in live:
            for operand in node.operands:
                users[operand].append(node)
        for load in having(Op.LOAD, live):
            self.sink(load, users[load])

    def nest(self, counter):
        if counter not in self.nests:
            self.nests[counter] = (*self.natural_home(self.end_of[counter]), counter)
        return self.nests[counter]

    def natural_home(self, node):
        return max((self.nest(r) for r in node.open), key=len, default=())

    def sink(self, load, users):
        store = self.writer.get(version_of(load.src[0]))
        shared = common_prefix([self.home[user] for user in users])
        depth = len(self.home[load]) + 1
        if store is None or len(shared) < depth:
            return
        if self.home[store][:depth] == shared[:depth]:
            self.home[load] = shared

    def schedule(self, roots):
        """A list of nodes and Loops that computes the roots."""
        cone = walk(roots)
        before = {node: list(node.operands) for node in cone}
        for load in having(Op.LOAD, cone):
            store = self.writer.get(version_of(load.src[0]))
            if store in before:
                before[store].append(load)
        return self.block(cone, before, 0)

    def block(self, nodes, before, depth):
        item_of, inside = {}, defaultdict(list)
        for node in nodes:
            home = self.home[node]
            if len(home) > depth:
                item_of[node] = self.end_of[home[depth]]
                inside[item_of[node]].append(node)
            elif node.op is not Op.RANGE:
                item_of[node] = node
        rank = {n: k for k, n in enumerate(nodes) if item_of.get(n) is n}
        waits = defaultdict(set)
        for node, item in item_of.items():
            for earlier in before[node]:
                if item_of.get(earlier, item) is not item:
                    waits[item].add(item_of[earlier])
        steps = []
        for item in topological(rank, waits):
            if item.op is Op.END:
                steps.append(Loop(item.src[-1], self.block(inside[item], before, depth + 1)))
            else:
                steps.append(item)
        return steps


def topological(rank, waits):
    done, active = {}, set()
    todo = [(item, False) for item in reversed(rank)]
    while todo:
        item, ready = todo.pop()
        if ready:
            active.remove(item)
            done[item] = True
        elif item in active:
            raise Invalid("loads and stores cannot be ordered")
        elif item not in done:
            active.add(item)
            todo.append((item, True))
            todo.extend((p, False) for p in sorted(waits[item], key=rank.get, reverse=True))
    return list(done)
