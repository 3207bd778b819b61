"""A built kernel: its text and its shapes, without its body. docs/families.md gives the saved format."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from numpy.typing import ArrayLike

from fuzz.families.lanes.binding import Arguments, Binding, resolve
from fuzz.families.lanes.description import MAP, Axis, Grid, IndexSet, Kernel, Parameter, Role, Signature
from fuzz.families.lanes.layout import Layout, Slot, aligned, layout_of, pack
from fuzz.families.lanes.lowering import Form, write_kernel
from fuzz.families.refusal import Refusal
from fuzz.families.target import dialect_named, target_for
from fuzz.families.writer import data_of
from oracle.check import check
from oracle.diagnostics import Invalid
from oracle.limits import Refused
from oracle.literals import DType
from oracle.ops import DEFAULT_WEEK
from oracle.program import Shape

FORMAT = "uirfuzz-lanes"
VERSION = 1


class _Header(msgspec.Struct):
    """The fields of a saved file that every version has."""

    format: str
    version: int = 0
    sha256: str = ""


class _SavedAxis(msgspec.Struct):
    """An `Axis` as it is saved."""

    label: str
    size: int
    at_run_time: bool = False


class _SavedPlane(msgspec.Struct):
    """A `Parameter` as it is saved."""

    name: str
    dtype: DType
    components: Shape
    role: Role


class _SavedBuffer(msgspec.Struct):
    """A `Slot` as it is saved, with its name."""

    name: str
    dtype: DType
    components: Shape
    shape: Shape


class _Saved(msgspec.Struct):
    """The fields of version 1 that follow the header, and that its checksum covers."""

    dialect: str
    week: int
    axes: list[_SavedAxis]
    planes: list[_SavedPlane]
    gradients: tuple[str, ...]
    index_set: IndexSet | None
    buffers: list[_SavedBuffer]
    text: str


@dataclass(frozen=True)
class Artifact:
    """A lowered kernel that takes any arguments with the pattern of varying axes that it was built for."""

    dialect: str
    week: int
    signature: Signature
    layout: Layout
    text: str  # Its buffers have no data.

    def bind(self, /, **given: ArrayLike) -> str:
        """The text with these arguments as its data. Any extent will do, but no other pattern of axes."""
        arguments = resolve(self.signature, given)
        self._check_pattern(arguments)
        buffers = pack(self.layout, arguments.arrays)
        dialect = dialect_named(self.dialect, self.week)
        program = tuple(
            s._replace(attrs=s.attrs._replace(data=data_of(buffers[s.name]))) if s.op == "buffer" else s
            for s in dialect.parse(self.text)
        )
        return dialect.format(program)

    def _check_pattern(self, arguments: Arguments) -> None:
        for name, _, components, _ in self.signature.planes:
            first, *rest = self.layout[name].shape
            built = (min(first, arguments.shape[0]), *rest)
            own = arguments.arrays[name].shape[len(components) :]
            if aligned(own, len(built)) != built:
                raise Refusal(name, f"the artifact was built for {built}, not {own}; build the kernel anew")
        if self.signature.index_set == "map" and arguments.arrays[MAP].size != self.layout[MAP].size:
            raise Refusal(
                MAP, f"the artifact was built for {self.layout[MAP].size} entries; pad the map to that"
            )

    def to_json(self) -> str:
        saved = _Saved(
            dialect=self.dialect,
            week=self.week,
            axes=[_SavedAxis(*axis) for axis in self.signature.grid.axes],
            planes=[_SavedPlane(*parameter) for parameter in self.signature.planes],
            gradients=self.signature.gradients,
            index_set=self.signature.index_set,
            buffers=[_SavedBuffer(name, *slot) for name, slot in self.layout.items()],
            text=self.text,
        )
        content = msgspec.to_builtins(saved)
        header = msgspec.to_builtins(_Header(FORMAT, VERSION, _digest(content)))
        return json.dumps(header | content) + "\n"

    @staticmethod
    def from_json(saved: str | bytes, name: str = "artifact") -> "Artifact":
        """`name` is what a refusal calls it."""
        try:
            # Unlike msgspec's, this parser takes a file that an editor saved with a byte-order mark.
            fields = json.loads(saved)
        except (ValueError, RecursionError):
            raise Refusal(name, "it is damaged, or is no JSON; build and save it again") from None
        try:
            header = msgspec.convert(fields, _Header)
        except msgspec.ValidationError:
            header = None
        if header is None or header.format != FORMAT:
            raise Refusal(name, "it is not a saved lane kernel")
        if header.version > VERSION:
            raise Refusal(name, f"its version {header.version} is newer than {VERSION}; upgrade uirfuzz")
        content = {key: value for key, value in fields.items() if key not in header.__struct_fields__}
        try:
            if header.version != VERSION or header.sha256 != _digest(content):
                raise ValueError("its version or checksum is wrong")
            # Not strict, since an axis that was given `at_run_time=1` is saved with that 1.
            return _restored(msgspec.convert(content, _Saved, strict=False))
        except (ValueError, msgspec.ValidationError, Invalid, Refused) as error:
            raise Refusal(name, f"it is damaged ({error}); build and save it again") from None

    def save(self, path: str | Path) -> None:
        try:
            Path(path).write_text(self.to_json(), encoding="utf-8")
        except OSError as error:
            raise Refusal(str(path), f"it cannot be written: {error.strerror}") from None


def load_artifact(path: str | Path) -> Artifact:
    try:
        saved = Path(path).read_bytes()
    except OSError as error:
        raise Refusal(str(path), f"it cannot be read: {error.strerror}") from None
    return Artifact.from_json(saved, str(path))


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _restored(saved: _Saved) -> Artifact:
    """Raises ValueError, Invalid or Refused if the fields do not describe one valid kernel."""
    grid = Grid(*(Axis(axis.label, axis.size, axis.at_run_time) for axis in saved.axes))
    planes = tuple(Parameter(each.name, each.dtype, each.components, each.role) for each in saved.planes)
    signature = Signature(grid, planes, saved.gradients, saved.index_set)
    layout = {each.name: Slot(each.dtype, each.components, each.shape) for each in saved.buffers}
    dialect = dialect_named(saved.dialect, saved.week)
    declared = [(x.name, x.dtype, x.size) for x in check(dialect.parse(saved.text), dialect).buffers]
    types = {(each.name, each.dtype, each.components) for each in saved.buffers}
    fits = all((each.name, each.dtype, each.components) in types for each in planes)
    if not fits or declared != [(name, slot.dtype, slot.size) for name, slot in layout.items()]:
        raise ValueError("its text and its shapes disagree")
    return Artifact(saved.dialect, saved.week, signature, layout, saved.text)


def build(
    binding: Binding, dialect: str = "classic", week: int = DEFAULT_WEEK, form: Form | None = None
) -> Artifact:
    """The kernel for this binding's pattern of varying axes."""
    kernel = binding.kernel
    layout = layout_of(kernel.signature, binding.arguments)
    text = write_kernel(target_for(dialect, week), kernel, layout, pack(layout, {}), form).text()
    return Artifact(dialect, week, kernel.signature, layout, text)


class BuildCache:
    """Builds a kernel once for each pattern of varying axes."""

    def __init__(self, dialect: str = "classic", week: int = DEFAULT_WEEK, form: Form | None = None) -> None:
        self._settings = dialect, week, form
        self._built: dict[tuple[Kernel, tuple[Slot, ...]], Artifact] = {}

    def __len__(self) -> int:
        return len(self._built)

    def artifact(self, binding: Binding) -> Artifact:
        key = binding.kernel, tuple(layout_of(binding.kernel.signature, binding.arguments).values())
        if key not in self._built:
            self._built[key] = build(binding, *self._settings)
        return self._built[key]
