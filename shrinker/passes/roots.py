"""Big steps: keep one assert or output, then move it up the dataflow to the first wrong value."""

from collections.abc import Iterator

from oracle.graph import Node
from oracle.literals import i32, literal
from oracle.program import Attrs, Statement
from shrinker import spell
from shrinker.asserts import subject_of
from shrinker.edit import Edit, forward
from shrinker.outputs import feeding, writes_to_buffers
from shrinker.search import MOST_QUESTIONS, Search
from shrinker.snapshot import Snapshot

_OBSERVERS = {"run": ("assert",), "render": ("after",), "simplify": (), None: ("assert", "after")}
# With more roots than this left, the failure is about their number and not about one value.
MOST_ROOTS = 4
# Comparing or storing more than this makes a larger text than it saves.
MOST_ELEMENTS = 4096
# Many cones smaller than this are quicker to fold by halves than to observe one by one.
LEAST_SHARE = 0.12


def drop_dead_code(search: Search) -> None:
    snapshot = search.snapshot
    if snapshot.standing.command == "render" and not snapshot.standing.is_broken:
        live = feeding(snapshot, writes_to_buffers(snapshot))
        if 0 < len(live) < len(snapshot.program):
            search.try_program(live)
        return
    observers = _OBSERVERS[snapshot.standing.command]
    idle = [name for name in snapshot.roots if snapshot.statements[name].op not in observers]
    search.attempt([{name: () for name in idle if not snapshot.is_result(name)}])


def drop_roots(search: Search) -> None:
    """Drop halves of the roots, then quarters, and so on."""
    length = (len(search.snapshot.roots) + 1) // 2
    while length and len(roots := search.snapshot.roots) > 1:
        groups = [roots[start : start + length] for start in range(0, len(roots), length)]
        if len(groups) > MOST_QUESTIONS:
            return
        if search.attempt(_dropping(search.snapshot, group) for group in reversed(groups)):
            length = min(length, (len(search.snapshot.roots) + 1) // 2)
        else:
            length //= 2


def drop_root(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    if not snapshot.users[statement.name]:
        yield _dropping(snapshot, [statement.name])


def _dropping(snapshot: Snapshot, names: list[str]) -> Edit:
    """An output takes its stores along, or a loop that another output keeps would still run them."""
    edit: dict[str, spell.Statements] = dict.fromkeys(names, ())
    if snapshot.standing.command == "render" and not snapshot.standing.is_broken:
        for node in map(snapshot.node, names):
            if node is not None and node.op == "after":
                edit.update(
                    {store.name: () for store in node.args[1].stores if store.storage is node.storage}
                )
    return edit


def delete_one_statement(search: Search) -> bool:
    """Delete a root and nothing else, for a failure that needs a value and not its use."""
    program = search.snapshot.program
    for name in search.snapshot.roots[-MOST_QUESTIONS:]:
        if search.try_program(tuple(statement for statement in program if statement.name != name)):
            return True
    return False


def move_roots_upstream(search: Search) -> None:
    for position in range(MOST_ROOTS if len(search.snapshot.roots) <= MOST_ROOTS else 0):
        _bisect(search, position)


def _bisect(search: Search, position: int) -> None:
    """Observe the value whose cone holds half of the suspects. If it is right, so is its cone."""
    cleared: set[str] = set()
    for _ in range(MOST_QUESTIONS):
        snapshot = search.snapshot
        if position >= len(snapshot.roots):
            return
        root = snapshot.statements[snapshot.roots[position]]
        for name in _worth_observing(snapshot, root, cleared):
            outcome = search.attempt_one(observations(snapshot, root, name))
            if outcome is None:
                cleared.add(name)
                continue
            if not outcome:
                cleared.update(statement.name for statement in snapshot.cone([name]))
            break
        else:
            return


def _worth_observing(snapshot: Snapshot, root: Statement, cleared: set[str]) -> list[str]:
    is_assert = root.op == "assert" and len(root.operands) == 2
    subject = subject_of(snapshot, root) if is_assert else root.name
    cones: dict[str, int] = {}
    suspects: list[str] = []
    for statement in snapshot.cone([str(subject)]):
        cone = 0
        for name in statement.references:
            cone |= cones.get(name, 0)
        if statement.name not in cleared and statement.name != subject and _is_telling(snapshot, statement):
            cone |= 1 << len(suspects)
            suspects.append(statement.name)
        cones[statement.name] = cone
    shares = {name: cones[name].bit_count() / (len(suspects) + 1) for name in suspects}
    telling = [name for name in suspects if shares[name] >= LEAST_SHARE]
    return sorted(telling, key=lambda name: abs(shares[name] - 0.5))[:MOST_QUESTIONS]


def _is_telling(snapshot: Snapshot, statement: Statement) -> bool:
    node = snapshot.node(statement.name)
    if node is None or snapshot.standing.is_broken:
        return True
    if statement.op in ("const", "alias", "param") or node.open:
        return False
    if statement.op in ("stack", "list") and not statement.references:
        return False
    is_bound = not node.params or snapshot.standing.command == "simplify"
    return is_bound and (node.kind == "value" or node.op == "after")


def observe(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """The pass that the bisection samples: each root moved to this statement."""
    if _is_telling(snapshot, statement) and len(snapshot.roots) <= MOST_ROOTS:
        for name in snapshot.roots:
            if snapshot.positions[name] > snapshot.positions[statement.name]:
                yield from observations(snapshot, snapshot.statements[name], statement.name)


def observations(snapshot: Snapshot, root: Statement, name: str) -> Iterator[Edit]:
    """Ways to make `root` show the statement `name` in place of what it shows now."""
    node = snapshot.node(name)
    if node is not None and node.size > MOST_ELEMENTS:
        return
    if root.op == "assert":
        spellings = _asserted(snapshot, root.name, name, node)
    elif root.op == "after" and node is not None and node.kind == "value" and not snapshot.standing.is_broken:
        spellings = _stored(snapshot, root.name, name, node)
    else:
        spellings = iter([(forward(root.name, name),)])
    for statements in spellings:
        yield {root.name: statements}


def _asserted(snapshot: Snapshot, root: str, name: str, node: Node | None) -> Iterator[spell.Statements]:
    """The expected value is a placeholder, unless the statement has no type to compute one from."""
    if node is None:
        for dtype in ("i32", "bool", "f32"):
            yield (Statement(root, "assert", (name, literal(dtype, 0))),)
    elif node.kind == "memory":
        loaded = snapshot.fresh(root, "loaded")
        yield Statement(loaded, "load", (name,)), Statement(root, "assert", (loaded, i32(0)))
    elif node.kind == "value":
        yield (Statement(root, "assert", (name, i32(0))),)
        if len(node.shape) == 1:
            # Some weeks compare only scalars.
            item = snapshot.fresh(root, "item")
            yield Statement(item, "index", (name, i32(0))), Statement(root, "assert", (item, i32(0)))


def _stored(snapshot: Snapshot, root: str, name: str, node: Node) -> Iterator[spell.Statements]:
    store, value = snapshot.fresh(root, "store"), name
    flatten: spell.Statements = ()
    if len(node.shape) > 1:
        value = snapshot.fresh(root, "flat")
        flatten = (Statement(value, "reshape", (name,), Attrs(shape=(node.size,))),)

    def into(target: str, version: str) -> spell.Statements:
        return (
            *flatten,
            Statement(store, "store", (target, value)),
            Statement(root, "after", (version, store)),
        )

    for place in _free_places(snapshot, name, node)[:1]:
        yield into(place.name, place.version.name)
    # A store that is left out must show, so the buffer does not start with the right answer.
    is_zero = not any(sample.any() for sample in snapshot.values(name))
    buffer = spell.as_buffer(snapshot, snapshot.fresh(root, "out"), spell.filled(node, int(is_zero)), root)
    if node.shape:
        yield buffer, *into(buffer.name, buffer.name)
    else:
        cell = spell.first_cell(snapshot.fresh(root, "cell"), buffer.name)
        yield buffer, cell, *into(cell.name, buffer.name)


def _free_places(snapshot: Snapshot, name: str, value: Node) -> list[Node]:
    """Memory that the value's cone already names, and that the value could overwrite."""
    nodes = [
        node for statement in snapshot.cone([name]) if (node := snapshot.node(statement.name)) is not None
    ]
    taken = {node.version for node in nodes if node.writes}
    if not any(node.writes and node.version.op == "after" for node in snapshot.graph.nodes):
        # A second store to one buffer would be a feature that the program does not have.
        taken.update(node for node in nodes if node.op == "after")
    wanted = ("memory", value.dtype, (value.size,) if value.shape else ())
    fitting = [node for node in nodes if node.type == wanted and not node.open]
    return [node for node in fitting if node.version not in taken and node.storage.op == "buffer"]
