"""Which kinds of program make up each unit. It depends on the unit's index and the settings alone."""

from fuzz.campaign.settings import Settings
from fuzz.generate.samples import Intent

# Small units give a first finding sooner. Larger ones share each start of a compiler better, and by then
# most faults have had their turn.
_UNITS_PER_GROWTH = 8
_LARGEST_SCALE = 4


def _counts(index: int, settings: Settings) -> dict[Intent, int]:
    recipe, target = settings.recipe, settings.target
    renders, judges, simplifies = (name in settings.commands for name in ("render", "run", "simplify"))
    scale = min(_LARGEST_SCALE, 1 + index // (_UNITS_PER_GROWTH if settings.is_outside else 2))
    valid = 16 * scale * (renders or judges)
    kernels = valid // 5 * (renders and recipe.dialect.has_test_files)
    # Under a budget of nodes a sweep holds only a dozen chains. With no C to build, there is time for more.
    sweeps = 2 * valid if recipe.has_budgets else valid // 2 if renders else valid * 3 // 4
    # Where one call answers for many files, a broken program costs next to nothing.
    is_cheap = target.takes_many_files
    return {
        "valid": valid - kernels,
        "kernel": kernels,
        "sweep": sweeps if settings.is_outside else sweeps // 3,
        "near-miss": (6 if is_cheap else 2) * judges,
        "broken": (24 * (2 + scale) if is_cheap else 24 if settings.is_outside else 32) if judges else 2,
        "budget": 8 * (judges and recipe.has_budgets and not target.has_moved_on),
        "simplify": (2 if renders else 3) * simplifies,
        # Each is a hundred questions for Z3, which the built-in simplifier has answered many times over.
        "simplify-sweep": simplifies
        * ((1 if renders else 3) * scale if settings.is_outside else index % 8 == 0),
        "stress": int(settings.stress and (renders or judges)),
    }


def intents_of(index: int, settings: Settings) -> list[Intent]:
    """Interleaved, so that the last unit of a budget of programs has its share of each kind."""
    counts = _counts(index, settings).items()
    spread = [((at + 0.5) / count, intent) for intent, count in counts for at in range(count)]
    return [intent for _, intent in sorted(spread)]
