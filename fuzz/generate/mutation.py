"""New programs from old ones: other numbers, ops and operands, other sizes, and parts of a second program."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from fuzz.choices import Choices
from fuzz.generate import numbers
from fuzz.generate.samples import Recipe, Sample
from fuzz.source import Source
from oracle.check import Checker
from oracle.diagnostics import Invalid
from oracle.graph import Node
from oracle.limits import Refused
from oracle.literals import DType, Literal, i32
from oracle.program import Operand, Program, Statement, without_lines
from shrinker.asserts import Expectations
from shrinker.edit import Edit, apply, change, with_operand
from shrinker.size import parse
from shrinker.snapshot import Snapshot
from shrinker.standing import RESULT, Standing

# A long program is many short chains, so it gets one change for so many statements.
_STATEMENTS_A_CHANGE = 8
_TRIES = 4
_LARGEST_GRAFT = 24
_RESIZED_SHARE = 0.25
# A mutant that only just breaks a proof is a good test of a verdict, so this share keeps such a change.
_UNPROVED_SHARE = 0.25


class Parent:
    """A program to mutate, read once. `folder` holds its data files. Raises Refused if it is too large."""

    def __init__(self, source: Source, recipe: Recipe, folder: Path | None) -> None:
        program = without_lines(parse(source.data, recipe.dialect) or ())
        names = {statement.name for statement in program}
        has_assert = any(statement.op == "assert" for statement in program)
        self.source = source
        self.command = "run" if has_assert else "simplify" if RESULT in names else "render"
        self.snapshot = Snapshot(program, Standing(source.data, recipe.dialect, self.command, folder))
        self.expectations = Expectations(self.snapshot)
        asserts = [statement for statement in program if statement.op == "assert"]
        expected = {
            each.name for each in self.snapshot.cone(str(s.operands[-1]) for s in asserts if s.operands)
        }
        self.places = [s for s in program if s.op != "assert" and (s.references or s.name not in expected)]


class _Mutator:
    """Each method changes one statement, and gives no edit if it does not suit that one."""

    def __init__(self, choices: Choices, recipe: Recipe, parent: Parent, donor: Parent) -> None:
        self._choices, self._recipe, self._own, self._donor = choices, recipe, parent.snapshot, donor.snapshot
        self._constants = [x for s in parent.places for x in s.operands if isinstance(x, Literal)]
        self._free_slot = parent.snapshot.free_slot

    def edit(self, statement: Statement) -> Edit:
        ways: dict[Callable[[Statement], Edit], int] = {
            self._renumber: 8,
            self._replace_op: 3,
            self._rewire: 3,
            self._insert_op: 3,
            self._graft: 2,
        }
        return self._choices.weighted(ways)(statement)

    def _number(self, like: Literal) -> Literal:
        choices = self._choices
        if choices.chance(0.3):
            return numbers.any_literal(choices, like.dtype)
        return numbers.related(
            choices, choices.pick([like, choices.pick([like, *self._constants])]), like.dtype
        )

    def _renumber(self, statement: Statement) -> Edit:
        choices, attrs = self._choices, statement.attrs
        if attrs.data:
            return change(statement, data=numbers.data(choices, attrs.data[0].dtype, len(attrs.data)))
        for key in ("order", "pads"):
            if items := getattr(attrs, key):
                return change(statement, **{key: tuple(choices.shuffled(items))})
        literals = [(at, x) for at, x in enumerate(statement.operands) if isinstance(x, Literal)]
        if not literals:
            return {}
        at, old = choices.pick(literals)
        return {statement.name: (with_operand(statement, at, self._number(old)),)}

    def _binary_ops(self, dtype: DType) -> list[str]:
        ops = ("add", "mul", "max", "xor", "div", "mod", "shl")
        return [
            op
            for op in ops
            if op in self._recipe.features and (op, dtype, dtype) in self._own.dialect.primitives
        ]

    def _replace_op(self, statement: Statement) -> Edit:
        if statement.attrs.op is not None:
            return change(statement, op=self._choices.pick(("add", "max", "mul")))
        node = self._own.node(statement.name)
        ops = self._binary_ops(node.dtype) if node and node.kind == "value" else []
        return (
            {statement.name: (statement._replace(op=self._choices.pick(ops)),)} if statement.op in ops else {}
        )

    def _some_value(self, statement: Statement) -> tuple[int, Node] | None:
        nodes = enumerate(map(self._own.node, statement.operands))
        values = [(at, node) for at, node in nodes if node is not None and node.kind == "value"]
        return self._choices.pick(values) if values else None

    def _earlier_like(self, statement: Statement, model: Node) -> Operand:
        earlier = self._own.program[: self._own.positions[statement.name]]
        nodes = ((each.name, self._own.node(each.name)) for each in earlier if not each.is_inline)
        fitting = [name for name, x in nodes if x and x.type == model.type and x.open <= model.open]
        return self._choices.pick(fitting[-8:] or [model.name])

    def _rewire(self, statement: Statement) -> Edit:
        if (found := self._some_value(statement)) is None:
            return {}
        return {statement.name: (with_operand(statement, found[0], self._earlier_like(statement, found[1])),)}

    def _insert_op(self, statement: Statement) -> Edit:
        if (found := self._some_value(statement)) is None or not (ops := self._binary_ops(found[1].dtype)):
            return {}
        (at, node), choices = found, self._choices
        other = self._earlier_like(statement, node)
        if not node.shape and choices.chance(0.75):
            other = self._number(numbers.any_literal(choices, node.dtype))
        inserted = Statement(
            self._own.fresh(statement.name, "in"), choices.pick(ops), (statement.operands[at], other)
        )
        return {statement.name: (inserted, with_operand(statement, at, inserted.name))}

    def _graft(self, statement: Statement) -> Edit:
        """An operand gives way to a value of the donor, which brings along all that it needs."""
        if (found := self._some_value(statement)) is None:
            return {}
        nodes = (
            (each.name, self._donor.node(each.name)) for each in self._donor.program if not each.is_inline
        )
        fitting = [name for name, x in nodes if x and x.type == found[1].type and not (x.open or x.params)]
        cone = self._donor.cone([self._choices.pick(fitting)]) if fitting else []
        if not 0 < len(cone) <= _LARGEST_GRAFT or any(each.attrs.url for each in cone):
            return {}
        prefix, graft = self._own.fresh(statement.name, "from"), []
        for each in cone:
            operands = tuple(f"{prefix}_{x}" if isinstance(x, str) else x for x in each.operands)
            attrs = each.attrs
            if each.op in ("buffer", "alloc") and attrs.slot is not None:
                attrs, self._free_slot = attrs._replace(slot=self._free_slot), self._free_slot + 1
            graft.append(Statement(f"{prefix}_{each.name}", each.op, operands, attrs))
        return {statement.name: (*graft, with_operand(statement, found[0], graft[-1].name))}


def _resized(choices: Choices, parent: Parent) -> Edit:
    """One size or trip count becomes another wherever it stands, and so do its multiples among the sizes."""
    bounds = [x.bits for s in parent.places if s.op == "range" for x in s.operands if isinstance(x, Literal)]
    sizes = [n for s in parent.places for n in (s.attrs.size, *(s.attrs.shape or ()))]
    options = [n for n in (*bounds, *bounds, *sizes) if n is not None and n > 1]
    if not options:
        return {}
    old, new = choices.pick(options), choices.pick(numbers.AROUND_WIDTHS)

    def scaled(size: int) -> int:
        return size // old * new if size % old == 0 else size + max(0, new - old) * (size > old)

    edit = {}
    for s in parent.places:
        size = s.attrs.size and scaled(s.attrs.size)
        data = s.attrs.data and tuple(itertools.islice(itertools.cycle(s.attrs.data), size))
        attrs = s.attrs._replace(
            size=size, data=data, shape=s.attrs.shape and tuple(map(scaled, s.attrs.shape))
        )
        operands = (
            s.operands
            if s.op in ("stack", "list")
            else tuple(i32(new) if x == i32(old) else x for x in s.operands)
        )
        edit[s.name] = (s._replace(operands=operands, attrs=attrs),)
    return edit


def _refused(program: Program, checker: Checker) -> Iterator[str]:
    for statement in program:
        try:
            checker.add(statement)
        except Invalid:
            yield statement.name


def mutant(choices: Choices, recipe: Recipe, parent: Parent, donor: Parent) -> Sample:
    """Changes that break a type or a proof are taken back, or traded for others, so most mutants are valid.

    Each assert expects the new value, or misses it as it missed the old one.
    """
    own, mutator = parent.snapshot, _Mutator(choices, recipe, parent, donor)
    others = filter(None, map(mutator.edit, choices.shuffled(parent.places)))
    resized = _resized(choices, parent) if choices.chance(_RESIZED_SHARE) else {}
    most = choices.between(1, 2 + len(parent.places) // _STATEMENTS_A_CHANGE)
    edits = [resized] if resized else [*itertools.islice(others, most)]
    program: Program = own.program
    is_unproved = parent.command == "run" and choices.chance(_UNPROVED_SHARE)
    dialect = own.dialect.without(*own.dialect.node_rules) if is_unproved else own.dialect
    with suppress(Refused):
        for _ in range(_TRIES):
            program = apply(own, {name: new for edit in edits for name, new in edit.items()})
            refused = set(_refused(program, Checker(dialect, own.standing.folder)))
            harmless = [edit for edit in edits if refused.isdisjoint(edit)]
            if not refused:
                break
            edits = harmless if 0 < len(harmless) < len(edits) else edits[: len(edits) // 2]
            edits = edits or [*itertools.islice(others, 1)]
        if parent.command == "run":
            program = parent.expectations.restore(Snapshot(program, own.standing))
    source = Source(own.dialect.format(program).encode(), parent.source.files).without_unnamed_files()
    return Sample(source, "simplify" if parent.command == "simplify" else "mutant")
