"""Draws the candidates for a suite, each with its answer and with what it shows."""

import itertools
import math
import zlib
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from fuzz.campaign.coverage import edges_met, reached
from fuzz.checks.answers import broken_at
from fuzz.checks.case import Case, Expected
from fuzz.checks.commands import COMMANDS, RUN
from fuzz.checks.cross_check import on_many_inputs
from fuzz.checks.harness import Emit, Harness, HarnessTask
from fuzz.checks.judged_tests import exact_tests
from fuzz.choices import seeded
from fuzz.findings.triggers import conditions_of, spellings
from fuzz.generate.samples import PARALLEL_INTENTS, Intent, Recipe, Sample, draw_sample
from fuzz.generate.single_ops import single_op, typed_ops
from fuzz.grading.questions import Question, make_question
from fuzz.grading.renaming import up_to_renaming
from fuzz.grading.results import Standing
from oracle.limits import Refused
from oracle.ops import AXES

# A kernel's inputs and outputs are saved in the suite, so there is a limit on both.
_MOST_ROWS, _MOST_ROW_BYTES = 32, 12_000
_MOST_DRAWS = 20
# Of the tests that `render` must refuse as well, it is asked one in so many.
_RENDERED_REFUSALS = 6


class Kind(NamedTuple):
    """One kind of test. `weight` is its share of a suite, in tests of a thousand."""

    intent: Intent | None  # None for a test of one op on ordinary values.
    command: str
    weight: int


class Candidate(NamedTuple):
    question: Question
    shows: frozenset[Hashable]


@dataclass(frozen=True)
class Draw(HarnessTask[list[Candidate]]):
    """The task of drawing fair tests of one kind, one for each of its `turns`."""

    recipe: Recipe
    seed: int
    kind: Kind
    turns: range
    standing: Standing = "firm"

    def work(self, harness: Harness, emit: Emit) -> list[Candidate]:
        found: list[Candidate] = []
        for turn in self.turns:
            # A list is not drawn again, and a case of it that is unfair is just left out.
            tries = range(
                1 if self.kind.intent == "listed" else _MOST_DRAWS * (1 + 9 * (self.standing == "disputed"))
            )
            found += itertools.islice(
                filter(None, (self._candidate(harness, turn, again) for again in tries)), 1
            )
            emit(None)
        return found

    def _sample(self, turn: int, again: int) -> Sample | None:
        recipe, intent, command = self.recipe, self.kind.intent, COMMANDS[self.kind.command]
        choices = seeded(f"grade/{self.seed}/{self.standing}/{intent}/{command.name}/{turn}/{again}")
        if intent is None:
            ops = typed_ops(recipe, command.answer)
            return single_op(choices, recipe, command.answer, *ops[turn % len(ops)]) if ops else None
        if intent in ("valid", "short", "sweep", "near-miss", *PARALLEL_INTENTS) and self.standing == "firm":
            # Half go to the earlier weeks, which a compiler that lacks the last can still pass.
            first = max(
                command.first_week(recipe.dialect),
                1 + (recipe.dialect.has_test_files and recipe.week > 1),
                AXES["thread"][0] * (intent in PARALLEL_INTENTS),
            )
            recipe = replace(recipe, week=choices.pick((recipe.week, choices.between(first, recipe.week))))
        start = zlib.crc32(str(self.seed).encode()) * (intent != "listed")
        return draw_sample(choices, recipe, intent, turn=start + turn + 7 * again)

    def _candidate(self, harness: Harness, turn: int, again: int) -> Candidate | None:
        sample, command = self._sample(turn, again), COMMANDS[self.kind.command]
        # An odd spelling is tested by itself, so that it is charged to the syntax and to nothing else.
        if sample is None or (sample.is_respelled and self.kind.intent not in ("respelled", "listed")):
            return None
        case = harness.case(command.with_header(sample.source))
        case.is_respelled = sample.is_respelled
        case.goes_alone = bool(sample.source.files) or sample.intent in ("stress", "deep")
        with suppress(Refused):
            if command is not RUN and not (case.graph and command.applies_to(case)):
                return None
            why_not = command.why_not(self.target, case)
            if (why_not and why_not.reason) != (
                "left_out_as_disputed" if self.standing == "disputed" else None
            ):
                return None
            if self.kind.intent is None and not _is_ordinary(case):
                return None
            if command.builds_kernels and self.kind.intent is not None:
                case.expected = _first_rows(on_many_inputs(case, turn)[0] or case.expected)
            question = make_question(harness, "", case, command, self.standing)
            is_rendered_too = question.render_refuses and turn % _RENDERED_REFUSALS == 0
            question = replace(
                question,
                render_refuses=is_rendered_too,
                is_dense=self.standing == "firm",
                is_plain=self.kind.intent is None,
            )
            return Candidate(question, _shown_by(case, sample))
        return None


def _is_ordinary(case: Case) -> bool:
    unusual = {each.partition(":")[2] for each in conditions_of(case.source, case.dialect)}
    return unusual <= {"negative"} and not spellings(case.source.data) and not case.judgement.rule


def _first_rows(expected: Expected | None) -> Expected | None:
    """The file's own data, and others from all along, since the edge values come first."""
    if expected is None:
        return None
    room = _MOST_ROW_BYTES // max(1, sum(rows[0].nbytes for rows in expected.inputs))
    step = math.ceil(expected.rows / max(1, min(_MOST_ROWS, room)))
    inputs, outputs = ([rows[::step] for rows in some] for some in (expected.inputs, expected.outputs))
    return Expected(inputs, outputs, len(range(0, expected.rows, step)))


def _shown_by(case: Case, sample: Sample) -> frozenset[Hashable]:
    diagnostic = case.judgement.diagnostic
    if sample.intent == "listed":
        return frozenset({up_to_renaming(sample.source)})
    if diagnostic is not None:
        at_op = broken_at(case, diagnostic)
        return frozenset(
            {at_op, sample.fault, (at_op, sample.fault), *((sample.fault, x) for x in case.features)}
        )
    return frozenset({*reached(case), *edges_met(case), *spellings(case.source.data)})


@dataclass(frozen=True)
class DrawJudged(HarnessTask[list[Candidate]]):
    """The task of breeding tests in the language of `--judge`."""

    seed: str
    count: int

    def work(self, harness: Harness, emit: Emit) -> list[Candidate]:
        found: list[Candidate] = []
        for cases in exact_tests(harness, seeded(self.seed), _MOST_DRAWS + self.count // 10):
            for case in cases:
                question = replace(make_question(harness, "", case, RUN, "firm"), is_dense=True)
                found.append(
                    Candidate(question, frozenset({*question.features, up_to_renaming(case.source)}))
                )
            emit(None)
            if len(found) >= self.count:
                break
        return found
