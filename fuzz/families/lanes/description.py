"""What a lane kernel is: a grid, the planes that it reads and writes, and a body."""

import itertools
import operator
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from fuzz.families.body import Expr, Term, as_expr, constant, flatten
from fuzz.families.refusal import Refusal, require_name
from oracle.literals import DTYPES, DType
from oracle.program import Shape

MASK, MAP, COUNT = "terminated", "map", "count"

IndexSet = typing.Literal["map", "prefix"]
# A gathered plane is an input that the body also reads at other lanes.
Role = typing.Literal["input", "gathered", "output", "mask"]


class Axis(NamedTuple):
    label: str
    size: int  # The capacity, if the extent comes at run time.
    at_run_time: bool = False


class Coordinate(NamedTuple):
    axis: int
    label: str


@dataclass(frozen=True, init=False)
class Grid:
    """The last axis is the fastest."""

    axes: tuple[Axis, ...]

    def __init__(self, *axes: Axis) -> None:
        if not axes:
            raise Refusal("grid", "it needs at least one axis")
        for at, axis in enumerate(axes):
            require_name(axis.label)
            if any(axis.label == earlier.label for earlier in axes[:at]):
                raise Refusal(axis.label, "the label is repeated; give each axis its own")
            if axis.at_run_time and at:
                raise Refusal(axis.label, "only the first axis may be sized at run time")
            if not isinstance(axis.size, int) or axis.size < 1:
                raise Refusal(axis.label, f"an extent is a whole number of at least 1, not {axis.size!r}")
        object.__setattr__(self, "axes", axes)

    @property
    def capacity(self) -> Shape:
        return tuple(axis.size for axis in self.axes)

    @property
    def run_time_label(self) -> str | None:
        return self.axes[0].label if self.axes[0].at_run_time else None

    def coordinate(self, label: str) -> Expr:
        """The lane's position along one axis."""
        for at, axis in enumerate(self.axes):
            if axis.label == label:
                moving = Expr("coordinate", "i32", leaf=Coordinate(at, label))
                return constant(0, "i32") if axis.size == 1 else moving
        raise Refusal(label, "the grid has no such axis")

    def lane(self) -> Expr:
        """The lane's row-major id."""
        flat = self.coordinate(self.axes[0].label)
        for axis in self.axes[1:]:
            flat = flat * axis.size + self.coordinate(axis.label)
        return flat


class Read(NamedTuple):
    name: str
    components: Shape
    component: Shape  # Which of them.


class Plane(Expr):
    """One value for each lane, and in a body the value at the lane that runs. Index it for a component."""

    leaf: Read

    def __getitem__(self, component: int | Shape) -> "Plane":
        name, components, picked = self.leaf
        picked += component if isinstance(component, tuple) else (component,)
        inside = all(0 <= at < size for at, size in zip(picked, components, strict=False))
        if len(picked) > len(components) or not inside:
            raise Refusal(name, f"it has components {components}, so none at {picked}")
        return Plane(self.op, self.dtype, leaf=Read(name, components, picked))

    def at(self, lane: Term) -> Expr:
        """The value at the lane with this flat id, which is clamped to the lanes that there are."""
        where = as_expr(lane, "i32")
        if where.dtype != "i32":
            raise Refusal(self.leaf.name, f"a lane id is an i32, not {where.dtype}")
        return Expr(self.op, self.dtype, (where,), self.leaf)


def plane(name: str, dtype: DType = "f32", components: Shape = ()) -> Plane:
    """`components` is (n,) for a vector in each lane, and (rows, columns) for a matrix."""
    require_name(name)
    if dtype not in DTYPES:
        raise Refusal(name, f"its dtype is one of {', '.join(DTYPES)}, not {dtype!r}")
    if len(components) > 2 or any(size < 1 for size in components):
        raise Refusal(name, f"{components} is not the component shape of a scalar, a vector or a matrix")
    return Plane("read", dtype, leaf=Read(name, tuple(components), ()))


def matvec(matrix: Plane, vector: Plane) -> list[Expr]:
    """The components of the product, each summed from the left."""
    shape = matrix.leaf.components
    if len(shape) != 2 or vector.leaf.components != shape[1:]:
        raise Refusal(matrix.leaf.name, f"components {shape} cannot multiply {vector.leaf.components}")
    rows = [[matrix[row, at] * vector[at] for at in range(shape[1])] for row in range(shape[0])]
    return [reduce(operator.add, products) for products in rows]


def components_of(shape: Shape) -> list[Shape]:
    return list(itertools.product(*map(range, shape)))


def gradient_name(name: str) -> str:
    return f"d{name}"


class Parameter(NamedTuple):
    name: str
    dtype: DType
    components: Shape
    role: Role


@dataclass(frozen=True)
class Signature:
    """All that a caller has to know of a kernel."""

    grid: Grid
    planes: tuple[Parameter, ...]
    gradients: tuple[str, ...]  # The inputs whose gradient comes back.
    index_set: IndexSet | None

    def __post_init__(self) -> None:
        planes = {parameter.name: parameter for parameter in self.planes}
        for name in self.gradients:
            if name not in planes or (planes[name].dtype, planes[name].role) != ("f32", "input"):
                raise Refusal(name, "only a read-only f32 input that is read at its own lane has a gradient")
        names = [
            *(axis.label for axis in self.grid.axes),
            *(parameter.name for parameter in self.planes),
            *map(gradient_name, self.gradients),
            *self.launch_arguments,
        ]
        for at, name in enumerate(names):
            if name in names[:at]:
                raise Refusal(name, "two of the kernel's axes, planes and results have this name")

    @property
    def is_masked(self) -> bool:
        return any(parameter.role == "mask" for parameter in self.planes)

    @property
    def launch_arguments(self) -> tuple[str, ...]:
        return {None: (), "prefix": (COUNT,), "map": (MAP, COUNT)}[self.index_set]


class Kernel:
    """Each live lane reads its planes as they were on entry, and then writes `writes`.

    A vector or matrix is written as a sequence of its components, row-major. `masked` adds the plane
    `terminated`, and `finish` sets a lane's bit in it. With `gradients`, each f32 output y takes a seed `dy`,
    and each listed input w gives `dw`.
    """

    def __init__(
        self,
        grid: Grid,
        writes: Mapping[Plane, Term | Sequence[Term]],
        *,
        gradients: Sequence[Plane] = (),
        masked: bool = False,
        finish: Expr | None = None,
        index_set: IndexSet | None = None,
    ) -> None:
        if index_set not in (None, *typing.get_args(IndexSet)):
            raise Refusal("index_set", f"it is 'map', 'prefix' or None, not {index_set!r}")
        if finish is not None and (not isinstance(finish, Expr) or finish.dtype != "bool"):
            raise Refusal("finish", "it is a bool expression")
        written = _by_component(writes)
        results = [value for _, value in written] + ([] if finish is None else [finish])
        # The loss comes first, since the order of the walk is the order in which a gradient sums.
        loss = [_loss(written)] if gradients else []
        self.body = flatten([*loss, *results])
        roots = self.body.roots
        # These are positions in `body.instructions`.
        self.loss = roots[0] if loss else None
        self.writes = {place.leaf: roots[len(loss) + at] for at, (place, _) in enumerate(written)}
        self.finish = None if finish is None else roots[-1]
        planes = self._parameters(list(writes), gradients)
        seeds = {gradient_name(place.leaf.name) for place, _ in written if loss and place.dtype == "f32"}
        leaves = [each.leaf for each in flatten([*results, *writes, *gradients]).instructions]
        for name in sorted(seeds & {leaf.name for leaf in leaves if isinstance(leaf, Read)}):
            raise Refusal(name, "the name is that of an output's seed; choose another")
        if masked or finish is not None:
            planes.append(Parameter(MASK, "bool", (), "mask"))
        differentiated = tuple(each.leaf.name for each in gradients)
        self.signature = Signature(grid, tuple(planes), differentiated, index_set)

    def _parameters(self, outputs: Sequence[Plane], gradients: Sequence[Plane]) -> list[Parameter]:
        reads = [instruction for instruction in self.body.instructions if isinstance(instruction.leaf, Read)]
        roles: dict[str, Role] = {each.leaf.name: "output" for each in outputs}
        mentions = []
        for instruction in reads:
            assert isinstance(instruction.leaf, Read)
            name, components, component = instruction.leaf
            if len(component) != len(components):
                raise Refusal(name, f"it has components {components}; pick one, as in {name}[0]")
            if instruction.args and roles.setdefault(name, "gathered") == "output":
                raise Refusal(name, "a written plane cannot be read at another lane")
            mentions.append((instruction.leaf, instruction.dtype))
        mentions += [(each.leaf, each.dtype) for each in (*gradients, *outputs)]
        found: dict[str, Parameter] = {}
        for (name, components, _), dtype in mentions:
            parameter = Parameter(name, dtype, components, roles.get(name, "input"))
            if found.setdefault(name, parameter) != parameter:
                raise Refusal(name, "two planes of different types have this name")
        return list(found.values())


def _by_component(writes: Mapping[Plane, Term | Sequence[Term]]) -> list[tuple[Plane, Expr]]:
    if not writes:
        raise Refusal("writes", "a kernel writes at least one plane")
    written: list[tuple[Plane, Expr]] = []
    for output, given in writes.items():
        if not isinstance(output, Plane) or output.leaf.component:
            raise Refusal("writes", "its keys are whole planes")
        name, components, _ = output.leaf
        terms = list(given) if isinstance(given, Sequence) else [given]
        places = components_of(components)
        if len(terms) != len(places):
            raise Refusal(name, f"it has {len(places)} component(s), and is given {len(terms)}")
        if any(place.leaf.name == name for place, _ in written):
            raise Refusal(name, "it is written twice")
        for place, term in zip(places, terms, strict=True):
            value = as_expr(term, output.dtype)
            if value.dtype != output.dtype:
                raise Refusal(name, f"it holds {output.dtype}, and is given {value.dtype}; cast the value")
            written.append((output[place], value))
    return written


def _loss(written: Sequence[tuple[Plane, Expr]]) -> Expr:
    """One lane's share of the scalar that is differentiated: each f32 result times its seed."""
    terms = [
        value * plane(gradient_name(place.leaf.name), "f32", place.leaf.components)[place.leaf.component]
        for place, value in written
        if place.dtype == "f32"
    ]
    if not terms:
        raise Refusal("gradients", "the kernel writes no f32 plane to differentiate")
    return reduce(operator.add, terms)
