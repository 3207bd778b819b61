"""Gathers what the traces of a Python compiler can tell about a failure, for ranking.py to weigh."""

import re

from corpus import code_in
from corpus.explanation import Explanation, Place
from fuzz.checks.commands import RUN
from fuzz.compilers.compiler import ProcessCompiler
from fuzz.findings.explain import strangers
from fuzz.findings.explain.lab import Lab
from fuzz.findings.explain.python_source import PythonSource
from fuzz.findings.explain.ranking import ranked
from fuzz.findings.explain.suspects import may_show, places
from fuzz.findings.explain.traced import Evidence, Run
from fuzz.source import TRIVIAL, TRIVIAL_FAILING
from shrinker.size import parse

# Whatever runs for these too, such as the printing of each verdict, is no part of one bug.
_UNRELATED = [TRIVIAL.data, TRIVIAL_FAILING.data, b"?\n"]
_ILL_TYPED = b"\n%ill_typed = add 1 true\n"
_MOST_HELPER_LINES = 12


def from_traces(lab: Lab, known: Explanation, op: str) -> tuple[Place, ...]:
    compiler, evidence = lab.cold.target.compiler, gather(lab, known, op)
    assert isinstance(compiler, ProcessCompiler)
    files = {jump.file for jump in evidence.failing[0].jumps}
    sources = {file: PythonSource(file) for file in sorted(files) if may_show(compiler, file)}
    return places(compiler, ranked(evidence, sources))


def gather(lab: Lab, known: Explanation, op: str) -> Evidence:
    failure, original, data = lab.finding.failure, lab.original, lab.finding.source.data
    trivial = _UNRELATED if lab.command is RUN else [lab.command.trivial(lab.dialect).data, b"?\n"]
    roles = dict.fromkeys((id(each) for each in lab.run(trivial)), "trivial")
    # A program that gets past a missing check may go on to crash. With a wrong value it never meets it.
    is_missed = (failure.wrongly == "accepted" or failure.kind == "crash") and not known.computed
    diagnostic = original.case.judgement.diagnostic if is_missed and lab.rule_broken(original.case) else None
    if diagnostic is not None:
        texts = [
            *strangers.breaking(lab, diagnostic.rule),
            *strangers.breaking_siblings(lab, diagnostic.rule),
        ]
        roles |= dict.fromkeys(map(id, lab.run(texts)), "stranger")
    if (
        failure.wrongly is None or (failure.wrongly == "accepted" and known.computed)
    ) and original.case.graph is not None:
        # The compiler reads and checks all of this, and neither computes nor translates any of it.
        roles[id(lab.run([data + _ILL_TYPED * (lab.command is RUN)], RUN)[0])] = "front"
    traced = [(each, each.trace) for each in lab.done.values() if each.trace]
    assert original.trace is not None
    return Evidence(
        [
            original.trace,
            *(
                t
                for each, t in traced
                if each is not original
                and id(each) not in roles
                and (lab.fails_alike(each) or each in lab.tied)
            ),
        ],
        [
            Run(t, lab.rule_broken(each.case, each.command), roles.get(id(each), "neighbour"))
            for each, t in traced
            if each.passes
        ],
        stops_early=failure.wrongly == "refused" or failure.kind == "crash",
        has_crashed=failure.kind == "crash",
        missed_rule=diagnostic.rule if diagnostic else None,
        words=f"{diagnostic.rule} {diagnostic.sentence} {diagnostic.facts}" if diagnostic else "",
        cause=known.cause,
        op=op,
        ops=lab.finding.triggers
        if lab.finding.judged_as
        else frozenset(s.op for s in parse(data, lab.dialect) or ()),
        c_text=_with_helpers(known.c_line, code_in(failure.evidence)[1]),
    )


def _with_helpers(place: Place | None, code: bytes) -> list[str]:
    if place is None:
        return []
    lines, found = code.decode(errors="replace").split("\n"), [place.text]
    for name in re.findall(r"(\w+)\(", place.text):
        starts = (at for at, line in enumerate(lines) if re.match(rf"[#\w][\w\s*]*\b{name}\(", line))
        if (start := next(starts, place.line)) < place.line - 1:
            depth = 0
            for line in lines[start : start + _MOST_HELPER_LINES]:
                found.append(line.strip())
                if (depth := depth + line.count("{") - line.count("}")) <= 0:
                    break
    return found
