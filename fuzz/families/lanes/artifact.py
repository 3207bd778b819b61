"""A built kernel: its text and its shapes, without its body. docs/families.md gives the saved format."""

import hashlib
import json
import typing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from fuzz.families.lanes.binding import Arguments, Binding, resolve
from fuzz.families.lanes.description import (
    MAP,
    Axis,
    Grid,
    Kernel,
    Parameter,
    Role,
    Signature,
    check_signature,
)
from fuzz.families.lanes.layout import Layout, Slot, aligned, layout_of, pack
from fuzz.families.lanes.lowering import Form, write_kernel
from fuzz.families.refusal import Refusal
from fuzz.families.target import dialect_named, target_for
from fuzz.families.writer import data_of
from oracle.check import check
from oracle.diagnostics import Invalid
from oracle.limits import Refused
from oracle.ops import LAST_WEEK

FORMAT = "uirfuzz-lanes"
VERSION = 1


@dataclass(frozen=True)
class Artifact:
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
        content = {
            "dialect": self.dialect,
            "week": self.week,
            "axes": [axis._asdict() for axis in self.signature.grid.axes],
            "planes": [parameter._asdict() for parameter in self.signature.planes],
            "gradients": self.signature.gradients,
            "index_set": self.signature.index_set,
            "buffers": [{"name": name, **slot._asdict()} for name, slot in self.layout.items()],
            "text": self.text,
        }
        return (
            json.dumps({"format": FORMAT, "version": VERSION, "sha256": _digest(content), **content}) + "\n"
        )

    @staticmethod
    def from_json(saved: str | bytes, name: str = "artifact") -> "Artifact":
        """`name` is what a refusal calls it."""
        try:
            content = json.loads(saved)
        except (ValueError, RecursionError):
            raise Refusal(name, "it is damaged, or is no JSON; build and save it again") from None
        if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
            raise Refusal(name, "it is not a saved lane kernel")
        version = content.pop("version", None)
        if isinstance(version, int) and version > VERSION:
            raise Refusal(name, f"its version {version} is newer than {VERSION}; upgrade uirfuzz")
        try:
            if version != VERSION or content.pop("sha256", None) != _digest(content):
                raise ValueError("its version or checksum is wrong")
            return _decoded(content)
        except (KeyError, TypeError, ValueError, AttributeError, Invalid, Refused) as error:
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


def _decoded(content: dict[str, Any]) -> Artifact:
    grid = Grid(*(Axis(**axis) for axis in content["axes"]))
    planes = tuple(
        Parameter(**{**each, "components": tuple(each["components"])}) for each in content["planes"]
    )
    signature = Signature(grid, planes, tuple(content["gradients"]), content["index_set"])
    check_signature(signature)
    layout = {
        each["name"]: Slot(each["dtype"], tuple(each["components"]), tuple(each["shape"]))
        for each in content["buffers"]
    }
    dialect = dialect_named(content["dialect"], content["week"])
    declared = [(x.name, x.dtype, x.size) for x in check(dialect.parse(content["text"]), dialect).buffers]
    fits = all(layout[each.name][:2] == each[1:3] and each.role in typing.get_args(Role) for each in planes)
    if not fits or declared != [(name, slot.dtype, slot.size) for name, slot in layout.items()]:
        raise ValueError("its text and its shapes disagree")
    return Artifact(content["dialect"], content["week"], signature, layout, content["text"])


def build(
    binding: Binding, dialect: str = "classic", week: int = LAST_WEEK, form: Form | None = None
) -> Artifact:
    """The kernel for this binding's pattern of varying axes."""
    kernel = binding.kernel
    layout = layout_of(kernel.signature, binding.arguments)
    text = write_kernel(target_for(dialect, week), kernel, layout, pack(layout, {}), form).text()
    return Artifact(dialect, week, kernel.signature, layout, text)


class BuildCache:
    """Builds a kernel once for each pattern of varying axes."""

    def __init__(self, dialect: str = "classic", week: int = LAST_WEEK, form: Form | None = None) -> None:
        self._settings = dialect, week, form
        self._built: dict[tuple[Kernel, tuple[Slot, ...]], Artifact] = {}

    def __len__(self) -> int:
        return len(self._built)

    def artifact(self, binding: Binding) -> Artifact:
        key = binding.kernel, tuple(layout_of(binding.kernel.signature, binding.arguments).values())
        if key not in self._built:
            self._built[key] = build(binding, *self._settings)
        return self._built[key]
