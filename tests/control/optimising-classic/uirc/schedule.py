"""Which loop each node runs in, and in what order."""

from collections import defaultdict

from . import ir
from .errors import require


def _common_prefix(homes):
    length = 0
    for column in zip(*homes, strict=False):
        if any(r is not column[0] for r in column):
            break
        length += 1
    return homes[0][:length]


class Placement:
    """The homes of a program's live nodes. A home is a tuple of ranges, outermost first."""

    def __init__(self, nodes):
        self.live = ir.walk(n for n in nodes if not n.open)
        self.end = {n.args[-1]: n for n in self.live if n.op == "end"}
        self.store = {ir.version_of(n.args[0]): n for n in self.live if n.op == "store"}
        self._nests = {}
        self.home = {n: self._natural_home(n) for n in self.live}
        self._sink_loads()

    def nest(self, r):
        if r not in self._nests:
            self._nests[r] = (*self._natural_home(self.end[r]), r)
        return self._nests[r]

    def _natural_home(self, node):
        return max(map(self.nest, node.open), key=len, default=())

    def _sink_loads(self):
        user_homes = defaultdict(list)
        for node in self.live:
            for operand in node.args:
                if operand.op == "load":
                    user_homes[operand].append(self.home[node])
        for load, homes in user_homes.items():
            store = self.store.get(ir.version_of(load.args[0]))
            shared, depth = _common_prefix(homes), len(self.home[load]) + 1
            if store and len(shared) >= depth and self.home[store][:depth] == shared[:depth]:
                self.home[load] = shared

    def _edges(self, cone):
        for node in cone:
            for operand in node.args:
                yield operand, node
            if node.op == "load":
                store = self.store.get(ir.version_of(node.args[0]))
                if store in cone:
                    yield node, store

    def _item(self, node, depth):
        home = self.home[node]
        return node if len(home) == depth else self.end[home[depth]]

    def schedule(self, roots):
        """Map each home to its items in running order. An `end` item stands for its loop."""
        position = {node: k for k, node in enumerate(ir.walk(roots))}
        before = defaultdict(set)
        for source, target in self._edges(position):
            depth = len(_common_prefix([self.home[source], self.home[target]]))
            source, target = self._item(source, depth), self._item(target, depth)
            if source is not target and source.op != "range":
                before[target].add(source)
        blocks, finished = defaultdict(list), {}

        def emit(item):
            if item in finished:
                require(finished[item], "loads and stores cannot be ordered")
                return
            finished[item] = False
            for predecessor in sorted(before[item], key=position.get):
                emit(predecessor)
            finished[item] = True
            blocks[self.home[item]].append(item)

        for node in position:
            if node.op != "range":
                emit(node)
        return blocks
