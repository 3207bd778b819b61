"""One program under one command, with what several rows want to know about it, and the form of a row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from oracle.commands import Command
from oracle.dialect import Dialect
from oracle.disputes.contested import Contested, contested_loads
from oracle.flatten import Flat, final_versions, flatten
from oracle.graph import Graph, Node, walk
from oracle.verdict import Judgement

if TYPE_CHECKING:
    from oracle.disputes.probing import Probe

IsUnsafe = Callable[[Graph, Node], bool]
# These are counted once the text is read, and before any other rule.
SIZE_BUDGETS = ("too-many-nodes", "too-many-edges")


@dataclass
class Case:
    data: bytes
    judgement: Judgement
    dialect: Dialect
    command: Command
    folder: Path | None = None
    is_unsafe: IsUnsafe | None = None

    @cached_property
    def faults(self) -> bool:
        """Whether the answer is an error met while the asserts ran."""
        if self.command != "run" or self.judgement.verdict != "invalid" or self.judgement.graph is None:
            return False
        return not self.dialect.has_test_files or self.judgement.rule == "value-never-computed"

    @property
    def is_refused_unrun(self) -> bool:
        if self.judgement.graph is None:
            return True
        if self.command != "run" or self.faults:
            return False
        # The cost is counted last, so a file that is over that budget has passed every rule.
        return self.judgement.rule not in (None, "too-costly")

    def lacks_out(self, graph: Graph) -> bool:
        """Whether every reading refuses the program, as there is nothing to simplify."""
        return self.command == "simplify" and "out" not in graph.names

    @property
    def graph(self) -> Graph:
        assert self.judgement.graph is not None
        return self.judgement.graph

    @cached_property
    def by_op(self) -> dict[str, list[Node]]:
        nodes: dict[str, list[Node]] = {}
        for node in self.graph.nodes:
            nodes.setdefault(node.op, []).append(node)
        return nodes

    @property
    def stores(self) -> list[Node]:
        """With the mmas, which every rule about stores takes for stores."""
        return self.nodes("store") + self.nodes("mma")

    def nodes(self, op: str) -> list[Node]:
        return self.by_op.get(op, [])

    @cached_property
    def ops(self) -> set[str]:
        """Both as written and as expanded."""
        return {statement.op for statement in self.graph.program} | self.by_op.keys()

    @cached_property
    def runs(self) -> list[list[Node]]:
        """The roots of each run on fresh memory that the answer rests on."""
        if self.command != "run":
            return [final_versions(self.graph)] if self.command == "render" else []
        runs = []
        for name, node in self.graph.asserts:
            if node.has_memory:
                runs.append([node])
            if name == self.judgement.failed:
                break
        return runs

    @cached_property
    def cone(self) -> set[Node]:
        """Of all `runs`, with the calls still in place."""
        return set(walk(root for roots in self.runs for root in roots))

    @cached_property
    def flat(self) -> Flat:
        return flatten(self.graph)

    @cached_property
    def contested(self) -> list[Contested]:
        overwritten = {store.version for end in self.nodes("end") for store in end.stores}
        if not self.runs or not any(load.version in overwritten for load in self.nodes("load")):
            return []
        return contested_loads(self.flat, (root for roots in self.runs for root in roots))

    @cached_property
    def idle_fault(self) -> "Probe | None":
        """Where the fault went, if the answer is a fault on which no asserted value depends."""
        if not self.faults or self.judgement.rule in ("ordering-cycle", "value-never-computed"):
            return None
        # NumPy takes longer to load than most programs take to check.
        from oracle.disputes.probing import probe_first_fault

        probe = probe_first_fault(self.graph)
        return None if probe is None or probe.matters else probe


class Excuse(NamedTuple):
    """How a row could accept a program that the reference refuses under one of `rules`."""

    rules: tuple[str, ...]
    relax: Callable[[Dialect], Dialect]
    # Given the graph that the relaxed rules accept: whether the text demands a refusal after all.
    is_firm: Callable[[Case, Graph], bool] | None = None


class Row(NamedTuple):
    """One disputed point: what people are told of it, and how to tell that a program rests on it."""

    id: str  # Records store it, so it never changes.
    name: str
    sentence: str
    test: Callable[[Case], bool] | None = None  # For a program that passes the static rules.
    op: str = ""  # The test is skipped unless the program has this op.
    excuse: Excuse | None = None  # For a program that does not.
    is_about_text: bool = False  # The test also holds for a file that is over budget, and so has no graph.
    is_still_run: bool = False  # Any answer is right, but a crash or a hang is not.


def refuses(test: Callable[[Case], bool]) -> Callable[[Case], bool]:
    """For a row whose other side refuses the program, which reads the same as a fault."""
    return lambda case: not case.faults and test(case)
