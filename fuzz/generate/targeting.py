"""Programs from Hypothesis's own engine, which climbs towards offsets that leave no room to spare."""

import math

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings, target
from hypothesis import strategies as st

from fuzz.choices import Choices
from fuzz.generate.samples import Recipe, Sample, draw_sample
from oracle.checks.bounds import windows
from oracle.features import typed_part
from oracle.graph import Graph
from shrinker.size import parse

# Hypothesis mixes the integers of whatever source is imported into its draws, but none below this. So wider
# choices are drawn digit by digit, and a seed gives the same programs wherever it is used.
_BASE = 100
# Fewer examples leave the engine no turn at climbing.
_LEAST_EXAMPLES = 24


def draw_targeted(number: int, recipe: Recipe, count: int) -> list[Sample]:
    """The `count` tightest of one short run, or all if it has fewer. A long run would grow without bound."""
    scores: dict[bytes, tuple[float, Sample]] = {}

    @seed(number)
    @settings(
        max_examples=max(_LEAST_EXAMPLES, count),
        phases=[Phase.generate, Phase.target],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(st.data())
    def climb(data: st.DataObject) -> None:
        def below(limit: int) -> int:
            if limit > _BASE:
                return (below(math.ceil(limit / _BASE)) * _BASE + below(_BASE)) % limit
            return data.conjecture_data.draw_integer(0, limit - 1)

        sample = draw_sample(Choices(below), recipe, "small")
        graph = typed_part(parse(sample.source.data, recipe.dialect) or (), recipe.dialect)
        scores[sample.source.data] = target(tightness(graph)), sample

    climb()
    return [sample for _, sample in sorted(scores.values(), key=lambda pair: -pair[0])[:count]]


def tightness(graph: Graph) -> float:
    """Each computed offset adds up to 1, by how near its interval comes to its bound."""
    offsets = [each for node in graph.nodes for each in windows(node) if each.offset.literal is None]
    return float(sum(1 / (1 + abs(each.last - each.offset.interval.hi)) for each in offsets))
