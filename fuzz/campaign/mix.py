"""Which kinds of program make up each unit. It depends on the unit's index and the settings alone."""

from fuzz.campaign.settings import Settings
from fuzz.generate.samples import Intent

# Small units give a first finding sooner, and larger ones share each start of a compiler better.
_UNITS_PER_GROWTH = 24
_LARGEST_SCALE = 4


def intents_of(index: int, settings: Settings) -> list[Intent]:
    recipe, commands = settings.recipe, settings.commands
    scale = min(_LARGEST_SCALE, 1 + index // _UNITS_PER_GROWTH)
    renders, judges = "render" in commands, "run" in commands
    valid = 16 * scale if settings.is_outside else min(96, 24 * (1 + index // 2))
    # Where a call answers for many files, a broken program costs next to nothing.
    is_cheap = settings.target.takes_many_files and judges
    kernels = valid // 5 if renders and recipe.dialect.has_test_files else 0
    simplifies = int("simplify" in commands)
    counts: dict[Intent, int] = {
        "valid": valid - kernels if renders or judges else 0,
        "kernel": kernels,
        # Under a budget of nodes a sweep holds only a dozen chains.
        "sweep": (32 if recipe.has_budgets else valid // 3) if renders or judges else 0,
        "near-miss": (6 if is_cheap else 2) if judges else 0,
        "broken": 72 if is_cheap else 24 if judges else 2,
        "budget": 8 if judges and recipe.has_budgets and not settings.target.has_moved_on else 0,
        "simplify": simplifies,
        "simplify-sweep": (2 if renders else 4)
        if settings.is_outside and simplifies
        else simplifies * (index % 4 == 0),
        "stress": int(settings.stress and (renders or judges)),
    }
    # Interleaved, so that the last unit of a budget of programs has its share of each kind.
    spread = [((at + 0.5) / count, intent) for intent, count in counts.items() for at in range(count)]
    return [intent for _, intent in sorted(spread)]
