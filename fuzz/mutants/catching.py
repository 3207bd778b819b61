"""Which mutants a test catches under the grader. They run in this process, which saves starting them."""

import io
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.examine import screen
from fuzz.checks.failure import Check
from fuzz.checks.verdicts import verdict_failure
from fuzz.compilers import builtin
from fuzz.compilers.replies import Reply, read_exit, read_lines
from fuzz.mutants import MUTANTS, run
from fuzz.process import Finished, scratch_dir
from fuzz.source import Source
from oracle.commands import Command
from oracle.dialect import has_budgets
from oracle.dialects import get_dialect
from oracle.verdict import Judgement

_CHECKS: dict[Command, tuple[Check, ...]] = {"render": ("render", "text"), "simplify": ("simplify",)}


class Deviation(NamedTuple):
    """A mutant's answer that is not the built-in compiler's. It may be right all the same."""

    mutant: str
    source: Source
    command: Command
    finished: Finished


def mutants_for(dialect_name: str, week: int, commands: Sequence[str]) -> list[str]:
    """Those that the grader could see on a small test."""
    keeps_budgets = has_budgets(get_dialect(dialect_name, week))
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


def deviations(bench: Bench, mutants: Sequence[str], source: Source, command: Command) -> list[Deviation]:
    words = bench.dialect.contract.verdict_command if command == "run" else (command,)
    found = []
    with scratch_dir() as folder:
        arguments = [f"--dialect={bench.dialect.name}", f"--week={bench.target.week}", *words]
        arguments.append(str(source.write(folder)))
        sound = _captured(builtin.main, arguments)
        for name in mutants:
            if (
                command in MUTANTS[name].commands
                and (answer := _captured(run.main, [name, *arguments])) != sound
            ):
                found.append(Deviation(name, source, command, answer))
    return found


class _Recorded(Bench):
    """Gives each case the answer that a mutant gave, so that one build serves many mutants."""

    answers: dict[Case, Finished]

    def translate(self, command: Command, case: Case) -> Finished:
        return self.answers[case]


def _reply(bench: Bench, finished: Finished) -> Reply:
    contract = bench.dialect.contract
    return read_lines(finished, contract, 1)[0] if contract.prints_verdicts else read_exit(finished)


def are_wrong(bench: Bench, found: Sequence[Deviation]) -> list[bool]:
    """For each, whether the grader would fail it."""
    recorded = _Recorded(bench.target)
    recorded.prover, recorded.answers = bench.prover, {}
    judged: dict[bytes, Judgement] = {}
    commands: dict[Case, Command] = {}
    for deviation in found:
        if deviation.source.data not in judged:
            judged[deviation.source.data] = bench.case(deviation.source).judgement
        case = bench.case(deviation.source)
        case.judgement = judged[deviation.source.data]
        recorded.answers[case], commands[case] = deviation.finished, deviation.command
    verdict_tests = (case for case, command in commands.items() if command == "run")
    wrong = {case for case in verdict_tests if verdict_failure(case, _reply(bench, recorded.answers[case]))}
    for command, checks in _CHECKS.items():
        for check in checks:
            cases = [case for case in commands if commands[case] == command and case not in wrong]
            for case, failures in zip(cases, screen(recorded, check, cases) if cases else [], strict=True):
                if any(not failure.is_hidden for failure in failures):
                    wrong.add(case)
    return [case in wrong for case in commands]
