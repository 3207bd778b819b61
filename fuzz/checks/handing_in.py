"""Generated tests that the course takes: clear of its reference's defects, and of its C compiler's."""

import itertools
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace

from fuzz.checks.case import Case
from fuzz.checks.commands import COMMANDS, RENDER, RUN, SIMPLIFY
from fuzz.checks.fairness import Demands
from fuzz.checks.generated import GeneratedTest, generated_tests
from fuzz.checks.harness import Harness, Target
from fuzz.checks.judges import OracleJudge
from fuzz.checks.outcome import Passed
from fuzz.checks.packs import graph_of
from fuzz.errors import SetupError
from fuzz.generate.samples import Recipe
from fuzz.native import find_toolchain
from fuzz.source import Source
from oracle.dialect import Dialect
from oracle.graph import Graph
from oracle.ops import SHAPE_OPS
from oracle.program import Statement, reached_by
from shrinker import triggers

# So many are drawn at a time, and share one start of the C compiler.
_BATCH = 20


def tests_to_hand_in(
    recipe: Recipe, seed: int, commands: tuple[str, ...], *, stress: bool = False, is_dense: bool = False
) -> Generator[GeneratedTest, None, None]:
    """Endless. Without a C compiler, no test can be left out for what its optimiser does."""
    target = Target(recipe.dialect_name, recipe.week, Demands(commands, includes_disputed=recipe.disputed))
    with suppress(SetupError):
        target = replace(target, toolchain=find_toolchain() if RENDER.name in commands else None)
    with (
        Harness(target) as harness,
        closing(generated_tests(recipe, seed, commands, stress=stress, is_dense=is_dense)) as drawn,
    ):
        while True:
            tests = [_with_scalar_out(harness, test) for test in itertools.islice(drawn, _BATCH)]
            yield from itertools.compress(tests, are_fit(harness, tests))


def are_fit(harness: Harness, tests: Sequence[GeneratedTest]) -> list[bool]:
    """A `render` test must pass with our own C, built as the grader builds it."""
    cases = [harness.case(test.source, harness.command_judge or OracleJudge()) for test in tests]
    fit = {
        case: test.command
        for case, test in zip(cases, tests, strict=True)
        if suits_course(harness, case, test.command)
    }
    kernels = [case for case in fit if fit[case] == RENDER.name and harness.target.toolchain]
    outcomes = RENDER.outcomes(harness, kernels, harness.target.repeating(checks=("render",)))
    unfit = {case for case, outcome in zip(kernels, outcomes, strict=True) if not isinstance(outcome, Passed)}
    return [case in fit and case not in unfit for case in cases]


def suits_course(harness: Harness, case: Case, command: str) -> bool:
    """Whether the grader can read the test, and the reference is not known to fail it."""
    data, graph = case.source.data, case.graph
    if data.decode(errors="ignore").encode() != data or COMMANDS[command].why_not(harness.target, case):
        return False
    if graph is None or command == RUN.name:
        return True
    if any(node.op == "param" and node.shape for node in graph.nodes):
        return False
    if command == SIMPLIFY.name:
        return not (case.dialect.has_list_operands and _prints_lists(graph))
    # The reference's C may read a vector load again, after its version has been overwritten.
    loaded = {node.version for node in graph.nodes if node.op == "load" and node.shape}
    if any(node.op == "store" and node.open and node.version in loaded for node in graph.nodes):
        return False
    return not loaded or "load-used-after-overwrite" not in triggers(data, case.dialect)


def _prints_lists(graph: Graph) -> bool:
    """The bracket reference's `simplify` crashes on a `%out` that is a stack, and drops a shape op's list."""
    out = graph.names.get("out")
    return out is None or bool(out.shape) or any(node.op in (*SHAPE_OPS, "shrink") for node in graph.nodes)


def _with_scalar_out(harness: Harness, test: GeneratedTest) -> GeneratedTest:
    """Most programs for `simplify` stack several results. In the bracket dialect only the largest is kept."""
    if test.command != SIMPLIFY.name or not harness.dialect.has_list_operands:
        return test
    graph = graph_of(harness.case(test.source))
    scalars = [s.name for s in graph.program if s.name in _stacked(graph) and not graph.names[s.name].shape]
    if not scalars:
        return test
    *body, root = max((reached_by([name], graph.program) for name in scalars), key=len)
    program: tuple[Statement, ...] = (*body, root._replace(name="out"))
    source = SIMPLIFY.with_header(Source(graph.dialect.format(program).encode()))
    return test._replace(source=source, judgement=harness.case(source).judgement)


def _stacked(graph: Graph) -> list[str]:
    return next((s.references for s in graph.program if s.name == "out" and s.op in ("stack", "list")), [])


def with_claim(test: GeneratedTest, dialect: Dialect) -> Source:
    """Where a test's name does not give its verdict, the course demands a comment that does."""
    if test.command != RUN.name or dialect.has_test_files:
        return test.source
    text = test.source.data.decode("utf-8-sig")
    return test.source._replace(data=f"# expect: {test.judgement.verdict}\n{text}".encode())
