"""Drawn kernels: the model against the interpreter and the sanitized C, and against planted faults."""

import pickle
from functools import cache

import numpy as np
import pytest

from fuzz.checks.case import Expected
from fuzz.checks.harness import Harness
from fuzz.checks.kernels import Trial, run_together
from fuzz.choices import seeded
from fuzz.families.drawing import FAMILIES, MOST_STEPS, draw_kernel, is_available
from fuzz.families.lanes import loops as lane_loops
from fuzz.families.lanes import tensors as lane_tensors
from fuzz.families.refusal import Refusal
from fuzz.families.streams import ports, sparse
from fuzz.families.target import target_for
from fuzz.mutants.planting import applied
from fuzz.native import find_toolchain
from fuzz.source import Source
from oracle.check import check
from oracle.diagnostics import Invalid
from oracle.dialects import DIALECT_NAMES
from oracle.features import features_of
from oracle.flatten import flatten
from oracle.interpreter.arrays import bits_of, initial_buffers, to_array, to_literals
from oracle.interpreter.run import run_outputs
from oracle.render import render
from tests.targets import target_of

WEEKS = range(2, 7)
SEEDS = range(3)


@cache
def drawn(family, dialect, week, seed):
    return draw_kernel(seeded(f"{dialect} {week} {seed}"), family, *target_for(dialect, week))


def same_bits(these, those):
    return all(np.array_equal(bits_of(a), bits_of(b)) for a, b in zip(these, those, strict=True))


def is_modelled_rightly(kernel, dialect):
    outputs = run_outputs(flatten(check(kernel.program, dialect)), kernel.inputs, step_limit=MOST_STEPS + 100)
    assert outputs.usable.all()
    return same_bits(outputs.buffers, kernel.outputs)


@pytest.mark.parametrize("week", WEEKS)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_kernel_is_an_undisputed_passing_test_of_its_week_and_is_modelled_rightly(family, dialect, week):
    harness, target = Harness(target_of(dialect, week)), target_for(dialect, week)
    for seed in SEEDS:
        kernel = drawn(family, dialect, week, seed)
        case = harness.case(Source(target.dialect.format(kernel.program).encode()))
        assert case.judgement.verdict == "pass"
        assert case.graph.asserts
        assert features_of(case.graph) <= target.features
        assert case.disputed_rows("run") == case.disputed_rows("render") == ()
        assert same_bits(initial_buffers(case.graph), [rows[:1] for rows in kernel.inputs])
        assert is_modelled_rightly(kernel, target.dialect)
        for buffer, rows in zip(case.graph.buffers, kernel.inputs, strict=True):
            assert to_array(buffer.dtype, to_literals(rows)).tobytes() == rows.tobytes()


def test_the_sanitized_c_agrees_with_the_model():
    trials = []
    for family, dialect, week in ((f, d, w) for f in FAMILIES for d in DIALECT_NAMES for w in WEEKS):
        kernel = drawn(family, dialect, week, 0)
        graph = check(kernel.program, target_for(dialect, week).dialect)
        expected = Expected(kernel.inputs, kernel.outputs, len(kernel.inputs[0]))
        trials.append(Trial.of(render(graph).encode(), [graph], expected, None))
    target = target_of("classic", 6, toolchain=find_toolchain())
    assert [each.miss for each in run_together(target, trials, strict=False)] == [None] * len(trials)


def test_the_rows_take_a_kernel_through_every_extent():
    extents = []
    for seed in range(8):
        kernel = drawn("lanes", "classic", 3, seed)
        names = [statement.name for statement in kernel.program if statement.op == "buffer"]
        extents += [
            set(rows.ravel().tolist()) for name, rows in zip(names, kernel.inputs, strict=True) if name == "r"
        ]
    assert max(map(len, extents)) > 2
    assert all(seen == set(range(1, max(seen) + 1)) for seen in extents)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_seed_gives_the_same_kernel_and_it_survives_pickling(family):
    first = drawn(family, "classic", 6, 0)
    again = pickle.loads(pickle.dumps(drawn.__wrapped__(family, "classic", 6, 0)))
    assert again.program == first.program
    assert same_bits(again.inputs + again.outputs, first.inputs + first.outputs)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_starts_with_memory_and_does_without_skipped_features(family, dialect):
    assert not is_available(family, *target_for(dialect, 1))
    with pytest.raises(Refusal, match="needs buffer"):
        draw_kernel(seeded(0), family, *target_for(dialect, 1))
    language, everything = target_for(dialect, 6)
    optional = sorted(name for name in everything if is_available(family, language, everything - {name}))
    for seed in range(5):
        choices = seeded(seed)
        features = everything - set(choices.shuffled(optional)[: 3 + 5 * seed])
        kernel = draw_kernel(choices, family, language, features)
        assert features_of(check(kernel.program, language)) <= features


def from_the_left(shape):
    varying = tuple(np.trim_zeros(np.array(shape) - 1, "f") + 1)
    return tuple(map(int, varying)) + (1,) * (len(shape) - len(varying))


def align_from_the_left(patch):
    right = lane_loops.offset_in
    patch(lane_loops, "offset_in", lambda w, shape, coordinates: right(w, from_the_left(shape), coordinates))


def keep_the_last_share(patch):
    def overwrite(w, total, at, share, live):
        w.store(total, at, lane_loops.if_live(w, live, w.op("add", share, 0.0), w.reload(total, at)))

    patch(lane_loops, "accumulate", overwrite)


def keep_the_greatest_share(patch):
    right = lane_tensors.reduced
    patch(lane_tensors, "reduced", lambda w, x, op, axes: right(w, x, "max", axes))


def count_steps_in_elements(patch):
    right = ports.word_steps
    patch(ports, "word_steps", lambda stream: tuple(int(step / stream.vector) for step in right(stream)))


def leave_the_cursor_unpadded(patch):
    patch(sparse, "padded_cursor", lambda w, cursor: cursor)


@pytest.mark.parametrize(
    ("family", "week", "plant"),
    [
        ("lanes", 3, align_from_the_left),
        ("lanes", 3, keep_the_last_share),
        ("lanes", 5, keep_the_greatest_share),
        ("streams", 3, count_steps_in_elements),
        ("streams", 3, leave_the_cursor_unpadded),
    ],
)
def test_a_fault_planted_in_a_lowering_gives_other_values_than_the_model(monkeypatch, family, week, plant):
    target = target_for("classic", week)

    def is_caught(seed):
        try:
            return not is_modelled_rightly(draw_kernel(seeded(seed), family, *target), target.dialect)
        except Invalid:
            return False  # The checker saw it, which says nothing of the model.

    plant(monkeypatch.setattr)
    witness = next(filter(is_caught, range(100)))
    monkeypatch.undo()
    assert is_modelled_rightly(draw_kernel(seeded(witness), family, *target), target.dialect)


@pytest.mark.parametrize(
    ("family", "week", "mutant"),
    [
        ("lanes", 3, "load-never-sinks"),
        ("lanes", 5, "square-permute-skipped"),
        ("streams", 3, "load-never-sinks"),
        ("streams", 5, "same-rank-reshape-skipped"),
    ],
)
def test_each_family_catches_compiler_mutants_in_loops_and_movement(family, week, mutant):
    target = target_of("classic", week, toolchain=find_toolchain())

    def is_caught(seed):
        kernel = drawn(family, "classic", week, seed)
        graph = check(kernel.program, target.dialect)
        with applied(mutant, target.dialect, "render") as mutated:
            code = render(check(kernel.program, mutated))
        trial = Trial.of(
            code.encode(), [graph], Expected(kernel.inputs, kernel.outputs, len(kernel.inputs[0])), None
        )
        return code != render(graph) and run_together(target, [trial], strict=False)[0].miss is not None

    assert any(map(is_caught, range(200)))


def test_lane_kernels_on_threads_and_gpus_are_modelled_rightly():
    kernels, dialect = (
        [drawn("lanes", "bracket", 8, seed) for seed in range(16)],
        target_for("bracket", 8).dialect,
    )
    assert {s.attrs.axis for kernel in kernels for s in kernel.program} >= {"thread", "global"}
    assert all(is_modelled_rightly(kernel, dialect) for kernel in kernels)
