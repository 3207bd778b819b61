"""The one place that talks to Z3. It runs in a worker, so it imports little else."""

import re
import time
from collections.abc import Sequence
from typing import Any

from oracle.literals import wrap
from oracle.smt.script import Answer, Logic, Query
from oracle.smt.theories import PRELUDE

# A context never gives memory back.
QUERIES_PER_CONTEXT = 1000

_CHECKS: dict[Logic, str] = {
    "integers": "(check-sat)",
    "nonlinear": "(check-sat-using (then simplify propagate-values solve-eqs smt))",
    "bits": "(check-sat-using (then simplify fpa2bv simplify propagate-values solve-eqs bit-blast smt))",
}
_VALUE = re.compile(r"\((\w+)\s+(true|false|#x\w+|\d+|\(-\s+\d+\))\)")


class Solver:
    """A Z3 context, which is renewed now and then. Z3 is loaded at the first call."""

    def __init__(self) -> None:
        self._context: Any = None
        self._uses = 0

    def __call__(self, request: tuple[Sequence[Query], int]) -> tuple[list[Answer], float]:
        """The answers to some queries, each within an rlimit, and the CPU seconds that they took."""
        import z3

        self._z3 = z3
        queries, rlimit = request
        started = time.process_time()
        answers = [self._answer(query, rlimit) for query in queries]
        return answers, time.process_time() - started

    def _answer(self, query: Query, rlimit: int) -> Answer:
        # How long a nonlinear proof takes depends on what its context has seen before.
        if self._context is None or self._uses >= QUERIES_PER_CONTEXT or query.logic == "nonlinear":
            self._context, self._uses = self._z3.Context(), 0
            self._say("(set-option :produce-unsat-cores true) (set-option :smt.core.minimize true)" + PRELUDE)
        self._uses += 1
        try:
            # The limit is lifted at once, or it would also cut short the commands that follow.
            check = f"(set-option :rlimit {rlimit}) {_CHECKS[query.logic]} (set-option :rlimit 0)"
            answer = self._details(query, self._say(f"(push) {query.text} {check}").strip())
            self._say("(pop)")
        except self._z3.Z3Exception as error:
            self._context = None
            if not re.search("canceled|resource limit|out of memory", str(error)):
                raise RuntimeError(f"Z3 refused a query: {error}") from None
            return Answer("unknown")
        return answer

    def _details(self, query: Query, status: str) -> Answer:
        if status == "sat":
            model = self._say(f"(get-value ({' '.join(query.wanted)}))") if query.wanted else ""
            values = {name: _number(text) for name, text in _VALUE.findall(model)}
            return Answer("sat", values) if len(values) == len(query.wanted) else Answer("unknown")
        if status == "unsat":
            core = self._say("(get-unsat-core)") if query.wants_core else ""
            return Answer("unsat", core=tuple(re.findall(r"\w+", core)))
        return Answer("unknown")

    def _say(self, commands: str) -> str:
        return str(self._z3.Z3_eval_smtlib2_string(self._context.ref(), commands))


def _number(text: str) -> int:
    if text in ("true", "false"):
        return int(text == "true")
    if text.startswith("#x"):
        return wrap(int(text[2:], 16))
    return -int(text[2:-1]) if text.startswith("(") else int(text)
