"""Which loops each node runs in, and in what order."""

from collections import defaultdict

from .errors import require
from .ir import version_of, walk
from .ops import open_ranges


def _common_prefix(a, b):
    length = 0
    while length < min(len(a), len(b)) and a[length] is b[length]:
        length += 1
    return a[:length]


class Placement:
    """The home of every live node: the ranges around it, outermost first."""

    def __init__(self, roots):
        self.live = walk([node for node in walk(roots) if not open_ranges(node)])
        self.ends = {node.src[-1]: node for node in self.live if node.op == "end"}
        self.stores = {version_of(node.src[0]): node for node in self.live if node.op == "store"}
        self.listed = defaultdict(list)
        for loop, end in self.ends.items():
            for effect in end.src[:-1]:
                self.listed[effect].append(loop)
        self.homes = {}
        for node in self.live:
            self.home(node)
        self._sink_loads()

    def home(self, node):
        if node not in self.homes:
            self.homes[node] = self._place(node)
        return self.homes[node]

    def _place(self, node):
        if node.op == "range":
            return (*self.home(self.ends[node]), node)
        around = [self.home(loop) for loop in (*open_ranges(node), *self.listed[node])]
        if node.op != "end":
            around += [self.home(operand) for operand in node.operands]
        deepest = max(around, key=len, default=())
        require(all(deepest[: len(home)] == home for home in around), "a node needs two unrelated loops")
        return deepest

    def _sink_loads(self):
        shared = {}
        for user in self.live:
            home = self.homes[self.ends[user] if user.op == "range" else user]
            for load in user.operands:
                if load.op == "load":
                    shared[load] = _common_prefix(shared.get(load, home), home)
        for load, prefix in shared.items():
            depth = len(self.homes[load]) + 1
            store = self.stores.get(version_of(load.src[0]))
            if store and len(prefix) >= depth and self.homes[store][:depth] == prefix[:depth]:
                self.homes[load] = prefix

    def _item(self, node, depth):
        """What stands for `node` in its enclosing block at `depth`."""
        home = self.homes[node]
        return node if len(home) == depth else self.ends[home[depth]]

    def _cone(self, roots):
        nodes = walk(roots)
        return walk([*nodes, *(loop for node in nodes for loop in self.homes[node])])

    def schedule(self, roots):
        """Maps each home to its items in running order. An `end` item stands for its whole loop."""
        nodes = self._cone(roots)
        position = {node: i for i, node in enumerate(nodes)}
        for node in nodes:
            if node.op == "range":
                position.setdefault(self.ends[node], position[node])
        edges = [(operand, node) for node in nodes for operand in node.operands]
        for node in nodes:
            if node.op == "load" and (store := self.stores.get(version_of(node.src[0]))) in position:
                edges.append((node, store))
        before = defaultdict(set)
        for first, second in edges:
            depth = len(_common_prefix(self.homes[first], self.homes[second]))
            first, second = self._item(first, depth), self._item(second, depth)
            if first is not second and first.op != "range":
                before[second].add(first)
        blocks, done, active = defaultdict(list), set(), set()

        def emit(item):
            if item in done:
                return
            require(item not in active, "loads and stores cannot be ordered")
            active.add(item)
            for earlier in sorted(before[item], key=position.get):
                emit(earlier)
            done.add(item)
            blocks[self.homes[item]].append(item)

        for item in sorted(position, key=position.get):
            if item.op != "range":
                emit(item)
        return blocks
