"""For each refusal that the manual states for lanes, a random call that meets it."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np

from fuzz.choices import Choices
from fuzz.families.arrays import Array
from fuzz.families.lanes.artifact import Artifact, build
from fuzz.families.lanes.binding import bind
from fuzz.families.lanes.description import COUNT, MAP, MASK, Axis, Grid, IndexSet, Kernel, matvec, plane
from fuzz.families.refusal import Mistake


class _Scene:
    """A valid kernel with valid arguments, for a mistake to spoil."""

    def __init__(self, choices: Choices, index_set: IndexSet | None = None) -> None:
        self.choices = choices
        self.shape = tuple(choices.between(2, 4) for _ in range(choices.between(2, 3)))
        self.lanes = prod(self.shape)
        self.capacity = self.shape[0] + choices.below(3)
        self.axes = [Axis("r", self.capacity, at_run_time=True), *map(Axis, "ck", self.shape[1:])]
        body = plane("x") * plane("w") + plane("g").at(choices.below(self.lanes))
        product = matvec(plane("M", components=(2, 2)), plane("v", components=(2,)))
        writes = {plane("y"): [body], plane("z", components=(2,)): product}
        self.kernel = Kernel(Grid(*self.axes), writes, masked=True, index_set=index_set)
        self.given: dict[str, Any] = {name: np.ones(self.shape) for name in "xwg"}
        self.given.update(M=np.ones((2, 2)), v=np.ones((2, *self.shape)))

    def spoiled(self, argument: str, phrase: str, **changed: Any) -> Mistake:
        return Mistake(argument, phrase, partial(bind, self.kernel, **{**self.given, **changed}))

    def above(self, most: int) -> int:
        return most + self.choices.between(1, 3)

    def broadcast(self) -> Array:
        """An array that broadcasts to the lanes, and is not of their shape."""
        at = self.choices.below(len(self.shape))
        before, after = self.shape[:at], self.shape[at + 1 :]
        return np.ones(self.choices.pick((after, (*before, 1, *after))))


def _passing(
    argument: str, phrase: str, wrong: Callable[[_Scene], Any], index_set: IndexSet | None = None
) -> Callable[[Choices], Mistake]:
    """The mistake of passing one wrong argument to `bind`."""

    def make(choices: Choices) -> Mistake:
        scene = _Scene(choices, index_set)
        return scene.spoiled(argument, phrase, **{argument: wrong(scene)})

    return make


def _unbroadcastable(scene: _Scene) -> Array:
    shape = scene.shape
    longer = (*shape[:-1], shape[-1] + 1)
    wrong = (longer, longer[1:], (1, *shape), (shape[0] + 1, *shape[1:]), (scene.lanes,))
    return np.ones(scene.choices.pick(wrong))


def _other_extent(scene: _Scene) -> int:
    return scene.choices.pick([each for each in range(1, scene.capacity + 1) if each != scene.shape[0]])


def _late_run_time_axis(choices: Choices) -> Mistake:
    axes = _Scene(choices).axes
    at = choices.between(1, len(axes) - 1)
    axes[at] = axes[at]._replace(at_run_time=True)
    return Mistake(axes[at].label, "only the first axis", partial(Grid, *axes))


def _repeated_label(choices: Choices) -> Mistake:
    axes = _Scene(choices).axes
    label = choices.pick(axes).label
    return Mistake(label, "repeated", partial(Grid, *axes, Axis(label, choices.between(1, 4))))


def _wrong_components(choices: Choices) -> Mistake:
    scene = _Scene(choices)
    name, wrong = choices.pick((("v", (1,)), ("v", (3,)), ("M", (2, 1)), ("M", (3, 2)), ("z", (1,))))
    return scene.spoiled(name, "components", **{name: np.ones(wrong + scene.shape)})


def _extent_of_fixed_axis(choices: Choices) -> Mistake:
    scene = _Scene(choices)
    axis = choices.pick(scene.axes[1:])
    return scene.spoiled(axis.label, "fixed", **{axis.label: choices.between(1, axis.size)})


def _rebind_with_another_shape(choices: Choices) -> Mistake:
    scene = _Scene(choices)
    name, binding = choices.pick("xw"), bind(scene.kernel, **scene.given)
    return Mistake(name, "new bind", partial(binding.rebind, **{name: scene.broadcast()}))


def _broadcast_on_dense_artifact(choices: Choices) -> Mistake:
    scene = _Scene(choices)
    name, saved = choices.pick("xw"), build(bind(scene.kernel, **scene.given)).to_json()
    given = {**scene.given, name: scene.broadcast()}
    return Mistake(name, "was built for", partial(Artifact.from_json(saved).bind, **given))


def _bad_map_entry(choices: Choices, *, is_repeated: bool) -> Mistake:
    scene = _Scene(choices, "map")
    entries = choices.shuffled(range(scene.lanes))
    first = choices.between(1, scene.lanes - 1)
    for at in (scene.lanes - 1, first):
        entries[at] = choices.pick(entries[:first] if is_repeated else (scene.lanes, -1, 99))
    phrase = f"position {first} {'repeats' if is_repeated else 'holds'}"
    return scene.spoiled(MAP, phrase, map=entries, count=choices.between(first + 1, scene.lanes))


def _count_above_map(choices: Choices) -> Mistake:
    scene = _Scene(choices, "map")
    length = choices.between(1, scene.lanes)
    return scene.spoiled(COUNT, "map length", map=list(range(length)), count=scene.above(length))


MISTAKES: dict[str, Callable[[Choices], Mistake]] = {
    "run-time-axis-not-first": _late_run_time_axis,
    "repeated-label": _repeated_label,
    "shape-does-not-broadcast": _passing("w", "does not broadcast", _unbroadcastable),
    "wrong-component-shape": _wrong_components,
    "extent-of-fixed-axis": _extent_of_fixed_axis,
    "extent-contradicts-plane": _passing("r", "contradicts", _other_extent),
    "broadcast-output": _passing("y", "never broadcast", _Scene.broadcast),
    "broadcast-mask": _passing(MASK, "never broadcast", _Scene.broadcast),
    "broadcast-read-at-another-lane": _passing("g", "another lane", _Scene.broadcast),
    "rebind-with-another-shape": _rebind_with_another_shape,
    "broadcast-on-dense-artifact": _broadcast_on_dense_artifact,
    "extent-below-one": _passing("r", "at least 1", lambda s: -s.choices.below(4)),
    "map-entry-out-of-range": partial(_bad_map_entry, is_repeated=False),
    "map-entry-repeated": partial(_bad_map_entry, is_repeated=True),
    "count-above-map-length": _count_above_map,
    "count-above-lane-count": _passing(COUNT, "lane count", lambda s: s.above(s.lanes), "prefix"),
    "extent-above-capacity": _passing("r", "above the capacity", lambda s: s.above(s.capacity)),
}
