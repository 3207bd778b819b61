"""The evidence on which two findings are taken for one bug. See `fuzz.findings.grouping`."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import PurePath

from corpus.explanation import Explanation
from fuzz.checks.answers import broken_at, kin_of
from fuzz.checks.commands import RUN, SIMPLIFY
from fuzz.checks.failure import refusal_in
from fuzz.findings.explain import asking, recovery, strangers
from fuzz.findings.explain.asking import Shown
from fuzz.findings.explain.lab import Experiment, Lab
from fuzz.findings.explain.values import Culprit
from fuzz.findings.grouping import AMONG_OTHERS, IN_THE_C, REFUSAL_AT, UNCHECKED, is_conclusive
from fuzz.findings.triggers import KINDS_OF_OPERAND, conditions_of
from oracle.graph import Node, walk
from oracle.interpreter.arrays import to_literals
from oracle.placement import homes_of, sunk_loads
from oracle.rules import RULES
from shrinker.snapshot import Snapshot

_REFUSED_OTHERWISE = (b"?\n", b"%out = add 1 true\n")


def of(lab: Lab, known: Explanation, culprit: Culprit | None, found: tuple[str, ...]) -> tuple[str, ...]:
    """`found` has those of a cause that is no one op's value, such as a spelling or an interval."""
    finding, failure = lab.finding, lab.finding.failure
    # However the failure ends, it goes with the other findings of the wrong value that it starts from.
    is_traced_back = culprit and (culprit.computed or culprit.is_misordered)
    of_value = _of_culprit(lab, known, culprit) if culprit and is_traced_back else ()
    if failure.kind == "crash" and failure.cause:
        return (failure.cause, *(found or filter(None, [_missed_check(lab)])), *of_value)
    if found:
        return (*found, *of_value) if culprit and culprit.node.literal and known.cause == "merge" else found
    if failure.wrongly == "accepted":
        return of_value or (_of_acceptance(lab),)
    if failure.wrongly == "refused":
        return of_value or (_of_refusal(lab, culprit),)
    if is_conclusive(finding):
        of_op = _of_culprit(lab, known, culprit) if culprit else ()
        return (failure.cause, *(of_value or [each for each in of_op if each.endswith(IN_THE_C)]))
    if culprit is None:
        return (f"{failure.signature} {failure.cause}{AMONG_OTHERS}",)
    return of_value or _of_culprit(lab, known, culprit)


def of_late_load(command: str, rule: str, is_in_loops: bool = False) -> str:
    return f"{command} load order{' in loops' * is_in_loops}: {rule}"


def of_constants(lab: Lab, snapshot: Snapshot) -> Iterator[str]:
    """Of each op on literals that the shrink had to keep, if `run` gets it wrong.

    A folded constant and its interval mostly come from the evaluator, whatever then becomes of them.
    """
    for node in snapshot.graph.nodes if lab.finding.is_minimal else ():
        is_constant = node.primitive and node.name and all(arg.literal for arg in node.args)
        for values in snapshot.values(node.name)[:1] if is_constant else ():
            shown, value = Shown(snapshot.program, node.name, node.type), to_literals(values)[0]
            (trial,) = lab.run([lab.text(asking.asserting([(shown, value)], lab.dialect))], RUN)
            if trial.failure and trial.failure.detail == "pass->assert_fail":
                kind = _telling(conditions_of(trial.case.source, lab.dialect), str(node.primitive))
                yield f"run {node.primitive} {kind}".strip()
                yield from _past_its_dtype(f"run {node.primitive}", recovery.value_of(lab, shown, value))


def _past_its_dtype(subject: str, actual: str) -> list[str]:
    """A result that is not wrapped or rounded is one slip, on whatever operands."""
    return [f"{subject} past its dtype"] * actual.startswith(recovery.NO_LITERAL)


def _of_refusal(lab: Lab, culprit: Culprit | None) -> str:
    """By the line that refuses. Untraced, by the reason given, and by the op too if that is a general one."""
    failure, trace = lab.finding.failure, lab.original.trace
    if trace and trace.raised_at:
        where = " ".join(f"{PurePath(file).name}:{line}" for file, line in trace.raised_at[:2])
        return f"{REFUSAL_AT}{where}: {failure.refusal}"
    reason = _reason(failure.refusal)
    others = (_reason(refusal_in(lab.stderr(text))) for text in _REFUSED_OTHERWISE)
    is_general = not reason or reason in others
    return f"{REFUSAL_AT}{kin_of(_op_of(culprit)) * is_general}: {reason}"


def _reason(refusal: str) -> str:
    """Each command may put its own words in front."""
    return refusal.rpartition(":")[2].strip()


def _op_of(culprit: Culprit | None) -> str:
    return "" if culprit is None else culprit.computed.op if culprit.computed else culprit.node.op


def _of_culprit(lab: Lab, known: Explanation, culprit: Culprit) -> tuple[str, ...]:
    op, ending = _op_of(culprit), "" if culprit.computed else lab.finding.failure.cause
    what = culprit.node.primitive if op == culprit.node.op and culprit.node.primitive else op
    # A reduce has the primitive that it folds with, but is other code than that op.
    command = "run" if culprit.is_shared else lab.command.name
    subject = f"{command} {'reduce of ' * (op == 'reduce')}{what}"
    if culprit.is_misordered:
        # A program that needs a whole vector to be loaded shows how that is held, wherever it is used.
        is_in_loops = not culprit.node.shape and _feeds_a_deeper_loop(lab, culprit.node)
        return (of_late_load(command, known.rule, is_in_loops),)
    if culprit.node.literal is not None:
        return (f"{subject} {'zero' if culprit.node.literal.value == 0 else culprit.node.dtype}",)
    in_the_c = [subject + IN_THE_C] * lab.command.builds_kernels
    if culprit.alone is not None:
        met = conditions_of(culprit.alone.case.source, lab.dialect)
        kind = ending or _telling(met, what)
        via_div = [f"{subject.replace('mod', 'div')} {kind}".strip()] * _follows_its_div(lab, culprit.alone)
        unwrapped = _past_its_dtype(subject, culprit.computed.actual if culprit.computed else "")
        return (f"{subject} {kind}".strip(), *via_div, *unwrapped, *in_the_c)
    return (f"{subject} {known.cause or ending}{AMONG_OTHERS}", *in_the_c, *_rewritten_ops(lab, culprit))


def _follows_its_div(lab: Lab, alone: Experiment) -> bool:
    """Whether a wrong `a mod b` is still `a - b * (a div b)` to the compiler, whose div is then wrong too."""
    mods = [node for node in (alone.case.graph.nodes if alone.case.graph else ()) if node.op == "mod"]
    if alone.command is not RUN or not mods or not all(arg.literal for arg in mods[0].args):
        return False
    a, b = (arg.literal for arg in mods[0].args)
    text = f"%q = div {a} {b}\n%p = mul %q {b}\n%r = mod {a} {b}\n%s = add %p %r\n%t = assert %s {a}\n"
    return lab.run([text.encode()])[0].passes


def _feeds_a_deeper_loop(lab: Lab, load: Node) -> bool:
    """A compiler may then have put it in the wrong loop, which is other code than the order within one."""
    graph = lab.original.case.graph
    assert graph is not None
    homes = homes_of(graph)
    stores = (node for node in graph.nodes if node.op == "store" and load in walk(node.inputs))
    return load in sunk_loads(graph) or any(len(homes[store]) > len(homes[load]) for store in stores)


def _rewritten_ops(lab: Lab, culprit: Culprit) -> list[str]:
    """One rewrite mostly serves a pattern of ops in all dtypes."""
    ops = [node.op for node in walk([culprit.node]) if node.inputs]
    is_a_pattern = lab.command is SIMPLIFY and lab.finding.is_minimal and len(ops) > 1
    return [f"simplify rewrites {' '.join(ops)}"] * is_a_pattern


def _missed_check(lab: Lab) -> str:
    """A program that gets past a missing check may crash later, or be accepted. A lexer can do both apart."""
    case = lab.original.case
    diagnostic = case.judgement.diagnostic if lab.rule_broken(case) else None
    is_missed = diagnostic and RULES[diagnostic.rule].stage != "text"
    return broken_at(case, diagnostic) if diagnostic and is_missed else ""


def _telling(conditions: frozenset[str], primitive: str) -> str:
    """The rarest kind of operand that the op needs to go wrong."""
    return next((kind for kind in KINDS_OF_OPERAND if f"{primitive}:{kind}" in conditions), "")


def _of_acceptance(lab: Lab) -> str:
    finding, diagnostic = lab.finding, lab.original.case.judgement.diagnostic
    if lab.command is not RUN and lab.original.case.graph is None and diagnostic:
        # Where a test has rules of its own, `run` may refuse this program for no more than having no assert.
        is_a_test = not lab.dialect.has_test_files
        texts = [finding.source.data] if is_a_test else [*strangers.breaking(lab, diagnostic.rule)]
        if any(
            lab.fails_alike(own) and run.passes
            for own, run in zip(lab.run(texts), lab.run(texts, RUN), strict=True)
        ):
            return lab.command.name + UNCHECKED
    if diagnostic is not None and RULES[diagnostic.rule].stage == "text":
        line = "".join(finding.source.text.split("\n")[diagnostic.line - 1 : diagnostic.line])
        # One stray character breaks a different rule in each part of a statement.
        if stray := re.search(r"[^\t -~]", line.partition("#")[0].rstrip("\r")):
            return f"accepts stray {'blanks' if stray[0].isspace() else unicodedata.category(stray[0])[0]}"
    return finding.failure.cause or finding.id
