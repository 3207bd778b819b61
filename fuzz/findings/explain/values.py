"""Finds the first statement that the compiler gets wrong, by asking it for each value in turn."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from corpus.explanation import Computed
from fuzz.checks.commands import RENDER, RUN
from fuzz.checks.failure import KINDS
from fuzz.findings.explain import asking, recovery
from fuzz.findings.explain.asking import Shown
from fuzz.findings.explain.lab import Experiment, Lab
from fuzz.findings.explain.neighbours import with_other_ops
from oracle.check import check
from oracle.diagnostics import Invalid
from oracle.graph import Graph, Home, Node, slot_of, users_of, walk
from oracle.interpreter.arrays import Array, to_literals
from oracle.interpreter.run import Evaluator
from oracle.limits import Refused
from oracle.literals import Literal, f32
from oracle.placement import homes_of
from oracle.program import Operand, Program, Statement, reached_by
from shrinker import spell
from shrinker.asserts import Expectations
from shrinker.edit import apply, with_operand
from shrinker.snapshot import Snapshot

_MOST_ELEMENTS = 24
_WRONG_VALUES = ("wrong-output", "wrong-simplify", "uninitialised-memory")
_ANSWERS = ("pass->assert_fail", "assert_fail->pass", "assert_fail->assert_fail")
# Each passes an operand's elements on as they are.
_COPYING = ("index", "stack", "store", "end", "reshape", "permute", "expand", "shrink")


class _Probe(NamedTuple):
    """One test that asks for a value. A verdict tells of one scalar, so for `run` there is one for each."""

    text: bytes
    scalar: Shown | None = None
    position: int = 0
    expected: Literal | None = None


class _Question(NamedTuple):
    """The value of a node as it is in these loops, by itself or beside the rest of the program."""

    node: Node
    loops: Home
    in_context: bool


class Culprit(NamedTuple):
    """The first node that was shown to go wrong."""

    node: Node
    computed: Computed | None  # None if the compiler gave no value, but crashed or refused.
    alone: Experiment | None = None  # Its op on plain operands, if that goes wrong too.
    is_right_alone: bool = False
    is_misordered: bool = False  # It is a load that is right if nothing overwrites what it reads.
    is_misread: bool = False  # It is a literal that is wrong with no other beside it.
    is_shared: bool = False  # `run` gets the same value or cell wrong too.


class ValueSearch:
    """The questions about one valid program. Each is checked by the oracle like any other test."""

    def __init__(self, lab: Lab, graph: Graph, snapshot: Snapshot) -> None:
        self._lab, self._graph, self._snapshot = lab, graph, snapshot
        failure = lab.finding.failure
        self._is_about_a_value = failure.kind in _WRONG_VALUES or failure.detail in _ANSWERS
        subjects = [side for _, node in graph.asserts for side in node.args if side.name]
        self._context = tuple(node for node in subjects if node.inputs)[:3] if lab.command is RUN else ()

    def first_wrong(self) -> Culprit | None:
        questions = {question: self._probes(question) for question in self._questions()}
        self._lab.prepare(probe.text for probes in questions.values() for probe in probes[:4])
        for question, probes in questions.items():
            wrong = self._wrong_among(probes)
            if wrong and self._is_asked_soundly(question, wrong[0]):
                return self._culprit(question, *wrong)
        return self._wrong_buffer() or self._wrong_assert()

    def _questions(self) -> Iterator[_Question]:
        graph, command = self._graph, self._lab.command
        homes, users = homes_of(graph), users_of(graph.nodes)
        for node in graph.nodes:
            is_named = bool(node.name) or (
                node.literal is not None and (command.builds_kernels or _is_zero(node))
            )
            if command.answer == "simplify":
                can_be_result = node.op != "param" and (bool(node.name) or _is_minus_zero(node))
                if can_be_result and node.kind == "value" and not (node.has_memory or node.open):
                    yield _Question(node, (), in_context=False)
                continue
            is_version = node.op in ("after", "alloc") and not node.open
            is_inner_view = (
                node.is_view and not node.open and (node.args[0].is_view or not node.args[1].literal)
            )
            is_value = node.kind == "value"
            if is_named and not node.params and (is_value or is_version or is_inner_view):
                counters = tuple(sorted(node.open, key=lambda counter: counter.id))
                yield _Question(node, counters, in_context=False)
                # A load may be wrong only in the loop that uses it.
                places = [node, *(users.get(node, []) if node.op == "load" else [])]
                for loops in dict.fromkeys(homes.get(place, counters) for place in places):
                    if self._is_about_a_value and node.open <= set(loops):
                        yield _Question(node, loops, in_context=True)

    def _probes(self, question: _Question, stand_in: spell.Statements = ()) -> list[_Probe]:
        """`stand_in` defines a value to ask for in the node's place."""
        node, program = question.node, self._snapshot.program
        subject = _operand(node)
        if self._lab.command.answer == "simplify" and not node.name:
            named = Statement(asking.fresh(program, "literal"), "const", (subject,))
            program, subject = (*program, named), named.name
        elif stand_in:
            *added, last = stand_in
            subject, added = (last.operands[0], added) if last.op == "forward" else (last.name, [*stand_in])
            program = (*added, *program)
        elif node.is_view and not question.in_context:
            # Only cells that differ show where a view lies.
            numbers = np.arange(1, node.storage.size + 1) % (2 if node.dtype == "bool" else 1 << 20)
            steps = self._on_a_copy(node, numbers.astype(spell.filled(node, 0).dtype))
            program, subject = (*program, *steps), steps[-1].name
        shown = Shown(program, subject, node.type, self._context if question.in_context else None)
        noted = (
            asking.in_each_iteration(shown, question.loops, self._graph.names) if question.loops else shown
        )
        return [] if noted is None else self._tests(noted)

    def _on_a_copy(self, memory: Node, contents: Array) -> list[Statement]:
        """A new buffer with these contents, and the views of it that lead to `memory`'s place."""
        snapshot = self._snapshot
        if not memory.is_view:
            return [spell.as_buffer(snapshot, asking.fresh(snapshot.program, "copy"), contents, memory.name)]
        steps, view = self._on_a_copy(memory.args[0], contents), snapshot.statements[memory.name]
        return [
            *steps,
            with_operand(view, 0, steps[-1].name)._replace(name=snapshot.fresh(view.name, "copy")),
        ]

    def _tests(self, shown: Shown) -> list[_Probe]:
        lab = self._lab
        if lab.command is not RUN:
            is_kernel = lab.command.builds_kernels
            return [
                _Probe(lab.text(asking.storing(shown, lab.dialect) if is_kernel else asking.as_result(shown)))
            ]
        return self._verdict_tests(shown)

    def _verdict_tests(self, shown: Shown) -> list[_Probe]:
        lab, probes = self._lab, []
        for position, value in enumerate(self._right_elements(shown)[:_MOST_ELEMENTS]):
            scalar = asking.element(shown, position)
            claims = [(scalar, value)]
            if value.dtype == "f32" and value.value == 0:
                # An assert holds the two zeros equal, and their reciprocals apart.
                claims.append((asking.applied(scalar, "recip"), f32(np.copysign(np.inf, value.value))))
            texts = (lab.text(asking.asserting([claim], lab.dialect)) for claim in claims)
            probes += [_Probe(text, scalar, position, value) for text in texts]
        return probes

    def _right_elements(self, shown: Shown) -> Sequence[Literal]:
        loaded = asking.applied(shown, "load" if shown.type.kind == "memory" else "alias")
        with suppress(Invalid, Refused):
            graph = check(loaded.program, self._lab.dialect, self._lab.original.case.folder)
            return to_literals(Evaluator(graph).value(graph.names[str(loaded.subject)]))
        return ()

    def _wrong_among(self, probes: Sequence[_Probe]) -> tuple[_Probe, Experiment] | None:
        for at, probe in enumerate(probes):
            self._lab.prepare(each.text for each in probes[at:] if at == 4)
            (experiment,) = self._lab.run([probe.text])
            if self._is_wrong(experiment):
                return probe, experiment
        return None

    def _is_wrong(self, experiment: Experiment) -> bool:
        """A trap or a refusal may come of a wrong value on the way, if the shrink had to keep that."""
        if self._is_about_a_value:
            return _shows_a_wrong_value(experiment)
        is_needed = self._lab.finding.is_minimal and _shows_a_wrong_value(experiment)
        return is_needed or self._lab.fails_alike(experiment)

    def _stand_ins(self, node: Node, value: Array, name: str) -> list[spell.Statements]:
        """Plain ways to come by a value: as literals, and from a buffer that nothing writes."""
        snapshot = self._snapshot
        if node.kind == "memory":
            return [(spell.as_buffer(snapshot, name, value, snapshot.program[0].name),)]
        *parts, last = spell.as_load(snapshot, node.name or snapshot.program[0].name, value)
        loaded = (*parts, last._replace(name=name))
        ways = [spell.as_literals(snapshot, name, value), loaded]
        if _is_minus_zero(node):
            # The other ways write the very literal that is in doubt.
            ways.append((Statement(name, "mul", (f32(0.0), f32(-1.0))),))
        return ways[:1] if self._lab.command.answer == "simplify" else ways

    def _is_asked_soundly(self, question: _Question, wrong: _Probe) -> bool:
        """The control: the same question about a plain value is answered rightly."""
        node = question.node
        if self._lab.command.answer == "simplify" or node.op == "after":
            return True
        value = (self._snapshot.values(node.name) or [spell.filled(node, 1)])[-1]
        if node.literal is not None:
            value = spell.filled(node, node.literal.value)
        if node.is_view:
            question, value = question._replace(node=node.storage), spell.filled(node.storage, 1)
        for stand_in in self._stand_ins(question.node, value, asking.fresh(self._snapshot.program, "plain")):
            probes = self._probes(question, stand_in)
            probes = [each for each in probes if each.position == wrong.position] or probes[:1]
            controls = self._lab.run([each.text for each in probes])
            if controls and all(
                each.passes or (each.failure and not self._is_wrong(each)) for each in controls
            ):
                return True
        return False

    def _culprit(self, question: _Question, probe: _Probe, experiment: Experiment) -> Culprit:
        node = question.node
        # A version is what its store or its loop leaves.
        blamed = node.args[1] if node.op == "after" else node
        has_value = self._is_about_a_value or _shows_a_wrong_value(experiment)
        computed = self._computed(question, blamed, probe, experiment) if has_value else None
        trials = self._by_itself(node)
        alone = next((each for each in trials if self._is_wrong(each)), None)
        culprit = Culprit(blamed, computed, alone, not alone and any(map(self._lab.is_mended, trials)))
        if not alone and (computed or self._stops_while_running()):
            culprit = self._misordered_load(culprit, computed) or culprit
        is_own = computed is not None and (alone is not None or node.literal is not None)
        is_shared = (is_own and self._is_wrong_in_run(node)) or self._is_cell_wrong_in_run()
        is_shared |= culprit.is_misordered and not computed and self._fails_in_run(node)
        is_misread = node.literal is not None and not question.in_context
        return culprit._replace(is_shared=is_shared, is_misread=is_misread)

    def _stops_while_running(self) -> bool:
        """`run` tells of a fault as of any invalid program, but `render` makes the static checks alone."""
        lab, failure = self._lab, self._lab.finding.failure
        if lab.command is RUN and failure.wrongly == "refused":
            (trial,) = lab.run([lab.finding.source.data], RENDER)
            return trial.passes or (trial.failure is not None and trial.failure.wrongly is None)
        return KINDS[failure.kind].shows_in_a_build

    def _fails_in_run(self, node: Node) -> bool:
        probes = self._verdict_tests(Shown(self._snapshot.program, _operand(node), node.type))
        return any(each.failure for each in self._lab.run([probe.text for probe in probes[:1]], RUN))

    def _wrong_cell(self) -> tuple[Node, int] | None:
        """For a wrong output: the last version of its buffer, and its position there."""
        failure = self._lab.original.failure
        if failure is None or failure.place is None:
            return None
        slot, position = failure.place
        return self._final_versions()[slot], position

    def _final_versions(self) -> dict[int, Node]:
        versions = (node for node in self._graph.nodes if node.op in ("buffer", "after") and not node.open)
        return {slot_of(node.storage): node for node in versions if node.storage.op == "buffer"}

    def _is_wrong_in_run(self, node: Node) -> bool:
        """If so, the bug lies in what the two commands share, such as the evaluator that folds constants."""
        if self._lab.command is RUN or node.params or node.open:
            return False
        probes = self._verdict_tests(Shown(self._snapshot.program, _operand(node), node.type))
        return any(map(_shows_a_wrong_value, self._lab.run([probe.text for probe in probes], RUN)))

    def _is_cell_wrong_in_run(self) -> bool:
        """If so, the bug lies in what the two commands share, such as the graph or the schedule."""
        if (cell := self._wrong_cell()) is None:
            return False
        lab, (final, position) = self._lab, cell
        # The kernel computes its buffers in order of slot, which can be what brings the bug out.
        slot = slot_of(final.storage)
        earlier = tuple(last for at, last in sorted(self._final_versions().items())[::-1] if at < slot)
        asked = (Shown(self._snapshot.program, final.name, final.type, each) for each in ((), earlier[:3]))
        probes = [probe for shown in asked for probe in self._verdict_tests(shown)]
        trials = lab.run([probe.text for probe in probes if probe.position == position], RUN)
        return any(map(_shows_a_wrong_value, trials))

    def _computed(self, question: _Question, blamed: Node, probe: _Probe, wrong: Experiment) -> Computed:
        node, failure, position = question.node, wrong.failure, probe.position
        assert failure is not None
        if probe.scalar is not None and probe.expected is not None:
            expected, actual = str(probe.expected), recovery.value_of(self._lab, probe.scalar, probe.expected)
        else:
            position = failure.place[1] if failure.place else 0
            expected, actual = (text.partition(" (")[0] for text in (failure.expected, failure.actual))
        if failure.kind == "wrong-simplify":
            where = failure.summary.partition(":")[0] * failure.summary.startswith("with ")
        elif question.loops:
            counts = np.unravel_index(position, asking.trips_of(question.loops))
            where = "when " + " and ".join(
                f"{c.label} is {n}" for c, n in zip(question.loops, counts, strict=True)
            )
        else:
            where = f"element {position}" if node.shape else ""
            where += f" of {node.storage.label}" if node is not blamed else ""
        return Computed(_name_of(blamed), expected, actual, self._op_of(blamed), where)

    def _op_of(self, node: Node) -> str:
        written = self._snapshot.statements.get(node.name)
        return "const" if written is None or node.literal else written.op.replace("list", "stack")

    def _by_itself(self, node: Node) -> list[Experiment]:
        """The node's statement with plain operands, which have the values that its own have."""
        snapshot, statement = self._snapshot, self._snapshot.statements.get(node.name)
        if statement is None or node.kind != "value" or node.op in ("load", "range") or node.literal:
            return []
        kept = statement.operands[:1] if statement.op == "call" else ()
        operands = [
            self._graph.names[name] for name in dict.fromkeys(statement.references) if name not in kept
        ]
        if statement.op == "gradient" or any(each.params for each in operands):
            return []
        rounds = max((len(snapshot.values(each.name)) for each in operands), default=1)
        texts = []
        for sample, way in np.ndindex(rounds, 2):
            edit = {}
            for operand in operands:
                values = snapshot.values(operand.name) or [spell.filled(operand, 0)]
                ways = self._stand_ins(operand, values[min(sample, len(values) - 1)], operand.name)
                edit[operand.name] = ways[min(way, len(ways) - 1)]
            program = _replaced(snapshot.program, edit, statement)
            texts += [probe.text for probe in self._tests(Shown(program, node.name, node.type))[:8]]
        if self._lab.is_traced and texts:
            # A compiler may fold literals, so only these show which of its lines serve any op alike.
            others = ((*program[:-1], other) for other in with_other_ops(program[-1]))
            self._lab.run(
                [p.text for each in others for p in self._tests(Shown(each, node.name, node.type))[:1]]
            )
        return self._lab.run([*dict.fromkeys(texts)][:16])

    def _misordered_load(self, culprit: Culprit, computed: Computed | None) -> Culprit | None:
        """A load can be right when it is asked for, and yet be read again later, by the node that uses it."""
        node, snapshot = culprit.node, self._snapshot
        uses = [store.args[1] for store in node.stores] if node.kind == "effect" else node.inputs
        written = {each.storage for each in self._graph.nodes if each.writes}
        # A cell that a store seems to leave wrong may have been spoilt by any store before it.
        nearest = dict.fromkeys([*walk(uses)[::-1], *walk([node])[::-1] * (node.kind == "effect")])
        for load in [node] if node.op == "load" else [e for e in nearest if e.op == "load"][:4]:
            version = snapshot.values(load.version.name)
            if load.storage not in written or not version:
                continue
            steps = self._on_a_copy(load.args[0], version[-1])
            steps.append(with_operand(snapshot.statements[load.name], 0, steps[-1].name))
            (trial,) = self._lab.run(
                [self._lab.text(restored(snapshot, apply(snapshot, {load.name: tuple(steps)})))]
            )
            if self._lab.is_mended(trial) and (load is node or computed is None):
                return culprit._replace(node=load, is_misordered=True)
            if self._lab.is_mended(trial) and computed:
                own = to_literals((snapshot.values(load.name) or [spell.filled(load, 0)])[0])
                user = node if load in walk(uses) else users_of(self._graph.nodes)[load][0]
                is_copied = user is node and node.op in _COPYING and computed.expected in map(str, own)
                values = (
                    (computed.expected, computed.actual)
                    if is_copied
                    else (" ".join(map(str, own)), recovery.UNKNOWN)
                )
                as_used = Computed(load.name, *values, "load", f"by the time that {user.label} uses it")
                return Culprit(load, as_used, is_misordered=True)
        return None

    def _wrong_buffer(self) -> Culprit | None:
        """Each question has hidden the failure, so all that is known is what the kernel left in a buffer."""
        original, cell = self._lab.original, self._wrong_cell()
        if cell is None or cell[0].op != "after":
            return None
        return self._culprit(
            _Question(cell[0], (), in_context=True), _Probe(original.case.source.data), original
        )

    def _wrong_assert(self) -> Culprit | None:
        """Every value is right, so the comparison itself may be wrong."""
        snapshot, lab = self._snapshot, self._lab
        for name, node in self._graph.asserts[:4] if lab.command is RUN and self._is_about_a_value else ():
            sides = [side for side in dict.fromkeys(node.args) if side.name and snapshot.values(side.name)]
            edit = {s.name: spell.as_stacks(snapshot, s.name, snapshot.values(s.name)[-1]) for s in sides}
            program = _replaced(snapshot.program, edit, snapshot.statements[name])
            (trial,) = lab.run([lab.text(reached_by([name], program))])
            if trial.failure is not None and trial.failure.detail in _ANSWERS:
                words = ("true", "false") if trial.case.judgement.verdict == "pass" else ("false", "true")
                return Culprit(node, Computed(name, *words, "assert"), trial)
        return None


def _shows_a_wrong_value(probe: Experiment) -> bool:
    """Whether the value that was asked for is wrong, and not some other."""
    failure = probe.failure
    if failure is None:
        return False
    if failure.place is not None:
        return failure.place[0] == 0
    return failure.kind == "wrong-simplify" or failure.detail == "pass->assert_fail"


def _is_zero(node: Node) -> bool:
    """No other literal can be seen to be wrong by an assert, which has a literal on its other side too."""
    return node.dtype == "f32" and node.literal is not None and node.literal.value == 0


def _is_minus_zero(node: Node) -> bool:
    return node.literal == f32(-0.0)


def _operand(node: Node) -> Operand:
    return node.name or node.literal or ""


def _name_of(node: Node) -> str:
    return node.name or str(node.literal)


def _replaced(program: Program, edit: dict[str, spell.Statements], last: Statement) -> Program:
    """The program up to `last`, with other statements for some names."""
    literals = {name: new[-1].operands[0] for name, new in edit.items() if new[-1].op == "forward"}
    statements = [new for old in program[: program.index(last) + 1] for new in edit.get(old.name, (old,))]
    kept = (statement for statement in statements if statement.op != "forward")
    ready = [s._replace(operands=tuple(literals.get(each, each) for each in s.operands)) for s in kept]  # type: ignore[arg-type]
    return reached_by([last.name], ready)


def restored(snapshot: Snapshot, program: Program) -> Program:
    """An edited program whose asserts hold, or fail, as those of the snapshot do."""
    is_test = snapshot.standing.command == "run" and not snapshot.standing.is_broken
    return Expectations(snapshot).restore(Snapshot(program, snapshot.standing)) if is_test else program
