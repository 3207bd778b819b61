"""Store-to-load forwarding, and removal of stores that write what memory already holds."""

from dataclasses import dataclass

from .depend import may_alias
from .ir import ZERO, const, inputs
from .loops import Loop, Store, accesses, read, transform, written


@dataclass
class Knowledge:
    contents: dict  # read node -> an expression with the same value
    untouched: set  # allocs that still hold only zeros

    def copy(self):
        return Knowledge(dict(self.contents), set(self.untouched))

    def lookup(self, node):
        if node.op == "read" and node.arg in self.untouched:
            return const(ZERO[node.dtype], node.dtype)
        return self.contents.get(node, node)

    def resolve(self, *nodes):
        done = {}
        return [transform(node, self.lookup, done) for node in nodes]

    def clobber(self, array, index=None):
        """Forgets what a store may change. Without `index` it may hit any element."""
        self.untouched.discard(array)
        self.contents = {
            cell: value
            for cell, value in self.contents.items()
            if array not in inputs(value)
            and array not in inputs(cell.src[0])
            and (cell.arg is not array or (index is not None and not may_alias(cell.src[0], index)))
        }

    def record(self, store):
        self.clobber(store.array, store.index)
        if store.array not in inputs(store.value) | inputs(store.index):
            self.contents[read(store.array, store.index)] = store.value


def _forward(block, known):
    result = []
    for statement in block:
        if isinstance(statement, Loop):
            (bound,) = known.resolve(statement.bound)
            for array in written(statement.body):
                known.clobber(array)
            result.append(Loop(statement.var, bound, _forward(statement.body, known.copy())))
            continue
        store = Store(statement.array, *known.resolve(statement.index, statement.value))
        if store.value is not known.lookup(read(store.array, store.index)):
            known.record(store)
            result.append(store)
    return result


def forward_stores(block):
    allocs = {access.array for access in accesses(block) if access.array.kind == "alloc"}
    return _forward(block, Knowledge({}, allocs))
