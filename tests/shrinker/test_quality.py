"""Real programs against oracles with one planted bug each."""

import itertools
import statistics
from dataclasses import replace

import pytest

from oracle.check import read
from oracle.diagnostics import Invalid
from oracle.dialects import get_dialect
from oracle.interpreter.arrays import to_json
from oracle.interpreter.run import own_outputs
from oracle.verdict import judge
from shrinker import shrink, triggers


def confusing(right, wrong):
    def plant(dialect):
        primitives = {key: wrong if name == right else name for key, name in dialect.primitives.items()}
        return replace(dialect, primitives=primitives)

    return plant


def never_sinking(dialect):
    return replace(dialect, sink=lambda homes: homes)


def answer(source, dialect, command):
    if command == "run":
        return judge(source, dialect)[:2]
    try:
        return "outputs", [to_json(items) for items in own_outputs(read(source, dialect)).values()]
    except Invalid:
        return ("invalid",)


def failures(cases, name, plant, command, word):
    for case in sorted(cases, key=lambda case: -case["source"].count("\n")):
        dialect = get_dialect(name, case["week"])

        def fails(source, dialect=dialect):
            right, wrong = (answer(source, one, command) for one in (dialect, plant(dialect)))
            return right[0] in ("pass", "outputs") and wrong[0] != "invalid" and right != wrong

        if word in case["source"] and fails(case["source"].encode()):
            yield case["source"].encode(), dialect, fails


@pytest.mark.parametrize(
    ("name", "command", "plant", "word", "trigger", "most_statements", "usual_calls"),
    [
        ("classic", "run", confusing("max_f32", "add_f32"), "max", "max_f32", 2, 40),
        ("classic", "render", confusing("xor_i32", "add_i32"), "xor", "xor_i32", 6, 40),
        ("bracket", "render", confusing("sin", "identity"), "= sin", "sin", 6, 40),
        ("classic", "render", never_sinking, "range", "sunk-load", 9, 120),
        ("bracket", "run", never_sinking, "range", "sunk-load", 12, 120),
    ],
)
def test_reproducers_are_small_cheap_and_alike(
    conformance_cases, name, command, plant, word, trigger, most_statements, usual_calls
):
    found = failures(conformance_cases("random", name), name, plant, command, word)
    calls, traits = [], []
    for source, dialect, fails in itertools.islice(found, 3):
        result = shrink(source, dialect, lambda texts, fails=fails: map(fails, texts), command=command)
        assert fails(result.source) and result.statements <= most_statements
        lines = result.source.splitlines(keepends=True)
        assert not any(fails(b"".join(lines[:at] + lines[at + 1 :])) for at in range(len(lines)))
        traits.append(triggers(result.source, dialect))
        assert trigger in traits[-1] and traits[-1] <= triggers(source, dialect)
        calls.append(result.calls)
    assert statistics.median(calls) <= usual_calls
    assert all(one <= other or other <= one for one, other in itertools.combinations(traits, 2))
