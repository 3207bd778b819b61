"""A change to some statements, and the repairs that the rest of the program then needs."""

from collections.abc import Mapping

from oracle.literals import Literal, i32
from oracle.ops import WRITING_OPS
from oracle.program import Operand, Program, Statement, reached_by
from shrinker.snapshot import Snapshot
from shrinker.standing import RESULT

# What stands in place of each named statement. With nothing there, its users go as well.
Edit = Mapping[str, tuple[Statement, ...]]

FORWARD = "forward"
_NO_RANGES: frozenset[str] = frozenset()


def forward(name: str, target: Operand) -> Statement:
    """Not a statement of the language: it makes every use of `name` a use of `target`."""
    return Statement(name, FORWARD, (target,))


def change(statement: Statement, **attrs: object) -> Edit:
    return {statement.name: (statement._replace(attrs=statement.attrs._replace(**attrs)),)}  # type: ignore[arg-type]


def with_operand(statement: Statement, position: int, *operands: Operand) -> Statement:
    before, after = statement.operands[:position], statement.operands[position + 1 :]
    return statement._replace(operands=(*before, *operands, *after))


def apply(snapshot: Snapshot, edit: Edit) -> Program:
    """The edited program, with version chains and loops mended and without what fell out of use."""
    rewriter = _Rewriter(snapshot)
    for old in snapshot.program:
        for statement in edit.get(old.name, (old,)):
            rewriter.add(statement)
        rewriter.passed.add(old.name)
    program = tuple(rewriter.kept.values())
    needed = {s.name for s in reached_by(filter(None, map(rewriter.root_for, snapshot.roots)), program)}
    if not snapshot.standing.needs_one_assert:
        needed |= afters_of_loops(program, needed)
    program = tuple(statement for statement in program if statement.name in needed)
    if RESULT in rewriter.targets and snapshot.is_result(RESULT):
        return _name_result(program, rewriter.targets[RESULT])
    return program


def afters_of_loops(program: Program, needed: set[str]) -> set[str]:
    """A loop that stays keeps its afters, since a store without one on its own buffer is disputed."""
    ends = {s.name for s in program if s.op == "end" and s.name in needed}
    afters = [s for s in program if s.op == "after" and len(s.operands) == 2]
    return {s.name for s in afters if s.operands[1] in ends and s.operands[0] in needed}


def _name_result(program: Program, target: Operand) -> Program:
    if isinstance(target, Literal):
        return (*program, Statement(RESULT, "const", (target,)))
    return tuple(
        statement._replace(
            name=RESULT if statement.name == target else statement.name,
            operands=tuple(RESULT if operand == target else operand for operand in statement.operands),
        )
        for statement in program
    )


class _Rewriter:
    """Works on names alone, so that it also serves statements that have no type."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.kept: dict[str, Statement] = {}
        self.passed: set[Operand] = set()
        self.targets: dict[Operand, Operand] = {}
        self._open: dict[Operand, frozenset[str]] = {}
        self._storage: dict[Operand, Operand] = {}
        # The effects of each loop that no longer depends on its counter.
        self._dissolved: dict[Operand, list[Operand]] = {}
        self._afters: dict[tuple[Operand, ...], str] = {}

    def add(self, statement: Statement) -> None:
        operands = tuple(self.targets.get(operand, operand) for operand in statement.operands)
        if operands != statement.operands:
            statement = statement._replace(operands=operands)
        if statement.op == "end" and len(operands) > 1:
            self._add_end(statement)
        elif statement.op == "after" and len(operands) == 2:
            self._add_after(statement)
        elif any(map(self._is_gone, operands)):
            return
        elif statement.op == FORWARD:
            self.targets[statement.name] = operands[0]
        elif statement.op == "shrink" and (kernel := self._kernel_left_by(statement)):
            self._keep_in_kernel(statement, kernel)
        else:
            self._keep(statement)

    def root_for(self, name: str) -> str | None:
        target = self.targets.get(name, name)
        if not isinstance(target, str) or target not in self.kept:
            return None
        is_spent_chain = target != name and self.kept[target].op in ("buffer", "alloc")
        return None if is_spent_chain else target

    def _is_gone(self, operand: Operand) -> bool:
        return operand in self.passed and operand not in self.kept

    def _keep(self, statement: Statement) -> None:
        name, op, operands = statement[:3]
        ranges = _NO_RANGES.union(*(self._open.get(operand, _NO_RANGES) for operand in operands))
        if op == "range":
            ranges = frozenset({name})
        elif op == "end":
            ranges = ranges.difference(operands[-1:])
        elif op in ("after", "shrink", "alias", *WRITING_OPS) and operands:
            self._storage[name] = self._storage.get(operands[0], operands[0])
        self.kept[name], self._open[name] = statement, ranges

    def _kernel_left_by(self, statement: Statement) -> str | None:
        """The range of the kernel that the statement depended on, if it has just lost that."""
        old = self.snapshot.node(statement.name) if self.snapshot.has_kernels else None
        kernels = (each.name for each in (old.open if old else ()) if each.attrs.axis == "global")
        kernel = next((name for name in kernels if name in self.kept), None)
        return None if any(kernel in self._open.get(each, ()) for each in statement.operands) else kernel

    def _keep_in_kernel(self, view: Statement, kernel: str) -> None:
        """The host may load nothing. In a kernel of one block, adding its range moves no cell."""
        version, *offsets = view.operands
        if len(offsets) == 1 and not any(self._open.get(each) for each in view.operands):
            moved = Statement(self.snapshot.fresh(view.name, "at"), "add", (kernel, *offsets))
            self._keep(moved)
            view = view._replace(operands=(version, kernel if offsets == [i32(0)] else moved.name))
        self._keep(view)

    def _add_end(self, statement: Statement) -> None:
        *listed, counter = statement.operands
        effects = [inner for effect in listed for inner in self._dissolved.get(effect, [effect])]
        effects = [effect for effect in effects if not self._is_gone(effect)]
        is_used = any(counter in self._open.get(effect, ()) for effect in effects)
        if effects and (is_used or self._was_unused(statement.name, counter)):
            self._keep(statement._replace(operands=(*effects, counter)))
        else:
            self._dissolved[statement.name] = effects

    def _was_unused(self, name: str, counter: Operand) -> bool:
        """An end that ignored its range from the start is the fault of a broken program, and must stay."""
        written = self.snapshot.statements.get(name)
        if not self.snapshot.standing.is_broken or written is None or written.operands[-1:] != (counter,):
            return False
        if self._is_gone(counter):
            return False
        node = self.snapshot.node(name)
        return node is None or not any(node.args[-1] in effect.open for effect in node.args[:-1])

    def _add_after(self, statement: Statement) -> None:
        version, effect = statement.operands
        if self._is_gone(version):
            return
        storage = self._storage.get(version, version)
        effects = self._dissolved.get(effect, [] if self._is_gone(effect) else [effect])
        writers = [item for item in effects if self._store_to(storage, item) is not None]
        if effect in self._dissolved and writers:
            last = max(writers, key=lambda item: self.snapshot.positions.get(str(item), 0))
            operands = (self._start_of(last, storage), last)
            if operands in self._afters:
                self.targets[statement.name] = self._afters[operands]
                return
            statement = statement._replace(operands=operands)
        elif not writers and (effects != [effect] or not self.snapshot.standing.is_broken):
            self.targets[statement.name] = version
            return
        self._afters[statement.operands] = statement.name
        self._keep(statement)

    def _store_to(self, storage: Operand, effect: Operand) -> Statement | None:
        pending = [effect]
        while pending:
            statement = self.kept.get(str(pending.pop()))
            if statement is None:
                continue
            if statement.op in WRITING_OPS and self._storage.get(statement.name) == storage:
                return statement
            if statement.op in ("end", "alias"):
                pending += statement.operands
        return None

    def _start_of(self, effect: Operand, storage: Operand) -> Operand:
        """The version of `storage` that an effect overwrites."""
        store = self._store_to(storage, effect)
        assert store is not None
        counter = self.kept[str(effect)].operands[-1] if effect != store.name else None
        version = store.operands[0]
        while (step := self.kept.get(str(version))) is not None and step.operands:
            if step.op == "after" and counter not in self._open[step.name]:
                break
            version = step.operands[0]
        return version
