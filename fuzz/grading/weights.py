"""The weights of a mark, and the small file that `--weights` names."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from fuzz.errors import SetupError
from fuzz.grading.files import read_file

Weight = Annotated[float, Meta(ge=0, le=1e6)]
Share = Annotated[float, Meta(ge=0, le=1)]
# Only the stages that a suite has count, so these need not add up to anything.
STAGES = {
    "syntax": 8.0,
    "types": 10.0,
    "bounds": 8.0,
    "ordering": 6.0,
    "nesting": 5.0,
    "races": 8.0,
    "faults": 3.0,
    "test-files": 2.0,
    "budgets": 4.0,
    "refusals": 12.0,
    "values": 28.0,
    "render": 28.0,
    "simplify": 10.0,
    "render-cuda": 28.0,
}


class Weights(Struct, frozen=True, forbid_unknown_fields=True):
    """Each field is a key of that file, and of `results.json`."""

    # Beyond a feature's own share, each fault costs this much of its stage, and all of them at most `most`.
    broken: Share = 0.15
    slip: Share = 0.04
    most: Share = 0.6
    stages: dict[str, Weight] = {}
    features: dict[str, Weight] = {}  # Within a stage. A key is a feature, or its op or rule.

    def of_stage(self, stage: str) -> float:
        return self.stages.get(stage, STAGES.get(stage, 10.0))

    def of_feature(self, feature: str) -> float:
        return next((self.features[name] for name in names_of(feature) if name in self.features), 1.0)


def names_of(feature: str) -> list[str]:
    """What a weight for "render: mul f32" may be called: that, "mul f32" or "mul"."""
    what = feature.partition(": ")[2]
    return [feature, what, what.partition(" ")[0]]


def read_weights(path: Path) -> Weights:
    try:
        weights = msgspec.toml.decode(read_file(path).decode("utf-8-sig"), type=Weights)
    except (ValueError, msgspec.DecodeError) as error:
        raise SetupError(f"cannot read the weights in {path}, as TOML in UTF-8: {error}") from None
    if unknown := weights.stages.keys() - STAGES.keys():
        raise SetupError(f"{path}: there is no stage {min(unknown)!r}; choose from {', '.join(STAGES)}")
    return weights
