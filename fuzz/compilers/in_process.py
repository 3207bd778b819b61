"""The built-in compiler as an object, for the self-test."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass

from fuzz.compilers.compiler import Compiler, Program
from fuzz.compilers.replies import Reply
from fuzz.compilers.translations import TRANSLATIONS, NothingToPrint
from fuzz.process import Finished
from oracle.dialect import Contract


@dataclass(frozen=True)
class BuiltInCompiler(Compiler):
    """Answers as `fuzz oracle` would, without the cost of starting it. `lean` is that command's --lean."""

    lean: bool = False
    command = None
    is_built_in = True

    def verdicts(self, contract: Contract, programs: Sequence[Program], seconds: float) -> list[Reply]:
        judgements = (program.judgement for program in programs)
        return [Reply(each.verdict, each.failed, None, _finished(0)) for each in judgements]

    def translate(self, command: str, program: Program, seconds: float) -> Finished:
        graph = program.judgement.graph
        if graph is None:
            return _finished(2, stderr=f"invalid: {program.judgement.diagnostic}")
        try:
            return _finished(0, TRANSLATIONS[command](graph, self.lean))
        except NothingToPrint as error:
            return _finished(2, stderr=f"invalid: {error}")
        except Exception:
            return _finished(1, stderr=traceback.format_exc())


def _finished(code: int, stdout: str = "", stderr: str = "") -> Finished:
    return Finished(code, stdout.encode(), stderr.encode(), 0.0)
