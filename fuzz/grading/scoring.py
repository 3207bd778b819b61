"""From one student's outcomes to a mark out of 100, with each lost point charged to a cause."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fuzz.checks.commands import COMMANDS
from fuzz.errors import SetupError
from fuzz.findings.grouping import Bug
from fuzz.grading.bugs import Group
from fuzz.grading.features import SYNTAX, VALUES, stage_of
from fuzz.grading.questions import Question
from fuzz.grading.results import Charge, StageMark
from fuzz.grading.weights import Weights, names_of
from fuzz.surface.asking import ACCEPTED
from fuzz.text import some_of
from oracle.ops import OPS

# An op or a spelling is broken if most of its plainest tests fail. A rule is, if most of all its tests do.
_PLAINEST = 4
# The plainest may fail by a slip that they happen to share, so this share of all its tests must fail too.
# It is higher for an op that is never tested alone, such as `call`.
_BROKEN_SHARE, _BROKEN_SHARE_IN_COMPANY = 0.25, 0.75
_EVERYTHING_REFUSED = "it refuses most valid programs, so its refusals show nothing"


class Mark(NamedTuple):
    points: float
    by_stage: dict[str, StageMark]
    charges: tuple[Charge, ...]


class _Fault(NamedTuple):
    """A cause, with the failed tests that are put down to it. One with `features` has broken them."""

    stage: str
    cause: str
    features: frozenset[str]
    tests: list[Question]
    bug: str | None = None


def _may_lie_in(bug: Bug, feature: str) -> bool:
    """An op that shrinking has taken out of a reproducer was a bystander."""
    op = names_of(feature)[2]
    is_kept = any(op in {*each.triggers, *each.source.text.split()} for each in bug.findings)
    return is_kept or not bug.is_settled or op not in OPS


def _plainest(feature: str, tests: list[Question]) -> list[Question]:
    if tests[0].answer.verdict not in ACCEPTED:
        return tests
    if stage_of(feature) != SYNTAX and (single := [each for each in tests if each.is_plain]):
        return single[:_PLAINEST]
    plain = [each for each in tests if stage_of(feature) == SYNTAX or each.topic != SYNTAX]
    return [each for each in plain if each.answer.rows == 1][:_PLAINEST] or (plain or tests)[:_PLAINEST]


class Scheme:
    """What each feature of a suite is worth, and which tests say whether it works."""

    def __init__(self, firm: Sequence[Question], weights: Weights) -> None:
        self.weights = weights
        self._tests: defaultdict[str, list[Question]] = defaultdict(list)
        # A hunted test is aimed at a slip, so it says nothing of a feature as a whole.
        for question in sorted(firm, key=lambda each: (each.answer.rows, len(each.source.data))):
            for feature in () if question.is_hunted else question.features:
                self._tests[feature].append(question)
        self._plainest = {feature: _plainest(feature, tests) for feature, tests in self._tests.items()}
        stages = {stage_of(feature) for feature in self._tests if weights.of_feature(feature)}
        total = sum(map(weights.of_stage, stages))
        if firm and not total:
            raise SetupError("the weights leave no stage of this suite any points")
        self.points = {stage: 100 * weights.of_stage(stage) / total for stage in sorted(stages)}

    def unknown_weights(self) -> list[str]:
        known = {name for feature in self._tests for name in names_of(feature)}
        return sorted(self.weights.features.keys() - known)

    def mark(self, passed: Collection[str], refused: Collection[str], groups: Sequence[Group]) -> Mark:
        """`passed` and `refused` name tests, and `groups` hold just the failures that count."""
        faults = self._faults(passed, groups)
        valid = [
            each.name
            for feature in self._tests
            if stage_of(feature) == VALUES
            for each in self._plainest[feature]
        ]
        refuses_all = 2 * sum(name in refused for name in valid) > len(valid)
        charges: list[Charge] = []
        for stage, points in self.points.items():
            if refuses_all and stage != VALUES and stage not in COMMANDS:
                charges.append(
                    Charge(
                        stage=stage,
                        cause=_EVERYTHING_REFUSED,
                        points=points,
                        is_broken=True,
                        tests=tuple(sorted(set(valid) & set(refused))),
                    )
                )
            else:
                charges += self._charges(
                    stage, points, passed, [each for each in faults if each.stage == stage]
                )
        # Rounded up, so that no loss is too small to show.
        charges = [replace(each, points=math.ceil(round(100 * each.points, 6)) / 100) for each in charges]
        lost = {stage: sum(each.points for each in charges if each.stage == stage) for stage in self.points}
        by_stage = {
            stage: StageMark(round(max(0, points - lost[stage]), 2), round(points, 2))
            for stage, points in self.points.items()
        }
        ordered = sorted(charges, key=lambda each: (-each.points, each.stage, each.cause))
        return Mark(
            round(max(0.0, 100 - sum(lost.values())), 2) * bool(self.points), by_stage, tuple(ordered)
        )

    def _faults(self, passed: Collection[str], groups: Sequence[Group]) -> list[_Fault]:
        left = {failed.question.name: failed.question for group in groups for failed in group.failed}
        faults: dict[tuple[str, str], _Fault] = {}
        causes = {failed.question.name: group.bug for group in groups for failed in group.failed}
        while feature := self._most_broken(passed, {name: causes[name] for name in left}):
            # One op is one fault in a stage, at however many dtypes.
            stage, what = stage_of(feature), names_of(feature)[2 if stage_of(feature) != SYNTAX else 1]
            tests = [left.pop(name) for name, each in [*left.items()] if feature in each.features]
            known = faults.get((stage, what)) or _Fault(stage, "", frozenset(), [])
            features = known.features | {feature}
            faults[stage, what] = _Fault(
                stage, ", ".join(sorted(names_of(x)[1] for x in features)), features, known.tests + tests
            )
        for group in groups:
            tests = [failed.question for failed in group.failed if failed.question.name in left]
            if len(tests) < len(group.failed) and group.bug.is_settled:
                # Shrinking has shown these to be the bug that broke a feature.
                names = {failed.question.name for failed in group.failed}
                next(each for each in faults.values() if names & {x.name for x in each.tests}).tests.extend(
                    tests
                )
            elif tests:
                stage = self._stage_of(group, tests)
                # Failures that have not been told apart cost as one.
                key = stage, group.key if group.bug.is_settled else ""
                cause = group.key if group.bug.is_settled else "failures that have not been traced to a cause"
                faults.setdefault(key, _Fault(stage, cause, frozenset(), [], group.key)).tests.extend(tests)
        return [*faults.values()]

    def _most_broken(self, passed: Collection[str], causes: Mapping[str, Bug]) -> str | None:
        """Of the features whose plainest tests mostly fail, that with the fewest tests that pass."""
        ranks = {}
        for feature, tests in self._tests.items():
            failed = {x.name for x in tests if x.name in causes and _may_lie_in(causes[x.name], feature)}
            plainest = [
                each.name for each in self._plainest[feature] if each.name in failed or each.name in passed
            ]
            wrong = sum(name in failed for name in plainest)
            if 2 * wrong > len(plainest):
                failing, passing = (sum(each.name in some for each in tests) for some in (failed, passed))
                first = self._plainest[feature][0]
                share = (
                    _BROKEN_SHARE if first.is_plain or first.answer.diagnostic else _BROKEN_SHARE_IN_COMPANY
                )
                if failing >= max(2, share * (failing + passing)):
                    ranks[feature] = (passing / (failing + passing), -failing, feature)
        return min(ranks.values())[-1] if ranks else None

    def _stage_of(self, group: Group, tests: Sequence[Question]) -> str:
        explanation = group.bug.finding.explanation
        shown = {"spelling": SYNTAX, "interval": "bounds"}.get(explanation.cause if explanation else "", "")
        commonest = [topic for topic, _ in Counter(each.topic for each in tests).most_common()]
        return next((stage for stage in (shown, *commonest, *self.points) if stage in self.points), "")

    def _charges(
        self, stage: str, points: float, passed: Collection[str], faults: Sequence[_Fault]
    ) -> list[Charge]:
        weights = self.weights
        worth = {
            feature: weights.of_feature(feature) for feature in self._tests if stage_of(feature) == stage
        }
        shares = {feature: points * weight / sum(worth.values()) for feature, weight in worth.items()}
        broken = frozenset[str]().union(*(each.features for each in faults))
        unshown = [
            x
            for x in shares
            if shares[x] and x not in broken and not any(each.name in passed for each in self._tests[x])
        ]
        left = points - sum(shares[feature] for feature in (*broken, *unshown))
        bites = [
            (weights.broken if any(map(shares.get, each.features)) else 0) if each.features else weights.slip
            for each in faults
        ]
        scale = min(1.0, weights.most / sum(bites)) if sum(bites) else 0
        charges = [
            Charge(
                stage=stage,
                cause=each.cause,
                points=sum(shares[feature] for feature in each.features) + left * bite * scale,
                is_broken=bool(each.features),
                tests=tuple(sorted(test.name for test in each.tests)),
                bug=each.bug,
            )
            for each, bite in zip(faults, bites, strict=True)
        ]
        if unshown:
            names = [names_of(feature)[1] for feature in sorted(unshown)]
            tests = sorted({self._tests[feature][0].name for feature in unshown})
            charges.append(
                Charge(
                    stage=stage,
                    cause=f"no test passed with {some_of(names, 8)}",
                    points=sum(map(shares.__getitem__, unshown)),
                    is_broken=False,
                    tests=tuple(tests),
                )
            )
        return charges
