"""Which mutants a test catches under the grader. They run in this process, which saves starting them."""

import io
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from typing import NamedTuple

from fuzz.checks.commands import COMMANDS
from fuzz.checks.harness import Harness
from fuzz.checks.outcome import failures_in
from fuzz.compilers import builtin
from fuzz.compilers.compiler import Compiler, Program
from fuzz.compilers.replies import Reply, read_verdicts
from fuzz.mutants import MUTANTS, run
from fuzz.process import Finished, scratch_dir
from fuzz.source import Source
from oracle.dialect import Contract
from oracle.dialects import get_dialect
from oracle.verdict import Judgement


class Deviation(NamedTuple):
    """A mutant's answer that is not the built-in compiler's. It may be right all the same."""

    mutant: str
    source: Source
    command: str
    finished: Finished


def mutants_for(dialect_name: str, week: int, commands: Sequence[str]) -> list[str]:
    """Those that the grader could see on a small test."""
    keeps_budgets = get_dialect(dialect_name, week).has_budgets
    return [
        mutant.name
        for mutant in MUTANTS.values()
        if mutant.dialect == dialect_name and mutant.week <= week and set(mutant.commands) & set(commands)
        if (keeps_budgets if mutant.stage == "budget" else not mutant.large and not mutant.hidden)
    ]


def _captured(main: Callable[[Sequence[str]], int], arguments: Sequence[str]) -> Finished:
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            code = main(arguments)
        except Exception:
            traceback.print_exc()
            code = 1
    stdout, stderr = (stream.getvalue().encode(errors="backslashreplace") for stream in (out, err))
    return Finished(code, stdout, stderr, 0.0)


def deviations(harness: Harness, mutants: Sequence[str], source: Source, command: str) -> list[Deviation]:
    words = harness.dialect.contract.verdict_command if command == "run" else (command,)
    found = []
    with scratch_dir() as folder:
        arguments = [f"--dialect={harness.dialect.name}", f"--week={harness.target.week}", *words]
        arguments.append(str(source.write(folder)))
        sound = _captured(builtin.main, arguments)
        for name in mutants:
            answer = _captured(run.main, [name, *arguments]) if command in MUTANTS[name].commands else sound
            if answer != sound:
                found.append(Deviation(name, source, command, answer))
    return found


@dataclass(frozen=True)
class RecordedCompiler(Compiler):
    """Gives each case the answer that a mutant gave, so that one build serves many mutants."""

    answers: dict[Program, Finished]
    command = "the mutants"

    def verdicts(self, contract: Contract, programs: Sequence[Program], seconds: float) -> list[Reply]:
        return [read_verdicts(self.answers[program], contract)[0] for program in programs]

    def translate(self, command: str, program: Program, seconds: float) -> Finished:
        return self.answers[program]


def are_wrong(harness: Harness, found: Sequence[Deviation]) -> list[bool]:
    """For each, whether the grader would fail it. Their tests are known to be fair."""
    cases = {harness.case(deviation.source): deviation for deviation in found}
    judged: dict[bytes, Judgement] = {}
    for case in cases:
        case.judgement = judged[case.source.data] = judged.get(case.source.data) or case.judgement
    compiler = RecordedCompiler({case: deviation.finished for case, deviation in cases.items()})
    target = replace(harness.target, compiler=compiler).demanding(includes_disputed=True)
    wrong: set[Program] = set()
    with Harness(target, harness.prover) as recorded:
        for name, command in COMMANDS.items():
            own = [case for case, deviation in cases.items() if deviation.command == name]
            for some, outcome in command.check(recorded, own, target.search()):
                wrong.update(some if any(not failure.is_hidden for failure in failures_in(outcome)) else ())
    return [case in wrong for case in cases]
