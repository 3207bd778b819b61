"""For `fuzz.campaign`, until it imports `fuzz.choices`."""

from fuzz.choices import seeded

__all__ = ["seeded"]
