"""Z3 on whether a descriptor stays inside its buffer."""

import typing
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, NamedTuple

from fuzz.errors import InternalError
from fuzz.families.indexing import strides
from fuzz.families.streams.description import Descriptor
from oracle.smt.script import Query, Script, integer

if TYPE_CHECKING:
    from fuzz.prover import Prover


class Containment(NamedTuple):
    """`unknown` means that Z3 gave up, and proves nothing."""

    status: typing.Literal["inside", "leaves", "unknown"]
    position: tuple[int, ...] | None = None  # The first that is outside, unless Z3 gave up on earlier ones.
    vector: int | None = None


def prove_inside(descriptor: Descriptor, vectors: int, prover: "Prover | None" = None) -> Containment:
    """For a buffer of `vectors` vectors. To ask many times pass a prover: a new one starts a process."""
    # The prover is slow to load, and no other part of the families needs it.
    from fuzz.prover import THOROUGH, Prover

    with Prover(THOROUGH) if prover is None else nullcontext(prover) as asked:
        answer = Containment("inside")
        # Bisect for the first move that leaves. None below `safe` does, and `unsafe` does or is the end.
        safe, unsafe = 0, descriptor.positions
        while safe < unsafe:
            limit = unsafe if answer.position is None else (safe + unsafe + 1) // 2
            query = _leaves_before(descriptor, vectors, limit)
            reply = asked.ask(query)
            if reply.status == "unknown":
                return Containment("unknown") if answer.position is None else answer
            if reply.status == "unsat":
                safe = limit
                continue
            position = tuple(reply.values[name] for name in query.wanted)
            answer = Containment("leaves", position, descriptor.vector_at(position))
            if 0 <= descriptor.vector_at(position) < vectors:
                raise InternalError(f"Z3 says that {descriptor} leaves at {position}, and it does not")
            unsafe = sum(at * stride for at, stride in zip(position, strides(descriptor.counts), strict=True))
        return answer


def _leaves_before(descriptor: Descriptor, vectors: int, moves: int) -> Query:
    script = Script()
    indices = [script.variable("Int") for _ in descriptor.counts]
    for index, count in zip(indices, descriptor.counts, strict=True):
        script.require(f"(and (<= 0 {index}) (< {index} {count}))")

    def affine(base: int, factors: Sequence[int]) -> str:
        terms = (f"(* {integer(factor)} {index})" for factor, index in zip(factors, indices, strict=True))
        return script.define("Int", f"(+ {integer(base)} {' '.join(terms)})")

    vector, move = affine(descriptor.base, descriptor.steps), affine(0, strides(descriptor.counts))
    goals = [f"(or (< {vector} 0) (>= {vector} {integer(vectors)}))", f"(< {move} {moves})"]
    return script.query("integers", goals, indices)
