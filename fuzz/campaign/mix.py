"""Which kinds of program make up each unit. It depends on the unit's index and the settings alone."""

import math
import sys
from collections import Counter

from fuzz.campaign.settings import Settings
from fuzz.checks.commands import COMMANDS
from fuzz.generate.functions import identities
from fuzz.generate.lists import listed
from fuzz.generate.parallel import smallest_kernels
from fuzz.generate.samples import Intent

# Against an outside compiler a campaign opens with small units and cheap checks, for early findings. Later
# units are larger, and so share each start of a compiler or of clang better.
OPENING_UNITS, _SMALLEST_UNITS = 32, 4
_LARGEST_SCALE = 4
_FAMILY_UNIT = 12
# The identities for `simplify` are spread over so many units.
_IDENTITY_UNITS = 4
# One unit in so many has this many programs from Hypothesis's own engine.
_TARGETED_SAMPLE, _TARGETED = 12, 12
# The first unit of each of two workers leaves out most of what costs a compiler call for one program.
_FIRST_UNITS = 2
# Some bugs show only when the C is optimised, so one unit in so many gets the grader's build.
_OPTIMISED_SAMPLE, _OPENING_OPTIMISED_SAMPLE = 4, 8
# So many files share a build in the smallest units, and in the rest of the opening.
_FIRST_BUILDS, _OPENING_BUILDS = 7, 28


def is_opening(index: int, settings: Settings) -> bool:
    return not settings.is_self_test and index < OPENING_UNITS


def _is_small(index: int, settings: Settings) -> bool:
    return is_opening(index, settings) and index < _SMALLEST_UNITS


def builds_quickly(index: int, settings: Settings) -> bool:
    sample = _OPENING_OPTIMISED_SAMPLE if is_opening(index, settings) else _OPTIMISED_SAMPLE
    return index % sample != sample - 1


def most_built(index: int, settings: Settings) -> int:
    """A unit's kernels are built a few at a time, so that a failure does not wait for all the others."""
    if not is_opening(index, settings):
        return sys.maxsize
    return _FIRST_BUILDS if _is_small(index, settings) else _OPENING_BUILDS


def _scale(index: int, settings: Settings) -> int:
    if settings.is_self_test:
        return min(_LARGEST_SCALE, 1 + index)
    return 1 + (index >= _SMALLEST_UNITS) if is_opening(index, settings) else _LARGEST_SCALE


def _renders(settings: Settings) -> bool:
    return any(COMMANDS[name].builds_kernels for name in settings.commands)


def _common_programs(index: int, settings: Settings) -> dict[Intent, int]:
    """Ordinary programs, sweeps and short kernels, which are most of a unit."""
    renders = "render" in settings.commands
    # A sweep with no assert is for `render` alone, and costs a third as much.
    if not renders:
        valid, short, sweeps, kernel_sweeps = (8, 0, 14, 0) if _is_small(index, settings) else (24, 0, 24, 0)
    elif settings.is_self_test:
        valid, short, sweeps, kernel_sweeps = 8, 56, 1, 2
    elif _is_small(index, settings):
        valid, short, sweeps, kernel_sweeps = 8, 12, 5, 14
    else:
        valid, short, sweeps, kernel_sweeps = 6, 36, 6, 30
    if renders and not builds_quickly(index, settings):
        # Optimising a sweep's C takes several times as long as an ordinary program's.
        sweeps, kernel_sweeps = (sweeps + 1) // 2, kernel_sweeps // 4
    if settings.recipe.has_budgets:
        # A sweep then holds only a dozen chains.
        sweeps = 3 * valid
    scale = _scale(index, settings)
    if "thread" in settings.recipe.features:
        # The parallel weeks are the newest part of the compiler, and take half of the time.
        valid, short, sweeps = (valid + 1) // 2, max(1, short // 2), (sweeps + 1) // 2
        kernel_sweeps //= 3
    kernels = scale * valid // 5 * (renders and settings.recipe.dialect.has_test_files)
    return {
        "valid": scale * valid - kernels,
        "kernel": kernels,
        "short": scale * short,
        "sweep": scale * sweeps,
        "kernel-sweep": scale * kernel_sweeps,
    }


def _parallel_programs(index: int, settings: Settings) -> dict[Intent, int]:
    """One without an assert costs a third as much."""
    if "thread" not in settings.recipe.features:
        return {}
    has_cuda = "render-cuda" in settings.commands
    scale, kernels = _scale(index, settings), 28 if has_cuda else 10
    smallest = len(smallest_kernels(settings.recipe.features)) * (has_cuda and index < _FIRST_UNITS)
    return {
        "listed-kernel": math.ceil(smallest / _FIRST_UNITS),
        "parallel": scale * (4 if _renders(settings) else 12) * ("run" in settings.commands),
        "parallel-kernel": scale * kernels * _renders(settings),
        "not-kernel": scale * 4 * has_cuda,
        "broken-kernel": scale * 12 * has_cuda,
    }


def _whole_programs(index: int, settings: Settings) -> dict[Intent, int]:
    recipe, judges = settings.recipe, "run" in settings.commands
    if settings.commands == ("simplify",):
        return {}
    if recipe.family is not None:
        return dict.fromkeys(recipe.families, _FAMILY_UNIT)
    is_first = is_opening(index, settings) and index < _FIRST_UNITS
    if settings.commands == ("render-cuda",):
        return {**_parallel_programs(index, settings), "short": 2, **dict.fromkeys(recipe.families[:1], 1)}
    return {
        **_parallel_programs(index, settings),
        # Each costs as much as five other programs.
        **{name: int((index + at) % 2 == 0 and not is_first) for at, name in enumerate(recipe.families)},
        **_common_programs(index, settings),
        "near-miss": (6 if settings.target.takes_many_files and not is_first else 2) * judges,
        "deep": int(index % 4 == 2),
        "long": int("vector-arithmetic" in recipe.features and not is_first),
        "stress": int(settings.stress),
        "targeted": _TARGETED
        * (index % _TARGETED_SAMPLE == _TARGETED_SAMPLE - 1 and "shrink" in recipe.features),
    }


def _has_list(settings: Settings) -> bool:
    return "run" in settings.commands and not (settings.is_self_test or settings.recipe.family)


def list_length(settings: Settings) -> int:
    return len(listed(settings.recipe.dialect, settings.recipe.features)) if _has_list(settings) else 0


def _listed_before(index: int, settings: Settings) -> int:
    """The cheaper a case is to ask about, the sooner the list is through."""
    first, usual = (
        (128, 480) if settings.target.takes_many_files else (48, 680 if settings.has_cheap_calls else 48)
    )
    dealt = min(index, _FIRST_UNITS) * first * _has_list(settings)
    # The first units are dealt without waiting for the list to be made.
    if index <= _FIRST_UNITS:
        return dealt
    scales = sum(_scale(unit, settings) for unit in range(_FIRST_UNITS, min(index, OPENING_UNITS)))
    scales += max(0, index - OPENING_UNITS) * _LARGEST_SCALE
    return max(dealt, min(dealt + usual * scales, list_length(settings)))


def _broken_programs(index: int, settings: Settings) -> dict[Intent, int]:
    recipe, target = settings.recipe, settings.target
    if "run" not in settings.commands:
        return {"broken": 4}
    if settings.is_self_test:
        broken, off_by_one = 12, 4
    elif target.takes_many_files:
        # Where one call answers for many files, a broken program costs little more than making it.
        broken, off_by_one = (48, 8) if index < _FIRST_UNITS else (44, 20)
    else:
        broken, off_by_one = (10, 4) if index < _FIRST_UNITS else (28, 6)
    scale = 1 if settings.is_self_test else _scale(index, settings)
    # Kernels get most of what a larger unit adds.
    halves = scale + 1 if _renders(settings) else 2 * scale
    return {
        "listed": _listed_before(index + 1, settings) - _listed_before(index, settings),
        "broken": broken * halves // 2,
        "off-by-one": off_by_one * halves // 2,
        "budget": 12 * (recipe.has_budgets and not target.demands.accepts_later_weeks),
    }


def _functions(index: int, settings: Settings) -> dict[Intent, int]:
    if "simplify" not in settings.commands:
        return {}
    if settings.is_self_test:
        # A sweep is a hundred questions for Z3, which the built-in simplifier has answered many times over.
        return {"simplify": 2, "simplify-sweep": int(index % 16 == 3)}
    share = (1 if "render" in settings.commands else 2) * min(2, _scale(index, settings))
    is_first = index < _FIRST_UNITS
    has_identities = not is_first and index < _FIRST_UNITS + _IDENTITY_UNITS
    roots = identities(settings.recipe.dialect, settings.recipe.features) if has_identities else []
    # Sweeps on vectors come on top of the scalar ones.
    sweeps = 2 if "vector-arithmetic" in settings.recipe.features else 1
    return {
        "simplify": share * (1 if is_first else 3) * (1 + settings.has_cheap_calls),
        "simplify-sweep": share * sweeps * (1 if is_first else 3),
        "identity": math.ceil(len(roots) / _IDENTITY_UNITS),
    }


def intents_of(index: int, settings: Settings) -> list[Intent]:
    """Interleaved, so that the last unit of a budget of programs has its share of each kind."""
    parts = [_whole_programs] if settings.recipe.family else [_whole_programs, _broken_programs, _functions]
    counts = [pair for part in parts for pair in part(index, settings).items()]
    spread = [((at + 0.5) / count, intent) for intent, count in counts for at in range(count)]
    return [intent for _, intent in sorted(spread)]


def drawn_before(index: int, settings: Settings) -> Counter[Intent]:
    """How many of each kind the earlier units had. Past the opening an estimate serves, but for the list."""
    counted = min(index, OPENING_UNITS + 4)
    drawn = Counter(intent for earlier in range(counted) for intent in intents_of(earlier, settings))
    drawn.update(
        {intent: (index - counted) * n for intent, n in Counter(intents_of(index, settings)).items()}
    )
    drawn["listed"] = _listed_before(index, settings)
    return drawn
