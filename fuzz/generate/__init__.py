"""Hypothesis strategies for well-typed and deliberately broken programs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fuzz.generate.samples import Sample
    from fuzz.generate.strategies import broken_programs, near_misses, programs, simplify_programs

__all__ = ["Sample", "broken_programs", "near_misses", "programs", "simplify_programs"]


def __getattr__(name: str) -> Any:
    """Imported on first use: the generator and Hypothesis are slow to load, and most commands need none."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'samples' if name == 'Sample' else 'strategies'}"), name)
