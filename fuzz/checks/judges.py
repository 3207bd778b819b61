"""Who says what is right: our oracle, or an answer that it gave earlier."""

import typing
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from fuzz.checks.case import Case, Expected, Judge
from fuzz.prover import Prover, really_unsafe
from oracle import limits
from oracle.check import read
from oracle.commands import Command
from oracle.diagnostics import Invalid
from oracle.disputes import disputed_rows
from oracle.interpreter.arrays import Array, initial_buffers
from oracle.interpreter.machine import Observer
from oracle.interpreter.run import run_outputs
from oracle.verdict import Judgement, Verdict, judge

# What another input of a kernel may cost beyond its own data. A loaded trip count can be two billion.
_SPARE_STEPS = 1_000
# A worker puts the same suite to one student after another.
_read_once = lru_cache(maxsize=2048)(read)


@dataclass(frozen=True)
class OracleJudge(Judge):
    """Our own checker and interpreter.

    Z3 helps to decide whether a refused offset is really unsafe. Without it, more of them are disputed.
    """

    prover: Prover | None = None

    def judgement(self, case: Case) -> Judgement:
        return judge(case.source.data, case.dialect, case.folder)

    def expected(self, case: Case) -> Expected | None:
        return interpret(case)

    def disputed_rows(self, case: Case, answer: Command) -> tuple[str, ...]:
        is_unsafe = None if self.prover is None else partial(really_unsafe, prover=self.prover)
        return disputed_rows(
            case.source.data, case.judgement, case.dialect, answer, folder=case.folder, is_unsafe=is_unsafe
        )


@dataclass(frozen=True)
class FrozenJudge(Judge):
    """The saved answer to one test, whose disputes were settled when it was saved."""

    saved: Judgement
    outputs: Sequence[bytes]  # Each buffer's final contents, in slot order.
    needs_graph: bool  # A verdict test does not, which saves reading it again for every student.
    is_from_outside: bool = False
    inputs: Sequence[bytes] = ()  # Like `outputs`, where there are several `rows`. Else the file's own data.
    rows: int = 1

    @property
    def is_outside(self) -> bool:
        return self.is_from_outside

    def judgement(self, case: Case) -> Judgement:
        graph = _read_once(case.source.data, case.dialect, case.folder) if self.needs_graph else None
        return self.saved._replace(graph=graph)

    def expected(self, case: Case) -> Expected | None:
        if case.graph is None:
            return None
        own = initial_buffers(case.graph)

        def as_arrays(saved: Sequence[bytes]) -> list[Array]:
            pairs = zip(saved, own, strict=True)
            return [np.frombuffer(data, like.dtype).reshape(self.rows, like.size) for data, like in pairs]

        return Expected(as_arrays(self.inputs) if self.rows > 1 else own, as_arrays(self.outputs), self.rows)

    def disputed_rows(self, case: Case, answer: Command) -> tuple[str, ...]:
        return ()


def saved_verdict(verdict: str) -> FrozenJudge:
    """Stands in for the outside judge that gave it."""
    return FrozenJudge(
        Judgement(typing.cast(Verdict, verdict), None, None, None), (), False, is_from_outside=True
    )


def interpret(
    case: Case, inputs: list[Array] | None = None, observer: Observer | None = None
) -> Expected | None:
    """The outputs on each of the inputs that runs without a fault. None if the file's own data faults."""
    if case.flat is None:
        return None
    limits.KERNEL_BUFFERS.enforce(len(case.flat.graph.buffers))
    inputs = initial_buffers(case.flat.graph) if inputs is None else inputs
    try:
        outputs = run_outputs(case.flat, inputs, spare_steps=_SPARE_STEPS, observer=observer)
    except Invalid:
        return None
    usable = outputs.usable
    if not usable[0]:
        if 0 not in outputs.faults:
            limits.STEPS.enforce(limits.STEPS.most + 1)
        return None
    inputs, finals = [rows[usable] for rows in inputs], [rows[usable] for rows in outputs.buffers]
    return Expected(inputs, finals, int(usable.sum()))
