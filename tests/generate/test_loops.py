from contextlib import suppress

import pytest

from fuzz.choices import seeded
from fuzz.generate import memory, sweeps
from fuzz.generate.draft import Unavailable
from fuzz.generate.loops import looping
from fuzz.generate.samples import Recipe
from fuzz.generate.valid import valid_program
from oracle.dialects import DIALECT_NAMES
from oracle.disputes import disputed_rows
from oracle.literals import i32
from oracle.verdict import judge


def built(name, seed, plan, **options):
    recipe = Recipe(name, 3, frozenset({"data-file"}))
    program = valid_program(seeded(seed), recipe.dialect, recipe.features, plan, **options).program
    data = recipe.dialect.format(program).encode()
    return data, judge(data, recipe.dialect), recipe.dialect


def rows_of_loop_sweeps(name, count, **options):
    programs = (built(name, seed, sweeps.loop_sweep, **options) for seed in range(count))
    return [disputed_rows(*program, "run") for program in programs]


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_few_programs_are_disputed_even_where_loops_are_crowded(name):
    assert sum(map(bool, rows_of_loop_sweeps(name, 12))) <= 1


def test_disputed_vectors_offsets_and_effects_come_on_request():
    rows = {row for each in rows_of_loop_sweeps("classic", 15, disputed=True) for row in each}
    assert rows >= {"classic-3", "classic-10", "classic-14"}


@pytest.mark.parametrize("name", DIALECT_NAMES)
@pytest.mark.parametrize("idle_op", ["stack", "index"], ids=["refused", "dead"])
def test_asserts_hold_when_a_use_that_is_not_printed_kept_a_load_out_of_its_loop(name, idle_op):
    def plan(draft):
        storage = memory.new_buffer(draft, "i32", 2, (i32(10), i32(20)))
        with looping(draft, 2) as counter:
            pair = memory.load(draft, storage.whole)
            # Week 3 has no stack of vectors.
            with suppress(Unavailable):
                draft.emit(idle_op, pair, pair if idle_op == "stack" else 0)
            memory.store(draft, storage.at(draft.constant("i32", 1)), draft.emit("index", pair, counter))

    data, judgement, _ = built(name, 0, plan)
    assert judgement.verdict == "pass", data.decode()
