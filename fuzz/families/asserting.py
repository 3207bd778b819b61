"""Ends a lowered kernel with asserts of the model's values, which makes it a test for `run`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fuzz.families.arrays import Array
from fuzz.families.writer import Index, Memory, Value, Writer
from oracle.interpreter.arrays import bits_of, to_literals
from oracle.literals import wrap

# Odd, so that the hash changes whenever any one element does.
_HASH_FACTOR = 31
_LONGEST_UNROLLED_HASH = 3
_HALF = 65536


class Claim(NamedTuple):
    subject: Value
    expected: Array


def assert_outputs(w: Writer, outputs: Mapping[str, Array]) -> None:
    """`outputs` has the final contents of every buffer, by name."""
    used = {name for statement in w.program() for name in statement.references}
    # Where every statement must feed the one assert, so must a buffer that the kernel ignores.
    is_strict = w.target.dialect.has_test_files
    shown = {
        memory: outputs[name]
        for name, memory in w.buffers.items()
        if memory.effect is not None or (is_strict and name not in used)
    }
    claims = [_digest(w, shown)] if is_strict else [_whole(w, *pair) for pair in shown.items()]
    for subject, expected in claims:
        w.emit("assert", [subject, w.stack(to_literals(expected))], "bool")


def _whole(w: Writer, memory: Memory, expected: Array) -> Claim:
    loaded = w.load(memory, 0, (memory.size,))
    if memory.dtype == "f32" and w.target.has("bitcast", "vector-arithmetic"):
        # An assert takes 0.0 for -0.0, but not their bits.
        return Claim(w.op("bitcast", loaded, dtype="i32"), bits_of(expected).view(np.int32))
    return Claim(loaded, expected)


def _digest(w: Writer, shown: Mapping[Memory, Array]) -> Claim:
    """One vector: the buffers of one dtype as they are, and a hash of the others."""
    claims = {memory: _whole(w, memory, expected) for memory, expected in shown.items()}
    dtypes = {claim.subject.dtype for claim in claims.values()}
    kept = next(dtype for dtype in ("f32", "i32", "bool") if dtype in dtypes)
    parts = [claim for claim in claims.values() if claim.subject.dtype == kept]
    others = {memory: shown[memory] for memory, claim in claims.items() if claim.subject.dtype != kept}
    if others:
        total, number = _hash(w, others)
        parts.append(_as_floats(w, total, number) if kept == "f32" else _integer_claim(w, total, number))
    return _joined(w, parts)


def _integer_claim(w: Writer, total: Value, number: int) -> Claim:
    return Claim(w.stack([total]), np.array([number], np.int32))


def _as_floats(w: Writer, total: Value, number: int) -> Claim:
    """Each half of an i32 is exact as an f32."""
    halves = [w.op("cast", w.op(op, total, _HALF), dtype="f32") for op in ("div", "mod")]
    high = number // _HALF if w.target.rounds_down else int(number / _HALF)
    return Claim(w.stack(halves), np.array([high, number - high * _HALF], np.float32))


def _hash(w: Writer, shown: Mapping[Memory, Array]) -> tuple[Value, int]:
    def mixed(total: Index, element: Value) -> Value:
        whole = element if element.dtype == "i32" else w.op("cast", element, dtype="i32")
        return whole if total == 0 else w.op("add", w.op("mul", total, _HASH_FACTOR), whole)

    total: Index = 0
    number = 0
    for memory, expected in shown.items():
        for item in expected.tolist():
            number = wrap(number * _HASH_FACTOR + item)
        if w.unrolls or memory.size <= _LONGEST_UNROLLED_HASH or not w.target.has("range"):
            for place in range(memory.size):
                total = mixed(total, w.load(memory, place))
            continue
        running = w.alloc("i32", 1)
        if isinstance(total, Value):
            w.store(running, 0, total)
        for (at,) in w.nest([memory.size]):
            w.store(running, 0, mixed(w.reload(running), w.load(memory, at)))
        total = w.load(running)
    assert isinstance(total, Value)
    return total, number


def _joined(w: Writer, parts: Sequence[Claim]) -> Claim:
    if len(parts) == 1:
        return parts[0]
    expected = np.concatenate([part.expected for part in parts])
    joined, offset = w.alloc(parts[0].subject.dtype, expected.size), 0
    for part in parts:
        w.store(joined, offset, part.subject)
        offset += part.expected.size
    return Claim(w.load(joined, 0, (expected.size,)), expected)
