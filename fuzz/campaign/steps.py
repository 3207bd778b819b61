"""The order of work inside a unit: what finds most for its cost comes first."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzz.campaign import observe
from fuzz.campaign.settings import Settings
from fuzz.campaign.survey import Subject, Work
from fuzz.generate.samples import FAMILY_INTENTS, FUNCTION_INTENTS, Intent

_WHOLE: tuple[Intent, ...] = ("valid", "kernel", "short", "sweep", "near-miss", *FAMILY_INTENTS)
_UNUSUAL: tuple[Intent, ...] = ("deep", "long", "stress")
_BROKEN: tuple[Intent, ...] = ("broken", "off-by-one", "budget")


def _every(_: Subject) -> bool:
    return True


def _is_plain(subject: Subject) -> bool:
    return subject.case.graph is not None and not subject.is_respelled and not subject.must_go_alone


class Step(NamedTuple):
    command: str
    check: Callable[[Work, Sequence[Subject], bool], None]
    intents: tuple[Intent, ...]
    takes: Callable[[Subject], bool] = _every


_KERNELS = Step("render", observe.check_kernels, _WHOLE + _UNUSUAL)
_REFUSALS = Step("render", observe.check_refusals, _BROKEN)
_SIMPLIFY = Step("simplify", observe.check_simplify, FUNCTION_INTENTS)
_PLAIN_VERDICTS = Step("run", observe.check_verdicts, _WHOLE, _is_plain)
_ODD_VERDICTS = Step("run", observe.check_verdicts, _WHOLE, lambda subject: not _is_plain(subject))
_BROKEN_VERDICTS = Step("run", observe.check_verdicts, _BROKEN + _UNUSUAL)

# Most bugs show in the C. After that neighbouring units differ, so that each kind has an early chance.
_ONE_FILE_A_CALL = (
    (_KERNELS, _PLAIN_VERDICTS, _SIMPLIFY, _BROKEN_VERDICTS, _ODD_VERDICTS, _REFUSALS),
    (_KERNELS, _PLAIN_VERDICTS, _BROKEN_VERDICTS, _SIMPLIFY, _ODD_VERDICTS, _REFUSALS),
)
_WHOLE_VERDICTS = _PLAIN_VERDICTS._replace(takes=_every)
_MANY_FILES_A_CALL = (
    (_KERNELS, _WHOLE_VERDICTS, _SIMPLIFY, _BROKEN_VERDICTS, _REFUSALS),
    (_KERNELS, _BROKEN_VERDICTS, _WHOLE_VERDICTS, _SIMPLIFY, _REFUSALS),
)


def steps_of(index: int, settings: Settings) -> list[Step]:
    if not settings.is_outside:
        # The built-in compiler's verdicts are the oracle's own.
        steps: tuple[Step, ...] = (_KERNELS, _SIMPLIFY)
    else:
        steps = (_MANY_FILES_A_CALL if settings.target.takes_many_files else _ONE_FILE_A_CALL)[index % 2]
    return [step for step in steps if step.command in settings.commands]
