"""Programs that have nothing in common with a wrongly accepted one but the rule that they break."""

from collections.abc import Iterator

from fuzz.choices import seeded
from fuzz.findings.explain.lab import Lab
from fuzz.generate.faults import break_program
from fuzz.source import TRIVIAL
from oracle.check import read
from oracle.features import features_up_to
from oracle.rules import RULES

_FOR_THE_RULE = 8
_OF_ONE_STATEMENT = ("text", "types", "bounds", "run")


def breaking(lab: Lab, rule: str, count: int = _FOR_THE_RULE) -> Iterator[bytes]:
    """Each is a test with nothing else wrong. An outside judge has rules of its own, and so gets none."""
    target, base = lab.cold.target, read(TRIVIAL.data, lab.dialect)
    left_out = target.demands.skipped | target.demands.lacking(lab.command.name)
    features = features_up_to(lab.dialect, target.week) - left_out
    for turn in range(0 if target.judge else count):
        broken = break_program(seeded(turn), base, features, rule, turn)
        if broken is not None and not broken.files:
            yield broken.data


def breaking_siblings(lab: Lab, rule: str) -> Iterator[bytes]:
    """A rule on the whole program may have no check at all, and then those of its siblings show the place."""
    stage = RULES[rule].stage
    for sibling in RULES if stage not in _OF_ONE_STATEMENT else ():
        yield from breaking(lab, sibling, 1) if RULES[sibling].stage == stage else ()
