"""Decides which loop each node runs in, and in what order.

A home is a tuple of ranges, outermost first. A schedule is a list of nodes and Loops.
"""

from collections import defaultdict, namedtuple

from .ir import require, version_of, walk

Loop = namedtuple("Loop", "range body")


def starts_with(home, prefix):
    return home[: len(prefix)] == prefix


def common_prefix(homes):
    prefix = homes[0]
    for home in homes[1:]:
        while not starts_with(home, prefix):
            prefix = prefix[:-1]
    return prefix


def deepest(homes):
    """The innermost of some homes, which must all enclose it."""
    home = max(homes, key=len, default=())
    require(all(starts_with(home, other) for other in homes), "a node is in loops that are not nested")
    return home


class Placement:
    """The homes of all live nodes of a program."""

    def __init__(self, nodes):
        self.live = walk([node for node in nodes if not node.open])
        self.end_of = {node.src[-1]: node for node in self.live if node.op == "end"}
        self.store_to = {version_of(node.src[0]): node for node in self.live if node.op == "store"}
        self.listed = defaultdict(set)
        for loop, end in self.end_of.items():
            for effect in end.src[:-1]:
                self.listed[effect].add(loop)
        self.home = {}
        self.place_ends()
        self.place_others()
        self.sink_loads()

    def nest(self, loop):
        return self.home[self.end_of[loop]] + (loop,)

    def loops_around(self, node):
        return node.open | self.listed[node]

    def place_ends(self):
        outer_first = walk(self.end_of.values(), lambda end: map(self.end_of.get, self.loops_around(end)))
        for end in outer_first:
            self.home[end] = deepest([self.nest(loop) for loop in self.loops_around(end)])

    def place_others(self):
        for node in self.live:
            if node.op == "range":
                # The bound is read where the loop starts.
                self.home[node] = self.home[self.end_of[node]]
            elif node.op != "end":
                homes = [self.nest(loop) for loop in self.loops_around(node)]
                homes += [self.home[operand] for operand in node.inputs if operand.op != "range"]
                self.home[node] = deepest(homes)

    def sink_loads(self):
        """Move a load into the loop that holds all its uses and overwrites what it reads."""
        uses = defaultdict(list)
        for node in self.live:
            for operand in node.inputs:
                if operand.op == "load":
                    uses[operand].append(self.home[node])
        for load, homes in uses.items():
            depth = len(self.home[load])
            target = common_prefix(homes)
            store = self.store_to.get(version_of(load.src[0]))
            if store is None or len(target) <= depth:
                continue
            if starts_with(self.home[store], target[: depth + 1]):
                self.home[load] = target

    def schedule(self, roots):
        """Order the cone of the roots. Raises Invalid on a cycle."""
        cone = walk(roots)
        members = set(cone)
        edges = []
        for node in cone:
            edges += [(operand, node) for operand in node.inputs]
            if node.op == "load":
                store = self.store_to.get(version_of(node.src[0]))
                if store in members:
                    edges.append((node, store))
        return self.block((), cone, edges)

    def block(self, home, nodes, edges):
        """Order the nodes that are in the loop nest `home`."""
        depth = len(home)
        item_of = {}
        inner = defaultdict(list)
        for node in nodes:
            if self.home[node] == home:
                item_of[node] = self.end_of[node] if node.op == "range" else node
            else:
                item_of[node] = self.end_of[self.home[node][depth]]
                inner[item_of[node]].append(node)

        edges = [(first, then) for first, then in edges if first in item_of and then in item_of]
        before = defaultdict(set)
        for first, then in edges:
            if item_of[first] is not item_of[then]:
                before[item_of[then]].add(item_of[first])

        position = {item_of[node]: i for i, node in enumerate(nodes)}
        items = sorted(position, key=position.get)
        steps = []
        for item in walk(items, lambda item: sorted(before[item], key=position.get)):
            if item.op == "end":
                loop = item.src[-1]
                steps.append(Loop(loop, self.block((*home, loop), inner[item], edges)))
            else:
                steps.append(item)
        return steps


def check_cycles(nodes):
    placement = Placement(nodes)
    placement.schedule(placement.live)
