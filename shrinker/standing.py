"""The oracle's opinion of the source, which every candidate must share."""

from pathlib import Path
from typing import NamedTuple

from oracle import limits
from oracle.check import Checker, read
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.features import features_in, features_of, features_up_to, week_of
from oracle.flatten import flatten
from oracle.graph import Graph
from oracle.interpreter.run import run_outputs
from oracle.program import Operand
from oracle.rules import RULES
from oracle.verdict import judge
from shrinker.size import parse
from shrinker.values import MEANINGLESS

RESULT = "out"
# An edit can turn a short loop into a very long one, which is not worth waiting for.
QUICK_STEPS = 20_000


class Opinion(NamedTuple):
    verdict: str
    rule: str | None = None
    is_well_formed: bool = True


_NO_OPINION = Opinion("refused")


class Standing:
    def __init__(self, source: bytes, dialect: Dialect, command: str | None, folder: Path | None) -> None:
        self.dialect = dialect
        self.command = command
        self.folder = folder
        self.step_limit = QUICK_STEPS
        self.opinion, graph = self._examine(source, dialect)
        if self.opinion == _NO_OPINION:
            self.step_limit = limits.STEPS.most
            self.opinion, graph = self._examine(source, dialect)
        elif self.opinion.verdict == "overbudget":
            # No value decides such a verdict.
            self.step_limit = 0
        used = self._features(source, graph)
        self.features = used | features_up_to(dialect, week_of(used, dialect))
        rule = self.opinion.rule
        is_liftable = rule in dialect.node_rules or rule in dialect.graph_rules
        self.lifted = dialect.without(rule) if rule and is_liftable else dialect
        self._has_one_fault = is_liftable and not self._has_second_fault(source)
        self._mistyped_op = self._first_refused(source) if rule and RULES[rule].stage == "types" else None
        self._is_whole_test = self.needs_one_assert and rule is not None and self._feeds_one_assert(source)
        self._binds_params = command in ("run", "render") and not self._has_loose_param(source, graph)

    @property
    def is_broken(self) -> bool:
        return self.command is not None and self.opinion.rule is not None

    @property
    def needs_one_assert(self) -> bool:
        return self.command == "run" and self.dialect.has_test_files

    def is_shared_by(self, candidate: bytes) -> bool:
        if self.command is None:
            return True
        if self.opinion.verdict == "overbudget" and self._is_within_budget(candidate):
            return False
        opinion, graph = self._examine(candidate, self.dialect)
        if opinion != self.opinion or not self._features(candidate, graph) <= self.features:
            return False
        if self._binds_params and self._has_loose_param(candidate, graph):
            return False
        # Any op can break a rule of types, and a compiler checks each of them in another place.
        if self._mistyped_op is not None and self._first_refused(candidate) != self._mistyped_op:
            return False
        # A second fault would let a compiler that misses the first reject the program all the same.
        if self._has_one_fault and self._has_second_fault(candidate):
            return False
        return not self._is_whole_test or self._feeds_one_assert(candidate)

    def _examine(self, source: bytes, dialect: Dialect) -> tuple[Opinion, Graph | None]:
        try:
            if self.command in ("run", None):
                judgement = judge(source, dialect, self.folder, self.step_limit)
                return Opinion(judgement.verdict, judgement.rule, judgement.well_formed), judgement.graph
            graph = read(source, dialect, self.folder)
            if self.command == "simplify":
                return Opinion("pass" if RESULT in graph.names else "no result"), graph
            return self._rendered(graph), graph
        except Invalid as error:
            return Opinion("invalid", error.diagnostic.rule, False), None
        except limits.Refused:
            return _NO_OPINION, None
        except MEANINGLESS:
            # With a rule lifted, the oracle can meet a program that has no meaning.
            if dialect is self.dialect:
                raise
            return Opinion("invalid", "meaningless"), None

    def _has_second_fault(self, source: bytes) -> bool:
        return self._examine(source, self.lifted)[0].rule in self.dialect.rules

    def _is_within_budget(self, source: bytes) -> bool:
        """Tells without running the program, which takes seconds just inside the budget."""
        try:
            self.dialect.admit_test(source)
            self.dialect.finish_test(self.dialect.decode(source), read(source, self.dialect, self.folder))
        except (Invalid, limits.Refused):
            return False
        return True

    def _rendered(self, graph: Graph) -> Opinion:
        outputs = run_outputs(flatten(graph), step_limit=self.step_limit)
        if outputs.faults:
            return Opinion("fault", outputs.faults[0].rule)
        return Opinion("pass") if outputs.usable[0] else _NO_OPINION

    def _features(self, source: bytes, graph: Graph | None) -> frozenset[str]:
        try:
            return features_in(source, self.dialect) if graph is None else features_of(graph)
        except limits.Refused:
            return frozenset()

    def _first_refused(self, source: bytes) -> str | None:
        checker = Checker(self.dialect, self.folder)
        for statement in parse(source, self.dialect) or ():
            try:
                checker.add(statement)
            except (Invalid, limits.Refused):
                return statement.op
        return None

    def _has_loose_param(self, source: bytes, graph: Graph | None) -> bool:
        """Whether a param is outside every call. That can be valid, but no real test has one."""
        program = graph.program if graph else parse(source, self.dialect) or ()
        loose: set[Operand] = set()
        for s in program:
            if s.op == "param" or loose.intersection(s.operands[1:] if s.op == "call" else s.operands):
                loose.add(s.name)
        return bool(loose.difference(*(s.references for s in program)))

    def _feeds_one_assert(self, source: bytes) -> bool:
        program = parse(source, self.dialect)
        if not program or [s.name for s in program if s.op == "assert"] != [program[-1].name]:
            return False
        used = {name for statement in program for name in statement.references}
        # Lists and literals may be in use as attributes, which leave no reference.
        return all(s.name in used or s.op in ("list", "const") for s in program[:-1])
